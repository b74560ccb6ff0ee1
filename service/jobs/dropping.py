"""Removing a table or view that no schedule or job needs."""

from contextlib import suppress

from miner.errors import InputError
from miner.names import fold
from service.jobs import file_tables
from service.jobs.call import Call
from service.jobs.requests import select_rows
from service.methods import METHODS
from service.store import row_ids, tables
from service.store.records import UNFINISHED, FileTable, Job, Link, Load, Request, Schedule, StageOutput
from service.store.transaction import Row, Transaction


def drop(call: Call, name: str) -> Row:
    database = call.database
    with database.tables_lock, database.catalog.changing(), database.changing_jobs() as tx:
        table = tables.require(tx, name)
        users: dict[str, Job | Schedule] = {
            **{f"Schedule {each.name!r}": each for each in Schedule.select(tx)},
            **{f"Job {each.job_id}": each for each in Job.select(tx, Job.c.state.in_(UNFINISHED))},
        }
        # A view or a condition may read the table. What cannot be planned even now is no reason to keep it.
        sound = set()
        for user, work in users.items():
            if file_tables.reads(work, _request(work).options, table) or _writes(work, table):
                raise _refusal(user, work, table)
            with suppress(InputError), database.transaction() as trial:
                _plan(trial, work)
                sound.add(user)
        is_view = tables.oid(tx, table) is None
        row_ids.end_version(tx, table)
        tx.sql(f"DROP {'VIEW' if is_view else 'TABLE'} {tables.qualified(table)}")
        for user in sorted(sound):
            try:
                _plan(tx, users[user])
            except InputError:
                raise _refusal(user, users[user], table) from None
        row_ids.review(tx, table)
        for kind in (Load, Link, FileTable, StageOutput):
            kind.delete(tx, kind.of_table(table))
    return {"table": table}


def _request(work: Job | Schedule) -> Request:
    return work.request if isinstance(work, Job) else Request(work.options, work.row_filter)


def _writes(work: Job | Schedule, table: str) -> bool:
    return isinstance(work, Schedule) and fold(work.score_into or "") == fold(table)


def _plan(tx: Transaction, work: Job | Schedule) -> None:
    if work.kind in METHODS:
        select_rows(tx, work.kind, _request(work), tables.require(tx, work.table_name))


def _refusal(user: str, work: Job | Schedule, table: str) -> InputError:
    remedy = "Wait for it, or cancel it." if isinstance(work, Job) else "Remove the schedule first."
    return InputError(f"{user} uses {table!r}. {remedy}")
