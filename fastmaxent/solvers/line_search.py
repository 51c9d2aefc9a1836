"""The step length along a descent direction."""

from .._kernels.vectors import dot
from ..arrays import Floats
from ..objective import ROUNDING, Objective, Point

_SUFFICIENT_DECREASE = 1e-4
_MOST_TRIALS = 60


def backtrack(
    objective: Objective, point: Point, direction: Floats, length: float = 1.0
) -> Point | None:
    """Shorten a step until it decreases the objective enough; None if no step does.

    Close to the optimum a decrease is lost in the objective's rounding, while slopes stay
    accurate. There a step is accepted if it flattens the slope, as in Hager and Zhang's
    approximate Wolfe conditions.
    """
    slope = dot(point.gradient, direction)
    if not slope < 0:
        return None
    for _ in range(_MOST_TRIALS):
        w = direction * length
        w += point.w
        trial = objective.at(w)
        change = trial.value - point.value
        if abs(change) <= ROUNDING * point.value:
            new_slope = dot(trial.gradient, direction)
            if new_slope <= -0.8 * slope:
                return trial
            fraction = slope / (slope - new_slope)
        elif change <= _SUFFICIENT_DECREASE * length * slope:
            return trial
        else:  # the minimum of the parabola through what is known
            fraction = 0.5 * length * slope / (length * slope - change)
        length *= min(fraction, 0.5) if fraction > 0.1 else 0.1
    return None
