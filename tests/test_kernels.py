"""Each SIMD table and storage against NumPy."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import LAYOUTS, all_scores, dataset
from scipy.special import entr, expit, log_expit, log_softmax, softmax

from fastmaxent._kernels import links, simd, vectors
from fastmaxent.data import shard as shard_module
from fastmaxent.data.classes import ClassShard
from fastmaxent.data.responses import Responses
from fastmaxent.data.threads import Workers
from fastmaxent.data.validation import as_matrix


def check_shard(X, stored, y, k, workers):
    """Compare every sum of a shard with its definition."""
    rng = np.random.default_rng(1)
    cost = rng.random(len(y))
    matrix = as_matrix(stored, workers).checked()
    shard = ClassShard(matrix, Responses(y.astype(np.int32), cost, k), intercept=True)
    A = np.hstack([X, np.ones((len(X), 1))])
    W, V = rng.normal(size=(2, A.shape[1], k))
    log_p = log_softmax(all_scores(A, W.T), axis=1)
    P, Y = np.exp(log_p)[:, -k:], np.eye(log_p.shape[1])[y][:, -k:]

    def same(parameters, rows, features=A):
        expected = features.T @ (cost[:, None] * rows)
        assert_allclose(shard.to_rows(parameters), expected, rtol=1e-11, atol=1e-12)

    errors = shard.new_errors()
    loss, gradient = shard.evaluate(shard.from_rows(W), errors)
    assert loss == pytest.approx(-cost @ log_p[np.arange(len(y)), y], rel=1e-13)
    assert_allclose(errors, P - Y, atol=1e-14)
    same(gradient, P - Y)
    U, v = A @ V, shard.from_rows(V)
    curved = P * (U - (P * U).sum(axis=1, keepdims=True))
    same(shard.hessian_product(errors, v), curved)
    same(shard.hessian_diagonal(errors), P * (1 - P), A**2)
    if k < 10:
        same(shard.hessian(errors) @ v, curved)
    entropy, sums = shard.entropy_and_expectations(errors)
    assert entropy == pytest.approx(cost @ entr(np.exp(log_p)).sum(axis=1), rel=1e-12)
    same(sums, P - Y)
    assert_allclose(shard.link_curvature(errors), np.diag(cost @ P) - P.T * cost @ P, atol=1e-12)
    assert_allclose(shard.scores(shard.from_rows(W)), A @ W, atol=1e-12)
    assert_allclose(matrix.squared_norms, (X**2).sum(axis=1))
    assert_allclose(matrix.magnitudes, abs(X).max(axis=0))
    assert_allclose(matrix.extremes(), [X.min(axis=0), X.max(axis=0)])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("k", "d"), [(1, 1), (1, 70), (3, 7), (4, 32), (8, 9), (17, 41), (39, 3)])
def test_sums_match_their_definitions(table, layout, k, d):
    X, y = dataset(301, d, max(k, 2))
    check_shard(X, LAYOUTS[layout](X), y, k, Workers(1))


@pytest.mark.parametrize("k", [1, 11])
def test_indicator_matrices(table, k):
    X, y = dataset(90, 20, max(k, 2))
    X = (X > 0).astype(float)
    check_shard(X, LAYOUTS["csr64"](X), y, k, Workers(1))


@pytest.mark.parametrize("layout", ["dense32", "csr64"])
@pytest.mark.parametrize("private_weight", [0, 1e9], ids=["by rows", "by columns"])
@pytest.mark.parametrize(("k", "n", "d"), [(1, 40, 600), (5, 200, 13), (3, 3, 2)])
def test_threads_share_the_work(eager_threads, monkeypatch, layout, private_weight, k, n, d):
    monkeypatch.setattr(shard_module, "_WORK_FOR_A_PRIVATE_WEIGHT", private_weight)
    X, y = dataset(n, d, max(k, 2))
    with Workers(5) as workers:
        check_shard(X, LAYOUTS[layout](X), y, k, workers)


def test_binary_link_is_accurate_at_any_score(table):
    for z in np.concatenate([np.linspace(-700, 700, 281), np.linspace(-3, 3, 61), [1e-9, 1e4]]):
        shard = ClassShard(
            as_matrix([[z]], Workers(1)), Responses(np.zeros(1, np.int32), np.ones(1), 1)
        )
        errors = shard.new_errors()
        loss, _ = shard.evaluate(np.ones(1), errors)
        assert loss == pytest.approx(-log_expit(-z), rel=1e-15, abs=0)
        assert errors[0, 0] == pytest.approx(expit(z), rel=1e-15, abs=0)


@pytest.mark.parametrize("k", [2, 3, 8, 9, 31])
def test_softmax(table, k):
    z = np.random.default_rng(k).normal(size=(60, k)) * np.logspace(-3, 3, 60)[:, None]
    z[0] = 7  # a tie for the largest
    for log, reference, floor in (False, softmax, 1e-300), (True, log_softmax, 1e-15):
        out = z.copy()
        links.softmax(out.ravel(), np.arange(61) * k, log, 0, len(out))
        assert_allclose(out, reference(z, axis=1), rtol=2e-15, atol=floor)


@pytest.mark.parametrize("n", [0, 1, 7, 8, 33, 1001])
def test_vectors(table, n):
    x, y = np.random.default_rng(n).normal(size=(2, n))
    assert vectors.dot(x, y) == pytest.approx(x @ y, rel=1e-12)
    out = np.append(y, 5.0)
    vectors.axpy(2.5, x, out)
    assert_allclose(out, np.append(y + 2.5 * x, 5.0), atol=1e-15)


@pytest.mark.parametrize("name", [*simd.supported(), "mmx"])
def test_the_environment_forces_a_table(name):
    code = "from fastmaxent._kernels import simd; print(simd.selected())"
    environment = os.environ | {"FASTMAXENT_SIMD": name}
    run = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert "this CPU runs only" in run.stderr if name == "mmx" else run.stdout.strip() == name
