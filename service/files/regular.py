"""Regular CSV, which DuckDB reads where it lies."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from miner.model.sql import literal
from service.files.limits import MAX_CELL_BYTES, too_long
from service.files.looks import Row
from service.files.source import path_literal, text_columns
from service.files.text import TextFile

# DuckDB counts a line's end as part of it.
MAX_LINE_BYTES = MAX_CELL_BYTES + 2


def copy_rows(rows: Iterable[Row], names: Sequence[str], file: str, folder: Path) -> str:
    """Write the rows as a regular file in `folder`, and give the FROM clause that reads it."""
    path = folder / "regular"
    with path.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy)
        for number, row in enumerate(rows, 1):
            # A character takes up to four bytes.
            if writer.writerow(row) > MAX_CELL_BYTES / 4 and len(",".join(row).encode()) > MAX_CELL_BYTES:
                raise too_long(f"Row {number} of {file}")
    return written(path, names)


def written(path: Path, names: Sequence[str]) -> str:
    """The FROM clause for what Python's CSV writer wrote, without a header."""
    # DuckDB would take the first line end that it meets for that of all rows, even one inside a cell.
    lines = f"header = false, new_line = '\\r\\n', max_line_size = {3 * MAX_CELL_BYTES}"
    return relation(TextFile(path, path.name), names, ",", '"', lines)


def relation(file: TextFile, names: Sequence[str], separator: str, quote: str, lines: str) -> str:
    """`lines` has the arguments that say which lines are rows, and how long one may be."""
    return (
        f"read_csv({path_literal(file.path)}, auto_detect = false, hive_partitioning = false, "
        f"delim = {literal(separator)}, quote = '{quote}', escape = '{quote}', compression = '{file.compression}', "
        f"{lines}, columns = {text_columns(names)})"
    )
