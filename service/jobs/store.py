"""The `JobStore` of whoever owns the database."""

import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from miner.errors import InputError
from service.errors import LostError
from service.jobs import file_tables, growth, inputs, outcomes, part_folders, rivals, stages
from service.jobs.linked_pins import Plan
from service.jobs.pinning import Pinner
from service.jobs.protocol import Buffer, Described, JobStore, Outcome, Predecessor, Rival
from service.jobs.queue import Queue, ending
from service.linked.locations import Access
from service.settings import ServerSettings
from service.store import sieving
from service.store.database import Database
from service.store.records import FileTable, Job, Json, Part, Pin, State, Work
from service.store.transaction import Transaction
lazy from miner.work import Sieve

# How long a client's request waits for a load to end, before it answers that it must be asked again.
_TURN_SECONDS = 0.5
# What a fault has left behind is cleared up this often, even if no job has ended.
_RELEASE_SECONDS = 10


class Jobs(Queue, JobStore):
    def __init__(self, database: Database, settings: ServerSettings | None = None) -> None:
        super().__init__(database, settings)
        self.pinner = Pinner(self)
        self._release_at = 0.0
        if self.is_served:
            database.catalog.start()
        database.access = lambda: Access(self.config, is_confined=self.is_served)

    def calls(self) -> dict[str, Callable[..., Any]]:
        """What a worker may ask of a server, beside `read`."""
        of_jobs = self.claim, self.heartbeat, self.fail, self.finish, self.describe, self.begin_stage, self.end_stage
        of_parts = self.save_batch, self.offer, self.collect, self.fetch, self.finish_part
        return {call.__name__: call for call in (*of_jobs, self.rival, self.predecessor, self.sieve, *of_parts)}

    def take_over(self) -> None:
        super().take_over()
        self.pinner.resume()

    def cancel(self, job_id: int) -> None:
        super().cancel(job_id)
        self.pinner.stop(job_id)

    def announce(self, work: Work) -> None:
        if isinstance(work, Job):
            self._release_at = 0.0
        super().announce(work)

    def _job(self, job_id: int) -> Job:
        if not (job := self.running(job_id)):
            raise LostError
        return job

    def describe(self, job_id: int, field: str) -> Described:
        with self.database.transaction() as tx:
            pin, job = _pin(tx, job_id, field), self._job(job_id)
            run = growth.earlier_run(tx, job)
            model, grown = (run.model, growth.since(tx, run, job, pin)) if run else (None, None)
            if not pin.plan:
                return Described(pin.n_rows, inputs.read(tx, pin, None, 0, 0), model, grown)
            plan = Plan.from_json(pin.plan)
            types, empty = inputs.linked_columns(tx, plan)
            plan = growth.with_earlier_first(tx, plan, grown.run_id) if grown else plan
            return Described(pin.n_rows, empty, model, grown, plan.as_json(), types)

    def rival(self, job_id: int) -> Rival | None:
        with self.database.transaction() as tx:
            return rivals.find(tx, self._job(job_id), _pin(tx, job_id))

    def predecessor(self, job_id: int) -> Predecessor | None:
        with self.database.transaction() as tx:
            return growth.predecessor(tx, self._job(job_id), _pin(tx, job_id))

    def read(self, job_id: int, field: str, columns: Sequence[str] | None, start: int, stop: int) -> Any:
        with self.database.transaction() as tx:
            return inputs.read(tx, _pin(tx, job_id, field), columns, start, stop)

    def stream(self, job_id: int, field: str, columns: Sequence[str] | None, start: int, stop: int) -> Iterator[Any]:
        """How a server answers `read`."""
        with self.database.transaction() as tx:
            yield from inputs.stream(tx, _pin(tx, job_id, field), columns, start, stop)

    def sieve(self, job_id: int, columns: Sequence[str], sieve: Sieve, start: int, stop: int) -> tuple[Any, Any] | None:
        with self.database.transaction() as tx:
            return sieving.sieved(tx, inputs.rows(_pin(tx, job_id), start, stop), columns, sieve)

    def finish(self, job_id: int, attempt: int, outcome: Outcome) -> None:
        job = self._lease(job_id, attempt).work
        assert isinstance(job, Job)
        if job.kind == part_folders.KIND:
            return part_folders.finish(self, job, outcome)
        with self.database.changing_jobs() as tx:
            result_id = outcomes.reserve_id(tx, job)
        stored = None
        while not stored:
            with self.database.transaction() as tx:
                save = outcomes.prepare(tx, job, _pin(tx, job_id), outcome, result_id)
            with self.holding(job_id, attempt) as (tx, job):
                if stored := save(tx):
                    self.set_state(tx, job, State.DONE, **stored)
        self.announce(job)

    def begin_stage(self, job_id: int, attempt: int, name: str, depends: Json) -> tuple[str, bytes | None]:
        lease, now = self._lease(job_id, attempt), datetime.now(UTC)
        assert isinstance(lease.work, Job)
        with self.database.transaction() as tx:
            stored = stages.find(tx, key := stages.key_of(lease.work, name, depends))
        if stored:
            lease.stages.setdefault(key, stages.Ended(name, key, now, now, reused_from=stored[0]))
        return key, stored[1] if stored else None

    def end_stage(self, job_id: int, attempt: int, name: str, key: str, seconds: float, output: Buffer) -> None:
        now = datetime.now(UTC)
        ended = stages.Ended(name, key, now - timedelta(seconds=seconds), now, stages.compressed(output))
        self._lease(job_id, attempt).stages.setdefault(key, ended)

    def save_batch(self, job_id: int, batch: Buffer) -> str:
        self._spool(job_id, name := secrets.token_hex(8), batch)
        return name

    def offer(self, job_id: int, attempt: int, kind: str, batch: str, indexes: Sequence[int]) -> list[int]:
        query = sa.text("""
            INSERT INTO mining._parts BY NAME
            SELECT nextval('mining._job_ids') AS job_id, :job AS parent_id, :kind AS kind, :batch AS batch, index,
                'queued' AS state, 0 AS attempt, 0 AS progress, now() AS created_at
            FROM unnest(CAST(:indexes AS BIGINT[])) indexes(index) RETURNING *""").columns(*Part.c)
        indexed = sa.bindparam("indexes", list(indexes), sa.ARRAY(sa.BigInteger))
        with self.database.jobs_lock:
            lease = self._lease(job_id, attempt)
            with self.holding(job_id, attempt) as (tx, _):
                parts = Part.fetch(tx, query.bindparams(indexed, job=job_id, kind=kind, batch=batch))
            offered = {part.job_id: part for part in sorted(parts, key=lambda part: part.job_id)}
            lease.parts, lease.saved_parts = lease.parts | offered, lease.saved_parts | offered
        self.has_news.set()
        ids = {part.index: part.job_id for part in parts}
        return [ids[index] for index in indexes]

    def collect(
        self, job_id: int, attempt: int, wanted: Sequence[int], ran: int | None
    ) -> tuple[list[int], int | None]:
        with self.watching(job_id, parts=True) as ended:
            with self.database.jobs_lock:
                lease = self._lease(job_id, attempt)
                if ran:
                    self._end_lease(ran, self._move(lease.parts[ran], **ending(State.DONE)).attempt)
                # Other workers take parts from the front, so taking them from the back spares them stale messages.
                parts, worker = [lease.parts[part] for part in sorted(wanted, reverse=True)], lease.work.worker
                if failed := next((part for part in parts if part.state == State.FAILED), None):
                    raise InputError(failed.error)
                queued = (part.job_id for part in parts if part.state == State.QUEUED)
                claimed = (part for part in queued if self.claim(part, worker, leased=False))
                # If the last reply was lost, the job has a part that it does not know of.
                unheard = (part.job_id for part in parts if (part.state, part.worker) == (State.RUNNING, worker))
                run = next(chain(unheard, claimed), None)
                done = [part.job_id for part in parts if part.state == State.DONE]
            if wanted and not (run or done):
                ended.wait(1)
        return done, run

    def fetch(self, job_id: int, name: str | int) -> bytes:
        return self._spooled(job_id, name).read_bytes()

    def finish_part(self, job_id: int, attempt: int, parent_id: int, output: Buffer) -> None:
        # Every attempt gives the same output, so a late one does no harm here.
        self._spool(parent_id, job_id, output)
        self.end_part(job_id, attempt, State.DONE)

    def release(self, seconds: float = 0) -> bool:
        """Take back the tables of failed jobs, and drop the copies of all that have ended. False if a load is on."""
        if not self.database.tables_lock.acquire(timeout=seconds):
            return False
        try:
            part_folders.tidy(self)
            with self.database.transaction() as tx:
                has_files = bool(FileTable.select(tx))
            # Changing the tables has a server forget what it knows of them.
            with self.database.changing_tables() if has_files else self.database.transaction() as tx:
                if has_files:
                    file_tables.keep_or_take_back(tx)
                inputs.release(tx)
        finally:
            self.database.tables_lock.release()
        return True

    def take_back(self, job_id: int) -> bool:
        """`release` now, if this job has stored files."""
        with self.database.transaction() as tx:
            stored = FileTable.select(tx, job_id=job_id)
        return not stored or self.release(_TURN_SECONDS)

    def tidy(self) -> None:
        """See that each accepted job is being pinned, and clear up after those that have ended."""
        self.pinner.resume()
        self.release_if_due()

    def release_if_due(self) -> None:
        """`release` if a job has ended since the last time, and delete what its parts have spooled."""
        folders = list(self.database.scratch.glob("job-*"))
        if self._release_at > time.monotonic():
            return
        self._release_at = time.monotonic() + _RELEASE_SECONDS
        if not self.release():
            self._release_at = 0.0
        elif folders:
            with self.database.transaction() as tx:
                needed = {f"job-{job_id}" for (job_id,) in tx.sql("SELECT job_id FROM mining._inputs")}
            for folder in folders:
                if folder.name not in needed:
                    shutil.rmtree(folder, ignore_errors=True)

    def _spooled(self, job_id: int, name: str | int) -> Path:
        if not str(name).isalnum():
            raise InputError(f"{name!r} names no batch or part.")
        return self.database.scratch / f"job-{int(job_id)}" / str(name)

    def _spool(self, job_id: int, name: str | int, content: Buffer) -> None:
        path = self._spooled(job_id, name)
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(f".{secrets.token_hex(4)}")
        draft.write_bytes(content)
        draft.replace(path)


def _pin(tx: Transaction, job_id: int, field: str = "source") -> Pin:
    for pin in Pin.select(tx, job_id=job_id, field=field):
        return pin
    raise LostError
