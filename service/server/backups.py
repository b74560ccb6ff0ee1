"""The snapshots that a server writes into --snapshot-dir after scheduled runs, and the latest among them."""

import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from miner.errors import InputError
from service.server.spool import Spool
from service.store import copying
from service.store.database import Database
from service.system import modes, scratch

_LOG = logging.getLogger("roughmine")
_LATEST = "latest.duckdb"


class Backups:
    """`is_failing` says whether the folder cannot be written, or the newest scheduled run still lacks its snapshot."""

    def __init__(self, database: Database, spool: Spool, folder: Path, keep: int) -> None:
        assert database.path
        self.is_failing = False
        self._database, self._source, self._spool = database, database.path, spool
        self._folder, self._keep = folder, keep
        self._prefix = f"{database.path.stem}-run-"
        self._run_id: int | None = None
        self._changed_at: float | None = None
        if (folder / _LATEST).resolve() == database.path:
            raise InputError(f"--snapshot-dir keeps a file {_LATEST}, which is the database. Name another folder.")

    def keep_up(self) -> None:
        try:
            # To make it anew would hide a volume that is no longer mounted.
            if not (self._folder.is_dir() and os.access(self._folder, os.W_OK)):
                raise InputError(f"--snapshot-dir {self._folder} is gone, or cannot be written.")
            self._back_up_newest_run()
        except Exception:
            self.is_failing = True
            raise
        self.is_failing = False

    def _back_up_newest_run(self) -> None:
        with self._database.transaction() as tx:
            scheduled = "FROM mining._jobs WHERE schedule IS NOT NULL AND result IS NOT NULL AND run_id IS NOT NULL"
            [(run_id, stored_at)] = tx.sql(f"SELECT arg_max(run_id, finished_at), epoch(max(finished_at)) {scheduled}")
            [(decided_at,)] = tx.sql("SELECT epoch(max(created_at)) FROM mining._promotions")
        changed_at, latest, new = max(stored_at or 0, decided_at or 0), self._folder / _LATEST, None
        # After a restore, ids come again. An older file of this id then holds another run.
        if run_id not in (None, self._run_id) and all(f.stat().st_mtime < stored_at for f in self._files(run_id)):
            new = self._write(run_id)
            _LOG.info("snapshot written", extra={"file": new.name})
            others = sorted(set(self._files()) - {new}, key=lambda file: file.stat().st_mtime, reverse=True)
            for old in others[self._keep - 1 :]:
                old.unlink(missing_ok=True)
        self._run_id = run_id
        # A server that has just started cannot tell what the file holds.
        if changed_at and (changed_at != self._changed_at or not latest.exists()):
            with self._draft(new) as draft:
                modes.put_in_place(draft, latest, [self._source])
        self._changed_at = changed_at

    def _files(self, run_id: int | None = None) -> list[Path]:
        name = re.compile(rf"{re.escape(self._prefix)}{run_id or '[0-9]+'}(-[0-9]+)?\.duckdb")
        return [file for file in self._folder.iterdir() if name.fullmatch(file.name)]

    def _write(self, run_id: int) -> Path:
        with self._draft() as draft:
            names = (f"{self._prefix}{run_id}{f'-{n}' * (n > 1)}.duckdb" for n in count(1))
            path = next(self._folder / name for name in names if not os.path.lexists(self._folder / name))
            modes.put_in_place(draft, path, [self._source])
        return path

    @contextmanager
    def _draft(self, snapshot: Path | None = None) -> Iterator[Path]:
        """A new snapshot, or a copy of one. Through a link, whoever wrote to the latest would change a backup."""
        with self._spool.folder() as spooled, scratch.folder(self._folder) as drafts:
            if snapshot:
                yield shutil.copyfile(snapshot, drafts / _LATEST)
            else:
                copying.snapshot(self._database, spooled / _LATEST)
                yield Path(shutil.move(spooled / _LATEST, drafts))
