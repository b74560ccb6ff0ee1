"""What a server does by itself: it sends and takes back jobs, fires schedules, posts alerts, and tidies up."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import wraps
from itertools import compress
from pathlib import Path
from threading import Event, Thread

from miner.errors import InputError
from service.jobs import schedules
from service.jobs.store import Jobs
from service.jobs.webhooks import Courier
from service.outputs.follow_ups import FollowUps
from service.server.backups import Backups
from service.server.dispatch import Dispatcher
from service.server.own_workers import OwnWorkers
from service.server.spool import Spool
from service.store.space import Space

_LOG = logging.getLogger("roughmine")
_TICK = 0.5
# Whether there may be work for schedules, for the courier and for follow-ups. One statement spares each its own.
_PROSPECTS = """
    SELECT EXISTS (FROM mining._schedules), EXISTS (FROM mining._alerts WHERE next_attempt_at IS NOT NULL),
        EXISTS (FROM mining._jobs WHERE awaits_follow_up) OR EXISTS (FROM mining._schedules WHERE publish NOTNULL)"""


def _when_set(wanted: Event, duty: Callable[[], None]) -> Callable[[], None]:
    @wraps(duty)
    def on_demand() -> None:
        if wanted.wait(_TICK):
            wanted.clear()
            duty()

    return on_demand


class Upkeep:
    """Each duty has a thread, so that a slow one, or a Redis that hangs, holds up no other."""

    def __init__(self, jobs: Jobs, spool: Spool, dispatcher: Dispatcher | OwnWorkers) -> None:
        self.dispatcher = dispatcher
        self._jobs, self._spool = jobs, spool
        self._stopping, self._wanted = Event(), (Event(), Event(), Event())
        database, folder = jobs.database, jobs.settings.snapshot_dir
        assert database.path
        self.backups = Backups(database, spool, Path(folder), jobs.settings.keep_snapshots) if folder else None
        self._space = Space(database, database.path)
        database.after_change = self._space.reclaim

    @contextmanager
    def running(self) -> Iterator[None]:
        self._jobs.pinner.pin_changed_again()
        self._jobs.take_over()
        duties = [(self._dispatch, 0), (self._sweep, _TICK), (self._look, _TICK), (self._tidy, 2), (self._free_room, 2)]
        on_demand = self._fire, Courier(self._jobs).send_due, FollowUps(self._jobs).keep_up
        duties += [(_when_set(wanted, duty), 0) for wanted, duty in zip(self._wanted, on_demand, strict=True)]
        duties += [(self.backups.keep_up, 1)] if self.backups else []
        threads = [Thread(target=self._repeat, args=duty, daemon=True) for duty in duties]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join(10)
            self.dispatcher.close()

    def _repeat(self, duty: Callable[[], None], seconds: float) -> None:
        told, pause = "", 0.0
        while not self._stopping.wait(pause):
            try:
                duty()
                told, pause = "", seconds
            except Exception as error:
                if str(error) != told:
                    facts = {"duty": duty.__name__.strip("_"), "cause": str(error)}
                    _LOG.error("upkeep failed", extra=facts, exc_info=not isinstance(error, InputError | OSError))
                told, pause = str(error), max(seconds, 1)

    def _dispatch(self) -> None:
        self._jobs.has_news.clear()
        self.dispatcher.dispatch()
        self._jobs.has_news.wait(_TICK)

    def _look(self) -> None:
        """All three begin with a schedule, so once there is none of them, only a new schedule brings any."""
        if not self._jobs.may_have_schedules:
            return
        with self._jobs.database.jobs_lock, self._jobs.database.transaction() as tx:
            [prospects] = tx.sql(_PROSPECTS)
            self._jobs.may_have_schedules = any(prospects)
        for wanted in compress(self._wanted, prospects):
            wanted.set()

    def _sweep(self) -> None:
        for job_id in self._jobs.check_leases():
            _LOG.warning("lease expired", extra={"job_id": job_id})

    def _fire(self) -> None:
        for job_id in schedules.fire(self._jobs, datetime.now(UTC)):
            _LOG.info("schedule fired", extra={"job_id": job_id})

    def _tidy(self) -> None:
        if not self._jobs.database.is_sound():
            self._jobs.database.reopen()
            self._jobs.database.keep_gaps()
            self._jobs.take_over()
            _LOG.warning("database reopened")
        self._spool.expire()
        self._jobs.tidy()

    def _free_room(self) -> None:
        # Loads that follow one another never leave the lock free, so this takes its turn among them.
        with self._jobs.database.tables_lock:
            self._jobs.release_if_due()
            self._space.reclaim()
