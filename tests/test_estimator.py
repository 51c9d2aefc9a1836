"""LogisticRegression among scikit-learn, pandas and SciPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import dataset
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmaxent as fm


@parametrize_with_checks([fm.LogisticRegression()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"c0": 5.0}])
def test_same_model_as_scikit_learn(classes, class_weight):
    X, y = dataset(classes=classes)
    y, weights = np.char.add("c", y.astype(str)), np.linspace(0.5, 2, len(y))
    ours = fm.LogisticRegression(0.5, class_weight=class_weight).fit(X, y, weights)
    theirs = linear_model.LogisticRegression(
        C=0.5, class_weight=class_weight, solver="newton-cholesky", tol=1e-12
    )
    theirs.fit(X, y, weights)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    for method in "decision_function", "predict_proba", "predict_log_proba":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-8)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist, np.asfortranarray, pd.DataFrame, sparse.csr_matrix, sparse.csc_array,
        sparse.coo_array, sparse.lil_array, sparse.dok_array, sparse.bsr_array,
        lambda X: X.astype(np.int8), lambda X: X.astype(">f8"), lambda X: X.astype(object),
        lambda X: X.repeat(2, axis=1)[:, ::2], lambda X: sparse.csr_array(X.astype(np.int64)),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 1)),
    ],
)  # fmt: skip
def test_every_container_gives_the_same_model(convert):
    X, y = dataset()
    X = np.round(3 * X)
    expected = fm.LogisticRegression().fit(X, y).predict_proba(X)
    assert_allclose(fm.LogisticRegression().fit(convert(X), y).predict_proba(convert(X)), expected)


@pytest.mark.parametrize(
    "classes",
    [
        [False, True],
        [-1, 1],
        [3.0, 9.0],
        [2**40, 2**62],
        ["no", "yes"],
        np.array([-128, 127], np.int8),
    ],
)
def test_labels_come_back_as_given(classes):
    y = np.asarray(classes)[[0, 0, 1, 1]]
    predicted = fm.LogisticRegression().fit([[0], [1], [5], [6]], y).predict([[0], [1], [5], [6]])
    assert_array_equal(predicted, y, strict=True)


def test_column_names_are_checked():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = fm.LogisticRegression().fit(X, y)
    assert list(model.feature_names_in_) == list(X.columns)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[X.columns[::-1]])
    assert not hasattr(model.fit(X.to_numpy(), y), "feature_names_in_")


def test_grid_search_over_a_pipeline_pickles():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), fm.LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1e-3, 10]}).fit(X, y)
    assert search.best_params_ == {"logisticregression__C": 10}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))
