"""Race `auto` on varied problems, against the likeliest peers and against our other solvers.

python -m benchmarks.breadth [problem ...]
"""

import argparse
import warnings
from dataclasses import replace
from functools import partial
from time import perf_counter

import fastmaxent as fm

from . import report, varied, workloads
from .contestants import TOLERANCES, Contestant, likeliest_peers, ours
from .report import duration
from .timing import Search, objective
from .workloads import Workload

_CS = 0.001, 1.0, 10_000.0
_CAP = 60.0  # seconds


def _optimum(task: Workload) -> float:
    """Return F*, or the least value found within half of the cap."""
    model, began = fm.LogisticRegression(task.C, fit_intercept=False), perf_counter()
    model.fit(task.X, task.y, task.weights, callback=lambda _: perf_counter() - began > _CAP / 2)
    return objective(task, (model.coef_, 0.0))


def _fastest(
    name: str, task: Workload, goal: float, entries: list[Contestant], cap: float, keep: bool
) -> tuple[str, float] | None:
    """Return the entry that gets to the goal soonest within the cap, and its time."""
    best = None
    for entry in entries:
        search = Search(name, task, entry, keep)
        if found := search.loosest(goal, cap):
            seconds = search.time(found[0], _CAP, repeats=3).seconds if found[1] < 1 else found[1]
            best, cap = ((entry.name, seconds), seconds) if seconds < cap else (best, cap)
    return best


def _own(solver: str) -> Contestant:
    return Contestant(solver, partial(ours, False, solver), TOLERANCES[6:26:3])


def _row(problem: str, C: float) -> list[str]:
    name, task = f"{problem} at {C:g}", replace(varied.load(problem), C=C)
    race = partial(_fastest, name, task)
    goal = workloads.cached(f"{name} optimum", partial(_optimum, task)) * (1 + 1e-4)
    _, seconds = race(goal, [_own("auto")], _CAP, keep=False) or ("", _CAP)
    peer = race(goal, likeliest_peers(task), _CAP, keep=True)
    solvers = [_own(solver) for solver in ("dual", "newton-cg", "lbfgs")]
    other = race(goal, solvers, seconds / 1.2, keep=False)
    row = [problem, f"{C:g}", duration(seconds)]
    if peer:
        row += peer[0], duration(peer[1]), f"**{peer[1] / seconds:.1f}x**"
    else:
        row += "neither", f"over {duration(_CAP)}", f"**over {_CAP / seconds:.1f}x**"
    row.append(f"`{other[0]}`, {seconds / other[1]:.1f}x" if other else "")
    print(row, flush=True)
    return row


def main() -> None:
    """Run the problems named on the command line, or all, which rewrites the table in docs/."""
    parser = argparse.ArgumentParser()
    parser.add_argument("problems", nargs="*", help=", ".join(varied.BUILDERS))
    chosen = parser.parse_args().problems
    warnings.simplefilter("ignore")
    rows = [_row(problem, C) for problem in chosen or varied.BUILDERS for C in _CS]
    header = "problem", "C", "`auto`", "faster peer", "its time", "ratio", "a faster solver of ours"
    if not chosen:
        report.write_section("breadth", report.table(header, rows))


if __name__ == "__main__":
    main()
