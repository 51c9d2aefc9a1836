"""Time L1 fits and cross-validation against their peers.

python -m benchmarks.sparse_models [workload or "cv" ...]
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import train_test_split

import fastmaxent as fm

from . import report, workloads
from .contestants import OURS, l1_peers, saga
from .report import Line
from .timing import Search, objective, timed

_CAP = 60.0  # seconds


def _optimum(task: workloads.Workload) -> float:
    """Return F* to well within the race's 1e-4: the gap's bound under L1 is loose by far more."""
    values = [np.inf]

    def settled(progress: Any) -> bool:
        values.append(progress.objective)
        return bool(values[-2] - values[-1] < 4e-6 * values[-1])

    model = fm.LogisticRegression(task.C, 1.0, fit_intercept=False)
    model.fit(task.X, task.y, callback=settled)
    return objective(task, (model.coef_, 0.0))


def _l1(name: str) -> Iterator[Line]:
    task = replace(workloads.load(name), l1_ratio=1.0)
    best = workloads.cached(f"{name} L1 optimum", partial(_optimum, task))
    goal, cap = best * (1 + 1e-4), _CAP
    runs = (
        Search(name, task, OURS, keep=False).time(rung, 10 * _CAP, repeats=2)
        for rung in range(5, 30, 2)
    )
    ours = next(run.seconds for run in runs if run.objective <= goal)
    for peer in l1_peers(task):
        search, limit = (
            Search(f"{name} L1", task, peer, keep=False),
            cap if task.y.max() == 1 else 2 * ours,
        )
        if found := search.loosest(goal, limit):
            cap = min(cap, 1.5 * found[1])
            yield f"L1 on {name}", ours, peer.name, found[1]
        else:
            yield f"L1 on {name}", ours, f"{peer.name}, not there at", limit
    if task.y.max() > 1:
        run = timed(task, partial(saga, task), min(35 * ours, 2 * _CAP), 1)
        state = (
            "unfinished at" if run.objective == np.inf else f"gap {run.objective / best - 1:.0e}"
        )
        yield f"L1 on {name}", ours, f"saga with tol=0.1, {state}", run.seconds


def _cross_validation() -> Iterator[Line]:
    """Give both the same grid. If scikit-learn's search does not finish, its time is the cap."""
    task, Cs = workloads.load("reuters"), np.geomspace(0.01, 1000, 10)
    X, X_test, y, y_test = train_test_split(task.X, task.y, test_size=0.1, random_state=0)
    began = perf_counter()
    model = fm.LogisticRegressionCV(Cs, scoring="accuracy", tol=1e-2).fit(X, y)
    ours = perf_counter() - began
    theirs = LogisticRegressionCV(Cs=Cs, cv=5, scoring="accuracy", l1_ratios=[0.0])

    def fit() -> tuple[np.ndarray, np.ndarray]:
        print(
            f"scikit-learn's held-out accuracy: {theirs.fit(X, y).score(X_test, y_test):.2%}",
            file=sys.stderr,
        )
        return np.zeros((task.y.max() + 1, X.shape[1])), np.zeros(task.y.max() + 1)

    run = timed(task, lambda: fit, min(22 * ours, 5 * _CAP), 1)
    name = "scikit-learn" + (", unfinished at" if run.objective == np.inf else "")
    yield (
        f"10 C × 5 folds on reuters ({model.score(X_test, y_test):.1%} held out)",
        ours,
        name,
        run.seconds,
    )


def main() -> None:
    """Run the parts named on the command line, or all, which rewrites the table in docs/."""
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*")
    chosen = parser.parse_args().parts
    warnings.simplefilter("ignore")
    lines = []
    for part in chosen or ("reviews", "reuters", "brown", "cv", "chunk"):
        for line in _cross_validation() if part == "cv" else _l1(part):
            print(line, flush=True)
            lines.append(line)
    if not chosen:
        report.publish_ratios("sparse", lines)


if __name__ == "__main__":
    main()
