"""A pool that DuckDB draws is the one that `miner` draws from a frame."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from miner import MineOptions, tuning
from miner.tables import pool
from miner.tables.shards import InMemory
from service.store import sieving, tables
from service.store.database import scratch_database

ROWS = 30_000


class Sieved(InMemory):
    """A frame that is in DuckDB too."""

    def __init__(self, tx, frame):
        tx.native.register("frame", frame)
        tx.sql("CREATE TABLE t AS FROM frame")
        super().__init__(tables.frame(tx, "t"))
        self.tx, self.sieved_rows = tx, None

    def sieve(self, columns, sieve, progress):
        if found := sieving.sieved(self.tx, "t", columns, sieve):
            self.sieved_rows = len(found[0])
        return found and (pl.DataFrame(found[0]), found[1])


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)

    def among(*values, dtype=None):
        return pl.Series([*values, None], dtype=dtype).gather(rng.integers(0, len(values) + 1, ROWS))

    columns = {
        "key": rng.normal(size=ROWS),
        "label": among(0.0, -0.0, float("nan"), float("inf"), 0.1),
        "single": among(0.1, float("nan"), dtype=pl.Float32),
        "whole": among(2**62 + 1, -3),
        "small": among(200, 3, dtype=pl.UInt8),
        "it's text": among("", "short", "just 8 b", "longer than twelve bytes", "δοκιμή"),
        "flag": among(True, False),
        "day": among(date(1900, 1, 2), date(9999, 12, 31)),
        "at": among(datetime(1969, 12, 31, 23, 59, 59, 999_999), datetime(2024, 5, 6)),
        "zoned": among(datetime(2024, 5, 6, tzinfo=UTC)),
        "rare": pl.Series(np.where(rng.random(ROWS) < 0.01, "it's bad", "good")).scatter(range(0, ROWS, 50), None),
        "number": pl.Series(rng.normal(size=ROWS)).scatter(range(0, ROWS, 50), float("nan")),
    }
    return pl.DataFrame(columns)


def pools(frame, monkeypatch, **options):
    for name in ("WHOLE_ROWS", "POOL_ROWS"):
        monkeypatch.setattr(tuning, name, 3000)
    with scratch_database() as database, database.transaction() as tx:
        stored = Sieved(tx, frame)
        found, expected = (pool.read_shards(each, MineOptions(**options)) for each in (stored, InMemory(frame)))
    assert found.frame.equals(expected.frame)
    assert found.class_weights.tolist() == expected.class_weights.tolist()
    return stored.sieved_rows, found.n_rows


@pytest.mark.parametrize(
    "options",
    [{"target": name} for name in ("rare", "flag", "small", "number", "day")]
    + [{"target": "it's text", "positive": "short", "seed": 7, "ignore": ["whole"]}],
)
def test_only_the_pool_leaves_duckdb(frame, monkeypatch, options):
    frame = frame.with_columns(pl.col("it's text").replace("", "blank")) if "positive" in options else frame
    sieved, pooled = pools(frame, monkeypatch, **options)
    assert sieved == pooled < ROWS / 8


def test_repeated_rows_are_noticed(frame, monkeypatch):
    copies = frame.drop_nulls("rare").filter(rare="good")[[0] * 600]
    sieved, pooled = pools(pl.concat([frame, copies]), monkeypatch, target="rare")
    assert sieved != pooled


@pytest.mark.parametrize("value", [Decimal("0.1"), timedelta(1), pytest.param("long " * 100, id="long")])
def test_other_types_and_long_texts_are_scanned(frame, monkeypatch, value):
    assert pools(frame.with_columns(other=pl.lit(value)), monkeypatch, target="rare")[0] is None
