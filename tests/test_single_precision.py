"""The dual's visits in single precision, whose rounding must never reach a result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import dataset, optimum, true_gap
from scipy import sparse

import fastmaxent as fm
from fastmaxent.solvers import dual, visits


@pytest.fixture
def precisions(monkeypatch):
    """Record the bits of the weights in each round."""
    bits, run = [], visits.Round.run
    monkeypatch.setattr(
        visits.Round,
        "run",
        lambda self, group: bits.append(8 * self.w.itemsize) or run(self, group),
    )
    return bits


@pytest.mark.parametrize(
    ("form", "classes"), [(sparse.csr_array, 2), (sparse.csr_array, 19), (np.asarray, 3)]
)
@pytest.mark.parametrize("C", [0.1, 30])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_fit_that_starts_in_floats_ends_past_their_accuracy(
    table, precisions, form, classes, C, dtype
):
    X, y = dataset(200, d=21, classes=classes)
    X = X.astype(dtype)
    model = fm.LogisticRegression(C, solver="dual", tol=1e-14).fit(form(X), y)
    assert (precisions[0], precisions[-1]) == (32, 64)
    assert_allclose(model.coef_, optimum(X.astype(float), y, C, True)[1], atol=1e-6)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("tol", [1e-2, 1e-5])
def test_the_gap_of_a_fit_that_ends_in_floats_is_a_bound(precisions, intercept, tol):
    X, y = dataset(300, d=20, classes=6)
    model = fm.LogisticRegression(0.01, solver="dual", tol=tol, fit_intercept=intercept).fit(X, y)
    assert set(precisions) == {32}
    assert true_gap(model, X, y) <= model.result_.gap <= tol


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_values_beyond_floats_keep_doubles(precisions, scale):
    X, y = dataset(200, d=20, classes=6)
    model = fm.LogisticRegression(0.1 / scale**2, solver="dual", tol=1e-12)
    model.fit(scale * X, y)
    assert set(precisions) == {64}
    assert_allclose(scale * model.coef_, optimum(X, y, 0.1, True)[1], atol=1e-5)


def test_an_almost_absent_penalty_keeps_doubles(precisions):
    X, y = dataset(200, d=20, classes=6)
    fm.LogisticRegression(1e6, solver="dual").fit(X, y, callback=lambda progress: True)
    assert set(precisions) == {64}


def test_floats_are_given_up_when_they_drift(precisions, monkeypatch):
    monkeypatch.setattr(dual, "_FINEST_SINGLE", 0)
    X, y = dataset(200, d=20, classes=6)
    model = fm.LogisticRegression(100, solver="dual", tol=1e-14).fit(X, y)
    assert (precisions[20], precisions[-1]) == (32, 64)
    assert_allclose(model.coef_, optimum(X, y, 100, True)[1], atol=1e-6)
