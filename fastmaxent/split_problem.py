"""A training problem whose rows are in blocks, on disk or on a cluster."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .arrays import Array, Floats
from .data.blocks import Blocks
from .data.groups import relative_to_chosen
from .data.matrix import Matrix
from .data.pairs import observed_pairs
from .data.responses import Responses
from .data.sparse import SparseMatrix
from .data.split import Block, Split
from .data.sums import Sums
from .problem import Problem


class SplitProblem(Problem):
    """`Problem` for blocks whose values have been checked. No column is dropped or merged.

    Its own matrix and responses only stand in for the blocks: they have a row of zeros for each
    class, with that class's total weight.
    """

    def __init__(self, blocks: Blocks, *arguments: Any, **shape: Any) -> None:
        self._blocks = blocks
        super().__init__(*arguments, **shape)

    def _arrange(self, matrix: Matrix, responses: Responses, raw: bool) -> None:
        self.matrix = matrix
        if self.intercept and not raw:  # any shift is right, and the largest block knows best
            self.shift = self._blocks.total(_propose_shift, combine=_better_informed).shift
        if self.shift is not None or (responses.starts is not None and not raw):
            self._blocks = self._blocks.map(_shifted, self.shift)

    def _observe(self, responses: Responses) -> None:
        super()._observe(responses)
        if self._pairs is not None or len(self._outputs) < responses.k:
            self._blocks = self._blocks.map(_restricted, self._outputs, self._pairs)

    def _observed_pairs(self) -> csr_array:
        return self._blocks.total(_pairs, self._outputs)

    def _sums(self, C: float) -> Sums:
        return Split(self._blocks, super()._sums(C).local)


class _Proposal(NamedTuple):
    n_rows: int
    shift: Floats | None


def _propose_shift(block: Block) -> _Proposal:
    rows = np.flatnonzero(block.responses.weights)
    return _Proposal(len(rows), block.matrix.typical_values(rows))


def _better_informed(a: _Proposal, b: _Proposal) -> _Proposal:
    return max(a, b, key=lambda proposal: (proposal.shift is not None, proposal.n_rows))


def _shifted(block: Block, shift: Floats | None) -> Block:
    matrix, responses, _ = block
    moved = relative_to_chosen(matrix, responses) if shift is None else matrix.minus(shift)
    return Block(moved, responses)


def _restricted(block: Block, outputs: Array, pairs: csr_array | None) -> Block:
    matrix, responses, _ = block
    return Block(matrix, responses.only(outputs), pairs)


def _pairs(block: Block, outputs: Array) -> csr_array:
    assert isinstance(block.matrix, SparseMatrix)
    return observed_pairs(block.matrix, block.responses.only(outputs))
