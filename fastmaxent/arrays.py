"""Array types for annotations, and the allocation of arrays that kernels write to."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike = float) -> Array:
    """Return zeros that are to be added to.

    A page that is read before it is written faults twice, and may be lost as a huge page.
    """
    array = np.zeros(shape, dtype)
    if array.nbytes > 2**16:
        array.reshape(-1)[:: 4096 // array.itemsize] = 0
    return array


def aligned_zeros(size: int, dtype: DTypeLike = float) -> Array:
    """Return `zeros` that start on a cache line, which a vector then never straddles."""
    if size < 256:  # finding the address takes longer than it would save
        return np.zeros(size, dtype)
    spare = zeros(size + 16, dtype)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + size]


def aligned_copy(values: Array) -> Array:
    """Copy a vector to where `aligned_zeros` would be."""
    copy = aligned_zeros(len(values), values.dtype)
    copy[:] = values
    return copy
