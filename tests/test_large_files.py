"""Many files, a memory budget, and fits that resume."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import candidate_optimum, choices, dataset, true_gap
from sklearn.datasets import dump_svmlight_file

import fastmaxent as fm
from fastmaxent.cli import main
from fastmaxent.io import Blocks, FileError, read_events, read_svmlight, read_table, source

X, y = dataset(900, 12)
X = X.round(3)
X[:300, 0] = X[600:, -1] = 0  # so that the parts disagree on the first index and the width


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "BLOCK_SIZE", 2000)
    frame = pd.DataFrame(X[:, :3], columns=[*"abc"]).assign(word=X[:, 3].round().astype(str), y=y)
    frame["word"] = "w" + frame["word"]
    events = [
        f"c{k} " + " ".join(f"{j}/{x:.0f}" for j, x in enumerate(row))
        for row, k in zip(X, y, strict=True)
    ]
    for name, rows in (
        ("all", slice(None)),
        *((f"part{i}", slice(300 * i, 300 * i + 300)) for i in range(3)),
    ):
        dump_svmlight_file(X[rows], y[rows], f"{name}.svm")
        frame[rows].to_csv(f"{name}.csv", index=False)
        Path(f"{name}.events").write_text("\n".join(events[rows]))
    Path("part9.svm").touch()


def train(line, status=0):
    assert main(["train", *line.split()]) == status
    return status or fm.load("m")


@pytest.mark.parametrize("paths", ["part*.svm", ["part0.svm", "part[12].svm"], Path("all.svm")])
def test_svmlight_parts_are_the_whole(paths):
    data = read_svmlight(paths)
    assert_allclose(data.X.toarray(), X)
    assert_array_equal(data.y, y)
    blocks = read_svmlight(paths, memory="64K")
    assert isinstance(blocks.X, Blocks)
    assert blocks.layout == data.layout
    assert_allclose(np.vstack([block.toarray() for block in blocks.X.gather(lambda X: X)]), X)
    assert true_gap(fm.LogisticRegression().fit(*blocks), X, y) <= 1e-6


@pytest.mark.parametrize("options", [{}, {"pairs": "observed", "min_count": 5}])
@pytest.mark.parametrize("kind", ["events", "csv"])
def test_named_features_past_the_budget(kind, options):
    def read(path, **budget):
        return read_table(path, "y", **budget) if kind == "csv" else read_events(path, **budget)

    whole = fm.MaxEntClassifier(tol=1e-10, **options).fit(*(data := read(f"all.{kind}")))
    for path, memory in (f"part*.{kind}", None), (f"part*.{kind}", 2**16), (f"all.{kind}", 2**16):
        parts = read(path, memory=memory)
        assert isinstance(parts.X, Blocks) == bool(memory)
        model = fm.MaxEntClassifier(tol=1e-10, **options).fit(*parts)
        assert set(model.features_) == set(whole.features_)
        assert_allclose(model.predict_proba(parts.X), whole.predict_proba(data.X), atol=1e-5)


def test_no_qid_is_cut_in_two():
    F, chosen, groups = choices(600)
    dump_svmlight_file(F, chosen, "choices.svm", query_id=groups)
    model = train("choices.svm m --memory 64K --tol 1e-12")
    assert_allclose(model.coef_, candidate_optimum(F, chosen, groups, 1)[1], atol=1e-5)
    Path("again.svm").write_bytes(Path("choices.svm").read_bytes())
    for memory in None, "64K":
        with pytest.raises(ValueError, match="has rows in two blocks or files"):  # noqa: PT012
            data = read_svmlight(["choices.svm", "again.svm"], memory=memory)
            fm.CandidateModel().fit(*data, groups=data.groups)


@pytest.mark.parametrize("options", ["", "--min-count 400 --l1-ratio 0.5", "--balanced"])
def test_the_command_gives_one_model_for_any_budget(options, capsys):
    whole = train(f"all.svm m --tol 1e-10 {options}")
    os.mkdir("scratch")
    model = train(f"part*.svm m --memory 64K --scratch scratch --tol 1e-10 {options}")
    assert "in blocks" in capsys.readouterr().err
    assert_allclose(model.coef_, whole.coef_, atol=1e-5)
    assert model.layout_ == whole.layout_
    assert not os.listdir("scratch")


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("part0.svm x.svm m", "a 1:2\nb 1:3", "part0.svm and x.svm differ: the labels of one are"),
        ("part0.svm x.svm m", "1 qid:1 1:2", "every row must have a qid"),
        ("part*.svm x.svm m --memory 64K", "1 1:2\n0 1;2", "x.svm, line 2: expected index:value"),
        ("part0.svm part1.events m", "", "read as events and svmlight"),
        ("part0.csv x.svm m --format csv --label y", "a,b,word,y\n1,2,w,0", "has the column 'c'"),
        (
            "part0.csv x.svm m --format csv --label y",
            "a,b,c,word,y\n1,2,c,w,0",
            "--categorical 'c'",
        ),
        ("none*.svm m", "", "none*.svm: no file matches"),
        ("x.svm part9.svm m", "", "has no rows"),
        ("part0.svm part1.svm", "", "part1.svm exists and is not a model"),
        ("all.svm m --memory lots", "", "a size such as"),
        ("all.svm m --scratch nowhere", "", "must be a folder"),
        ("all.svm m --memory 64K --cv 3", "", "Cross-validation needs"),
        ("all.events m --memory 64K --bins 3", "", "n_bins needs"),
    ],
)
def test_mistakes(line, text, message, capsys):
    Path("x.svm").write_text(text)
    train(line, status=1)
    assert message in capsys.readouterr().err
    assert not Path("m").exists()


def test_a_fixed_width_holds_for_all_parts():
    assert read_svmlight("part*.svm", n_features=20).X.shape == (900, 20)
    with pytest.raises(FileError, match="index 11 is past the last of n_features=11"):
        read_svmlight(["part0.svm", "part2.svm"], n_features=11)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk():
    os.mkdir("scratch")
    code = (
        "import resource, sys; from fastmaxent.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)); sys.exit(main())"
    )
    arguments = "train all.svm m --memory 256K --scratch scratch".split()  # noqa: SIM905
    Path("all.svm").write_text(Path("all.svm").read_text() * 3)
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("fastmaxent: error: scratch: File too large, for scratch data.")
    assert not os.listdir("scratch")
    assert not Path("m").exists()


@pytest.mark.parametrize("data", ["all.svm --min-count 400", "all.events --pairs observed"])
def test_training_resumes_after_a_kill(data):
    name, options = data.split(" ", 1)
    slow = f"train {name} m {options} -C 1000 --solver gd --tol 1e-300 --save-every 0.001 -q"
    with subprocess.Popen([sys.executable, "-m", "fastmaxent", *slow.split()]) as process:
        while not Path("m").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert not hasattr(fm.load("m"), "result_")
    resumed = train(f"{name} m {options} -C 1000 --start-from m --tol 1e-10")
    assert not resumed.warm_start
    cold = train(f"{name} m {options} -C 1000 --tol 1e-10")
    assert resumed.result_.objective == pytest.approx(cold.result_.objective, rel=1e-10)
    again = train(f"{name} m {options} -C 1000 --start-from m --solver gd")
    assert again.n_iter_ <= 2


def test_a_start_is_matched_by_feature(capsys):
    best = train("part2.events part1.events part0.events m").result_.objective
    first = train("all.events m --start-from m --solver gd").result_.trace[0]
    assert first.objective == pytest.approx(best, rel=1e-6)
    train("all.svm m --start-from m", status=1)
    assert "m holds a MaxEntClassifier" in capsys.readouterr().err
