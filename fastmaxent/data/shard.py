"""A block of labelled rows, and the sums over them that objectives are made of."""

from functools import partial

import numpy as np

from .._kernels import passes, vectors
from .._kernels.links import Binary, Multinomial
from .._kernels.passes import Stage
from ..arrays import Array, Floats, aligned_zeros
from .matrix import Matrix

# Clearing and adding up a private gradient costs this much work for each weight.
_WORK_FOR_A_PRIVATE_WEIGHT = 25


class Shard:
    """Rows with a label and a cost each, which is C times their weight. The loss is Σ cost × cross-entropy.

    Parameters are one flat vector: the weights in the matrix's order, then any intercepts. What a
    point needs to remember of each row is its `errors`, the probabilities minus the targets, with
    `k` columns: one for the binary shape, and one a class for the multinomial.
    """

    def __init__(
        self,
        matrix: Matrix,
        labels: Array,
        weights: Floats,
        k: int,
        intercept: bool,
        C: float = 1.0,
    ) -> None:
        self.matrix, self.labels, self.k, self.intercept, self.C = matrix, labels, k, intercept, C
        self.cost = weights if C == 1 else C * weights
        self.total_cost = float(self.cost.sum())
        self.link = (Binary if k == 1 else Multinomial)(labels, self.cost, k)
        self.n_weights = matrix.shape[1] * k
        self.size = self.n_weights + k * intercept
        self._private: list[Floats] = []  # the other threads' gradients; zero between passes
        self.work = 2 * matrix.work(k)

    def table(self, parameters: Floats) -> Floats:
        """View the weights among the parameters as features × outputs."""
        return self.matrix.table(parameters[: self.n_weights], self.k)

    def new_errors(self) -> Floats:
        """Return errors of zero, which stand for probabilities equal to the targets."""
        return np.zeros((len(self.cost), self.k))

    def targets(self) -> Floats:
        """Return the observed distributions, in the shape of errors."""
        outcomes = np.arange(self.k) if self.k > 1 else 1
        return (self.labels[:, None] == outcomes).astype(float)

    def class_costs(self) -> Floats:
        """Return the total cost of each class's rows."""
        return np.bincount(self.labels, self.cost, minlength=max(self.k, 2)).astype(float)

    def column_sums(self, values: Floats) -> Floats:
        """Return Σ cost · values."""
        return np.einsum("i,ik->k", self.cost, values)

    def column_squares(self) -> Floats:
        """Return Σ cost · x² for each column."""
        plain = Shard(self.matrix, np.zeros_like(self.labels), self.cost, 1, intercept=False)
        return 4 * plain.hessian_diagonal(np.full((len(self.cost), 1), 0.5))

    def scores(self, w: Floats) -> Floats:
        """Return each row's scores."""
        b = w[self.n_weights :] if self.intercept else np.zeros(self.k)
        return self.matrix.scores(w[: self.n_weights], b)

    def evaluate(
        self, w: Floats, errors: Floats, gradient: Floats | None = None
    ) -> tuple[float, Floats]:
        """Fill in the errors; return the loss and its gradient, in the given array if any."""
        return self._pass(Stage.LOSS, w, keep=errors, out=gradient)

    def expectations(self, values: Floats) -> Floats:
        """Return Σ cost · x · values: of errors the gradient, of targets the observed counts."""
        return self._pass(Stage.IDENTITY, source=values)[1]

    def entropy_and_expectations(
        self, errors: Floats, step: Floats | None = None
    ) -> tuple[float, Floats]:
        """Return Σ cost · entropy of the distributions with these errors, and `expectations`.

        They are first moved as this step in the intercepts would move them, to first order.
        """
        return self._pass(Stage.ENTROPY, b=step, errors=errors)

    def hessian_product(self, errors: Floats, v: Floats) -> Floats:
        """Multiply v by the Hessian of the loss at the point with these errors."""
        return self._pass(Stage.CURVE, v, errors=errors)[1]

    def hessian_diagonal(self, errors: Floats) -> Floats:
        """Return the diagonal of that Hessian."""
        return self._pass(Stage.VARIANCE, source=errors)[1]

    def hessian(self, errors: Floats) -> Floats:
        """Return that Hessian in full."""
        k, p = self.k, errors + self.targets()
        if k == 1:
            return self.grams(self.cost[:, None] * self.variances(errors))[0]
        # diag p − p p' is the sum over pairs a < b of pₐ p_b (eₐ − e_b)(eₐ − e_b)'. Built that way
        # nothing cancels, and the result is positive semi-definite to rounding.
        width = self.size // k
        blocks = np.zeros((k, k, width, width))
        first, second = np.triu_indices(k, 1)
        for at in range(0, len(first), max(k, 8)):
            a, b = first[at : at + max(k, 8)], second[at : at + max(k, 8)]
            blocks[a, b] = blocks[b, a] = -self.grams(self.cost[:, None] * p[:, a] * p[:, b])
        blocks[range(k), range(k)] = -blocks.sum(axis=1)
        order = self.from_rows(np.arange(self.size).reshape(k, width).T)
        return blocks.transpose(0, 2, 1, 3).reshape(self.size, -1)[np.ix_(order, order)]

    def grams(self, h: Floats, rows: Array | None = None) -> Floats:
        """Return `Matrix.grams` of some or all rows, with the intercept as a last column of ones."""
        matrix = self.matrix if rows is None else self.matrix.take(rows)
        h = np.ascontiguousarray(h)
        inner = matrix.grams(h)
        if not self.intercept:
            return inner
        (n, m), d = h.shape, matrix.shape[1]
        border = Shard(matrix, np.zeros(n, np.int32), np.ones(n), m, intercept=True)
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

    def variances(self, errors: Floats) -> Floats:
        """Return p (1 − p) for each row and output."""
        out = self.new_errors()
        arguments = self.matrix.rows, self.link, Stage.VARIANCE, None, None, errors, None, out
        self.matrix.workers.map(
            partial(passes.fused, *arguments, None, None, 0, 0), len(out), 20 * out.size
        )
        return out

    def link_curvature(self, errors: Floats) -> Floats:
        """Return Σ cost (diag p − p p'), the Hessian of the loss in the intercepts."""
        out = np.zeros((self.k, self.k))
        kernel = partial(self.link.add_curvature, errors, out)
        self.matrix.workers.run([kernel], [(0, len(errors))], errors.size * self.k)
        return out

    def _pass(
        self,
        stage: Stage,
        w: Floats | None = None,
        *,
        b: Floats | None = None,
        source: Floats | None = None,
        errors: Floats | None = None,
        keep: Floats | None = None,
        out: Floats | None = None,
    ) -> tuple[float, Floats]:
        """Run `passes.fused` over all rows; return its total, and its sums as a parameter vector."""
        matrix, workers, (n, d) = self.matrix, self.matrix.workers, self.matrix.shape
        threads = workers.share(self.work)
        if w is not None and self.intercept:
            b = w[self.n_weights :]
        spans = matrix.row_spans(threads) if threads > 1 else [(0, n)]
        fused = partial(passes.fused, matrix.rows, self.link)
        sums = np.zeros((threads, self.k + 8))[:, : self.k]  # a cache line apart
        if out is None:
            out = aligned_zeros(self.size)
        else:
            out.fill(0)

        if (threads - 1) * self.n_weights * _WORK_FOR_A_PRIVATE_WEIGHT <= self.work:
            # Each thread takes its rows all the way, into a gradient of its own.
            self._private = self._private or [aligned_zeros(self.n_weights) for _ in spans[1:]]
            parts = [out, *self._private]
            kernels = [
                partial(fused, stage, w, b, source, errors, keep, part, own, 0, d)
                for part, own in zip(parts, sums, strict=True)
            ]
            total = workers.run(kernels, spans, self.work)
            for part in self._private:
                workers.map(partial(vectors.drain, part, out), len(part), 10 * len(part))
        else:
            # Too many weights for that: threads share out the rows, and then the columns.
            total = 0.0
            if stage not in (Stage.IDENTITY, Stage.VARIANCE):
                keep = self.new_errors() if keep is None else keep
                by_rows = partial(fused, stage, w, b, source, errors, keep, None, None, 0, 0)
                total = workers.run([by_rows] * threads, spans, self.work / 2)
                stage, source = Stage.IDENTITY, keep
            kernels = [
                partial(fused, stage, None, None, source, None, None, out, own, *columns)
                for own, columns in zip(sums, matrix.column_spans(threads), strict=True)
            ]
            workers.run(kernels, [(0, n)] * threads, self.work / 2)
            sums = sums[:1]

        if self.intercept:
            out[self.n_weights :] = sums.sum(axis=0)
        return total, out
