"""Iterative scaling: GIS (Darroch and Ratcliff, 1972) and IIS (Della Pietra et al., 1997).

For features that are not negative, let f#(x, y) = Σᵢ fᵢ(x, y). Jensen's inequality bounds the
objective's change by a sum with one term for each weight, so each can move on its own, by the δ
that solves

    C · Σ s · p · fᵢ · exp(δ · f#) + wᵢ + δ = C · observedᵢ.

With no penalty the wᵢ + δ goes. The bound holds for any f# at least as large as the true one, and
so no step can raise the objective. GIS takes the largest f# for every row, which needs no
correction feature and makes the step log(observed / model) / f#. IIS keeps each row's own.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .._kernels.scaling import solve_at_one_level, solve_by_columns
from ..arrays import Array, Floats
from ..data.shard import Shard
from ..data.threads import balanced_spans
from ..objective import Objective, Point
from .base import Control, Solver, Step

_MOST_LEVELS = 256  # of f#, which then fits in a byte

# Fills its second argument with the parameters that follow a point.
Update = Callable[[Point, Floats], object]


def gis(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield steps of generalised iterative scaling."""
    largest = objective.shard.total(_largest_sum, combine=max)
    return _iterate(objective, start, _one_level_update(objective, largest), GIS.name)


def iis(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield steps of improved iterative scaling."""
    levels, bins = bin_levels(_feature_sums(objective.shard.local))
    if len(levels) == 1:
        return _iterate(objective, start, _one_level_update(objective, levels[0]), IIS.name)
    return _iterate(objective, start, _column_update(objective, levels, bins), IIS.name)


def _iterate(objective: Objective, start: Floats, update: Update, name: str) -> Iterator[Step]:
    point, spare = objective.at(start), np.empty_like(start)
    while True:
        update(point, spare)
        point, spare = objective.at(objective.centre(spare), recycle=point), point.w
        yield Step(point, name)


def _feature_sums(shard: Shard) -> Floats:
    """Return f# for each row and output; 0 in rows that do not count."""
    return shard.scores(np.ones(shard.size)) * (shard.cost > 0)[:, None]


def _largest_sum(shard: Shard) -> float:
    return float(_feature_sums(shard).max())


def bin_levels(sums: Floats) -> tuple[Floats, Array]:
    """Return a few levels, and for each sum the place of the first that is at least as high.

    They are the positive sums themselves if those are few. Otherwise they rise by a constant
    ratio, so that rounding up shortens every step by about the same small share.
    """
    levels = np.unique(sums[:, 0] if (sums == sums[:, :1]).all() else sums)
    levels = levels[levels > 0] if levels[-1] > 0 else np.ones(1)
    if len(levels) > _MOST_LEVELS:
        levels = np.geomspace(max(levels[0], 1e-6 * levels[-1]), levels[-1], _MOST_LEVELS)
    return levels, levels.searchsorted(sums).astype(np.uint8)


def _one_level_update(objective: Objective, level: float) -> Update:
    shard, l2 = objective.shard, objective.each(objective.penalty.l2)

    def update(point: Point, out: Floats) -> None:
        kernel = partial(
            solve_at_one_level, point.gradient, shard.observed, l2, level or 1.0, point.w, out
        )
        shard.local.matrix.workers.map(kernel, shard.size, 150 * shard.size)

    return update


def _column_update(objective: Objective, levels: Floats, bins: Array) -> Update:
    shard, l2 = objective.shard.local, objective.each(objective.penalty.l2)
    workers = shard.matrix.workers
    targets, mass = shard.responses.targets(), shard.new_errors()
    matrix, starts, outputs, places = shard.columns
    # A column takes time for each of its weights, and for each of its entries with each weight.
    work = np.concatenate([[0], np.cumsum(np.diff(starts) * (300 + 15 * np.diff(matrix.indptr)))])
    spans = balanced_spans(work, workers.share(work[-1]))

    def update(point: Point, out: Floats) -> None:
        np.multiply(np.add(point.errors, targets, out=mass), shard.cost[:, None], out=mass)
        columns = matrix.rows, starts, outputs, places
        kernel = partial(
            solve_by_columns, *columns, mass, bins, levels, shard.observed, l2, point.w, out
        )
        workers.run([kernel] * len(spans), spans, work[-1])

    return update


def _refusal(objective: Objective) -> str | None:
    if (column := objective.shard.total(_first_negative_column, combine=min)) is None:
        return None
    return (
        f"it needs features that are never negative, but {objective.name_of(column)} has a "
        "negative value. Shift that feature, or use 'lbfgs'."
    )


def _first_negative_column(shard: Shard) -> int | None:
    return shard.matrix.first_negative_column()


def _memory(objective: Objective) -> float:
    shard = objective.shard.local
    return 5 * shard.size + 2 * shard.matrix.n_stored + 3 * len(shard.cost) * shard.k


GIS: Solver = Solver("gis", gis, 100_000, _memory, _refusal, raw=True)
IIS: Solver = Solver("iis", iis, 100_000, _memory, _refusal, raw=True, sweep=lambda f: "columns")
