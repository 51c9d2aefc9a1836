"""What a solver is: a generator of iterates, and a statement of what it needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..data.sums import Errors, Sweep
from ..objective import Objective, Point


@dataclass(frozen=True)
class Step:
    """The outcome of one iteration.

    Attributes
    ----------
    point : the new iterate. The solver may overwrite it as it works on the next step.
    solver : the name of the algorithm that found it.
    dual : the errors of a dual point, if the solver has a better one than the iterate's own.
    dual_gap : the solver's guess at the tol which the step would pass.
    provisional : asks the driver not to test the step, as a better one is on its way.
    """

    point: Point
    solver: str
    dual: Errors | None = None
    dual_gap: float = np.inf
    provisional: bool = False


@dataclass
class Control:
    """What the driver tells a running solver.

    `wanted_gap` is the guessed relative gap at which the driver will next test for convergence. A
    solver with iterations of no natural length can end one there.
    """

    seed: int | None
    wanted_gap: float

    @cached_property
    def random(self) -> np.random.Generator:
        """The fit's one source of randomness."""
        return np.random.default_rng(self.seed)


@dataclass(frozen=True)
class Solver:
    """An algorithm, as the driver sees it.

    Attributes
    ----------
    name : what users call it.
    steps : yields a Step for each iteration from the given parameters, which become its own.
        It never tests for convergence, and ends only when it can make no more progress.
    max_iter : a generous bound on the iterations.
    memory : the doubles that it holds at most, beyond what evaluating the objective takes.
    refusal : why the mathematics rules out an objective, or None.
    raw : whether its steps are defined on the values as given, which must then not be shifted.
    l1 : whether it takes an L1 penalty.
    sweep : how it goes through an objective's data, if it needs more than sums over the rows.
    """

    name: str
    steps: Callable[[Objective, Floats, Control], Iterator[Step]]
    max_iter: int
    memory: Callable[[Objective], float]
    refusal: Callable[[Objective], str | None] = lambda objective: None
    raw: bool = False
    l1: bool = False
    sweep: Callable[[Objective], Sweep | None] = lambda objective: None

    def objection(self, objective: Objective) -> str | None:
        """Say why it cannot be used, and what can; None if it can."""
        if objective.penalty.l1 and not self.l1:
            return "it needs a smooth objective, and l1_ratio is above 0. Use 'prox-newton'."
        if (sweep := self.sweep(objective)) and sweep not in objective.shard.sweeps:
            where = "in blocks" if objective.shard.sweeps else "on a cluster"
            return f"it goes through the {sweep} in turn, but the data is {where}. Use 'lbfgs'."
        return self.refusal(objective)


class Diverged(Exception):
    """Raised by a solver whose steps have made the objective worse than at its start."""
