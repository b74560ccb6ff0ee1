"""Linked tables on a server: workers read them from a disk and from a real S3 server, whatever fails."""

import json
import runpy
import sys
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

import miner
from benchmarks.cluster import S3, Cluster, eventually
from benchmarks.generators import planted_rules
from miner import InputError

ROWS = 12_000
FAULTY = str(Path(__file__).with_name("faulty.py"))


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    runpy.run_path(FAULTY)["shrink"](monkeypatch.setattr)


@pytest.fixture(scope="module")
def frame():
    return planted_rules(ROWS, columns=9)


def put(files, folder, frame, first=0):
    files.create_dir(folder)
    for i, part in enumerate(frame.iter_slices(3000), first):
        pq.write_table(part.to_arrow(), f"{folder}/{i}.parquet", filesystem=files, row_group_size=1000)


def texts(run):
    return [(rule["text"], rule["strength"]) for rule in run["rules"]]


def expected(frame, **options):
    return miner.mine(frame, target="class", **options).rules.select("text", "strength").rows()


def started(folder, locations):
    (folder / "config.toml").write_text(locations)
    cluster = Cluster(folder, [sys.executable, FAULTY])
    cluster.environment |= {"SMALL_SHARDS": "1", "ROUGHMINE_CONFIG": str(folder / "config.toml")}
    return cluster


def held(folder):
    eventually(lambda: list(folder.glob("held-*")))[0].unlink()


def test_workers_share_files_on_a_disk(folder, frame):
    put(disk := fs.LocalFileSystem(), "lake/t", frame)
    put(disk, "private", frame[:10])
    told = {"lake": {"url": str(folder / "lake")}, "out": {"url": str(folder / "out"), "write": True}}
    lines = (f"locations.{name}.{key} = {json.dumps(value)}\n" for name in told for key, value in told[name].items())
    with started(folder, "".join(lines)) as cluster:
        client = cluster.start("--lease", 2, workers=2)
        Path("lake/way-out").symlink_to(folder / "private")
        for pattern in ("private", "lake/../private", "lake/way-out", "lake/way-*/*.parquet", "nowhere"):
            with pytest.raises(InputError, match="No location holds these files"):
                client.link(pattern, table="t")
        with pytest.raises(InputError, match="read-only"):
            cluster.client(token=cluster.read_token).link("lake/t", table="t")
        assert client.link("lake/t", table="t")["rows"] == ROWS
        assert client.sql("SELECT count(a1) AS n FROM main.t") == [{"n": ROWS}]

        client.load(tall := planted_rules(30_000, columns=9), table="stored")
        job = client.mine("stored", target="class", detach=True)["job_id"]
        assert texts(client.wait(job)) == expected(tall)
        # The server has drawn that pool itself.
        assert {"count_shard", "draw_rows"} & {each["kind"] for each in client.jobs(job)} == {"count_shard"}

        Path("others-only").touch()
        assert texts(client.mine("t", target="class")) == expected(frame)
        put(disk, "lake/t", added := planted_rules(900, 1, 9), first=10)
        assert texts(client.mine("t", target="class", where="a0 < 2")) == expected(pl.concat([frame, added]))
        [drift] = client.sql("SELECT new_rows, new_accuracy FROM mining.drift")
        assert (drift["new_rows"], drift["new_accuracy"] > 0.85) == (900, True)

        with pytest.raises(InputError, match="'lake' is read-only"):
            client.predict("t", run="t.class", parts="lake/scores")
        Path("hold-part").touch()
        job = client.predict("t", run="t.class", parts="out/scores", detach=True)["job_id"]
        held(folder)
        assert not Path("out/scores").exists()
        for worker in cluster.workers[:]:
            cluster.kill(worker)
        Path("hold-part").unlink()
        Path("others-only").unlink()
        cluster.start_worker()
        assert client.wait(job)["rows"] == ROWS + 900
        client.predict("t", run="t.class", out="whole.parquet")
        assert pl.read_parquet("out/scores/*.parquet").equals(pl.read_parquet("whole.parquet"))
        eventually(lambda: list(Path("out").iterdir()) == [Path("out/scores")])

        Path("hold").touch()
        job = client.mine("t", target="class", seed=1, detach=True)["job_id"]
        held(folder)
        Path("lake/t/2.parquet").unlink()
        Path("hold").unlink()
        with pytest.raises(InputError, match=r"2\.parquet vanished"):
            client.wait(job)


def test_s3_and_its_failures(folder, frame, program):
    Path("s3").mkdir()
    with S3(program("weed"), folder / "s3") as s3:
        wrong = s3.location("wrong", "s3://lake/wrong").replace(s3.keys["secret_key"], "not-the-secret")
        with started(folder, s3.location("lake", "s3://lake/ours") + wrong) as cluster:
            put(s3.files, "lake/ours/t/year=2024", frame)
            client = cluster.start("--max-attempts", 20)
            for pattern, cause in (("s3://lake/ours2/t", "No location holds"), ("s3://lake/wrong", "Cannot list")):
                with pytest.raises(InputError, match=cause):
                    client.link(pattern, table="t")
            client.link("s3://lake/ours/t", table="t")

            Path("hold").touch()
            job = client.mine("t", target="class", detach=True)["job_id"]
            held(folder)
            s3.kill()
            Path("hold").unlink()
            assert "Cannot read s3://lake/ours/t" in eventually(lambda: client.jobs()[0]["error"])
            s3.start()
            assert texts(client.wait(job)) == expected(frame.with_columns(year=2024))

            client.predict("t", parts="s3://lake/ours/scores")
            put(s3.files, "lake/ours/t/year=2025", frame[:500])
            done = client.predict("t", parts="s3://lake/ours/scores", replace=True)

            def written():
                listed = s3.files.get_file_info(fs.FileSelector("lake/ours", recursive=True))
                return sorted(info.path for info in listed if info.is_file and "scores" in info.path)

            eventually(lambda: len(written()) == done["parts"] + 1)
            mark, *parts = written()
            assert mark == "lake/ours/scores/_SUCCESS"
            # As a job that died while it copied its parts in would leave it.
            s3.files.copy_file(parts[0], "lake/ours/scores/part-00000-roughmine-0123456789ab.parquet")
            assert client.link("s3://lake/ours/scores", table="scores")["rows"] == ROWS + 500
            assert client.sql("SELECT count(prediction) AS n FROM scores") == [{"n": ROWS + 500}]

            Path("hold").touch()
            job = client.mine("t", target="class", detach=True)["job_id"]
            held(folder)
            put(s3.files, "lake/ours/t/year=2025", frame[500:1000])
            Path("hold").unlink()
            with pytest.raises(InputError, match=r"year=2025/0\.parquet was changed"):
                client.wait(job)
            told = json.dumps(client.jobs(), default=str) + "".join(log.read_text() for log in cluster.logs.values())
            assert not any(key in told for key in s3.keys.values())
