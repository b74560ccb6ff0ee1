"""Verbs that take rows in, and give rows out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from miner.errors import InputError
from miner.options import Options, option
from miner.options.base import ValueOptions
from service.files.options import FileOptions, ReadOptions
from service.jobs.call import Call
from service.options import argument, values_of
from service.outputs.options import Predict, Sql
from service.verbs.base import verb
lazy from service.files import tidy
lazy from service.jobs import dropping, linking
lazy from service.outputs import prediction
lazy from service.outputs.sql import select, write
lazy from service.store import tables


@dataclass(frozen=True, kw_only=True)
class Load(FileOptions):
    file: str = argument("A text, Parquet, workbook, JSON or ARFF file, a glob, - for standard input, or a database.")
    table: str | None = option("The table's name. Default: the file's.", None)
    replace: bool = option("Replace the table if it exists.", False)
    append: bool = option("Add the rows to the table if it exists.", False)
    key: Sequence[str] = option("The column that tells rows apart. An appended row replaces the one with its key.", ())
    again: bool = option("Append a file even if the table has taken it before.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replace and self.append:
            raise InputError("Pass either --replace or --append, not both.")
        if self.again and not self.append:
            raise InputError("--again is for --append. Pass both, or neither.")
        if self.table is not None and not self.table.strip():
            raise InputError("--table needs a name.")


@dataclass(frozen=True, kw_only=True)
class Link(ValueOptions):
    pattern: str = argument("A folder of Parquet files, one file or a glob, on a disk or at s3://BUCKET/FOLDER.")
    table: str = option("The table's name.")
    replace: bool = option("Replace the table if it is linked already.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.table.strip():
            raise InputError("--table needs a name.")


@dataclass(frozen=True, kw_only=True)
class Drop(Options):
    table: str = argument("The table or view to remove. The files of a linked one stay.")


@verb("load", Load, writes=True, sources=("file",))
def load(call: Call, request: Load) -> Any:
    """Store a file as a table."""
    if "file" not in call.files:
        raise InputError("`load` takes an upload. The server reads no path that a client names.")
    with call.database.changing_tables() as tx:
        loader = replace(call.loader(tx, "file", ReadOptions.of(request)), key=request.key)
        existing = tables.find(tx, request.table or loader.default_table)
        table = existing or request.table or loader.default_table
        if existing and not (request.replace or request.append):
            raise InputError(f"Table {table!r} exists. Pass --replace, --append, or --table with a new name.")
        if existing and request.append:
            added, replaced = loader.append(table, again=request.again)
        else:
            loader.store(table)
            added, replaced = tables.count(tx, table), 0
        types, missing = tx.columns(tables.qualified(table)), tidy.missing_counts(tx, tables.qualified(table))
        columns = [{"name": name, "type": type, "missing": missing[name]} for name, type in types.items()]
        rows = tables.count(tx, table)
        return {"table": table, "rows": rows, "added": added, "replaced": replaced, "columns": columns}


@verb("link", Link, writes=True, places=("pattern",))
def link(call: Call, request: Link) -> Any:
    """Make a table of Parquet files that stay where they are."""
    options = ValueOptions(**values_of(request, ValueOptions))
    return linking.link(call, request.pattern, request.table, options, replace=request.replace)


@verb("drop", Drop, writes=True)
def drop(call: Call, request: Drop) -> Any:
    """Remove a table that no schedule or job uses. Its runs stay."""
    return dropping.drop(call, request.table)


@verb("predict", Predict, writes="writes", is_job="parts", sources=("source",), places=("parts",))
def predict(call: Call, request: Predict) -> Any:
    """Write a table's rows with a prediction for each."""
    return prediction.in_parts(call, request) if request.parts else prediction.predict(call, request)


@verb("sql", Sql)
def sql(call: Call, request: Sql) -> Any:
    """Run read-only SQL on your tables and the `mining` views."""
    return write(call, request) if call.out else select(call, request)
