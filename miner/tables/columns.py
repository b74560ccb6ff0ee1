"""Polars columns in the few forms that mining and prediction work on."""

import math

import numpy as np
import polars as pl

from miner.kernels import Array, kernel, read_only
from miner.values import MOMENTS

_TYPES: dict[type[pl.DataType], str] = {
    pl.String: "text",
    pl.Categorical: "text",
    pl.Enum: "text",
    pl.Null: "text",
    pl.Boolean: "boolean",
    pl.Float32: "float",
    pl.Decimal: "decimal",
    pl.Date: "date",
    pl.Time: "time",
    pl.Duration: "duration",
}
# For each binary exponent of single precision, the power of ten that leaves nine digits before the point.
_NINE_DIGITS = np.array([float(f"1e{8 - math.floor(exponent * math.log10(2))}") for exponent in range(-127, 129)])


def type_of(dtype: pl.DataType) -> str | None:
    """The type's name as `miner.values` knows it, or None for lists, structs, blobs and the like."""
    if isinstance(dtype, pl.Datetime):
        return "timestamptz" if dtype.time_zone else "timestamp"
    if dtype.is_integer():
        return "integer"
    return _TYPES.get(dtype.base_type(), "double" if dtype.is_float() else None)


def plain(name: str, dtype: pl.DataType) -> pl.Expr:
    """The column with categories as text and timestamps in microseconds, UTC where they have a zone."""
    # pl.col would take "*" and "^...$" for patterns.
    column = pl.selectors.by_name(name).as_expr() if name == "*" or name.startswith("^") else pl.col(name)
    if isinstance(dtype, pl.Datetime):
        return column.cast(pl.Datetime("us", "UTC" if dtype.time_zone else None))
    if isinstance(dtype, pl.Duration):
        return column.cast(pl.Duration("us"))
    return column.cast(pl.String) if type_of(dtype) == "text" and dtype != pl.String else column


def plain_series(series: pl.Series) -> pl.Series:
    """`plain` for one series, with NaN as null. It has no name, as a series' methods fail on one like "^a$"."""
    series = series.alias("")
    if series.dtype.is_float():
        # Any NaN shows in the sum, which is far quicker than the query that replaces them.
        return series.fill_nan(None) if math.isnan(series.sum()) else series
    if series.dtype in (pl.String, pl.Boolean) or series.dtype.is_integer():
        return series
    return series.to_frame("x").select(plain("x", series.dtype)).to_series().alias("")


def on_number_line(series: pl.Series) -> pl.Series:
    """An ordered column as `miner.values.to_number` places its values."""
    type = type_of(series.dtype)
    if type == "float":
        return pl.Series(as_doubles(series.to_numpy()))
    if type not in MOMENTS:
        return series.alias("").cast(pl.Float64)
    ticks = plain_series(series).to_physical().cast(pl.Float64)
    return (ticks / 1000).floor() if type == "time" else ticks * (86_400e6 if type == "date" else 1)


def as_doubles(numbers: Array) -> Array:
    """A single-precision number becomes its shortest decimal, which is what a text file of it would hold."""
    if numbers.dtype != np.float32:
        return np.asarray(numbers, np.float64)
    doubles = np.empty(len(numbers))
    _as_written(read_only(np.ascontiguousarray(numbers)), _NINE_DIGITS, doubles)
    return doubles


@kernel
def _as_written(singles: Array, scales: Array, doubles: Array) -> None:
    """Going through text gives the same, a hundred times more slowly. Two plain loops run in vector registers."""
    bits = singles.view(np.uint32)
    for i in range(len(singles)):
        doubles[i] = scales[np.uint64(bits[i] >> 23 & 255)]
    for i in range(len(singles)):
        # Nine digits always tell single-precision numbers apart, and six always survive.
        scale, unit, scaled = doubles[i], 1 / doubles[i], singles[i] * doubles[i]
        digits, eight, seven, six = (
            np.rint(scaled),
            np.rint(scaled * 0.1),
            np.rint(scaled * 0.01),
            np.rint(scaled * 1e-3),
        )
        digits = eight * 10 if np.float32(eight * 10 * unit) == singles[i] else digits
        digits = seven * 100 if np.float32(seven * 100 * unit) == singles[i] else digits
        digits = six * 1000 if np.float32(six * 1000 * unit) == singles[i] else digits
        doubles[i] = digits / scale if scale >= 1 else digits * np.rint(unit)
