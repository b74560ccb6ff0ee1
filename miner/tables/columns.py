"""Polars columns in the few forms that mining and prediction work on."""

from typing import Any

import polars as pl

from miner.tables.values import MOMENTS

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
}


def as_frame(table: Any) -> pl.DataFrame:
    """A Polars frame from a lazy one, a pandas frame, an Arrow table or a dict of columns."""
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    return table if isinstance(table, pl.DataFrame) else pl.DataFrame(table)


def type_of(dtype: pl.DataType) -> str | None:
    """The type's name as `miner.tables.values` knows it, or None for lists, structs, blobs and the like."""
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
    return column.cast(pl.String) if type_of(dtype) == "text" and dtype != pl.String else column


def plain_series(series: pl.Series) -> pl.Series:
    """`plain` for one series, with NaN as null."""
    if series.dtype.is_float():
        return series.fill_nan(None)
    if series.dtype in (pl.String, pl.Boolean) or series.dtype.is_integer():
        return series
    return series.rename("x").to_frame().select(plain("x", series.dtype)).to_series().rename(series.name)


def on_number_line(series: pl.Series) -> pl.Series:
    """An ordered column as `miner.tables.values.to_number` places its values."""
    type = type_of(series.dtype)
    if type not in MOMENTS:
        return series.cast(pl.Float64)
    ticks = plain_series(series).to_physical().cast(pl.Float64)
    return (ticks / 1000).floor() if type == "time" else ticks * (86_400e6 if type == "date" else 1)
