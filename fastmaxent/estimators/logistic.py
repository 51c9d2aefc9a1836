"""Logistic and softmax regression."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.validation import validate_data

from ..arrays import Array, Floats
from ..data.labels import as_label_array, encode_labels, weigh_classes
from ..data.threads import Workers
from ..data.validation import as_matrix, as_row_weights
from ..model import LinearModel
from ..penalty import Penalty
from ..problem import Problem
from ..solvers.driver import Callback, minimize
from ..solvers.result import StopReason


class LogisticRegression(ClassifierMixin, BaseEstimator):
    """Binary and multinomial logistic regression.

    It minimises ``C · Σᵢ sᵢ · lossᵢ + ½‖w‖²``, where sᵢ is a row's weight and lossᵢ its
    cross-entropy. The intercept is not penalised. Columns need no scaling or centring.

    Parameters
    ----------
    C : float, default=1.0
        Inverse strength of the penalty. ``numpy.inf`` means none.
    l1_ratio : float, default=0.0
        The L1 share of the penalty. Only 0 is supported.
    solver : {"auto", "dual", "lbfgs", "newton-cg", "newton-cholesky"}, default="auto"
        The algorithm. All reach the same optimum.
    tol : float, default=1e-6
        The fit ends when (F − F*) / F is at most this and every weight has settled.
    max_iter : int, optional
        The most iterations; by default a generous bound that suits the solver.
    fit_intercept : bool, default=True
        Whether the scores include a constant.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows. "balanced" gives each class the same total.
    warm_start : bool, default=False
        Start from the last fit's weights, if its classes and number of features were the same.
    n_threads : int, optional
        The most threads; by default as many as the process may use. The same data, seed and
        thread count give the same bits.
    random_state : int, RandomState or None, default=0
        Seeds the order in which the dual solver visits rows.
    verbose : int, default=0
        If not 0, show progress on standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        With two classes, the one row scores ``classes_[1]``.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : ndarray of shape (1,)
    result_ : Result
        The objective, its gap to the optimum, why the fit stopped, and the trace.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Defined only if X had column names.

    Examples
    --------
    >>> import fastmaxent as fm
    >>> model = fm.LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.5], [2.5]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        n_threads: int | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, callback: Callback | None = None
    ) -> Self:
        """Fit the model. If this raises or is interrupted, an earlier fit stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
            Row-major and CSR matrices of float32 or float64 are used in place.
        y : array of shape (n_samples,)
            Class labels.
        sample_weight : array of shape (n_samples,), optional
            A weight of 2 means the same as repeating the row.
        callback : callable, optional
            Called with an `Iteration` after each one. Returning True stops the fit.
        """
        self._check_options()
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        with Workers(self.n_threads) as workers:
            matrix = as_matrix(_as_numbers(X), workers)
            y = as_label_array(y)
            classes, labels = encode_labels(y if y.ndim == 1 else column_or_1d(y, warn=True))
            if len(labels) != matrix.shape[0]:
                raise ValueError(f"X has {matrix.shape[0]} rows, but y has {len(labels)} labels.")
            weights = as_row_weights(sample_weight, len(labels))
            weights = weigh_classes(self.class_weight, classes, labels, weights)
            k = 1 if len(classes) == 2 else len(classes)
            penalty = Penalty(1.0 if np.inf > self.C else 0.0)
            problem = Problem(matrix, labels, weights, k, bool(self.fit_intercept), penalty)
            resumed = self.warm_start and self._was_fitted_to(classes, matrix.shape[1])
            w, result = minimize(
                problem.objective(float(self.C)),
                self.solver,
                start=problem.pack(self.coef_, self.intercept_) if resumed else None,
                tol=self.tol,
                max_iter=self.max_iter,
                seed=_as_seed(self.random_state),
                callback=callback,
                verbose=bool(self.verbose),
            )
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = matrix.shape[1]
        self.coef_, self.intercept_ = problem.unpack(w)
        self.classes_, self.result_, self.n_iter_ = classes, result, np.array([result.n_iter])
        if result.stop_reason not in (StopReason.CONVERGED, StopReason.CALLBACK):
            warnings.warn(result.message, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return each class's score; with two classes, the log-odds of ``classes_[1]``."""
        scores = self._model().scores(self._rows(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest class."""
        places = self._model().classify(self._rows(X))
        return self.classes_[places]

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of `classes_`, a row for each row of X."""
        return self._model().probabilities(self._rows(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of `predict_proba`, accurate even where that rounds to 0 or 1."""
        return self._model().probabilities(self._rows(X), log=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_options(self) -> None:
        if not (isinstance(self.C, Real) and float(self.C) > 0):
            raise ValueError(f"C must be a positive number or numpy.inf, not {self.C!r}.")
        if not (isinstance(self.l1_ratio, Real) and self.l1_ratio == 0):
            raise ValueError(f"l1_ratio must be 0, the L2 penalty, not {self.l1_ratio!r}.")
        for name in ("fit_intercept", "warm_start"):
            if getattr(self, name) not in (True, False):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")

    def _was_fitted_to(self, classes: Array, n_features: int) -> bool:
        return (
            hasattr(self, "coef_")
            and np.shape(self.coef_)[-1] == n_features
            and list(getattr(self, "classes_", ())) == list(classes)
        )

    def _model(self) -> LinearModel:
        if not hasattr(self, "coef_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return LinearModel(self.coef_, self.intercept_, self.n_threads)

    def _rows(self, X: Any) -> Any:
        """Check that X has the columns of the training data, and return it as numbers."""
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        X, expected = _as_numbers(X), np.shape(self.coef_)[1]
        if X.ndim == 2 and X.shape[1] != expected:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{expected} features as input."
            )
        return X


def _as_numbers(X: Any) -> Any:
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
