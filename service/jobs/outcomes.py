"""What a method's result leaves in the store: a run, or an analysis."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from service.jobs import inputs
from service.json_values import jsonable
from service.store import runs, schema
from service.store.job_schema import analyses
from service.store.transaction import Row, Transaction
from service.verbs import METHODS
from service.verbs.base import Method

if TYPE_CHECKING:
    import polars as pl


def of(method: Method, result: Any, row_ids: Callable[[], "pl.Series"]) -> Row:
    """The result as plain values and frames, which the owner can store without knowing the method."""
    outcome: Row = {"summary": jsonable(method.summarise(result)), "tables": {}}
    if method.stores_run:
        outcome |= runs.parts(result)
    for name, frame in method.tables(result).items():
        if "row" in frame.columns:
            frame = frame.with_columns(row=row_ids().gather(frame["row"])).rename({"row": "row_id"})
        outcome["tables"][name] = frame
    return outcome


def prepare(tx: Transaction, job: Row, pinned: Row, outcome: Row) -> Callable[[Transaction], Row | None]:
    """Do the slow reading now. What this returns stores the outcome, and gives the values for the job's row.

    It gives None if another run of the same name came between, so that the reading must be done again.
    """
    method, request, summary = METHODS[job["kind"]], job["request"], outcome["summary"]
    table, where = pinned["table_name"], request["where"]
    record = {"table_name": table, "options": request["options"], "fingerprint": pinned["fingerprint"]}
    record["created_at"] = sa.func.now()

    def save_analysis(tx: Transaction) -> Row:
        values = record | {"kind": method.name, "row_filter": where or "true", "summary": summary}
        [key] = tx.execute(analyses.insert().values(values).returning(analyses.c.analysis_id))
        _insert(tx, outcome["tables"], key)
        return {**key, "result": {**key, "table_name": table}}

    if not method.stores_run:
        return save_analysis

    # This imports Polars, which commands that run no job are spared.
    from service.store import drift

    run = record | outcome["run"] | {"name": request["name"]}
    run["row_filter"] = f"({where}) AND {run['row_filter']}" if where else run["row_filter"]
    changes = drift.since_previous(tx, run, outcome["tables"]["rules"].to_dicts(), inputs.rows(pinned))

    def save_run(tx: Transaction) -> Row | None:
        newest = sa.select(sa.func.max(schema.runs.c.run_id).label("id")).where(schema.runs.c.name == run["name"])
        if tx.execute(newest)[0]["id"] != (changes and changes["previous_run_id"]):
            return None
        [key] = tx.execute(schema.runs.insert().values(run).returning(schema.runs.c.run_id))
        _insert(tx, outcome["tables"], key)
        if changes:
            drift.save(tx, key["run_id"], changes)
        return {**key, "result": {**key, "name": run["name"], "table_name": table, **summary}}

    return save_run


def _insert(tx: Transaction, tables: dict[str, "pl.DataFrame"], key: Row) -> None:
    for name, frame in tables.items():
        if frame.height:
            tx.insert(f"_{name}", frame.with_columns(**key))
