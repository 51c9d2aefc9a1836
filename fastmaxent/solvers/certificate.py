"""A true bound on how far a point's objective is above the optimum.

Any distributions αᵢ over the rows' outcomes give the lower bound

    F* ≥ D(α) = Σᵢ costᵢ · entropy(αᵢ) − R*(v),    v = Σᵢ costᵢ · xᵢ (yᵢ − αᵢ)',

where R* is the penalty's conjugate. That is infinite unless v is zero in every unpenalised
parameter, such as an intercept, so α is first repaired: moved as Newton's step δ in those
parameters would move it, to first order. The move αᵢ += (diag αᵢ − αᵢαᵢ') xᵢ'δ is linear in δ, so
one solve makes their v vanish. It multiplies each probability by at least 1 − (the range of xᵢ'δ),
so while that range is under 1, α stays a distribution.
"""

import numpy as np

from ..arrays import Array, Floats
from ..data.classes import ClassShard
from ..data.shard import Shard
from ..data.sums import Errors, Sums
from ..objective import Objective, Point
from .linear import solve_semidefinite
from .separation import lead_range

_MOST_FREE = 2000  # parameters that the repair will solve for


class Certificate:
    """The duality gap of one objective."""

    def __init__(self, objective: Objective) -> None:
        self.objective, free = objective, objective.free
        self.available = bool(objective.penalty) and (free is None or free.sum() <= _MOST_FREE)

    def gap(self, point: Point, errors: Errors) -> float | None:
        """Bound F − F* by the dual point with these errors α − y; None if it is beyond repair."""
        objective, shard, w, b = self.objective, self.objective.shard, None, None
        if objective.free is not None:
            if (w := self._repair_by_free_columns(errors)) is None:
                return None
        elif shard.intercept and (b := _repair_by_intercepts(shard, errors)) is None:
            return None
        entropy, sums = shard.entropy_and_expectations(errors, w, b)
        dual = objective.penalty.dual_value(entropy, sums[: objective.n_weights])
        return point.value - min(max(dual, 0.0), point.value)

    def _repair_by_free_columns(self, errors: Errors) -> Floats | None:
        objective, shard = self.objective, self.objective.shard
        step = _balancing_step(*shard.total(_free_derivatives, errors, objective.free_columns))
        if step is None:
            return None
        whole = np.zeros(objective.size)
        whole[objective.free] = step
        return whole if np.abs(lead_range(shard, whole)).max() < 0.5 else None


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
