"""Every solver on observed pairs and on candidates, and the identities that tie the shapes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import (
    CLASSICAL,
    LAYOUTS,
    PRIMAL,
    SCALING,
    as_candidates,
    as_rows,
    candidate_optimum,
    choices,
    dataset,
    optimum,
)
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning
from statsmodels.datasets import modechoice

import fastmaxent as fm

EVERY_PRIMAL = PRIMAL + CLASSICAL + SCALING


@pytest.mark.parametrize("solver", CLASSICAL + SCALING)
@pytest.mark.parametrize("layout", ["dense32", "csr64"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("C", [0.5, np.inf])
def test_classical_solvers_on_classes(solver, layout, classes, C):
    X, y = dataset(100, 4, classes)
    X = abs(X)
    model = fm.LogisticRegression(C, solver=solver, tol=1e-11).fit(LAYOUTS[layout](X), y)
    best, coef, intercept = optimum(X, y, C)
    assert model.result_.objective == pytest.approx(best, rel=1e-10)
    assert_allclose(model.coef_, coef, atol=1e-4)
    assert_allclose(model.intercept_, intercept, atol=1e-4)


@pytest.mark.parametrize("solver", EVERY_PRIMAL)
@pytest.mark.parametrize("layout", ["dense64", "csr32-wide"])
@pytest.mark.parametrize("C", [0.5, np.inf])
def test_candidates(width, solver, layout, C):
    F, y, groups = choices()
    model = fm.CandidateModel(C, solver=solver, tol=1e-11).fit(LAYOUTS[layout](F), y, groups=groups)
    best, w = candidate_optimum(F, y, groups, C)
    assert model.result_.objective == pytest.approx(best, rel=1e-10)
    assert_allclose(model.coef_, w, atol=1e-4)


@pytest.mark.parametrize("solver", [*EVERY_PRIMAL, "dual"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("indicators", [False, True])
def test_observed_pairs(width, solver, classes, indicators):
    X, y = dataset(50, 30, classes, density=0.08)
    X = (X != 0).astype(float) if indicators else abs(X)
    model = fm.MaxEntClassifier(pairs="observed", solver=solver, tol=1e-11).fit(as_rows(X), y)
    X = X[:, model.features_]
    seen = np.eye(classes)[y].T @ X > 0
    F, counts, groups = as_candidates(np.c_[X, np.ones(len(X))], y, classes)
    kept = np.c_[seen, np.ones(classes, bool)]
    penalised = np.c_[seen, np.zeros(classes, bool)][kept]
    best, w = candidate_optimum(F[:, kept.ravel()], counts, groups, 1.0, l2=penalised)
    assert model.result_.objective == pytest.approx(best, rel=1e-10)
    assert_allclose(model.coef_[seen], w[penalised], atol=1e-4)
    assert not model.coef_[~seen].any()
    assert_allclose(
        model.predict_log_proba(as_rows(X, model.features_)),
        special.log_softmax(X @ model.coef_.T + model.intercept_, axis=1),
    )


@pytest.mark.parametrize("solver", ["newton-cg", "iis", "gis"])
def test_threads_on_the_other_shapes(table, eager_threads, solver):
    F, y, groups = choices(15)
    X, labels = dataset(30, 12, density=0.2)
    for model, data in (
        (fm.CandidateModel(0.1), (LAYOUTS["csr64"](F), y, groups)),
        (
            fm.MaxEntClassifier(C=0.1, pairs="observed", fit_intercept=False),
            (as_rows(abs(X)), labels),
        ),
    ):
        one, three = (model.set_params(solver=solver, n_threads=n).fit(*data).coef_ for n in (1, 3))
        assert_allclose(one, three, atol=1e-9)


@pytest.mark.parametrize("solver", PRIMAL + CLASSICAL[1:])
def test_greenes_travel_modes(width, solver):
    data = modechoice.load_pandas().data
    air, train, bus = (data["mode"] == mode for mode in (1, 2, 3))
    F = np.column_stack([data.gc, data.ttme, air, data.hinc * air, train, bus])
    model = fm.CandidateModel(np.inf, solver=solver, tol=1e-13).fit(
        F, data.choice, groups=data.individual
    )
    expected = [-0.0155015, -0.0961246, 5.20743, 0.013287, 3.86904, 3.16319]
    assert_allclose(model.coef_, expected, rtol=1e-5)
    assert model.log_likelihood(F, data.choice, data.individual) == pytest.approx(
        -199.1284, abs=5e-5
    )


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_logistic_regression_is_a_candidate_model(C):
    X, y = dataset(classes=2)
    functions = [lambda x, label, j=j: x[j] * (label == 1) for j in range(X.shape[1])]
    F, chosen, groups = fm.candidates_from_functions(functions, [0, 1], X, y)
    general = fm.CandidateModel(C).fit(F, chosen, groups=groups)
    logistic = fm.LogisticRegression(C, fit_intercept=False).fit(X, y)
    assert_allclose(general.coef_, logistic.coef_[0], atol=1e-10)
    assert_allclose(
        general.predict_proba(F, groups=groups).reshape(-1, 2), logistic.predict_proba(X)
    )
    assert_array_equal(general.predict(F, groups=groups)[1::2], logistic.predict(X))
    assert general.score(F, chosen, groups) == logistic.score(X, y)


def test_binary_probabilities_are_the_logistic_cdf():
    X, y = dataset(classes=2)
    model = fm.LogisticRegression().fit(X, y)
    assert_allclose(
        model.predict_proba(X)[:, 1], stats.logistic.cdf(model.decision_function(X)), rtol=1e-14
    )


@given(st.integers(0, 999), st.sampled_from([str, int, lambda g: ("id", g)]))
def test_row_order_and_group_names_do_not_matter(seed, name):
    F, y, groups = choices(12, seed)
    order = np.random.default_rng(seed).permutation(len(y))
    names = [name(g) for g in groups[order].tolist()]
    plain, mixed = (
        fm.CandidateModel().fit(F, y, groups),
        fm.CandidateModel().fit(F[order], y[order], names),
    )
    assert_allclose(
        mixed.predict_proba(F[order], names), plain.predict_proba(F, groups)[order], atol=1e-10
    )


def test_one_example_with_many_candidates():
    F = np.random.default_rng(0).normal(size=(5000, 2))
    y, groups = np.exp(F @ [1.0, -2.0]), np.zeros(5000, int)
    assert_allclose(fm.CandidateModel(np.inf).fit(F, y, groups).coef_, [1, -2])


@pytest.mark.parametrize("solver", PRIMAL)
def test_offsets_by_example_cancel(solver):
    F, y, groups = choices()
    shifted = F + 1.7e9 * np.sin(groups)[:, None].round(2)
    model = fm.CandidateModel(solver=solver).fit(shifted, y, groups)
    assert_allclose(model.coef_, candidate_optimum(F, y, groups, 1.0)[1], atol=2e-3)


@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_separable_candidates(layout):
    F, y, groups = choices()
    y = fm.CandidateModel().fit(F, y, groups).predict(F, groups)
    with pytest.warns(ConvergenceWarning, match="No finite optimum"):
        assert fm.CandidateModel(np.inf).fit(LAYOUTS[layout](F), y, groups).score(F, y, groups) == 1


def test_refusals():
    F, y, groups = choices()
    with pytest.raises(ValueError, match=r"group of candidates.*newton-cg"):
        fm.CandidateModel(solver="dual").fit(F, y, groups)
    with pytest.raises(ValueError, match="groups is required"):
        fm.CandidateModel().fit(F, y)
    with pytest.raises(ValueError, match=r"y is -1\.0 at row 3"):
        fm.CandidateModel().fit(F, np.where(np.arange(len(y)) == 3, -1, y), groups)
    with pytest.raises(ValueError, match="groups has no value at row 2"):
        fm.CandidateModel().fit(F, y, np.where(np.arange(len(y)) == 2, np.nan, groups))
    F[0, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        fm.CandidateModel().fit(F, y, -groups)
    with pytest.raises(ValueError, match="function 0 gave None for example 0 and label 'a'"):
        fm.candidates_from_functions([lambda x, y: None], "ab", [1])
    with pytest.raises(ValueError, match="answer 'c' of example 0"):
        fm.candidates_from_functions([lambda x, y: 1], "ab", [1], "c")
