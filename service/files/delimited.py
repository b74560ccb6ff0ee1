"""Delimited text files as grids.

DuckDB reads a regular file where it lies. Any other goes row by row through Python's reader into a regular copy,
which is also how a fault gets its line number.
"""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path

from miner.errors import InputError
from service.files import declared, orange, regular
from service.files.footer import footer_start, possible_sums
from service.files.grid import Grid
from service.files.layout import HEAD_ROWS, Layout, read_layout, reader, rows_of, swallows_rows
from service.files.limits import MAX_CELL_BYTES, too_long
from service.files.looks import Row
from service.files.options import FileOptions
from service.files.source import counted, some
from service.files.text import TextFile

_TAIL_BYTES = 100_000


def grids(file: TextFile, options: FileOptions, folder: Path) -> Iterator[Grid]:
    """The file where it lies, if it looks regular, and then its copy, which is made only if it is asked for."""
    head = file.head()
    layout = read_layout(head, file.name, options)
    if layout.attributes:
        yield _declared(file, layout, options, folder)
        return
    grid = Grid("", layout.names, layout.separator, layout.unnamed, notices=layout.notices)
    if layout.is_regular and (options.keep_footer or not _has_footer(file, head, layout)):
        has_header = layout.header is not None
        lines = f"skip = {layout.skipped}, header = {has_header}, max_line_size = {regular.MAX_LINE_BYTES}"
        relation = regular.relation(file, layout.names, layout.separator, layout.quote, lines)
        yield replace(grid, relation=relation, is_in_place=True)
    notices = list(layout.notices)
    rows = _data_rows(file, layout, options, notices)
    if not options.keep_footer:
        rows = _without_footer(rows, lambda: _data_rows(file, layout, options, []), notices)
    relation = regular.copy_rows(_full_rows(rows, len(layout.names), file.name), layout.names, file.name, folder)
    yield replace(grid, relation=relation, notices=notices)


def _declared(file: TextFile, layout: Layout, options: FileOptions, folder: Path) -> Grid:
    notices = list(layout.notices)
    stripped = ((line, [cell.strip() for cell in row]) for line, row in _data_rows(file, layout, options, notices))
    rows = ((line, row) for line, row in stripped if any(row))
    table = declared.Table(layout.attributes, rows, orange.MISSING, has_quotes=False)
    grid = declared.as_grid(table, file.name, options, folder)
    return replace(grid, separator=layout.separator, notices=[*notices, *grid.notices])


def _has_footer(file: TextFile, head: str, layout: Layout) -> bool:
    tail = head[-_TAIL_BYTES:] if len(head) <= MAX_CELL_BYTES else file.tail(_TAIL_BYTES)
    rows = rows_of("".join(tail.splitlines(keepends=True)[-HEAD_ROWS:]), layout.separator, layout.quote)
    return footer_start(rows) < len(rows) or bool(possible_sums(rows))


def _data_rows(file: TextFile, layout: Layout, options: FileOptions, notices: list[str]) -> Iterator[tuple[int, Row]]:
    """Each row below the header with its line number, except comments and repeats of the header."""
    lines = reader(file.lines(), layout.separator, layout.quote, strict=True)
    header, width = [*filter(None, layout.header or ())], len(layout.names)
    start, left_out = 1, {"comment line": 0, "repeated header": 0}
    try:
        deque(islice(lines, layout.skipped + (layout.header is not None)), 0)
        start = lines.line_num + 1
        for row in lines:
            if lines.line_num > start and options.quotes is None and swallows_rows(row, layout.separator):
                raise InputError(
                    f"A quote on line {start} of {file.name} is closed on line {lines.line_num}, with tabs between. "
                    "Pass --no-quotes if those lines are rows, or --quotes if they are one cell."
                )
            if row and len(row) != width and row[0].startswith("#"):
                left_out["comment line"] += 1
            elif header and header[0] in row and [*filter(None, map(str.strip, row))] == header:
                left_out["repeated header"] += 1
            else:
                yield start, row
            start = lines.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"The cell in quotes on line {start} of {file.name}") from error
        raise InputError(
            f"Line {start} of {file.name} has a stray quote, or one that is not closed. "
            'In quotes, write a quote as "". If the file quotes no cells, pass --no-quotes.'
        ) from error
    notices += [f"Left out {counted(count, what)}." for what, count in left_out.items() if count]


def _without_footer(
    rows: Iterator[tuple[int, Row]], again: Callable[[], Iterator[tuple[int, Row]]], notices: list[str]
) -> Iterator[tuple[int, Row]]:
    """`again` gives the same rows once more."""
    held = deque(islice(rows, HEAD_ROWS))
    for row in rows:
        held.append(row)
        yield held.popleft()
    last = [[cell.strip() for cell in row] for _, row in held]
    start = footer_start(last)
    end = max((i for i in range(start) if any(last[i])), default=0)
    for sums in possible_sums(last[:start]):
        if sums.fit(row for _, row in takewhile(lambda entry: entry[0] < held[end][0], again())):
            shown = some([" ".join(filter(None, last[end]))])
            notices.append(f"Left out the last row, as it holds the columns' sums: {shown}. --keep-footer keeps it.")
            del held[end], last[end]
            start -= 1
            break
    yield from islice(held, start)
    if footer := [" ".join(filter(None, row)) for row in last[start:] if any(row)]:
        notices.append(
            f"Left out {counted(len(footer), 'row')} below the table: {some(footer)}. --keep-footer keeps them."
        )


def _full_rows(rows: Iterable[tuple[int, Row]], width: int, file: str) -> Iterator[Row]:
    for line, row in rows:
        if len(row) == width or (len(row) > width and not "".join(row[width:]).strip()):
            yield row[:width]
        elif "".join(row).strip():
            raise InputError(
                f"Line {line} of {file} has {'more' if len(row) > width else 'fewer'} cells than the {width} of the "
                "table's first row. Mend that line, or pass --separator or --skip-rows."
            )
        elif width == 1:
            yield [""]
