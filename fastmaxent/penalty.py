"""The penalty on the weights. Intercepts never reach it."""

from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from ._kernels import proximal, vectors
from .arrays import Floats


@dataclass(frozen=True, eq=False)
class Penalty:
    """R(w) = Σⱼ sⱼ · (l1 · |wⱼ| + ½ · l2 · wⱼ²), where the `strengths` s are all 1 if None.

    A Problem is given a strength for each of the user's columns, and gives its Objective one for
    each weight.
    """

    l2: float = 1.0
    l1: float = 0.0
    strengths: Floats | None = None

    @classmethod
    def of(cls, C: object, l1_ratio: object) -> Self:
        """Check the options that users give, and return their penalty."""
        if not (isinstance(C, Real) and float(C) > 0):
            raise ValueError(f"C must be a positive number or numpy.inf, not {C!r}.")
        if not (isinstance(l1_ratio, Real) and 0 <= float(l1_ratio) <= 1):
            raise ValueError(f"l1_ratio must be a number from 0 to 1, not {l1_ratio!r}.")
        return cls(1 - float(l1_ratio), float(l1_ratio)) if float(C) < np.inf else cls(0.0)

    def __bool__(self) -> bool:
        return self.l1 + self.l2 > 0 and (self.strengths is None or bool(self.strengths.any()))

    @property
    def is_ridge(self) -> bool:
        """Whether this is an L2 penalty that treats all weights alike."""
        return self.l2 > 0 and not self.l1 and self.strengths is None

    @property
    def leaves_some_free(self) -> bool:
        """Whether any weight has no penalty."""
        return not self or (self.strengths is not None and not self.strengths.all())

    def best_shifts(self, table: Floats) -> Floats:
        """Return the number that, taken from all of a row's weights, leaves the least penalty.

        It is the median of the weights and k + 1 other points (Li and Osher, 2009).
        """
        k = table.shape[1]
        spread = (k - 2 * np.arange(k + 1)) / k * (self.l1 / self.l2 if self.l2 else 1e300)
        middle = table.mean(axis=1, keepdims=True) * (self.l2 > 0)
        return np.median(np.hstack([table, middle + spread]), axis=1, keepdims=True)

    def each(self, factor: float, n: int) -> Floats:
        """Return a factor times each of n weights' strengths, as a read-only array."""
        return np.broadcast_to(factor if self.strengths is None else factor * self.strengths, n)

    def value(self, w: Floats) -> float:
        """Return R(w)."""
        squares = vectors.dot(w, self._weighted(w)) if self.l2 else 0.0
        return 0.5 * self.l2 * squares + (
            proximal.norm(self.each(self.l1, len(w)), w) if self.l1 else 0
        )

    def add_gradient(self, w: Floats, out: Floats) -> None:
        """Add the L2 part's gradient, which is also its Hessian times w, to the start of `out`."""
        if self.l2:
            vectors.axpy(self.l2, self._weighted(w), out)

    def dual_value(self, entropy: float, v: Floats) -> float:
        """Return a lower bound on the optimum, from a dual point's entropy and weights v.

        One bound is entropy − R*(v), where R* is the conjugate. Another shrinks the dual point
        towards the labels by the factor θ for which R*(θv) = 0; entropy is concave, and not
        negative at the labels, so at least θ · entropy remains. Unpenalised v must be zero.
        """
        if self.is_ridge:
            return entropy - 0.5 * vectors.dot(v, v) / self.l2
        largest, squares = proximal.excess(self.each(1.0, len(v)), self.l1, v)
        shrunk = entropy * self.l1 / largest if largest > self.l1 else entropy
        return max(shrunk, entropy - 0.5 * squares / self.l2) if self.l2 else shrunk

    def _weighted(self, w: Floats) -> Floats:
        return w if self.strengths is None else self.strengths * w
