"""SVMlight and event files."""

import bz2
import gzip
import io
import lzma
import random
import sys
import threading
import tracemalloc
from decimal import Decimal

import fuzz
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import random as sparse_random
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import fastmaxent as fm
from fastmaxent.io import FileError, read_events, read_svmlight, source

pytestmark = pytest.mark.filterwarnings("ignore:.*no other row has the label")

CLEAN = b"1 1:0.5 3:2\n-1 2:1\n1 1:-1 2:0.25\n"
DENSE = [[0.5, 0, 2], [0, 1, 0], [-1, 0.25, 0]]
finite = st.floats(allow_nan=False, allow_infinity=False)
words = st.text(st.characters(min_codepoint=33, exclude_categories=["Cs", "Cf"]), min_size=1)
line_ends = st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n"])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("readers")

    def write(content, name="data"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


@pytest.fixture(params=[5, 2**20], ids=["tiny blocks", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", request.param)


@pytest.mark.parametrize("zero_based", [False, True])
def test_agrees_with_scikit_learn(tmp_path, monkeypatch, zero_based):
    monkeypatch.setattr(source, "BLOCK_SIZE", 1000)
    path, rng = str(tmp_path / "data"), np.random.default_rng(0)
    X, qids = sparse_random(300, 40, 0.2, "csr", random_state=0), rng.integers(50, size=300)
    dump_svmlight_file(X, rng.integers(3, size=300), path, zero_based=zero_based, query_id=qids)
    data, (X, y, qids) = read_svmlight(path, n_threads=3), load_svmlight_file(path, query_id=True)
    assert_array_equal(data.X.toarray(), X.toarray())
    assert_array_equal(data.y, y)
    assert_array_equal(data.groups, qids)


@given(
    st.lists(st.dictionaries(st.integers(0, 50), finite, min_size=1), min_size=1),
    st.sampled_from(["{!r}", "{:.17g}", "{:.18e}", "{:+.30E}"]),
    line_ends,
)
def test_svmlight_round_trip(file, rows, spelling, end):
    lines = [
        f"{i} " + " ".join(f"{j}:{spelling.format(x)}" for j, x in row.items())
        for i, row in enumerate(rows)
    ]
    X, y = read_svmlight(file(end.join(lines)), first_index=0, n_features=51)
    assert X.toarray().tolist() == [[row.get(j, 0) for j in range(51)] for row in rows]
    assert y.tolist() == list(range(len(rows)))


def test_numbers_round_as_python_does(file):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=10_000) * 10.0 ** rng.integers(-320, 300, 10_000)).tolist()
    texts = [f"{x:.{rng.integers(25)}e}" for x in values]
    halfway = [(Decimal(x) + Decimal(np.nextafter(x, np.inf))) / 2 for x in values]
    texts += [f"{x:.{rng.integers(16, 27)}e}" for x in halfway]
    texts += [
        "9007199254740993",
        "9007199254740993.0000000001",
        "0." + "0" * 400 + "1e401",
        "1e-999",
    ]
    X, _ = read_svmlight(file("".join(f"1 1:{text}\n" for text in texts)))
    assert X.data.tolist() == list(map(float, texts))


@given(st.lists(st.lists(words, min_size=2), min_size=1), line_ends)
def test_events_round_trip(file, rows, end):
    X, y = read_events(file(end.join("\t".join(row) for row in rows)))
    found = np.split(X.matrix.indices, X.matrix.indptr[1:-1])
    assert [[a, *(X.features[j] for j in b)] for a, b in zip(y, found, strict=True)] == rows


def test_damaged_files_are_read_as_the_formats_say(tmp_path):
    rng = random.Random(0)
    assert 100 < sum(fuzz.check_one(rng, tmp_path / "data") for _ in range(300)) < 500


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b" ", b" \t"),
        CLEAN.replace(b"\n", b" # a: b\n\n  \n"),
        b"# title\n" + CLEAN.rstrip(),
        b"+1 3:2 1:.5\n-1.0 2:1.\n 1e0 2:25E-2 1:-1#x",
    ],
)
def test_spellings_of_one_file(file, blocks, content):
    X, y = read_svmlight(file(content))
    assert (X.toarray().tolist(), y.tolist(), y.dtype.kind) == (DENSE, [1, -1, 1], "i")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compression(file, suffix, module):
    packed = module.compress(CLEAN)
    assert read_svmlight(file(packed, f"a.{suffix}")).X.toarray().tolist() == DENSE
    for broken in packed[:-5], CLEAN:
        with pytest.raises(FileError, match="damaged"):
            read_svmlight(file(broken, f"a.{suffix}"))
    with pytest.raises(FileError, match="compressed"):
        read_svmlight(file(packed))


def test_standard_input_and_a_skipped_title(monkeypatch, blocks):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"My data\r\n\r\n" + CLEAN)))
    assert read_svmlight("-", skip_lines=1).X.toarray().tolist() == DENSE


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"1 2", "expected index:value, but found '2'"),
        (b"1 -2:1", "expected index:value"),
        (b"1 2:1,5", "value in '2:1,5'"),
        (b"1 2:nan", "not a finite number"),
        (b"1 2:1e999", "not a finite number"),
        (b"1 2:1 1:1 2:3", "index 2 is given twice"),
        (b"1 4294967297:1", "over the limit"),
        (b"1 " + b"9" * 30 + b":1", "over the limit"),
        (b"1 qid:a 1:1", "not qid:"),
        (b"1 qid:1 1:1", "every row must have a qid"),
        (b"1:1 2:1", "expected one label"),
        (b"1,2 2:1", "expected one label"),
        (b"Total", "'Total' is text"),
        (b"1 2:1\0", "control character"),
        (b"\xe9 2:1", "not UTF-8"),
    ],
)
def test_errors_give_file_line_and_cause(file, blocks, line, cause):
    with pytest.raises(FileError, match=f"bad.svm, line 5: .*{cause}"):
        read_svmlight(file(CLEAN + b"\r\n" + line + b"\n" + CLEAN, "bad.svm"))
    assert not [thread for thread in threading.enumerate() if "fastmaxent" in thread.name]


@pytest.mark.parametrize("read", [read_svmlight, read_events])
def test_files_with_nothing_to_learn_and_long_lines(file, blocks, monkeypatch, read):
    with pytest.raises(FileError, match="no rows"):
        read(file("\n \n"))
    with pytest.raises(FileError, match="no row has a feature"):
        read(file("a;1\nb;2\n"))
    monkeypatch.setattr(source, "LONGEST_LINE", 20)
    monkeypatch.setattr(source, "BLOCK_SIZE", 5)
    assert len(read(file(CLEAN + b"1 1:1".ljust(20) + b"\r\n")).y) == 4
    with pytest.raises(FileError, match="line 4: the line is longer"):
        read(file(CLEAN + b"1 1:1".ljust(21) + b"\n"))


def test_a_test_file_is_read_as_the_training_file_was(file):
    layout = read_svmlight(file("a 0:1 2:1\nb 1:1\n")).layout
    options = {name: layout[name] for name in ("first_index", "n_features")}
    X, y = read_svmlight(file("b 1:5\n"), **options)
    assert (X.toarray().tolist(), y.tolist()) == ([[0, 5, 0]], ["b"])
    with pytest.raises(FileError, match="line 2: the index 3 is past"):
        read_svmlight(file("b 1:5\na 3:1\n"), **options)
    with pytest.raises(FileError, match="line 2: the index 0"):
        read_svmlight(file("b 1:5\na 0:1\n"), first_index=1)


def test_peak_memory_is_under_twice_the_matrix(file):
    path = file(("1 " + " ".join(f"{j}:1" for j in range(1000, 1030)) + "\n") * 100_000)
    tracemalloc.start()
    X = read_svmlight(path, n_threads=2).X
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * (X.data.nbytes + X.indices.nbytes)


def test_event_values_only_on_request(file):
    path = file("# zip=90210 time:12:30 sky=blue\n")
    for values, features, data in (
        (None, ["zip=90210", "time:12:30", "sky=blue"], [1, 1, 1]),
        (":", ["zip=90210", "time:12", "sky=blue"], [1, 30, 1]),
        ("=", ["zip", "time:12:30", "sky=blue"], [90210, 1, 1]),
    ):
        X, y = read_events(path, values=values)
        assert (X.features, X.matrix.data.tolist(), y.tolist()) == (features, data, ["#"])
    with pytest.raises(FileError, match="line 2: the value in 'x:1,5'"):
        read_events(file("a x:1\nb x:1,5\n"), values=":")


def test_a_title_among_events_is_pointed_out(file):
    with pytest.warns(UserWarning, match="line 1: .*'Weather'.*title"):
        read_events(file("Weather in May\n" + "in rain\nout sun\n" * 5))


@pytest.mark.parametrize("options", [{}, {"min_count": 3, "pairs": "observed"}, {"n_bins": 3}])
def test_events_give_the_model_that_dicts_give(file, blocks, options):
    rng = np.random.default_rng(0)
    rows = [{f"w{j}": int(rng.integers(2, 9)) for j in rng.choice(40, 3)} for _ in range(80)]
    labels = rng.choice(["a", "b", "c"], 80).tolist()
    lines = [
        " ".join([label, *(f"{name}:{x}" for name, x in row.items())])
        for label, row in zip(labels, rows, strict=True)
    ]
    model = fm.MaxEntClassifier(**options).fit(
        *read_events(file("\n".join(lines[:40])), values=":")
    )
    expected = fm.MaxEntClassifier(**options).fit(rows[:40], labels[:40]).predict_proba(rows[40:])
    X, _ = read_events(file("\n".join(lines[40:])), values=":")
    assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    assert_allclose(model.predict_proba(rows[40:]), expected, atol=1e-9)
