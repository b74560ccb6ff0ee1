"""A schedule sends only what has changed, and leaves its target as a whole copy would."""

import sqlite3
from contextlib import closing
from pathlib import Path

import service
from service.outputs import publishing


def lite(file, statement):
    with closing(sqlite3.connect(file, autocommit=True)) as connection:
        return connection.execute(statement).fetchall()


def test_only_changes_are_sent(monkeypatch, steps):
    def run(at):
        Path("rules.txt").write_text(f"IF x > {at} THEN class = yes")
        return client.import_rules("rules.txt", table="t", target="class", name="n")["run_id"]

    def require_whole_copy():
        # These two tell when they were published.
        names = client.publish("sqlite:///whole.sqlite")["tables"].keys() - {"mining_scoring", "mining_schedules"}
        for query in (f"SELECT * FROM {name}" for name in names):
            assert sorted(map(repr, lite("bi.sqlite", query))) == sorted(map(repr, lite("whole.sqlite", query)))

    monkeypatch.setattr(publishing, "_PART_BITS", 0)
    Path("roughmine.toml").write_text('targets.bi.url = "sqlite:///bi.sqlite"')
    monkeypatch.setenv("ROUGHMINE_CONFIG", str(Path("roughmine.toml").resolve()))
    client = service.connect()
    client.load(steps(), table="t")
    runs = [run(40), run(50), run(60)]
    client.schedule_discretise("d", table="t", target="class", cron="0 3 1 1 *", publish="bi")
    client.promote(runs[0])
    lite("bi.sqlite", "CREATE TABLE sent (run_id)")
    lite("bi.sqlite", "CREATE TRIGGER t AFTER INSERT ON mining_rules BEGIN INSERT INTO sent VALUES (new.run_id); END")

    client.prune(keep=1)
    latest = run(70)
    lite("bi.sqlite", "DELETE FROM mining_attributes")
    lite("bi.sqlite", "DROP TABLE mining_conditions")
    client.promote(latest)
    assert lite("bi.sqlite", "SELECT DISTINCT run_id FROM sent") == [(latest,)]
    assert lite("bi.sqlite", "SELECT run_id FROM mining_runs ORDER BY 1") == [(runs[0],), (runs[2],), (latest,)]
    require_whole_copy()

    lite("bi.sqlite", "UPDATE mining_rules SET text = 'changed by hand'")
    client.publish("bi")
    require_whole_copy()
