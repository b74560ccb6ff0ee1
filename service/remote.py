"""A server, as clients and workers reach it."""

import json
import os
import platform
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

import urllib3

from miner.errors import InputError
from miner.options import Options
from service import sidecars
from service.call import Call
from service.errors import FaultError, LostError, UnreachableError
from service.files.sources import LocalFile
from service.json_values import jsonable
from service.settings import STAMP
from service.verbs.base import Verb, values_of

# A server that restarts is back within this time.
PATIENCE = 60
_CHUNK = 1 << 20
_LONELY_SECONDS = 5
_PROBE_TIMES = ("TCP_KEEPIDLE", "TCP_KEEPINTVL")
_PROMPT_PATHS = ("/wait", "/work", "/work/heartbeat", "/uploads/room")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@cache
def _pool(_process: int) -> urllib3.PoolManager:
    """No request is sent twice or redirected: it may have been carried out, and it holds the token."""
    # A load may take any time to answer, so only probes can tell that its server's host is gone.
    probes = [(socket.IPPROTO_TCP, getattr(socket, name), 15) for name in _PROBE_TIMES if hasattr(socket, name)]
    options = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1), *probes]
    return urllib3.PoolManager(maxsize=16, retries=False, blocksize=_CHUNK, socket_options=options)


class Server:
    def __init__(self, url: str, token: str, *, is_local: bool) -> None:
        self.url = url.rstrip("/")
        self._token = token
        self._is_local = is_local

    @classmethod
    def find(cls, url: str, database: Path, token: str | None = None) -> Self:
        """The token beside a database goes only to the server that owns it."""
        try:
            parts, own = urlsplit(url), urlsplit(sidecars.served_at(database) or "")
            is_local = parts.hostname in (*_LOOPBACK, own.hostname) and bool(own.port) and parts.port == own.port
        except ValueError as error:
            raise InputError(f"The server's URL is not valid: {error}.") from error
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise InputError("A server's URL starts with http:// or https://, and has no user name or password.")
        token = token or os.environ.get("ROUGHMINE_TOKEN") or (sidecars.read(database, "token") if is_local else None)
        if not (token and token.isascii() and token.strip().isprintable()):
            raise InputError(f"The server at {url} needs a token. Set ROUGHMINE_TOKEN to the text of its .token file.")
        return cls(url, token.strip(), is_local=is_local)

    def perform(self, verb: Verb, request: Options, call: Call) -> Any:
        body = jsonable(values_of(request) | (values_of(call.reading) if verb.sources else {}))
        if call.out:
            body["out"] = _plain(body["out"])
        for field, file in call.files.items():
            call.progress(f"Sending {file.name}", 0)
            body[field] = {"upload": self._upload(file)}
        if verb.name == "wait":
            return self._wait(body["job"], call)
        if verb.sources or call.out:
            call.progress("Waiting for the server", 0)
        value = self._ask(verb.path, body, call)
        if not verb.is_job or body["detach"]:
            return value
        try:
            return self._wait(value["job_id"], call)
        except BaseException as error:
            # As without a server, Ctrl-C stops the job, and so does a progress callback that raises.
            if not isinstance(error, InputError):
                with suppress(InputError):
                    self._ask("/cancel", {"job": value["job_id"]}, call)
            raise

    def _wait(self, job_id: int, call: Call) -> Any:
        began = heard = time.monotonic()
        is_told = False
        while True:
            try:
                value = self._ask("/wait", {"job": job_id}, call)
            except UnreachableError as error:
                if time.monotonic() > heard + PATIENCE:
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
            if not (is_told or job["attempt"]) and heard > began + _LONELY_SECONDS:
                call.notify(f"No worker has taken job {job_id} yet. Are Redis and `roughmine worker` running?")
                is_told = True

    def _ask(self, path: str, body: Any, call: Call) -> Any:
        answer = self.json("POST", path, json=body)
        for notice in answer["notices"]:
            call.notify(notice)
        if call.out and answer.get("download"):
            with self.request("GET", answer["download"]) as response, call.out.open("wb") as file:
                shutil.copyfileobj(response, file, _CHUNK)
        return answer["result"]

    def _upload(self, file: LocalFile) -> str:
        size = file.path.stat().st_size
        # Files on two machines may share a path.
        origin = file.origin if self._is_local else f"{platform.node()}:{file.origin}"
        query = urlencode(
            {"name": _plain(file.name), "origin": origin, "version": file.version}, errors="backslashreplace"
        )
        # A server that refuses an upload may hang up before it is all sent, and its reason would be lost.
        self.json("GET", f"/uploads/room?size={size}")
        with file.path.open("rb") as body:
            return str(
                self.json("POST", f"/uploads?{query}", body=body, headers={"Content-Length": str(size)})["upload"]
            )

    def json(self, method: str, path: str, **content: Any) -> Any:
        with self.request(method, path, **content) as response:
            return json.loads(response.read())

    @contextmanager
    def request(self, method: str, path: str, **content: Any) -> Iterator[urllib3.BaseHTTPResponse]:
        """A response that succeeded, to be read within the block."""
        headers = {"Authorization": f"Bearer {self._token}", **content.pop("headers", {})}
        content["timeout"] = urllib3.Timeout(connect=10, read=20 if path.partition("?")[0] in _PROMPT_PATHS else None)
        try:
            response = _pool(os.getpid()).request(
                method, self.url + path, headers=headers, preload_content=False, redirect=False, **content
            )
            try:
                if response.status != 200 or not response.headers.get(STAMP):
                    raise self._refusal(response)
                yield response
                response.drain_conn()
            except BaseException:
                response.close()
                raise
            finally:
                response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            cause = error.__cause__ or error.__context__ or error
            raise UnreachableError(f"The server at {self.url} does not answer: {cause}. Is it running?") from error

    def _refusal(self, response: urllib3.BaseHTTPResponse) -> Exception:
        if response.status in (502, 503, 504):
            return UnreachableError(f"The server at {self.url} is not available (status {response.status}).")
        if response.status == 404 or not response.headers.get(STAMP):
            return InputError(f"What answers at {self.url} is not a roughmine server (status {response.status}).")
        if response.status == 409:
            return LostError()
        text = response.read().decode(errors="replace")
        is_json = response.headers.get("Content-Type") == "application/json"
        message = str(json.loads(text)["detail"]) if is_json else f"The server answered: {text}. See its log."
        return FaultError(message) if response.status >= 500 else InputError(message)


def _plain(name: str) -> str:
    """A file's name without what a server would take for a place, or could not spell."""
    return name.replace("\\", "_").encode(errors="replace").decode()
