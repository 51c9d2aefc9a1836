"""Published answers, and inputs that commonly give wrong ones."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import LAYOUTS, PRIMAL, SOLVERS, dataset, optimum, true_gap
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score
from statsmodels.datasets import spector

import fastmaxent as fm

EIGHT_LABELS = [1, 0, 0, 0, 1, 1, 1, 0]


def eight_rows(first, second):
    """Return a column for which any unpenalised fit to EIGHT_LABELS predicts 1/4 and 3/4."""
    return np.repeat([[first], [second]], 4, axis=0).astype(float)


def test_spector_and_mazzeo_to_every_digit():
    data = spector.load_pandas()
    model = fm.LogisticRegression(np.inf).fit(data.exog, data.endog)
    assert_allclose(model.coef_[0], [2.82611, 0.0951577, 2.37869], rtol=2e-6)
    assert model.intercept_[0] == pytest.approx(-13.02135, abs=5e-6)
    assert model.result_.trace.log_likelihood[-1] == pytest.approx(-12.889633, abs=2e-6)


@pytest.mark.parametrize("solver", PRIMAL)
def test_spector_and_mazzeo(width, solver):
    data = spector.load_pandas()
    model = fm.LogisticRegression(np.inf, solver=solver, tol=1e-13).fit(data.exog, data.endog)
    assert_allclose(model.coef_[0], [2.82611, 0.0951577, 2.37869], rtol=1e-5)


@pytest.mark.parametrize("solver", PRIMAL)
@pytest.mark.parametrize("layout", ["dense64", "dense32", "csr64", "csr32"])
@pytest.mark.parametrize("values", [(2020, 2021), (0, 1), (-3e6, -3e6 - 1)])
def test_a_shifted_column(width, solver, layout, values):
    X = LAYOUTS[layout](eight_rows(*values))
    model = fm.LogisticRegression(np.inf, solver=solver).fit(X, EIGHT_LABELS)
    assert_allclose(model.predict_proba(X)[[0, 7], 1], [0.25, 0.75], atol=1e-3)


@pytest.mark.parametrize("solver", PRIMAL)
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_extreme_scales(width, solver, layout):
    model = fm.LogisticRegression(np.inf, solver=solver)
    for value in -1e100, 1e-100:
        X = LAYOUTS[layout](eight_rows(0, value))
        assert_allclose(
            model.fit(X, EIGHT_LABELS).predict_proba(X)[[0, 7], 1], [0.25, 0.75], atol=1e-3
        )
    with pytest.raises(ValueError, match="column 0 of X vary by only 1e-200"):
        model.fit(LAYOUTS[layout](eight_rows(0, 1e-200)), EIGHT_LABELS)
    with pytest.raises(ValueError, match=r"1e\+200 at row 4, column 0; the limit"):
        model.fit(LAYOUTS[layout](eight_rows(0, 1e200)), EIGHT_LABELS)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("span", [3600, 3e7])
def test_a_column_of_unix_times(width, solver, layout, classes, span):
    X, y = dataset(500, 5, classes)
    X[:, 2] = 1.7e9 + span * np.random.default_rng(0).random(len(y))
    model = fm.LogisticRegression(solver=solver).fit(LAYOUTS[layout](X), y)
    assert true_gap(model, X, y) <= 1e-6


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
@pytest.mark.parametrize(("offset", "sign"), [(0, 1), (1, -1), (500, 1)])
def test_a_rare_flag(solver, layout, offset, sign):
    flag = np.r_[np.zeros(100_000), np.ones(10)][:, None]
    y = np.r_[np.arange(100_000) % 2, 0, np.ones(9, int)]
    model = fm.LogisticRegression(solver=solver).fit(LAYOUTS[layout](offset + sign * flag), y)
    assert sign * model.coef_[0, 0] == pytest.approx(1.24156, abs=2e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_heavy_weights_equal_repeated_rows(solver):
    X, y = dataset(40, 3)
    weights = np.r_[2000, 2000, 2000, np.ones(37, int)]
    model = fm.LogisticRegression(solver=solver).fit(X, y, weights)
    best, _, _ = optimum(X.repeat(weights, axis=0), y.repeat(weights), 1.0)
    assert model.result_.objective == pytest.approx(best, rel=1e-6)


def separable(kind, classes):
    X, y = dataset(200, 4, classes)
    if kind == "complete":
        y = (X @ np.random.default_rng(1).normal(size=(4, classes))).argmax(axis=1)
    else:
        X[:, 0] = (y == 1) & (np.arange(200) < 20)
        X[:, 0] += {"flag": 0, "shifted flag": 2020, "difference": X[:, 1]}[kind]
    return X, y


@pytest.mark.parametrize("solver", PRIMAL)
@pytest.mark.parametrize("kind", ["complete", "flag", "shifted flag"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_separation_is_reported(width, solver, kind, classes, layout):
    X, y = separable(kind, classes)
    with pytest.warns(ConvergenceWarning, match="No finite optimum"):
        model = fm.LogisticRegression(np.inf, solver=solver).fit(LAYOUTS[layout](X), y)
    assert (model.result_.stop_reason, model.result_.converged) == ("separation", False)
    assert np.isfinite(model.predict_log_proba(X)).all()
    certain = slice(None) if kind == "complete" else X[:, 0] % 2 == 1
    assert_array_equal(model.predict(X)[certain], y[certain])


@pytest.mark.parametrize("classes", [2, 3])
def test_separation_by_a_difference_of_columns(classes):
    with pytest.warns(ConvergenceWarning, match="No finite optimum"):
        fm.LogisticRegression(np.inf).fit(*separable("difference", classes))


@pytest.mark.parametrize("solver", PRIMAL)
def test_collinear_and_constant_columns_without_a_penalty(width, solver):
    X, y = dataset(300, 3)
    padded = np.c_[X, X[:, 0], np.zeros(300), np.full(300, 7.0)]
    model = fm.LogisticRegression(np.inf, solver=solver).fit(padded, y)
    assert model.result_.objective == pytest.approx(optimum(X, y, np.inf)[0], rel=1e-6)
    assert_allclose(model.coef_[:, 0], model.coef_[:, 3], atol=1e-2)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_a_matrix_of_zeros(solver, layout, fit_intercept):
    X, y = LAYOUTS[layout](np.zeros((10, 3))), np.arange(10) == 0
    model = fm.LogisticRegression(solver=solver, fit_intercept=fit_intercept).fit(X, y)
    assert_allclose(model.predict_proba(X)[:, 1], 0.1 if fit_intercept else 0.5, rtol=1e-3)


@pytest.mark.parametrize("score", [43.0, 1000.0])
def test_log_probabilities_far_out(score):
    model = fm.LogisticRegression().fit([[0], [1]], [0, 1])
    model.coef_, model.intercept_ = np.ones((1, 1)), np.zeros(1)
    assert_allclose(model.predict_log_proba([[score]]), [[-score, -np.exp(-score)]], rtol=1e-14)
    model.coef_, model.intercept_ = np.array([[1.0], [0], [-1]]), np.zeros(3)
    assert_allclose(model.predict_log_proba([[score]])[0, 1:], [-score, -2 * score], rtol=1e-14)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("form", ["unsorted", "duplicates", "mapped"])
def test_unusual_csr_gives_the_dense_fit_untouched(solver, form, tmp_path):
    X, y = dataset()
    csr = sparse.csr_array(X[:, ::-1])
    arrays = [csr.data, X.shape[1] - 1 - csr.indices.astype(np.int64), csr.indptr.astype(np.int64)]
    if form == "duplicates":
        arrays = [arrays[0].repeat(2) / 2, arrays[1].repeat(2), 2 * arrays[2]]
    before = [array.copy() for array in arrays]
    for i, array in enumerate(arrays):
        array.flags.writeable = False
        if form == "mapped":
            np.save(tmp_path / f"{i}.npy", array)
            arrays[i] = np.load(tmp_path / f"{i}.npy", mmap_mode="r")
    csr.data, csr.indices, csr.indptr = arrays
    model = fm.LogisticRegression(solver=solver, tol=1e-12).fit(csr, y)
    assert_allclose(model.coef_, optimum(X, y, 1.0)[1], atol=1e-5)
    assert_allclose(model.predict_proba(csr), model.predict_proba(X))
    for now, then in zip((csr.data, csr.indices, csr.indptr), before, strict=True):
        assert_array_equal(now, then)


@pytest.mark.parametrize("solver", ["auto", "dual", "lbfgs", "newton-cg"])
def test_mostly_empty_columns_cost_no_memory(solver):
    columns = np.random.default_rng(0).integers(0, 65_536, 100)
    X = sparse.csr_array((np.ones(100), columns, np.arange(101)), (100, 65_536))
    model = fm.LogisticRegression(solver=solver)
    tracemalloc.start()
    model.fit(X, np.arange(100) % 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.score(X, np.arange(100) % 20) == 1
    assert peak < 1.3 * model.coef_.nbytes


def test_a_class_with_one_row_under_cross_validation():
    X, y = dataset()
    y[-1] = 3
    assert np.isfinite(cross_val_score(fm.LogisticRegression(), X, y, cv=KFold(3))).all()


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_class_with_no_weight_is_never_predicted(solver):
    X, y = dataset(classes=4)
    model = fm.LogisticRegression(solver=solver, tol=1e-12).fit(X, y, y != 1)
    without = fm.LogisticRegression().fit(X[y != 1], y[y != 1])
    assert_allclose(
        model.predict_proba(X), np.insert(without.predict_proba(X), 1, 0, axis=1), atol=1e-5
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_warm_start_after_the_problem_changed(solver):
    model = fm.LogisticRegression(solver=solver, warm_start=True)
    for d, classes in (5, 3), (5, 2), (5, 4), (7, 4):
        X, y = dataset(d=d, classes=classes)
        assert true_gap(model.fit(X, y), X, y) <= 1e-6
