from ..arrays import Array, Floats
from .links import Link

def new_rows(cost: Floats, squared_norms: Floats) -> Array: ...
def totals(rows: Array) -> tuple[float, float, float, int]: ...

class Steps:
    def __init__(
        self, link: Link, rows: Array, norms: Floats | None, errors: Floats, t: float, bias: Floats
    ) -> None: ...

def recentre(
    w: Floats, centre: Floats, previous: Floats, l2: Floats, t: float, new_t: float, momentum: float
) -> tuple[float, float]: ...
