"""The loop that runs every solver: stopping, trace, callbacks and progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import sqrt
from numbers import Integral, Real
from time import perf_counter
from typing import TypeAlias

import numpy as np

from .._kernels.vectors import dot
from ..arrays import Floats
from ..data.machine import require_memory
from ..objective import ROUNDING, Objective
from . import (
    auto,
    dual,
    gradient_descent,
    lbfgs,
    newton_cg,
    newton_cholesky,
    prox_gradient,
    prox_newton,
    quasi_newton,
    scaling,
)
from .base import Control, Diverged, Solver, Step
from .convergence import Convergence, Verdict
from .result import TRACE, Iteration, Progress, Result, StopReason

SOLVERS = {
    solver.name: solver
    for solver in (
        auto.SOLVER,
        dual.SOLVER,
        newton_cg.SOLVER,
        newton_cholesky.SOLVER,
        lbfgs.SOLVER,
        quasi_newton.BFGS,
        quasi_newton.DFP,
        gradient_descent.SOLVER,
        scaling.GIS,
        scaling.IIS,
        prox_newton.SOLVER,
        prox_gradient.SOLVER,
    )
}

# Called after each iteration. A true result stops the fit.
Callback: TypeAlias = Callable[[Progress], bool | None]


def minimize(
    objective: Objective,
    solver: str | Solver = "auto",
    *,
    start: Floats | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    seed: int | None = 0,
    callback: Callback | None = None,
    verbose: bool = False,
    test: Convergence | None = None,
    unpack: Callable[[Floats], object] = np.asarray,
) -> tuple[Floats, Result]:
    """Minimise an objective; return the parameters and how the fit went.

    `test` replaces the usual test of convergence. A callback sees parameters through `unpack`.
    """
    if not (isinstance(tol, Real) and 0 < float(tol) < np.inf):
        raise ValueError(f"tol must be a positive number, not {tol!r}.")
    if max_iter is not None and not (isinstance(max_iter, Integral) and max_iter >= 1):
        raise ValueError(f"max_iter must be None or a positive integer, not {max_iter!r}.")
    algorithm = _checked(find_solver(solver), objective)
    began, control = perf_counter(), Control(seed, tol)
    convergence = test or Convergence(objective, tol)
    start = objective.starting_point(start)
    trace: list[Iteration] = []
    watch, step, verdict, reason = _StallWatch(), None, None, StopReason.STALLED

    with _progress(verbose) as show:
        steps = algorithm.steps(objective, start, control)
        while True:
            try:
                step = next(steps)
            except (StopIteration, Diverged) as end:
                reason = StopReason.DIVERGED if isinstance(end, Diverged) else StopReason.STALLED
                break
            line = _trace_line(objective, step, len(trace) + 1, perf_counter() - began)
            trace.append(line)
            show(line)
            verdict = convergence.check(step)
            control.wanted_gap = convergence.wanted_gap
            progress = Progress(*line)
            progress.weights = partial(unpack, step.point.w)
            if callback is not None and callback(progress):
                reason = StopReason.CALLBACK
            elif len(trace) == (max_iter or algorithm.max_iter):
                reason = StopReason.MAX_ITER
            elif not ((verdict and verdict.passed) or watch.stalled(line)):
                continue
            break

    if step is None:  # the start cannot be improved
        step = Step(objective.at(start), algorithm.name)
        trace.append(_trace_line(objective, step, 1, perf_counter() - began))
    if verdict is None or (not verdict.passed and reason == StopReason.STALLED):
        verdict = convergence.judge(step, stalled=reason == StopReason.STALLED)
    w, value = step.point.w, step.point.value
    if objective.free is not None:  # centring leaves the loss, and can only lower the penalty
        value = step.point.loss + objective.penalty.value(
            objective.centre(w)[: objective.n_weights]
        )
    return w, Result(
        value,
        verdict.gap,
        verdict.certified,
        _final_reason(reason, verdict),
        step.solver,
        np.array(trace, TRACE).view(np.recarray),
    )


def find_solver(solver: str | Solver) -> Solver:
    """Look up a solver by name."""
    if isinstance(solver, Solver):
        return solver
    if not isinstance(solver, str) or solver not in SOLVERS:
        raise ValueError(f"solver must be one of {', '.join(SOLVERS)}; not {solver!r}.")
    return SOLVERS[solver]


def _checked(solver: Solver, objective: Objective) -> Solver:
    """Refuse a solver, before it allocates, if it cannot run here."""
    if reason := solver.objection(objective):
        raise ValueError(f"solver={solver.name!r} cannot be used: {reason}")
    require_memory(
        8 * (solver.memory(objective) + objective.memory),
        f"solver={solver.name!r} on {objective.size:,} weights",
        "Use fewer features." if solver.name == "auto" else "Use solver='auto'.",
    )
    return solver


def _trace_line(objective: Objective, step: Step, number: int, time: float) -> Iteration:
    point = step.point
    norm = sqrt(dot(point.steepest, point.steepest))
    return Iteration(number, point.value, -point.loss / objective.shard.C, norm, time)


def _final_reason(reason: StopReason, verdict: Verdict) -> StopReason:
    if reason in (StopReason.CALLBACK, StopReason.DIVERGED):
        return reason
    if verdict.separated:
        return StopReason.SEPARATION
    return StopReason.CONVERGED if verdict.passed else reason


class _StallWatch:
    """Notices when iterations only stir rounding errors."""

    _PATIENCE = 10

    def __init__(self) -> None:
        self._value = self._norm = np.inf
        self._idle = 0

    def stalled(self, line: Iteration) -> bool:
        moved = abs(line.objective - self._value) > ROUNDING * abs(line.objective)
        if moved or line.gradient_norm < 0.9 * self._norm:
            self._value, self._norm, self._idle = line.objective, line.gradient_norm, 0
        else:
            self._idle += 1
        return self._idle >= self._PATIENCE + line.iteration // 4


@contextmanager
def _progress(verbose: bool) -> Iterator[Callable[[Iteration], None]]:
    if not verbose:
        yield lambda line: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="fit", unit=" iterations") as bar:

        def show(line: Iteration) -> None:
            state = f"objective={line.objective:.9g}, gradient={line.gradient_norm:.1e}"
            bar.set_postfix_str(state, refresh=False)
            bar.update()

        yield show
