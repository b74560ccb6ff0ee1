"""What text means, whatever its source: a missing value, a number, a date, or a spelling of a word.

The patterns run in Python's engine and in DuckDB's, so they use only what both have.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

BLANKS = ("", "?")
"""These are missing in any column."""
MISSING = r"\s*(?i:\?|na|n/a|nan|nat|null|<na>|<null>|\\n|#n/a|#(div/0|value|num|ref|null)!|#name\?)?\s*"
"""These are missing only among numbers, dates and times. Among words, NA may be Namibia."""
FLAGS = {"yes": True, "no": False, "true": True, "false": False, "t": True, "f": False}
"""The words that readers of CSV turn into booleans."""
FLAG_SPELLINGS = {True: ("true", "1"), False: ("false", "0")}
"""How those booleans are then written again."""

MOST_STRAY_WORDS = 3
"""So few words among numbers are codes for a missing value. More of them make a column of names."""
FEWEST_MEASUREMENTS = 12
"""With fewer distinct numbers, a column loses little by being taken as categories."""
MOST_WORDS = 20_000
"""A column with more distinct values than this holds ids or free text, where letter case may matter."""

ISO_DATE = r"\d{4}-\d\d-\d\d"
EXPONENT = r"[eE][-+]?\d{1,3}"
INFINITY = r"(?i:inf|infinity)"
MONTH = r"[12]\d{3}-(0[1-9]|1[0-2])"
QUARTER = r"[12]\d{3}Q[1-4]"
_SECONDS = r"\d{1,12}(\.\d{1,9})?"
_HOURS = r"\d{1,7}:[0-5]\d:[0-5]\d(\.\d{1,9})?"
ISO_DURATION = rf"-?P(\d{{1,6}}D|(\d{{1,6}}D)?T(\d{{1,7}}H|\d{{1,9}}M|{_SECONDS}S){{1,3}})"


def clock(decimals: int) -> str:
    return rf"([01]?\d|2[0-3]):\d\d(:\d\d(\.\d{{1,{decimals}}})?)?"


PLAIN = {
    "integer": r"0|-?[1-9]\d*",
    # Whole numbers of over 15 digits would lose their last ones.
    "double": rf"-?(0|[1-9]\d{{0,14}}|((0|[1-9]\d*)\.\d*|\.\d+)({EXPONENT})?|(0|[1-9]\d*){EXPONENT}|{INFINITY})",
    "date": ISO_DATE,
    "timestamp": rf"{ISO_DATE}([ T]{clock(6)})?",
    "timestamptz": rf"{ISO_DATE}[ T]{clock(9)}(Z| UTC|[-+]\d\d(:?\d\d)?)",
    "time": clock(6),
    "duration": rf"-?\d{{1,6}} days?(,? [-+]?{_HOURS})?|-?{_HOURS}|{ISO_DURATION}",
}
"""How programs write each type. A column takes the first that all its values have."""
ANY_NUMBER = rf"[-+]?((\d+\.?\d*|\.\d+)({EXPONENT})?|{INFINITY})"
"""A value of a column that is said to hold numbers. Elsewhere 007 and +7 are codes."""


def is_word(text: str) -> bool:
    """A code with one letter keeps its case, as a and A are often two."""
    return sum(map(str.isalpha, text)) > 1


def word_key(text: str) -> str:
    """What the spellings of a word share."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if not is_word(text):
        return text
    # SQL engines lower one letter at a time, where Python looks at its neighbours.
    return text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)


def respellings(counts: Mapping[str, int], known: Mapping[str, int] = {}) -> dict[str, str]:
    """The commonest spelling of each value that is not it. A `known` spelling prevails, and is never changed.

    Ties go by the alphabet, never by the order of rows.
    """
    words = defaultdict(list)
    for spelling in sorted({*counts, *known}):
        words[word_key(spelling)].append(spelling)
    changes: dict[str, str] = {}
    for spellings in words.values():
        best = max(spellings, key=lambda spelling: (known.get(spelling, 0), counts.get(spelling, 0)))
        changes |= {spelling: best for spelling in spellings if spelling != best and spelling not in known}
    return changes


def merged_notice(name: str, changes: Mapping[str, str], counts: Mapping[str, int]) -> str:
    cells, old = sum(map(counts.__getitem__, changes)), max(changes, key=counts.__getitem__)
    return (
        f"Column {name!r} has words that differ only in case or spaces, so {counted(cells, 'cell')} took the "
        f"commonest spelling, such as {some([changes[old]])} for {some([old])}. --text {name!r} keeps them apart."
    )


def is_season(text: str) -> bool:
    """Whether it may be two years that follow each other, as 2004-05 and 2011/12 may, and no month."""
    return bool(re.fullmatch(r"\d{4}[-/]\d\d", text)) and (int(text[:4]) + 1) % 100 == int(text[5:])


def is_stray(fitting: int, others: int) -> bool:
    """Whether, by their distinct values, a column is plainly a measurement with a few words in it."""
    return 0 < others <= MOST_STRAY_WORDS and fitting >= FEWEST_MEASUREMENTS


def stray_word(name: str, word: str) -> str:
    return (
        f"Column {name!r} holds numbers or dates, but also {some([word])}. If that means missing, "
        f"pass --missing {some([word])}. To keep the column as text, pass --text {name!r}."
    )


def missing_spellings(words: Iterable[str]) -> list[str]:
    """What a cell, trimmed and in lower case, may hold for the words that the user calls missing: -9 is also -9.0."""
    words = [word.strip().lower() for word in words]
    codes = [word for word in words if re.fullmatch(r"-?[0-9]+", word)]
    return [*words, *(code + ending for code in codes for ending in (".0", ".00", ",0", ",00"))]


def some(texts: Iterable[str]) -> str:
    """The first few, for a message."""
    listed = list(texts)
    shown = ", ".join(repr(text if len(text) <= 40 else text[:37] + "...") for text in listed[:4])
    return shown + (f" and {len(listed) - 4:,} more" if len(listed) > 4 else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
