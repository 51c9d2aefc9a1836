"""The function that solvers minimise: F(w) = Σ cost × cross-entropy + penalty."""

from dataclasses import dataclass

import numpy as np

from ._kernels import vectors
from .arrays import Floats, aligned_zeros
from .data.shard import Shard
from .penalty import Penalty

# Values of the objective that differ by less than this share may differ by rounding alone.
ROUNDING = 1e-13


@dataclass(frozen=True)
class Point:
    """Parameters, and what one pass over the data found there."""

    w: Floats
    value: float
    loss: float
    gradient: Floats
    errors: Floats


class Objective:
    """A shard's loss plus a penalty, with the derivatives that solvers ask for."""

    def __init__(self, shard: Shard, penalty: Penalty) -> None:
        self.shard, self.penalty = shard, penalty
        self.size, self.n_weights = shard.size, shard.n_weights
        # The doubles in two points, and in the tests of their convergence.
        self.memory = 5.0 * self.size + 3 * len(shard.cost) * shard.k

    def starting_point(self, proposed: Floats | None) -> Floats:
        """Return the best model with no weights, or the proposed parameters if they are better."""
        shard, start = self.shard, aligned_zeros(self.size)
        totals = shard.class_costs()
        logs = np.log(
            totals / totals.sum() if shard.intercept else np.full(len(totals), 1 / len(totals))
        )
        if shard.intercept:
            start[self.n_weights :] = logs[1] - logs[0] if shard.k == 1 else logs - logs.mean()
        if proposed is None:
            return start
        proposed = self.centre(proposed.copy())
        return proposed if self.at(proposed).value < -totals @ logs else start

    def at(self, w: Floats, recycle: Point | None = None) -> Point:
        """Evaluate the objective and its gradient, into the arrays of a spent point if given."""
        errors = recycle.errors if recycle else self.shard.new_errors()
        loss, gradient = self.shard.evaluate(w, errors, recycle.gradient if recycle else None)
        weights = w[: self.n_weights]
        self.penalty.add_gradient(weights, gradient)
        return Point(w, loss + self.penalty.value(weights), loss, gradient, errors)

    def hessian_product(self, point: Point, v: Floats) -> Floats:
        """Multiply v by the Hessian."""
        product = self.shard.hessian_product(point.errors, v)
        self.penalty.add_gradient(v[: self.n_weights], product)
        return product

    def hessian_diagonal(self, point: Point) -> Floats:
        """Return the Hessian's diagonal."""
        diagonal = self.shard.hessian_diagonal(point.errors)
        diagonal[: self.n_weights] += self.penalty.l2
        return diagonal

    def hessian(self, point: Point) -> Floats:
        """Return the Hessian in full."""
        hessian = self.shard.hessian(point.errors)
        np.einsum("ii->i", hessian)[: self.n_weights] += self.penalty.l2
        return hessian

    def centre(self, v: Floats) -> Floats:
        """Make softmax parameters sum to zero over the classes, in place.

        Adding the same to every class leaves the loss as it is, and the penalty is least without.
        So the optimum is centred, and steps that are too avoid the Hessian's flattest directions.
        """
        if self.shard.k > 1:
            vectors.remove_row_means(self.shard.table(v))
            vectors.remove_row_means(v[self.n_weights :].reshape(-1, self.shard.k))
        return v
