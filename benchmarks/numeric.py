"""Rules for a number, and for the time to an event. Every learner has the same five folds."""

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor
from statsmodels.duration.hazard_regression import PHReg

from benchmarks import generators
from benchmarks.markdown import figure, table
from benchmarks.truth import SEEDS, has_planted_segments
from miner import MineOptions, RuleSet
from miner.fitting import fit
from miner.kernels import Array
from miner.tables.table import read_table
from miner.targets.survival import outranking

Learner = Callable[[pl.DataFrame, Array, Array], tuple[Array, int]]
"""From a table and its rows to fit and to test: the predictions, and the conditions if there are any."""

NUMBERS = ("concrete", "delivery_time", "diamond_price", "hotel_rate", "house_price", "wage")
TIMES = ("breast_cancer", "light_chain", "subscription", "unemployment")
# Files of the lifelines package, each with its time, its event, and the columns that give those away or name a row.
HELD_OUT_TIMES = {
    "ACTG175": ("days", "cens", ["", "pidnum", "cd420", "cd496", "cd820", "r", "offtrt"]),
    "dd": ("duration", "observed", ["ctryname", "cowcode2", "politycode", "ehead", "leaderspellreg"]),
    "kidney_transplant": ("time", "death", []),
    "lung": ("time", "status", []),
    "rossi": ("week", "arrest", []),
}


def mined(frame: pl.DataFrame, **chosen: Any) -> RuleSet:
    options = MineOptions(
        target="target", number=["target"], event="event" if "event" in frame.columns else None, **chosen
    )
    return fit(read_table(frame, options, any_target=True), options)


def _rules(frame: pl.DataFrame, train: Array, test: Array, preset: str) -> tuple[Array, int]:
    model = mined(frame[train], preset=preset)
    return model.numbers(frame[test]), sum(rule.length for rule in model.rules)


def _cells(frame: pl.DataFrame) -> Array:
    """With categories one-hot coded, and the median for a missing number."""
    columns = frame.drop("target", "event", strict=False)
    text = columns.select(pl.col(pl.String)).columns
    cells = (columns.to_dummies(text) if text else columns).cast(pl.Float64).to_numpy()
    return np.where(np.isnan(cells), np.nanmedian(cells, axis=0), cells)


def _tree(frame: pl.DataFrame, train: Array, test: Array) -> tuple[Array, int]:
    cells, y = _cells(frame), frame["target"].to_numpy()
    model = DecisionTreeRegressor(max_leaf_nodes=16, random_state=0).fit(cells[train], y[train])
    return model.predict(cells[test]), int((model.tree_.compute_node_depths()[model.tree_.children_left < 0] - 1).sum())


def _boosting(frame: pl.DataFrame, train: Array, test: Array) -> tuple[Array, int]:
    cells, y = _cells(frame), frame["target"].to_numpy()
    return HistGradientBoostingRegressor(random_state=0).fit(cells[train], y[train]).predict(cells[test]), 0


def _cox(frame: pl.DataFrame, train: Array, test: Array) -> tuple[Array, int]:
    """On the principal components of the columns, less those that one-hot coding makes redundant."""
    cells = _cells(frame)
    cells = (cells - cells[train].mean(axis=0)) / np.maximum(cells[train].std(axis=0), 1e-9)
    _, sizes, axes = np.linalg.svd(cells[train], full_matrices=False)
    cells = cells @ axes[sizes > 1e-6 * sizes[0]].T
    times, events = frame[train].select("target", "event").cast(pl.Float64).to_numpy().T
    return cells[test] @ PHReg(times, cells[train], events).fit(method="lbfgs").params, 0


def _score(rows: pl.DataFrame, predicted: Array) -> float:
    if "event" not in rows.columns:
        return float(r2_score(rows["target"], predicted))
    times, events = rows.select("target", "event").cast(pl.Float64).to_numpy().T
    pairs, right = outranking(predicted, times, events, np.ones(rows.height))
    return float(right.sum() / pairs.sum())


def _tried(frame: pl.DataFrame, learner: Learner) -> tuple[float, float]:
    found = []
    for train, test in KFold(5, shuffle=True, random_state=0).split(np.arange(frame.height)):
        predicted, conditions = learner(frame, train, test)
        found.append((_score(frame[test], predicted), conditions))
    return fmean(score for score, _ in found), fmean(size for _, size in found)


def _compared(score: str, frames: dict[str, pl.DataFrame], peers: dict[str, Learner]) -> str:
    learners = {preset: partial(_rules, preset=preset) for preset in ("segments", "scorecard")} | peers
    found = {}
    for name, frame in frames.items():
        print(f"  {name}", file=sys.stderr)
        found[name] = [_tried(frame, learner) for learner in learners.values()]
    found["**mean**"] = [
        (fmean(scores), geometric_mean(max(size, 1) for size in sizes) * any(sizes))
        for scores, sizes in (zip(*column, strict=True) for column in zip(*found.values(), strict=True))
    ]
    rows = [
        [name, *(f"{own:z.3f}" + f" / {size:.0f}" * bool(size) for own, size in row)] for name, row in found.items()
    ]
    return table([f"{score} / conditions", *learners], rows)


def _both(numbers: dict[str, pl.DataFrame], times: dict[str, pl.DataFrame]) -> str:
    of_numbers = _compared("R²", numbers, {"CART": _tree, "HistGradientBoosting": _boosting})
    return f"{of_numbers}\n\n{_compared('concordance', times, {'Cox': _cox})}"


def business(data: Path) -> str:
    def read(name: str) -> pl.DataFrame:
        return pl.read_csv(data / "business" / f"{name}.csv.gz", infer_schema_length=None)

    return _both({name: read(name) for name in NUMBERS}, {name: read(name) for name in TIMES})


def held_out() -> str:
    made = {
        "diabetes": datasets.load_diabetes(return_X_y=True),
        "friedman1": datasets.make_friedman1(3000, noise=1, random_state=0),
        "friedman2": datasets.make_friedman2(3000, noise=125, random_state=0),
        "friedman3": datasets.make_friedman3(3000, noise=0.1, random_state=0),
        "sparse_uncorrelated": datasets.make_sparse_uncorrelated(3000, random_state=0),
    }
    times = {}
    for name, (length, event, others) in HELD_OUT_TIMES.items():
        path = distribution("lifelines").locate_file(f"lifelines/datasets/{name}.csv")
        frame = pl.read_csv(str(path), infer_schema_length=None, null_values=["NA", ""])
        times[name] = frame.drop(others, strict=False).rename({length: "target", event: "event"})
    return _both({name: pl.DataFrame(X).with_columns(target=y) for name, (X, y) in made.items()}, times)


def truth() -> str:
    kinds = ("number", "time")

    def silent(kind: str, preset: str) -> int:
        return sum(not mined(generators.noise_outcomes(seed, kind), preset=preset).rules for seed in range(1000, 1100))

    rows = [
        [f"Noise: no rule from {preset}", *(f"{silent(kind, preset)} of 100" for kind in kinds)]
        for preset in ("segments", "scorecard")
    ]
    exact = (sum(has_planted_segments(mined(generators.planted_outcomes(100_000, k, s))) for s in SEEDS) for k in kinds)
    rows.append(["Planted segments, 100,000 rows: those 3 and no other", *(f"{n} of {len(SEEDS)}" for n in exact)])
    return table(["seeded tables", "a number", "a time"], rows)


def _cpu_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def large() -> str:
    number, timed = (generators.planted_outcomes(1_000_000, kind) for kind in ("number", "time"))
    cells, tree = number.drop("target").to_numpy().astype(np.float32), DecisionTreeRegressor(max_leaf_nodes=16)
    ours, of_time = (median(_cpu_seconds(partial(mined, frame)) for _ in range(3)) for frame in (number, timed))
    theirs = _cpu_seconds(partial(tree.fit, cells, number["target"].to_numpy()))
    row = ["Planted segments, 1,000,000 x 20", *map(figure, (ours, of_time, theirs, theirs / ours))]
    return table(["task", "a number, s", "a time, s", "CART, s", "times faster"], [row])


SELF_CONTAINED = {"numbers-held-out": held_out, "numbers-truth": truth, "numbers-large": large}
NEED_DATA = {"numbers": business}
