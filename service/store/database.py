"""Opening a database file: its lock, its settings and its migrations."""

import errno
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import sqlalchemy as sa
from filelock import FileLock, Timeout

from miner.errors import InputError
from miner.sql import literal
from service.store import dialect, migrate
from service.store.transaction import DatabaseError, Transaction, plain_errors

Notify = Callable[[str], None]

# Under its own name, a file called mining.duckdb would make `mining.rules` ambiguous.
ALIAS = "roughmine"
# DuckDB 1.x clients cannot read the default format of 2.0.
STORAGE_VERSION = "v1.5.0"


class Database:
    """A DuckDB instance with at most one file attached. Each transaction has a connection of its own."""

    def __init__(self, spill_folder: Path) -> None:
        self._root = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(spill_folder),
            }
        )
        self._root.execute("SET GLOBAL TimeZone = 'UTC'")
        self._catalog = "memory"
        self._engine = sa.create_engine(dialect.URL, creator=self._connect, poolclass=sa.NullPool)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Commits when the block ends, and rolls back if it raises."""
        with plain_errors(), self._engine.connect() as connection:
            yield Transaction(connection)
            connection.commit()

    def attach(self, path: Path, *, write: bool) -> None:
        if not write:
            mode = "READ_ONLY"
        else:
            mode = "READ_WRITE" if path.exists() else f"STORAGE_VERSION {literal(STORAGE_VERSION)}"
        try:
            self._root.execute(f"DETACH DATABASE IF EXISTS {ALIAS}")
            self._root.execute(f"ATTACH {literal(str(path))} AS {ALIAS} (TYPE duckdb, {mode})")
        except duckdb.Error as error:
            if "lock" in str(error).replace(str(path), "").split():
                raise InputError(f"Another program has {path} open. Close it there, and try again.") from error
            reason = str(error).splitlines()[0]
            raise InputError(f"Cannot open the database: {reason}\nName another with --db.") from error
        self._catalog = ALIAS

    def seal(self) -> None:
        """From now on, no statement can reach another file, or change the settings that keep it so."""
        self._root.execute("SET enable_external_access = false")
        self._root.execute("SET allowed_configs = ['max_execution_time', 'schema', 'search_path']")
        self._root.execute("SET lock_configuration = true")

    def close(self) -> None:
        self._root.close()

    def _connect(self) -> dialect.Connection:
        native = self._root.cursor()
        native.execute(f"USE {self._catalog}")
        return dialect.Connection(native)


@contextmanager
def scratch_database() -> Iterator[Database]:
    """A database in memory, for work that stores nothing."""
    with tempfile.TemporaryDirectory(prefix="roughmine-") as folder, ExitStack() as stack:
        database = Database(Path(folder))
        stack.callback(database.close)
        yield database


@contextmanager
def open_database(path: Path, notify: Notify, *, write: bool, create: bool = False) -> Iterator[Database]:
    """The file, locked and migrated. If this call made the file and the block fails, the file is removed."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--db must name a file in a folder that exists, and {path} does not.")
    if not (create or path.exists()):
        raise InputError(f"There is no database at {path}. Run `roughmine mine` first, or name one with --db.")
    with _locked(path, notify, write=write):
        is_new = not path.exists()
        database = Database(Path(f"{path}.tmp"))
        try:
            try:
                _attach_migrated(database, path, write=write)
                yield database
            finally:
                database.close()
        except BaseException:
            if is_new:
                path.unlink(missing_ok=True)
                Path(f"{path}.wal").unlink(missing_ok=True)
            raise


@contextmanager
def _locked(path: Path, notify: Notify, *, write: bool) -> Iterator[None]:
    lock = FileLock(f"{path}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        notify(f"Waiting for another roughmine command to finish with {path.name}.")
        lock.acquire()
    except OSError as error:
        # A database in a read-only folder can still be read, under DuckDB's own lock.
        if write or error.errno not in (errno.EACCES, errno.EROFS):
            raise
    try:
        yield
    finally:
        lock.release()


def _attach_migrated(database: Database, path: Path, *, write: bool) -> None:
    known, revision = migrate.known_revisions(), None
    if path.exists():
        # Read-only first: opening for writing would replay the log of a file that must stay untouched.
        database.attach(path, write=False)
        with database.transaction() as tx:
            revision = migrate.revision(tx)
        if revision not in (None, *known):
            raise InputError(
                f"{path} was written by a newer release of roughmine (revision {revision}). "
                "Upgrade roughmine, or name another database with --db."
            )
    # Merely reading a user's own file adds nothing to it.
    is_due = revision != known[-1] and (write or revision is not None)
    if write or is_due:
        database.attach(path, write=True)
    if is_due:
        try:
            with database.transaction() as tx:
                migrate.upgrade(tx)
        except DatabaseError as error:
            raise InputError(
                f"Cannot set up the schema `mining` in {path}: {error}\n"
                "Rename what is in the way, or name another database with --db."
            ) from error
