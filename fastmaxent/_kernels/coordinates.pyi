from ..arrays import Array, Floats
from .sparse import SparseRows
from .team import Team

def factor(
    columns: SparseRows,
    of_column: Array,
    of_output: Array,
    variances: Floats,
    p: Floats,
    cost: Floats,
    slots: Array,
    groups: Array,
    negligible: float,
    sizes: Array,
    starts: Array | None,
    A: tuple[Floats, Array] | None,
    B: tuple[Floats, Array] | None,
    dropped: Floats,
    first: int,
    last: int,
) -> None: ...
def curvatures(A: SparseRows, B: SparseRows | None, out: Floats) -> None: ...
def sweep(
    A: SparseRows,
    B: SparseRows | None,
    gradient: Floats,
    extra: Floats,
    curvature: Floats,
    l1: Floats,
    start: Floats,
    reach: Floats,
    w: Floats,
    products: Floats,
    order: Array,
    board: Floats,
    team: Team,
    member: int,
    first: int,
    last: int,
) -> None: ...
def dense_sweep(
    hessian: Floats, l1: Floats, start: Floats, reach: Floats, w: Floats, slopes: Floats
) -> float: ...
