"""Time the path from a file to a model: the parser, the command, and the NLTK backend.

    python -m benchmarks.files

It needs Linux and `liblinear-train` (Debian's liblinear-tools), and rewrites its table in docs/.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from nltk import MaxentClassifier, classify, corpus
from sklearn.datasets import dump_svmlight_file

import fastmaxent as fm
import fastmaxent.nltk

from . import report, workloads
from .timing import fastest, objective

_COMMAND = sys.executable, "-m", "fastmaxent"
# Run in a new process, it prints the seconds and the rise in peak memory over the matrix's size.
_READ = """
import sys, time
from {} import {} as read
import joblib
def memory(name):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if name in line) * 1024
before, began = memory("VmRSS"), time.perf_counter()
X, y = read(sys.argv[1])
seconds, size = time.perf_counter() - began, 12 * X.nnz + 4 * X.shape[0]
print(seconds, (memory("VmHWM") - before) / size)
"""


def _run(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


def _row(task: str, ours: float, note: str, peer: str, theirs: float, their_note: str) -> list[str]:
    ratio = f"**{theirs / ours:,.1f}x**"
    return [task, f"{ours:.3g} s, {note}", peer, f"{theirs:.3g} s, {their_note}", ratio]


def _written(name: str, folder: Path) -> Path:
    task, path = workloads.load(name), folder / f"{name}.svm"
    dump_svmlight_file(task.X, task.y, str(path), zero_based=False)
    return path


def parsing(path: Path) -> list[str]:
    """Race the parsers."""

    def measured(module: str, function: str) -> tuple[float, str]:
        runs = [_run(sys.executable, "-c", _READ.format(module, function), path) for _ in range(2)]
        seconds, peak = min(tuple(map(float, run.split())) for run in runs)
        return seconds, f"peak {peak:.1f}x the matrix"

    return _row(
        f"read {path.stem} ({path.stat().st_size / 1e6:.0f} MB)",
        *measured("fastmaxent.io", "read_svmlight"),
        "`load_svmlight_file`",
        *measured("sklearn.datasets", "load_svmlight_file"),
    )


def training(path: Path) -> list[list[str]]:
    """Race the commands on brown with no intercept, each at its loosest setting within a gap."""
    task = workloads.load("brown")
    model, their_model = path.with_suffix(".fmx"), path.with_suffix(".model")
    exact = fm.LogisticRegression(tol=1e-10, fit_intercept=False).fit(task.X, task.y)
    best = objective(task, (exact.coef_, np.zeros(1)))

    def ours(tol: float) -> None:
        _run(*_COMMAND, "train", path, model, "--no-intercept", "--tol", tol)

    def theirs(tol: float) -> None:  # -s 7 is the dual, its fastest solver here
        _run("liblinear-train", "-q", "-s", 7, "-e", tol, path, their_model)

    def their_weights() -> Any:
        header, weights = their_model.read_text().split("\nw\n")
        return np.array([weights.split()], float) * (1 if "label 1 0" in header else -1)

    def climb(
        train: Callable[[float], None],
        weights: Callable[[], Any],
        ladder: list[float],
        repeats: int,
    ) -> Iterator[tuple[float, str]]:
        """Yield the time and the gap left at the first setting to reach each of the gaps."""
        tols, gap, seconds = iter(ladder), np.inf, 0.0
        for goal in report.GAPS:
            while gap > goal:
                seconds, _ = fastest(partial(train, next(tols)), repeats)
                gap = objective(task, (weights(), np.zeros(1))) / best - 1
            yield seconds, f"gap {max(gap, 0):.0e}"

    our_runs = climb(ours, lambda: fm.load(model).coef_, [1e-1, 1e-2, 1e-3, 1e-6], 2)
    their_runs = climb(theirs, their_weights, [10, 7, 3, 1, 0.1, 0.01], 1)
    return [
        _row(f"file to model on brown, to {goal:.0e}", *mine, "`liblinear-train -s 7`", *peer)
        for goal, mine, peer in zip(report.GAPS, our_runs, their_runs, strict=True)
    ]


def tagging() -> list[str]:
    """Race the NLTK backend against NLTK's default on 200 sentences."""

    def tokens(part: str) -> list[tuple[dict[str, str], str]]:
        n = sum(map(len, corpus.conll2000.iob_sents(f"{part}.txt")[:200]))
        events = islice(workloads.chunk_events(part), n)
        return [(dict(feature.split("=", 1) for feature in row), tag) for row, tag in events]

    seen, unseen = tokens("train"), tokens("test")

    def measured(train: Callable[..., Any], repeats: int) -> tuple[float, str]:
        seconds, classifier = fastest(partial(train, seen, trace=0), repeats)
        return seconds, f"{classify.accuracy(classifier, unseen):.2%} right"

    return _row(
        "NLTK, 200 sentences of chunk",
        *measured(fastmaxent.nltk.train, 5),
        "`MaxentClassifier.train`",
        *measured(MaxentClassifier.train, 1),
    )


def main() -> None:
    """Run the three races."""
    with tempfile.TemporaryDirectory() as folder:
        brown, reuters = (_written(name, Path(folder)) for name in ("brown", "reuters"))
        rows = [parsing(brown), parsing(reuters), *training(brown), tagging()]
    seconds, _ = fastest(partial(_run, *_COMMAND, "--help"), 5)
    rows.append(["`fastmaxent --help`", f"{seconds:.2g} s", "", "", ""])
    text = report.table(["task", "fastmaxent", "peer", "its result", "ratio"], rows)
    print(text)
    report.write_section("files", text)


if __name__ == "__main__":
    main()
