"""Reading the arguments of `fit` when X is a Dask collection, or blocks on disk."""

from collections.abc import Callable, Mapping
from functools import wraps
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from ..arrays import Array
from ..data.blocks import Blocks
from ..data.groups import Groups, disjoint_union
from ..data.labels import class_factors, class_responses, weighed
from ..data.matrix import Matrix
from ..data.responses import Responses
from ..data.split import Block
from ..data.threads import Workers
from ..data.validation import NoWeight, as_matrix, as_offset, as_row_weights
from ..features import EncodedRows

Encode = Callable[[Any], tuple[Array, Array]]


class SplitRows(NamedTuple):
    """Validated blocks, and the rows that stand in for them in a `SplitProblem`."""

    blocks: Blocks
    matrix: Matrix
    responses: Responses


def is_split(X: Any) -> bool:
    """Tell whether X comes in blocks."""
    return hasattr(type(X), "__dask_graph__") or isinstance(X, Blocks)


def header(X: Any) -> Any:
    """Return what scikit-learn should read X's column names from."""
    return X._meta if hasattr(type(X), "to_dask_array") else X


def class_blocks(
    workers: Workers,
    X: Any,
    data: Mapping[str, Any],
    encode: Encode,
    class_weight: Any,
    softmax: bool,
) -> tuple[SplitRows, Array]:
    """Read the arguments of a classifier's `fit`, y included; also return the classes."""
    X, (y, weights, offset) = as_blocks(X, data, "y", "sample_weight", "offset")
    outlines, found = zip(*_nonempty(X.gather(_outline_and_classes, y, encode)), strict=True)
    classes, storage = encode(np.concatenate(found))[0], _storage(outlines, X.workers(workers))
    blocks = X.map(_class_block, y, weights, offset, storage, encode, classes, softmax)
    if (totals := blocks.total(_class_weights)) is None:
        raise ValueError("sample_weight is zero in every row; at least one must be positive.")
    factors, n = class_factors(class_weight, classes, totals), len(classes)
    if class_weight is not None:
        blocks = blocks.map(_weighed, factors)
    responses = class_responses(np.arange(n, dtype=np.int32), n, totals[:n] * factors, softmax)
    if offset is not None:
        responses = responses.with_offset(np.zeros((n, responses.k)))
    return SplitRows(blocks, storage.zeros(n, workers), responses), classes


def candidate_blocks(workers: Workers, X: Any, data: Mapping[str, Any]) -> SplitRows:
    """Read the arguments of `CandidateModel.fit`, y included."""
    X, (y, weights, offset, groups) = as_blocks(X, data, "y", "sample_weight", "offset", "groups")
    storage = _storage(_nonempty(X.gather(_outline)), X.workers(workers))
    blocks = X.map(_candidate_block, y, weights, offset, groups, storage)
    if (total := blocks.total(_total_weight)) is None:
        raise ValueError("No example has both a choice and two or more candidates.")
    check_groups(groups)
    responses = Groups([0, 0], 2).responses([total, 0], offset=None if offset is None else [0, 0])
    return SplitRows(blocks, storage.zeros(2, workers), responses)


def as_blocks(X: Any, data: Mapping[str, Any], *names: str) -> tuple[Blocks, list[Any]]:
    """Return X and the named arguments as blocks. None and single numbers stay as they are."""
    by_row = {name: v for name, v in data.items() if v is not None and not np.isscalar(v)}
    if not isinstance(X, Blocks):
        from ..data.lazy import to_blocks

        X, by_row = to_blocks(X, by_row)
    for name, values in by_row.items():
        if not (
            isinstance(values, Blocks) and (len(values), values.in_turn) == (len(X), X.in_turn)
        ):
            raise ValueError(f"X is in {len(X)} blocks, so {name} must be too, in the same place.")
    return X, [by_row.get(name, data.get(name)) for name in names]


class _Storage(NamedTuple):
    """How every block is to be held, since all must put the weights in one order."""

    sparse: bool
    width: int
    workers: Workers

    def matrix(self, X: Any) -> Matrix:
        return as_matrix(csr_array(X) if self.sparse and not issparse(X) else X, self.workers)

    def zeros(self, n_rows: int, workers: Workers) -> Matrix:
        return as_matrix((csr_array if self.sparse else np.zeros)((n_rows, self.width)), workers)


def _outline(X: Any) -> tuple[bool, int] | None:
    if isinstance(X, EncodedRows):
        raise ValueError("X has named features, so it is for MaxEntClassifier.")
    return (issparse(X), X.shape[1]) if X.shape[0] else None


def _outline_and_classes(X: Any, y: Any, encode: Encode) -> tuple[Any, Array] | None:
    return (outline := _outline(X)) and (outline, encode(y)[0])


def _nonempty(results: list[Any]) -> list[Any]:
    if not results:
        raise ValueError("X has no rows.")
    return results


def _storage(outlines: Any, workers: Workers) -> _Storage:
    sparse, widths = zip(*outlines, strict=True)
    if len(set(widths)) > 1:
        raise ValueError(f"X has blocks of {min(widths)} and of {max(widths)} columns.")
    return _Storage(any(sparse), widths[0], workers)


def _block_with_any_weight(make: Callable[..., Block]) -> Callable[..., Block | None]:
    @wraps(make)
    def made(X: Any, *arguments: Any) -> Block | None:
        try:
            block = make(X, *arguments) if X.shape[0] else None
        except NoWeight:
            return None
        return block if block and block.responses.weights.any() else None

    return made


@_block_with_any_weight
def _class_block(
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    storage: _Storage,
    encode: Encode,
    classes: Array,
    softmax: bool,
) -> Block:
    matrix, (own, outcomes) = storage.matrix(X).checked(), encode(y)
    if outcomes.ndim == 1:
        place = {label: c for c, label in enumerate(classes.tolist())}
        outcomes = np.array([place[label] for label in own.tolist()], np.int32)[outcomes]
    weights = as_row_weights(sample_weight, matrix.shape[0])
    responses = class_responses(outcomes, len(classes), weights, softmax)
    return Block(matrix, responses.with_offset(as_offset(offset, len(weights), responses.k)))


@_block_with_any_weight
def _candidate_block(
    X: Any, y: Any, sample_weight: Any, offset: Any, groups: Any, storage: _Storage
) -> Block:
    return Block(
        *Groups(groups, X.shape[0]).arrange(storage.matrix(X).checked(), y, sample_weight, offset)
    )


def _class_weights(block: Block) -> Array:
    return block.responses.class_weights


def _total_weight(block: Block) -> float:
    return float(block.responses.weights.sum())


def _weighed(block: Block, factors: Array) -> Block | None:
    responses = weighed(block.responses, factors)
    return Block(block.matrix, responses) if responses.weights.any() else None


def check_groups(groups: Blocks) -> None:
    """Refuse an example that is in two blocks. Names travel only if their ranges overlap."""
    ranges = sorted(groups.gather(_name_range))
    if any(a[1] >= b[0] for a, b in pairwise(ranges)):
        groups.total(np.unique, combine=disjoint_union)


def _name_range(names: Array) -> list[Any] | None:
    return np.unique(names)[[0, -1]].tolist() if len(names) else None
