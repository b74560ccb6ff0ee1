"""The tables that a job makes of its files. They last only if the job succeeds.

Without a server, they commit together with its result. A server commits them first, and takes them back if need be.
"""

from collections.abc import Iterable

from miner.names import fold
from service.jobs import inputs
from service.methods import METHODS
from service.store import fingerprints, row_ids, tables
from service.store.database import Database
from service.store.records import UNFINISHED, FileTable, Job, Json, Load, Schedule, StageOutput, State
from service.store.transaction import Transaction


def remember(database: Database, tx: Transaction, job_id: int, stored: Iterable[str]) -> None:
    """Record how to take back the tables that this transaction has made or replaced."""
    for table in set(stored):
        # Another transaction still sees what was there.
        with database.transaction() as before:
            if (oid := tables.oid(before, table)) == tables.oid(tx, table):
                continue
            record = FileTable(
                job_id=job_id,
                table_name=table,
                fingerprint=fingerprints.of_table(tx, table),
                earlier_copy=inputs.copy(before, f"FROM {tables.qualified(table)}")[0] if oid else None,
                earlier_loads=[vars(load) for load in Load.select(before, Load.of_table(table))],
            )
            # Replacing the table has deleted those of earlier jobs, which may fail too.
            records = [*FileTable.select(before, FileTable.of_table(table)), record]
        for record in records:
            record.insert(tx)


def keep_or_take_back(tx: Transaction) -> None:
    """Keep or take back each table whose jobs have ended, the newest version first."""
    undecided, records = set(), sorted(FileTable.select(tx), key=lambda record: -record.job_id)
    jobs = Job.select(tx, Job.c.job_id >= records[-1].job_id) if records else []
    schedules = Schedule.select(tx) if records else []
    for record in records:
        table, job_id = record.table_name, record.job_id
        later = (job for job in jobs if job.job_id >= job_id)
        states = {job.job_id: job.state for job in later if reads(job, job.request.options, table)}
        is_scheduled = any(reads(schedule, schedule.options, table) for schedule in schedules)
        # A job that was pruned may have been done.
        is_wanted = State.DONE in states.values() or job_id not in states or is_scheduled
        if fold(table) in undecided or (not is_wanted and {*states.values()} & {*UNFINISHED}):
            undecided.add(fold(table))
            continue
        FileTable.delete(tx, FileTable.of_table(table), job_id=job_id)
        if is_wanted or tables.oid(tx, table) is None:
            continue
        if fingerprints.of_table(tx, table) == record.fingerprint:
            _put_back(tx, table, record.earlier_copy, (Load(**load) for load in record.earlier_loads))
            if not record.earlier_copy:
                StageOutput.delete(tx, StageOutput.of_table(table))


def reads(work: Job | Schedule, options: Json, table: str) -> bool:
    fields = METHODS[work.kind].table_options if work.kind in METHODS else ()
    further = (options.get(field) or "" for field in fields)
    return fold(table) in map(fold, (work.table_name, *further))


def _put_back(tx: Transaction, table: str, rows: str | None, records: Iterable[Load]) -> None:
    """Give the table these rows and records of loading, or drop it if there are no rows."""
    relation = tables.qualified(table)
    row_ids.end_version(tx, table)
    tx.sql(f"CREATE OR REPLACE TABLE {relation} AS FROM {rows}" if rows else f"DROP TABLE {relation}")
    row_ids.review(tx, table)
    Load.delete(tx, Load.of_table(table))
    for record in records:
        record.insert(tx)
