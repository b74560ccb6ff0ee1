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
from typing import Any, TextIO

from miner.errors import InputError
from service.files.limits import MAX_CELL_BYTES, too_long

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    """For messages. It stays the same when the text moves to a temporary file."""
    encoding: str = "utf-8"

    @property
    def compression(self) -> str | None:
        """DuckDB's word for it, or None if DuckDB cannot read the file as it is."""
        suffix = self.path.suffix.lower()
        if not self._is_utf8 or suffix in (".bz2", ".xz"):
            return None
        return "gzip" if suffix == ".gz" else "none"

    def head(self) -> str:
        """Enough of the start to hold the longest row allowed."""
        with self._open() as stream:
            head = stream.read(MAX_CELL_BYTES + 1)
        # UTF-16 without a byte-order mark, and many a binary file, would pass for UTF-8.
        if "\0" in head[:16]:
            raise self._undecodable()
        if not head.strip():
            raise InputError(f"{self.name} is empty. It needs a header and at least one row.")
        return head

    def tail(self, size: int) -> str:
        """At least the last `size` bytes of UTF-8 text that is longer than that."""
        with self._open() as stream:
            if self.compression == "none":
                stream.buffer.seek(-size, os.SEEK_END)
            return b"".join(deque(iter(partial(stream.buffer.read, size), b""), 2)).decode(errors="replace")

    def lines(self) -> Iterator[str]:
        with self._open() as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_CELL_BYTES + 1), ""), 1):
                if len(line) > MAX_CELL_BYTES:
                    raise too_long(f"Line {number} of {self.name}")
                yield line

    def as_utf8(self, folder: Path) -> "TextFile":
        """A copy that is not compressed and has no byte-order mark."""
        path = folder / "utf8"
        with path.open("w", encoding="utf-8", errors="replace", newline="") as copy:
            copy.writelines(self.lines())
        return TextFile(path, self.name)

    @property
    def _is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        opener = COMPRESSIONS.get(self.path.suffix.lower(), open)
        with opener(self.path, "rt", encoding="utf-8-sig" if self._is_utf8 else self.encoding, newline="") as stream:
            try:
                yield stream
            except UnicodeError as error:
                raise self._undecodable() from error
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                if opener is open:
                    raise
                kind = "gzip" if opener is gzip.open else self.path.suffix[1:]
                raise InputError(f"{self.name} is not a whole {kind} file. Get it again.") from error

    def _undecodable(self) -> InputError:
        return InputError(
            f"{self.name} is not {self.encoding.upper()} text. Name its encoding, as in --encoding cp1252 or "
            "--encoding utf-16, or its format with --file-type."
        )
