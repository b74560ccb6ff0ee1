"""What a report says, as the tables and figures that its template shows."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from miner.figures.confidence import wilson
from miner.kernels import Array
from miner.model.prose import phrase
from miner.model.ruleset import RuleSet
from miner.options import MineOptions
from miner.values import to_text
from service.json_values import jsonable
from service.outputs.exports.plain import rule_rows
from service.outputs.report import charts
from service.outputs.report.counts import Counter, Spread
from service.outputs.wording import beyond_accuracy, exceptions
from service.store import runs
from service.store.database import Database
from service.store.records import Run
from service.store.transaction import DatabaseError, Row

MOST_RULES = 10_000
MOST_CLASSES = 30


@dataclass
class _Counted:
    """What could still be counted on the run's table."""

    types: dict[str, str] = field(default_factory=dict)
    spreads: dict[str, Spread] = field(default_factory=dict)
    decided: dict[int | None, tuple[int, int]] = field(default_factory=dict)
    regions: Array | None = None


def content(database: Database, run: Run) -> dict[str, Any]:
    """A table that has changed since the run can still show distributions, but none of the run's counts."""
    model, stale = RuleSet.from_json(run.model), bool(runs.staleness(database, run))
    with database.transaction() as tx:
        reducts, stored_cuts, attributes = (runs.frame(tx, run, name) for name in ("reducts", "cuts", "attributes"))
    reduct = min(reducts, key=lambda found: found["reduct_id"])
    granule_cuts = sorted((cut for cut in stored_cuts if cut["origin"] != "rule"), key=lambda cut: cut["cut"])
    cuts = _cuts(model, reduct["attributes"], granule_cuts)
    counted = _Counted()
    try:
        with database.transaction() as tx:
            counter = Counter(tx, run, model)
            counted.types = counter.types
            for name in (name for name in cuts if name in counter.types):
                counted.spreads[name] = counter.spread(name, [cut.at for cut in cuts[name] if cut.in_rule])
            if not stale:
                counted.regions = counter.regions(reduct["attributes"], granule_cuts, reduct["beta"])
                counted.decided = counter.decided() if model.predicts.is_list else {}
    except (DatabaseError, KeyError):
        # The table, or its target, is gone.
        if not stale:
            raise

    names = [to_text(label) for label in model.classes]
    groups = charts.class_groups(names, class_rows := list(map(round, model.class_rows)))
    colours = {names[label]: group.colour for group in groups for label in group.labels}
    rules = list(_rules(run, model, colours, counted))
    estimate = run.estimate
    return {
        "run": jsonable(vars(run)),
        "options": _options(run.options),
        # The columns that were set aside have their own place.
        "warnings": [notice for notice in run.notices if not notice.startswith("Set aside")],
        "starts": dict(zip(names, model.base_weights, strict=False)),
        "model": model,
        "stale": stale,
        "estimate": estimate and estimate | {"interval": wilson(estimate["accuracy"], estimate["rows"])},
        "beyond_accuracy": estimate and beyond_accuracy(estimate),
        "confusion": estimate and _confusion(estimate),
        "groups": [(group, sum(class_rows[label] for label in group.labels)) for group in groups],
        "colours": colours,
        "predicts": model.predicts.in_words(),
        "rules": rules,
        "otherwise": counted.decided.get(None),
        "scatter": rules and charts.strength_against_accuracy(rules),
        "columns": list(_columns(model, counted, cuts, groups)),
        "reduct": reduct,
        "other_reducts": [found for found in reducts if found is not reduct and found["kind"] != "superreduct"],
        "steps": reduct["gammas"] and charts.gamma_steps(reduct),
        "regions": _regions(counted.regions, groups, round(reduct["gamma"] * run.n_rows)),
        "attributes": attributes,
        "used": list(cuts),
    }


def _options(chosen: Row) -> list[str]:
    """The options that differ from their defaults."""
    defaults = jsonable(asdict(MineOptions(target=chosen["target"])))
    return [
        f"{name.replace('_', '-')} = {json.dumps(value, ensure_ascii=False)}"
        for name, value in chosen.items()
        if value != defaults.get(name)
    ]


def _cuts(model: RuleSet, reduct: list[str], granule_cuts: list[Row]) -> dict[str, list[charts.Cut]]:
    """The cuts of each column that the reduct or a rule uses. A rule's threshold hides a cut at the same place."""
    conditions = [condition for rule in model.rules for condition in rule.conditions]
    cuts: dict[str, dict[float, charts.Cut]] = {name: {} for name in (*reduct, *(c.attribute for c in conditions))}
    for cut in (cut for cut in granule_cuts if cut["attribute"] in cuts):
        cuts[cut["attribute"]][cut["cut"]] = charts.Cut(cut["cut"], cut["text"], in_rule=False)
    for condition in conditions:
        for sign, bound in condition.bounds:
            at = condition.reading.stored(bound)
            cuts[condition.attribute][at] = charts.Cut(
                at, condition.reading.text_of(bound), in_rule=True, above=sign in ("<", ">=")
            )
    return {name: sorted(cut for cut in own.values() if np.isfinite(cut.at)) for name, own in cuts.items()}


def _rules(run: Run, model: RuleSet, colours: dict[str, str], counted: _Counted) -> Iterator[Row]:
    rows = rule_rows(run, model)
    excepting = exceptions(vars(run), rows)
    for row, rule in zip(rows[:MOST_RULES], model.rules, strict=False):
        role = "exception" if row["rule_id"] in excepting else "decides" if rule.decides else "describes"
        yield row | {
            "clauses": [(condition.attribute, phrase(condition)) for condition in rule.conditions],
            "colour": colours[row["decision"]],
            "role": role,
            "decided": counted.decided.get(row["rule_id"], (0, 0)) if counted.decided and rule.decides else None,
        }


def _columns(
    model: RuleSet, counted: _Counted, cuts: dict[str, list[charts.Cut]], groups: list[charts.Group]
) -> Iterator[Row]:
    for name, spread in counted.spreads.items():
        rows = spread.counts.sum() + spread.missing.sum() + spread.others.sum()
        yield {
            "name": name,
            "figure": charts.column(spread, counted.types[name], cuts[name] if spread.places else [], groups),
            "rules": sum(any(c.attribute == name for c in rule.conditions) for rule in model.rules),
            "cuts": [cut.text for cut in cuts[name] if cut.in_rule],
            "spike": None if spread.spike is None else spread.counts[:, spread.spike].sum() / rows,
            "missing": spread.missing.sum() / max(rows, 1),
        }


def _regions(by_class: Array | None, groups: list[charts.Group], positive: int) -> Row:
    """A method's granules need not be a grid of its cuts. Then the counts by class miss its gamma, and are left out."""
    if by_class is None or by_class[:, [0, 2]].sum() != positive:
        return {"positive": positive, "classes": []}
    return {"positive": positive, "classes": [(group, by_class[group.labels].sum(axis=0).tolist()) for group in groups]}


def _confusion(estimate: Row) -> Row:
    """The matrix of the largest classes. Predictions of any other class are counted together."""
    matrix, abstentions = np.array(estimate["confusion"]), np.array(estimate["abstentions"])
    totals = matrix.sum(axis=1) + abstentions
    order = np.argsort(-totals, kind="stable")
    shown, rest = np.sort(order[:MOST_CLASSES]), order[MOST_CLASSES:]
    extra = {"other classes": matrix[:, rest].sum(axis=1), "no prediction": abstentions}
    extra = {name: counts for name, counts in extra.items() if counts.any()}
    cells = np.column_stack([matrix[:, shown], *extra.values()])
    return {
        "classes": [estimate["classes"][label] for label in shown],
        "extra": list(extra),
        "rows": [(cells[label].tolist(), int(totals[label])) for label in shown],
        "precisions": [matrix[i, i] / matrix[:, i].sum() if matrix[:, i].any() else None for i in shown],
        "left_out": len(rest),
    }
