"""The candidates shape: a row for each (example, candidate), and a softmax over each example's."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .._kernels.links import Grouped
from ..arrays import Array, Floats, zeros
from .labels import encode_hashables
from .matrix import Matrix
from .responses import Responses
from .shard import Shard
from .sparse import SparseMatrix
from .threads import balanced_spans
from .validation import NoWeight, as_offset, as_row_weights


class Groups:
    """The examples that rows belong to.

    Attributes
    ----------
    order : the rows, example by example; None if each example's rows are together already.
    starts : where each example starts in that order, and the end.
    """

    def __init__(self, groups: Any, n_rows: int) -> None:
        if groups is None:
            raise ValueError("groups is required: it names the example of each row.")
        names = np.asarray(groups) if hasattr(groups, "dtype") else None
        codes = (
            names
            if names is not None and names.dtype.kind in "iu"
            else encode_hashables(groups, "groups")[1]
        )
        if codes.shape != (n_rows,):
            raise ValueError(f"groups has shape {codes.shape}, but there are {n_rows} rows.")
        self.order: Array | None = None
        if (codes[1:] < codes[:-1]).any():
            self.order = codes.argsort(kind="stable")
            codes = codes[self.order]
        self.starts = np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1], [True]]))
        self.sizes = np.diff(self.starts)

    def sort(self, values: Array) -> Array:
        """Put a value for each row in example order."""
        return values if self.order is None else values[self.order]

    def unsort(self, values: Array) -> Array:
        """Undo `sort`."""
        if self.order is None:
            return values
        out = np.empty_like(values)
        out[self.order] = values
        return out

    def totals(self, values: Floats) -> Floats:
        """Add up sorted values by example, and repeat each total for the example's rows."""
        return np.add.reduceat(values, self.starts[:-1]).repeat(self.sizes)

    def responses(self, y: Any, sample_weight: Any = None, offset: Any = None) -> Responses:
        """Validate how often each row was chosen; an example's total becomes its weight."""
        n = int(self.starts[-1])
        if np.ndim(y) != 1:
            raise ValueError("y must say how often each row was chosen, with one number a row.")
        counts = self.sort(as_row_weights(y, n, "y") * as_row_weights(sample_weight, n))
        totals = self.totals(counts)
        sizes = self.sizes.repeat(self.sizes)
        targets = np.divide(counts, totals, out=1 / sizes, where=totals > 0)
        weights = np.where(sizes > 1, totals, 0.0)
        if not weights.any():
            raise NoWeight("No example has both a choice and two or more candidates.")
        if (offset := as_offset(offset, n, 1)) is not None:
            offset = self.sort(offset)
        return Responses(targets[:, None], weights, 1, offset, self.starts)

    def arrange(
        self, matrix: Matrix, y: Any, sample_weight: Any = None, offset: Any = None
    ) -> tuple[Matrix, Responses]:
        """Return the matrix and `responses`, both in example order."""
        responses = self.responses(y, sample_weight, offset)
        if self.order is None:
            return matrix, responses
        return matrix.checked().take(self.order), responses  # so that errors name the user's rows


def disjoint_union(*names: Array) -> Array:
    """Join the distinct names of the examples in some blocks or files, which must share none."""
    joined = np.sort(np.concatenate(names))
    for name in joined[1:][joined[1:] == joined[:-1]][:1].tolist():
        raise ValueError(
            f"The example {name!r} has rows in two blocks or files. Give each example a name of "
            "its own, and sort the rows by it."
        )
    return joined


def likeliest_rows(values: Floats, starts: Array) -> Array:
    """Return the first row with the largest value in each group."""
    tops = np.flatnonzero(
        values == np.maximum.reduceat(values, starts[:-1]).repeat(np.diff(starts))
    )
    return tops[tops.searchsorted(starts[:-1])]


def relative_to_chosen(matrix: Matrix, responses: Responses) -> Matrix:
    """Take each example's chosen row from its others, as only their differences matter."""
    assert responses.starts is not None
    chosen = likeliest_rows(responses.outcomes[:, 0], responses.starts)
    return matrix.minus_rows(chosen.repeat(np.diff(responses.starts)))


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
