"""JSON Lines, or one JSON array of objects, as a grid."""

import re

from miner.errors import InputError
from service.files.grid import Grid
from service.files.limits import check_width
from service.files.source import maybe_renamed, path_literal, text_columns
from service.files.text import TextFile
from service.store import symptoms
from service.store.transaction import DatabaseError, Transaction


def is_json(head: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', head))


def read(tx: Transaction, file: TextFile) -> Grid:
    arguments = f"{path_literal(file.path)}, compression = '{file.compression}', hive_partitioning = false"
    try:
        # Any row may bring a new key, however rare.
        every_key = "sample_size = -1, maximum_depth = 2, field_appearance_threshold = 0, map_inference_threshold = -1"
        types = tx.columns(f"read_json({arguments}, records = true, {every_key})")
    except DatabaseError as error:
        where = f"Row {row} of " if (row := symptoms.json_row(error.detail)) else ""
        raise InputError(
            f"{where}{file.name} is not UTF-8 JSON with one object of up to 16 MB for each row, and no key twice. "
            "Mend it, or pass --encoding."
        ) from error
    check_width(len(types), file.name)
    # DuckDB finds no values under the name that it has given a key.
    for name, stem in maybe_renamed(types).items():
        if not tx.sql(f"FROM read_json_objects({arguments}) WHERE list_contains(json_keys(json), ?) LIMIT 1", name):
            raise InputError(f"{file.name} has the key {stem!r} in two letter cases. Make them one.")
    numbers = [name for name, type in types.items() if type in ("BIGINT", "UBIGINT", "HUGEINT", "DOUBLE")]
    relation = f"read_json({arguments}, records = true, columns = {text_columns(types)})"
    return Grid(relation, list(types), numbers=numbers)
