"""The binary and multinomial shapes: each row is an example, and gets a score for each class."""

from functools import cached_property, partial
from itertools import combinations

import numpy as np

from .._kernels import hessians
from .._kernels.links import Binary, Multinomial
from ..arrays import Array, Floats, zeros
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

    def hessian(self, errors: Floats) -> Floats:
        if self.k == 1:
            return self.matrix.gram(self.cost * self.variances(errors)[:, 0], self.intercept)
        out = zeros((self.size, self.size))
        for pairs in self._class_pairs:
            weights = hessians.pair_weights(self.link, errors, pairs)
            halves = self.matrix.half_grams(weights, self.intercept)
            hessians.add_pairs(halves, pairs, self._places, out)
        return out

    @cached_property
    def _class_pairs(self) -> list[Array]:
        """Each pair of classes, in groups whose Gram matrices are formed together."""
        pairs, size = list(combinations(range(self.k), 2)), max(self.k, 8)
        return [np.array(pairs[at : at + size], np.intp) for at in range(0, len(pairs), size)]

    @cached_property
    def _places(self) -> Array:
        """The parameter of each class and feature, or −1; any intercept is the last feature."""
        places = np.full(self.full_size, -1, np.intp)
        places[self.from_rows(np.arange(self.full_size).reshape(self.k, -1).T)] = range(self.size)
        return places.reshape(self.k, -1)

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

    def squared_norms(self) -> Floats:
        return self.matrix.squared_norms[:, None]

    def by_example(self, combine: np.ufunc, values: Floats) -> Floats:
        return values[:, 0] if values.shape[1] == 1 else combine.reduce(values, axis=1)


def column_squares(shard: Shard) -> Floats:
    """Return Σ cost · x² for each column."""
    # At probabilities of a half, the Hessian's diagonal is a quarter of that.
    unlabelled = Responses(np.zeros(shard.n_rows, np.int32), shard.cost, 1)
    halves = np.full((shard.n_rows, 1), 0.5)
    return 4 * ClassShard(shard.matrix, unlabelled).hessian_diagonal(halves)
