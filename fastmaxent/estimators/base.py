"""What every estimator shares: the solver's options, the fitted weights, and their names."""

import warnings
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import validate_data

from ..arrays import Floats
from ..data.blocks import Blocks
from ..data.matrix import Matrix
from ..data.responses import Responses
from ..data.threads import Workers
from ..inspection import Weight, strongest_weights
from ..model import LinearModel, compact
from ..penalty import Penalty
from ..problem import Problem
from ..solvers import gradient_descent
from ..solvers.base import Solver
from ..solvers.driver import Callback, find_solver, minimize
from ..solvers.result import Progress, Result, StopReason
from ..split_problem import SplitProblem
from ..summary import Summary, information, summarise
from .arguments import as_factors, as_flag, as_numbers, as_seed
from .blockwise import header


class Training(NamedTuple):
    """A data set, read and validated.

    Attributes
    ----------
    problem : what the solvers work on.
    matrix, responses : the rows as the user gave them, before any class weights.
    attributes : what the fitted estimator keeps, beside its weights.
    """

    problem: Problem
    matrix: Matrix
    responses: Responses
    attributes: dict[str, Any]


class Fit(NamedTuple):
    """The parameters that a solver found, and how it fared."""

    w: Floats
    result: Result


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator):
    """The options and fitted state of any model.

    scikit-learn reads an estimator's options from its __init__, which the dataclass writes.
    """

    l1_ratio: float = 0.0
    solver: str = "auto"
    tol: float = 1e-6
    max_iter: int | None = None
    learning_rate: float | None = None
    penalty_factor: Any = None
    n_threads: int | None = None
    random_state: Any = 0
    verbose: int = 0

    @property
    def coef_(self) -> Floats:
        """The weights. If the model is held as a sparse one, a read-only dense copy of them."""
        if "_coef" not in vars(self):
            raise AttributeError(f"This {type(self).__name__} has no coef_ until it is fitted.")
        if issparse(self._coef) and "_dense_coef" not in vars(self):
            self._dense_coef = self._coef.toarray()
            self._dense_coef.flags.writeable = False
        return self._shaped(vars(self).get("_dense_coef", self._coef))

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        self.__dict__.pop("_dense_coef", None)
        self._coef: Any = compact(coef) if issparse(coef) else np.atleast_2d(coef)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_dense_coef"}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file that `fastmaxent.load` reads, and that holds no code."""
        from ..model_file import save

        save(self, path)

    def most_informative_features(self, n: int = 10) -> list[Weight]:
        """Return the n largest weights by size, each as (feature, label, weight)."""
        return strongest_weights(self._model().coef, self._feature_names(), self._output_names(), n)

    def _shaped(self, coef: Floats) -> Floats:
        """Give an (outputs, features) array the shape of `coef_`."""
        return coef

    def _output_names(self) -> Sequence[Any]:
        return [None]

    def _feature_names(self) -> Sequence[Any]:
        return getattr(self, "feature_names_in_", range(self._coef.shape[1]))

    def _fitted_coef(self) -> Any:
        if "_coef" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self._coef

    def _model(self) -> LinearModel:
        return LinearModel(self._fitted_coef(), getattr(self, "intercept_", 0.0), self.n_threads)

    def _matrix(self, X: Any) -> Any:
        """Check that X has the columns of the training data, and return it as numbers."""
        expected = self._fitted_coef().shape[1]
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        X = as_numbers(X)
        if X.ndim == 2 and X.shape[1] != expected:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{expected} features as input."
            )
        return X

    def _algorithm(self) -> Solver:
        if self.learning_rate is None:
            return find_solver(self.solver)
        if not (isinstance(self.learning_rate, Real) and 0 < float(self.learning_rate) < np.inf):
            raise ValueError(f"learning_rate must be positive, not {self.learning_rate!r}.")
        if self.solver != "gd":
            raise ValueError(f"learning_rate is only for solver='gd', not {self.solver!r}.")
        return gradient_descent.with_learning_rate(float(self.learning_rate))

    def _penalty(self) -> Penalty:
        return Penalty.of(1.0, self.l1_ratio)

    def _problem(
        self,
        matrix: Matrix,
        responses: Responses,
        names: Callable[[], Sequence[Any]] | None,
        blocks: Blocks | None = None,
        **shape: Any,
    ) -> Problem:
        """Combine data with the options. `names` lists the features, if they have any.

        With `blocks`, the matrix and responses stand in for them.
        """
        penalty, d = self._penalty(), matrix.shape[1]
        if self.penalty_factor is not None:
            factors = as_factors(self.penalty_factor, range(d) if names is None else names())
            penalty = replace(penalty, strengths=factors)
        if names is not None:
            shape["name_of"] = lambda j: f"the feature {names()[j]!r}"
        make = Problem if blocks is None else partial(SplitProblem, blocks)
        return make(matrix, responses, penalty, raw=self._algorithm().raw, **shape)

    def _minimize(
        self,
        problem: Problem,
        C: float,
        start: Floats | None,
        callback: Callback | None,
        quiet: bool = False,
    ) -> tuple[Floats, Result]:
        return minimize(
            problem.objective(C),
            self._algorithm(),
            start=start,
            tol=self.tol,
            max_iter=self.max_iter,
            seed=as_seed(self.random_state),
            callback=callback,
            verbose=bool(self.verbose) and not quiet,
            unpack=problem.unpack,
        )

    def _prepare(self, workers: Workers, X: Any, y: Any, **data: Any) -> Training:
        """Read the arguments of `fit`."""
        raise NotImplementedError

    def _solve(self, training: Training, callback: Callback | None) -> Fit:
        """Fit the data, changing nothing in the estimator."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, callback: Callback | None, **data: Any) -> Self:
        with Workers(self.n_threads) as workers:
            training = self._prepare(workers, X, y, **data)

            def watch(progress: Progress) -> bool | None:
                progress.model = lambda: self._snapshot(X, training, *progress.weights())
                return callback(progress) if callback else None

            self._adopt(X, training, self._solve(training, callback and watch), stacklevel=4)
        return self

    def _snapshot(self, X: Any, training: Training, coef: Any, intercept: Floats) -> Self:
        """Return a copy of the estimator that has these weights, and no `result_`."""
        model = copy(self)
        for name in "result_", "n_iter_":
            model.__dict__.pop(name, None)
        model._hold(X, training, coef.copy(), intercept, "the fit had not ended")
        return model

    def _hold(self, X: Any, training: Training, coef: Any, intercept: Floats, found: Any) -> None:
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            validate_data(self, header(X), skip_check_array=True)
        self.__dict__.update(training.attributes, _information=found)
        if "classes_" in training.attributes:
            self.intercept_ = intercept
        self.coef_ = compact(coef) if training.problem.penalty.l1 else coef
        self.n_features_in_ = training.problem.n_features

    def _adopt(self, X: Any, training: Training, fit: Fit, stacklevel: int) -> None:
        """Become the fitted model, and then warn if it is short of the optimum."""
        problem, result = training.problem, fit.result
        found = information(problem, fit.w) if result.converged or problem.penalty else None
        self._hold(X, training, *problem.unpack(fit.w), found)
        self.result_, self.n_iter_ = result, np.array([result.n_iter])
        if result.stop_reason not in (StopReason.CONVERGED, StopReason.CALLBACK):
            warnings.warn(result.message, ConvergenceWarning, stacklevel=stacklevel)


@dataclass(kw_only=True, repr=False, eq=False)
class AtOneC(Estimator):
    """An estimator with a given strength of penalty."""

    C: float = 1.0
    warm_start: bool = False

    def _penalty(self) -> Penalty:
        return Penalty.of(self.C, self.l1_ratio)

    def summary(self, reference: Any = None, level: float = 0.95) -> Summary:
        """Return standard errors, z, p, intervals and odds ratios of a fit with C=inf.

        Sample weights count as repeated rows.

        Parameters
        ----------
        reference : label, optional
            The class that the others are compared with; by default the first.
        level : float, default=0.95
            The coverage of the intervals.

        Raises
        ------
        ValueError
            Where they would mislead: with a penalty, class weights, separation, collinear
            columns, or a fit that did not converge.
        """
        self._model()
        found = vars(self).get(
            "_information", "the model file does not hold the Hessian. Fit again"
        )
        if found is None:
            raise ValueError(f"There is no summary. {self.result_.message}")
        if not isinstance(found, str) and getattr(self, "class_weight", None) is not None:
            found = "class_weight changes the likelihood. Fit without it"
        if isinstance(found, str):
            raise ValueError(f"There is no summary, because {found}.")
        classes = self.classes_.tolist() if hasattr(self, "classes_") else [None]
        if reference is not None and reference not in classes:
            raise ValueError(f"reference is {reference!r}, which is not a class of the model.")
        place = 0 if reference is None else classes.index(reference)
        return summarise(found, self._feature_names(), classes, place, level)

    def _solve(self, training: Training, callback: Callback | None) -> Fit:
        problem, start = training.problem, None
        warm = as_flag(self.warm_start, "warm_start") and "_coef" in vars(self)
        if warm and (model := self._model()).coef.shape == (problem.n_outputs, problem.n_features):
            start = problem.pack(model.coef, model.intercept)
        return Fit(*self._minimize(problem, float(self.C), start, callback))
