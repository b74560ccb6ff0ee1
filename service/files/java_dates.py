"""Dates in the patterns of Java's SimpleDateFormat, which ARFF files declare."""

import re
from collections.abc import Callable
from datetime import datetime

_PIECE = re.compile(r"'(?:[^']|'')*'|([a-zA-Z])\1*|.")
_NUMBERS = dict(zip("yMLdDHkhKmsS", "YmmdjHHIIMSf", strict=True))
"""Java's letters, with those of strptime."""
_WORD = "([A-Za-z]+)"
_ZONE = r"([A-Z]*[-+]\d\d:?(?:\d\d)?|[A-Z]+)"
_ZONES = dict(Z=0, UTC=0, GMT=0, BST=1, CET=1, CEST=2, EET=2, EEST=3, JST=9)  # noqa: C408
_ZONES |= dict(EDT=-4, EST=-5, CDT=-5, CST=-6, MDT=-6, MST=-7, PDT=-7, PST=-8)  # noqa: C408


def parser(pattern: str) -> Callable[[str], str]:
    """A function that gives a date's ISO spelling, or raises ValueError."""
    pieces = [piece[0] for piece in _PIECE.finditer(pattern)]
    fields = [piece for piece in pieces if piece[0].isascii() and piece[0].isalpha()]
    shape = re.compile("".join(map(_shape, pieces, [*pieces[1:], " "], strict=False)))
    has_time = any(field[0] in "HkhKmsS" for field in fields)

    def parse(cell: str) -> str:
        if not (found := shape.fullmatch(cell)):
            raise ValueError(cell)
        parts = dict(map(_part, fields, found.groups(), strict=False))
        moment = datetime.strptime("|".join(parts.values()), "|".join(parts))
        return (moment if has_time or moment.tzinfo else moment.date()).isoformat()

    return parse


def _is_number(piece: str) -> bool:
    return piece[0] in _NUMBERS and not piece.startswith(("MMM", "LLL"))


def _shape(piece: str, following: str) -> str:
    if _is_number(piece):
        # The number of letters counts only where nothing else ends a field.
        return rf"(\d{{{len(piece)}}})" if _is_number(following) else r" *(\d+)"
    if piece[0].isascii() and piece[0].isalpha():
        return _ZONE if piece[0] in "zZX" else r"(\d+)" if piece[0] in "uwWF" else _WORD
    return re.escape(piece[1:-1].replace("''", "'") or "'" if piece[0] == "'" else piece)


def _part(field: str, text: str) -> tuple[str, str]:
    """The directive of strptime for a field, and its text as strptime needs it."""
    letter = field[0]
    if letter in "zZX":
        return "%z", f"{_ZONES[text]:+03}00" if text in _ZONES else re.sub("^GMT|^UTC|:", "", text).ljust(5, "0")
    if letter in "EGu":
        return "", ""
    if not _is_number(field):
        return {"a": "%p", "M": "%b", "L": "%b"}.get(letter, "?"), text[:3]
    if letter == "y" and len(field) <= 2 == len(text):
        return "%y", text
    # Java counts whole milliseconds, hours of k from 1 to 24, and hours of K from 0 to 11.
    respelt = {"S": text.zfill(3), "k": "0" if text == "24" else text, "K": text.lstrip("0") or "12"}
    return f"%{_NUMBERS[letter]}", respelt.get(letter, text)
