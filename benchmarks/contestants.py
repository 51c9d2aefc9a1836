"""Every solver in the race, each with a ladder of settings from loosest to tightest."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .workloads import Workload

THREADS = os.cpu_count() or 1
TOLERANCES = [float(f"{10 ** (-i / 4):.2g}") for i in range(-4, 49)]
ITERATIONS = sorted({round(1.12**i) for i in range(75)})

# Coefficients of shape (outputs, features), and the intercepts.
Weights = tuple[np.ndarray, np.ndarray | float]
# Given a workload and a setting, does what is not timed and returns what is.
Entry = Callable[[Workload, Any], Callable[[], Weights]]


@dataclass(frozen=True)
class Contestant:
    """A solver, and the one option that trades its time for accuracy."""

    name: str
    prepare: Entry
    ladder: list[Any]
    intercept: bool = False


def fitting(model: Any, X: Any, y: np.ndarray, weights: Any = None) -> Callable[[], Weights]:
    """Return a function that fits a scikit-learn style model and returns its weights."""

    def fit() -> Weights:
        model.fit(X, y) if weights is None else model.fit(X, y, sample_weight=weights)
        return np.atleast_2d(model.coef_), getattr(model, "intercept_", 0.0)

    return fit


def ours(intercept: bool, solver: str, task: Workload, tol: float) -> Callable[[], Weights]:
    """Prepare one of our solvers."""
    from fastmaxent import LogisticRegression

    model = LogisticRegression(task.C, task.l1_ratio, solver, tol, fit_intercept=intercept)
    return fitting(model, task.X, task.y, task.weights)


def _scikit_learn(solver: str, task: Workload, setting: float) -> Callable[[], Weights]:
    from sklearn.linear_model import LogisticRegression

    by_tol = solver in ("newton-cg", "liblinear")
    tol, max_iter = (setting, 100_000) if by_tol else (1e-16, int(setting))
    model = LogisticRegression(
        C=task.C, solver=solver, tol=tol, max_iter=max_iter, fit_intercept=False
    )
    return fitting(model, task.X, task.y, task.weights)


def _cyanure(solver: str, threads: int, task: Workload, max_iter: int) -> Callable[[], Weights]:
    from cyanure.estimators import Classifier

    model = Classifier(
        loss="logistic", penalty="l1" if task.l1_ratio else "l2",
        lambda_1=1 / (task.C * len(task.y)), fit_intercept=False,
        solver=solver, tol=1e-16, max_iter=max_iter, duality_gap_interval=max_iter,
        n_threads=threads, verbose=False,
    )  # fmt: skip
    return lambda: (model.fit(task.X, task.y).coef_.reshape(task.X.shape[1], -1).T, 0.0)


def _liblinear(options: str, task: Workload, tol: float) -> Callable[[], Weights]:
    from liblinear.liblinearutil import problem, train
    from scipy.sparse import csr_matrix

    # The copy into LIBLINEAR's own format is not charged to it; making a dense matrix sparse is.
    data = problem(2.0 * task.y - 1, csr_matrix(task.X))

    def fit() -> Weights:
        csr_matrix(task.X)
        model = train(data, f"{options} -c {task.C} -e {tol} -q")
        w = np.ctypeslib.as_array(model.w, (1, task.X.shape[1]))
        return w * model.get_labels()[0], 0.0

    return fit


def _snapml(dual: bool, task: Workload, max_iter: int) -> Callable[[], Weights]:
    from snapml import LogisticRegression

    model = LogisticRegression(max_iter, 1 / task.C, dual=dual, n_jobs=THREADS, tol=1e-16)
    return fitting(model, task.X, task.y)


def _skglm(task: Workload, tol: float) -> Callable[[], Weights]:
    from skglm import datafits, penalties, solvers

    # Neither the conversion to its preferred layout nor compiling is charged to it.
    X, y = task.X.tocsc() if issparse(task.X) else np.asfortranarray(task.X), 2.0 * task.y - 1
    model = datafits.Logistic(), penalties.L2(1 / (task.C * len(y)))
    solvers.LBFGS(max_iter=1).solve(X, y, *model)
    return lambda: (solvers.LBFGS(5000, tol).solve(X, y, *model)[0][None], 0.0)


OURS = Contestant("fastmaxent", partial(ours, False, "auto"), TOLERANCES)
OURS_WITH_INTERCEPT = Contestant(
    "fastmaxent, intercept", partial(ours, True, "auto"), TOLERANCES, True
)


def peers(task: Workload) -> Iterator[Contestant]:
    """Yield the peers that can solve a workload's objective, the likeliest winners first."""
    binary, width = task.y.max() == 1, task.X.shape[1]
    if width * (1 if binary else task.y.max() + 1) <= 2000:
        yield Contestant(
            "scikit-learn newton-cholesky", partial(_scikit_learn, "newton-cholesky"), ITERATIONS
        )
    if binary:
        yield Contestant("LIBLINEAR dual", partial(_liblinear, "-s 7"), TOLERANCES)
        yield Contestant("LIBLINEAR primal", partial(_liblinear, f"-s 0 -m {THREADS}"), TOLERANCES)
        yield Contestant("Snap ML dual", partial(_snapml, True), ITERATIONS)
        yield Contestant("skglm lbfgs", _skglm, TOLERANCES)
    for solver in ("catalyst-miso", "miso", "qning-miso"):
        yield Contestant(f"Cyanure {solver}", partial(_cyanure, solver, THREADS), ITERATIONS)
    yield Contestant("scikit-learn newton-cg", partial(_scikit_learn, "newton-cg"), TOLERANCES[8:])
    yield Contestant("scikit-learn lbfgs", partial(_scikit_learn, "lbfgs"), ITERATIONS)
    if not issparse(task.X) or binary:
        yield Contestant("scikit-learn sag", partial(_scikit_learn, "sag"), ITERATIONS)


def likeliest_peers(task: Workload) -> list[Contestant]:
    """Return the two peers that tend to win on problems of this kind."""
    if task.weights is not None:  # only scikit-learn's solvers take them
        return [
            Contestant(f"scikit-learn {solver}", partial(_scikit_learn, solver), TOLERANCES[6:])
            for solver in ("liblinear", "newton-cg")
        ]
    names = "LIBLINEAR dual", "LIBLINEAR primal"
    if task.y.max() > 1:
        names = "Cyanure catalyst-miso", "scikit-learn newton-cg"
    return [peer for peer in peers(task) if peer.name in names]


def _skglm_l1(task: Workload, tol: float) -> Callable[[], Weights]:
    from skglm import SparseLogisticRegression

    X, alpha = task.X.tocsc(), 1 / (task.C * len(task.y))
    SparseLogisticRegression(alpha, fit_intercept=False, max_iter=1).fit(X[::200], task.y[::200])
    return fitting(
        SparseLogisticRegression(alpha, tol=tol * alpha, max_iter=500, fit_intercept=False),
        X,
        task.y,
    )


def saga(task: Workload) -> Callable[[], Weights]:
    """Prepare scikit-learn's only multinomial L1 solver, at a loose tolerance."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(
        C=task.C, l1_ratio=1, solver="saga", tol=0.1, max_iter=10_000, fit_intercept=False
    )
    return fitting(model, task.X, task.y)


def l1_peers(task: Workload) -> Iterator[Contestant]:
    """Yield the peers that may reach the gap under an L1 penalty."""
    if task.y.max() == 1:
        yield Contestant("LIBLINEAR", partial(_liblinear, "-s 6"), TOLERANCES[16:28:2])
        yield Contestant("skglm", _skglm_l1, TOLERANCES[6:18:4])
    else:
        yield Contestant("Cyanure", partial(_cyanure, "auto", THREADS), ITERATIONS[12::16])
