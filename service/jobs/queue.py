"""A job's life in the store: queued, claimed, and then done, failed, cancelled or queued again.

A part's life is the same, but in memory. The store only follows it, as a part that a restart forgets is run again.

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
from itertools import islice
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
# A running job's progress, stages and parts are stored this often. Most jobs end sooner.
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


def _running(worker: str | None) -> Row:
    return {"state": State.RUNNING, "worker": worker, "started_at": datetime.now(UTC), "error": None}


def ending(state: State, **values: Any) -> Row:
    """The values of a job or part that has left its worker, or has yet to meet one."""
    if state in (State.DONE, State.QUEUED):
        values = {"progress": float(state == State.DONE), "stage": None} | values
    return values | {"state": state, "finished_at": None if state in UNFINISHED else datetime.now(UTC)}


@dataclass
class _Lease:
    """Leases are kept in memory and on the monotonic clock, so neither a busy disk nor a clock change ends one.

    `stages` are those that have ended, by their keys, and `saved_stages` how many of them are stored.
    `parts` are those that a job has offered, by their ids, and `saved_parts` the same as they are stored.
    """

    work: Work
    deadline: float
    progress: tuple[str, float] | None = None
    saved: tuple[str, float] | None = None
    stages: dict[str, Ended] = field(default_factory=dict)
    saved_stages: int = 0
    parts: dict[int, Part] = field(default_factory=dict)
    saved_parts: dict[int, Part] = field(default_factory=dict)
    saved_at: float = field(default_factory=time.monotonic)

    @property
    def attempt(self) -> int:
        return self.work.attempt

    @property
    def has_moved(self) -> bool:
        has_news = (self.progress, len(self.stages), self.parts) != (self.saved, self.saved_stages, self.saved_parts)
        return has_news and isinstance(self.work, Job)


class Queue:
    """Without `settings`, there is no server, and jobs run in the owner's own process."""

    def __init__(self, database: Database, settings: ServerSettings | None = None) -> None:
        self.database = database
        self.is_served = settings is not None
        self.settings = settings or ServerSettings(broker="redis://")
        self.has_news, self.may_have_schedules = Event(), True
        # The attempt of each job that can be claimed. None once the store must be asked again.
        self._queued: dict[int, int] | None = None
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
        with self.database.jobs_lock:
            if self._paused_until.get(job_id, 0) > time.monotonic():
                return None
            work: Job | Part
            if not (part := self._part(job_id)):
                with self.database.changing_jobs() as tx:
                    running = _running(worker) | {"attempt": Job.c.attempt + 1}
                    claimed = Job.table.update().filter_by(job_id=job_id, state=State.QUEUED).where(~IS_UNPINNED)
                    if not (found := Job.fetch(tx, claimed.values(running).returning(Job.table))):
                        return None
                [work] = found
                self._waiting.discard(job_id)
                (self._queued or {}).pop(job_id, None)
            # Whole jobs come first, since a job can run its parts by itself.
            elif part.state != State.QUEUED or (leased and self._waiting):
                return None
            else:
                work = self._move(part, attempt=part.attempt + 1, **_running(worker))
            self._leases[job_id] = _Lease(work, time.monotonic() + (self.settings.lease if leased else math.inf))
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

    def _part(self, job_id: int) -> Part | None:
        return next((lease.parts[job_id] for lease in list(self._leases.values()) if job_id in lease.parts), None)

    def _move(self, part: Part, **values: Any) -> Part:
        """Hold the lock of jobs for this."""
        part = replace(part, **values)
        if parent := self._leases.get(part.parent_id):
            parent.parts[part.job_id] = part
        return part

    def end_part(self, job_id: int, attempt: int, state: State, **values: Any) -> None:
        with self.database.jobs_lock:
            if not (part := self._part(job_id)) or (part.state, part.attempt) != (State.RUNNING, attempt):
                raise LostError
            self.announce(self._move(part, **ending(state, **values)))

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

    def _save_held(self, tx: Transaction, job: Job, lease: _Lease) -> int:
        """Store the stages and parts that are only in memory. Gives how many stages the job then has in all."""
        ended = list(lease.stages.values())
        stages.save(tx, job, ended[lease.saved_stages :])
        if moved := [vars(part) for part_id, part in lease.parts.items() if part != lease.saved_parts[part_id]]:
            tx.execute(Part.table.insert().prefix_with("OR REPLACE").values(moved))
        return len(ended)

    @contextmanager
    def holding(self, job_id: int, attempt: int) -> Iterator[tuple[Transaction, Job]]:
        """A transaction in which the job is still this attempt's."""
        with self.database.changing_jobs() as tx:
            if not (found := Job.select(tx, job_id=job_id, state=State.RUNNING, attempt=attempt)):
                raise LostError
            yield tx, found[0]

    def set_state(self, tx: Transaction, work: Job, state: State, **values: Any) -> None:
        """This stores the job's stages, and cancels what is left of its parts. Call `announce` after the commit."""
        lease = self._leases.get(work.job_id)
        if lease and (work.state, work.attempt) == (State.RUNNING, lease.attempt):
            self._save_held(tx, work, lease)
        if State.QUEUED in (state, work.state):
            self.note_queued()
        Job.update(tx, Job.c.job_id == work.job_id, **ending(state, **values))
        if state == State.FAILED and (schedule := schedule_of(tx, work)):
            alerts.of_failure(tx, schedule, work.job_id, values["error"])
        if work.attempt and (not lease or lease.parts):
            left = Part.c.parent_id == work.job_id, Part.c.state.in_(UNFINISHED)
            Part.update(tx, *left, state=State.CANCELLED, finished_at=NOW)

    def note_queued(self) -> None:
        """Call this in the transaction that adds a job to those which can be claimed, or takes one away."""
        self._queued = None

    def announce(self, work: Work) -> None:
        """Take back the lease of a job or part that has ended, and wake whoever waits for it."""
        self._end_lease(work.job_id, work.attempt)
        watched = (work.parent_id, True) if isinstance(work, Part) else (work.job_id, False)
        with self._watch_lock:
            for event in self._watched.get(watched, ()):
                event.set()

    def _end_lease(self, job_id: int, attempt: int) -> None:
        if (lease := self._leases.get(job_id)) and lease.attempt == attempt:
            for ended in (job_id, *lease.parts):
                self._leases.pop(ended, None)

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
        if retry and attempt < self.settings.max_attempts:
            state, error = State.QUEUED, f"Attempt {attempt}: {error}"
        else:
            state, error = State.FAILED, f"Gave up after {attempt} attempts. {error}" if retry else error
        with self.database.jobs_lock:
            if self._part(job_id):
                self.end_part(job_id, attempt, state, error=error)
            else:
                with self.holding(job_id, attempt) as (tx, job):
                    self.set_state(tx, job, state, error=error)
                self.announce(job)
            if state == State.QUEUED:
                pause = min(_FIRST_PAUSE * 2 ** min(attempt - 1, 10), _LONGEST_PAUSE)
                self._paused_until[job_id] = time.monotonic() + pause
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
            deadline, leases = time.monotonic() + self.settings.lease, {}
            for job in Job.select(tx, ~IS_UNPINNED, state=State.RUNNING):
                found = sorted(Part.select(tx, parent_id=job.job_id), key=lambda part: part.job_id)
                parts = {part.job_id: part for part in found}
                leases[job.job_id] = _Lease(job, deadline, parts=parts, saved_parts=dict(parts))
                leases |= {part.job_id: _Lease(part, deadline) for part in found if part.state == State.RUNNING}
            self._leases = leases
            self.note_queued()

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
        for job_id, lease in leases.items():
            if lease.saved_at + _BRIEF_SECONDS < time.monotonic():
                self.save(job_id)
        return expired

    def save(self, job_id: int) -> None:
        """Store how far a running job is."""
        # Nobody else may store the stages between the commit and the note of it.
        with self.database.jobs_lock, suppress(LostError):
            if not ((lease := self._leases.get(job_id)) and lease.has_moved):
                return
            progress = lease.progress
            with self.holding(job_id, lease.attempt) as (tx, job):
                if progress:
                    Job.update(tx, Job.c.job_id == job_id, stage=progress[0], progress=progress[1])
                n_stages = self._save_held(tx, job, lease)
            lease.saved, lease.saved_stages, lease.saved_parts = progress, n_stages, dict(lease.parts)
            lease.saved_at = time.monotonic()

    def queued(self) -> list[tuple[int, int]]:
        """The id and attempt of what workers should take now, oldest first: whole jobs, or else parts."""
        with self.database.jobs_lock:
            if self._queued is None:
                with self.database.transaction() as tx:
                    query = "SELECT job_id, attempt FROM mining._jobs WHERE state = 'queued' AND digest IS NOT NULL"
                    self._queued = dict(tx.sql(query))
            self._paused_until = {key: until for key, until in self._paused_until.items() if until > time.monotonic()}
            jobs = sorted(job for job in self._queued.items() if job[0] not in self._paused_until)
            self._waiting = {job_id for job_id, _ in jobs}
            return jobs or sorted(part for lease in list(self._leases.values()) for part in self._next_parts(lease))

    def _next_parts(self, lease: _Lease) -> Iterator[tuple[int, int]]:
        queued = ((part.job_id, part.attempt) for part in lease.parts.values() if part.state == State.QUEUED)
        return islice((part for part in queued if part[0] not in self._paused_until), _PARTS_AHEAD)
