"""Each kernel beside its NumPy baseline, on the same data and with the same result."""

from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastmaxent._kernels import batch_tours, batches, dual, links, sweeps
from fastmaxent._kernels.team import Team
from fastmaxent.data.classes import ClassShard
from fastmaxent.data.responses import Responses
from fastmaxent.data.threads import Workers
from fastmaxent.data.validation import as_matrix

from . import baselines, workloads

load = cache(workloads.load)
pytestmark = pytest.mark.parametrize("who", ["fastmaxent", "numpy"])


def make_shard(X, y, workers):
    responses = Responses(y.astype(np.int32), np.ones(len(y)), int(y.max()) + 1)
    return ClassShard(as_matrix(X, workers).checked(), responses)


@pytest.fixture(params=["chunk", "fashion"])
def case(request, benchmark):
    benchmark.group = f"{request.node.originalname} {request.param}"
    task = load(request.param)
    with Workers() as workers:
        shard = make_shard(task.X, task.y, workers)
        W = np.random.default_rng(0).normal(size=(task.X.shape[1], shard.k)) / 10
        # The least that a pass must move: X, a table of weights and one of scores.
        stored = shard.matrix.__sizeof__() - (request.param == "chunk") * task.X.data.nbytes
        benchmark.extra_info["bytes"] = stored + 8 * (shard.size + shard.n_rows * shard.k)
        yield task, shard, W, baselines.softmax(task.X @ W)[0]


def race(benchmark, who, ours, theirs, arrange=lambda result: result):
    result = benchmark.pedantic(ours if who == "fastmaxent" else theirs, rounds=9, warmup_rounds=3)
    if who == "fastmaxent":
        assert_allclose(arrange(result), theirs(), atol=1e-6)


def test_loss_and_gradient(benchmark, who, case):
    task, shard, W, _ = case
    w, errors, gradient = shard.from_rows(W), shard.new_errors(), np.empty(shard.size)
    ours = partial(shard.evaluate, w, errors, gradient)
    race(
        benchmark, who, ours, lambda: baselines.loss_and_gradient(task.X, task.y, W)[1],
        lambda result: shard.table(result[1]),
    )  # fmt: skip


def test_expectations(benchmark, who, case):
    task, shard, _, P = case
    race(
        benchmark,
        who,
        partial(shard.expectations, P),
        partial(baselines.transposed_product, task.X, P),
        shard.table,
    )


def test_hessian_product(benchmark, who, case):
    task, shard, W, P = case
    ours = partial(shard.hessian_product, P - shard.responses.targets(), shard.from_rows(W))
    race(benchmark, who, ours, partial(baselines.hessian_product, task.X, P, W), shard.table)


def test_softmax(benchmark, who):
    benchmark.group = "test_softmax"
    scores = np.random.default_rng(0).normal(size=(200_000, 22))
    starts, benchmark.extra_info["bytes"] = np.arange(len(scores) + 1) * 22, 2 * scores.nbytes

    def ours():
        links.softmax((out := scores.copy()).ravel(), starts, False, 0, len(scores))
        return out

    race(benchmark, who, ours, lambda: baselines.softmax(scores.copy())[0])


def test_dual_sweep(benchmark, who):
    benchmark.group = "test_dual_sweep"
    X, y = load("reuters").X[:2000], load("reuters").y[:2000]
    X = X[:, np.unique(X.indices)]
    shard = make_shard(X, y, Workers(1))
    benchmark.extra_info["bytes"] = 12 * X.nnz + 8 * (shard.size + shard.n_rows * shard.k)

    def ours():
        w, none, matrix = np.zeros(shard.size), np.zeros(shard.k), shard.matrix
        rows = dual.new_rows(shard.cost, matrix.squared_norms)
        steps = dual.Steps(shard.link, rows, None, shard.new_errors(), 1, none)
        order = np.arange(len(y) + batches.lookahead(1))[:, None] % len(y)
        tour = batch_tours.RowTour(matrix.rows, steps, [w], None, order, len(y))
        sweeps.sweep([tour], Team(1), 0, 0, len(y))
        return w

    race(benchmark, who, ours, partial(baselines.dual_sweep, X, y, shard.k, 1.0), shard.table)
