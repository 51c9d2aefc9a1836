"""What the SVMlight and event readers share: parsing blocks on threads, and joining their rows."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array

from .._kernels.lexicon import Lexicon
from .._kernels.parsing import Parser
from ..arrays import Array
from ..data.sparse import as_csr
from ..data.threads import Workers
from .dataset import quoted, warn_of_title
from .source import LongLine, Source, count_lines

P = TypeVar("P", bound=Parser)

_MOST_THREADS = 8  # more would only wait for the one that reads and joins
_CONTROL = "the line holds the control character {}. Save the file as plain UTF-8 text."


def parsed_blocks(
    source: Source, parser: Callable[[bytes], P], faults: Mapping[str, str], n_threads: int | None
) -> Iterator[tuple[P, Array]]:
    """Yield, in order, each block that has rows, and the line number of each of its rows.

    `faults` has a message for each kind of fault, with {} for the token.
    """

    def parse(text: bytes) -> tuple[P, tuple[str, int] | None]:
        block = parser(text)
        return block, block.parse()

    line = source.first_line
    try:
        for block, fault in _map_ahead(parse, source, n_threads):
            if not block.text.isascii():
                source.decode(block.text, line)
            if fault:
                kind, at = fault
                token = re.split(rb"[ \t\r\n]", block.text[at : at + 200])[0]
                shown = quoted(token[: 1 if kind == "control" else None].decode(errors="ignore"))
                message = faults.get(kind, _CONTROL).format(shown)
                raise source.error(message, line + count_lines(block.text[:at]))
            if block.n_rows:
                yield block, np.asarray(block.lines[: block.n_rows], np.int64) + line
            line += block.n_lines
    except LongLine:
        raise source.too_long(line) from None


def _map_ahead(
    function: Callable[[bytes], Any], source: Source, n_threads: int | None
) -> Iterator[Any]:
    """Like `map`, on threads, with only a few blocks in memory at once."""
    count = min(Workers(n_threads).count, _MOST_THREADS)
    pool = source.enter_context(ThreadPoolExecutor(count, "fastmaxent"))
    pending: deque[Future[Any]] = deque()
    try:
        for block in source:
            pending.append(pool.submit(function, block))
            if len(pending) > count:
                yield pending.popleft().result()
    except LongLine:  # its number is known only once the lines before it are counted
        yield from map(Future.result, pending)
        raise
    yield from map(Future.result, pending)


class Column:
    """An array that grows at its end. The system moves its pages, so it is never held twice."""

    def __init__(self, dtype: type) -> None:
        self._dtype, self._bytes = dtype, bytearray()

    def extend(self, values: Any) -> None:
        """Append some values."""
        self._bytes += np.asarray(values, self._dtype).data

    def array(self) -> Array:
        """Return the values, with no copy. No more can be added."""
        return np.frombuffer(self._bytes, self._dtype)


class Rows:
    """The labels and the matrix of the blocks so far."""

    def __init__(self) -> None:
        self.labels, self.codes = Lexicon(), Column(np.int32)
        self.label_lines: list[int] = []  # where each label first appears
        self._data, self._indices = Column(np.float64), Column(np.int32)
        self._starts, self._n_entries = Column(np.int64), 0
        self._starts.extend([0])

    def add(self, block: Parser, lines: Array, indices: Array, data: Any) -> None:
        """Append a block's rows."""
        codes = self.labels.number(block.text, block.labels[: block.n_rows])
        new = np.flatnonzero(codes >= len(self.label_lines))
        self.label_lines += lines[new[np.unique(codes[new], return_index=True)[1]]].tolist()
        self.codes.extend(codes)
        self._data.extend(data)
        self._indices.extend(indices)
        self._starts.extend(np.asarray(block.ends[: block.n_rows], np.int64) + self._n_entries)
        self._n_entries += block.n_entries

    def matrix(self, n_columns: int) -> csr_array:
        """Return the rows as a matrix."""
        return as_csr(self._data.array(), self._indices.array(), self._starts.array(), n_columns)

    def check_start(self, source: Source, classes: bool = True) -> None:
        """Refuse the start of a file if it has nothing to learn from, and point out a title."""
        if not self._n_entries:
            raise source.error(
                "no row has a feature. Spaces or tabs must separate the label and the features; "
                "a table with commas or semicolons needs format='csv'."
            )
        if classes:
            warn_of_title(source, self.labels.words(), self.codes.array(), self.label_lines[0])


def parsed_size(block: tuple[Parser, Array]) -> int:
    """Return the bytes that a block's rows will take."""
    return 12 * block[0].n_entries + 20 * block[0].n_rows
