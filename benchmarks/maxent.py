"""Time the vocabulary, iterative scaling and the candidates shape against their baselines.

python -m benchmarks.maxent
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import nltk
import numpy as np
from scipy.optimize import minimize
from sklearn.feature_extraction import DictVectorizer

import fastmaxent as fm
from fastmaxent.features import Vocabulary

from . import baselines, report, workloads
from .report import Line
from .timing import fastest


def _seconds(call: Callable[[], object], repeats: int = 3) -> float:
    return fastest(call, repeats)[0]


def _our_iteration(model: Any, X: Any, y: Any) -> float:
    """Return the mean time of the iterations after the first, which includes the set-up."""
    return min(float(np.diff(model.fit(X, y).result_.trace.time).mean()) for _ in range(2))


def _numpy_iteration(steps: Iterator[np.ndarray], n: int) -> tuple[float, np.ndarray]:
    W = next(steps)
    return _seconds(lambda: list(islice(steps, n - 1)), 1) / (n - 1), W


def _vocabulary(rows: list[list[str]]) -> Iterator[Line]:
    dicts = [dict(feature.split("=", 1) for feature in row) for row in rows]
    theirs = _seconds(lambda: DictVectorizer().fit_transform(dicts), 2)
    yield (
        "vocabulary of chunk, from dicts",
        _seconds(lambda: Vocabulary.learn(dicts)),
        "DictVectorizer",
        theirs,
    )
    yield "the same, from lists", _seconds(lambda: Vocabulary.learn(rows)), "DictVectorizer", theirs


def _small_scaling(rows: list[list[str]], labels: list[str]) -> Iterator[Line]:
    """With all pairs every row of chunk has f# = 19; with the observed ones f# varies."""
    X, y = Vocabulary.learn(rows)[1], np.unique(labels, return_inverse=True)[1]
    k = int(y.max()) + 1
    tokens = [(dict.fromkeys(row, True), label) for row, label in zip(rows, labels, strict=True)]
    for solver in ("gis", "iis"):
        for pairs, seen in ("all", None), ("observed", X.T @ np.eye(k)[y] > 0):
            model = fm.MaxEntClassifier(
                pairs=pairs, solver=solver, max_iter=30, fit_intercept=False
            )
            ours = _our_iteration(model, rows, y)
            theirs, W = _numpy_iteration(
                baselines.scaling_steps(X, y, k, solver == "iis", seen), 30
            )
            assert seen is None or np.allclose(model.coef_.T, W, atol=1e-6)
            task = f"{solver.upper()} iteration, {'constant' if seen is None else 'varying'} f#"
            yield task, ours, "NumPy", theirs
        train = partial(nltk.MaxentClassifier.train, tokens, solver, 0)
        once, thrice = (_seconds(partial(train, max_iter=n), 1) for n in (2, 4))
        yield task, ours, "NLTK", (thrice - once) / 2


def _brown() -> Iterator[Line]:
    task = workloads.load("brown")
    for solver in ("gis", "iis"):
        model = fm.LogisticRegression(solver=solver, max_iter=6, fit_intercept=False)
        ours = _our_iteration(model, task.X, task.y)
        theirs, W = _numpy_iteration(
            baselines.scaling_steps(task.X, task.y, 1, solver == "iis", None), 6
        )
        assert np.allclose(model.coef_.T, W, atol=1e-6)
        yield f"{solver.upper()} iteration on brown", ours, "NumPy", theirs
    ours = _our_iteration(
        fm.LogisticRegression(solver="lbfgs", max_iter=20, fit_intercept=False), task.X, task.y
    )
    start, options = np.zeros(task.X.shape[1]), {"maxiter": 20}
    theirs = _seconds(
        lambda: minimize(
            baselines.binary_objective, start, (task.X, task.y), "L-BFGS-B", True, options=options
        ),
        1,
    )
    yield "L-BFGS iteration on brown", ours, "SciPy's L-BFGS-B", theirs / 20


def _heads() -> Iterator[Line]:
    F, y, groups = workloads.cached("heads", workloads.heads)
    data = F, y, np.flatnonzero(np.diff(groups, prepend=-1))

    def value(tol: float) -> float:
        return baselines.candidate_objective(
            fm.CandidateModel(tol=tol).fit(F, y, groups).coef_, *data
        )[0]

    goal = value(1e-9) * (1 + 1e-4)
    tol = next(tol for tol in 10.0 ** -np.arange(-1, 5, 0.5) if value(tol) <= goal)

    def stop_at_goal(intermediate_result: Any) -> None:
        if intermediate_result.fun <= goal:
            raise StopIteration

    def theirs() -> None:
        start, options = np.zeros(F.shape[1]), {"ftol": 0, "gtol": 0}
        found = minimize(
            baselines.candidate_objective,
            start,
            data,
            "L-BFGS-B",
            True,
            callback=stop_at_goal,
            options=options,
        )
        assert found.fun <= goal

    ours = _seconds(lambda: fm.CandidateModel(tol=tol).fit(F, y, groups))
    yield (
        f"heads ({F.shape[0]:,} × {F.shape[1]:,}) to 1e-4",
        ours,
        "SciPy's L-BFGS-B",
        _seconds(theirs, 1),
    )


def main() -> None:
    """Run everything, and rewrite the table in docs/."""
    warnings.simplefilter("ignore")
    rows, labels = map(list, zip(*workloads.chunk_events("train"), strict=True))
    lines = [*_vocabulary(rows), *_small_scaling(rows[:4530], labels[:4530])]
    del rows, labels
    report.publish_ratios("maxent", [*lines, *_brown(), *_heads()])


if __name__ == "__main__":
    main()
