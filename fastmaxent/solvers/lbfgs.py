"""Limited-memory BFGS: w ← w − t·M g, where M is an inverse Hessian learnt from recent steps.

M is the preconditioner, corrected by the two-loop recursion (Nocedal and Wright, algorithm 7.4) to
map each remembered change of gradient y to its step s.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._kernels.vectors import axpy, dot
from ..arrays import Floats
from ..objective import Objective
from .base import Control, Solver, Step
from .line_search import backtrack
from .linear import Preconditioner
from .preconditioners import preconditioner, preconditioner_memory, preconditioner_work


class _Pair(NamedTuple):
    s: Floats
    y: Floats
    curvature: float


def lbfgs(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield L-BFGS steps."""
    point = objective.at(start)
    pairs: deque[_Pair] = deque(maxlen=_history(objective))
    patience = preconditioner_work(objective) / objective.shard.work
    while True:
        precondition, value_then, age = preconditioner(objective, point), point.value, 0
        if objective.shard.k == 1:  # the new preconditioner is a Hessian, and knows better
            pairs.clear()
        # Build the next when this one has earned its cost and the curvature may have changed.
        while age < patience or (point.value > 0.98 * value_then and age < 20 * patience):
            moved = backtrack(objective, point, _direction(point.gradient, pairs, precondition))
            if moved is None:
                if age == 0 and not pairs:
                    return
                pairs.clear()
                break
            s, y = moved.w - point.w, moved.gradient - point.gradient
            if (curvature := dot(s, y)) > 0:
                pairs.append(_Pair(s, y, curvature))
            point, age = moved, age + 1
            yield Step(point, SOLVER.name)
        patience *= 1.5


def _direction(gradient: Floats, pairs: Sequence[_Pair], precondition: Preconditioner) -> Floats:
    q, shares = -gradient, []
    for s, y, curvature in reversed(pairs):
        shares.append(dot(s, q) / curvature)
        axpy(-shares[-1], y, q)
    direction = precondition(q)
    if pairs and (modelled := dot(pairs[-1].y, precondition(pairs[-1].y))) > 0:
        direction *= pairs[-1].curvature / modelled
    for s, y, curvature in pairs:
        axpy(shares.pop() - dot(y, direction) / curvature, s, direction)
    return direction


def _history(objective: Objective) -> int:
    """Remember as many steps as can be recalled in about the time of a pass."""
    return int(min(max(objective.shard.work / (20 * objective.size), 5), 30))


SOLVER: Solver = Solver(
    "lbfgs",
    lbfgs,
    max_iter=10_000,
    memory=lambda f: (2 * _history(f) + 5) * f.size + preconditioner_memory(f),
)
