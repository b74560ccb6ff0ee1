"""Refreshing a schedule's table from a source that the operator has named.

Rows are fetched while no lock is held. Each batch then commits together with what tells that it was taken.
"""

import glob
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from miner.errors import InputError
from service.config import Config
from service.files import connections, contents, gathering, marks, other_databases, parquet, sources
from service.files.options import ReadOptions
from service.files.source import counted
from service.jobs import merging
from service.jobs.loading import Loader
from service.jobs.merging import Merged
from service.store import tables
from service.store.database import Database, Notify
from service.store.records import Json, Load, Schedule
from service.store.transaction import DatabaseError, Transaction


def is_database(url: str) -> bool:
    return "://" in url


class _OvertakenError(Exception):
    """The table was replaced, or took files, while the rows were fetched."""


@dataclass(frozen=True)
class Refresh:
    """`check` is called before each change, and raises if the job has ended."""

    database: Database
    config: Config
    schedule: Schedule
    notify: Notify
    check: Callable[[Transaction], None] = lambda tx: None

    def run(self) -> None:
        name, table = str(self.schedule.refresh), self.schedule.table_name
        url = self.config.find("sources", name).url
        assert self.config.path
        try:
            merged = self._until_stored(url, self.config.path.parent)
        except InputError as error:
            # A server that is stopping takes the job up again when it starts.
            for cause in (error, error.__cause__):
                if isinstance(cause, DatabaseError) and cause.kind is duckdb.InterruptException:
                    raise cause from None
            raise InputError(f"Cannot refresh {table!r} from source {name!r}: {error}") from None
        changes = f"{counted(merged.added, 'row')} added" + f", {merged.replaced:,} replaced" * bool(merged.replaced)
        self.notify(f"Refreshed {table!r} from source {name!r}: {changes}.")

    def _until_stored(self, url: str, home: Path) -> Merged:
        while True:
            try:
                with TemporaryDirectory(dir=self.database.scratch) as folder:
                    return (self._from_database if is_database(url) else self._from_files)(url, home, Path(folder))
            except _OvertakenError:
                continue

    def _from_database(self, text: str, home: Path, folder: Path) -> Merged:
        schedule, url, mark = self.schedule, connections.parse(text, home, self.database.path), None
        if url.drivername == "sqlite" and not Path(str(url.database)).is_file():
            raise InputError("Its file does not exist.")
        with self.database.transaction() as tx:
            state, table = self._state(tx), tables.find(tx, schedule.table_name)
            if table and schedule.since:
                [since] = merging.spelt(tx, tables.qualified(table), [schedule.since], "--since")
                mark = marks.of_table(tx, table, since)
        with connections.linked(url) as link:
            found = gathering.table_in(link.connection, schedule.source_table or schedule.table_name, "It")
            newer = marks.condition(found, schedule.since, mark, url.get_backend_name()) if schedule.since else None
            path = folder / f"{schedule.refresh}.parquet"
            other_databases.copy(link.connection, found, path, newer, link.heard)
        with self._storing(state, path) as loader:
            if not (table and (schedule.since or schedule.key)):
                return self._store(loader)
            return loader.merge(table, since=schedule.since) if _has_rows(loader) else Merged()

    def _from_files(self, pattern: str, home: Path, folder: Path) -> Merged:
        found = sources.matches(str(Path(glob.escape(str(home)), Path(pattern).expanduser())))
        with _without_folders([*found, folder / "file"]):
            with self.database.transaction() as tx:
                state, load = self._state(tx), self._load(tx)
            if not (found or load):
                raise InputError("No file matches its pattern.")
            fetched = dict(load.fetched or {}) if load else {}
            new, known = self._new_files(found, fetched, set(load.taken or ()) if load else set())
            added = replaced = 0
            # A later file replaces the rows of an earlier one that have its keys.
            for batch in [[file] for file in new] if self.schedule.key else [list(new)] * bool(new):
                name = batch[0].name if len(batch) == 1 else self.schedule.refresh
                path = gathering.from_files(batch, ReadOptions(), folder / f"{name}.parquet")
                with self._storing(state, path) as loader:
                    if not _has_rows(loader):
                        continue
                    table = tables.find(loader.tx, self.schedule.table_name)
                    merged = loader.append(table) if table else self._store(loader)
                    added, replaced = added + merged.added, replaced + merged.replaced
                    # A file without rows may yet be filled.
                    members = zip(batch, contents.members(loader.tx, path), strict=True)
                    known |= {_place(file): new[file] for file, member in members if member.rows}
                    Load.update(loader.tx, Load.of_table(self.schedule.table_name), fetched=fetched | known)
                    state = self._state(loader.tx)
            if known and not new:
                with self.database.changing_tables() as tx:
                    if self._state(tx) == state:
                        Load.update(tx, Load.of_table(self.schedule.table_name), fetched=fetched | known)
        return Merged(added, replaced)

    def _new_files(self, found: list[Path], fetched: Json, taken: set[str]) -> tuple[dict[Path, str], Json]:
        """The version of each file that the table lacks, and by their places, of those newly found to be in it.

        `fetched` has such versions from earlier times, which spares reading every file again.
        """
        new, known, coming = {}, {}, set()
        for file in found:
            connections.require_other(file, self.database.path)
            if fetched.get(_place(file)) == (version := sources.version_of([file])) or not file.stat().st_size:
                continue
            if (digest := contents.digest(file, ReadOptions())) in taken:
                known[_place(file)] = version
            elif _place(file) in fetched and not self.schedule.key:
                raise InputError(
                    f"{file.name} has changed since the table took it, so its rows might be doubled.\n"
                    "Give the schedule a --key, or load the files again with --replace."
                )
            elif digest not in coming:
                new[file] = version
                coming.add(digest)
        return new, known

    @contextmanager
    def _storing(self, state: object, path: Path) -> Iterator[Loader]:
        with self.database.changing_tables() as tx:
            self.check(tx)
            if self._state(tx) != state:
                raise _OvertakenError
            file = sources.LocalFile(path, path.name, f"source {self.schedule.refresh}", "")
            key = self.schedule.key or ()
            yield Loader(self.database, tx, file, ReadOptions(), self.notify, key=key, widens_decimals=True)

    def _store(self, loader: Loader) -> Merged:
        loader.store(table := self.schedule.table_name)
        return Merged(tables.count(loader.tx, table))

    def _load(self, tx: Transaction) -> Load | None:
        table = self.schedule.table_name
        return next(iter(Load.select(tx, Load.of_table(table))), None) if tables.find(tx, table) else None

    def _state(self, tx: Transaction) -> object:
        table, load = tables.find(tx, self.schedule.table_name), self._load(tx)
        return table and tables.oid(tx, table), load and load.taken


def _has_rows(loader: Loader) -> bool:
    return bool(loader.tx.sql(f"SELECT 1 FROM {parquet.relation([loader.path])} LIMIT 1"))


def _place(file: Path) -> str:
    """The store holds no path of the operator's."""
    return hashlib.sha256(bytes(file)).hexdigest()[:32]


@contextmanager
def _without_folders(files: list[Path]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        text = str(error)
        for folder in sorted({file.parent for file in files}, reverse=True):
            text = text.replace(f"{folder}{os.sep}", "")
        raise InputError(text) from error
    except OSError as error:
        raise InputError(f"{error.strerror}: {Path(error.filename or '').name}") from None
