"""Names and values as SQL text, and what differs between the engines that rules are exported to."""

import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from struct import pack, unpack
from typing import Any

from miner.errors import InputError
from miner.tables.spelling import FLAGS
from miner.values import MOMENTS, NUMBERS, to_text

FIRST_EPOCH_MILLISECONDS = 10**11
"""A count from 1970 that is so large is of milliseconds. As seconds, it would lie beyond the year 5000."""
_LARGEST_SINGLE = 3.4028234663852886e38


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Any, nul: str = "chr(0)") -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        quoted = "'" + value.replace("'", "''") + "'"
        # A NUL character would end the statement.
        return "(" + quoted.replace("\0", f"' || {nul} || '") + ")" if "\0" in value else quoted
    if isinstance(value, datetime):
        return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value}'"
    if isinstance(value, timedelta):
        return f"INTERVAL '{to_text(value)}'"
    if isinstance(value, date):
        return f"DATE '{value}'"
    if isinstance(value, time):
        # Left untyped, it compares with times of any precision.
        return f"'{value}'"
    if isinstance(value, float):
        if not math.isfinite(value):
            return f"CAST('{value}' AS DOUBLE)"
        # A plain literal is a DECIMAL, which converts to DOUBLE exactly only up to 15 digits.
        text = repr(value)
        return f"{text}e0" if len(Decimal(text).as_tuple().digits) > 15 and "e" not in text else text
    return to_text(value)


def interval(text: str) -> str:
    """DuckDB's SQL for the duration that text spells in any plain way, or null. Its own cast knows only some."""
    words = f"replace(replace(ltrim({text}, 'P'), '-P', ''), ',', '')"
    for letter, unit in (("D", "days"), ("H", "hours"), ("M", "minutes"), ("S", "seconds")):
        words = f"replace({words}, '{letter}', ' {unit} ')"
    sign = f"CASE WHEN prefix({text}, '-P') THEN -1 ELSE 1 END"
    return f"(TRY_CAST(trim(translate({words}, 'T+', '')) AS INTERVAL) * {sign})"


def _single(number: float, steps: int = 0) -> float:
    """A number in single precision, or its neighbour so many steps up."""
    [bits] = unpack("i", pack("f", min(max(number, -_LARGEST_SINGLE), _LARGEST_SINGLE)))
    place = (bits if bits >= 0 else -(bits & 0x7FFFFFFF)) + steps
    return math.copysign(unpack("f", pack("i", abs(place)))[0], place)


class Dialect:
    """DuckDB's SQL. A `type` is that of a column, as `miner.values` names it."""

    holds_nan = True

    def name(self, name: str) -> str:
        return identifier(name)

    def column(self, name: str, type: str, *, any_rows: bool = False, constants: Sequence[Any] = ()) -> str:
        """A column, in the form that compares with these `constants`. In `any_rows` it may have a kindred type."""
        is_cast = any_rows and type in ("float", "duration")
        return f"CAST({identifier(name)} AS {self._type(type)})" if is_cast else identifier(name)

    def spelt(self, column: str, type: str) -> str:
        """The value that a column of text spells, or null."""
        if type == "duration":
            return interval(self.text(column))
        # DuckDB would move a TRY_CAST of the bare column into its CSV reader, where a misfit is an error.
        return f"TRY_CAST({self.text(column)} AS {self._type('double' if type == 'integer' else type)})"

    def text(self, column: str) -> str:
        return f"trim({column}::TEXT)"

    def spaced(self, column: str) -> str:
        """`text`, with every run of spaces of any kind as one."""
        return rf"nfc_normalize(trim(regexp_replace({column}::TEXT, '[\s\pZ]+', ' ', 'g')))"

    def lower(self, text: str, words: Sequence[str]) -> str:
        """Text in lower case, for comparing with these words."""
        return f"lower({text})"

    def month(self, column: str, *, may_lack: bool) -> str:
        """The first day of a month such as 2024-12."""
        return f"{'TRY_' * may_lack}CAST(left({self.text(column)}, 7) || '-01' AS DATE)"

    def compare(self, column: str, sign: str, value: Any, type: str) -> str:
        return f"{column} {sign} {self.operand(value, type)}"

    def among(self, column: str, values: Sequence[Any], type: str, *, negated: bool = False) -> str:
        if len(values) == 1:
            return self.compare(column, "<>" if negated else "=", values[0], type)
        return f"{column} {'NOT ' * negated}IN ({', '.join(self.operand(value, type) for value in values)})"

    def operand(self, value: Any, type: str) -> str:
        # In single precision 0.7 is stored below 0.7, yet it must satisfy ">= 0.7".
        return self.label(value, type) if type == "float" else self._literal(value)

    def label(self, value: Any, type: str) -> str:
        """A value as a result, which must have the column's own type."""
        typed = type in ("float", "double", "time")
        return f"CAST('{value}' AS {self._type(type)})" if typed else self._literal(value)

    def double(self, number: str) -> str:
        return f"CAST({number} AS {self._type('double')})"

    def is_nan(self, column: str) -> str:
        return f"isnan({column})"

    def winner(self, scores: Sequence[str], margin: int) -> str:
        """The greatest of n scores, modulo n. It is null unless, divided by n, it leads the next by `margin`."""
        n, listed = len(scores), ",\n".join(scores)
        if not margin:
            return f"greatest(\n{listed}\n) % {n}"
        # The lambda only gives the sorted scores a name, so that they are written once.
        leader = f"lambda s: CASE WHEN s[1] // {n} - s[2] // {n} >= {margin} THEN s[1] % {n} END"
        return f"list_transform([list_reverse_sort([\n{listed}\n])], {leader})[1]"

    def choose(self, index: str, outcomes: Sequence[str]) -> str:
        """One CASE expression for the outcome at an index from 0, which is null if the index is."""
        # DuckDB would work the index out anew for each WHEN of a plain CASE.
        listed = ",\n".join(outcomes)
        return f"CASE WHEN true THEN [\n{listed}\n][1 + {index}] END"

    def _literal(self, value: Any) -> str:
        return literal(value)

    def _type(self, type: str) -> str:
        return {"duration": "INTERVAL", "decimal": "DOUBLE"}.get(type, type.upper())


class _Standard(Dialect):
    """What engines without DuckDB's lists do in their place."""

    def lower(self, text: str, words: Sequence[str]) -> str:
        """Their `lower` may know only ASCII."""
        text = f"lower({text})"
        for letter in sorted({letter for word in words for letter in word if not letter.isascii()}):
            if len(letter.upper()) == 1 and letter.upper() != letter:
                text = f"replace({text}, '{letter.upper()}', '{letter}')"
        return text

    def winner(self, scores: Sequence[str], margin: int) -> str:
        n, rows = len(scores), ",\n".join(f"({score})" for score in scores)
        return (
            f"(SELECT CASE WHEN max(s) / {n} - min(s) / {n} >= {margin} THEN max(s) % {n} END\n"
            f"FROM (SELECT column1 AS s FROM (VALUES\n{rows}\n) AS scores ORDER BY 1 DESC LIMIT 2) AS best)"
        )

    def choose(self, index: str, outcomes: Sequence[str]) -> str:
        return "\n".join([f"CASE {index}", *(f"  WHEN {i} THEN {then}" for i, then in enumerate(outcomes)), "END"])


class PostgreSQL(_Standard):
    def column(self, name: str, type: str, *, any_rows: bool = False, constants: Sequence[Any] = ()) -> str:
        # PostgreSQL would widen a real 0.7 to 0.699999988. Its text is 0.7.
        if type == "decimal":
            # Even money compares as this.
            return f"{identifier(name)}::NUMERIC"
        if type == "double" and any(math.isfinite(at) and _single(float(at)) != at for at in constants):
            return f"{identifier(name)}::TEXT::NUMERIC"
        return super().column(name, type, any_rows=any_rows)

    def spelt(self, column: str, type: str) -> str:
        text, type = self.text(column), "double" if type == "integer" else type
        return f"CASE WHEN {text} ~* '^[-+]?([.]?[0-9]|inf|PT?[0-9])' THEN CAST({text} AS {self._type(type)}) END"

    def spaced(self, column: str) -> str:
        return f"normalize(trim(regexp_replace({column}::TEXT, '[[:space:]\u00a0\u202f\u3000]+', ' ', 'g')))"

    def month(self, column: str, *, may_lack: bool) -> str:
        first = f"CAST(left({self.text(column)}, 7) || '-01' AS DATE)"
        return f"CASE WHEN {self.text(column)} LIKE '____-__%' THEN {first} END" if may_lack else first

    def is_nan(self, column: str) -> str:
        return f"{column} = CAST('NaN' AS DOUBLE PRECISION)"

    def _literal(self, value: Any) -> str:
        if isinstance(value, str) and "\0" in value:
            raise InputError(f"PostgreSQL cannot hold the NUL character in {value!r}. Remove it, and mine again.")
        return self.label(value, "double") if value in (math.inf, -math.inf) else literal(value)

    def _type(self, type: str) -> str:
        return {"float": "REAL", "double": "DOUBLE PRECISION", "decimal": "NUMERIC"}.get(type) or super()._type(type)


class SQLite(_Standard):
    """SQLite stores NaN as null, every fraction in double precision, and dates and times as ISO text."""

    holds_nan = False

    def name(self, name: str) -> str:
        # In double quotes, a column that the table lacks would silently be taken for a string.
        return "`" + name.replace("`", "``") + "`"

    def column(self, name: str, type: str, *, any_rows: bool = False, constants: Sequence[Any] = ()) -> str:
        """Any column may hold text, which SQLite would compare with a number without complaint."""
        return self.spelt(self.name(name), type)

    def spelt(self, column: str, type: str) -> str:
        if type in NUMBERS:
            return f"CASE WHEN {column} = CAST({column} AS NUMERIC) THEN {column} + 0 END"
        if type == "boolean":
            arms = " ".join(f"WHEN '{word}' THEN {int(flag)}" for word, flag in FLAGS.items())
            return f"CASE lower({column}) {arms} ELSE {self.spelt(column, 'integer')} END"
        if type == "duration":
            return f"CASE {self._spelt_seconds(column)} ELSE {self.spelt(column, 'double')} END"
        if type not in MOMENTS:
            return column
        # SQLite's own functions round to the millisecond, so the fraction of a second is added apart.
        end = len("00:00:00" if type == "time" else "2000-01-01 00:00:00")
        text = f"CASE instr({column}, ':') WHEN 2 THEN '0' ELSE '' END || {column}" if type == "time" else column
        whole, rest = f"substr({text}, 1, {end})", f"substr({text}, {end + 1})"
        if type == "timestamptz":
            # SQLite reads a zone only as +01:00.
            zone = f"replace(ltrim({rest}, '.0123456789'), ':', '')"
            offset = f"substr({zone}, 1, 3) || ':' || substr({zone} || '00', 4, 2)"
            whole += f" || CASE WHEN {zone} GLOB '[-+]*' THEN {offset} ELSE '' END"
        else:
            whole += f" || replace(ltrim({rest}, '.0123456789'), ' UTC', '')"
        seconds = f"strftime('%s', {whole})"
        fraction = f"CASE WHEN {rest} LIKE '.%' THEN round({rest} * 1000000) ELSE 0 END"
        counted = (
            f"WHEN typeof({column}) = 'text' THEN {seconds} * 1000000 + {fraction} "
            f"WHEN {column} >= {FIRST_EPOCH_MILLISECONDS} THEN {column} * 1000 "
            f"WHEN {column} >= 1e8 THEN {column} * 1000000 ELSE round(({column} - 2440587.5) * 86400000) * 1000"
        )
        return f"CASE {counted} END"

    def _spelt_seconds(self, column: str) -> str:
        """The arms of a CASE for a duration in text. A cast takes the number that text starts with."""

        def after(marks: str) -> str:
            last = ", ".join(f"instr({column}, '{mark}')" for mark in marks)
            return f"CAST(substr({column}, max({last}, 0) + 1) AS REAL)"

        units = (("D", "P", 86400), ("H", "T", 3600), ("M", "TH", 60), ("S", "THM", 1))
        iso = " + ".join(f"(instr({column}, '{unit}') > 0) * {after(marks)} * {size}" for unit, marks, size in units)
        days = f"(instr({column}, 'day') > 0) * CAST({column} AS INTEGER) * 86400"
        clock = f"ltrim(substr({column}, max(instr({column}, 'day'), 1)), 'days, ')"
        parts = f"abs(CAST({clock} AS INTEGER)) * 3600 + substr({clock}, instr({clock}, ':') + 1, 2) * 60"
        parts += f" + substr({clock}, instr({clock}, ':') + 4)"
        return (
            f"WHEN {column} GLOB '*P[0-9T]*' THEN ({iso}) * (1 - 2 * ({column} LIKE '-%')) "
            f"WHEN {column} GLOB '*[0-9]*[d:]*' THEN {days} + ({parts}) * (1 - 2 * ({clock} LIKE '-%'))"
        )

    def text(self, column: str) -> str:
        return f"trim({column})"

    def spaced(self, column: str) -> str:
        for space in (9, 10, 13, 160):
            column = f"replace({column}, char({space}), ' ')"
        return f"trim(replace(replace({column}, '   ', ' '), '  ', ' '))"

    def month(self, column: str, *, may_lack: bool) -> str:
        return f"strftime('%s', substr({self.text(column)}, 1, 7) || '-01') * 1000000"

    def compare(self, column: str, sign: str, value: Any, type: str) -> str:
        """SQLite has no single precision, so a float stands for all the numbers that round to it."""
        if type != "float" or not math.isfinite(value):
            return super().compare(column, sign, value, type)
        lo, hi = (self.label((_single(value) + _single(value, step)) / 2, type) for step in (-1, 1))
        if sign in ("=", "<>"):
            return f"{column} {'NOT ' * (sign == '<>')}BETWEEN {lo} AND {hi}"
        return f"{column} {sign} {lo if sign in ('<', '>=') else hi}"

    def among(self, column: str, values: Sequence[Any], type: str, *, negated: bool = False) -> str:
        if type != "float" or len(values) == 1:
            return super().among(column, values, type, negated=negated)
        return f"{'NOT ' * negated}({' OR '.join(self.compare(column, '=', value, type) for value in values)})"

    def operand(self, value: Any, type: str) -> str:
        if type == "duration":
            return repr(value.total_seconds())
        if type not in MOMENTS:
            return self.label(value, type)
        fraction = getattr(value, "microsecond", 0)
        whole = self.label(value.replace(microsecond=0) if fraction else value, type)
        return f"strftime('%s', {whole}) * 1000000" + (f" + {fraction}" if fraction else "")

    def label(self, value: Any, type: str) -> str:
        if isinstance(value, str) or type in MOMENTS:
            return literal(to_text(value), nul="char(0)")
        return {math.inf: "9e999", -math.inf: "-9e999"}.get(value) or to_text(value)


DUCKDB = Dialect()
DIALECTS = {"duckdb": DUCKDB, "postgresql": PostgreSQL(), "sqlite": SQLite()}
