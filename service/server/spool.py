"""The server's private folder, and the uploads and downloads that pass through it."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from fastapi.responses import Response, StreamingResponse

from miner.errors import InputError
from service.errors import FaultError
from service.files.sources import LocalFile

KEPT_SECONDS = 3600
# The read-only token can ask for downloads, and must not be able to fill the disk with them.
MOST_DOWNLOADS, MOST_DOWNLOAD_BYTES = 8, 1_000_000_000
# A client asks for its download as soon as it has the answer.
_COLLECTING_SECONDS = 5
_CHUNK = 1 << 20


class Shelf[Kept]:
    """Files that wait for one request, each under a key that cannot be guessed."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Kept, Path, float]] = {}

    def put(self, kept: Kept, folder: Path) -> str:
        key = secrets.token_urlsafe(24)
        self._kept[key] = kept, folder, time.monotonic()
        return key

    def take(self, key: str) -> Kept:
        """The taker removes the file's folder."""
        if entry := self._kept.pop(key, None):
            return entry[0]
        raise InputError("That upload or download is unknown. Each serves one request, within an hour at most.")

    def expire(self) -> None:
        for key, (_, _, since) in list(self._kept.items()):
            if since < time.monotonic() - KEPT_SECONDS:
                self._drop(key)

    def _drop(self, key: str) -> None:
        if entry := self._kept.pop(key, None):
            discard(entry[1])


class Uploads(Shelf[tuple[LocalFile, bool]]):
    """Each file, and whether it serves only one request even if that is refused."""

    @contextmanager
    def lend(self, key: str) -> Iterator[LocalFile]:
        """A request that is refused leaves its upload, so that it can be put right without sending that again."""
        file, once = self.take(key)
        try:
            yield file
        except InputError as error:
            if not (once or isinstance(error, FaultError)):
                self._kept[key] = (file, once), file.path.parent, time.monotonic()
            raise
        finally:
            if key not in self._kept:
                discard(file.path.parent)


class Downloads(Shelf[Path]):
    def make_room(self) -> None:
        """Call this before writing another. Whoever asks faster than downloads are collected has to wait."""
        while self._trim(MOST_DOWNLOADS - 1):
            time.sleep(0.05)

    def expire(self) -> None:
        super().expire()
        self._trim(MOST_DOWNLOADS)

    def _trim(self, most: int) -> bool:
        """Drop the oldest until the rest fit. Returns whether some are still too new for that."""
        size = 0
        for count, (key, (file, _, since)) in enumerate(reversed(list(self._kept.items())), 1):
            with suppress(FileNotFoundError):
                size += file.stat().st_size
            if count > most or (count > 1 and size > MOST_DOWNLOAD_BYTES):
                if since > time.monotonic() - _COLLECTING_SECONDS:
                    return True
                self._drop(key)
        return False


class Spool:
    def __init__(self, database: Path) -> None:
        self.path = Path(f"{database}.spool")
        self.uploads, self.downloads = Uploads(), Downloads()
        self.path.mkdir(mode=0o700, exist_ok=True)
        self.path.chmod(0o700)

    def new_folder(self) -> Path:
        folder = self.path / secrets.token_hex(12)
        folder.mkdir()
        return folder

    @contextmanager
    def folder(self) -> Iterator[Path]:
        folder = self.new_folder()
        try:
            yield folder
        finally:
            discard(folder)

    def expire(self) -> None:
        self.uploads.expire()
        self.downloads.expire()


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def streamed(file: IO[bytes], media_type: str) -> Response:
    """A response with all of an open file, which it closes."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)

    def chunks() -> Iterator[bytes]:
        with file:
            yield from iter(partial(file.read, _CHUNK), b"")

    if size <= _CHUNK:
        return Response(b"".join(chunks()), media_type=media_type)
    return StreamingResponse(chunks(), headers={"Content-Length": str(size)}, media_type=media_type)


def file_name(name: str) -> str:
    """A client may name a file, which tells its format, but never a place."""
    if not name.strip(".") or {"/", "\\", "\0"} & set(name) or len(name.encode(errors="replace")) > 255:
        raise InputError(f"{name!r} is no plain file name. The server reads and writes no path that a client names.")
    return name
