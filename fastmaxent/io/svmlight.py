"""SVMlight and LIBSVM files: ``label [qid:n] index:value … [# comment]``."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from .._kernels.parsing import SvmlightParser
from ..arrays import Array
from .dataset import Dataset, as_number, quoted, runs, typed_labels
from .lines import Column, Rows, parsed_blocks, parsed_size
from .pieces import Files, Paths
from .source import FilePath, Source

MAX_INDEX = 2**24
LARGEST_MAX_INDEX = 2**31 - 2

_Block: TypeAlias = tuple[SvmlightParser, Array]


def read_svmlight(
    path: Paths,
    *,
    first_index: int | None = None,
    n_features: int | None = None,
    max_index: int = MAX_INDEX,
    skip_lines: int = 0,
    n_threads: int | None = None,
    memory: float | str | None = None,
    scratch: FilePath | None = None,
    client: Any = None,
) -> Dataset:
    """Read an SVMlight file. The result unpacks to ``X, y``, and has any qids as `groups`.

    Parameters
    ----------
    path
        A file, which may end in .gz, .bz2 or .xz; or "-" for standard input. A glob pattern
        or a list gives the rows of several files.
    first_index
        The index of column 0. By default 0 if the file uses it, and otherwise 1. For a
        test file, pass this and `n_features` from the training file's `layout`.
    n_features
        The width of X; by default, just enough.
    max_index
        A larger index is refused, since a model has a weight for every column up to it.
    skip_lines
        How many lines to ignore at the top.
    n_threads
        The most threads.
    memory
        A budget, in bytes or as "4G". Rows that take over half of it are left on disk.
    scratch
        The folder for those; by default the system's temporary one.
    client
        A Dask client, whose workers then read a file each and keep its rows.
    """
    options: dict[str, Any] = {"first_index": first_index, "max_index": max_index}
    reader = partial(SvmlightReader, n_features=n_features, n_threads=n_threads, **options)
    return Files(path, reader, skip_lines, n_features).read(memory, scratch, client)


@dataclass
class SvmlightReader:
    """Reads a source once, in pieces or batches. The options are those of `read_svmlight`."""

    source: Source
    first_index: int | None = None
    n_features: int | None = None
    max_index: int = MAX_INDEX
    labelled: bool = True
    n_threads: int | None = None

    def __post_init__(self) -> None:
        if self.first_index not in (None, 0, 1):
            raise ValueError(f"first_index must be 0 or 1, not {self.first_index!r}.")
        if not 0 <= self.max_index <= LARGEST_MAX_INDEX:
            raise ValueError(f"max_index must be from 0 to {LARGEST_MAX_INDEX:,}.")
        self._grouped: bool | None = None

    def pieces(self, size: float) -> Iterator[Dataset]:
        """Yield the rows in pieces of about that many bytes, each just as wide as it needs."""
        for number, run in enumerate(runs(self._blocks(), size, parsed_size)):
            yield self._join(run, whole=True, start=not number)

    def batches(self) -> Iterator[Dataset]:
        """Yield the rows a block at a time, with labels as text. `first_index` must be given."""
        return (self._join([block], whole=False) for block in self._blocks())

    def _blocks(self) -> Iterator[_Block]:
        faults = {
            "pair": "expected index:value, but found {}. A comment must start with #, and a title "
            "can be passed over with skip_lines=1.",
            "index": f"the index in {{}} is over the limit of {self.max_index:,}. Renumber the "
            f"features, or allow up to max_index={LARGEST_MAX_INDEX}.",
            "value": "the value in {} is not a finite number such as 1.5 or 2e-3.",
            "qid": "{} is not qid: and a whole number of up to 18 digits.",
        }
        return parsed_blocks(
            self.source,
            lambda text: SvmlightParser(text, self.labelled, self.max_index),
            faults,
            self.n_threads,
        )

    def _join(self, blocks: Iterable[_Block], whole: bool, start: bool = False) -> Dataset:
        rows, qids, least, most, widest_line = Rows(), Column(np.int64), 1, 0, 0
        for block, lines in blocks:
            indices, data = self._entries(block, lines)
            if indices.min(initial=1) == 0:
                least = 0
                if self.first_index == 1:
                    message = "the index 0 is used, but this file is read with first_index=1."
                    raise self.source.error(message, _line_of(indices.argmin(), block, lines))
            if indices.max(initial=0) > most:
                most, widest_line = int(indices.max()), _line_of(indices.argmax(), block, lines)
            rows.add(block, lines, indices, data)
            qids.extend(self._qids(block, lines))
        words = self._labels(rows, whole)
        first = least if self.first_index is None else self.first_index
        width = max(most + 1 - first, 1)
        if self.n_features is not None and width > self.n_features:
            message = f"the index {most} is past the last of n_features={self.n_features} columns."
            raise self.source.error(message, widest_line)
        X, codes = rows.matrix(width), rows.codes.array()
        if first:
            X.indices -= first
        if start:
            rows.check_start(self.source, classes=not self._grouped)
        y = typed_labels(words, codes) if whole else np.array(words, object)[codes]
        layout = {"format": "svmlight", "first_index": first, "n_features": width}
        groups = qids.array() if self._grouped else None
        return Dataset(X, y if self.labelled else None, groups, layout)

    def _entries(self, block: SvmlightParser, lines: Array) -> tuple[Array, Array]:
        """Return a block's indices and values, with each row's in order."""
        indices, data = (np.asarray(a[: block.n_entries]) for a in (block.indices, block.data))
        if block.ascending:
            return indices, data
        starts = np.insert(block.ends[: block.n_rows], 0, 0)
        X = csr_array((data, indices, starts), (block.n_rows, self.max_index + 1)).sorted_indices()
        repeats = np.flatnonzero(X.indices[1:] == X.indices[:-1]) + 1
        for at in np.setdiff1d(repeats, starts)[:1]:
            message = f"the index {X.indices[at]} is given twice."
            raise self.source.error(message, _line_of(at, block, lines))
        return X.indices, X.data

    def _qids(self, block: SvmlightParser, lines: Array) -> Array:
        qids = np.asarray(block.qids[: block.n_rows])
        if self._grouped is None:
            self._grouped = bool(qids[0] >= 0)
        for line in lines[(qids >= 0) != self._grouped][:1]:
            raise self.source.error("either every row must have a qid, or none.", line)
        return qids if self._grouped else qids[:0]

    def _labels(self, rows: Rows, whole: bool) -> list[str]:
        """Return the distinct labels, unless one looks like a mistake."""
        words = rows.labels.words()
        numbers = [as_number(word) is not None for word in words]
        numeric = whole and any(numbers)
        for word, number, line in zip(words, numbers, rows.label_lines, strict=True):
            if ":" in word or "," in word:
                raise self.source.error(
                    f"expected one label and then a space or tab, but found {quoted(word)}.", line
                )
            if numeric and not number:
                raise self.source.error(
                    f"the label {quoted(word)} is text, but others are numbers. A comment or "
                    "title must start with #.",
                    line,
                )
        return words


def _line_of(entry: np.integer, block: SvmlightParser, lines: Array) -> int:
    return int(lines[np.searchsorted(block.ends[: block.n_rows], entry, side="right")])
