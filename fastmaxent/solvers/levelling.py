"""How far the dual solver lets each weight and intercept follow its distributions."""

import numpy as np

from ..arrays import Floats
from ..data.classes import column_squares
from ..data.shard import Shard
from ..data.sums import Sums

_FEW_COLUMNS = 10


def column_scales(shard: Sums, l2: Floats | None) -> Floats | None:
    """Return factors that level the columns, if some dwarf the others or `l2` is uneven.

    Scaled, no strength is above 1, so a weight never follows α further than its penalty lets it.
    """
    magnitudes = shard.magnitudes
    typical = np.median(magnitudes[:: 1 + len(magnitudes) // 1000])
    level = max(shard.n_rows, shard.total_cost * typical**2)
    if l2 is not None:
        by_column = np.ones(len(magnitudes))
        by_column[shard.spread(np.arange(len(magnitudes)))] = l2
        squares = shard.total(column_squares)
        return np.maximum(by_column, squares / level).clip(1e-100) ** -0.5
    if shard.total_cost * magnitudes.max() ** 2 <= 100 * level:
        return None
    squares = shard.total(column_squares)
    # The rows cannot pin down many scaled columns, whose centres would then crawl.
    if np.count_nonzero(squares > level) > _FEW_COLUMNS + shard.n_rows / 10:
        level = np.partition(squares, -_FEW_COLUMNS)[-_FEW_COLUMNS]
    return np.sqrt(level / np.maximum(squares, level)) if squares.max() > 10 * level else None


def intercept_bias(shard: Sums, mean_squared_norm: float) -> Floats:
    """Return each intercept's squared value as a feature.

    A small share of the rows' own barely stiffens them. A rare class needs more: its intercept
    has little curvature, and would crawl.
    """
    if not shard.intercept:
        return np.zeros(shard.k)
    costs, rows = shard.total(_class_sizes)
    bias = np.maximum(0.05 * mean_squared_norm, 2 * mean_squared_norm / rows + 4 / costs)
    return bias if shard.k > 1 else bias.max(keepdims=True)


def _class_sizes(shard: Shard) -> tuple[Floats, Floats]:
    return shard.C * shard.responses.class_weights, shard.responses.by_class(shard.cost > 0)
