"""Choosing each column's spelling from its survey. What a column leaves open, the file's other columns may settle."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from miner.tables.spelling import ANY_NUMBER, FEWEST_MEASUREMENTS, MOST_STRAY_WORDS, is_season, is_stray
from service.files import cells
from service.files.cells import Spelling
from service.files.grid import Grid
from service.files.options import FileOptions
from service.files.survey import Kind, first_fit, no_number

_SHORT_YEARS = ", and two-digit years from 1969 to 2068"
_WORDS = {
    "point": "numbers like 1,234.5",
    "comma": "numbers like 1.234,5",
    "dmy": "dates with the day before the month",
    "mdy": "dates with the month before the day",
    "ymd": "dates with the year first",
}


@dataclass(frozen=True)
class Choice:
    """How to read a column. Without a spelling it is text."""

    spelling: Spelling | None = None
    reading: str | None = None
    """The spelling in words, if the user should be told."""
    rivals: tuple[Spelling, ...] = ()
    """The spellings that fit equally well, if nothing settles it. `doubt` is the question for the user."""
    doubt: str | None = None
    odd: str | None = None
    """The cell that keeps a column of numbers or dates from being one."""
    is_stray: bool = False
    """Whether that cell is one of very few in what is plainly a measurement."""
    has_names: bool = False
    """Whether there are too many such cells for them to mean missing."""
    code: str | None = None
    """A cell such as 007, for whose sake a column of numbers is text."""
    is_empty: bool = False


class Chooser:
    def __init__(self, grid: Grid, options: FileOptions) -> None:
        self.grid, self.options = grid, options
        marks = [options.decimal_mark] if options.decimal_mark else ["point", "comma"]
        orders = [options.date_order] if options.date_order else ["dmy", "mdy"]
        self.numbers = {mark: cells.numbers(mark) for mark in marks}
        self.dates = {order: cells.dates(order, is_stated=len(orders) == 1) for order in orders}
        self.styles = self.numbers | self.dates
        self.spellings = [*cells.PLAIN, *(spelling for pair in self.styles.values() for spelling in pair), cells.MONTHS]
        self.spellings += cells.ANY_NUMBERS if options.number else ()

    def choose(self, surveys: Mapping[str, Sequence[Kind]]) -> dict[str, Choice]:
        fitting = {name: self._styles(name, kinds) for name, kinds in surveys.items()}
        # True numbers tell nothing of how the file's author spells one.
        silent = {*self.grid.numbers, *self.grid.pointed}
        shown = {styles[0] for name, styles in fitting.items() if len(styles) == 1 and name not in silent}
        return {name: self._choice(name, kinds, fitting[name], shown) for name, kinds in surveys.items()}

    def _styles(self, name: str, kinds: Sequence[Kind]) -> list[str]:
        styles = [style for style, (_, widest) in self.styles.items() if kinds and first_fit(kinds, [widest])]
        return [style for style in styles if style != "comma" or name not in self.grid.pointed]

    def _choice(self, name: str, kinds: Sequence[Kind], styles: list[str], shown: set[str]) -> Choice:
        if not kinds:
            return Choice(is_empty=True)
        plain = first_fit(kinds, cells.PLAIN)
        if name in self.grid.numbers:
            return Choice(plain)
        example = next((kind.example for kind in kinds if kind.is_ambiguous), None)
        is_guess = False
        if example and len(styles) == 2:
            settled = [style for style in styles if style in shown]
            if len(settled) != 1 and not self._takes_point(styles, example):
                return Choice(rivals=tuple(self.styles[style][1] for style in styles), doubt=_doubt(example, styles))
            is_guess = len(settled) != 1 and self.grid.separator is not None
            styles = settled if len(settled) == 1 else ["point"]
        if plain and (plain.type != "DOUBLE" or ("point" in self.numbers and styles != ["comma"])):
            if padded := next((kind.padded for kind in kinds if kind.padded), None):
                return Choice(plain, f"decimals, so that {padded} and {padded[:-1]} are one value")
            return Choice(plain, "decimals, with a point as the decimal mark" if is_guess else None)
        units = {kind.unit for kind in kinds}
        # Beside 5%, a bare 0.05 could be either.
        if not styles or len("".join(units)) > 1 or units == {"%", ""}:
            return self._text(name, kinds)
        if all(kind.is_sign for kind in kinds) and not self.options.names("number", name):
            return Choice()
        style, unit = styles[0], max(units)
        position = 0 if first_fit(kinds, self.styles[style][:1]) else 1
        if style in self.dates:
            reading = _WORDS[style] if example or len(styles) == 1 else "dates"
            if not all(re.search(r"\d{4}", kind.example) for kind in kinds):
                reading += _SHORT_YEARS
            return Choice(self.dates[style][position], reading)
        reading = _WORDS[style] + (f", without the {unit}" if unit else "")
        return Choice(cells.numbers(style, re.escape(unit))[position], reading)

    def _takes_point(self, styles: Sequence[str], example: str) -> bool:
        """Whether the format makes a decimal point by far the likelier. Semicolons go with decimal commas."""
        separator = self.grid.separator
        return "point" in styles and (separator == "," or (separator != ";" and "," not in example))

    def _text(self, name: str, kinds: Sequence[Kind]) -> Choice:
        """Text, with the cell to blame if most values are numbers or dates."""
        if self.options.names("number", name):
            found = first_fit(kinds, cells.ANY_NUMBERS)
            return Choice(found) if found else Choice(odd=no_number(kinds))
        if any(is_season(kind.example) for kind in kinds):
            return Choice()
        if first_fit(kinds, [cells.MONTHS]):
            is_short = not all(re.search(r"\d{4}", kind.example) for kind in kinds)
            return Choice(cells.MONTHS, "months" + _SHORT_YEARS * is_short)
        barred = self.numbers.get("comma", ()) if name in self.grid.pointed else ()
        fitted = {
            s: sum(kind.distinct for kind in kinds if s in kind.fits)
            for s in self.spellings
            if s not in (*barred, *cells.ANY_NUMBERS)
        }
        best = max(fitted, key=fitted.__getitem__)
        odd = [kind for kind in kinds if best not in kind.fits] or [kind for kind in kinds if kind.unit]
        others = sum(kind.distinct for kind in kinds) - fitted[best]
        distinct = fitted[best] + others
        if not odd or fitted[best] <= others:
            is_padded = distinct >= FEWEST_MEASUREMENTS and all(re.fullmatch(ANY_NUMBER, k.example) for k in kinds)
            return Choice(code=odd[0].example if odd and is_padded else None)
        is_rare = is_stray(fitted[best], others)
        # Digits that are no number are a code, with leading zeros or of great length. So few may be a slip.
        if all(kind.example.isdecimal() for kind in odd):
            return Choice(code=odd[0].example if distinct >= FEWEST_MEASUREMENTS else None)
        return Choice(odd=odd[0].example, is_stray=is_rare, has_names=others > MOST_STRAY_WORDS)


def _doubt(example: str, styles: Sequence[str]) -> str:
    if "point" in styles:
        return f"{example!r}, which may be a decimal or thousands. Pass --decimal-mark point or --decimal-mark comma"
    return f"{example!r}, where day or month may come first. Pass --date-order dmy or --date-order mdy"
