"""Proximal Newton with working sets, after newGLMNET (Yuan, Ho and Lin, 2012).

Each step minimises the L1 penalty plus a quadratic model of the rest, and a line search follows.
Only a working set may move: the weights that are not zero, and those that most want to leave zero.
The model has the exact Hessian between classes as well as within them.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, Floats
from ..objective import Objective, Point
from .base import Control, Solver, Step
from .line_search import backtrack
from .quadratic import FactoredQuadratic, Quadratic, forms_hessian, quadratic_memory

_LEAST_GROWTH = 200  # weights that may enter the working set at once
_WORK_FOR_A_WEIGHT = 200  # in a step, in the units of Sums.work
_LEAST_COLUMNS = 3000
_INNER_STEPS = 4
_NEARLY = 0.9  # of its penalty: a weight with this gradient may want to leave zero as others move


def prox_newton(
    objective: Objective, start: Floats, control: Control, polish: bool = False
) -> Iterator[Step]:
    """Yield proximal Newton steps. With `polish` they are provisional while they gain digits."""
    point, goal = objective.at(start), np.inf
    while True:
        previous, found = goal, _steps_on_few_columns(objective, point, control)
        if (found := found or _step(objective, point, control)) is None:
            return
        point, goal = found
        gaining = 1e-22 * point.value < goal < previous / 4
        yield Step(point, SOLVER.name, provisional=polish and gaining)


def _step(objective: Objective, point: Point, control: Control) -> tuple[Point, float] | None:
    """Return the next point and the accuracy asked of its model; None if there is no lower one."""
    if not len(places := _working_set(objective, point)):
        return None
    model = (Quadratic if forms_hessian(objective) else FactoredQuadratic)(objective, point, places)
    direction, goal = np.zeros(objective.size), model.goal
    direction[places] = model.minimise(control.random)
    del model
    _shift_rows(objective, direction, places)
    direction -= point.w
    moved = backtrack(objective, point, direction)
    return None if moved is None else (moved, goal)


def _steps_on_few_columns(
    objective: Objective, point: Point, control: Control
) -> tuple[Point, float] | None:
    """Take several steps with only the likeliest columns, if the others would take most time."""
    shard = objective.shard
    if "columns" not in shard.sweeps or _WORK_FOR_A_WEIGHT * shard.size < shard.work:
        return None
    used = np.asarray(shard.table(point.w).any(axis=1))
    if 4 * (n_kept := max(3 * int(np.count_nonzero(used)), _LEAST_COLUMNS)) > len(used):
        return None
    pull = shard.table(np.abs(point.gradient) - objective.each(objective.penalty.l1)).max(axis=1)
    pull[used] = np.inf
    kept = shard.spread(np.arange(shard.n_columns))[pull.argpartition(-n_kept)[-n_kept:]]
    part, places = objective.only_columns(np.unique(kept))
    inner, goal = part.at(point.w[places]), None
    for _ in range(_INNER_STEPS):
        if (found := _step(part, inner, control)) is None:
            break
        inner, goal = found
        if np.abs(inner.steepest).max() < 0.1 * control.wanted_gap * objective.penalty.l1:
            break
    if goal is None:
        return None
    w = np.zeros(objective.size)
    w[places] = inner.w
    return objective.at(w), goal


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
    pull = np.abs(point.gradient) - objective.each(_NEARLY * objective.penalty.l1)
    violators = np.flatnonzero((pull > 0) & ~chosen)
    room = max(int(np.count_nonzero(chosen)), _LEAST_GROWTH)
    if len(violators) > room:
        violators = violators[pull[violators].argpartition(-room)[-room:]]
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
