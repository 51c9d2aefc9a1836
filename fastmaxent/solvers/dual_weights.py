"""The weights that the dual solver's visits move: their scales, precision and proximal centre."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from .._kernels.dual import recentre
from ..arrays import Array, Floats, aligned_zeros
from ..data.classes import ClassShard
from ..data.shard import Shard
from ..data.threads import even_spans
from ..objective import Objective
from .levelling import column_scales


class DualWeights:
    """A working form of the weights in the parameters `w`, which `published` brings up to date.

    They are w = c + t (v − l2 · c), for the centre c and the dual point's weights v.

    Attributes
    ----------
    scales : the factor on each column, or None. These are the weights of the scaled columns.
    flat : the weights as the kernels take them; a view of w, unless they are scaled or single.
    table : a view of those, as features × outputs.
    """

    def __init__(self, objective: Objective, w: Floats) -> None:
        shard, self._penalty = objective.shard, objective.penalty
        self._shard, self._w = shard, w[: shard.n_weights]
        self._l2 = shard.table(self._penalty.each(self._penalty.l2, shard.n_weights))[:, 0]
        self._centre: tuple[Floats, Floats] | None = None  # and the weights when it last moved
        self.scales = column_scales(shard, None if self._penalty.strengths is None else self._l2)
        self.flat: Array = self._w
        self.table = shard.table(w)
        if self.scales is not None:
            self._factors = shard.spread(self.scales)[:, None]
            self.flat, self._l2 = aligned_zeros(len(self._w)), self._l2 * self._factors[:, 0] ** 2
            self.table = np.divide(self.table, self._factors, out=shard.table(self.flat))

    @property
    def single(self) -> bool:
        """Whether they are in single precision."""
        return self.flat.dtype == np.float32

    def narrow(self, zero: bool) -> None:
        """Go over to single precision, if that is safe and saves memory traffic.

        Weights that are known to be `zero` are not copied.
        """
        shard = self._shard
        if type(shard) is not ClassShard or self.scales is not None:
            return
        d, k = shard.matrix.single_shape(shard.k)
        in_range = 1e-6 < shard.magnitudes.max() < 1e6 and 1e-6 < shard.total_cost < 1e18
        if in_range and 0 < d * k <= 2 * shard.n_weights:
            self.flat = aligned_zeros(d * k, np.float32)
            self.table = shard.matrix.table(self.flat, k)[: shard.n_columns, : shard.k]
            if not zero:
                self.table[:] = shard.table(self._w)

    def rebuild(self, errors: Floats, t: float) -> float:
        """Rid single weights of their rounding errors, and make them double.

        Return the duality gap that those errors stood for.
        """
        shard = self._shard
        assert isinstance(shard, Shard)
        exact = np.multiply(shard.table(shard.expectations(errors)), -t, out=shard.table(self._w))
        if self._centre is not None:
            exact += (1 - t) * self._centre[0]
        self.table -= exact
        drift = self._squares() / t**2
        self.flat, self.table = self._w, exact
        return drift / 2

    def add(self, change: Floats) -> None:
        """Follow a change in the dual point's weights, which is given for the unscaled columns."""
        self.table += self._shard.table(change) * (1 if self.scales is None else self._factors)

    def place_centre(self, t: float) -> None:
        """Put the centre at the weights, if there is none and one is needed."""
        if self._centre is None and (t < 1 or self.scales is not None):
            self._centre = self.table.astype(float), self.table.astype(float)

    def recentre(self, t: float, new_t: float, momentum: float) -> list[float]:
        """Move the centre; see the kernel of this name."""
        self.place_centre(new_t)
        if self._centre is None:
            return [0.0, 0.0]
        workers, work = self._shard.local.matrix.workers, 20 * self.table.size
        spans = even_spans(0, len(self.table), workers.share(work))
        kernel = partial(recentre, self.table, *self._centre, self._l2, t, new_t, momentum)
        sums = np.zeros((len(spans), 2))
        workers.run([partial(kernel, own) for own in sums], spans, work)
        return sums.sum(axis=0).tolist()

    def penalty(self) -> float:
        """Return their penalty."""
        if self.single:
            return self._squares() / 2
        self._unscale()
        return self._penalty.value(self._w)

    @contextmanager
    def published(self) -> Iterator[None]:
        """Write them to the parameters, and meanwhile leave the floats' memory to others."""
        self._unscale()
        if single := self.single:
            self._shard.table(self._w)[:] = self.table
            self.flat, self.table = self._w, self._shard.table(self._w)
        yield
        if single:
            self.narrow(zero=False)

    def _unscale(self) -> None:
        if self.scales is not None:
            np.multiply(self.table, self._factors, out=self._shard.table(self._w))

    def _squares(self) -> float:
        return float(np.einsum("i,i", self.flat, self.flat))
