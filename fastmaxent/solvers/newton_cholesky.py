"""Newton's method: w ← w − t·H⁻¹g, with the Hessian formed and factored.

Its steps are the same whatever the columns' scales and correlations, and near the optimum each
doubles the correct digits. A step takes the square of the weights in memory and their cube in time.
"""

from collections.abc import Iterator

from .._kernels.vectors import dot
from ..arrays import Floats
from ..objective import Objective
from .base import Control, Solver, Step
from .line_search import backtrack
from .linear import cholesky_direction


def newton_cholesky(
    objective: Objective, start: Floats, control: Control, polish: bool = False
) -> Iterator[Step]:
    """Yield Newton steps. With `polish` they are provisional while they still gain digits."""
    point, previous = objective.at(start), float("inf")
    while True:
        direction = cholesky_direction(objective, point)
        decrement = -dot(point.gradient, direction)
        if (moved := backtrack(objective, point, direction)) is None:
            return
        point = moved
        gaining = 1e-17 * abs(point.value) < decrement < previous / 4
        yield Step(point, SOLVER.name, provisional=polish and gaining)
        previous = decrement


SOLVER: Solver = Solver(
    "newton-cholesky", newton_cholesky, max_iter=200, memory=lambda f: 4.0 * f.shard.full_size**2
)
