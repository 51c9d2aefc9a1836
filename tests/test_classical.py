"""Iterative scaling, gradient descent and the quasi-Newton methods, step by step."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import CLASSICAL, LAYOUTS, SCALING, as_rows, choices, dataset, true_gap
from scipy import sparse
from scipy.optimize import brentq
from sklearn.exceptions import ConvergenceWarning
from test_hard_inputs import EIGHT_LABELS, eight_rows

import fastmaxent as fm
from fastmaxent.solvers.scaling import bin_levels

stops_short = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@stops_short
@pytest.mark.parametrize("solver", SCALING)
@pytest.mark.parametrize("C", [0.01, 3.0, 1e4, np.inf])
@pytest.mark.parametrize("constant", [False, True])
def test_deltas_against_a_root_finder(table, solver, C, constant):
    F, y, groups = choices(d=5)
    if constant:
        F[:, -1] = 4 - F[:, :-1].sum(axis=1)
    counted = (np.bincount(groups)[groups] > 1) & (np.bincount(groups, y)[groups] > 0)
    F, y, groups = F[counted], y[counted], groups[counted]
    before, after = (
        fm.CandidateModel(C, solver=solver, max_iter=n).fit(F, y, groups) for n in (2, 3)
    )
    mass = np.bincount(groups, y)[groups] * before.predict_proba(F, groups)
    sums = F.sum(axis=1) if solver == "iis" else F.sum(axis=1).max()
    for f, w, moved in zip(F.T, before.coef_, after.coef_, strict=True):

        def excess(delta, f=f, w=w):
            return (mass * f) @ (np.exp(delta * sums) * np.ones(len(f))) + (w + delta) / C - y @ f

        assert moved - w == pytest.approx(brentq(excess, -9, 9, xtol=1e-15), abs=1e-12)


@stops_short
@given(
    st.sampled_from(SCALING),
    st.integers(0, 999),
    st.integers(2, 4),
    st.sampled_from([0.1, 1e3, np.inf]),
    st.booleans(),
)
def test_scaling_never_worsens_the_objective(solver, seed, classes, C, observed):
    X, y = dataset(300, 6, classes, seed, density=0.3)
    model = fm.MaxEntClassifier(
        C=C, solver=solver, max_iter=15, pairs="observed" if observed else "all"
    )
    values = model.fit(as_rows(X**4), y).result_.trace.objective
    assert (np.diff(values) <= 1e-12 * values[1:]).all()


def test_real_valued_sums_are_rounded_up_a_little():
    sums = np.random.default_rng(0).uniform(1, 50, (5000, 2))
    levels, bins = bin_levels(sums)
    assert len(levels) <= 256
    assert (sums <= levels[bins]).all()
    assert (levels[bins] < 1.02 * sums).all()


@pytest.mark.parametrize("solver", SCALING)
@pytest.mark.parametrize("copies", [350, 1100])
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_a_column_copied_many_times(solver, copies, layout):
    X = LAYOUTS[layout](eight_rows(0, 1).repeat(copies, axis=1))
    model = fm.LogisticRegression(np.inf, solver=solver).fit(X, EIGHT_LABELS)
    assert_allclose(model.predict_proba(X)[[0, 7], 1], [0.25, 0.75], atol=1e-3)


@pytest.mark.parametrize("solver", SCALING)
def test_a_feature_never_seen_with_a_label(solver):
    rows = [["a"], ["a"], ["a", "flag"], ["b"], ["b"]]
    with pytest.warns(ConvergenceWarning, match="No finite optimum"):
        model = fm.MaxEntClassifier(C=np.inf, solver=solver).fit(rows, "xyxxy")
    assert_allclose(model.predict_proba(rows)[:, 0], [0.5, 0.5, 1, 0.5, 0.5], atol=1e-2)


@pytest.mark.parametrize("solver", SCALING)
def test_negative_values_are_refused_by_name(solver):
    with pytest.raises(ValueError, match=r"the feature 'debt' has a negative value.*lbfgs"):
        fm.MaxEntClassifier(solver=solver).fit([{"age": 1}, {"debt": -2}], [0, 1])
    X = sparse.csr_array(([1.0, -1.0], [7, 90], [0, 1, 2]), (2, 100))
    with pytest.raises(ValueError, match="column 90 of X has a negative"):
        fm.LogisticRegression(solver=solver).fit(X, [0, 1])


@stops_short
def test_a_fixed_learning_rate_is_the_textbook_step():
    X, y = dataset(classes=2)
    w = np.zeros(X.shape[1])
    for _ in range(5):
        w -= 0.01 * (X.T @ (1 / (1 + np.exp(-X @ w)) - y) + w)
    model = fm.LogisticRegression(solver="gd", learning_rate=0.01, max_iter=5, fit_intercept=False)
    assert_allclose(model.fit(X, y).coef_[0], w)
    assert true_gap(model.set_params(max_iter=None, fit_intercept=True).fit(X, y), X, y) <= 1e-6


@pytest.mark.parametrize("rate", [1.0, 1e300])
def test_divergence_is_reported(rate):
    with pytest.warns(ConvergenceWarning, match="diverged.*Lower learning_rate"):
        model = fm.LogisticRegression(solver="gd", learning_rate=rate).fit(*dataset())
    assert model.result_.stop_reason == "diverged"
    assert np.isfinite(model.coef_).all()


@pytest.mark.parametrize("solver", CLASSICAL)
@pytest.mark.parametrize("values", [(2020, 2021), (0, -1e100)])
def test_awkward_columns(solver, values):
    X = eight_rows(*values)
    model = fm.LogisticRegression(np.inf, solver=solver).fit(X, EIGHT_LABELS)
    assert_allclose(model.predict_proba(X)[[0, 7], 1], [0.25, 0.75], atol=1e-3)


@pytest.mark.parametrize("solver", ["bfgs", "dfp"])
def test_full_matrices_are_refused_on_wide_models(solver):
    with pytest.raises(ValueError, match=r"1,000,001 × 1,000,001.*'lbfgs'"):
        fm.LogisticRegression(np.inf, solver=solver).fit(np.ones((2, 10**6)), [0, 1])
