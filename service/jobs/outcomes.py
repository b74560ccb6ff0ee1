"""What a method's result leaves in the store: a run, or an analysis."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
lazy import polars as pl

from service.errors import LostError
from service.jobs import growth, rivals
from service.jobs.protocol import Outcome
from service.jobs.queue import schedule_of
from service.json_values import jsonable
from service.methods import METHODS
from service.methods.base import Method
from service.store import alerts, drift, runs, schema
from service.store.records import UNFINISHED, Analysis, Job, Pin, Run
from service.store.transaction import Row, Transaction


def of(method: Method, result: Any, row_ids: Callable[[], pl.Series]) -> Outcome:
    run, tables = runs.columns_and_tables(result) if method.stores_run else ({}, {})
    for name, frame in method.tables(result).items():
        if "row" in frame.columns:
            frame = frame.with_columns(row=row_ids().gather(frame["row"])).rename({"row": "row_id"})
        tables[name] = frame
    return Outcome(jsonable(method.summarise(result)), tables, run)


def reserve_id(tx: Transaction, job: Job) -> int:
    """The id for a job's run or analysis.

    The jobs that it has overtaken get theirs first, as their rows are older. So the highest id is always the newest.
    """
    stores_run = METHODS[job.kind].stores_run
    alike = Job.c.kind.in_([method.name for method in METHODS.values() if method.stores_run == stores_run])
    earlier = sa.select(Job.c.job_id, Job.c.reserved_id).where(Job.c.job_id <= job.job_id).order_by(Job.c.job_id)
    unfinished = tx.execute(earlier.where(Job.c.state.in_(UNFINISHED), alike))
    if not unfinished or unfinished[-1]["job_id"] != job.job_id:
        raise LostError
    for other in unfinished:
        if (reserved := other["reserved_id"]) is None:
            reserved = tx.next_id(schema.run_ids if stores_run else schema.analysis_ids)
            Job.update(tx, Job.c.job_id == other["job_id"], reserved_id=reserved)
    return int(reserved)


def prepare(
    tx: Transaction, job: Job, pin: Pin, outcome: Outcome, result_id: int
) -> Callable[[Transaction], Row | None]:
    """Do the slow work now. What this returns stores the outcome, and gives the values for the job's row.

    It gives None if another run of the same name came between or one was pruned, so that the work must be done again.
    """
    method, table, where = METHODS[job.kind], pin.table_name, job.request.where
    key = {"run_id" if method.stores_run else "analysis_id": result_id}
    shared: Row = {**key, "table_name": table, "options": job.request.options, "fingerprint": pin.fingerprint}
    shared["created_at"] = datetime.now(UTC)

    def save_analysis(tx: Transaction) -> Row:
        own: Row = {"kind": method.name, "row_filter": where or "true", "summary": outcome.summary}
        Analysis(table_version=pin.table_version, **shared, **own).insert(tx)
        _insert(tx, outcome.tables, key)
        return {**key, "result": {**key, "table_name": table}}

    if not method.stores_run:
        return save_analysis

    run = Run(name=str(job.request.name), **shared, **outcome.run)
    run = replace(run, row_filter=f"({where}) AND {run.row_filter}") if where else run
    others, rows = drift.others(tx, run), growth.sighting(tx, pin)
    comparisons = drift.with_rivals(tx, run, others, outcome.tables["rules"].to_dicts(), rows, outcome.fared)
    mined = rows.remember(run.run_id, others.twin or others.before)

    def save_run(tx: Transaction) -> Row | None:
        now = drift.others(tx, run)
        if (now.rivals, now.before) != (others.rivals, others.before):
            return None
        if others.twin not in (None, now.twin) and not Run.select(tx, run_id=others.twin):
            return None
        run.insert(tx)
        mined.insert(tx)
        _insert(tx, outcome.tables, key)
        schedule, notices = schedule_of(tx, job), list(outcome.summary.get("notices", ()))
        for own, changes in comparisons:
            if own.run_id != run.run_id:
                drift.forget(tx, own.run_id)
            drift.save(tx, own, changes)
            if schedule and own.run_id == run.run_id:
                notices += alerts.of_drift(tx, schedule, job.job_id, own)
        notices += rivals.settle(tx, job, run, now.promoted, outcome.verdict) if now.promoted else []
        return {**key, "result": {**key, "name": run.name, "table_name": table, **outcome.summary, "notices": notices}}

    return save_run


def _insert(tx: Transaction, tables: dict[str, pl.DataFrame], key: Row) -> None:
    for name, frame in tables.items():
        if frame.height:
            tx.insert(f"_{name}", frame.with_columns(**key))
