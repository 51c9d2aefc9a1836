"""Rows in blocks give the optimum of the same rows in one array."""

import gc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import CLASSICAL, SOLVERS, candidate_optimum, choices, dataset, optimum, true_gap
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import fastmaxent as fm
from fastmaxent.data import disk
from fastmaxent.data.blocks import Held
from fastmaxent.data.disk import OnDisk


@pytest.fixture(autouse=True, scope="module")
def _map_small_arrays():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk, "_LEAST_MAPPED", 16)
        yield


def cut(array, cuts=(30, 30, 31, 90), store=Held):
    return store([array[a:b] for a, b in pairwise([0, *cuts, None])])


@pytest.mark.parametrize("solver", [*SOLVERS, *CLASSICAL, "prox-newton", "prox-gradient"])
@pytest.mark.parametrize(("classes", "make"), [(2, np.asarray), (3, sparse.csr_array)])
def test_each_solver_reaches_the_optimum(solver, classes, make, width):
    X, y = dataset(classes=classes)
    X, y = X[y.argsort()], np.sort(y)  # so that blocks lack classes
    model = fm.LogisticRegression(solver=solver).fit(cut(make(X)), cut(y))
    assert model.result_.certified
    assert true_gap(model, X, y) <= model.result_.gap + 1e-14 <= 1e-6
    assert_array_equal(model.predict(cut(make(X), [50])), model.predict(X))
    assert model.score(cut(make(X), [50]), cut(y, [50])) == pytest.approx(model.score(X, y))


@pytest.mark.parametrize("solver", ["dual", "lbfgs", "newton-cg", "gis"])
@pytest.mark.parametrize("make", [np.asarray, sparse.csr_array])
def test_disk_gives_the_bits_of_memory(solver, make):
    X, y = dataset()
    X, models = make((X > 0) * 1.0), []
    for store in Held, OnDisk:
        model = fm.LogisticRegression(0.1, solver=solver, warm_start=True)
        model.fit(blocks := cut(X, store=store), labels := cut(y, store=store))
        models.append(model.set_params(C=0.2).fit(blocks, labels))
    assert_array_equal(*(model.coef_ for model in models))
    assert true_gap(model, X, y) <= 1e-6


@given(st.lists(st.integers(0, 120), max_size=4), st.integers(0, 2**16))
def test_any_cuts_with_weights_offsets_and_soft_labels(cuts, seed):
    (X, y), rng, cuts = dataset(), np.random.default_rng(seed), sorted(cuts)
    X[:, 0] += 1e6
    y = rng.dirichlet(np.ones(3), 120) if seed % 2 else y
    data = {
        "sample_weight": rng.random(120) * (np.arange(120) > 20),
        "offset": rng.random((120, 3)),
    }
    options = {"class_weight": "balanced", "penalty_factor": np.arange(9) % 3, "tol": 1e-10}
    whole = fm.LogisticRegression(**options).fit(X, y, **data)
    data = {name: cut(values, cuts) for name, values in data.items()}
    split = fm.LogisticRegression(**options).fit(cut(X, cuts), cut(y, cuts), **data)
    assert split.result_.objective == pytest.approx(whole.result_.objective, rel=1e-9)
    assert_allclose(split.predict_proba(X), whole.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
@pytest.mark.parametrize("d", [9, 800])
def test_l1(l1_ratio, d):
    X, y = dataset(d=d, density=3 / d)
    whole, split = (fm.LogisticRegression(0.5, l1_ratio, tol=1e-8) for _ in range(2))
    whole.fit(X, y), split.fit(cut(sparse.csr_array(X)), cut(y))
    assert split.result_.objective == pytest.approx(whole.result_.objective, rel=1e-8)
    assert split.result_.solver == ("prox-newton" if d == 9 else "lbfgs")


def test_no_penalty_and_summary():
    X, y = dataset()
    mixed = Held([X[:50], sparse.csr_array(X[50:])])
    split = fm.LogisticRegression(np.inf).fit(mixed, cut(y, [50]))
    assert_allclose(split.coef_, optimum(X, y, np.inf)[1], atol=1e-6)
    whole = fm.LogisticRegression(np.inf).fit(X, y)
    assert_allclose(split.summary().std_err, whole.summary().std_err, rtol=1e-6)
    with pytest.warns(ConvergenceWarning, match="No finite optimum"):
        fm.LogisticRegression(np.inf).fit(cut(X), cut(X[:, 0] > 0.1))


def test_a_class_with_no_weight():
    X, y = dataset(classes=4)
    split = fm.LogisticRegression().fit(cut(X), cut(y), cut(y != 1))
    whole = fm.LogisticRegression().fit(X, y, y != 1)
    assert_allclose(split.predict_proba(X), whole.predict_proba(X), atol=1e-8)


def test_candidates():
    F, y, groups = choices()
    cuts = groups.searchsorted([1, 20, 20, 45])
    for names in groups, groups * 7 % 61:
        model = fm.CandidateModel().fit(cut(F, cuts), cut(y, cuts), cut(names, cuts))
        assert_allclose(model.coef_, candidate_optimum(F, y, groups, 1)[1], atol=1e-7)
    p = model.predict_proba(cut(F, cuts), cut(groups, cuts))
    assert_allclose(p, model.predict_proba(F, groups))
    score = model.score(cut(F, cuts), cut(y, cuts), cut(groups, cuts))
    assert score == pytest.approx(model.score(F, y, groups))
    cuts = [np.flatnonzero(groups[1:] == groups[:-1])[5] + 1]
    with pytest.raises(ValueError, match=f"example {groups[cuts[0]]} has rows in two blocks"):
        model.fit(cut(F, cuts), cut(y, cuts), cut(groups, cuts))


def test_refusals():
    X, y = dataset()
    broken, model = X.copy(), fm.LogisticRegression()
    broken[35, 2] = np.nan
    for call, message in [
        (lambda: model.fit(cut(broken), cut(y)), "In block 3: X contains NaN at row 4, column 2"),
        (
            lambda: model.fit(cut(X), cut(y, (30, 30, 31, 91))),
            "block 3: X has 59 rows, but y has 60",
        ),
        (lambda: model.fit(cut(X), y), "X is in 5 blocks, so y must be too"),
        (lambda: model.fit(cut(X[:0]), cut(y[:0])), "X has no rows"),
        (lambda: model.fit(cut(X), cut(0 * y)), "only one class"),
        (lambda: model.fit(cut(X), cut(y), cut(0 * y)), "zero in every row"),
        (lambda: model.fit(Held([X, X[:, 1:]]), Held([y, y])), "blocks of 8 and of 9 columns"),
        (lambda: model.fit(X, y).log_likelihood(cut(X), cut(y)), "Only fit, score"),
        (lambda: fm.LogisticRegression(solver="iis").fit(cut(X), cut(y)), "columns.*'lbfgs'"),
        (lambda: fm.LogisticRegression(solver="gis").fit(cut(X), cut(y)), "column 0.*negative"),
        (lambda: fm.LogisticRegressionCV().fit(cut(X), cut(y)), "this machine's memory"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_an_array_on_disk_is_written_once_and_goes_with_its_blocks(tmp_path):
    blocks = OnDisk([np.arange(1000.0)] * 3, tmp_path)
    halves = blocks.map(lambda block, shared: (block[500:], shared), np.ones(100))
    assert halves._scratch.file.seek(0, 2) < 800
    file = blocks._scratch.file
    del blocks
    assert halves.total(lambda block: block[0].sum() + block[1].sum()) == 3 * (374750 + 100)
    del halves
    gc.collect()
    assert file.closed
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("store", [Held, OnDisk])
def test_the_dual_brings_many_blocks_to_agree(store):
    """Swept one at a time, these blocks need more than ten iterations."""
    X, y = dataset(n=20_000, classes=2)
    X, cuts = X / 4, range(1000, len(y), 1000)
    model = fm.LogisticRegression(solver="dual", max_iter=10)
    assert model.fit(cut(X, cuts, store), cut(y, cuts, store)).result_.converged
    assert true_gap(model, X, y) <= 1e-6
