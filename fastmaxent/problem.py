"""A classification problem: users' arrays on one side, a solver's coordinates on the other."""

from typing import Any

import numpy as np

from .arrays import Array, Floats
from .data.machine import require_memory
from .data.matrix import LARGEST_VALUE, Matrix
from .data.shard import Shard
from .objective import Objective
from .penalty import Penalty

# The intercept of a class with no weight. The others' scores sum to zero, so its probability is 0.
_IMPOSSIBLE = -1000.0


class Problem:
    """Labelled rows, ready to train on.

    Solvers may see fewer columns and classes than the user's, and columns shifted to sit near
    zero. None of that changes the objective: dropped columns follow from the others, a class with no
    weight has an intercept of −∞, and the intercept absorbs a shift.

    Parameters
    ----------
    matrix : the features.
    labels : each row's class, as int32 from 0.
    weights : each row's weight.
    k : the outputs: 1 for the binary shape, or the number of classes.
    intercept : whether each output has an unpenalised intercept.
    penalty : the penalty on the weights.
    """

    def __init__(
        self,
        matrix: Matrix,
        labels: Array,
        weights: Floats,
        k: int,
        intercept: bool,
        penalty: Penalty,
    ) -> None:
        self.n_features = matrix.shape[1]
        require_memory(
            8.0 * (k + 2) * self.n_features,
            f"A model of {self.n_features:,} features and {k:,} outputs",
            "Use fewer features.",
        )
        self.labels, self.weights, self.k, self.intercept = labels, weights, k, intercept
        self.n_outputs, self._outputs = k, np.arange(k)
        if intercept and k > 1 and not (present := np.bincount(labels, weights, k) > 0).all():
            self._outputs, self.k = np.flatnonzero(present), int(present.sum())
            self.labels = (present.cumsum(dtype=np.int32) - 1).clip(0)[labels]
        centre_on = np.flatnonzero(weights) if intercept else None
        self.matrix, self._basis, self._shift = matrix.for_training(centre_on, fold=bool(penalty))
        self.penalty = penalty
        if not penalty:
            self._check_not_tiny()

    def objective(self, C: float) -> Objective:
        """Return C times the weighted loss, plus the penalty. With no penalty C is ignored."""
        C = C if self.penalty else 1.0
        largest = C * float(self.weights.max())
        if not 1 / LARGEST_VALUE <= largest <= LARGEST_VALUE:
            raise ValueError(
                f"C times the largest sample weight is {largest:g}; it must lie between "
                f"{1 / LARGEST_VALUE:g} and {LARGEST_VALUE:g}. For no penalty, use C=inf."
            )
        shard = Shard(self.matrix, self.labels, self.weights, self.k, self.intercept, C)
        return Objective(shard, self.penalty)

    def pack(self, coef: Floats, intercept: Floats) -> Floats:
        """Turn coefficients of shape (outputs, features) and intercepts into solver parameters."""
        table = coef[self._outputs].T
        if self._basis is not None:
            table = self._basis @ table
        parts = [self.matrix.flatten(table)]
        if self.intercept:
            parts.append(intercept[self._outputs] + self._shifted_scores(table))
        return np.concatenate(parts, dtype=float)

    def unpack(self, w: Floats) -> tuple[Floats, Floats]:
        """Undo `pack`."""
        n_weights = self.matrix.shape[1] * self.k
        table = self.matrix.table(w[:n_weights], self.k)
        intercept = np.full(self.n_outputs, _IMPOSSIBLE)
        b = w[n_weights:] - self._shifted_scores(table) if self.intercept else np.zeros(self.k)
        intercept[self._outputs] = b - b.mean() if self.k > 1 else b
        if self._basis is not None:
            table = self._basis.T @ table
        if self.k < self.n_outputs:
            present, table = table, np.zeros((self.n_features, self.n_outputs))
            table[:, self._outputs] = present
        return table.T, intercept

    def _shifted_scores(self, table: Floats) -> Any:
        return 0.0 if self._shift is None else np.einsum("j,jk->k", self._shift, table)

    def _check_not_tiny(self) -> None:
        """Refuse a column whose squares underflow: with no penalty it matters as much as any."""
        magnitudes = self.matrix.magnitudes
        tiny = np.flatnonzero((magnitudes > 0) & (magnitudes < 1 / LARGEST_VALUE))
        if len(tiny):
            column = tiny[0] if self._basis is None else self._basis.indices[tiny[0]]
            raise ValueError(
                f"Column {column} of X varies by only {magnitudes[tiny[0]]:g}; with no penalty "
                f"the limit is {1 / LARGEST_VALUE:g}. Rescale it."
            )
