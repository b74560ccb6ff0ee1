"""What each column is good for: an ordered attribute, a nominal one, or nothing."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from miner.errors import InputError
from miner.kernels import Array, read_only
from miner.options import TableOptions
from miner.tables.columns import as_doubles, on_number_line, plain_series, type_of
from miner.tables.conversion import Converted
from miner.tables.dictionaries import NATIVE_INTEGERS, dictionary
from miner.tables.ids import is_id_number, unfit_text
from miner.tables.reading import AS_HELD, Reading
from miner.values import MOMENTS, NUMBERS, family, to_number, to_text

MAX_VALUES = 1022
"""The most cuts, or categories told apart, in one attribute."""

SET_ASIDE = {
    "empty": "it has no values",
    "constant": "it has the same value in every row",
    "id": "it looks like an id",
    "free text": "it looks like free text",
    "unsupported type": "rules cannot compare values of its type",
}


@dataclass(frozen=True)
class Attribute:
    """A condition attribute. `data` holds numbers: ordered values, or indexes into the sorted `values`."""

    name: str
    type: str
    data: pl.Series
    values: pl.Series | None = None
    fixed_cuts: tuple[float, ...] | None = None
    reading: Reading = AS_HELD

    @property
    def ordered(self) -> bool:
        return self.values is None

    def numbers(self, rows: slice) -> Array:
        """The rows' values as doubles, NaN where missing."""
        return read_only(as_doubles(self.data[rows].to_numpy()))


def read_attribute(
    read: Converted, options: TableOptions, nominal: bool, frame: pl.DataFrame, repeats: Array | None
) -> Attribute | str:
    """A column of the frame as an attribute, or the reason to set it aside: a key of SET_ASIDE."""
    column, reading = read.column, read.conversion.reading
    name, type = column.name, type_of(column.dtype)
    if name in options.cuts:
        cuts = _fixed_cuts(column, reading, options)
        return Attribute(name, type or "", ordered_data(column), fixed_cuts=cuts, reading=reading)
    if type is None:
        return "unsupported type"
    nominal = nominal or name in options.categorical or (read.is_nominal and not options.names("number", name))
    # Most columns vary within their first rows, which spares a pass over the rest.
    if len({value for value in column.head(32).to_list() if value == value}) < 2 or column.has_nulls():
        plain = plain_series(column)
        if plain.head(1000).n_unique() < 2 and plain.n_unique() < 2:
            return "empty" if plain.null_count() else "constant"
    if nominal or type in ("text", "boolean"):
        values, indexes = read.dictionary or dictionary(plain_series(column))
        reason = (
            None if nominal or type != "text" else unfit_text(name, values, indexes, frame, options.target, repeats)
        )
        return reason or Attribute(name, type, indexes, values, reading=reading)
    if type in NUMBERS and not (reading.is_scale or options.names("number", name)) and is_id_number(column, frame):
        return "id"
    return Attribute(name, type, ordered_data(column), reading=reading)


def ordered_data(column: pl.Series) -> pl.Series:
    return column.alias("") if column.dtype in (pl.Float64, pl.Float32, *NATIVE_INTEGERS) else on_number_line(column)


def _fixed_cuts(column: pl.Series, reading: Reading, options: TableOptions) -> tuple[float, ...]:
    name, type = column.name, type_of(column.dtype)
    if type not in NUMBERS + MOMENTS or name in options.categorical:
        raise InputError(
            f"--cuts needs numbers, dates or times, but column {name!r} holds categories. "
            "Pass --number if they are digits, or --order if they have one."
        )
    cuts = set()
    for cut in options.cuts[name]:
        try:
            number = to_number(reading.parsed(to_text(cut).strip(), type))
        except ValueError, ArithmeticError:
            number = np.nan
        if not np.isfinite(number):
            wanted = f"one of its {reading.form}" if reading.is_scale else f"a {family(type)}"
            raise InputError(f"The cut {to_text(cut)!r} for column {name!r} is not {wanted}.")
        cuts.add(number)
    if len(cuts) > MAX_VALUES:
        raise InputError(f"Column {name!r} is given {len(cuts):,} cuts, and the limit is {MAX_VALUES:,}.")
    return tuple(sorted(cuts))
