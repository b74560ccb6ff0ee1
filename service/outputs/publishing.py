"""Copying the `mining` views and the live rules' SQL to another database, in one transaction on either side.

A view is cut into parts by its ids, and the target keeps a digest of each. So a schedule sends only the parts that
have changed, however long its history is.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from miner.errors import InputError
from miner.model.ruleset import RuleSet
from miner.model.sql import DIALECTS, identifier, literal
from service import config
from service.files import connections
from service.jobs.queue import Queue
from service.outputs.targets import PostgreSQL, SQLite, Target
from service.store import runs
from service.store.database import Notify
from service.store.transaction import Row, Transaction
from service.system import modes, stopping

_BATCH_ROWS = 10_000
_PARTS = "published_parts"
_PART_TYPES = {"view_name": "VARCHAR", "part": "BIGINT", "n_rows": "BIGINT", "digest": "VARCHAR"}
# A part has 32 ids. Fewer would give more digests to compare, and more would have more rows sent again.
_PART_BITS = 5
# A view with `row_id` tells of single rows.
_VIEWS = """
    SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_views() ON table_oid = view_oid
    WHERE database_name = current_database() AND schema_name = 'mining' AND table_name SIMILAR TO '[a-z][a-z_0-9]*'
    GROUP BY table_name HAVING NOT bool_or(column_name = 'row_id') ORDER BY table_name"""


class _Part(NamedTuple):
    view_name: str
    part: int
    n_rows: int
    digest: str


def publish(queue: Queue, place: str, notify: Notify, *, only_changes: bool = False) -> Row:
    """`place` is the name of a target, or without a server also a URL."""
    database, is_named = queue.database, queue.is_served or config.is_name(place)
    assert database.path
    text = queue.config.find("targets", place).url if is_named else place
    home = queue.config.path.parent if is_named and queue.config.path else Path()
    try:
        url = connections.parse(text, home, database.path)
        if url.drivername == "sqlite":
            _create_private(Path(str(url.database)), database.path)
        with connections.linked(url) as link:
            target = SQLite(link) if url.drivername == "sqlite" else PostgreSQL(link)
            with database.transaction() as tx:
                relations = {view: f"mining.{identifier(view)}" for (view,) in tx.sql(_VIEWS)}
                relations["scoring"] = _scoring(tx, url.get_backend_name(), notify)
                counts = _send_all(tx, target, relations, only_changes=only_changes)
            stopping.current().settle()
            link.connection.commit()
    except InputError as error:
        raise InputError(f"Cannot publish{f' to target {place!r}' * is_named}: {error}") from None
    return {"target": place if is_named else None, "tables": counts}


def _create_private(file: Path, source: Path) -> None:
    if not file.exists():
        try:
            with modes.no_wider_than([source], file.parent):
                file.touch()
        except OSError as error:
            raise InputError(f"Its file cannot be made: {error.strerror}.") from None


def _send_all(tx: Transaction, target: Target, relations: dict[str, str], *, only_changes: bool) -> dict[str, int]:
    """Gives the number of rows that each table now has."""
    target.prepare(_PARTS, _PART_TYPES)
    sent = [_Part(*row) for row in target.select(_PARTS, ", ".join(_PART_TYPES))] if only_changes else []
    parts = {
        view: _send(tx, target, view, relation, {each for each in sent if each.view_name == view})
        for view, relation in relations.items()
    }
    target.replace(_PARTS, _PART_TYPES, map(sorted, parts.values()))
    return {target.name(view): sum(each.n_rows for each in own) for view, own in parts.items()}


def _send(tx: Transaction, target: Target, view: str, relation: str, sent: set[_Part]) -> set[_Part]:
    """Bring a view's table up to date from the parts that it was `sent`, and give those that it now has."""
    types = tx.columns(relation)
    key = next((name for name in ("run_id", "analysis_id", "job_id") if name in types), "0")
    part = f"coalesce({key} >> {_PART_BITS}, -1)"
    digests = f"SELECT {part}, count(*), sum(hash(*COLUMNS(*), 0))::VARCHAR FROM {relation} GROUP BY ALL"
    parts = {_Part(view, *row) for row in tx.sql(digests)}
    is_as_left = target.prepare(view, types) and target.select(view, "count(*)") == [(sum(p.n_rows for p in sent),)]
    if not is_as_left:
        target.replace(view, types, _batches(tx, relation, types, target))
    elif changed := {each.part for each in parts ^ sent}:
        among = f"{part} IN ({', '.join(map(str, changed))})"
        target.replace(view, types, _batches(tx, f"{relation} WHERE {among}", types, target), among)
    return parts


def _batches(tx: Transaction, relation: str, types: dict[str, str], target: Target) -> Iterator[list[tuple[Any, ...]]]:
    values = ", ".join(target.value(identifier(column), type) for column, type in types.items())
    yield from iter(partial(tx.native.execute(f"SELECT {values} FROM {relation}").fetchmany, _BATCH_ROWS), [])


def _scoring(tx: Transaction, engine: str, notify: Notify) -> str:
    """A relation with each name's live run, and the expressions that `export` gives for the target."""
    rows = []
    for (name,) in tx.sql("SELECT name FROM mining.live_runs"):
        run = runs.live(tx, name)
        assert run
        row: Row = {"name": name, "run_id": run.run_id, "table_name": run.table_name, "target": run.target}
        model = RuleSet.from_json(run.model)
        for column, expression in (
            ("prediction_sql", model.prediction_sql),
            ("probability_sql", model.probability_sql),
        ):
            try:
                row[column] = expression(DIALECTS[engine])
            except InputError as error:
                notify(f"Run {run.run_id} has no {column}. {error}")
        rows.append(row)
    types = {"name": "VARCHAR", "run_id": "BIGINT"}
    types |= dict.fromkeys(("table_name", "target", "prediction_sql", "probability_sql"), "VARCHAR")
    listed = f"from_json({literal(json.dumps(rows))}, {literal(json.dumps([types]))})"
    tx.sql(f"CREATE TEMP TABLE roughmine_scoring AS SELECT unnest({listed}, recursive := true), now() AS published_at")
    return "temp.main.roughmine_scoring"
