"""A block of rows of one shape, and the sums over them that objectives are made of."""

from abc import abstractmethod
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import vstack

from .._kernels import passes, vectors
from .._kernels.links import Link
from .._kernels.passes import Stage
from .._kernels.rows import Rows
from ..arrays import Array, Floats, aligned_zeros
from .blocks import Combine, Function, add
from .matrix import Matrix
from .responses import Responses
from .sparse import SparseMatrix
from .sums import Sums
from .threads import even_spans

# Clearing and adding up a private gradient costs this much work for each weight.
_WORK_FOR_A_PRIVATE_WEIGHT = 25


class Columns(NamedTuple):
    """The data by columns, for solvers that sweep them. Any intercept is a last column of ones.

    Row j of `matrix` is column j. Its parameters are places[at], for the outputs[at], with `at` in
    starts[j]:starts[j + 1].
    """

    matrix: SparseMatrix
    starts: Array
    outputs: Array
    places: Array


class Shard(Sums):
    """Rows in this process's memory. Their errors are an array with `k` columns."""

    link: Link
    sweeps = "rows", "columns"
    all_pairs = False

    def __init__(
        self, matrix: Matrix, responses: Responses, intercept: bool = False, C: float = 1.0
    ) -> None:
        self.matrix, self.responses, self.intercept, self.C = matrix, responses, intercept, C
        self.rows: Rows = matrix.rows
        self.k, self.n_weights = responses.k, matrix.shape[1] * responses.k
        self.cost = responses.weights if C == 1 else C * responses.weights
        self.total_cost = float(self.cost.sum())
        self.work = 2 * matrix.work(self.k)
        self.n_rows, self.n_columns = matrix.shape
        self._spare: list[list[Floats]] = []  # the other threads' gradients, while all zero

    @property
    def local(self) -> "Shard":
        return self

    @property
    def magnitudes(self) -> Floats:
        return self.matrix.magnitudes

    def gram_work(self, m: int) -> float:
        return self.matrix.gram_work(m)

    def total(self, function: Function, *arguments: Any, combine: Combine = add) -> Any:
        return function(self, *arguments)

    def map(self, function: Function, *arguments: Any) -> Any:
        return function(self, *arguments)

    def sweep(self, random: np.random.Generator, function: Function, *arguments: Any) -> Any:
        return function([(self, *arguments)])

    @abstractmethod
    def leads(self, scores: Floats) -> Floats:
        """Return how far the lowest score of an observed outcome is above each rival's."""

    @abstractmethod
    def softmax_groups(self) -> Array | None:
        """Number the softmax that each row's scores belong to; None for the binary shape."""

    @abstractmethod
    def squared_norms(self) -> Floats:
        """Return each row's sum of squares over the features that have weights, or a bound on it.

        The result has one column, or one for each class if those features differ by class.
        """

    @abstractmethod
    def by_example(self, combine: np.ufunc, values: Floats) -> Floats:
        """Combine the rows of a two-dimensional array into one value for each example."""

    def only_columns(self, columns: Array) -> "Shard":
        """Return the same rows with some of the features, whose weights keep their order."""
        return self.with_matrix(self.matrix.take_columns(columns))

    def with_matrix(self, matrix: Matrix) -> Self:
        """Return the same rows with other values in their features."""
        return type(self)(matrix, self.responses, self.intercept, self.C)

    def table(self, parameters: Array) -> Array:
        return self.matrix.table(parameters[: self.n_weights], self.k)

    def spread(self, by_column: Array) -> Array:
        return by_column

    def new_errors(self) -> Floats:
        """Return errors of zero, which stand for probabilities equal to the targets."""
        return np.zeros((len(self.cost), self.k))

    def scores(self, w: Floats) -> Floats:
        """Return each row's scores, without any offset."""
        b = w[self.n_weights :] if self.intercept else np.zeros(self.k)
        return self.matrix.scores(w[: self.n_weights], b, self.rows)

    def evaluate(
        self, w: Floats, errors: Floats | None, gradient: Floats | None = None
    ) -> tuple[float, Floats]:
        return self._pass(Stage.LOSS, w, keep=errors, out=gradient)

    def errors_at(self, w: Floats) -> Floats:
        """Return the errors alone, which takes half of a pass."""
        out, b = self.new_errors(), w[self.n_weights :] if self.intercept else None
        arguments = self.rows, self.link, Stage.LOSS, w, b, None, None, out, None, None, 0, 0
        self.matrix.workers.map(partial(passes.fused, *arguments), len(out), self.work / 2)
        return out

    def expectations(self, values: Floats, out: Floats | None = None) -> Floats:
        """Return Σ cost · x · values, which for errors is the gradient."""
        return self._pass(Stage.IDENTITY, source=values, out=out)[1]

    @cached_property
    def observed(self) -> Floats:
        return self.expectations(self.responses.targets())

    def entropy_and_expectations(
        self, errors: Floats, w: Floats | None = None, b: Floats | None = None
    ) -> tuple[float, Floats]:
        return self._pass(Stage.ENTROPY, w, b=b, errors=errors)

    def hessian_product(self, errors: Floats, v: Floats, out: Floats | None = None) -> Floats:
        return self._pass(Stage.CURVE, v, errors=errors, out=out)[1]

    def hessian_diagonal(self, errors: Floats) -> Floats:
        return self._pass(Stage.VARIANCE, source=errors)[1]

    def variances(self, errors: Floats) -> Floats:
        """Return p (1 − p) for each row and output."""
        out = self.new_errors()
        arguments = self.rows, self.link, Stage.VARIANCE, None, None, errors, None, out
        kernel = partial(passes.fused, *arguments, None, None, 0, 0)
        self.matrix.workers.map(kernel, len(out), 20 * out.size)
        return out

    @cached_property
    def columns(self) -> Columns:
        """A working copy of the data, by columns."""
        transposed = self.matrix.transposed()
        starts, outputs = self._pairs()
        places = self.table(np.arange(self.n_weights)).ravel()
        if self.intercept:
            ones = np.ones((1, len(self.cost)), transposed.data.dtype)
            transposed = transposed.like(vstack([transposed.values, ones], "csr"), transposed.ones)
            starts = np.append(starts, self.size)
            outputs = np.append(outputs, np.arange(self.k, dtype=np.int32))
            places = np.append(places, np.arange(self.n_weights, self.size))
        return Columns(transposed, starts, outputs, places)

    def locate(self, places: Array) -> tuple[Array, Array]:
        """Return the row of `columns.matrix`, and the output, of each of these parameters."""
        at = self._entries[places]
        return self.columns.starts.searchsorted(at, side="right") - 1, self.columns.outputs[at]

    @cached_property
    def _entries(self) -> Array:
        """Invert `columns.places`."""
        entries = np.empty(self.size, np.intp)
        entries[self.columns.places] = np.arange(self.size)
        return entries

    def _pairs(self) -> tuple[Array, Array]:
        """Return where each column's weights start among `table`'s entries, and their outputs."""
        d = self.matrix.shape[1]
        return np.arange(d + 1) * self.k, np.tile(np.arange(self.k, dtype=np.int32), d)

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
        """Run `passes.fused` over all rows; return its total, and its sums as parameters."""
        workers, (n, d) = self.matrix.workers, self.matrix.shape
        threads = workers.share(self.work)
        if w is not None and self.intercept:
            b = w[self.n_weights :]
        if out is None:
            out = aligned_zeros(self.size)
        else:
            out.fill(0)
        rows = partial(passes.fused, self.rows, self.link, stage, w, b, source, errors)
        if threads == 1:
            sums = out[self.n_weights :] if self.intercept else np.zeros(self.k)
            return workers.run([partial(rows, keep, out, sums, 0, d)], [(0, n)], self.work), out

        spans = self.matrix.row_spans(threads)
        sums = np.zeros((threads, self.k + 16))[:, : self.k]  # cache lines apart
        if (threads - 1) * self.n_weights * _WORK_FOR_A_PRIVATE_WEIGHT <= self.work:
            # Each thread takes its rows all the way, into a gradient of its own.
            try:  # taken from the shard, so that another pass at once, or after an error, is safe
                private = self._spare.pop()
            except IndexError:
                private = [aligned_zeros(self.n_weights) for _ in spans[1:]]
            parts = zip([out, *private], sums, strict=True)
            total = workers.run(
                [partial(rows, keep, *own, 0, d) for own in parts], spans, self.work
            )
            for part in private:
                workers.map(partial(vectors.drain, part, out), len(part), 10 * len(part))
            self._spare.append(private)
        else:
            # Too many weights for that: threads share out the rows, and then the columns.
            total = 0.0
            if stage not in (Stage.IDENTITY, Stage.VARIANCE):
                keep = self.new_errors() if keep is None else keep
                by_rows = partial(rows, keep, None, None, 0, 0)
                total = workers.run([by_rows] * threads, spans, self.work / 2)
                stage, source = Stage.IDENTITY, keep
            arguments = self.rows, self.link, stage, None, None, source, None, None, out
            kernels = [
                partial(passes.fused, *arguments, own, *columns)
                for own, columns in zip(sums, even_spans(0, d, threads), strict=True)
            ]
            workers.run(kernels, [(0, n)] * threads, self.work / 2)
            sums = sums[:1]
        if self.intercept:
            out[self.n_weights :] = sums.sum(axis=0)
        return total, out
