"""summary() against statsmodels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import LAYOUTS, dataset
from statsmodels.datasets import modechoice, spector
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.discrete.discrete_model import Logit, MNLogit

import fastmaxent as fm


def assert_agrees(ours, theirs):
    for name, other in ("coef", "params"), ("std_err", "bse"), ("z", "tvalues"), ("p", "pvalues"):
        assert_allclose(
            getattr(ours, name), np.transpose(getattr(theirs, other)), rtol=1e-4, atol=1e-12
        )
    assert_allclose(ours.interval, theirs.conf_int(0.1), rtol=1e-4)
    assert_allclose(ours.odds_ratio, np.exp(np.transpose(theirs.params)), rtol=1e-4)
    assert ours.log_likelihood == pytest.approx(theirs.llf)


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "gd"])
def test_logit(solver):
    data = spector.load_pandas()
    model = fm.LogisticRegression(np.inf, solver=solver).fit(data.exog, data.endog)
    theirs = Logit(data.endog, data.exog.assign(constant=1)).fit(disp=0)
    assert_agrees(model.summary(level=0.9), theirs)
    assert model.summary().aic == pytest.approx(theirs.aic)
    assert_allclose(model.summary(reference=1).coef, -model.summary().coef)
    assert str(model.summary()).splitlines()[4].split()[:3] == ["GPA", "2.8261", "1.2629"]


@pytest.mark.parametrize("layout", ["dense64", "csr64"])
@pytest.mark.parametrize("reference", [0, 2])
def test_multinomial_logit_with_frequency_weights(layout, reference):
    X, y = dataset(200, 3)
    X[:, 0] += 30
    weights = np.arange(200) % 3
    ours = fm.LogisticRegression(np.inf).fit(LAYOUTS[layout](X), y, weights).summary(reference, 0.9)
    y = np.where(y == reference, -1, y)
    theirs = MNLogit(y.repeat(weights), np.c_[X, np.ones(200)].repeat(weights, axis=0)).fit(disp=0)
    assert_agrees(ours, theirs)
    assert ours.aic == pytest.approx(theirs.aic)


def test_conditional_logit():
    data = modechoice.load_pandas().data
    F = np.column_stack([data.gc, data.ttme, data["mode"] == 1])
    ours = fm.CandidateModel(np.inf).fit(F, data.choice, data.individual).summary(level=0.9)
    theirs = ConditionalLogit(data.choice.to_numpy(), F, groups=data.individual).fit(
        method="newton"
    )
    assert_agrees(ours, theirs)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_refusals():
    X, y = dataset(200, 3)
    for options, features, reason in (
        ({"C": 1.0}, X, "penalty"),
        ({"class_weight": "balanced"}, X, "class_weight"),
        ({"max_iter": 1}, X, "did not converge"),
        ({}, np.c_[X, y == 1], "No finite optimum"),
        ({}, np.c_[X, X[:, 0] - X[:, 2]], "collinear or constant: 0, 2, 3"),
        ({}, np.c_[X, np.ones(200)], "collinear or constant: 3"),
    ):
        with pytest.raises(ValueError, match=reason):
            fm.LogisticRegression(**{"C": np.inf} | options).fit(features, y).summary()
