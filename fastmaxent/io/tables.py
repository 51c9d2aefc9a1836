"""CSV, TSV and Parquet files with a named label column."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..extras import require
from .dataset import Dataset, runs, typed_labels
from .pieces import Files, Paths
from .source import FilePath, Source

if TYPE_CHECKING:
    from .cells import Cells


def read_table(
    path: Paths,
    label: str,
    *,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str = ".",
    skip_lines: int = 0,
    memory: float | str | None = None,
    scratch: FilePath | None = None,
    client: Any = None,
) -> Dataset:
    """Read a table. The result unpacks to ``X, y`` for `MaxEntClassifier`.

    Parameters
    ----------
    path
        As for `read_svmlight`. It is Parquet if it ends in .parquet, and otherwise text with a
        header and commas, tabs, semicolons or bars between the cells.
    label
        The name of the column to predict.
    categorical
        Columns to read as categories even if they hold numbers.
    ignore
        Columns to leave out.
    decimal
        "." or ",", the decimal mark.
    skip_lines
        How many lines to ignore above the header.
    memory, scratch, client
        As for `read_svmlight`.
    """
    reader = partial(
        TableReader, label=label, categorical=categorical, ignore=ignore, decimal=decimal
    )
    return Files(path, reader, skip_lines).read(memory, scratch, client)


@dataclass
class TableReader:
    """Reads a source once, in pieces or batches. Most options are those of `read_table`.

    If `numeric` is given, only it and `categorical` are read, and no column's kind is inferred.
    """

    source: Source
    label: str | None
    numeric: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    decimal: str = "."
    parquet: bool | None = None  # by default, whether the name says so

    def __post_init__(self) -> None:
        require("pyarrow", "tables")
        self.parquet = self.source.suffix == ".parquet" if self.parquet is None else self.parquet
        if self.decimal not in (".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        self.categorical, self.ignore = (
            [names] if isinstance(names, str) else names
            for names in (self.categorical, self.ignore)
        )

    def pieces(self, size: float) -> Iterator[Dataset]:
        """Yield the rows in pieces of about that many bytes. The first tells the columns' kinds."""
        from pyarrow import concat_tables

        from .cells import Cells

        def size_of(cells: Cells) -> int:
            return int(cells.table.nbytes + 12 * np.prod(cells.table.shape))

        for run in runs(self._blocks(), size, size_of):
            tables, lines = zip(*run, strict=True)
            data = self._dataset(Cells(concat_tables(tables), np.concatenate(lines)), whole=True)
            self.numeric, self.categorical = data.layout["numeric"], data.layout["categorical"]
            yield data

    def batches(self) -> Iterator[Dataset]:
        """Yield the rows a block at a time, with labels as text. `numeric` must be given."""
        return (self._dataset(cells, whole=False) for cells in self._blocks())

    def _blocks(self) -> Iterator["Cells"]:
        from .cells import csv_cells, parquet_cells, require_columns

        wanted = [
            *filter(None, [self.label]),
            *(self.numeric or ()),
            *self.categorical,
            *self.ignore,
        ]
        blocks = parquet_cells(self.source) if self.parquet else csv_cells(self.source, wanted)
        for cells in self.source.enter_context(closing(blocks)):
            require_columns(self.source, wanted, cells.table.column_names)
            if len(cells.lines):
                yield cells

    def _dataset(self, cells: "Cells", whole: bool) -> Dataset:
        from .cells import same_name
        from .columns import Columns

        columns, names = Columns(self.source, cells, self.decimal), cells.table.column_names
        numeric, categorical, y = self.numeric, list(self.categorical), None
        if self.label:
            words, codes = columns.labels(self.label)
            y = typed_labels(words, codes) if whole else np.array(words, object)[codes]
        if numeric is None:
            unused = {same_name(name, names) for name in [self.label or "", *self.ignore]}
            forced = {same_name(name, names) for name in categorical}
            used = [name for name in names if name not in unused]
            is_numeric = {name: name not in forced and columns.is_numeric(name) for name in used}
            numeric = [name for name in used if is_numeric[name]]
            categorical = [name for name in used if not is_numeric[name]]
            for name in filter(None, [self.label, *categorical]):
                columns.warn_of_lookalikes(name)
        if not numeric and not categorical:
            raise self.source.error("there is no column but the label to learn from.")
        layout = {
            "format": "parquet" if self.parquet else "csv",
            "label": self.label,
            "numeric": list(numeric),
            "categorical": categorical,
            "decimal": self.decimal,
        }
        return Dataset(columns.encode(numeric, categorical), y, None, layout)
