"""A true bound on how far a point's objective is above the optimum.

Any distributions αᵢ over the rows' outcomes give the lower bound

    F* ≥ D(α) = Σᵢ costᵢ · entropy(αᵢ) − R*(v),    v = Σᵢ costᵢ · xᵢ (yᵢ − αᵢ)',

where R* is the penalty's conjugate. That is infinite unless v is zero in every unpenalised
parameter, such as an intercept, so α is first repaired: moved as Newton's step δ in those
parameters would move it, to first order. The move αᵢ += (diag αᵢ − αᵢαᵢ') xᵢ'δ is linear in δ, so
one solve makes their v vanish. It multiplies each probability by at least 1 − (the range of xᵢ'δ),
so while that range is under 1, α stays a distribution.

A point's own probabilities give a gap of about ½‖g‖², which on unscaled columns stays large until
the gradient g is near rounding. Among very many rows, a sample can take a Newton step in all the
parameters instead, with its own Hessian H. That brings the gap to about ½ g'H⁻¹g.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .._kernels.vectors import dot
from ..arrays import Array, Floats
from ..data.classes import ClassShard
from ..data.shard import Shard
from ..data.sums import Errors, Sums
from ..objective import Objective, Point
from .linear import cholesky_work, scaled_cholesky, solve_factored, solve_semidefinite
from .sampling import SAMPLING, sample
from .separation import lead_range

_MOST_FREE = 2000  # parameters that the repair will solve for


class Certificate:
    """The duality gap of one objective."""

    def __init__(self, objective: Objective) -> None:
        self.objective, free = objective, objective.free
        self.available = bool(objective.penalty) and (free is None or free.sum() <= _MOST_FREE)

    @cached_property
    def _sample(self) -> "_Sample | None":
        objective = self.objective
        cheap = cholesky_work(objective) <= SAMPLING * objective.shard.work
        found = sample(objective, 1) if cheap and objective.penalty.is_ridge else None
        return None if found is None else _Sample(objective, *found)

    def guess(self, point: Point) -> float:
        """Estimate, with no pass over the rows, the gap that a point's own errors would give."""
        objective, n = self.objective, self.objective.n_weights
        if self._sample is not None and (gap := self._sample.guess(point)) is not None:
            return gap
        if objective.penalty.is_ridge:
            return dot(point.gradient[:n], point.gradient[:n]) / 2
        entropy, v = _own_dual(objective, point)
        return abs(point.value - objective.penalty.dual_value(entropy, v[:n]))

    def gap(self, point: Point, errors: Errors, enough: float = 0.0) -> float | None:
        """Bound F − F* by the dual point with these errors α − y; None if it is beyond repair.

        The point's own bound, where it takes no pass, is returned instead if it is under `enough`.
        """
        penalty, gradient = self.objective.penalty, point.gradient
        passless = penalty.is_ridge and not self.objective.shard.intercept
        if passless and (own := dot(gradient, gradient) / 2 / penalty.l2) < enough:
            return own
        some = self._sample if errors is point.errors else None
        found = (some.dual(point) if some else None) or self._repaired(errors)
        if found is None:
            return None
        dual = self.objective.penalty.dual_value(found[0], found[1][: self.objective.n_weights])
        return point.value - min(max(dual, 0.0), point.value)

    def least_curvature(self, point: Point) -> Floats | None:
        """Return a lower bound on the Hessian's diagonal, if a sample gives one without a pass."""
        return None if not self.available or self._sample is None else self._sample.diagonal(point)

    def _repaired(self, errors: Errors) -> tuple[float, Floats] | None:
        objective, shard, w, b = self.objective, self.objective.shard, None, None
        if objective.free is not None:
            if (w := self._repair_by_free_columns(errors)) is None:
                return None
        elif shard.intercept and (b := _repair_by_intercepts(shard, errors)) is None:
            return None
        return shard.entropy_and_expectations(errors, w, b)

    def _repair_by_free_columns(self, errors: Errors) -> Floats | None:
        objective, shard = self.objective, self.objective.shard
        step = _balancing_step(*shard.total(_free_derivatives, errors, objective.free_columns))
        if step is None:
            return None
        whole = np.zeros(objective.size)
        whole[objective.free] = step
        return whole if np.abs(lead_range(shard, whole)).max() < 0.5 else None


class _Sample:
    """Some of a shard's rows, each at its own cost, whose moves stand in for those of all."""

    def __init__(self, whole: Objective, rows: Array, part: Objective) -> None:
        self._whole, self._rows, self._part = whole, rows, part
        self._at: Point | None = None  # where its Hessian was last factored

    def guess(self, point: Point) -> float | None:
        """Return ½ g'H⁻¹g with the latest Hessian, unless the step is too long."""
        if self._at is None:
            self._factor(point)
        return None if (step := self._step(point)) is None else -dot(point.gradient, step) / 2

    def dual(self, point: Point) -> tuple[float, Floats] | None:
        """Return the entropy and expectations after the sample's step, unless that is too long."""
        if self._at is not point:
            self._factor(point)
        if (step := self._step(point)) is None:
            return None
        part, errors, n = self._part.shard, point.errors[self._rows], self._whole.n_weights
        entropy, sums = _own_dual(self._whole, point)
        before, after = (part.entropy_and_expectations(errors, w) for w in (None, step))
        sums += after[1] - before[1]
        if (np.abs(sums[n:]) * self._factored[1][n:] ** 2 > 1e-11).any():
            return None
        return entropy + (after[0] - before[0]), sums

    def diagonal(self, point: Point) -> Floats | None:
        """Return the diagonal of its Hessian, if that was factored at this point."""
        return self._factored[1] ** -2 if self._at is point else None

    def _step(self, point: Point) -> Floats | None:
        step = -self._whole.centre(solve_factored(*self._factored, point.gradient))
        scores = self._part.shard.local.scores(step)
        return step if np.abs(scores).max() < (1 if scores.shape[1] == 1 else 0.5) else None

    def _factor(self, point: Point) -> None:
        hessian = self._part.hessian(replace(point, errors=point.errors[self._rows]))
        self._at, self._factored = point, scaled_cholesky(hessian)


def _own_dual(objective: Objective, point: Point) -> tuple[float, Floats]:
    """Return the entropy and expectations of a point's own errors: loss − <w, ∇loss> and ∇loss."""
    sums = point.gradient.copy()
    objective.penalty.add_gradient(-point.w[: objective.n_weights], sums)
    return point.loss - dot(point.w, sums), sums


def _free_derivatives(shard: Shard, errors: Floats, columns: Array) -> tuple[Floats, Floats]:
    part = shard.only_columns(columns)
    return part.hessian(errors), part.expectations(errors)


def _repair_by_intercepts(shard: Sums, errors: Errors) -> Floats | None:
    """Return δ where only intercepts are free, which takes no pass over the features."""
    step = _balancing_step(*shard.total(_intercept_derivatives, errors))
    return (
        step if step is not None and (np.ptp(step) if shard.k > 1 else abs(step[0])) < 1 else None
    )


def _intercept_derivatives(shard: ClassShard, errors: Floats) -> tuple[Floats, Floats]:
    return shard.link_curvature(errors), np.einsum("i,ik->k", shard.cost, errors)


def _balancing_step(curvature: Floats, imbalance: Floats) -> Floats | None:
    step = -solve_semidefinite(curvature, imbalance)
    scale = np.sqrt(curvature.diagonal())
    left = np.abs(imbalance + curvature @ step)
    return step if (left <= 1e-11 * scale * np.maximum(scale, scale[-1])).all() else None
