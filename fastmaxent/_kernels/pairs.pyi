from typing import Any

from ..arrays import Array
from .sparse import SparseRows

class PairRows(SparseRows):
    def __init__(self, places: Array, outputs: Array, *matrix: Any) -> None: ...
