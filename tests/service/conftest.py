"""Every test runs in an empty folder of its own, where commands use the default database."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner

from benchmarks.cluster import Cluster, running_postgresql
from service import embedded
from service.cli import app
from service.store.opening import open_database


class Cli:
    """The command line, run in this process."""

    def __call__(self, *arguments):
        result = self._invoke(arguments)
        assert result.exit_code == 0, result.stderr
        return result

    def json(self, *arguments):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self(*arguments, "--json").stdout, parse_constant=refuse)

    def error(self, *arguments):
        """The message of a command that must fail as a user's mistake does."""
        result = self._invoke(arguments)
        message = result.stderr.partition("Error: ")[2]
        assert result.exit_code == 1
        assert result.stdout == ""
        assert 1 <= len(message.splitlines()) <= 2
        return message

    def _invoke(self, arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for name in (
        "FORCE_COLOR",
        *(f"ROUGHMINE_{name}" for name in ("DB", "URL", "TOKEN", "READ_TOKEN", "BROKER", "CONFIG")),
    ):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def plain():
    """Runs SQL in plain DuckDB, as a user's own tools would."""

    def run(query, db="roughmine.duckdb"):
        with duckdb.connect(db) as connection:
            return connection.execute(query).fetchall()

    return run


@pytest.fixture
def kept_open(monkeypatch):
    """For tests of very many commands, which then share one opening of the database, as they do on a server."""
    with open_database(Path("roughmine.duckdb"), print, write=True, create=True) as database:
        monkeypatch.setattr(embedded, "open_database", lambda *_, **__: nullcontext(database))
        yield database


@pytest.fixture
def write():
    def write(name, *lines):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    return write


@pytest.fixture
def steps(write):
    """Writes x = 1..90, whose class is the second label where x is above the step."""

    def steps(name="steps.csv", at=30, labels=("no", "yes")):
        return write(name, "x,class", *(f"{x},{labels[x > at]}" for x in range(1, 91)))

    return steps


@pytest.fixture
def spawn(pytestconfig):
    """Starts Python in a process of its own, which ends with the test at the latest."""
    started = []

    def spawn(*arguments):
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
        started.append(subprocess.Popen([sys.executable, *arguments], text=True, env=environment, **pipes))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def cluster(folder):
    """Starts nothing by itself. Its processes can be told to misbehave: see faulty.py."""
    with Cluster(folder, [sys.executable, str(Path(__file__).with_name("faulty.py"))]) as cluster:
        yield cluster


@pytest.fixture
def served(cluster):
    """Redis, a server that owns the default database, and one worker. `cli` then goes through that server."""
    cluster.start()
    return cluster


@pytest.fixture(scope="session")
def postgresql(program):
    """The SQLAlchemy URL of a PostgreSQL server on loopback. Tests share it, so each names its tables apart."""
    with running_postgresql(program("initdb")) as url:
        yield url


@pytest.fixture
def check_run(cli):
    """Checks a stored run against plain DuckDB: every rule's counts, and the exported SQL's predictions."""

    def check(run_id):
        exported = cli("export", "--run", run_id, "--format", "sql").stdout
        with duckdb.connect("roughmine.duckdb", read_only=True) as connection:
            query = "SELECT table_name, target, row_filter, n_rows FROM mining.runs WHERE run_id = ?"
            [(table, target, row_filter, n_rows)] = connection.execute(query, [run_id]).fetchall()
            query = "SELECT predicate, decision, strength, support FROM mining.rules WHERE run_id = ?"
            rules = connection.execute(query, [run_id]).fetchall()
            rows = f'"{table}" WHERE {row_filter}'
            assert connection.execute(f"SELECT count(*) FROM {rows}").fetchall() == [(n_rows,)]
            for predicate, decision, *figures in rules:
                counts = f'SELECT count(*), count(*) FILTER ("{target}" = ?) FROM {rows} AND {predicate}'
                assert connection.execute(counts, [decision]).fetchall() == [tuple(figures)], predicate
            by_sql = connection.execute(f'SELECT {exported} FROM "{table}"').fetchall()
        cli("predict", table, "--run", run_id, "--out", "checked.parquet")
        assert duckdb.execute("SELECT prediction FROM 'checked.parquet'").fetchall() == by_sql

    return check
