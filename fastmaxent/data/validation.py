"""From what users pass to arrays that the kernels can trust."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from ..arrays import Array, Floats
from .dense import DenseMatrix
from .matrix import LARGEST_VALUE, Matrix
from .sparse import SparseMatrix, as_csr
from .threads import Workers

_FLOATS = np.dtype(np.float64), np.dtype(np.float32)


class NoWeight(ValueError):
    """No row counts. That is an error in a data set, but not in one block of it."""


class SoundRows(NamedTuple):
    """CSR arrays that this package made. Checking them would take longer than scoring a row."""

    data: Floats
    indices: Array
    indptr: Array
    width: int

    def tocsr(self) -> csr_array:
        """Return them as SciPy's."""
        return as_csr(*self)


def as_matrix(X: Any, workers: Workers) -> Matrix:
    """Wrap an array or SciPy sparse matrix, converting it only if the kernels cannot read it.

    This checks the structure. Values are checked by `Matrix.checked`, or through the scores.
    """
    if type(X) is SoundRows:
        _check_shape((len(X.indptr) - 1, X.width))
        return SparseMatrix(*X, workers)
    if isinstance(X, np.ndarray) or not issparse(X):
        array = np.asarray(X)
        _check_shape(array.shape)
        if array is not X and np.ma.is_masked(X):
            row, column = np.argwhere(X.mask)[0]
            raise ValueError(f"X is masked at row {row}, column {column}. Drop or impute it.")
        return DenseMatrix(_as_floats(array, "X"), workers)
    _check_shape(X.shape)
    if X.format != "csr":
        _check_before_conversion(X)
        X = X.tocsr()
    indptr, indices = _check_compressed(X, X.shape, "row", "column")
    return SparseMatrix(
        _as_floats(X.data[: len(indices)], "X"), indices, indptr, X.shape[1], workers
    )


def as_row_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> Floats:
    """Return one finite, non-negative weight for each row, not all zero. None means all 1."""
    if weights is None:
        return np.ones(n_rows)
    array = as_row_values(
        np.full(n_rows, weights) if np.isscalar(weights) else weights, (n_rows,), name, least=0
    )
    if not array.any():
        raise NoWeight(f"{name} is zero in every row; at least one must be positive.")
    return array


def as_offset(offset: Any, n_rows: int, k: int) -> Floats | None:
    """Return numbers to add to the scores, with shape (n_rows, k)."""
    if offset is None:
        return None
    if k == 2 and np.ndim(offset) == 1:  # to the log-odds
        return as_row_values(offset, (n_rows,), "offset")[:, None] * [0.0, 1.0]
    shape = (n_rows,) if k == 1 and np.ndim(offset) != 2 else (n_rows, k)
    return as_row_values(offset, shape, "offset").reshape(n_rows, k)


def as_row_values(values: Any, shape: tuple[int, ...], name: str, least: float = -np.inf) -> Floats:
    """Return a contiguous float64 array of this shape, whose values are finite and not too low."""
    array = _as_floats(np.asarray(values), name).astype(float, copy=False)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but {shape[0]} rows need {shape}.")
    valid = (np.abs(array) <= LARGEST_VALUE) & (array >= least)
    if not valid.all():
        at = tuple(np.argwhere(~valid)[0])
        limits = f"from {max(least, -LARGEST_VALUE):g} to {LARGEST_VALUE:g}"
        raise ValueError(f"{name} is {array[at]} at row {at[0]}; it must be a number {limits}.")
    return array


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) == 2 and all(shape):
        return
    if len(shape) != 2:
        raise ValueError(
            f"X must have two dimensions, but its shape is {shape}. Reshape your data with "
            "X.reshape(-1, 1) if it has one feature, or X.reshape(1, -1) if it is one row."
        )
    for size, noun in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")


def _as_floats(array: Array, name: str) -> Array:
    """Return contiguous, aligned float32 or float64; float32 wherever that loses nothing."""
    if array.dtype in _FLOATS and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}.")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} has dtype {array.dtype}; convert times to numbers.")
    dtype = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    try:
        return array.astype(dtype, order="C")
    except ValueError as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None


def _as_indices(array: Array, name: str) -> Array:
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise ValueError(f"X's {name} must be a one-dimensional array of integers.")
    return np.require(array, np.int32 if array.dtype == np.int32 else np.int64, ["C", "A"])


def _first_outside(indices: Array, size: int) -> int | None:
    unsigned = indices.view(f"u{indices.itemsize}")  # negative indices become huge
    limit = min(size, 2 ** (8 * indices.itemsize - 1))
    return None if int(unsigned.max(initial=0)) < limit else int((unsigned >= limit).argmax())


def _check_compressed(
    X: Any, shape: tuple[int, int], major: str, minor: str
) -> tuple[Array, Array]:
    """Return the `indptr` of a CSR, CSC or BSR matrix, and the `indices` that it covers."""
    indptr, indices = _as_indices(X.indptr, "indptr"), _as_indices(X.indices, "indices")
    if len(indptr) != shape[0] + 1 or indptr[0] != 0:
        raise ValueError(f"X's indptr must start at 0 and have {shape[0] + 1} entries.")
    falling = indptr[1:] < indptr[:-1]
    if falling.any():
        raise ValueError(f"X's indptr falls at {major} {falling.argmax()}.")
    if indptr[-1] > min(len(indices), len(X.data)):
        raise ValueError(f"X's indptr ends at {indptr[-1]}, past the end of its indices or data.")
    indices = indices[: indptr[-1]]
    if (at := _first_outside(indices, shape[1])) is not None:
        raise ValueError(
            f"X has {minor} index {indices[at]} in {major} {indptr.searchsorted(at, 'right') - 1}, "
            f"but only {shape[1]} {minor}s."
        )
    return indptr, indices


def _check_before_conversion(X: Any) -> None:
    """Check the indices that SciPy's conversions would follow blindly."""
    if X.format == "csc":
        _check_compressed(X, X.shape[::-1], "column", "row")
    elif X.format == "bsr":
        blocks = X.shape[0] // X.blocksize[0], X.shape[1] // X.blocksize[1]
        _check_compressed(X, blocks, "block row", "block column")
    elif X.format == "coo":
        for indices, size, axis in (X.row, X.shape[0], "row"), (X.col, X.shape[1], "column"):
            if (at := _first_outside(_as_indices(indices, f"{axis} indices"), size)) is not None:
                raise ValueError(f"X has {axis} index {indices[at]}, but only {size} {axis}s.")
