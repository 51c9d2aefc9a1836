"""L1 and elastic net, strengths by feature, offsets and soft labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import (
    CLASSICAL,
    LAYOUTS,
    SCALING,
    SOLVERS,
    all_scores,
    as_candidates,
    as_rows,
    candidate_loss,
    candidate_optimum,
    choices,
    dataset,
    objective,
)
from scipy import sparse
from scipy.special import softmax
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import fastmaxent as fm
from fastmaxent.solvers import prox_newton, quadratic

L1_SOLVERS = ["auto", "prox-newton", "prox-gradient", "lbfgs"]
EVERY_SOLVER = [*SOLVERS, *CLASSICAL, *SCALING, "prox-newton", "prox-gradient"]


@pytest.fixture(params=["hessian", "columns", "columns multiplied out"])
def model_of(request, monkeypatch):
    """Build proximal Newton's model each way."""
    monkeypatch.setattr(quadratic, "forms_hessian", lambda objective: request.param == "hessian")
    if request.param == "columns":
        monkeypatch.setattr(quadratic, "_MOST_DENSE", 0)
    else:
        monkeypatch.setattr(quadratic, "cholesky_work", lambda objective: np.inf)
        monkeypatch.setattr(quadratic, "_MOST_SWEEPS", 5)


def assert_optimal(w, gradient, ratio, factors=1.0):
    """Check the optimality conditions, given the gradient of C × loss."""
    smooth, l1 = gradient + (1 - ratio) * factors * w, ratio * factors + 0 * w
    assert_allclose((smooth + l1 * np.sign(w))[w != 0], 0, atol=1e-4)
    assert (abs(smooth) <= l1 + 1e-4)[w == 0].all()


def class_gradient(model, X, y):
    errors = softmax(all_scores(X, model.coef_, model.intercept_), axis=1) - np.eye(y.max() + 1)[y]
    if model.fit_intercept:
        assert_allclose(errors.sum(axis=0), 0, atol=1e-3)
    return model.C * errors[:, -len(model.coef_) :].T @ X


@pytest.mark.parametrize("solver", L1_SOLVERS)
@pytest.mark.parametrize("layout", ["dense32", "csr64"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("ratio", "fit_intercept"), [(1.0, True), (1.0, False), (0.6, True)])
def test_optimality_on_classes(model_of, solver, layout, classes, ratio, fit_intercept):
    X, y = dataset(100, 30, classes, density=0.3)
    model = fm.LogisticRegression(0.7, ratio, solver, 1e-11, fit_intercept=fit_intercept)
    model.fit(LAYOUTS[layout](X), y)
    assert model.result_.certified
    assert 0 < np.count_nonzero(model.coef_) < 0.8 * model.coef_.size
    assert_optimal(model.coef_, class_gradient(model, X, y), ratio)


@pytest.mark.parametrize("solver", L1_SOLVERS)
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_optimality_on_the_other_shapes(model_of, eager_threads, solver, layout):
    F, y, groups = choices(40, d=12)
    options = {"l1_ratio": 1.0, "solver": solver, "tol": 1e-9, "n_threads": 2}
    w = fm.CandidateModel(**options).fit(LAYOUTS[layout](F), y, groups).coef_
    assert 0 < np.count_nonzero(w) < 12
    assert_optimal(w, candidate_loss(F, y, groups, w)[1], 1.0)
    X, y = dataset(50, 20, density=0.15)
    model = fm.MaxEntClassifier(pairs="observed", **options).fit(as_rows(X), y)
    X = X[:, model.features_]
    seen = np.eye(3)[y].T @ abs(X) > 0
    assert_optimal(model.coef_[seen], class_gradient(model, X, y)[seen], 1.0)


@pytest.mark.parametrize("layout", ["dense64", "csr64"])
@pytest.mark.parametrize("classes", [2, 3])
def test_steps_on_few_of_many_columns(monkeypatch, layout, classes):
    monkeypatch.setattr(prox_newton, "_LEAST_COLUMNS", 5)
    monkeypatch.setattr(prox_newton, "_WORK_FOR_A_WEIGHT", np.inf)
    X, y = dataset(60, 400, classes, density=0.2)
    model = fm.LogisticRegression(0.4, 1.0, "prox-newton", 1e-11).fit(LAYOUTS[layout](X), y)
    assert 0 < np.count_nonzero(model.coef_.any(axis=0)) < 400 / 12
    assert_optimal(model.coef_, class_gradient(model, X, y), 1.0)


@pytest.mark.parametrize(
    ("classes", "ratio", "peer"), [(2, 1.0, "liblinear"), (3, 1.0, "saga"), (3, 0.3, "saga")]
)
def test_against_scikit_learn(classes, ratio, peer):
    pytest.importorskip("sklearn", "1.8")  # before which l1_ratio alone chose no penalty
    X, y = dataset(classes=classes)
    options = {"C": 0.2, "l1_ratio": ratio, "fit_intercept": peer == "saga"}
    theirs = linear_model.LogisticRegression(solver=peer, tol=1e-11, max_iter=10**5, **options).fit(
        X, y
    )
    ours = fm.LogisticRegression(**options).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    st.sampled_from(L1_SOLVERS),
    st.integers(0, 999),
    st.integers(2, 4),
    st.sampled_from([0, 0.5, 1]),
    st.booleans(),
    st.integers(1, 8),
)
@example("prox-gradient", 0, 3, 0, True, 1)
def test_the_gap_is_a_bound(solver, seed, classes, ratio, uneven, max_iter):
    X, y = dataset(60, 5, classes, seed)
    factors = np.array([0, 0.5, 1, 2, 0]) if uneven else np.ones(5)
    model = fm.LogisticRegression(l1_ratio=ratio, penalty_factor=factors if uneven else None)
    best = model.fit(X, y).result_.objective
    w = model.set_params(solver=solver, max_iter=max_iter).fit(X, y).coef_
    value = (
        objective(X, y, w, model.intercept_, np.inf)
        + (factors * (ratio * abs(w) + (1 - ratio) * w**2 / 2)).sum()
    )
    assert model.result_.objective == pytest.approx(value)
    assert not model.result_.certified or (value - best) / value <= model.result_.gap + 1e-13


@pytest.mark.parametrize("solver", L1_SOLVERS)
def test_a_penalty_that_zeroes_every_slope(solver):
    X, y = dataset(200)[0], np.arange(200) % 10 == 0
    model = fm.LogisticRegression(1e-3, 1.0, solver).fit(X, y)
    assert not model.coef_.any()
    assert_allclose(model.predict_proba(X)[:, 1], 0.1)


@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
@pytest.mark.parametrize("classes", [2, 4])
def test_l1_on_unscaled_and_correlated_columns(model_of, C, classes):
    X, y = dataset(400, 12, classes)
    X = (X + 3 * X[:, :1]) * np.logspace(-2, 4, 12) + 100
    result = fm.LogisticRegression(C, 1.0).fit(X, y).result_
    assert result.converged
    assert result.objective <= fm.LogisticRegression(C, 1.0, "lbfgs", 1e-3).fit(
        X, y
    ).result_.objective * (1 + 1e-6)


def test_a_sparse_model_is_stored_and_predicts_as_one():
    X, y = dataset(200, 3000, 5, density=0.02)
    model = fm.LogisticRegression(l1_ratio=1.0, warm_start=True).fit(sparse.csr_array(X), y)
    expected = softmax(all_scores(X, model.coef_, model.intercept_), axis=1)
    saved = pickle.dumps(model)
    assert len(saved) < model.coef_.nbytes / 4
    for rows in X, sparse.csr_array(X):
        assert_allclose(pickle.loads(saved).predict_proba(rows), expected)
    cold = model.n_iter_[0]
    assert model.fit(sparse.csr_array(X), y).n_iter_[0] < cold


@pytest.mark.parametrize("solver", EVERY_SOLVER)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_strengths_offsets_and_soft_labels_in_every_solver(solver, classes, layout):
    rng = np.random.default_rng(0)
    X, counts, factors = (
        abs(dataset(60, 4)[0]),
        rng.poisson(1.0, (60, classes)),
        np.array([0, 0.1, 1, 30]),
    )
    k = classes if classes > 2 else 1
    offset = rng.normal(size=(60, k))
    model = fm.LogisticRegression(solver=solver, tol=1e-11, penalty_factor=factors)
    model.fit(LAYOUTS[layout](X), counts, offset=offset.squeeze())
    F, _, groups = as_candidates(np.c_[X, np.ones(60)], np.zeros(60, int), classes)
    padded = np.c_[np.zeros((60, classes - k)), offset].ravel()
    best, w = candidate_optimum(
        F[:, -5 * k :], counts.ravel(), groups, 1.0, np.tile([*factors, 0], k), padded
    )
    assert model.result_.certified
    assert model.result_.objective == pytest.approx(best, rel=1e-10)
    assert_allclose(np.c_[model.coef_, model.intercept_], w.reshape(k, 5), atol=1e-4)
    expected = softmax((F[:, -5 * k :] @ w + padded).reshape(60, classes), axis=1)
    assert_allclose(model.predict_proba(X, offset=offset.squeeze()), expected, atol=1e-4)


@pytest.mark.parametrize("solver", L1_SOLVERS)
def test_strengths_with_l1(model_of, solver):
    X, y = dataset(100, 6)
    factors = np.array([0, 0.1, 1, 1, 1000, 1])
    frame, named = pd.DataFrame(X, columns=list("abcdef")), {"a": 0, "b": 0.1, "e": 1000}
    model = fm.LogisticRegression(0.3, 1.0, solver, 1e-10, penalty_factor=named).fit(frame, y)
    assert_optimal(model.coef_, class_gradient(model, X, y), 1.0, factors)
    assert model.coef_[:, 0].sum() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("ratio", [0.0, 1.0])
def test_a_free_feature_that_separates(ratio):
    X, y = dataset(classes=2)
    X[:, 0] = y * (np.arange(len(y)) < 30)
    with pytest.warns(ConvergenceWarning, match="No finite optimum"):
        fm.LogisticRegression(l1_ratio=ratio, penalty_factor={0: 0}).fit(X, y)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("classes", [2, 3])
def test_rows_of_counts_equal_repeated_rows(classes, class_weight):
    X, counts = dataset(40)[0], np.random.default_rng(0).poisson(1.0, (40, classes))
    rows, labels = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    soft = fm.LogisticRegression(class_weight=class_weight).fit(
        X, pd.DataFrame(counts, columns=list("abc")[:classes])
    )
    named = np.array(list("abc"))[labels]
    assert soft.score(X, pd.DataFrame(counts, columns=soft.classes_)) == pytest.approx(
        soft.score(X[rows], named)
    )
    assert soft.classes_.tolist() == list("abc")[:classes]
    assert_allclose(
        soft.coef_, fm.LogisticRegression(class_weight=class_weight).fit(X[rows], labels).coef_
    )


def test_an_offset_on_candidates():
    F, y, groups = choices()
    offset, order = np.sin(np.arange(len(y))), np.random.default_rng(0).permutation(len(y))
    model = fm.CandidateModel().fit(F[order], y[order], groups[order], offset=offset[order])
    assert_allclose(model.coef_, candidate_optimum(F, y, groups, 1.0, offset=offset)[1])


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"l1_ratio": -0.1}, {}, "l1_ratio"),
        ({"l1_ratio": 0.5, "solver": "dual"}, {}, "l1_ratio.*prox-newton"),
        ({"penalty_factor": [1, 2]}, {}, "penalty_factor must have one number"),
        ({"penalty_factor": -np.ones(9)}, {}, "penalty_factor is -1"),
        ({"penalty_factor": {"age": 0}}, {}, "penalty_factor names 'age'"),
        ({}, {"offset": np.zeros(120)}, r"offset has shape \(120,\).*\(120, 3\)"),
        ({}, {"offset": np.full((120, 3), np.inf)}, "offset is inf at row 0"),
    ],
)
def test_invalid_options(options, data, message):
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegression(**options).fit(*dataset(), **data)
