"""The subproblem of proximal Newton: a quadratic model on a working set, plus an L1 penalty."""

import os
from functools import partial

import numpy as np

from .._kernels import coordinates
from .._kernels.sparse import SparseRows
from .._kernels.vectors import dot
from ..arrays import Array, Floats
from ..data.machine import require_memory
from ..data.threads import balanced_spans
from ..objective import Objective, Point
from .linear import LEAST_CURVATURE, cholesky_work, scaled_cholesky, solve_semidefinite

_P = eval(os.environ.get("P", "{}"))

_ACCURACY = _P.get("acc", 1e-2)  # the model's squared gradient falls by this much
_NEGLIGIBLE = _P.get(
    "neg", 1e-3
)  # times the largest violation: a share of a gradient not worth modelling
_MEMORY = _P.get("mem", 5)  # sweeps between extrapolations
_MOST_CYCLES = _P.get("cyc", 20)


class Quadratic:
    """<g, d> + ½ d'(A A' − B B' + diag extra) d + Σ l1 · |start + d|, over some parameters."""

    def __init__(self, objective: Objective, point: Point, places: Array, l1: Floats) -> None:
        self.workers, self.l1 = objective.shard.matrix.workers, l1
        self.start, self.gradient, steepest = (
            point.w[places],
            point.gradient[places],
            point.steepest[places],
        )
        if _forms_hessian(objective):
            self._factor_hessian(objective, point, places)
        else:
            violation = min(np.abs(steepest).max(), objective.penalty.l1)
            self._factor_columns(objective, point, places, _NEGLIGIBLE * violation)
        # Where probabilities are near 0 or 1 the model sees no curvature, and cannot be trusted far.
        scales = np.ones(objective.size)
        shard = objective.shard
        shard.table(scales)[:] = shard.spread(shard.matrix.magnitudes)[:, None]
        self.reach = np.maximum(_P.get("reach", 4) / scales[places].clip(1e-100), abs(self.start))
        self.curvature = self.extra + LEAST_CURVATURE
        coordinates.curvatures(self.A, self.B, self.curvature)
        steps = np.minimum(abs(steepest) / self.curvature, self.reach)
        self.goal = _ACCURACY * dot(self.curvature * steps, steps)

    def _factor_hessian(self, objective: Objective, point: Point, places: Array) -> None:
        """Take A from the Cholesky factor, which is the shortest when the rows are many."""
        factor, scale = scaled_cholesky(objective.hessian(point)[np.ix_(places, places)])
        n = len(places)
        factor /= scale[:, None]
        rows, columns = np.tril_indices(n)
        starts = np.arange(n + 1).cumsum()
        self.A, self.B = SparseRows(starts, columns, factor[rows, columns], n, False), None
        self.extra, self.work, self.classes = np.zeros(n), 10.0 * len(rows), np.zeros(n, np.int32)

    def _factor_columns(
        self, objective: Objective, point: Point, places: Array, negligible: float
    ) -> None:
        """Take A and B from the data, without the entries whose probabilities hardly move."""
        shard, n = objective.shard, len(places)
        matrix, groups = shard.columns.matrix, shard.softmax_groups()
        of_column, self.classes = shard.locate(places)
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
            self.classes,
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

        self.A = SparseRows(starts, a[1], a[0], int(slots[-1, -1]) + 2, False)
        self.B = None if b is None else SparseRows(starts, b[1], b[0], len(shard.cost), False)
        self.extra = objective.each(objective.penalty.l2)[places] + dropped * _P.get("drop", 1)
        self.work = 40.0 * starts[-1]

    def minimise(self, random: np.random.Generator) -> Floats:
        """Return parameters at which the model is near its least.

        Sweeps in a fixed order are a linear iteration once the signs have settled, so every few
        are extrapolated by Anderson's method (Bertrand and Massias, 2021).
        """
        w, products = self.start.copy(), self._products(None)
        for cycle in range(max(_MOST_CYCLES, min(int(1e8 / (self.work + 1e5)), 300))):
            order = random.permutation(len(w))
            if _P.get("bycls", 0):
                order = order[self.classes[order].argsort(kind="stable")]
            history = [w.copy()]
            for _ in range(_MEMORY):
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
                )
                if self.workers.run([sweep], [(0, len(order))], self.work) <= self.goal:
                    if _P.get("v"):
                        print("   n", len(w), "entries", self.work / 40, "cycles", cycle)
                    return w
                history.append(w.copy())
            if _P.get("and", 1):
                w, products = self._extrapolated(np.array(history), products)
        if _P.get("v"):
            print("   n", len(w), "entries", self.work / 40, "cycles max")
        return w

    def _extrapolated(self, history: Floats, products: Floats) -> tuple[Floats, Floats]:
        """Return the mix of the iterates whose steps cancel best, if it is lower than the last."""
        steps, last = np.diff(history, axis=0) * np.sqrt(self.curvature), history[-1]
        shares = solve_semidefinite(np.einsum("ai,bi->ab", steps, steps), np.ones(len(steps)))
        if not shares.sum() > 0:
            return last, products
        w = np.einsum("a,ai->i", shares / shares.sum(), history[1:])
        w = w.clip(self.start - self.reach, self.start + self.reach)
        w[(w * last <= 0) & (self.l1 > 0)] = 0
        moved = self._products(w - self.start)
        return (
            (w, moved) if self._value(w, moved) < self._value(last, products) else (last, products)
        )

    def _products(self, move: Floats | None) -> Floats:
        products = np.zeros(self.A.n_columns + (0 if self.B is None else self.B.n_columns))
        if move is not None:
            coordinates.add_products(self.A, self.B, move, products)
        return products

    def _value(self, w: Floats, products: Floats) -> float:
        d, (a, b) = w - self.start, np.split(products, [self.A.n_columns])
        linear = dot(self.gradient, d) + dot(self.l1, abs(w) - abs(self.start))
        return linear + 0.5 * (dot(a, a) - dot(b, b) + dot(d, self.extra * d))


def _forms_hessian(objective: Objective) -> bool:
    shard = objective.shard
    return shard.full_size <= 2000 and cholesky_work(objective) <= max(50 * shard.work, 1e7)


def quadratic_memory(objective: Objective) -> float:
    """Count the doubles that a model is sure to hold; those of its factors are checked later."""
    shard = objective.shard
    if _forms_hessian(objective):
        return 6.0 * shard.full_size**2
    return 5 * shard.size + 2 * shard.matrix.n_stored + 5 * len(shard.cost) * shard.k
