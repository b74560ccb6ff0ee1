"""A column as its distinct values and each row's index among them."""

import numpy as np
import polars as pl

_FEW = 255
# These mostly hold every value of a column that has few, which spares a pass over the rest.
_FIRST_ROWS = 10_000
_LONG_COLUMN = 200_000
NATIVE_INTEGERS = (pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt8)


def dictionary(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """A plain column's distinct values, sorted, and each row's index among them, null where missing."""
    if quick := _few_integers(column) or _few_texts(column) or _short_floats(column):
        return quick
    values = column.unique().sort()[int(column.has_nulls()) :]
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


def _short_floats(column: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """A wide table has thousands of short columns, on which calling Polars takes longer than the work."""
    if not column.dtype.is_float() or len(column) > _FIRST_ROWS or column.has_nulls():
        return None
    values, indexes = np.unique(column.to_numpy(), return_inverse=True)
    return pl.Series(column.name, values), pl.Series(column.name, indexes.astype(np.uint32))


def _few_texts(column: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """Some rows of a long column mostly show all its values, which spares hashing every row twice."""
    if column.dtype != pl.String or len(column) < _LONG_COLUMN:
        return None
    values = column.gather_every(len(column) // _FIRST_ROWS).unique().drop_nulls().sort()
    if not 0 < len(values) < _FEW:
        return None
    if column.has_nulls():
        indexes = column.cast(pl.Enum(values), strict=False).to_physical()
        return (values, indexes) if indexes.null_count() == column.null_count() else None
    # A hash's first two bytes find its value, and all eight confirm it. That takes two thirds of the cast's time.
    hashes, known, places = column.hash().to_numpy(), values.hash().to_numpy(), np.zeros(1 << 16, np.uint8)
    places[known.view(np.uint16)[::4]] = np.arange(len(known))
    found = places.take(hashes.view(np.uint16)[::4])
    return (values, pl.Series(found)) if (known.take(found) == hashes).all() else None
