from ..arrays import Array, Floats
from .sparse import SparseRows

def solve_at_one_level(
    gradient: Floats,
    observed: Floats,
    l2: Floats,
    level: float,
    w: Floats,
    out: Floats,
    first: int,
    last: int,
) -> None: ...
def solve_by_columns(
    columns: SparseRows,
    starts: Array,
    outputs: Array,
    places: Array,
    mass: Floats,
    bins: Array,
    levels: Floats,
    observed: Floats,
    l2: Floats,
    w: Floats,
    out: Floats,
    first: int,
    last: int,
) -> None: ...
