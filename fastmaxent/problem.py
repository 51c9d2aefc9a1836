"""A training problem: users' arrays on one side, a solver's coordinates on the other."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from .arrays import Floats
from .data.groups import relative_to_chosen
from .data.machine import require_memory
from .data.matrix import LARGEST_VALUE, Matrix
from .data.narrowing import Basis, narrowed, thinned
from .data.pairs import observed_pairs
from .data.responses import Responses
from .data.sparse import SparseMatrix
from .data.split import Block
from .data.sums import Sums
from .data.threads import Workers
from .objective import Objective
from .penalty import Penalty

# The intercept of a class with no weight. The others' scores sum to zero, so its probability is 0.
_IMPOSSIBLE = -1000.0


class Problem:
    """Rows of any shape, ready to train on.

    Solvers may see fewer columns and classes than the user's, and columns shifted to sit near
    zero. None of that changes the objective: dropped columns follow from the others, a class with
    no weight has an intercept of −∞, and the intercept or the softmax absorbs a shift.

    Parameters
    ----------
    matrix, responses : the features, and what was observed.
    penalty : the penalty on the weights.
    intercept : whether each class has an unpenalised intercept.
    observed_only : whether only the (feature, class) pairs seen together get weights.
    raw : keeps the values as they are, for a solver whose steps depend on them.
    name_of : describes one of the user's columns in a message.
    """

    def __init__(
        self,
        matrix: Matrix,
        responses: Responses,
        penalty: Penalty,
        *,
        intercept: bool = False,
        observed_only: bool = False,
        raw: bool = False,
        name_of: Callable[[int], str] = "column {} of X".format,
    ) -> None:
        self.n_features, self.n_outputs = matrix.shape[1], responses.k
        self.penalty, self.intercept, self._name_of = penalty, intercept, name_of
        self.observed_only = observed_only
        require_memory(
            8.0 * (2 + (1 if observed_only else responses.k)) * self.n_features,
            f"A model of {self.n_features:,} features and {responses.k:,} outputs",
            "Use fewer features.",
        )
        self._basis: Basis | None = None
        self.shift: Floats | None = None
        self._arrange(matrix, responses, raw)
        self._observe(responses)
        if penalty.leaves_some_free:
            self._check_not_tiny()

    def _arrange(self, matrix: Matrix, responses: Responses, raw: bool) -> None:
        """Choose the solvers' columns."""
        source, grouped = thinned(matrix).checked(), responses.starts is not None
        self._source = source if self.observed_only else None
        merge = self.penalty.is_ridge and not (raw or self.observed_only or grouped)
        self.matrix, self._basis = narrowed(source, merge)
        if self.intercept and not raw:
            self.matrix, self.shift = self.matrix.centred(np.flatnonzero(responses.weights))
        elif grouped and not raw:
            self.matrix = relative_to_chosen(self.matrix, responses)

    def _observe(self, responses: Responses) -> None:
        self.all_responses = self.responses = responses
        self._outputs = np.arange(responses.k)
        if self.intercept and responses.k > 1 and not responses.class_weights.all():
            self._outputs = np.flatnonzero(responses.class_weights)
            self.responses = responses.only(self._outputs)
        self._pairs = None
        if self.observed_only:
            pairs = self._observed_pairs()
            if not pairs.nnz:
                raise ValueError("No feature has a value other than zero, so no pair is observed.")
            self._pairs = pairs if self._basis is None else pairs[self._basis.columns]

    def _observed_pairs(self) -> csr_array:
        assert isinstance(self._source, SparseMatrix)
        return observed_pairs(self._source, self.responses)

    def reweighted(self, weights: Floats, workers: Workers) -> Self:
        """Return the problem with other weights on its rows, and no copy of the features."""
        other = copy(self)
        other.matrix = self.matrix.on(workers)
        other._observe(replace(self.all_responses, weights=weights))
        return other

    def foregone(self) -> tuple[Any, Floats] | None:
        """Return the answer, as `unpack` would, if only one class has weight and an intercept."""
        if not self.intercept or np.count_nonzero(present := self.all_responses.class_weights) > 1:
            return None
        logs = np.where(present > 0, 0, _IMPOSSIBLE)
        coef = csr_array((self.n_outputs, self.n_features))
        return coef, logs if self.n_outputs > 1 else np.diff(logs)

    def objective(self, C: float) -> Objective:
        """Return C times the weighted loss, plus the penalty. With no penalty C is ignored."""
        C = checked_strength(C if self.penalty else 1.0, self.responses)
        shard, penalty = self._sums(C), self.penalty if self.penalty else Penalty(0.0)
        if (by_column := penalty.strengths) is not None:
            by_column = by_column if self._basis is None else by_column[self._basis.columns]
            strengths = np.empty(shard.n_weights)
            shard.table(strengths)[:] = shard.spread(by_column)[:, None]
            penalty = replace(penalty, strengths=strengths)
        return Objective(shard, penalty, self._describe)

    def _sums(self, C: float) -> Sums:
        return Block(self.matrix, self.responses, self._pairs).shard(self.intercept, C)

    def pack(self, coef: Any, intercept: Floats) -> Floats:
        """Turn coefficients of shape (outputs, features) and intercepts into solver parameters."""
        table = coef[self._outputs].T
        if self._basis is not None:
            table = self._basis.project(table)
        if self._pairs is None:
            weights = self.matrix.flatten(table.toarray() if issparse(table) else table)
        else:
            weights = csr_array(table)[self._pairs.nonzero()]
        if not self.intercept:
            return weights.astype(float)
        shifted = intercept[self._outputs] + self._shifted_scores(self._table(weights))
        return np.concatenate([weights, shifted], dtype=float)

    def unpack(self, w: Floats) -> tuple[Any, Floats]:
        """Undo `pack`. The coefficients are sparse if only the observed pairs have any."""
        k = self.responses.k
        n_weights = len(w) - k * self.intercept
        table = self._table(w[:n_weights])
        intercept = np.full(self.n_outputs, _IMPOSSIBLE)
        b = w[n_weights:] - self._shifted_scores(table) if self.intercept else np.zeros(k)
        intercept[self._outputs] = b - b.mean() if k > 1 else b
        if self._basis is not None:
            table = self._basis.expand(table)
        if k < self.n_outputs:
            table = table @ csr_array(
                (np.ones(k), self._outputs, np.arange(k + 1)), (k, self.n_outputs)
            )
        return table.T, intercept

    def _table(self, weights: Floats) -> Any:
        if self._pairs is None:
            return self.matrix.table(weights, self.responses.k)
        return csr_array((weights, self._pairs.indices, self._pairs.indptr), self._pairs.shape)

    def _shifted_scores(self, table: Any) -> Any:
        return 0.0 if self.shift is None else table.T @ self.shift

    def _describe(self, column: int) -> str:
        """Name a column of a matrix that was not folded."""
        return self._name_of(column if self._basis is None else int(self._basis.columns[column]))

    def _check_not_tiny(self) -> None:
        """Refuse a column whose squares underflow: with no penalty it matters as much as any."""
        magnitudes = self._sums(1.0).magnitudes
        for column in np.flatnonzero((magnitudes > 0) & (magnitudes < 1 / LARGEST_VALUE)):
            raise ValueError(
                f"The values of {self._describe(int(column))} vary by only {magnitudes[column]:g}; "
                f"with no penalty the limit is {1 / LARGEST_VALUE:g}. Rescale it."
            )


def checked_strength(C: float, responses: Responses) -> float:
    """Return C, unless the rows' costs would overflow or underflow."""
    largest = C * float(responses.weights.max())
    if not 1 / LARGEST_VALUE <= largest <= LARGEST_VALUE:
        raise ValueError(
            f"C times the largest sample weight is {largest:g}; it must lie between "
            f"{1 / LARGEST_VALUE:g} and {LARGEST_VALUE:g}. For no penalty, use C=inf."
        )
    return C
