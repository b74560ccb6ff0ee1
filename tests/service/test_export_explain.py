"""`explain` finds its row, and reads it as `predict` does."""

import polars as pl
import pytest

import service

pytestmark = pytest.mark.usefixtures("one_fold")


@pytest.fixture
def mined(cli, write):
    """The class is yes where `a=b` is above 30 and the code is 01."""
    rows = [(x, code) for x in range(1, 61) for code in ("01", "02")]
    lines = (f"{x},{code},{'yes' if x > 30 and code == '01' else 'no'}" for x, code in rows)
    cli("mine", write("t.csv", "a=b,code,class", *lines), "--target", "class")


def test_it_agrees_with_predict(cli, write, mined):
    write("new.csv", "CODE,note,a=b", "01,first,31", "01,second,", "02,third,99")
    cli("predict", "new.csv", "--out", "out.parquet")
    predicted = pl.read_parquet("out.parquet").select("prediction", "rule_id").rows()
    explained = [cli.json("explain", "new.csv", "--row", row) for row in (1, 2, 3)]
    assert [(one["prediction"], one["rule_id"]) for one in explained] == predicted
    assert [prediction for prediction, _ in predicted] == ["yes", "no", "no"]
    assert explained[0]["values"] == {"a=b": 31, "code": "01"}
    assert cli.json("explain", "new.csv", "--where", "note = 'third'") == explained[2]


def test_values_replace_a_row_or_make_one(cli, mined):
    shown = cli("explain", "--row", 1).stdout
    assert "Run 1 predicts class = no" in shown
    assert "fails: a=b >= 31" in shown
    shown = cli("explain", "--row", 1, "--value", "a=b=45").stdout
    assert "Run 1 predicts class = yes" in shown
    assert "decided: strength 30, accuracy 100.0%" in shown
    explained = service.connect("roughmine.duckdb").explain(value=["a=b=", "code=01"])
    assert (explained["prediction"], explained["values"]["a=b"]) == ("no", None)
    assert "<table" in explained._repr_html_()


def test_a_column_that_ignores_case_matches_as_in_sql(cli, plain):
    rows = "SELECT ['red', 'RED', 'blue', 'green'][i % 4 + 1] COLLATE nocase AS c, i % 4 < 2 AS y FROM range(80) r(i)"
    plain(f"CREATE TABLE t AS {rows}")
    cli("mine", "t", "--target", "y")
    assert [cli.json("explain", "--row", row)["prediction"] for row in (1, 2, 3)] == [True, True, False]


def test_mistakes_are_named(cli, mined):
    assert "--row N" in cli.error("explain")
    assert "only 120 rows" in cli.error("explain", "--row", 121)
    assert "Several rows satisfy" in cli.error("explain", "--where", "code = '01'")
    assert "No row satisfies" in cli.error("explain", "--where", "false")
    assert "one SQL expression" in cli.error("explain", "--where", "true) OR (true")
    assert "The nearest is 'code'" in cli.error("explain", "--value", "cod=01")
    assert "also read 'a=b'" in cli.error("explain", "--value", "code=01")
    assert "as a number, but it holds 'many'" in cli.error("explain", "--row", 1, "--value", "a=b=many")
