"""Orange's headers: rows of types and roles under the names, one row of marks such as `cD`, or names like `cD#play`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from service.files.declared import Attribute, number
from service.files.looks import Row, above_columns, holds_values

MISSING = ("?", "~", ".", "NA", "nan")
_TYPES = {
    **dict.fromkeys(("c", "continuous", "n", "numeric"), "c"),
    **dict.fromkeys(("d", "discrete", "categorical"), "d"),
    **dict.fromkeys(("s", "string", "text"), "s"),
    **dict.fromkeys(("t", "time", ""), ""),
}
_ROLE = re.compile(r"class|ignore|meta|weight|[cimw]|[^=]+=.*")
_MARK = re.compile("([cimw]?)([CDST]?)")
_PREFIXED = re.compile(r"([cimw][CDST]?|[CDST][cimw]?)#(\S.*)")


@dataclass(frozen=True)
class Header:
    attributes: Sequence[Attribute]
    rows_below: int
    """How many of its rows follow that of the names."""


def header(names: Row, rows: Sequence[Row], file: str) -> Header | None:
    """`rows` are those under the names. Single letters may be data, so a header needs one sure sign."""
    is_named_so = ".tab" in file.lower()[-8:]
    for read in (_three_rows, _two_rows, _one_row):
        found, is_sure = read(names, rows)
        if found and (is_sure or is_named_so):
            return found
    return None


def _three_rows(names: Row, rows: Sequence[Row]) -> tuple[Header | None, bool]:
    if len(rows) < 3 or not any(map(any, rows[:2])) or max(map(len, rows[:2])) > len(names):
        return None, False
    if not all(_ROLE.fullmatch(word) for cell in rows[1] for word in _words(cell)):
        return None, False
    attributes, is_sure = [], False
    for name, (type, roles, *column) in above_columns(names, [row for i, row in enumerate(rows) if i < 2 or any(row)]):
        values = _words(type) if type not in _TYPES else []
        if values and (len(values) < 2 or not {*values, *MISSING, ""} >= set(column)):
            return None, False
        keywords = [word for word in (type, *_words(roles)) if len(word) > 1 and word not in column]
        is_sure |= bool(keywords) or (type == "c" and holds_values(column))
        letters = [word[0] for word in _words(roles) if "=" not in word]
        attributes.append(replace(_attribute(name, _TYPES.get(type, "d"), "".join(letters)), values=values))
    return Header(attributes[: len(names)], 2), is_sure and len(names) > 1


def _two_rows(names: Row, rows: Sequence[Row]) -> tuple[Header | None, bool]:
    if len(rows) < 2 or len(rows[0]) != len(names) or not all(map(_MARK.fullmatch, rows[0])):
        return None, False
    marks = above_columns(rows[0], rows[1:])
    if not any(len(mark) == 2 for mark, _ in marks) or any(mark in column for mark, column in marks if len(mark) == 2):
        return None, False
    is_sure = any(mark.endswith("C") and holds_values(column) for mark, column in marks)
    return Header(list(map(_marked, names, rows[0], strict=False)), 1), is_sure


def _one_row(names: Row, rows: Sequence[Row]) -> tuple[Header | None, bool]:
    found = list(map(_PREFIXED.fullmatch, names))
    marks = [prefixed[1] for prefixed in found if prefixed]
    attributes = [_marked(f[2], f[1]) if f else Attribute(name, None) for name, f in zip(names, found, strict=True)]
    # A column may well be named C#years, and three of them m#1, m#2 and m#3.
    is_sure = any(len(mark) == 2 for mark in marks) or len(set(marks)) > 1 or len(marks) == len(names) > 1
    return Header(attributes, 0) if marks else None, is_sure


def _words(cell: str) -> list[str]:
    return [word.replace("\\ ", " ") for word in re.findall(r"(?:\\ |\S)+", cell)]


def _marked(name: str, mark: str) -> Attribute:
    return _attribute(name, "".join(filter(str.isupper, mark)).lower(), "".join(filter(str.islower, mark)))


def _attribute(name: str, type: str, roles: str) -> Attribute:
    attribute = (
        Attribute(name, "number", number) if type == "c" else Attribute(name, "text" if type in ("d", "s") else None)
    )
    if "c" in roles:
        return replace(attribute, role="decision")
    # To Orange, a string is always a meta attribute.
    return replace(attribute, role="ignored") if roles or type == "s" else attribute
