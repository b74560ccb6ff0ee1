"""Every accepted job ends, with its rules stored exactly once, whatever fails. All processes are real."""

import resource
import signal
from pathlib import Path

import polars as pl
import pytest

import miner
import service
from benchmarks.cluster import eventually
from benchmarks.generators import planted_rules
from miner import InputError
from service.jobs import broker

LEASE = ("--lease", 2)


@pytest.fixture(scope="module")
def frame():
    return planted_rules(600, columns=9)


@pytest.fixture(scope="module")
def expected(frame):
    return miner.mine(frame, target="class").rules["text"].to_list()


@pytest.fixture(autouse=True)
def table(folder, frame):
    service.connect().load(frame, table="t")


def submit(client, **options):
    return client.mine("t", target="class", detach=True, **options)["job_id"]


def held():
    """Wait until a process is held up."""
    eventually(lambda: list(Path().glob("held-*")))[0].unlink()


@pytest.fixture
def done_once(expected):
    def check(client, *job_ids):
        runs = [client.wait(job_id) for job_id in job_ids]
        assert [[rule["text"] for rule in run["rules"]] for run in runs] == [expected] * len(runs)
        jobs = client.jobs(state="done")
        stored = client.sql(
            "SELECT run_id, count(rule_id) AS n FROM mining.runs "
            "FULL JOIN mining.rules USING (run_id) GROUP BY 1 ORDER BY 1"
        )
        assert stored == [{"run_id": run_id, "n": len(expected)} for run_id in sorted(job["run_id"] for job in jobs)]
        return [job["attempt"] for job in jobs if job["job_id"] in job_ids]

    return check


def test_a_worker_is_frozen_past_its_lease_and_another_is_killed(cluster, done_once):
    client = cluster.start(*LEASE)
    [frozen] = cluster.workers
    Path("hold").touch()
    job = submit(client)
    held()
    cluster.send(frozen, signal.SIGSTOP)
    killed = cluster.start_worker()
    held()
    assert client.jobs(job)[0]["attempt"] == 2
    cluster.kill(killed)
    eventually(lambda: client.jobs(job)[0]["state"] == "queued")

    # The first attempt wakes up and tries to finish. It is refused, and its worker takes the job afresh.
    Path("hold").unlink()
    cluster.send(frozen, signal.SIGCONT)
    assert done_once(client, job) == [3]
    assert "job lost" in cluster.logs[frozen].read_text()
    assert [child["stage"] for child in client.jobs(job) if child["kind"] == "discretise"][
        -1
    ] == f"Reused from job {job}"


def test_the_server_is_killed_during_a_write(cluster, done_once, plain):
    client = cluster.start(*LEASE)
    Path("halt").touch()
    jobs = [submit(client), submit(client)]
    held()
    assert client.sql("FROM mining.latest_rules") == []
    cluster.kill(cluster.server)
    assert plain("SELECT count(*) FROM mining.rules UNION ALL SELECT count(*) FROM mining.runs") == [(0,), (0,)]
    Path("halt").unlink()
    cluster.start_server(*LEASE)
    done_once(client, *jobs)


def test_redis_is_down_at_submission_then_restarted_empty_then_repeats_itself(cluster, done_once):
    cluster.start_server()
    client = cluster.client()
    first = submit(client)
    assert client.jobs()[0]["state"] == "queued"
    cluster.start_redis()
    cluster.start_worker()
    assert done_once(client, first) == [1]

    Path("hold").touch()
    waiting = [submit(client) for _ in range(3)]
    held()
    cluster.kill(cluster.redis)
    cluster.start_redis()
    Path("hold").unlink()
    assert done_once(client, *waiting) == [1, 1, 1]

    Path("hold").touch()
    jobs = [submit(client, name=name) for name in "ab"]
    app = broker.celery_app(cluster.broker, broker.queue_name(cluster.token))
    for job in [first, *jobs, 9999] * 5:
        app.send_task(broker.TASK, args=[job])
    Path("hold").unlink()
    assert done_once(client, *jobs, submit(client)) == [1, 1, 1]
    assert len(client.sql("FROM mining.runs")) == 7


def test_a_worker_goes_on_after_jobs_that_crash_or_run_out_of_memory(cluster, done_once):
    client = cluster.start(*LEASE, "--max-attempts", 2)
    for fault, cause in (("raise", "ZeroDivisionError: on purpose"), ("crash", "stopped answering")):
        Path(fault).touch()
        with pytest.raises(InputError, match=f"Gave up after 2 attempts. .*{cause}"):
            client.mine("t", target="class")
        Path(fault).unlink()
    with pytest.raises(InputError, match="is continuous"):
        client.mine("t", target="a0", preset="short")
    assert [(job["state"], job["attempt"]) for job in client.jobs()] == [("failed", 2), ("failed", 2), ("failed", 1)]
    assert client.sql("FROM mining.runs") == []
    # A process that ran out of memory is replaced, or the second attempt would fail too.
    Path("memory").touch()
    assert done_once(client, submit(client), submit(client)) == [2, 1]


def test_a_server_stops_in_a_query_and_its_old_workers_stop_at_a_new_token(served):
    endless = "a0 < (SELECT sum(hash(range)) FROM range(1e15::BIGINT))"
    client = served.client()
    stuck = submit(client, where=endless)
    assert client.mine("t", target="class")["rules"]
    assert client.jobs(stuck)[0]["state"] == "running"
    served.server.terminate()
    assert served.server.wait(60) == 0
    Path("roughmine.duckdb.token").unlink()
    served.start_server()
    assert served.workers[0].wait() == 1
    assert "token is missing or wrong" in served.logs[served.workers[0]].read_text()


def test_a_full_disk_leaves_the_store_whole(cluster, done_once, plain):
    client = cluster.start(*LEASE)
    first = submit(client)
    done_once(client, first)
    planted_rules(200_000, columns=9).write_parquet("large.parquet")
    pl.concat([planted_rules(200, columns=9)] * 1000).write_parquet("swells.parquet")

    def limit_files_to(size):
        resource.prlimit(cluster.server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    # There is no room for an upload, then none for its table, and then none for a job's result.
    limit_files_to(8_000_000)
    for file in ("large.parquet", "swells.parquet"):
        with pytest.raises(InputError, match="space"):
            client.load(file, table="t", replace=True)
    limit_files_to(resource.RLIM_INFINITY)
    eventually(cluster.is_healthy)
    Path("hold").touch()
    second = submit(client)
    held()
    limit_files_to(1)
    Path("hold").unlink()
    with pytest.raises(InputError, match="space"):
        submit(client)
    eventually(lambda: "trying again" in cluster.logs[cluster.workers[0]].read_text())
    limit_files_to(resource.RLIM_INFINITY)
    eventually(cluster.is_healthy)
    done_once(client, first, second)

    # Appends fill the log until a checkpoint is due, for which there is no room. DuckDB then refuses all work.
    limit_files_to(17_500_000)
    appended, rows = 0, planted_rules(100_000, columns=9)
    with pytest.raises(InputError, match="space"):
        for _ in range(20):
            client.load(rows, table="growing", append=True)
            appended += rows.height
    limit_files_to(resource.RLIM_INFINITY)
    eventually(cluster.is_healthy)
    done_once(client, submit(client))
    assert client.sql("SELECT count(*) AS n FROM growing") == [{"n": appended}]
    cluster.kill(cluster.server)
    assert plain("SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM mining.runs)") == [(600, 3)]
