"""One use of a verb: what its function may reach beside its request."""

import getpass
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from service.files.options import ReadOptions
lazy from service.jobs.loading import Loader
lazy from service.store.database import Database
lazy from service.store.transaction import Transaction

# A dataclass evaluates its annotations, which would load a lazy import.
if TYPE_CHECKING:
    from miner.results import Progress
    from service.files.sources import LocalFile
    from service.jobs.store import Jobs


@dataclass(kw_only=True)
class Call:
    """`files` has the file that each source field names, if it is no stored table.

    `out` is where to write the verb's output file. Whoever owns the database sets `jobs`.
    """

    notify: Callable[[str], None]
    progress: Progress = lambda stage, share: None
    files: dict[str, LocalFile] = field(default_factory=dict)
    out: Path | None = None
    token_name: str | None = None
    jobs: Jobs = field(init=False)

    @property
    def user(self) -> str:
        """Who asks: a token's name on a server, and otherwise whoever runs this process."""
        try:
            return self.token_name or getpass.getuser()
        except KeyError, OSError:
            return f"user {os.getuid()}"

    @property
    def database(self) -> Database:
        return self.jobs.database

    def loader(self, tx: Transaction, field: str, options: ReadOptions) -> Loader:
        self.progress(f"Reading {self.files[field].name}", 0)
        return Loader(self.database, tx, self.files[field], options, self.notify)
