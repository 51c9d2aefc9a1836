"""Accelerated dual coordinate ascent, for an L2 penalty.

Each row keeps a distribution αᵢ over its classes. At the optimum the weights are

    v(α) = Σᵢ costᵢ · xᵢ (yᵢ − αᵢ)'.

A visit to a row sets its αᵢ to the best value given all the others (Shalev-Shwartz and Zhang,
2013). A round visits rows in random order, and most often those that are least settled.

Visits undo each other when the rows are stiff: when cost · ‖x‖² · variance(α) is well over 1. Then
they solve a proximal problem instead, whose weights follow α only by a factor t < 1:

    w = c + t (v(α) − c).

After each round the centre c moves to w, and on by Nesterov's momentum (Shalev-Shwartz and Zhang,
2016). The intercept is always treated so, since it has no penalty to hold it; so is a column of
huge values, with a smaller t of its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import sqrt
from operator import attrgetter

import numpy as np

from .._kernels.dual import recentre
from .._kernels.vectors import dot
from ..arrays import Floats, aligned_zeros, zeros
from ..data.blocks import total
from ..data.candidates import CandidateShard
from ..data.classes import ClassShard
from ..data.shard import Shard
from ..data.sparse import SparseMatrix
from ..objective import Objective
from .base import Control, Solver, Step
from .levelling import column_scales, intercept_bias
from .visits import Round, Visits

_MOST_ROUNDS = 16  # in one iteration
_LONG_PASS = 1e10  # in the units of Sums.work
_FIRST_Q = 1000.0  # the largest mean cost · ‖x‖² · t of the first round
_TALL = 10  # rows for each column, which are then sure to unsettle each other
_TALL_FIRST_Q = 4.0
_SLOW = 0.45  # a round that leaves more of the gap than this brings in the proximal problem
_STIFFNESS = 1.2  # the root mean square that t then aims for
_SETTLING = 30.0  # weights tend to settle once the gap is this far under tol


def dual(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield after as many rounds as are expected to satisfy the driver.

    Where rounds are long it also reports on the way, so that callbacks can save or stop the fit.
    """
    ascent, point = _Ascent(objective, start, control.random), None
    reports = objective.shard.work > _LONG_PASS or objective.shard is not objective.shard.local
    while True:
        for rounds in range(1, _MOST_ROUNDS + 1):
            ascent.run_round()
            guess = _SETTLING * ascent.relative_gap
            done = guess <= control.wanted_gap or rounds == _MOST_ROUNDS
            if done or (reports and rounds % 4 == 0):
                point = objective.at(ascent.w, recycle=point)
                yield Step(point, SOLVER.name, ascent.errors, guess, provisional=not done)
            if done:
                break


class _Ascent:
    """The dual point, the parameters `w` that go with it, and their proximal centres.

    `weights` are those of the scaled columns, and are a view of w if there are no scales.
    """

    def __init__(self, objective: Objective, start: Floats, random: np.random.Generator) -> None:
        shard, self.penalty = objective.shard, objective.penalty
        self.l2 = shard.table(self.penalty.each(self.penalty.l2, shard.n_weights))[:, 0]
        self.shard, self.w, self.random = shard, start, random
        self.weights, self.errors = start[: shard.n_weights], shard.map(Shard.new_errors)
        self.b = start[shard.n_weights :] if shard.intercept else np.zeros(shard.k)
        self.b_centre, self.b_previous = self.b.copy(), self.b.copy()

        scales = column_scales(shard, None if self.penalty.strengths is None else self.l2)
        self.scales = None if scales is None else shard.spread(scales)[:, None]
        if self.scales is not None:
            self.weights, self.l2 = aligned_zeros(shard.n_weights), self.l2 * self.scales[:, 0] ** 2
            shard.table(self.weights)[:] = shard.table(start) / self.scales
        self.visits, self.zeros = shard.map(Visits.of, scales), zeros(shard.n_columns)
        self.n_examples, q = total(self.visits, attrgetter("sizes"))
        self.bias = intercept_bias(shard, q / shard.total_cost)
        first_q = _TALL_FIRST_Q if self.n_examples >= _TALL * shard.n_columns else _FIRST_Q
        self.t = min(1.0, first_q * self.n_examples / q) if q else 1.0

        self.centre: Floats | None = None  # of the weights; not needed while t is 1
        self.rounds, self.relative_gap, self.slow, self.overshot = 0, np.inf, False, False
        if self.weights.any():
            self._resume()
        self._place_centre()

    def _place_centre(self) -> None:
        if self.centre is None and (self.t < 1 or self.scales is not None):
            self.centre, self.previous = self.weights.copy(), self.weights.copy()

    def _resume(self) -> None:
        """Take α from the starting weights, pulled towards the labels to bring v(α) nearest them.

        So if only C has changed since they were optimal, they stay as they are.
        """
        shard, n = self.shard, self.shard.n_weights
        _, v = shard.total(Shard.evaluate, self.w, self.errors)
        pull = np.zeros(n)
        self.penalty.add_gradient(self.w[:n], pull)
        share = min(max(-dot(v[:n], pull) / (dot(v[:n], v[:n]) or 1), 0.0), 1.0)
        v *= -share
        squares = shard.total(_shrink_errors, self.visits, self.errors, share)
        self.t = min(1.0, _STIFFNESS / sqrt(squares / self.n_examples + 1e-300))
        self._place_centre()
        if shard.intercept:
            self.b += self.t * self.bias * v[n:]
        table, factor = shard.table(self.weights), 1 if self.scales is None else self.scales
        table += self.t * factor * (shard.table(v) - shard.table(pull))

    def run_round(self) -> None:
        """Visit the rows, and update the guess at the relative duality gap."""
        shard, outer_gap = self.shard, self._recentre() if self.rounds else 0.0
        b = self.b if shard.intercept else None
        visit = Round(self.rounds, self.weights, b, self.t, self.bias, self.random, self.zeros).run
        inner_gap, loss, squares, counted = shard.sweep(
            self.random, visit, self.visits, self.errors
        )
        if self.scales is not None:
            np.multiply(shard.table(self.weights), self.scales, out=shard.table(self.w))
        self.rounds, self.stiffness = self.rounds + 1, sqrt(squares / counted)
        value = loss + self.penalty.value(self.w[: shard.n_weights])
        gap = (inner_gap + outer_gap) / (value + 1e-300)
        self.slow, self.relative_gap = self.rounds > 2 and gap > _SLOW * self.relative_gap, gap

    def _recentre(self) -> float:
        """Choose t and move the centres. Return the part of the gap that was owed to them."""
        t = self.t
        if t < 1 or self.slow:
            self.t = min(1.0, 10 * t, t * sqrt(_STIFFNESS / (self.stiffness + 1e-300)))
        momentum = 0.0 if self.overshot else (1 - sqrt(self.t)) / (1 + sqrt(self.t))
        self._place_centre()

        gap = uphill = 0.0
        if self.centre is not None:
            w, centre, previous = map(self.shard.table, (self.weights, self.centre, self.previous))
            gap, uphill = recentre(w, centre, previous, self.l2, t, self.t, momentum)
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
    if not isinstance(objective.shard.local, ClassShard):
        return "it needs each example to be one row, not a group of candidates. Use 'newton-cg'."
    return None if objective.penalty else "it needs an L2 penalty. Use a finite C, or 'newton-cg'."


SOLVER: Solver = Solver(
    "dual",
    dual,
    max_iter=1000,
    memory=_memory,
    refusal=_refusal,
    sweep=lambda f: "rows",
)


def _refusal_of_any_shape(objective: Objective) -> str | None:
    shard = objective.shard.local
    if (
        type(shard) is CandidateShard
        and isinstance(shard.matrix, SparseMatrix)
        and objective.penalty
    ):
        return None
    return _refusal(objective)


# On candidates the step is not exact, and may crawl. So only `auto`, which would notice, runs it.
WATCHED: Solver = replace(SOLVER, refusal=_refusal_of_any_shape)
