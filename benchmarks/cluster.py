"""Race dask-ml on one local cluster, and measure the cost of a round.

python -m benchmarks.cluster
"""

import logging
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import psutil
from dask_ml.linear_model import LogisticRegression
from distributed import Client, wait
from scipy.optimize import minimize

import fastmaxent as fm
from fastmaxent.data.lazy import to_blocks

from . import report, workloads
from .contestants import TOLERANCES, fitting
from .timing import fastest, objective
from .workloads import Workload

_BLOCKS = 8
_CAP = 60.0  # seconds


def _persisted(array: Any) -> Any:
    rows = -(-len(array) // _BLOCKS)
    lazy = da.from_array(array, (rows, *array.shape[1:]), name=False).persist()
    wait(lazy)
    return lazy


def _race(name: str, task: Workload) -> Iterator[report.Line]:
    """Time each solver at its loosest setting within 1e-4, with no intercept."""
    exact = fm.LogisticRegression(task.C, tol=1e-9, fit_intercept=False).fit(task.X, task.y)
    goal = objective(task, (exact.coef_, 0.0)) * (1 + 1e-4)
    X, y = _persisted(task.X), _persisted(task.y)

    def first_within(models: Iterator[Any], cap: float) -> tuple[float, bool]:
        for model in models:
            seconds, weights = fastest(fitting(model, X, y), 1)
            if objective(task, weights) <= goal:
                again = fastest(fitting(model, X, y), 1)[0] if seconds < 5 else seconds
                return min(seconds, again), True
            if seconds > cap / 2:
                break
        return seconds, False

    make = partial(fm.LogisticRegression, task.C, fit_intercept=False)
    ours, _ = first_within((make(tol=tol) for tol in TOLERANCES[8::2]), np.inf)
    cap = _CAP
    for solver, least in (
        ("lbfgs", _lbfgs_iterations(task, goal)),
        ("admm", 1),
        ("proximal_grad", 20),
    ):
        options = {"C": task.C, "solver": solver, "tol": 0, "fit_intercept": False}
        models = (
            LogisticRegression(max_iter=n, solver_kwargs={"normalize": False}, **options)
            for n in sorted(
                {round(least * (1.1 if solver == "lbfgs" else 2) ** i) for i in range(9)}
            )
        )
        seconds, there = first_within(models, cap)
        cap = min(cap, seconds) if there else cap
        yield name, ours, f"dask-ml {solver}" + ("" if there else ", not there at"), seconds


def _lbfgs_iterations(task: Workload, goal: float) -> int:
    """Count the iterations of SciPy's L-BFGS-B, which dask-ml's lbfgs calls, in this process."""
    problem = fm.core.Problem(task.X, task.y, C=task.C)

    def stop_at_goal(intermediate_result: Any) -> None:
        if intermediate_result.fun <= goal:
            raise StopIteration

    start = np.zeros(problem.size)
    options: dict[str, Any] = {"jac": True, "method": "L-BFGS-B", "callback": stop_at_goal}
    return int(minimize(problem.value_and_gradient, start, tol=0, **options).nit)


def _echo(block: Any, w: np.ndarray) -> np.ndarray:
    return w + 1


def _round(n_blocks: int, n_weights: int) -> list[str]:
    """Time a round that does no work on the rows, and count the bytes that it sends."""
    rows = 5 * n_weights  # Dask would move blocks that were smaller than the weights
    blocks, _ = to_blocks(da.random.random((n_blocks * rows, 1), chunks=rows), {})
    blocks.total(len)
    w, repeats = np.random.default_rng(0).random(n_weights), 10 if n_weights < 10**6 else 4
    before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    seconds, _ = fastest(partial(blocks.total, _echo, w), repeats)
    sent = (psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before) / repeats
    return [f"{len(blocks)}", f"{n_weights:,}", f"{1e3 * seconds:.0f} ms", f"{sent / 1e6:.3g} MB"]


def main() -> None:
    """Run both parts, and rewrite their tables in docs/."""
    warnings.simplefilter("ignore")
    with Client(
        n_workers=2, threads_per_worker=1, dashboard_address=None, silence_logs=logging.ERROR
    ):
        rows = [
            _round(n, n_weights)
            for n, n_weights in ((2, 100), (8, 100), (64, 100), (2, 10**6), (8, 10**6))
        ]
        print(text := report.table(["blocks", "weights", "time of a round", "bytes sent"], rows))
        report.write_section("round", text)
        table = workloads.load("table")
        table = replace(table, X=(table.X - table.X.mean(axis=0)) / table.X.std(axis=0))
        fashion = workloads.load("fashion")
        tasks = {
            "table, standardised": table,
            "fashion, shirts or not": replace(fashion, y=(fashion.y == 6).astype(int)),
        }
        report.publish_ratios("dask", [line for pair in tasks.items() for line in _race(*pair)])


if __name__ == "__main__":
    main()
