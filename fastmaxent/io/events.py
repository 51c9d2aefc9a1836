"""Event files: ``label feature feature …``."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._kernels.lexicon import Lexicon
from .._kernels.parsing import EventParser
from ..arrays import Array
from ..features import EncodedRows
from .dataset import Dataset, runs
from .lines import Rows, parsed_blocks, parsed_size
from .pieces import Files, Paths
from .source import FilePath, Source

_FAULTS = {"value": "the value in {} is not a finite number. If all of it is a name, add a value."}


def read_events(
    path: Paths,
    *,
    values: str | None = None,
    skip_lines: int = 0,
    n_threads: int | None = None,
    memory: float | str | None = None,
    scratch: FilePath | None = None,
    client: Any = None,
) -> Dataset:
    """Read an event file. The result unpacks to ``X, y`` for `MaxEntClassifier`; labels are text.

    Parameters
    ----------
    values
        ":" or "=", if a token that ends in this and a number is a feature with a value.
        By default every token is a name.
    path, skip_lines, n_threads, memory, scratch, client
        As for `read_svmlight`.
    """
    reader = partial(EventReader, values=values, n_threads=n_threads)
    return Files(path, reader, skip_lines).read(memory, scratch, client)


@dataclass
class EventReader:
    """Reads a source once, in pieces or batches. The options are those of `read_events`."""

    source: Source
    values: str | None = None
    labelled: bool = True
    n_threads: int | None = None

    def __post_init__(self) -> None:
        if self.values not in (None, ":", "="):
            raise ValueError(f"values must be None, ':' or '=', not {self.values!r}.")

    def pieces(self, size: float) -> Iterator[Dataset]:
        """Yield the rows in pieces of about that many bytes, each with its own features."""
        for number, run in enumerate(runs(self._blocks(), size, parsed_size)):
            yield self._join(run, start=not number)

    def batches(self) -> Iterator[Dataset]:
        """Yield the rows a block at a time."""
        return (self._join([block], start=False) for block in self._blocks())

    def _blocks(self) -> Iterator[tuple[EventParser, Array]]:
        mark = ord(self.values or "\0")
        return parsed_blocks(
            self.source,
            lambda text: EventParser(text, self.labelled, mark),
            _FAULTS,
            self.n_threads,
        )

    def _join(self, blocks: Iterable[tuple[EventParser, Array]], start: bool) -> Dataset:
        rows, lexicon = Rows(), Lexicon()
        for block, lines in blocks:
            columns = lexicon.number(block.text, block.names[: block.n_entries])
            rows.add(block, lines, columns, block.data[: block.n_entries])
        names, words, codes = lexicon.words(), rows.labels.words(), rows.codes.array()
        if start:
            rows.check_start(self.source)
        matrix = rows.matrix(len(names))
        numeric = np.unique(matrix.indices[matrix.data != 1])
        y = np.array(words, object)[codes] if self.labelled else None
        layout = {"format": "events", "values": self.values}
        return Dataset(EncodedRows(matrix, names, numeric), y, None, layout)
