"""The candidates shape: a row for each (example, candidate), and a softmax over each example's."""

from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from .._kernels.links import Grouped
from ..arrays import Array, Floats, zeros
from .matrix import Matrix
from .responses import Responses
from .shard import Shard
from .sparse import SparseMatrix
from .threads import balanced_spans


class CandidateShard(Shard):
    """One weight for each feature, and no intercept, which would cancel in the softmax."""

    def __init__(
        self, matrix: Matrix, responses: Responses, intercept: bool = False, C: float = 1.0
    ) -> None:
        super().__init__(matrix, responses, intercept, C)
        assert responses.starts is not None
        self.starts, self.sizes = responses.starts, np.diff(responses.starts)
        self.link = Grouped(responses.outcomes, self.cost, responses.offset, self.starts)
        self.group_cost = self.cost[self.starts[:-1]]
        self.total_cost = float(self.group_cost.sum())

    @property
    def uniform_loss(self) -> float:
        return float((self.group_cost * np.log(self.sizes)).sum())

    def leads(self, scores: Floats) -> Floats:
        chosen = np.where(self.responses.outcomes > 0, scores, np.inf)
        leads = np.minimum.reduceat(chosen, self.starts[:-1]).repeat(self.sizes, axis=0) - scores
        return leads[self.cost > 0]

    def softmax_groups(self) -> Array:
        return np.arange(len(self.sizes), dtype=np.int32).repeat(self.sizes)

    def squared_norms(self) -> Floats:
        return self._overlaps

    @cached_property
    def _overlaps(self) -> Floats:
        """Each row's squared norm, plus a bound on how far its rivals' moves shift its score."""
        matrix, out = self.matrix, np.empty(self.n_rows)
        assert isinstance(matrix, SparseMatrix)
        spans = balanced_spans(self.starts, min(matrix.workers.share(self.work), 4))
        overlaps = partial(matrix.rows.overlaps, self.starts)
        kernels = [partial(overlaps, zeros(self.n_columns), out) for _ in spans]
        matrix.workers.run(kernels, spans, self.work)
        return out[:, None]

    def by_example(self, combine: np.ufunc, values: Floats) -> Floats:
        return combine.reduceat(values[:, 0], self.starts[:-1])

    def hessian(self, errors: Floats) -> Floats:
        # The cost-weighted sum of each example's covariance, E f f' − (E f)(E f)'.
        p, n = errors + self.responses.outcomes, len(errors)
        means = self.matrix.combined(csr_array((p[:, 0], np.arange(n), self.starts)))
        second = self.matrix.gram(self.cost * p[:, 0])
        hessian = second - means.gram(self.group_cost)
        # What is left of a feature that is constant within each example is only rounding.
        flat = hessian.diagonal() <= 1e-14 * second.diagonal()
        hessian[flat] = hessian[:, flat] = 0
        hessian[flat, flat] = second[flat, flat]
        return hessian


class MomentShard(CandidateShard):
    """One example whose features should have given expectations, which no data need have shown.

    The loss is log Σ prior · exp(w·f) − w·targets, plus a constant. If some distribution p meets
    the targets then the first two terms are at least −KL(p ‖ prior) ≥ log min prior. The constant
    turns that into a loss of at least 1, so a lower loss proves that none does.
    """

    def __init__(self, matrix: Matrix, targets: Floats, prior: Floats) -> None:
        n, logs = len(prior), np.log(prior)
        super().__init__(
            matrix, Responses(prior[:, None], np.ones(n), 1, logs[:, None], np.array([0, n]))
        )
        # The link measures cross-entropy against the prior; these terms swap that for the targets.
        self._tilt = self.observed - targets
        self._constant = float((prior * logs).sum() - logs.min()) + 1
        self.observed = targets

    def evaluate(
        self, w: Floats, errors: Floats | None, gradient: Floats | None = None
    ) -> tuple[float, Floats]:
        loss, gradient = super().evaluate(w, errors, gradient)
        gradient += self._tilt
        return loss + float(w @ self._tilt) + self._constant, gradient
