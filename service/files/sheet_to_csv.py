"""A program that writes one sheet of a workbook as CSV, in bounded memory. `workbook` runs it.

It reads the arguments of `convert` as JSON, and prints the result as JSON.
"""

import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_BASE_MEMORY = 10**9


def convert(
    path: str, copy: str, wanted: str | None, mark: str, most_bytes: int
) -> tuple[str | None, list[str], list[int]]:
    """The name of the sheet that was written, if any, the names of all, and the columns with a number like 1.5."""
    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        memory = _BASE_MEMORY + 3 * most_bytes
        resource.setrlimit(resource.RLIMIT_AS, (memory if ceiling < 0 else min(memory, ceiling), ceiling))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Given a stream, the reader tells the format by its content.
    with Path(path).open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheet = next(_candidates(book, wanted), None)
    if sheet is None:
        return None, book.sheet_names, []
    fractional: set[int] = set()
    with Path(copy).open("w", encoding="utf-8", errors="replace", newline="") as out:
        writer = csv.writer(out)
        for row in sheet.iter_rows() if sheet.height else ():
            most_bytes -= writer.writerow([_text(cell, mark) for cell in row])
            fractional.update(i for i, cell in enumerate(row) if isinstance(cell, float) and not cell.is_integer())
            if most_bytes < 0:
                raise MemoryError
    return sheet.name, book.sheet_names, sorted(fractional)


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


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else repr(cell).replace(".", mark)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


if __name__ == "__main__":
    print(json.dumps(convert(**json.load(sys.stdin))))
