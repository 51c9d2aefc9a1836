"""The function that solvers minimise: F(w) = Σ cost × cross-entropy + penalty."""

from collections.abc import Callable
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

    def __init__(
        self, shard: Shard, penalty: Penalty, name_of: Callable[[int], str] = "column {}".format
    ) -> None:
        self.shard, self.penalty, self.name_of = shard, penalty, name_of
        self.size, self.n_weights = shard.size, shard.n_weights
        # The doubles in two points, and in the tests of their convergence.
        self.memory = 5.0 * self.size + 3 * len(shard.cost) * shard.k

    def starting_point(self, proposed: Floats | None) -> Floats:
        """Return the proposed parameters if they beat zero, or else the class frequencies."""
        shard, start = self.shard, aligned_zeros(self.size)
        if proposed is not None:
            start[:] = proposed
            if self.at(self.centre(start)).value < shard.uniform_loss:
                return start
            start.fill(0)
        if shard.intercept:
            logs = np.log(shard.responses.class_weights)
            start[self.n_weights :] = logs[1] - logs[0] if shard.k == 1 else logs - logs.mean()
        return start

    def ridge(self) -> Floats:
        """Return the L2 penalty's curvature in each parameter."""
        out = np.zeros(self.size)
        out[: self.n_weights] = self.penalty.l2
        return out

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
            if self.shard.all_pairs:
                vectors.remove_row_means(self.shard.table(v))
            vectors.remove_row_means(v[self.n_weights :].reshape(-1, self.shard.k))
        return v
