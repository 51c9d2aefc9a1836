"""Giving solvers fewer columns and entries than the user's, with no change to the objective."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .._kernels import folding
from ..arrays import Array, Floats, zeros
from .dense import DenseMatrix
from .matrix import Matrix, spread_over
from .sparse import SparseMatrix

# Rotating n rows takes as long as about n / 4 passes over them.
_MOST_ROWS_TO_ROTATE = 500
_THIN = 0.08  # the share of non-zeros under which sparse passes are the faster
_LEAST_TO_THIN = 500_000  # entries


class Basis:
    """Orthonormal combinations of the user's columns, as the rows of a matrix."""

    def __init__(self, rows: Any) -> None:
        self._rows = rows

    @property
    def columns(self) -> Array:
        """The column that each combination is, if none were merged."""
        return self._rows.indices

    def project(self, table: Any) -> Any:
        """Turn weights of the user's columns into those of the combinations."""
        return self._rows @ table

    def expand(self, table: Any) -> Any:
        """Undo `project`."""
        return self._rows.T @ table


def thinned(matrix: Matrix) -> Matrix:
    """Return a sparse copy of a large dense matrix that is nearly all zeros, or else the matrix."""
    if not isinstance(matrix, DenseMatrix) or matrix.n_stored < _LEAST_TO_THIN:
        return matrix
    array, (n, d) = matrix.array, matrix.shape
    if (array[spread_over(np.arange(n))] != 0).mean() > _THIN:
        return matrix
    if not 0 < np.count_nonzero(stored := array != 0) <= 2 * _THIN * array.size:
        return matrix
    places = np.flatnonzero(stored)
    starts = places.searchsorted(np.arange(n + 1) * d)
    columns = (places % d).astype(np.int32 if d < 2**31 else np.int64)
    return SparseMatrix(array.ravel()[places], columns, starts, d, matrix.workers)


def narrowed(matrix: Matrix, merge: bool) -> tuple[Matrix, Basis | None]:
    """Return the matrix in a smaller basis, or as it is if solvers will find that cheaper.

    With `merge`, columns may be combined in ways that only a uniform L2 penalty allows.
    """
    n, d = matrix.shape
    if isinstance(matrix, DenseMatrix):
        if not (merge and 2 * n <= d and n <= _MOST_ROWS_TO_ROTATE):
            return matrix, None
        # A few wide rows are rotated into their span, where that penalty keeps the weights.
        basis, triangle = np.linalg.qr(matrix.array.T.astype(float, copy=False))
        return DenseMatrix(np.ascontiguousarray(triangle.T), matrix.workers), Basis(basis.T)
    assert isinstance(matrix, SparseMatrix)
    usage = _Usage(matrix)
    if merge and 2 * (usage.n_shared + n) < usage.n_used and max(d, matrix.n_stored + n) < 2**31:
        fold = _Fold(matrix, usage)
        return fold.folded, fold
    return _without_empty_columns(matrix, usage) if 2 * usage.n_used + 2 < d else (matrix, None)


class _Usage:
    """Which columns have an entry, and which have several, in bits."""

    def __init__(self, matrix: SparseMatrix) -> None:
        workers, work = matrix.workers, matrix.work(1)
        self.spans = matrix.row_spans(workers.share(work))
        marks = zeros((len(self.spans), matrix.shape[1] // 32 + 1, 2), "<u4")
        workers.run([partial(folding.mark, matrix.rows, part) for part in marks], self.spans, work)
        self.used, several = marks[0].T.copy()
        for seen, again in marks[1:].transpose(0, 2, 1):
            several |= again | (self.used & seen)
            self.used |= seen
        self.shared = np.column_stack([several, several])
        self.n_used = _count(self.used)
        self.n_shared = folding.running_counts(several, self.shared[:, 1])
        self.own_by_span = (_count(part[:, 0] & ~several) for part in marks)


def _count(words: Array) -> int:
    return folding.running_counts(words, np.empty_like(words))


def _marked(words: Array) -> Array:
    bits = np.unpackbits(np.ascontiguousarray(words).view(np.uint8), bitorder="little")
    return np.flatnonzero(bits.view(bool))


def _without_empty_columns(matrix: SparseMatrix, usage: _Usage) -> tuple[Matrix, Basis]:
    columns, d = _marked(usage.used) if usage.n_used else np.zeros(1, int), matrix.shape[1]
    places, width = np.zeros(d, matrix.indices.dtype), len(columns)
    places[columns] = np.arange(width)
    arrays = matrix.data, places[matrix.indices], matrix.indptr
    selection = csr_array((np.ones(width), columns, np.arange(width + 1)), (width, d))
    return SparseMatrix(*arrays, width, matrix.workers, matrix.ones), Basis(selection)


class _Fold(Basis):
    """The columns that several rows have, and then for each row one that merges its own.

    Under an L2 penalty the weights of a row's own columns are proportional to their values, so one
    column that holds their norm does the same at the same penalty. Most n-grams are of this kind.
    """

    def __init__(self, matrix: SparseMatrix, usage: _Usage) -> None:
        n, spans = matrix.shape[0], usage.spans
        self._matrix, self._shared, self._n_shared = matrix, usage.shared, usage.n_shared
        sizes = [
            int(matrix.indptr[last] - matrix.indptr[first]) - own + last - first
            for (first, last), own in zip(spans, usage.own_by_span, strict=True)
        ]
        data, indices = np.empty(sum(sizes)), np.empty(sum(sizes), np.int32)
        starts, begins = np.zeros(n + 1, np.int32), np.cumsum([0, *sizes[:-1]], dtype=np.intp)
        kernel = partial(folding.fold, matrix.rows, usage.shared, usage.n_shared)
        kernels = [partial(kernel, data, indices, starts, begin) for begin in begins[:, None]]
        matrix.workers.run(kernels, spans, matrix.work(1))
        self.folded = SparseMatrix(data, indices, starts, usage.n_shared + n, matrix.workers)
        norms = data[starts[1:] - 1]
        self._inverse_norms = np.divide(1, norms, out=np.zeros(n), where=norms > 0)[:, None]

    def project(self, table: Any) -> Floats:
        own = table.toarray() if hasattr(table, "toarray") else np.array(table, float)
        columns = _marked(self._shared[:, 0])
        kept, own[columns] = own[columns], 0
        return np.vstack([kept, self._matrix.times(own) * self._inverse_norms])

    def expand(self, table: Any) -> Floats:
        matrix, table = self._matrix, np.ascontiguousarray(table)
        out = np.zeros((matrix.shape[1], table.shape[1]))
        out[_marked(self._shared[:, 0])] = table[: self._n_shared]
        by_row = table[self._n_shared :] * self._inverse_norms
        kernel = partial(folding.unfold, matrix.rows, self._shared, by_row, out)
        matrix.workers.map(kernel, len(by_row), matrix.work(table.shape[1]))
        return out
