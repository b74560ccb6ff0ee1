"""Whatever a user names as a source, as one local file. This runs on the client, and imports little for a plain file.

A server opens no URL, glob or database that a request names, but only those of its operator's file.
"""

import glob
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

lazy import sqlalchemy as sa

from miner.errors import InputError
from service.files.options import FileOptions
from service.system import passwords, scratch
lazy from service.files import apart, gathering

DUCKDB_SUFFIXES = (".duckdb", ".ddb", ".db")
_URL = re.compile(r"[a-zA-Z][\w+]+://")


@dataclass(frozen=True)
class LocalFile:
    path: Path
    name: str
    """For messages and the default table name. Its suffix tells the format, and `path` ends in it."""
    origin: str
    """Which source this is, without any password. For a plain file, its absolute path."""
    version: str
    """Differs whenever the source's rows could differ."""
    made_from: tuple[Path, ...] = ()
    """The user's own files that hold these rows."""


def is_external(source: Any) -> bool:
    """Whether the source is anything but a name, which can only be that of a stored table."""
    if not isinstance(source, str):
        return True
    if source == "-" or _URL.match(source) or _is_file(source) or matches(source):
        return True
    passwords.refuse(source, "The source")
    return False


@contextmanager
def as_file(source: Any, options: FileOptions) -> Iterator[LocalFile]:
    """The source itself if it is a plain file, and otherwise a temporary file with its rows."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if os.path.isfile(path) and path.suffix.lower() not in DUCKDB_SUFFIXES:  # noqa: PTH113
            if options.source_table is not None:
                raise InputError(f"--source-table is for databases, and {path.name} is none. A sheet takes --sheet.")
            yield LocalFile(path, path.name, str(path.resolve()), version_of([path]), (path,))
            return
    with scratch.folder() as folder:
        yield _made(source, options, folder)


def from_uploaded_duckdb(file: LocalFile, table: str | None, folder: Path) -> LocalFile:
    """A browser cannot copy the table out first, as other clients do. A process apart from the server does."""
    try:
        copy = apart.run("duckdb_to_parquet.py", file=str(file.path), table=table, folder=str(folder))
    except apart.ReaderError as error:
        raise InputError(f"{file.name} is not a whole DuckDB file. Get it again.\n{error}") from error
    if "error" in copy:
        raise InputError(copy["error"])
    return replace(file, path=Path(copy["path"]), name=Path(copy["path"]).name)


def _made(source: Any, options: FileOptions, folder: Path) -> LocalFile:
    if isinstance(source, str) and source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("The source - reads standard input. Pipe a table in, or name a file.")
        return _spooled(sys.stdin.buffer, options, folder)

    if not isinstance(source, str | os.PathLike):
        return _by_content(gathering.from_frame(source, folder))
    name = os.fspath(source)
    if _URL.match(name):
        return _from_url(name, options, folder)
    if _is_file(name):
        if Path(name).is_file():
            copy = _by_content(*gathering.from_duckdb(Path(name), options.source_table, folder))
            return replace(copy, made_from=(Path(name),))
        with Path(name).open("rb") as pipe:
            return _spooled(pipe, options, folder)
    if paths := matches(name):
        version = version_of(paths)
        file = gathering.from_files(paths, options, folder / f"{_common_stem(name)}.parquet")
        return LocalFile(file, file.name, str(Path(name).absolute()), version, tuple(paths))
    passwords.refuse(name, "The source")
    if os.path.isdir(name):  # noqa: PTH112
        raise InputError(f"{name} is a folder. Name a file, or several as in '{Path(name, '*.csv')}'.")
    raise InputError(f"There is no file {name!r}. Check the path.")


def _from_url(text: str, options: FileOptions, folder: Path) -> LocalFile:
    """A slip of the finger can move a password into a part of the URL that messages repeat."""
    try:
        url = sa.make_url(text)
    except sa.exc.ArgumentError, ValueError:
        url = None
    if not url or "@" in (url.host or "") or (url.host and re.search("[@:]", url.database or "")):
        raise InputError(
            f"The URL is not of the form {passwords.URL_FORM}. Percent-encode any @ or / in the password."
        ) from None
    for part in (url.host, url.database):
        passwords.refuse(part, "The source")
    try:
        copy = _by_content(*gathering.from_url(text, options.source_table, folder))
    except InputError as error:
        # Without its colon, the password is a part of the user's name.
        if not url.username or url.password is not None:
            raise
        message = re.sub(r"(?<=://)\S*@", "***@", str(error))
        raise InputError(re.sub(rf"(?<!\w){re.escape(url.username)}(?!\w)", "***", message)) from None
    is_file = url.database and not url.host and _is_file(url.database)
    return replace(copy, made_from=(Path(str(url.database)),) if is_file else ())


def _is_file(name: str) -> bool:
    """Whether it is a file or a pipe. Unlike Path's tests, these take a name of any length."""
    return os.path.exists(name) and not os.path.isdir(name)  # noqa: PTH110, PTH112


def matches(pattern: str) -> list[Path]:
    if not re.search(r"[*?[]", pattern):
        return []
    return sorted(filter(Path.is_file, map(Path, glob.glob(pattern, recursive=True))))  # noqa: PTH207


def _common_stem(pattern: str) -> str:
    """`sales` for `sales_*.csv` and for `sales/**/*.csv`."""
    fixed = re.split(r"[*?[]", pattern)[0]
    return Path(fixed.rstrip("_-. ")).name.lstrip(".") or "data"


def _spooled(stream: BinaryIO, options: FileOptions, folder: Path) -> LocalFile:
    path = folder / f"stdin.{options.file_type or 'csv'}"
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return _by_content(path)


def _by_content(path: Path, origin: str | None = None) -> LocalFile:
    """Two frames or pipes have nothing to do with each other, so without an `origin` only equal rows share one."""
    with path.open("rb") as file:
        version = hashlib.file_digest(file, "sha256").hexdigest()
    return LocalFile(path, path.name, origin or version, version)


def version_of(paths: list[Path]) -> str:
    stats = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, paths)]
    return hashlib.sha256(repr(stats).encode()).hexdigest()
