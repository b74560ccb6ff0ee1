"""Reading and writing a table in the format that a file's name tells."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from miner.errors import InputError
from miner.sql import literal
from service.files.delimited import DelimitedFile
from service.files.options import ReadOptions
from service.files.source import Source, path_literal
from service.store.transaction import DatabaseError, Transaction

T = TypeVar("T")

_PARQUET = (".parquet", ".pq")
_UNREADABLE = (".arff", ".duckdb", ".json", ".jsonl", ".xls", ".xlsx", ".zip")
_COPY_OPTIONS = {
    ".csv": "FORMAT csv",
    ".csv.gz": "FORMAT csv, COMPRESSION gzip",
    ".parquet": "FORMAT parquet",
}


def read(tx: Transaction, path: Path, options: ReadOptions, use: Callable[[Source], T]) -> T:
    """Pass the file's rows to `use`, which runs a statement on them.

    Call this before any other write: it may restart the transaction and call `use` again.
    """
    suffix = path.suffix.lower()
    if suffix in _UNREADABLE:
        raise InputError(f"roughmine does not read {suffix} files. Save {path.name} as CSV or Parquet.")
    if suffix not in _PARQUET:
        return DelimitedFile(path, options).read(tx, use)
    relation = f"read_parquet({path_literal(path)}, hive_partitioning = false)"
    try:
        types = tx.columns(relation)
    except DatabaseError as error:
        raise InputError(f"{path.name} is not a whole Parquet file. Get it again.\n{error}") from error
    return use(Source(relation, types))


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in _PARQUET


def write(tx: Transaction, query: str, path: Path) -> int:
    """Write the query's rows, in order, and return their number."""
    options = next((o for suffix, o in _COPY_OPTIONS.items() if path.name.lower().endswith(suffix)), None)
    if options is None:
        raise InputError(f"--out must end in {', '.join(_COPY_OPTIONS)}, and {path.name} does not.")
    with whole_file(path) as draft:
        [(rows,)] = tx.sql(f"COPY ({query}) TO {literal(str(draft))} ({options})")
    return int(rows)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if the block succeeds."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--out must name a file in a folder that exists, and {path} does not.")
    with tempfile.TemporaryDirectory(prefix=".roughmine-", dir=path.absolute().parent) as folder:
        draft = Path(folder, "draft")
        yield draft
        draft.replace(path)
