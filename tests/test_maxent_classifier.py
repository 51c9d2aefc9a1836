"""Named features, and looking inside a model."""

import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import as_rows, choices, dataset
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import GridSearchCV

import fastmaxent as fm
from fastmaxent.features import Vocabulary

names = st.sampled_from("abcdef")
values = st.one_of(st.integers(-3, 3), st.floats(-9, 9), names, st.lists(names, max_size=3))


@given(st.lists(st.dictionaries(names, values), min_size=1, max_size=30))
def test_the_matrix_is_dict_vectorizers(rows):
    rows = [*rows, {"z": 1}]
    vocabulary, X = Vocabulary.learn(iter(rows))
    theirs = DictVectorizer().fit(rows)
    columns = [
        theirs.vocabulary_[f if isinstance(f, str) else "=".join(f)] for f in vocabulary.features()
    ]
    assert_array_equal(X.toarray(), theirs.transform(rows).toarray()[:, columns])
    assert_array_equal(X.toarray(), vocabulary.transform(rows).toarray())
    assert len(columns) == len(theirs.vocabulary_)


def test_features_that_look_alike_stay_apart():
    rows = [
        {"a": "b=c"},
        {"a=b": "c"},
        {"a": None},
        {"a": True},
        {"a": "True"},
        {"a": 1},
        {("a", None): 1},
        ["zip=90210"],
        ["time:12:30"],
    ]
    model = fm.MaxEntClassifier(C=100).fit(rows, range(9))
    assert model.n_features_in_ == 9
    assert model.predict(rows).tolist() == list(range(9))


def test_lists_count_tokens_and_generators_are_read_once():
    rows = [["a", "a", "b"], ["b"], ["c", "a"], []]
    listed = fm.MaxEntClassifier().fit((tuple(row) for row in rows), (label for label in "xyxy"))
    counted = fm.MaxEntClassifier().fit(map(Counter, rows), "xyxy")
    assert_allclose(listed.predict_proba(iter(rows)), counted.predict_proba(rows))
    assert_array_equal(
        listed.predict_proba([["a", "unseen"], {"new": "x"}]), listed.predict_proba([["a"], []])
    )


@pytest.mark.parametrize(
    "labels", [[("B", "NP"), ("I", "VP")], [None, 1], [0.5, "x"], [frozenset(), 2]]
)
def test_any_hashable_label(labels):
    model = fm.MaxEntClassifier().fit([["a"], ["b"]], labels)
    assert model.predict([["a"], ["b"]]).tolist() == labels
    assert model.score([["a"], ["b"]], labels) == 1


def test_min_count_counts_rows():
    rows = [["a", "b", "b"], ["a", "c"], {"k": "v"}, {"k": "v", "c": 2}, {"k": "w"}, ["b"]]
    model = fm.MaxEntClassifier(min_count=2).fit(rows, "xyxyxy", [1, 1, 1, 1, 1, 0])
    assert model.features_ == ["a", "c", ("k", "v")]
    with pytest.raises(ValueError, match="No feature is in min_count=9"):
        fm.MaxEntClassifier(min_count=9).fit(rows, "xyxyxy")


def test_buckets_fit_what_a_line_cannot():
    rows = [{"x": float(x), "flag": int(x == 99), "same": 5, "kind": "k"} for x in range(100)]
    y = [25 <= x < 75 for x in range(100)]
    model = fm.MaxEntClassifier(n_bins=4).fit(rows, y)
    assert [str(bucket) for _, bucket in model.features_] == [
        "[-inf, 25)", "[25, 50)", "[50, 75)", "[75, inf)", "[-inf, 1)", "[1, inf)",
        "[-inf, inf)", "k",
    ]  # fmt: skip
    assert model.score(rows, y) == 1
    assert model.predict([{"x": -1e9}, {"x": 25}, {"x": 1e9}]).tolist() == [False, True, False]
    assert_array_equal(model.predict(pd.DataFrame(rows)), y)


def test_observed_pairs_hold_only_their_weights():
    rows, y = [[f"{i}:{j}" for j in range(200)] for i in range(400)], np.arange(400) % 200
    model = fm.MaxEntClassifier(pairs="observed", fit_intercept=False)
    tracemalloc.start()
    model.fit(rows, y).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.coef_.nbytes / 4
    saved = pickle.dumps(model)
    assert len(saved) < model.coef_.nbytes / 20
    assert_array_equal(pickle.loads(saved).predict_proba(rows), model.predict_proba(rows))


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_grid_search_and_warm_start(pairs):
    X, y = dataset(density=0.3)
    model = fm.MaxEntClassifier(pairs=pairs, warm_start=True)
    search = GridSearchCV(model, {"C": [1e-4, 1]}, scoring="neg_log_loss").fit(as_rows(X), y)
    cold = search.best_estimator_.result_.objective
    assert search.best_params_ == {"C": 1}
    assert search.best_estimator_.fit(as_rows(X), y).result_.objective == pytest.approx(cold)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a"], "b c"], "Row 1 is of type str"),
        ([["a"], [0.5]], "Row 1 holds 0.5"),
        ([{"a": 1}, {"a": np.nan}], "'a' is nan in row 1"),
        ([{"a": 1}, {"a": 10**400}], "'a' is 1000.* in row 1"),
        ([{"a": 1}, {"a": {"b": 1}}], "'a' is of type dict in row 1"),
        ({"a": 1, "b": 2}, "iterable of rows"),
        ([], "no rows"),
        ([["a"]], "X has 1 rows, but y has 2"),
    ],
)
def test_bad_rows(rows, message):
    with pytest.raises(ValueError, match=message):
        fm.MaxEntClassifier().fit(rows, [0, 1])


def fitted_without_penalty(shape):
    if shape == "candidates":
        data = choices()
        return fm.CandidateModel(np.inf).fit(*data), data, data[1].sum()
    X, y = dataset(200, 4, 2 if shape == "binary" else 3)
    model = fm.MaxEntClassifier(C=np.inf) if shape == "named" else fm.LogisticRegression(np.inf)
    data = as_rows(X) if shape == "named" else X, y
    return model.fit(*data), data, len(y)


@pytest.mark.parametrize("shape", ["binary", "multinomial", "named", "candidates"])
def test_maximum_likelihood_is_maximum_entropy(shape):
    model, data, n = fitted_without_penalty(shape)
    observed, expected = model.expectations(*data)
    assert observed.shape == model.coef_.shape
    assert_allclose(observed, expected, atol=1e-12)
    assert model.log_likelihood(*data) == pytest.approx(-model.result_.objective)
    entropy = model.conditional_entropy(*(data if shape == "candidates" else data[:1]))
    assert entropy == pytest.approx(-model.log_likelihood(*data) / n, rel=1e-12)


def test_expectations_differ_by_the_penalty():
    X, y = dataset()
    model = fm.LogisticRegression(0.5).fit(X, y)
    observed, expected = model.expectations(X, y)
    assert_allclose(observed, np.eye(3)[y].T @ X / len(y))
    assert_allclose(0.5 * len(y) * (observed - expected), model.coef_, atol=1e-10)


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_explanations(pairs):
    rows = [["spam", "the"], ["spam"], ["ham", "the"], {"size": 2}, ["eggs"]]
    model = fm.MaxEntClassifier(pairs=pairs).fit(rows, "sshhe")
    top = model.most_informative_features(1)[0]
    assert top == ("spam", "s", abs(model.coef_).max())
    parts = model.explain(["the", "spam", "unseen"])
    assert [part.feature for part in parts] == ["spam", "the"]
    assert_allclose(
        sum(part.scores for part in parts) + model.intercept_,
        model.decision_function([["the", "spam"]])[0],
    )


def test_explanations_of_matrices():
    X, y = dataset(classes=2)
    frame = pd.DataFrame(X, columns=list("abcdefghi"))
    model = fm.LogisticRegression().fit(frame, y)
    first = model.explain(frame.iloc[0])[0]
    assert first.feature == frame.columns[abs(X[0] * model.coef_[0]).argmax()]
    F, y, groups = choices()
    model = fm.CandidateModel().fit(F, y, groups)
    assert_allclose(
        sum(part.scores for part in model.explain(F[:4])), model.decision_function(F[:4])
    )
