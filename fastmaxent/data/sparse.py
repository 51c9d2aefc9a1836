"""Sparse feature matrices."""

from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from .._kernels.simd import padded
from .._kernels.sparse import SparseRows
from ..arrays import Array, Floats, zeros
from .matrix import LARGEST_VALUE, Matrix, spread_over
from .threads import Span, Workers, balanced_spans

_CACHED = 2**17  # values that are still in cache for a second look


def as_csr(data: Array, indices: Array, indptr: Array, width: int) -> csr_array:
    """Return CSR arrays as SciPy's, which would copy narrow indices to match a wide indptr."""
    if indices.dtype == np.int32 and len(indices) < 2**31:
        indptr = indptr.astype(np.int32, copy=False)
    return csr_array((data, indices, indptr), (len(indptr) - 1, width))


class SparseMatrix(Matrix):
    """Sound CSR arrays, sorted or not. With `ones` every value is 1, and `data` may hold one."""

    rows: SparseRows

    def __init__(
        self,
        data: Array,
        indices: Array,
        indptr: Array,
        width: int,
        workers: Workers,
        ones: bool = False,
    ) -> None:
        super().__init__(workers)
        self.indices, self.indptr, self.ones = indices, indptr, ones
        self.data = data if len(data) == len(indices) else np.broadcast_to(data, indices.shape)
        self.shape, self.n_stored = (len(indptr) - 1, width), len(indices)
        self.storage = indptr, indices, data[:1].copy() if ones else data, width, ones
        self.rows = SparseRows(*self.storage)

    def __reduce__(self) -> tuple[Any, ...]:
        data = self.data[:1] if self.ones else self.data
        return type(self), (data, self.indices, self.indptr, self.shape[1], self.workers, self.ones)

    def __sizeof__(self) -> int:
        return self.data.nbytes + self.indices.nbytes + self.indptr.nbytes

    def like(self, csr: csr_array, ones: bool = False) -> Self:
        """Wrap a CSR array that SciPy made from this one."""
        return type(self)(csr.data, csr.indices, csr.indptr, csr.shape[1], self.workers, ones)

    @cached_property
    def values(self) -> csr_array:
        return as_csr(self.data, self.indices, self.indptr, self.shape[1])

    def table(self, weights: Floats, k: int) -> Floats:
        return weights.reshape(-1, k)

    def single_shape(self, k: int) -> tuple[int, int]:
        return self.shape[1], 1 if k == 1 else padded(k)

    def column_of(self, places: Array, k: int) -> Array:
        return places // k

    def flatten(self, table: Floats) -> Floats:
        return table.ravel()

    def _stacked_tables(self, weights: Floats, k: int) -> Floats:
        return weights.reshape(len(weights), -1, k).transpose(2, 0, 1)

    def work(self, k: int) -> float:
        return self.n_stored * (2 * k + 10) + 30 * self.shape[0] * k

    def take(self, rows: Array) -> Self:
        return self.like(self.values[rows], self.ones)

    def take_columns(self, columns: Array) -> Self:
        return self.like(self.values[:, columns], self.ones)

    def scaled(self, factors: Floats) -> Self:
        data = factors[self.indices]
        data *= self.data
        return type(self)(data, self.indices, self.indptr, self.shape[1], self.workers)

    def row_spans(self, n: int) -> list[Span]:
        return balanced_spans(self.indptr, n)

    def halves(self) -> SparseRows | None:
        """Cut each row in two, at a column that halves the entries; None if any is unsorted."""
        middle = int(np.median(self.indices[:: 1 + self.n_stored // 2000]))
        starts = self.indptr.repeat(2)[:-1]
        kernel = partial(self.rows.find, middle, places := np.empty(self.shape[0], np.intp))
        if self.workers.map(kernel, len(places), self.work(1) / 4):
            return None
        starts[1::2] = places
        return SparseRows(starts, *self.storage[1:])

    @cached_property
    def counts(self) -> Array:
        """How many entries each column stores."""
        out = np.zeros(self.shape[1], np.int32 if self.shape[0] < 2**31 else np.int64)
        self.workers.run(
            [partial(self.rows.count_columns, out)], [(0, self.shape[0])], self.work(1)
        )
        return out

    @cached_property
    def magnitudes(self) -> Floats:
        if self.ones:
            return np.ones(self.shape[1])
        out = zeros(self.shape[1])
        self.workers.run([partial(self.rows.magnitudes, out)], [(0, self.shape[0])], self.work(1))
        return out

    def extremes(self) -> tuple[Floats, Floats]:
        full = self.counts == self.shape[0]
        low, high = np.where(full, np.inf, 0.0), np.where(full, -np.inf, 0.0)
        values = self.data.astype(float, copy=False)
        np.minimum.at(low, self.indices, values)
        np.maximum.at(high, self.indices, values)
        return low, high

    def transposed(self) -> Self:
        return self.like(self.values.T.tocsr(), self.ones)

    def combined(self, mixtures: csr_array) -> Self:
        return self.like(mixtures @ self.values)

    def minus_rows(self, rows: Array) -> Self:
        full = np.flatnonzero(2 * self.counts.astype(np.int64) > self.shape[0])
        if self.ones or not len(full):
            return self
        part = self.values[:, full][rows].astype(float)
        return self.like(
            self.values - csr_array((part.data, full[part.indices], part.indptr), self.shape)
        )

    def first_negative_column(self) -> int | None:
        negative = () if self.ones else self.indices[self.data < 0]
        return int(min(negative)) if len(negative) else None

    def checked(self) -> Self:
        parts = (self.data[at : at + _CACHED] for at in range(0, self.n_stored, _CACHED))
        ranges = [(1.0, 1.0), *((part.min(), part.max()) for part in parts)]
        least, most = np.min(ranges), np.max(ranges)
        if not -LARGEST_VALUE <= least <= most <= LARGEST_VALUE:
            self.refuse_values()
        if self.workers.run([self.rows.has_duplicates], [(0, self.shape[0])], 0):
            summed = self.values.astype(float)
            summed.sum_duplicates()
            return self.like(summed)
        return self.like(self.values, ones=True) if least == most else self

    def typical_values(self, rows: Array) -> Floats | None:
        """Find the typical values of columns that stay near one, such as years or timestamps.

        Only such a column is nearly parallel to the intercept. It is almost full already, so
        shifting it adds few entries.
        """
        sample = self.values[spread_over(rows)]
        columns, counts = np.unique(sample.indices, return_counts=True)
        if not len(common := columns[2 * counts > sample.shape[0]]):
            return None
        values = np.sort(sample[:, common].toarray().astype(float), axis=0)
        trim = len(values) // 10
        middle, spread = values[len(values) // 2], values[-1 - trim] - values[trim]
        if not (steady := spread < 0.25 * np.abs(middle)).any():
            return None
        shift = np.zeros(self.shape[1])
        shift[common] = middle * (steady & (self.counts[common] >= 0.9 * len(rows)))
        return shift if shift[common].any() else None

    def minus(self, shift: Floats) -> Self:
        column_of_ones = csr_array(np.ones((self.shape[0], 1)))
        return self.like(self.values - column_of_ones @ csr_array(shift[None]))

    def _first_value_beyond(self, limit: float) -> tuple[int, int, float] | None:
        bad = np.flatnonzero(~(np.abs(self.data, dtype=float) <= limit))
        if not len(bad):
            return None
        row = int(np.searchsorted(self.indptr, bad[0], side="right")) - 1
        return row, int(self.indices[bad[0]]), float(self.data[bad[0]])
