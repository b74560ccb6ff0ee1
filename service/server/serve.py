"""`roughmine serve` and `roughmine ui`: take the database, and answer until told to stop."""

import asyncio
import logging
import signal
import socket
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread

import anyio.to_thread
import uvicorn

from miner.errors import InputError
from service.jobs.broker import queue_name
from service.jobs.store import Jobs
from service.server.access import Visit
from service.server.app import build
from service.server.dispatch import Dispatcher
from service.server.own_workers import OwnWorkers
from service.server.spool import Spool
from service.server.upkeep import Upkeep
from service.settings import STAMP, ServerSettings, UiSettings
from service.store.database import Database
from service.store.opening import open_database
from service.system import logs, passwords, scratch, sidecars

_LOG = logging.getLogger("roughmine")
# Each client that waits for a job holds one.
_THREADS = 500


def ui(path: Path, settings: UiSettings, show: Callable[[str], None]) -> None:
    """A server for one person, with workers of its own. `show` gets the link that signs that person in."""
    visit = Visit()

    def invite(url: str) -> None:
        show(f"{url}/#key={visit.key}")
        if settings.browser:
            # A browser in the terminal would block until it is closed.
            Thread(target=webbrowser.open, args=[f"{url}/#key={visit.ticket}"], daemon=True).start()

    serve(path, ServerSettings(port=settings.port, config=settings.config, broker="redis://"), visit, invite)


def serve(
    path: Path, settings: ServerSettings, visit: Visit | None = None, invite: Callable[[str], None] = lambda url: None
) -> None:
    logs.configure(level=(level := logging.WARNING if visit else logging.INFO))
    for flag, name in (("--db", path), ("--snapshot-dir", settings.snapshot_dir), ("--host", settings.host)):
        passwords.refuse(name, flag)
    scratch.clear_abandoned()
    if settings.snapshot_dir:
        Path(settings.snapshot_dir).mkdir(parents=True, exist_ok=True)
    with _listener(settings) as listener:
        # Opening removes a new file if its block fails, and by then the file may hold much.
        with open_database(path, _LOG.warning, write=True, create=True):
            pass
        with open_database(path, _LOG.warning, write=True) as database:
            tokens, spool = sidecars.server_tokens(path), Spool(path)
            database.seal(spool.path)
            jobs, queue = Jobs(database, settings), queue_name(tokens[0])
            logs.configure([*tokens, *jobs.config.secrets], level)
            upkeep = Upkeep(jobs, spool, OwnWorkers(jobs) if visit else Dispatcher(jobs, queue))
            config = uvicorn.Config(
                build(jobs, spool, upkeep, tokens, queue, visit),
                log_config=None,
                access_log=False,
                server_header=False,
                headers=[(STAMP, "1")],
                timeout_keep_alive=75,
                timeout_graceful_shutdown=5,
            )
            # Uvicorn raises the signal again once it has stopped, and the database is yet to be closed.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.default_int_handler)
            with upkeep.running(), suppress(KeyboardInterrupt):
                try:
                    sidecars.write(path, "server", url := _url(listener))
                    _LOG.info("serving", extra={"url": url, "database": str(path), "token_file": f"{path}.token"})
                    invite(url)
                    asyncio.run(_answer(config, listener, database))
                finally:
                    Path(f"{path}.server").unlink(missing_ok=True)
                    sidecars.clear_spool(path)
    _LOG.info("stopped")


async def _answer(config: uvicorn.Config, listener: socket.socket, database: Database) -> None:
    anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
    try:
        await uvicorn.Server(config).serve([listener])
    finally:
        database.interrupt()


def _listener(settings: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        place = f"{settings.host}:{settings.port}"
        raise InputError(f"Cannot listen on {place}: {error.strerror}.\nChoose another --port or --host.") from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
