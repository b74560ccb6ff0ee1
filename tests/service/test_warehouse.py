"""Schedules that refresh, score and publish, with a real PostgreSQL that is also down, slow and failing halfway."""

import json
import secrets
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import polars as pl
import psycopg
import pytest
import sqlalchemy as sa

import service
from benchmarks.cluster import eventually, free_port
from miner import InputError
from service.files import connections, gathering, marks, other_databases

pytestmark = pytest.mark.usefixtures("one_fold")

TIMED = {"table": "loans", "target": "y", "cron": "0 3 1 1 *"}
YEARLY = TIMED | {"preset": "short", "fresh": True}
ROWS = "SELECT i AS id, DATE '2024-01-01' + i / 100 AS day, i * 37 % 100 AS x, (i * 37 % 100 > 50)::int AS y"


class Warehouse:
    """A database of its own in the shared PostgreSQL. Calling it runs a statement."""

    def __init__(self, url):
        self.url, self.password = url.render_as_string(hide_password=False), url.password
        self.connection = psycopg.connect(self.url, autocommit=True)

    def __call__(self, statement):
        cursor = self.connection.execute(statement)
        return cursor.fetchall() if cursor.description else None

    def add(self, first, last):
        self(f"INSERT INTO loans {ROWS} FROM generate_series({first}, {last}) i")


@pytest.fixture
def pg(postgresql, monkeypatch):
    shared, name = sa.make_url(postgresql).set(drivername="postgresql"), f"bank_{secrets.token_hex(4)}"
    with closing((admin := Warehouse(shared)).connection):
        admin(f"CREATE DATABASE {name}")
    pg = Warehouse(shared.set(database=name))
    pg("CREATE TABLE loans (id int, day date, x numeric, y int)")
    pg.add(0, 249)
    urls = {"pg": pg.url, "down": pg.url.replace(f":{shared.port}/", f":{free_port()}/")}
    urls |= {"locked": pg.url.replace(pg.password, f"{pg.password}0")}
    configure(monkeypatch, **urls)
    with pg.connection:
        yield pg


def configure(monkeypatch, **urls):
    sections = (f'[{kind}.{name}]\nurl = "{url}"\n' for name, url in urls.items() for kind in ("sources", "targets"))
    Path("roughmine.toml").write_text("".join(sections))
    monkeypatch.setenv("ROUGHMINE_CONFIG", str(Path("roughmine.toml").resolve()))


def lite(statement, file="bank.sqlite"):
    with closing(sqlite3.connect(file, autocommit=True)) as connection:
        return connection.execute(statement).fetchall()


def held(client, table="loans"):
    return [tuple(row.values()) for row in client.sql(f"SELECT id, x::DOUBLE, y FROM {table} ORDER BY ALL")]


@pytest.mark.parametrize("key", [[], ["id"]])
def test_ties_at_the_mark_are_neither_lost_nor_doubled(pg, monkeypatch, key):
    monkeypatch.setattr(marks, "_LATEST_ROWS", 10)
    client = service.connect(notify=(notices := []).append)
    client.schedule_discretise("n", **TIMED, refresh="pg", since="day", key=key, ignore=["id", "day"])
    for change in (
        "SELECT 1",
        f"INSERT INTO loans {ROWS} FROM generate_series(250, 349) i",
        "INSERT INTO loans VALUES (900, NULL, 1, 0)",
        "UPDATE loans SET y = NULL WHERE id = 349" if key else "INSERT INTO loans SELECT * FROM loans WHERE id > 347",
        "UPDATE loans SET x = 2.25 WHERE id = 340",
    ):
        pg(change)
        analysis_id = client.schedule_run("n")["analysis_id"]
        assert held(client) == pg("SELECT id, x, y FROM loans ORDER BY 1, 2, 3")
    assert "Refreshed 'loans' from source 'pg': 100 rows added." in notices
    # Rows before the mark are not asked for.
    pg("UPDATE loans SET x = -1 WHERE id = 0")
    assert client.schedule_run("n")["analysis_id"] == analysis_id
    pg("DELETE FROM loans")
    assert client.schedule_run("n")["analysis_id"] == analysis_id


def test_a_source_that_is_down_slow_or_fails_halfway_changes_nothing(pg, monkeypatch):
    client = service.connect()
    client.schedule_discretise("n", **TIMED, refresh="pg", since="id")
    client.schedule_run("n")
    before = held(client)
    pg.add(250, 60_000)
    pg("CREATE VIEW cut AS SELECT * FROM loans WHERE id < 59000 OR pg_terminate_backend(pg_backend_pid())")
    pg("CREATE VIEW slow AS SELECT * FROM loans WHERE id < 300 OR pg_sleep(5) IS NULL")
    pg("CREATE VIEW narrow AS SELECT id, y FROM loans WHERE id < 300")
    for source, table, cause in (
        ("down", "loans", "refused"),
        ("locked", "loans", "authentication failed"),
        ("pg", "cut", "terminating|lost"),
        ("pg", "narrow", "lacks"),
        ("pg", "lons", "nearest is 'loans'"),
        ("pg", "slow", "did not answer"),
    ):
        monkeypatch.setattr(connections, "_SILENT_SECONDS", 1 if table == "slow" else 60)
        client.schedule_discretise("n", **TIMED, refresh=source, source_table=table, since="id", replace=True)
        with pytest.raises(InputError, match=cause) as refusal:
            client.schedule_run("n")
        assert pg.password not in str(refusal.value) and "bank_" not in str(refusal.value)
        assert held(client) == before


def test_any_text_comes_through_copy(pg, monkeypatch, folder):
    monkeypatch.setattr(other_databases, "_BATCH_CELLS", 2)
    texts = ["\ufeffa", None, "", 'b,"c"\r\n\nd', None, None, "\\.", "NULL", "é" * 2_000_000]
    pg('CREATE TABLE odd ("5%:x" text)')
    pg.connection.cursor().executemany("INSERT INTO odd VALUES (%s)", [[text] for text in texts])
    path, _ = gathering.from_url(pg.url, "odd", folder)
    assert pl.read_parquet(path).to_dict(as_series=False) == {"5%:x": texts}


def test_sqlite_as_a_source_and_scores_of_new_rows(monkeypatch, cli):
    def add(first, last, kind="iif(i % 4, 'rent', 'own')"):
        numbers = f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last})"
        lite(f"{numbers} INSERT INTO loans SELECT i, datetime(1.7e9 + i, 'auto'), {kind}, i % 4 = 0 FROM n")

    def scores():
        return [
            tuple(row.values()) for row in client.sql("SELECT scored_by_run, count(*) FROM s GROUP BY 1 ORDER BY 1")
        ]

    configure(monkeypatch, bank="sqlite:///bank.sqlite")
    lite("CREATE TABLE loans (id INTEGER, at TEXT, home TEXT, y INTEGER)")
    add(1, 200)
    client = service.connect()
    client.schedule_add("n", **YEARLY, refresh="bank", since="at", key="id", score_into="s", ignore=["id", "at"])
    client.promote(live := client.schedule_run("n")["run_id"])
    add(201, 240)
    lite("UPDATE loans SET y = NULL WHERE id > 200")
    client.schedule_run("n")
    assert scores() == [(live, 240)]
    # A late outcome is no reason to score again, and another home is.
    lite("UPDATE loans SET y = id % 4 = 0, home = iif(id = 239, 'own', home)")
    client.schedule_run("n")
    assert scores() == [(live, 241)]
    assert client.sql("SELECT prediction FROM s WHERE id = 239") == [{"prediction": 0}, {"prediction": 1}]
    add(241, 340, "'RENTED'")
    assert "'home'" in cli.error("schedule", "run", "n")
    assert scores() == [(live, 241)]
    with pytest.raises(InputError, match="holds no schedule's scores"):
        client.schedule_add("other", **YEARLY | {"table": "s"}, score_into="loans")


def test_each_file_of_a_pattern_is_taken_once(monkeypatch, write, cli, folder):
    def day(name, first, last, header="id,x,y", step=50):
        write(f"in/{name}.csv", header, *(f"{i},{i % 100},{int(i % 100 > step)}" for i in range(first, last)))

    configure(monkeypatch, drop="in/*.csv")
    client = service.connect()
    client.schedule_discretise("n", **TIMED, refresh="drop")
    assert "No file matches" in cli.error("schedule", "run", "n")
    day("b", 0, 100)
    client.schedule_run("n")
    day("a", 100, 150)
    day("copy", 0, 100)
    day("c", 150, 200, header="id,z,y")
    error = cli.error("schedule", "run", "n")
    assert "c.csv" in error and str(folder) not in error
    day("c", 150, 200)
    for _ in range(2):
        client.schedule_run("n")
        assert [row[0] for row in held(client)] == list(range(200))
    day("c", 150, 210, step=70)
    assert "c.csv has changed" in cli.error("schedule", "run", "n")
    client.schedule_discretise("n", **TIMED, refresh="drop", key="id", replace=True)
    client.schedule_run("n")
    assert held(client) == [(i, i % 100, i % 100 > (50 if i < 150 else 70)) for i in range(210)]


def test_publishing_is_all_or_nothing(pg, cli, monkeypatch):
    def state():
        return pg("SELECT (SELECT count(*) FROM mining.runs), (SELECT run_id FROM mining.scoring)")

    client = service.connect()
    client.load(pg.url, table="loans")
    first = client.mine("loans", target="y", name="n", preset="segments")["run_id"]
    client.audit("loans", target="y")
    counts = cli.json("publish", pg.url)["tables"]
    views = client.sql("""
        SELECT table_name, bool_or(column_name = 'row_id') AS of_rows FROM duckdb_columns()
        WHERE schema_name = 'mining' AND table_name NOT LIKE '\\_%' ESCAPE '\\' GROUP BY 1""")
    assert counts.keys() == {"mining.scoring", *(f"mining.{v['table_name']}" for v in views if not v["of_rows"])}
    assert all(pg(f"SELECT count(*) FROM {name}") == [(rows,)] for name, rows in counts.items())
    [(prediction, probability)] = pg("SELECT prediction_sql, probability_sql FROM mining.scoring")
    client.predict("loans", into="p")
    expected = [tuple(row.values()) for row in client.sql("SELECT prediction, probability FROM p ORDER BY id")]
    assert pg(f"SELECT {prediction}, ({probability})::float FROM loans ORDER BY id") == expected

    pg("CREATE VIEW dashboard AS SELECT * FROM mining.live_rules")
    second = client.mine("loans", target="y", name="n", preset="short")["run_id"]
    assert "refused" in cli.error("publish", "down")
    for action, cause in (
        ("RAISE 'full'", "full"),
        ("PERFORM pg_terminate_backend(pg_backend_pid())", "terminating|lost"),
        ("PERFORM pg_sleep(2)", "did not answer"),
    ):
        pg(f"CREATE OR REPLACE FUNCTION f() RETURNS trigger AS $$BEGIN {action}; RETURN NULL; END$$ LANGUAGE plpgsql")
        pg("CREATE OR REPLACE TRIGGER last AFTER INSERT ON mining.scoring EXECUTE FUNCTION f()")
        with monkeypatch.context() as patch, pytest.raises(InputError, match=cause):
            patch.setattr(connections, "_SILENT_SECONDS", 1 if "sleep" in action else 60)
            client.publish("pg")
        assert state() == [(1, first)]
    pg("DROP TRIGGER last ON mining.scoring; ALTER TABLE mining.segments RENAME TO earlier")
    pg("CREATE TABLE mining.segments AS SELECT 1 AS own")
    assert "mining.segments that roughmine did not make" in cli.error("publish", "pg")
    assert (state(), pg("TABLE mining.segments")) == ([(1, first)], [(1,)])
    pg("DROP TABLE mining.segments")
    client.publish("pg")
    assert (state(), pg("SELECT DISTINCT run_id FROM dashboard")) == ([(2, second)], [(second,)])


def test_publishing_to_sqlite_follows_decisions(monkeypatch, cli, steps):
    configure(monkeypatch, bi="sqlite:///bank.sqlite")
    client, live = service.connect(), "SELECT DISTINCT run_id FROM mining_live_rules"
    client.load(steps(), table="loans")
    client.schedule_add("n", **YEARLY | {"target": "class"}, publish="bi")
    client.promote(first := client.schedule_run("n")["run_id"])
    client.load(steps(at=60), table="loans", replace=True)
    second = client.schedule_run("n")["run_id"]
    assert (lite(live), lite("SELECT count(*) FROM mining_runs")) == ([(first,)], [(2,)])
    client.promote(second)
    assert lite(live) == [(second,)]
    client.rollback("n")
    [(expression,)] = lite("SELECT prediction_sql FROM mining_scoring")
    assert lite(f"SELECT {expression} FROM (SELECT 45 AS x)") == [("yes",)]

    lite("CREATE TABLE Mining_Rules (own)", "other.sqlite")
    assert "did not make" in cli.error("publish", "sqlite:///other.sqlite")
    assert lite("SELECT name FROM sqlite_master", "other.sqlite") == [("Mining_Rules",)]
    assert "sqlite:///FILE" in cli.error("publish", "other.sqlite")
    assert "own database" in cli.error("publish", "sqlite:///roughmine.duckdb")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "[postgresql]" in cli.error("publish", f"postgresql://ann@127.0.0.1:{free_port()}/bank")


def test_a_server_refreshes_scores_and_publishes(pg, cluster, steps):
    def published():
        return pg("SELECT run_id FROM mining.scoring")

    def latest():
        with duckdb.connect("copies/latest.duckdb", read_only=True) as connection:
            return connection.execute("SELECT run_id FROM mining.live_runs").fetchall()

    options = ("--snapshot-dir", "copies")
    client = cluster.start(*options)
    for refused in (lambda: client.publish(pg.url), lambda: client.schedule_add("n", **YEARLY, refresh=pg.url)):
        with pytest.raises(InputError, match="never as a URL"):
            refused()
    client.schedule_add("n", **YEARLY, refresh="pg", since="id", score_into="scores", publish="pg")
    client.promote(first := client.schedule_run("n")["run_id"])

    # A source that hangs holds up nothing else, and its job can be cancelled or outlast the server.
    pg.add(250, 299)
    with pg.connection.transaction():
        pg("LOCK loans")
        for is_killed in (False, True):
            job = client.schedule_run("n", detach=True)["job_id"]
            eventually(lambda: pg("SELECT 1 FROM pg_locks WHERE NOT granted"))
            client.load(steps(), table="other", replace=True)
            cluster.kill(cluster.server) if is_killed else client.cancel(job)
    cluster.start_server(*options)
    second = client.wait(job)["run_id"]
    assert held(client) == held(client, "scores") == pg("SELECT id, x, y FROM loans ORDER BY 1")
    assert published() == [(first,)]

    # What a target has missed, it gets once it is mended.
    pg("ALTER TABLE mining.scoring ADD CONSTRAINT broken CHECK (run_id < 0) NOT VALID")
    client.promote(second)
    eventually(lambda: client.schedule_list()[0]["publish_error"])
    pg("ALTER TABLE mining.scoring DROP CONSTRAINT broken")
    eventually(lambda: published() == [(second,)])
    eventually(lambda: Path("copies/latest.duckdb").exists() and latest() == [(second,)])

    client.schedule_add("locked", **YEARLY, refresh="locked")
    with pytest.raises(InputError, match="authentication failed"):
        client.schedule_run("locked")
    assert [each["event"] for each in client.sql("FROM mining.alerts")] == ["publish_failed", "job_failed"]
    assert client.publish("pg")["tables"]["mining.alerts"] == 2
    tables = client.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'mining'")
    stored = json.dumps([client.sql(f"FROM mining.{each['table_name']}") for each in tables])
    assert pg.password not in stored + "".join(log.read_text() for log in cluster.logs.values())
