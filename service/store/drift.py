"""How two runs differ, and how the earlier one's rules fare on the later one's rows."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

lazy import polars as pl

from miner.errors import InputError
from miner.model.ruleset import Rule, RuleSet
from miner.values import family, to_stored
from service.store import fingerprints, links, promotions, runs, tables
from service.store.database import Notify
from service.store.records import Drift, Fared, RuleChange, Run
from service.store.seen import Rows, Sighting, is_large
from service.store.transaction import Row, Transaction
lazy from service.store import watching
lazy from service.store.shards import StoredShards
lazy from service.store.watching import NO_RULE_SCORES, NO_SCORES

# A rule that reads the same has shifted if its accuracy moved by this much, and by more than two standard errors.
_SHIFT = 0.05
_COMPARED = ("rule_id", "text", "strength", "accuracy")

Comparison = tuple[Drift, list[RuleChange]]


def between(notify: Notify, tx: Transaction, old: Run, new: Run) -> Row:
    """Figures on the later rows are those stored with the later run, or else counted now."""
    if stored := Drift.select(tx, run_id=new.run_id, previous_run_id=old.run_id):
        listed = RuleChange.table.select().filter_by(run_id=new.run_id).order_by("rule_id", "previous_rule_id")
        drift, changes = stored[0], RuleChange.fetch(tx, listed)
    else:
        if not (rows := _current_rows(tx, new)):
            notify(f"The rows of run {new.run_id} have changed since, so the earlier rules are not counted on them.")
        drift, changes = _compare(tx, old, runs.rules(tx, old.run_id), new, runs.rules(tx, new.run_id), rows)
    shown = [_flat(change, NO_RULE_SCORES, "run_id") for change in changes]
    return _flat(drift, NO_SCORES) | {"previous_estimate": old.estimate, "changes": shown}


def _flat(record: Drift | RuleChange, unscored: Row, *left_out: str) -> Row:
    own = {name: value for name, value in vars(record).items() if name not in ("on_new_rows", *left_out)}
    return own | (record.on_new_rows or unscored)


def flags(tx: Transaction, old: Run, new: Run) -> Row | None:
    """What each run alone flags, in the later run's table as it is now."""
    rows = _rows(tx, new)
    return watching.flags(tx, old, new, f"(FROM {rows.relation} WHERE {new.row_filter})") if rows else None


def previous(tx: Transaction, run: Run) -> Run | None:
    """The run that was live when this one was stored, or else the one before it."""
    stored = [each.previous_run_id for each in Drift.select(tx, run_id=run.run_id)]
    return next(
        (found for run_id in (*stored, others(tx, run).before) for found in Run.select(tx, run_id=run_id)), None
    )


@dataclass(frozen=True)
class Others:
    """The ids of the runs that bear on one.

    `promoted` is its name's, which may be `of_target` or not. `before` and `after` have its name and target.
    `twin` is the newest of any name that has read the same rows, and whose hashes it can share.
    """

    promoted: int | None
    of_target: bool
    before: int | None
    after: int | None
    twin: int | None

    @property
    def rivals(self) -> tuple[int | None, int | None]:
        """The live run that it is compared with as it is stored, and any run that has overtaken it."""
        return (self.promoted, None) if self.of_target else (self.before, self.after)


def others(tx: Transaction, run: Run) -> Others:
    query = """
        SELECT max(run_id) FILTER (is_alike AND run_id < $1), min(run_id) FILTER (is_alike AND run_id > $1),
            max(run_id) FILTER (fingerprint = $4 AND row_filter = $5)
        FROM (SELECT run_id, fingerprint, row_filter, name = $2 AND target = $3 AS is_alike FROM mining._runs)"""
    [found] = tx.sql(query, run.run_id, run.name, run.target, run.fingerprint, run.row_filter)
    promoted = promotions.promoted(tx, run.name)
    return Others(promoted, bool(promoted and Run.select(tx, run_id=promoted, target=run.target)), *found)


def predecessor(tx: Transaction, name: str, target: str) -> Run | None:
    """The first of `Others.rivals`, for a run that has no id yet."""
    [(last,)] = tx.sql("SELECT max(run_id) FROM mining._runs WHERE name = ? AND target = ?", name, target)
    promoted = Run.select(tx, run_id=promotions.promoted(tx, name), target=target)
    return next(iter(promoted or Run.select(tx, run_id=last)), None)


def with_rivals(
    tx: Transaction, run: Run, among: Others, rules: Sequence[Row], rows: Sighting, counted: Mapping[int, Fared]
) -> list[Comparison]:
    """The comparisons that a run brings, which is about to be stored.

    If a run on newer rows has overtaken it, it becomes the one before that run. On a large linked table there is
    only what workers have `counted`, by the id of the earlier run.
    """
    (before, after), comparisons = among.rivals, []
    if before:
        told = counted.get(before) if rows.rows.files and is_large(rows.rows.files) else rows
        comparisons.append(_compare(tx, Run.select(tx, run_id=before)[0], runs.rules(tx, before), run, rules, told))
    if after:
        [new] = Run.select(tx, run_id=after)
        # A view that has become slow or broken must not fail the job.
        is_table = tables.oid(tx, new.table_name) is not None
        later_rows = _current_rows(tx, new) if is_table else None
        comparisons.append(_compare(tx, run, rules, new, runs.rules(tx, after), later_rows))
    return comparisons


def _current_rows(tx: Transaction, run: Run) -> Sighting | None:
    """The run's table, if it still holds the run's rows."""
    rows = _rows(tx, run)
    held = rows and (
        rows.files.fingerprint if rows.files else fingerprints.of_table(tx, tables.require(tx, run.table_name))
    )
    return Sighting(tx, rows) if rows and held == run.fingerprint else None


def _rows(tx: Transaction, run: Run) -> Rows | None:
    """The run's table as it is now, unless it is gone, or its files are."""
    table = tables.find(tx, run.table_name)
    try:
        link = links.find(tx, run.table_name) if table else None
        return Rows.of_table(tx, table, links.listing(tx, link) if link else None) if table else None
    except InputError:
        return None


def forget(tx: Transaction, run_id: int) -> None:
    """Delete the comparison that a run was stored with."""
    for kind in (Drift, RuleChange):
        kind.delete(tx, run_id=run_id)


def save(tx: Transaction, drift: Drift, changes: Sequence[RuleChange]) -> None:
    drift.insert(tx)
    if changes:
        rows = [vars(each) | {"on_new_rows": each.on_new_rows and json.dumps(each.on_new_rows)} for each in changes]
        tx.insert(RuleChange.table.name, pl.DataFrame(rows, infer_schema_length=None))


def _compare(
    tx: Transaction,
    old: Run,
    old_rules: Sequence[Row],
    new: Run,
    new_rules: Sequence[Row],
    rows: Sighting | Fared | None,
) -> Comparison:
    before, after = RuleSet.from_json(old.model), RuleSet.from_json(new.model)
    if (old.fingerprint, old.row_filter) == (new.fingerprint, new.row_filter):
        fared = Fared(None, before.figures, watching.NO_SCORES | {"new_rows": 0})
    elif isinstance(rows, Sighting):
        weight, every = old.options.get("weight"), f"(FROM {rows.rows.relation} WHERE {new.row_filter})"
        unseen = rows.new_to(old)
        copied = watching.copy_of_new(tx, before, weight, f"(FROM {unseen} WHERE {new.row_filter})") if unseen else None
        fared = watching.fare((before, weight), (after, new.options.get("weight")), StoredShards(tx, every), copied)
    else:
        fared = rows or Fared()
    changes = []
    for i, j in _paired(before, after, is_steady=bool(new.options.get("start_from"))):
        was, now = {} if i is None else old_rules[i], {} if j is None else new_rules[j]
        own = fared.figures[i] if fared.figures and i is not None else None
        change = RuleChange(
            run_id=new.run_id,
            change=_change(was, now),
            decision=(now or was)["decision"],
            **{name: now.get(name) for name in _COMPARED},
            **{f"previous_{name}": was.get(name) for name in _COMPARED},
            previous_strength_now=round(own.strength) if own else None,
            previous_accuracy_now=own.accuracy if own else None,
            on_new_rows=fared.rule_scores[i] if fared.rule_scores and i is not None else None,
        )
        changes.append(change)
    accuracies = {"previous_accuracy": old.estimated_accuracy, "previous_accuracy_now": fared.accuracy}
    return Drift(run_id=new.run_id, previous_run_id=old.run_id, on_new_rows=fared.scores, **accuracies), changes


def _change(was: Row, now: Row) -> str:
    if not (was and now):
        return "came" if now else "went"
    is_reworded = sorted(was["predicate"].split(" AND ")) != sorted(now["predicate"].split(" AND "))
    return "shifted" if is_reworded or _has_moved(was, now) else "kept"


def _has_moved(was: Row, now: Row) -> bool:
    """A mean moves in units of the rule's spread, and a hazard by a factor."""
    if not (was["strength"] and now["strength"]):
        return False
    apart = 1 / was["strength"] + 1 / now["strength"]
    if None not in (was["accuracy"], now["accuracy"]):
        pooled = (was["support"] + now["support"]) / (was["strength"] + now["strength"])
        gap, variance = was["accuracy"] - now["accuracy"], pooled * (1 - pooled) * apart
    elif None not in (was["spread"], now["spread"]):
        gap, variance = (was["mean"] - now["mean"]) / (max(was["spread"], now["spread"]) or 1), apart
    elif was["mean"] and now["mean"] and was["support"] and now["support"]:
        gap, variance = math.log(was["mean"] / now["mean"]), 1 / was["support"] + 1 / now["support"]
    else:
        return False
    return bool(abs(gap) > max(_SHIFT, 2 * math.sqrt(variance)))


def _paired(before: RuleSet, after: RuleSet, *, is_steady: bool) -> list[tuple[int | None, int | None]]:
    """Each later rule with the earlier one of its key, and then the earlier ones that are left.

    Rules that were mined afresh share a key only if they read the same. So each of the others is paired with the
    nearest of the same decision, columns and directions.
    """
    by_key = {rule.key: i for i, rule in enumerate(before.rules)}
    offers = [(-1.0, by_key[rule.key], j) for j, rule in enumerate(after.rules) if rule.key in by_key]
    alike: dict[Any, list[int]] = {}
    for i, rule in enumerate(before.rules):
        alike.setdefault(_shape(before, rule), []).append(i)
    offers += sorted(
        (distance, i, j)
        for j, rule in enumerate(after.rules)
        if not (is_steady and offers and rule.decides)
        for i in alike.get(_shape(after, rule), ())
        if (distance := _distance(before.rules[i], rule)) < math.inf
    )
    partners: dict[int, int] = {}
    free = dict.fromkeys(range(len(before.rules)))
    for _, i, j in offers:
        if i in free and j not in partners:
            partners[j] = i
            del free[i]
    return [*((partners.get(j), j) for j in range(len(after.rules))), *((i, None) for i in free)]


def _shape(model: RuleSet, rule: Rule) -> Any:
    tests = (
        (
            c.attribute,
            family(c.type),
            c.lo is None,
            c.hi is None,
            c.operator in ("!=", "not in"),
            c.operator == "is null",
        )
        for c in rule.conditions
    )
    return model.target, model.outcome_of(rule), frozenset(tests)


def _distance(one: Rule, other: Rule) -> float:
    """How far the bounds and values of two rules of one shape lie apart. Infinite if a condition shares nothing."""
    total = 0.0
    for a, b in zip(*(sorted(rule.conditions, key=lambda c: c.attribute) for rule in (one, other)), strict=False):
        shared, either = set(a.values) & set(b.values), set(a.values) | set(b.values)
        ends = [(to_stored(x), to_stored(y)) for (_, x), (_, y) in zip(a.bounds, b.bounds, strict=False)]
        if (either and not shared) or (len(ends) == 2 and max(ends[0]) > min(ends[1])):
            return math.inf
        total += len(either - shared) / max(len(either), 1) + sum(abs(x - y) / (abs(x) + abs(y) or 1) for x, y in ends)
    return total
