"""Each failure that is told by its text is brought about, so that a DuckDB with other words is noticed."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Timer

import duckdb
import pytest

from service.errors import FaultError
from service.store.database import scratch_database
from service.store.symptoms import Symptom, json_row

NOISE = "SELECT hash(range) AS h FROM range(50000)"


def symptoms(connection, statement):
    with pytest.raises((duckdb.Error, RuntimeError)) as raised:
        connection.execute(statement)
    return {symptom for symptom in Symptom if symptom.shows_in(raised.value)}


@pytest.fixture
def connection(folder):
    with duckdb.connect(config={"threads": 1, "temp_directory": str(folder / "spill")}) as connection:
        yield connection.execute("ATTACH 'a.duckdb'; USE a")


@pytest.fixture
def database():
    with scratch_database() as database:
        database.attach(Path("c.duckdb"), write=True)
        yield database


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_file_that_another_program_has_open(connection):
    code = "import duckdb; held = duckdb.connect('b.duckdb'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert symptoms(connection, "ATTACH 'b.duckdb'") == {Symptom.LOCKED}
        other.communicate(b"\n")


def test_no_room_for_a_file(connection):
    with files_limited_to(1000):
        found = [symptoms(connection, each) for each in ("ATTACH 'b.duckdb'", f"COPY ({NOISE}) TO 'b.csv'")]
    assert found == [{Symptom.CANNOT_WRITE}] * 2


def test_no_room_for_a_commit_is_a_fault_whatever_duckdb_says(database):
    with files_limited_to(1000), pytest.raises(FaultError, match="Nothing was stored"), database.transaction() as tx:
        tx.sql(f"CREATE TABLE t AS {NOISE}")


def test_no_room_for_the_checkpoint_after_a_commit(database):
    for statement in (f"CREATE TABLE t AS {NOISE}", "CHECKPOINT", f"INSERT INTO t {NOISE}"):
        with database.transaction() as tx:
            tx.sql(statement)
    with files_limited_to(Path("c.duckdb").stat().st_size):
        with database.transaction() as tx:
            tx.sql("SET checkpoint_threshold = '1KB'; INSERT INTO t VALUES (1)")
        with pytest.raises(FaultError, match="recovering"), database.transaction() as tx:
            tx.sql("FROM t")
    database.reopen()
    with database.transaction() as tx:
        assert tx.sql("SELECT count(*) FROM t") == [(100_001,)]


@pytest.mark.parametrize("content", ['{"a": 1}\n{"a": x}\n{"a": 1}', '[{"a": 1},\n{"a": x},\n{"a": 1}]'])
def test_the_row_of_a_json_error(connection, content):
    Path("t.json").write_text(content)
    with pytest.raises(duckdb.Error) as raised:
        connection.execute("FROM read_json('t.json', records = true)")
    assert json_row(str(raised.value)) == 2


def test_ctrl_c(connection):
    Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    assert symptoms(connection, "SELECT sum(hash(range)) FROM range(1e15::BIGINT)") == {Symptom.CTRL_C}
