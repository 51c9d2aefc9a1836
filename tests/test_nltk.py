"""The NLTK backend, judged by NLTK's own code."""

import random

import numpy as np
import pytest
from nltk.classify.maxent import (
    BinaryMaxentFeatureEncoding,
    MaxentClassifier,
    TypedMaxentFeatureEncoding,
)
from nltk.tag import ClassifierBasedPOSTagger
from numpy.testing import assert_allclose

from fastmaxent.nltk import DEFAULT_SIGMA, train

rng = random.Random(0)
TOKENS = [
    ({"a": rng.choice([1, 2, None]), "b": rng.choice([True, ("x", 1)])}, rng.choice("xxyz"))
    for _ in range(120)
]


def probabilities(classifier):
    return [[classifier.prob_classify(row).prob(c) for c in "xyz"] for row, _ in TOKENS]


def surplus(classifier, tokens):
    """Return each joint feature's observed count less its expected one."""
    total = np.zeros(len(classifier.weights()))
    for row, answer in tokens:
        p = classifier.prob_classify(row)
        for label in classifier.labels():
            for j, value in classifier._encoding.encode(row, label):
                total[j] += value * ((label == answer) - p.prob(label))
    return total


@pytest.mark.parametrize("algorithm", ["GIS", "iis", "megam", "lbfgs"])
def test_without_a_prior_it_agrees_with_nltk(algorithm):
    expected = MaxentClassifier.train(TOKENS[:], "iis", trace=0, max_iter=25)
    classifier = train(iter(TOKENS), algorithm, trace=0)
    assert type(classifier) is MaxentClassifier
    assert_allclose(probabilities(classifier), probabilities(expected), atol=2e-3)


@pytest.mark.parametrize(("algorithm", "sigma"), [(None, 0), (None, 0.3), ("iis", 0.5)])
def test_the_prior_is_honoured(algorithm, sigma):
    classifier = train(TOKENS, algorithm, 0, gaussian_prior_sigma=sigma, max_iter=5000)
    pull = classifier.weights() * np.log(2) / (sigma or DEFAULT_SIGMA) ** 2
    pull[len(classifier._encoding._mapping) :] = 0  # the always-on features have no prior
    assert_allclose(surplus(classifier, TOKENS), pull, atol=0.03)


def test_a_given_encoding_with_real_values():
    tokens = [({"size": i % 7 / 2, "b": row["b"]}, label) for i, (row, label) in enumerate(TOKENS)]
    encoding = TypedMaxentFeatureEncoding.train(tokens)
    classifier = train(tokens, trace=0, encoding=encoding, gaussian_prior_sigma=2)
    assert_allclose(surplus(classifier, tokens), classifier.weights() * np.log(2) / 4, atol=1e-8)


def test_the_features_are_nltks_and_the_cutoff_drops_rare_ones():
    tokens = [*TOKENS, ({"a": "rare"}, "x")]
    for cutoff, kept in (0, tokens), (2, TOKENS):
        found = train(tokens, trace=0, count_cutoff=cutoff)._encoding._mapping
        assert found.keys() == BinaryMaxentFeatureEncoding.train(kept)._mapping.keys()


@pytest.mark.parametrize(
    ("cutoff", "steps"), [({"max_iter": 3}, 3), ({"min_ll": -5}, 1), ({"min_lldelta": 1}, 2)]
)
def test_stopping_rules(capsys, cutoff, steps):
    train(TOKENS, "gis", **cutoff)
    assert capsys.readouterr().out.count("mean log-likelihood") == steps


@pytest.mark.parametrize("algorithm", [None, "iis"])
def test_labels_that_no_token_has(algorithm):
    classifier = train(TOKENS, algorithm, 0, labels="wxyz")
    assert classifier.labels() == [*"wxyz"]
    assert classifier.prob_classify({"a": 1}).prob("w") < 1e-100
    assert train([({"a": 1}, "only")], algorithm, 0).classify({"a": 2}) == "only"
    assert train([({"a": 1}, "x")], algorithm, 0, labels="xyz").classify({"a": 1}) == "x"


def test_inside_nltks_tagger(capsys):
    words = {"DT": ["the", "a"], "NN": ["dog", "walk", "saw"], "VB": ["walk", "saw", "fed"]}
    sentences = [
        [(rng.choice(words[tag]), tag) for tag in ("DT", "NN", "VB", "DT", "NN")] for _ in range(30)
    ]
    tagger = ClassifierBasedPOSTagger(train=sentences, classifier_builder=train)
    assert [tag for _, tag in tagger.tag(["the", "saw", "saw", "a"])] == ["DT", "NN", "VB", "DT"]
    tagger.classifier().show_most_informative_features(3)
    tagger.classifier().explain({"word": "the"})
    assert "word=='the'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("tokens", "options", "error", "message"),
    [
        ([], {}, ValueError, "empty"),
        ([(["a"], "x")], {}, ValueError, "Token 0 is not a pair"),
        ([*TOKENS, ({"a": []}, "x")], {}, ValueError, "Token 120 .*unhashable"),
        (TOKENS, {"labels": "xy"}, ValueError, "unexpected label 'z'"),
        (TOKENS, {"algorithm": "svm"}, ValueError, "must be one of"),
        (TOKENS, {"gaussian_prior_sigma": -1}, ValueError, "sigma"),
        (TOKENS, {"maxiter": 3}, TypeError, "maxiter"),
    ],
)
def test_bad_input(tokens, options, error, message):
    with pytest.raises(error, match=message):
        train(tokens, **options)
