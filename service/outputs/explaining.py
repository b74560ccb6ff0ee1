"""Finds the row that `explain` is asked about, and reads it as `predict` would."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, replace

import polars as pl

from miner.errors import InputError, nearest
from miner.model.explanation import explain
from miner.model.ruleset import RuleSet
from miner.model.sql import identifier, literal
from miner.names import fold
from service.files.source import Source
from service.jobs.call import Call
from service.outputs import prediction, rule_inputs
from service.outputs.options import Explain
from service.store import query, runs, tables
from service.store.memory_guard import guarded
from service.store.records import Run
from service.store.transaction import DatabaseError, Row, Transaction


def explain_row(call: Call, request: Explain) -> Row:
    run = runs.current(call.database, call.notify, request.run, must_be_sole=True)
    model, file = RuleSet.from_json(run.model), call.files.get("source")
    with call.database.transaction() as tx, guarded(tx, is_served=call.jobs.is_served and bool(request.where)):
        columns = [row["attribute"] for row in runs.frame(tx, run, "attributes")]
        given = _given(request.value, columns)
        if request.where:
            query.require_expression(tx, request.where, "--where")
            tx.sql(f"SET max_execution_time = {query.SERVER_SECONDS * 1000}")
        if request.source or request.row or request.where:
            rows = file.path if file else tables.require(tx, request.source or run.table_name)
            for source in prediction.read(call, tx, request, _reading_also(model, columns), run.table_name, rows):
                tx.make_room(len(source.types))
                try:
                    picked = _overridden(_one_row(tx, source, request), source, given)
                    row = _as_rules_read(tx, model, picked, run, bool(file or given))
                    break
                except DatabaseError as error:
                    if not source.may_cause(error):
                        raise
                    tx.restart()
        else:
            if absent := [name for name in model.attributes if name not in given]:
                raise InputError(
                    f"The rules also read {', '.join(map(repr, absent))}. "
                    "Give each a --value, COLUMN= if it is missing, or start from a row with --row N."
                )
            row = _as_rules_read(tx, model, _overridden("(SELECT 1)", Source("", {}), given), run, True)
    return {"run_id": run.run_id, **asdict(explain(model, row, request.horizon))}


def _given(entries: Sequence[str], columns: Collection[str]) -> dict[str, str | None]:
    """Both a name and a value may hold `=`, so an entry is split after the longest name that it starts with."""
    given = {}
    for entry in entries:
        fitting = [name for name in columns if fold(entry).startswith(f"{fold(name)}=")]
        if not fitting:
            hint = nearest(entry.partition("=")[0], columns)
            raise InputError(f"--value takes COLUMN=VALUE, and {entry!r} names no column. The nearest is {hint!r}.")
        name = max(fitting, key=len)
        given[name] = entry[len(name) + 1 :] or None
    return given


def _one_row(tx: Transaction, source: Source, request: Explain) -> str:
    """A FROM clause of just the row that is asked for."""
    rows = f"FROM ({source.query}) WHERE ({request.where or 'true'})"
    skipped = min((request.row or 1) - 1, 2**61)
    [(found,)] = tx.sql(f"SELECT count(*) FROM ({rows} LIMIT {skipped + 2})")
    subject = "satisfy --where" if request.where else "are there"
    if not found:
        raise InputError("No row satisfies --where." if request.where else "There is no row to explain.")
    if found <= skipped:
        raise InputError(f"--row is {request.row:,}, but only {found:,} rows {subject}.")
    if found > 1 and not request.row:
        raise InputError(f"Several rows {subject}. Pick one with --row N or --where CONDITION.")
    return f"({rows} LIMIT 1 OFFSET {skipped})"


def _overridden(row: str, source: Source, given: dict[str, str | None]) -> Source:
    replaced = {fold(name) for name in given}
    kept = {name: type for name, type in source.types.items() if fold(name) not in replaced}
    texts = {name: f"CAST({literal(value)} AS VARCHAR)" for name, value in given.items()}
    return replace(source, relation=row, types=kept | dict.fromkeys(given, "VARCHAR"), parsers=texts)


def _reading_also(model: RuleSet, columns: Collection[str]) -> RuleSet:
    """The model as if its describing rules decided too, where there are columns for them."""
    held = {fold(name) for name in columns}
    readable = (r for r in model.rules if r.decides or all(fold(c.attribute) in held for c in r.conditions))
    return replace(model, rules=tuple(replace(rule, decides=True) for rule in readable))


def _as_rules_read(tx: Transaction, model: RuleSet, row: Source, run: Run, is_file: bool) -> pl.DataFrame:
    typed = rule_inputs.values(tx, _reading_also(model, row.types), row, run.table_name, is_file=is_file)
    # A collation may hold a word equal to one that a rule names, which a frame would not.
    named = {(c.attribute, v) for rule in model.rules for c in rule.conditions for v in c.values if c.type == "text"}
    for name, value in typed.items():
        if words := [literal(word) for column, word in sorted(named) if column == name]:
            typed[name] = f"CASE {value} {' '.join(f'WHEN {word} THEN {word}' for word in words)} ELSE {value} END"
    columns = ", ".join(f"{value} AS {identifier(name)}" for name, value in typed.items())
    return tables.frame(tx, f"(SELECT {columns or 1} FROM {row.relation})")
