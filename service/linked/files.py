"""Finding the files of a pattern, and telling whether each is still the one that was found."""

import hashlib
import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from miner.errors import InputError
from service.linked import parts
from service.linked.locations import Access

_WILDCARD = re.compile(r"[*?]")
_MAGIC = b"PAR1"
# Asking S3 is nearly all waiting.
_THREADS = 16
# S3 tells times in whole seconds, so a younger file may yet change without a sign in its size or time.
_SETTLED_NANOSECONDS = 2 * 10**9
_MOST_REMEMBERED = 200_000


@dataclass(frozen=True)
class File:
    """`path` starts below the pattern's folder. `footer` is a digest, and `groups` has the rows of each row group."""

    path: str
    size: int
    modified: int
    footer: str
    groups: Sequence[int]


_remembered: dict[tuple[str, int, int], tuple[File, Any]] = {}
_schemas: dict[bytes, Any] = {}


def find(access: Access, pattern: str) -> tuple[str, dict[str, tuple[File, Any]]]:
    """The folder that a pattern starts from, and each file with its Arrow schema, in the order of their paths."""
    folder, wanted = _split(pattern)
    filesystem, root = access.filesystem(folder)
    with access.plain_errors(f"list {folder}"):
        if not wanted and filesystem.get_file_info(root).is_file:
            folder, name = pattern.rsplit("/", 1)
            found = {name: filesystem.get_file_info(root)}
        else:
            found = _matching(filesystem, root, wanted or "**/*.parquet")
    if not found:
        raise InputError(f"No Parquet file matches {pattern}.")

    def look(path: str) -> tuple[File, Any]:
        info = found[path]
        access.require(url := f"{folder}/{path}")
        if known := _remembered.get(key := (url, info.size, info.mtime_ns)):
            return replace(known[0], path=path), known[1]
        with access.plain_errors(f"read {url}"), filesystem.open_input_file(info.path) as file:
            looked = _look(file, path, info)
        if time.time_ns() - info.mtime_ns > _SETTLED_NANOSECONDS:
            _remembered[key] = looked
        return looked

    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.clear()
        _schemas.clear()
    with ThreadPoolExecutor(_THREADS) as pool:
        return folder, dict(zip(paths := sorted(found), pool.map(look, paths), strict=True))


def require_unchanged(access: Access, folder: str, files: Sequence[File]) -> None:
    """Call this after reading them. What was read is then what was found."""
    filesystem, root = access.filesystem(folder)

    def require(file: File) -> None:
        with access.plain_errors(f"read {folder}/{file.path}"):
            info = filesystem.get_file_info(f"{root}/{file.path}")
            is_same = info.is_file and (info.size, info.mtime_ns) == (file.size, file.modified)
            if is_same:
                with filesystem.open_input_file(info.path) as opened:
                    is_same = _digest(_footer(opened)) == file.footer
        if not is_same:
            raise InputError(
                f"{folder}/{file.path} {'was changed' if info.is_file else 'vanished'} while it was in use. "
                "Nothing was stored. Try again once the files are at rest."
            )

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(require, files))


def _split(pattern: str) -> tuple[str, str]:
    """The folder before the first wildcard, and the rest."""
    if not (wildcard := _WILDCARD.search(pattern)):
        return pattern, ""
    folder = pattern[: wildcard.start()].rpartition("/")[0]
    if folder in ("", "s3:/"):
        raise InputError("A pattern starts with a folder or a bucket, as in /data/*.parquet or s3://lake/*.parquet.")
    return folder, pattern[len(folder) + 1 :]


def _matching(filesystem: Any, root: str, wanted: str) -> dict[str, Any]:
    """Like other engines, this passes over all that starts with a dot or an underscore."""
    is_deep = "/" in wanted or "**" in wanted
    listed = filesystem.get_file_info(fs.FileSelector(root, recursive=is_deep, allow_not_found=True))
    found = {info.path[len(root) + 1 :]: info for info in listed if info.is_file}
    shown = parts.published(filesystem, root, [path for path in found if not re.search(r"(^|/)[._]", path)])
    return {path: found[path] for path in shown if PurePosixPath(path).full_match(wanted.replace("[", "[[]"))}


def _look(file: Any, path: str, info: Any) -> tuple[File, Any]:
    footer = _footer(file)
    try:
        metadata = pq.read_metadata(pa.BufferReader(_MAGIC + footer))
        schema = metadata.schema.to_arrow_schema()
    except pa.ArrowException, OSError:
        raise InputError(f"{path} is not a whole Parquet file. Is it still being written?") from None
    groups = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
    # Thousands of files share a few schemas.
    shared = _schemas.setdefault(schema.serialize().to_pybytes(), schema)
    return File(path, info.size, info.mtime_ns, _digest(footer), groups), shared


def _footer(file: Any) -> bytes:
    """A file's metadata, which has the place, size and range of values of every piece of it. Empty if it has none."""
    size = file.size()
    end = file.read_at(8, size - 8) if size >= 12 else b""
    length = int.from_bytes(end[:4], "little") + 8
    return bytes(file.read_at(length, size - length)) if end[4:] == _MAGIC and length <= size else b""


def _digest(footer: bytes) -> str:
    return hashlib.sha256(footer).hexdigest()[:24]
