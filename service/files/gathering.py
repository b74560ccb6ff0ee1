"""Sources that are not one file, copied into a Parquet file: frames, other databases and globs."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import sqlalchemy as sa
lazy import polars as pl

from miner.errors import InputError, nearest
from miner.model.sql import identifier
from miner.names import fold
from service.files import archive, connections, contents, formats, other_databases, parquet, typed
from service.files.grid import Grid
from service.files.options import FileOptions
from service.files.source import Declared, Source, counted, some
from service.store.database import Database, scratch_database
from service.store.tables import cast_sql
from service.store.transaction import ALIAS, DatabaseError, Transaction
lazy from miner.tables.frames import as_frame, as_numbers, is_numbered, is_ready

_MOST_NOTICES = 10


def from_frame(table: Any, folder: Path) -> Path:
    path, numbered = folder / "frame.parquet", []
    try:
        if not (isinstance(table, pl.LazyFrame) and all(map(is_ready, table.collect_schema().dtypes()))):
            frame = as_frame(table)
            numbered = [as_numbers(column) for column in frame.get_columns() if is_numbered(column.dtype)]
            table = frame.with_columns(numbered).lazy()
        huge = {name: "HUGEINT" for name, dtype in table.collect_schema().items() if dtype == pl.Int128}
        facts = parquet.facts(Source("", huge, declared=Declared([column.name for column in numbered])))
        table.cast({pl.Int128: pl.String}).sink_parquet(path, metadata=facts)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The {type(table).__name__} is not a table: {_first_line(error)}") from error
    return path


def from_duckdb(file: Path, wanted: str | None, folder: Path, *, is_sealed: bool = False) -> tuple[Path, str]:
    """The copy of a table or view, and its origin. With `is_sealed`, a view can read no other file."""
    with scratch_database() as database:
        database.attach(file, write=False)
        if is_sealed:
            database.seal(folder)
        with database.transaction() as tx:
            listing = "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = ?"
            tables = {t if s == "main" else f"{s}.{t}": (s, t) for s, t in tx.sql(listing, ALIAS)}
            name = _choose(wanted, tables, file.name)
            path = _file_for(name, folder)
            relation = f"{ALIAS}.{'.'.join(map(identifier, tables[name]))}"
            parquet.write_source(tx, Source(relation, tx.columns(relation)), path)
    return path, f"{file.resolve()}#{name}"


def from_url(text: str, wanted: str | None, folder: Path) -> tuple[Path, str]:
    """The copy of a table or view in any database that SQLAlchemy has a driver for, and its origin."""
    url = sa.make_url(text)
    engine = connections.engine(url)
    # SQLite would create the file.
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise InputError(f"There is no file {url.database!r}. An absolute path takes four slashes.")
    # A password may also stand among the query's parameters.
    place = sa.URL.create(url.drivername, url.username, None, url.host, url.port, url.database).render_as_string()
    try:
        with engine.connect() as connection:
            table = table_in(connection, wanted, place)
            path = _file_for(table.name, folder)
            other_databases.copy(connection, table, path)
    except (sa.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        raise InputError(f"Cannot read {place}: {_first_line(getattr(error, 'orig', error))}") from error
    return path, f"{place}#{table.fullname}"


def table_in(connection: sa.Connection, wanted: str | None, place: str) -> sa.Table:
    """The table or view NAME or SCHEMA.NAME. `place` is what messages call the database."""
    # SQLAlchemy warns of each type that it does not know. Such a column is read as text.
    with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
        schema, _, bare = (wanted or "").rpartition(".")
        inspector = sa.inspect(connection)
        names = [*inspector.get_table_names(schema or None), *inspector.get_view_names(schema or None)]
        if connection.dialect.name == "postgresql":
            names += inspector.get_materialized_view_names(schema or None)
            names += inspector.get_foreign_table_names(schema or None)  # type: ignore[attr-defined]
        name = _choose(bare or None, names, place)
        return sa.Table(name, sa.MetaData(), schema=schema or None, autoload_with=connection, resolve_fks=False)


def from_files(paths: Sequence[Path], options: FileOptions, path: Path) -> Path:
    """One file with the rows of all, in order. Cells stay text, so that a column gets one type over all files."""
    kinds = {formats.file_type(file, options) == "parquet": file for file in paths}
    if len(kinds) > 1:
        raise InputError(f"The pattern matches both {kinds[True].name} and {kinds[False].name}. Narrow it to one kind.")
    with scratch_database() as database, database.transaction() as tx:
        if True in kinds:
            parquet.write_source(tx, _joined(tx, paths), path, _listing(tx, {file: file for file in paths}, options))
            return path
        parts = {file: path.with_suffix(f".{i}") for i, file in enumerate(paths)}
        grids = {file: _copied(database, file, options, part) for file, part in parts.items()}
        tx.make_room(len(grids[paths[0]].names))
        _require_alike({file: set(grid.names) - set(grid.unnamed) for file, grid in grids.items()})
        notices = [f"{file.name}: {notice}" for file, grid in grids.items() for notice in grid.notices]
        if unsaid := notices[_MOST_NOTICES:]:
            notices[_MOST_NOTICES:] = [f"... and {counted(len(unsaid), 'more notice')} about these files."]
        notices.insert(0, f"Read {counted(len(paths), 'file')}: {some(file.name for file in paths)}.")
        whole = replace(grids[paths[0]], relation=parquet.relation(list(parts.values())), notices=notices)
        of_any = {
            fact: sorted({name for grid in grids.values() for name in getattr(grid, fact)})
            for fact in ("pointed", "text", "exact")
        }
        parquet.write_grid(tx, replace(whole, **of_any), path, _listing(tx, parts, options))  # type: ignore[arg-type]
    return path


def _listing(tx: Transaction, copies: Mapping[Path, Path], options: FileOptions) -> dict[str, str]:
    """`copies` has a Parquet file with each file's rows."""
    counts = {file: tx.sql(f"SELECT count(*) FROM {parquet.relation([copy])}")[0][0] for file, copy in copies.items()}
    return contents.listing([contents.Member(f.name, contents.digest(f, options), n) for f, n in counts.items()])


def _joined(tx: Transaction, paths: Sequence[Path]) -> Source:
    """The rows of Parquet files, each read by its own types, as one may count seconds and the next nanoseconds."""
    sources = {path: found for path in paths if isinstance(found := parquet.as_written(tx, path), Source)}
    _require_alike({path: sources[path].types if path in sources else () for path in paths})
    types: dict[str, set[str]] = {}
    for name, type in (pair for source in sources.values() for pair in source.types.items()):
        types.setdefault(fold(name), set()).add(type)

    def widened(source: Source) -> Source:
        mixed = [name for name, type in source.types.items() if type == "FLOAT" and len(types[fold(name)]) > 1]
        return typed.with_columns(source, {n: ("DOUBLE", cast_sql(source.value(n), "FLOAT", "DOUBLE")) for n in mixed})

    queries = [widened(source).query for source in sources.values()]
    if any(source.parsers for source in sources.values()) or any(len(each) > 1 for each in types.values()):
        # In pairs, as DuckDB refuses a chain of a thousand.
        while len(queries) > 1:
            queries = [
                " UNION ALL BY NAME ".join(f"({q})" for q in queries[i : i + 2]) for i in range(0, len(queries), 2)
            ]
        relation = f"({queries[0]})"
    else:
        relation = parquet.relation(paths)
    order: dict[str, list[str]] = {}
    for name, levels in (pair for source in sources.values() for pair in source.declared.order.items()):
        order[name] = list(dict.fromkeys([*order.get(name, ()), *levels]))
    return Source(relation, tx.columns(relation), declared=replace(sources[paths[0]].declared, order=order))


def _copied(database: Database, file: Path, options: FileOptions, part: Path) -> Grid:
    for grid in formats.readings(database, file, options):
        if isinstance(grid, Source):
            name = archive.table_name(file)
            raise InputError(f"{file.name} holds the Parquet file {name}, which a pattern cannot reach. Unpack it.")
        try:
            with database.transaction() as tx:
                tx.make_room(len(grid.names))
                parquet.write_grid(tx, grid, part)
            break
        except DatabaseError as error:
            if not (grid.is_in_place and error.is_of_data):
                raise
    assert isinstance(grid, Grid)
    return grid


def _require_alike(columns: Mapping[Path, Collection[str]]) -> None:
    (first, wanted), *others = ((file, set(map(fold, names))) for file, names in columns.items())
    for file, names in others:
        if odd := sorted(names ^ wanted):
            raise InputError(f"Only one of {first} and {file} has {some(odd)}. All files need the same columns.")


def _choose(wanted: str | None, names: Collection[str], place: str) -> str:
    if wanted is None and len(names) == 1:
        return next(iter(names))
    if not names:
        raise InputError(f"{place} has no tables in that schema. Name one as --source-table SCHEMA.NAME.")
    if wanted is None:
        listed = ", ".join(sorted(names)[:8]) + (", ..." if len(names) > 8 else "")
        raise InputError(f"{place} has {len(names)} tables. Name one with --source-table: {listed}")
    found = wanted if wanted in names else str(nearest(wanted, names))
    if fold(found) != fold(wanted):
        raise InputError(f"{place} has no table {wanted!r}. The nearest is {found!r}.")
    return found


def _file_for(table: str, folder: Path) -> Path:
    return folder / (re.sub(r"\W+", "_", table)[:60] + ".parquet")


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
