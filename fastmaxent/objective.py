"""The function that solvers minimise: F(w) = Σ cost × cross-entropy + penalty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ._kernels import proximal, vectors
from .arrays import Array, Floats, aligned_copy, aligned_zeros
from .data.shard import Shard
from .data.sums import Errors, Sums
from .penalty import Penalty

# Values of the objective that differ by less than this share may differ by rounding alone.
ROUNDING = 1e-13


@dataclass(frozen=True)
class Point:
    """Parameters, and what one pass over the data found there.

    `gradient` leaves out any L1 penalty. `steepest` is the whole objective's least subgradient,
    which is zero at the optimum; without L1 the two are one array.
    """

    w: Floats
    value: float
    loss: float
    gradient: Floats
    errors: Errors
    steepest: Floats


class Objective:
    """A shard's loss plus a penalty, with the derivatives that solvers ask for."""

    def __init__(
        self, shard: Sums, penalty: Penalty, name_of: Callable[[int], str] = "column {}".format
    ) -> None:
        self.shard, self.penalty, self.name_of = shard, penalty, name_of
        self.size, self.n_weights = shard.size, shard.n_weights
        self._l1, self._l2 = (
            penalty.each(factor, self.n_weights) for factor in (penalty.l1, penalty.l2)
        )
        # Marks the parameters with no penalty, intercepts included; None if only those have none.
        self.free: Array | None = None
        if penalty.leaves_some_free:
            self.free = self.each(penalty.l1 + penalty.l2) == 0
        # The doubles in two points, and in the tests of their convergence.
        self.memory = 5.0 * self.size + 3 * shard.local.n_rows * shard.k

    @cached_property
    def free_columns(self) -> Array:
        """The features with no penalty, whose parameters and the intercepts are w[free]."""
        shard = self.shard
        columns = shard.spread(np.arange(shard.n_columns))
        return np.unique(columns[shard.table(self.each(1.0))[:, 0] == 0])

    def only_columns(self, columns: Array) -> tuple["Objective", Array]:
        """Return the objective with other features' weights at zero, and the parameters left."""
        shard, chosen = self.shard.local, np.zeros(self.shard.n_columns, bool)
        chosen[columns], kept = True, np.ones(self.size, bool)
        shard.table(kept)[:] = shard.spread(chosen)[:, None]
        penalty = self.penalty
        if penalty.strengths is not None:
            penalty = replace(penalty, strengths=penalty.strengths[kept[: self.n_weights]])
        return Objective(shard.only_columns(columns), penalty), np.flatnonzero(kept)

    def starting_point(self, proposed: Floats | None) -> Floats:
        """Return the best intercepts for zero weights, or the proposed parameters if better."""
        shard, start = self.shard, aligned_zeros(self.size)
        responses = shard.local.responses
        if shard.intercept:
            logs = np.log(responses.class_weights)
            b = np.diff(logs) if shard.k == 1 else logs
            if responses.offset is not None:
                b = b - shard.total(_summed_offset) / shard.total_cost
            start[self.n_weights :] = b if shard.k == 1 else b - b.mean()
        if proposed is None:
            return start
        warm = aligned_copy(np.asarray(proposed, float))
        cold = shard.uniform_loss if responses.offset is None else self.at(start).value
        return warm if self.at(self.centre(warm)).value < cold else start

    def each(self, factor: float) -> Floats:
        """Return a factor times each parameter's strength of penalty, which is 0 for intercepts."""
        out = np.zeros(self.size)
        out[: self.n_weights] = self.penalty.each(factor, self.n_weights)
        return out

    def at(self, w: Floats, recycle: Point | None = None) -> Point:
        """Evaluate the objective and its gradient, into the arrays of a spent point if given."""
        errors = recycle.errors if recycle else self.shard.new_errors()
        loss, gradient = self.shard.evaluate(w, errors, recycle.gradient if recycle else None)
        weights = w[: self.n_weights]
        self.penalty.add_gradient(weights, gradient)
        steepest = gradient
        if self.penalty.l1:
            proximal.add_least_subgradient(self._l1, w, steepest := gradient.copy())
        return Point(w, loss + self.penalty.value(weights), loss, gradient, errors, steepest)

    def slope(self, gradient: Floats, w: Floats, moved: Floats) -> float:
        """Return the change from w to `moved` if the smooth part had this gradient all the way."""
        return proximal.slope(self._l1, gradient, w, moved)

    def largest_score_change(self, step: Floats) -> float:
        """Return the most that any one parameter of a step changes a score."""
        shard = self.shard
        table, scales = shard.table(step), shard.spread(shard.magnitudes)
        ones, zeros = (np.broadcast_to(value, table.shape) for value in (1.0, 0.0))
        largest = vectors.largest_relative_step(table, ones, zeros, scales)
        return max(largest, float(np.abs(step[self.n_weights :]).max(initial=0)))

    def hessian_product(self, point: Point, v: Floats) -> Floats:
        """Multiply v by the Hessian."""
        product = self.shard.hessian_product(point.errors, v)
        self.penalty.add_gradient(v[: self.n_weights], product)
        return product

    def hessian_diagonal(self, point: Point) -> Floats:
        """Return the Hessian's diagonal."""
        diagonal = self.shard.hessian_diagonal(point.errors)
        diagonal[: self.n_weights] += self._l2
        return diagonal

    def hessian(self, point: Point) -> Floats:
        """Return the Hessian in full."""
        hessian = self.shard.hessian(point.errors)
        np.einsum("ii->i", hessian)[: self.n_weights] += self._l2
        return hessian

    def centre(self, v: Floats) -> Floats:
        """Make softmax parameters sum to zero over the classes, in place.

        Adding the same to every class leaves the loss as it is, and the penalty is least without.
        So the optimum is centred, and steps that are too avoid the Hessian's flattest directions.
        An L1 penalty is least elsewhere, so the weights that it covers are left alone.
        """
        if self.shard.k > 1:
            table = self.shard.table(v)
            if self.shard.all_pairs and not self.penalty.l1:
                vectors.remove_row_means(table)
            elif self.shard.all_pairs and self.free is not None:
                table -= self.shard.table(self.free) * table.mean(axis=1, keepdims=True)
            vectors.remove_row_means(v[self.n_weights :].reshape(-1, self.shard.k))
        return v


def _summed_offset(shard: Shard) -> Floats:
    return np.einsum("i,ik->k", shard.cost, np.asarray(shard.responses.offset))
