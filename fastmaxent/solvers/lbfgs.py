"""Limited-memory BFGS: w ← w − t·M g, where M is an inverse Hessian learnt from recent steps.

M is the preconditioner, corrected by the two-loop recursion (Nocedal and Wright, algorithm 7.4) to
map each remembered change of gradient y to its step s.

With an L1 penalty this is OWL-QN (Andrew and Gao, 2007): g is the least subgradient, and a step
stays within one orthant, where the penalty is smooth.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._kernels.vectors import axpy, dot
from ..arrays import Floats
from ..objective import Objective, Point
from .base import Control, Solver, Step
from .line_search import backtrack
from .linear import Preconditioner
from .preconditioners import (
    affords_kronecker,
    preconditioner,
    preconditioner_memory,
    preconditioner_work,
)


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
        if objective.shard.k == 1 and affords_kronecker(objective):  # a Hessian, which knows better
            pairs.clear()
        # Build the next when this one has earned its cost and the curvature may have changed.
        while age < patience or (point.value > 0.98 * value_then and age < 20 * patience):
            moved = _move(objective, point, pairs, precondition)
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


def _move(
    objective: Objective, point: Point, pairs: Sequence[_Pair], precondition: Preconditioner
) -> Point | None:
    if not objective.penalty.l1:
        return backtrack(objective, point, _direction(point.gradient, pairs, precondition))
    at_kink = (point.w == 0) & (penalised := objective.each(1.0) > 0)
    movable = ~at_kink | (point.steepest != 0)
    direction = movable * _direction(
        point.steepest, pairs, lambda v: movable * precondition(movable * v)
    )
    orthant = penalised * np.sign(np.where(at_kink, -point.steepest, point.w))
    return backtrack(objective, point, direction, orthant)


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
    """Remember as many steps as can be recalled in about the time of a pass, and fit in 2 GB."""
    return int(min(max(min(objective.shard.work / 20, 2**27) / objective.size, 5), 30))


SOLVER: Solver = Solver(
    "lbfgs",
    lbfgs,
    max_iter=10_000,
    memory=lambda f: (2 * _history(f) + 5) * f.size + preconditioner_memory(f),
    l1=True,
)
