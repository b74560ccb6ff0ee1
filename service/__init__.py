"""Everything around the mathematics: files, the store and the command line."""

from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from service.client import Client

DEFAULT_DATABASE = "roughmine.duckdb"
SQL_MAX_ROWS = 1_000_000
SQL_TIMEOUT = 60.0


def connect(path: str | PathLike[str] = DEFAULT_DATABASE, **callbacks: Any) -> "Client":
    """A client with the command line's verbs. It takes the callbacks `notify` and `progress`."""
    # Imported here so that `roughmine --help` need not load DuckDB.
    from service.client import Client

    return Client(path, **callbacks)
