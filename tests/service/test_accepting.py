"""What lies between accepting a job and storing its result: its files' tables, its rows, and its place among runs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import pytest

import service
from benchmarks.cluster import eventually
from miner import InputError
from service import embedded
from service.errors import LostError
from service.files.columns import Columns
from service.jobs import inputs, queue, schedules
from service.jobs.running import run_job
from service.jobs.store import Jobs
from service.settings import ServerSettings
from service.store import tables
from service.store.opening import open_database

pytestmark = pytest.mark.usefixtures("one_fold")

ENDLESS = "(SELECT sum(hash(range)) FROM range(1e15::BIGINT))"


class Owner:
    """A server's side of the database in this process, where a job runs only when the test says so."""

    def __init__(self, jobs):
        self.jobs, self.client = jobs, service.connect()

    def perform(self, path, verb, request, call):
        call.jobs = self.jobs
        value = verb.function(call, request)
        return list(value) if verb.name == "sql" else value

    def mine(self, source, **options):
        return self.client.mine(source, **{"target": "class", **options})["job_id"]

    def run(self, job_id):
        eventually(lambda: job_id in dict(self.jobs.queued()) or self.state(job_id) in ("done", "failed"))
        run_job(self.jobs, job_id)
        return self.client.wait(job_id)

    def state(self, job_id):
        return self.client.jobs(job_id)[0]["state"]

    def rows(self, query):
        with self.jobs.database.transaction() as tx:
            return tx.sql(query)

    def tables(self):
        """Users' tables and the store's copies."""
        query = "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main' OR table_name ~ '_input_.*'"
        return sorted(name for (name,) in self.rows(query))


@pytest.fixture
def owning(monkeypatch):
    @contextmanager
    def owning():
        with open_database(Path("roughmine.duckdb"), print, write=True, create=True) as database:
            owner = Owner(Jobs(database, ServerSettings()))
            with monkeypatch.context() as patch:
                patch.setattr(embedded, "perform", owner.perform)
                owner.jobs.take_over()
                try:
                    yield owner
                finally:
                    database.interrupt()

    return owning


@pytest.fixture
def owner(owning):
    with owning() as owner:
        yield owner


@pytest.fixture
def pairs(write):
    return write("rel.csv", "y,x,degree", *(f"{x},{x},1" for x in range(1, 91)))


def test_a_failed_command_stores_none_of_its_files(cli, plain, steps, pairs):
    cli("load", steps())
    for source in ("steps", steps("other.csv")):
        assert "nope" in cli.error("fuzzy", source, "--target", "nope", "--relation", pairs, "--key", "x")
    assert plain("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'") == [("steps",)]


def test_a_source_that_is_read_twice_keeps_the_file_before_it(cli, plain, write, pairs, monkeypatch):
    failed_guesses, learn = [], Columns.learn
    monkeypatch.setattr(Columns, "learn", lambda *given: failed_guesses.append(given) or learn(*given))
    # The last row breaks the type that the others suggest.
    rows = (f"{x},{x % 2 if x < 30_000 else 'odd'},{'ab'[x % 2]}" for x in range(1, 30_001))
    fuzzy = ("fuzzy", write("late.csv", "x,z,class", *rows), "--relation", pairs, "--key", "x", "--where", "x <= 90")
    for _ in range(2):
        cli(*fuzzy, "--target", "class")
    assert failed_guesses
    assert plain("SELECT table_name, estimated_size FROM duckdb_tables() WHERE schema_name = 'main' ORDER BY 1") == [
        ("late", 30_000),
        ("rel", 90),
    ]


def test_a_job_that_fails_in_a_worker_stores_nothing(cli, served, steps, pairs):
    client = served.client()
    cli("mine", steps(), "--target", "class")
    before = client.sql("FROM steps"), client.sql("FROM mining._loads")
    for file in (steps("new.csv", at=0), steps(at=0)):
        assert "one " in cli.error("mine", file, "--target", "class")
    assert "nope" in cli.error("fuzzy", "steps", "--target", "class", "--relation", pairs, "--key", "nope")
    assert client.sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'") == [{"table_name": "steps"}]
    assert (client.sql("FROM steps"), client.sql("FROM mining._loads")) == before
    assert "changed" not in cli("rules").stderr


@pytest.mark.parametrize("failing", [(0, 1), (1, 0), (0,), (1,)])
def test_a_table_ends_as_the_newest_job_that_succeeded_left_it(owner, steps, failing):
    owner.run(owner.mine(steps(at=5)))
    jobs = [owner.mine(steps(at=20)), owner.mine(steps(at=40))]
    for i in failing:
        owner.client.cancel(jobs[i])
    for i in {0, 1} - set(failing):
        owner.run(jobs[i])
    owner.jobs.tidy()
    assert owner.rows("SELECT max(x) FROM steps WHERE class = 'no'") == [({(0,): 40, (1,): 20}.get(failing, 5),)]
    assert owner.tables() == ["steps"]


@pytest.mark.parametrize("use", ["mine", "replace", "append", "schedule"])
def test_a_table_that_has_found_another_use_stays(owner, steps, use):
    job = owner.mine(file := steps())
    if use == "mine":
        other = owner.mine("STEPS")
    elif use == "schedule":
        owner.client.schedule_add("s", table="steps", target="class", cron="0 3 * * *")
    else:
        owner.client.load(file, **{use: True})
    owner.client.cancel(job)
    if use == "mine":
        owner.run(other)
    owner.jobs.tidy()
    assert owner.tables() == ["steps"]


@pytest.mark.parametrize(
    "table",
    [
        "TABLE t AS FROM steps",
        "VIEW t AS FROM steps",
        "TABLE t AS SELECT *, 0 AS rowid FROM steps",
        "TABLE t AS FROM steps UNION ALL SELECT 0, 'gone' ORDER BY 1; DELETE FROM t WHERE x = 0",
    ],
)
@pytest.mark.parametrize("change", ["append", "replace"])
@pytest.mark.parametrize("is_pinned_late", [False, True])
def test_a_job_reads_the_version_that_it_was_given(
    cli, plain, steps, write, owning, table, change, is_pinned_late, monkeypatch
):
    cli("load", steps())
    plain(f"CREATE {table}")
    later = write("later.csv", *(("x,class,rowid", "1.5,yes,0") if "rowid" in table else ("x,class", "1.5,yes")))
    is_changed, pin = Event(), inputs.pin
    monkeypatch.setattr(inputs, "pin", lambda *a, **k: (not is_pinned_late or is_changed.wait()) and pin(*a, **k))
    with owning() as owner:
        job = owner.mine("t")
        eventually(lambda: is_pinned_late or owner.jobs.queued())
        owner.client.load(later, table="steps" if "VIEW" in table else "t", **{change: True})
        is_changed.set()
        assert sorted(rule["strength"] for rule in owner.run(job)["rules"]) == [30, 60]
    assert "has changed" in cli("rules").stderr


@pytest.mark.parametrize("change", ["append", "replace"])
def test_the_run_on_the_newer_rows_stays_the_newest(cli, plain, steps, owning, change):
    with owning() as owner:
        client = owner.client
        client.load(steps(at=10))
        owner.run(owner.mine("steps"))
        client.load(steps(at=30), replace=True)
        slow = [
            owner.mine("steps"),
            owner.mine("steps", name="other"),
            client.discretise("steps", target="class")["job_id"],
        ]
        client.load(steps(at=60), **{change: True})
        newest = owner.run(owner.mine("steps"))["run_id"]
        analysis = owner.run(client.discretise("steps", target="class")["job_id"])["analysis_id"]
        stale, other, _ = (owner.run(job).get("run_id") for job in slow)
    assert plain("SELECT DISTINCT run_id FROM mining.latest_rules WHERE name = 'steps.class'") == [(newest,)]
    for run in ((), ("--run", "steps.class")):
        assert {rule["run_id"] for rule in cli.json("rules", *run)} == {newest}
    drift = plain("SELECT previous_run_id, run_id, previous_accuracy_now FROM mining.drift")
    share = 60 / 90 if change == "replace" else 150 / 180
    assert drift == [(1, stale, pytest.approx(70 / 90)), (stale, newest, pytest.approx(share))]
    assert cli.json("diff")["previous_run_id"] == stale
    cli("prune", "--keep", 1)
    assert plain("SELECT run_id FROM mining.runs ORDER BY 1") == [(other,), (newest,)]
    assert plain("SELECT analysis_id FROM mining.analyses") == [(analysis,)]


def test_slow_sql_is_a_job_that_holds_up_nothing(cli, plain, steps, owning):
    cli("load", steps())
    plain(f"CREATE VIEW slow AS FROM steps WHERE x < {ENDLESS}")
    with owning() as owner:
        client, when = owner.client, {"target": "class", "cron": "* * * * *"}
        client.schedule_add("a", table="steps", where=f"x < {ENDLESS}", **when)
        client.schedule_add("b", table="slow", **when)
        client.schedule_add("c", table="steps", **when)
        *slow, quick = schedules.fire(owner.jobs, datetime.now(UTC) + timedelta(minutes=2))
        slow += [owner.mine(steps("file.csv"), where=f"x < {ENDLESS}")]
        slow += [client.fuzzy("steps", membership=f"x / {ENDLESS}")["job_id"]]
        eventually(lambda: [job["job_id"] for job in client.jobs() if job["stage"] == "Selecting the rows"] == slow)
        client.load(steps(), append=True, again=True)
        assert [owner.run(job)["n_rows"] for job in (quick, owner.mine("steps"))] == [90, 180]
        assert [client.cancel(job)["state"] for job in slow] == ["cancelled"] * 4
        eventually(lambda: owner.jobs.tidy() or not owner.jobs.pinner.active())
        assert owner.tables() == ["steps"]


def test_a_job_and_a_schedule_do_not_wait_for_a_load(owner, steps):
    owner.client.load(steps())

    def work():
        owner.client.schedule_add("s", table="steps", target="class", cron="0 3 * * *")
        return [owner.run(job)["n_rows"] for job in (owner.mine("steps"), owner.client.schedule_run("s")["job_id"])]

    with ThreadPoolExecutor() as pool, owner.jobs.database.changing_tables() as tx:
        inputs.preserve(tx, "steps")
        tx.sql("CREATE OR REPLACE TABLE steps AS SELECT 1 AS x")
        assert pool.submit(work).result(120) == [90, 90]


def test_a_job_whose_rows_were_being_selected_outlasts_a_restart(cli, plain, steps, owning):
    cli("load", steps())
    plain(f"CREATE VIEW v AS FROM steps WHERE x < {ENDLESS}")
    with owning() as owner:
        job = owner.mine("v")
        eventually(lambda: owner.state(job) == "running")
        eventually(lambda: owner.jobs.database.interrupt() or not owner.jobs.pinner.active())
    plain("CREATE OR REPLACE VIEW v AS FROM steps")
    with owning() as owner:
        assert owner.run(job)["n_rows"] == 90


def test_a_bad_condition_fails_at_once_or_in_its_job(owner, steps):
    with pytest.raises(InputError, match='"y"'):
        owner.mine(steps(), where="y > 1")
    for where, cause in (("x < 0", "No row"), ("class::INT > 0", "Could not convert")):
        with pytest.raises(InputError, match=cause):
            owner.run(owner.mine(steps(), where=where))
    assert owner.tables() == []


def test_a_filter_on_unchanged_rows_copies_nothing(owner, steps, write, monkeypatch):
    def fire():
        return owner.run(owner.client.schedule_run("s")["job_id"])["run_id"]

    owner.client.load(steps())
    owner.client.schedule_add("s", table="steps", target="class", cron="0 3 * * *", where="x < 80")
    assert fire() == 1
    with monkeypatch.context() as patch:
        patch.delattr(inputs, "copy")
        assert fire() == 1
        owner.client.load(write("outside.csv", "x,class", "85,yes"), table="steps", append=True)
        assert fire() == 1
    owner.client.load(steps(), append=True, again=True)
    assert fire() == 2


def test_thousands_of_parts_hold_up_no_job(owner, steps):
    jobs, large = owner.jobs, owner.mine(steps())
    eventually(jobs.queued)
    jobs.claim(large, "one")
    parts = jobs.offer(large, 1, "fold", "batch", range(2000))
    assert [job for job, _ in jobs.queued()] == parts[:16]
    small = owner.mine("steps")
    eventually(lambda: jobs.queued() == [(small, 0)])
    assert jobs.claim(parts[0], "two") is None
    assert jobs.collect(large, 1, parts, None) == ([], parts[-1])
    assert owner.run(small)["rules"]
    part = jobs.claim(parts[0], "two").work
    assert (part.batch, part.index) == ("batch", 0)
    owner.client.cancel(large)
    assert jobs.queued() == []


def test_each_retry_waits_longer(owner, steps, monkeypatch):
    jobs, job, now = owner.jobs, owner.mine(steps()), 0
    eventually(jobs.queued)
    monkeypatch.setattr(queue, "time", SimpleNamespace(monotonic=lambda: now))
    claimed_at = []
    for now in range(20):
        if claimed := jobs.queued() and jobs.claim(job, "one"):
            claimed_at.append(now)
            jobs.fail(job, claimed.work.attempt, "MemoryError", retry=True)
            assert jobs.claim(job, "one") is None
    assert (claimed_at, owner.state(job)) == ([0, 1, 3, 7, 15], "failed")


def test_parts_are_stored_as_their_job_goes_and_those_forgotten_are_run_again(owner, steps):
    def stored():
        return [state for (state,) in owner.rows("SELECT state FROM mining.child_jobs")]

    jobs, job = owner.jobs, owner.mine(steps())
    eventually(jobs.queued)
    jobs.claim(job, "one")
    jobs.queued()
    first, second, third = jobs.offer(job, 1, "fold", "batch", range(3))
    for part in (first, second):
        jobs.claim(part, "two")
    jobs.finish_part(first, 1, job, b"first")
    assert stored() == ["queued"] * 3
    assert [each["state"] for each in owner.client.jobs(job)[1:]] == stored() == ["done", "running", "queued"]
    jobs.claim(third, "three")
    jobs.take_over()
    assert jobs.queued() == [(third, 0)]
    with pytest.raises(LostError):
        jobs.finish_part(third, 1, job, b"third")
    jobs.finish_part(second, 1, job, b"second")
    assert jobs.collect(job, 1, [first, second, third], None) == ([second, first], third)
    owner.client.cancel(job)
    assert stored() == ["done", "done", "cancelled"]


def test_a_server_sees_each_change_to_a_table_that_it_remembers(owner, steps, write):
    def mined():
        return owner.run(owner.mine("t"))["n_rows"]

    owner.client.load(steps(), table="t")
    assert mined() == mined() == 90
    with owner.jobs.database.transaction() as earlier:
        assert list(tables.columns(earlier, "t")) == ["x", "class"]
        owner.client.load(write("more.csv", "x,class", "1.5,yes"), table="t", append=True)
        assert mined() == 91
        owner.client.load(write("other.csv", "z,class", "1,yes", "2,no"), table="t", replace=True)
        assert list(tables.columns(earlier, "t")) == ["x", "class"]
    assert mined() == 2
    owner.client.drop("t")
    with pytest.raises(InputError, match="no file or table"):
        mined()
