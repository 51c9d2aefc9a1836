"""What the readers return."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from .source import Source

T = TypeVar("T")

NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"


@dataclass(frozen=True)
class Dataset:
    """The rows of a file. It unpacks to ``X, y``.

    Attributes
    ----------
    X
        A CSR matrix from SVMlight; otherwise `EncodedRows`, for `MaxEntClassifier`.
        It is `Blocks` of those, as are y and groups, if the rows are on disk or on a cluster.
    y
        The labels; None if the file has none.
    groups
        Each row's qid; None if the file has none.
    layout
        The format, and the reader's options that read another file in the same way.
    """

    X: Any
    y: Any
    groups: Any = None
    layout: dict[str, Any] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))


def runs(blocks: Iterable[T], size: float, size_of: Callable[[T], float]) -> Iterator[Iterator[T]]:
    """Cut blocks into runs that each just reach a size. Read each run before taking the next."""
    rest = iter(blocks)

    def run(block: T | None) -> Iterator[T]:
        total = 0.0
        while block is not None:
            total += size_of(block)
            yield block
            block = next(rest, None) if total < size else None

    return map(run, rest)


def as_number(word: str) -> int | float | None:
    """Return the number that a label spells, if any, so that +1, 1 and 1.0 are one class."""
    if len(word) > 40 or not re.fullmatch(NUMBER, word):
        return None
    if word.lstrip("+-").isdecimal():
        return int(word) if abs(int(word)) < 2**63 else None
    number = float(word)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def typed_labels(words: list[str], codes: Array) -> Array:
    """Return each row's label: numbers if all of the words spell one, and otherwise text."""
    numbers = [as_number(word) for word in words]
    # An array of str would give every row the room of the longest label.
    return (np.array(words, object) if None in numbers else np.array(numbers))[codes]


def warn_of_title(source: Source, words: list[str], codes: Array, line: int) -> None:
    """Point out a first row whose label is its own, in a file where most labels are shared."""
    if len(codes) > 2 * len(words) and np.count_nonzero(codes == codes[0]) == 1:
        message = (
            f"no other row has the label {quoted(words[codes[0]])}. If this line is a title or a "
            f"header, skip it with skip_lines={line}."
        )
        source.warn(str(source.error(message, line)))


def quoted(text: str) -> str:
    """Show a piece of a file in a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
