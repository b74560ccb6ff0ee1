"""A program that copies a table of an uploaded DuckDB file, whose views may reach no other file. See `apart`."""

import json
import sys
from pathlib import Path

from miner.errors import InputError
from service.files.gathering import from_duckdb


def copied(file: str, table: str | None, folder: str) -> dict[str, str]:
    try:
        return {"path": str(from_duckdb(Path(file), table, Path(folder), is_sealed=True)[0])}
    except InputError as error:
        return {"error": str(error).replace(file, Path(file).name).removesuffix("\nName another with --db.")}


if __name__ == "__main__":
    print(json.dumps(copied(**json.load(sys.stdin))))
