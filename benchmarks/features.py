"""What `interfaces.py` times, and on which tables."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.generators import planted_rules

SMALL, USUAL, TALL = 1000, 30_000, 1_000_000


def _relabelled(rows: int, label: Any, **columns: Any) -> pl.DataFrame:
    return planted_rules(rows, 1).with_columns(**columns, **{"class": label})


def _mostly_missing(rows: int) -> pl.DataFrame:
    frame, rng = planted_rules(rows, 1), np.random.default_rng(2)
    return frame.with_columns(pl.when(pl.Series(rng.random(rows) < 0.1)).then(f"a{i}") for i in range(1, 20))


_SHOP = (pl.col("a19") * 10_000).cast(int)
_CELL = (pl.col("a0") * 10).cast(int) * 10 + (pl.col("a1") * 10).cast(int)
# So many whole numbers would be a number to predict. The features name the classes 0 and 1.
_NAMED = pl.when(_CELL < 2).then(_CELL.cast(str)).otherwise("kind " + _CELL.cast(str))
SHAPES: dict[str, tuple[int, Callable[[int], pl.DataFrame]]] = {
    "small": (SMALL, lambda rows: planted_rules(rows, 1)),
    "tall": (TALL, lambda rows: planted_rules(rows, 1)),
    "wide": (500, lambda rows: planted_rules(rows, 1, columns=2000)),
    "100 classes": (USUAL, lambda rows: _relabelled(rows, _NAMED)),
    "10,000 values": (
        USUAL,
        lambda rows: _relabelled(rows, pl.col("class") | (_SHOP < 500).cast(int), a18="shop " + _SHOP.cast(str)),
    ),
    "missing": (USUAL, _mostly_missing),
    "rare": (USUAL, lambda rows: _relabelled(rows, ((pl.col("a0") < 0.05) & (pl.col("a1") < 0.04)).cast(int))),
    "no signal": (USUAL, lambda rows: _relabelled(rows, pl.Series(np.random.default_rng(1).integers(2, size=rows)))),
}
"""Each has its number of rows, and what makes so many."""

_ROLES = ("weight", "day", "customer", "amount", "lasted", "ended")


def write_inputs(shape: str, most_rows: int, folder: Path) -> None:
    """The table, a hundredth of it that is `new` and one that has `changed`, the table with `roles`, and rules."""
    usual, make = SHAPES[shape]
    n, rng = min(usual, most_rows), np.random.default_rng(3)
    rows, label = make(n + n // 100).with_row_index("id"), (pl.col("class").cast(str) == "1").cast(int)
    rows[:n].write_parquet(folder / "t.parquet")
    rows[n:].write_parquet(folder / "new.parquet")
    rows[:n:100].with_columns((1 - label).alias("class")).write_parquet(folder / "changed.parquet")
    rows[:n].with_columns(
        weight=rng.integers(1, 5, n),
        day=pl.Series(rng.integers(18_000, 19_000, n)).cast(pl.Date),
        customer=rng.integers(n // 5, size=n),
        amount=label + pl.Series(rng.normal(size=n)),
        lasted=pl.Series(rng.exponential(size=n)) / (label + 1),
        ended=rng.random(n) < 0.7,
    ).write_parquet(folder / "roles.parquet")
    (folder / "rules.txt").write_text("IF a0 > 0.2 AND a0 <= 0.5 AND a1 > 0.6 THEN class = 1\n")


@dataclass(frozen=True)
class Feature:
    """A row of the table. It has no cell in the columns whose headings begin as one of `left_out`.

    In the arguments and options, {inputs} is the folder of `write_inputs`, {home} that of the database, and {own} the
    name of its source and target.
    """

    title: str
    verb: str
    arguments: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    left_out: Collection[str] = ()
    is_shown: bool = True


def _feature(title: str, *arguments: str, left_out: Collection[str] = (), **options: Any) -> Feature:
    """The title begins with the verb."""
    return Feature(title, title.split("`")[1].partition(" --")[0], arguments, options, left_out)


def _unseen(feature: Feature) -> Feature:
    """A step that only prepares the next."""
    return replace(feature, is_shown=False)


def _method(title: str, table: str = "t", **options: Any) -> Feature:
    return _feature(title, table, **{"target": "class"} | options)


def _with_roles(title: str, **options: Any) -> Feature:
    chosen = {"target": "class"} | options
    ignored = [name for name in ("class", *_ROLES) if name not in chosen.values()]
    of_classes = {"left_out": ("wide", *_ALIKE), **_SEGMENTS} if chosen["target"] == "class" else {"left_out": _ALIKE}
    return _method(title, "roles", ignore=ignored, **of_classes, **options)


_SEGMENTS: dict[str, Any] = {"preset": "segments", "positive": "1"}
_BY_KEY: dict[str, Any] = {"table": "t", "append": True, "key": ["id"]}
# These options change nothing that such a table would show.
_ALIKE = ("100 classes", "10,000 values", "missing", "no signal")
# In a long step, the command takes what Python does.
_REPEATED = ("tall, CLI",)
# PostgreSQL holds no such wide table.
_NO_SOURCE = ("wide", *_REPEATED)

LOADS = [_feature("`load`", f"{{inputs}}/{name}.parquet", table=name) for name in ("t", "roles")]
TWO_RUNS = [
    _method("`mine --preset segments`", name="r", **_SEGMENTS),
    _feature("`load --key`, new rows", "{inputs}/new.parquet", **_BY_KEY),
    _feature("`load --key`, changed rows", "{inputs}/changed.parquet", **_BY_KEY),
    _method("`mine --start-from`, with drift", name="r", start_from="r"),
]
DAILY = [
    LOADS[0],
    *TWO_RUNS,
    _feature("`diff`", "1", "2"),
    _unseen(_feature("`promote`", "1")),
    _feature("`promote`", "2"),
    _feature("`rollback`", "r"),
    _feature("`rules`", run="r"),
    _feature("`export`", run="r"),
    _feature("`report`", run="r", out="{home}/out.html"),
    _feature("`explain`", "t", run="r", row=1),
    _feature("`predict`", "t", run="r", out="{home}/out.parquet"),
    _feature("`evaluate --run`", "t", run="r"),
    _feature("`try-rules`", "{inputs}/rules.txt", run="r"),
    _feature("`import-rules`", "{inputs}/rules.txt", table="t", target="class", name="written"),
    _feature("`sql --out`, Parquet", "FROM t", out="{home}/out.parquet"),
    _feature("`sql --out`, CSV", "FROM t", out="{home}/out.csv", left_out=_REPEATED),
    _feature("`snapshot`", out="{home}/out.duckdb", left_out=_REPEATED),
    _feature("`link`", "{inputs}/t.parquet", table="linked"),
    _method("`mine` of the linked table", "linked", left_out=("wide", *_REPEATED), **_SEGMENTS),
    _feature("`publish`", "{own}"),
]
_STEPS: dict[str, Any] = {"refresh": "{own}", "since": "id", "key": ["id"], "score_into": "scores", "publish": "{own}"}
_STEPS |= {"cron": "0 3 1 1 *", **_SEGMENTS}
FIRST_NIGHT = [
    _unseen(_feature("`schedule add`", "n", table="loans", target="class", left_out=_NO_SOURCE, **_STEPS)),
    _feature("`schedule run`, first", "n", left_out=_NO_SOURCE),
]
LATER_NIGHTS = [
    _feature("`schedule run`, new rows", "n", left_out=_NO_SOURCE),
    _feature("`schedule run`, none new", "n", left_out=_NO_SOURCE),
    _unseen(_feature("`schedule remove`", "n", left_out=_NO_SOURCE)),
    _feature("`drop`", "loans", left_out=_NO_SOURCE),
]
METHODS = [
    _method("`mine`"),
    _method("`mine --preset scorecard`", preset="scorecard", positive="1"),
    _method("`mine --preset accurate`", preset="accurate"),
    _with_roles("`mine --flag`", flag="5%"),
    _with_roles("`mine --monotone`", monotone={"a1": "up", "a2": "down"}),
    _with_roles("`mine --fixed-rules`", fixed_rules="{inputs}/rules.txt"),
    _with_roles("`mine --weight`", weight="weight"),
    _with_roles("`mine --time`", time="day"),
    _with_roles("`mine --group`", group="customer"),
    _with_roles("`mine` of a number", target="amount"),
    _with_roles("`mine --event`", target="lasted", event="ended"),
    *(_method(f"`mine --method {method}`", method=method) for method in ("lem2", "boxes", "fuzzy")),
    _method("`mine --method dominance`", method="dominance", left_out=("tall", *_ALIKE)),
    _method("`approximate --dominance`", dominance=True, left_out=("tall", *_ALIKE)),
    _method("`approximate`", decision="1"),
    _method("`evaluate`"),
    _method("`discretise`"),
    _method("`reducts`"),
    *(_method(f"`reducts --kind {kind}`", kind=kind) for kind in ("pawlak", "fuzzy")),
    _method("`bireducts`"),
    _method("`costs`", decision="1"),
    _method("`check`", formula="a0 < 0.1 -> class = 0"),
    # On the tall table these two take a minute each.
    _method("`fuzzy`", left_out=("tall",)),
    _method("`audit`", left_out=("tall",)),
    _method("`stability`"),
]
