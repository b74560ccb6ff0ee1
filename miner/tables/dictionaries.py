"""A column as its distinct values and each row's index among them."""

import numpy as np
import polars as pl

from miner.kernels import Array, kernel

_FEW = 255
# These mostly hold every value of a column that has few, which spares a pass over the rest.
_FIRST_ROWS = 10_000
_LONG_COLUMN = 200_000
_INLINE_BYTES = 12
NATIVE_INTEGERS = (pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt8)


def dictionary(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """A plain column's distinct values, sorted, and each row's index among them, null where missing."""
    if quick := _few_integers(column) or _few_texts(column):
        return quick
    values = column.unique().drop_nulls().sort()
    if column.dtype == pl.String:
        return values, column.cast(pl.Enum(values)).to_physical()
    if column.dtype == pl.Boolean:
        return values, column.cast(pl.UInt8) - int(values.to_list() == [True])
    indexes = values.search_sorted(column)
    return values, indexes.set(column.is_null(), None) if column.has_nulls() else indexes


def _few_integers(column: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """Whole numbers in a small range index a table, which takes a fifth of the time of hashing and searching."""
    if column.dtype not in NATIVE_INTEGERS or column.has_nulls():
        return None
    lo, hi = column.min(), column.max()
    if not (isinstance(lo, int) and isinstance(hi, int) and hi - lo < _FEW):
        return None
    offsets = column.to_numpy().astype(np.uint8)
    offsets -= np.uint8(lo % 256)
    seen = np.bincount(offsets[:_FIRST_ROWS], minlength=hi - lo + 1) > 0
    if not seen.all():
        seen[offsets] = True
        offsets = (np.cumsum(seen) - 1).astype(np.uint8)[offsets]
    return pl.Series(column.name, np.flatnonzero(seen) + lo).cast(column.dtype), pl.Series(column.name, offsets)


def _few_texts(column: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    if column.dtype != pl.String or len(column) < _LONG_COLUMN:
        return None
    values = column.gather_every(len(column) // _FIRST_ROWS).unique().drop_nulls().sort()
    if not 0 < len(values) < _FEW:
        return None
    if (values.str.len_bytes() > _INLINE_BYTES).any():
        indexes = column.cast(pl.Enum(values), strict=False).to_physical()
        return (values, indexes) if indexes.null_count() == column.null_count() else None
    found = np.empty(len(column), np.uint8)
    _look_up(_views(column), _views(values), found)
    indexes = pl.Series(column.name, found)
    indexes = indexes.set(column.is_null(), None) if column.has_nulls() else indexes
    return None if indexes.max() == _FEW else (values, indexes)


def _views(texts: pl.Series) -> Array:
    """Arrow's string views, two words each. They hold a short text whole, so equal views mean equal texts."""
    array = texts.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    return np.frombuffer(memoryview(array.buffers()[1]).toreadonly(), np.uint64).reshape(-1, 2)[array.offset :][
        : len(texts)
    ]


@kernel
def _look_up(views: Array, known: Array, found: Array) -> None:
    """Each view's index among the known ones, or _FEW, by a hash table with open addressing."""
    slots = np.full(4096, _FEW, np.uint8)
    for row in range(-len(known), len(views)):
        one, two = (known[row, 0], known[row, 1]) if row < 0 else (views[row, 0], views[row, 1])
        slot = np.int64((one * np.uint64(0x9E3779B97F4A7C15) + two * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(52))
        while slots[slot] != _FEW and (known[slots[slot], 0] != one or known[slots[slot], 1] != two):
            slot = (slot + 1) & 4095
        if row < 0:
            slots[slot] = row + len(known)
        else:
            found[row] = slots[slot]
