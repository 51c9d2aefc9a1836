"""The step length along a descent direction."""

from math import inf

import numpy as np

from .._kernels.vectors import dot
from ..arrays import Array, Floats
from ..data.shard import Shard
from ..objective import ROUNDING, Objective, Point

_SUFFICIENT_DECREASE = 1e-4
_MOST_TRIALS = 60
_LONGEST = 20.0  # the change in a score that any step may make


def _safe_length(objective: Objective, point: Point, direction: Floats) -> float:
    """Return the share of a step that at most triples the largest score, give or take `_LONGEST`.

    A longer step can lower the objective and yet drive probabilities to 0 or 1, where no
    curvature is left to say how to come back.
    """
    shard, free = objective.shard, objective.free
    if free is None:  # a penalty gives the weights a way back, so only intercepts matter
        if (reach := _largest(direction[shard.n_weights :])) <= _LONGEST:
            return 1.0
        allowed = _largest(point.w[shard.n_weights :])
    elif objective.largest_score_change(free * direction) <= _LONGEST:
        return 1.0
    else:
        reach, allowed = shard.total(_largest_scores, free * direction, point.w, combine=np.maximum)
    return min(1.0, (_LONGEST + 2 * allowed) / reach) if reach else 1.0


def _largest(values: Floats) -> float:
    return float(np.abs(values).max(initial=0))


def _largest_scores(shard: Shard, *parameters: Floats) -> list[float]:
    return [_largest(shard.scores(w)) for w in parameters]


def backtrack(
    objective: Objective, point: Point, direction: Floats, orthant: Array | None = None
) -> Point | None:
    """Shorten a step until it decreases the objective enough; None if no step does.

    Close to the optimum a decrease is lost in the objective's rounding, while slopes stay
    accurate. There a step is accepted if it flattens the slope, as in Hager and Zhang's
    approximate Wolfe conditions. A weight that would take the sign opposite to `orthant`'s stops
    at zero.
    """

    def slope_by(gradient: Floats) -> float:
        if objective.penalty.l1:
            return objective.slope(gradient, point.w, w)
        return length * dot(gradient, direction)

    length = _safe_length(objective, point, direction)
    for _ in range(_MOST_TRIALS):
        w = direction * length
        w += point.w
        if orthant is not None:
            w[w * orthant < 0] = 0
        if not (slope := slope_by(point.gradient)) < 0:
            if orthant is None or not slope > 0:
                return None
            length /= 2
            continue
        trial = objective.at(w)
        change = trial.value - point.value
        if abs(change) <= ROUNDING * abs(point.value):
            if (new_slope := slope_by(trial.gradient)) <= -0.8 * slope:
                return trial
            fraction = slope / (slope - new_slope)
        elif change <= _SUFFICIENT_DECREASE * slope:
            return trial
        else:  # the minimum of the parabola through what is known
            fraction = 0.5 * slope / (slope - change)
        length *= min(fraction, 0.5) if fraction > 0.1 else 0.1
    return None


def minimise_along(
    objective: Objective, point: Point, direction: Floats, length: float, flatness: float
) -> tuple[Point, float] | None:
    """Find a lower point where the slope is at most `flatness` of what it was, and its length.

    These are the strong Wolfe conditions. The slope rises along the line, as the objective is
    convex, so secants within a bracket find such a point.
    """
    slope = dot(point.gradient, direction)
    if not slope < 0:
        return None
    length *= _safe_length(objective, point, length * direction)
    (low, low_slope), (high, high_slope), best = (0.0, slope), (inf, inf), None
    for _ in range(_MOST_TRIALS):
        trial = objective.at(point.w + length * direction)
        new_slope = dot(trial.gradient, direction)
        lower = trial.value - point.value <= ROUNDING * abs(point.value)
        if lower and abs(new_slope) <= -flatness * slope:
            return trial, length
        if lower and new_slope < 0:
            (low, low_slope), best = (length, new_slope), (trial, length)
        else:
            high, high_slope = length, new_slope
        if high == inf:
            length *= min(slope / (slope - low_slope), 10) if low_slope > slope else 10
        else:
            fraction = low_slope / (low_slope - high_slope) if high_slope > 0 else 0
            length = low + (high - low) * min(max(fraction, 0.1), 0.9)
    return best
