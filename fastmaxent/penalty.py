"""The penalty on the weights. Intercepts never reach it."""

from dataclasses import dataclass

from ._kernels import vectors
from .arrays import Floats


@dataclass(frozen=True)
class Penalty:
    """R(w) = ½ · l2 · ‖w‖²."""

    l2: float = 1.0

    def __bool__(self) -> bool:
        return self.l2 > 0

    @property
    def is_ridge(self) -> bool:
        """Whether this is an L2 penalty that treats all weights alike."""
        return bool(self)

    def value(self, w: Floats) -> float:
        """Return R(w)."""
        return 0.5 * self.l2 * vectors.dot(w, w) if self else 0.0

    def add_gradient(self, w: Floats, out: Floats) -> None:
        """Add ∇R(w), which is also R's Hessian times w, to the start of `out`."""
        if self:
            vectors.axpy(self.l2, w, out)

    def conjugate(self, v: Floats) -> float:
        """Return R*(v), the largest value of <v, w> − R(w)."""
        return 0.5 * vectors.dot(v, v) / self.l2
