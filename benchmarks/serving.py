"""The service under size, load and failure. Everything runs as real processes on loopback."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles
from threading import Event
from typing import Any
from unittest.mock import patch

import duckdb
import polars as pl
import psutil
import pyarrow.parquet as pq

import miner
import service
from benchmarks.cluster import ALL_CORES, Cluster, Process
from benchmarks.generators import planted_rules
from benchmarks.markdown import table
from benchmarks.timing import once
from service.client import Client

MILLION = 1_000_000
_SCALED = ("1 worker", "2 workers", "speed-up", "serial share")
_PROJECTED = {"16 workers": 16, "64 workers": 64}


@contextmanager
def _folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="roughmine-benchmark-") as folder:
        yield Path(folder)


def _write_planted(path: Path, millions: int) -> Path:
    with pq.ParquetWriter(path, planted_rules(1).to_arrow().schema, compression="none", use_dictionary=False) as writer:
        for seed in range(millions):
            writer.write_table(planted_rules(MILLION, seed).to_arrow(), row_group_size=125_000)
    return path


def _command(folder: Path, *arguments: str) -> tuple[float, float]:
    """A whole command's seconds, and its peak resident memory in GB."""
    began = time.perf_counter()
    quiet: dict[str, Any] = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen([sys.executable, "-m", "service", *arguments], cwd=folder, env=ALL_CORES, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert not status, arguments
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def _peak(process: Process) -> float:
    """The highest peak of resident memory among a process and its children, in GB."""
    family = [process.pid, *(child.pid for child in psutil.Process(process.pid).children(recursive=True))]
    return max(int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) for pid in family) / 1e6


def large_tables(sizes: tuple[int, int] = (5, 50)) -> str:
    commands = (("load", "t.parquet"), ("mine", "t", "--target", "class"), ("predict", "t", "--out", "out.parquet"))
    seconds: dict[tuple[str, int], list[float]] = {}
    peaks: dict[tuple[str, int], float] = {}
    for millions in sizes:
        with _folder() as folder:
            _write_planted(folder / "t.parquet", millions)
            _command(folder, "demo", "--db", "warm.duckdb")
            for mode in ("embedded", "served"):
                with Cluster(folder) as cluster:
                    if mode == "served":
                        cluster.start(workers=2)
                    times, memory = zip(*(_command(folder, *command) for command in commands), strict=True)
                    seconds[mode, millions], peaks[mode, millions] = (
                        list(times),
                        max(*memory, *map(_peak, cluster.logs)),
                    )
                for file in (cluster.database, folder / "out.parquet"):
                    file.unlink()
    return table(
        ("", "rows", "load", "mine", "predict", "all", f"against {sizes[0]}M", "largest process"),
        [
            (
                mode,
                f"{millions}M",
                *(f"{part:.1f} s" for part in (*times, sum(times))),
                f"{sum(times) / sum(seconds[mode, sizes[0]]):.1f}x",
                f"{peaks[mode, millions]:.2f} GB",
            )
            for (mode, millions), times in sorted(seconds.items())
        ],
    )


def _cpu(process: Process) -> float:
    whole = psutil.Process(process.pid)
    return float(sum(sum(member.cpu_times()[:2]) for member in (whole, *whole.children(recursive=True))))


def scaling(millions: int = 10, repeats: int = 3) -> str:
    """Every job has a seed of its own, so that no stage is reused. One worker and two take turns."""
    seeds = iter(range(1, 10_000))

    def batch(client: Client, n_jobs: int, preset: str) -> None:
        options: dict[str, Any] = {"target": "class", "preset": preset, "detach": True}
        for job in [client.mine("medium", seed=next(seeds), **options) for _ in range(n_jobs)]:
            client.wait(job["job_id"])

    def large(client: Client, verb: str, **options: object) -> None:
        getattr(client, verb)("large", target="class", seed=next(seeds), **options)

    loads: dict[str, Callable[[Client], object]] = {
        "24 jobs of 20,000 rows": partial(batch, n_jobs=24, preset="short"),
        "6 such jobs with `--preset accurate`": partial(batch, n_jobs=6, preset="accurate"),
        f"`mine` on {millions}M rows": partial(large, verb="mine"),
        f"`mine --preset accurate` on {millions}M rows": partial(large, verb="mine", preset="accurate"),
        f"`evaluate --folds 10` on {millions}M rows": partial(large, verb="evaluate", folds=10),
    }
    with _folder() as folder, Cluster(folder) as cluster:
        service.connect(cluster.database).load(_write_planted(folder / "large.parquet", millions))
        service.connect(cluster.database).load(planted_rules(20_000), table="medium")
        cluster.start()
        client, measured = cluster.client(notify=lambda notice: None), defaultdict(list)
        large(client, "mine")
        # The others take long enough to be steady.
        for names in (list(loads), *[list(loads)[:1]] * (repeats - 1)):
            for workers in (1, 2):
                if workers == 2:
                    cluster.await_log(cluster.start_worker(), "worker ready")
                batch(client, workers, "short")
                for name in names:
                    before = _cpu(cluster.server)
                    measured[name, workers].append((once(partial(loads[name], client)), _cpu(cluster.server) - before))
            cluster.kill(cluster.workers.pop())
    rows = []
    for name in loads:
        (one, serving), (two, _) = (map(median, zip(*measured[name, n], strict=True)) for n in (1, 2))
        rows.append((name, *_scaled(one, two), f"{serving / one:.0%}", *_projected(one, two)))
    return table(("", *_SCALED, "server's CPU", *_PROJECTED), rows)


def _serial(one: float, two: float) -> float:
    """Karp and Flatt's serial share, which counts every loss."""
    return max(2 * two / one - 1, 0)


def _scaled(one: float, two: float) -> tuple[str, ...]:
    return f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}x", f"{_serial(one, two):.0%}"


def _projected(one: float, two: float) -> tuple[str, ...]:
    """Amdahl's law."""
    serial = _serial(one, two)
    return tuple(f"{1 / (serial + (1 - serial) / workers):.1f}x" for workers in _PROJECTED.values())


def stored(millions: int = 20, repeats: int = 3) -> str:
    """DuckDB takes every core, so the miner gets them too, in a process of its own."""
    with patch.dict(os.environ, ALL_CORES, clear=True), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_stored, millions, repeats).result()


def _stored(millions: int, repeats: int) -> str:
    """A default `mine` through a client that stays open, with no server, beside DuckDB's sum of every column."""

    def timed(work: Callable[[], object]) -> tuple[float, float]:
        began = time.process_time()
        return once(work), time.process_time() - began

    def scans(folder: Path) -> list[tuple[float, float]]:
        with duckdb.connect(folder / "t.duckdb", read_only=True) as connection:
            connection.execute("SET enable_progress_bar = false")
            return [timed(lambda: connection.sql("SELECT sum(COLUMNS(*)) FROM t").fetchall()) for _ in range(2)]

    with _folder() as folder:
        client = service.connect(folder / "t.duckdb", notify=lambda notice: None)
        client.mine(planted_rules(2 * MILLION), target="class")
        client.load(_write_planted(folder / "t.parquet", millions))
        first, rounds = timed(lambda: client.mine("t", target="class")), []
        for seed in range(1, repeats + 1):
            rounds.append([*scans(folder), timed(partial(client.mine, "t", target="class", seed=seed))])
    opened, cached, mined = (tuple(map(median, zip(*own, strict=True))) for own in zip(*rounds, strict=True))
    measured = {
        "A scan of the file, just opened": opened,
        "The same scan again, from DuckDB's memory": cached,
        "The table's first `mine`": first,
        "A later `mine`": mined,
    }
    return table(
        ("", "seconds", "CPU seconds", "scans of the file", "scans from memory"),
        [
            (name, f"{wall:.2f}", f"{cpu:.2f}", f"{wall / opened[0]:.1f}x", f"{wall / cached[0]:.1f}x")
            for name, (wall, cpu) in measured.items()
        ],
    )


def _write_lake(folder: Path, millions: int) -> Path:
    """Three decimals keep the files small."""
    folder.mkdir()

    def write(seed: int) -> None:
        rows = planted_rules(MILLION, seed).with_columns(pl.col(pl.Float64).round(3))
        pq.write_table(rows.to_arrow(), folder / f"{seed:03}.parquet", row_group_size=125_000)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, range(millions)))
    return folder


def _allow(cluster: Cluster) -> tuple[str, Path]:
    """The options that let a server link any files in its folder."""
    config = cluster.folder / "config.toml"
    config.write_text(f'[locations.here]\nurl = "{cluster.folder}"\nwrite = true\n')
    return "--config", config


def linked(millions: int = 100) -> str:
    seeds = iter(range(1, 10_000))
    with _folder() as folder, Cluster(folder) as cluster:
        service.connect(cluster.database).link(_write_lake(folder / "lake", millions), table="t")
        service.connect(cluster.database).link(_write_lake(folder / "few", 2), table="few")
        cluster.start(*_allow(cluster))
        client, measured, peaks = cluster.client(notify=lambda notice: None), {}, defaultdict[str, list[float]](list)
        loads: dict[str, Callable[[], object]] = {
            "`mine`": lambda: client.mine("t", target="class", seed=next(seeds)),
            "`predict --parts`": lambda: client.predict("t", run="t.class", parts=str(folder / "scores"), replace=True),
        }
        for workers in (1, 2):
            if workers == 2:
                cluster.await_log(cluster.start_worker(), "worker ready")
            # A worker's first large job loads more kernels.
            client.mine("few", target="class", seed=next(seeds))
            for name, load in loads.items():
                shutil.rmtree(folder / "scores", ignore_errors=True)
                processes = cluster.server, *cluster.workers
                before, seconds = list(map(_cpu, processes)), once(load)
                serving, *working = (_cpu(each) - earlier for each, earlier in zip(processes, before, strict=True))
                measured[name, workers] = seconds, serving, sum(working)
                peaks[name] += map(_peak, processes)
    rows = []
    for name in loads:
        (one, _, _), (two, serving, mining) = measured[name, 1], measured[name, 2]
        figures = (*_scaled(one, two), f"{serving / (serving + mining):.1%}", f"{max(peaks[name]):.2f} GB")
        rows.append((name, *figures, *_projected(one, two)))
    return table(("", *_SCALED, "server's CPU", "largest process", *_PROJECTED), rows)


def latency(millions: int = 10) -> str:
    small = planted_rules(1000)
    queries: dict[str, Callable[[Client], object]] = {
        "`rules`": lambda client: client.rules("small.class"),
        "`sql` on `latest_rules`": lambda client: client.sql("FROM mining.latest_rules WHERE name = 'small.class'"),
    }
    with _folder() as folder, Cluster(folder) as cluster:
        service.connect(cluster.database).load(_write_planted(folder / "large.parquet", millions))
        client = cluster.start(workers=2)
        client.load(small, table="small")
        mined = [once(lambda: miner.mine(small, target="class", seed=seed)) for seed in range(21)]  # noqa: B023
        queued = [once(lambda: client.mine("small", target="class", seed=seed)) for seed in range(21)]  # noqa: B023
        rows = [_compared("A job of 1,000 rows: in memory, and through the queue", mined[1:], queued[1:])]
        for seed, (name, query) in enumerate(queries.items()):

            def timed(query: Callable[[Client], object] = query) -> float:
                time.sleep(0.02)
                return once(lambda: query(client))

            idle, busy = [timed() for _ in range(100)], []
            with ThreadPoolExecutor(1) as pool:
                job = pool.submit(client.mine, "large", target="class", seed=seed)
                while not job.done():
                    busy.append(timed())
                job.result()
            rows.append(_compared(f"{name}: idle, and while {millions}M rows are mined", idle, busy))
    return table(("", "median", "95th percentile", "median", "95th percentile"), rows)


def _compared(name: str, *series: list[float]) -> tuple[str, ...]:
    return name, *(f"{1000 * at:.1f} ms" for times in series for at in (median(times), quantiles(times, n=20)[-1]))


def chaos(n_jobs: int = 500, n_clients: int = 8) -> str:
    """The jobs take turns on a stored table and a linked one. Every 25th mines a large linked one, or predicts it."""
    frame, rng, ended = planted_rules(300, columns=9), random.Random(0), Event()
    large = planted_rules(1_200_000, columns=9)
    with _folder() as folder, Cluster(folder) as cluster, ThreadPoolExecutor(n_clients + 1) as pool:
        client = cluster.start("--lease", 3, "--max-attempts", 20, *_allow(cluster), workers=2)
        client.load(frame, table="stored")
        for name, rows in (("linked", frame), ("large", large)):
            (folder / name).mkdir()
            for i, part in enumerate(rows.iter_slices(rows.height // 3)):
                part.write_parquet(folder / name / f"{i}.parquet", row_group_size=100_000)
            client.link(folder / name, table=name)
        client.mine("stored", target="class", name="scoring")
        scores = miner.mine(frame, target="class").predict(large)["prediction"]

        def kill() -> int:
            kills = 0
            while not ended.wait(rng.uniform(1, 4)):
                cluster.kill(cluster.workers.pop(rng.randrange(len(cluster.workers))))
                cluster.await_log(cluster.start_worker(), "worker ready")
                kills += 1
            return kills

        def submit(own: Client, seed: int) -> Any:
            if seed % 50 == 25:
                return own.predict("large", run="scoring", parts=str(folder / f"scores-{seed}"), detach=True)
            source = "large" if seed % 50 == 0 else ("stored", "linked")[seed % 2]
            return own.mine(source, target="class", seed=seed, name=f"job {seed}", detach=True)

        def use(first: int) -> list[tuple[int, Any]]:
            own, seeds = cluster.client(notify=lambda notice: None), range(first, n_jobs, n_clients)
            jobs = {seed: submit(own, seed) for seed in seeds}
            return [(seed, own.wait(job["job_id"])) for seed, job in jobs.items()]

        def is_right(seed: int, result: Any) -> bool:
            if seed % 50 == 25:
                return bool(pl.read_parquet(folder / f"scores-{seed}/*.parquet")["prediction"].equals(scores))
            mined = miner.mine(frame if seed % 50 else large, target="class", seed=seed)
            return [rule["text"] for rule in result["rules"]] == mined.rules["text"].to_list()

        killer, began = pool.submit(kill), time.perf_counter()
        try:
            results = [result for results in pool.map(use, range(n_clients)) for result in results]
        finally:
            ended.set()
        seconds, kills, jobs = time.perf_counter() - began, killer.result(), client.jobs()[1:]
        [runs] = client.sql("SELECT count(*) AS n, count(DISTINCT name) AS names FROM mining.runs WHERE run_id > 1")
        right, folders = sum(is_right(*each) for each in results), len(list(folder.glob("scores-*")))
    figures = {
        "jobs": len(jobs),
        "workers killed": kills,
        "jobs tried again": sum(job["attempt"] > 1 for job in jobs),
        "done": sum(job["state"] == "done" for job in jobs),
        "lost": n_jobs - runs["names"] - folders,
        "doubled": runs["n"] - runs["names"],
        "with the result of `miner`": right,
        "seconds": round(seconds),
    }
    return table(tuple(figures), [tuple(map(str, figures.values()))])


SELF_CONTAINED: dict[str, Callable[[], str]] = {
    "service-large": large_tables,
    "service-scaling": scaling,
    "service-stored": stored,
    "service-linked": linked,
    "service-latency": latency,
    "service-chaos": chaos,
}
