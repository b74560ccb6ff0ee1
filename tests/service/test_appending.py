"""Appending by key and only once, dropping tables, and writing a query's rows to a file."""

import random
from pathlib import Path

import polars as pl
import pytest

import service
from miner import InputError

pytestmark = pytest.mark.usefixtures("one_fold")

YEARLY = {"target": "y", "cron": "0 3 1 1 *", "preset": "short", "fresh": True}
OID = "SELECT table_oid FROM duckdb_tables() WHERE table_name = 't'"


def rows(start, stop, step=50):
    i = pl.int_range(start, stop, eager=True)
    return pl.DataFrame({"id": i, "x": i * 37 % 100, "y": (i * 37 % 100 > step).cast(int)})


def test_keyed_appends_agree_with_a_dict():
    client, draw, held = service.connect(), random.Random(1), {}
    for _ in range(6):
        keys = draw.sample([(shop, n) for shop in ("aB", "Ab") for n in range(12)], 9)
        batch = {key: draw.choice([None, 5, 7]) for key in keys}
        frame = pl.DataFrame([(*key, v) for key, v in batch.items()], ["shop", "n", "v"], orient="row")
        loaded = client.load(frame, table="t", append=True, key=["SHOP", "n"])
        changed = sum(key in held and held[key] != v for key, v in batch.items())
        assert (loaded["added"], loaded["replaced"]) == (len(batch.keys() - held.keys()), changed)
        held |= batch
        assert [tuple(row.values()) for row in client.sql("FROM t")] == [(*key, v) for key, v in held.items()]


def test_keys_that_tell_no_rows_apart_are_refused(cli, write, plain):
    cli("load", write("t.csv", "id,v", "1,10", "2,20", "2,21"))
    for lines, key, cause in (
        (("3,30", "3,31"), "id", "new.csv has 2 rows with id = '3'"),
        (("3,30", ",31"), "id", "1 row without the key 'id'"),
        (("2,22",), "id", "Table 't' has 2 rows with id = '2'"),
        (("3,30",), "ib", "'ib'"),
    ):
        assert cause in cli.error("load", write("new.csv", "id,v", *lines), "--table", "t", "--append", "--key", key)
    assert "2 rows with id" in cli.error("load", "t.csv", "--replace", "--key", "id")
    assert plain("FROM t") == [(1, 10), (2, 20), (2, 21)]


def test_a_file_is_appended_once_under_any_name(cli, write, plain):
    def append(file, *options):
        return cli("load", file, "--table", "t", "--append", *options).stderr

    append(write("days/1.csv", "n,v", "1,10", "2,20"))
    assert "already took" in append(write("copy.csv", "n,v", "1,10", "2,20"))
    write("days/0.csv", "n,v", "0,0")
    write("days/2.csv", "n,v", "3,30")
    assert "only the other files" in append("days/*.csv")
    assert "nothing has changed" in append("days/2.csv")
    append("days/2.csv", "--again")
    assert plain("SELECT list(n) FROM t") == [([1, 2, 0, 3, 3],)]
    cli("load", "days/0.csv", "--table", "t", "--replace")
    assert "already took" not in append("days/2.csv")
    assert "--again is for --append" in cli.error("load", "copy.csv", "--again")
    assert [service.connect().load(rows(0, 5), table="u", append=True)["rows"] for _ in range(2)] == [5, 10]


def test_late_outcomes_by_key_are_new_rows():
    client = service.connect()
    client.load(pl.concat([rows(0, 200), rows(200, 260).with_columns(y=None)], how="vertical_relaxed"), table="t")
    client.schedule_add("n", table="t", **YEARLY)
    client.schedule_run("n")
    loaded = client.load(rows(150, 300), table="t", append=True, key="id")
    assert (loaded["added"], loaded["replaced"], loaded["rows"]) == (40, 60, 300)
    client.schedule_run("n")
    assert client.sql("SELECT new_rows FROM mining.drift") == [{"new_rows": 100}]


def test_a_dropped_table_leaves_its_runs(cli, plain):
    client = service.connect()
    client.load(rows(0, 200), table="t")
    plain("CREATE VIEW v AS FROM t")
    client.schedule_add("n", table="v", **YEARLY, score_into="scores")
    client.schedule_run("n")
    for table in ("t", "V", "scores"):
        assert "Schedule 'n' uses" in cli.error("drop", table)
    client.schedule_remove("n")
    shown = cli("rules").stdout
    for table in ("v", "T"):
        cli("drop", table)
    assert cli("rules").stdout == shown
    cli("report", "--out", "report.html")
    assert client.predict(rows(0, 50), out="scored.csv")["rows"] == 50
    assert "no file or table 't'" in cli.error("drop", "t")
    assert client.load(rows(0, 200), table="t", append=True)["rows"] == 200


def check_sql_out(cli):
    query = "SELECT range AS n, '=x' AS n, sum(2::BIGINT ** 0)::HUGEINT + 9007199254740992 AS big FROM range(1000005)"
    assert "1,000,005 rows" in cli("sql", f"{query} GROUP BY 1 ORDER BY 1; -- all", "--out", "all.parquet").stdout
    assert pl.read_parquet("all.parquet").row(-1) == (1_000_004, "=x", 9007199254740993)
    cli("sql", "SELECT '=x' AS a FROM range(500)", "--out", "some.csv", "--max-rows", 2)
    for refused, cause in (
        ("FROM read_csv('some.csv')", "reads only the database"),
        ("SELECT 1) TO 'other.csv'; --", "not valid SQL"),
        ("CREATE TABLE made AS SELECT 1", "read-only"),
        ("SELECT if(range < 300000, 1, error('halfway')) FROM range(400000)", "halfway"),
        ("EXPLAIN SELECT 1", "only printed"),
    ):
        assert cause in cli.error("sql", refused, "--out", "some.csv")
    assert "must end in" in cli.error("sql", "SELECT 1", "--out", "some.xyz")
    assert Path("some.csv").read_text().split() == ["a", "'=x", "'=x"]


def test_sql_out(cli, steps):
    cli("load", steps())
    check_sql_out(cli)


def test_through_a_server(cluster, cli):
    client = cluster.start(workers=0)
    check_sql_out(cli)
    assert cluster.client(token=cluster.read_token).sql("SELECT 1 AS a", out="read.csv")["rows"] == 1

    client.load(rows(0, 200), table="t")
    before, oid = client.mine("t", target="y", preset="short", detach=True)["job_id"], client.sql(OID)
    client.load(rows(100, 210), table="t", append=True, key="id")
    assert client.sql(OID) == oid
    between = client.mine("t", target="y", preset="short", detach=True)["job_id"]
    client.load(rows(0, 210, step=20), table="t", append=True, key="id")
    assert client.sql(OID) != oid
    with pytest.raises(InputError, match=f"Job {before} uses 't'"):
        client.drop("t")
    after = client.mine("t", target="y", preset="short", detach=True)["job_id"]
    cluster.start_worker()
    for job in (before, between, after):
        client.wait(job)
    found = client.sql("""
        SELECT n_rows, min(coalesce(lo, hi)) > 35 AS is_old, fingerprint
        FROM mining.runs JOIN mining.conditions USING (run_id) GROUP BY run_id, n_rows, fingerprint ORDER BY run_id""")
    assert [(run["n_rows"], run["is_old"]) for run in found] == [(200, True), (210, True), (210, False)]
    assert len({run["fingerprint"] for run in found}) == 3
    assert client.drop("t") == {"table": "t"}
