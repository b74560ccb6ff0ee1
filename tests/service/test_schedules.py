"""Schedules under a clock that the test sets, and once under a real server. Then drift, and pruning."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import polars as pl
import pytest

import service
from benchmarks.cluster import eventually
from service.jobs import schedules
from service.jobs.running import run_job
from service.jobs.store import Jobs
from service.store.opening import open_database

pytestmark = pytest.mark.usefixtures("one_fold")

ADD = ("schedule", "add", "nightly", "--table", "steps", "--target", "class")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture(autouse=True)
def table(folder, cli, steps):
    cli("load", steps())


@contextmanager
def owner():
    with open_database(Path("roughmine.duckdb"), print, write=True) as database:
        yield Jobs(database)


def tick(*moments, run=True):
    """Fire at each moment, as a server that has just started. Gives the jobs' due times."""
    with owner() as jobs:
        fired = []
        for now in moments:
            for job_id in schedules.fire(jobs, now):
                fired.append(job_id)
                if run:
                    run_job(jobs, job_id)
        with jobs.database.transaction() as tx:
            return [due for (due,) in tx.sql("SELECT due_at FROM mining.jobs WHERE job_id IN ?::INT[]", fired)]


def test_each_due_time_fires_once_across_restarts_and_clock_changes(cli):
    assert "only while" in cli(*ADD, "--cron", "0 3 * * *").stderr
    assert tick(at("2020-01-01 02:59")) == []
    assert tick(at("2020-01-01 03:00"), at("2020-01-01 03:00:01")) == [at("2020-01-01 03:00")]
    assert tick(at("2020-01-01 03:01")) == []
    # After downtime, once.
    assert tick(at("2020-01-09 04:00"), at("2020-01-09 04:01")) == [at("2020-01-09 03:00")]
    # The clock is put back past that time, and then jumps years ahead by mistake.
    assert tick(at("2020-01-09 02:00"), at("2020-01-09 03:00:30"), at("2020-01-09 04:00")) == []
    assert tick(at("2025-01-01 12:00"), at("2020-01-09 05:00"), at("2020-01-10 03:00")) == [
        at("2025-01-01 03:00"),
        at("2020-01-10 03:00"),
    ]


@pytest.mark.parametrize("seconds", ["", "0 ", "45 "])
@pytest.mark.parametrize(("cron", "day"), [("30 2 * * *", "2024-03-10"), ("30 1 * * *", "2024-11-03")])
def test_a_time_that_summer_time_skips_or_repeats_fires_once(cli, seconds, cron, day):
    cli(*ADD, "--cron", seconds + cron, "--timezone", "America/New_York")
    fired = tick(*(at(day) + timedelta(minutes=20 * step) for step in range(3 * 36)))
    days = [due.astimezone(ZoneInfo("America/New_York")).date() - at(day).date() for due in fired]
    assert days == [timedelta(0), timedelta(1)]
    assert {due.second for due in fired} == {int(seconds or 0)}


def test_several_times_in_a_minute_fire_in_turn(cli):
    cli(*ADD, "--cron", "10,40 30 2 * * *", "--timezone", "Europe/Paris")
    fired = tick(*(at("2024-03-31 00:59:50") + timedelta(seconds=10 * step) for step in range(12)))
    assert fired == [at("2024-03-31 01:00:10"), at("2024-03-31 01:00:40")]


def test_a_restart_in_the_repeated_hour_fires_once(cli):
    cli(*ADD, "--cron", "30 1 * * *", "--timezone", "America/New_York")
    fired = tick(*map(at, ("2024-11-03 04:00", "2024-11-03 06:15", "2024-11-03 06:31", "2024-11-03 09:00")))
    assert fired == [at("2024-11-03 05:30")]


def test_runs_do_not_overlap_and_an_unchanged_table_is_not_mined_again(cli, steps, plain):
    cli(*ADD, "--cron", "* * * * *", "--max-length", 1)
    start = at("2020-01-01 00:00:30")
    minutes = [start + timedelta(minutes=i) for i in range(9)]
    assert len(tick(*minutes[:4], run=False)) == 1
    with owner() as jobs:
        run_job(jobs, 1)
    assert tick(minutes[4]) == [at("2020-01-01 00:04")]
    assert "unchanged since job 1" in cli.json("jobs")[-1]["stage"]
    assert cli.json("wait", cli.json("jobs")[-1]["job_id"])["run_id"] == 1
    cli("load", steps(), "--append", "--again")
    tick(*minutes[5:7])
    assert plain("SELECT name, n_rows, options->>'max_length' FROM mining.runs") == [
        ("nightly", n, "1") for n in (90, 180)
    ]

    plain("DROP TABLE steps")
    tick(minutes[7])
    [listed] = cli.json("schedule", "list")
    assert (listed["last_state"], listed["last_run_id"]) == ("failed", 2)
    assert "no file or table 'steps'" in listed["last_error"]
    assert plain("SELECT DISTINCT run_id FROM mining.latest_rules") == [(2,)]
    cli("schedule", "pause", "nightly")
    assert tick(minutes[8]) == []


def test_any_method_can_be_scheduled(cli, plain, steps):
    cli("schedule", "reducts", "r", "--table", "steps", "--target", "class", "--kind", "pawlak", "--cron", "0 * * * *")
    assert len(tick(at("2020-01-01 00:30"), at("2020-01-01 01:30"), at("2020-01-01 02:30"))) == 2
    assert plain("SELECT kind, summary->>'reducts' FROM mining.analyses") == [("reducts", '[["x"]]')]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--cron", "61 * * * *"), "bad minute"),
        (("--cron", "daily"), "no cron expression"),
        (("--cron", "0 3 * * *", "--timezone", "Europe/Pariss"), "Europe/Paris'"),
        (("--cron", "0 3 * * *", "--timezone", "../x"), "no time zone"),
        (("--cron", "0 3 * * *", "--ignore", "y"), "no column 'y'"),
        (("--cron", "0 3 * * *", "--where", "y > 1"), '"y"'),
        (("--cron", "0 3 * * *", "--beta", "0.7"), "--beta"),
    ],
)
def test_a_bad_schedule_is_refused(cli, options, cause):
    assert cause in cli.error(*ADD, *options)
    assert cli.json("schedule", "list") == []


def test_a_name_is_one_schedule_s(cli):
    cli(*ADD, "--cron", "0 3 * * *")
    assert "--replace" in cli.error(*ADD, "--cron", "0 4 * * *")
    assert cli.json("schedule", "list")[0]["cron"] == "0 3 * * *"
    assert cli.json(*ADD, "--cron", "0 4 * * *", "--replace")["cron"] == "0 4 * * *"
    assert "a schedule's" in cli.error("mine", "steps", "--target", "class", "--name", "nightly")
    assert "nearest is 'nightly'" in cli.error("schedule", "remove", "nigthly")


def test_a_schedule_shows_its_own_last_job(cli, plain, steps):
    def last():
        return plain("SELECT last_job_id, last_due, last_state, last_error, last_run_id FROM mining.schedules")[0]

    cli(*ADD, "--cron", "0 3 * * *")
    plain("ALTER TABLE steps RENAME TO away")
    tick(at("2020-01-01 02:00"), at("2020-01-01 03:00"))
    assert last()[:3] == (1, at("2020-01-01 03:00"), "failed")
    plain("ALTER TABLE away RENAME TO steps")
    cli("schedule", "run", "nightly")
    assert last() == (2, None, "done", None, 1)
    cli(*ADD, "--cron", "0 4 * * *", "--replace")
    assert last() == (2, None, "done", None, 1)

    # Its next job is still queued when another schedule takes the name.
    cli("load", steps(), "--append", "--again")
    assert tick(at("2020-01-02 03:00"), at("2020-01-02 04:00"), run=False)
    cli("schedule", "remove", "nightly")
    assert "Earlier runs" in cli(*ADD, "--cron", "0 4 * * *").stderr
    assert last() == (None,) * 5
    assert tick(at("2020-01-02 03:00"), at("2020-01-02 04:00")) == [at("2020-01-02 04:00")]
    old_job, own_job = cli.json("jobs")[-2:]
    with owner() as jobs:
        run_job(jobs, old_job["job_id"])
    assert last()[::4] == (own_job["job_id"], own_job["run_id"])
    assert plain("SELECT DISTINCT run_id FROM mining.latest_rules") == [(own_job["run_id"],)]
    cli(*ADD, "--cron", "0 4 * * *", "--replace", "--where", "x > 1")
    assert last() == (None,) * 5


def test_a_server_fires_schedules_and_writes_snapshots(cli, cluster, steps):
    client = cluster.start("--snapshot-dir", "copies", "--keep-snapshots", 1)
    cli(*ADD, "--cron", "* * * * * *")
    eventually(Path("copies/roughmine-run-1.duckdb").exists)
    client.load(steps(at=60), append=True)
    eventually(lambda: {file.stem for file in Path("copies").iterdir()} == {"latest", "roughmine-run-2"})
    with duckdb.connect("copies/roughmine-run-2.duckdb", read_only=True) as copy:
        assert copy.execute("SELECT n_rows FROM mining.runs ORDER BY run_id").fetchall() == [(90,), (180,)]
    due = [job["due_at"] for job in client.jobs()]
    assert len(due) == len(set(due))


def test_drift_is_one_query_away(cli, plain):
    client, x = service.connect(), pl.int_range(600, eager=True)
    frame = pl.DataFrame({"x": x % 100, "kind": (x // 100).cast(str), "z": x * 7 % 11})
    for cut, other in ((30, pl.col("kind") == "5"), (40, pl.col("z") == 10)):
        label = pl.when(pl.col("x") < cut).then(pl.lit("low")).when(other).then(pl.lit("odd")).otherwise(pl.lit("rest"))
        client.load(frame.with_columns(y=label), table="t", replace=True)
        client.mine("t", target="y", categorical="kind")
    diff = cli.json("diff", 1, 2)
    changes = {(change["change"], change["decision"]): change for change in diff["changes"]}
    assert {("shifted", "low"), ("came", "odd"), ("went", "odd")} <= set(changes)
    assert (changes["shifted", "low"]["previous_strength_now"], changes["shifted", "low"]["strength"]) == (180, 240)
    for change in filter(lambda change: change["previous_rule_id"], diff["changes"]):
        [(predicate,)] = plain(
            f"SELECT predicate FROM mining.rules WHERE (run_id, rule_id) = (1, {change['previous_rule_id']})"
        )
        counted = plain(f"SELECT count(*), avg((y = '{change['decision']}')::INT) FROM t WHERE {predicate}")
        assert counted == [(change["previous_strength_now"], pytest.approx(change["previous_accuracy_now"]))]
    [(accuracy,)] = plain(f"SELECT avg((y = {client.export(run=1)['content']})::INT) FROM t")
    assert plain("SELECT run_id, previous_run_id, previous_accuracy_now FROM mining.drift") == [(2, 1, accuracy)]
    assert len(plain("FROM mining.rule_changes")) == len(diff["changes"])
    assert cli.json("diff", "t.y") == diff
    assert "shifted  IF x < 40" in cli("diff").stdout
    assert "not counted" in cli("diff", 2, 1).stderr
    assert "is the first" in cli.error("diff", 1)


def test_drift_survives_other_types_and_bins(cli, plain):
    cli("mine", "steps", "--target", "x", "--target-bins", 2, "--name", "n")
    plain("DELETE FROM steps WHERE x > 60")
    cli("mine", "steps", "--target", "x", "--target-bins", 2, "--name", "n")
    assert cli.json("diff")["previous_accuracy_now"] == 0.75
    plain("ALTER TABLE steps ALTER class TYPE INT USING (class = 'yes')::INT")
    cli("mine", "steps", "--target", "x", "--target-bins", 2, "--name", "n")
    assert cli.json("diff")["previous_accuracy_now"] == 1
    plain("ALTER TABLE steps ALTER class TYPE BOOLEAN[] USING [class = 1]; ALTER TABLE steps ADD z INT DEFAULT 0")
    cli("mine", "steps", "--target", "x", "--target-bins", 2, "--name", "n")
    assert cli.json("diff")["previous_accuracy_now"] is None


def test_pruning_keeps_each_name_s_newest(cli, plain):
    for name in "aaab":
        cli("mine", "steps", "--target", "class", "--name", name)
    for _ in range(2):
        cli("discretise", "steps", "--target", "class")
    plain("UPDATE mining._runs SET created_at = created_at - INTERVAL 10 DAYS WHERE run_id IN (1, 4)")
    assert "--keep" in cli.error("prune")
    assert cli.json("prune", "--keep", 1, "--dry-run")["run_ids"] == [1, 2]
    assert cli.json("prune", "--keep", 3, "--older-than", 5)["run_ids"] == []
    assert cli.json("prune", "--older-than", 5) == {"run_ids": [1], "analysis_ids": [], "jobs": 1, "dry_run": False}
    assert cli.json("prune", "--keep", 1)["analysis_ids"] == [1]
    for view in ("runs", "rules", "conditions", "cuts", "reducts", "attributes"):
        assert plain(f"SELECT DISTINCT run_id FROM mining.{view} ORDER BY 1") == [(3,), (4,)]
    assert plain("SELECT DISTINCT analysis_id FROM mining.discretisations") == [(2,)]
    assert plain("SELECT count(DISTINCT parent_id) FROM mining.child_jobs") == [(len(cli.json("jobs")),)] == [(3,)]


def test_a_table_with_missing_codes_counts_as_unchanged(cli, steps):
    cli("load", steps(), "--replace", "--missing", "-999")
    cli(*ADD, "--cron", "0 3 * * *")
    assert [cli.json("schedule", "run", "nightly")["run_id"] for _ in range(2)] == [1, 1]


def test_runs_of_one_name_with_other_targets_are_not_compared(cli):
    Path("two.csv").write_text("a,b\n" + "x,p\ny,q\n" * 30)
    for target in "ab":
        cli("mine", "two.csv", "--target", target, "--name", "s")
    assert "is the first" in cli.error("diff", "s")
    assert cli.json("sql", "FROM mining.drift") == []
