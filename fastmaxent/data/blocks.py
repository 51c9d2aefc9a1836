"""Data that is held a block of rows at a time, and reached only by running functions on each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array
from .threads import Workers

Function: TypeAlias = Callable[..., Any]
# Joins two results. It may change and return the first if that is a list, set or dict.
Combine: TypeAlias = Callable[[Any, Any], Any]


def add(a: Any, b: Any) -> Any:
    """Add numbers or arrays, join lists, or do so to each member of two tuples."""
    return tuple(map(add, a, b)) if isinstance(a, tuple) else a + b


class Blocks(ABC):
    """The blocks of a data set that was not read into one array. `fit` and `predict` take them.

    A function is called as function(block, *arguments). An argument that is itself Blocks gives
    its matching block. A result that is None is passed over, now and in later calls.
    """

    # Whether functions run in this process and in turn, so that they may change their arguments.
    in_turn: bool

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def map(self, function: Function, *arguments: Any) -> "Blocks":
        """Keep the function's results where the blocks are."""

    @abstractmethod
    def total(self, function: Function, *arguments: Any, combine: Combine = add) -> Any:
        """Combine the function's results in a fixed order."""

    @abstractmethod
    def duration(self, work: float, n_doubles: float) -> float:
        """Estimate the time of a `total` with that much work, and results of that size."""

    @abstractmethod
    def workers(self, own: Workers) -> Workers:
        """Return the threads for one block's work, given those of this process."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.concatenate(self.gather(np.array), dtype=dtype)

    def gather(self, function: Function, *arguments: Any) -> list[Any]:
        """List the function's results."""
        return self.total(partial(_listed, function), *arguments) or []


class Held(Blocks):
    """Blocks in this process's memory."""

    in_turn = True

    def __init__(self, blocks: Iterable[Any]) -> None:
        self._items = list(blocks)

    def __len__(self) -> int:
        return len(self._items)

    def _open(self, number: int) -> Any:
        return self._items[number]

    def map(self, function: Function, *arguments: Any) -> Blocks:
        return Held(self.results(range(len(self)), function, arguments))

    def total(self, function: Function, *arguments: Any, combine: Combine = add) -> Any:
        return combined(combine, self.results(range(len(self)), function, arguments))

    def one_by_one(self) -> Iterator[Any]:
        """Yield the blocks."""
        return map(self._open, range(len(self)))

    def duration(self, work: float, n_doubles: float) -> float:
        return work + 25 * n_doubles * len(self)

    def workers(self, own: Workers) -> Workers:
        return own

    def results(
        self, order: Sequence[int], function: Function, arguments: Sequence[Any], ahead: int = 1
    ) -> Iterator[Any]:
        """Yield the results on the blocks in this order, fetching at most that many ahead."""
        for number in order:
            yield call(function, number, *self._inputs(number, arguments))

    def _inputs(self, number: int, arguments: Sequence[Any]) -> list[Any]:
        return [a._open(number) if isinstance(a, Held) else a for a in (self, *arguments)]


def call(function: Function, number: int, block: Any, *arguments: Any) -> Any:
    """Call a function on a block. A message about its rows says which block they are in."""
    try:
        return None if block is None else function(block, *arguments)
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise ValueError(f"In block {number}: {error}") from error


def combined(combine: Combine, results: Iterable[Any]) -> Any:
    """Combine results from the left, leaving out those that are None."""
    total = None
    for result in results:
        if result is not None:
            total = result if total is None else combine(total, result)
    return total


def each(data: Any, function: Function, *arguments: Any) -> Any:
    """Apply a function to data that is whole, or to each of its blocks."""
    whole = not isinstance(data, Blocks)
    return function(data, *arguments) if whole else data.map(function, *arguments)


def total(data: Any, function: Function, *arguments: Any, combine: Combine = add) -> Any:
    """Apply a function to data that is whole, or combine its results on the blocks."""
    if isinstance(data, Blocks):
        return data.total(function, *arguments, combine=combine)
    return function(data, *arguments)


def _listed(function: Function, *arguments: Any) -> list[Any]:
    result = function(*arguments)
    return [] if result is None else [result]
