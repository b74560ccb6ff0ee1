"""Connections to other databases."""

import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import sqlalchemy as sa

from miner.errors import InputError
from service.system import passwords, stopping

_CONNECT_SECONDS, _LOCK_SECONDS = 10, 30
# A view may have to sort all its rows before it gives the first.
_SILENT_SECONDS = 600
_TICK_SECONDS = 0.1


def engine(url: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except sa.exc.NoSuchModuleError as error:
        raise InputError(
            f"{url.drivername}:// is not a kind of database that SQLAlchemy knows. "
            "Download a file first, or pipe it to -."
        ) from error
    except ImportError as error:
        if url.drivername in ("postgresql", "postgresql+psycopg"):
            raise InputError(
                "PostgreSQL needs a driver. Install it with: pip install 'roughmine[postgresql]'"
            ) from error
        raise InputError(f"{url.drivername}:// needs the Python package {error.name}. Install it with pip.") from error
    except (sa.exc.ArgumentError, ValueError) as error:
        raise InputError(f"The URL is not of the form {url.drivername}://user:password@host:port/database.") from error


def parse(text: str, home: Path, own: Path | None) -> sa.URL:
    """The URL of PostgreSQL, or of a SQLite file from the folder `home`. It cannot be roughmine's `own` file."""
    try:
        url = sa.make_url(text)
    except sa.exc.ArgumentError, ValueError:
        url = None
    if url and url.drivername in ("postgresql", "postgresql+psycopg") and "@" not in f"{url.host}{url.database}":
        return url
    if not (url and url.drivername == "sqlite" and url.database and not (url.host or url.username or url.query)):
        raise InputError(
            f"The URL is not of the form {passwords.URL_FORM} or sqlite:///FILE. "
            "Percent-encode any @ or / in the password."
        )
    require_other(path := home / Path(url.database).expanduser(), own)
    return url.set(database=str(path))


def require_other(path: Path, own: Path | None) -> None:
    """Opening and closing the database's file would drop its lock."""
    if own and path.exists() and path.samefile(own):
        raise InputError("That file is roughmine's own database.")


class Link:
    """A connection that is cut if the other side falls silent, or the verb is stopped. `heard` tells of progress."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection, self.is_silent = connection, False
        self._stop = stopping.current()
        # What follows a verb's own commit can still be cut short.
        self._is_afterwards = self._stop.is_settled
        self.heard()
        sa.event.listen(connection, "before_cursor_execute", self.heard)

    def heard(self, *_: object) -> None:
        self._stop.check()
        self._deadline = time.monotonic() + _SILENT_SECONDS

    @contextmanager
    def watched(self) -> Iterator[None]:
        """The driver has no time limit for an answer, and a frozen server applies none of its own."""
        ended, native = Event(), self.connection.connection.driver_connection
        assert native

        def watch() -> None:
            while not (ended.wait(_TICK_SECONDS) or self.is_silent or self._is_stopped()):
                self.is_silent = time.monotonic() > self._deadline
            if not ended.is_set():
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)

        with socket.socket(fileno=os.dup(native.fileno())) as line:
            (watcher := Thread(target=watch, daemon=True)).start()
            try:
                yield
            finally:
                ended.set()
                watcher.join()

    def _is_stopped(self) -> bool:
        return self._stop.is_asked and (self._is_afterwards or not self._stop.is_settled)


@contextmanager
def linked(url: sa.URL) -> Iterator[Link]:
    """A transaction in PostgreSQL or SQLite that the block may commit. No error repeats a part of the URL."""
    is_sqlite, link = url.drivername == "sqlite", None
    limit = {"timeout": str(_LOCK_SECONDS)} if is_sqlite else {"connect_timeout": str(_CONNECT_SECONDS)}
    made = engine(url.update_query_dict({**limit, **url.query}))
    try:
        with made.connect() as connection:
            link = Link(connection)
            if is_sqlite:
                yield link
                return
            with link.watched():
                connection.exec_driver_sql(f"SET LOCAL TimeZone = 'UTC'; SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'")
                yield link
    except (sa.exc.SQLAlchemyError, made.dialect.loaded_dbapi.Error) as error:
        stopping.current().check()
        if link and link.is_silent:
            raise InputError(f"The database did not answer for {_SILENT_SECONDS:g} seconds.") from None
        raise InputError(_cause(getattr(error, "orig", None) or error, url)) from None


def _cause(error: BaseException, url: sa.URL) -> str:
    text = str(error).strip().partition("\n")[0].rpartition(" failed: ")[2]
    given = (value for values in url.normalized_query.values() for value in values)
    parts = (url.password, url.username, url.host, url.database, *given)
    for part in sorted(filter(None, parts), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "***", text)
    return " ".join(text.split()).rstrip(".") + "."
