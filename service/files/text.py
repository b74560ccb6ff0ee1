"""Text files as UTF-8, whatever their encoding and compression."""

import bz2
import codecs
import gzip
import lzma
import os
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import webencodings

from miner.errors import InputError
from service.files.limits import MAX_CELL_BYTES, too_long

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class TextFile:
    """UTF-8 that DuckDB can read where it lies. `name` is that of the user's file, for messages."""

    path: Path
    name: str

    @property
    def compression(self) -> str:
        return "gzip" if self.path.suffix.lower() == ".gz" else "uncompressed"

    def head(self) -> str:
        """Enough of the start to hold the longest row allowed."""
        with _opened(self.path, "rt", encoding="utf-8-sig", newline="") as text:
            head: str = text.read(MAX_CELL_BYTES + 1)
        # UTF-16 without a byte-order mark, and many a binary file, would pass for UTF-8.
        if "\0" in head[:16]:
            raise _undecodable(self.name)
        if not head.strip():
            raise InputError(f"{self.name} is empty. It needs a header and at least one row.")
        return head

    def tail(self, size: int) -> str:
        """At least the last `size` bytes of text that is longer than that."""
        with _opened(self.path, "rb") as stream:
            if self.compression != "gzip":
                stream.seek(-size, os.SEEK_END)
            return b"".join(deque(iter(partial(stream.read, size), b""), 2)).decode(errors="replace")

    def lines(self) -> Iterator[str]:
        with _opened(self.path, "rt", encoding="utf-8-sig", newline="") as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_CELL_BYTES + 1), ""), 1):
                if len(line) > MAX_CELL_BYTES:
                    raise too_long(f"Line {number} of {self.name}")
                yield line


def as_utf8(path: Path, encoding: str, folder: Path) -> TextFile:
    """The file itself if DuckDB can read it, and otherwise a copy. A byte-order mark outranks `encoding`."""
    codec, copy = codecs.lookup(encoding), folder / "utf8"
    with _opened(path, "rb", codec.name) as stream:
        chunks = iter(partial(stream.read, _CHUNK_BYTES), b"")
        text, found = webencodings.iter_decode(chunks, webencodings.Encoding(codec.name, codec), "strict")
        if found.name == "utf-8" and path.suffix.lower() not in (".bz2", ".xz"):
            return TextFile(path, path.name)
        with copy.open("w", encoding="utf-8", errors="replace", newline="") as out:
            out.writelines(text)
    return TextFile(copy, path.name)


@contextmanager
def _opened(path: Path, mode: str, expected: str = "utf-8", **settings: str) -> Iterator[IO[Any]]:
    opener = COMPRESSIONS.get(path.suffix.lower(), open)
    with opener(path, mode, **settings) as stream:
        try:
            yield stream
        except UnicodeError as error:
            raise _undecodable(path.name, expected) from error
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            # An error with a number is the disk's.
            if getattr(error, "errno", None):
                raise
            kind = "gzip" if opener is gzip.open else path.suffix[1:]
            raise InputError(f"{path.name} is not a whole {kind} file. Get it again.") from error


def _undecodable(file: str, encoding: str = "utf-8") -> InputError:
    return InputError(
        f"{file} is not {encoding.upper()} text that can be read. Save it as UTF-8, or name its "
        "encoding, as in --encoding cp1252 or --encoding utf-16-le, or its format with --file-type."
    )
