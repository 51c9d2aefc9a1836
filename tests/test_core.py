"""The backend that other libraries build on."""

import re
import runpy
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from oracle import (
    LAYOUTS,
    SOLVERS,
    all_scores,
    candidate_loss,
    candidate_optimum,
    choices,
    dataset,
    objective,
    optimum,
)
from scipy import sparse
from scipy.special import logsumexp, softmax

import fastmaxent as fm
from fastmaxent import core

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("classes", [2, 3])
def test_sums_match_their_definitions(layout, classes):
    (X, y), rng = dataset(classes=classes), np.random.default_rng(1)
    s = rng.random(len(y))
    problem = core.Problem(LAYOUTS[layout](X), y, C=3, fit_intercept=True, sample_weight=s)
    w, v, out = *rng.normal(size=(2, problem.size)), np.full(problem.size, np.nan)
    coef, b = problem.unpack(w)
    P = softmax(all_scores(X, coef, b), axis=1)[:, -len(b) :] * s[:, None]
    Y = np.eye(classes)[y][:, -len(b) :] * s[:, None]

    def same(vector, by_row, extra=0):
        assert_allclose(problem.unpack(vector)[0], by_row.T @ X + extra, atol=1e-11)
        assert_allclose(problem.unpack(vector)[1], by_row.sum(axis=0), atol=1e-11)

    assert problem.value_and_gradient(w, out)[0] == pytest.approx(objective(X, y, coef, b, 3, s))
    same(out, 3 * (P - Y), coef)
    assert problem.loss_and_gradient(w, out)[0] == pytest.approx(
        objective(X, y, coef, b, np.inf, s)
    )
    same(out, P - Y)
    assert problem.expectations(w, out) is out
    same(out, P)
    same(problem.observed(), Y)
    assert_allclose(problem.scores(w), X @ coef.T + b, atol=1e-12)
    ahead, behind = (problem.value_and_gradient(w + h * v)[1] for h in (1e-6, -1e-6))
    assert problem.hessian(w).product(v, out) is out
    assert_allclose(out, (ahead - behind) / 2e-6, atol=1e-6)
    assert_array_equal(problem.hessian(w) @ v, out)


def test_later_changes_to_the_labels_do_not_reach_a_problem():
    (X, y), weights = dataset(), np.ones(120)
    problem = core.Problem(X, labels := y.astype(np.int32), sample_weight=weights)
    labels[:], weights[:] = 10**6, 7
    assert problem.value_and_gradient(np.zeros(27))[0] == pytest.approx(120 * np.log(3))


def test_candidates_in_any_order():
    (F, y, groups), rng = choices(), np.random.default_rng(0)
    order, offset, w = rng.permutation(len(y)), rng.normal(size=len(y)), rng.normal(size=4)
    problem = core.Problem(F[order], y[order], groups=groups[order], offset=offset[order])
    loss, gradient, hessian = candidate_loss(F, y, groups, w, offset)
    assert problem.loss_and_gradient(w)[0] == pytest.approx(loss)
    assert_allclose(problem.expectations(w) - problem.observed(), gradient)
    assert_allclose(problem.hessian(w) @ np.eye(4), hessian + np.eye(4))
    assert_allclose(problem.scores(w)[:, 0], (F @ w + offset)[order])
    best = candidate_optimum(F, y, groups, 1, offset=offset)[1]
    assert_allclose(core.minimize(problem)[0], best, atol=1e-7)


@pytest.mark.parametrize("make", [np.asarray, sparse.csr_array])
def test_the_matrix_is_not_copied(make):
    X = make(np.random.default_rng(0).random((4000, 250)) + 2020)
    tracemalloc.start()
    problem = core.Problem(X, np.arange(4000) % 2, fit_intercept=True)
    problem.value_and_gradient(np.zeros(problem.size))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6  # the matrix takes 8e6


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("layout", ["dense64", "csr64"])
def test_minimize_answers_in_the_users_coordinates(solver, layout):
    X, y = dataset()
    X[:, 0] += 2020
    problem, seen = core.Problem(LAYOUTS[layout](X), y, fit_intercept=True), []
    w, result = core.minimize(
        problem, solver, tol=1e-10, callback=lambda p: seen.append(p.weights())
    )
    best, coef, _ = optimum(X, y, 1)
    assert result.converged
    assert problem.value_and_gradient(w)[0] == pytest.approx(best, rel=1e-9)
    assert_allclose(problem.unpack(w)[0], coef, atol=1e-4)
    assert_allclose(seen[-1][1], problem.unpack(w)[1])
    assert core.minimize(problem, solver, start=w)[1].n_iter <= 2


def test_a_solver_of_ones_own_gets_the_certificate():
    def slow_descent(problem, w):
        gradient = np.empty(problem.size)
        while True:
            problem.value_and_gradient(w, gradient)
            w -= 0.01 * gradient
            yield w

    X, y = dataset()
    problem = core.Problem(X, y, fit_intercept=True)
    w, result = core.minimize(problem, slow_descent)
    assert (result.solver, result.converged, result.certified) == ("slow_descent", True, True)
    assert 0 <= problem.value_and_gradient(w)[0] / optimum(X, y, 1)[0] - 1 <= result.gap * 1.001
    assert core.minimize(problem, slow_descent, max_iter=3)[1].stop_reason == "max_iter"
    assert core.minimize(problem, lambda problem, w: [w])[1].stop_reason == "stalled"
    with pytest.raises(ValueError, match="yielded has shape"):
        core.minimize(problem, lambda problem, w: [w[1:]])


def test_bad_arguments_are_refused():
    X, y = dataset()
    problem, w = core.Problem(X, y), np.zeros(27)
    frozen = np.zeros(27)
    frozen.flags.writeable = False
    for call, message in [
        (lambda: problem.value_and_gradient(w[1:]), r"w has shape \(26,\), not \(27,\)"),
        (lambda: problem.value_and_gradient(w + np.nan), "w is nan"),
        (lambda: problem.value_and_gradient(w, w), "overlap"),
        (lambda: problem.value_and_gradient(w, frozen), "writable"),
        (lambda: problem.expectations(w, np.zeros(54)[::2]), "contiguous"),
        (lambda: problem.hessian(w).product(w, np.zeros(27, "f4")), "float64"),
        (lambda: core.Problem(X, y - 1), "y is -1 at row 0"),
        (lambda: core.Problem(X, y / 2), "y is 0.5 at row 1"),
        (lambda: core.Problem(X, y[1:]), "120 rows"),
        (lambda: core.Problem(X, y, n_classes=2), "n_classes is 2"),
        (lambda: core.Problem(X, y, groups=y, fit_intercept=True), "intercept"),
        (lambda: core.Problem(X * np.inf, y), "X contains"),
        (lambda: core.minimize(core.Problem(X, 0 * y, fit_intercept=True)), "only one class"),
    ]:
        with np.errstate(invalid="ignore"), pytest.raises(ValueError, match=message):
            call()


@given(arrays(float, (3, 11), elements=st.floats(-1e3, 1e3) | st.just(-np.inf)))
def test_log_sum_exp(values):
    for axis in 0, 1:
        assert_allclose(
            core.log_sum_exp(values, axis), logsumexp(values, axis), rtol=1e-14, atol=1e-15
        )


def test_log_sum_exp_at_the_extremes(table):
    inf, nan = np.inf, np.nan
    rows = [[-inf, -inf], [inf, 0], [inf, inf], [nan, 0], [inf, nan], [-inf, nan], [0, -50]]
    assert_allclose(core.log_sum_exp(rows), [-inf, inf, inf, nan, nan, nan, np.exp(-50)])
    assert core.log_sum_exp([]) == -inf


def test_many_threads_share_problems_and_models(eager_threads):
    X, y = dataset(400)
    problem, model = core.Problem(X, y, n_threads=3), fm.LogisticRegression(n_threads=3).fit(X, y)

    def job(seed):
        w = np.random.default_rng(seed).normal(size=problem.size)
        fitted = fm.LogisticRegression(1 + seed, solver=SOLVERS[seed % 5], n_threads=2).fit(X, y)
        gradient, found = problem.value_and_gradient(w)[1], core.minimize(problem, start=w)[0]
        return np.concatenate([gradient, found, *fitted.coef_, *model.predict_proba(X + seed)])

    with ThreadPoolExecutor(5) as pool:
        assert_array_equal(list(pool.map(job, range(10))), list(map(job, range(10))))


def test_the_core_loads_no_scikit_learn():
    code = (
        "import sys; from fastmaxent import core; core.minimize(core.Problem([[0], [1]], [0, 1]));"
        "sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["", ".core", ".io", ".nltk", ".plots"])
def test_each_public_module_lists_its_documented_names(name):
    module = import_module("fastmaxent" + name)
    exported = [getattr(module, name) for name in module.__all__ if name != "Method"]
    assert all(value.__doc__ and value.__module__.startswith("fastmaxent") for value in exported)
    assert (Path(fm.__file__).parent / "py.typed").exists()


def test_scipy_reaches_our_optimum(capsys):
    runpy.run_path(EXAMPLES / "scipy_minimize.py")
    values = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()]
    assert values == pytest.approx([values[-1]] * 3, abs=2e-3)


def test_the_tagger_tags(capsys):
    runpy.run_path(EXAMPLES / "markov_tagger.py")
    assert float(re.search(r"accuracy ([\d.]+)%", capsys.readouterr().out)[1]) > 95
