"""What release 0.1.0 stored opens whole. released/write.py wrote the database, and what that release found in it."""

import json
import lzma
import subprocess
import sys
from collections import Counter
from pathlib import Path

import duckdb
import polars as pl
import pytest
import sqlalchemy as sa
from click.testing import CliRunner

import miner
from benchmarks.cluster import eventually
from service.cli import app


def unpacked(name):
    return lzma.decompress(Path(__file__).with_name("released").joinpath(f"{name}.xz").read_bytes())


DATABASE, EXPECTED = unpacked("roughmine.duckdb"), json.loads(unpacked("expected.json"))
RUNS = EXPECTED["runs"]
OPTIONS = {"beta": 0.15, "max_length": 2, "min_strength": 9, "negation": False, "ignore": ["member"], "seed": 7}
WHERE = "region <> 'west'"


@pytest.fixture(autouse=True)
def released(folder):
    (folder / "roughmine.duckdb").write_bytes(DATABASE)
    for name, text in EXPECTED["files"].items():
        (folder / name).write_text(text, encoding="utf-8")


@pytest.fixture
def tables():
    """The mined tables, with their rows' places in `n`."""
    with duckdb.connect("roughmine.duckdb", read_only=True) as connection:
        return {name: connection.sql(f"SELECT rowid AS n, * FROM {name}").pl() for name in {r["table"] for r in RUNS}}


def predictions(run):
    return [prediction for prediction, _ in run["predicted"]]


def export(cli, run, *options):
    return cli.json("export", "--run", run["run_id"], *options)["content"]


def test_the_released_columns_of_every_view_and_table_keep_their_values(cli, plain):
    assert plain("FROM mining._roughmine_version") == [("0005",)]
    assert cli.json("rules", "--run", "short")
    assert plain("FROM mining._roughmine_version") > [("0005",)]
    assert plain("FROM duckdb_tables() WHERE table_name LIKE '%old\\_%' ESCAPE '\\'") == []
    for name, relation in EXPECTED["relations"].items():
        columns = ", ".join(f'"{column}"::VARCHAR' for column in relation["columns"])
        found = plain(f"SET TimeZone = 'UTC'; SELECT {columns} FROM {name}")
        assert Counter(found) == Counter(map(tuple, relation["rows"])), name


def test_every_run_predicts_the_same_and_knows_that_its_table_is_unchanged(cli, kept_open):
    for run in RUNS:
        # A run of `loans` must read its file as it reads the table.
        for source in (run["table"], "loans.csv")[: 1 + (run["table"] == "loans")]:
            done = cli("predict", source, "--run", run["run_id"], "--out", "scored.parquet")
            scored = pl.read_parquet("scored.parquet").select("prediction", "rule_id")
            assert (list(map(list, scored.rows())), done.stderr) == (run["predicted"], ""), run["name"]
        assert cli("rules", "--run", run["run_id"]).stderr == ""
    cli("load", "more.csv", "--table", "loans", "--append")
    assert "loans" in cli("rules", "--run", "short").stderr


def test_models_that_were_exported_then_or_now_load_and_predict_the_same(cli, tables, kept_open):
    for run in RUNS:
        for text in (run["model"], export(cli, run, "--format", "json")):
            predicted = miner.RuleSet.from_json(text).predict(tables[run["table"]]).select("prediction", "rule_id")
            assert list(map(list, predicted.rows())) == run["predicted"], run["name"]


def test_sql_for_duckdb_predicts_the_same(cli, plain):
    for run in RUNS:
        found = plain(f"SELECT {export(cli, run)} FROM {run['table']} ORDER BY rowid")
        assert [prediction for (prediction,) in found] == predictions(run), run["name"]


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
def test_sql_for_other_engines_predicts_the_same(cli, tables, request, dialect, kept_open):
    types = {pl.Int64: sa.BigInteger, pl.Float64: sa.Double, pl.Float32: sa.REAL, pl.Decimal: sa.Numeric}
    types |= {pl.String: sa.Text, pl.Boolean: sa.Boolean, pl.Date: sa.Date, pl.Datetime: sa.DateTime}
    url = "sqlite://" if dialect == "sqlite" else request.getfixturevalue("postgresql")
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        for name, frame in tables.items():
            columns = (sa.Column(column, types[type.base_type()]) for column, type in frame.schema.items())
            table = sa.Table(name, sa.MetaData(), *columns, prefixes=["TEMPORARY"])
            table.create(connection)
            connection.execute(table.insert(), frame.to_dicts())
        cursor = connection.connection.cursor()
        for run in RUNS:
            found = cursor.execute(f"SELECT {export(cli, run, '--dialect', dialect)} FROM {run['table']} ORDER BY n")
            assert [prediction for (prediction,) in found] == predictions(run), run["name"]


# Java gets a process of its own.
SCORER = """
import json, sys, jpmml_evaluator
for pmml, rows in json.load(sys.stdin):
    score = jpmml_evaluator.make_evaluator(pmml.encode()).verify().evaluate
    print(json.dumps([score(row)["prediction"] for row in rows]))
"""


def test_pmml_predicts_the_same(cli, tables, program, kept_open):
    program("java")
    texts = {
        name: frame.head(100).with_columns(pl.col(pl.Datetime).dt.strftime("%FT%T")).cast(pl.String).to_dicts()
        for name, frame in tables.items()
    }
    given = json.dumps([(export(cli, run, "--format", "pmml"), texts[run["table"]]) for run in RUNS])
    scored = subprocess.check_output([sys.executable, "-c", SCORER], input=given, text=True).splitlines()
    for run, line in zip(RUNS, scored, strict=True):
        labels = [json.dumps(label) if isinstance(label, bool) else label for label in predictions(run)[:100]]
        assert json.loads(line) == labels, run["name"]


def test_runs_and_results_can_still_be_shown(cli, kept_open):
    for run in RUNS:
        assert cli.json("explain", "--run", run["run_id"], "--row", 2)["rule_id"] == run["predicted"][1][1]
        assert cli("export", "--run", run["run_id"], "--format", "csv").stdout
    for job in cli.json("sql", "SELECT job_id FROM mining.jobs WHERE run_id > 0 OR analysis_id > 0"):
        assert cli("wait", job["job_id"]).stdout
    assert "changed" in cli("diff", "short").stdout
    cli("report", "--run", "short", "--out", "report.html")
    assert "income" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["whole", "filtered", "audited"])
def test_a_schedule_does_not_run_again_on_an_unchanged_table(cli, plain, name):
    stored = "SELECT run_id FROM mining.runs UNION ALL SELECT analysis_id FROM mining.analyses ORDER BY ALL"
    before = plain(stored)
    cli("schedule", "run", name)
    assert plain(stored) == before


def test_a_mined_source_that_is_unchanged_keeps_its_table(cli, plain):
    before = plain("SHOW TABLES")
    assert cli.json("mine", "loans.csv", "--target", "outcome")["table_name"] == "loans"
    # A file is known by its inode, which no copy keeps. A pipe is known by its bytes.
    piped = CliRunner().invoke(app, "mine - --target outcome --json", input=EXPECTED["files"]["coded.csv"])
    assert json.loads(piped.stdout)["table_name"] == "piped"
    assert plain("SHOW TABLES") == before


def test_a_source_that_the_release_read_is_read_once_more(cli, plain):
    marked = "SELECT count(*) FROM mining._loads WHERE table_name = 'piped' AND version LIKE '%read at 0005'"
    cli("schedule", "run", "whole")
    assert plain(marked) == [(1,)]
    CliRunner().invoke(app, "mine - --target outcome", input=EXPECTED["files"]["coded.csv"])
    assert plain(marked) == [(0,)]


def test_a_schedule_fires_and_a_queued_job_runs_with_their_old_options(cli, cluster):
    # The table was loaded with --missing -999, which holds for these rows too.
    cli("load", "more.csv", "--table", "growing", "--append")
    assert cli.json("sql", "SELECT min(ratio) >= 0 AS is_read FROM growing") == [{"is_read": True}]
    client = cluster.start()
    for name, table, more in (("often", "growing", {"cuts": {"ratio": ["0.6"]}}), ("queued", "loans", {})):
        newer = f"FROM mining.runs WHERE name = '{name}' AND run_id > {RUNS[-1]['run_id']}"
        [run] = eventually(lambda newer=newer: client.sql(newer), 90)
        assert (OPTIONS | more).items() <= json.loads(run["options"]).items()
        assert client.sql(f"SELECT count(*) AS n FROM {table} WHERE {WHERE}") == [{"n": run["n_rows"]}]
    assert client.sql("FROM mining.jobs WHERE schedule = 'often' AND due_at IS NOT NULL AND state = 'done'")


def test_a_stored_schedule_on_whole_numbers_keeps_its_classes(cli, plain):
    with duckdb.connect("roughmine.duckdb") as connection:
        connection.execute("CREATE TABLE grades AS SELECT i / 7 AS x, i // 20 AS grade FROM range(440) t(i)")
        connection.execute(
            "UPDATE mining._schedules SET table_name = 'grades', target = 'grade', row_filter = NULL, "
            """options = '{"target": "grade"}' WHERE name = 'whole'"""
        )
    assert cli.json("schedule", "run", "whole")["target_kind"] == "classes"
    assert cli.json("mine", "grades", "--target", "grade")["target_kind"] == "number"
