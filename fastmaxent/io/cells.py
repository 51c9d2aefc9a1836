"""The cells of a CSV, TSV or Parquet file, through pyarrow."""

import csv
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from ..arrays import Array
from .dataset import quoted
from .source import LONGEST_LINE, LongLine, Source, count_lines

_SEPARATORS = ",\t;|"


class Cells(NamedTuple):
    """Some rows of a table, with the line of each. In Parquet a row's number stands for it."""

    table: Any
    lines: Array


def same_name(name: str, names: Sequence[str]) -> str | None:
    """Find a column's name in a header; if it is not there as it is, in any case."""
    alike = (other for other in names if other.casefold() == name.casefold())
    return name if name in names else next(alike, None)


def parquet_cells(source: Source) -> Generator[Cells, None, None]:
    """Yield the batches of a Parquet file."""
    if source.path == "-":
        raise source.error("Parquet cannot be streamed. Give the file's name.")
    if source.first_line > 1:
        raise source.error("Parquet has no lines to skip.")
    source.unit = "row"
    with open(source.path, "rb") as stream:
        try:
            file, row = pyarrow.parquet.ParquetFile(stream), 1
            _check_names(source, file.schema_arrow.names, None)
            # pandas stores an unnamed index as a column, but it is none of the table's.
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_")]
            for batch in file.iter_batches(columns=names):
                yield Cells(pa.table(batch), np.arange(row, row + len(batch)))
                row += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise source.error(f"this is not a sound Parquet file: {error}") from None


def csv_cells(source: Source, wanted: Sequence[str]) -> Generator[Cells, None, None]:
    """Yield blocks of cells as trimmed text, without the empty rows.

    The separator is the one that best splits the header into the wanted names.
    """
    names: list[str] = []
    for text, line in _records(source):
        if not names:
            blank = len(text) - len(text.lstrip(b"\r\n"))
            text, line = text[blank:], line + count_lines(text[:blank])
            if not text:
                continue
            header = text.splitlines(keepends=True)[0]
            separator, names = _header(source, header.decode(), wanted, line)
            text, line = text[len(header) :], line + 1
        if text:
            yield _parse(source, text, line, separator, names)


def _records(source: Source) -> Iterator[tuple[bytes, int]]:
    """Yield blocks that do not end between quotes, each with the number of its first line."""
    line, text, quotes = source.first_line, b"", 0
    try:
        for block in source:
            source.decode(block, line + count_lines(text))
            text, quotes = text + block, quotes + block.count(b'"')
            if quotes % 2 == 0 or len(text) > LONGEST_LINE:
                yield text, line
                line, text, quotes = line + count_lines(text), b"", 0
    except LongLine:
        raise source.too_long(line + count_lines(text)) from None
    yield text, line


def _header(source: Source, text: str, wanted: Sequence[str], line: int) -> tuple[str, list[str]]:
    try:
        splits = {
            separator: [name.strip() for name in next(csv.reader([text], delimiter=separator))]
            for separator in _SEPARATORS
        }
    except csv.Error as error:
        raise source.error(f"the header cannot be read: {error}.", line) from None

    def merit(separator: str) -> tuple[int, int]:
        names = splits[separator]
        return sum(same_name(name, names) is not None for name in wanted), len(names)

    separator = max(splits, key=merit)
    require_columns(source, wanted, splits[separator], line)
    _check_names(source, splits[separator], line)
    return separator, splits[separator]


def require_columns(
    source: Source, wanted: Sequence[str], names: Sequence[str], line: int | None = None
) -> None:
    """Refuse a header that lacks a column."""
    for name in wanted:
        if same_name(name, names) is None:
            found = ", ".join(map(quoted, names[:12])) + ", …" * (len(names) > 12)
            advice = f" If this line is a title, skip it with skip_lines={line}." if line else ""
            raise source.error(f"no column is named {name!r}; there are {found}.{advice}", line)


def _check_names(source: Source, names: list[str], line: int | None) -> None:
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise source.error(f"two columns are named {quoted(name)}.", line)
        seen.add(name)


def _parse(source: Source, text: bytes, line: int, separator: str, names: list[str]) -> Cells:
    uneven, keys = [], list(map(str, range(len(names))))

    def note(row: Any) -> str:
        uneven.append(row)
        return "error" if row.text.strip(" \t" + separator) else "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(text) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=note,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise source.error(f"the rows from here on cannot be read: {error}", line) from None
        row = uneven[-1]
        message = f"the row has {row.actual_columns} cells, but the header has {len(names)}."
        raise source.error(
            message, line + _record_starts(text, separator)[row.number - 1]
        ) from None
    n_records = len(table) + len(uneven)
    starts = np.arange(n_records)
    if n_records != count_lines(text):
        starts = _record_starts(text, separator)
        if text.count(b'"') % 2 or len(starts) != n_records:
            first = np.diff(starts, append=count_lines(text)) > 1
            raise source.error("a quote is not closed.", line + starts[first.argmax()])
    lines = line + np.delete(starts, [row.number - 1 for row in uneven])
    columns = [pc.utf8_trim_whitespace(column) for column in table.columns]
    filled = np.array([pc.not_equal(column, "").to_numpy() for column in columns])
    for place in (j for j, name in enumerate(names) if not name and filled[j].any()):
        message = f"column {place + 1} has a value, but no name in the header. Name or remove it."
        raise source.error(message, lines[filled[place].argmax()])
    named = {name: column for name, column in zip(names, columns, strict=True) if name}
    return Cells(pa.table(named).filter(filled.any(axis=0)), lines[filled.any(axis=0)])


def _record_starts(text: bytes, separator: str) -> Array:
    """Return the line, from 0, on which each record starts. pyarrow counts only records."""
    # Only quotes and separators matter, and the csv module refuses long cells.
    others = bytes(set(range(256)) - set(f'"\r\n{separator}'.encode()))
    outline = text.translate(bytes.maketrans(others, b"x" * len(others))).decode()
    reader = csv.reader(re.sub("x+", "x", outline).splitlines(), delimiter=separator)
    ends = [0]
    with suppress(csv.Error):
        ends.extend(reader.line_num for _ in reader)
        ends.pop()
    return np.array(ends)
