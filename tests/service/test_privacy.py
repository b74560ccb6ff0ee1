"""Who can read what we write, and where a password can end up."""

import os
import sqlite3
import stat
import traceback
from contextlib import closing, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

import service
from benchmarks.cluster import free_port
from miner import InputError
from service.cli import app

pytestmark = pytest.mark.usefixtures("one_fold")

DATABASE = Path("roughmine.duckdb")
SECRET = "hunter2"
MISTYPED = [
    f"postgresql{slip}user:{SECRET}@127.0.0.1/db"
    for slip in (":/", "//", ":", "/", ";//", ":///", "::/", ": //", ":\\\\", "+://")
] + [
    f"user:{SECRET}@127.0.0.1/db",
    f" postgresql://user:{SECRET}@127.0.0.1/db",
    f"jdbc:postgresql://127.0.0.1/db?password={SECRET}",
    f"postgresql://user:{SECRET}/db",
    f"postgresql:/user:{SECRET}#127.0.0.1/db",
    f"postgresql://user/{SECRET}@127.0.0.1/db",
    f"postgresql://user:a@{SECRET}@127.0.0.1/db",
    f"postgresql://user:a@b/{SECRET}@127.0.0.1/db",
    f"postgresql://user@127.0.0.1/db&password={SECRET}",
    f"postgresql://user{SECRET}@127.0.0.1:PORT/db",
    f"postgresql://user;{SECRET}@127.0.0.1:PORT/db",
    f"host=127.0.0.1 user=user password={SECRET}",
]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    assert os.umask(before) == 0o022


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize(("own", "made"), [(0o600, 0o600), (0o640, 0o640), (0o644, 0o644), (0o400, 0o600)])
def test_outputs_are_no_more_readable_than_the_database(cli, steps, own, made):
    cli("load", steps())
    DATABASE.chmod(own)
    cli("snapshot", "--out", "copy.duckdb")
    assert mode("copy.duckdb") == made


def test_what_is_made_from_a_private_source_is_private(cli, steps):
    steps("secret_1.csv").chmod(0o600)
    with closing(sqlite3.connect("secret.sqlite")) as connection:
        connection.executescript("CREATE TABLE t AS SELECT 1 AS x")
    Path("secret.sqlite").chmod(0o600)
    cli("mine", steps(), "--target", "class")
    for i, source in enumerate(("secret_1.csv", "secret_*.csv", "sqlite:///secret.sqlite", "0.duckdb")):
        chosen = ("--source-table", "t") * source.endswith("duckdb")
        cli("load", source, "--table", "t", "--db", f"{i}.duckdb", *chosen)
        cli("predict", source, "--out", f"{i}.csv", *chosen)
        assert (mode(f"{i}.duckdb"), mode(f"{i}.csv")) == (0o600, 0o600), source
    assert mode(DATABASE) == 0o644


@pytest.mark.parametrize("kept", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(cli, steps, kept):
    cli("load", steps())
    Path("copy.duckdb").touch()
    Path("copy.duckdb").chmod(kept)
    cli("snapshot", "--out", "copy.duckdb")
    assert mode("copy.duckdb") == kept


def test_a_server_keeps_a_private_database_private(cli, cluster, steps):
    cli("load", steps())
    DATABASE.chmod(0o600)
    cluster.start_server()
    client, log = cluster.client(), Path(f"{DATABASE}.wal")
    # The server soon folds its log into the file.
    modes = set()
    while not modes:
        client.load("steps.csv", append=True, again=True)
        with suppress(FileNotFoundError):
            modes.add(mode(log))
    client.snapshot(out="copy.duckdb")
    assert modes | {mode("copy.duckdb")} == {0o600}
    assert {mode(folder) for folder in Path().iterdir() if folder.is_dir()} == {0o700}


@pytest.mark.parametrize("url", MISTYPED)
def test_a_mistyped_url_is_never_repeated(cli, url):
    url = url.replace("PORT", str(free_port()))
    for command in (("load", url), ("mine", url, "--target", "y"), ("predict", url, "--into", "t")):
        assert SECRET not in cli.error(*command)
    with pytest.raises(InputError) as raised:
        service.connect().load(url)
    assert SECRET not in "".join(traceback.format_exception(raised.value))
    assert list(Path().iterdir()) == []


def test_a_url_in_the_wrong_place_is_never_repeated(cli, steps):
    for url in (f"postgresql://user:{SECRET}@127.0.0.1/db", f"postgresql:/user:{SECRET}@127.0.0.1"):
        for command in (
            ("load", steps(), "--db", url),
            ("load", steps(), "--table", url),
            ("serve", "--db", url),
            ("serve", "--snapshot-dir", url),
            ("serve", "--broker", url),
            ("snapshot", "--out", url),
            ("schedule", "add", "daily", "--table", url, "--target", "y", "--cron", "0 3 * * *"),
        ):
            assert SECRET not in cli.error(*command), command
    for url in (f"http://user:{SECRET}", f"http://:{SECRET}@127.0.0.1", f"http://127.0.0.1:1/{SECRET}@127.0.0.1"):
        assert SECRET not in cli.error("jobs", "--url", url)
        assert SECRET not in cli.error("worker", "--check", "--url", url)
    assert "Redis URL" in cli.error("serve", "--broker", f"redis://:1#{SECRET}@127.0.0.1")


def test_a_url_that_the_command_line_cannot_place_is_never_repeated():
    url = f"postgresql:/user:{SECRET}@127.0.0.1/db"
    for before in ("", "schedule", "jobs", "load a.csv", "jobs --url", "worker --check --db"):
        result = CliRunner().invoke(app, [*before.split(), url])
        assert result.exit_code
        assert SECRET not in result.output, before


def test_odd_names_are_not_taken_for_urls(cli, steps):
    file = steps("me:at@work/10:30@home.csv")
    assert cli.json("load", file, "--db", "me:at@work/new.duckdb", "--table", "me@work")["rows"] == 90
    assert cli.json("mine", "me@work", "--target", "class", "--name", "ci:v2@eu", "--db", "me:at@work/new.duckdb")
    assert "no file 'data/x@y.csv'" in cli.error("load", "data/x@y.csv")
