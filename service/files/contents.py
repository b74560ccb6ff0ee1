"""Knowing a file by its content, under any name. A file that was gathered from a pattern lists its members."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from service.files.options import FileOptions
from service.files.source import path_literal
from service.store.transaction import DatabaseError, Transaction

_KEY = "roughmine.members"


class Member(NamedTuple):
    name: str
    digest: str
    rows: int


def digest(path: Path, options: FileOptions) -> str:
    """Each sheet of a workbook counts as a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(json.dumps(options.sheet).encode())).hexdigest()[:32]


def digest_meanwhile(path: Path, options: FileOptions) -> Future[str]:
    """`digest` on one core while DuckDB reads the file. Nothing waits for it if the load fails."""
    found = Future[str]()

    def run() -> None:
        try:
            found.set_result(digest(path, options))
        except Exception as error:
            found.set_exception(error)

    Thread(target=run, daemon=True).start()
    return found


def listing(members: Sequence[Member]) -> dict[str, str]:
    """The metadata of a Parquet file that has these files' rows, in order."""
    return {_KEY: json.dumps(members)}


def members(tx: Transaction, path: Path) -> list[Member]:
    """What `listing` has said of a file, if anything."""
    if path.suffix != ".parquet":
        return []
    query = f"SELECT decode(value) FROM parquet_kv_metadata({path_literal(path)}) WHERE key::TEXT = ?"
    try:
        return [Member(str(n), str(d), int(r)) for (text,) in tx.sql(query, _KEY) for n, d, r in json.loads(text)]
    except DatabaseError, TypeError, ValueError:
        # What is wrong with the file is for its reader to say.
        return []
