"""Recognising data on which an unpenalised fit has no finite optimum.

That is so when some direction raises no wrong class's score above the true one's in any row, and
lowers one in some row: the loss falls for ever along it. Each test here exhibits such a direction.
"""

import numpy as np

from ..arrays import Array, Floats
from ..data.shard import Shard
from ..data.sums import Errors, Sums
from ..objective import Objective
from .linear import scaled_cholesky, solve_factored

_NEARLY_RULED_OUT = 0.01


def one_sided_weights(shard: Sums) -> Array:
    """Mark, in the shape of `Sums.table`, the weights that are such a direction on their own.

    Their feature keeps one sign, and is never seen with some class.
    """
    negative, positive, with_others = shard.total(_signs_and_rivals)
    unseen, unseen_with_others = shard.table(shard.observed) == 0, shard.table(with_others) == 0
    return shard.spread(~(negative & positive))[:, None] & (unseen != unseen_with_others)


def _signs_and_rivals(shard: Shard) -> tuple[Array, Array, Floats]:
    low, high = shard.matrix.extremes()
    return low < 0, high > 0, shard.expectations(1 - shard.responses.targets())


def lead_range(shard: Sums, direction: Floats) -> tuple[float, float]:
    """Return the least and the most that a direction adds to an observed outcome's lead."""
    loss, gain = shard.total(_largest_loss_and_gain, direction, combine=np.maximum)
    return -loss, gain


def _largest_loss_and_gain(shard: Shard, direction: Floats) -> list[float]:
    leads = shard.leads(shard.scores(direction))
    return [-leads.min(initial=0), leads.max(initial=0)]


def separates(shard: Sums, direction: Floats, slack: float = 0.0) -> bool:
    """Tell whether a direction that moves some score appreciably is such a one."""
    least, most = lead_range(shard, direction)
    return bool(most > 0.1 and least >= -slack)


def separates_in_part(objective: Objective, errors: Errors, directions: list[Floats]) -> bool:
    """Look for such a direction among those that move only outcomes already nearly ruled out.

    They form the null space of the free parameters' Hessian with those outcomes ruled out fully.
    """
    shard, free = objective.shard, objective.free
    columns = objective.free_columns if objective.penalty else None
    n_ruled_out, hessian = shard.total(_hessian_of_the_rest, errors, columns)
    if not n_ruled_out:
        return False
    factor, scale = scaled_cholesky(hessian)
    for direction in directions:
        projected = direction.copy()
        projected[free] -= solve_factored(factor, scale, hessian @ direction[free])
        if separates(shard, projected, slack=1e-6):
            return True
    return False


def _hessian_of_the_rest(shard: Shard, errors: Floats, columns: Array | None) -> tuple[int, Floats]:
    targets, groups = shard.responses.targets(), shard.softmax_groups()
    p = errors + targets
    ruled_out = (np.abs(errors) < _NEARLY_RULED_OUT) & (
        targets % 1 == 0 if groups is None else targets == 0
    )
    p[ruled_out] = targets[ruled_out]
    if groups is not None:
        p /= np.bincount(groups, p.sum(axis=1))[groups, None]
    part = shard if columns is None else shard.only_columns(columns)
    return int(ruled_out.sum()), part.hessian(p - targets)
