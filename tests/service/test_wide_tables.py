"""Very wide tables. 1,200 columns in 60 MB need what 30,000 need under the default limit."""

from pathlib import Path

import polars as pl
import pytest

from service.store.database import scratch_database

pytestmark = pytest.mark.usefixtures("one_fold")

WIDTH = 1200
LIMIT = "SELECT current_setting('memory_limit') AS memory, current_setting('disabled_optimizers') AS off"


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setenv("ROUGHMINE_MEMORY", "60MB")


def wide(*values):
    """Only x0 tells the class."""
    columns = {f"x{i}": [values[row // 2 % len(values)] for row in range(48)] for i in range(1, WIDTH)}
    return pl.DataFrame({"x0": ["aa", "bb"] * 24, **columns, "y": ["no", "yes"] * 24})


def test_every_command_takes_a_wide_table_of_text(cli):
    wide("red", "red", "Red", "blue").write_csv("w.csv")
    assert cli.json("load", "w.csv")["rows"] == 48
    assert cli.json("sql", "SELECT DISTINCT x1199 AS x FROM w ORDER BY 1") == [{"x": "blue"}, {"x": "red"}]
    assert {rule["text"].split()[1] for rule in cli.json("mine", "w", "--target", "y", "--where", "true")["rules"]} == {
        "x0"
    }
    cli("predict", "w.csv", "--out", "out.csv")
    cli("predict", "w", "--into", "scored")
    assert pl.read_csv("out.csv")["prediction"].to_list() == ["no", "yes"] * 24
    assert cli.json("explain", "--row", 2)["prediction"] == "yes"
    assert cli.json("snapshot", "--out", "copy.duckdb")["bytes"]


def test_appending_widens_every_column_and_refuses_what_fits_none(cli):
    wide("1", "2", "?").write_parquet("whole.parquet")
    wide(1.5, 2.0).write_csv("halves.csv")
    wide(1.5, 2.0).with_columns(x700=pl.lit("many")).write_parquet("words.parquet")
    assert {column["type"] for column in cli.json("load", "whole.parquet", "--table", "w")["columns"][1:-1]} == {
        "BIGINT"
    }
    assert "'x700'" in cli.error("load", "words.parquet", "--table", "w", "--append")
    columns = cli.json("load", "halves.csv", "--table", "w", "--append")["columns"][1:-1]
    assert {(column["type"], column["missing"]) for column in columns} == {("DOUBLE", 16)}


def test_the_usual_settings_come_back():
    with scratch_database() as database:
        with database.transaction() as tx:
            usual = tx.sql(LIMIT)
            tx.make_room(1000)
            assert tx.sql(LIMIT) == usual
        database.seal()
        with database.transaction() as tx:
            tx.make_room(WIDTH)
            assert tx.sql(LIMIT) != usual
        with database.transaction() as tx:
            assert tx.sql(LIMIT) == usual


def test_the_log_of_a_wide_table_is_read_after_a_crash(spawn, cli):
    crash = f"""
import duckdb, os
own = duckdb.connect("roughmine.duckdb")
columns = ", ".join(f"'a' || range AS x{{i}}" for i in range({2 * WIDTH}))
own.execute(f"CREATE TABLE w AS SELECT {{columns}} FROM range(9)")
os._exit(0)"""
    assert spawn("-c", crash).wait() == 0
    assert Path("roughmine.duckdb.wal").exists()
    assert cli.json("sql", "SELECT count(*) AS n FROM w") == [{"n": 9}]
