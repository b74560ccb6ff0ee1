"""Parquet files, which keep their own types, unless they carry the grid of a glob to where it gets them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from miner.errors import InputError
from miner.model.sql import literal
from service.files import arrow_types, typed
from service.files.grid import Grid
from service.files.limits import MAX_CELL_BYTES, check_width, too_long
from service.files.source import Declared, Source, maybe_renamed, path_literal
from service.store.transaction import DatabaseError, Transaction

_GRID_KEY, _SOURCE_KEY = "roughmine.grid", "roughmine.source"
SPELT_TYPES = ("INTERVAL", "HUGEINT", "UHUGEINT", "BIGNUM", "TIME WITH TIME ZONE")
"""DuckDB would write these with fewer digits, or refuse. So they travel as text."""


def relation(paths: Sequence[Path]) -> str:
    files = ", ".join(map(path_literal, paths))
    return f"read_parquet([{files}], hive_partitioning = false, union_by_name = {len(paths) > 1})"


def as_written(tx: Transaction, path: Path) -> Source | Grid:
    """The file's rows with the types that its writer gave them."""
    try:
        source = Source(relation([path]), tx.columns(relation([path])))
    except DatabaseError as error:
        raise InputError(f"{path.name} is not a whole Parquet file. Get it again.") from error
    check_width(len(source.types), path.name)
    # With such names, the order of the columns would matter.
    if renamed := maybe_renamed(source.types):
        for name in renamed.keys() - {
            name for (name,) in tx.sql(f"SELECT name FROM parquet_schema({path_literal(path)})")
        }:
            raise InputError(f"Two columns are named {renamed[name]!r}, but for letter case. Rename one.")
    is_long = f"total_uncompressed_size > greatest(num_values, 1) * {2 * MAX_CELL_BYTES}"
    for (name,) in tx.sql(f"SELECT path_in_schema FROM parquet_metadata({path_literal(path)}) WHERE {is_long} LIMIT 1"):
        raise too_long(f"A value in column {name!r} of {path.name}")
    stored = f"SELECT decode(key), decode(value) FROM parquet_kv_metadata({path_literal(path)}) WHERE key::TEXT IN ?"
    metadata = dict(tx.sql(stored, [_GRID_KEY, _SOURCE_KEY, "ARROW:schema", "pandas"]))
    try:
        if _GRID_KEY in metadata:
            grid = Grid(source.relation, list(source.types), **json.loads(metadata[_GRID_KEY]))
            unnamed = [name for name in grid.unnamed if name in source.types]
            return replace(grid, unnamed=unnamed, notices=list(map(str, grid.notices)), is_in_place=False)
        if "ARROW:schema" in metadata:
            source = arrow_types.restored(tx, source, path, metadata)
        return _with_facts(source, **json.loads(metadata.get(_SOURCE_KEY, "{}")))
    except InputError:
        raise
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise InputError(f"{path.name} has damaged metadata. Write it again.") from error


def _with_facts(
    source: Source,
    types: Mapping[str, str] = {},
    categorical: Sequence[str] = (),
    order: Mapping[str, Sequence[str]] = {},
    notices: Sequence[str] = (),
    blobs: Sequence[str] = (),
) -> Source:
    types = {name: type for name, type in types.items() if name in source.types and type in SPELT_TYPES}
    declared = Declared(
        [name for name in (*source.declared.categorical, *categorical) if name in source.types],
        {name: list(map(str, levels)) for name, levels in {**source.declared.order, **order}.items()},
        blobs=blobs,
    )
    return replace(typed.cast(source, types), declared=declared, notices=list(map(str, notices)))


def facts(source: Source) -> dict[str, str]:
    """The metadata that tells `as_written` what the file's own types cannot."""
    types = {name: type for name, type in source.types.items() if type in SPELT_TYPES}
    told = {key: vars(source.declared)[key] for key in ("categorical", "order", "blobs")}
    return {_SOURCE_KEY: json.dumps({"types": types, "notices": source.notices, **told})}


def write_source(tx: Transaction, source: Source, path: Path, more: Mapping[str, str] = {}) -> None:
    """Write a file that `as_written` gives back without any loss."""
    spelt = {name: "VARCHAR" for name, type in source.types.items() if type in SPELT_TYPES}
    _write(tx, typed.cast(source, spelt).query, {**facts(source), **more}, path)


def write_grid(tx: Transaction, grid: Grid, path: Path, more: Mapping[str, str] = {}) -> None:
    told = {key: fact for key, fact in asdict(grid).items() if key not in ("relation", "names", "is_in_place")}
    _write(tx, f"FROM {grid.relation}", {_GRID_KEY: json.dumps(told), **more}, path)


def _write(tx: Transaction, query: str, metadata: Mapping[str, str], path: Path) -> None:
    pairs = ", ".join(f"{literal(key)}: {literal(value)}" for key, value in metadata.items())
    tx.sql(f"COPY ({query}) TO {literal(str(path))} (FORMAT parquet, KV_METADATA {{{pairs}}})")
