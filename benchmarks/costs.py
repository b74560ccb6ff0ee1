"""What `--cost` saves, and how the classic rule sets and boxes compare with the default."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl

import miner
from benchmarks import generators
from benchmarks.markdown import figure, table
from benchmarks.tables import from_folder
from benchmarks.timing import seconds
from miner.fitting import fit
from miner.options import MineOptions
from miner.results import Evaluation
from miner.tables.table import read_table

TABLES = {"bank_marketing": ("yes", 20), "abalone19": ("positive", 100)}
"""The rare class, and how many false alarms a miss of it is worth."""

_COMPARED = ("car", "credit_g", "house_votes", "pima", "tic_tac_toe", "vehicle")
_WAYS: dict[str, dict[str, Any]] = {
    "default": {},
    "default, quantile": {"discretiser": "quantile"},
    "default, MDL": {"discretiser": "mdl"},
    "cover": {"method": "cover"},
    "LEM2": {"method": "lem2"},
    "LEM2, MDL": {"method": "lem2", "discretiser": "mdl"},
    "boxes": {"method": "boxes"},
}


def mean_costs(frame: pl.DataFrame, rare: str, price: float, seed: int) -> list[float]:
    """The cross-validated cost of a row: with `--cost`, without, and of always and of never saying `rare`."""
    costs = []
    for cost in ({rare: price}, {}):
        scores = miner.evaluate(frame, target="class", cost=cost, seed=seed)
        assert isinstance(scores, Evaluation)
        i = scores.classes.index(rare)
        costs.append((price * scores.confusion[i][1 - i] + scores.confusion[1 - i][i]) / scores.rows)
        share = sum(scores.confusion[i]) / scores.rows
    return [*costs, 1 - share, price * share]


def savings(folder: Path) -> str:
    rows = []
    for name, (rare, price) in TABLES.items():
        found = map(partial(mean_costs, from_folder(folder, name), rare, price), range(10))
        rows.append([name, price, *(f"{fmean(costs):.3f}" for costs in zip(*found, strict=True))])
    return table(["table", "a miss costs", "`--cost`", "default", "always the rare class", "never"], rows)


def methods(folder: Path) -> str:
    rows = []
    for name in _COMPARED:
        scores = (miner.evaluate(from_folder(folder, name), target="class", **way) for way in _WAYS.values())
        rows.append([name, *(f"{s.accuracy:.1%}, {s.rules:.0f}" for s in scores if isinstance(s, Evaluation))])
    return table(["table", *_WAYS], rows)


def boxes(sizes: tuple[int, ...] = (1000, 10_000, 100_000, 1_000_000)) -> str:
    options, unseen, rows = MineOptions(target="class", method="boxes"), generators.planted_rules(100_000, 1), []
    for size in sizes:
        read = partial(fit, read_table(generators.planted_rules(size), options), options)
        model = read()
        accuracy = (model.decide(unseen)[0] == unseen["class"].to_numpy()).mean()
        rows.append([f"{size:,}", len(model.rules), f"{accuracy:.1%}", figure(seconds(read, 1.0))])
    return table(["rows", "boxes", "accuracy", "seconds"], rows)


SELF_CONTAINED: dict[str, Callable[[], str]] = {"boxes": boxes}
NEED_DATA: dict[str, Callable[[Path], str]] = {"costs": savings, "classic": methods}
