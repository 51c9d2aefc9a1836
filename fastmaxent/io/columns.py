"""A table's columns as features: numbers stay numbers, and text becomes categories."""

from collections.abc import Hashable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from ..arrays import Array, Floats
from ..features import EncodedRows
from .cells import Cells, same_name
from .dataset import NUMBER, as_number, quoted
from .source import FileError, Source

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "?"]
# Also what people write for a number: 1,5 or 1 234 or $3 or 12%.
_LIKE_A_NUMBER = rf"^({NUMBER}|[-+−($€£ ]*[0-9][0-9.,'\x{{a0}}\x{{202f}} ]*[%)$€£]?)$"


class Columns:
    """Reads the columns of some cells by name."""

    def __init__(self, source: Source, cells: Cells, decimal: str) -> None:
        self._source, self._cells, self._decimal = source, cells, decimal
        self._names = cells.table.column_names

    def is_numeric(self, name: str) -> bool:
        """Tell whether most of a column's values look like numbers. If so, all must be numbers."""
        if _holds_numbers(self._column(name)):
            return True
        text = self._text(name)
        present = text.filter(~_is_missing(text))
        return 2 * _flags(pc.match_substring_regex(present, _LIKE_A_NUMBER)).sum() > len(present)

    def numbers(self, name: str) -> Floats:
        """Return a column's values, with NaN where one is missing."""
        column = self._column(name)
        if not _holds_numbers(column):
            column = self._text(name)
            missing, pattern = _is_missing(column), NUMBER.replace(r"\.", f"[{self._decimal}]")
            valid = _flags(pc.match_substring_regex(column, f"^{pattern}$"))
            for row in np.flatnonzero(~valid & ~missing)[:1]:
                raise self._not_a_number(name, row, column[int(row)].as_py())
            column = pc.if_else(missing, None, pc.replace_substring(column, self._decimal, "."))
        values: Floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise self._error(name, row, "has an infinite value.")
        return values

    def categories(self, name: str) -> tuple[list[str], Array]:
        """Return a column's distinct values as text, and each row's place among them."""
        encoded = self._text(name).dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def labels(self, name: str) -> tuple[list[str], Array]:
        """Like `categories`, but refuse a missing label or a repeat of the header."""
        words, codes = self.categories(name)
        # Among text, NA may be a class of its own.
        numeric = all(word.lower() in _MISSING or as_number(word) is not None for word in words)
        for code, word in enumerate(words):
            if not word or (numeric and word.lower() in _MISSING):
                raise self._error(name, (codes == code).argmax(), "has no label.")
        for row in np.flatnonzero(codes == words.index(name))[:1] if name in words else ():
            if all(str(self._column(other)[int(row)]) == other for other in self._names):
                raise self._error(name, row, "holds its own name: the header is repeated.")
        return words, codes

    def encode(self, numeric: Sequence[str], categorical: Sequence[str]) -> EncodedRows:
        """Return the rows. A missing number is the category None of its column."""
        shape = len(self._cells.lines), len(numeric) + len(categorical)
        data, indices = np.ones(shape), np.empty(shape, np.int32)
        features: list[Hashable] = list(numeric)
        for j, name in enumerate(numeric):
            data[:, j], indices[:, j] = self.numbers(name), j
            if (missing := np.isnan(data[:, j])).any():
                message = "lacks a number. Such cells count as 0, with a feature that marks them."
                self._source.warn(str(self._error(name, missing.argmax(), message)))
                data[missing, j], indices[missing, j] = 1, len(features)
                features.append((name, None))
        for j, name in enumerate(categorical, len(numeric)):
            words, codes = self.categories(name)
            indices[:, j] = codes + len(features)
            features += [(name, word) for word in words]
        starts = np.arange(0, data.size + 1, shape[1], dtype="i4" if data.size < 2**31 else "i8")
        matrix = csr_array((data.ravel(), indices.ravel(), starts), (shape[0], len(features)))
        return EncodedRows(matrix, features, np.arange(len(numeric)))

    def warn_of_lookalikes(self, name: str) -> None:
        """Point out two values that differ only in case, Unicode form or a final stop."""
        words, codes = self.categories(name)
        first: dict[str, str] = {}
        for code, word in enumerate(words):
            other = first.setdefault(normalize("NFKC", word).casefold().removesuffix("."), word)
            if other != word:
                message = f"has both {other!a:.40} and {word!a:.40}, which are kept apart."
                error = self._error(name, (codes == code).argmax(), message)
                self._source.warn(str(error))
                return

    def _not_a_number(self, name: str, row: Any, cell: str) -> FileError:
        mark = "," if self._decimal == "." else "."
        hint = f" If {mark!r} is the decimal mark, use decimal={mark!r}." if mark in cell else ""
        message = f"holds numbers, but {quoted(cell)} is not one. Correct it, or use categorical="
        return self._error(name, row, f"{message}{name!r}.{hint}")

    def _column(self, name: str) -> Any:
        return self._cells.table[same_name(name, self._names)]

    def _text(self, name: str) -> Any:
        column = self._column(name)
        try:
            return column.cast(pa.large_string()).fill_null("").combine_chunks()
        except pa.ArrowException:
            message = f"column {name!r} holds {column.type}, which is neither numbers nor text."
            raise self._source.error(message) from None

    def _error(self, name: str, row: Any, message: str) -> FileError:
        return self._source.error(f"column {name!r} {message}", self._cells.lines[row])


def _holds_numbers(column: Any) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(is_kind(column.type) for is_kind in kinds)


def _is_missing(text: Any) -> Array:
    return _flags(pc.is_in(pc.utf8_lower(text), pa.array(_MISSING, text.type)))


def _flags(mask: Any) -> Array:
    return np.asarray(mask, bool)
