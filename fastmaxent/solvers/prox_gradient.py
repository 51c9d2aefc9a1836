"""Accelerated proximal gradient (FISTA; Beck and Teboulle, 2009).

    w ← soft-threshold(y − t·g(y), t·l1),    y = w + momentum · (w − previous w).

Each weight's t is one step length over that weight's curvature, so the columns' units do not
matter. Momentum restarts whenever it points uphill (O'Donoghue and Candès, 2015).
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from .._kernels.vectors import dot
from ..arrays import Floats
from ..objective import Objective
from .base import Control, Solver, Step
from .linear import LEAST_CURVATURE

_SHORTEST = 1e-30


def prox_gradient(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield proximal gradient steps."""
    point, l1, length = objective.at(start), objective.each(objective.penalty.l1), 1.0
    while True:
        curvature, ahead = np.maximum(objective.hessian_diagonal(point), LEAST_CURVATURE), point
        for age in count():
            while True:  # shorten the step until the curvature along it allows for it
                aim = curvature * ahead.w - length * ahead.gradient
                w = (aim - aim.clip(-length * l1, length * l1)) / curvature
                moved, move = objective.at(w), w - ahead.w
                if length * dot(moved.gradient - ahead.gradient, move) <= dot(
                    curvature * move, move
                ):
                    break
                if (length := length / 2) < _SHORTEST:
                    return
            point, stride, length = moved, w - point.w, min(1.05 * length, 1.0)
            yield Step(point, SOLVER.name)
            if dot(curvature * move, stride) <= 0:
                break
            ahead = objective.at(w + age / (age + 3) * stride) if age else point


SOLVER: Solver = Solver("prox-gradient", prox_gradient, 100_000, lambda f: 9 * f.size, l1=True)
