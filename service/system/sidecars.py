"""The files beside a database: its lock, and while a server owns it, that server's address and tokens."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from miner.errors import InputError
from service.system import scratch

TOKENS = {"token": "ROUGHMINE_TOKEN", "read-token": "ROUGHMINE_READ_TOKEN"}
HASHES = "token-hashes"


class ServedError(InputError):
    """A server owns the database."""

    def __init__(self, path: Path, url: str) -> None:
        super().__init__(f"The server at {url} owns {path.name}. Stop it first, or name another database with --db.")
        self.url = url


def read(path: Path, kind: str) -> str | None:
    try:
        return Path(f"{path}.{kind}").read_text(encoding="utf-8").strip() or None
    except FileNotFoundError:
        return None
    except PermissionError as error:
        raise InputError(f"Only its owner can read {path}.{kind}. Set ROUGHMINE_TOKEN to a token.") from error


def write(path: Path, kind: str, text: str) -> None:
    """Readers find the whole text or none. Only the owner may read a token."""
    with scratch.folder(path.parent) as folder:
        (folder / kind).write_text(f"{text}\n", encoding="utf-8")
        (folder / kind).chmod(0o600 if kind in (*TOKENS, HASHES) else 0o644)
        (folder / kind).replace(f"{path}.{kind}")


def clear_spool(path: Path) -> None:
    """Remove a server's uploads and downloads. The files of jobs outlast a restart, as their workers do."""
    for entry in Path(f"{path}.spool").glob("*"):
        if not entry.name.startswith("job-"):
            shutil.rmtree(entry, ignore_errors=True)


def server_tokens(path: Path) -> tuple[str, str]:
    """The full and the read-only token: from the environment, else as before, else new."""
    full, reading = (
        os.environ.get(variable, "").strip() or read(path, kind) or secrets.token_urlsafe(32)
        for kind, variable in TOKENS.items()
    )
    if full == reading:
        raise InputError("ROUGHMINE_TOKEN is the read-only token. Unset it, or give the server another.")
    for kind, token in zip(TOKENS, (full, reading), strict=True):
        write(path, kind, token)
    return full, reading


@contextmanager
def owning(path: Path, notify: Callable[[str], None], *, write: bool) -> Iterator[None]:
    """Hold the database's lock. This waits for another command, but not for a server."""
    lock, told = FileLock(f"{path}.lock"), False
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
            # Whoever wrote this address is gone, or it would hold the lock.
            Path(f"{path}.server").unlink(missing_ok=True)
            clear_spool(path)
        except Timeout:
            if url := read(path, "server"):
                raise ServedError(path, url) from None
            if not told:
                notify(f"Waiting for another roughmine command to finish with {path.name}.")
            told = True
            time.sleep(0.05)
        except OSError as error:
            # A database in a read-only folder can still be read, under DuckDB's own lock.
            if write or error.errno not in (errno.EACCES, errno.EROFS):
                raise
            break
    try:
        yield
    finally:
        lock.release()


def served_at(path: Path) -> str | None:
    """The URL of the server that owns the database now, if one does."""
    try:
        if read(path, "server"):
            with owning(path, lambda notice: None, write=False):
                pass
    except ServedError as served:
        return served.url
    return None
