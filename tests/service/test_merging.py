"""Replacing some rows of a table that DuckDB reads in several parts, beside the same change in a frame."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from service.jobs import merging
from service.store.opening import open_database

N = 260_000


@pytest.fixture
def held():
    ids = pl.Series("id", np.random.default_rng(0).permutation(N))
    return ids.to_frame().with_columns(same=pl.col("id") % 7, late=pl.col("id") % 5, tags=pl.concat_list("id"))


def merged(folder, held, new, merge):
    with open_database(folder / "m.duckdb", print, write=True, create=True) as database:
        with database.changing_tables() as tx:
            tx.native.register("held", held)
            tx.sql("CREATE TABLE t AS FROM held")
        with database.changing_tables() as tx:
            tx.native.register("given", new)
            return merge(tx), tx.frame("FROM t")


def test_rows_keep_their_places_whichever_columns_change(folder, held):
    new = held[::-100].with_columns(
        late=pl.when(pl.col("id") % 2 == 0).then("late"),
        tags=pl.when(pl.col("id") % 3 > 0).then("tags").otherwise([]),
    )
    counts, rows = merged(folder, held, new, lambda tx: merging.by_key(tx, "t", "FROM given", ["id"], "It"))
    assert counts == (0, sum(key % 2 > 0 or key % 3 == 0 for key in new["id"]))
    assert_frame_equal(rows, held.update(new, on="id", include_nulls=True))


def test_the_rows_of_other_marks_keep_their_order(folder, held):
    new = held.filter(same=3).head(10)
    counts, rows = merged(folder, held, new, lambda tx: merging.by_mark(tx, "t", "FROM given", "same"))
    assert counts == (0, len(held.filter(same=3)) - 10)
    assert_frame_equal(rows, pl.concat([held.filter(pl.col("same") != 3), new]))
