"""Telling workers of queued jobs. The store is the truth, so whatever Redis loses is sent again."""

import logging
import time
from typing import Any

import redis
from kombu.exceptions import KombuError

from service.jobs import broker
from service.jobs.queue import Queue

_LOG = logging.getLogger("roughmine")
# A worker claims a job within this time of taking its message.
_CLAIM_SECONDS = 1.0


class Dispatcher:
    def __init__(self, jobs: Queue, queue_name: str) -> None:
        self.is_up: bool | None = None
        self._jobs, self._queue_name = jobs, queue_name
        self._app = broker.celery_app(jobs.settings.broker_url, queue_name)
        self._connection: Any = None
        self._sent: dict[tuple[int, int], float] = {}

    def dispatch(self) -> None:
        queued = self._jobs.queued()
        self._sent = {job: self._sent[job] for job in queued if job in self._sent}
        try:
            self._send(queued)
        except (redis.RedisError, KombuError, OSError) as error:
            if self.is_up is not False:
                _LOG.warning("broker down", extra={"cause": str(error)})
            if self._connection:
                self._connection.collect()
            self.is_up, self._connection = False, None
        else:
            if not self.is_up:
                _LOG.info("broker up")
            self.is_up = True

    def close(self) -> None:
        self._app.close()

    def _send(self, queued: list[tuple[int, int]]) -> None:
        self._connection = self._connection or self._app.connection_for_write().ensure_connection(max_retries=0)
        waiting, now = self._connection.default_channel.client.llen(self._queue_name), time.monotonic()
        # Messages leave in order, so if some are missing, they are the oldest jobs'.
        sent = [job for job in queued if job in self._sent]
        lost = [job for job in sent[: max(len(sent) - waiting, 0)] if self._sent[job] < now - _CLAIM_SECONDS]
        for job in (*lost, *(job for job in queued if job not in self._sent)):
            self._app.send_task(broker.TASK, args=[job[0]], connection=self._connection)
            self._sent[job] = now
