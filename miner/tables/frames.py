"""Any table in memory as a Polars frame. Every Python interface takes its rows through here.

What pandas declares stays in the dtypes: ordered categories become an Enum, and numbers that are mere categories a
Categorical of `NUMBERED`.
"""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from miner.errors import InputError
from miner.tables.periods import period_values
from miner.values import to_text

NUMBERED = "numbers as categories"


def as_frame(table: Any) -> pl.DataFrame:
    """A Polars frame from a lazy one, a pandas frame, an Arrow table or a dict of columns."""
    if isinstance(table, str | PathLike):
        raise InputError(f"Give a frame, not the name {str(table)!r}. Read the file first, or use service.connect.")
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, pl.DataFrame):
        if all(map(is_ready, table.dtypes)):
            return table
        columns = [(column.name, column) for column in table.get_columns()]
    elif isinstance(table, Mapping) or (hasattr(table, "iloc") and table.ndim == 2):
        columns = [(_name(name), column) for name, column in table.items()]
    elif hasattr(table, "column_names"):
        columns = list(zip(table.column_names, table.columns, strict=True))
    else:
        return as_frame(_built(table, table))
    if repeated := [name for name, n in Counter(name for name, _ in columns).items() if n > 1]:
        raise InputError(f"The table has two columns named {repeated[0]!r}. Rename one.")
    return _built({name: as_series(column, name) for name, column in columns}, table)


def is_ready(dtype: pl.DataType) -> bool:
    """Whether `as_frame` leaves such a column as it is."""
    return not isinstance(dtype, pl.Binary | pl.Object | pl.Float16 | pl.BaseExtension)


def _name(label: Any) -> str:
    return " ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _built(data: Any, table: Any) -> pl.DataFrame:
    try:
        return pl.DataFrame(data)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The {type(table).__name__} is not a table: {str(error).splitlines()[0]}") from error


def as_series(column: Any, name: str = "") -> pl.Series:
    """One column of Polars, pandas, Arrow or NumPy, or a list."""
    try:
        return _ready(_series(column)).alias(name)
    except (TypeError, ValueError, OverflowError, NotImplementedError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Column {name!r} cannot be read: {str(error).splitlines()[0]}") from error


def _series(column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column.alias("")
    if hasattr(getattr(column, "type", None), "ordered"):
        encoded = column.combine_chunks() if hasattr(column, "chunks") else column
        return _categories(as_series(encoded.dictionary), pl.Series(encoded.indices), is_ordered=column.type.ordered)
    if hasattr(column, "iloc"):
        column = column.sparse.to_dense() if hasattr(column, "sparse") else column
        if hasattr(column, "cat"):
            codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
            return _categories(as_series(column.cat.categories.to_series()), codes, is_ordered=column.cat.ordered)
        if column.dtype == object or column.dtype.name.startswith("interval"):
            return _from_objects(column.astype(object).where(column.notna(), None).tolist())
    elif isinstance(column, np.ndarray):
        if column.dtype == object:
            return _from_objects(column.tolist())
        if column.dtype == "datetime64[M]":
            return pl.Series(column.astype(str)).replace("NaT", None)
        if column.dtype.kind in "mM" and column.dtype != "datetime64[D]":
            column = column.astype(f"{column.dtype.kind}8[us]")
    elif isinstance(column, str | bytes) or not hasattr(column, "__iter__"):
        return _from_objects([column])
    elif not hasattr(column, "type"):
        return _from_objects(list(column))
    return pl.Series("", column)


def _categories(values: pl.Series, codes: pl.Series, *, is_ordered: bool) -> pl.Series:
    if values.dtype == pl.Boolean or (values.dtype != pl.String and is_ordered and values.is_sorted()):
        return values.gather(codes)
    texts = pl.Series(list(map(to_text, values)), dtype=pl.String)
    if is_ordered:
        return texts.cast(pl.Enum(texts)).gather(codes)
    if values.dtype.is_numeric():
        return texts.cast(pl.Categorical(pl.Categories(NUMBERED))).gather(codes)
    return values.gather(codes)


def _from_objects(values: list[Any]) -> pl.Series:
    """Python objects, typed by their values. Where no type holds them all they are text, so that none is lost."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds != {str}:
        values = list(map(_plain_object, values))
        kinds = set(map(type, values)) - {type(None)}
    if kinds == {date, datetime}:
        values = [datetime(v.year, v.month, v.day) if type(v) is date else v for v in values]
    is_exact = all(type(value) is not int or abs(value) <= 2**53 for value in values) if len(kinds) > 1 else True
    if len(kinds) > 1 and kinds <= {int, float, Decimal} and is_exact:
        return pl.Series([None if value is None else float(value) for value in values], dtype=pl.Float64)
    if kinds & {list, dict, tuple, set, np.ndarray}:
        with suppress(TypeError, ValueError, pl.exceptions.PolarsError):
            return pl.Series(values)
    elif len(kinds) < 2 or all(issubclass(kind, date) for kind in kinds):
        with suppress(TypeError, ValueError, OverflowError, RuntimeError, pl.exceptions.PolarsError):
            series = pl.Series(values)
            if series.dtype != pl.Object and series.null_count() == sum(value is None for value in values):
                return series
        if kinds == {Decimal}:
            return pl.Series([None if value is None else float(value) for value in values])
    texts = (v if v is None else v.decode() if isinstance(v, bytes) else to_text(v) for v in values)
    return pl.Series(list(texts), dtype=pl.String)


def _plain_object(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.astype(f"{value.dtype.kind}8[us]").item() if value.dtype.kind in "mM" else value.item()
    if isinstance(value, list | np.ndarray):
        return value
    # NaN is unequal to itself, and pandas' NA is neither equal nor unequal.
    return value if (value == value) is True else None


def _ready(series: pl.Series) -> pl.Series:
    dtype = series.dtype
    if isinstance(dtype, pl.Object):
        return _ready(_from_objects(series.to_list()))
    if isinstance(dtype, pl.BaseExtension):
        stored = series.ext.storage()
        if dtype.ext_name() != "pandas.period":
            return stored
        ordinals = stored.drop_nulls().unique()
        periods = period_values(ordinals.to_list(), json.loads(dtype.ext_metadata() or "")["freq"])
        return stored.replace_strict(ordinals, periods, default=None) if periods else stored
    if isinstance(dtype, pl.Binary) and series.count():
        # Bytes that are no UTF-8 are a blob, which is set aside.
        with suppress(pl.exceptions.PolarsError):
            return series.cast(pl.String)
    return series.cast(pl.String).cast(pl.Float64) if isinstance(dtype, pl.Float16) else series


def is_numbered(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Categorical) and dtype.categories.name() == NUMBERED


def as_numbers(column: pl.Series) -> pl.Series:
    """A column that `is_numbered`, as the numbers that it was."""
    texts = column.alias("").cast(pl.String)
    return texts.cast(pl.Int64 if texts.str.contains(r"^-?\d{1,18}$").all() else pl.Float64).alias(column.name)
