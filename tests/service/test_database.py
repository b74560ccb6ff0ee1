import json
import shutil
from pathlib import Path

import duckdb
import pytest

from migrations import new_store
from service.store import migrate, records, schema
from service.store.database import scratch_database

pytestmark = pytest.mark.usefixtures("one_fold")

COLUMNS = """
    SELECT table_name, column_name, data_type, is_nullable FROM duckdb_columns() JOIN duckdb_tables()
    USING (table_oid, table_name, schema_name)
    WHERE schema_name = 'mining' ORDER BY table_name, column_index"""
SEQUENCES = "SELECT schema_name, sequence_name FROM duckdb_sequences() ORDER BY ALL"


def test_migrations_give_the_declared_schema():
    def built_by(build):
        with scratch_database() as database, database.transaction() as tx:
            tx.sql("CREATE SCHEMA mining")
            build(tx)
            return [row for row in tx.sql(COLUMNS) if row[0] != migrate.VERSION_TABLE], tx.sql(SEQUENCES)

    def declare(tx):
        records.Job.table.metadata.create_all(tx.connection, checkfirst=False)

    columns, sequences = built_by(migrate.upgrade)
    of_analyses = {row[0] for row in columns if row[1] == "analysis_id"} - {"_analyses", "_jobs"}
    of_frames = {*of_analyses, "_conditions", "_cuts", "_reducts", "_attributes", "_segments", "_points", "_curves"}
    columns = [row for row in columns if row[0] not in of_frames]
    assert {f"mining.{row[0]}" for row in columns} == set(schema.metadata.tables)
    assert (columns, sequences) == built_by(declare)


def test_a_new_store_is_what_the_migrations_make():
    def made_by(make):
        with scratch_database() as database, database.transaction() as tx:
            make(tx)
            columns = "SELECT table_name, column_index, column_name, data_type FROM duckdb_columns()"
            return (
                new_store.statements(tx),
                sorted(tx.sql(f"{columns} WHERE schema_name = 'mining'")),
                tx.sql(SEQUENCES),
            )

    (migrated, *catalog), (_, *made) = made_by(migrate.upgrade), made_by(migrate.bring_up_to_date)
    assert (migrate.FOLDER / "new_store.sql").read_text() == migrated, "Run: python -m migrations.new_store"
    assert made == catalog


def test_the_last_file_names_the_head_revision():
    with scratch_database() as database, database.transaction() as tx:
        migrate.upgrade(tx)
        assert migrate.revision(tx) == migrate.known_revisions()[-1]


def test_an_older_database_is_migrated_even_by_a_reader(cli, steps, monkeypatch, folder):
    cli("load", steps())
    newer = shutil.copytree(migrate.FOLDER, folder / "migrations")
    (newer / "versions/9000_note.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9000', '{migrate.known_revisions()[-1]}'\n"
        "def upgrade(): op.execute('CREATE VIEW mining.note AS SELECT 7 AS n')\n"
    )
    monkeypatch.setattr(migrate, "FOLDER", newer)
    assert cli.json("sql", "SELECT n, count(*) AS rows FROM mining.note, steps GROUP BY n") == [{"n": 7, "rows": 90}]


def test_a_database_of_the_first_revision_opens_whole(cli, plain, steps):
    mined = cli.json("mine", steps(), "--target", "class", "--db", "new.duckdb")
    with scratch_database() as database:
        database.attach(Path("roughmine.duckdb"), write=True)
        with database.transaction() as tx:
            migrate.upgrade(tx, "0001")
            tx.sql("ATTACH 'new.duckdb' AS new (READ_ONLY); CREATE TABLE steps AS FROM new.steps")
            tx.sql("SELECT nextval('mining._run_ids')")
            for table in ("_runs", "_rules", "_conditions", "_cuts", "_reducts", "_attributes"):
                columns = ", ".join(tx.columns(f"mining.{table}"))
                tx.sql(f"INSERT INTO mining.{table} SELECT {columns} FROM new.mining.{table}")
    assert cli.json("rules") == mined["rules"]
    assert cli.json("predict", "steps", "--into", "scored")["rows"] == 90
    assert cli.json("mine", "steps", "--target", "class")["run_id"] == 2
    assert {change["change"] for change in cli.json("diff")["changes"]} == {"kept"}


def test_a_newer_database_is_refused_untouched(cli, plain, steps):
    cli("load", steps())
    # The change stays in the log, which opening for writing would fold into the file.
    plain("PRAGMA disable_checkpoint_on_shutdown; UPDATE mining._roughmine_version SET version_num = '9999'")
    files = [Path("roughmine.duckdb"), Path("roughmine.duckdb.wal")]
    before = [file.read_bytes() for file in files]
    for command in (["rules"], ["load", "steps.csv", "--replace"], ["mine", "steps", "--target", "class"]):
        assert "newer release" in cli.error(*command)
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize("command", [["rules"], ["sql", "SELECT 1"], ["export"], ["mine", "t", "--target", "c"]])
def test_a_missing_database_is_not_created(cli, folder, command):
    assert "no database" in cli.error(*command)
    assert list(folder.iterdir()) == []


def test_reading_a_user_s_database_adds_nothing_to_it(cli, plain):
    plain("CREATE TABLE t AS SELECT range AS x, x > 30 AS class FROM range(90)")
    before = Path("roughmine.duckdb").read_bytes()
    assert cli.json("sql", "SELECT count(*) AS n FROM t") == [{"n": 90}]
    assert cli.json("jobs") == cli.json("schedule", "list") == []
    assert "no run yet" in cli.error("rules")
    assert Path("roughmine.duckdb").read_bytes() == before


def test_a_user_s_own_alembic_table_and_mining_schema_stay(cli, plain, steps):
    plain(
        "CREATE TABLE alembic_version AS SELECT 'abc' AS version_num; CREATE TABLE _rules AS SELECT 1;"
        "CREATE SCHEMA mining; CREATE TABLE mining.shafts AS SELECT 5 AS depth"
    )
    run = cli.json("mine", steps(), "--target", "class")
    assert plain("FROM alembic_version, mining.shafts") == [("abc", 5)]
    assert cli.json("sql", "FROM mining.rules") == run["rules"]


def test_a_clash_in_the_mining_schema_changes_nothing(cli, plain, steps):
    plain("CREATE SCHEMA mining; CREATE TABLE mining.rules AS SELECT 'wear a helmet' AS rule")
    assert '"rules" already exists' in cli.error("load", steps())
    assert plain("SELECT table_name FROM duckdb_tables()") == [("rules",)]


def test_views_work_under_any_file_name(cli, plain, steps):
    run = cli.json("--db", "mining.duckdb", "mine", steps(), "--target", "class")
    assert cli.json("sql", "FROM mining.rules", "--db", "mining.duckdb") == run["rules"]
    assert plain("SELECT count(*) FROM mining.mining.latest_rules", "mining.duckdb") == [(len(run["rules"]),)]
    shutil.copy("mining.duckdb", "other.db")
    for view in ("runs", "rules", "latest_rules", "conditions", "cuts", "reducts", "attributes"):
        assert plain(f"SELECT DISTINCT run_id FROM mining.{view}", "other.db") == [(1,)]


def test_new_files_suit_older_duckdb_clients(cli, plain, steps):
    cli("load", steps())
    query = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'roughmine'"
    assert plain(query) == [("v1.5.0+",)]


def test_the_option_outranks_the_environment(cli, steps, monkeypatch, folder):
    monkeypatch.setenv("ROUGHMINE_DB", "from_env.duckdb")
    cli("load", steps())
    cli("--db", "before.duckdb", "load", "steps.csv")
    cli("load", "steps.csv", "--db", "it's after.duckdb")
    assert {file.stem for file in folder.glob("*.duckdb")} == {"from_env", "before", "it's after"}


def test_what_is_not_a_database_is_left_alone(cli, steps):
    content = steps("other.csv").read_bytes()
    assert "Cannot open the database" in cli.error("load", steps(), "--db", "other.csv")
    assert "folder that exists" in cli.error("load", "steps.csv", "--db", "nowhere/x.duckdb")
    assert Path("other.csv").read_bytes() == content


def test_a_database_open_in_another_program(cli, steps, spawn):
    cli("load", steps())
    with duckdb.connect("roughmine.duckdb"):
        _, errors = spawn("-m", "service", "rules").communicate()
    assert errors.startswith("Error: Another program has")


@pytest.mark.skipif("not hasattr(os, 'sched_setaffinity')", reason="limits the cores as Linux does")
def test_the_limits_of_the_machine_are_respected(cli, steps, spawn, monkeypatch):
    cli("load", steps())
    # DuckDB reads a batch system's limit where it reads a container's, and this one needs no privileges.
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    monkeypatch.delenv("ROUGHMINE_MEMORY", raising=False)
    script = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import service.__main__"
    query = (
        "SELECT current_setting('threads') AS cores, parse_formatted_bytes(current_setting('memory_limit')) AS bytes"
    )
    [limits] = json.loads(spawn("-c", script, "sql", query, "--json").communicate()[0])
    assert limits == {"cores": 1, "bytes": pytest.approx(500e6, rel=0.1)}
