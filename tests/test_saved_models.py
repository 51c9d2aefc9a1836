"""`save` and `load`."""

import enum
import hashlib
import os
import pickle
import struct
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import fastmaxent as fm
from fastmaxent.io import container

FIXTURE = Path(__file__).parent / "data" / "version-1.fmx"
rng = np.random.default_rng(0)
X, y = rng.normal(size=(60, 4)), np.arange(60) % 3
ROWS = [
    {"x": a, "tag": [None, True, ("t", 1), b"\xff", date(2020, 1, 2)][i % 5], 7: b, "\ud800": "é"}
    for i, (a, b) in enumerate(X[:, :2].tolist())
]
GROUPS = {"groups": np.arange(60) // 3}
CASES = {
    "binary": ("LogisticRegression", {"C": np.inf}, X, y == 0, {}),
    "frame": ("LogisticRegression", {}, pd.DataFrame(X, columns=[*"abcd"]), y.astype(str), {}),
    "sparse": ("LogisticRegression", {"class_weight": {0: 2}, "l1_ratio": 1}, csr_array(X), y, {}),
    "bins": ("MaxEntClassifier", {"n_bins": 3}, ROWS, [[None, (1, 2), "a"][c] for c in y], {}),
    "pairs": ("MaxEntClassifier", {"pairs": "observed"}, ROWS, y == 0, {}),
    "candidates": ("CandidateModel", {"penalty_factor": np.ones(4)}, X, y == 0, GROUPS),
    "searched": ("LogisticRegressionCV", {"Cs": 2, "cv": 2}, X, y, {}),
    "searched names": ("MaxEntClassifierCV", {"Cs": [1, 2], "cv": 2}, ROWS, y, {}),
    "searched candidates": ("CandidateModelCV", {"Cs": 2, "cv": 2}, X, y == 0, GROUPS),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fmx"


@pytest.mark.parametrize("case", CASES)
def test_loading_gives_the_same_bits(path, case):
    name, options, rows, labels, groups = CASES[case]
    model = getattr(fm, name)(**options).fit(rows, labels, **groups)
    model.save(path)
    loaded = fm.load(path)
    assert (type(loaded), repr(loaded), loaded.result_) == (type(model), repr(model), model.result_)
    assert {name for name in vars(model).keys() ^ vars(loaded).keys() if name[0] != "_"} == set()
    assert_array_equal(loaded.predict_proba(rows, **groups), model.predict_proba(rows, **groups))
    assert loaded.predict(rows, **groups).tolist() == model.predict(rows, **groups).tolist()
    assert loaded.most_informative_features(50) == model.most_informative_features(50)
    assert_array_equal(loaded.result_.trace, model.result_.trace)


def test_a_distribution(path):
    die = fm.maxent_distribution([1, 2, 3, 4, 5, 6], 4.5)
    die.save(path)
    assert_array_equal(fm.load(path).probabilities, die.probabilities)
    assert (fm.load(path).entropy, fm.load(path).result) == (die.entropy, die.result)


@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False)
        | st.text()
        | st.binary()
        | st.dates()
        | st.datetimes().map(lambda time: time.replace(fold=0))
        | st.just(Decimal("1.50")),
        lambda inner: st.tuples(inner, inner) | st.frozensets(inner, max_size=1),
        max_leaves=5,
    )
)
def test_any_label_round_trips(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "value"
    container.write({value: [value]}, path)
    assert container.read(path, repr) == repr({value: [value]})


def test_the_first_version_still_loads():
    """Never regenerate this file: it stands for every model that users have saved."""
    model = fm.load(FIXTURE)
    assert model.classes_.tolist() == ["in", "out"]
    assert model.layout_["label"] == "play"
    rows = [{"sky": "sun", "wind": 2}, {"sky": "rain", "wind": 30}]
    expected = [0.7078588581902748, 0.22529842639637435]
    assert_allclose(model.predict_proba(rows)[:, 1], expected, rtol=1e-12)


def test_every_cut_and_every_changed_byte_is_noticed(path):
    content = FIXTURE.read_bytes()
    for at in range(len(content)):
        for damaged in content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"cut short|damaged|not a fastmaxent|version"):
                fm.load(path)


def test_other_files_are_refused(path):
    content = FIXTURE.read_bytes()
    for other, message in (
        (content[:8] + struct.pack("<Q", 2) + content[16:], "version 2.*Upgrade"),
        (content + b"\n", "damaged"),
        (pickle.dumps(fm.LogisticRegression()), "not a fastmaxent model"),
    ):
        path.write_bytes(other)
        with pytest.raises(ValueError, match=message):
            fm.load(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"MaxEntClassifier"', '"load"'), ('"<f8"', '"O"'), ('"dict"', '"eval"'), ("[2,5]", "[1,5]")],
)
def test_a_wrong_document_under_a_right_checksum(path, old, new):
    content = FIXTURE.read_bytes()
    size = struct.unpack_from("<Q", content, 16)[0]
    text = content[32 : 32 + size].decode()
    assert old in text
    text = text.replace(old, new)
    body = (
        b"".join([content[:16], struct.pack("<Q", len(text)), content[24:32], text.encode()])
        + content[32 + size : -32]
    )
    path.write_bytes(body + hashlib.sha256(body).digest())
    with pytest.raises(ValueError, match="does not hold a valid model"):
        fm.load(path)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    path.write_text("old")
    with pytest.raises(NotFittedError):
        fm.LogisticRegression().save(path)
    with pytest.raises(ValueError, match="of type Side"):
        fm.MaxEntClassifier().fit([["a"], ["b"]], list(enum.Enum("Side", "L R"))).save(path)

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        fm.load(FIXTURE).save(path)
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "old")


def test_an_option_that_is_an_object_is_left_out(path):
    model = fm.LogisticRegressionCV(Cs=2, cv=KFold(2)).fit(X, y)
    with pytest.warns(UserWarning, match="cannot hold this cv"):
        model.save(path)
    assert_array_equal(fm.load(path).predict_proba(X), model.predict_proba(X))
