from collections.abc import Hashable, Iterable
from typing import Any

from ..arrays import Array, Floats

class Encoder:
    n_columns: int
    def __init__(
        self,
        names: dict[Hashable, int],
        categories: dict[Hashable, dict[Hashable, int]],
        n_columns: int,
        learn: bool,
    ) -> None: ...
    def encode(self, rows: Iterable[Any]) -> tuple[Floats, Array, Array]: ...
    def numeric_columns(self) -> Array: ...
