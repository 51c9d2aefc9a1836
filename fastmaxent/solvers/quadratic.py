"""The subproblem of proximal Newton: a quadratic model on a working set, plus an L1 penalty."""

from functools import cached_property, partial

import numpy as np

from .._kernels import coordinates
from .._kernels.sparse import SparseRows
from .._kernels.vectors import dot
from ..arrays import Array, Floats
from ..data.machine import memory, require_memory
from ..data.sparse import SparseMatrix
from ..data.threads import balanced_spans
from ..objective import Objective, Point
from .active_set import DenseQuadratic
from .linear import LEAST_CURVATURE, cholesky_work

_ACCURACY = 3e-3  # the model's squared gradient falls by about this factor
_NEGLIGIBLE = 1e-4  # times the largest violation: a share of a gradient not worth modelling
_REACH = 2.0  # the most that one weight may change a score, unless it doubles
_MOST_SWEEPS = 500  # there and back
_WORK_TO_SHARE = 8000  # of the mean coordinate, for two threads to take a factor each
_MOST_DENSE = 4500  # parameters


class Quadratic:
    """<g, d> + ½ d'H d + Σ l1 · |start + d|, over some parameters, with H formed in full."""

    def __init__(self, objective: Objective, point: Point, places: Array) -> None:
        self.l1 = objective.each(objective.penalty.l1)[places]
        self.start, self.gradient = point.w[places], point.gradient[places]
        self._exact = lambda: objective.hessian(point)[places[:, None], places]
        self.curvature = self._prepare(objective, point, places)
        # With probabilities near 0 or 1 the model sees no curvature, so it is not trusted far.
        scales, shard = np.ones(objective.size), objective.shard
        shard.table(scales)[:] = shard.spread(shard.magnitudes)[:, None]
        self.reach = np.maximum(_REACH / scales[places].clip(1e-100), abs(self.start))
        steps = np.minimum(abs(point.steepest[places]) / self.curvature, self.reach)
        self.goal = _ACCURACY * dot(self.curvature * steps, steps)

    def minimise(self, random: np.random.Generator) -> Floats:
        """Return parameters at which the model is near its least."""
        return self._densely(self._hessian, self.start)

    def _prepare(self, objective: Objective, point: Point, places: Array) -> Floats:
        """Work out H, and return its diagonal."""
        self._hessian = self._exact()
        return self._hessian.diagonal() + LEAST_CURVATURE

    def _densely(self, hessian: Floats, w: Floats) -> Floats:
        hessian = np.ascontiguousarray(hessian)
        np.fill_diagonal(hessian, np.maximum(hessian.diagonal(), self.curvature))
        model = DenseQuadratic(hessian, self.gradient, self.l1, self.start, self.reach)
        return model.minimise(w.copy(), self.goal)


class FactoredQuadratic(Quadratic):
    """The same with H = A A' − B B' + diag extra, whose factors come from the data's columns."""

    A: SparseRows
    B: SparseRows | None

    def _prepare(self, objective: Objective, point: Point, places: Array) -> Floats:
        """Take A and B from the data, without the entries whose probabilities hardly move."""
        shard, n = objective.shard.local, len(places)
        self.workers, small = shard.matrix.workers, shard.full_size <= _MOST_DENSE
        self._exact_work = cholesky_work(objective) if small else np.inf
        steepest = np.abs(point.steepest[places]).max()
        negligible = _NEGLIGIBLE * min(steepest, 30 * objective.penalty.l1)
        matrix, groups = shard.columns.matrix, shard.softmax_groups()
        of_column, of_output = shard.locate(places)
        variances = np.ascontiguousarray(shard.variances(point.errors).T) * shard.cost
        p = (
            variances
            if groups is None
            else np.ascontiguousarray((point.errors + shard.responses.targets()).T)
        )
        # Numbering only the scores that matter keeps their products in cache.
        matter = variances * max(shard.matrix.magnitudes.max(), 1) > negligible
        slots = matter.cumsum(dtype=np.int32).reshape(matter.shape) - 1

        sizes, dropped = np.zeros(n, np.int64), np.zeros(n)
        lengths = np.concatenate([[0], np.diff(matrix.indptr)[of_column].cumsum()])
        spans = balanced_spans(lengths, self.workers.share(20.0 * lengths[-1]))
        factor = partial(
            coordinates.factor,
            matrix.rows,
            of_column,
            of_output,
            variances,
            p,
            shard.cost,
            slots,
            slots[0] if groups is None else groups,
            negligible,
            sizes,
        )
        self.workers.run(
            [partial(factor, None, None, None, dropped)] * len(spans), spans, 20.0 * lengths[-1]
        )
        starts = np.concatenate([[0], sizes.cumsum()])
        require_memory(24.0 * starts[-1], "solver='prox-newton' at this C", "Use 'lbfgs'.")
        a = np.empty(starts[-1]), np.empty(starts[-1], np.int32)
        b = None if groups is None else (np.empty_like(a[0]), np.empty_like(a[1]))
        self.workers.run(
            [partial(factor, starts, a, b, dropped)] * len(spans), spans, 40.0 * lengths[-1]
        )

        self._factors = [SparseMatrix(a[0], a[1], starts, int(slots[-1, -1]) + 2, self.workers)]
        if b is not None:
            self._factors.append(SparseMatrix(b[0], b[1], starts, len(shard.cost), self.workers))
        self.A, self.B = self._factors[0].rows, None if b is None else self._factors[1].rows
        self.extra = objective.each(objective.penalty.l2)[places] + dropped
        self.work = 40.0 * starts[-1]
        coordinates.curvatures(self.A, self.B, curvature := self.extra + LEAST_CURVATURE)
        return curvature

    @cached_property
    def _product_work(self) -> float:
        squares = sum(dot(counts := part.counts.astype(float), counts) for part in self._factors)
        return 12 * squares + 5 * self.work

    @cached_property
    def _most_sweeps(self) -> float:
        """The sweeps that take a third of the time of forming the Hessian and using it."""
        n = len(self.start)
        if n > _MOST_DENSE or (n > 1000 and 100.0 * n * n > memory()):
            return np.inf
        work = min(self._product_work, self._exact_work) + n * n * (n / 2 + 500)
        return min(work / (6 * self.work + 1), _MOST_SWEEPS - 1)

    def _formed(self) -> Floats:
        if self._exact_work < self._product_work:
            return self._exact()
        first, *others = (
            (t := part.transposed()).gram(np.ones(t.shape[0])) for part in self._factors
        )
        return first - others[0] if others else first

    def minimise(self, random: np.random.Generator) -> Floats:
        """Return parameters at which the model is near its least.

        Collinear features leave long, nearly flat valleys, along which sweeps crawl. So each pair
        of sweeps, there and back, starts ahead of the last by Nesterov's momentum, which restarts
        whenever the model rises. If they crawl even so, the Hessian is formed where it fits.
        """
        order = random.permutation(len(self.start))
        order = np.concatenate([order, order[::-1]])
        n_products = self.A.n_columns + (0 if self.B is None else self.B.n_columns)
        # The parameters and their products, side by side, as momentum moves both alike.
        best = np.concatenate([self.start, np.zeros(n_products)])
        long = self.B is not None and self.work >= _WORK_TO_SHARE * len(self.start)
        n_threads = min(self.workers.share(self.work), 2) if long else 1
        state, lowest, age = best.copy(), 0.0, 0
        for sweeps in range(_MOST_SWEEPS):
            if sweeps >= 4 and sweeps >= self._most_sweeps:
                return self._densely(self._formed(), best[: len(self.start)])
            w, products = np.split(state, [len(self.start)])
            sweep = partial(
                coordinates.sweep,
                self.A,
                self.B,
                self.gradient,
                self.extra,
                self.curvature,
                self.l1,
                self.start,
                self.reach,
                w,
                products,
                order,
                board := np.zeros((2, 64)),
            )
            self.workers.in_step(sweep, n_threads, len(order), 2 * self.work)
            if (value := self._value(w, products)) > lowest and age > 1:
                state[:], age = best, 0
                continue
            if board[0, 0] <= self.goal:
                return w
            best -= state
            best *= -age / (age + 3)
            best += state
            state, best, lowest, age = best, state, value, age + 1
        return best[: len(self.start)]

    def _value(self, w: Floats, products: Floats) -> float:
        d, (a, b) = w - self.start, np.split(products, [self.A.n_columns])
        linear = dot(self.gradient, d) + dot(self.l1, abs(w) - abs(self.start))
        return linear + 0.5 * (dot(a, a) - dot(b, b) + dot(d, self.extra * d))


def forms_hessian(objective: Objective) -> bool:
    """Tell whether models come from the Hessian, and not from the data's columns."""
    shard = objective.shard
    return shard.full_size <= 2000 and cholesky_work(objective) <= max(50 * shard.work, 1e7)


def quadratic_memory(objective: Objective) -> float:
    """Count the doubles that a model is sure to hold; those of its factors are checked later."""
    shard = objective.shard.local
    if forms_hessian(objective):
        return 6.0 * shard.full_size**2
    return 5 * shard.size + 2 * shard.matrix.n_stored + 5 * len(shard.cost) * shard.k
