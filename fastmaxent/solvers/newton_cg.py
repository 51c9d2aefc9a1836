"""Truncated Newton: w ← w + t·d, where conjugate gradients solve H d = −g only roughly.

It needs the Hessian only through products, each a pass over the data. The solve grows more exact
as the optimum nears, which keeps convergence superlinear (Nocedal and Wright, section 7.1).
"""

from collections.abc import Iterator
from itertools import count

from ..arrays import Floats
from ..objective import Objective
from .base import Control, Solver, Step
from .line_search import backtrack
from .linear import conjugate_gradient_direction
from .preconditioners import preconditioner, preconditioner_memory

_MOST_PRODUCTS = 500


def newton_cg(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield truncated Newton steps."""
    point, accuracy = objective.at(start), 0.5
    for iteration in count():
        precondition = preconditioner(objective, point, spent=iteration * 20)
        direction = conjugate_gradient_direction(
            objective, point, precondition, accuracy, _MOST_PRODUCTS
        )
        if (moved := backtrack(objective, point, direction)) is None:
            return
        gained = max(point.value - moved.value, 0) / point.value if point.value else 0
        point, accuracy = moved, min(0.5, max(gained ** (1 / 3), 1e-4))
        yield Step(point, SOLVER.name)


SOLVER: Solver = Solver(
    "newton-cg", newton_cg, max_iter=500, memory=lambda f: 5 * f.size + preconditioner_memory(f)
)
