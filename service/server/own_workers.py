"""The workers of `roughmine ui`: processes of its own, which hear of jobs through a pipe in place of Redis."""

import logging
import multiprocessing
import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread

from service.jobs import working
from service.jobs.queue import Queue
from service.system import logs

# With a second process, a short job need not wait for a long one. Each takes every core.
_MOST = 2


class _Worker:
    def __init__(self, database: Path, config_file: str | None) -> None:
        # A fork would hang on the locks of Polars' threads.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=[database, config_file, theirs], daemon=True)
        self.process.start()
        theirs.close()
        self.job_id: int | None = None

    def is_idle(self) -> bool:
        """A process asks for each job, so one that is still starting is not idle."""
        return self._pipe.poll()

    def give(self, job_id: int) -> None:
        # The job of a process that has just died is still queued, and goes to the next.
        with suppress(EOFError, OSError):
            self._pipe.recv()
            self._pipe.send(job_id)
            self.job_id = job_id


class OwnWorkers:
    is_up = True

    def __init__(self, jobs: Queue) -> None:
        self._jobs = jobs
        self._workers: list[_Worker] = []

    def dispatch(self) -> None:
        self._workers = [worker for worker in self._workers if worker.process.is_alive()]
        idle = [worker for worker in self._workers if worker.is_idle()]
        taken = [worker.job_id for worker in self._workers if worker not in idle]
        waiting = [job_id for job_id, _ in self._jobs.queued() if job_id not in taken]
        for worker, job_id in zip(idle, waiting, strict=False):
            worker.give(job_id)
        is_short = len(waiting) > len(idle) and None not in taken and len(self._workers) < _MOST
        if is_short or not self._workers:
            assert self._jobs.database.path
            self._workers.append(_Worker(self._jobs.database.path, self._jobs.settings.config))

    def close(self) -> None:
        for worker in self._workers:
            worker.process.kill()
            worker.process.join()


def _work(database: Path, config_file: str | None, pipe: Connection) -> None:
    # Ctrl-C reaches the whole group, and it is for the server to end this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    logs.configure(level=logging.ERROR)
    working.work_for(database, None, config_file)
    working.warm_up()
    with suppress(EOFError, BrokenPipeError):
        while True:
            pipe.send(None)
            working.run(pipe.recv())


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(0)
