"""Race fastmaxent against its peers to the same objective value.

    python -m benchmarks.race [workload ...]

It first finds each solver's loosest setting for each gap, and then times all of those afresh. A
race of every workload rewrites the tables and the plot in docs/.
"""

import argparse
from functools import partial

from sklearn.linear_model import LogisticRegression

import fastmaxent as fm

from . import report, workloads
from .contestants import OURS, OURS_WITH_INTERCEPT, fitting, peers
from .report import GAPS, Standing
from .timing import Search, objective, timed

_CAP = 60.0  # seconds
_BEHIND = 1.5  # a peer is given up once it takes this many times the best peer's time


def race(name: str) -> Standing:
    """Run one workload."""
    task, standing = workloads.load(name), Standing()
    optimum = {intercept: _optimum(task, intercept) for intercept in (False, True)}
    ours = [Search(name, task, entry, keep=False) for entry in (OURS, OURS_WITH_INTERCEPT)]
    others = [Search(name, task, entry, keep=True) for entry in peers(task)]

    heats = []
    for gap in GAPS:
        cap = _CAP
        for search in ours + others:
            best = optimum[search.contestant.intercept]
            if found := search.loosest(best * (1 + gap), cap):
                heats.append((search, gap, found[0], best))
                cap = cap if search in ours else min(cap, _BEHIND * found[1] + 0.5)
    for search, gap, rung, best in heats:
        run = search.time(rung, 2 * _CAP, repeats=7)
        result = run.seconds, run.objective / best - 1, search.contestant.ladder[rung]
        standing.times.setdefault(search.contestant.name, {})[gap] = result
        print(
            f"{name:8} {search.contestant.name:30} {gap:.0e}: {run.seconds:7.3f} s",
            result[1:],
            flush=True,
        )

    for label, model in ("fastmaxent", fm.LogisticRegression), ("scikit-learn", LogisticRegression):
        run = timed(task, partial(fitting, model(C=task.C), task.X, task.y), 5 * _CAP, repeats=3)
        standing.defaults[label] = run.seconds, run.objective / optimum[True] - 1
    if task.X_test is not None:
        standing.accuracy = (
            fm.LogisticRegression(task.C).fit(task.X, task.y).score(task.X_test, task.y_test)
        )
    return standing


def _optimum(task: workloads.Workload, intercept: bool) -> float:
    """Return F*, computed outside the solver at a point certified to 1e-10."""
    model = fm.LogisticRegression(task.C, tol=1e-10, fit_intercept=intercept).fit(task.X, task.y)
    assert model.result_.certified
    assert model.result_.gap <= 1e-10
    return objective(task, (model.coef_, model.intercept_))


def main() -> None:
    """Run the workloads named on the command line, or all."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", help=", ".join(workloads.BUILDERS))
    chosen = parser.parse_args().workloads
    standings = {name: race(name) for name in chosen or workloads.BUILDERS}
    print(report.tables(standings))
    if not chosen:
        report.publish(standings)


if __name__ == "__main__":
    main()
