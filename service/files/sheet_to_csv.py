"""A program that writes one sheet of a workbook as CSV, in bounded memory. `workbook` runs it.

It reads the arguments of `convert` as JSON, and prints the result as JSON.
"""

import csv
import html
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
lazy import resource

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
lazy import openpyxl
lazy import xlrd

_BASE_MEMORY = 10**9
# Formats of codes, such as 00000 and 000-00-0000: zeros, and text between them.
_LITERAL = r'"[^"]*"|\\.|[- ()]'
_CODE = re.compile(rf"(?:{_LITERAL})*0(?:(?:{_LITERAL})*0)+")


def convert(
    path: str, copy: str, wanted: str | None, mark: str, most_bytes: int
) -> tuple[str | None, list[str], list[str], list[int], list[int]]:
    """The sheet that was written if any, all sheets, the hidden ones, and the columns with cells like 1.5 and 00501."""
    if sys.platform == "linux":
        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        memory = _BASE_MEMORY + 3 * most_bytes
        resource.setrlimit(resource.RLIMIT_AS, (memory if ceiling < 0 else min(memory, ceiling), ceiling))
        # A server that is running users' SQL hands down a limit that is meant for itself.
        resource.setrlimit(resource.RLIMIT_DATA, (resource.getrlimit(resource.RLIMIT_DATA)[1],) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Given a stream, the reader tells the format by its content.
    with Path(path).open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheet = next(_candidates(book, wanted), None)
    hidden = [meta.name for meta in book.sheets_metadata if meta.visible != SheetVisibleEnum.Visible]
    if sheet is None:
        return None, book.sheet_names, hidden, [], []
    fractional: set[int] = set()
    padded: set[int] = set()
    (_, left), (bottom, right) = sheet.start or (0, 0), sheet.end or (0, 0)
    codes = _codes(path, sheet.name, bottom + 1, right + 1)
    with Path(copy).open("w", encoding="utf-8", errors="replace", newline="") as out:
        writer = csv.writer(out)
        for row in sheet.iter_rows() if sheet.height else ():
            for column, format in next(codes, []):
                i = column - left
                if 0 <= i < len(row) and (shown := _shown(row[i], format)):
                    row[i] = shown
                    padded.add(i)
            most_bytes -= writer.writerow([_text(cell, mark) for cell in row])
            fractional.update(i for i, cell in enumerate(row) if isinstance(cell, float) and not cell.is_integer())
            if most_bytes < 0:
                raise MemoryError
    return sheet.name, book.sheet_names, hidden, sorted(fractional), sorted(padded)


def _candidates(book: CalamineWorkbook, wanted: str | None) -> Iterator[CalamineSheet]:
    """The wanted sheet. Without one, the visible sheets with a table, and then those with a single column."""
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        names = by_number | {name.strip().lower(): name for name in book.sheet_names}
        if name := names.get(wanted.strip().lower()):
            yield book.get_sheet_by_name(name)
        return
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    visible = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    for fewest in (2, 1):
        yield from (s for s in map(book.get_sheet_by_name, visible) if min(s.width, s.height) >= fewest)


def _codes(path: str, sheet: str, height: int, width: int) -> Iterator[list[tuple[int, str]]]:
    """For each row, the columns whose cell has the format of a code, with that format. calamine gives no formats."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
        # openpyxl is many times slower, so it runs only if the workbook has such a format.
        if not any(_is_code(html.unescape(f)) for f in re.findall('formatCode="([^"]*)"', styles.decode("latin-1"))):
            return

        with Path(path).open("rb") as stream:
            for row in openpyxl.load_workbook(stream, read_only=True)[sheet].iter_rows(1, height, 1, width):
                yield [(i, cell.number_format) for i, cell in enumerate(row) if _is_code(cell.number_format or "")]
    else:
        # Its values can be read even if xlrd, which is stricter, cannot open it.
        try:
            book = xlrd.open_workbook(path, formatting_info=True, on_demand=True, logfile=sys.stderr)
        except xlrd.XLRDError, xlrd.compdoc.CompDocError:
            return
        formats = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
        if any(map(_is_code, formats)):
            for row in book.sheet_by_name(sheet).get_rows():
                yield [(i, formats[cell.xf_index]) for i, cell in enumerate(row) if _is_code(formats[cell.xf_index])]


@cache
def _is_code(format: str) -> bool:
    return bool(_CODE.fullmatch(format.partition(";")[0]))


def _shown(cell: object, format: str) -> str | None:
    """The cell as the format of a code shows it, if it is a whole number that then looks different."""
    number = _text(cell, ".")
    if isinstance(cell, str) or not number.isdecimal():
        return None
    pieces = re.findall(f"{_LITERAL}|0", format.partition(";")[0])
    digits = number.zfill(pieces.count("0"))
    # The first zero takes the digits for which there is no other.
    first = len(digits) - pieces.count("0") + 1
    parts = iter([digits[:first], *digits[first:]])
    shown = "".join(next(parts) if piece == "0" else piece.strip('"').removeprefix("\\") for piece in pieces)
    return None if shown == number else shown


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else repr(cell).replace(".", mark)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


if __name__ == "__main__":
    print(json.dumps(convert(**json.load(sys.stdin))))
