"""What every estimator shares: the solver's options, the fitted weights, and their names."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import validate_data

from ..arrays import Floats
from ..data.matrix import Matrix
from ..data.responses import Responses
from ..inspection import Weight, strongest_weights
from ..model import LinearModel, compact
from ..penalty import Penalty
from ..problem import Problem
from ..solvers import gradient_descent
from ..solvers.base import Solver
from ..solvers.driver import Callback, find_solver, minimize
from ..solvers.result import Result, StopReason


class Fit(NamedTuple):
    """The weights that a solver found, in the user's coordinates."""

    coef: Any
    intercept: Floats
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

    def _model(self) -> LinearModel:
        if "_coef" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return LinearModel(self._coef, getattr(self, "intercept_", 0.0), self.n_threads)

    def _matrix(self, X: Any) -> Any:
        """Check that X has the columns of the training data, and return it as numbers."""
        expected = self._model().n_features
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
        if not (isinstance(self.l1_ratio, Real) and self.l1_ratio == 0):
            raise ValueError(f"l1_ratio must be 0, the L2 penalty, not {self.l1_ratio!r}.")
        return Penalty(1.0)

    def _problem(self, X: Any, matrix: Matrix, responses: Responses, **shape: Any) -> Problem:
        if hasattr(X, "columns"):
            shape.setdefault("name_of", lambda j: f"column {X.columns[j]!r} of X")
        return Problem(matrix, responses, self._penalty(), raw=self._algorithm().raw, **shape)

    def _minimize(
        self, problem: Problem, C: float, start: Floats | None, callback: Callback | None
    ) -> tuple[Floats, Result]:
        return minimize(
            problem.objective(C),
            self._algorithm(),
            start=start,
            tol=self.tol,
            max_iter=self.max_iter,
            seed=_as_seed(self.random_state),
            callback=callback,
            verbose=bool(self.verbose),
            unpack=problem.unpack,
        )

    def _solve(self, problem: Problem, callback: Callback | None) -> Fit:
        """Fit the problem, changing nothing in the estimator."""
        raise NotImplementedError

    def _keep(self, X: Any, fit: Fit) -> None:
        """Become the fitted model."""
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            validate_data(self, X, skip_check_array=True)
        self.coef_, self.n_features_in_ = fit.coef, fit.coef.shape[1]
        self.result_, self.n_iter_ = fit.result, np.array([fit.result.n_iter])

    def _warn(self) -> None:
        if self.result_.stop_reason not in (StopReason.CONVERGED, StopReason.CALLBACK):
            warnings.warn(self.result_.message, ConvergenceWarning, stacklevel=3)


@dataclass(kw_only=True, repr=False, eq=False)
class AtOneC(Estimator):
    """An estimator with a given strength of penalty."""

    C: float = 1.0
    warm_start: bool = False

    def _penalty(self) -> Penalty:
        if not (isinstance(self.C, Real) and float(self.C) > 0):
            raise ValueError(f"C must be a positive number or numpy.inf, not {self.C!r}.")
        penalty = super()._penalty()
        return penalty if np.inf > self.C else Penalty(0.0)

    def _solve(self, problem: Problem, callback: Callback | None) -> Fit:
        start, shape = None, (problem.n_outputs, problem.n_features)
        if (
            as_flag(self.warm_start, "warm_start")
            and "_coef" in vars(self)
            and self._coef.shape == shape
        ):
            model = self._model()
            start = problem.pack(model.coef, model.intercept)
        w, result = self._minimize(problem, float(self.C), start, callback)
        return Fit(*problem.unpack(w), result)


def as_flag(value: Any, name: str) -> bool:
    """Check that an option is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def as_numbers(X: Any) -> Any:
    """Turn lists and DataFrames into an array, or a sparse matrix if their columns are sparse."""
    if isinstance(X, np.ndarray) or issparse(X):
        return X
    for name, dtype in getattr(getattr(X, "dtypes", None), "items", tuple)():
        if dtype.kind not in "biuf":
            try:
                X[name].astype(float)
            except (TypeError, ValueError):
                raise ValueError(f"Column {name!r} of X holds {dtype}, not numbers.") from None
        if getattr(dtype, "fill_value", 0) != 0:  # sparse, but with something else left out
            return X.to_numpy(float)
    return check_array(
        X, accept_sparse=True, dtype=[np.float64, np.float32], ensure_all_finite=False
    )


def _as_seed(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    if not (isinstance(random_state, Integral) and int(random_state) >= 0):
        raise ValueError(
            f"random_state must be a seed, a RandomState or None, not {random_state!r}."
        )
    return int(random_state)
