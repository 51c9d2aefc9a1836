"""Results on standard output, diagnostics on standard error, and files."""

import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

from ..extras import require
from ..text import printable

# The library's messages name its options as name=value.
_OPTION = re.compile(
    r"(?<= )(skip_lines|max_index|first_index|decimal|categorical|format|solver|min_count|memory)="
)
_PLOT_FORMATS = ".png", ".svg", ".pdf"


def complain(kind: str, message: object) -> None:
    """Write a warning or an error, with options spelt as on the command line."""
    text = _OPTION.sub(lambda match: f"--{match[1].replace('_', '-')} ", str(message))
    print(f"fastmaxent: {kind}: {printable(text)}", file=sys.stderr)


def note(args: Namespace, message: str) -> None:
    """Report progress, above any bar."""
    from tqdm import tqdm

    if not args.quiet:
        tqdm.write(message, file=sys.stderr)


def shows_bars(args: Namespace) -> bool:
    """Tell whether someone is watching."""
    return not args.quiet and sys.stderr.isatty()


def as_json(value: Any) -> str:
    """Return strict JSON on one line. A number that is not finite becomes null."""

    def plain(item: Any) -> Any:
        item = item.tolist() if hasattr(item, "tolist") else item
        if isinstance(item, dict):
            return {key: plain(member) for key, member in item.items()}
        if isinstance(item, list | tuple):
            return list(map(plain, item))
        return None if isinstance(item, float) and not isfinite(item) else item

    return json.dumps(plain(value), default=str)


def table(rows: Iterable[Sequence[Any]], align: str) -> str:
    """Lay out columns. `align` has a < or > for each."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pattern = "  ".join(f"{{:{side}{width}}}" for side, width in zip(align, widths, strict=True))
    return "\n".join(pattern.format(*row).rstrip() for row in cells)


def facts(values: dict[str, Any]) -> str:
    """Lay out names and values."""
    return table(((name.replace("_", " "), value) for name, value in values.items()), "<<")


def check_target(path: str, *inputs: str | None) -> None:
    """Refuse, before any long work, a file that cannot be written or that is also read."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"{path} is a folder; give a file's name.")
    if not target.exists() and not os.access(target.resolve().parent, os.W_OK):
        raise ValueError(f"{path} cannot be written: its folder is missing or read-only.")
    for other in filter(None, inputs):
        if target.is_file() and os.path.exists(other) and target.samefile(other):
            raise ValueError(f"{path} is also an input, and would be overwritten.")


def check_plot(path: str | None, *inputs: str) -> None:
    """Refuse a plot that could not be made."""
    if path is not None:
        require("matplotlib", "plots")
        if Path(path).suffix.lower() not in _PLOT_FORMATS:
            raise ValueError(f"{path}: a plot's name must end in {', '.join(_PLOT_FORMATS)}.")
        check_target(path, *inputs)


def save_plot(path: str, draw: Callable[..., Any], height: float = 4.5) -> None:
    """Call `draw(ax=…)`, and write the figure."""
    from matplotlib.figure import Figure

    from ..io.atomic import replacing

    figure = Figure((8, height), layout="constrained")
    draw(ax=figure.subplots())
    with replacing(path) as stream:
        figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=120)


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else printable(value)
