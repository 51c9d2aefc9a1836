"""Time each interface that users call, on small and large inputs, and the gain from threads.

python -m benchmarks.interfaces [part ...]
"""

import argparse
import pickle
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from timeit import Timer
from typing import Any

import numpy as np
from sklearn.datasets import load_iris
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fastmaxent as fm

from . import report, workloads
from .contestants import OURS, peers
from .report import Line
from .scale import zipf_rows
from .timing import Search, fastest


def _brief(call: Callable[[], object]) -> float:
    """Time a call that takes microseconds."""
    number = max(1, int(0.05 / fastest(call)[0]))
    return min(Timer(call).repeat(7, number)) / number


def _twin(model: Any) -> LogisticRegression:
    """Return scikit-learn's estimator with the same weights, in the order of its own fit's."""
    twin = LogisticRegression()
    twin.coef_, twin.intercept_ = np.asfortranarray(model.coef_), model.intercept_
    twin.classes_, twin.n_features_in_ = model.classes_, model.n_features_in_
    return twin


def small() -> Iterator[Line]:
    """Fit iris, and predict one row of it."""
    X, y = load_iris(return_X_y=True)
    ours, theirs = fm.LogisticRegression(), LogisticRegression(solver="newton-cholesky")
    times = [_brief(partial(model.fit, X, y)) for model in (ours, theirs)]
    yield "fit iris", times[0], "scikit-learn newton-cholesky", times[1]
    times = [_brief(partial(model.predict_proba, X[:1])) for model in (ours, theirs)]
    yield "`predict_proba`, one row of an array", times[0], "scikit-learn", times[1]


def batches() -> Iterator[Line]:
    """Predict each workload's rows."""
    for name in "chunk", "brown", "fashion", "table":
        task = workloads.load(name)
        model = fm.LogisticRegression(task.C, tol=1).fit(task.X, task.y)
        ours, theirs = (fastest(partial(m.predict_proba, task.X), 5) for m in (model, _twin(model)))
        np.testing.assert_allclose(ours[1], theirs[1], atol=1e-9)
        yield f"`predict_proba` on {name}", ours[0], "scikit-learn", theirs[0]


def named() -> Iterator[Line]:
    """Predict one dict with a model of chunk, and load that model."""
    rows, labels = zip(*workloads.chunk_events("train"), strict=True)
    dicts = [dict(feature.split("=", 1) for feature in row) for row in rows]
    model = fm.MaxEntClassifier(tol=1).fit(dicts, labels)
    pipeline = make_pipeline(DictVectorizer().fit(dicts), _twin(model))
    del rows, dicts[1:]
    times = [_brief(partial(each.predict_proba, dicts)) for each in (model, pipeline)]
    yield "`predict_proba`, one dict", times[0], "scikit-learn's pipeline", times[1]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        model.save(ours)
        theirs.write_bytes(pickle.dumps(pipeline, protocol=5))

        def unpickle() -> Any:
            with theirs.open("rb") as stream:
                return pickle.load(stream)

        times = [fastest(load, 5)[0] for load in (partial(fm.load, ours), unpickle)]
    yield "load chunk's model and vocabulary", times[0], "unpickling that pipeline", times[1]


def strings() -> Iterator[Line]:
    """Go from chunk's lists of strings to a model, each side at its setting for a gap of 1e-4."""
    rows, labels = zip(*workloads.chunk_events("train"), strict=True)
    task = workloads.load("chunk")
    exact = fm.LogisticRegression(fit_intercept=False).fit(task.X, task.y)
    goal = exact.result_.objective * (1 + 1e-4)
    peer = next(each for each in peers(task) if each.name == "Cyanure catalyst-miso")
    found = [
        Search("chunk", task, each, keep=each is peer).loosest(goal, 60) for each in (OURS, peer)
    ]
    assert found[0]
    assert found[1]
    model = fm.MaxEntClassifier(tol=OURS.ladder[found[0][0]], fit_intercept=False)
    ours, _ = fastest(partial(model.fit, rows, labels))
    encoding, _ = fastest(
        lambda: DictVectorizer().fit_transform(dict.fromkeys(row, 1) for row in rows)
    )
    fit = Search("chunk", task, peer, keep=True).time(found[1][0], 120).seconds
    yield "chunk's strings to a model", ours, "DictVectorizer and Cyanure", encoding + fit


def threads() -> Iterator[Line]:
    """Compare two threads with one."""
    for name in "chunk", "brown", "fashion", "table":
        task, passes, fits = workloads.load(name), [], []
        for n in 2, 1:
            problem = fm.core.Problem(task.X, task.y, n_threads=n)
            w, out = np.random.default_rng(0).normal(size=(2, problem.size)) / 100
            passes.append(fastest(partial(problem.value_and_gradient, w, out), 7)[0])
            model = fm.LogisticRegression(task.C, n_threads=n)
            fits.append(fastest(partial(model.fit, task.X, task.y), 2)[0])
        yield f"a pass on {name}, two threads", passes[0], "one thread", passes[1]
        yield f"the default fit on {name}, two threads", fits[0], "one thread", fits[1]


def growth() -> str:
    """Multiply the rows, the features or the classes by ten."""

    def cost(n: int, d: int, k: int) -> np.ndarray:
        X, y = zipf_rows(n, d)
        fit = partial(fm.LogisticRegression().fit, X, (X.indices[::20] + y) % k)
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([fastest(fit, 2)[0], peak])

    base = cost(30_000, 30_000, 5)
    larger = {
        "rows": (300_000, 30_000, 5),
        "features": (30_000, 300_000, 5),
        "classes": (30_000, 30_000, 50),
    }
    rows = [[name, *(f"{x:.1f}x" for x in cost(*size) / base)] for name, size in larger.items()]
    return report.table(["ten times the", "time", "memory"], rows)


def main() -> None:
    """Run the parts named on the command line, or all, which rewrites the tables in docs/."""
    parts = {part.__name__: part for part in (small, batches, named, strings, threads)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    chosen = parser.parse_args().parts
    lines = [line for name in chosen or parts for line in parts[name]()]
    if chosen:
        print(report.ratios(lines))
        return
    report.publish_ratios("interfaces", lines)
    print(text := growth())
    report.write_section("growth", text)


if __name__ == "__main__":
    main()
