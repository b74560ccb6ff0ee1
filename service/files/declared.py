"""Text whose header declares each column's type and role. The modules of such formats read only their own grammar."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Literal

from miner.errors import InputError
from miner.names import distinct_names, fold
from miner.tables.spelling import word_key
from service.files.grid import Grid
from service.files.limits import check_width
from service.files.looks import Row
from service.files.options import FileOptions
from service.files.regular import copy_rows
from service.files.source import some

Lines = Iterator[tuple[int, str]]

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"{QUOTED}|[^\s,]+")
_CELL = re.compile(rf"\s*+({QUOTED}|[^,]*+)\s*+(,|$)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: Literal["text", "number", "date"] | None
    """None leaves the type to the spelling of the cells."""
    parse: Callable[[str], str] = str
    """Gives a cell's plain spelling, or raises ValueError."""
    values: Sequence[str] = ()
    role: Literal["condition", "decision", "ignored"] = "condition"


@dataclass(frozen=True)
class Table:
    attributes: Sequence[Attribute]
    rows: Iterable[tuple[int, Row]]
    """Each with its line number."""
    missing: Collection[str] = ("?",)
    has_quotes: bool = True
    """Whether the cells still have their quotes, so that '?' is a value."""


def as_grid(table: Table, file: str, options: FileOptions, folder: Path) -> Grid:
    check_width(len(table.attributes), file)
    names = distinct_names(attribute.name or f"c{i}" for i, attribute in enumerate(table.attributes, 1))
    declared, wanted = dict(zip(names, table.attributes, strict=True)), set(map(fold, options.text))
    kept = {name: a for name, a in declared.items() if a.role != "ignored" or fold(name) in wanted}
    if not kept:
        raise InputError(f"{file} declares no column to mine. If it is a plain table, pass --file-type csv.")
    decisions = [name for name, attribute in kept.items() if attribute.role == "decision"]
    notices = [f"The file declares {some(decisions)} as its decision."] if decisions else []
    if ignored := [name for name in names if name not in kept]:
        notices.append(f"Left out, as the file marks them as not to be mined: {some(ignored)}. --text keeps one.")
    if repeats := [name for name, attribute in kept.items() if attribute.name not in ("", name)]:
        notices.append(f"Columns whose name is repeated are now {some(repeats)}.")
    return Grid(
        copy_rows(_plain_rows(table, [name in kept for name in names], file), list(kept), file, folder),
        list(kept),
        unnamed=[name for name, attribute in kept.items() if not attribute.name and not attribute.kind],
        text=[name for name, attribute in kept.items() if attribute.kind == "text"],
        numbers=[name for name, attribute in kept.items() if attribute.kind == "number"],
        exact=[name for name, a in kept.items() if len(set(map(word_key, a.values))) < len(set(a.values))],
        notices=notices,
    )


def _plain_rows(table: Table, is_kept: Sequence[bool], file: str) -> Iterator[Row]:
    width, missing = len(is_kept), {"", *table.missing}
    for line, row in table.rows:
        if len(row) < width or any(row[width:]):
            raise bad_line(line, file, f"has {len(row)} values for {width} attributes")
        plain = []
        for attribute, cell in compress(zip(table.attributes, row, strict=False), is_kept):
            try:
                plain.append("" if cell in missing else attribute.parse(unquoted(cell) if table.has_quotes else cell))
            except ValueError as error:
                fault = f"has {some([cell])} for {attribute.name!r}, which is declared a {attribute.kind}"
                raise bad_line(line, file, fault) from error
        yield plain


def bad_line(line: int, file: str, fault: str) -> InputError:
    return InputError(f"Line {line} of {file} {fault}. Mend that line.")


def numbered(lines: Iterable[str]) -> Lines:
    """The lines that are not blank."""
    return ((number, text) for number, line in enumerate(lines, 1) if (text := line.strip()))


def tokens(line: str) -> list[str]:
    """The values between commas and spaces, with their quotes."""
    return _TOKEN.findall(line) if "'" in line or '"' in line else line.replace(",", " ").split()


def cells(line: str, width: int) -> list[str]:
    """The cells between commas, which may be blank or hold spaces, unless only the `tokens` number `width`."""
    found = _between_commas(line)
    if len(found) == width:
        return found
    spaced = tokens(line)
    return spaced if len(spaced) == width or len(found) == 1 else found


def _between_commas(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return [cell.strip() for cell in line.split(",")]
    found, at = [], 0
    while cell := _CELL.match(line, at):
        found.append(cell[1].strip())
        if not cell[2]:
            return found
        at = cell.end()
    return [*found, line[at:]]


def unquoted(text: str) -> str:
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])


def number(cell: str) -> str:
    return str(int(cell)) if cell.lstrip("+-").isdecimal() else repr(float(cell))
