"""Equivalence classes: rows that agree on all of some attributes, with their class counts."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from miner.kernels import Array


def packed_keys(codes: Sequence[Array] | Array, sizes: Sequence[int] | Array) -> dict[str, Array]:
    """Columns of codes as few 64-bit keys, as a group-by costs by the key. Codes are unsigned, below their `sizes`."""
    keys: list[Array] = []
    room = 0
    for column, size in zip(codes, map(int, sizes), strict=True):
        if size > room:
            keys.append(column.astype(np.uint64))
            room = 2**64 // size
        else:
            keys[-1] *= np.uint64(size)
            keys[-1] += column
            room //= size
    return {f"key{i}": key for i, key in enumerate(keys)}


def granulate(
    codes: Sequence[Array] | Array, sizes: Sequence[int] | Array, labels: Array, weights: Array | None = None
) -> pl.DataFrame:
    """One row for each granule and class, in order of first appearance.

    Beside the granule's keys it has the `label`, the total `weight`, and the first `row`, which stands for the rest.
    """
    keys = packed_keys(codes, sizes)
    rows = pl.DataFrame({**keys, "label": labels}).with_row_index("row")
    if weights is not None:
        rows = rows.hstack([pl.Series("weight", weights)])
    total = pl.len().cast(pl.Int64) if weights is None else pl.col("weight").sum()
    return rows.group_by(*keys, "label", maintain_order=True).agg(total.alias("weight"), pl.col("row").first())
