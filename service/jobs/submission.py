"""Accepting a job: its files are stored, its request is checked and it is queued. `pinning` takes it from there."""

from dataclasses import replace
from typing import Any

from miner.errors import InputError
from miner.names import fold
from miner.options import EvaluateOptions, TableOptions
from service.files.options import FileOptions, ReadOptions
from service.jobs import file_tables
from service.jobs.call import Call
from service.jobs.queue import add_job
from service.jobs.requests import select_rows, with_columns
from service.json_values import jsonable
from service.methods import METHODS
from service.options import values_of
from service.store import runs, tables
from service.store.records import Request, Run, Schedule
from service.store.transaction import Row, Transaction


def submit(call: Call, request: Any) -> Row:
    queue, database = call.jobs, call.database
    if isinstance(request, EvaluateOptions) and (scored := vars(request)["run"]) is not None:
        with database.transaction() as tx:
            request = _scoring(request, runs.find(tx, scored))
    if not call.files:
        with database.transaction() as tx:
            table, asked = _checked(tx, request, is_served=queue.is_served)
        with database.changing_jobs() as tx:
            job_id = add_job(tx, request.job, table, asked)
        queue.pinner.start(job_id, may_refresh=False)
        return {"job_id": job_id}
    # A job that brings files takes its turn among loads. The next must wait until its pinning has begun.
    with database.tables_lock:
        with database.changing_tables() as tx:
            stored: dict[str, str] = {}
            for field in sorted(call.files, key=lambda field: field == "source"):
                loader = call.loader(tx, field, _reading(request, field))
                stored[field] = replace(loader, follows_writes=bool(stored)).mirror()
            job_id = add_job(tx, request.job, *_checked(tx, replace(request, **stored), is_served=queue.is_served))
            if queue.is_served:
                file_tables.remember(database, tx, job_id, stored.values())
        queue.pinner.start(job_id, may_refresh=False)
    return {"job_id": job_id}


def _scoring(request: Any, run: Run) -> Any:
    """A request to score a run, with that run's target. A promotion meanwhile does not change which run it is."""
    if request.target is not None and fold(request.target) != fold(run.target):
        raise InputError(f"Run {run.run_id} predicts {run.target!r}, not {request.target!r}. Leave out --target.")
    return replace(request, run=str(run.run_id), target=run.target)


def _checked(tx: Transaction, given: Any, *, is_served: bool) -> tuple[str, Request]:
    """The table that a command names, and what it asks to be done with it."""
    method, table = METHODS[given.job], tables.require(tx, given.source)
    options = with_columns(jsonable(values_of(given, method.options)), tables.columns(tx, table))
    request = Request(options, given.where)
    # Pinning checks the rest. On a server that comes after the answer, which should already tell of a mistake.
    if is_served:
        request, _ = select_rows(tx, given.job, request, table)
    if method.stores_run:
        request = replace(request, name=given.name or f"{table}.{request.options['target']}")
        # A schedule's rules may be edited by hand, and it then goes on from those.
        if given.job != "import-rules" and Schedule.select(tx, name=request.name):
            raise InputError(f"The runs named {request.name!r} are a schedule's. Choose another --name.")
    if method.takes_run and given.run is not None:
        request = replace(request, run=runs.find(tx, given.run).run_id)
    if options.get("start_from"):
        request = replace(request, run=runs.find(tx, options["start_from"]).run_id)
    return table, request


def _reading(request: Any, field: str) -> ReadOptions:
    if field != "source":
        return ReadOptions.of(FileOptions())
    is_labelled = isinstance(request, TableOptions) and request.target
    return ReadOptions.for_mining(request, request) if is_labelled else ReadOptions.of(request)
