"""The multinomial shape with weights for only some (feature, class) pairs."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from .._kernels.pairs import PairRows
from ..arrays import Array, Floats
from .classes import ClassShard
from .matrix import Matrix
from .responses import Responses
from .sparse import SparseMatrix


def observed_pairs(matrix: SparseMatrix, responses: Responses) -> csr_array:
    """Mark, as features × classes, the pairs that are seen together in a row with any weight."""
    n, counted = len(responses.weights), responses.weights > 0
    if responses.outcomes.ndim == 1:
        seen = csr_array((counted, responses.outcomes, np.arange(n + 1)), (n, responses.k))
    else:
        seen = csr_array((responses.outcomes > 0) & counted[:, None])
    present = csr_array((matrix.data != 0, matrix.indices, matrix.indptr), matrix.shape)
    return (seen.T.tocsr() @ present).T.tocsr()


def pair_rows(matrix: SparseMatrix, pairs: csr_array) -> PairRows:
    """Return the kernels' view of a matrix, against weights stored as `pairs`' entries are."""
    if pairs.nnz >= 2**31:
        raise ValueError(f"A sparse model can have 2³¹ − 1 weights, but this has {pairs.nnz:,}.")
    places, outputs = np.asarray(pairs.indptr, np.int32), np.asarray(pairs.indices, np.int32)
    return PairRows(places, outputs, *matrix.storage)


class PairShard(ClassShard):
    """The weights are the entries of `pairs`, in its order, and `table` has a row for each."""

    all_pairs = False
    matrix: SparseMatrix

    def __init__(
        self,
        matrix: SparseMatrix,
        responses: Responses,
        intercept: bool,
        C: float,
        pairs: csr_array,
    ) -> None:
        super().__init__(matrix, responses, intercept, C)
        self.pairs, self.n_weights, self.rows = pairs, pairs.nnz, pair_rows(matrix, pairs)

    def with_matrix(self, matrix: Matrix) -> Self:
        assert isinstance(matrix, SparseMatrix)
        return type(self)(matrix, self.responses, self.intercept, self.C, self.pairs)

    def only_columns(self, columns: Array) -> Self:
        matrix = self.matrix.take_columns(columns)
        return type(self)(matrix, self.responses, self.intercept, self.C, self.pairs[columns])

    def table(self, parameters: Array) -> Array:
        return parameters[: self.n_weights, None]

    def spread(self, by_column: Array) -> Array:
        return by_column.repeat(np.diff(self.pairs.indptr))

    def from_rows(self, rows: Array) -> Array:
        d = self.matrix.shape[1]
        return np.concatenate(
            [rows[self.spread(np.arange(d)), self.pairs.indices], rows[d:].ravel()]
        )

    def squared_norms(self) -> Floats:
        matrix = self.matrix
        squares = (
            self if matrix.ones else self.with_matrix(matrix.like(matrix.values.astype(float) ** 2))
        )
        return squares.scores((np.arange(self.size) < self.n_weights).astype(float))

    def _pairs(self) -> tuple[Array, Array]:
        return self.pairs.indptr.astype(np.intp), self.pairs.indices.astype(np.int32)
