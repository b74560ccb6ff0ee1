"""The operator's file, which names the webhooks, sources, targets and locations that requests may ask for.

Its URLs and headers are secrets. No message here repeats one, nor a name that may be one in the wrong place.
"""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from miner.errors import InputError

VARIABLE = "ROUGHMINE_CONFIG"
S3 = "s3://"
Section = Literal["webhooks", "sources", "targets"]
NAMED_BY: dict[str, Section] = {"webhook": "webhooks", "refresh": "sources", "publish": "targets", "to": "targets"}
"""The options that hold a name from the file."""

_NAME = re.compile(r"[\w-]{1,64}")
_HEADER = re.compile(r"[A-Za-z0-9-]+: [ -~]*")


@dataclass(frozen=True)
class Place:
    """One `[SECTION.NAME]`. Only a webhook has `headers`."""

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Location:
    """One `[locations.NAME]`: a folder on a disk or in S3, whose files may be linked. The rest is for S3."""

    name: str
    url: str
    write: bool = False
    region: str | None = None
    endpoint: str | None = None
    access_key: str | None = field(default=None, repr=False)
    secret_key: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Config:
    """`path` is None if there is no file."""

    path: Path | None = None
    places: Mapping[tuple[Section, str], Place] = field(default_factory=dict)
    locations: tuple[Location, ...] = ()

    def find(self, section: Section, name: str) -> Place:
        if found := self.places.get((section, name)):
            return found
        require_name(section, name)
        kind = section.removesuffix("s")
        known = ", ".join(repr(each) for of, each in self.places if of == section) or "none"
        where = f"the configuration file, which has {known}" if self.path else f"serve --config FILE or {VARIABLE}"
        raise InputError(f"There is no {kind} {name!r}. The operator adds [{section}.{name}] to {where}.")

    @property
    def secrets(self) -> list[str]:
        """What a log must leave out."""
        keys = (key for each in self.locations for key in (each.access_key, each.secret_key) if key)
        return [*(text for place in self.places.values() for text in (place.url, *place.headers.values())), *keys]


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def require_name(section: Section, name: str) -> None:
    if not is_name(name):
        kind = section.removesuffix("s")
        raise InputError(f"A {kind} is given by its name in the configuration file, and never as a URL or a path.")


def read(given: str | None = None) -> Config:
    """The file that is given, or else the one that the environment names, if any."""
    if not (named := given or os.environ.get(VARIABLE)):
        return Config()
    try:
        path = Path(named).expanduser().resolve()
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the configuration file: {error.strerror}. See --config or {VARIABLE}.") from None
    except ValueError as error:
        place = re.search(r" \(at line \d+, column \d+\)$|$", str(error))
        raise InputError(f"{path.name} is not valid TOML{place and place[0]}.") from None
    places: dict[Any, Place] = {}
    locations = []
    for section, entries in content.items():
        known: tuple[Section, ...] = get_args(Section)
        if section not in (*known, "locations") or not isinstance(entries, dict):
            raise InputError(
                f"{path.name} may have only [webhooks.NAME], [sources.NAME], [targets.NAME] and [locations.NAME]."
            )
        for name, entry in entries.items():
            if not is_name(name):
                raise InputError(f"In {path.name}, the names of {section} may have only letters, digits, _ and -.")
            what = f"[{section}.{name}] in {path.name}"
            if section == "locations":
                locations.append(_location(what, name, entry))
            else:
                places[section, name] = _place(what, entry, is_hook=section == "webhooks")
    return Config(path, places, tuple(locations))


def _location(what: str, name: str, entry: Any) -> Location:
    url = entry.get("url") if isinstance(entry, dict) else None
    if not (isinstance(url, str) and (re.fullmatch(rf"{S3}[\w.-]+(/.*)?", url) or Path(url).is_absolute())):
        raise InputError(f'{what} needs a line url = "/FOLDER" or url = "s3://BUCKET/FOLDER".')
    of_s3 = ("region", "endpoint", "access_key", "secret_key") if url.startswith(S3) else ()
    types = {"url": str, "write": bool} | dict.fromkeys(of_s3, str)
    if any(type(value) is not types.get(key) for key, value in entry.items()):
        raise InputError(f"{what} may have only write = true or false, and the texts {', '.join(('url', *of_s3))}.")
    if of_s3 and not entry.get("region"):
        raise InputError(f'{what} needs a line region = "...", such as us-east-1.')
    if "endpoint" in entry and not (_is_http(entry["endpoint"]) and "@" not in entry["endpoint"]):
        raise InputError(f"The endpoint of {what} must start with http:// or https://, and hold no password.")
    if ("access_key" in entry) != ("secret_key" in entry):
        raise InputError(f"{what} needs both access_key and secret_key, or neither.")
    return Location(name, **entry | {"url": url.rstrip("/") or url})


def _place(what: str, entry: Any, *, is_hook: bool) -> Place:
    if not (isinstance(entry, dict) and isinstance(entry.get("url"), str) and entry["url"].strip()):
        raise InputError(f'{what} needs a line url = "...".')
    if entry.keys() - {"url", *["headers"] * is_hook}:
        raise InputError(f"{what} may have only {'url and headers' if is_hook else 'url'}.")
    if is_hook and not _is_http(entry["url"]):
        raise InputError(f"The url of {what} must be a valid one that starts with http:// or https://.")
    headers = entry.get("headers", {})
    if not (
        isinstance(headers, dict)
        and all(isinstance(text, str) and _HEADER.fullmatch(f"{name}: {text}") for name, text in headers.items())
    ):
        raise InputError(f'The headers of {what} must be plain text, as in {{ Authorization = "Bearer KEY" }}.')
    return Place(entry["url"], headers)


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
