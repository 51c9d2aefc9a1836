"""Gradient descent: w ← w − t·g.

With a fixed learning rate t that is all. Otherwise each weight's gradient is divided by its
curvature, so that the columns' units do not matter, and a line search finds t.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..arrays import Floats
from ..objective import ROUNDING, Objective
from .base import Control, Diverged, Solver, Step
from .line_search import minimise_along
from .preconditioners import diagonal

_STEPS_FOR_A_SCALING = 10


def gradient_descent(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield steepest-descent steps, of a length found by line search."""
    point, length = objective.at(start), 1.0
    while True:
        scale = diagonal(objective, point)
        for _ in range(_STEPS_FOR_A_SCALING):
            found = minimise_along(objective, point, scale(-point.gradient), length, flatness=0.9)
            if found is None:
                return
            point, length = found[0], 1.5 * found[1]
            yield Step(point, SOLVER.name)


def _fixed_steps(
    rate: float, objective: Objective, start: Floats, control: Control
) -> Iterator[Step]:
    point = objective.at(start)
    ceiling = point.value * (1 + ROUNDING)
    while True:
        point = objective.at(point.w - rate * point.gradient)
        if not point.value <= ceiling:
            raise Diverged
        yield Step(point, SOLVER.name)


def with_learning_rate(rate: float) -> Solver:
    """Return plain gradient descent at a fixed rate."""
    return replace(SOLVER, steps=partial(_fixed_steps, rate), raw=True)


SOLVER: Solver = Solver("gd", gradient_descent, max_iter=100_000, memory=lambda f: 3 * f.size)
