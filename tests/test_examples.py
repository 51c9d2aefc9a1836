"""The examples, and the code in the docstrings and the manual, run."""

import doctest
import re
import runpy
from importlib import import_module
from pathlib import Path
from textwrap import dedent

import matplotlib
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("die", r"weight 0\.371049"),
        ("iris", r"regression +97\.3%\n.*continuous +97\.3%"),
        ("travel_modes", r"log-likelihood -199\.1284"),
        ("loss_curves", r"newton-cholesky +\d+ iterations"),
        ("demo", r"weights: +\d,\d{3},\d{3}"),
    ],
)
def test_example(name, expected, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "examples" / f"{name}.py")
    assert re.search(expected, capsys.readouterr().out)


@pytest.mark.parametrize(
    "name",
    ["core", "distribution", "estimators.candidates", "estimators.logistic", "estimators.maxent"],
)
def test_docstring(name):
    failed, attempted = doctest.testmod(import_module(f"fastmaxent.{name}"))
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, monkeypatch, tmp_path):
    """Run a page's Python blocks in order, as one program, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in re.finditer(r"^ *```python\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE):
        above = "\n" * text.count("\n", 0, block.start(1))  # so tracebacks give the page's lines
        exec(compile(above + dedent(block[1]), page, "exec"), names)
