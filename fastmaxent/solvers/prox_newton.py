"""Proximal Newton with working sets, after newGLMNET (Yuan, Ho and Lin, 2012).

Each step minimises the L1 penalty plus a quadratic model of the rest, by coordinate descent, and a
line search follows. Only a working set may move: the weights that are not zero, and those that
most want to leave zero. The model has the exact Hessian between classes as well as within them.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, Floats
from ..objective import Objective, Point
from .base import Control, Solver, Step
from .line_search import backtrack
from .quadratic import Quadratic, forms_hessian, quadratic_memory

_LEAST_GROWTH = 200  # weights that may enter the working set at once


def prox_newton(
    objective: Objective, start: Floats, control: Control, polish: bool = False
) -> Iterator[Step]:
    """Yield proximal Newton steps. With `polish` they are provisional while they gain digits."""
    point, l1 = objective.at(start), objective.each(objective.penalty.l1)
    goal = np.inf
    while True:
        places = _working_set(objective, point)
        if not len(places):
            return
        model = Quadratic(objective, point, places, l1[places])
        direction = np.zeros(objective.size)
        direction[places] = model.minimise(control.random)
        _shift_rows(objective, direction, places)
        direction -= point.w
        previous, goal = goal, model.goal
        del model
        if (moved := backtrack(objective, point, direction)) is None:
            return
        point = moved
        yield Step(
            point, SOLVER.name, provisional=polish and 1e-22 * point.value < goal < previous / 4
        )


def _shift_rows(objective: Objective, w: Floats, places: Array) -> None:
    """Add the best constant to each feature's weights, which coordinate steps would crawl to.

    The softmax does not notice it. Only a feature with half of its weights in play can gain.
    """
    shard = objective.shard.local
    if shard.all_pairs and shard.k > 1:
        counts = np.bincount(shard.matrix.column_of(places[places < shard.n_weights], shard.k))
        table, rows = shard.table(w), np.flatnonzero(2 * counts >= shard.k)
        table[rows] -= objective.penalty.best_shifts(table[rows])


def _working_set(objective: Objective, point: Point) -> Array:
    """Return the parameters that are not zero, and up to as many of the worst violators again."""
    chosen = point.w != 0
    violators = np.flatnonzero((point.steepest != 0) & ~chosen)
    room = max(int(np.count_nonzero(chosen)), _LEAST_GROWTH)
    if len(violators) > room:
        violators = violators[np.abs(point.steepest[violators]).argpartition(-room)[-room:]]
    chosen[violators] = chosen[objective.n_weights :] = True
    return np.flatnonzero(chosen)


SOLVER: Solver = Solver(
    "prox-newton",
    prox_newton,
    500,
    quadratic_memory,
    l1=True,
    sweep=lambda f: None if forms_hessian(f) else "columns",
)
