from ..arrays import Array, Floats
from .sparse import SparseRows

def mark(X: SparseRows, marks: Array, first: int, last: int) -> None: ...
def running_counts(words: Array, before: Array) -> int: ...
def fold(
    X: SparseRows,
    shared: Array,
    n_shared: int,
    data: Floats,
    indices: Array,
    starts: Array,
    written: Array,
    first: int,
    last: int,
) -> None: ...
def unfold(
    X: SparseRows, shared: Array, by_row: Floats, out: Floats, first: int, last: int
) -> None: ...
