"""`fastmaxent compare`."""

import warnings
from argparse import Namespace
from functools import partial
from time import perf_counter
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from .. import plots
from ..solvers.result import Result, StopReason
from .output import as_json, check_plot, complain, note, save_plot, table
from .task import Task

_SMOOTH = ["auto", "dual", "newton-cg", "lbfgs"]
_WITH_L1 = ["auto", "prox-newton", "prox-gradient"]
_COLUMNS = {
    "solver": "",
    "seconds": ".3f",
    "iterations": "",
    "objective": ".10g",
    "above_best": ".1e",
    "stop_reason": "",
}


def run(args: Namespace) -> None:
    """Fit DATA with each solver, and print their times and objectives."""
    check_plot(args.plot, *args.data)
    results, seconds, refusals = {}, {}, {}
    with Task(args) as task:
        for solver in args.solvers or (_WITH_L1 if args.l1_ratio else _SMOOTH):
            note(args, f"Running {solver}.")
            try:
                results[solver], seconds[solver] = _timed(task, solver, args)
            except ValueError as error:
                refusals[solver] = str(error)
    if not results:
        raise ValueError(" ".join(dict.fromkeys(refusals.values())))
    for reason in refusals.values():
        complain("warning", reason)
    best = min(result.objective for result in results.values())
    rows = [_row(solver, results[solver], seconds[solver], best) for solver in results]
    if args.json:
        print(as_json({"solvers": rows, "refused": refusals}))
    else:
        cells = [[format(row[name], spec) for name, spec in _COLUMNS.items()] for row in rows]
        print(table([[name.replace("_", " ") for name in _COLUMNS], *cells], "<>>>><"))
    if args.plot:
        save_plot(args.plot, partial(plots.convergence, results))


def _timed(task: Task, solver: str, args: Namespace) -> tuple[Result, float]:
    began = perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the table says why each stopped
        model = task.fit(lambda progress: progress.time > args.time_limit, solver=solver, C=args.C)
    return model.result_, perf_counter() - began


def _row(solver: str, result: Result, seconds: float, best: float) -> dict[str, Any]:
    reason = "time_limit" if result.stop_reason == StopReason.CALLBACK else result.stop_reason
    excess = (result.objective - best) / (abs(best) or 1)
    values = solver, seconds, result.n_iter, result.objective, excess, reason
    return dict(zip(_COLUMNS, values, strict=True))
