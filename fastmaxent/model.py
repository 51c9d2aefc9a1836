"""A fitted model's predictions."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csc_array, issparse

from ._kernels.links import class_probabilities, softmax
from .arrays import Array, Floats
from .data.pairs import pair_rows
from .data.sparse import SparseMatrix
from .data.threads import Workers
from .data.validation import as_matrix, as_offset


class LinearModel:
    """Coefficients of shape (k, features), dense or sparse, and k intercepts.

    k is 1 for the binary and candidates shapes.
    """

    def __init__(self, coef: Any, intercept: Any, n_threads: int | None = None) -> None:
        self._dense = isinstance(coef, np.ndarray) or not issparse(coef)
        self.coef: Any = np.asarray(coef, float) if self._dense else coef.tocsc()
        if self.coef.ndim != 2:
            raise ValueError(f"coef_ must have two dimensions, but its shape is {self.coef.shape}.")
        self.k, self.n_features = self.coef.shape
        self.intercept, self._workers = np.empty(self.k), Workers(n_threads)
        self.intercept[:] = intercept

    def scores(self, X: Any, offset: Any = None) -> Floats:
        """Return each row's k scores."""
        matrix, coef = as_matrix(X, self._workers), self.coef
        if matrix.shape[1] != self.n_features:
            raise ValueError(
                f"X has {matrix.shape[1]} features, but the model has {self.n_features}."
            )
        if not isinstance(matrix, SparseMatrix):
            weights = (coef if self._dense else coef.toarray()).ravel()
            scores, sound = matrix.finite_scores(weights, self.intercept)
        elif not self._dense:
            scores, sound = matrix.finite_scores(coef.data, self.intercept, pair_rows(matrix, coef))
            sound &= bool(np.isfinite(matrix.data).all())  # as some reach no score
        elif coef.flags.f_contiguous or matrix.n_stored > self.n_features:
            scores, sound = matrix.finite_scores(matrix.flatten(coef.T), self.intercept)
        else:  # copy only the weights that are needed into the other order
            n = matrix.n_stored
            entries = SparseMatrix(matrix.data, np.arange(n), matrix.indptr, n, self._workers)
            scores, sound = entries.finite_scores(coef.T[matrix.indices].ravel(), self.intercept)
        if not sound:  # any NaN or infinity reaches its row's scores
            matrix.refuse_values()
        if offset is not None:
            scores += np.asarray(as_offset(offset, len(scores), self.k))
        return scores

    def class_scores(self, X: Any, offset: Any = None) -> Floats:
        """Return a score for each class: with one output, 0 and the log-odds."""
        scores = self.scores(X, offset)
        if self.k > 1:
            return scores
        both = np.zeros((len(scores), 2))
        both[:, 1:] = scores
        return both

    def probabilities(self, X: Any, offset: Any = None, log: bool = False) -> Floats:
        """Return each row's class probabilities, or their logarithms."""
        scores = self.scores(X, offset)
        out = scores if self.k > 1 and not log else np.empty((len(scores), max(self.k, 2)))
        self._workers.map(partial(class_probabilities, scores, out, log), len(out), 50 * out.size)
        return out

    def normalise(self, scores: Floats, starts: Array, log: bool) -> None:
        """Turn the scores of each run starts[g]:starts[g + 1] into probabilities, in place."""
        self._workers.map(partial(softmax, scores, starts, log), len(starts) - 1, 100 * len(scores))


def compact(coef: Any) -> Any:
    """Return coefficients as a sparse array if most are zero, in the form that predicts fastest."""
    if not issparse(coef) and 4 * np.count_nonzero(coef) > coef.size:
        return coef
    sparse = csc_array(coef)
    if max(sparse.nnz, *sparse.shape) < 2**31:
        sparse.indptr, sparse.indices = (
            sparse.indptr.astype(np.int32),
            sparse.indices.astype(np.int32),
        )
    return sparse
