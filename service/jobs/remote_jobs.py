"""The `JobStore` of a worker, which reaches the database's owner over HTTP."""

import logging
import time
from collections.abc import Callable
from typing import Any, Concatenate

import pyarrow as pa
from urllib3 import BaseHTTPResponse

from service.errors import FaultError
from service.jobs import codec
from service.jobs.protocol import JobStore
from service.jobs.version import code_version
from service.system.connection import PATIENCE, Connection

_LOG = logging.getLogger("roughmine")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2


def _value(response: BaseHTTPResponse) -> Any:
    return codec.decode(response.read())


def _rows(response: BaseHTTPResponse) -> Any:
    # The buffer has the batches land in Arrow's own memory, which is used again for the next shard.
    return pa.ipc.open_stream(pa.input_stream(pa.PythonFile(response, "r"), buffer_size=1 << 16)).read_all()


def _posted[**Arguments, Result](
    method: Callable[Concatenate[JobStore, Arguments], Result], answer: Callable[[BaseHTTPResponse], Result] = _value
) -> Callable[Concatenate[RemoteJobs, Arguments], Result]:
    """A method of the same signature, which has the server carry it out."""
    return lambda jobs, /, *arguments, **keywords: jobs.post(method.__name__, (arguments, keywords), answer)


class RemoteJobs:
    is_served = True

    claim = _posted(JobStore.claim)
    heartbeat = _posted(JobStore.heartbeat)
    fail = _posted(JobStore.fail)
    finish = _posted(JobStore.finish)
    describe = _posted(JobStore.describe)
    rival = _posted(JobStore.rival)
    predecessor = _posted(JobStore.predecessor)
    read = _posted(JobStore.read, _rows)
    sieve = _posted(JobStore.sieve)
    begin_stage = _posted(JobStore.begin_stage)
    end_stage = _posted(JobStore.end_stage)
    save_batch = _posted(JobStore.save_batch)
    offer = _posted(JobStore.offer)
    collect = _posted(JobStore.collect)
    fetch = _posted(JobStore.fetch)
    finish_part = _posted(JobStore.finish_part)

    def __init__(self, find_server: Callable[[], Connection]) -> None:
        self._find_server = find_server
        self._server: Connection | None = None

    def post[Result](self, name: str, content: object, answer: Callable[[BaseHTTPResponse], Result]) -> Result:
        """A call is repeated while the server is away or its disk is full, as each is harmless the second time."""
        pieces, deadline, pause = codec.encode(content), time.monotonic() + PATIENCE, _FIRST_PAUSE
        headers = {"Content-Length": str(sum(map(len, pieces))), "Roughmine-Code": code_version()}
        while True:
            try:
                server = self._server = self._server or self._find_server()
                with server.request("POST", f"/work/{name}", body=pieces, headers=headers) as response:
                    return answer(response)
            except FaultError as error:
                if time.monotonic() > deadline:
                    raise
                if pause == _FIRST_PAUSE:
                    _LOG.warning("trying again", extra={"call": name, "cause": str(error)})
                # A server may come back on another port.
                self._server = None
                time.sleep(pause)
                pause = min(1.5 * pause, _LONGEST_PAUSE)
