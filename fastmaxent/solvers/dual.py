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
from math import sqrt
from operator import attrgetter

import numpy as np

from .._kernels.dual import recentre
from .._kernels.vectors import dot
from ..arrays import Floats, aligned_zeros
from ..data.blocks import total
from ..data.classes import ClassShard
from ..data.sums import Sums
from ..objective import Objective
from .base import Control, Solver, Step
from .visits import Round, Visits

_MOST_ROUNDS = 16  # in one iteration
_LONG_PASS = 1e10  # in the units of Sums.work
_FIRST_Q = 1000.0  # the largest mean cost · ‖x‖² · t of the first round
_TALL, _TALL_FIRST_Q = (
    10,
    4.0,
)  # that mean with so many rows a column, as they are sure to interfere
_SLOW = 0.45  # a round that leaves more of the gap than this brings in the proximal problem
_STIFFNESS = 1.2  # the root mean square that t then aims for
_FEW_COLUMNS = 10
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
        self.weights, self.errors = start[: shard.n_weights], shard.map(ClassShard.new_errors)
        self.b = start[shard.n_weights :] if shard.intercept else np.zeros(shard.k)
        self.b_centre, self.b_previous = self.b.copy(), self.b.copy()

        scales = _column_scales(shard, None if self.penalty.strengths is None else self.l2)
        self.scales = None if scales is None else shard.spread(scales)[:, None]
        if self.scales is not None:
            self.weights, self.l2 = aligned_zeros(shard.n_weights), self.l2 * self.scales[:, 0] ** 2
            shard.table(self.weights)[:] = shard.table(start) / self.scales
        self.visits, self.zeros = shard.map(Visits.of, scales), np.zeros(shard.n_columns)
        q = total(self.visits, attrgetter("q"))
        self.bias = _intercept_bias(shard, q / shard.total_cost)
        first_q = _TALL_FIRST_Q if shard.n_rows >= _TALL * shard.n_columns else _FIRST_Q
        self.t = min(1.0, first_q * shard.n_rows / q) if q else 1.0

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
        _, v = shard.total(ClassShard.evaluate, self.w, self.errors)
        pull = np.zeros(n)
        self.penalty.add_gradient(self.w[:n], pull)
        share = min(max(-dot(v[:n], pull) / (dot(v[:n], v[:n]) or 1), 0.0), 1.0)
        v *= -share
        squares = shard.total(_shrink_errors, self.visits, self.errors, share)
        self.t = min(1.0, _STIFFNESS / sqrt(squares / shard.n_rows + 1e-300))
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


def _shrink_errors(shard: ClassShard, visits: Visits, errors: Floats, share: float) -> float:
    """Scale the errors, and return the sum of the squares of the rows' stiffness at t = 1."""
    errors *= share
    stiffness = np.einsum("ik->i", shard.variances(errors)) * shard.cost
    stiffness *= visits.rows["squared_norm"]
    return dot(stiffness, stiffness)


def _class_sizes(shard: ClassShard) -> tuple[Floats, Floats]:
    return shard.C * shard.responses.class_weights, shard.responses.by_class(shard.cost > 0)


def _intercept_bias(shard: Sums, mean_squared_norm: float) -> Floats:
    """Return each intercept's squared value as a feature.

    A small share of the rows' own barely stiffens them. A rare class needs more: its intercept
    has little curvature, and would crawl.
    """
    if not shard.intercept:
        return np.zeros(shard.k)
    costs, rows = shard.total(_class_sizes)
    bias = np.maximum(0.05 * mean_squared_norm, 2 * mean_squared_norm / rows + 4 / costs)
    return bias if shard.k > 1 else bias.max(keepdims=True)


def _column_scales(shard: Sums, l2: Floats | None) -> Floats | None:
    """Return factors that level the columns, if some dwarf the others or `l2` is uneven.

    Scaled, no strength is above 1, so a weight never follows α further than its penalty lets it.
    """
    magnitudes = shard.magnitudes
    typical = np.median(magnitudes[:: 1 + len(magnitudes) // 1000])
    level = max(shard.n_rows, shard.total_cost * typical**2)
    if l2 is not None:
        by_column = np.ones(len(magnitudes))
        by_column[shard.spread(np.arange(len(magnitudes)))] = l2
        squares = shard.total(ClassShard.column_squares)
        return np.maximum(by_column, squares / level).clip(1e-100) ** -0.5
    if shard.total_cost * magnitudes.max() ** 2 <= 100 * level:
        return None
    squares = shard.total(ClassShard.column_squares)
    # The rows cannot pin down many scaled columns, whose centres would then crawl.
    if np.count_nonzero(squares > level) > _FEW_COLUMNS + shard.n_rows / 10:
        level = np.partition(squares, -_FEW_COLUMNS)[-_FEW_COLUMNS]
    return np.sqrt(level / np.maximum(squares, level)) if squares.max() > 10 * level else None


def _refusal(objective: Objective) -> str | None:
    if not isinstance(objective.shard.local, ClassShard):
        return "it needs each example to be one row, not a group of candidates. Use 'newton-cg'."
    return None if objective.penalty else "it needs an L2 penalty. Use a finite C, or 'newton-cg'."


SOLVER: Solver = Solver(
    "dual",
    dual,
    max_iter=1000,
    memory=lambda f: 2 * f.size + f.shard.local.n_rows * 8,
    refusal=_refusal,
    sweep=lambda f: "rows",
)
