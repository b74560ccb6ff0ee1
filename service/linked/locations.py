"""Where linked files may lie, and how they are reached."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import Any

lazy from pyarrow import fs

from miner.errors import InputError
from service.config import S3, VARIABLE, Config, Location
from service.errors import FaultError

# A store that is silent for so long is taken to be away. The queue then tries the job again.
_CONNECT_SECONDS, _SILENT_SECONDS, _TRIES = 5, 30, 3
_REFUSALS = ("ACCESS_DENIED", "INVALID_ACCESS_KEY_ID", "SIGNATURE_DOES_NOT_MATCH")


@dataclass(frozen=True)
class Access:
    """With `is_confined`, as on a server, even a disk is reached only within the operator's locations."""

    config: Config
    is_confined: bool = False

    def require(self, url: str, *, write: bool = False) -> Location | None:
        """The innermost location that holds a file or folder. No message tells what lies outside of them."""
        if not (self.is_confined or url.startswith(S3)):
            return None
        holding = [each for each in self.config.locations if _within(url, each.url)]
        if not (found := max(holding, key=lambda each: len(each.url), default=None)):
            file = "the configuration file" if self.config.path else f"a file that --config or {VARIABLE} names"
            raise InputError(f"No location holds these files. The operator adds [locations.NAME] to {file}.")
        if write and not found.write:
            raise InputError(f"Location {found.name!r} is read-only. The operator adds the line write = true to it.")
        return found

    def filesystem(self, url: str, *, write: bool = False) -> tuple[Any, str]:
        """Arrow's file system for a URL, and the path within it."""
        location = self.require(url, write=write)
        return (_s3(location), url.removeprefix(S3)) if url.startswith(S3) else (fs.LocalFileSystem(), url)

    @contextmanager
    def plain_errors(self, doing: str) -> Iterator[None]:
        """What the disk or the network is to blame for may pass, and a refusal will not."""
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error).partition("\n")[0]
            for secret in self.config.secrets:
                cause = cause.replace(secret, "***")
            is_lasting = isinstance(error, PermissionError) or any(word in cause for word in _REFUSALS)
            raise (InputError if is_lasting else FaultError)(f"Cannot {doing}: {cause}") from None


def absolute(url: str) -> str:
    """A pattern or folder as another process would have to spell it."""
    if url.startswith(S3):
        if {"", ".", ".."} & set(url.removeprefix(S3).rstrip("/").split("/")):
            raise InputError("A place in S3 is given as s3://BUCKET/FOLDER, with no empty part, . or .. in it.")
        return url.rstrip("/")
    if "://" in url or "\0" in url or not url.strip():
        raise InputError("Linked files lie on a disk or in S3. Give a path, or s3://BUCKET/FOLDER.")
    return os.path.abspath(os.path.expanduser(url))  # noqa: PTH100, PTH111


def _within(url: str, root: str) -> bool:
    if url.startswith(S3) or root.startswith(S3):
        return f"{url}/".startswith(f"{root}/")
    # A symbolic link must not lead out of a location.
    return PurePosixPath(os.path.realpath(url)).is_relative_to(os.path.realpath(root))


@cache
def _s3(location: Location) -> Any:
    return fs.S3FileSystem(
        region=location.region,
        endpoint_override=location.endpoint,
        access_key=location.access_key,
        secret_key=location.secret_key,
        connect_timeout=_CONNECT_SECONDS,
        request_timeout=_SILENT_SECONDS,
        retry_strategy=fs.AwsStandardS3RetryStrategy(_TRIES),
    )
