"""Making a table of Parquet files that stay where they are."""

lazy import pyarrow.parquet as pq

from miner.errors import InputError
from miner.options.base import ValueOptions
from service.files.arrow_types import levels
from service.files.limits import check_width
from service.jobs.call import Call
from service.linked import columns, locations
from service.linked.listing import Listing
from service.linked.locations import Access
from service.store import links, row_ids, tables
from service.store.recall import Recalled, with_earlier
from service.store.records import Load
from service.store.transaction import Row, Transaction


def link(call: Call, given: str, name: str, options: ValueOptions, *, replace: bool) -> Row:
    pattern, access = locations.absolute(given), call.database.access()
    # A mistake is told before the files are listed, which may take long.
    with call.database.transaction() as tx:
        _free_name(tx, name, replace=replace)
    call.progress("Listing the files", 0)
    files = Listing.of(access, pattern)
    check_width(len(files.schema), pattern)
    options.require_named(files.schema.names)
    recalled = _declared(access, files, options)
    with call.database.changing_tables() as tx:
        table = _free_name(tx, name, replace=replace)
        row_ids.end_version(tx, table)
        links.store(tx, table, pattern, files)
        Load.delete(tx, Load.of_table(table))
        Load(table_name=table, is_kept=True, **recalled.stored()).insert(tx)
        types = tx.columns(tables.qualified(table))
    return {
        "table": table,
        "pattern": pattern,
        "files": len(files.files),
        "bytes": sum(file.size for file in files.files),
        "rows": files.n_rows,
        "columns": [{"name": name, "type": type} for name, type in types.items()],
    }


def _free_name(tx: Transaction, name: str, *, replace: bool) -> str:
    existing = tables.find(tx, name)
    if existing and not links.find(tx, existing):
        raise InputError(f"Table {existing!r} exists, and is not linked. Drop it, or give --table a new name.")
    if existing and not replace:
        raise InputError(f"Table {existing!r} exists. Pass --replace, or --table with a new name.")
    return existing or name


def _declared(access: Access, files: Listing, options: ValueOptions) -> Recalled:
    """The options, with the categories that the first file's writer declared."""
    filesystem, root = access.filesystem(files.folder)
    first = files.among([files.files[0].path])
    with first.checked(access), filesystem.open_input_file(f"{root}/{first.files[0].path}") as file:
        ordered, numbered = columns.categories(pq.read_schema(file))
        order = {name: levels(file, name) for name in ordered}
    return Recalled(with_earlier(options, ValueOptions(order=order)), tuple(numbered))
