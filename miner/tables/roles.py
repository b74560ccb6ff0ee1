"""What each column is good for: an ordered attribute, a nominal one, or nothing."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from miner.errors import InputError
from miner.kernels import Array, read_only
from miner.options import TableOptions
from miner.tables.columns import on_number_line, plain_series, type_of
from miner.tables.dictionaries import NATIVE_INTEGERS, dictionary
from miner.tables.values import MOMENTS, NUMBERS, family, from_text, to_number, to_text

MAX_VALUES = 1022
"""The most cuts, or categories told apart, in one attribute."""

SET_ASIDE = {
    "empty": "it has no values",
    "constant": "it has the same value in every row",
    "id": "it looks like an id",
    "free text": "it looks like free text",
    "unsupported type": "rules cannot compare values of its type",
}

# Distinct whole numbers may be a measurement, so only the name can mark them as an id.
_ID_WORDS = r"id|uid|uuid|guid|pk|key|idx|index|no|nr|num|number|code|ref|serial|seq"
_ID_NAME = re.compile(
    rf"(.* )?({_ID_WORDS})|id .*|unnamed 0|column ?0*|index level 0|"
    r"(row|record|case|customer|client|user|member|account|order|invoice|ticket|patient|subject|person|"
    r"employee|student|passenger|applicant|transaction|sample|item|product)(id|no|nr|num|number)?|"
)


@dataclass(frozen=True)
class Attribute:
    """A condition attribute. `data` holds numbers: ordered values, or indexes into the sorted `values`."""

    name: str
    type: str
    data: pl.Series
    values: pl.Series | None = None
    fixed_cuts: tuple[float, ...] | None = None

    @property
    def ordered(self) -> bool:
        return self.values is None

    def numbers(self, rows: slice) -> Array:
        """The rows' values as doubles, NaN where missing."""
        return read_only(np.asarray(self.data[rows].to_numpy(), np.float64))


def read_attribute(column: pl.Series, options: TableOptions, nominal: bool) -> Attribute | str:
    """The column as an attribute, or the reason to set it aside: a key of SET_ASIDE."""
    name, type = column.name, type_of(column.dtype)
    if name in options.cuts:
        cuts = _fixed_cuts(column, options)
        return Attribute(name, type or "", ordered_data(column), fixed_cuts=cuts)
    if type is None:
        return "unsupported type"
    nominal = nominal or name in options.categorical
    # Most columns vary within their first rows, which spares a pass over the rest.
    if len({value for value in column.head(32).to_list() if value == value}) < 2 or column.has_nulls():
        plain = plain_series(column)
        if plain.head(1000).n_unique() < 2 and plain.n_unique() < 2:
            return "empty" if plain.null_count() else "constant"
    if nominal or type in ("text", "boolean"):
        values, indexes = dictionary(plain_series(column))
        reason = None if nominal or type != "text" else _unfit_text(values, column.count())
        return reason or Attribute(name, type, indexes, values)
    if type in NUMBERS and _is_id_number(column):
        return "id"
    return Attribute(name, type, ordered_data(column))


def ordered_data(column: pl.Series) -> pl.Series:
    is_native = column.dtype in (pl.Float64, pl.Float32, *NATIVE_INTEGERS)
    return column if is_native else on_number_line(column)


def _unfit_text(values: pl.Series, present: int) -> str | None:
    distinct = len(values)
    if distinct < 6 or distinct < (0.9 if distinct < 50 else 0.5) * present:
        return None
    return "free text" if (values.str.count_matches(" ") >= 2).sum() > distinct / 2 else "id"


def _is_id_number(column: pl.Series) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", column.name).strip().lower()
    if not _ID_NAME.fullmatch(spaced):
        return False
    present = plain_series(column).drop_nulls()
    if not present.dtype.is_integer() and (present != present.floor()).any():
        return False
    # Rows may repeat an id, but a column with a vaguer name must be unique.
    share = 0.5 if "id" in spaced.split() else 0.99
    distinct = present.n_unique()
    return distinct >= 6 and distinct >= (share if distinct >= 50 else 0.99) * len(present)


def _fixed_cuts(column: pl.Series, options: TableOptions) -> tuple[float, ...]:
    name, type = column.name, type_of(column.dtype)
    if type not in NUMBERS + MOMENTS or name in options.categorical:
        raise InputError(f"--cuts needs numbers, dates or times, but column {name!r} holds categories.")
    cuts = set()
    for cut in options.cuts[name]:
        try:
            number = to_number(from_text(to_text(cut).strip(), type))
        except (ValueError, ArithmeticError):
            number = np.nan
        if not np.isfinite(number):
            raise InputError(f"The cut {to_text(cut)!r} for column {name!r} is not a {family(type)}.")
        cuts.add(number)
    if len(cuts) > MAX_VALUES:
        raise InputError(f"Column {name!r} is given {len(cuts):,} cuts, and the limit is {MAX_VALUES:,}.")
    return tuple(sorted(cuts))
