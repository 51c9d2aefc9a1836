"""Array types for annotations, and the allocation of arrays that kernels write to."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]


def aligned_zeros(size: int) -> Floats:
    """Return zeros that start on a cache line, which a vector then never straddles."""
    if size < 256:  # finding the address takes longer than it would save
        return np.zeros(size)
    spare = np.zeros(size + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + size]
