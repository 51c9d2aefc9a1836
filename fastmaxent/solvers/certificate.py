"""A true bound on how far a point's objective is above the optimum.

Any distributions αᵢ over the rows' outcomes give the lower bound

    F* ≥ D(α) = Σᵢ costᵢ · entropy(αᵢ) − R*(v),    v = Σᵢ costᵢ · xᵢ (yᵢ − αᵢ)',

where R* is the penalty's conjugate. That is infinite unless v is zero in every unpenalised
parameter, such as an intercept, so α is first repaired: moved as Newton's step δ in those
parameters would move it, to first order. The move αᵢ += (diag αᵢ − αᵢαᵢ') xᵢ'δ is linear in δ, so
one solve makes their v vanish. It multiplies each probability by at least 1 − (the range of xᵢ'δ),
so while that range is under 1, α stays a distribution.
"""

from typing import cast

import numpy as np

from ..arrays import Floats
from ..data.classes import ClassShard
from ..objective import Objective, Point
from .linear import solve_semidefinite

_MOST_FREE = 2000  # parameters that the repair will solve for


class Certificate:
    """The duality gap of one objective."""

    def __init__(self, objective: Objective) -> None:
        self.objective, free = objective, objective.free
        self.available = bool(objective.penalty) and (free is None or free.sum() <= _MOST_FREE)

    def gap(self, point: Point, errors: Floats) -> float | None:
        """Bound F − F* by the dual point with these errors α − y; None if it is beyond repair."""
        objective, shard, w, b = self.objective, self.objective.shard, None, None
        if objective.free is not None:
            if (w := self._repair_by_free_columns(errors)) is None:
                return None
        elif (
            shard.intercept
            and (b := _repair_by_intercepts(cast(ClassShard, shard), errors)) is None
        ):
            return None
        entropy, sums = shard.entropy_and_expectations(errors, w, b)
        dual = objective.penalty.dual_value(entropy, sums[: objective.n_weights])
        return point.value - min(max(dual, 0.0), point.value)

    def _repair_by_free_columns(self, errors: Floats) -> Floats | None:
        part = self.objective.free_shard
        step = _balancing_step(part.hessian(errors), part.expectations(errors))
        if step is None or not np.abs(part.leads(part.scores(step))).max() < 0.5:
            return None
        whole = np.zeros(self.objective.size)
        whole[self.objective.free] = step
        return whole


def _repair_by_intercepts(shard: ClassShard, errors: Floats) -> Floats | None:
    """Return δ where only intercepts are free, which takes no pass over the features."""
    step = _balancing_step(shard.link_curvature(errors), np.einsum("i,ik->k", shard.cost, errors))
    return (
        step if step is not None and (np.ptp(step) if shard.k > 1 else abs(step[0])) < 1 else None
    )


def _balancing_step(curvature: Floats, imbalance: Floats) -> Floats | None:
    step = -solve_semidefinite(curvature, imbalance)
    scale = np.sqrt(curvature.diagonal())
    left = np.abs(imbalance + curvature @ step)
    return step if (left <= 1e-11 * scale * np.maximum(scale, scale[-1])).all() else None
