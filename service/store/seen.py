"""Which rows a run was mined on, and so which are new to it.

A run keeps a hash of each row, so the answer holds however the table has changed since. Where its rows begin with
those of an earlier run, it shares that run's batches of hashes, and adds one with the rest.

A large linked table is never read for this. Its run keeps the list of its files, and the rows of other files are new.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from miner.model.sql import identifier
from miner.names import fold
from service.store import fingerprints, links, tables
from service.store.records import Run, Seen
from service.store.transaction import Transaction

# A dataclass evaluates its annotations, which would load a lazy import.
if TYPE_CHECKING:
    from service.linked.listing import Listing

FEWEST_NEW_ROWS = 30
"""On fewer, a share's interval is some 35 points wide, so no score is given."""
# The owner reads a linked table of so many rows and cells in about a second.
_FEW_ROWS, _FEW_CELLS = 1_000_000, 20_000_000
# Hashing the later rows twice pays while they are less than this share of the earlier ones.
_FEW_LATER = 0.2
# A value keeps its hash when an append widens its column, or when a later file is given other types.
# A FLOAT stays one, as only a slow cast through text gives the DOUBLE that it is widened to.
_HASHED_AS = {"float": "FLOAT", "number": "DOUBLE", "text": "VARCHAR", "date": "TIMESTAMP", "timestamp": "TIMESTAMP"}


@dataclass(frozen=True)
class Rows:
    """A FROM clause. Its column `row_id` numbers its rows, and is none of the user's.

    If they are just the first `n_rows` of a stored `table`, that is named. If they come from linked `files`, their
    ids are their places in those, and `is_whole` says that none is left out.
    """

    relation: str
    row_id: str
    table: str | None = None
    n_rows: int = 0
    files: Listing | None = None
    is_whole: bool = True

    @classmethod
    def of_table(cls, tx: Transaction, name: str, files: Listing | None = None) -> Rows:
        rows = links.opened(tx, files, streamed=True) if files else tables.qualified(name)
        return cls(f"(SELECT *, row_number() OVER () - 1 AS roughmine_id FROM {rows})", "roughmine_id", files=files)


def is_large(files: Listing) -> bool:
    return files.n_rows > min(_FEW_ROWS, _FEW_CELLS // len(files.schema))


def new_files(tx: Transaction, run_id: int, files: Listing) -> list[str] | None:
    """The paths of the files that a run has not read, or None if it read no linked table.

    A file that was written again may hold rows that the run has seen, and one that was moved surely does.
    """
    for seen in Seen.select(tx, Seen.c.files.is_not(None), run_id=run_id):
        known = (seen.files or {})["contents"]
        contents = set(known.values())
        return [f.path for f in files.files if files.url(f) not in known and files.content(f) not in contents]
    return None


def kept_files(tx: Transaction, run_id: int, files: Listing) -> Listing | None:
    """The files that a run read whole, if all are still there as they were."""
    for seen in Seen.select(tx, Seen.c.files.is_not(None), run_id=run_id):
        told = seen.files or {}
        kept = files.among({file.path for file in files.files if files.url(file) in told["contents"]})
        return kept if told["whole"] == kept.fingerprint else None
    return None


class Sighting:
    """Some rows, set against what runs have seen."""

    def __init__(self, tx: Transaction, rows: Rows) -> None:
        self.rows, self._tx = rows, tx
        held = tables.columns(tx, rows.table) if rows.table else tx.columns(rows.relation)
        types = {name: type for name, type in held.items() if name != rows.row_id}
        self._families = {
            fold(name): "float" if type == "FLOAT" else tables.family(type) for name, type in types.items()
        }
        self._sums, self._first = cache(self._add_up), cache(partial(fingerprints.of_first, tx))
        self._seen, self._rows_before = cache(self._find_seen), cache(self._count_before)

    def remember(self, run_id: int, earlier: int | None) -> Seen:
        """Store the rows' hashes. They are kept once the record that this returns is inserted."""
        tx, hashed, files = self._tx, self._hash(self._families), self.rows.files
        whole = files.fingerprint if files and self.rows.is_whole else None
        read = {"contents": {files.url(f): files.content(f) for f in files.files}, "whole": whole} if files else None
        if files and is_large(files):
            return Seen(run_id=run_id, batches=[], families={}, hasher="", last_row_id=-1, total="", files=read)
        base = next((each for each in self._seen(earlier) if each.families == self._families), None)
        base = base if base and self._begins_with(base) else None
        if base and self.rows.table and base.last_row_id + 1 == self.rows.n_rows:
            return replace(base, run_id=run_id, files=None)
        tx.sql("DELETE FROM mining._seen_rows WHERE batch = ?", run_id)
        rest = f"FROM {self.rows.relation} WHERE {self.rows.row_id} > {base.last_row_id if base else -1}"
        tx.sql(f"INSERT INTO mining._seen_rows SELECT {run_id}, {hashed} {rest}")
        batches = [*(base.batches if base else ()), run_id]
        [(added,)] = tx.sql("SELECT coalesce(sum(hash), 0) FROM mining._seen_rows WHERE batch = ?", run_id)
        [(last,)] = tx.sql(f"SELECT coalesce(max({self.rows.row_id}), {base.last_row_id if base else -1}) {rest}")
        return Seen(
            run_id=run_id,
            batches=batches,
            families=self._families,
            hasher=fingerprints.hasher(tx),
            last_row_id=last,
            total=str(int(added) + int(base.total if base else 0)),
            files=read,
        )

    def new_to(self, run: Run) -> str | None:
        """A FROM clause with the rows that equal none that the run was mined on, or None if that cannot be told."""
        relation, row_id = self.rows.relation, self.rows.row_id
        seen, files = next(iter(self._seen(run.run_id)), None), self.rows.files
        if files and (is_large(files) or not seen):
            if (paths := new_files(self._tx, run.run_id, files)) is None:
                return None
            among = [f"{row_id} BETWEEN {start} AND {stop - 1}" for start, stop in files.spans(set(paths))]
            return f"(FROM {relation} WHERE list_bool_or([false, {', '.join(among)}]))"
        if seen:
            hashed = self._hash(seen.families)
            known = f"SELECT hash FROM mining._seen_rows WHERE batch IN ({_listed(seen.batches)})"
            skipped = seen.last_row_id if self._begins_with(seen) else -1
        else:
            # A run without hashes is still known by its fingerprint, if rows were only added since.
            first = f"(SELECT * EXCLUDE ({row_id}) FROM {relation} WHERE {row_id} < {run.n_rows})"
            if fingerprints.digest(self._tx, first) != run.fingerprint:
                return None
            hashed, skipped = self._hash(self._families), run.n_rows - 1
            known = f"SELECT {hashed} FROM {first}"
        later = f"FROM {relation} WHERE {row_id} > {skipped}"
        # The join would otherwise build a table of all the known hashes, to look up a few.
        if 0 <= self.rows.n_rows - skipped < skipped * _FEW_LATER:
            known = f"FROM ({known}) AS known(roughmine_hash) WHERE roughmine_hash IN (SELECT {hashed} {later})"
        return f"(FROM ({later}) ANTI JOIN ({known}) AS known(roughmine_hash) ON roughmine_hash = {hashed})"

    def rows_before(self, run: Run) -> int | None:
        """How many rows the table had for this run, if the run read them all, and rows were only appended since."""
        return self._rows_before(run.run_id)

    def _count_before(self, run_id: int) -> int | None:
        for seen in self._seen(run_id) if self.rows.table else ():
            n_rows, read = seen.last_row_id + 1, f"FROM mining._seen_rows WHERE batch IN ({_listed(seen.batches)})"
            [told] = self._tx.sql(
                f"SELECT (SELECT fingerprint FROM mining._runs WHERE run_id = ?), count(*) {read}", run_id
            )
            if n_rows <= self.rows.n_rows and told == (self._first(self.rows.table, n_rows), n_rows):
                return n_rows
        return None

    def _find_seen(self, run_id: int | None) -> list[Seen]:
        """The run's record, if these rows can be hashed as its were."""
        found = Seen.select(self._tx, run_id=run_id, hasher=fingerprints.hasher(self._tx)) if run_id else []
        return [each for each in found if each.families.keys() <= self._families.keys()]

    def _begins_with(self, seen: Seen) -> bool:
        # The fingerprint tells it without reading those rows, unless a column was widened or a filter used.
        if self._rows_before(seen.run_id):
            return True
        return self._sums(self._hash(seen.families), seen.last_row_id) == seen.total

    def _add_up(self, hashed: str, last: int) -> str:
        return str(
            self._tx.sql(f"SELECT sum({hashed}) FROM {self.rows.relation} WHERE {self.rows.row_id} <= {last}")[0][0]
        )

    def _hash(self, families: Mapping[str, str | None]) -> str:
        values = (
            f"TRY_CAST({identifier(name)} AS {_HASHED_AS[family]})" if family in _HASHED_AS else identifier(name)
            for name, family in sorted(families.items())
        )
        # The constant has the last column mixed like the others, and the shift makes the hash fit a BIGINT.
        return f"CAST(hash({', '.join(values)}, 0) >> 1 AS BIGINT)"


def forget(tx: Transaction) -> None:
    """Delete the hashes that no run needs, nor any job that is about to store one."""
    tx.sql("DELETE FROM mining._seen WHERE run_id NOT IN (SELECT run_id FROM mining._runs)")
    tx.sql("""
        DELETE FROM mining._seen_rows WHERE batch NOT IN (
            SELECT unnest(batches::BIGINT[]) FROM mining._seen
            UNION SELECT reserved_id FROM mining._jobs WHERE finished_at IS NULL AND reserved_id IS NOT NULL)""")


def _listed(batches: list[int]) -> str:
    return ", ".join(map(str, batches))
