"""Routes that carry bulk: uploads, downloads, and the calls of workers."""

import secrets
import shutil
from collections.abc import AsyncIterator, Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from service.files.sources import LocalFile
from service.jobs import codec
from service.jobs.protocol import Buffer
from service.jobs.store import Jobs
from service.jobs.version import code_version
from service.server.spool import Spool, discard, file_name, streamed
from service.settings import PRIVATE
from service.system import modes

_CHUNK = 1 << 18
_BYTES = "application/octet-stream"
_FILE_BODY = {"requestBody": {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}}


def files(jobs: Jobs, spool: Spool) -> APIRouter:
    routes, most = APIRouter(tags=["files"]), jobs.settings.max_upload_mb

    def require_under_cap(size: int) -> None:
        if size > most * 1_000_000:
            raise HTTPException(413, f"An upload may have {most:,} MB. Split the file, or raise serve --max-upload-mb.")

    @routes.get("/uploads/room")
    def room(size: int) -> None:
        """Refuses a size in bytes that an upload would be refused for."""
        require_under_cap(size)
        if size > shutil.disk_usage(spool.path).free:
            raise HTTPException(507, "The server's disk has no room for the upload. Free some space.")

    @routes.post("/uploads", openapi_extra=_FILE_BODY)
    async def upload(
        request: Request,
        name: Annotated[str, Query(description="The file's name, which tells its format and its table's name.")],
        origin: Annotated[str, Query(description="Names its source, whose table a method may then renew.")] = "",
        version: Annotated[str, Query(description="Differs whenever the source's rows do.")] = "",
        once: Annotated[bool, Query(description="Drop the file even if the request that uses it is refused.")] = False,
    ) -> dict[str, str]:
        """Takes a file as the request's body. The answer stands for it in one verb's `source` or `file`."""
        room(int(request.headers.get("content-length", 0)))
        name, folder, size = file_name(name), spool.new_folder(), 0
        try:
            with (folder / name).open("wb") as file:
                async for chunk in request.stream():
                    require_under_cap(size := size + len(chunk))
                    await run_in_threadpool(file.write, chunk)
        except BaseException:
            discard(folder)
            raise
        uploaded = LocalFile(folder / name, name, origin or secrets.token_hex(8), version or secrets.token_hex(8))
        return {"upload": spool.uploads.put((uploaded, once), folder)}

    @routes.get("/downloads/{key}", response_class=StreamingResponse)
    def download(key: str) -> Response:
        """Gives the file that a verb wrote, once."""
        path = spool.downloads.take(key)
        file = path.open("rb")
        discard(path.parent)
        response = streamed(file, _BYTES)
        if jobs.database.path and modes.withheld(jobs.database.path, None):
            response.headers[PRIVATE] = "1"
        return response

    return routes


def work(jobs: Jobs, queue_name: str) -> APIRouter:
    own_code, calls = code_version(), jobs.calls()

    async def require_same_code(roughmine_code: Annotated[str, Header()] = "") -> None:
        if roughmine_code != own_code:
            raise HTTPException(
                400, "The worker and the server are different builds of roughmine. Install one on both."
            )

    routes = APIRouter(include_in_schema=False, dependencies=[Depends(require_same_code)])

    @routes.get("/work")
    async def greet() -> dict[str, str]:
        return {"queue": queue_name}

    @routes.post("/work/read")
    async def read(request: Request) -> Response:
        messages = jobs.stream(*codec.decode(await request.body())[0])
        # The first comes now, while an error can still be an answer.
        return StreamingResponse(_streamed(await run_in_threadpool(next, messages), messages), media_type=_BYTES)

    @routes.post("/work/{name}")
    async def call(name: str, request: Request) -> Response:
        if name not in calls:
            raise HTTPException(404, f"Workers have no call {name!r}.")
        body = await request.body()

        def answer() -> list[Buffer]:
            arguments, keywords = codec.decode(body)
            return codec.encode(calls[name](*arguments, **keywords))

        # A heartbeat touches only memory, and must not wait for a thread.
        pieces = answer() if name == "heartbeat" else await run_in_threadpool(answer)
        size = sum(map(len, pieces))
        if size <= _CHUNK:
            return Response(b"".join(pieces), media_type=_BYTES)
        return StreamingResponse(_chunks(pieces), headers={"Content-Length": str(size)}, media_type=_BYTES)

    return routes


async def _streamed(message: Any, messages: Iterator[Any]) -> AsyncIterator[memoryview]:
    while message is not None:
        async for chunk in _chunks([memoryview(message).cast("B")]):
            yield chunk
        message = await run_in_threadpool(next, messages, None)


async def _chunks(pieces: list[Buffer]) -> AsyncIterator[memoryview]:
    for piece in pieces:
        for start in range(0, len(piece), _CHUNK):
            yield memoryview(piece)[start : start + _CHUNK]
