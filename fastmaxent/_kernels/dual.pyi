from ..arrays import Array, Floats
from .links import Link

def new_rows(cost: Floats, squared_norms: Floats) -> Array: ...
def totals(rows: Array) -> tuple[float, float, float, int]: ...

class Steps:
    def __init__(
        self, link: Link, rows: Array, norms: Floats | None, errors: Floats, t: float, bias: Floats
    ) -> None: ...

def scratch_size(k: int) -> int: ...
def recentre(
    w: Array,
    centre: Floats,
    previous: Floats,
    l2: Floats,
    t: float,
    new_t: float,
    momentum: float,
    sums: Floats,
    first: int,
    last: int,
) -> None: ...
