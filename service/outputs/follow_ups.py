"""What follows a schedule's job: scoring new rows, and publishing.

The store tells what is still to do, and each step can be repeated. So a crash neither loses nor doubles one.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from threading import Lock, Thread

from miner.errors import InputError
from service.jobs.queue import Queue, schedule_of
from service.outputs import publishing, scoring
from service.store import alerts
from service.store.records import UNFINISHED, Job, Publication, Schedule, State
from service.store.transaction import Transaction

_LOG = logging.getLogger("roughmine")
# After a failure, the pause doubles from a second up to this.
_LONGEST_PAUSE = 300
# Differs once a job of a schedule that publishes there has ended, or any name has another live run by a decision.
_STAMPS = """
    SELECT publish, concat_ws(' ', max(job_id), (SELECT max(promotion_id) FROM mining._promotions), count(job_id))
    FROM mining._schedules LEFT JOIN mining._jobs ON schedule = name AND finished_at IS NOT NULL
    WHERE publish IS NOT NULL GROUP BY publish"""


class FollowUps:
    def __init__(self, queue: Queue) -> None:
        self._queue, self._database = queue, queue.database
        self._threads: dict[int | str, Thread] = {}
        self._locks = defaultdict[str, Lock](Lock)
        self._retries: dict[str, tuple[int, float]] = {}

    def keep_up(self) -> None:
        """Start what is due. Each job and each target has a thread, so that a slow one holds up no other."""
        self._threads = {key: thread for key, thread in self._threads.items() if thread.is_alive()}
        with self._database.transaction() as tx:
            jobs, targets = Job.select(tx, Job.c.state.not_in(UNFINISHED), awaits_follow_up=True), _outdated(tx)
        for job in jobs:
            self._start(job.job_id, self.follow, job.job_id)
        for target in targets:
            if self._retries.get(target, (0, 0))[1] <= time.monotonic():
                self._start(target, self._publish, target)

    def follow(self, job_id: int) -> tuple[list[str], str | None]:
        """Make one attempt at what follows the job. Gives the notices and the error, which the job keeps too."""
        with self._database.transaction() as tx:
            if not (found := Job.select(tx, job_id=job_id, awaits_follow_up=True)):
                return [], None
            job = found[0]
            schedule = schedule_of(tx, job) if job.state != State.CANCELLED else None
        notices, unscored, unpublished = list[str](), None, None
        if schedule and schedule.score_into:
            unscored = _attempt(lambda: notices.extend(scoring.score(self._database, schedule)))
        if schedule and schedule.publish and not (unpublished := self._publish(schedule.publish)):
            notices.append(f"Published to target {schedule.publish!r}.")
        error = unscored or unpublished
        with self._database.changing_jobs() as tx:
            values = {"notices": [*(job.notices or ()), *notices], "follow_up_error": error}
            Job.update(tx, Job.c.job_id == job_id, awaits_follow_up=False, **values)
            if schedule and unscored:
                alerts.of_follow_up(tx, schedule, "score_failed", job_id, unscored)
        self._queue.announce(job)
        return notices, error

    def publish_outdated(self) -> list[str]:
        """Make one attempt at each target that is behind, and give the errors."""
        with self._database.transaction() as tx:
            targets = _outdated(tx)
        return list(filter(None, map(self._publish, targets)))

    def _start(self, key: int | str, step: Callable[..., object], *arguments: object) -> None:
        if key not in self._threads:
            self._threads[key] = Thread(target=_attempt, args=[lambda: step(*arguments)], daemon=True)
            self._threads[key].start()

    def _publish(self, target: str) -> str | None:
        with self._locks[target]:
            with self._database.transaction() as tx:
                if (stamp := _outdated(tx).get(target)) is None:
                    return None
            error = _attempt(lambda: publishing.publish(self._queue, target, _LOG.info, only_changes=True))
            failures = self._retries.get(target, (0, 0))[0]
            self._retries[target] = (failures + 1, time.monotonic() + min(2**failures, _LONGEST_PAUSE))
            with self._database.changing_jobs() as tx:
                _note(tx, target, stamp, error)
            if not error:
                del self._retries[target]
                _LOG.info("published", extra={"target": target})
            return error


def _outdated(tx: Transaction) -> dict[str, str]:
    """The targets that are behind, each with the stamp that it should have."""
    published = {each.target: each.stamp for each in Publication.select(tx)}
    return {target: stamp for target, stamp in tx.sql(_STAMPS) if published.get(target) != stamp}


def _note(tx: Transaction, target: str, stamp: str, error: str | None) -> None:
    """A target that keeps failing raises one alert, and not one for each attempt."""
    [last] = Publication.select(tx, target=target) or [Publication(target=target)]
    for schedule in Schedule.select(tx, publish=target) if error and not last.error else ():
        alerts.of_follow_up(tx, schedule, "publish_failed", None, str(error))
    Publication.delete(tx, target=target)
    stamped, when = (last.stamp, last.published_at) if error else (stamp, tx.now())
    Publication(target=target, stamp=stamped, published_at=when, error=error).insert(tx)


def _attempt(step: Callable[[], object]) -> str | None:
    """Why the step failed. Nobody can tell what an unforeseen error holds, so only the log has its words."""
    try:
        step()
    except InputError as error:
        _LOG.info("follow-up failed", extra={"cause": str(error)})
        return str(error)
    except Exception as error:
        _LOG.exception("follow-up failed")
        return f"{type(error).__name__}. The log has the details."
    return None
