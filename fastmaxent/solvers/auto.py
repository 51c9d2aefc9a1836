"""The default: pick the solver that suits a problem's size, and replace it if it crawls."""

from collections.abc import Generator, Iterator
from itertools import islice

import numpy as np

from .._kernels.vectors import dot
from ..arrays import Floats
from ..data.candidates import CandidateShard
from ..data.shard import Shard
from ..data.sparse import SparseMatrix
from ..objective import Objective
from . import dual, lbfgs, newton_cg, newton_cholesky, prox_newton
from .base import Control, Solver, Step
from .linear import cholesky_work
from .preconditioners import affords_kronecker, preconditioner_work
from .sampling import SAMPLING, sample

_MILLISECOND = 1e7  # in the units of Shard.work
_MOST_FACTORED = 4000  # weights
_MILD = 300  # the mean cost · ‖x‖² up to which the dual needs few rounds
_MILD_OVERLAP = 10  # the factor by which rival candidates may then shorten its steps
_TRIAL, _EASY = 6, 0.005  # steps of L-BFGS, and the most that the last two gain on an easy problem
_SHORT_ROW = 200  # the work of a pass over six entries, beside which the dual's step is dear


def auto(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield the steps of each hopeful solver while it does well, and then Newton's."""
    if objective.penalty.l1:
        yield from _with_l1(objective, start, control)
        return
    if _is_tiny(objective):
        yield from newton_cholesky.newton_cholesky(objective, start, control, polish=True)
        return
    (*hopefuls, last), shard = _solvers(objective), objective.shard
    if hopefuls == [dual.SOLVER, lbfgs.SOLVER]:
        if _has_sparse_candidates(objective):
            start, easy = yield from _trial_of_lbfgs(objective, start, control)
            mild = not easy and shard.total(_bound) <= _MILD_OVERLAP * shard.total(_squares)
        else:
            mild = shard.total(_squares) <= _MILD * shard.n_rows
        hopefuls = hopefuls if mild else [lbfgs.SOLVER]
    if dual.SOLVER not in hopefuls and not start[: objective.n_weights].any():
        start = _fitted_to_a_sample(objective, start, control)
    # The dual is judged by its rate. L-BFGS gets the time of a few of Newton's steps.
    patience = 30 + min(3 * cholesky_work(objective) / shard.work, 1000)
    for solver in hopefuls:
        gaps: list[float] = []
        for step in solver.steps(objective, start, control):
            yield step
            start = step.point.w
            if step.provisional:
                continue
            gaps.append(min([step.dual_gap, *gaps[-1:]]))
            if _crawls(gaps, objective) if solver is dual.SOLVER else len(gaps) > patience:
                break
    yield from last.steps(objective, start, control)


def _trial_of_lbfgs(
    objective: Objective, start: Floats, control: Control
) -> Generator[Step, None, tuple[Floats, bool]]:
    """Yield a few steps. Return the last, and whether little is left to gain."""
    values = []
    for step in islice(lbfgs.lbfgs(objective, start, control), _TRIAL):
        yield step
        start = step.point.w
        values.append(step.point.value)
    return start, len(values) < _TRIAL or values[-3] - values[-1] < _EASY * values[-1]


def _fitted_to_a_sample(objective: Objective, start: Floats, control: Control) -> Floats:
    """Take the first steps on a sample of very many rows, where a pass costs far less."""
    found = sample(objective, SAMPLING) if objective.free is None else None
    if found is None or not (part := found[1]).shard.local.responses.class_weights.all():
        return start
    w, value = start, np.inf
    for step in islice(lbfgs.lbfgs(part, start, control), 50):
        w, previous, value = step.point.w, value, step.point.value
        if value > 0.999 * previous:
            break
    # A wild value that the sample missed would get a score so large that no curvature is left.
    return (
        w if objective.largest_score_change(w) <= 20 + 4 * part.largest_score_change(w) else start
    )


def _with_l1(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield proximal Newton's steps, and some of OWL-QN's if they crawl and passes are cheap."""
    if prox_newton.SOLVER.objection(objective):
        yield from lbfgs.lbfgs(objective, start, control)
        return
    yield from prox_newton.prox_newton(objective, start, control, polish=_is_tiny(objective))


def _is_tiny(objective: Objective) -> bool:
    return cholesky_work(objective) <= _MILLISECOND


def _solvers(objective: Objective) -> list[Solver]:
    """Return the solvers to try in turn."""
    shard = objective.shard
    newton_passes = cholesky_work(objective) / shard.work
    factors = shard.full_size <= _MOST_FACTORED and newton_passes <= 300
    newton = newton_cholesky.SOLVER if factors else newton_cg.SOLVER
    if factors and newton_passes <= 3:
        return [newton]
    if _has_sparse_candidates(objective):
        return [dual.SOLVER, lbfgs.SOLVER, newton]
    kronecker = affords_kronecker(objective)
    if dual.SOLVER.objection(objective):
        return [lbfgs.SOLVER, newton] if kronecker or objective.penalty else [newton]
    if kronecker and preconditioner_work(objective) <= 10 * shard.work:
        return [dual.SOLVER] * (shard.k > 1) + [lbfgs.SOLVER, newton]
    if shard.k == 1 and shard.work <= _SHORT_ROW * shard.n_rows:
        return [newton]
    return [dual.SOLVER, newton]


def _has_sparse_candidates(objective: Objective) -> bool:
    """Tell whether the dual's bounded step for candidates applies."""
    shard = objective.shard
    sparse = type(shard.local) is CandidateShard and isinstance(shard.local.matrix, SparseMatrix)
    return sparse and bool(objective.penalty) and "rows" in shard.sweeps


def _squares(shard: Shard) -> float:
    return dot(shard.cost, shard.matrix.squared_norms)


def _bound(shard: Shard) -> float:
    return dot(shard.cost, shard.squared_norms()[:, 0])


def _crawls(gaps: list[float], objective: Objective) -> bool:
    """Tell whether the dual's last iterations gained less than Newton's would in the same time."""
    window, gain = (2, 30) if affords_kronecker(objective) else (4, 2)
    return len(gaps) > window and gaps[-1] * gain > gaps[-1 - window]


def _memory(objective: Objective) -> float:
    if objective.penalty.l1:
        solver = lbfgs.SOLVER if prox_newton.SOLVER.objection(objective) else prox_newton.SOLVER
        return solver.memory(objective)
    return max(each.memory(objective) for each in _solvers(objective))


SOLVER = Solver("auto", auto, max_iter=2000, memory=_memory, l1=True)
