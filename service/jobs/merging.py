"""Adding rows to a table that may hold some of them already. The rows have the table's columns and types."""

from collections.abc import Sequence
from typing import NamedTuple

from miner.errors import InputError, require_columns
from miner.model.sql import identifier
from miner.names import fold
from service.files.source import counted
from service.jobs import inputs
from service.store import row_ids, tables
from service.store.transaction import Transaction

_ROWS, _PLACE = "temp.main.roughmine_merged", "roughmine_place"


class Merged(NamedTuple):
    added: int = 0
    replaced: int = 0


def spelt(tx: Transaction, relation: str, names: Sequence[str], flag: str) -> list[str]:
    """The columns as the relation spells them."""
    known = {fold(name): name for name in tx.columns(relation)}
    found = [known.get(fold(name), name) for name in names]
    require_columns(found, known.values(), flag)
    return list(dict.fromkeys(found))


def require_key(tx: Transaction, relation: str, key: Sequence[str], owner: str) -> None:
    """Refuse rows that their key does not tell apart. Nobody can say which of two is right."""
    for name in key:
        [(blank,)] = tx.sql(f"SELECT count(*) - count({identifier(name)}) FROM {relation}")
        if blank:
            raise InputError(f"{owner} has {counted(blank, 'row')} without the key {name!r}. Every row needs its key.")
    listed, texts = ", ".join(map(identifier, key)), ", ".join(f"{identifier(name)}::VARCHAR" for name in key)
    repeated = f"SELECT {listed}, count(*) AS {_PLACE} FROM {relation} GROUP BY ALL HAVING count(*) > 1"
    for rows, *values in tx.sql(f"SELECT {_PLACE}, {texts} FROM ({repeated}) ORDER BY {listed} LIMIT 1"):
        shown = " and ".join(f"{name} = {value[:60]!r}" for name, value in zip(key, values, strict=True))
        raise InputError(f"{owner} has {rows:,} rows with {shown}. Keep one of them, or add a column to --key.")


def append(tx: Transaction, table: str, query: str) -> Merged:
    return Merged(tx.sql(f"INSERT INTO {tables.qualified(table)} BY NAME {query}")[0][0])


def by_key(tx: Transaction, table: str, query: str, key: Sequence[str], owner: str) -> Merged:
    """A row takes the place of the one with its key, or else comes last."""
    target = _numbered(tx, table, query)
    key = spelt(tx, target, key, "--key")
    require_key(tx, _ROWS, key, owner)
    same = " AND ".join(f"old.{name} = new.{name}" for name in map(identifier, key))
    others = [identifier(name) for name in tx.columns(target) if name not in key]
    places = (f"CASE WHEN old.{name} IS DISTINCT FROM new.{name} THEN '{i}' END" for i, name in enumerate(others))
    differing = f"nullif(concat_ws(' ', {', '.join(places) or 'NULL'}), '')"
    [(pairs, known, replaced, changed)] = tx.sql(f"""
        SELECT count(*), count(DISTINCT place), count(differing),
            list_distinct(flatten(list(DISTINCT string_split(differing, ' '))))::INT[]
        FROM (SELECT new.{_PLACE}, {differing} FROM {target} old JOIN {_ROWS} new ON {same}) pairs(place, differing)""")
    if pairs > known:
        require_key(tx, f"(SELECT old.* FROM {target} old SEMI JOIN {_ROWS} new ON {same})", key, f"Table {table!r}")
    if replaced:
        # Not UPDATE, as a table that keeps its oid is taken to have only grown.
        names = [others[place] for place in changed]
        values = ", ".join(f"if(new.{_PLACE} IS NULL, old.{name}, new.{name}) AS {name}" for name in names)
        joined = _beside(target, values, f"LEFT JOIN {_ROWS} new ON {same}")
        replacing = ", ".join(f"beside.{name} AS {name}" for name in names)
        inputs.replace_table(tx, table, f"SELECT own.* REPLACE ({replacing}) {joined}")
        row_ids.review(tx, table)
    fresh = f"SELECT new.* EXCLUDE ({_PLACE}) FROM {_ROWS} new ANTI JOIN {target} old ON {same} ORDER BY new.{_PLACE}"
    return Merged(append(tx, table, fresh).added, replaced)


def by_mark(tx: Transaction, table: str, query: str, column: str) -> Merged:
    """The rows are all that their source has with their values of the column, so they replace those of the table."""
    target = _numbered(tx, table, query)
    mark = identifier(spelt(tx, target, [column], "--since")[0])

    def among(relation: str, others: str) -> str:
        return f"EXISTS (FROM {others} other WHERE other.{mark} IS NOT DISTINCT FROM {relation}.{mark})"

    held = f"FROM {target} old WHERE {among('old', _ROWS)}"
    again = f"SELECT * EXCLUDE ({_PLACE}) FROM {_ROWS} new WHERE {among('new', target)}"
    [(gone,)] = tx.sql(f"SELECT count(*) FROM (({held}) EXCEPT ALL ({again}))")
    before = tables.count(tx, table)
    if gone:
        # DELETE would leave gaps among the rowids, and each job would then copy the table.
        kept = f"SELECT own.* {_beside(target, f'{among("old", _ROWS)} AS is_gone')} WHERE NOT beside.is_gone"
        inputs.replace_table(tx, table, f"({kept}) UNION ALL (SELECT * EXCLUDE ({_PLACE}) FROM {_ROWS})")
        row_ids.review(tx, table)
    else:
        append(tx, table, f"FROM (({again}) EXCEPT ALL ({held})) ORDER BY ALL")
        later = f"SELECT * EXCLUDE ({_PLACE}) FROM {_ROWS} new WHERE NOT {among('new', target)} ORDER BY {_PLACE}"
        append(tx, table, later)
    return Merged(max(tables.count(tx, table) - before, 0), gone)


def _numbered(tx: Transaction, table: str, query: str) -> str:
    """Store the rows as `_ROWS`, since a join keeps no order. Gives the table's relation."""
    tx.sql(f"CREATE OR REPLACE TEMP TABLE {_ROWS} AS FROM {_in_order(f'({query})')}")
    return tables.qualified(table)


def _beside(target: str, values: str, join: str = "") -> str:
    """A FROM clause of the table as `own`, and `beside` it these values of each `old` row.

    Only the values are sorted back into the table's order, so its other columns stream past.
    """
    ordered = f"SELECT {values} FROM {_in_order(target)} old {join} ORDER BY old.{_PLACE}"
    return f"FROM {target} own POSITIONAL JOIN ({ordered}) beside"


def _in_order(relation: str) -> str:
    return f"(SELECT *, row_number() OVER () AS {_PLACE} FROM {relation})"
