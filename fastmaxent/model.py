"""A fitted model's predictions."""

from functools import partial
from typing import Any

import numpy as np

from ._kernels.links import softmax
from .arrays import Array, Floats
from .data.threads import Workers
from .data.validation import as_matrix


class LinearModel:
    """Coefficients of shape (k, features) and k intercepts; k is 1 for the binary shape."""

    def __init__(self, coef: Floats, intercept: Floats, n_threads: int | None = None) -> None:
        self.coef = np.asarray(coef, float)
        if self.coef.ndim != 2:
            raise ValueError(f"coef_ must have two dimensions, but its shape is {self.coef.shape}.")
        self.intercept = np.full(len(self.coef), intercept, float)
        self.n_threads = n_threads

    def scores(self, X: Any) -> Floats:
        """Return each row's k scores."""
        with Workers(self.n_threads) as workers:
            matrix = as_matrix(X, workers)
            if matrix.shape[1] != self.coef.shape[1]:
                raise ValueError(
                    f"X has {matrix.shape[1]} features, but the model has {self.coef.shape[1]}."
                )
            scores = matrix.scores(matrix.flatten(self.coef.T), self.intercept)
        if not np.isfinite(scores).all():  # as any NaN or infinity in a row reaches its scores
            matrix.refuse_values()
        return scores

    def classify(self, X: Any) -> Array:
        """Return the number of each row's likeliest class."""
        scores = self.scores(X)
        return scores.argmax(axis=1) if len(self.coef) > 1 else (scores[:, 0] > 0).astype(np.intp)

    def probabilities(self, X: Any, log: bool = False) -> Floats:
        """Return each row's class probabilities, or their logarithms."""
        out = self.scores(X)
        if len(self.coef) == 1:
            out, odds = np.zeros((len(out), 2)), out
            out[:, 1:] = odds
        with Workers(self.n_threads) as workers:
            workers.map(partial(softmax, out, log), len(out), 100 * out.size)
        return out
