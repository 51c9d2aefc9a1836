"""Event files: ``label feature feature …``."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .._kernels.lexicon import Lexicon
from .._kernels.parsing import EventParser
from ..arrays import Array
from ..features import EncodedRows
from .dataset import Dataset, warn_of_title
from .lines import Rows, parsed_blocks
from .source import FilePath, Source

_FAULTS = {"value": "the value in {} is not a finite number. If all of it is a name, add a value."}


def read_events(
    path: FilePath, *, values: str | None = None, skip_lines: int = 0, n_threads: int | None = None
) -> Dataset:
    """Read an event file. The result unpacks to ``X, y`` for `MaxEntClassifier`; labels are text.

    Parameters
    ----------
    values : ":" or "=", if a token that ends in this and a number is a feature with a value.
        By default every token is a name.
    path, skip_lines, n_threads : as for `read_svmlight`.
    """
    with Source(path, skip_lines) as source:
        return EventReader(source, values, n_threads=n_threads).whole()


@dataclass
class EventReader:
    """Reads a source once, whole or in batches. The options are those of `read_events`."""

    source: Source
    values: str | None = None
    labelled: bool = True
    n_threads: int | None = None

    def __post_init__(self) -> None:
        if self.values not in (None, ":", "="):
            raise ValueError(f"values must be None, ':' or '=', not {self.values!r}.")

    def whole(self) -> Dataset:
        """Return all of the rows."""
        return self._join(self._blocks(), whole=True)

    def batches(self) -> Iterator[Dataset]:
        """Yield the rows a block at a time."""
        return (self._join([block], whole=False) for block in self._blocks())

    def _blocks(self) -> Iterator[tuple[EventParser, Array]]:
        mark = ord(self.values or "\0")
        return parsed_blocks(
            self.source,
            lambda text: EventParser(text, self.labelled, mark),
            _FAULTS,
            self.n_threads,
        )

    def _join(self, blocks: Iterable[tuple[EventParser, Array]], whole: bool) -> Dataset:
        rows, lexicon = Rows(), Lexicon()
        for block, lines in blocks:
            columns = lexicon.number(block.text, block.names[: block.n_entries])
            rows.add(block, lines, columns, block.data[: block.n_entries])
        names, words, codes = lexicon.words(), rows.labels.words(), rows.codes.array()
        if whole:
            rows.check_whole(self.source)
            warn_of_title(self.source, words, codes, rows.label_lines[0])
        matrix = rows.matrix(len(names))
        numeric = np.unique(matrix.indices[matrix.data != 1])
        y = np.array(words, object)[codes] if self.labelled else None
        layout = {"format": "events", "values": self.values}
        return Dataset(EncodedRows(matrix, names, numeric), y, None, layout)
