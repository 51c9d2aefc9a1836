"""Blocks on the workers of a Dask cluster.

Every block is the result of a task, and a round keeps no state. So Dask computes again whatever a
dead worker held, and may hand blocks to a new one.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from uuid import uuid4

import dask
from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef

from .blocks import Blocks, Combine, Function, add, call, combined
from .threads import Workers

_FAN_IN = 8
_LARGEST_INLINE = 2**16  # bytes of arguments that each task may carry for itself
# In the units of `Workers`, the time of a round, of each task in it, and of moving one double.
_ROUND, _TASK, _DOUBLE = 1.5e8, 1e7, 150


class _Call:
    """A function and its arguments, with gaps for blocks. Dask does not look inside it."""

    def __init__(self, function: Function, arguments: Sequence[Any]) -> None:
        self.function = function
        self.gaps = [i for i, argument in enumerate(arguments) if isinstance(argument, Blocks)]
        self.arguments = [None if i in self.gaps else a for i, a in enumerate(arguments)]

    def __sizeof__(self) -> int:
        return int(sizeof(self.arguments))

    def run(self, number: int, block: Any, *others: Any) -> Any:
        arguments = list(self.arguments)
        for gap, other in zip(self.gaps, others, strict=True):
            arguments[gap] = other
        return call(self.function, number, block, *arguments)

    def itself(self) -> "_Call":
        return self


class OnCluster(Blocks):
    """A future for each block."""

    in_turn = False

    def __init__(self, client: Any, futures: Sequence[Any]) -> None:
        self.client, self.futures = client, futures

    def __len__(self) -> int:
        return len(self.futures)

    def map(self, function: Function, *arguments: Any) -> Blocks:
        graph, keys = self._tasks("block", function, arguments)
        with talking_to_dask():
            return OnCluster(self.client, self.client.get(graph, keys, sync=False))

    def total(self, function: Function, *arguments: Any, combine: Combine = add) -> Any:
        graph, keys = self._tasks("part", function, arguments)
        while len(keys) > 1:
            groups = [keys[at : at + _FAN_IN] for at in range(0, len(keys), _FAN_IN)]
            keys = _new_keys("sum", len(groups))
            for key, group in zip(keys, groups, strict=True):
                graph[key] = Task(key, _combine, combine, *map(TaskRef, group))
        with talking_to_dask():
            return self.client.get(graph, keys[0])

    def duration(self, work: float, n_doubles: float) -> float:
        return work / self._abreast + _ROUND + len(self) * (_TASK + _DOUBLE * n_doubles)

    def workers(self, own: Workers) -> Workers:
        return Workers(1)  # Dask's own threads take a block each

    @cached_property
    def _abreast(self) -> int:
        return max(1, min(len(self), sum(self.client.nthreads().values())))

    def _tasks(
        self, name: str, function: Function, arguments: Sequence[Any]
    ) -> tuple[dict[Any, Any], list[Any]]:
        shared: Any = _Call(function, arguments)
        columns = [self.futures, *(arguments[gap].futures for gap in shared.gaps)]
        graph, keys = {}, _new_keys(name, len(self))
        if sizeof(shared) > _LARGEST_INLINE:  # sent once, and then from worker to worker
            (key,) = _new_keys("weights", 1)
            graph[key], shared = Task(key, shared.itself), TaskRef(key)
        for key, *blocks in zip(keys, *columns, strict=True):
            inputs = (TaskRef(block.key) for block in blocks)
            graph[key] = Task(key, _Call.run, shared, key[1], *inputs)
        return graph, keys


def _new_keys(name: str, n: int) -> list[Any]:
    name = f"fastmaxent-{name}-{uuid4().hex}"
    return [(name, number) for number in range(n)]


def _combine(combine: Combine, *results: Any) -> Any:
    return combined(combine, results)


@contextmanager
def talking_to_dask() -> Iterator[None]:
    """Report a lost cluster as an OSError, and keep Dask from advising `scatter`.

    Weights travel in tasks so that they cannot be lost.
    """
    from distributed import KilledWorker

    try:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": 2**62}):
            yield
    except KilledWorker as error:
        raise OSError(
            "Each worker that took one block died, perhaps for lack of memory. Use smaller blocks."
        ) from error
    except CancelledError as error:
        reason = str(error).partition("\n")[0]
        raise ConnectionError(f"The cluster or a block on it was lost: {reason}") from error
