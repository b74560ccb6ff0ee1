"""Who may make which request. This is settled before any of its body is read."""

import asyncio
import hmac
import logging
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from fastapi import HTTPException, Request
from prometheus_client import Histogram
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from miner.errors import InputError
from service.system import tokens as named

_LOG = logging.getLogger("roughmine")
# These hold no data. Every other path needs a token, so a new route is closed until it is listed here.
_OPEN_PATHS = ("/", "/health", "/openapi.json", "/docs", "/favicon.ico")
_OPEN_FOLDERS = ("/static/", "/docs/")
_CHATTY = ("/work", "/wait", "/health", "/metrics", "/jobs")
# A client that stops reading would keep its file on the disk, or its transaction open, for good.
_STALLED_SECONDS = 120
_READ_ONLY = "This token is read-only. Use an editor's, or the server's full token."
_NOT_FULL = "Only the server's full token may manage tokens, or run a worker."
# Nobody's own token can have these names, which hold a space.
_BUILT_IN = (("full token", "full"), ("read token", "read"))


def require_editor(request: Request) -> None:
    if request.state.role not in ("full", "editor"):
        raise HTTPException(403, _READ_ONLY)


def require_full(request: Request) -> None:
    require_editor(request)
    if request.state.role != "full":
        raise HTTPException(403, _NOT_FULL)


class Visit:
    """The secrets of whoever started `ui`. They end with the process, so a browser may keep the `key`.

    Other users can read a browser's command line. So that gets a `ticket`, which is good for one request.
    """

    def __init__(self) -> None:
        self.key, self.ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    def admits(self, given: str) -> bool:
        if hmac.compare_digest(given.encode(), self.ticket.encode()):
            self.ticket = secrets.token_urlsafe(24)
            return True
        return hmac.compare_digest(given.encode(), self.key.encode())


@dataclass
class Gate:
    """ASGI middleware that checks the token, and then logs and times the request."""

    app: ASGIApp
    tokens: tuple[str, str]
    database: Path
    seconds: Histogram
    visit: Visit | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            async with asyncio.timeout(_STALLED_SECONDS):
                await send(message)

        try:
            await (self._refusal(scope) or self.app)(scope, receive, noting)
        finally:
            # The route, and not the path, which may hold a download's key.
            route, seconds = getattr(scope.get("route"), "path", "other"), time.perf_counter() - began
            self.seconds.labels(route, status).observe(seconds)
            if status >= 400 or not route.startswith(_CHATTY):
                facts = {"route": route, "status": status, "role": scope["state"]["role"]}
                facts["user"] = scope["state"]["token_name"]
                _LOG.info("request", extra=facts | {"seconds": round(seconds, 3)})

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers, path = Headers(scope=scope), scope["path"]
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        key = self.visit.key if self.visit and self.visit.admits(given) else None
        name, role = (None, "full") if key else self._holder(given) if given else (None, None)
        scope.setdefault("state", {}).update(token_name=name, role=role, key=key)
        if not (role or path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS)):
            detail = "The token is missing or wrong. Set ROUGHMINE_TOKEN to the text of the server's .token file."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        if path.startswith(("/uploads", "/work")) and role == "read":
            return JSONResponse({"detail": _READ_ONLY}, 403)
        # A worker's calls can store any run, under any name.
        return JSONResponse({"detail": _NOT_FULL}, 403) if path.startswith("/work") and role != "full" else None

    def _holder(self, given: str) -> tuple[str | None, str | None]:
        """A token's name and role. People's own are looked up each time, so that revoking one takes effect at once."""
        for holder, token in zip(_BUILT_IN, self.tokens, strict=True):
            if hmac.compare_digest(given.encode(), token.encode()):
                return holder
        try:
            own = named.find(self.database, given)
        except InputError as error:
            _LOG.error("tokens unreadable", extra={"cause": str(error)})
            own = None
        return (own.name, "editor" if own.role == "editor" else "read") if own else (None, None)
