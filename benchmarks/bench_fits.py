"""Whole fits on the corpora: known answers, memory, and the time that Ctrl-C takes."""

import signal
import threading
import time
import tracemalloc

import numpy as np
import pytest
from nltk.corpus import ppattach
from sklearn.feature_extraction import DictVectorizer

import fastmaxent as fm

from . import workloads


def attachments(part):
    cases = list(ppattach.attachments(part))
    rows = [
        {name: getattr(case, name) for name in ("verb", "noun1", "prep", "noun2")} for case in cases
    ]
    return rows, np.array([case.attachment for case in cases])


@pytest.mark.parametrize("solver", ["auto", "dual", "lbfgs", "newton-cg"])
def test_ppattach_optimum(benchmark, solver):
    rows, y = attachments("training")
    model = fm.LogisticRegression(solver=solver, fit_intercept=False, tol=1e-11)
    benchmark(model.fit, DictVectorizer().fit_transform(rows), y)
    assert model.result_.objective == pytest.approx(6398.860574, abs=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("min_count", "right"), [(1, (3230, 3231)), (5, (3266, 3267, 3268))])
def test_ppattach_as_opennlp_labels_it(min_count, right):
    """The counts differ by how exact ties are broken."""
    model = fm.MaxEntClassifier(
        min_count, "observed", C=np.inf, solver="gis", max_iter=100, fit_intercept=False
    )
    rows, y = attachments("devset")
    assert (model.fit(*attachments("training")).predict(rows) == y).sum() in right


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_peak_memory_on_chunk(fit_intercept, capsys):
    task, model = workloads.load("chunk"), fm.LogisticRegression(fit_intercept=fit_intercept)
    tracemalloc.start()
    model.fit(task.X, task.y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with capsys.disabled():
        print(f"\npeak {peak / 1e6:.0f} MB for {model.coef_.nbytes / 1e6:.0f} MB of weights")
    assert peak < 350e6


@pytest.mark.parametrize(
    ("name", "solver"),
    [("chunk", "dual"), ("chunk", "lbfgs"), ("chunk", "newton-cg"), ("fashion", "newton-cholesky")],
)
def test_ctrl_c_latency(name, solver, capsys):
    task, model = workloads.load(name), fm.LogisticRegression(1e4, solver=solver)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    began = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        model.fit(task.X, task.y)
    late = time.perf_counter() - began - 2
    with capsys.disabled():
        print(f"\n{solver} stopped {late:.3f} s after Ctrl-C")
    assert late < 0.5
