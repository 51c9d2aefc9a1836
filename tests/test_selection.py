"""Paths and cross-validation, against one fit at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import LAYOUTS, as_rows, choices, dataset
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmaxent as fm
from fastmaxent.estimators import selection

CS = [0.01, 0.3, 10.0]


@parametrize_with_checks([fm.LogisticRegressionCV(Cs=3, cv=3), fm.LogisticRegression(l1_ratio=0.5)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "f1_macro"])
@pytest.mark.parametrize(
    ("classes", "layout", "ratio"), [(2, "dense64", 0), (3, "csr64", 0), (3, "dense32", 1)]
)
@pytest.mark.parametrize("cv", [4, ShuffleSplit(2, train_size=50, test_size=40, random_state=0)])
def test_scores_are_scikit_learns(scoring, classes, layout, ratio, cv):
    X, y = dataset(classes=classes)
    X, y = LAYOUTS[layout](X), np.array(list("abc"))[y]
    search = fm.LogisticRegressionCV(CS[1:], cv, scoring, l1_ratio=ratio).fit(X, y)
    expected = [
        cross_val_score(fm.LogisticRegression(C, ratio), X, y, cv=cv, scoring=scoring)
        for C in CS[1:]
    ]
    assert_allclose(search.scores_.T, expected, rtol=1e-6)
    assert CS[1:][np.mean(expected, axis=1).argmax()] == search.C_
    assert_allclose(search.coef_, fm.LogisticRegression(search.C_, ratio).fit(X, y).coef_)


@pytest.mark.parametrize("solver", ["dual", "newton-cg"])
def test_folds_side_by_side(eager_threads, solver):
    X, y = dataset(60, 4)
    one, many, again = (
        fm.LogisticRegressionCV(CS, 3, solver=solver, n_threads=n).fit(X, y).scores_
        for n in (1, 6, 6)
    )
    assert_allclose(one, many, rtol=1e-3)
    assert_array_equal(many, again)


@pytest.mark.parametrize("folded", [False, True])
def test_folds_that_keep_every_thread_busy(eager_threads, folded):
    X, y = dataset(60, 4)
    X = sparse.hstack([X, sparse.kron(sparse.eye(60), np.ones((1, 4)))], "csr") if folded else X
    one, two = (fm.LogisticRegressionCV(CS, 4, n_threads=n).fit(X, y).scores_ for n in (1, 2))
    assert_allclose(one, two, rtol=1e-3)


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_named_features(pairs):
    X, y = dataset(density=0.2, d=40)
    search = fm.MaxEntClassifierCV(pairs=pairs, Cs=CS, tol=1e-12).fit(iter(as_rows(X)), y)
    one = fm.MaxEntClassifier(pairs=pairs, C=CS[1], tol=1e-12)
    assert_allclose(
        search.scores_[:, 1], cross_val_score(one, as_rows(X), y, scoring="neg_log_loss"), rtol=1e-5
    )


def test_candidates_stay_with_their_example():
    F, y, groups = choices()
    y[np.bincount(groups)[groups] == 1] = 0
    order = np.random.default_rng(0).permutation(len(y))
    search = fm.CandidateModelCV(Cs=CS, cv=3).fit(F[order], y[order], groups[order])
    for fold, (_, held) in enumerate(KFold(3).split(range(60))):
        test = np.isin(groups, held)
        model = fm.CandidateModel(CS[1]).fit(F[~test], y[~test], groups[~test])
        expected = model.log_likelihood(F[test], y[test], groups[test]) / y[test].sum()
        assert search.scores_[fold, 1] == pytest.approx(expected)


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize("ratio", [0, 1])
def test_a_class_with_one_row(classes, ratio):
    X, y = dataset(classes=classes)
    y[7] = classes
    search = fm.LogisticRegressionCV(4, l1_ratio=ratio).fit(X, y)
    assert np.isfinite(search.scores_).all()
    assert len(search.classes_) == classes + 1


@pytest.mark.parametrize("ratio", [0, 1])
def test_the_default_grid_follows_the_units(ratio):
    X, y = dataset(200, 40)
    plain, scaled = (fm.LogisticRegressionCV(l1_ratio=ratio).fit(X * unit, y) for unit in (1, 1000))
    assert plain.Cs_[0] < plain.C_ < plain.Cs_[-1]
    assert_allclose(plain.scores_, scaled.scores_, rtol=1e-3)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy"])
@pytest.mark.parametrize("ratio", [0, 1])
def test_the_default_grid_ends_soon_after_the_best_C(monkeypatch, scoring, ratio):
    X, y = dataset(700, 120, classes=2, density=0.1)
    search = fm.LogisticRegressionCV(6, 2, scoring, l1_ratio=ratio, tol=1e-3)
    short = clone(search).fit(X, y)
    monkeypatch.setattr(selection, "_LEAST_HELD", np.inf)
    whole = clone(search).fit(X, y)
    assert short.Cs_.shape == (6,)
    assert whole.Cs_[0] == short.Cs_[0] < short.C_ <= short.Cs_[-1] < whole.Cs_[-1]
    assert short.scores_.mean(axis=0).max() > whole.scores_.mean(axis=0).max() - 0.01


@pytest.mark.parametrize("mixed", [False, True])
def test_the_default_grid_goes_on_past_large_columns_of_noise(mixed):
    random = np.random.default_rng(0)
    noise, signal = 30 * random.normal(size=(3000, 50)), random.normal(size=(3000, 3))
    y = 3 * signal.sum(axis=1) + random.logistic(size=3000) > 0
    X = np.hstack([noise, signal + mixed * noise[:, :3]])
    assert fm.LogisticRegressionCV().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.85


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_a_lasso_path(solver):
    X, y = dataset()
    path = fm.regularization_path(fm.LogisticRegression(l1_ratio=1, solver=solver), X, y, Cs=6)
    assert_allclose(path.coefs[0], 0, atol=1e-12)
    assert path.coefs[1].any()
    for C, model in zip(path.Cs, path.models, strict=True):
        assert model.result_.objective == pytest.approx(
            fm.LogisticRegression(C, 1).fit(X, y).result_.objective
        )


def test_a_path_on_candidates():
    F, y, groups = choices()
    path = fm.regularization_path(fm.CandidateModel(), F, y, CS, groups=groups)
    assert_allclose(path.coefs, [fm.CandidateModel(C).fit(F, y, groups).coef_ for C in CS])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Cs", 0),
        ("Cs", [1, -1]),
        ("Cs", "x"),
        ("cv", 1),
        ("cv", 500),
        ("cv", []),
        ("scoring", "best"),
    ],
)
def test_invalid_options(name, value):
    with pytest.raises(ValueError, match=name):
        fm.LogisticRegressionCV(**{name: value}).fit(*dataset())


def test_folds_that_lack_a_class_have_no_auc():
    X, y = dataset()
    y[:3] = 3
    search = fm.LogisticRegressionCV(CS, scoring="roc_auc_ovr").fit(X, y)
    assert np.isnan(search.scores_).all(axis=1).sum() == 2
    assert CS[np.nanmean(search.scores_, axis=0).argmax()] == search.C_


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_l1_on_collinear_categories_with_a_rare_class(pairs):
    X, y = dataset(60, 5, density=1)
    kinds = y + np.random.default_rng(0).integers(0, 3, 60)
    rows = [
        {"a": x[0], "b": x[1] > 0, "c": x[2] > 0, "k": str(k)}
        for x, k in zip(X, kinds, strict=True)
    ]
    y[0] = 3
    assert fm.MaxEntClassifierCV(pairs=pairs, Cs=3, l1_ratio=1).fit(rows, y).result_.converged
