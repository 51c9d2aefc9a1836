"""The operations that hide how a feature matrix is stored."""

from abc import ABC, abstractmethod
from functools import cached_property, partial, reduce
from operator import iadd
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from scipy.sparse import csr_array

from .._kernels import passes
from .._kernels.dense import DenseRows
from .._kernels.rows import Rows
from .._kernels.sparse import SparseRows
from ..arrays import Array, Floats, zeros
from .threads import Span, Workers, even_spans

if TYPE_CHECKING:
    from .sparse import SparseMatrix

# Squares of larger values, summed over rows and multiplied by C, could overflow.
LARGEST_VALUE = 1e100


class Matrix(ABC):
    """A matrix whose structure is sound, used in place and never written to.

    Weights for k outputs are a flat array in the order that suits the storage. `table` shows them
    as features × outputs, so no other code needs to know that order.
    """

    rows: DenseRows | SparseRows
    shape: tuple[int, int]
    n_stored: int

    def __init__(self, workers: Workers) -> None:
        self.workers = workers

    @abstractmethod
    def table(self, weights: Floats, k: int) -> Floats:
        """View flat weights as a (features, k) array."""

    @abstractmethod
    def single_shape(self, k: int) -> tuple[int, int]:
        """Return the padded shape of that table for the dual's visits in single precision.

        It has no entries if they would gain nothing.
        """

    @abstractmethod
    def column_of(self, places: Array, k: int) -> Array:
        """Return the column of each of these places among flat weights."""

    @abstractmethod
    def flatten(self, table: Floats) -> Floats:
        """Undo `table`, copying only if the order differs."""

    @abstractmethod
    def work(self, k: int) -> float:
        """Estimate the time of one product with k outputs, in the units of `Workers`."""

    @abstractmethod
    def take(self, rows: Array) -> Self:
        """Copy out some rows."""

    @abstractmethod
    def take_columns(self, columns: Array) -> Self:
        """Copy out some columns."""

    @property
    @abstractmethod
    def values(self) -> Any:
        """The matrix as NumPy's or SciPy's, which must not be written to."""

    def on(self, workers: Workers) -> Self:
        """Return the same matrix, to be read by other threads."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), workers=workers)
        return other

    @abstractmethod
    def scaled(self, factors: Floats) -> Self:
        """Copy the values, with each column multiplied by its factor."""

    @abstractmethod
    def transposed(self) -> "SparseMatrix":
        """Copy the matrix by columns."""

    @abstractmethod
    def combined(self, mixtures: csr_array) -> Self:
        """Return the matrix whose rows are these weighted sums of this one's."""

    @abstractmethod
    def minus_rows(self, rows: Array) -> Self:
        """Subtract from each row another, given by its number, in the columns that are full."""

    @abstractmethod
    def checked(self) -> Self:
        """Check every value, and return the matrix in a form whose statistics are right."""

    @abstractmethod
    def typical_values(self, rows: Array) -> Floats | None:
        """Return what to take from the columns so that they sit near zero in these rows."""

    @abstractmethod
    def minus(self, shift: Floats) -> Self:
        """Subtract a number from each column."""

    def centred(self, rows: Array | None) -> tuple[Self, Floats | None]:
        """Take off the typical values in these rows, if any; return the matrix and the shift."""
        shift = None if rows is None else self.typical_values(rows)
        return self if shift is None else self.minus(shift), shift

    def first_negative_column(self) -> int | None:
        """Find a column with a negative value."""
        negative = np.flatnonzero(self.extremes()[0] < 0)
        return int(negative[0]) if len(negative) else None

    @property
    @abstractmethod
    def magnitudes(self) -> Floats:
        """Each column's largest absolute value."""

    @abstractmethod
    def extremes(self) -> tuple[Floats, Floats]:
        """Return each column's least and greatest value."""

    @abstractmethod
    def _first_value_beyond(self, limit: float) -> tuple[int, int, float] | None:
        """Find the row, column and value of the first entry that is NaN or exceeds the limit."""

    def row_spans(self, n: int) -> list[Span]:
        """Cut the rows into n spans of about equal work."""
        return even_spans(0, self.shape[0], n)

    def scores(self, weights: Floats, intercept: Floats, rows: Rows | None = None) -> Floats:
        """Return X w + b, with a column for each intercept. `rows` gives w another order."""
        return self.finite_scores(weights, intercept, rows)[0]

    def finite_scores(
        self, weights: Floats, intercept: Floats, rows: Rows | None = None
    ) -> tuple[Floats, bool]:
        """Return `scores`, and whether all are finite."""
        out = np.empty((self.shape[0], len(intercept)))
        kernel = partial(passes.score, rows or self.rows, weights, intercept, out)
        return out, self.workers.map(kernel, len(out), self.work(len(intercept))) == 0

    def times(self, table: Floats) -> Floats:
        """Return X times a (features, k) array."""
        return self.scores(self.flatten(table), np.zeros(table.shape[1]))

    @cached_property
    def squared_norms(self) -> Floats:
        """Each row's sum of squares."""
        out = np.empty(self.shape[0])
        self.workers.map(partial(self.rows.squared_norms, out), len(out), self.work(1))
        return out

    def gram_work(self, m: int) -> float:
        """Estimate the time of `half_grams` with m columns of row weights."""
        return self.work(m) * (1 + self.n_stored / self.shape[0] / 2)

    def half_grams(self, h: Floats, intercept: bool) -> Floats:
        """Return at least the upper half of X' diag(h[:, c]) X for each column c of h, stacked.

        An intercept is a last column of ones.
        """
        d, m = self.shape[1], h.shape[1]
        work = self.gram_work(m)
        spans = self.row_spans(min(self.workers.share(work), 1 + int(work / (100 * d * d * m))))
        parts = [zeros((d + intercept, d * m)) for _ in spans]
        self.workers.run([partial(self.rows.gram, h, part) for part in parts], spans, work)
        halves = self._stacked_tables(reduce(iadd, parts), m)
        if not intercept:
            return halves
        out = np.empty((m, d + 1, d + 1))
        out[:, :d, :d], out[:, :d, d], out[:, d, d] = halves[:, :d], halves[:, d], h.sum(axis=0)
        return out

    def gram(self, h: Floats, intercept: bool = False) -> Floats:
        """Return X' diag(h) X, where an intercept is a last column of ones."""
        half = self.half_grams(np.ascontiguousarray(h).reshape(-1, 1), intercept)[0]
        return np.where(np.greater.outer(each := np.arange(len(half)), each), half.T, half)

    @abstractmethod
    def _stacked_tables(self, weights: Floats, k: int) -> Floats:
        """View n rows of flat weights as a (k, n, features) array."""

    def refuse_values(self) -> NoReturn:
        """Raise the error for a matrix that gave a result which is not finite or is too large."""
        found = self._first_value_beyond(LARGEST_VALUE)
        if found is None:
            raise ValueError(
                "The model's weights are not finite, or so large that scores overflow."
            )
        row, column, value = found
        place = f"at row {row}, column {column}"
        if np.isnan(value):
            raise ValueError(f"X contains NaN {place}. Drop or impute missing values.")
        if np.isinf(value):
            raise ValueError(f"X contains infinity {place}.")
        raise ValueError(f"X contains {value:g} {place}; the limit is ±{LARGEST_VALUE:g}.")


def spread_over(rows: Array) -> Array:
    """Pick an odd number of rows, evenly spaced and few enough that sorting them costs little."""
    n = min(max(len(rows) // 32, 3), 63) | 1
    return rows[np.arange(1, 2 * n, 2) * len(rows) // (2 * n)]
