"""What a fit reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np


class StopReason(StrEnum):
    """Why a fit ended. Members compare equal to their strings."""

    CONVERGED = "converged"
    MAX_ITER = "max_iter"
    CALLBACK = "callback"
    STALLED = "stalled"
    DIVERGED = "diverged"
    SEPARATION = "separation"


class Iteration(NamedTuple):
    """One line of the trace.

    `log_likelihood` is weighted by the sample weights, and `time` is in seconds since the solver
    started.
    """

    iteration: int
    objective: float
    log_likelihood: float
    gradient_norm: float
    time: float


def _no_model() -> Any:
    raise ValueError("Only an estimator's fit has a model. Use weights().")


class Progress(Iteration):
    """What a callback is given: the line of the trace, and a way to see the weights.

    During the callback, `weights()` returns the coefficients, of shape (outputs, features) and
    perhaps sparse, and the intercepts. The solver may overwrite them afterwards. In an estimator's
    `fit`, `model()` returns a copy of the estimator with those weights, to predict with or save.
    """

    weights: Callable[[], Any]
    model: Callable[[], Any] = staticmethod(_no_model)


TRACE = np.dtype([(name, int if name == "iteration" else float) for name in Iteration._fields])


@dataclass(frozen=True)
class Result:
    """The outcome of a fit.

    Attributes
    ----------
    objective
        F at the returned weights.
    gap
        (F − F*) / F; an upper bound if `certified`, and otherwise an estimate.
    stop_reason
        Why the fit ended.
    solver
        The algorithm that took the last step.
    trace
        A record array with the fields of `Iteration`, and a row for each.
    """

    objective: float
    gap: float
    certified: bool
    stop_reason: StopReason
    solver: str
    trace: np.recarray = field(repr=False, compare=False)

    @property
    def converged(self) -> bool:
        """Whether the weights passed the convergence test."""
        return self.stop_reason == StopReason.CONVERGED

    @property
    def n_iter(self) -> int:
        """The number of iterations."""
        return len(self.trace)

    @property
    def message(self) -> str:
        """Why the fit ended and, if that was short of the optimum, what to try."""
        state = f"after {self.n_iter} iterations of {self.solver}, at a gap of {self.gap:.1e}"
        return _MESSAGES[self.stop_reason].format(state)


_MESSAGES = {
    StopReason.CONVERGED: "The fit converged {}.",
    StopReason.CALLBACK: "A callback stopped the fit {}.",
    StopReason.MAX_ITER: (
        "The fit did not converge: it reached max_iter {}. "
        "Raise max_iter or tol, or try another solver."
    ),
    StopReason.STALLED: (
        "The fit did not converge: the solver could get no further {}. "
        "If rounding is the cause, raise tol, lower C, or try another solver."
    ),
    StopReason.DIVERGED: (
        "The fit diverged {}: the next step left the objective above its start. "
        "Lower learning_rate, or leave it unset for a line search."
    ),
    StopReason.SEPARATION: (
        "No finite optimum exists: the features separate the classes in some or all rows, so the "
        "likelihood rises for ever as some weights grow. The fit stopped {}; those weights are "
        "arbitrary. Use a finite C."
    ),
}
