"""Time each way of fitting, at its default settings, on the varied problems.

python -m benchmarks.entrances [problem or way ...]
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, eye, kron
from sklearn.datasets import dump_svmlight_file

import fastmaxent as fm
import fastmaxent.nltk

from . import report, varied
from .timing import seconds_within
from .workloads import CACHE, Workload

_CAP = 30.0  # seconds
_IIS_ITERATIONS = 100


def _estimator(model: Any, name: str, task: Workload) -> Callable[[], object]:
    return partial(model.fit, task.X, task.y, task.weights)


def _iis(name: str, task: Workload) -> Callable[[], object]:
    model = fm.LogisticRegression(solver="iis", max_iter=_IIS_ITERATIONS)
    return partial(model.fit, abs(task.X), task.y, task.weights)


def _command(name: str, task: Workload) -> Callable[[], object]:
    if not (path := CACHE / f"{name}.svm").exists():
        dump_svmlight_file(task.X, task.y, str(path.with_suffix(".part")))
        path.with_suffix(".part").replace(path)
    command = sys.executable, "-m", "fastmaxent", "train", path, path.with_suffix(".fmx")
    return partial(subprocess.run, command, check=True, capture_output=True)


def _nltk(name: str, task: Workload) -> Callable[[], object]:
    """NLTK's features are categories, so a row says only which columns it has."""
    X = csr_matrix(task.X)
    rows = [dict.fromkeys(X.indices[a:b].tolist(), True) for a, b in pairwise(X.indptr)]
    return partial(fastmaxent.nltk.train, list(zip(rows, task.y.tolist(), strict=True)), trace=0)


def _candidates(name: str, task: Workload) -> Callable[[], object]:
    """Write the same model out in full, with a row for each class of each example."""
    n, k = len(task.y), task.y.max() + 1
    F = kron(csr_matrix(task.X), eye(k, format="csr")[:, 1:] if k == 2 else eye(k), "csr")
    chosen = (task.y[:, None] == np.arange(k)) * np.reshape(
        1 if task.weights is None else task.weights, (-1, 1)
    )
    return partial(fm.CandidateModel().fit, F, chosen.ravel(), np.arange(n).repeat(k))


_WAYS: dict[str, Callable[[str, Workload], Callable[[], object]]] = {
    "fit": partial(_estimator, fm.LogisticRegression()),
    "command": _command,
    "NLTK": _nltk,
    "CV": partial(_estimator, fm.LogisticRegressionCV()),
    "L1": partial(_estimator, fm.LogisticRegression(l1_ratio=1)),
    "IIS": _iis,
    "candidates": _candidates,
}


def _row(name: str, ways: list[str]) -> list[str]:
    task, row = varied.load(name), [name]
    for way in ways:
        seconds = seconds_within(partial(_WAYS[way], name, task), _CAP)
        row.append(f"over {_CAP:g} s" if seconds is None else report.duration(seconds))
    print(row, flush=True)
    return row


def main() -> None:
    """Run the problems and ways that are named, or all, which rewrites the table in docs/."""
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=", ".join([*varied.BUILDERS, *_WAYS]))
    chosen = parser.parse_args().names
    problems, ways = (
        [x for x in all_ if x in chosen] or [*all_] for all_ in (varied.BUILDERS, _WAYS)
    )
    rows = [_row(name, ways) for name in problems]
    if not chosen:
        report.write_section("entrances", report.table(["problem", *ways], rows))


if __name__ == "__main__":
    main()
