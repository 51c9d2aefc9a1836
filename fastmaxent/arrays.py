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


def aligned_zeros(size: int) -> Floats:
    """Return `zeros` that start on a cache line, which a vector then never straddles."""
    if size < 256:  # finding the address takes longer than it would save
        return np.zeros(size)
    spare = zeros(size + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + size]
