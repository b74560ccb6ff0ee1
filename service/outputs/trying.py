"""What written rules would do on a run's rows. This is `import-rules`, made quick and stored nowhere."""

import json
import math
from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import Any

import miner
from miner.errors import InputError
from miner.model.sql import identifier
from miner.names import fold
from miner.options import ImportOptions
from miner.options.base import ValueOptions
from miner.results import Mining
from service.jobs.call import Call
from service.methods import METHODS
from service.outputs.options import TryRules
from service.store import links, runs, tables
from service.store.memory_guard import guarded
from service.store.query import SERVER_SECONDS
from service.store.records import Run
from service.store.transaction import DatabaseError, Row, Transaction

# So many rows and cells are measured in about a quarter of a second, which an editor can wait for.
MOST_ROWS, _MOST_CELLS = 100_000, 1_500_000


def try_rules(call: Call, request: TryRules) -> Row:
    too_slow = f"Reading the run's rows took over {SERVER_SECONDS} seconds."
    with call.database.transaction() as tx, tx.time_limit(SERVER_SECONDS, too_slow):
        run = runs.find(tx, request.run, must_be_sole=True)
        table = tables.require(tx, run.table_name)
        columns = tx.columns(tables.qualified(table))
        options = {each.name: run.options[each.name] for each in fields(ImportOptions) if each.name in run.options}
        options["rules"] = request.rules
        with guarded(tx, is_served=call.jobs.is_served):
            try:
                mining, step = _measured(tx, run, table, _named(columns, options), options)
            except DatabaseError:
                raise
            except InputError:
                # A misspelt column is best told with the nearest of all names.
                mining, step = _measured(tx, run, table, list(columns), options)
    value = METHODS["import-rules"].summarise(mining) | {"rules": mining.model.rules_frame().to_dicts()}
    if step > 1:
        call.notify(f"The figures are of a sample: about one row in {step:,}.")
    for notice in mining.notices:
        call.notify(notice)
    own = {"command": "try-rules", "run_id": run.run_id, "name": run.name, "table_name": table, "one_row_in": step}
    return own | value


def _named(columns: Collection[str], options: dict[str, Any]) -> list[str]:
    """The columns that the rules may name, however they quote them, and those that options need."""
    text, needed = fold(options["rules"]), [value for value in options.values() if isinstance(value, str)]

    def spellings(name: str) -> Sequence[str]:
        return name, name.replace("'", "''"), json.dumps(name)[1:-1], json.dumps(name, ensure_ascii=False)[1:-1]

    return [name for name in columns if name in needed or any(fold(each) in text for each in spellings(name))]


def _measured(tx: Transaction, run: Run, table: str, columns: list[str], options: dict[str, Any]) -> tuple[Mining, int]:
    """The rules on one row in so many. The sample is the same each time, so figures move only when the rules do."""
    rows = f"FROM {links.rows(tx, table)} WHERE {run.row_filter}"
    [(n_rows,)] = tx.sql(f"SELECT count(*) {rows}")
    step = max(math.ceil(n_rows / MOST_ROWS), math.ceil(n_rows * len(columns) / _MOST_CELLS), 1)
    if step > 1:
        has_ids = tables.oid(tx, table) and "rowid" not in map(fold, tx.columns(tables.qualified(table)))
        rows += f" {'AND hash(rowid)' if has_ids else 'QUALIFY hash(row_number() OVER ())'} % {step} = 0"
    frame = tables.frame(tx, f"(SELECT {', '.join(map(identifier, columns)) or 1} {rows})")
    within = ValueOptions.among(options).within(columns).value_options()
    within |= {name: [each for each in options.get(name, ()) if each in columns] for name in ("ignore", "categorical")}
    narrowed: dict[str, Any] = options | within | {"cuts": {}}
    return miner.import_rules(frame, **narrowed), step
