"""Minimising a quadratic plus an L1 penalty, when its Hessian is small enough to hold.

Coordinate descent finds which parameters are zero, but crawls when the others are correlated.
While no sign changes the penalty is linear, so Newton's step solves for those at once. The two
take turns.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._kernels import coordinates
from .._kernels.vectors import dot
from ..arrays import Floats
from .linear import scaled_cholesky, solve_factored

_MOST_TURNS = 20
_SWEEPS = 6  # in a turn
_MOST_HELD = 200  # in a Newton step
# Shares of the diagonal. Damping keeps a step along collinear columns finite.
_FIRST_DAMPING, _LEAST_DAMPING = 1e-7, 1e-12


class DenseQuadratic(NamedTuple):
    """<g, d> + ½ d'H d + Σ l1 · |start + d|, for moves |d| ≤ reach."""

    hessian: Floats
    gradient: Floats
    l1: Floats
    start: Floats
    reach: Floats

    def minimise(self, w: Floats, goal: float) -> Floats:
        """Improve on w until a turn gains less than the goal."""
        damping = _FIRST_DAMPING
        for _ in range(_MOST_TURNS):
            slopes = self.gradient + self._times(w - self.start)
            for _ in range(_SWEEPS):
                gained = coordinates.dense_sweep(
                    self.hessian, self.l1, self.start, self.reach, w, slopes
                )
            moved = self._newton(w, slopes, damping)
            step = moved - w
            change = dot(step, slopes + self._times(step) / 2) + dot(self.l1, abs(moved) - abs(w))
            w = moved if change < 0 else w
            if gained - change <= goal:
                break
            damping = max(damping / 10, _LEAST_DAMPING) if change < 0 else 100 * damping
        return w

    def _times(self, v: Floats) -> Floats:
        return np.einsum("ij,j->i", self.hessian, v)

    def _newton(self, w: Floats, slopes: Floats, damping: float) -> Floats:
        """Walk towards Newton's point, holding each parameter that meets zero or its reach.

        Each one held changes the others' aim, by one more solve with the same factor.
        """
        signs = np.sign(w) * (self.l1 > 0)
        free = np.flatnonzero((w != 0) | (self.l1 == 0))
        if not len(free):
            return w
        low, high = self.start - self.reach - w, self.start + self.reach - w
        low, high = (
            np.where(signs > 0, np.maximum(low, -w), low)[free],
            np.where(signs < 0, np.minimum(high, -w), high)[free],
        )
        solve = partial(
            solve_factored, *scaled_cholesky(self.hessian[free[:, None], free], damping)
        )
        step, aim = np.zeros(len(free)), -solve((slopes + self.l1 * signs)[free])
        responses = np.empty((_MOST_HELD, len(free)))  # to a push on each held one, orthonormal
        held = np.zeros(len(free), bool)
        for n_held in range(_MOST_HELD):
            if not len(past := np.flatnonzero((aim < low) | (aim > high))):
                step = aim
                break
            bounds = aim[past].clip(low[past], high[past])
            shares = (bounds - step[past]) / (aim[past] - step[past])
            j, bound = past[shares.argmin()], bounds[shares.argmin()]
            step = (step + shares.min() * (aim - step)).clip(low, high)
            step[j], earlier = bound, responses[:n_held]
            response = solve(1.0 * (free == free[j])) - np.einsum("i,ij->j", earlier[:, j], earlier)
            if not response[j] > 0:
                break
            aim += response * ((bound - aim[j]) / response[j])
            responses[n_held] = response / np.sqrt(response[j])
            held[j] = True
            aim[held] = step[held]
        moved = w.copy()
        moved[free] += step
        return moved
