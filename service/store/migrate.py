"""Which revision a database is at, and bringing it up to this release's."""

from pathlib import Path

lazy from alembic import command
lazy from alembic.config import Config

from service.store.schema import SCHEMA
from service.store.transaction import Transaction, plain_errors

VERSION_TABLE = "_roughmine_version"

# A wheel carries the migrations inside the package. A checkout has them beside it.
_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"


def known_revisions() -> list[str]:
    """This release's revisions, oldest first. File names tell them, as Alembic is slow to import."""
    return sorted(script.name.partition("_")[0] for script in FOLDER.glob("versions/[0-9]*.py"))


def revision(tx: Transaction) -> str | None:
    """The database's revision, or None if roughmine has never written to it."""
    if not tx.connection.dialect.has_table(tx.connection, VERSION_TABLE, SCHEMA):
        return None
    [(found,)] = tx.sql(f"SELECT max(version_num) FROM {SCHEMA}.{VERSION_TABLE}")
    return str(found)


def bring_up_to_date(tx: Transaction) -> None:
    """A new store is made in one step, since replaying the migrations would take a quarter of a small command."""
    if revision(tx) is None:
        tx.sql((FOLDER / "new_store.sql").read_text(encoding="utf-8"))
    if revision(tx) != known_revisions()[-1]:
        upgrade(tx)


def upgrade(tx: Transaction, to: str = "head") -> None:
    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    with plain_errors():
        command.upgrade(config, to)
