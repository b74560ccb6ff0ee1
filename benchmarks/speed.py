"""Time to fit, from a table in memory, one thread against one, warm."""

import json
import os
import subprocess
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import miner
from benchmarks import generators, tables
from benchmarks.learners import Accurate, Boosting, Cart, JRip, Learner, Part, Roughmine
from benchmarks.markdown import figure, table
from benchmarks.timing import fit_apart, seconds

_HEADER = ["task", "roughmine, s", "peer", "peer, s", "times faster"]


def _fit_seconds(kind: type[Learner], frame: pl.DataFrame, share: float = 1.0) -> float:
    rows = np.sort(np.random.default_rng(0).permutation(frame.height)[: int(share * frame.height)])
    learner = kind(frame)
    learner.fitter(rows[:: max(1, len(rows) // 2000)])()
    return seconds(learner.fitter(rows))


def _row(task: str, ours: float, peer: str, theirs: float) -> list[str]:
    return [task, figure(ours), peer, figure(theirs), figure(theirs / ours)]


def _race(task: str, frame: pl.DataFrame, peer: type[Learner]) -> list[str]:
    return _row(task, _fit_seconds(Roughmine, frame), peer.name, _fit_seconds(peer, frame))


def _reduct_race(rows: int) -> list[str]:
    frame = generators.planted_reduct(rows)
    with TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "table.npy", frame.to_numpy())
        command = [os.environ["SCIKIT_ROUGH_PYTHON"], "-m", "benchmarks.scikit_rough", str(path)]
        theirs = json.loads(subprocess.check_output(command))
    ours = seconds(lambda: miner.find_reducts(frame, target="class"))
    return _row(f"`find_reducts`, planted reduct, {rows:,} x 40", ours, "scikit-rough", theirs["seconds"])


def synthetic() -> str:
    rows = [
        _race("Planted rules, 1,000,000 x 20", generators.planted_rules(1_000_000), Cart),
        _race("Planted rules, 100,000 x 20", generators.planted_rules(100_000), JRip),
        _race("Planted rules, 10,000 x 20", generators.planted_rules(10_000), JRip),
        _reduct_race(1_000_000),
        _reduct_race(100_000),
    ]
    return table(_HEADER, rows)


def accurate(rows: int = 1_000_000, tested: int = 200_000) -> str:
    frame, found = generators.planted_rules(rows + tested), []
    for kind in (Accurate, Boosting):
        learner = kind(frame)
        learner.fitter(np.arange(2000))()
        taken = seconds(learner.fitter(np.arange(rows)))
        found.append([kind.name, figure(taken), f"{learner.accuracy(np.arange(rows, rows + tested)):.2f}"])
    return table([f"planted rules, {rows:,} x 20", "seconds", f"accuracy on {tested:,} other rows, %"], found)


def real(data: Path) -> str:
    def race(name: str) -> tuple[float, str, float]:
        frame = tables.from_folder(data, name)
        theirs, peer = min((_fit_seconds(kind, frame, 0.8), kind.name) for kind in (JRip, Part))
        return _fit_seconds(Roughmine, frame, 0.8), peer, theirs

    large = [race(name) for name in tables.TIMED]
    ours, _, theirs = zip(*large, strict=True)
    rows = [
        *(_row(name, *times) for name, times in zip(tables.TIMED, large, strict=True)),
        _row("Geometric mean of those five", geometric_mean(ours), "the faster", geometric_mean(theirs)),
        _race("golub_leukemia, 72 x 7,129", tables.from_folder(data, "golub_leukemia"), Boosting),
        *(_row(name, *race(name)) for name in ("spambase", "credit_g", "iris")),
    ]
    return table(_HEADER, rows)


def scaling() -> str:
    def compare(change: str, before: dict[str, float], after: dict[str, float]) -> list[str]:
        cells = [change]
        for unit in ("seconds", "megabytes"):
            cells += [f"{figure(before[unit])} to {figure(after[unit])}", figure(after[unit] / before[unit])]
        return cells

    small, large = fit_apart(100_000, 20), fit_apart(1_000_000, 20)
    rows = [
        compare("10,000 to 100,000 rows", fit_apart(10_000, 20), small),
        compare("100,000 to 1,000,000 rows", small, large),
        compare("1,000,000 to 10,000,000 rows", large, fit_apart(10_000_000, 20)),
        compare("20 to 200 columns, 100,000 rows", small, fit_apart(100_000, 200)),
        compare("Two threads to one, 1,000,000 rows", fit_apart(1_000_000, 20, threads=2), large),
    ]
    return table(["planted rules", "seconds", "ratio", "peak MB, with the table", "ratio"], rows)
