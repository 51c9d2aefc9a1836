"""The one test that decides when any solver has converged.

A point passes when (F − F*) / F ≤ tol, and each weight is settled on its own scale:

    |gⱼ| / Hⱼⱼ ≤ √tol · max(|wⱼ|, 1 / scaleⱼ),

where scaleⱼ is the largest magnitude in the weight's column. The second part is there because a
feature on a few rows of many hardly moves F. Both cost passes over the data, so they are run only
when a free guess at the gap says that they may succeed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._kernels.vectors import dot, largest_relative_step
from ..arrays import Array, Floats
from ..objective import Objective, Point
from .base import Step
from .certificate import Certificate
from .linear import cholesky_direction, cholesky_work, conjugate_gradient_direction
from .preconditioners import inverse_diagonal, preconditioner
from .separation import one_sided_weights, separates, separates_in_part

# Separable data lets an unpenalised F tend to zero, so the divisor is at least this loss a row.
_LEAST_MEAN_LOSS = 1e-3


@dataclass(frozen=True)
class Verdict:
    """The relative gap, whether it is a bound, and the worse of the two tests as a share of tol."""

    gap: float
    certified: bool
    shortfall: float
    separated: bool = False

    @property
    def passed(self) -> bool:
        """Whether further iterations are pointless."""
        return self.shortfall <= 1


class Convergence:
    """The test, and the schedule on which to run it."""

    def __init__(self, objective: Objective, tol: float) -> None:
        self.objective, self.tol = objective, tol
        self.wanted_gap = tol
        self._floor = 0.0 if objective.penalty else _LEAST_MEAN_LOSS * objective.shard.total_cost
        self._previous_value, self._certificate = np.inf, Certificate(objective)

    def check(self, step: Step) -> Verdict | None:
        """Test a step if it is worth the cost; call this on every step."""
        guess = self._guess(step)
        if step.provisional or guess > self.wanted_gap:
            return None
        verdict = self.judge(step)
        self.wanted_gap = guess / min(max(1.5 * verdict.shortfall, 2), 100)
        return verdict

    def judge(self, step: Step, stalled: bool = False) -> Verdict:
        """Test a step. If no solver can improve on it, an estimate may stand in for the bound."""
        point, free = step.point, self.objective.free
        if self._certificate.available:
            errors = point.errors if step.dual is None else step.dual
            bound = self._certificate.gap(point, errors, self.tol * point.value)
            gap = self._relative(point.value if bound is None else bound, point)  # as F* ≥ 0
            if gap <= self.tol and stalled:  # the weights are as settled as rounding allows
                return Verdict(gap, True, gap / self.tol)
            # A dual point beyond repair may mean that unpenalised features separate the data.
            if gap <= self.tol or not (stalled or (bound is None and free is not None)):
                return Verdict(gap, True, self._shortfall(point, gap))
        direction = self._newton_direction(point)
        gap = self._relative(abs(dot(point.steepest, direction)) / 2, point)
        if free is None:
            return Verdict(gap, False, self._shortfall(point, gap))
        if self._separated(point, [free * point.w, free * direction]):
            return Verdict(gap, False, gap / self.tol, separated=True)
        unbounded = self._unbounded & self.objective.shard.table(free)
        return Verdict(gap, False, self._shortfall(point, gap, unbounded), bool(unbounded.any()))

    def _separated(self, point: Point, directions: list[Floats]) -> bool:
        return any(separates(self.objective.shard, direction) for direction in directions) or (
            self._affords_hessian() and separates_in_part(self.objective, point.errors, directions)
        )

    def _affords_hessian(self) -> bool:
        return cholesky_work(self.objective) <= max(30 * self.objective.shard.work, 1e8)

    def _relative(self, gap: float, point: Point) -> float:
        return gap / max(point.value, self._floor) if gap else 0.0

    def _guess(self, step: Step) -> float:
        point = step.point
        decrease, self._previous_value = self._previous_value - point.value, point.value
        if step.dual is not None:
            return step.dual_gap
        if self.objective.penalty and self.objective.free is None:
            return self._relative(self._certificate.guess(point), point)
        return self._relative(max(decrease, 0.0), point)

    def _newton_direction(self, point: Point) -> Floats:
        objective = self.objective
        if objective.penalty.l1:  # a weight at a time, as the objective has kinks
            return -point.steepest * inverse_diagonal(objective, point)
        if self._affords_hessian():
            return cholesky_direction(objective, point)
        precondition = preconditioner(objective, point)
        return conjugate_gradient_direction(objective, point, precondition, 0.01, 200)

    @cached_property
    def _unbounded(self) -> Array:
        return one_sided_weights(self.objective.shard)

    def _shortfall(self, point: Point, gap: float, exempt: Array | None = None) -> float:
        if not gap <= self.tol:
            return gap / self.tol
        least = self._certificate.least_curvature(point)
        if least is None or not (unsettled := self._unsettled(point, least, exempt)) <= self.tol:
            unsettled = self._unsettled(point, self.objective.hessian_diagonal(point), exempt)
        return max(gap, unsettled) / self.tol

    def _unsettled(self, point: Point, diagonal: Floats, exempt: Array | None) -> float:
        """Return the least tol at which every weight counts as settled, with this curvature."""
        shard, vectors = self.objective.shard, (point.steepest, diagonal, point.w)
        gradient, curvature, weights = map(shard.table, vectors)
        if exempt is not None:
            gradient = np.where(exempt, 0.0, gradient)
        scales = shard.spread(shard.magnitudes)
        worst = largest_relative_step(gradient, curvature, weights, scales)
        if shard.intercept:
            gradient, curvature, weights = (v[None, shard.n_weights :] for v in vectors)
            worst = max(worst, largest_relative_step(gradient, curvature, weights, np.ones(1)))
        return min(worst, 1e100) ** 2
