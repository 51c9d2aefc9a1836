"""Dask's arrays and DataFrames as blocks of rows."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..arrays import Array
from ..extras import require
from .blocks import Blocks, Held, call
from .cluster import OnCluster
from .groups import disjoint_union
from .labels import as_label_array


def to_blocks(X: Any, columns: Mapping[str, Any]) -> tuple[Blocks, dict[str, Blocks]]:
    """Compute X, and arrays that have an entry for each of its rows, in matching blocks.

    They go to the workers of the current client, or with no client into this process's memory.
    """
    require("distributed", "dask")
    from distributed import get_client

    X, aligned = _aligned(X, columns)
    arrays = X, *aligned.values()  # not fused, so that what they share is computed once
    parts = [part for array in arrays for part in array.to_delayed(optimize_graph=False).ravel()]
    n = X.numblocks[0]
    try:
        client = get_client()
    except ValueError:
        values = dask.compute(*parts)
        blocks: list[Blocks] = [Held(values[at : at + n]) for at in range(0, len(parts), n)]
    else:
        futures = client.compute(parts)
        blocks = [OnCluster(client, futures[at : at + n]) for at in range(0, len(parts), n)]
    return blocks[0], dict(zip(aligned, blocks[1:], strict=True))


def map_lazily(
    function: Callable[..., Array], X: Any, columns: Mapping[str, Any], empty: Array
) -> Any:
    """Return the Dask array of function(block of X, **blocks of columns), whose type is `empty`."""
    X, aligned = _aligned(X, columns)
    groups = aligned["groups"].to_delayed().tolist() if "groups" in aligned else []
    checked = dask.delayed(_check_groups)([dask.delayed(np.unique)(part) for part in groups])
    inputs = [dask.delayed(function, traverse=False), None, checked, None]
    inputs += [da.arange(X.numblocks[0], chunks=1), "i", X, "ij"]
    for array in aligned.values():
        inputs += [array, "ik"[: array.ndim]]
    return da.blockwise(
        _apply,
        "ic"[: empty.ndim],
        *inputs,
        new_axes=dict(zip("c", empty.shape[1:], strict=False)),
        align_arrays=False,
        adjust_chunks={"i": X.chunks[0]},
        meta=empty,
        names=list(aligned),
        empty=empty,
    )


def _check_groups(names: list[Array]) -> None:
    if names:
        disjoint_union(*names)


def _apply(function: Any, _: None, *blocks: Any, names: list[str], empty: Array) -> Array:
    number, X, *others = (block[0] if isinstance(block, list) else block for block in blocks)
    predict = partial(function, **dict(zip(names, others, strict=True)))
    return call(predict, int(number[0]), X) if X.shape[0] else empty


def _aligned(X: Any, columns: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Give X and the other arrays whole rows, and the same rows, in each block."""
    X = _as_array(X)
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, but its shape is {X.shape}.")
    given = {name: _as_array(values) for name, values in columns.items()}
    for name in (name for name, array in given.items() if not array.ndim):
        raise ValueError(f"{name} must have an entry for each row of X.")
    lengths_unknown = [np.isnan(array.shape[0]) for array in (X, *given.values())]
    if all(lengths_unknown) and {a.numblocks[0] for a in given.values()} <= {X.numblocks[0]}:
        rows = {}  # they come from one DataFrame; the blocks' lengths are compared later
    else:
        X, given = _measured(X), {name: _measured(array) for name, array in given.items()}
        rows = {0: X.chunks[0]}
        for name, array in given.items():
            if array.shape[:1] != X.shape[:1]:
                raise ValueError(f"X has {X.shape[0]} rows, but {name} has shape {array.shape}.")

    def rechunked(array: Any) -> Any:
        return array.rechunk(dict.fromkeys(range(1, array.ndim), -1) | rows)

    return rechunked(X), {name: rechunked(array) for name, array in given.items()}


def _as_array(values: Any) -> Any:
    if not dask.is_dask_collection(values):
        return da.from_array(as_label_array(values), chunks=-1)
    return values.to_dask_array() if hasattr(values, "to_dask_array") else values


def _measured(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array
