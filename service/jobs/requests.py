"""What a job is asked to do, checked against its tables, and the rows that it reads."""

from dataclasses import fields, replace

from miner.errors import require_columns
from miner.names import fold
from miner.options.base import ValueOptions
from service.jobs import inputs
from service.jobs.inputs import Selection
from service.json_values import jsonable
from service.methods import METHODS
from service.methods.base import Method
from service.store import recall, tables
from service.store.records import Request
from service.store.transaction import Row, Transaction


def expressions(method: Method, options: Row) -> list[str]:
    """The SQL that a method's options hold."""
    given = (options.get(declared.name) for declared in fields(method.options) if declared.metadata["sql"])
    return list(
        dict.fromkeys(text for value in given if value for text in ([value] if isinstance(value, str) else value))
    )


def with_columns(options: Row, columns: dict[str, str]) -> Row:
    """The options with each column spelt as the table spells it. Like SQL, they may use any letter case.

    A misspelt column is refused now, rather than when a worker comes to it.
    """
    spellings = {fold(name): name for name in columns}

    def spelt(name: str, option: str) -> str:
        name = name if name in columns else spellings.get(fold(str(name)), name)
        require_columns([name], columns, f"--{option}")
        return name

    named: Row = {key: spelt(options[key], key) for key in ("target", "weight", "time", "group") if options.get(key)}
    for key in filter(options.get, ("ignore", "categorical", "attribute")):
        named[key] = [spelt(name, key) for name in options[key]]
    for key in filter(options.get, ("cuts", "monotone")):
        named[key] = {spelt(name, key): value for name, value in options[key].items()}
    ValueOptions.among(options).require_named(columns)
    return options | named


def select_rows(tx: Transaction, kind: str, request: Request, table: str) -> tuple[Request, dict[str, Selection]]:
    """Check a request, and complete it with what the table's columns tell. Also gives what it reads, by field."""
    method, columns = METHODS[kind], tables.columns(tx, table)
    # As it will be stored, so that a schedule's request equals its last.
    options = jsonable(with_columns(recall.for_job(tx, table, request.options), columns))
    computed = [text for text in expressions(method, options) if text not in columns]
    further = {field: tables.require(tx, options[field]) for field in filter(options.get, method.table_options)}
    selections = {"source": inputs.select(tx, table, request.where, computed)}
    selections |= {field: inputs.select(tx, name) for field, name in further.items()}
    return replace(request, options=options, computed=computed), selections
