"""The query that predicts. It runs the very SQL that `export` prints, so the two cannot disagree."""

from typing import TYPE_CHECKING

from miner.errors import InputError
from miner.sql import identifier, literal
from service.files import cells
from service.files.source import Source
from service.names import free_name
from service.store.tables import family

if TYPE_CHECKING:
    from miner.ruleset import RuleSet

ADDED = ("prediction", "rule_id")
_TYPES = {
    "number": "DOUBLE",
    "text": cells.TEXT,
    "boolean": "BOOLEAN",
    "date": "TIMESTAMP",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
    "time": "TIME",
}


def renamed(source: Source) -> dict[str, str]:
    """New names for the input's own `prediction` and `rule_id` columns."""
    taken = {name.lower() for name in source.types}
    return {name: free_name(f"input_{name}", taken) for name in source.types if name.lower() in ADDED}


def query(model: "RuleSet", source: Source, *, verbatim: bool) -> str:
    """The source's rows in order, with `prediction` and `rule_id`. `verbatim` leaves its cells unparsed."""
    held = {name.lower(): name for name in source.types}
    if absent := [name for name in model.attributes if name.lower() not in held]:
        listed = ", ".join(map(repr, absent))
        raise InputError(f"The input lacks columns that the rules read: {listed}. Add or rename them.")
    # The inner query holds each column twice: as it is shown, and as the rules read it.
    inner, outer, names = [], [], renamed(source)
    for i, name in enumerate(source.types):
        shown = identifier(f"roughmine {i}")
        inner.append(f"{identifier(name) if verbatim else source.value(name)} AS {shown}")
        outer.append(f"{shown} AS {identifier(names.get(name, name))}")
    for name, wanted in model.attributes.items():
        inner.append(f"{_as_run_reads(source, held[name.lower()], wanted)} AS {identifier(name)}")
    return (
        f"SELECT {', '.join(outer)}, "
        f"{model.prediction_sql()} AS prediction, {model.rule_id_sql()} AS rule_id "
        f"FROM (SELECT {', '.join(inner)} FROM {source.relation})"
    )


def _as_run_reads(source: Source, name: str, wanted: str) -> str:
    """The column as the kind of value that the run was mined on. A value that is none fails the query."""
    value, held = source.value(name), family(source.types[name])
    if wanted == "text":
        return value if source.types[name] == cells.TEXT else f"CAST({value} AS VARCHAR)"
    if held == wanted or {held, wanted} == {"date", "timestamp"}:
        return value
    text = f"CAST({value} AS VARCHAR)"
    complaint = (
        f"{literal(f'The rules read column {name!r} as a {wanted}, but it holds ')} || '''' || {text} || "
        + literal("'. Mend that value, or leave it empty.")
    )
    return cells.or_fail(f"TRY_CAST({text} AS {_TYPES[wanted]})", text, complaint)
