"""Opening a database file: its lock, its settings and its migrations."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import Lock
from weakref import WeakSet

import duckdb
import sqlalchemy as sa

from miner.errors import InputError
from miner.model.sql import literal
from service import config
from service.errors import FaultError
from service.linked.locations import Access
from service.store import dialect, own_name, row_ids
from service.store.catalog import Catalog
from service.store.memory_limit import MAX_COLUMNS, MemoryLimit
from service.store.symptoms import Symptom
from service.store.traffic import Traffic, WriteLock
from service.store.transaction import ALIAS, DatabaseError, Fingerprints, Transaction, plain_errors
from service.system import machine, scratch, stopping

Notify = Callable[[str], None]

# DuckDB 1.x clients cannot read the default format of 2.0.
STORAGE_VERSION = "v1.5.0"
# The settings that roughmine changes in a sealed database. Users' SQL cannot, as it must be a SELECT.
_UNLOCKED = ["disabled_optimizers", "max_execution_time", "max_vacuum_tasks", "memory_limit", "schema", "search_path"]
_RECOVERING = "The database is recovering from a failed write. If the disk is full, free some space and try again."


class Database:
    """A DuckDB instance with at most one file attached. Each transaction has a connection of its own.

    DuckDB fails the second of two transactions that change one row, so writers take turns: see `changing_tables` and
    `changing_jobs`. `after_change` is called after each of the former, before the next can begin. `fingerprints`
    remembers those of tables, which only this process can change. Both folders are private: DuckDB's own, and ours.
    """

    def __init__(self, spill_folder: Path, scratch_folder: Path) -> None:
        self.path: Path | None = None
        self.has_store = False
        self.spill_folder, self.scratch = spill_folder, scratch_folder
        self.fingerprints: Fingerprints = {}
        self.catalog = Catalog()
        self.after_change: Callable[[], None] = lambda: None
        self.access: Callable[[], Access] = lambda: Access(config.read())
        self.traffic = Traffic()
        self.tables_lock, self.jobs_lock = WriteLock(self.traffic), WriteLock(self.traffic)
        self._seal_lock = Lock()
        self._open: WeakSet[Transaction] = WeakSet()
        self._shared: Transaction | None = None
        self._engine = sa.create_engine(dialect.URL, creator=self._connect, poolclass=sa.NullPool)
        self._start()
        self._working: object | None = self._root

    def _start(self) -> None:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(self.spill_folder),
        }
        self._root = duckdb.connect(config=settings)
        cores, memory = machine.limits(self._root)
        self._root.execute(f"SET threads = {cores}")
        self._memory = MemoryLimit(self._root, cores, memory)
        self._root.execute("SET GLOBAL TimeZone = 'UTC'")
        self._used, self._is_sealed = "memory", False

    @contextmanager
    def transaction(self, *, read_only: bool = False, apart: bool = False) -> Iterator[Transaction]:
        """Commits when the block ends, and rolls back if it raises. One that is `apart` ignores `one_transaction`."""
        if self._shared and not apart:
            yield self._shared
            return
        with self.traffic.using():
            instance, stop = self._working, stopping.current()
            try:
                if instance is None:
                    raise FaultError(_RECOVERING)
                with plain_errors(), ExitStack() as after, self._engine.connect() as connection:
                    vars(connection.connection.dbapi_connection)["read_only"] = read_only
                    known = self.fingerprints, self.catalog
                    tx = Transaction(connection, *known, self._memory, self.access, has_store=self.has_store)
                    self._open.add(tx)
                    after.callback(tx.memory.release, tx)
                    with tx.reading, stop.interrupting(tx.interrupt):
                        yield tx
                    tx.commit()
            except DatabaseError as error:
                if instance is self._working and not (error.kind is duckdb.IOException and self._is_invalidated()):
                    raise
                raise FaultError(_RECOVERING) from error

    def _is_invalidated(self) -> bool:
        """Whether a failed checkpoint has left DuckDB refusing even to list the tables."""
        with suppress(duckdb.Error), closing(self._root.cursor()) as cursor:
            cursor.execute("SELECT count(*) FROM duckdb_tables()").fetchall()
            return False
        return True

    @contextmanager
    def one_transaction(self) -> Iterator[None]:
        """Make every transaction of the block part of one. Only one thread may use the database meanwhile."""
        with self.catalog.changing(), self._writing() as self._shared:
            try:
                yield
            finally:
                self._shared = None

    @contextmanager
    def changing_tables(self) -> Iterator[Transaction]:
        """A transaction that changes users' tables, or pins them for a job. It may be long."""
        with self.tables_lock:
            with self.catalog.changing(), self._writing() as tx:
                yield tx
            self.after_change()

    @contextmanager
    def changing_jobs(self) -> Iterator[Transaction]:
        """A transaction that changes jobs or runs. It is short, and never waits for a load."""
        with self.jobs_lock, self._writing() as tx:
            yield tx

    @contextmanager
    def _writing(self) -> Iterator[Transaction]:
        is_part = self._shared is not None
        with self.transaction() as tx:
            yield tx
            if not is_part:
                stopping.current().settle()

    def is_sound(self) -> bool:
        try:
            with self.transaction() as tx:
                tx.sql("FROM mining._jobs LIMIT 0")
        except InputError:
            return False
        return True

    def reopen(self) -> None:
        """Start afresh from the file. A failed checkpoint, as on a full disk, leaves DuckDB refusing all work."""
        assert self.path
        with self.tables_lock, self.jobs_lock, self.catalog.changing():
            self._working = None
            self.close()
            self.fingerprints.clear()
            self._start()
            self.attach(self.path, write=True)
            self.seal(self.scratch)
            self._working = self._root

    def keep_gaps(self) -> None:
        """Call this once the file is open for writing, so that no checkpoint moves the rows under an analysis."""
        with self.transaction() as tx:
            if row_ids.with_gaps(tx):
                row_ids.keep_gaps(tx)

    def attach(self, path: Path, *, write: bool) -> None:
        if not write:
            mode = "READ_ONLY"
        else:
            mode = "READ_WRITE" if path.exists() else f"STORAGE_VERSION {literal(STORAGE_VERSION)}"
        # The log that a crash has left may hold a table of any width.
        self._memory.make_room(self, MAX_COLUMNS if Path(f"{path}.wal").exists() else 0)
        try:
            self._root.execute(f"DETACH DATABASE IF EXISTS {ALIAS}")
            self._root.execute(f"ATTACH {literal(str(path))} AS {ALIAS} (TYPE duckdb, {mode})")
        except duckdb.Error as error:
            if Symptom.LOCKED.shows_in(error):
                raise InputError(f"Another program has {path} open. Close it there, and try again.") from error
            reason = str(error).splitlines()[0]
            raise InputError(f"Cannot open the database: {reason}\nName another with --db.") from error
        finally:
            self._memory.release(self)
        own_name.provide(self._root, ALIAS, own_name.of(path))
        self._used, self.path = ALIAS, path

    def seal(self, folder: Path | None = None) -> None:
        """From now on, no statement can reach a file outside the folder, or change the settings that keep it so."""
        with self._seal_lock:
            if self._is_sealed:
                return
            if folder:
                self.scratch = folder
                allowed = ", ".join(literal(str(each)) for each in (folder, self.spill_folder))
                self._root.execute(f"SET allowed_directories = [{allowed}]")
            self._root.execute("SET enable_external_access = false")
            self._root.execute(f"SET allowed_configs = {_UNLOCKED}")
            self._root.execute("SET lock_configuration = true")
            self._is_sealed = True

    def interrupt(self) -> None:
        """Fail the statements that are running, which closing would wait for."""
        for tx in list(self._open):
            tx.interrupt()

    def close(self) -> None:
        self._root.close()

    def _connect(self) -> dialect.Connection:
        native = self._root.cursor()
        native.execute(f"USE {self._used}")
        return dialect.Connection(native)


@contextmanager
def scratch_database() -> Iterator[Database]:
    """A database in memory, for work that stores nothing."""
    with scratch.folder() as folder, closing(Database(folder, folder)) as database:
        yield database
