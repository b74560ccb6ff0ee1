"""Taking an accepted job to the point where a worker can claim it, by pinning its rows.

A view or a condition may be slow. So a server gives each job a thread, which holds no lock while it reads. Its
transaction begins before the job's id is given out, so it sees the tables as they were then. A job that first
refreshes its table sees them as they are after that.
"""

import logging
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import replace
from threading import Thread

import duckdb

from miner.errors import InputError
from service.errors import FaultError
from service.jobs import inputs
from service.jobs.queue import IS_UNPINNED, NOW, Queue, own_jobs, schedule_of
from service.jobs.refreshing import Refresh
from service.jobs.requests import select_rows
from service.store import runs, tables
from service.store.records import Job, Pin, State
from service.store.transaction import DatabaseError, Row, Transaction
from service.system import stopping

_LOG = logging.getLogger("roughmine")
# A job waits for a load under way about as long as copying its rows would take, and then copies them.
_WAIT_SECONDS, _ROWS_A_SECOND = 1.0, 1_000_000


class Pinner:
    def __init__(self, queue: Queue) -> None:
        self._queue, self._database = queue, queue.database
        self._active: dict[int, Future[Transaction | None]] = {}
        self._refreshing: dict[int, stopping.Stop] = {}

    def start(self, job_id: int, *, may_refresh: bool = True) -> None:
        """Without a server this does all the work, and raises its errors."""
        begun = Future[Transaction | None]()
        if not self._queue.is_served:
            return self._pin(job_id, begun)
        if (active := self._active.setdefault(job_id, begun)) is begun:
            Thread(target=self._pin_or_fail, args=[job_id, begun, may_refresh], daemon=True).start()
        active.result()

    def active(self) -> set[int]:
        return set(self._active)

    def stop(self, job_id: int) -> None:
        if refreshing := self._refreshing.get(job_id):
            refreshing.ask()
        if (begun := self._active.get(job_id)) and (tx := begun.result()):
            tx.interrupt()

    def resume(self) -> None:
        """Start the jobs that a restart or a fault has cut off, and stop any that has missed its cancellation."""
        active = self.active()
        with self._database.transaction() as tx:
            unpinned = {job.job_id for job in Job.select(tx, IS_UNPINNED)}
        for job_id in active - unpinned:
            self.stop(job_id)
        for job_id in sorted(unpinned - active):
            # It will read today's rows, so it gives up its place among earlier runs.
            with self._database.changing_jobs() as tx:
                self._set_state(tx, job_id, State.QUEUED, reserved_id=None)
            self.start(job_id)

    def fail(self, job_id: int, error: str) -> None:
        with self._database.changing_jobs() as tx:
            job = self._set_state(tx, job_id, State.FAILED, error=error)
        if job:
            self._queue.announce(job)

    def pin_changed_again(self) -> None:
        """Start afresh the jobs whose tables another program has changed since the server last ran."""
        database = self._database
        for job_id in inputs.changed_meanwhile(database):
            with suppress(FaultError), database.changing_tables() as tx:
                [job] = Job.select(tx, job_id=job_id)
                try:
                    request, selections = select_rows(tx, job.kind, job.request, job.table_name)
                    pins = [inputs.pin(tx, job_id, *rows, temporary=False) for rows in selections.items()]
                    inputs.save(tx, pins)
                    again = {"digest": pins[0].digest, "request": request, "reserved_id": None}
                    self._queue.set_state(tx, job, State.QUEUED, **again)
                except InputError as error:
                    tx.restart()
                    cause = f"Its table was changed while the server was stopped. {error}"
                    self._queue.set_state(tx, job, State.FAILED, error=cause)

    def _pin_or_fail(self, job_id: int, begun: Future[Transaction | None], may_refresh: bool) -> None:
        try:
            if may_refresh and self._refresh(job_id, begun):
                begun = self._active[job_id] = Future()
            self._pin(job_id, begun)
        except Exception as error:
            # The job was cancelled, or the server is stopping.
            if isinstance(error, DatabaseError) and error.kind is duckdb.InterruptException:
                return
            _LOG.warning("job failed", extra={"job_id": job_id}, exc_info=not isinstance(error, InputError))
            with suppress(InputError):
                self.fail(job_id, str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")
        finally:
            if not begun.done():
                begun.set_result(None)
            del self._active[job_id]

    def _refresh(self, job_id: int, begun: Future[Transaction | None]) -> bool:
        """Whether the job's schedule has a source. Whoever has started the job does not wait for that."""
        with self._database.transaction() as tx:
            schedule = next((schedule_of(tx, job) for job in Job.select(tx, IS_UNPINNED, job_id=job_id)), None)
        if not (schedule and schedule.refresh):
            return False
        begun.set_result(None)
        with self._database.changing_jobs() as tx:
            self._set_state(tx, job_id, State.RUNNING, stage="Refreshing the table", started_at=NOW)

        def check(tx: Transaction) -> None:
            if not Job.select(tx, IS_UNPINNED, job_id=job_id):
                raise stopping.StoppedError

        notices: list[str] = []
        try:
            with stopping.heeding(self._refreshing.setdefault(job_id, stopping.Stop())):
                Refresh(self._database, self._queue.config, schedule, notices.append, check).run()
        except InputError:
            raise
        except Exception as error:
            # A job's error goes to webhooks, and nobody can tell what this one holds.
            _LOG.exception("refresh failed", extra={"job_id": job_id})
            raise InputError(f"The refresh failed with {type(error).__name__}. The log has the details.") from None
        finally:
            del self._refreshing[job_id]
        with self._database.changing_jobs() as tx:
            Job.update(tx, Job.c.job_id == job_id, notices=notices)
        return True

    def _pin(self, job_id: int, begun: Future[Transaction | None]) -> None:
        database, is_served = self._database, self._queue.is_served
        with ExitStack() as until_committed, database.transaction() as tx:
            found = Job.select(tx, IS_UNPINNED, job_id=job_id)
            begun.set_result(tx)
            if not found:
                return
            [job] = found
            request, selections = select_rows(tx, job.kind, job.request, tables.require(tx, job.table_name))
            job = replace(job, request=request)
            if any(selection.may_be_slow for selection in selections.values()):
                with database.changing_jobs() as brief:
                    self._set_state(brief, job_id, State.RUNNING, stage="Selecting the rows", started_at=NOW)
            last = _last_alike(tx, job) if len(selections) == 1 else None
            if last and last.digest == inputs.digest(tx, selections["source"], limited=is_served):
                values: Row = {"digest": last.digest, "run_id": last.run_id, "analysis_id": last.analysis_id}
                values["stage"] = f"Not run again: the table is unchanged since job {last.job_id}."
                state = State.DONE
            else:
                pins = [inputs.pin(tx, job_id, *rows, temporary=not is_served) for rows in selections.items()]
                if is_served:
                    pins = [self._copied_if_at_risk(tx, pin, until_committed) for pin in pins]
                inputs.save(tx, pins)
                state, values = State.QUEUED, {"digest": pins[0].digest, "started_at": None}
        # What the job rests on may have been pruned meanwhile.
        with database.changing_jobs() as tx:
            if request.run:
                runs.find(tx, request.run)
            if state == State.DONE and _last_alike(tx, job) != last:
                return
            self._set_state(tx, job_id, state, request=request, **values)
        self._queue.announce(job)
        self._queue.has_news.set()

    def _copied_if_at_risk(self, tx: Transaction, pin: Pin, until_committed: ExitStack) -> Pin:
        """Rows may stay in their table only if whoever replaces it next will see that they are pinned."""
        if pin.copy or pin.plan:
            return pin
        table, lock = pin.table_name, self._database.tables_lock
        if lock.acquire(timeout=_WAIT_SECONDS + pin.n_rows / _ROWS_A_SECOND):
            with ExitStack() as locked:
                locked.callback(lock.release)
                if self._is_as_seen(tx, table):
                    until_committed.push(locked.pop_all())
                    return pin
        return replace(pin, copy=inputs.copy_first_rows(tx, table, pin.n_rows))

    def _is_as_seen(self, tx: Transaction, table: str) -> bool:
        if tx.answers is self._database.catalog.answers is not None:
            return True
        with self._database.transaction() as now:
            return _version(now, table) == _version(tx, table)

    def _set_state(self, tx: Transaction, job_id: int, state: State, **values: object) -> Job | None:
        """Gives the job, unless it was cancelled."""
        for job in Job.select(tx, IS_UNPINNED, job_id=job_id):
            self._queue.set_state(tx, job, state, **values)
            return job
        return None


def _last_alike(tx: Transaction, job: Job) -> Job | None:
    """The last job of its schedule that stored a result, if that was asked the same."""
    if not job.schedule:
        return None
    stored = Job.table.select().where(own_jobs(job.schedule), Job.c.result.is_not(None))
    found, asked = Job.fetch(tx, stored.order_by(Job.c.job_id.desc()).limit(1)), (job.kind, job.table_name, job.request)
    return next((last for last in found if (last.kind, last.table_name, last.request) == asked), None)


def _version(tx: Transaction, table: str) -> object:
    """Differs once the table is replaced, altered or dropped."""
    oid = tables.oid(tx, table)
    return oid and (oid, tables.columns(tx, table))
