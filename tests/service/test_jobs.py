"""Stages, the one version that a job reads, cancelling, and spreading over workers."""

import os
import pickle
import runpy
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import redis

import miner
import service
from benchmarks.cluster import eventually
from benchmarks.generators import planted_rules
from miner import InputError
from miner.work import find_step
from service import remote
from service.errors import LostError
from service.jobs import codec, queue
from service.jobs.store import Jobs
from service.settings import ServerSettings
from service.store.opening import open_database
from service.store.records import Request
from service.system import machine


def figures(rules):
    return [(rule["text"], rule["strength"], rule["support"]) for rule in rules]


def test_values_survive_the_codec():
    plain = [None, True, 2**70, float("inf"), "é\0", (1, [2]), {"dict": {3: ()}}, Decimal("1.50")]
    plain += [date(2024, 1, 2), time(3, 4), datetime(2024, 1, 2, tzinfo=UTC), miner.MineOptions(target="y", ignore="x")]
    assert codec.decode(codec.packed(plain)) == plain
    frame = pl.DataFrame({"a": ["x", None], "b": pl.Series(["u", "v"], dtype=pl.Categorical), "c": [[1], None]})
    arrays = [np.arange(6, dtype=np.uint16).reshape(2, 3).T, np.empty((0, 2))]
    new_frame, series, new_arrays = codec.decode(codec.packed((frame, frame["a"], arrays)))
    assert new_frame.equals(frame)
    assert series.equals(frame["a"], check_names=True)
    assert [(a.dtype, a.shape, a.tolist()) for a in new_arrays] == [(a.dtype, a.shape, a.tolist()) for a in arrays]


def test_a_message_runs_no_code_of_its_own():
    @dataclass
    class Foreign:
        pass

    with pytest.raises(TypeError, match="no dataclass of miner"):
        codec.decode(codec.packed(Foreign()))
    with pytest.raises(ValueError):
        codec.decode(pickle.dumps("anything at all"))
    for name in ("os:system", "miner.tables.table:listing"):
        with pytest.raises(InputError, match="no step"):
            find_step(name)


def test_stages_are_jobs_whose_outputs_are_reused(cli):
    client, frame = service.connect(), planted_rules(800, columns=9)

    def stages():
        return {child["kind"]: child["stage"] for child in client.jobs(client.jobs()[-1]["job_id"])[1:]}

    client.load(frame, table="t")
    client.discretise("t", target="class")
    assert stages() == {"discretise": None}
    client.reducts("t", target="class")
    assert stages() == {"discretise": "Reused from job 1", "reducts": None}
    for beta in (0.2, 0.1):
        mined = client.mine("t", target="class", beta=beta)
        assert stages() == {"discretise": "Reused from job 1", "reducts": None, "rules": None}
        assert figures(mined["rules"]) == figures(miner.mine(frame, target="class", beta=beta).rules.to_dicts())
    client.mine("t", target="class", max_length=2)
    assert stages() == {"discretise": "Reused from job 1", "reducts": "Reused from job 3", "rules": None}
    client.mine("t", target="class", ignore="a0")
    assert set(stages().values()) == {None}
    client.load(frame.head(1), table="t", append=True)
    client.mine("t", target="class", beta=0.1)
    assert set(stages().values()) == {None}


def test_a_quick_job_is_written_only_as_it_ends_and_a_slow_one_as_it_goes(steps, monkeypatch):
    service.connect().load(steps())
    with open_database(Path(service.DEFAULT_DATABASE), print, write=True) as database:
        jobs = Jobs(database, ServerSettings(lease=600))
        with database.changing_jobs() as tx:
            job = queue.add_job(tx, "mine", "steps", Request({"target": "class"}, None, name="steps"))
        jobs.pinner.start(job)
        eventually(lambda: jobs.claim(job, "one"))

        def stored_after(name):
            key, _ = jobs.begin_stage(job, 1, name, {})
            for _ in range(2):
                jobs.end_stage(job, 1, name, key, 0.1, name.encode())
            jobs.heartbeat(job, 1, name, 0.5)
            jobs.check_leases()
            return stored()

        def stored():
            with database.transaction() as tx:
                return [
                    text
                    for (text,) in tx.sql("SELECT stage FROM mining.jobs UNION ALL SELECT kind FROM mining.child_jobs")
                ]

        monkeypatch.setattr(queue, "_BRIEF_SECONDS", 600)
        assert stored_after("a") == [None]
        assert jobs.with_progress({"job_id": job, "state": "running", "attempt": 1})["stage"] == "a"
        monkeypatch.setattr(queue, "_BRIEF_SECONDS", 0)
        assert stored_after("b") == ["b", "a", "b"]
        monkeypatch.setattr(queue, "_BRIEF_SECONDS", 600)
        assert stored_after("c") == ["b", "a", "b"]
        jobs.fail(job, 1, "Killed", retry=True)
        assert stored() == [None, "a", "b", "c"]
        with pytest.raises(LostError):
            jobs.begin_stage(job, 1, "c", {})
        eventually(lambda: jobs.claim(job, "two"))
        assert jobs.begin_stage(job, 2, "c", {})[1] == b"c"


def test_detaching_without_a_server_runs_the_job(cli, steps):
    done = cli("mine", steps(), "--target", "class", "--detach", "--json")
    assert (done.stdout, "already run" in done.stderr) == ('{"job_id": 1}\n', True)
    assert [(job["state"], job["run_id"]) for job in cli.json("jobs")] == [("done", 1)]
    assert "no job 77" in cli.error("cancel", 77)


def test_a_filter_is_mined_and_stored(cli, plain, steps, check_run):
    run = cli.json("mine", steps(), "--target", "CLASS", "--where", "x > 10 OR x = 1")
    assert (run["n_rows"], run["name"]) == (81, "steps.class")
    assert {rule["decision"]: rule["strength"] for rule in run["rules"]} == {"no": 21, "yes": 60}
    check_run(run["run_id"])
    assert "No row" in cli.error("mine", "steps", "--target", "class", "--where", "x < 0")
    for where in ("x > 1; DROP TABLE steps", "x > 1 --", "x IN (FROM read_csv('steps.csv'))"):
        assert "--where" in cli.error("mine", "steps", "--target", "class", "--where", where)
    assert plain("SELECT table_name FROM duckdb_tables() WHERE table_name LIKE '_input\\_%' ESCAPE '\\'") == []


def test_cancelling_and_a_table_changed_while_the_server_was_down(cli, served, steps, plain):
    client = served.client()
    client.load(steps())
    Path("hold").touch()
    running_job, queued_job, kept_job = (client.mine("steps", target="class", detach=True)["job_id"] for _ in range(3))
    eventually(lambda: client.jobs(running_job)[0]["stage"] == "Generating rules")
    assert 0 < client.jobs(running_job)[0]["progress"] < 1
    for job in (queued_job, running_job):
        assert cli.json("cancel", job)["state"] == "cancelled"
    assert "was cancelled" in cli.error("wait", running_job)

    def interrupt(stage, share):
        if "worker" in stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        served.client(progress=interrupt).mine("steps", target="class")
    served.server.terminate()
    assert served.server.wait() == 0
    assert "waits for a server" in cli.error("wait", kept_job)
    plain("DELETE FROM steps WHERE x <= 10")
    served.start_server()
    Path("hold").unlink()
    assert sorted(rule["strength"] for rule in client.wait(kept_job)["rules"]) == [20, 60]
    assert [job["state"] for job in client.jobs()] == ["cancelled", "cancelled", "done", "cancelled"]
    assert len(client.sql("FROM mining.runs")) == 1


@pytest.mark.parametrize(("has_redis", "advice"), [(True, "`roughmine worker`"), (False, "cannot reach Redis")])
def test_a_job_that_no_worker_takes_names_the_cause(cluster, steps, monkeypatch, has_redis, advice):
    def notify(text):
        if "No worker has taken" in text:
            raise TimeoutError(text)

    monkeypatch.setattr(remote, "_LONELY_SECONDS", 0.2)
    if has_redis:
        cluster.start_redis()
    cluster.start_server()
    with pytest.raises(TimeoutError, match=advice):
        cluster.client(notify=notify).mine(steps(), target="class")


def test_a_large_job_spreads_and_gives_the_rules_of_one_process(cluster, monkeypatch):
    runpy.run_path(cluster.command[1])["shrink"](monkeypatch.setattr)
    # Most of the 40 classes decide nowhere, so they are described in parts too.
    frame = planted_rules(16_000, columns=9).with_columns(
        pl.when(pl.col("a0") > 0.8).then(pl.int_range(16_000) % 38 + 2).otherwise("class").alias("class"),
        kind=(pl.col("a1") * 3).cast(int).cast(str),
    )
    frame = frame.with_columns(pl.format("c{}", pl.col("class").cast(str).str.zfill(2)).alias("class"))
    alone, scores = miner.mine(frame, target="class"), miner.evaluate(frame, target="class", folds=3)
    service.connect().load(frame, table="t")
    service.connect("alone.duckdb").load(frame, table="t")
    assert figures(service.connect("alone.duckdb").mine("t", target="class")["rules"]) == figures(
        alone.rules.to_dicts()
    )

    cluster.environment["SMALL_SHARDS"] = "1"
    client = cluster.start("--lease", 2, workers=2)
    Path("hold-part").touch()
    Path("others-only").touch()
    job = client.mine("t", target="class", detach=True)["job_id"]
    # A helper dies with a part in its hands, while rows are appended.
    helper = int(eventually(lambda: list(Path().glob("held-*")))[0].name.removeprefix("held-"))
    os.kill(helper, signal.SIGKILL)
    Path("hold-part").unlink()
    client.load(frame.head(5000), table="t", append=True)

    spread = client.wait(job)
    assert figures(spread["rules"]) == figures(alone.rules.to_dicts())
    assert (spread["gamma"], spread["estimate"]["accuracy"]) == (alone.reduction.gamma, alone.estimate.accuracy)
    helped = client.sql("""
        SELECT DISTINCT part.kind FROM mining.child_jobs part JOIN mining.jobs job ON parent_id = job.job_id
        WHERE part.worker <> job.worker AND part.state = 'done'""")
    steps = {"count_classes", "draw_rows", "hold_out", "describe_classes", "count_shard", "measure"}
    assert {row["kind"] for row in helped} == steps

    # Now the job takes its share of the parts.
    Path("others-only").unlink()
    client.load(frame, table="t", replace=True)
    assert client.evaluate("t", target="class", folds=3)["fold_accuracies"] == list(scores.fold_accuracies)
    eventually(lambda: not list(Path("roughmine.duckdb.spool").iterdir()))


def test_rows_keep_their_ids_under_a_collation(cli, plain):
    plain(
        "CREATE TABLE t AS SELECT (['k', 'K'][1 + i % 2] || i * 7 % 50) COLLATE NOCASE AS k, i * 7 % 50 < 20 AS y "
        "FROM range(150000) r(i)"
    )
    cli("approximate", "t", "--target", "y", "--decision", "true")
    assert plain("SELECT DISTINCT region, y FROM t JOIN mining.regions ON row_id = t.rowid ORDER BY 1") == [
        ("negative", False),
        ("positive", True),
    ]


def test_a_worker_with_another_service_is_refused(cluster, pytestconfig):
    cluster.start(workers=0)
    for package in ("miner", "service"):
        shutil.copytree(pytestconfig.rootpath / package, f"build/{package}", ignore=shutil.ignore_patterns("*.nb?"))

    def check():
        command = [sys.executable, "-m", "service", "worker", "--check", "--url", cluster.url, "--broker"]
        environment = os.environ | {"ROUGHMINE_TOKEN": cluster.token}
        return subprocess.run([*command, cluster.broker], cwd="build", env=environment, capture_output=True, text=True)

    # A wheel has the migrations here.
    shutil.copytree(pytestconfig.rootpath / "migrations", "build/service/migrations")
    assert check().returncode == 0
    with Path("build/service/jobs/running.py").open("a") as source:
        source.write("# Another build.\n")
    assert "different builds" in check().stderr


def test_celery_s_own_variables_change_nothing(cluster, steps):
    # Another database of the same Redis.
    others = {"BROKER_URL": 1, "BROKER_READ_URL": 2, "BROKER_WRITE_URL": 3, "RESULT_BACKEND": 4}
    cluster.environment |= {f"CELERY_{name}": f"{cluster.broker[:-1]}{number}" for name, number in others.items()}
    client = cluster.start()
    job = client.mine(steps(), target="class", detach=True)["job_id"]
    eventually(lambda: client.jobs(job)[0]["state"] == "done", 60)
    with redis.Redis.from_url(cluster.broker) as broker:
        assert list(broker.info("keyspace")) == ["db0"]


def test_a_method_that_needs_more_than_the_container_s_memory_is_refused(cli, steps, monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 1000)
    monkeypatch.setattr("service.jobs.runner._SURELY_FITS", 0)
    assert "holds all 90 rows at once" in cli.error("fuzzy", steps(), "--target", "class")
