from enum import IntEnum

from ..arrays import Floats
from .links import Link
from .rows import Rows

class Stage(IntEnum):
    IDENTITY = ...
    LOSS = ...
    CURVE = ...
    ENTROPY = ...
    VARIANCE = ...

def score(X: Rows, w: Floats, b: Floats, out: Floats, first: int, last: int) -> float: ...
def fused(
    X: Rows,
    link: Link,
    stage: Stage,
    w: Floats | None,
    b: Floats | None,
    source: Floats | None,
    errors: Floats | None,
    keep: Floats | None,
    g: Floats | None,
    column_sums: Floats | None,
    low: int,
    high: int,
    first: int,
    last: int,
) -> float: ...
