from ..arrays import Array, Floats
from .rows import Rows

def plan(rows: Array, first: int, last: int, number: int, seed: int) -> Array: ...
def coupling(
    X: Rows, rows: Array, picks: Array, t: float, bias: float, steepness: float, zeros: Floats
) -> float: ...
