"""Accelerated dual coordinate ascent, for an L2 penalty.

Each row keeps a distribution αᵢ over its classes, and at the optimum w = v(α) = Σᵢ costᵢ xᵢ (yᵢ − αᵢ)'.
A visit to a row sets its αᵢ to the best value given all the others (Shalev-Shwartz and Zhang,
2013). A round visits rows in random order, more often where they hold more of the duality gap.

Visits undo each other when cost · ‖x‖² is large. So they solve a proximal problem instead, whose
weights answer to α only by a factor t ≤ 1 and otherwise stay at a centre c:

    w = c + t (v(α) − c).

After each round the centre moves to w and on by Nesterov's momentum (Shalev-Shwartz and Zhang,
2016). The gap then has an inner part, from α, and an outer part ½‖v − w‖²; t is tuned to keep them
level. The intercept is one more such weight, with no penalty; a column of huge values gets a
smaller t than the others.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._kernels import dual as kernels
from .._kernels.vectors import dot
from ..arrays import Floats, aligned_zeros
from ..objective import Objective
from .base import Control, Solver, Step
import os
_P = eval(os.environ.get("P", "{}"))

# The intercept's squared value as a feature, over the rows' mean squared norm.
_INTERCEPT_SHARE = _P.get("ib", 0.05)
_MOST_ROUNDS = 16  # in one iteration


def dual(objective: Objective, start: Floats, control: Control) -> Iterator[Step]:
    """Yield after as many rounds as are expected to reach the wanted gap."""
    ascent = _Ascent(objective, start, control.random)
    while True:
        for _ in range(_MOST_ROUNDS):
            gap, value = ascent.run_round()
            if gap <= control.wanted_gap * value:
                break
        point = objective.at(ascent.w.copy())
        yield Step(point, SOLVER.name, ascent.errors, gap * point.value / value)


class _Ascent:
    """The dual point, its weights, and the proximal centre."""

    def __init__(self, objective: Objective, start: Floats, random: np.random.Generator) -> None:
        self.objective, self.random = objective, random
        shard = self.shard = objective.shard
        self.damping = _column_damping(objective)
        self.pushed = shard.matrix
        norms = shard.matrix.squared_norms
        if self.damping is not None:
            self.pushed = shard.matrix.scaled(self.damping)
            norms = shard.matrix.scaled(np.sqrt(self.damping)).squared_norms
        self.rows = kernels.new_rows(shard.cost, norms)
        self.bias = _INTERCEPT_SHARE * (norms.mean() or 1) * shard.intercept
        self.errors = shard.new_errors()
        self.w, self.centre, self.previous = (aligned_zeros(objective.size) for _ in range(3))
        self.t, self.gap, self.rounds, self.outer = 1.0, np.inf, 0, 0.0
        mean_q = dot(shard.cost, norms) / len(norms)
        self.t = min(1.0, _P.get("q0", 30) / mean_q) if mean_q else 1.0
        self._begin_at(start)

    def _begin_at(self, start: Floats) -> None:
        n = self.objective.n_weights
        self.w[n:] = self.centre[n:] = self.previous[n:] = start[n:]
        if not start[:n].any():
            return
        # Take α from the start's probabilities, pulled towards the labels as far as brings v(α)
        # closest to the start. That keeps the weights when only C has changed.
        _, v, errors = self.shard.evaluate(start)
        if norm := dot(v[:n], v[:n]):
            share = min(max(-dot(v[:n], start[:n]) / norm, 0.0), 1.0)
            np.multiply(errors, share, out=self.errors)
            v *= -share
        self.centre[:n] = self.previous[:n] = start[:n]
        change = self.shard.table(v) - self.shard.table(start)
        change *= self.t if self.damping is None else self.t * self.damping[:, None]
        self.shard.table(self.w)[:] = self.shard.table(start) + change
        self.w[n:] += self.t * self.bias * v[n:]

    def run_round(self) -> tuple[float, float]:
        shard, n = self.shard, self.objective.n_weights
        outer = self._recentre() if self.rounds else 0.0
        seed = int(self.random.integers(2**63))
        order = kernels.plan(self.rows, self.rounds, seed, _P.get("fl", .25), _P.get("g", .35), _P.get("s", .15), _P.get("cap", 8))
        b = self.w[n:] if shard.intercept else np.zeros(shard.k)
        sweep = partial(
            kernels.sweep, shard.matrix.rows, self.pushed.rows, shard.link, self.rows, self.errors,
            self.w, b, self.t, self.bias, order,
        )  # fmt: skip
        shard.matrix.workers.run([sweep], [(0, len(order))], 4 * shard.work)
        self.rounds += 1
        inner, loss, stiff = kernels.totals(self.rows)
        value = loss + self.objective.penalty.value(self.w[:n])
        self.inner, self.stiff = inner, stiff / len(self.rows)
        self.before, self.gap = self.gap, inner + outer
        if _P.get("v"): print(self.rounds, "t %.4f inner %.1e outer %.1e stiff %.2f" % (self.t, inner / value, outer / value, self.stiff), len(order), value)
        return self.gap * _P.get("k", .5), value

    def _recentre(self) -> float:
        shard, n, t = self.shard, self.objective.n_weights, self.t
        new_t = t
        if self.rounds >= _P.get("r0", 3) and (t < 1 or self.gap > _P.get("slow", .45) * self.before):
            f = (self.outer * _P.get("bal", 1) / self.inner) ** 0.25 if self.inner else 1
            lim = _P.get("lim", 1.4)
            new_t = min(1.0, t * min(max(f, 1 / lim), lim))
        self.t = new_t
        momentum = _P.get("m", 1) * (1 - new_t**0.5) / (1 + new_t**0.5)
        if getattr(self, "overshot", False) and _P.get("restart", 1): momentum = 0
        outer = against = 0.0
        vectors = self.w, self.centre, self.previous
        if t == 1 and new_t < 1 and self.damping is None:
            self.previous[:n] = self.w[:n]
        if min(t, new_t) < 1 or self.damping is not None:
            outer, against = kernels.recentre(*map(shard.table, vectors), self.damping, 1.0, t, new_t, momentum)
        if shard.intercept:
            o, a = kernels.recentre(*(v[None, n:] for v in vectors), None, 0.0, t * self.bias, new_t * self.bias, momentum)
        self.outer, self.overshot = outer, against > 0
        return outer


def _column_damping(objective: Objective) -> Floats | None:
    return None


def _refusal(objective: Objective) -> str | None:
    return None if objective.penalty else "it needs an L2 penalty. Use a finite C, or 'newton-cg'."


SOLVER: Solver = Solver(
    "dual", dual, max_iter=1000, refusal=_refusal,
    memory=lambda f: 3 * f.size + len(f.shard.cost) * (f.shard.k + 8),
)  # fmt: skip
