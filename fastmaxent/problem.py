"""A classification problem: users' arrays on one side, a solver's coordinates on the other."""

from typing import Any

import numpy as np

from .arrays import Array, Floats
from .data.machine import require_memory
from .data.matrix import LARGEST_VALUE, Matrix
from .data.shard import Shard


class Problem:
    """Labelled rows, ready to train on.

    Solvers may see fewer columns than the user's, and columns shifted to sit near zero. Neither
    changes the objective: an empty column's weight is zero, and the intercept absorbs a shift.

    Parameters
    ----------
    matrix : the features.
    labels : each row's class, as int32 from 0.
    weights : each row's weight.
    k : the outputs: 1 for the binary shape, or the number of classes.
    intercept : whether each output has an unpenalised intercept.
    """

    def __init__(
        self, matrix: Matrix, labels: Array, weights: Floats, k: int, intercept: bool
    ) -> None:
        self.n_features = matrix.shape[1]
        require_memory(
            8.0 * (k + 2) * self.n_features,
            f"A model of {self.n_features:,} features and {k:,} outputs",
            "Use fewer features.",
        )
        self.labels, self.weights, self.k, self.intercept = labels, weights, k, intercept
        centre_on = np.flatnonzero(weights) if intercept else None
        self.matrix, self._columns, self._shift = matrix.for_training(centre_on)

    def shard(self, C: float) -> Shard:
        """Return the rows with a cost of C times their weight; their weight if C is infinite."""
        if C == np.inf:
            self._check_not_tiny()
        cost = self.weights if C in (1, np.inf) else C * self.weights
        if not 1 / LARGEST_VALUE <= cost.max() <= LARGEST_VALUE:
            raise ValueError(
                f"C times the largest sample weight is {cost.max():g}; it must lie between "
                f"{1 / LARGEST_VALUE:g} and {LARGEST_VALUE:g}. For no penalty, use C=inf."
            )
        return Shard(self.matrix, self.labels, cost, self.k, self.intercept)

    def pack(self, coef: Floats, intercept: Floats) -> Floats:
        """Turn coefficients of shape (k, features) and intercepts into solver parameters."""
        table = coef.T if self._columns is None else coef.T[self._columns]
        parts = [self.matrix.flatten(table)]
        if self.intercept:
            parts.append(intercept + self._shifted_scores(table))
        return np.concatenate(parts, dtype=float)

    def unpack(self, w: Floats) -> tuple[Floats, Floats]:
        """Undo `pack`."""
        n_weights = self.matrix.shape[1] * self.k
        table = self.matrix.table(w[:n_weights], self.k)
        intercept = np.zeros(self.k)
        if self.intercept:
            intercept = w[n_weights:] - self._shifted_scores(table)
        if self._columns is not None:
            kept, table = table, np.zeros((self.n_features, self.k))
            table[self._columns] = kept
        return table.T, intercept

    def _shifted_scores(self, table: Floats) -> Any:
        return 0.0 if self._shift is None else np.einsum("j,jk->k", self._shift, table)

    def _check_not_tiny(self) -> None:
        """Refuse a column whose squares underflow: with no penalty it matters as much as any."""
        magnitudes = self.matrix.magnitudes
        tiny = np.flatnonzero((magnitudes > 0) & (magnitudes < 1 / LARGEST_VALUE))
        if len(tiny):
            column = tiny[0] if self._columns is None else self._columns[tiny[0]]
            raise ValueError(
                f"Column {column} of X varies by only {magnitudes[tiny[0]]:g}; with no penalty "
                f"the limit is {1 / LARGEST_VALUE:g}. Rescale it."
            )
