"""Imports, signals, forks and thread limits."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest
from numpy.testing import assert_array_equal
from oracle import SOLVERS, dataset

import fastmaxent as fm
from fastmaxent.data.machine import default_threads
from fastmaxent.data.threads import Workers

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX processes")


@pytest.fixture
def ctrl_c():
    """Make SIGINT raise KeyboardInterrupt, which it does not in a background job."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def run(code):
    command = [sys.executable, "-c", dedent(code)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


def test_heavy_packages_load_on_first_use():
    loaded = "print(sorted({'sklearn', 'joblib', 'tqdm'} & set(sys.modules)))"
    assert run(f"import sys, fastmaxent.problem, fastmaxent.solvers.driver; {loaded}") == "[]\n"


@posix
def test_fit_in_a_forked_child():
    code = """
        import os, numpy as np, fastmaxent as fm
        X = np.random.default_rng(0).normal(size=(20000, 100))
        fit = lambda: fm.LogisticRegression(n_threads=2).fit(X, X[:, 0] > 0).result_.objective
        before = fit()
        if os.fork() == 0:
            os._exit(0 if fit() == before else 1)
        print(os.wait()[1])
    """
    assert run(code) == "0\n"


@posix
@pytest.mark.parametrize("solver", SOLVERS)
def test_ctrl_c_ends_a_fit_and_its_threads(ctrl_c, solver):
    model = fm.LogisticRegression(1e4, solver=solver, tol=1e-14, n_threads=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*dataset(5000, 100, 4), callback=lambda _: signal.raise_signal(signal.SIGINT))
    assert not hasattr(model, "coef_")
    assert not [thread for thread in threading.enumerate() if "fastmaxent" in thread.name]


@posix
def test_ctrl_c_is_noticed_within_a_pass(ctrl_c):
    calls = []

    def kernel(first, last):
        calls.append(first)
        if first == 0:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt), Workers(2) as workers:
        workers.map(kernel, 10_000, work=1e12)
    assert len(calls) < 1000


def test_fits_in_several_threads_at_once():
    X, y = dataset(2000, 50)

    def fit(_):
        return fm.LogisticRegression(solver="dual").fit(X, y).coef_

    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(fit, range(3))), [fit(0)] * 3)


def test_joblib_worker_limits_are_honoured(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert default_threads() == 1
