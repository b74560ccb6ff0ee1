"""A route for each verb: `POST /VERB` with the request as JSON."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, TypeAdapter

from miner.errors import InputError
from service.files.sources import DUCKDB_SUFFIXES, from_uploaded_duckdb
from service.jobs.call import Call
from service.jobs.store import Jobs
from service.json_values import jsonable
from service.server.access import require_editor, require_full
from service.server.examples import example
from service.server.spool import Spool, file_name, streamed
from service.server.stops import Stops
from service.verbs import VERBS
from service.verbs.base import Verb

_IN_MEMORY = 1 << 20
REQUEST_BYTES, RESULT_BYTES = 10_000_000, 2_000_000_000


class OptionError(InputError):
    """A request's options are refused."""


class Upload(BaseModel):
    """A file that was sent to `POST /uploads`."""

    upload: str


class Answer(BaseModel):
    result: Any = Field(description="What the command prints with --json.")
    notices: list[str]
    download: str | None = Field(None, description="The path from which to GET the file `out`, once.")


_RESPONSES = {200: {"model": Answer}, 422: {"description": "An option is unknown, absent or wrong."}}


def router(jobs: Jobs, spool: Spool) -> APIRouter:
    routes = APIRouter(tags=["verbs"], max_body_size=REQUEST_BYTES)
    stops = Stops()
    for verb in VERBS.values():
        _add(routes, verb, jobs, spool, stops)

    @routes.post("/stop")
    async def stop(http: Request, key: Annotated[str, Body(embed=True)]) -> dict[str, bool]:
        """Stops the request that has this key in its header Roughmine-Request, unless it has begun to commit."""
        require_editor(http)
        return {"stopped": stops.ask(key)}

    return routes


def _add(routes: APIRouter, verb: Verb, jobs: Jobs, spool: Spool, stops: Stops) -> None:
    async def endpoint(http: Request) -> Response:
        try:
            given = {**(json.loads(await http.body() or "{}") or {})}
        except (ValueError, TypeError, RecursionError) as error:
            raise OptionError("The body must be a JSON object.") from error
        with stops.watching(http) if verb.writes else nullcontext():
            return await run_in_threadpool(perform, http, given)

    def perform(http: Request, given: dict[str, Any]) -> Response:
        notices: list[str] = []
        with ExitStack() as stack:
            if verb.needs_full_token:
                require_full(http)
            call = Call(notify=notices.append, token_name=http.state.token_name)
            call.jobs = jobs
            for field in verb.sources:
                if isinstance(given.get(field), dict) and "upload" in given[field]:
                    require_editor(http)
                    file = call.files[field] = stack.enter_context(spool.uploads.lend(str(given[field]["upload"])))
                    given[field] = file.name
            try:
                request = verb.parse(given)
            except InputError as error:
                raise OptionError(error) from error
            if verb.does_write(request):
                require_editor(http)
            for field, file in call.files.items():
                if file.path.suffix.lower() in DUCKDB_SUFFIXES:
                    table = vars(request).get("source_table")
                    call.files[field] = from_uploaded_duckdb(file, table, stack.enter_context(spool.folder()))
            if not given.get("out"):
                return _answer(verb.function(call, request), notices, {}, spool)
            spool.downloads.make_room()
            call.out = stack.enter_context(spool.folder()) / file_name(vars(request)["out"])
            value = verb.function(call, request)
            kept = call.out.replace(spool.new_folder() / call.out.name)
            download = {"download": f"/downloads/{spool.downloads.put(kept, kept.parent)}"}
            return _answer(value, notices, download, spool)

    described: dict[str, Any] = {"responses": _RESPONSES, "openapi_extra": {"requestBody": _body(verb)}}
    routes.post(verb.path, name=verb.name, description=verb.help, **described)(endpoint)


def _body(verb: Verb) -> dict[str, Any]:
    """What OpenAPI says of a verb's options. `Verb.parse` is what checks them."""
    schema = TypeAdapter(verb.request).json_schema()
    for field in verb.options:
        own = schema["properties"][field.name]
        own = {"anyOf": [own, Upload.model_json_schema()]} if field.name in verb.sources else own
        schema["properties"][field.name] = own | {"description": field.metadata["help"]}
    content = {"application/json": {"schema": schema, "example": example(verb)}}
    return {"required": "required" in schema, "content": content}


def _answer(value: Any, notices: list[str], more: dict[str, str], spool: Spool) -> Response:
    """A verb that yields rows is written out as it goes, so that memory is bounded and an error is still an error."""
    if not isinstance(value, Iterator):
        answer = {"result": jsonable(value), "notices": notices, **more}
        return Response(json.dumps(answer), media_type="application/json")
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=str(spool.path)))
        file.write(b'{"result": [')
        for i, row in enumerate(value):
            file.write(b"," * (i > 0) + json.dumps(jsonable(row)).encode())
            if file.tell() > RESULT_BYTES:
                raise InputError(f"The result is over {RESULT_BYTES // 10**9} GB. Take a `snapshot` and query that.")
        file.write(f'], "notices": {json.dumps(notices)}}}'.encode())
        stack.pop_all()
    return streamed(file, "application/json")
