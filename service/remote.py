"""Having a server perform a verb."""

import platform
import secrets
import shutil
import stat
import time
from concurrent.futures import wait
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import urllib3

from miner.errors import InputError
from miner.options import Options
from service import config
from service.errors import FaultError, UnreachableError
from service.files.sources import LocalFile
from service.jobs.call import Call
from service.json_values import jsonable
from service.options import values_of
from service.settings import PRIVATE, REQUEST_KEY
from service.system import modes, stopping
from service.system.connection import CHUNK, PATIENCE, Connection
from service.system.threads import meanwhile
from service.verbs.base import Verb

_LONELY_SECONDS = 5
# By the state of the broker. The workbench has none, and starts its own workers.
_ADVICE = {"up": "Is `roughmine worker` running, with a process to spare?", "down": "The server cannot reach Redis."}
_POLL_SECONDS = 0.05
# A request that was stopped is given this long to roll back and answer.
_ROLLBACK_SECONDS = 2


class Server(Connection):
    def perform(self, verb: Verb, request: Options, call: Call) -> Any:
        body = jsonable(values_of(request))
        # A URL in a name's place may hold a password, so it is never sent.
        for option, section in config.NAMED_BY.items():
            if body.get(option) is not None:
                config.require_name(section, body[option])
        if call.out:
            body["out"] = _plain(body["out"])
        for field, file in call.files.items():
            call.progress(f"Sending {file.name}", 0)
            body[field] = {"upload": self._upload(file)}
        if verb.name == "wait":
            return self._wait(body["job"], call)
        if verb.sources or call.out:
            call.progress("Waiting for the server", 0)
        value = self._ask(verb.path, body, call, writes=verb.does_write(request))
        if not verb.makes_job(request) or body["detach"]:
            return value
        try:
            return self._wait(value["job_id"], call)
        except BaseException as error:
            # As without a server, a progress callback that raises stops the job.
            if not isinstance(error, InputError):
                with suppress(FaultError):
                    self._cancel(value["job_id"])
            raise

    def _wait(self, job_id: int, call: Call) -> Any:
        began = heard = time.monotonic()
        is_told, stop = False, stopping.current()
        while True:
            try:
                if stop.is_asked and self._cancel(job_id):
                    raise KeyboardInterrupt
                value = self._ask("/wait", {"job": job_id}, call)
            except UnreachableError as error:
                if stop.is_asked or time.monotonic() > heard + PATIENCE:
                    raise UnreachableError(
                        f"{error}\nThe job is safe. Follow it with: roughmine wait {job_id}"
                    ) from error
                call.progress("Waiting for the server to come back", 0)
                time.sleep(0.2)
                continue
            if not (job := value.get("pending")):
                return value
            heard = time.monotonic()
            stage = "Waiting for a worker" if job["state"] == "queued" else job["stage"] or "Starting"
            call.progress(stage, job["progress"])
            if job["state"] == "queued" and not (is_told or job["attempt"]) and heard > began + _LONELY_SECONDS:
                with suppress(FaultError):
                    if advice := _ADVICE.get(self.json("GET", "/health")["broker"]):
                        call.notify(f"No worker has taken job {job_id} yet. {advice}")
                is_told = True

    def _cancel(self, job_id: int) -> bool:
        """Whether the job was still there to be stopped."""
        try:
            self.json("POST", "/cancel", json={"job": job_id})
        except FaultError:
            raise
        except InputError:
            return False
        return True

    def _write(self, path: str, body: Any) -> Any:
        """The answer to a request that changes the database. Ctrl-C ends it only if the server says that it did."""
        key, stop = secrets.token_urlsafe(16), stopping.current()
        stop.settle()
        answer = meanwhile(lambda: self.json("POST", path, json=body, headers={REQUEST_KEY: key}))
        try:
            while not wait([answer], _POLL_SECONDS).done:
                if stop.is_asked and self.json("POST", "/stop", json={"key": key})["stopped"]:
                    if not wait([answer], _ROLLBACK_SECONDS).done:
                        raise KeyboardInterrupt
                    break
            return answer.result()
        except UnreachableError as error:
            if isinstance(error.__cause__, urllib3.exceptions.ConnectTimeoutError) and answer.done():
                raise
            raise UnreachableError(f"{error}\nIt may have stored this. Look before you try again.") from error
        except InputError:
            if stop.is_asked:
                raise KeyboardInterrupt from None
            raise

    def _ask(self, path: str, body: Any, call: Call, *, writes: bool = False) -> Any:
        answer = self._write(path, body) if writes else self.json("POST", path, json=body)
        for notice in answer["notices"]:
            call.notify(notice)
        if call.out and answer.get("download"):
            with self.request("GET", answer["download"]) as response, call.out.open("wb") as file:
                shutil.copyfileobj(response, file, CHUNK)
                if response.headers.get(PRIVATE):
                    modes.narrow(call.out, stat.S_IRWXG | stat.S_IRWXO)
        return answer["result"]

    def _upload(self, file: LocalFile) -> str:
        size = file.path.stat().st_size
        # Files on two machines may share a path.
        origin = file.origin if self._is_local else f"{platform.node()}:{file.origin}"
        described = {"name": _plain(file.name), "origin": origin, "version": file.version, "once": True}
        query = urlencode(described, errors="backslashreplace")
        # A server that refuses an upload may hang up before it is all sent, and its reason would be lost.
        self.json("GET", f"/uploads/room?size={size}")
        with file.path.open("rb") as body:
            return str(
                self.json("POST", f"/uploads?{query}", body=body, headers={"Content-Length": str(size)})["upload"]
            )


def _plain(name: str) -> str:
    """A file's name without what a server would take for a place, or could not spell."""
    return name.replace("\\", "_").encode(errors="replace").decode()
