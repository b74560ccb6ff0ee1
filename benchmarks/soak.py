"""A server under steady change: whether its file and its memory stay the same size."""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median
from threading import Event

import psutil

from benchmarks.cluster import Cluster
from benchmarks.generators import planted_rules
from benchmarks.markdown import table

MINUTES = 20.0
# A table of 15 MB.
_ROWS = 100_000
_PERIODS = 10


@dataclass(frozen=True)
class Sample:
    """Sizes in bytes, right after a round of changes. `file` includes the log."""

    seconds: float
    file: int
    snapshot: int
    memory: int


def run(cluster: Cluster, rows: int, is_over: Callable[[list[Sample]], bool]) -> tuple[list[Sample], Counter[str]]:
    """Replace, append and prune in rounds, while two `--where` schedules fire and two clients read.

    One schedule's table changes and the other's does not. Returns a sample for each round, and what was done.
    """
    client, folder, over = cluster.client(notify=lambda notice: None), cluster.folder, Event()
    files = [folder / f"part-{seed}.parquet" for seed in range(3)]
    for seed, file in enumerate(files):
        planted_rules(rows if seed else rows // 20, seed).write_parquet(file)
    for name, file in (("changing", files[1]), ("steady", files[0])):
        client.load(file, table=name)
        client.schedule_add(name, table=name, target="class", cron="* * * * * *", where="a0 < 0.5")

    def read() -> int:
        reads = 0
        while not over.wait(0.05):
            reads += len(client.sql("SELECT count(*), avg(a1) FROM changing"))
        return reads

    samples: list[Sample] = []
    done: Counter[str] = Counter()
    jobs: dict[int, str] = {}
    began, server = time.monotonic(), psutil.Process(cluster.server.pid)
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            for turn in count():
                client.load(files[1 + turn % 2], table="changing", replace=True)
                client.load(files[0], table="changing", append=True, again=True)
                jobs |= {job["job_id"]: job["state"] for job in client.jobs()}
                client.prune(keep=2)
                done.update(("replaces", "appends", "prunes"))
                size = sum(map(_size, (cluster.database, Path(f"{cluster.database}.wal"))))
                snapshot = client.snapshot(out=str(folder / "snapshot.duckdb"))["bytes"]
                samples.append(Sample(time.monotonic() - began, size, snapshot, server.memory_info().rss))
                if is_over(samples):
                    break
        finally:
            over.set()
        done.update(reads=sum(reader.result() for reader in readers), firings=len(jobs))
    done["failed jobs"] = list(jobs.values()).count("failed")
    return samples, done


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def soak(minutes: float = MINUTES) -> str:
    with tempfile.TemporaryDirectory(prefix="roughmine-benchmark-") as folder, Cluster(Path(folder)) as cluster:
        cluster.start()
        samples, done = run(cluster, _ROWS, lambda samples: samples[-1].seconds >= 60 * minutes)
    periods: dict[int, list[Sample]] = {}
    for sample in samples:
        periods.setdefault(min(int(_PERIODS * sample.seconds / (60 * minutes)), _PERIODS - 1), []).append(sample)
    rows = [
        (
            f"{minutes * (period + 1) / _PERIODS:.3g}",
            len(own),
            f"{own[-1].file / 1e6:.1f} MB",
            f"{own[-1].snapshot / 1e6:.1f} MB",
            f"{own[-1].file / own[-1].snapshot:.1f}x",
            f"{max(sample.file / sample.snapshot for sample in own):.1f}x",
            f"{median(sample.memory for sample in own) / 1e6:.0f} MB",
        )
        for period, own in periods.items()
    ]
    header = ("up to minute", "rounds", "file and log", "snapshot", "ratio", "highest ratio", "server's memory")
    return f"{table(header, rows)}\n\n{table(tuple(done), [[f'{n:,}' for n in done.values()]])}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=MINUTES)
    print(soak(parser.parse_args().minutes))
