"""Sweeps over rows and coordinates: their batches, and the threads that share them."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import candidate_optimum, choices, dataset, optimum, true_gap
from scipy import sparse

import fastmaxent as fm
from fastmaxent._kernels import batch_tours, batches, dual, planning, sweeps
from fastmaxent._kernels.team import Team
from fastmaxent.data.classes import ClassShard
from fastmaxent.data.responses import Responses
from fastmaxent.data.threads import Workers
from fastmaxent.data.validation import as_matrix
from fastmaxent.solvers import auto, prox_newton, visits


def scattered(classes, n=1200, d=300):
    """Return rows that overlap so little that many are visited at once."""
    random = np.random.default_rng(0)
    X = sparse.random_array((n, d), density=0.02, format="csr", rng=random)
    scores = X @ random.normal(size=(d, classes)) + random.gumbel(size=(n, classes))
    return X, scores.argmax(axis=1)


@pytest.fixture
def team_sizes(eager_threads, monkeypatch):
    """Record the size of each team that sweeps."""
    sizes, sweep = set(), sweeps.sweep
    monkeypatch.setattr(
        sweeps,
        "sweep",
        lambda tours, team, *rest: sizes.add(team.size) or sweep(tours, team, *rest),
    )
    return sizes


@pytest.mark.parametrize("classes", [3, 25])
def test_batches_of_dense_rows_take_the_steps_of_single_ones(classes):
    X, y = dataset(96, classes=classes)
    shard = ClassShard(
        as_matrix(X, Workers(1)), Responses(y.astype(np.int32), np.ones(len(y)), classes)
    )
    order = np.random.default_rng(0).integers(len(y), size=240 + batches.lookahead(8))
    found = []
    for kind, size in (batch_tours.RowTour, 1), (batch_tours.ExactTour, 8):
        w, b = np.zeros(shard.n_weights), np.zeros(classes)
        rows = dual.new_rows(shard.cost, shard.matrix.squared_norms)
        steps = dual.Steps(shard.link, rows, None, shard.new_errors(), 0.5, np.full(classes, 0.3))
        tour = kind(shard.rows, steps, [w], [b], order.reshape(-1, size), 240 // size)
        sweeps.sweep([tour], Team(1), 0, 0, 240 // size)
        found.append(np.append(w, b))
    assert_allclose(*found, atol=1e-10)


@pytest.mark.parametrize("n_threads", [2, 3, 4])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("layout", ["sparse", "dense", "many weights"])
def test_teams_reach_the_optimum(team_sizes, monkeypatch, n_threads, classes, layout):
    X, y = scattered(classes, d=60 if layout == "dense" else 100)
    weights = np.arange(len(y)) % 3 * (np.arange(len(y)) > 400)
    if layout == "many weights":
        monkeypatch.setattr(visits, "_FEW_WEIGHTS", 0)
    model = fm.LogisticRegression(solver="dual", tol=1e-10, n_threads=n_threads)
    model.fit(X.toarray() if layout == "dense" else X, y, weights)
    assert n_threads in team_sizes
    assert_allclose(model.coef_, optimum(X.toarray(), y, 1.0, True, weights)[1], atol=1e-4)


def test_teams_share_observed_pairs(team_sizes):
    X, y = scattered(6)
    rows = [dict(zip(row.indices.tolist(), row.data, strict=True)) for row in sparse.csr_matrix(X)]
    dual_fit, newton = (
        fm.MaxEntClassifier(pairs="observed", solver=solver, tol=1e-10, n_threads=2).fit(rows, y)
        for solver in ("dual", "newton-cg")
    )
    assert 2 in team_sizes
    assert_allclose(dual_fit.coef_, newton.coef_, atol=1e-4)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("late", [0, 1])
def test_a_team_that_disbands_gives_the_same_bits(team_sizes, monkeypatch, dense, late):
    X, y = scattered(4)
    X, sweep = X.toarray() if dense else X, sweeps.sweep
    monkeypatch.setattr("fastmaxent.data.threads._WORK_FOR_A_CALL", 1e9)
    model = fm.LogisticRegression(solver="dual", tol=0.01, n_threads=2)
    together = model.fit(X, y).coef_
    assert 2 in team_sizes

    def kept_waiting(tours, team, member, first, last):
        time.sleep(0.02 * (member == late))
        sweep(tours, team, member, first, last)

    monkeypatch.setattr(sweeps, "sweep", kept_waiting)
    assert_array_equal(model.fit(X, y).coef_, together)


@pytest.fixture(params=["RelayTour", "LongTour"])
def binary_tour(request, eager_threads, monkeypatch):
    """Have two threads share small binary problems in this way, and check that they did."""
    if request.param == "LongTour":
        monkeypatch.setattr(visits, "_LONG_ROW", 0)
    monkeypatch.setattr(visits, "_RELAY_ROWS", 0)
    monkeypatch.setattr(visits, "_RELAY_BATCH", 1)
    kinds, sweep = set(), sweeps.sweep
    monkeypatch.setattr(
        sweeps, "sweep", lambda tours, *rest: kinds.add(type(tours[0])) or sweep(tours, *rest)
    )
    yield
    assert request.param in {kind.__name__ for kind in kinds}


@pytest.mark.parametrize("n_threads", [2, 3])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("scale", [1, 1e5])
def test_pairs_of_threads_reach_the_binary_optimum(binary_tour, n_threads, intercept, scale):
    X, y = scattered(2, d=100)
    X.data[X.indices == 7] *= scale
    weights = np.arange(len(y)) % 3
    model = fm.LogisticRegression(solver="dual", tol=1e-12, fit_intercept=intercept)
    model.set_params(n_threads=n_threads).fit(X, y, weights)
    assert_allclose(model.coef_, optimum(X.toarray(), y, 1.0, intercept, weights)[1], atol=1e-5)


@pytest.mark.parametrize("late", [0, 1])
def test_a_pair_that_disbands_gives_the_same_bits(binary_tour, monkeypatch, late):
    (X, y), sweep = scattered(2), sweeps.sweep
    monkeypatch.setattr("fastmaxent.data.threads._WORK_FOR_A_CALL", 1e9)
    model = fm.LogisticRegression(solver="dual", tol=0.01, n_threads=2)
    together = model.fit(X, y).coef_

    def kept_waiting(tours, team, member, first, last):
        time.sleep(0.02 * (member == late))
        sweep(tours, team, member, first, last)

    monkeypatch.setattr(sweeps, "sweep", kept_waiting)
    assert_array_equal(model.fit(X, y).coef_, together)


def test_long_rows_may_be_unsorted(eager_threads, monkeypatch):
    monkeypatch.setattr(visits, "_LONG_ROW", 0)
    X, y = scattered(2, d=100)
    X = sparse.csr_array((X.data, 99 - X.indices, X.indptr), X.shape)
    model = fm.LogisticRegression(solver="dual", tol=1e-10, n_threads=2).fit(X, y)
    assert_allclose(model.coef_, optimum(X.toarray(), y, 1.0, True)[1], atol=1e-4)


@pytest.mark.parametrize("failing", [0, 1])
@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_member_that_never_comes_is_not_waited_for(eager_threads, monkeypatch, failing, error):
    sweep = sweeps.sweep

    def fail(tours, team, member, first, last):
        if member == failing:
            raise error
        sweep(tours, team, member, first, last)

    monkeypatch.setattr(sweeps, "sweep", fail)
    with pytest.raises(error):
        fm.LogisticRegression(solver="dual", n_threads=2).fit(*scattered(4))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.9])
def test_equal_rows_with_clashing_labels_do_not_overshoot(classes, share):
    # The other rows are easy and unlike each other, so these draw most of the visits.
    n, random = 6000, np.random.default_rng(0)
    columns, y = np.arange(n) % 60 + 1, np.arange(n) % 60 % classes
    equal = random.random(n) < share
    columns[equal], y[equal] = 0, random.integers(classes, size=equal.sum())
    X = sparse.csr_array((np.full(n, 3.0), columns, np.arange(n + 1)))
    model = fm.LogisticRegression(solver="dual").fit(X, y)
    assert model.n_iter_[0] <= 6
    assert true_gap(model, X.toarray(), y) <= 1e-6


@pytest.mark.parametrize("solver", ["auto", "dual"])
def test_rows_whose_variance_rounds_to_nothing(solver):
    random = np.random.default_rng(0)
    X, y = 1e7 * random.normal(size=(200, 300)), random.integers(8, size=200)
    model = fm.LogisticRegression(solver=solver, n_threads=1)
    model.fit(X, y, callback=lambda progress: progress.iteration == 25)
    assert model.score(X, y) == 1
    assert model.result_.objective < 1e-9


@given(st.lists(st.tuples(st.floats(width=32), st.floats(width=32)), min_size=1, max_size=50))
def test_a_plan_keeps_to_its_room_whatever_the_records_hold(records):
    rows = dual.new_rows(np.ones(n := len(records)), np.ones(n))
    rows["gap"], rows["stiffness"] = np.transpose(records)
    order = planning.plan(rows, 0, n, 1, 0)
    assert 1 <= len(order) <= 2.05 * n + 1
    assert set(order) <= set(range(n))


def test_two_threads_sweep_coordinates_as_one_does(eager_threads, monkeypatch):
    monkeypatch.setattr(prox_newton, "forms_hessian", lambda objective: False)
    X, y = scattered(4, 300, 40)
    one, two = (fm.LogisticRegression(3, 1, tol=1e-10, n_threads=n).fit(X, y) for n in (1, 2))
    assert two.result_.converged
    assert_allclose(two.predict_proba(X), one.predict_proba(X), atol=1e-7)


def test_raw_counts_in_more_columns_than_rows():
    random = np.random.default_rng(0)
    X = random.poisson(300 / np.arange(1, 601), (150, 600)).astype(float)
    y = (X[:, 50:300] @ random.normal(size=250) + 5 * random.normal(size=150) > 0).astype(int)
    model = fm.LogisticRegression(solver="dual", max_iter=40).fit(sparse.csr_array(X), y)
    assert true_gap(model, X, y) <= 1e-6


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("strengths", [None, np.geomspace(0.1, 10, 60)])
@pytest.mark.parametrize("warm", [False, True])
def test_auto_sweeps_sparse_candidates(eager_threads, monkeypatch, n_threads, strengths, warm):
    for name in "_MILLISECOND", "_MOST_FACTORED":
        monkeypatch.setattr(auto, name, 0)
    monkeypatch.setattr(auto, "_EASY", 0)
    F, y, groups = choices(150, d=60)
    random = np.random.default_rng(0)
    F *= random.choice([-1, 0, 0, 0, 0, 0, 0, 1], F.shape)
    offset = random.normal(size=len(y))
    model = fm.CandidateModel(
        0.1, tol=1e-12, penalty_factor=strengths, n_threads=n_threads, warm_start=warm
    )
    for C in 0.1, 0.5:
        model.set_params(C=C).fit(sparse.csr_array(F), y, groups, offset=offset)
    l2 = 1.0 if strengths is None else strengths
    assert (model.result_.solver, model.result_.certified) == ("dual", True)
    assert_allclose(model.coef_, candidate_optimum(F, y, groups, 0.5, l2, offset)[1], atol=1e-5)
