"""A round of the dual solver's visits: to which rows, how many at once, and on how many threads.

The rows of a batch take their steps from the same weights, so steps that push alike add up. The
dual still rises if a batch has under 1 / λ rows, where λ is the coupling: the top eigenvalue of the
rows' mean interaction (Takáč, Bijral, Richtárik and Srebro, 2013). Each round measures its own.
"""

from functools import partial
from math import sqrt
from typing import NamedTuple, Self

import numpy as np

from .._kernels import batches, dual, planning, sweeps
from .._kernels.batch_tours import LARGEST_BATCH, LARGEST_TEAM, ExactTour, RelayTour, RowTour
from .._kernels.rows import Rows
from .._kernels.vectors import dot
from ..arrays import Array, Floats, aligned_copy
from ..data.blocks import add, combined
from ..data.classes import ClassShard
from ..data.dense import DenseMatrix
from ..data.matrix import Matrix
from ..data.shard import Shard
from ..data.sparse import SparseMatrix
from ..data.threads import Span, balanced_spans, even_spans

_LONG_ROW = 15_000  # the work of a row that gains nothing from a batch, and repays a meeting
_LEAST_OUTPUTS = 6  # for threads to share sparse rows
_FEW_WEIGHTS = 2**17  # too few to deal out in runs that are a page or more long
_MOST_SAMPLED = 48  # rows
_BATCH_COUPLING = 0.7  # the most that λ times a batch's other rows may come to
_WORK_FOR_A_PART = 3000  # of a batch; with less, meetings take longer than sharing saves
_RELAY_ROWS, _RELAY_BATCH = 2**16, 16  # the least whose waits for memory outlast a relay's meetings


class Visits(NamedTuple):
    """What visits to one shard's rows need, beside its errors.

    Attributes
    ----------
    scaled : the features with their columns scaled, or None if they are used as they are.
    rows : each example's record.
    norms : the squared norms by outcome, or None if each example has just one.
    paired : whether two threads may share these sparse binary rows, in a tour of their own.
    halves : the halves of such rows, if they are long enough for a thread each.
    spans : the examples that each thread plans and solves.
    sizes : the number of examples, and their sum of cost · ‖x‖².
    """

    scaled: Matrix | None
    rows: Array
    norms: Floats | None
    paired: bool
    halves: Rows | None
    spans: list[Span]
    sizes: tuple[int, float]

    @classmethod
    def of(cls, shard: Shard, scales: Floats | None, whole: bool) -> Self:
        """Prepare a shard, which may be the whole data, with its columns times any factors."""
        scaled = None if scales is None else shard.matrix.scaled(scales)
        norms = (shard if scaled is None else shard.with_matrix(scaled)).squared_norms()
        largest, cost = (shard.by_example(np.maximum, v) for v in (norms, shard.cost[:, None]))
        cost, n_parts = np.ascontiguousarray(cost), 1
        if isinstance(shard, ClassShard):
            n_parts = min(shard.matrix.workers.share(shard.work), LARGEST_TEAM)
        spans = even_spans(0, len(cost), n_parts)
        if n_parts > 1 and not cost.all():
            spans = balanced_spans(np.append(0, (cost > 0).cumsum()), n_parts)
        spans = [(first, last) for first, last in spans if first < last]
        matrix, paired, halves = scaled or shard.matrix, False, None
        if whole and shard.k == 1 and len(spans) > 1 and isinstance(matrix, SparseMatrix):
            long = shard.all_pairs and shard.work > _LONG_ROW * shard.n_rows
            paired, halves = True, matrix.halves() if long else None
        return cls(
            scaled,
            dual.new_rows(cost, largest),
            None if isinstance(shard, ClassShard) and norms.shape[1] == 1 else norms,
            paired,
            halves,
            spans,
            (len(cost), dot(cost, largest)),
        )


class _Plan(NamedTuple):
    kind: type[sweeps.Tour]
    X: Rows
    order: Array
    n_turns: int
    n_threads: int


class Round(NamedTuple):
    """What a round's visits share. They move the weights w and any intercepts b.

    `zeros` has one for each column, and is left so.
    """

    number: int
    w: Array
    b: Floats | None
    t: float
    bias: Floats
    random: np.random.Generator
    zeros: Floats

    def run(self, group: list[tuple[Shard, Visits, Floats]]) -> tuple[float, ...]:
        """Visit some shards' rows by turns, given their errors; return their `dual.totals`."""
        shards, visits, _ = zip(*group, strict=True)
        plans = [self._plan(shard, own) for shard, own in zip(shards, visits, strict=True)]
        sizes = {plan.n_threads for plan in plans}
        n_threads = sizes.pop() if len(sizes) == 1 else 1  # one team serves them all
        n_parts = 1 if plans[0].kind is RelayTour else n_threads
        # Threads' weights must lie well apart. Where they would not, each works on a copy.
        crowded = isinstance(shards[0].matrix, DenseMatrix) or len(self.w) < _FEW_WEIGHTS
        before = self.w.copy() if crowded and n_parts > 1 else None
        w = [self.w] + [
            self.w if before is None else aligned_copy(before) for _ in range(1, n_parts)
        ]
        b = None
        if self.b is not None:  # padded, so that each has cache lines of its own
            b = [self.b] + [np.pad(self.b, 16)[16:-16] for _ in range(1, n_parts)]
        tours = []
        for plan, (shard, own, errors) in zip(plans, group, strict=True):
            steps = dual.Steps(shard.link, own.rows, own.norms, errors, self.t, self.bias)
            tours.append(plan.kind(plan.X, steps, w, b, plan.order, plan.n_turns))
        shards[0].matrix.workers.in_step(
            partial(sweeps.sweep, tours),
            n_threads,
            max(plan.n_turns for plan in plans),
            sum(4 * shard.work for shard in shards),
        )
        for copy in w[1:] if before is not None else ():
            np.copyto(self.w, copy, where=copy != before)
        return combined(add, (dual.totals(each.rows) for each in visits))

    def _plan(self, shard: Shard, visits: Visits) -> _Plan:
        if visits.scaled is not None:
            shard = shard.with_matrix(visits.scaled)
        orders, dense = self._orders(shard, visits), isinstance(shard.matrix, DenseMatrix)
        n, work = len(orders), shard.work / shard.n_rows
        if visits.halves is not None:
            size = min(self._safe_size(shard, visits, orders), sweeps.LONG_BATCH)
            mixed, count = _dealt(orders, 1)
            return _Plan(sweeps.LongTour, visits.halves, *_dealt([mixed[:count, 0]], size), 2)
        # Each thread looks at all of a sparse row's entries, so only many outputs repay sharing.
        n_parts = n if dense or shard.k >= _LEAST_OUTPUTS else 1
        kind: type[sweeps.Tour] = RowTour
        if not isinstance(shard, ClassShard):
            kind, size = sweeps.CandidateTour, 1
        elif dense and shard.k > 1:  # its rows' inner products must be few beside k
            kind, size = ExactTour, max(4 * n, 8 if shard.k < 80 else 16) // n * n
        elif n_parts == 1 and work > _LONG_ROW:
            size = 1
        else:
            size = self._safe_size(shard, visits, orders)
            size = size - size % (4 * n if size >= 8 * n else n) or 1
        if size < n or size * work < n * _WORK_FOR_A_PART:
            n_parts = 1
        if visits.paired and shard.n_rows >= _RELAY_ROWS and size >= _RELAY_BATCH:
            kind, n_parts = RelayTour, 2
        return _Plan(kind, shard.rows, *_dealt(orders, size), n_parts)

    def _orders(self, shard: Shard, visits: Visits) -> list[Array]:
        """Plan each span's visits."""
        n = len(visits.spans)
        seeds, orders = self.random.integers(2**63, size=n).tolist(), [np.empty(0)] * n

        def plan(part: int, _: int) -> None:
            orders[part] = planning.plan(visits.rows, *visits.spans[part], self.number, seeds[part])

        shard.matrix.workers.run([plan] * n, even_spans(0, n, n), 0)
        return orders

    def _safe_size(self, shard: Shard, visits: Visits, orders: list[Array]) -> int:
        """Estimate λ from the first rows, as if each were as unsure of its class as it can be."""
        # So many rows' inner products take a few percent of a round.
        most = min(int(sqrt(shard.n_rows * shard.k) / 3), shard.n_rows // 16, _MOST_SAMPLED)
        picks = np.concatenate([order[: most // len(orders)] for order in orders])
        if len(picks) < 4:
            return 1
        link = self.t, self.bias.min(), 4 if shard.k == 1 else 2
        coupling = planning.coupling(shard.matrix.rows, visits.rows, picks, *link, self.zeros)
        return int(min(1 + _BATCH_COUPLING / max(coupling, 1e-3), most, LARGEST_BATCH))


def _dealt(orders: list[Array], size: int) -> tuple[Array, int]:
    """Deal orders into batches, and count those. The shorter orders start again to keep up."""
    share = max(size // len(orders), 1)
    n_deals = -(-max(map(len, orders)) // share)
    dealt = np.empty((n_deals + batches.lookahead(size), len(orders), share), np.intp)
    for part, order in enumerate(orders):
        whole = len(order) // share
        dealt[:whole, part] = order[: whole * share].reshape(-1, share)
        rest = np.arange(whole * share, len(dealt) * share).reshape(-1, share)
        dealt[whole:, part] = order[rest % len(order)]
    return dealt.reshape(-1, size), n_deals * len(orders) * share // size
