"""A sample of very many rows, on which a pass or a Hessian costs little."""

import numpy as np

from ..arrays import Array, Floats
from ..data.classes import ClassShard
from ..objective import Objective

SAMPLING = 16  # rows for each one in a sample
_LEAST_SAMPLE = 4000  # rows


def golden_phases(n: int) -> Floats:
    """Return n numbers that cover (0, 1) evenly, yet fall in step with no period in the data."""
    return np.arange(1, n + 1) * (5**0.5 - 1) / 2 % 1


def sample(objective: Objective, factor: float) -> tuple[Array, Objective] | None:
    """Return some rows and their objective, with their cost times a factor, if they say enough."""
    shard, n = objective.shard, objective.shard.n_rows // SAMPLING
    if type(shard) is not ClassShard or n < max(30 * objective.size, _LEAST_SAMPLE):
        return None
    rows = SAMPLING * np.arange(n) + (SAMPLING * golden_phases(n)).astype(np.intp)
    part = shard.matrix.take(rows), shard.responses.take(rows)
    return rows, Objective(ClassShard(*part, shard.intercept, factor * shard.C), objective.penalty)
