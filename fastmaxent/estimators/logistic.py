"""Logistic and softmax regression."""

from typing import Any

from .base import AtOneC
from .classifier import Classifier


class LogisticRegression(AtOneC, Classifier):
    """Binary and multinomial logistic regression.

    It minimises ``C · Σᵢ sᵢ · lossᵢ + r‖w‖₁ + ½(1 − r)‖w‖²``, where sᵢ is a row's weight, lossᵢ its
    cross-entropy and r the `l1_ratio`. The intercept is not penalised. Columns need no scaling.

    X is an array, a sparse matrix or a DataFrame. Row-major and CSR matrices of float32 or float64
    are used in place.

    Parameters
    ----------
    C : float, default=1.0
        Inverse strength of the penalty. ``numpy.inf`` means none.
    l1_ratio : float, default=0.0
        The L1 share of the penalty, from 0 to 1. Above 0, some weights are exactly zero.
    solver : str, default="auto"
        One of auto, dual, newton-cg, newton-cholesky, lbfgs, bfgs, dfp, gd, gis, iis, prox-newton
        and prox-gradient. All reach the same optimum.
    tol : float, default=1e-6
        The fit ends when (F − F*) / F is at most this and every weight has settled.
    max_iter : int, optional
        The most iterations; by default a generous bound that suits the solver.
    fit_intercept : bool, default=True
        Whether the scores include a constant.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows. "balanced" gives each class the same total.
    warm_start : bool, default=False
        Start from the last fit's weights, if they have the same shape.
    n_threads : int, optional
        The most threads; by default as many as the process may use. The same data, seed and
        thread count give the same bits.
    random_state : int, RandomState or None, default=0
        Seeds the order in which the dual solver visits rows.
    verbose : int, default=0
        If not 0, show progress on standard error.
    learning_rate : float, optional
        For solver="gd": step by this times the objective's gradient, with no line search.
    penalty_factor : array of shape (n_features,) or dict, optional
        Multiplies each feature's penalty; 0 leaves it free. A dict names those that are not 1.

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
        *,
        learning_rate: float | None = None,
        penalty_factor: Any = None,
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
        self.learning_rate = learning_rate
        self.penalty_factor = penalty_factor
