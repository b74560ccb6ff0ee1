"""What each column is good for: an ordered attribute, a nominal one, or nothing."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from miner.columns import on_number_line, plain_series, type_of
from miner.errors import InputError
from miner.kernels import Array, read_only
from miner.options import TableOptions
from miner.values import MOMENTS, NUMBERS, family, from_text, to_number, to_text

MAX_VALUES = 1022
"""The most cuts, or categories told apart, in one attribute."""

_SMALL_SPAN = 255
# These mostly hold every value of a column that has few, which spares a pass over the rest.
_FIRST_ROWS = 10_000
_NATIVE_INTEGERS = (pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt8)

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


def dictionary(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """A plain column's distinct values, sorted, and each row's index among them, null where missing."""
    if column.dtype in _NATIVE_INTEGERS and not column.has_nulls():
        lo, hi = column.min(), column.max()
        if isinstance(lo, int) and isinstance(hi, int) and hi - lo < _SMALL_SPAN:
            return _small_dictionary(column, lo, hi)
    if column.dtype == pl.String and len(column) > 10 * _FIRST_ROWS:
        values = column.head(_FIRST_ROWS).unique().drop_nulls().sort()
        if len(values) < _SMALL_SPAN:
            indexes = column.cast(pl.Enum(values), strict=False).to_physical()
            if indexes.null_count() == column.null_count():
                return values, indexes
    values = column.unique().drop_nulls().sort()
    if column.dtype == pl.String:
        return values, column.cast(pl.Enum(values)).to_physical()
    if column.dtype == pl.Boolean:
        return values, column.cast(pl.UInt8) - int(values.to_list() == [True])
    indexes = values.search_sorted(column)
    return values, indexes.set(column.is_null(), None) if column.has_nulls() else indexes


def _small_dictionary(column: pl.Series, lo: int, hi: int) -> tuple[pl.Series, pl.Series]:
    """Whole numbers in a small range index a table, which takes a fifth of the time of hashing and searching."""
    offsets = column.to_numpy().astype(np.uint8) - np.uint8(lo % 256)
    seen = np.bincount(offsets[:_FIRST_ROWS], minlength=hi - lo + 1) > 0
    if not seen.all():
        seen[offsets] = True
        offsets = (np.cumsum(seen) - 1).astype(np.uint8)[offsets]
    return pl.Series(column.name, np.flatnonzero(seen) + lo).cast(column.dtype), pl.Series(column.name, offsets)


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
    is_native = column.dtype in (pl.Float64, pl.Float32, *_NATIVE_INTEGERS)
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
