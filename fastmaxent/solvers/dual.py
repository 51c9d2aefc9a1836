"""Accelerated dual coordinate ascent, for an L2 penalty.

Each row keeps a distribution αᵢ over its classes. At the optimum the weights are

    v(α) = Σᵢ costᵢ · xᵢ (yᵢ − αᵢ)'.

A visit to a row sets its αᵢ to the best value given all the others (Shalev-Shwartz and Zhang,
2013). A round visits rows in random order, and most often those that are least settled.

Visits undo each other when the rows are stiff: when cost · ‖x‖² · variance(α) is well over 1. Then
they solve a proximal problem instead, whose weights follow α only by a factor t < 1:

    w = c + t (v(α) − c).

After each round the centre c moves to w, and on by Nesterov's momentum (Shalev-Shwartz and Zhang,
2016). The intercept is always treated so, since it has no penalty to hold it. A column of huge
values is scaled down, which leaves it a weaker penalty, and so it needs a centre too.

Visits mostly wait on memory, so they keep the weights in single precision while its rounding errors
are far below the gap. The dual point, and every test of the result, are in double precision.
"""

from collections.abc import Iterator
from math import sqrt
from operator import attrgetter

import numpy as np

from .._kernels.vectors import dot
from ..arrays import Floats
from ..data.blocks import total
from ..data.classes import ClassShard
from ..data.shard import Shard
from ..data.sparse import SparseMatrix
from ..objective import Objective
from .base import Control, Solver, Step
from .dual_weights import DualWeights
from .levelling import intercept_bias
from .visits import Round, Visits

_MOST_ROUNDS = 16  # in one iteration
_LONG_PASS = 1e10  # in the units of Sums.work
_FIRST_Q = 1000.0  # the largest mean cost · ‖x‖² · t of the first round
_TALL = 10  # rows for each column, which are then sure to unsettle each other
_TALL_FIRST_Q = 4.0
_SLOW = 0.45  # a round that leaves more of the gap than this brings in the proximal problem
_STIFFNESS = 1.2  # the root mean square that t then aims for
_MOST_SINGLE_Q = 3e5  # the mean cost · ‖x‖² beyond which rounding soon sets visits back
_FINEST_SINGLE = 1e-10  # relative gap
_MOST_DRIFT = 1e-3  # the share of the gap that rounding may add between two checks
# Weights tend to settle once the gap is this far under tol. A failed test costs three rounds with
# several classes, and about one with two, so the former get the wider margin.
_SETTLING, _SETTLING_BINARY = 80.0, 30.0


def dual(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield after as many rounds as are expected to satisfy the driver.

    Where rounds are long it also reports on the way, so that callbacks can save or stop the fit.
    """
    ascent, point = _Ascent(objective, start, control.random), None
    reports = objective.shard.work > _LONG_PASS or objective.shard is not objective.shard.local
    settling = _SETTLING if objective.shard.k > 1 else _SETTLING_BINARY
    while True:
        for rounds in range(1, _MOST_ROUNDS + 1):
            ascent.run_round()
            guess = settling * ascent.relative_gap
            done = guess <= control.wanted_gap or rounds == _MOST_ROUNDS
            if done or (reports and rounds % 4 == 0):
                with ascent.weights.published():
                    point = objective.at(start, recycle=point)
                    yield Step(point, SOLVER.name, ascent.errors, guess, provisional=not done)
            if done:
                break


class _Ascent:
    """The dual point, and the parameters that go with it, which start as and remain `w`."""

    def __init__(self, objective: Objective, w: Floats, random: np.random.Generator) -> None:
        self.shard = shard = objective.shard
        self.weights, self.errors = DualWeights(objective, w), shard.map(Shard.new_errors)
        self.b = w[shard.n_weights :] if shard.intercept else np.zeros(shard.k)
        self.b_centre, self.b_previous = self.b.copy(), self.b.copy()
        self.visits = shard.map(Visits.of, self.weights.scales, shard is shard.local)
        self.zeros = np.zeros(shard.n_columns)
        self.n_examples, q = total(self.visits, attrgetter("sizes"))
        self.bias = intercept_bias(shard, q / shard.total_cost)
        first_q = _TALL_FIRST_Q if self.n_examples >= _TALL * shard.n_columns else _FIRST_Q
        self.t = min(1.0, first_q * self.n_examples / q) if q else 1.0
        self.random, self.rounds, self.relative_gap = random, 0, np.inf
        self.slow = self.overshot = False

        if warm := dot(w[: shard.n_weights], w[: shard.n_weights]) > 0:
            self._resume(objective, w)
        self.weights.place_centre(self.t)
        if q < _MOST_SINGLE_Q * self.n_examples:
            self.weights.narrow(zero=not warm)

    def _resume(self, objective: Objective, w: Floats) -> None:
        """Take α from the starting weights, pulled towards the labels to bring v(α) nearest them.

        So if only C has changed since they were optimal, they stay as they are.
        """
        shard, n = self.shard, self.shard.n_weights
        _, v = shard.total(Shard.evaluate, w, self.errors)
        pull = np.zeros(n)
        objective.penalty.add_gradient(w[:n], pull)
        share = min(max(-dot(v[:n], pull) / (dot(v[:n], v[:n]) or 1), 0.0), 1.0)
        v *= -share
        squares = shard.total(_shrink_errors, self.visits, self.errors, share)
        self.t = min(1.0, _STIFFNESS / sqrt(squares / self.n_examples + 1e-300))
        self.weights.place_centre(self.t)
        if shard.intercept:
            self.b += self.t * self.bias * v[n:]
        self.weights.add(self.t * (v[:n] - pull))

    def run_round(self) -> None:
        """Visit the rows, and update the guess at the relative duality gap."""
        shard, weights = self.shard, self.weights
        if weights.single and self.rounds:
            self._check_precision()
        outer_gap = self._recentre() if self.rounds else 0.0
        b = self.b if shard.intercept else None
        visit = Round(self.rounds, weights.flat, b, self.t, self.bias, self.random, self.zeros).run
        inner_gap, loss, squares, counted = shard.sweep(
            self.random, visit, self.visits, self.errors
        )
        self.rounds, self.stiffness = self.rounds + 1, sqrt(squares / counted)
        self.value = loss + weights.penalty() + 1e-300
        gap = (inner_gap + outer_gap) / self.value
        self.slow, self.relative_gap = self.rounds > 2 and gap > _SLOW * self.relative_gap, gap

    def _check_precision(self) -> None:
        """Now and then, rebuild single weights. Leave them double once their errors may matter."""
        if (fine := self.relative_gap < _FINEST_SINGLE) or self.rounds % _MOST_ROUNDS == 0:
            drift = self.weights.rebuild(self.errors, self.t) / self.value
            if not fine and drift < _MOST_DRIFT * self.relative_gap:
                self.weights.narrow(zero=False)

    def _recentre(self) -> float:
        """Choose t and move the centres. Return the part of the gap that was owed to them."""
        t = self.t
        if t < 1 or self.slow:
            self.t = min(1.0, 10 * t, t * sqrt(_STIFFNESS / (self.stiffness + 1e-300)))
        momentum = 0.0 if self.overshot else (1 - sqrt(self.t)) / (1 + sqrt(self.t))
        gap, uphill = self.weights.recentre(t, self.t, momentum)
        if self.shard.intercept:
            pull, moved = (self.b - self.b_centre) / t, self.b - self.b_previous
            gap += float(pull @ (pull / self.bias))
            self.b_previous, self.b_centre = self.b.copy(), self.b + momentum * moved
            self.b[:] = self.b_centre + self.t * pull
        self.overshot = t < 1 and uphill > 0
        return gap


def _shrink_errors(shard: Shard, visits: Visits, errors: Floats, share: float) -> float:
    """Scale the errors, and return the sum of the squares of the rows' stiffness at t = 1."""
    errors *= share
    stiffness = shard.by_example(np.add, shard.variances(errors))
    stiffness *= visits.rows["cost"] * visits.rows["squared_norm"]
    return dot(stiffness, stiffness)


def _memory(objective: Objective) -> float:
    shard = objective.shard.local
    copies = 3 if isinstance(shard.matrix, SparseMatrix) else 7  # threads copy dense rows' weights
    return copies * objective.size + 8 * shard.n_rows


def _refusal(objective: Objective) -> str | None:
    # On candidates the step is not exact, and may crawl. Only `auto` would notice.
    if not isinstance(objective.shard.local, ClassShard):
        return "it needs each example to be one row, not a group of candidates. Use 'newton-cg'."
    return None if objective.penalty else "it needs an L2 penalty. Use a finite C, or 'newton-cg'."


SOLVER: Solver = Solver(
    "dual", dual, max_iter=1000, memory=_memory, refusal=_refusal, sweep=lambda f: "rows"
)
