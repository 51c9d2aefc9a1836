"""Dense feature matrices."""

from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from .._kernels.dense import DenseRows
from .._kernels.simd import padded
from ..arrays import Array, Floats
from .matrix import LARGEST_VALUE, Matrix, spread_over
from .sparse import SparseMatrix
from .threads import Workers


class DenseMatrix(Matrix):
    """A C-contiguous float array. Kernels subtract `shift` as they read, so it needs no copy."""

    rows: DenseRows

    def __init__(self, array: Array, workers: Workers, shift: Floats | None = None) -> None:
        super().__init__(workers)
        self.array = array
        self.shape, self.n_stored = (array.shape[0], array.shape[1]), array.size
        self.shift = np.zeros(self.shape[1]) if shift is None else shift
        self.rows = DenseRows(array, self.shift)

    def __reduce__(self) -> tuple[Any, ...]:
        known = {"_extremes": self._extremes} if "_extremes" in vars(self) else None
        return type(self), (self.array, self.workers, self.shift), known

    def __sizeof__(self) -> int:
        return self.array.nbytes

    def table(self, weights: Floats, k: int) -> Floats:
        return weights.reshape(k, -1).T

    def single_shape(self, k: int) -> tuple[int, int]:
        return padded(self.shape[1]), 0 if k == 1 else k  # one output only waits for the rows

    def column_of(self, places: Array, k: int) -> Array:
        return places % self.shape[1]

    def flatten(self, table: Floats) -> Floats:
        return table.T.ravel()

    def _stacked_tables(self, weights: Floats, k: int) -> Floats:
        return weights.reshape(len(weights), k, -1).transpose(1, 0, 2)

    def work(self, k: int) -> float:
        return self.n_stored * (k + 3) + 30 * self.shape[0] * k

    def gram_work(self, m: int) -> float:
        return self.n_stored * (self.shape[1] / 2 + 10) * m

    def take(self, rows: Array) -> Self:
        return type(self)(self.array.take(rows, axis=0), self.workers, self.shift)

    def take_columns(self, columns: Array) -> Self:
        return type(self)(self.array.take(columns, axis=1), self.workers, self.shift[columns])

    @property
    def values(self) -> Array:
        return self.array - self.shift if self.shift.any() else self.array

    def scaled(self, factors: Floats) -> Self:
        array = self.array - self.shift
        array *= factors
        return type(self)(array, self.workers)

    def transposed(self) -> SparseMatrix:
        csr = csr_array(self.values.T)
        return SparseMatrix(csr.data, csr.indices, csr.indptr, self.shape[0], self.workers)

    def combined(self, mixtures: csr_array) -> Self:
        return type(self)(mixtures @ self.values, self.workers)

    def minus_rows(self, rows: Array) -> Self:
        return type(self)(np.subtract(self.array, self.array[rows], dtype=float), self.workers)

    def checked(self) -> Self:
        if not np.abs(self._extremes).max() <= LARGEST_VALUE:
            self.refuse_values()
        return self

    def typical_values(self, rows: Array) -> Floats:
        # A median, as one wild value would drag a mean far from all the others.
        sample = np.sort(self.array[spread_over(rows)], axis=0)
        return sample[len(sample) // 2].astype(float)

    def minus(self, shift: Floats) -> Self:
        matrix = type(self)(self.array, self.workers, shift)
        matrix._extremes = self._extremes - shift
        return matrix

    @cached_property
    def _extremes(self) -> Floats:
        work = self.work(1)
        spans = self.row_spans(self.workers.share(work))
        apart = (
            2,
            len(spans),
            self.shape[1] + 512 * (len(spans) > 1),
        )  # by a page, for each thread
        low, high = np.full(apart, [[[np.inf]], [[-np.inf]]])[:, :, : self.shape[1]]
        kernels = [partial(self.rows.ranges, *pair) for pair in zip(low, high, strict=True)]
        self.workers.run(kernels, spans, work)
        return np.array([low.min(axis=0), high.max(axis=0)])

    def extremes(self) -> tuple[Floats, Floats]:
        return self._extremes[0], self._extremes[1]

    @cached_property
    def magnitudes(self) -> Floats:
        return np.abs(self._extremes).max(axis=0)

    def _first_value_beyond(self, limit: float) -> tuple[int, int, float] | None:
        bad = ~(np.abs(self.array) <= np.float64(min(limit, float(np.finfo(self.array.dtype).max))))
        row, column = divmod(int(bad.argmax()), self.shape[1])
        return (row, column, float(self.array[row, column])) if bad[row, column] else None
