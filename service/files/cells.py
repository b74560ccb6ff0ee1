"""What the text in a cell means, as SQL expressions.

DuckDB's own casts are lenient: they read `007`, `+7` and `6.5` all as the integer 7. So a cell has a type
only if it matches a `Spelling` of that type, and nothing that a spelling tells is ever cast away.

Each expression is repeated for every column, and on thousands of columns DuckDB takes seconds to plan some forms,
such as BETWEEN, IN, NULLIF and COALESCE outside a CASE. Try a change on a wide table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from miner.model.sql import interval, literal
from miner.tables.spelling import ANY_NUMBER, EXPONENT, INFINITY, ISO_DATE, MONTH, clock, missing_spellings
from miner.tables.spelling import MISSING as MISSING
from miner.tables.spelling import PLAIN as _PLAIN

TEXT = "VARCHAR"
UNIT = r"[%\p{Sc}]"
CONSTANTS = f'{[0, *(10**digits for digits in range(1, 10))]} AS "roughmine least"'
"""What a query must select for `Spelling.usual`: the least number of each length. `007` and `6.5` fall short of it."""

_MONTH = (
    "(?i:jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|(nov|dec)(ember)?)"
)


@dataclass(frozen=True)
class Spelling:
    """One way to write a type. `value` is SQL in which `CELL` stands for a cell that matches the pattern."""

    type: str
    pattern: str
    value: str = ""
    usual: tuple[str, ...] = ()
    """Quick tests that the plain `CAST` of a cell is its value, of which any will do. They spare most the pattern."""

    def checked(self, cell: str) -> str:
        """The cell's value, or NULL if it is not spelt so."""
        trimmed = f"trim({cell})"
        if self.value:
            return f"CASE WHEN {matches(trimmed, self.pattern)} THEN {self.value.replace('CELL', trimmed)} END"
        # A cast passes over the tabs that trim leaves.
        fits = matches(trimmed, rf"\t*({self.pattern})\t*")
        return f"CASE WHEN {fits} THEN TRY_CAST({trimmed} AS {self.type}) END"

    def usually(self, cell: str, cast: str, then: str, otherwise: str) -> str:
        """`then` for a cell whose `cast` passes a quick test. DuckDB runs an arm for each faster than one OR."""
        arms = " ".join(f"WHEN {test.format(cell=cell, cast=cast)} THEN {then}" for test in self.usual)
        return f"CASE {arms} ELSE {otherwise} END"

    def parsed(self, cell: str) -> str:
        """The value of a cell that is known to be spelt so, or missing. It is quicker to plan than `checked`."""
        # DuckDB would move a TRY_CAST of the bare cell into its CSV reader, where a misfit is an error.
        text = f"replace(lower(trim({cell})), 'nan', '')" if self.type == "DOUBLE" else f"trim({cell})"
        return self.checked(cell) if self.value else f"TRY_CAST({text} AS {self.type})"


PLAIN = (
    Spelling(
        "BIGINT",
        _PLAIN["integer"],
        usual=('{cast} >= "roughmine least"[strlen({cell})]', "{cast}::VARCHAR = {cell}"),
    ),
    Spelling(
        "DOUBLE",
        _PLAIN["double"],
        usual=("{cast} < 1e14 AND ({cell} >= '1' OR {cell} < '00' AND {cell} >= '-' AND {cast} > -1e14)",),
    ),
    Spelling("DATE", ISO_DATE, usual=("{cast} IS NOT NULL AND strlen({cell}) = 10 AND {cell} LIKE '____-__-__'",)),
    Spelling("TIMESTAMP", _PLAIN["timestamp"], usual=("{cast} IS NOT NULL AND {cell} LIKE '____-__-_____:__:__'",)),
    Spelling("TIMESTAMP_NS", rf"{ISO_DATE}([ T]{clock(9)})?"),
    Spelling("TIMESTAMP WITH TIME ZONE", _PLAIN["timestamptz"]),
    Spelling("TIME", _PLAIN["time"]),
    Spelling("INTERVAL", _PLAIN["duration"], interval("CELL")),
    Spelling(TEXT, MONTH),
)
"""The spellings that programs write, which need no notice. A column takes the first that all its cells have."""

_MONTH_FORMATS = ["%b-%y", "%Y-%m", "%m-%Y", "%b-%Y", "%Y-%b"]
_MONTH_PARTS = "regexp_replace(regexp_replace(CELL, '([a-zA-Z]{3})[a-z]*', '\\1'), '[ ./-]+|([0-9])[mM]', '\\1-')"
MONTHS = Spelling(
    TEXT,
    rf"[12]\d{{3}}([-/mM]\d\d?|[- ]{_MONTH})|(\d\d?[-/]|{_MONTH}\.?[- /])[12]\d{{3}}|{_MONTH}-\d\d",
    f"strftime(try_strptime({_MONTH_PARTS}, {_MONTH_FORMATS}), '%Y-%m')",
)
"""Months as people write them. They are stored as 2024-12, which sorts in any program."""
ANY_NUMBERS = (Spelling("BIGINT", r"[-+]?\d+"), Spelling("DOUBLE", ANY_NUMBER))
"""The spellings of a column that is said to hold numbers."""


def numbers(mark: str, unit: str = UNIT) -> tuple[Spelling, Spelling]:
    """Whole numbers and decimals as people write them: grouped, with a sign before or after, or with this unit."""
    point, group = (r"\.", ",") if mark == "point" else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(({group}\d{{3}}){{1,4}}|([\pZ'\x{{2019}}]\d{{3}}){{1,4}})"
    lakhs = r"|[1-9]\d?(,\d\d){1,5},\d{3}" if mark == "point" else ""
    whole = rf"0|[1-9]\d{{0,14}}|{grouped}{lakhs}"
    decimal = rf"(({whole})({point}\d*)?|{point}\d+)({EXPONENT})?|{INFINITY}|\x{{221e}}"
    before, after = (rf"({unit}\pZ?)?", rf"(\pZ?{unit})?") if unit else ("", "")
    minus = r"[-\x{2212}]"
    noise = literal(rf"[\pZ'\x{{2019}}()%\p{{Sc}}{group}]|^\+|-$")
    digits = f"regexp_replace(translate(CELL, '\u2212', '-'), {noise}, '', 'g')"
    digits = f"replace(replace({digits}, ',', '.'), '\u221e', 'inf')"
    sign = "CASE WHEN prefix(CELL, '(') OR suffix(CELL, '-') THEN -1 ELSE 1 END"

    def spelling(type: str, body: str) -> Spelling:
        amount = f"{before}({body}){after}"
        pattern = rf"({minus}|\+)?{amount}|{before}{minus}({body}){after}|\({amount}\)|{amount}-"
        # A plus and many digits are a telephone number.
        phone = matches("CELL", r"\+[\d ]{8,}")
        return Spelling(type, pattern, f"CASE WHEN NOT {phone} THEN TRY_CAST({digits} AS {type}) * {sign} END")

    return spelling("BIGINT", whole), spelling("DOUBLE", decimal)


def dates(order: str, *, is_stated: bool = False) -> tuple[Spelling, Spelling]:
    """Dates and timestamps in this order, or in a form that leaves no doubt: year first, or the month by name."""
    forms = [r"\d{4}[./-]\d\d?[./-]\d\d?", rf"(\d\d?[. -]*{_MONTH}|{_MONTH}[. -]+\d\d?)[., -]+(\d\d)?\d\d"]
    forms.append(r"\d\d?[/-]\d\d?[/-](\d\d)?\d\d")
    # Dots go with the day first. Short ones, as in 1.2.10, are versions.
    if order == "dmy" or is_stated:
        forms.append(r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d")
    ordered = {"dmy": ["%d %m %y", "%d %m %Y"], "mdy": ["%m %d %y", "%m %d %Y"], "ymd": ["%y %m %d"]}[order]
    named = ["%d %b %y", "%d %b %Y", "%b %d %y", "%b %d %Y"]
    clocks = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
    parts = literal(r"(?i)^(\d+|[a-z]{3})[a-z]*[./ -]*(\d+|[a-z]{3})[a-z]*[.,/ -]+(\d+)[T, ]*")
    spaced = rf"trim(regexp_replace(CELL, {parts}, '\1 \2 \3 '))"

    def spelling(type: str, ending: str, clocks: Sequence[str]) -> Spelling:
        formats = ", ".join(literal(day + time) for day in (*ordered, "%Y %m %d", *named) for time in clocks)
        # Without the bound, 13/01/02 would pass as year first: in the year 13.
        value = f"nullif(greatest(try_strptime({spaced}, [{formats}]), '0999-01-01'), '0999-01-01')::{type}"
        return Spelling(type, f"({'|'.join(forms)}){ending}", value)

    return spelling("DATE", "", [""]), spelling("TIMESTAMP", rf"((T|,? +){clock(6)}( [aApP][mM])?)?", clocks)


def matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def is_missing(cell: str) -> str:
    """Whether the cell is missing, if its column holds numbers or dates."""
    return f"({cell} IS NULL OR {matches(f'trim({cell})', MISSING)})"


def as_text(cell: str) -> str:
    """The cell without spaces around it, or NULL if it is blank or `?`."""
    return f"CASE WHEN NOT prefix('?', trim({cell})) THEN trim({cell}) END"


def without(value: str, missing: Sequence[str], instead: str = "NULL") -> str:
    """The value, or NULL if it is one that the user calls missing."""
    if not missing:
        return value
    words = ", ".join(map(literal, missing_spellings(missing)))
    return f"CASE WHEN lower(trim(CAST({value} AS VARCHAR))) IN ({words}) THEN {instead} ELSE {value} END"


def or_fail(value: str, cell: str, message: str) -> str:
    """`value`, unless it is NULL for a cell that is not missing: then the statement fails with `message`."""
    failure = f"CASE WHEN NOT {matches(f'trim({cell})', MISSING)} THEN error({message}) END"
    return f"CASE WHEN {cell} IS NOT NULL THEN coalesce({value}, {failure}) END"
