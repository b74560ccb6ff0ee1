"""What the text in a cell means, as SQL expressions.

DuckDB's own casts are lenient: they read `007`, `+7` and `6.5` all as the integer 7. So a cell has a type
only if it is spelt as that type's pattern says, and nothing that a spelling tells is ever cast away.
"""

from miner.sql import literal

TEXT = "VARCHAR"

_DATE = r"\d{4}-\d\d-\d\d"
_EXPONENT = r"[eE][-+]?\d{1,3}"


def _clock(decimals: int) -> str:
    return rf"([01]\d|2[0-3]):\d\d(:\d\d(\.\d{{1,{decimals}}})?)?"


PATTERNS = {
    "BIGINT": r"0|-?[1-9]\d*",
    # Whole numbers of over 15 digits would lose their last ones.
    "DOUBLE": (rf"-?(0|[1-9]\d{{0,14}}|((0|[1-9]\d*)\.\d*|\.\d+)({_EXPONENT})?|[1-9]\d*{_EXPONENT}|(?i:inf|infinity))"),
    "DATE": _DATE,
    "TIMESTAMP": rf"{_DATE}([ T]{_clock(6)})?",
    "TIMESTAMP_NS": rf"{_DATE}([ T]{_clock(9)})?",
    "TIMESTAMP WITH TIME ZONE": rf"{_DATE}[ T]{_clock(6)}(Z|[-+]\d\d(:?\d\d)?)",
    "TIME": _clock(6),
}
"""A column takes the first of these types that all its cells have, and is text otherwise."""

# Tests that pass the usual spellings of a number in well under half the time that its pattern takes.
_USUAL = {
    "BIGINT": "TRY_CAST({0} AS BIGINT)::VARCHAR = {0}",
    "DOUBLE": (
        "({0} >= '1' AND {0} < ':' OR prefix({0}, '0.') OR {0} >= '-1' AND {0} < '-:' OR prefix({0}, '-0.')) "
        "AND NOT contains({0}, '_') AND (strlen({0}) < 16 OR contains({0}, '.'))"
    ),
}
_MISSING = r"\s*(?i:\?|na|n/a|#n/a|nan|null|\\n)?\s*"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NUMBER_LIKE = rf"[-+(\p{{Sc}}\s]*({_MONTH}\W+)?\d([\d\pZ.,:/'+TZ-]|{_MONTH})*[%)\p{{Sc}}]?\s*"


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def is_missing(cell: str) -> str:
    """Whether the cell is missing, if its column holds numbers or dates."""
    return f"({cell} IS NULL OR {_matches(cell, _MISSING)})"


def is_number_like(cell: str) -> str:
    """Whether a person would take the cell for a number or a date, in whatever spelling."""
    return _matches(cell, _NUMBER_LIKE)


def parsed(cell: str, type: str) -> str:
    """The value of a cell that is known to be of this type, or missing."""
    if type == TEXT:
        return f"CASE WHEN trim({cell}) NOT IN ('', '?') THEN trim({cell}) END"
    # DuckDB would move a TRY_CAST of the bare cell into its CSV reader, where a misfit is an error.
    value = f"TRY_CAST(trim({cell}) AS {type})"
    return f"nullif({value}, 'NaN'::DOUBLE)" if type == "DOUBLE" else value


def checked(cell: str, type: str) -> str:
    """The cell's value, or NULL if it is not of this type, which is one of `PATTERNS`."""
    usual = f"WHEN {_USUAL[type].format(cell)} THEN TRY_CAST({cell} AS {type}) " if type in _USUAL else ""
    matches = _matches(cell, f" *({PATTERNS[type]}) *")
    return f"CASE {usual}WHEN {matches} THEN TRY_CAST(trim({cell}) AS {type}) END"


def or_fail(value: str, cell: str, message: str) -> str:
    """`value`, unless it is NULL for a cell that is not missing: then the statement fails with `message`."""
    return f"coalesce({value}, CASE WHEN NOT {is_missing(cell)} THEN error({message}) END)"
