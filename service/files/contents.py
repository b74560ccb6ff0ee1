"""Knowing a file by its content, under any name. A file that was gathered from a pattern lists its members."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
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
