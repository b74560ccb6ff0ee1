"""Posting stored alerts to their webhooks, until each is taken."""

import logging
from datetime import timedelta
from threading import Thread
from urllib.parse import unquote

import urllib3

from miner.errors import InputError
from service.config import Place
from service.jobs.queue import NOW, Queue
from service.json_values import jsonable
from service.store.records import Alert

_LOG = logging.getLogger("roughmine")
_TIMEOUT_SECONDS = 10
# The pause doubles from a second up to this. Three days outlast a weekend on which nobody mends the receiver.
_LONGEST_PAUSE, _GIVE_UP = 300, timedelta(days=3)


class Courier:
    """Each webhook has a thread while it has alerts due, so that a slow one holds up no other."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._threads: dict[str, Thread] = {}

    def send_due(self) -> None:
        # A thread that ended after the query might have delivered what the query found.
        self._threads = {name: thread for name, thread in self._threads.items() if thread.is_alive()}
        with self._queue.database.transaction() as tx:
            due = Alert.fetch(tx, Alert.table.select().where(Alert.c.next_attempt_at <= NOW).order_by("created_at"))
        for name in {str(alert.webhook) for alert in due} - self._threads.keys():
            own = [alert for alert in due if alert.webhook == name]
            self._threads[name] = Thread(target=self._deliver, args=[name, own], daemon=True)
            self._threads[name].start()

    def wait(self) -> None:
        for thread in self._threads.values():
            thread.join(2 * _TIMEOUT_SECONDS)

    def _deliver(self, name: str, alerts: list[Alert]) -> None:
        for alert in alerts:
            try:
                error = _post(self._queue.config.find("webhooks", name), alert)
            except InputError as unknown:
                error = str(unknown)
            facts = {"webhook": name, "alert_id": alert.alert_id, "cause": error}
            try:
                self._note(alert, error)
            except InputError as fault:
                # The alert is still due, so it is sent again.
                _LOG.warning("alert not recorded", extra=facts | {"cause": str(fault)})
                return
            _LOG.log(logging.WARNING if error else logging.INFO, f"alert {'not ' * bool(error)}delivered", extra=facts)

    def _note(self, alert: Alert, error: str | None) -> None:
        with self._queue.database.changing_jobs() as tx:
            now = tx.now()
            again = now + timedelta(seconds=min(2**alert.attempts, _LONGEST_PAUSE))
            Alert.update(
                tx,
                Alert.c.alert_id == alert.alert_id,
                attempts=alert.attempts + 1,
                error=error,
                delivered_at=None if error else now,
                next_attempt_at=again if error and now < alert.created_at + _GIVE_UP else None,
            )


def _post(place: Place, alert: Alert) -> str | None:
    """Why the alert was not taken. The library's own messages hold the URL, so none is passed on."""
    body = {name: getattr(alert, name) for name in ("alert_id", "event", "schedule", "job_id", "text", "created_at")}
    try:
        login = urllib3.util.parse_url(place.url).auth
        headers = urllib3.make_headers(basic_auth=login and unquote(login), basic_auth_encoding="utf-8")
        headers |= {"Idempotency-Key": alert.alert_id, **place.headers}
        # No redirect is followed, as only the operator says where alerts go.
        with urllib3.PoolManager(retries=False, timeout=_TIMEOUT_SECONDS) as pool:
            sent = jsonable(body | alert.details)
            response = pool.request("POST", place.url, json=sent, headers=headers, preload_content=False)
            response.close()
    except urllib3.exceptions.ReadTimeoutError:
        return f"The webhook did not answer within {_TIMEOUT_SECONDS} seconds."
    except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
        return f"The webhook cannot be reached ({type(error).__name__})."
    return None if 200 <= response.status < 300 else f"The webhook answered with status {response.status}."
