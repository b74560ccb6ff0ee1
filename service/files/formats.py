"""Reading and writing a table in the format that a file's name tells."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from miner.errors import InputError
from miner.model.sql import identifier, literal
from service.files import (
    archive,
    arff,
    arrow_types,
    declared,
    delimited,
    formulas,
    json_lines,
    parquet,
    rough_sets,
    stats,
    typed,
    workbook,
)
from service.files.columns import Columns, Irregular
from service.files.grid import Grid
from service.files.options import FileOptions, ReadOptions
from service.files.source import Source
from service.files.text import COMPRESSIONS, as_utf8
from service.store.database import Database
from service.store.transaction import DatabaseError, Transaction

_TYPES = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **{f".{type}": type for type in ("arff", "zip", *stats.PROGRAMS)},
    ".zsav": "sav",
}
_REMEDIES = {
    **dict.fromkeys((".tar", ".tgz", ".7z", ".zst"), "Unpack it first."),
    **dict.fromkeys((".sqlite", ".sqlite3"), "Name it as a URL, sqlite:///PATH."),
    **dict.fromkeys((".pdf", ".xml", ".html", ".feather", ".pkl"), "Save it as CSV or Parquet."),
}
_COPY_OPTIONS = {
    ".csv": "FORMAT csv",
    ".csv.gz": "FORMAT csv, COMPRESSION gzip",
    ".tsv": "FORMAT csv, DELIMITER '\t'",
    ".jsonl": "FORMAT json",
    ".parquet": "FORMAT parquet",
}
_TEXT_TYPES = ("VARCHAR", "ENUM", "BLOB", "JSON", "UNION", "VARIANT")


def read(database: Database, path: Path, options: ReadOptions) -> Iterator[Source]:
    """The file's rows, as ever surer readings give them. Each can be read until the next is asked for.

    The first rows suggest how to read a file, so that a clean one is read once. So run a statement on each source in
    turn, until none fails with an error that the source `may_cause`. The last one is no guess.
    """
    for rows in readings(database, path, options):
        if isinstance(rows, Source):
            with database.transaction(apart=True) as tx:
                tx.make_room(len(rows.types))
                source = typed.read(tx, rows, options)
            yield source
            return
        try:
            yield from _guesses(database, rows, options)
        except Irregular:
            continue
        except DatabaseError as error:
            if not (rows.is_in_place and error.is_of_data):
                raise


def _guesses(database: Database, grid: Grid, options: ReadOptions) -> Iterator[Source]:
    # A statement that fails takes its transaction with it, so these run apart from the caller's.
    columns, has_learnt = Columns(grid, options), True
    while has_learnt:
        with database.transaction(apart=True) as tx:
            tx.make_room(len(grid.names))
            source = columns.guess(tx)
        yield replace(source, is_guess=True)
        with database.transaction(apart=True) as tx:
            tx.make_room(len(grid.names))
            has_learnt = columns.learn(tx)
    if not grid.is_in_place:
        yield source


def readings(database: Database, path: Path, options: FileOptions) -> Iterator[Source | Grid]:
    """The ways to read a file, the quickest first. Only delimited text has two, of which the first `is_in_place`."""
    with tempfile.TemporaryDirectory(dir=database.scratch) as folder:
        notices: list[str] = []
        if options.file_type == "zip" or path.suffix.lower() == ".zip":
            path, notices = archive.unpack(path, Path(folder))
            options = replace(options, file_type=None) if options.file_type == "zip" else options
        with database.transaction(apart=True) as tx:
            found = _by_format(tx, path, options, Path(folder))
        for rows in found:
            yield replace(rows, notices=[*notices, *rows.notices])


def _by_format(tx: Transaction, path: Path, options: FileOptions, folder: Path) -> Iterable[Source | Grid]:
    type = file_type(path, options)
    if type == "parquet":
        return [parquet.as_written(tx, path)]
    if type == "zip":
        raise InputError(f"{path.name} is a zip file inside another. Unpack it first.")
    if options.sheet is not None and type != "xlsx":
        raise InputError(f"--sheet is for workbooks, and {path.name} is none.")
    if type == "xlsx":
        return workbook.grids(path, options, folder)
    if type in stats.PROGRAMS:
        return [stats.read(path, type, options, folder)]
    file = as_utf8(path, options.encoding, folder)
    head = file.head()
    # Names such as `.dat` and `.txt` tell nothing, but these formats announce themselves.
    start = "" if type else head
    if reader := arff.read if type == "arff" or arff.is_arff(start) else rough_sets.reader(start):
        return [declared.as_grid(reader(file), file.name, options, folder)]
    if type == "jsonl" or json_lines.is_json(start):
        return [json_lines.read(tx, file)]
    return delimited.grids(file, options, folder)


def file_type(path: Path, options: FileOptions) -> str | None:
    """None for text whose name tells no more."""
    suffix = uncompressed(path).suffix.lower()
    if suffix in _REMEDIES and not options.file_type:
        raise InputError(f"roughmine does not read {suffix} files such as {path.name}. {_REMEDIES[suffix]}")
    return options.file_type or _TYPES.get(suffix)


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def is_text(path: Path) -> bool:
    """Whether the name is that of a file whose cells have no types."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        path = Path(archive.table_name(path))
    return uncompressed(path).suffix.lower() not in _TYPES


def write(tx: Transaction, query: str, path: Path) -> int:
    """Write the query's rows, in order, and return their number."""
    options = next((o for suffix, o in _COPY_OPTIONS.items() if path.name.lower().endswith(suffix)), None)
    if options is None:
        raise InputError(f"--out must end in {', '.join(_COPY_OPTIONS)}, and {path.name} does not.")
    if options.startswith("FORMAT csv"):
        query = _without_formulas(tx, query)
    elif options == "FORMAT parquet" and "INTERVAL" in tx.columns(f"({query})").values():
        return arrow_types.write_with_durations(tx, query, path)
    [(rows,)] = tx.sql(f"COPY ({query}) TO {literal(str(path))} ({options})")
    return int(rows)


def _without_formulas(tx: Transaction, query: str) -> str:
    columns = []
    for name, type in tx.columns(f"({query})").items():
        value = identifier(name)
        value = formulas.inert_sql(f"{value}::VARCHAR") if type.startswith(_TEXT_TYPES) else value
        columns.append(f"{value} AS {identifier(formulas.inert(name))}")
    return f"SELECT {', '.join(columns)} FROM ({query})"
