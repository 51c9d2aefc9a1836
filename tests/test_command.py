"""The command line."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics
from sklearn.datasets import dump_svmlight_file, load_iris

import fastmaxent as fm
from fastmaxent.cli import arguments, main
from fastmaxent.io import source
from fastmaxent.solvers.driver import SOLVERS

X, y = load_iris(return_X_y=True)
GROUPS, CHOSEN = np.arange(150) % 50, (y == 2) ^ (np.arange(150) % 7 == 0)
REFERENCE = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "BLOCK_SIZE", 2000)
    dump_svmlight_file(X, y, "iris.txt", zero_based=False)
    dump_svmlight_file(X, CHOSEN.astype(int), "choices.svm", query_id=GROUPS)
    frame = pd.DataFrame(X, columns=[*"abcd"]).assign(kind=y)
    frame.to_csv("iris.csv", index=False)
    frame.to_csv("iris.data", index=False)
    (tmp_path / "ids.events").write_text("".join(f"{i} x\n" for i in range(200)))
    frame.to_parquet("iris.parquet")
    lines = [f"{r.kind} a={r.a} b={r.b} c={r.c} d={r.d}\n" for r in frame.itertuples()]
    (tmp_path / "iris.events").write_text("".join(lines))


@pytest.fixture
def run(capsys):
    def command(line, status=0):
        assert main(line.split()) == status
        command.out, command.err = capsys.readouterr()
        return command.out if status == 0 else command.err

    return command


@pytest.mark.parametrize(
    "data",
    ["iris.txt", "iris.csv --label kind", "iris.parquet --label kind", "iris.events --values ="],
)
def test_every_format_gives_scikit_learns_model(run, data):
    assert run(f"train {data} m") == ""
    data, expected = data.split()[0], REFERENCE.predict(X)
    assert run(f"predict {data} m").split() == list(map(str, expected))
    header, *lines = run(f"predict {data} m -p").splitlines()
    assert header == "P(0)\tP(1)\tP(2)"
    assert_allclose(np.loadtxt(lines), REFERENCE.predict_proba(X), atol=1e-6)
    result = json.loads(run(f"evaluate {data} m --json"))
    assert result["accuracy"] == metrics.accuracy_score(y, expected)
    assert_allclose(result["log_loss"], metrics.log_loss(y, REFERENCE.predict_proba(X)), 1e-6)
    assert_allclose(
        [[row[key] for row in result["classes"]] for key in ("precision", "recall", "f1", "rows")],
        metrics.precision_recall_fscore_support(y, expected),
    )


def test_candidates_whose_rows_are_scattered(run):
    run("train choices.svm m")
    model = fm.CandidateModel().fit(X, CHOSEN, GROUPS)
    found = np.loadtxt(run("predict choices.svm m -p").splitlines())
    assert_allclose(found, model.predict_proba(X, GROUPS), atol=1e-9)
    result = json.loads(run("evaluate choices.svm m --json"))
    assert result["accuracy"] == model.score(X, CHOSEN, GROUPS)
    assert_allclose(result["log_loss"], -model.log_likelihood(X, CHOSEN, GROUPS) / CHOSEN.sum())
    assert "need a qid" in run("predict iris.txt m", 1)


@pytest.mark.parametrize(
    "data", ["iris.txt --min-count 2", "iris.csv --label kind --bins 4", "choices.svm"]
)
@pytest.mark.parametrize("strength", ["-C 3 --l1-ratio 0.5", "--cv 3 --Cs 0.001,5"])
def test_the_last_held_out_loss_is_the_models(run, data, strength):
    name = data.split()[0]
    report = json.loads(run(f"train {data} m {strength} --held-out {name} --json"))
    assert "held-out log loss" in run.err
    assert report["C"] in (3, 5)
    final = json.loads(run(f"evaluate {name} m --json"))["log_loss"]
    assert_allclose(report["held_out"][-1]["log_loss"], final)


def test_a_test_file_is_read_as_the_training_file_was(run, tmp_path):
    (tmp_path / "a.svm").write_text("+1 0:1\n-1 1:1\n+1 2:1\n-1 1:1\n")
    (tmp_path / "b.svm").write_text("-1.0 1:9 7:1\n1 2:9\n5 2:9\n")
    (tmp_path / "c.svm").write_text("1:9\n2:9\n")
    run("train a.svm m")
    result = json.loads(run("evaluate b.svm m --json"))
    assert (result["accuracy"], result["unknown_labels"]) == (2 / 3, {"5": 1})
    assert "are ignored" in run.err
    assert run("predict c.svm m --no-labels --json") == "-1\n1\n"


def test_new_rows_of_a_table_need_no_label_or_order(run, tmp_path):
    run("train iris.csv m --label kind")
    (tmp_path / "new.tsv").write_text("id\tD\tC\tB\tA\nx\t0.2\t1.4\t3.5\t5.1\n")
    run("predict new.tsv m -o out -p --json")
    found = json.loads((tmp_path / "out").read_text())
    assert_allclose([found[c] for c in "012"], REFERENCE.predict_proba(X)[0], atol=1e-6)


def test_models_fitted_in_python(run):
    expected = list(map(str, REFERENCE.predict(X)))
    fm.LogisticRegression().fit(X, y).save("m")
    assert "--first-index" in run("predict iris.txt m", 1)
    assert run("predict iris.txt m --first-index 1").split() == expected
    fm.LogisticRegression().fit(pd.DataFrame(X, columns=[*"abcd"]), y).save("m")
    assert run("predict iris.csv m").split() == expected
    fm.maxent_distribution([1, 2], 1.5).save("m")
    assert json.loads(run("inspect m --json"))["probabilities"] == [0.5, 0.5]


def test_one_large_index_makes_no_dense_model(run, tmp_path):
    (tmp_path / "a.svm").write_text("".join(f"{c} {c + 1}:1\n" for c in range(29)) + "29 999999:1")
    run("train a.svm m")
    assert (tmp_path / "m").stat().st_size < 5e6
    assert run("predict a.svm m").split() == list(map(str, range(30)))


def test_inspect(run, tmp_path):
    run("train iris.txt m")
    top = json.loads(run("inspect m --json --top 1 --plot top.png"))["top_features"]
    c, j = np.unravel_index(np.abs(REFERENCE.coef_).argmax(), (3, 4))
    assert top == [{"feature": j + 1, "label": c, "weight": pytest.approx(REFERENCE.coef_[c, j])}]
    assert (tmp_path / "top.png").read_bytes().startswith(b"\x89PNG")


def test_control_characters_never_reach_the_terminal(run):
    fm.MaxEntClassifier().fit([["\x1b[2J"], ["a=5.1"]], ["\x1b[0m", "b\nc"]).save("m")
    shown = run("inspect m") + run("predict iris.events m")
    assert "\x1b" not in shown
    assert "\\x1b[2J" in shown
    assert len(run.out.splitlines()) == 150


def test_compare(run, tmp_path):
    line = "compare choices.svm --solvers lbfgs,dual,newton-cg --json --plot race.svg"
    race = json.loads(run(line))
    best = fm.CandidateModel().fit(X, CHOSEN, GROUPS).result_.objective
    assert_allclose([row["objective"] for row in race["solvers"]], [best] * 2, 1e-6)
    assert list(race["refused"]) == ["dual"]
    assert "newton-cg" in (tmp_path / "race.svg").read_text("utf-8")
    assert "time_limit" in run("compare iris.txt --solvers gis --time-limit 1e-9")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent m", "absent: No such file"),
        ("train iris.txt absent/m", "cannot be written"),
        ("train iris.txt iris.txt", "also an input"),
        ("train iris.txt iris.csv", "not a model"),
        ("train iris.csv m", "--label"),
        ("train iris.csv m --label sort", "no column is named 'sort'"),
        ("train iris.txt m --max-index 2", "line 1: the index in '3:1.4'"),
        ("train iris.events m --format svmlight", "--skip-lines 1"),
        ("train ids.events m", "not classes"),
        ("train iris.data m", "commas or semicolons"),
        ("train iris.txt m --bins 3", "not SVMlight"),
        ("train iris.csv m --values =", "--values does not apply"),
        ("train iris.txt m --min-count 999", "no feature is in"),
        ("train iris.txt m --solver dual -C inf", "cannot be used"),
        ("train iris.txt m --Cs 1,2", "--cv"),
        ("predict iris.txt iris.csv -o m", "not a fastmaxent model"),
        ("compare iris.txt --plot m", "must end in .png"),
    ],
)
def test_mistakes_get_a_message_and_write_nothing(run, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run(line, 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_loads_nothing_heavy_and_lists_every_solver():
    command = [sys.executable, "-X", "importtime", "-m", "fastmaxent", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--held-out" in done.stdout
    assert "numpy" not in done.stderr
    assert set(arguments.SOLVERS) == set(SOLVERS)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes")
def test_a_pipeline_that_ends_early(run, tmp_path):
    run("train iris.txt m")
    (tmp_path / "long").write_text((tmp_path / "iris.txt").read_text() * 500)
    line = f"'{sys.executable}' -m fastmaxent predict - m -p < long | head -1"
    done = subprocess.run(line, shell=True, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("P(0)\tP(1)\tP(2)\n", "")
