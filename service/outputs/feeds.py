"""Checking the rows to predict for a broken feed."""

from collections.abc import Mapping

from miner.errors import InputError
from miner.model.conditions import Condition
from miner.model.feeds import require_sound
from miner.model.predicates import predicate
from miner.model.ruleset import RuleSet
from miner.model.sql import DUCKDB, identifier, literal
from miner.tables.spelling import FLAGS
from service.files.source import select_list
from service.store.transaction import DatabaseError, Transaction

# A file is read twice in full only if its first rows look broken, which spares a sound one nearly all of the time.
_FIRST_ROWS = 20_000


def counting(model: RuleSet, values: Mapping[str, str], relation: str) -> tuple[list[str], str]:
    """The columns to check, and a query of the number of rows and each one's `Gaps`.

    `values` has each column as the rules of `model` read it.
    """
    read = {c.attribute: c for rule in model.deciding for c in rule.conditions if c.attribute in model.profiles}
    counts = []
    for name, c in read.items():
        is_missing = predicate(Condition(name, c.type, "is null", reading=c.reading), any_rows=True)
        known = [_key(literal(value)) for value in model.profiles[name].values]
        # Other programs spell yes and no in many ways, which the rules all read.
        is_named = len(known) > 2 or not all(value.lower() in FLAGS for value in model.profiles[name].values)
        is_unknown = f"NOT ({is_missing}) AND {_key(identifier(name))} NOT IN ({', '.join(known)})"
        is_unknown = is_unknown if known and is_named else "false"
        # A FILTER would have every value spelt out first.
        example = f"min(CASE WHEN {is_unknown} THEN {identifier(name)}::TEXT END)"
        counts.append(f"row(count(*) FILTER ({is_missing}), count(*) FILTER ({is_unknown}), {example})")
    return list(read), f"SELECT count(*), {', '.join(counts)} FROM (SELECT {select_list(values)} FROM {relation})"


def check(tx: Transaction, model: RuleSet, values: Mapping[str, str], relation: str, *, is_file: bool) -> None:
    def require(limit: str) -> None:
        columns, query = counting(model, values, f"{relation} {limit}")
        for n_rows, *found in tx.sql(query) if columns else ():
            require_sound(model.profiles, dict(zip(columns, found, strict=True)), n_rows)

    try:
        require(f"LIMIT {_FIRST_ROWS}" if is_file else "")
    except InputError as error:
        if not is_file or isinstance(error, DatabaseError):
            raise
        require("")


def _key(text: str) -> str:
    return f"lower({DUCKDB.spaced(text)})"
