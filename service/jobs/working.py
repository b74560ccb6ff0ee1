"""A process that runs a server's jobs, whether Celery tells it of them or `roughmine ui` does."""

import json
import logging
import os
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path

lazy import polars as pl

from miner.errors import InputError
from service import config
from service.errors import LostError, UnreachableError
from service.jobs.version import code_version
from service.system import sidecars
from service.system.connection import Connection
lazy from miner.methods import mine
lazy from service.jobs.protocol import JobStore
lazy from service.jobs.remote_jobs import RemoteJobs
lazy from service.jobs.running import run_job

_LOG = logging.getLogger("roughmine")
# How a worker tells the processes that it spawns where the server is.
_PLACE = "ROUGHMINE_WORKER_PLACE"


def work_for(database: Path, url: str | None, config_file: str | None) -> None:
    """Name the server and the operator's file, for this process and those that it starts."""
    if path := config.read(config_file).path:
        os.environ[config.VARIABLE] = str(path)
    os.environ[_PLACE] = json.dumps([str(database), url])


def server() -> Connection:
    database, url = json.loads(os.environ[_PLACE])
    if not (url := url or sidecars.served_at(Path(database))):
        raise UnreachableError(f"No server owns {database}. Start `roughmine serve`, or pass --url.")
    return Connection.find(url, Path(database))


@cache
def _jobs() -> JobStore:
    _, url = json.loads(os.environ[_PLACE])
    return RemoteJobs(cache(server) if url else server)


def run(job_id: int) -> None:
    try:
        with suppress(LostError):
            run_job(_jobs(), int(job_id), f"{platform.node()}:{os.getpid()}")
    except InputError as error:
        _LOG.warning("job left to the server", extra={"job_id": job_id, "cause": str(error)})
    except Exception as error:
        # After a MemoryError, say, this process might fail every later job. Its parent starts another.
        _LOG.warning("making way for a fresh process", extra={"job_id": job_id, "cause": repr(error)})
        os._exit(1)


def warm_up() -> None:
    """Load the kernels now, so that the first job is as quick as any. The imports register the steps of parts."""
    import service.jobs.running  # noqa: F401

    code_version()
    x = pl.int_range(400, eager=True)
    mine(pl.DataFrame({"x": x / 7, "kind": (x % 3).cast(str), "y": (x > 200) & (x % 3 > 0)}), target="y")
    _LOG.info("worker ready", extra={"worker": f"{platform.node()}:{os.getpid()}"})
