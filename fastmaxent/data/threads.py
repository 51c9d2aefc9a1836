"""Running kernels on several threads, repeatably and interruptibly."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from itertools import pairwise
from numbers import Integral
from typing import Self, TypeAlias, TypeVar

import numpy as np

from .._kernels.team import Team
from ..arrays import Array
from .machine import default_threads

# Work is counted in multiply-adds on dense data, of which a thread does some ten a nanosecond.
_WORK_FOR_A_THREAD = 2e6  # less would not repay the hand-over
_WORK_FOR_A_CALL = 2e8  # Ctrl-C is noticed only between calls

T = TypeVar("T")
Kernel: TypeAlias = Callable[[int, int], float | None]
TeamKernel: TypeAlias = Callable[[Team, int, int, int], None]  # team, member, first, last
Span: TypeAlias = tuple[int, int]


def even_spans(first: int, last: int, n: int) -> list[Span]:
    """Cut a range into n nearly equal ones."""
    if n == 1:
        return [(first, last)]
    return list(pairwise(first + (last - first) * i // n for i in range(n + 1)))


def balanced_spans(starts: Array, n: int) -> list[Span]:
    """Cut items into n spans of about equal size, given the offset at which each item starts."""
    shares = np.array([int(starts[-1]) * i // n for i in range(1, n)], starts.dtype)
    return list(pairwise([0, *starts.searchsorted(shares).tolist(), len(starts) - 1]))


class Workers:
    """The threads of one fit or prediction. They start on first need and end with the block.

    Outside a `with` block they end with each `run`. So a later fork inherits no lock and no pool.
    """

    def __init__(self, n_threads: int | None = None) -> None:
        if n_threads is not None and not (
            isinstance(n_threads, Integral) and (n_threads >= 1 or n_threads == -1)
        ):
            raise ValueError(
                f"n_threads must be None, -1 or a positive integer, not {n_threads!r}."
            )
        self._requested = None if n_threads == -1 else n_threads
        self._pool: ThreadPoolExecutor | None = None
        self._closed, self._is_team = [False], False  # in a list, for teams to share
        self._entered = False

    def __reduce__(self) -> tuple[type[Self], tuple[int | None]]:
        return type(self), (self._requested,)

    def __enter__(self) -> Self:
        self._entered = True
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._is_team:
            self._closed[0] = True
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    @cached_property
    def count(self) -> int:
        """The most threads that will run at once."""
        return self._requested or default_threads()

    def team(self, n_teams: int) -> "Workers":
        """Return one of n equal shares of the threads. Its work stops when this block ends."""
        team = Workers(self.count // n_teams)
        team._closed, team._is_team = self._closed, True
        return team

    def share(self, work: float) -> int:
        """Return how many threads that much work can keep busy."""
        wanted = int(work / _WORK_FOR_A_THREAD)
        return min(wanted, self.count) if wanted > 1 else 1

    def run(self, kernels: Sequence[Kernel], spans: Sequence[Span], work: float) -> float:
        """Call each kernel over its span, a thread each; add up the results in a fixed order."""
        if len(spans) == 1:
            return self._run_in_pieces(kernels[0], spans[0], 1 + int(work / _WORK_FOR_A_CALL))
        calls = 1 + int(work / len(spans) / _WORK_FOR_A_CALL)
        with self._threads() as workers:
            tasks = zip(kernels, spans, strict=True)
            return sum(
                workers._at_once([partial(workers._run_in_pieces, *task, calls) for task in tasks])
            )

    def map(self, kernel: Kernel, n: int, work: float) -> float:
        """Call one kernel over range(n), shared evenly among the threads."""
        if work < _WORK_FOR_A_THREAD and not self._closed[0]:
            return (kernel(0, n) if n else None) or 0.0
        spans = even_spans(0, n, self.share(work))
        return self.run([kernel] * len(spans), spans, work)

    def in_step(self, kernel: TeamKernel, size: int, n: int, work: float) -> None:
        """Call a kernel over range(n) on that many threads at once, which meet as they go."""

        def take_part(team: Team, member: int, first: int, last: int) -> None:
            try:
                kernel(team, member, first, last)
            except BaseException:
                team.abandon()
                raise

        def together(first: int, last: int) -> None:
            team = Team(size)
            try:
                workers._at_once([partial(take_part, team, m, first, last) for m in range(size)])
            finally:  # Ctrl-C may come before this thread takes its part
                team.abandon()

        with self._threads() as workers:
            workers._run_in_pieces(together, (0, n), 1 + int(work / size / _WORK_FOR_A_CALL))

    def _threads(self) -> AbstractContextManager["Workers"]:
        return nullcontext(self) if self._entered or self._closed[0] else Workers(self.count)

    def _at_once(self, tasks: list[Callable[[], T]]) -> list[T]:
        if len(tasks) == 1:
            return [tasks[0]()]
        self._pool = self._pool or ThreadPoolExecutor(self.count - 1, "fastmaxent")
        futures = [self._pool.submit(task) for task in tasks[1:]]
        # One that has not started runs here, as this thread may be the one that it is waiting for.
        others = zip(tasks[1:], futures, strict=True)
        return [tasks[0](), *(task() if job.cancel() else job.result() for task, job in others)]

    def _run_in_pieces(self, kernel: Kernel, span: Span, calls: int) -> float:
        total = 0.0
        for first, last in [span] if calls == 1 else even_spans(*span, calls):
            if self._closed[0]:
                raise CancelledError
            if first < last:
                total += kernel(first, last) or 0.0
        return total
