"""The binary and multinomial shapes: each row is an example, and gets a score for each class."""

from functools import partial

import numpy as np

from .._kernels.links import Binary, Multinomial
from ..arrays import Array, Floats
from .matrix import Matrix
from .responses import Responses
from .shard import Shard


class ClassShard(Shard):
    """A weight for each feature and output. With one output, that is the log-odds of class 1."""

    all_pairs = True

    def __init__(
        self, matrix: Matrix, responses: Responses, intercept: bool = False, C: float = 1.0
    ) -> None:
        super().__init__(matrix, responses, intercept, C)
        link = Binary if self.k == 1 else Multinomial
        self.link = link(responses.outcomes, self.cost, responses.offset, self.k)

    @property
    def uniform_loss(self) -> float:
        return self.total_cost * float(np.log(max(self.k, 2)))

    def leads(self, scores: Floats) -> Floats:
        targets, scores = self.responses.class_shares(), scores if self.k > 1 else scores * [0, 1]
        leads = np.where(targets > 0, scores, np.inf).min(axis=1, keepdims=True) - scores
        return leads[self.cost > 0]

    def softmax_groups(self) -> Array | None:
        return np.arange(len(self.cost), dtype=np.int32) if self.k > 1 else None

    def sample(self, rows: Array, factor: float) -> "ClassShard":
        """Copy out some rows, with their cost multiplied by a factor."""
        C = self.C * factor
        return ClassShard(self.matrix.take(rows), self.responses.take(rows), self.intercept, C)

    def hessian(self, errors: Floats) -> Floats:
        k, p = self.k, errors + self.responses.targets()
        if k == 1:
            return self.grams(self.cost[:, None] * self.variances(errors))[0]
        # diag p − p p' is the sum over pairs a < b of pₐ p_b (eₐ − e_b)(eₐ − e_b)'. Built that way
        # nothing cancels, and the result is positive semi-definite to rounding.
        width = self.matrix.shape[1] + self.intercept
        blocks = np.zeros((k, k, width, width))
        first, second = np.less.outer(classes := np.arange(k), classes).nonzero()
        for at in range(0, len(first), max(k, 8)):
            a, b = first[at : at + max(k, 8)], second[at : at + max(k, 8)]
            blocks[a, b] = blocks[b, a] = -self.grams(self.cost[:, None] * p[:, a] * p[:, b])
        blocks[classes, classes] = -blocks.sum(axis=1)
        order = self.from_rows(np.arange(k * width).reshape(k, width).T)
        return blocks.transpose(0, 2, 1, 3).reshape(k * width, -1)[order[:, None], order]

    def grams(self, h: Floats, rows: Array | None = None) -> Floats:
        """Return `Matrix.grams` of some or all rows, any intercept being a last column of ones."""
        matrix = self.matrix if rows is None else self.matrix.take(rows)
        h = np.ascontiguousarray(h)
        inner = matrix.grams(h)
        if not self.intercept:
            return inner
        (n, m), d = h.shape, matrix.shape[1]
        border = _unlabelled(matrix, np.ones(n), m, intercept=True)
        out = np.empty((m, d + 1, d + 1))
        out[:, :d, :d] = inner
        out[:, d] = out[:, :, d] = border.to_rows(border.expectations(h)).T
        return out

    def to_rows(self, parameters: Floats) -> Floats:
        """Arrange parameters as features × outputs, with any intercepts as a last row."""
        return np.vstack([self.table(parameters), parameters[self.n_weights :].reshape(-1, self.k)])

    def from_rows(self, rows: Array) -> Array:
        """Undo `to_rows`."""
        d = self.matrix.shape[1]
        return np.concatenate([self.matrix.flatten(rows[:d]), rows[d:].ravel()])

    def link_curvature(self, errors: Floats) -> Floats:
        """Return Σ cost (diag p − p p'), the Hessian of the loss in the intercepts."""
        out = np.zeros((self.k, self.k))
        kernel = partial(self.link.add_curvature, errors, out)
        self.matrix.workers.run([kernel], [(0, len(errors))], errors.size * self.k)
        return out

    def column_squares(self) -> Floats:
        """Return Σ cost · x² for each column."""
        halves = np.full((len(self.cost), 1), 0.5)
        return 4 * _unlabelled(self.matrix, self.cost, 1, intercept=False).hessian_diagonal(halves)

    def squared_norms(self) -> Floats:
        """Return each row's sum of squares over the features that have weights.

        The result has one column, or one for each class if those features differ by class.
        """
        return self.matrix.squared_norms[:, None]


def _unlabelled(matrix: Matrix, weights: Floats, k: int, intercept: bool) -> ClassShard:
    """Return a shard for sums that do not depend on the labels."""
    return ClassShard(matrix, Responses(np.zeros(len(weights), np.int32), weights, k), intercept)
