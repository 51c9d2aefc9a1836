"""maxent_distribution against published answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import CLASSICAL, LAYOUTS, PRIMAL, SCALING
from scipy.special import softmax

import fastmaxent as fm

every_solver = pytest.mark.parametrize("solver", PRIMAL + CLASSICAL + SCALING)
DIE = np.arange(1.0, 7)
BERGER = np.array([[1, 1], [1, 0], [0, 1], [0, 0], [0, 0]], float)


@every_solver
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_berger_della_pietra_and_della_pietra(width, solver, layout):
    first = fm.maxent_distribution(LAYOUTS[layout](BERGER[:, :1]), [0.3], solver=solver)
    assert_allclose(first.probabilities, [3 / 20, 3 / 20, 7 / 30, 7 / 30, 7 / 30], atol=1e-11)
    both = fm.maxent_distribution(LAYOUTS[layout](BERGER), [0.3, 0.5], solver=solver)
    assert_allclose(both.probabilities, [0.1859, 0.1141, 0.3141, 0.1929, 0.1929], atol=5e-5)
    assert_allclose(both.weights, [-0.524869, 0.487528], atol=5e-7)


@every_solver
def test_jaynes_die(solver):
    die = fm.maxent_distribution(DIE, 4.5, solver=solver)
    expected = [0.054353, 0.078772, 0.114160, 0.165447, 0.239774, 0.347494]
    assert_allclose(die.probabilities, expected, atol=5e-7)
    assert die.weights[0] == pytest.approx(0.371049, abs=5e-7)
    fair = fm.maxent_distribution(DIE, 3.5, solver=solver)
    assert_allclose(fair.probabilities, 1 / 6)
    assert fair.entropy == pytest.approx(np.log(6))
    with pytest.raises(ValueError, match=r"No distribution.*target 0 is 7.*between 1\.0 and 6\.0"):
        fm.maxent_distribution(DIE, 7, solver=solver)


@every_solver
@pytest.mark.parametrize(
    ("features", "targets"),
    [(np.c_[DIE, DIE**2], [3.5, 12]), (np.c_[DIE, DIE], [3, 3.001]), (np.eye(3), [0.4, 0.4, 0.4])],
)
def test_targets_that_conflict(solver, features, targets):
    with pytest.raises(ValueError, match=r"No distribution.*not all of them together"):
        fm.maxent_distribution(features, targets, solver=solver, max_iter=300)


def test_targets_on_the_edge():
    assert_allclose(fm.maxent_distribution(DIE, 6).probabilities, np.eye(6)[5], atol=1e-10)
    two_faces = fm.maxent_distribution(np.c_[DIE, DIE**2], [3.5, 12.5])
    assert_allclose(two_faces.probabilities, [0, 0, 0.5, 0.5, 0, 0], atol=1e-9)
    assert_allclose(
        fm.maxent_distribution(np.eye(3), [0.2, 0.3, 0.5]).probabilities, [0.2, 0.3, 0.5]
    )
    assert_allclose(fm.maxent_distribution(np.ones(4), 1).probabilities, 0.25)


@given(st.integers(0, 9999), st.integers(-8, 8), st.sampled_from([0, 1000]))
def test_any_member_of_the_family_is_recovered(seed, exponent, shift):
    rng = np.random.default_rng(seed)
    features, prior = rng.normal(size=(30, 3)), rng.random(30) * (rng.random(30) < 0.8)
    p = prior * softmax(features @ rng.normal(size=3))
    p /= p.sum()
    features = (features + shift) * 10.0**exponent
    assert_allclose(
        fm.maxent_distribution(features, p @ features, prior).probabilities, p, atol=1e-10
    )


def test_stopping_short_warns():
    with pytest.warns(RuntimeWarning, match="max_iter"):
        assert not fm.maxent_distribution(DIE, 4.5, solver="gis", max_iter=2).result.converged


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((DIE, [1, 2]), "targets has shape"),
        ((DIE, np.nan), "targets is nan"),
        ((DIE, 3, -DIE), "prior is -1"),
        ((DIE, 5, DIE < 4), r"between 1\.0 and 3\.0"),
        (([1, np.inf], 1), "infinity at row 1"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        fm.maxent_distribution(*arguments)
