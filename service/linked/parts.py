"""A folder of Parquet files that many workers write, and that become visible together.

Parts are written to a hidden draft beside the folder. On a disk, one rename then puts them all in place. S3 cannot
rename, so there they are copied in, and count only once the file _SUCCESS names their token.
"""

import json
import re
import secrets
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pyarrow import fs

from miner.errors import InputError
from service.config import S3
from service.linked.locations import Access

_MARK = "_SUCCESS"
_PART = re.compile(r"(?P<folder>(?:.*/)?)part-\d{5,}-roughmine-(?P<token>[0-9a-f]{12})\.parquet")


def new_token() -> str:
    return secrets.token_hex(6)


def published(filesystem: Any, root: str, paths: Sequence[str]) -> list[str]:
    """The paths below `root`, without the parts that are not yet visible, or no longer."""
    parts = {path: part.group("folder", "token") for path in paths if (part := _PART.fullmatch(path))}
    marks = {folder: _mark(filesystem, f"{root}/{folder}") for folder in {folder for folder, _ in parts.values()}}
    counts = Counter(parts.values())
    for folder, (token, n_parts) in marks.items():
        if token and counts[folder, token] != n_parts:
            raise InputError(f"{root}/{folder} lacks some of its {n_parts:,} parts. Was it being written just now?")
    return [path for path in paths if path not in parts or parts[path][1] == marks[parts[path][0]][0]]


def _mark(filesystem: Any, folder: str) -> tuple[str | None, int]:
    """The token and the number of the parts that count. Other programs leave an empty file of that name."""
    path = f"{folder.rstrip('/')}/{_MARK}"
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError), filesystem.open_input_stream(path) as file:
        told = json.loads(file.read())
        return str(told["roughmine"]), int(told["parts"])
    return None, 0


@dataclass(frozen=True)
class Output:
    """The folder at `url`, as the job with this `token` writes it."""

    access: Access
    url: str
    token: str

    def require_free(self, *, replace: bool) -> None:
        """Only an earlier prediction is ever replaced."""
        if "/" not in self.url.removeprefix(S3).strip("/"):
            raise InputError("--parts needs a folder within another folder, or within a bucket.")
        self.access.require(self.url.rpartition("/")[0], write=True)
        filesystem, path, _ = self._places()
        with self.access.plain_errors(f"list {self.url}"):
            names = self._names() if not filesystem.get_file_info(path).is_file else [""]
            if any(name != _MARK and not _PART.fullmatch(name) for name in names):
                raise InputError(f"{self.url} holds other things than predictions. Give --parts a new folder.")
            if not replace and self.visible() not in (None, self.token):
                raise InputError(f"{self.url} holds predictions. Pass --replace, or give --parts a new folder.")

    def new_draft(self, attempt: int) -> tuple[str, Any]:
        """A name that no other worker takes, and a stream to write it."""
        filesystem, _, drafts = self._places()
        if not self.url.startswith(S3):
            filesystem.create_dir(f"{drafts}/{attempt}")
        name = f"{attempt}/{secrets.token_hex(8)}"
        return name, filesystem.open_output_stream(f"{drafts}/{name}")

    def gather(self, drafted: Sequence[str], attempt: int) -> None:
        """The slow half of publishing, after which nothing is visible yet."""
        filesystem, path, drafts = self._places()
        folder = path if self.url.startswith(S3) else f"{drafts}/{attempt}/whole"
        with self.access.plain_errors(f"write {self.url}"):
            filesystem.create_dir(folder)
            for index, name in enumerate(drafted):
                part = f"{folder}/part-{index:05}-roughmine-{self.token}.parquet"
                if filesystem.get_file_info(f"{drafts}/{name}").is_file or not filesystem.get_file_info(part).is_file:
                    filesystem.move(f"{drafts}/{name}", part)

    def publish(self, n_parts: int, attempt: int) -> None:
        filesystem, path, drafts = self._places()
        folder = path if self.url.startswith(S3) else f"{drafts}/{attempt}/whole"
        with self.access.plain_errors(f"write {self.url}"):
            with filesystem.open_output_stream(f"{folder}/{_MARK}") as mark:
                mark.write(json.dumps({"roughmine": self.token, "parts": n_parts}).encode())
            if folder != path:
                if self._names():
                    filesystem.move(path, f"{drafts}/{attempt}/replaced")
                filesystem.move(folder, path)

    def tidy(self, replaced: str | None = None) -> None:
        """Delete the drafts, and the parts that are this job's or were `replaced`, unless they are the visible ones."""
        with suppress(OSError, InputError):
            filesystem, path, drafts = self._places()
            unwanted = {self.token, replaced} - {self.visible()}
            for name in self._names():
                if (part := _PART.fullmatch(name)) and part["token"] in unwanted:
                    filesystem.delete_file(f"{path}/{name}")
            filesystem.delete_dir(drafts)

    def visible(self) -> str | None:
        """The token of the parts that count."""
        filesystem, path, _ = self._places()
        with self.access.plain_errors(f"read {self.url}"):
            return _mark(filesystem, path)[0]

    def _names(self) -> list[str]:
        filesystem, path, _ = self._places()
        return [info.base_name for info in filesystem.get_file_info(fs.FileSelector(path, allow_not_found=True))]

    def _places(self) -> tuple[Any, str, str]:
        filesystem, path = self.access.filesystem(self.url, write=True)
        parent, _, name = path.rpartition("/")
        return filesystem, path, f"{parent}/_{name}.{self.token}"
