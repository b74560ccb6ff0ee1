"""A table is known by its fingerprint, whatever DuckDB's `hash` becomes."""

from pathlib import Path

import pytest

import service
from service.store import fingerprints
from service.store.database import scratch_database
from service.store.opening import open_database

pytestmark = pytest.mark.usefixtures("one_fold")

# A macro hides the built-in function of its name.
OTHER_HASH = "CREATE MACRO hash(a, b) AS system.main.hash(1, a), (a, b, c) AS system.main.hash(1, a, b)"
RELEASED = "(SELECT i, i / 7 AS share, 'row ' || i AS label FROM range(100) r(i))"
VARIED = (
    *("to_hours(i * 37) - to_days(i::INT)", "repeat('é', abs(i))", "[[i], [], NULL]", "[{a: i, b: 'x'}]"),
    *("md5(i::TEXT)::UUID", "i * -0.0::DOUBLE", "('Ä' || i) COLLATE NOCASE", "('Ä' || i) COLLATE NOACCENT"),
)


def test_every_type_keeps_its_fingerprint_under_another_hash():
    with scratch_database() as database, database.transaction() as tx:
        tx.sql("CREATE TABLE types AS SELECT * EXCLUDE (empty_struct) FROM test_all_types()")
        relations = [f'(SELECT "{name}" FROM types)' for name in tx.columns("types")]
        relations += [f"(SELECT {value} AS v FROM range(-50, 50) r(i))" for value in VARIED]
        relations += ["types", "(FROM types LIMIT 0)", "range(100000)", RELEASED]
        before, one_hash = [fingerprints.digest(tx, relation) for relation in relations], tx.sql("SELECT hash(1, 2)")
        tx.sql(OTHER_HASH)
        assert tx.sql("SELECT hash(1, 2)") != one_hash
        assert [fingerprints.digest(tx, relation) for relation in relations] == before
    assert before[-1] == "d571dee332b4999aa4bd9bbf84d49b24"


@pytest.mark.parametrize(
    "change", ["x = 0 WHERE x = 1", "class = CASE x WHEN 1 THEN 'yes' ELSE 'no' END WHERE x IN (1, 90)"]
)
def test_another_hash_tells_an_unchanged_table_from_a_changed_one(cli, plain, steps, change):
    file = steps()
    cli("mine", file, "--target", "class")
    cli("schedule", "add", "s", "--table", "steps", "--target", "class", "--cron", "0 3 * * *", "--where", "x < 80")
    first = cli.json("schedule", "run", "s")["run_id"]
    plain(OTHER_HASH)
    assert cli("predict", "steps", "--run", 1, "--out", "p.csv").stderr == ""
    assert cli.json("schedule", "run", "s")["run_id"] == first
    assert cli.json("mine", file, "--target", "class", "--beta", 0.1)["table_name"] == "steps"
    assert cli.json("jobs", cli.json("jobs")[-1]["job_id"])[1]["stage"] == "Reused from job 1"
    plain(f"UPDATE steps SET {change}")
    assert "has changed" in cli("rules", "--run", 1).stderr
    assert cli.json("schedule", "run", "s")["run_id"] > first
    assert cli.json("mine", file, "--target", "class")["table_name"] != "steps"


@pytest.mark.parametrize("column", ["i", "rowid"])
def test_an_append_is_hashed_alone_and_can_be_taken_off_again(column):
    with open_database(Path("t.duckdb"), print, write=True, create=True) as database:
        found = []
        for statement in (f"CREATE TABLE t AS SELECT 9 - range AS {column} FROM range(9)", "INSERT INTO t FROM t"):
            with database.transaction() as tx:
                tx.sql(statement)
            with database.transaction() as tx:
                found.append(fingerprints.of_table(tx, "t"))
                assert found[-1] == fingerprints.digest(tx, "t")
        with database.transaction() as tx:
            assert fingerprints.of_first(tx, "t", 9) == (found[0] if column == "i" else None)
            assert fingerprints.of_first(tx, "t", 8) not in found


def test_a_client_hashes_a_table_again_only_after_another_program_wrote(steps, plain, monkeypatch):
    client, notices, hashed, sums = service.connect(), [], [], fingerprints._sums
    monkeypatch.setattr(fingerprints, "_sums", lambda tx, relation: hashed.append(relation) or sums(tx, relation))
    client.load(steps())
    for name in ("one", "two"):
        client.mine("steps", target="class", name=name)
    assert len(hashed) == 1
    assert plain("SELECT count(*) FROM mining._seen_rows") == [(90,)]
    client.notify = notices.append
    client.rules("two")
    plain("UPDATE steps SET x = -1 WHERE x = 5")
    client.rules("two")
    assert ["has changed" in notice for notice in notices] == [True]
