"""A command that is interrupted or killed: its status tells the truth, and it leaves no files behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import service
from benchmarks.cluster import ROOT, Cluster, eventually
from service.remote import Server

# The real command. Whoever owns the database waits before a commit that writes while the file `before` exists, and
# after it while `after` does. A real query keeps it busy while `query` does.
PAUSING = """
import os, signal, time
from contextlib import contextmanager
from pathlib import Path
from service import cli
from service.system import stopping
from service.store.database import Database

def pause(name):
    if os.path.exists(name):
        Path("paused").touch()
    while os.path.exists(name):
        time.sleep(0.01)

@contextmanager
def changing_tables(self, real=Database.changing_tables):
    with real(self) as tx:
        yield tx
        is_verb = stopping.current() is stopping.current()
        if is_verb and os.path.exists("query"):
            Path("paused").touch()
            tx.sql("SELECT sum(hash(range)) FROM range(1e15::BIGINT)")
        if is_verb:
            pause("before")
    if is_verb:
        pause("after")

Database.changing_tables = changing_tables
# A test runner in the background hands down an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
cli.main()
"""
APPEND = ("load", "steps.csv", "--table", "t", "--append", "--again")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("served"), [sys.executable, "-c", PAUSING]) as cluster:
        cluster.start_server()
        yield cluster


@pytest.fixture(params=["served", "alone"])
def client(request, monkeypatch, steps):
    if request.param == "served":
        monkeypatch.chdir(request.getfixturevalue("server").folder)
    service.connect().load(steps(), table="t", replace=True)
    yield service.connect()
    for name in ("before", "after", "query"):
        Path(name).unlink(missing_ok=True)


@pytest.fixture
def paused(spawn):
    def start(place, *command):
        Path(place).touch()
        process = spawn("-c", PAUSING, *command)
        eventually(lambda: Path("paused").exists() or process.poll() is not None)
        Path("paused").unlink()
        return process

    return start


def rows(client):
    """Counted by a write, which waits for any that is still under way."""
    return client.load("steps.csv", table="t", append=True, again=True)["rows"] - 90


@pytest.mark.parametrize(
    ("place", "sent", "status"),
    [("before", signal.SIGINT, 130), ("query", signal.SIGTERM, 143), ("query", signal.SIGKILL, -9)],
)
def test_a_load_that_is_stopped_never_commits(client, paused, place, sent, status):
    process = paused(place, *APPEND)
    process.send_signal(sent)
    assert process.wait() == status
    Path(place).unlink()
    assert rows(client) == 90


def test_a_load_that_has_committed_says_so(client, paused):
    process = paused("after", *APPEND)
    process.send_signal(signal.SIGINT)
    Path("after").unlink()
    output, notices = process.communicate()
    assert (process.returncode, rows(client)) == (0, 180)
    assert "180 rows" in output
    assert "too late to stop" in notices


def test_a_load_that_waits_its_turn_can_be_stopped(server, paused, spawn, steps, monkeypatch):
    monkeypatch.chdir(server.folder)
    (client := service.connect()).load(steps(), table="t", replace=True)
    first = paused("before", *APPEND)
    second = spawn("-c", PAUSING, "load", steps("other.csv"), "--table", "t", "--replace")
    assert "Waiting for the server" in next(line for line in second.stderr if "Waiting" in line)
    second.send_signal(signal.SIGINT)
    assert second.wait() == 130
    Path("before").unlink()
    assert (first.wait(), rows(client)) == (0, 180)


def test_ctrl_c_cancels_a_job(server, spawn, steps):
    process = spawn("-c", PAUSING, "mine", steps(), "--target", "class", "--db", server.database)
    eventually(server.client().jobs)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert [job["state"] for job in server.client().jobs()] == ["cancelled"]


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_the_next_command_clears_what_a_dead_one_left(cli, steps, folder, monkeypatch, sent):
    temporary, outputs = folder / "tmp", folder / "outputs"
    for each in (temporary, outputs):
        each.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    cli("load", steps())
    command = [sys.executable, "-m", "service", "predict", "-", "--out", "outputs/scored.csv"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        [copy] = eventually(lambda: list(temporary.glob("*/*/stdin.csv")))
        cli("jobs")
        assert copy.exists()
        assert len(list(outputs.iterdir())) == 1
        process.send_signal(sent)
        process.wait()
    cli("jobs")
    assert [*temporary.iterdir(), *outputs.iterdir()] == []


def test_the_next_command_clears_what_a_dead_server_left(cli, cluster, steps):
    cli("load", steps())
    cluster.start_server()
    Server.find(cluster.url, cluster.database).json("POST", "/uploads?name=left.csv", body=b"a\n1\n")
    cluster.kill(cluster.server)
    cli("jobs")
    assert [*Path().glob(".roughmine-*"), *Path("roughmine.duckdb.spool").iterdir()] == []
