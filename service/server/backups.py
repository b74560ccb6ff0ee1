"""The snapshots that a server writes into --snapshot-dir after scheduled runs."""

import logging
import os
import re
import shutil
from itertools import count
from pathlib import Path

from miner.errors import InputError
from service.server.spool import Spool
from service.store import copying
from service.store.database import Database
from service.system import modes, scratch

_LOG = logging.getLogger("roughmine")


class Backups:
    """`is_failing` says whether the folder cannot be written, or the newest scheduled run still lacks its snapshot."""

    def __init__(self, database: Database, spool: Spool, folder: Path, keep: int) -> None:
        assert database.path
        self.is_failing = False
        self._database, self._source, self._spool = database, database.path, spool
        self._folder, self._keep = folder, keep
        self._prefix = f"{database.path.stem}-run-"
        self._run_id: int | None = None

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
        # After a restore, ids come again. An older file of this id then holds another run.
        if run_id not in (None, self._run_id) and all(f.stat().st_mtime < stored_at for f in self._files(run_id)):
            new = self._write(run_id)
            _LOG.info("snapshot written", extra={"file": new.name})
            others = sorted(set(self._files()) - {new}, key=lambda file: file.stat().st_mtime, reverse=True)
            for old in others[self._keep - 1 :]:
                old.unlink(missing_ok=True)
        self._run_id = run_id

    def _files(self, run_id: int | None = None) -> list[Path]:
        name = re.compile(rf"{re.escape(self._prefix)}{run_id or '[0-9]+'}(-[0-9]+)?\.duckdb")
        return [file for file in self._folder.iterdir() if name.fullmatch(file.name)]

    def _write(self, run_id: int) -> Path:
        with self._spool.folder() as spooled, scratch.folder(self._folder) as drafts:
            copying.snapshot(self._database, spooled / "snapshot.duckdb")
            draft = Path(shutil.move(spooled / "snapshot.duckdb", drafts))
            names = (f"{self._prefix}{run_id}{f'-{n}' * (n > 1)}.duckdb" for n in count(1))
            path = next(self._folder / name for name in names if not os.path.lexists(self._folder / name))
            modes.put_in_place(draft, path, [self._source])
        return path
