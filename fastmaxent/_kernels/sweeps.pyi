from ..arrays import Array, Floats
from .dual import Steps
from .rows import Rows
from .team import Team

LONG_BATCH: int

class Tour:
    def __init__(
        self,
        X: Rows,
        steps: Steps,
        w: list[Array],
        b: list[Floats] | None,
        order: Array,
        n_turns: int,
    ) -> None: ...

class CandidateTour(Tour): ...
class LongTour(Tour): ...

def sweep(tours: list[Tour], team: Team, member: int, first: int, last: int) -> None: ...
