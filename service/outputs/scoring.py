"""A schedule's table of scores. It gains a row for each row of the schedule's table that it does not hold yet."""

from miner.errors import InputError
from miner.model.ruleset import RuleSet
from miner.model.sql import identifier
from miner.names import fold
from service.files.source import Source, counted
from service.jobs import inputs, merging
from service.jobs.schedules import SCORED, require_scores
from service.outputs import prediction
from service.store import links, row_ids, runs, tables
from service.store.database import Database
from service.store.records import Schedule
from service.store.transaction import Transaction

_LACKING, _UNSCORED = "temp.main.roughmine_lacking", "temp.main.roughmine_unscored"


def score(database: Database, schedule: Schedule) -> list[str]:
    """Score with the live run, if there is one. Gives the notices."""
    into = str(schedule.score_into)
    try:
        with database.changing_tables() as tx:
            if not (run := runs.live(tx, schedule.name)):
                return []
            model, relation = (
                RuleSet.from_json(run.model),
                links.rows(tx, tables.require(tx, schedule.table_name), streamed=True),
            )
            source = Source(relation, tx.columns(relation))
            if clash := [name for name in source.types if fold(name) in SCORED]:
                raise InputError(f"roughmine needs the column name {clash[0]!r} for itself. Rename that column.")
            if existing := require_scores(tx, into):
                source = _unscored(tx, source, tables.qualified(existing), model, schedule)
            checks = schedule.options.get("feed_check", True)
            scored = prediction.query(tx, model, source, run.table_name, feed_check=checks)
            query = f"SELECT *, {run.run_id}::BIGINT AS {SCORED[0]}, now() AS {SCORED[1]} FROM ({scored})"
            rows = _add(tx, existing, query) if existing else inputs.replace_table(tx, into, query)
    except InputError as error:
        raise InputError(f"Cannot score into {into!r}: {error}") from error
    return [f"Scored {counted(rows, 'row')} into {into!r} with run {run.run_id}."]


def _unscored(tx: Transaction, source: Source, scores: str, model: RuleSet, schedule: Schedule) -> Source:
    """With a key, a row is scored again when a value that the rules read has changed. A late outcome is no change."""
    held, key = {fold(name): type for name, type in tx.columns(scores).items()}, list(map(fold, schedule.key or ()))
    told = {*key, *map(fold, model.attributes)} if key else set(map(fold, source.types)) - {fold(model.target)}
    stored = {name: name for name in source.types} | prediction.renamed(source)
    values = {
        fold(name): (identifier(name), tables.cast_sql(identifier(stored[name]), held[fold(stored[name])], type))
        for name, type in source.types.items()
        if fold(name) in told and fold(stored[name]) in held
    }
    now, then = (f"hash({', '.join([*(pair[side] for pair in values.values()), '0'])})" for side in (0, 1))
    scored = f"SELECT {then} AS roughmine_hash FROM {scores}"
    if keys := [values[name][1] for name in key if name in values]:
        scored = f"SELECT arg_max({then}, {SCORED[1]}) AS roughmine_hash FROM {scores} GROUP BY {', '.join(keys)}"
    # Equal rows are counted, as each needs a score. Stored, they are known to be few, so the join holds only them.
    tx.sql(f"""
        CREATE TEMP TABLE {_LACKING} AS SELECT roughmine_hash, sum(n) AS roughmine_rows
        FROM (SELECT {now} AS roughmine_hash, 1 AS n FROM {source.relation} UNION ALL SELECT *, -1 FROM ({scored}))
        GROUP BY roughmine_hash HAVING roughmine_rows > 0""")
    tx.sql(f"""
        CREATE TEMP TABLE {_UNSCORED} AS SELECT * EXCLUDE (roughmine_hash, roughmine_rows, roughmine_place)
        FROM (SELECT *, {now} AS roughmine_hash, row_number() OVER () AS roughmine_place FROM {source.relation})
        JOIN {_LACKING} USING (roughmine_hash)
        QUALIFY row_number() OVER (PARTITION BY roughmine_hash ORDER BY roughmine_place DESC) <= roughmine_rows
        ORDER BY roughmine_place""")
    return Source(_UNSCORED, source.types)


def _add(tx: Transaction, table: str, query: str) -> int:
    relation = tables.qualified(table)
    both = f"FROM {relation} UNION ALL BY NAME ({query})"
    if tx.columns(f"({both})") == tx.columns(relation):
        return merging.append(tx, table, query).added
    # The rows have gained a column or a wider type, which an insert would refuse or round.
    before = tables.count(tx, table)
    rows = inputs.replace_table(tx, table, both) - before
    row_ids.review(tx, table)
    return rows
