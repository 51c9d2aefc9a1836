from ..arrays import Array
from .rows import Rows
from .sparse import SparseRows

class PairRows(Rows):
    def __init__(self, X: SparseRows, starts: Array, outputs: Array) -> None: ...
