"""The strengths of penalty that are worth trying on a problem."""

from numbers import Integral
from typing import Any

import numpy as np

from ._kernels.proximal import excess
from .arrays import Floats
from .problem import Problem


def grid(problem: Problem, Cs: Any) -> Floats:
    """Return the given values of C in rising order, or this many from strong to weak penalty."""
    if not problem.penalty:
        raise ValueError("penalty_factor is zero for every feature, so C has no effect.")
    if isinstance(Cs, Integral) and int(Cs) >= 1:
        return np.geomspace(*_useful_range(problem), int(Cs))
    values = np.asarray(Cs)
    numeric = values.ndim == 1 and len(values) and values.dtype.kind in "iuf"
    if not (numeric and ((values > 0) & (values < np.inf)).all()):
        raise ValueError(f"Cs must be a count, or a list of finite positive numbers; not {Cs!r}.")
    return np.unique(values.astype(float))


def _useful_range(problem: Problem) -> tuple[float, float]:
    """Scale the range by the loss's derivatives where all weights are zero."""
    objective = problem.objective(1.0)
    shard, penalty, n = objective.shard, objective.penalty, objective.n_weights
    point = objective.at(objective.starting_point(None))
    # With L2 the weights are damped while C × the Hessian's trace is small, and are hardly held
    # once C × one row's share of it is large. Columns of huge values are kept from setting that.
    diagonal = shard.table(shard.hessian_diagonal(point.errors)).sum(axis=1)
    magnitudes = shard.magnitudes
    if not diagonal.any():
        return 1e-4, 1e4
    typical = shard.total_cost * np.median(magnitudes[magnitudes > 0]) ** 2
    least, most = 10 / diagonal.sum(), 1e3 * shard.total_cost / diagonal.clip(max=typical).sum()
    least, most = 10.0 ** np.log10([least, most]).round()
    # With L1 the first weight leaves zero when C × its gradient reaches its penalty.
    if penalty.l1 and (steepest := excess(penalty.each(1.0, n), 0.0, point.gradient)[0]):
        first = penalty.l1 / steepest
        return max(first, penalty.l2 * least), max(1e4 * first, penalty.l2 * most)
    return least, max(most, 100 * least)
