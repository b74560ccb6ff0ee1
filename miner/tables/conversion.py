"""The one conversion that every column passes on its way to the rules, whatever its source.

`convert` chooses how to read a column, by the rules that the reader of text files follows. A `Conversion` then reads
any other rows in the same way: another shard of the table, or rows to predict.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from miner.errors import InputError
from miner.options.base import ValueOptions
from miner.tables import spelling
from miner.tables.columns import plain_series, type_of
from miner.tables.dictionaries import dictionary
from miner.tables.frames import as_numbers, is_numbered
from miner.tables.reading import AS_HELD, Form, Reading
from miner.tables.spelling import FLAG_SPELLINGS, FLAGS, some, word_key
from miner.values import NUMBERS, family, from_text, to_text

_IS_MISSING = re.compile(spelling.MISSING).fullmatch
_PATTERNS = {"months": spelling.MONTH, "quarters": spelling.QUARTER, **spelling.PLAIN}
_FITS = {kind: re.compile(pattern, re.ASCII).fullmatch for kind, pattern in _PATTERNS.items()}
_IS_NUMBER = re.compile(spelling.ANY_NUMBER, re.ASCII).fullmatch
# So many values show most text to be no numbers, which spares looking at the rest.
_FIRST_VALUES = 40
_DTYPES: dict[str, pl.DataType] = {
    "text": pl.String(),
    "boolean": pl.Boolean(),
    "date": pl.Date(),
    "timestamp": pl.Datetime("us"),
    "timestamptz": pl.Datetime("us", "UTC"),
    "time": pl.Time(),
    "duration": pl.Duration("us"),
}


@dataclass(frozen=True)
class Conversion:
    """Gives a column the `type` that rules compare. Text takes the spelling of those `words` that it stands for."""

    type: str
    reading: Reading = AS_HELD
    words: tuple[str, ...] = ()

    def apply(self, column: pl.Series) -> pl.Series:
        name, column = column.name, plain_series(as_numbers(column) if is_numbered(column.dtype) else column)
        held, wanted = family(type_of(column.dtype) or str(column.dtype)), family(self.type)
        if column.null_count() == len(column):
            # An empty column has no type of its own.
            column = pl.Series(dtype=_DTYPES.get(self.type, pl.Float64)).clear(len(column))
        elif held == wanted == "text" and self.reading.form == "held" and not self.reading.missing:
            pass
        elif held == "text" or (type_of(column.dtype) and (self.reading.is_scale or self._may_spell(held))):
            values = column.unique().drop_nulls()
            read = self._typed(list(map(self._reader(name, held), values)))
            if not read.equals(values, check_dtypes=True):
                column = column.replace_strict(values, read, default=None)
        elif held != wanted and {held, wanted} != {"date", "timestamp"}:
            raise InputError(f"Column {name!r} holds {held} values, but the rules need {wanted} values.")
        elif codes := self.reading.codes(type_of(column.dtype) or ""):
            column = column.set(_is_among(column, codes), None)
        return column.alias(name)

    def _may_spell(self, held: str) -> bool:
        """Whether another program may have typed the words, as readers of CSV do with 01 and True."""
        if self.reading.form == "flags" and held == "number":
            return True
        if held == "boolean":
            return self.type == "text" and all(word.lower() in (*FLAGS, "0", "1") for word in self.words)
        return self.type == "text" and (not self.words or any(re.match(r"[-+.]?\d", word) for word in self.words))

    def as_needed(self) -> Conversion:
        return replace(self, reading=replace(self.reading, is_needed=True))

    def _typed(self, values: list[Any]) -> pl.Series:
        is_whole = self.type == "integer" and all(v is None or (type(v) is int and abs(v) < 2**63) for v in values)
        return pl.Series(values, dtype=_DTYPES.get(self.type, pl.Int64 if is_whole else pl.Float64))

    def _reader(self, name: str, held: str) -> Callable[[Any], Any]:
        reading, is_missing = self.reading, _missing_test(self.reading.missing)
        words = {word_key(word): word for word in self.words}

        def word(value: Any) -> str | None:
            text = value if held == "text" else _spelt_as(value, self.words, name)
            if is_missing(text) or (reading.has_words and text.strip() in spelling.BLANKS):
                return None
            if reading.form == "flags":
                key = text.strip().lower().removesuffix(".0")
                return next((w for w in self.words if key in (w.lower(), *FLAG_SPELLINGS[FLAGS[w.lower()]])), text)
            return words.get(word_key(text), text) if reading.has_words else text

        def parsed(value: Any) -> Any:
            text = to_text(value).strip()
            if is_missing(text) or (_IS_MISSING(text) and text not in reading.levels):
                return None
            with suppress(ValueError, ArithmeticError, KeyError):
                if self.type == "boolean":
                    return FLAGS[text.lower()]
                if reading.is_scale or self.type not in NUMBERS or _IS_NUMBER(text):
                    return reading.parsed(text, "double" if self.type == "decimal" else self.type)
            if reading.form == "levels":
                return None
            wanted = reading.form if reading.is_scale else f"{family(self.type)} values"
            raise InputError(
                f"Column {name!r} holds {held} values such as {some([text])}, but the rules need {wanted}. "
                "Mend that value, or name it with --missing."
            )

        return word if self.type == "text" else parsed


@dataclass(frozen=True)
class Converted:
    """`is_nominal` says that numbers were declared as categories. The `dictionary` spares making it again."""

    column: pl.Series
    conversion: Conversion
    notice: str | None = None
    is_nominal: bool = False
    dictionary: tuple[pl.Series, pl.Series] | None = None


def convert(
    column: pl.Series, options: ValueOptions, *, as_names: bool = False, counts: Sequence[int] | None = None
) -> Converted:
    """Read a column. `as_names` keeps text from becoming numbers, as for labels. `counts` gives each value's rows."""
    name, dtype, is_nominal = column.name, column.dtype, is_numbered(column.dtype)
    column = as_numbers(column) if is_nominal else column
    type, missing = type_of(column.dtype), options.missing_for(name)
    if type is None:
        return Converted(column, Conversion("text"))
    is_exact = options.names("text", name)
    levels = options.order_of(name) or (tuple(dtype.categories) if isinstance(dtype, pl.Enum) else ())
    if levels and not (as_names or is_exact):
        return _ranked(column, Reading("levels", missing, levels, is_needed=True))
    if type != "text":
        # A word among the codes tells that the column was read from text, as other rows of it may be.
        is_spelt = any(not Reading(missing=(word,)).codes(type) for word in options.missing_in_column(name))
        is_spelt |= options.names("number", name)
        kept = tuple(word for word in missing if Reading(missing=(word,)).codes(type))
        reading = (
            Reading("spelt", missing) if is_spelt and type != "boolean" else Reading(missing=kept) if kept else AS_HELD
        )
        return replace(_changed(column, Conversion(type, reading), bool(kept)), is_nominal=is_nominal or is_exact)
    values, _ = known = dictionary(plain_series(column))
    if is_exact:
        return _changed(column, Conversion("text", Reading(missing=missing)), bool(missing), known)
    found = (
        _marked_numbers(values, missing) if as_names else _spelt(column, values, missing, options.names("number", name))
    )
    if found:
        converted = found.apply(column)
        what = "numbers" if found.type in NUMBERS else f"{family(found.type)}s"
        notice = f"Read the text of column {name!r} as {what}. --text {name!r} keeps it as categories."
        is_told = found.reading.is_scale or options.names("number", name)
        return Converted(converted, found, None if is_told else notice)
    if len(values) > spelling.MOST_WORDS:
        return _changed(column, Conversion("text", Reading(missing=missing)), bool(missing), known)
    return _as_words(column, known, missing, counts)


def apply_all(frame: pl.DataFrame, conversions: Mapping[str, Conversion]) -> pl.DataFrame:
    """The frame with those of the columns that it has converted."""
    held = set(frame.columns)
    return frame.with_columns(
        [each.apply(frame.get_column(name)) for name, each in conversions.items() if name in held]
    )


def needed(conversions: Mapping[str, Conversion], schema: pl.Schema) -> dict[str, Conversion]:
    """The conversions that read more rows of the mined table just as the rules' predicates do."""
    return {
        name: each
        for name, each in conversions.items()
        if each.reading.is_needed or each.reading.is_scale or (name in schema and is_numbered(schema[name]))
    }


def _changed(
    column: pl.Series, conversion: Conversion, may_change: bool, known: tuple[pl.Series, pl.Series] | None = None
) -> Converted:
    if may_change and (read := conversion.apply(column)).null_count() > plain_series(column).null_count():
        return Converted(read, conversion.as_needed())
    return Converted(column, conversion, dictionary=known)


def _ranked(column: pl.Series, reading: Reading) -> Converted:
    conversion = Conversion("integer", reading)
    ranks, is_gap = conversion.apply(column), _gap_test(reading.missing)
    unranked = map(to_text, plain_series(column).filter(ranks.alias("").is_null()).drop_nulls().unique().sort())
    if unlisted := [text for text in unranked if not is_gap(text)]:
        raise InputError(f"--order for column {column.name!r} lacks {some(unlisted)}. List every value.")
    return Converted(ranks, conversion)


def _as_words(
    column: pl.Series, known: tuple[pl.Series, pl.Series], missing: tuple[str, ...], rows: Sequence[int] | None
) -> Converted:
    (values, indexes), is_missing = known, _missing_test(missing)
    texts = values.to_list()
    words = [text.strip() for text in texts if not (is_missing(text) or text.strip() in spelling.BLANKS)]
    keys = set(map(word_key, words))
    form: Form = "flags" if 0 < len(keys) == len({FLAGS.get(key.lower()) for key in keys} - {None}) else "words"
    if words == texts and len(keys) == len(texts):
        return Converted(column, Conversion("text", Reading(form, missing), tuple(words)), dictionary=known)
    weights = None if rows is None else np.asarray(rows)[indexes.is_not_null().to_numpy()]
    counts = dict.fromkeys(words, 0)
    for text, n in zip(texts, np.bincount(indexes.drop_nulls().to_numpy(), weights).tolist(), strict=True):
        if text.strip() in counts:
            counts[text.strip()] += int(n)
    changes = spelling.respellings(counts)
    kept = tuple(word for word in counts if word not in changes)
    conversion = Conversion("text", Reading(form, missing, is_needed=True), kept)
    notice = spelling.merged_notice(column.name, changes, counts) if changes else None
    return Converted(conversion.apply(column), conversion, notice)


def _marked_numbers(values: pl.Series, missing: tuple[str, ...]) -> Conversion | None:
    """Labels keep their spelling, but whole numbers have only one. So an NA among them is missing, as in a file."""
    is_gap = _gap_test(missing)
    texts = (text.strip() for text in values if not is_gap(text))
    if not all(_is_spelt_as(text, "integer") for text in texts) or all(map(_IS_MISSING, values)):
        return None
    is_marked = any(map(is_gap, values))
    return Conversion("integer", Reading("spelt", missing, is_needed=True)) if is_marked else None


def _spelt(column: pl.Series, values: pl.Series, missing: tuple[str, ...], is_number: bool) -> Conversion | None:
    """How to read text that spells another type, if it does. A stray word among measurements is refused."""
    is_gap = _gap_test(missing)

    def present(texts: Iterable[str]) -> list[str]:
        return [text.strip() for text in texts if not is_gap(text)]

    if is_number:
        is_whole = all(text.lstrip("+-").isdecimal() for text in present(values))
        return Conversion("integer" if is_whole else "double", Reading("spelt", missing, is_needed=True))
    first = present(values.gather_every(len(values) // _FIRST_VALUES + 1))
    kinds = [k for k, fits in _FITS.items() if sum(not fits(text) for text in first) <= spelling.MOST_STRAY_WORDS]
    texts = present(values) if kinds else []
    odd = {kind: [text for text in texts if not _is_spelt_as(text, kind)] for kind in kinds}
    kind = min(odd, key=lambda kind: len(odd[kind]), default="")
    if not texts or all(map(spelling.is_season, texts)):
        return None
    if odd[kind]:
        # Digits that are no number are a code, with leading zeros or of great length.
        if spelling.is_stray(len(texts) - len(odd[kind]), len(odd[kind])) and not all(map(str.isdecimal, odd[kind])):
            raise InputError(spelling.stray_word(column.name, odd[kind][0]))
        return None
    if kind in ("months", "quarters"):
        form: Form = "months" if kind == "months" else "quarters"
        return Conversion("integer", Reading(form, missing, is_needed=len(texts) < len(values)))
    # Without a missing value to explain it, someone chose text. Whole numbers that recur are then codes.
    is_code = len(texts) < spelling.FEWEST_MEASUREMENTS or (kind == "integer" and 2 * len(texts) < column.count())
    if kind in NUMBERS and len(texts) == len(values) and is_code:
        return None
    return Conversion(kind, Reading("spelt", missing, is_needed=True))


def _is_spelt_as(text: str, kind: str) -> bool:
    if not _FITS[kind](text):
        return False
    try:
        return kind in ("months", "quarters", "double") or (
            abs(int(text)) < 2**63 if kind == "integer" else from_text(text, kind) is not None
        )
    except ValueError, OverflowError:
        return False


def _missing_test(words: Sequence[str]) -> Callable[[str], bool]:
    spellings = set(spelling.missing_spellings(words))
    return lambda text: text.strip().lower() in spellings


def _gap_test(words: Sequence[str]) -> Callable[[str], bool]:
    """Outside plain text, the usual marks such as NA are missing too."""
    is_missing = _missing_test(words)
    return lambda text: is_missing(text) or bool(_IS_MISSING(text))


def _is_among(column: pl.Series, codes: Sequence[Any]) -> pl.Series:
    if column.dtype.is_numeric():
        held = np.float32 if column.dtype == pl.Float32 else np.float64
        return pl.Series(np.isin(column.cast(pl.Float64).to_numpy(), np.array(codes, held)))
    return column.is_in(pl.Series(codes).cast(column.dtype).implode()).fill_null(False)


def _spelt_as(value: Any, words: Sequence[str], name: str) -> str:
    """A boolean, number or date in the spelling that the rules know it by, such as False or 01."""

    def means(word: str) -> bool:
        if isinstance(value, bool):
            return FLAGS.get(word.lower(), {"1": True, "0": False}.get(word)) is value
        is_number = isinstance(value, Number)
        return bool(_IS_NUMBER(word)) and float(word) == float(str(value)) if is_number else word == to_text(value)

    same = [word for word in words if means(word)]
    if len(same) > 1:
        raise InputError(f"The rules tell {same[0]!r} from {same[1]!r} in column {name!r}. Give that column as text.")
    return same[0] if same else to_text(value)
