"""The pool: the rows that stand for a large table in every search.

A row is drawn by a hash of what it holds, so the pool is the same however the rows are ordered or sharded. Equal rows
share a hash, and would come all or none. So where rows repeat, a second pass draws each with a chance that rises with
its count, and thins its copies in return.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from miner import tuning
from miner.kernels import Array, kernel
from miner.options import TableOptions
from miner.progress import Progress, between, quiet
from miner.tables.columns import plain_series, type_of
from miner.tables.conversion import Conversion, Converted, apply_all, needed
from miner.tables.decision import MAX_CLASSES, Decision, is_numeric, read_decision, read_target
from miner.tables.dictionaries import dictionary
from miner.tables.frames import as_numbers, is_numbered
from miner.tables.keys import row_keys, seed_value
from miner.tables.table import DecisionTable, check_names, decided_rows, left_out_notice, read_table, weighed_rows
from miner.work import Shards, Sieve, adds_up, step

# Whether rows repeat shows in so many buckets as well as in more, and a database counts those far faster.
_COARSE = 1024
# A database tests each row against every value of the target, and gains little if it must hand over many rows.
_MOST_SIEVED_VALUES, _MOST_SIEVED_SHARE = 32, 0.2

_Values = list[tuple[Any, int]]
"""Each value of the target, with the label of its class."""


def read_shards(
    shards: Shards, options: TableOptions, progress: Progress = quiet, *, nominal: bool = False
) -> DecisionTable:
    """The whole table if it is small enough, and otherwise its pool."""
    check_names(shards.schema.names(), options)
    weight = options.weight_column
    n_columns = len(shards.schema.keys() - set(options.ignore))
    size = min(tuning.POOL_ROWS, max(tuning.REDUCT_ROWS, tuning.POOL_CELLS // n_columns))
    if shards.n_rows <= max(size, min(tuning.WHOLE_ROWS, tuning.WHOLE_CELLS // n_columns)):
        return read_table(shards.frame(), options, nominal=nominal, any_target=True)
    target, decision, values, class_rows = _census(shards, options, between(progress, 0, 0.05))
    quotas = np.maximum(
        class_rows * size // class_rows.sum(),
        max(size // (tuning.RARE_SHARE * len(class_rows)), tuning.POOL_CLASS_ROWS),
    )
    rates = np.minimum(quotas / class_rows, 1)
    buckets = 2 ** np.log2(np.maximum(quotas, _COARSE)).astype(np.int64)
    draw = _Draw(options.target, weight, target.conversion, decision, options.seed, rates, buckets)
    pool = _pool(shards, draw, values, options, between(progress, 0.05, 1))
    table = read_table(pool, options, nominal=nominal, any_target=True)
    conversions = table.conversions | ({options.target: target.conversion} if decision else {})
    # A missing code may be too rare to turn up in the pool.
    conversions |= {name: each.as_needed() for name, each in conversions.items() if each.reading.missing}
    held = np.bincount(table.labels, minlength=len(table.class_weights)) if decision else table.n_rows
    left_out = left_out_notice(int(class_rows.sum()), shards.n_rows, options.target + f" or {weight}" * bool(weight))
    return replace(
        table,
        is_sample=True,
        class_weights=table.class_weights * class_rows / held,
        conversions=conversions,
        notices=(*left_out, *filter(None, [target.notice]), *table.notices),
    )


@step
def count_classes(shard: pl.DataFrame, options: TableOptions) -> pl.DataFrame:
    target = weighed_rows(decided_rows(shard, options.target), options.weight_column)[0].to_series()
    if options.reads_numbers or _is_number(target, options):
        return pl.DataFrame({"class": [None], "rows": [plain_series(read_target(target, options).column).count()]})
    classes, labels = dictionary(plain_series(as_numbers(target) if is_numbered(target.dtype) else target))
    if len(classes) > MAX_CLASSES:
        read_decision(read_target(target, options).column.drop_nulls(), options)
    rows = np.bincount(labels.drop_nulls().to_numpy(), minlength=len(classes))
    return pl.DataFrame({"class": classes, "rows": rows})


def _is_number(target: pl.Series, options: TableOptions) -> bool:
    """A shard that shows so many values settles it. One with fewer leaves it to all the shards' values together."""
    column = plain_series(read_target(target.unique(), options).column).drop_nulls().alias(target.name)
    return column.n_unique() > tuning.MANY_LABELS and is_numeric(column, options)


def _census(
    shards: Shards, options: TableOptions, progress: Progress
) -> tuple[Converted, Decision | None, _Values, Array]:
    """How the target is read, its classes, its values and the classes' rows.

    A number, even if it is to be binned, counts as one class.
    """
    target, dtype = options.target, shards.schema[options.target]
    if type_of(dtype) is None:
        read_decision(pl.Series(target, dtype=dtype), options)
    counts = shards.scan(
        count_classes,
        [target, *filter(None, [options.weight_column])],
        options,
        lambda done: progress("Counting classes", done),
    )
    total = pl.concat(counts, how="vertical_relaxed").group_by("class").agg(pl.col("rows").sum())
    read = read_target(total["class"].alias(target), options, total["rows"].to_list())
    is_number = total["class"].has_nulls()
    total = total.with_columns(read.column.alias("class")).filter(read.column.is_not_null() | total["class"].is_null())
    total = total.group_by("class").sum().sort("class")
    if not total["rows"].sum():
        # The table's own check has the words for this.
        read_table(pl.DataFrame(schema=shards.schema).clear(1), options)
    rows = total["rows"].to_numpy()
    if is_number or is_numeric(total["class"].alias(target), options, rows):
        return read, None, [], rows.sum(keepdims=True)
    decision, labels = Decision(target, read.conversion.type, tuple(total["class"])).around(
        options.class_of_interest, rows
    )
    return (
        read,
        decision,
        list(zip(total["class"], labels.tolist(), strict=True)),
        np.bincount(labels, rows).astype(np.int64),
    )


@dataclass(frozen=True)
class _Draw:
    """Each class has a share of its rows to draw, and a power of two of hash buckets in which its rows are counted.

    `copies` estimates, for each bucket, how often a row of it occurs.
    """

    target: str
    weight: str | None
    conversion: Conversion
    decision: Decision | None
    seed: int
    rates: Array
    buckets: Array
    copies: Array | None = None


@dataclass(frozen=True)
class _Drawn:
    """`marks` has the key, label, count and share of copies to keep of each of the distinct `rows`."""

    rows: pl.DataFrame
    marks: pl.DataFrame
    bucket_rows: Array


@step
def draw_rows(shard: pl.DataFrame, draw: _Draw) -> _Drawn:
    shard = decided_rows(apply_all(shard, needed({draw.target: draw.conversion}, shard.schema)), draw.target)
    shard, _ = weighed_rows(shard, draw.weight)
    labels = draw.decision.labels(shard.get_column(draw.target)) if draw.decision else np.zeros(shard.height, np.int16)
    keys = row_keys(shard, draw.seed)
    shares, bucket_rows = np.empty(len(keys)), np.zeros(draw.buckets.sum(), np.uint32)
    copies = np.empty(0, np.float32) if draw.copies is None else draw.copies
    rows = _choose(keys, labels, draw.rates, draw.buckets, copies, bucket_rows, shares)
    marks = pl.DataFrame({"key": keys[rows], "label": labels[rows], "count": 1, "share": shares[: len(rows)]})
    marks = _distinct(marks.with_columns(row=rows), "row")
    return _Drawn(shard[marks["row"]], marks.drop("row"), bucket_rows)


@kernel
def _choose(
    keys: Array, labels: Array, rates: Array, buckets: Array, copies: Array, counts: Array, shares: Array
) -> Array:
    """The drawn rows. A key's high half decides, and its low bits name the bucket whose rows `counts` gets."""
    starts, rows, n = np.cumsum(buckets) - buckets, np.empty(len(keys), np.int64), 0
    for i in range(len(keys)):
        label, high = labels[i], np.int64(keys[i] >> np.uint64(32))
        # A linked file that has changed may hold a new class. Its reader will say so.
        if label >= len(rates):
            continue
        bucket = starts[label] + (np.int64(keys[i]) & (buckets[label] - 1))
        counts[bucket] += 1
        chance = min(rates[label] * copies[bucket], 1.0) if len(copies) else rates[label]
        if high < chance * 2**32:
            rows[n], shares[n] = i, rates[label] / chance
            n += 1
    return rows[:n]


def _distinct(marks: pl.DataFrame, *order: str) -> pl.DataFrame:
    marks = marks.cast({"count": pl.Int64})
    # Most tables have no equal rows, and grouping takes far longer than finding that out.
    if marks["key"].n_unique() < marks.height:
        firsts = pl.exclude("key", "count").first()
        marks = marks.group_by("key").agg(firsts, pl.col("count").sum()).select(marks.columns)
    return marks.sort(order)


@adds_up(draw_rows)
def _merged(parts: Iterable[_Drawn]) -> _Drawn:
    rows, marks, bucket_rows = [], [], None
    for part in parts:
        rows.append(part.rows)
        marks.append(part.marks)
        bucket_rows = part.bucket_rows if bucket_rows is None else bucket_rows + part.bucket_rows.astype(np.int64)
    assert bucket_rows is not None
    merged = _distinct(pl.concat(marks).with_row_index("row"), "label", "key")
    return _Drawn(pl.concat(rows)[merged["row"]], merged.drop("row"), bucket_rows)


def _pool(shards: Shards, draw: _Draw, values: _Values, options: TableOptions, progress: Progress) -> pl.DataFrame:
    schema = shards.schema
    columns = [
        name
        for name, dtype in schema.items()
        if type_of(dtype) and (name not in options.ignore or name in options.helpers)
    ]

    def drawn(draw: _Draw, stage: str) -> _Drawn:
        return _merged(shards.scan(draw_rows, columns, draw, lambda done: progress(stage, done)))

    pool = _sieved(shards, columns, draw, values, progress) or drawn(draw, "Sampling rows")
    if _has_repeats(draw, pool):
        is_counted = len(pool.bucket_rows) == draw.buckets.sum()
        copies = _copies(draw, pool if is_counted else drawn(draw, "Counting repeated rows"))
        pool = drawn(replace(draw, copies=copies), "Sampling repeated rows")
    ends = np.floor(np.cumsum(pool.marks["count"].to_numpy() * pool.marks["share"].to_numpy()) + 0.5)
    rows = pool.rows[np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0).astype(np.int64))]
    return pl.DataFrame(
        {name: rows[name] if name in columns else pl.Series(dtype=schema[name]).clear(rows.height) for name in schema}
    )


def _sieved(shards: Shards, columns: list[str], draw: _Draw, values: _Values, progress: Progress) -> _Drawn | None:
    """The first pass as the table's own database makes it, with coarse buckets. It must read the target as it is."""
    is_as_held = not (draw.weight or needed({draw.target: draw.conversion}, shards.schema))
    if not is_as_held or len(values) > _MOST_SIEVED_VALUES or draw.rates.min() > _MOST_SIEVED_SHARE:
        return None
    limits = np.ceil(draw.rates * 2**32).astype(np.int64).tolist()
    sieve = Sieve(draw.target, values, limits, seed_value(draw.seed), _COARSE)
    found = shards.sieve(columns, sieve, lambda done: progress("Sampling rows", done))
    return replace(_merged([draw_rows(found[0], draw)]), bucket_rows=found[1].ravel()) if found else None


def _by_class(draw: _Draw, drawn: _Drawn) -> list[Array]:
    buckets = draw.buckets if len(drawn.bucket_rows) == draw.buckets.sum() else np.full(len(draw.rates), _COARSE)
    return np.split(drawn.bucket_rows.astype(np.float64), np.cumsum(buckets)[:-1])


def _has_repeats(draw: _Draw, drawn: _Drawn) -> bool:
    """Whether the coarse buckets are filled less evenly than distinct rows would fill them."""
    coarse = (rows.reshape(-1, _COARSE).sum(axis=0) for rows in _by_class(draw, drawn))
    return any(
        rate < 1 and rows.var() >= tuning.UNEVEN_BUCKETS * rows.mean()
        for rows, rate in zip(coarse, draw.rates, strict=True)
    )


def _copies(draw: _Draw, drawn: _Drawn) -> Array:
    """`_Draw.copies`, from a pass that has counted every bucket."""
    by_class = _by_class(draw, drawn)
    distinct = np.bincount(drawn.marks["label"].to_numpy(), minlength=len(by_class)) / draw.rates
    copies = [np.maximum(rows / max(n / len(rows), 1), 1) for rows, n in zip(by_class, distinct, strict=True)]
    return np.concatenate(copies).astype(np.float32)
