"""Storing files as tables, and remembering which table came from which file."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from miner.errors import InputError, require_columns
from miner.model.sql import identifier
from miner.names import fold, free_name
from miner.options.base import ValueOptions
from service.files import cells, contents, formats, tidy
from service.files.columns import SAMPLE_ROWS
from service.files.options import FileOptions, ReadOptions
from service.files.source import Source, select_list, some
from service.files.sources import LocalFile
from service.jobs import inputs, merging
from service.jobs.merging import Merged
from service.options import values_of
from service.store import fingerprints, recall, row_ids, tables
from service.store.database import Database, Notify
from service.store.recall import Recalled
from service.store.records import FileTable, Load
from service.store.transaction import DatabaseError, Transaction
from service.system.threads import meanwhile

_STAGED = "temp.main.roughmine_staged"
_MOST_NOTICES = 5

Types = Mapping[str, str]


@dataclass(frozen=True)
class Loader:
    """One file on its way into the database. `follows_writes` says that the transaction must not be restarted.

    The `key` has the columns that tell its rows apart, if any. `widens_decimals` is for a table whose scales were
    only guessed from its first rows.
    """

    database: Database
    tx: Transaction
    file: LocalFile
    options: ReadOptions
    notify: Notify
    follows_writes: bool = False
    key: Sequence[str] = ()
    widens_decimals: bool = False

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def default_table(self) -> str:
        return re.sub(r"\W+", "_", formats.uncompressed(self.path).stem).strip("_") or "data"

    def store(self, table: str, *, kept: bool = True) -> None:
        """Create or replace the table. One that is `kept` was asked for, and `mirror` never gives it other rows."""
        relation, listed = tables.qualified(table), [member.digest for member in self._listed()]
        # One core hashes the file while DuckDB reads it.
        digest = None if listed else meanwhile(lambda: contents.digest(self.path, self.options))
        self._tidy(relation, source := self._create(table))
        if self.key:
            merging.require_key(self.tx, relation, merging.spelt(self.tx, relation, self.key, "--key"), self.path.name)
        row_ids.review(self.tx, table)
        fingerprint = fingerprints.of_table(self.tx, table)
        Load.delete(self.tx, Load.of_table(table))
        load = Load(table_name=table, fingerprint=fingerprint, is_kept=kept, **self._learnt(relation, source).stored())
        taken = [digest.result()] if digest else listed
        replace(load, path=self._origin(), version=self._version(), taken=taken).insert(self.tx)

    def mirror(self) -> str:
        """The name of a table that holds the file as it is now.

        The only rows that this replaces are those that it read from this file itself, if nobody has changed them since.
        """
        existing = tables.names(self.tx)
        for load in Load.select(self.tx, path=self._origin()):
            if fold(load.table_name) not in existing or (load.is_kept and not load.version.startswith(self._reading())):
                continue
            if fingerprints.of_table(self.tx, load.table_name) == load.fingerprint:
                if load.version != self._version():
                    self.store(load.table_name, kept=load.is_kept)
                return load.table_name
        table = free_name(self.default_table, existing)
        if table != self.default_table:
            self.notify(f"Table {self.default_table!r} holds other rows, so {self.path.name} is now {table!r}.")
        self.store(table, kept=False)
        return table

    def append(self, table: str, *, again: bool = False) -> Merged:
        """Add the rows of the file, or of a pattern's files. Without `again`, those that the table took are skipped."""
        members, is_table = self._members(), Load.of_table(table)
        taken = [digest for load in Load.select(self.tx, is_table) for digest in load.taken or ()]
        skipped = set() if again else {member.digest for member in members} & set(taken)
        if names := [member.name for member in members if member.digest in skipped]:
            outcome = "nothing has changed" if len(names) == len(members) else "only the other files are added"
            self.notify(f"Table {table!r} already took {some(names)}, so {outcome}. Pass --again to append anyway.")
            if len(names) == len(members):
                # The table is now asked for, so a job that brought the file and fails must not take it back.
                FileTable.delete(self.tx, FileTable.of_table(table))
                return Merged()
        ends = accumulate(member.rows for member in members)
        spans = [range(end - m.rows, end) for m, end in zip(members, ends, strict=True) if m.digest in skipped]
        merged = self.merge(table, left_out=spans)
        Load.update(self.tx, is_table, taken=list(dict.fromkeys([*taken, *(member.digest for member in members)])))
        return merged

    def merge(self, table: str, *, since: str | None = None, left_out: Sequence[range] = ()) -> Merged:
        """Add the file's rows, unless a value would change on its way into the table's types.

        They replace the table's rows with their key, or without one, those with their value of the column `since`.
        """
        target = tables.qualified(table)
        if tables.oid(self.tx, table) is None:
            raise InputError(f"{table!r} is a view, which takes no rows. Name a table.")
        types = self.tx.columns(target)
        wanted = {fold(name): tables.family(type) or "text" for name, type in types.items()}
        wanted |= dict.fromkeys(map(fold, self._months(target, types)), "month")
        options = with_recalled(self.tx, table, replace(self.options, wanted=wanted), self.notify)
        source = replace(self, options=options)._create()
        staged = {fold(name): type for name, type in source.types.items()}
        extra = [name for name in source.types if fold(name) not in wanted]
        require_columns(extra, types, f"{self.path.name} has it, so its rows do not fit")
        if absent := [name for name in types if fold(name) not in staged]:
            raise InputError(f"{self.path.name} lacks {some(absent)}, which {table!r} has.")
        if left_out:
            places = " OR ".join(f"row_number() OVER () BETWEEN {span.start + 1} AND {span.stop}" for span in left_out)
            self.tx.sql(f"CREATE OR REPLACE TEMP TABLE {_STAGED} AS FROM {_STAGED} QUALIFY NOT ({places})")
        self._tidy(_STAGED, source, like=target)
        held = {name: staged[fold(name)] for name in types}
        for name in (name for name in types if wanted[fold(name)] == "month" and held[name] != cells.TEXT):
            raise InputError(
                f"Column {name!r} of {table!r} holds months such as 2024-12, but {self.path.name} has {held[name]}."
            )
        if odd := self._misfits(_STAGED, held, types):
            self._widen(table, types, held, odd)
            types |= dict.fromkeys(odd, "DOUBLE")
        values = (f"{_appended_sql(target, n, held[n], type)} AS {identifier(n)}" for n, type in types.items())
        rows = f"SELECT {', '.join(values)} FROM {_STAGED}"
        if self.key:
            merged = merging.by_key(self.tx, table, rows, self.key, self.path.name)
        else:
            merged = merging.by_mark(self.tx, table, rows, since) if since else merging.append(self.tx, table, rows)
        known = recall.recall(self.tx, table).merged(self._learnt(_STAGED, source)).stored()
        if Load.select(self.tx, is_table := Load.of_table(table)):
            Load.update(self.tx, is_table, **known)
        else:
            Load(table_name=table, **known).insert(self.tx)
        return merged

    def _listed(self) -> list[contents.Member]:
        with self.database.transaction(apart=True) as tx:
            return contents.members(tx, self.path)

    def _members(self) -> list[contents.Member]:
        return self._listed() or [contents.Member(self.path.name, contents.digest(self.path, self.options), 0)]

    def _widen(self, table: str, types: Types, held: Types, odd: Mapping[str, str]) -> None:
        """Make columns DOUBLE so as to take the `odd` values, which they would round, or refuse the file."""
        target = tables.qualified(table)
        narrow = ("BIGINT", "FLOAT", *["DECIMAL"] * self.widens_decimals)
        numbers = (name for name in odd if types[name].startswith(narrow) and tables.family(held[name]) == "number")
        doubles = dict.fromkeys(numbers, "DOUBLE")
        rounded = self._misfits(target, types, doubles) | self._misfits(_STAGED, held, doubles)
        for name, misfit in odd.items():
            if name in rounded or name not in doubles:
                raise InputError(
                    f"Column {name!r} of {table!r} is {types[name]}, but {self.path.name} has {misfit!r} there. "
                    "Mend the file, or load it as another table."
                )
        inputs.preserve(self.tx, table)
        tables.make_double(self.tx, table, {name: types[name] for name in odd})
        for name in list(odd)[:_MOST_NOTICES]:
            self.notify(f"Column {name!r} was {types[name]}, and is now DOUBLE so as to hold {odd[name]}.")
        if rest := list(odd)[_MOST_NOTICES:]:
            self.notify(f"These are now DOUBLE too: {some(rest)}.")

    def _misfits(self, relation: str, held: Types, wanted: Types) -> dict[str, str]:
        """For each column with a value that its wanted type cannot hold, one such."""
        tests = {
            name: _misfit_sql(identifier(name), held[name], type)
            for name, type in wanted.items()
            if type not in (held[name], cells.TEXT)
        }
        found = tidy.each_column(self.tx, f"(SELECT {select_list(tests)} FROM {relation})", list(tests), "min({})")
        return {name: misfit[1:] for name, misfit in found.items() if misfit}

    def _months(self, relation: str, types: dict[str, str]) -> list[str]:
        text = [name for name, type in types.items() if type == cells.TEXT]
        fits = "strlen({0}) = 7 AND TRY_CAST({0} || '-01' AS DATE) IS NOT NULL"
        is_month = f"bool_and(CASE WHEN {{0}} IS NOT NULL THEN {fits} END)"
        found = tidy.each_column(self.tx, f"(FROM {relation} LIMIT {SAMPLE_ROWS})", text, is_month)
        return [name for name in text if found[name]]

    def _learnt(self, relation: str, source: Source) -> Recalled:
        """What the options and the source tell of the values, which the miner would otherwise read in its own way."""
        is_at_risk = "bool_or({0} = '?') OR bool_and({0} IS NULL OR TRY_CAST({0} AS DOUBLE) IS NOT NULL)"
        at_risk = tidy.each_column(self.tx, relation, source.declared.text, is_at_risk)
        text = [name for name in source.types if name in source.exact or at_risk.get(name)]
        declared = ValueOptions(text=text, order=source.declared.order)
        options = recall.with_earlier(ValueOptions(**self.options.value_options()), declared)
        return Recalled(options, tuple(source.declared.categorical), tuple(source.declared.marked))

    def _create(self, table: str | None = None) -> Source:
        """Read the file into the table, or else into `_STAGED`."""
        for source in formats.read(self.database, self.path, self.options):
            self.tx.make_room(len(source.types))
            try:
                if self.follows_writes and source.is_guess:
                    with self.database.transaction(apart=True) as trial:
                        trial.sql(f"SELECT max(hash(COLUMNS(*))) FROM ({source.query})")
                if table:
                    inputs.replace_table(self.tx, table, source.query)
                else:
                    self.tx.sql(f"CREATE OR REPLACE TEMP TABLE {_STAGED} AS {source.query}")
                break
            except DatabaseError as error:
                if not source.may_cause(error):
                    raise
                if not self.follows_writes:
                    self.tx.restart()
        return source

    def _tidy(self, relation: str, source: Source, like: str | None = None) -> None:
        # Keys such as aB and Ab are two.
        keys = [name for name in source.types if fold(name) in map(fold, self.key)]
        source = replace(source, exact=[*source.exact, *keys])
        notices = [*source.notices, *tidy.tidy(self.tx, relation, source, like)]
        if not self.tx.sql(f"SELECT 1 FROM {relation} LIMIT 1"):
            raise InputError(f"{self.path.name} has column names but no rows.")
        for notice in notices:
            self.notify(notice)

    def _origin(self) -> str:
        """The file's path, from the database's folder if it lies there, so that the two can move together."""
        path, home = Path(self.file.origin), self.database.path and self.database.path.parent
        return path.relative_to(home).as_posix() if home and path.is_relative_to(home) else self.file.origin

    def _version(self) -> str:
        """Differs whenever reading the file again could give other rows."""
        return f"{self._reading()} {json.dumps([self.options.label, self.options.categorical])}"

    def _reading(self) -> str:
        """The part of the version that leaves out what a method hints about its target."""
        chosen = FileOptions(**values_of(self.options, FileOptions)).chosen()
        return f"{self.file.version} {json.dumps(chosen, sort_keys=True)}"


def _appended_sql(target: str, name: str, held: str, wanted: str) -> str:
    """A staged column in the table's type. As text, a number or boolean takes the table's spelling: 00501, yes."""
    column, family = identifier(name), tables.family(held)
    if held == wanted:
        return column
    value = tables.cast_sql(column, held, wanted)
    if wanted != cells.TEXT or family not in ("number", "boolean"):
        return value
    # Doubles tell whole numbers apart only up to 15 digits.
    type, is_short = "DOUBLE" if family == "number" else held, "strlen(word) < 16"
    words = f"SELECT DISTINCT {column} AS word FROM {target}"
    known = (
        f"SELECT min(word) FROM ({words}) WHERE {is_short} AND TRY_CAST(word AS {type}) = TRY_CAST({value} AS {type})"
    )
    return f"coalesce(({known} HAVING count(*) = 1), regexp_replace({value}, '[.]0$', ''))"


def _misfit_sql(column: str, held: str, wanted: str) -> str:
    """NULL for a value that fits. Otherwise its text, after 0 if the cast fails, or after 1 if it changes the value."""
    cast, text = tables.cast_sql(column, held, wanted), f'CAST({column} AS VARCHAR) COLLATE "binary"'
    changes = f"{tables.cast_sql(cast, wanted, held)} IS DISTINCT FROM {column}"
    if wanted == "FLOAT":
        # Another program may have widened a FLOAT to all its digits.
        changes += f" AND TRY_CAST({cast} AS {held}) IS DISTINCT FROM {column}"
    # Booleans, lists and the like have many spellings.
    if tables.family(wanted) in ("boolean", "text", None) or (held, wanted) == ("TIME", "INTERVAL"):
        changes = "false"
    return f"CASE WHEN {cast} IS NULL THEN '0' || {text} WHEN {changes} THEN '1' || {text} END"


def with_recalled(tx: Transaction, table: str, options: ReadOptions, notify: Notify) -> ReadOptions:
    """The options for more rows like the table's. Without its --missing, a code such as -999 would be a number."""
    earlier = recall.recall(tx, table).options
    words = [word for word in earlier.missing if word not in options.missing]
    words += [f"{c}={w}" for c, codes in earlier.missing_in.items() for w in codes if w not in options.missing_for(c)]
    if words:
        notify(f"Read as missing, as when {table!r} was loaded: {some(words)}.")
    return replace(recall.with_earlier(options, earlier), recalled=tuple(earlier.named))
