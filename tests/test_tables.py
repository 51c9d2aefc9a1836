"""CSV, TSV and Parquet."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmaxent.io import FileError, read_table, source

CLEAN = "age,city,buys\n31,Oslo,yes\n4.5,Rome,no\n0,Oslo,no\n"
ROWS = [
    {"age": 31, ("city", "Oslo"): 1},
    {"age": 4.5, ("city", "Rome"): 1},
    {"age": 0, ("city", "Oslo"): 1},
]


def rows_of(data):
    X = data.X.matrix
    spans = map(slice, X.indptr, X.indptr[1:])
    return [
        {data.X.features[j]: x for j, x in zip(X.indices[span], X.data[span], strict=True)}
        for span in spans
    ]


@pytest.fixture(params=[9, 2**20], ids=["tiny blocks", "one block"])
def read(request, monkeypatch, tmp_path):
    monkeypatch.setattr(source, "BLOCK_SIZE", request.param)

    def read_text(text, **options):
        (tmp_path / "a.csv").write_bytes(text.encode())
        return read_table(tmp_path / "a.csv", "buys", **options)

    return read_text


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r").replace(",", "\t"), {}),
        (CLEAN.replace(",", " , ").replace("buys", "Buys"), {}),
        ("\n" + CLEAN.replace("\n", "\n\n,,\n  \n"), {}),
        (CLEAN.replace("\n", ",,\n").replace("Oslo", '"Oslo"'), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        ("Sales, 2024\n" + CLEAN, {"skip_lines": 1}),
    ],
)
def test_spellings_of_one_table(read, text, options):
    data = read(text, **options)
    assert (rows_of(data), data.y.tolist()) == (ROWS, ["yes", "no", "no"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Sales\n" + CLEAN, "line 1: no column is named 'buys'.*skip_lines=1"),
        (CLEAN + "\n1,Oslo\n", "line 6: the row has 2 cells"),
        (CLEAN + '1,"two\nlines",no\n1,a,b,c\n', "line 7: the row has 4 cells"),
        (CLEAN + '1,"two\nlines",no\nten,a,b\n', "line 7: column 'age' holds numbers, but 'ten'"),
        (CLEAN + '"1,5",Oslo,no\n', "line 5: .*'1,5'.*decimal=','"),
        (CLEAN + "1e999,Oslo,no\n", "line 5: .*infinite"),
        (CLEAN + "1,Oslo,\n", "line 5: column 'buys' has no label"),
        (CLEAN + '1,Oslo,"no\n2,Rome,yes\n', "line 5: a quote is not closed"),
        (CLEAN + CLEAN, "line 5: .*header is repeated"),
        ("a,a,buys\n1,2,x\n", "line 1: two columns are named 'a'"),
        (",a,buys\n0,2,x\n", "line 2: column 1 has a value, but no name"),
        ("age,buys\n1,0\n2,NaN\n", "line 3: column 'buys' has no label"),
        ("age,buys\n", "no rows"),
        ("buys\nyes\n", "no column but the label"),
    ],
)
def test_errors_give_line_and_cause(read, text, message):
    with pytest.raises(FileError, match=message):
        read(text)


def test_missing_numbers_are_marked_and_reported(read):
    with pytest.warns(UserWarning, match="line 5: column 'age' lacks a number"):
        data = read(CLEAN + "NA,NA,no\n")
    assert rows_of(data)[-1] == {("age", None): 1, ("city", "NA"): 1}


def test_lookalike_categories_are_reported(read):
    with pytest.warns(UserWarning, match="line 5: column 'buys' has both 'no' and 'No.'"):
        assert read(CLEAN + "1,Oslo,No.\n").y[-1] == "No."


def test_columns_can_be_categories_or_left_out(read):
    assert rows_of(read(CLEAN, categorical="AGE", ignore=["city"]))[1] == {("age", "4.5"): 1}


def test_parquet(tmp_path):
    frame, path = pd.read_csv(io.StringIO(CLEAN)), tmp_path / "a.parquet"
    frame.astype({"city": "category"}).set_axis([7, 3, 9]).to_parquet(path)
    data = read_table(path, "buys")
    assert (rows_of(data), data.y.tolist()) == (ROWS, ["yes", "no", "no"])
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(FileError, match="not a sound Parquet"):
        read_table(path, "buys")


@given(
    st.lists(st.tuples(st.floats(-1e300, 1e300), st.text('a,;"\né\t|')), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_round_trip(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows(
            [("x", "text", "y"), *((x, f"<{text}>", 1) for x, text in rows)]
        )
    assert rows_of(read_table(path, "y")) == [{"x": x, ("text", f"<{t}>"): 1} for x, t in rows]
