"""The speed of approximations, of finding all reducts, and of dominance rules."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.generators import planted_rules
from benchmarks.markdown import figure, table
from benchmarks.timing import seconds
from miner import find_reducts, mine
from miner.results import Estimate
from miner.workbench.exact.approximations import approximate


def _codes(rows: int, values: int, distinct: int | None = None, dtype: type[pl.DataType] = pl.Int8) -> pl.DataFrame:
    """20 uniform columns, positive where six of them add up to more than their mean, with 5% of labels flipped."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, values, (20, distinct or rows), np.int8)
    codes = codes.take(rng.integers(0, distinct, rows), axis=1) if distinct else codes
    labels = (codes[:6].sum(axis=0) > 3 * (values - 1)) ^ (rng.random(rows) < 0.05)
    columns = [pl.Series(f"a{i}", column).cast(dtype) for i, column in enumerate(codes)]
    return pl.DataFrame([*columns, pl.Series("class", labels)])


SHAPES: dict[str, Callable[[int], pl.DataFrame]] = {
    "Doubles, cut by density": planted_rules,
    "Whole numbers, 4 values": partial(_codes, values=4),
    "Whole numbers, 2 values": partial(_codes, values=2),
    "Whole numbers, 5,000 distinct rows": partial(_codes, values=4, distinct=5000),
    "Text, 5,000 distinct rows": partial(_codes, values=4, distinct=5000, dtype=pl.String),
}


def approximations(rows: int = 10_000_000) -> str:
    def measure(name: str) -> tuple[str, ...]:
        approximate(SHAPES[name](20_000), target="class")
        frame = SHAPES[name](rows)
        bare = seconds(frame.group_by(frame.drop("class").columns).len)
        ours = seconds(lambda: approximate(frame, target="class"))
        return name, figure(bare), figure(ours), f"{ours / bare:.2f}"

    return table((f"{rows:,} rows x 20", "group-by, s", "`approximate`, s", "ratio"), map(measure, SHAPES))


def all_reducts(data: Path) -> str:
    def measure(name: str) -> tuple[str, ...]:
        frame = pl.read_csv(data / "known" / f"{name}.csv")
        search = partial(find_reducts, frame, target="class", kind="pawlak", nominal=True, all=True)
        mine(frame, target="class")
        found = search()
        ours, mining = seconds(search, 1), seconds(lambda: mine(frame, target="class"), 1)
        shape = f"{frame.height:,} x {frame.width - 1}"
        return name, shape, str(len(found.reducts)), figure(ours), figure(mining), f"{ours / mining:.2f}"

    header = "table", "shape", "reducts", "all reducts, s", "default `mine`, s", "ratio"
    return table(header, map(measure, ("zoo", "lymphography", "soybean_small", "mushroom")))


def dominance(rows: int = 100_000) -> str:
    """20 uniform columns, whose four classes follow the noisy sum of eight of them."""
    rng = np.random.default_rng(0)
    values = rng.random((20, rows))
    total = values[:8].sum(axis=0) + rng.normal(0, 0.3, rows)
    labels = np.digitize(total, np.quantile(total, [0.25, 0.5, 0.75]))
    frame = pl.DataFrame({f"a{i}": column for i, column in enumerate(values)} | {"class": labels})
    mine(frame.head(300), target="class", method="dominance")

    def measure(consistency: float) -> tuple[str, ...]:
        start = time.process_time()
        run = mine(frame, target="class", method="dominance", consistency=consistency)
        took, is_partial = time.process_time() - start, any("partial" in notice for notice in run.notices)
        accuracy = f"{run.estimate.accuracy:.1%}" if isinstance(run.estimate, Estimate) else ""
        return f"{consistency:g}", f"{len(run.model.rules):,}", "no" if is_partial else "yes", accuracy, figure(took)

    return table(("`--consistency`", "rules", "complete", "accuracy", "processor seconds"), map(measure, (0, 0.01)))


SELF_CONTAINED: dict[str, Callable[[], str]] = {"approximations": approximations, "dominance": dominance}
NEED_DATA: dict[str, Callable[[Path], str]] = {"all-reducts": all_reducts}
