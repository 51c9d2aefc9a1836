"""Regularisation paths, and the choice of C by cross-validation, for every estimator."""

import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ..arrays import Array, Floats
from ..data.machine import memory
from ..data.threads import Workers, even_spans
from ..path import grid
from ..problem import Problem
from ..solvers.driver import Callback
from ..solvers.result import Result
from ..split_problem import SplitProblem
from .base import AtOneC, Estimator, Fit, Training
from .candidates import Chooser
from .classifier import Classifier
from .folds import held_out_scorer, splits
from .maxent import NamedFeatureClassifier

_SCOUTED, _SCOUT_TOL = 16, 1e-2  # the values of C in a rough first walk, and its tol
_LEAST_HELD = 300  # examples, for one fold to speak for all


def _walk(estimator: Estimator, problem: Problem, Cs: Floats) -> Iterator[tuple[Floats, Result]]:
    """Fit each C in turn, starting from the weights of the one before."""
    w = None
    for C in Cs:
        w, result = estimator._minimize(problem, float(C), w, None, quiet=True)
        yield w, result


def _on(training: Training, train: Array, workers: Workers) -> Problem:
    """Give the other rows no weight, so that the features are not copied."""
    weights = training.problem.all_responses.weights
    return training.problem.reweighted(
        weights * np.bincount(train, minlength=len(weights)), workers
    )


@dataclass(frozen=True)
class RegularizationPath:
    """A fitted model for each value of C, in rising order."""

    Cs: Floats
    models: list[Any]

    @property
    def coefs(self) -> Floats:
        """The models' `coef_`, stacked."""
        return np.stack([model.coef_ for model in self.models])


def regularization_path(
    estimator: Any, X: Any, y: Any, Cs: Any = 20, **data: Any
) -> RegularizationPath:
    """Fit an estimator at many values of C, reading the data once and warm-starting each fit.

    Parameters
    ----------
    estimator : LogisticRegression, MaxEntClassifier or CandidateModel
        It gives every option but C, and is not changed.
    X, y, **data
        As for its `fit`.
    Cs : int or list of float, default=20
        The values, or how many to take from a range that is scaled to the data.
    """
    if not isinstance(estimator, AtOneC):
        raise ValueError(f"estimator must be a fastmaxent model with a C, not {estimator!r}.")
    template, models = clone(estimator).set_params(C=1.0), []
    with Workers(template.n_threads) as workers:
        training = template._prepare(workers, X, y, **data)
        Cs = grid(training.problem, Cs)
        for C, (w, result) in zip(Cs, _walk(template, training.problem, Cs), strict=True):
            models.append(clone(template).set_params(C=float(C)))
            models[-1]._adopt(X, training, Fit(w, result), stacklevel=3)
    return RegularizationPath(Cs, models)


@dataclass(kw_only=True, repr=False, eq=False)
class CrossValidated(Estimator):
    """An estimator that chooses its own C."""

    Cs: Any = 10
    cv: Any = 5
    scoring: Any = "neg_log_loss"

    if TYPE_CHECKING:  # not an option, so kept from the dataclass
        C_: float = field(init=False)

    def _solve(self, training: Training, callback: Callback | None) -> Fit:
        problem, workers = training.problem, training.matrix.workers
        if isinstance(problem, SplitProblem):
            raise ValueError(
                "Cross-validation needs the data in this machine's memory. Choose C on a sample "
                "of it, or by the loss on held-out rows."
            )
        Cs, folds = grid(problem, self.Cs), splits(self.cv, training)
        starts, test = training.responses.starts, folds[0][1]
        n_held = len(test) if starts is None else np.isin(starts, test).sum()
        if isinstance(self.Cs, Integral) and len(Cs) > 2 and n_held >= _LEAST_HELD:
            scouted = np.geomspace(Cs[0], Cs[-1], _SCOUTED)
            Cs = np.geomspace(Cs[0], self._useful_limit(training, *folds[0], scouted), len(Cs))
        scores, short = np.empty((len(folds), len(Cs))), list[str]()
        # Folds run side by side, as some solvers use one thread, if there is memory for that.
        objective = problem.objective(float(Cs[0]))
        fits = memory() / 16 / (objective.memory + self._algorithm().memory(objective))
        abreast = int(min(len(folds), workers.share(objective.shard.work), max(fits, 1)))

        def run_folds(first: int, last: int) -> None:
            with workers.team(abreast) as team:
                for fold in range(first, last):
                    scores[fold] = self._score_fold(training, *folds[fold], Cs, team, short)

        workers.run([run_folds] * abreast, even_spans(0, len(folds), abreast), 0)
        if short:
            warnings.warn(
                f"In {len(short)} of the folds' fits: {min(short)}",
                ConvergenceWarning,
                stacklevel=4,
            )
        scored = ~np.isnan(scores).any(axis=1)
        if not scored.any():
            raise ValueError(
                f"scoring={self.scoring!r} is undefined in every fold; is a class too rare?"
            )
        C = float(Cs[scores[scored].mean(axis=0).argmax()])
        training.attributes.update(C_=C, Cs_=Cs, scores_=scores)
        return Fit(*self._minimize(problem, C, None, callback))

    def _useful_limit(self, training: Training, train: Array, test: Array, Cs: Floats) -> float:
        """Walk one fold roughly, and return a C about a decade past its best.

        Weaker penalties would take most of the time. The walk goes through them all, as columns
        of small values may still be to come, but gives them no more iterations than it gave others.
        """
        workers = training.matrix.workers
        scorings = [self.scoring] + ["neg_log_loss"] * (self.scoring != "neg_log_loss")
        problem, scout = _on(training, train, workers), copy(self)
        scorers = [held_out_scorer(scoring, training, test, workers.count) for scoring in scorings]
        scout.tol, seen, most, last = max(self.tol, _SCOUT_TOL), [], 1, len(Cs) - 1
        for w, result in _walk(scout, problem, Cs) if problem.foregone() is None else ():
            model = problem.unpack(w)
            seen.append([score(*model) for score in scorers])
            at_best = ~(np.array(seen) < np.max(seen, axis=0))  # as is an undefined score
            last = int(np.flatnonzero(at_best.any(axis=1))[-1]) + 2
            most = max(most, result.n_iter)
            scout.max_iter = most if last < len(seen) else self.max_iter
        return float(Cs[min(last, len(Cs) - 1)])

    def _score_fold(
        self,
        training: Training,
        train: Array,
        test: Array,
        Cs: Floats,
        team: Workers,
        short: list[str],
    ) -> Floats:
        problem = _on(training, train, team)
        score = held_out_scorer(self.scoring, training, test, team.count)
        if (constant := problem.foregone()) is not None:
            return np.full(len(Cs), score(*constant))
        scores = []
        for w, result in _walk(self, problem, Cs):
            scores.append(score(*problem.unpack(w)))
            short += [] if result.converged else [result.message]
        return np.array(scores)


@dataclass(repr=False, eq=False)
class LogisticRegressionCV(CrossValidated, Classifier):
    """`LogisticRegression` with C chosen by cross-validation, and then fitted to all rows.

    It takes that class's options by keyword, except C and `warm_start`.

    Parameters
    ----------
    Cs : int or list of float, default=10
        The values to try, or how many to take from a range that is scaled to the data. On large
        data that range ends about a decade past the first fold's best.
    cv : int, splitter or list of (train, test) rows, default=5
        As in scikit-learn. A number gives stratified folds.
    scoring : str or callable, default="neg_log_loss"
        Any scikit-learn scorer; higher is better.

    Attributes
    ----------
    C_ : float
        The value with the best mean score; the smallest, if there is a tie.
    Cs_ : ndarray of shape (n_Cs,)
    scores_ : ndarray of shape (n_folds, n_Cs)
        A fold in which the score is undefined has NaN, and is left out of the means.
    """

    Cs: Any = 10
    cv: Any = 5
    scoring: Any = "neg_log_loss"


@dataclass(repr=False, eq=False)
class MaxEntClassifierCV(CrossValidated, NamedFeatureClassifier):
    """`MaxEntClassifier` with the search for C of `LogisticRegressionCV`.

    The vocabulary is built once, from all rows; observed pairs come from each fold's own.
    """


@dataclass(repr=False, eq=False)
class CandidateModelCV(CrossValidated, Chooser):
    """`CandidateModel` with the search for C of `LogisticRegressionCV`.

    Folds are made of whole examples: a splitter is given, and a list of splits counts, the examples
    in the sorted order of their names. `scoring` is "neg_log_loss" or "accuracy".
    """
