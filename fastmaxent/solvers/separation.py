"""Recognising data on which an unpenalised fit has no finite optimum.

That is so when some direction raises no wrong class's score above the true one's in any row, and
lowers one in some row: the loss falls for ever along it. Each test here exhibits such a direction.
"""

from ..arrays import Array, Floats
from ..data.shard import Shard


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


def separates(shard: Shard, direction: Floats) -> bool:
    """Tell whether a direction that moves some score appreciably is such a one, up to rounding."""
    leads = shard.leads(shard.scores(direction))
    return bool(leads.max() > 0.1 and leads.min() >= -1e-6 * min(leads.max(), 1))
