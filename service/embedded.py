"""Owning a database for the length of one verb, without a server."""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

lazy import polars as pl

from miner.errors import InputError
from miner.options import Options
from service.jobs import status
from service.jobs.call import Call
from service.jobs.store import Jobs
from service.json_values import jsonable
from service.store.opening import open_database
from service.system import machine
from service.verbs.base import Verb
lazy from miner.kernels import while_compiling
lazy from miner.tables.sampling import row_hashes
lazy from service.jobs import schedules
lazy from service.jobs.running import run_job
lazy from service.jobs.webhooks import Courier
lazy from service.outputs.follow_ups import FollowUps


def perform(path: Path, verb: Verb, request: Options, call: Call) -> Any:
    named = [name for field in verb.sources if field not in call.files and (name := getattr(request, field))]
    if named and not path.exists():
        raise InputError(f"There is no file {named[0]!r}, and no database at {path} with such a table.")
    write = verb.does_write(request)
    brings_rows = bool(call.files or getattr(request, "refresh", None) or verb.name == "link")
    with (
        _loading_ahead() if verb.makes_job(request) else nullcontext(),
        open_database(path, call.notify, write=write, create=write and brings_rows) as database,
    ):
        call.jobs = Jobs(database)
        if verb.name == "schedule run":
            return _run_schedule(verb, request, call)
        if not verb.makes_job(request):
            value = verb.function(call, request)
            if verb.name in ("promote", "rollback"):
                _publish_decision(call)
            return jsonable(list(value) if isinstance(value, Iterator) else value)
        # The files' tables, the job and its run commit together, so a mistake or a kill leaves nothing behind.
        with database.one_transaction():
            return _run(call, verb.function(call, request)["job_id"], detach=vars(request)["detach"])


def _run_schedule(verb: Verb, request: Any, call: Call) -> Any:
    """With all that a server would do before and after the job."""
    schedules.refresh(call, request.name)
    with call.database.one_transaction():
        value = _run(call, job_id := verb.function(call, request)["job_id"], detach=request.detach)
    notices, error = FollowUps(call.jobs).follow(job_id)
    for notice in notices:
        call.notify(notice)
    courier = Courier(call.jobs)
    courier.send_due()
    courier.wait()
    if error:
        raise status.follow_up_error(job_id, error)
    return value


def _publish_decision(call: Call) -> None:
    for error in FollowUps(call.jobs).publish_outdated():
        call.notify(f"The decision is stored, but not yet published. {error}")


def _run(call: Call, job_id: int, *, detach: bool) -> Any:
    with _compiling_ahead():
        run_job(call.jobs, job_id, watch=call.progress)
    call.jobs.release()
    if detach:
        call.notify("No server owns this database, so the job has already run.")
        return {"job_id": job_id}
    return jsonable(status.result(call, job_id))


@contextmanager
def _loading_ahead() -> Iterator[None]:
    """Load the miner on a second thread, while DuckDB opens the file and reads the rows without holding the GIL.

    It goes in steps, so that a mistake in the request waits for one at most.
    """
    with ThreadPoolExecutor(1) as pool:
        for module in ("numpy", "polars", "numba"):
            pool.submit(import_module, module)
        # Numba sets itself up when the first kernel is called, and every job hashes its rows.
        pool.submit(lambda: row_hashes(pl.DataFrame({"x": [0.0]}), 0))
        try:
            yield
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _compiling_ahead() -> Iterator[None]:
    """Numba compiles on one core. So on a first run, a second process compiles the last stage's kernels meanwhile."""
    with ExitStack() as stack:

        @cache
        def start() -> None:
            if machine.cores() > 1:
                command, quiet = [sys.executable, "-P", "-m", "miner.rules.rehearsal"], subprocess.DEVNULL
                stack.callback(stack.enter_context(subprocess.Popen(command, stdout=quiet, stderr=quiet)).kill)

        with while_compiling(start):
            yield
