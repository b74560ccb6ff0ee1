"""Everything around the mathematics: files, the store, jobs, the server and the command line."""

from os import PathLike
from typing import Any

from service.settings import DEFAULT_DATABASE as DEFAULT_DATABASE
lazy from service.client import Client


def connect(place: str | PathLike[str] = DEFAULT_DATABASE, **settings: Any) -> Client:
    """A client with the command line's verbs, for a database file or a server's URL.

    It takes a server's `token`, and the callbacks `notify` and `progress`.
    """
    return Client(place, **settings)
