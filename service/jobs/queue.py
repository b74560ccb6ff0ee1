"""A job's life in the store: queued, claimed, and then done, failed, cancelled or queued again. So too a part's.

Claiming is a compare-and-set that raises `attempt`, and every later write is checked against it. So a worker that was
given up for dead, or a second message about one job, can change nothing.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from threading import Event, Lock
from typing import Any

import sqlalchemy as sa

from service import config
from service.errors import LostError
from service.jobs import stages
from service.jobs.protocol import Claim
from service.jobs.stages import Ended
from service.settings import ServerSettings
from service.store import alerts
from service.store.database import Database
from service.store.records import UNFINISHED, Job, Part, Request, Schedule, Stage, State, Work
from service.store.schema import job_ids
from service.store.transaction import Row, Transaction

NOW = sa.func.now()
IS_UNPINNED = Job.c.digest.is_(None) & Job.c.state.in_(UNFINISHED)
"""A job that was accepted, and cannot be claimed until its rows are pinned."""
# What failed a job, such as a shortage of memory, may pass. The pause doubles with each attempt.
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0
# Workers are told of this many of a job's parts at a time, so no message waits behind thousands.
_PARTS_AHEAD = 16
_QUEUED_PARTS = f"""
    SELECT job_id, attempt FROM mining._parts WHERE state = 'queued'
    QUALIFY row_number() OVER (PARTITION BY parent_id ORDER BY job_id) <= {_PARTS_AHEAD}"""
# Until a job has run for so long, its progress and its stages are only in memory. Most end sooner.
_BRIEF_SECONDS = 2.0


def own_jobs(schedule: str) -> sa.ColumnElement[bool]:
    """The jobs of the schedule that has this name now."""
    after = sa.select(Schedule.c.after_job_id).where(Schedule.c.name == schedule).scalar_subquery()
    return (Job.c.schedule == schedule) & (Job.c.job_id > after)


def schedule_of(tx: Transaction, job: Job) -> Schedule | None:
    """The schedule that fired the job, unless it has been removed or replaced by another since."""
    found = Schedule.select(tx, Schedule.c.after_job_id < job.job_id, name=job.schedule) if job.schedule else []
    return next(iter(found), None)


def add_job(tx: Transaction, kind: str, table: str, request: Request, **origin: Any) -> int:
    values = vars(Job(job_id=0, kind=kind, table_name=table, request=request, created_at=datetime.min, **origin))
    added = Job.table.insert().values(values | {"job_id": job_ids.next_value(), "created_at": NOW})
    return int(tx.execute(added.returning(Job.c.job_id))[0]["job_id"])


@dataclass
class _Lease:
    """Leases are kept in memory and on the monotonic clock, so neither a busy disk nor a clock change ends one.

    `stages` are those that have ended, by their keys, and `saved_stages` how many of them are stored.
    A job `may_have_parts` once it offers some, or if an earlier server has leased it.
    """

    work: Work
    deadline: float
    progress: tuple[str, float] | None = None
    saved: tuple[str, float] | None = None
    stages: dict[str, Ended] = field(default_factory=dict)
    saved_stages: int = 0
    may_have_parts: bool = False
    began: float = field(default_factory=time.monotonic)

    @property
    def attempt(self) -> int:
        return self.work.attempt

    @property
    def is_to_save(self) -> bool:
        has_moved = self.progress != self.saved or len(self.stages) > self.saved_stages
        return has_moved and self.began + _BRIEF_SECONDS < time.monotonic()


class Queue:
    """Without `settings`, there is no server, and jobs run in the owner's own process."""

    def __init__(self, database: Database, settings: ServerSettings | None = None) -> None:
        self.database = database
        self.is_served = settings is not None
        self.settings = settings or ServerSettings(broker="redis://")
        self.has_news, self.may_have_schedules = Event(), True
        self._waiting: set[int] = set()
        self._leases: dict[int, _Lease] = {}
        self._paused_until: dict[int, float] = {}
        self._watch_lock = Lock()
        self._watched: dict[tuple[int, bool], list[Event]] = {}

    @cached_property
    def config(self) -> config.Config:
        """The operator's file. It is read once, and only by a command that needs it."""
        return config.read(self.settings.config)

    def claim(self, job_id: int, worker: str | None, *, leased: bool = True) -> Claim | None:
        """A part that its own parent runs is not `leased`: it ends with the parent."""
        if self._paused_until.get(job_id, 0) > time.monotonic():
            return None
        with self.database.changing_jobs() as tx:
            found: list[Job] | list[Part] = Job.select(tx, ~IS_UNPINNED, job_id=job_id) if leased else []
            # Whole jobs come first, since a job can run its parts by itself.
            if not (found or (leased and self._waiting)):
                found = Part.select(tx, job_id=job_id)
            if not found or found[0].state != State.QUEUED:
                return None
            running: Row = {"state": State.RUNNING, "attempt": found[0].attempt + 1, "worker": worker, "error": None}
            running["started_at"] = datetime.now(UTC)
            work = replace(found[0], **running)
            work.update(tx, work.c.job_id == job_id, **running)
            self._waiting.discard(job_id)
            deadline = time.monotonic() + (self.settings.lease if leased else math.inf)
            self._leases[job_id] = _Lease(work, deadline)
        # Workers have heard of all waiting jobs, but of parts only once no job waits.
        if leased and not self._waiting:
            self.has_news.set()
        return Claim(work, min(self.settings.lease / 4, 0.5), len(self._waiting))

    def heartbeat(self, job_id: int, attempt: int, stage: str, share: float) -> int:
        lease = self._lease(job_id, attempt)
        lease.deadline, lease.progress = time.monotonic() + self.settings.lease, (stage, share)
        return len(self._waiting)

    def _lease(self, job_id: int, attempt: int) -> _Lease:
        lease = self._leases.get(job_id)
        if not lease or lease.attempt != attempt:
            raise LostError
        return lease

    def running(self, job_id: int) -> Job | None:
        """A job that a worker holds, as it was claimed."""
        lease = self._leases.get(job_id)
        return lease.work if lease and isinstance(lease.work, Job) else None

    def with_progress(self, listed: Row) -> Row:
        """A row of `mining.jobs`, with the progress that is not stored yet."""
        lease = self._leases.get(listed["job_id"])
        if lease and lease.progress and (listed["state"], listed["attempt"]) == (State.RUNNING, lease.attempt):
            return listed | dict(zip(("stage", "progress"), lease.progress, strict=True))
        return listed

    def save_stages(self, tx: Transaction, work: Work) -> int:
        """Store the stages that are only in memory, while `holding` the job. Gives how many it then has in all."""
        lease = self._leases.get(work.job_id)
        if not (lease and lease.attempt == work.attempt and isinstance(work, Job)):
            return 0
        ended = list(lease.stages.values())
        stages.save(tx, work, ended[lease.saved_stages :])
        return len(ended)

    @contextmanager
    def holding[Held: Work](self, kind: type[Held], job_id: int, attempt: int) -> Iterator[tuple[Transaction, Held]]:
        """A transaction in which the job or part is still this attempt's."""
        with self.database.changing_jobs() as tx:
            if not (found := kind.select(tx, job_id=job_id, state=State.RUNNING, attempt=attempt)):
                raise LostError
            yield tx, found[0]

    def set_state(self, tx: Transaction, work: Work, state: State, **values: Any) -> None:
        """This cancels what is left of a job's parts. Call `announce` after the commit."""
        if state in (State.DONE, State.QUEUED):
            values |= {"progress": float(state == State.DONE), "stage": values.get("stage")}
        lease = self._leases.get(work.job_id)
        finished_at = None if state in UNFINISHED else NOW
        work.update(tx, work.c.job_id == work.job_id, state=state, finished_at=finished_at, **values)
        if state == State.FAILED and isinstance(work, Job) and (schedule := schedule_of(tx, work)):
            alerts.of_failure(tx, schedule, work.job_id, values["error"])
        if isinstance(work, Job) and work.attempt and (not lease or lease.may_have_parts):
            left = Part.table.update().where(Part.c.parent_id == work.job_id, Part.c.state.in_(UNFINISHED))
            for ended in tx.execute(left.values(state=State.CANCELLED, finished_at=NOW).returning(Part.c.job_id)):
                self._leases.pop(ended["job_id"], None)

    def announce(self, work: Work) -> None:
        """Take back the lease of a job or part that has ended, and wake whoever waits for it."""
        self._end_lease(work.job_id, work.attempt)
        watched = (work.parent_id, True) if isinstance(work, Part) else (work.job_id, False)
        with self._watch_lock:
            for event in self._watched.get(watched, ()):
                event.set()

    def _end_lease(self, job_id: int, attempt: int) -> None:
        if (lease := self._leases.get(job_id)) and lease.attempt == attempt:
            self._leases.pop(job_id, None)

    @contextmanager
    def watching(self, job_id: int, *, parts: bool = False) -> Iterator[Event]:
        """An event that is set when the job ends, or else one of its `parts`."""
        event, key = Event(), (job_id, parts)
        with self._watch_lock:
            self._watched.setdefault(key, []).append(event)
        try:
            yield event
        finally:
            with self._watch_lock:
                self._watched[key].remove(event)
                if not self._watched[key]:
                    del self._watched[key]

    def fail(self, job_id: int, attempt: int, error: str, *, retry: bool) -> None:
        with self.database.transaction() as tx:
            kind = Part if Part.select(tx, job_id=job_id) else Job
        with self.holding(kind, job_id, attempt) as (tx, work):
            self.save_stages(tx, work)
            if retry and attempt < self.settings.max_attempts:
                pause = min(_FIRST_PAUSE * 2 ** min(attempt - 1, 10), _LONGEST_PAUSE)
                self._paused_until[job_id] = time.monotonic() + pause
                self.set_state(tx, work, State.QUEUED, error=f"Attempt {attempt}: {error}")
            else:
                error = f"Gave up after {attempt} attempts. {error}" if retry else error
                self.set_state(tx, work, State.FAILED, error=error)
        self.announce(work)
        self.has_news.set()

    def cancel(self, job_id: int) -> None:
        with self.database.changing_jobs() as tx:
            for job in (found := Job.select(tx, Job.c.state.in_(UNFINISHED), job_id=job_id)):
                self.set_state(tx, job, State.CANCELLED)
        for job in found:
            self.announce(job)

    def take_over(self) -> None:
        """Give a lease to all that was running when the server started. Its worker may well be alive."""
        with self.database.changing_jobs() as tx:
            # The first release stored a stage as it began.
            Stage.update(tx, Stage.c.state.in_(UNFINISHED), state=State.CANCELLED, finished_at=NOW)
            running = *Job.select(tx, ~IS_UNPINNED, state=State.RUNNING), *Part.select(tx, state=State.RUNNING)
            deadline = time.monotonic() + self.settings.lease
            self._leases = {work.job_id: _Lease(work, deadline, may_have_parts=True) for work in running}

    def check_leases(self) -> list[int]:
        """Take back the jobs whose leases have run out, and return them. Save how far the others are."""
        leases = dict(self._leases)
        expired = [job_id for job_id, lease in leases.items() if lease.deadline < time.monotonic()]
        for job_id in expired:
            cause = "The worker stopped answering. It may have run out of memory: see its log."
            try:
                self.fail(job_id, leases[job_id].attempt, cause, retry=True)
            except LostError:
                self._end_lease(job_id, leases[job_id].attempt)
        for lease in leases.values():
            if lease.is_to_save:
                with suppress(LostError):
                    self._save(lease)
        return expired

    def _save(self, lease: _Lease) -> None:
        progress = lease.progress
        # Nobody else may store the stages between the commit and the note of it.
        with self.database.jobs_lock:
            with self.holding(type(lease.work), lease.work.job_id, lease.attempt) as (tx, work):
                if progress:
                    work.update(tx, work.c.job_id == work.job_id, stage=progress[0], progress=progress[1])
                n_stages = self.save_stages(tx, work)
            lease.saved, lease.saved_stages = progress, n_stages

    def queued(self) -> list[tuple[int, int]]:
        """The id and attempt of what workers should take now, oldest first: whole jobs, or else parts."""
        with self.database.transaction() as tx:
            jobs = tx.sql("SELECT job_id, attempt FROM mining._jobs WHERE state = 'queued' AND digest IS NOT NULL")
            parts = [] if any(job_id not in self._paused_until for job_id, _ in jobs) else tx.sql(_QUEUED_PARTS)
        for job_id, until in list(self._paused_until.items()):
            if until <= time.monotonic():
                del self._paused_until[job_id]
        jobs, parts = ([row for row in sorted(rows) if row[0] not in self._paused_until] for rows in (jobs, parts))
        self._waiting = {job_id for job_id, _ in jobs}
        return jobs or parts
