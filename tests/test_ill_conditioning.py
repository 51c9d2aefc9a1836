"""Saturated probabilities, nearly collinear columns, outliers and hidden separation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import CLASSICAL, LAYOUTS, PRIMAL, SOLVERS, dataset, optimum
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from test_hard_inputs import EIGHT_LABELS, eight_rows

import fastmaxent as fm


def noisy_line(n=1000):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    return x, (x + rng.logistic(size=n) > 0).astype(int), 1.7e9 + rng.uniform(0, 3e7, n)


@pytest.mark.parametrize("solver", [*PRIMAL, "bfgs", "prox-newton"])
def test_a_first_step_that_would_saturate(solver):
    model = fm.LogisticRegression(np.inf, solver=solver)
    model.fit([[0], [0], [1], [1]], [0, 1, 0, 1], sample_weight=[99_900, 100, 1, 99])
    assert model.coef_[0, 0] == pytest.approx(logit(0.99) - logit(0.001), rel=2e-3)
    assert fm.maxent_distribution(np.eye(100)[0], 0.9, solver=solver).probabilities[
        0
    ] == pytest.approx(0.9)


def test_a_prior_that_starts_saturated():
    assert_allclose(fm.maxent_distribution([0, 1], 0.5, [1, 1e-20]).probabilities, 0.5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_large_offsets(solver):
    X, y = dataset(classes=2)
    model = fm.LogisticRegression(solver=solver, tol=1e-10)
    assert_allclose(
        model.fit(X, y, offset=np.full(len(y), 100.0)).coef_, optimum(X, y, 1.0)[1], atol=1e-4
    )


@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_timestamps_by_example(layout):
    x, y, times = noisy_line(300)
    F = (np.c_[0 * x, x] + times[:, None]).reshape(-1, 1)
    model = fm.CandidateModel(np.inf).fit(
        LAYOUTS[layout](F), np.eye(2)[y].ravel(), np.arange(600) // 2
    )
    assert_allclose(model.coef_, optimum(x[:, None], y, np.inf, False)[1][0], rtol=1e-5)


def test_a_constant_column_in_place_of_the_intercept():
    X = np.c_[eight_rows(1.7e9, 1.7e9 + 1), np.ones(8)]
    model = fm.LogisticRegression(np.inf, fit_intercept=False).fit(X, EIGHT_LABELS)
    assert_allclose(model.predict_proba(X)[[0, 7], 1], [0.25, 0.75], atol=1e-3)


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_start_and_end_times(C):
    x, y, times = noisy_line()
    start, duration = np.round(1000 * times), np.round(100 * (x + 5))
    model = fm.LogisticRegression(C).fit(np.c_[start, start + duration], y)
    assert model.result_.objective == pytest.approx(
        optimum(np.c_[start, duration], y, np.inf)[0], rel=1e-6
    )


@pytest.mark.parametrize("solver", PRIMAL)
def test_an_outlier_is_not_separation(solver):
    x, y, _ = noisy_line()
    model = fm.LogisticRegression(np.inf, solver=solver).fit(
        np.r_[x, 999_999_999][:, None], np.r_[y, 1]
    )
    assert_allclose(model.coef_, optimum(x[:, None], y, np.inf)[1], rtol=1e-3)


@pytest.mark.parametrize("C", [1.0, 1e4])
def test_smooth_spectra(C):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 1000)).cumsum(axis=1).cumsum(axis=1), rng.integers(3, size=60)
    U, s, _ = np.linalg.svd(X, full_matrices=False)
    assert fm.LogisticRegression(C).fit(X, y).result_.objective == pytest.approx(
        optimum(U * s, y, C)[0], rel=1e-5
    )


@pytest.mark.parametrize("solver", PRIMAL + CLASSICAL[1:])
def test_separation_in_a_category_that_has_no_column(solver):
    rng = np.random.default_rng(0)
    category, y = (
        np.r_[np.zeros(5, int), rng.integers(1, 6, 3000)],
        np.r_[np.ones(5), rng.integers(2, size=3000)],
    )
    X = np.c_[np.eye(6)[category][:, 1:], rng.normal(size=(3005, 5))]
    with pytest.warns(ConvergenceWarning, match="No finite optimum"):
        fm.LogisticRegression(np.inf, solver=solver).fit(X, y)
