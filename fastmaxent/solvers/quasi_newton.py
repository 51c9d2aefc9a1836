"""BFGS and DFP: w ← w − t·M g, where the matrix M learns the inverse Hessian.

After a step s that changed the gradient by y, each makes the least change to M, in its own sense,
for which M y = s (Nocedal and Wright, section 6.1). M takes the square of the weights in memory.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .._kernels.vectors import dot
from ..arrays import Floats
from ..objective import Objective
from .base import Control, Solver, Step
from .line_search import minimise_along
from .preconditioners import inverse_diagonal

_MOST_WEIGHTS = 20_000

# Given s'y and y'My, returns the S for which M gains [s, My] S [s, My]'.
Update = Callable[[float, float], list[list[float]]]


def _bfgs(sy: float, yMy: float) -> list[list[float]]:
    """M += (1 + y'My / s'y) s s' / s'y − (s y'M + My s') / s'y."""
    return [[(1 + yMy / sy) / sy, -1 / sy], [-1 / sy, 0]]


def _dfp(sy: float, yMy: float) -> list[list[float]]:
    """M += s s' / s'y − My y'M / y'My."""
    return [[1 / sy, 0], [0, -1 / yMy]]


def _quasi_newton(
    name: str, update: Update, objective: Objective, start: Floats, control: Control
) -> Iterator[Step]:
    point = objective.at(start)
    while True:  # M starts afresh whenever rounding has spoilt it
        M, first = np.diag(inverse_diagonal(objective, point)), point

        def times(v: Floats, M: Floats = M) -> Floats:
            return objective.centre(M @ v)

        # DFP recovers from a poor step only slowly, so the line search is a close one.
        while found := minimise_along(objective, point, times(-point.gradient), 1.0, flatness=0.1):
            s, y = found[0].w - point.w, found[0].gradient - point.gradient
            My = times(y)
            if dot(s, y) > 0 and dot(y, My) > 0:
                vectors = np.array([s, My])
                M += vectors.T @ (update(dot(s, y), dot(y, My)) @ vectors)
            point = found[0]
            yield Step(point, name)
        if point is first:
            return


def _refusal(objective: Objective) -> str | None:
    if objective.size <= _MOST_WEIGHTS:
        return None
    return (
        f"it keeps a matrix of {objective.size:,} × {objective.size:,} numbers, and the limit is "
        f"{_MOST_WEIGHTS:,} weights. Use 'lbfgs'."
    )


def _solver(name: str, update: Update) -> Solver:
    steps = partial(_quasi_newton, name, update)
    return Solver(name, steps, 10_000, memory=lambda f: 2.0 * f.size**2, refusal=_refusal)


BFGS, DFP = _solver("bfgs", _bfgs), _solver("dfp", _dfp)
