"""Every solver reaches the optimum, and says truly how near it is."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import LAYOUTS, PRIMAL, SOLVERS, dataset, objective, optimum, true_gap
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import fastmaxent as fm
from fastmaxent.data import narrowing
from fastmaxent.solvers import sampling


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_solvers_agree_with_the_oracle(width, solver, layout, classes, fit_intercept):
    X, y = dataset(classes=classes)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = fm.LogisticRegression(2.0, solver=solver, tol=1e-12, fit_intercept=fit_intercept)
    model.fit(LAYOUTS[layout](X), y, weights)
    best, coef, intercept = optimum(X, y, 2.0, fit_intercept, weights)
    assert model.result_.converged
    assert model.result_.certified
    assert model.result_.objective == pytest.approx(best, rel=1e-11)
    assert_allclose(model.coef_, coef, atol=2e-5)
    assert_allclose(model.intercept_, intercept, atol=2e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_a_sample_certifies_unscaled_columns_truly(monkeypatch, classes, fit_intercept, layout):
    monkeypatch.setattr(sampling, "_LEAST_SAMPLE", 0)
    X, y = dataset(8000, 4, classes)
    X *= [1e-2, 1, 1e3, 1e5]
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    gaps = []
    for max_iter in range(1, 6):
        model = fm.LogisticRegression(
            solver="lbfgs", tol=1e-13, max_iter=max_iter, fit_intercept=fit_intercept
        )
        with pytest.warns(ConvergenceWarning):
            model.fit(LAYOUTS[layout](X), y, weights)
        gaps.append((true_gap(model, X, y, weights), model.result_.gap))
    assert all(true <= bound + 1e-13 for true, bound in gaps)
    assert any(1e-12 < true < bound < 30 * true for true, bound in gaps)


@pytest.mark.parametrize("classes", [2, 11])
def test_dual_step_on_each_table(table, classes):
    X, y = dataset(classes=classes)
    assert true_gap(fm.LogisticRegression(solver="dual").fit(X, y), X, y) <= 1e-6


@pytest.mark.parametrize("solver", PRIMAL)
@pytest.mark.parametrize("classes", [2, 3])
def test_no_penalty(width, solver, classes):
    X, y = dataset(300, classes=classes)
    model = fm.LogisticRegression(np.inf, solver=solver, tol=1e-12).fit(X, y)
    _, coef, intercept = optimum(X, y, np.inf)
    assert not model.result_.certified
    assert_allclose(model.coef_, coef, atol=1e-5)
    assert_allclose(model.intercept_, intercept, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    st.sampled_from(SOLVERS), st.integers(0, 999), st.integers(2, 5), st.integers(-3, 4),
    st.booleans(), st.integers(1, 6),
)  # fmt: skip
def test_the_certified_gap_is_a_bound(solver, seed, classes, exponent, fit_intercept, max_iter):
    X, y = dataset(60, 5, classes, seed)
    X += seed % 3
    model = fm.LogisticRegression(
        10.0**exponent, solver=solver, max_iter=max_iter, fit_intercept=fit_intercept
    )
    model.fit(X, y)
    assert model.result_.certified
    assert true_gap(model, X, y) <= model.result_.gap + 1e-13


@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
@pytest.mark.parametrize("unscaled", [False, True])
def test_auto_needs_no_tuning(width, C, classes, layout, unscaled):
    X, y = dataset(1500, 60, classes, density=0.2)
    if unscaled:
        X *= np.logspace(-3, 5, 60)
        X[:, ::7] += 1000
    model = fm.LogisticRegression(C).fit(LAYOUTS[layout](X), y)
    assert true_gap(model, X, y) <= model.result_.gap + 1e-12 <= 1e-6


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("lone", [False, True])
def test_tall_data_starts_from_a_sample(classes, lone):
    X, y = dataset(70_000, 12, classes)
    X[:, 3], X[:3, 3] = 0, 1e3  # a column that the sample lacks
    if lone:  # and a class
        y[1:] = np.maximum(y[1:], 1)
    model = fm.LogisticRegression(100).fit(X, y)
    assert true_gap(model, X, y) <= 1e-6
    cold = fm.LogisticRegression(100, solver=model.result_.solver).fit(X, y)
    assert lone or model.result_.trace.objective[0] < cold.result_.trace.objective[0]


@pytest.mark.parametrize("size", [1e9, 1e30])
def test_a_wild_value_that_the_sample_misses(size):
    X, y = dataset(70_000, 12, 2)
    X[1] = size * (1 - 2 * y[1]) * (np.arange(12) == 0) * np.sign(X[:, 0] @ (y - y.mean()))
    model = fm.LogisticRegression().fit(X, y)
    cold = fm.LogisticRegression(solver=model.result_.solver).fit(X, y)
    assert_array_equal(model.result_.trace.objective, cold.result_.trace.objective)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_dense_matrix_of_mostly_zeros(monkeypatch, dtype, classes, fit_intercept):
    monkeypatch.setattr(narrowing, "_LEAST_TO_THIN", 0)
    X, y = dataset(200, 60, classes, density=0.03)
    X[:, 7] = 2000 + np.arange(200) % 9
    model = fm.LogisticRegression(tol=1e-12, fit_intercept=fit_intercept, warm_start=True)
    for _ in range(2):
        model.fit(X.astype(dtype), y)
        assert_allclose(model.coef_, optimum(X, y, 1.0, fit_intercept)[1], atol=1e-5)
    X[151, 13] = np.nan
    with pytest.raises(ValueError, match="NaN at row 151, column 13"):
        model.fit(X, y)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_columns_that_one_row_has(request, solver, classes, n_threads):
    if n_threads > 1:
        request.getfixturevalue("eager_threads")
    shared, y = dataset(30, 4, classes)
    rng = np.random.default_rng(0)
    private = np.zeros((30, 200))
    private[rng.integers(0, 27, 190), np.arange(190)] = rng.normal(size=190)
    X = np.hstack([shared, private])[:, rng.permutation(204)]
    model = fm.LogisticRegression(solver=solver, tol=1e-12, warm_start=True, n_threads=n_threads)
    for _ in range(2):
        assert_allclose(model.fit(sparse.csr_array(X), y).coef_, optimum(X, y, 1.0)[1], atol=1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_threaded_fits_repeat_to_the_bit(eager_threads, solver, layout):
    X, y = dataset(80, 6)
    first, second = (
        fm.LogisticRegression(solver=solver, n_threads=3).fit(LAYOUTS[layout](X), y)
        for _ in range(2)
    )
    assert_array_equal(first.coef_, second.coef_)
    assert true_gap(first, X, y) <= 1e-6


@pytest.mark.parametrize("solver", SOLVERS)
def test_warm_start(solver):
    X, y = dataset(400, 20)
    model = fm.LogisticRegression(30.0, solver=solver, warm_start=True)
    cold = model.fit(X, y).n_iter_[0]
    assert model.fit(X, y).n_iter_[0] < cold
    assert true_gap(model.set_params(C=0.1).fit(X, y), X, y) <= 1e-6
    model.coef_ = np.random.default_rng(0).normal(size=model.coef_.shape) * 1e6
    assert true_gap(model.fit(X, y), X, y) <= 1e-6


@pytest.mark.parametrize("solver", SOLVERS)
def test_trace_and_callback(solver):
    X, y = dataset()
    seen = []
    model = fm.LogisticRegression(30.0, solver=solver, tol=1e-12)
    model.fit(X, y, callback=lambda line: seen.append(line) or line.iteration == 2)
    result = model.result_
    assert (result.stop_reason, result.converged, result.n_iter) == ("callback", False, 2)
    assert result.trace.tolist() == seen
    assert result.objective == seen[-1].objective
    assert result.objective == pytest.approx(objective(X, y, model.coef_, model.intercept_, 30.0))
    log_likelihood = -objective(X, y, model.coef_, model.intercept_, np.inf)
    assert result.trace.log_likelihood[-1] == pytest.approx(log_likelihood)
    assert 0 < result.trace.time[0] < result.trace.time[1]


def test_stopping_short_says_why():
    with pytest.warns(
        ConvergenceWarning, match="reached max_iter after 2 iterations.*Raise max_iter"
    ):
        model = fm.LogisticRegression(solver="lbfgs", max_iter=2).fit(*dataset())
    assert (model.result_.stop_reason, model.result_.converged) == ("max_iter", False)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.filterwarnings("ignore:.*could get no further")
def test_a_tolerance_below_rounding_ends(solver):
    X, y = dataset()
    model = fm.LogisticRegression(solver=solver, tol=1e-300).fit(X, y)
    assert model.n_iter_[0] < 200
    assert true_gap(model, X, y) < 1e-13


@pytest.mark.parametrize("C", [1e-30, 1e9, 1e42])
def test_extreme_C(C):
    X, y = dataset(300)
    _, coef, _ = optimum(X, y, np.inf)
    model = fm.LogisticRegression(C).fit(X, y)
    assert_allclose(model.coef_, coef * (C > 1), atol=1e-6)
    if C < 1:
        assert_allclose(model.predict_proba(X[:1])[0], np.bincount(y) / len(y))


def test_progress_goes_to_standard_error(capsys):
    fm.LogisticRegression(verbose=1).fit(*dataset())
    printed = capsys.readouterr()
    assert "objective=" in printed.err
    assert not printed.out
