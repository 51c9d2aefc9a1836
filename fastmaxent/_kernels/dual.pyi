from ..arrays import Array, Floats
from .links import Link
from .rows import Rows

def new_rows(cost: Floats, squared_norms: Floats) -> Array: ...
def totals(rows: Array) -> tuple[float, float, float, int]: ...

class Tour:
    n_turns: int
    def __init__(
        self,
        X: Rows,
        pushed: Rows,
        link: Link,
        rows: Array,
        norms: Floats | None,
        errors: Floats,
        order: Array,
    ) -> None: ...

class BatchedTour(Tour): ...

def sweep(
    tours: list[Tour], w: Floats, b: Floats, t: float, bias: Floats, first: int, last: int
) -> None: ...
def plan(rows: Array, number: int, seed: int) -> Array: ...
def recentre(
    w: Floats,
    centre: Floats,
    previous: Floats,
    damping: Floats,
    l2: Floats,
    t: float,
    new_t: float,
    momentum: float,
) -> tuple[float, float]: ...
