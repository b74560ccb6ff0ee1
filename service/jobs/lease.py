"""A running job's side of its lease."""

from contextlib import suppress
from threading import Event, Thread
from typing import Self

from miner.errors import InputError
from service.errors import LostError
from service.jobs.protocol import Claim, JobStore
lazy from miner.results import Progress


class Lease:
    """Sends heartbeats with the job's progress. Once the job is no longer this worker's, `progress` raises.

    `key` is the job's id and attempt, and `backlog` how many other jobs wait for a worker.
    """

    def __init__(self, store: JobStore, claim: Claim, watch: Progress | None) -> None:
        self.store = store
        self.key = claim.work.job_id, claim.work.attempt
        self.backlog = claim.backlog
        self._seconds = claim.heartbeat_seconds
        self._watch = watch
        self._latest = ("Starting", 0.0)
        self._is_lost = False
        self.ended = Event()

    def __enter__(self) -> Self:
        if self.store.is_served:
            Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.ended.set()

    def progress(self, stage: str, share: float) -> None:
        if self._is_lost:
            raise LostError
        self._latest = stage, max(share, self._latest[1])
        if self._watch:
            self._watch(*self._latest)

    def check(self, stage: str, share: float) -> None:
        """A progress report that leaves the stage as it is."""
        self.progress(*self._latest)

    def _beat(self) -> None:
        try:
            while not self.ended.wait(self._seconds):
                # A server that is away may come back in time.
                with suppress(InputError):
                    self.backlog = self.store.heartbeat(*self.key, *self._latest)
        except LostError:
            self._is_lost = True
