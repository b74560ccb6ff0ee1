"""The sizes beyond which a source is refused."""

from miner.errors import InputError

MAX_COLUMNS = 30_000
MAX_CELL_BYTES = 2_000_000
"""It bounds a whole row of a text file too."""


def check_width(columns: int, file: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{file} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Leave some out.")


def too_long(what: str) -> InputError:
    return InputError(f"{what} is longer than the limit of {MAX_CELL_BYTES // 10**6} MB. Shorten it, or leave it out.")
