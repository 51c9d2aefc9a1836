"""A fitted model's predictions."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csc_array, issparse

from ._kernels.links import softmax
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
        self.coef: Any = coef.tocsc() if issparse(coef) else np.asarray(coef, float)
        if self.coef.ndim != 2:
            raise ValueError(f"coef_ must have two dimensions, but its shape is {self.coef.shape}.")
        self.k, self.n_features = self.coef.shape
        self.intercept = np.full(self.k, intercept, float)
        self.n_threads = n_threads

    def scores(self, X: Any, offset: Any = None) -> Floats:
        """Return each row's k scores."""
        with Workers(self.n_threads) as workers:
            matrix = as_matrix(X, workers)
            if matrix.shape[1] != self.n_features:
                raise ValueError(
                    f"X has {matrix.shape[1]} features, but the model has {self.n_features}."
                )
            coef = self.coef
            if issparse(coef) and isinstance(matrix, SparseMatrix):
                scores = matrix.scores(coef.data, self.intercept, pair_rows(matrix, coef))
                sound = bool(np.isfinite(matrix.data).all())  # as some reach no score
            else:
                table = coef.toarray().T if issparse(coef) else coef.T
                scores, sound = matrix.scores(matrix.flatten(table), self.intercept), True
        if not (sound and np.isfinite(scores).all()):  # any NaN or infinity reaches its row's
            matrix.refuse_values()
        if (offset := as_offset(offset, len(scores), self.k)) is not None:
            scores += offset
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
        scores = self.class_scores(X, offset)
        self.normalise(scores.ravel(), np.arange(0, scores.size + 1, scores.shape[1]), log)
        return scores

    def normalise(self, scores: Floats, starts: Array, log: bool) -> None:
        """Turn the scores of each run starts[g]:starts[g + 1] into probabilities, in place."""
        with Workers(self.n_threads) as workers:
            workers.map(partial(softmax, scores, starts, log), len(starts) - 1, 100 * len(scores))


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
