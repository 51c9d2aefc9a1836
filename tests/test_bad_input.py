"""Bad input is refused with its cause and place."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from oracle import LAYOUTS, dataset
from scipy import sparse

import fastmaxent as fm
from fastmaxent.data.machine import memory

X, Y = dataset(40, 4)


@pytest.fixture
def fitted():
    return fm.LogisticRegression().fit(X, Y)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
@pytest.mark.parametrize("rows", [[17], slice(17, None)])
def test_values_that_are_not_finite(table, fitted, layout, value, name, rows):
    bad = X.copy()
    bad[rows, 2] = value
    for call in lambda X: fitted.fit(X, Y), fitted.predict, fitted.predict_proba:
        with pytest.raises(ValueError, match=f"{name} at row 17, column 2"):
            call(LAYOUTS[layout](bad))


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_sample_weights(value):
    with pytest.raises(ValueError, match=r"sample_weight is .* at row 5"):
        fm.LogisticRegression().fit(X, Y, np.where(np.arange(40) == 5, value, 1))


@pytest.mark.parametrize(
    ("weights", "message"),
    [(np.zeros(40), "zero in every row"), (np.ones(3), "40 rows"), (Y == 1, "only one class, 1,")],
)
def test_unusable_sample_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegression().fit(X, Y, weights)


@pytest.mark.parametrize(
    ("form", "array", "at", "value", "message"),
    [
        ("csr", "indices", 9, 4, "column index 4 in row 2"),
        ("csr", "indices", 9, -1, "column index -1 in row 2"),
        ("csr", "indptr", 3, 1, "indptr falls at row 2"),
        ("csr", "indptr", 0, 1, "must start at 0"),
        ("csr", "indptr", -1, 10**6, "past the end"),
        ("csc", "indices", 0, 10**6, "row index 1000000 in column 0"),
        ("bsr", "indices", 0, 10**6, "block column index 1000000"),
        ("coo", "row", 0, 10**6, "row index 1000000"),
    ],
)
def test_corrupt_sparse_matrices(fitted, form, array, at, value, message):
    bad = sparse.csr_array(X + 10).asformat(form)
    getattr(bad, array)[at] = value
    for call in lambda X: fitted.fit(X, Y), fitted.predict:
        with pytest.raises(ValueError, match=message):
            call(bad)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y[:-1], "40 rows, but y has 39"),
        (np.zeros(40), "only one class"),
        (np.r_[Y[:-1], np.nan], "NaN at row 39"),
        (np.r_[Y[:-1], 0.5], r"continuous \(0.5 at row 39"),
        (["a", "b"] * 19 + [None, "a"], "no value at row 38"),
        (["a", "b"] * 19 + [np.nan, "a"], "no value at row 38"),
        (pd.Series(["a", "b"] * 19 + [None, "a"], dtype="string"), "no value at row 38"),
        (["a", 1] * 20, "cannot be ordered: int, str"),
        (-np.eye(3)[Y], "y is -1.0 at row 0"),
        (Y.reshape(-1, 1, 1), "dim 3"),
    ],
)
def test_labels(y, message):
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegression().fit(X, y)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (X[:, 0], "two dimensions"),
        (X[:0], "0 sample"),
        (X + 1j, "Complex"),
        (np.full((40, 2), "x"), "must hold numbers"),
        (np.ma.masked_where(np.eye(40, 4, -3), X), "masked at row 3, column 0"),
        (pd.DataFrame({"age": X[:, 0], "town": "Oslo"}), "Column 'town'"),
        (pd.DataFrame({"age": pd.array([1, None] * 20, "Int64")}), "NaN at row 1, column 0"),
    ],
)
def test_features(bad, message):
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegression().fit(bad, Y)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("C", 0), ("C", np.nan), ("C", "1"), ("C", 1e300), ("l1_ratio", 2), ("solver", "saga"),
        ("tol", 0), ("tol", None), ("max_iter", 0), ("max_iter", 2.5), ("fit_intercept", "no"),
        ("class_weight", "even"), ("class_weight", {0: -1}), ("class_weight", {"0": 2}),
        ("n_threads", 0), ("random_state", -1), ("random_state", "x"),
    ],
)  # fmt: skip
def test_options_and_that_a_failed_fit_keeps_the_last(fitted, name, value):
    coef = fitted.coef_.copy()
    with pytest.raises(ValueError, match=name):
        fitted.set_params(**{name: value}).fit(X[:, :2], Y)
    assert_array_equal(fitted.coef_, coef)
    assert fitted.n_features_in_ == 4


def test_dual_needs_a_penalty():
    with pytest.raises(ValueError, match=r"needs an L2 penalty.*newton-cg"):
        fm.LogisticRegression(np.inf, solver="dual").fit(X, Y)


@pytest.mark.skipif(memory() == np.inf, reason="this system does not report its memory")
def test_memory_is_estimated_before_it_is_allocated():
    wide = sparse.csr_array(np.ones((20, 100_000)))
    with pytest.raises(ValueError, match=r"newton-cholesky.* needs [\d,.]+ GiB.*solver='auto'"):
        fm.LogisticRegression(solver="newton-cholesky").fit(wide, np.arange(20))
    with pytest.raises(ValueError, match="GiB"):
        fm.LogisticRegression().fit(sparse.csr_array((40, 2**50)), Y)
