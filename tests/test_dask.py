"""Training and predicting on a Dask cluster, which runs on loopback."""

import logging
import os
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import candidate_optimum, choices, dataset, true_gap
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import fastmaxent as fm
from fastmaxent.cli import main
from fastmaxent.data import cluster

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
# Dask leaves sockets to the garbage collector when a worker dies.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")

ROWS = 30, 0, 1, *[8] * 10, 9
X, y = dataset()
X, y = X[y.argsort()], np.sort(y)  # so that blocks lack classes


@contextmanager
def local_cluster(**options):
    options |= {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        distributed.Client(workers) as client,
    ):
        yield client


@pytest.fixture(scope="class")
def client():
    with local_cluster() as client:
        yield client


def lazy(array, rows=ROWS, make=None):
    array = da.from_array(array, (rows, *array.shape[1:]))
    return array if make is None else array.map_blocks(make)


class TestOnProcesses:
    @pytest.mark.parametrize("l1_ratio", [0, 1])
    @pytest.mark.parametrize(("classes", "make"), [(2, None), (3, sparse.csr_matrix)])
    def test_the_one_machine_optimum(self, client, classes, make, l1_ratio):
        labels = np.array(["a", "b", "c"])[y.clip(max=classes - 1)]
        whole = fm.LogisticRegression(0.5, l1_ratio).fit(X, labels)
        model = fm.LogisticRegression(0.5, l1_ratio).fit(lazy(X, make=make), lazy(labels, 50))
        assert model.result_.certified
        assert model.result_.objective == pytest.approx(whole.result_.objective, rel=1e-6)
        assert_allclose(model.coef_, whole.coef_, atol=2e-3)
        assert_array_equal(model.predict(lazy(X, make=make)).compute(), model.predict(X))
        for method in model.predict_proba, model.decision_function:
            result = method(lazy(X, make=make))
            assert isinstance(result, da.Array)
            assert result.shape == method(X).shape
            assert_allclose(result.compute(), method(X), atol=1e-14)
        assert model.score(lazy(X), labels.astype(object)) == pytest.approx(model.score(X, labels))

    def test_the_same_bits_however_the_weights_travel(self, client, monkeypatch):
        inline = fm.LogisticRegression().fit(lazy(X), y)
        monkeypatch.setattr(cluster, "_LARGEST_INLINE", 0)
        assert_array_equal(fm.LogisticRegression().fit(lazy(X), y).coef_, inline.coef_)

    def test_candidates(self, client):
        F, chosen, groups = choices()
        rows = tuple(np.diff(groups.searchsorted([0, 20, 20, 45, 60])).tolist())
        model = fm.CandidateModel(tol=1e-12).fit(lazy(F, rows), chosen, lazy(groups, rows))
        assert_allclose(model.coef_, candidate_optimum(F, chosen, groups, 1)[1], atol=1e-6)
        assert_allclose(model.predict_proba(lazy(F, rows), groups), model.predict_proba(F, groups))
        with pytest.raises(ValueError, match="has rows in two blocks"):
            model.fit(lazy(F, 50), chosen, groups)
        with pytest.raises(ValueError, match="has rows in two blocks"):
            model.predict(lazy(F, 50), groups).compute()

    def test_a_dataframe_keeps_its_names(self, client):
        dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
        frame = dd.from_pandas(pd.DataFrame(X, columns=[*"abcdefghi"]).assign(y=y), npartitions=3)
        model = fm.LogisticRegression().fit(frame[[*"abcdefghi"]], frame.y)
        assert true_gap(model, X, y) <= 1e-6
        assert model.predict_proba(frame[[*"abcdefghi"]]).compute().shape == (120, 3)
        assert model.score(frame[[*"abcdefghi"]], frame.y) == pytest.approx(
            model.score(frame[[*"abcdefghi"]].compute(), y)
        )
        with pytest.raises(ValueError, match="same order"):
            model.predict(frame[[*"bacdefghi"]])

    def test_no_rows_reach_the_client(self, client, monkeypatch):
        def rows(block_id=None):
            return np.random.default_rng(block_id).normal(size=(5000, 4))

        big = da.map_blocks(rows, chunks=((5000,) * 3, (4,)), meta=np.empty((0, 0)))
        sizes, total = [], cluster.OnCluster.total

        def recorded(*arguments, **options):
            sizes.append(cluster.sizeof(result := total(*arguments, **options)))
            return result

        monkeypatch.setattr(cluster.OnCluster, "total", recorded)
        fm.LogisticRegression().fit(big, big[:, 0] + da.sin(1e3 * big[:, 1]) > 0)
        assert 0 < max(sizes) < 2000

    def test_refusals(self, client):
        with pytest.raises(ValueError, match=r"on a cluster\. Use 'lbfgs'"):
            fm.LogisticRegression(solver="dual").fit(lazy(X), y)
        with pytest.raises(ValueError, match=r"X has 120 rows, but y has shape \(119,\)"):
            fm.LogisticRegression().fit(lazy(X), y[1:])
        with pytest.raises(ValueError, match="In block 2: X contains infinity at row 0"):
            fm.LogisticRegression().fit(lazy(np.where(X[30].max() == X, np.inf, X)), y)

    def test_lazy_predictions_are_of_the_model_as_it_was(self, client):
        model = fm.LogisticRegression().fit(X, y)
        expected, later = model.predict_proba(X), model.predict_proba(lazy(X))
        model.coef_[:], model.intercept_[:] = 0, 0
        assert_allclose(later.compute(), expected)
        with pytest.raises(ValueError, match="In block 2: X contains NaN at row 0"):
            model.predict(lazy(np.where(X[30].max() == X, np.nan, X))).compute()
        with pytest.raises(ValueError, match="takes blocks only from read_events"):
            fm.MaxEntClassifier().fit(lazy(X), y)

    def test_the_command_has_workers_read_the_files(self, client, tmp_path, monkeypatch, capsys):
        monkeypatch.chdir(tmp_path)
        for part in range(3):
            rows = slice(40 * part, 40 * part + 40)
            dump_svmlight_file(X[rows], y[rows], f"part-{part}.svm")
        (tmp_path / "part-3.svm").touch()
        monkeypatch.setattr(fm.io.source.Source, "_read", None)  # in this process only
        command = ["train", "part-*.svm", "model", "--scheduler", client.scheduler.address]
        assert main(command) == 0
        assert true_gap(fm.load("model"), X, y) <= 1e-6
        (tmp_path / "part-3.svm").write_text("1 2:3\n0 2;4\n")
        assert main(command) == 1
        assert "part-3.svm, line 2: expected index:value" in capsys.readouterr().err

    def test_a_worker_killed_during_the_fit(self, client):
        def kill(progress):
            if progress.iteration == 3:
                held = client.has_what()
                os.kill(client.run(os.getpid)[max(held, key=lambda name: len(held[name]))], 9)

        calm = fm.LogisticRegression(solver="lbfgs").fit(lazy(X), y)
        model = fm.LogisticRegression(solver="lbfgs").fit(lazy(X), y, callback=kill)
        assert model.n_iter_ > 3
        assert_array_equal(model.coef_, calm.coef_)
        assert true_gap(model, X, y) <= 1e-6


def test_a_worker_joins_and_the_others_leave():
    with local_cluster(processes=False, protocol="tcp") as client:
        first = set(client.nthreads())

        def replace_workers(progress):
            if progress.iteration == 2:
                client.cluster.scale(3)
                client.wait_for_workers(3)
            if progress.iteration == 4:
                client.retire_workers(list(first), close_workers=False)

        model = fm.LogisticRegression(solver="lbfgs").fit(lazy(X), y, callback=replace_workers)
        assert model.n_iter_ > 4
        assert true_gap(model, X, y) <= 1e-6


def test_blocks_that_are_gone_for_good():
    with local_cluster(processes=False, protocol="tcp") as client:
        futures = client.scatter([X, y], hash=False)
        client.cancel(futures)
        with pytest.raises(ConnectionError, match="was lost"):
            cluster.OnCluster(client, futures).total(len)


def test_with_no_client_blocks_are_computed_here():
    model = fm.LogisticRegression().fit(da.from_array(X, (25, 4)), y)
    assert true_gap(model, X, y) <= 1e-6
    assert_array_equal(model.predict(da.from_array(X, (25, 4))), model.predict(X))
