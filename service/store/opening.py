"""Opening a database file: locked, migrated, and left near the size of what it holds."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from miner.errors import InputError
from service.store import fingerprints, migrate
from service.store.database import Database, Notify
from service.store.space import Space
from service.store.transaction import DatabaseError
from service.system import modes, passwords, scratch, sidecars

# A client opens the file anew for each call, and would hash a large table again each time.
_left: dict[Path, tuple[object, fingerprints.Known]] = {}


@contextmanager
def open_database(path: Path, notify: Notify, *, write: bool, create: bool = False) -> Iterator[Database]:
    """The file, locked and migrated. If this call made the file and the block fails, the file is removed."""
    passwords.refuse(path, "--db")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--db must name a file in a folder that exists, and {path} does not.")
    if not (create or path.exists()):
        raise InputError(f"There is no database at {path}. Run `roughmine mine` first, or name one with --db.")
    with sidecars.owning(path, notify, write=write), ExitStack() as stack:
        is_new = not path.exists()
        stack.enter_context(modes.no_wider_than([] if is_new else [path], path.parent))
        # The system's temporary folder may be small, or be memory itself.
        spill_folder = stack.enter_context(scratch.folder(path.parent if os.access(path.parent, os.W_OK) else None))
        try:
            with closing(Database(spill_folder, stack.enter_context(scratch.folder()))) as database:
                _attach_migrated(database, path, write=write)
                yield database
                known: fingerprints.Known = {}
                with suppress(InputError), database.transaction() as tx:
                    known = fingerprints.known(tx)
                if write and not is_new:
                    # The work is stored, even if a failed checkpoint has left DuckDB refusing all else.
                    with suppress(InputError):
                        Space(database, path).reclaim()
            _left[path] = _stamp(path), known
        except BaseException:
            if is_new:
                path.unlink(missing_ok=True)
                Path(f"{path}.wal").unlink(missing_ok=True)
            raise


def _stamp(path: Path) -> object:
    """Differs once any program has written to the file."""
    facts = path.stat()
    return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def _attach_migrated(database: Database, path: Path, *, write: bool) -> None:
    known, revision = migrate.known_revisions(), None
    stamp, hashed = _left.pop(path, (None, {}))
    is_as_left = False
    if path.exists():
        # Read-only first: opening for writing would replay the log of a file that must stay untouched.
        database.attach(path, write=False)
        with database.transaction() as tx:
            revision = migrate.revision(tx)
        is_as_left = stamp == _stamp(path) and not Path(f"{path}.wal").exists()
        if revision not in (None, *known):
            raise InputError(
                f"{path} was written by a newer release of roughmine (revision {revision}). "
                "Upgrade roughmine, or name another database with --db."
            )
    # Merely reading a user's own file adds nothing to it.
    is_due = revision != known[-1] and (write or revision is not None)
    database.has_store = write or revision is not None
    if write or is_due:
        database.attach(path, write=True)
    if is_due:
        try:
            with database.transaction() as tx:
                migrate.bring_up_to_date(tx)
        except DatabaseError as error:
            raise InputError(
                f"Cannot set up the schema `mining` in {path}: {error}\n"
                "Rename what is in the way, or name another database with --db."
            ) from error
    if write or is_due:
        database.keep_gaps()
    if is_as_left and hashed:
        with database.transaction() as tx:
            fingerprints.recall(tx, hashed)
