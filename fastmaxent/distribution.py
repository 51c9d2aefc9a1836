"""The distribution of greatest entropy that has given moments."""

import warnings
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import entr, softmax

from .arrays import Floats
from .data.candidates import MomentShard
from .data.matrix import Matrix
from .data.threads import Workers
from .data.validation import as_matrix, as_row_values, as_row_weights
from .objective import Objective
from .penalty import Penalty
from .solvers.base import Step
from .solvers.convergence import Convergence, Verdict
from .solvers.driver import find_solver, minimize
from .solvers.result import Result

_IMPOSSIBLE = "No distribution meets the targets: "


@dataclass(frozen=True)
class Distribution:
    """The answer of `maxent_distribution`.

    Attributes
    ----------
    probabilities
        For each outcome, proportional to prior · exp(features @ weights).
    weights
        The Lagrange multiplier of each constraint.
    entropy
        Of the probabilities, in nats.
    result
        How the solver fared. Its `gap` is the largest scaled residual of a constraint.
    """

    probabilities: Floats
    weights: Floats
    entropy: float
    result: Result

    def save(self, path: str | PathLike[str]) -> None:
        """Write the distribution to a file that `fastmaxent.load` reads."""
        from .model_file import save

        save(self, path)


def maxent_distribution(
    features: Any,
    targets: Any,
    prior: Any = None,
    *,
    solver: str = "auto",
    tol: float = 1e-12,
    max_iter: int | None = None,
    n_threads: int | None = None,
) -> Distribution:
    """Find the distribution nearest a prior whose features have the given expectations.

    Parameters
    ----------
    features : array or sparse matrix of shape (n_outcomes, n_constraints)
        With one constraint it may have one dimension.
    targets : array of shape (n_constraints,)
    prior : array of shape (n_outcomes,), optional
        Weights that need not sum to 1. The answer has the least KL divergence from them. By
        default they are equal, and the answer has the greatest entropy.
    solver, max_iter, n_threads
        As for the estimators.
    tol : float, default=1e-12
        The most by which an expectation may miss its target, as a share of the feature's range.

    Raises
    ------
    ValueError
        If no distribution meets the targets.

    Examples
    --------
    >>> maxent_distribution([1, 2, 3, 4, 5, 6], 4.5).probabilities.round(3).tolist()
    [0.054, 0.079, 0.114, 0.165, 0.24, 0.347]
    """
    algorithm = find_solver(solver)
    with Workers(n_threads) as workers:
        whole = as_matrix(
            np.asarray(features)[:, None] if np.ndim(features) == 1 else features, workers
        )
        n, d = whole.shape
        targets = as_row_values(np.atleast_1d(targets), (d,), "targets")
        prior = as_row_weights(prior, n, "prior")
        prior = prior / prior.max()
        possible = np.flatnonzero(prior)
        whole = whole.checked()
        matrix = whole if len(possible) == n else whole.take(possible)
        ranges = _check_ranges(matrix, targets)
        matrix, shift = matrix.centred(None if algorithm.raw else np.arange(len(possible)))
        targets = targets - (0 if shift is None else shift)

        shard = MomentShard(matrix, targets, prior[possible] / prior.sum())
        objective = Objective(shard, Penalty(0.0), "column {} of the features".format)
        test = _Residuals(objective, tol, ranges)
        weights, result = minimize(objective, algorithm, tol=tol, max_iter=max_iter, test=test)
        if not (result.converged or _feasible(matrix, targets, ranges)) or result.objective < 0.5:
            raise ValueError(_IMPOSSIBLE + "each is within reach, but not all of them together.")
        probabilities = np.zeros(n)
        probabilities[possible] = softmax(shard.scores(weights)[:, 0] + np.log(prior[possible]))
    if not result.converged:
        warnings.warn(result.message, RuntimeWarning, stacklevel=2)
    return Distribution(probabilities, weights, float(entr(probabilities).sum()), result)


class _Residuals(Convergence):
    """Stops when the constraints hold, or when the objective proves that they cannot."""

    def __init__(self, objective: Objective, tol: float, ranges: Floats) -> None:
        super().__init__(objective, tol)
        self._ranges = ranges

    def check(self, step: Step) -> Verdict | None:
        verdict = self.judge(step)
        if step.point.value < 0.5:
            return replace(verdict, shortfall=0.0)
        return None if step.provisional else verdict

    def judge(self, step: Step, stalled: bool = False) -> Verdict:
        residual = float(np.abs(step.point.gradient / self._ranges).max())
        return Verdict(residual, False, residual / self.tol)


def _check_ranges(matrix: Matrix, targets: Floats) -> Floats:
    """Refuse a target outside its feature's range; return the ranges, as scales."""
    low, high = matrix.extremes()
    size = np.maximum(abs(low), abs(high))
    for j in np.flatnonzero((targets < low - 1e-15 * size) | (targets > high + 1e-15 * size)):
        raise ValueError(
            _IMPOSSIBLE + f"target {j} is {targets[j]}, but its feature lies between {low[j]} and "
            f"{high[j]}."
        )
    return np.where(high > low, high - low, np.maximum(size, 1))


def _feasible(matrix: Matrix, targets: Floats, ranges: Floats) -> bool:
    """Decide by linear programming whether any distribution meets the targets."""
    from scipy.optimize import linprog

    scaled = matrix.scaled(1 / ranges).transposed().values
    equations = vstack([scaled, csr_array(np.ones((1, matrix.shape[0])))])
    options = {"primal_feasibility_tolerance": 1e-10}
    right = np.append(targets / ranges, 1)
    return bool(
        linprog(np.zeros(matrix.shape[0]), A_eq=equations, b_eq=right, options=options).status != 2
    )
