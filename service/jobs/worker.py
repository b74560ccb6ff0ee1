"""`roughmine worker`: a Celery worker that runs the jobs whose ids it is sent."""

import logging
import os
import signal
import time
from pathlib import Path
from threading import Event, Thread

import redis
from celery import shared_task, signals

from miner.errors import InputError
from service import config
from service.errors import FaultError
from service.jobs import broker, working
from service.jobs.version import code_version
from service.settings import WorkerSettings
from service.system import logs, machine

_LOG = logging.getLogger("roughmine")
_WATCH_SECONDS = 5


@shared_task(name=broker.TASK)  # type: ignore[untyped-decorator]
def run(job_id: int) -> None:
    working.run(job_id)


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _log(**_: object) -> None:
    logs.configure([os.environ.get("ROUGHMINE_TOKEN", ""), *config.read().secrets])


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def _warm_up(**_: object) -> None:
    _log()
    working.warm_up()


def work(database: Path, url: str | None, settings: WorkerSettings) -> None:
    working.work_for(database, url, settings.config)
    if settings.check:
        return _check(settings)
    _log()
    cores = machine.cores()
    concurrency = settings.concurrency or cores
    os.environ.setdefault("POLARS_MAX_THREADS", str(max(1, cores // concurrency)))
    queue, refused = _await_queue(), Event()
    Thread(target=_watch, args=[queue, refused], daemon=True).start()
    app = broker.celery_app(settings.broker_url, queue)
    app.conf.imports = [__name__]
    # Where they share a machine, the server's answers come before the mining.
    if hasattr(os, "nice"):
        os.nice(5)
    app.set_current()
    no_chatter = dict.fromkeys(("without_gossip", "without_mingle", "without_heartbeat"), True)
    worker = app.Worker(concurrency=concurrency, quiet=True, redirect_stdouts=False, **no_chatter)
    worker.start()
    if refused.is_set() or worker.exitcode:
        raise SystemExit(1)


def _watch(queue: str, refused: Event) -> None:
    """Stop if the server's token or build changes. Such a worker would idle, or take messages that it cannot run."""
    while not refused.wait(_WATCH_SECONDS):
        try:
            if _await_queue() != queue:
                raise InputError("The server has a new token. Start the worker again.")
        except InputError as error:
            _LOG.error("stopping", extra={"cause": str(error)})
            refused.set()
    os.kill(os.getpid(), signal.SIGTERM)


def _queue() -> str:
    return str(working.server().json("GET", "/work", headers={"Roughmine-Code": code_version()})["queue"])


def _await_queue() -> str:
    told = ""
    while True:
        try:
            return _queue()
        except FaultError as error:
            if str(error) != told:
                _LOG.warning("waiting for the server", extra={"cause": (told := str(error))})
            time.sleep(0.2)


def _check(settings: WorkerSettings) -> None:
    _queue()
    try:
        redis.Redis.from_url(settings.broker_url, socket_timeout=5, socket_connect_timeout=5).ping()
    except redis.RedisError as error:
        raise FaultError(f"Redis does not answer: {error}") from error
    print("The server and Redis answer.")
