"""Timing one fit in a process of its own, and finding a solver's best setting."""

import json
import logging
import multiprocessing
import os
import warnings
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from .contestants import Contestant, Weights
from .workloads import CACHE, Workload

# A fit is repeated while the runs total less than this, and its best time counts.
_SECONDS_TO_REPEAT = 4.0
_MOST_OF = 2 / 3


class Run(NamedTuple):
    """A fit's time and objective. One that ran out of time or failed has an infinite objective."""

    seconds: float
    objective: float


def fastest(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """Return the least time of some runs in this process, and the last one's result."""
    times = []
    for _ in range(repeats):
        began, result = perf_counter(), work()
        times.append(perf_counter() - began)
    return min(times), result


def objective(task: Workload, weights: Weights) -> float:
    """Compute F with NumPy and SciPy alone."""
    coef = np.asarray(weights[0], float)
    scores = task.X @ coef.T + weights[1]
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    losses = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), task.y]
    losses *= 1 if task.weights is None else task.weights
    penalty = task.l1_ratio * abs(coef).sum() + (1 - task.l1_ratio) * (coef**2).sum() / 2
    return float(task.C * losses.sum() + penalty)


def timed(
    task: Workload, prepare: Callable[[], Callable[[], Weights]], cap: float, repeats: int
) -> Run:
    """Time a fit in a forked process, which is killed if a run takes over `cap` seconds."""
    return _forked(partial(objective, task), prepare, cap, repeats)


def seconds_within(prepare: Callable[[], Callable[[], object]], cap: float) -> float | None:
    """Time any call in that way; None if it takes over `cap` seconds."""
    run = _forked(lambda result: 0.0, prepare, cap, repeats=2)
    if run.seconds == np.inf:
        raise RuntimeError("The call failed.")
    return None if run.objective else run.seconds


def _forked(
    judge: Callable[[Any], float],
    prepare: Callable[[], Callable[[], Any]],
    cap: float,
    repeats: int,
) -> Run:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_child, args=(judge, prepare, repeats, sender)
    )
    child.start()
    sender.close()
    try:
        while isinstance(message := receiver.recv(), str):
            if message == "started" and not receiver.poll(cap):
                return Run(cap, np.inf)
        return message
    except EOFError:
        return Run(np.inf, np.inf)
    finally:
        child.kill()
        child.join()


def _child(
    judge: Callable[[Any], float],
    prepare: Callable[[], Callable[[], Any]],
    repeats: int,
    out: Connection,
) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    fit, times = prepare(), list[float]()
    while len(times) < repeats and sum(times) < _SECONDS_TO_REPEAT:
        out.send("started")
        began = perf_counter()
        weights = fit()
        times.append(perf_counter() - began)
        out.send("finished")
    out.send(Run(min(times), judge(weights)))


class Search:
    """One contestant's runs on one workload. A peer's are kept on disk, as they take long."""

    def __init__(self, name: str, task: Workload, contestant: Contestant, keep: bool) -> None:
        self.task, self.contestant = task, contestant
        self._path = CACHE / f"{name} {contestant.name}.json" if keep else None
        saved = json.loads(self._path.read_text()) if self._path and self._path.exists() else {}
        self._runs = {int(rung): Run(*run) for rung, run in saved.items()}

    def time(self, rung: int, cap: float, repeats: int = 1) -> Run:
        """Time one setting afresh."""
        setting = self.contestant.ladder[rung]
        return timed(self.task, lambda: self.contestant.prepare(self.task, setting), cap, repeats)

    def loosest(self, goal: float, cap: float) -> tuple[int, float] | None:
        """Search for the first setting whose objective reaches the goal within `cap` seconds.

        Return its place on the ladder and its time. The search ends early if a setting falls short
        after most of that time.
        """
        low, high = -1, len(self.contestant.ladder)
        while high - low > 1:
            rung = min(low + 6, (low + high) // 2)
            run = self._recall(rung, cap)
            if run.objective <= goal or run.seconds == np.inf:
                high = rung
            elif run.seconds > _MOST_OF * cap:
                break
            else:
                low = rung
        found = self._runs.get(high)
        return (
            (high, found.seconds)
            if found and found.objective <= goal and found.seconds < cap
            else None
        )

    def _recall(self, rung: int, cap: float) -> Run:
        known = self._runs.get(rung)
        if known is None or (known.objective == np.inf and known.seconds < _MOST_OF * cap):
            self._runs[rung] = self.time(rung, cap)
            if self._path:
                self._path.write_text(json.dumps(self._runs))
        run = self._runs[rung]
        return run if run.objective < np.inf else Run(np.inf, np.inf)
