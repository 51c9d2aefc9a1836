"""A true bound on how far a point's objective is above the optimum.

Any distributions αᵢ over the rows' classes give the lower bound

    F* ≥ D(α) = Σᵢ costᵢ · entropy(αᵢ) − R*(Σᵢ costᵢ · xᵢ (yᵢ − αᵢ)'),

where R* is the penalty's conjugate. With an intercept this holds only if Σᵢ costᵢ (αᵢ − yᵢ) = 0, so
α is first repaired to satisfy that.
"""

from typing import cast

import numpy as np

from ..arrays import Floats
from ..data.classes import ClassShard
from ..objective import Objective, Point
from .linear import solve_semidefinite


def duality_gap(objective: Objective, point: Point, errors: Floats) -> float:
    """Return an upper bound on F − F*, from the dual point α with these errors α − y."""
    shard = objective.shard
    step = None
    if shard.intercept and (step := _balancing_step(cast(ClassShard, shard), errors)) is None:
        return point.value  # as F* ≥ 0
    entropy, sums = shard.entropy_and_expectations(errors, b=step)
    dual = entropy - objective.penalty.conjugate(sums[: objective.n_weights])
    return point.value - min(max(dual, 0.0), point.value)


def _balancing_step(shard: ClassShard, errors: Floats) -> Floats | None:
    """Return Newton's step δ in the intercepts, which repairs α; None if it is too long.

    The move αᵢ += (diag αᵢ − αᵢαᵢ') δ is linear in δ, so one solve makes the imbalance vanish. It
    multiplies each probability by at least 1 − (the range of δ), so α stays a distribution.
    """
    imbalance = np.einsum("i,ik->k", shard.cost, errors)
    curvature = shard.link_curvature(errors)
    step = -solve_semidefinite(curvature, imbalance)
    reach = np.ptp(step) if shard.k > 1 else abs(step[0])
    left = np.abs(imbalance + curvature @ step).max()
    if not (reach < 1 and left <= 1e-11 * curvature.diagonal().max()):
        return None
    return step
