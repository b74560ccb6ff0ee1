"""The join of an analysis to its table gives the rows that it read, or none."""

from pathlib import Path

import polars as pl
import pytest

import service
from benchmarks.cluster import eventually
from miner.errors import InputError

pytestmark = pytest.mark.usefixtures("one_fold")

# The row with x = 150 has the wrong label, so an audit ranks it first.
ROWS = pl.DataFrame({"x": range(200)}).with_columns(y=((pl.col("x") > 100) != (pl.col("x") == 150)).cast(pl.Int64))
SUSPECTS = "SELECT analysis_id, x FROM mining.audits JOIN a ON a.rowid = row_id WHERE rank = 1 ORDER BY 1"
WITH_GAPS = """
    CREATE TABLE a AS SELECT range AS x, (x > 100) <> (x = 150) AS y FROM range(200); DELETE FROM a WHERE x % 7 = 0"""


def suspects(client):
    return [(row["analysis_id"], row["x"]) for row in client.sql(SUSPECTS)]


@pytest.fixture
def client():
    return service.connect()


@pytest.fixture
def audited(client):
    ROWS.write_csv("a.csv")
    client.audit("a.csv", target="y")
    assert suspects(client) == [(1, 150)]


@pytest.mark.parametrize("command", ["mine", "load", "predict"])
def test_another_order_hides_the_ids_and_the_first_order_brings_them_back(client, audited, command):
    ROWS.reverse().write_csv("a.csv")
    client.mine("a.csv" if command == "mine" else "a", target="y")
    if command == "load":
        client.load("a.csv", table="A", replace=True)
    elif command == "predict":
        client.predict("a.csv", into="a", replace=True)
    assert suspects(client) == []
    assert client.sql("SELECT count(*) AS n, count(row_id) AS ids FROM mining.audits") == [{"n": 200, "ids": 0}]
    client.audit("a", target="y", ignore=["prediction", "rule_id"] * (command == "predict"))
    assert suspects(client) == [(2, 150)]
    client.load(ROWS, table="a", replace=True)
    assert suspects(client) == [(1, 150)]


def test_ids_hold_while_rows_are_only_added(client, audited):
    more = pl.DataFrame({"x": [500], "y": [1]})
    client.load(more, table="a", append=True)
    client.load(pl.concat([ROWS, more, more]), table="a", replace=True)
    assert suspects(client) == [(1, 150)]


def test_every_view_with_a_row_id_hides_it(client, audited):
    query = """
        SELECT view_name, sql FROM duckdb_views() WHERE schema_name = 'mining'
            AND view_oid IN (SELECT table_oid FROM duckdb_columns() WHERE column_name = 'row_id')"""
    views = client.sql(query)
    assert len(views) >= 9
    assert [view["view_name"] for view in views if "_table_versions" not in view["sql"]] == []


def test_a_table_replaced_under_a_job_and_one_that_a_failed_job_puts_back(served):
    client = service.connect()
    ROWS.write_csv("a.csv")
    client.audit("a.csv", target="y")
    ROWS.reverse().with_columns(y=1).write_csv("a.csv")
    with pytest.raises(InputError):
        client.mine("a.csv", target="y")
    eventually(lambda: suspects(client) == [(1, 150)])
    job = client.audit("a", target="y", detach=True)
    client.load(ROWS.reverse(), table="a", replace=True)
    client.wait(job["job_id"])
    assert suspects(client) == []


def test_empty_rows_leave_no_gaps(client, plain):
    Path("a.csv").write_text(ROWS.write_csv().replace("\n20,", "\n,\n,\n20,"))
    client.audit("a.csv", target="y")
    assert plain("SELECT count(*), max(rowid) FROM a") == [(200, 199)]
    assert suspects(client) == [(1, 150)]


def test_a_snapshot_and_a_rewritten_file_follow_the_rows_of_a_table_with_gaps(client, plain):
    plain(WITH_GAPS)
    client.audit("a", target="y")
    client.snapshot(out="copy.duckdb")
    assert plain(SUSPECTS, "copy.duckdb") == plain(SUSPECTS) == [(1, 150)]
    before = Path("roughmine.duckdb").stat().st_ino
    client.load(pl.select(h=pl.int_range(3_000_000).hash()), table="large")
    client.load(ROWS, table="large", replace=True)
    assert Path("roughmine.duckdb").stat().st_ino != before
    assert suspects(client) == [(1, 150)]


def test_a_checkpoint_closes_no_gaps_under_an_analysis(client, plain):
    # Two groups of rows that would fit in one.
    plain("""
        SET max_vacuum_tasks = 0;
        CREATE TABLE a AS SELECT range - 122880 AS x, (x > 100) <> (x = 150) AS y FROM range(123080);
        CHECKPOINT; DELETE FROM a WHERE x < -20""")
    client.audit("a", target="y")
    client.load(pl.DataFrame({"x": [500], "y": [True]}), table="a", append=True)
    assert suspects(client) == [(1, 150)]
