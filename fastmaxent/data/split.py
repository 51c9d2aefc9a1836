"""Rows that are split among shards, whose results add up."""

from functools import cached_property, partial
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array, Floats
from .blocks import Blocks, Combine, Function, Held, add, combined
from .candidates import CandidateShard
from .classes import ClassShard
from .matrix import Matrix
from .pairs import PairShard
from .responses import Responses
from .shard import Shard
from .sparse import SparseMatrix
from .sums import Errors, Sums

# A block swept alone holds the weights of frequent columns near where they were at its last visit,
# so blocks never come to agree. Mixing this many averages their disagreement away in a few rounds.
_GROUP = 4


class Block(NamedTuple):
    """What a shard is made from. `pairs` is None unless only some pairs have weights."""

    matrix: Matrix
    responses: Responses
    pairs: csr_array | None = None

    def shard(self, intercept: bool, C: float) -> Shard:
        """Return the shard of this block's shape."""
        if self.pairs is not None and isinstance(self.matrix, SparseMatrix):
            return PairShard(self.matrix, self.responses, intercept, C, self.pairs)
        shape = ClassShard if self.responses.starts is None else CandidateShard
        return shape(self.matrix, self.responses, intercept, C)


class _ErrorsAt:
    """Stands for the errors at some parameters, which a shard works out when it needs them."""

    w: Floats

    def __sizeof__(self) -> int:
        return self.w.nbytes


class Split(Sums):
    """The sums of some blocks' shards. `local` has their parameters, and rows of zeros."""

    def __init__(self, blocks: Blocks, local: Shard) -> None:
        self.blocks, self._local = blocks, local
        self.sweeps = ("rows",) if blocks.in_turn else ()
        self.all_pairs, self.intercept, self.C = local.all_pairs, local.intercept, local.C
        self.k, self.n_columns, self.n_weights = local.k, local.n_columns, local.n_weights
        self.n_rows, self.total_cost, self._uniform_loss, work, self._gram_work = self.total(_sizes)
        self.work = blocks.duration(work, self.size)

    @property
    def local(self) -> Shard:
        return self._local

    @property
    def uniform_loss(self) -> float:
        return float(self._uniform_loss)

    @cached_property
    def magnitudes(self) -> Floats:
        return self.total(attrgetter("magnitudes"), combine=np.maximum)

    @cached_property
    def observed(self) -> Floats:
        return self.total(attrgetter("observed"))

    def table(self, parameters: Array) -> Array:
        return self.local.table(parameters)

    def spread(self, by_column: Array) -> Array:
        return self.local.spread(by_column)

    def gram_work(self, m: int) -> float:
        return self.blocks.duration(m * self._gram_work, m * self.n_columns**2)

    def total(self, function: Function, *arguments: Any, combine: Combine = add) -> Any:
        return self.blocks.total(self._on_shards(function), *arguments, combine=combine)

    def map(self, function: Function, *arguments: Any) -> Blocks:
        return self.blocks.map(self._on_shards(function), *arguments)

    def sweep(self, random: np.random.Generator, function: Function, *arguments: Any) -> Any:
        blocks, order = cast(Held, self.blocks), random.permutation(len(self.blocks)).tolist()
        shards = blocks.results(order, self._on_shards(lambda *each: each), arguments, _GROUP)
        present = filter(None, shards)
        return combined(add, map(function, iter(lambda: list(islice(present, _GROUP)), [])))

    def new_errors(self) -> Errors:
        return _ErrorsAt()

    def evaluate(
        self, w: Floats, errors: Errors | None, gradient: Floats | None = None
    ) -> tuple[float, Floats]:
        if errors is not None:
            errors.w = w
        return self._sum("evaluate", w, None)

    def entropy_and_expectations(
        self, errors: Errors, w: Floats | None = None, b: Floats | None = None
    ) -> tuple[float, Floats]:
        return self._sum("entropy_and_expectations", errors, w, b)

    def hessian(self, errors: Errors) -> Floats:
        return self._sum("hessian", errors)

    def hessian_product(self, errors: Errors, v: Floats) -> Floats:
        return self._sum("hessian_product", errors, v)

    def hessian_diagonal(self, errors: Errors) -> Floats:
        return self._sum("hessian_diagonal", errors)

    def _sum(self, method: str, *arguments: Any) -> Any:
        return self.total(getattr(type(self.local), method), *arguments)

    def _on_shards(self, function: Function) -> Function:
        return partial(_on_shard, function, self.intercept, self.C)


def _on_shard(function: Function, intercept: bool, C: float, block: Block, *arguments: Any) -> Any:
    shard = block.shard(intercept, C)
    return function(
        shard, *(shard.errors_at(a.w) if isinstance(a, _ErrorsAt) else a for a in arguments)
    )


def _sizes(shard: Shard) -> tuple[int, float, float, float, float]:
    return shard.n_rows, shard.total_cost, shard.uniform_loss, shard.work, shard.gram_work(1)
