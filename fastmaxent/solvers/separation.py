"""Recognising data on which an unpenalised fit has no finite optimum.

That is so when some direction raises no wrong class's score above the true one's in any row, and
lowers one in some row: the loss falls for ever along it. Each test here exhibits such a direction.
"""

import numpy as np
from scipy.linalg import cho_solve

from ..arrays import Array, Floats
from ..data.shard import Shard
from .linear import scaled_cholesky

_NEARLY_RULED_OUT = 0.01


def one_sided_weights(shard: Shard) -> Array:
    """Mark, in the shape of `Shard.table`, the weights that are such a direction on their own.

    Their feature keeps one sign, and is never seen with some class.
    """
    low, high = shard.matrix.extremes()
    one_sign = shard.spread((low >= 0) | (high <= 0))
    targets = shard.responses.targets()
    unseen = shard.table(shard.observed) == 0
    unseen_with_others = shard.table(shard.expectations(1 - targets)) == 0
    return one_sign[:, None] & (unseen != unseen_with_others)


def separates(shard: Shard, direction: Floats, slack: float = 0.0) -> bool:
    """Tell whether a direction that moves some score appreciably is such a one."""
    leads = shard.leads(shard.scores(direction))
    return bool(leads.max() > 0.1 and leads.min() >= -slack)


def separates_in_part(shard: Shard, errors: Floats, directions: list[Floats]) -> bool:
    """Look for such a direction among those that move only outcomes already nearly ruled out.

    They form the null space of the Hessian with those outcomes ruled out altogether.
    """
    targets, groups = shard.responses.targets(), shard.softmax_groups()
    p = errors + targets
    ruled_out = (np.abs(errors) < _NEARLY_RULED_OUT) & (
        targets % 1 == 0 if groups is None else targets == 0
    )
    if not ruled_out.any():
        return False
    p[ruled_out] = targets[ruled_out]
    if groups is not None:
        p /= np.bincount(groups, p.sum(axis=1))[groups, None]
    hessian = shard.hessian(p - targets)
    factor, scale = scaled_cholesky(hessian)
    projected = (d - scale * cho_solve((factor, True), scale * (hessian @ d)) for d in directions)
    return any(separates(shard, d, slack=1e-6) for d in projected)
