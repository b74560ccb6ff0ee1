"""The layout of a delimited text file, from its first lines: the separator and the first row."""

import csv
import gzip
import io
import zlib
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from miner.errors import InputError

SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 2_000_000
_HEAD_ROWS = 20


@dataclass(frozen=True)
class Layout:
    separator: str
    first_row: list[str]
    blank_lines: int
    compression: str


def not_utf8(path: Path) -> InputError:
    return InputError(f"{path.name} is not UTF-8 text. Save it as CSV in UTF-8, or as Parquet.")


def broken_gzip(path: Path) -> InputError:
    return InputError(f"{path.name} is not a whole gzip file. Get it again.")


def read_layout(path: Path) -> Layout:
    compression = "gzip" if path.suffix.lower() == ".gz" else "none"
    opener = gzip.open if compression == "gzip" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as stream:
            head = stream.read(_HEAD_CHARACTERS)
    except UnicodeDecodeError as error:
        raise not_utf8(path) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise broken_gzip(path) from error
    if "\0" in head:
        raise not_utf8(path)
    if not head.strip():
        raise InputError(f"{path.name} is empty. It needs a header and at least one row.")
    text = head.lstrip("\n")
    rows = {separator: _first_rows(text, separator) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda candidate: _fit(rows[candidate]))
    if not rows[separator]:
        raise InputError(f"The first row of {path.name} does not end. Look for a quote that is not closed.")
    return Layout(separator, rows[separator][0], len(head) - len(text), compression)


def _first_rows(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # A row that this reader cannot take only ends the sample. DuckDB judges the file.
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows.extend(islice(filter(None, reader), _HEAD_ROWS))
    return rows


def _fit(rows: list[list[str]]) -> tuple[int, int]:
    """How well a separator fits: how many rows it splits as it splits the first, then into how many cells."""
    width = len(rows[0]) if rows else 0
    return (sum(len(row) == width for row in rows) if width > 1 else 0), width
