"""What a report says, as the tables and figures that its template shows."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from miner.errors import InputError
from miner.figures.confidence import wilson
from miner.kernels import Array
from miner.model.importance import importances
from miner.model.predictors.base import RANK_INSTEAD
from miner.model.prose import phrase, spellings
from miner.model.rules import ABSTAIN
from miner.model.ruleset import RuleSet
from miner.options import MineOptions
from miner.values import to_text
from service.json_values import jsonable
from service.outputs.exports.plain import rule_rows
from service.outputs.report import charts, finding, numeric, risk
from service.outputs.report.counts import Counter, Spread
from service.outputs.wording import EXPECTED_GAIN, bounds, exceptions
from service.store import runs
from service.store.database import Database
from service.store.records import Run
from service.store.transaction import Row

MOST_RULES = 10_000
MOST_CLASSES = 30
MOST_CHANGES = 40
_CHANGES = ("came", "went", "shifted", "kept")
_LATER_KEYS = ("positive", "base_rate", "average_precision", "precision", "recall", "flagged", "gains", "calibration")
_HEADING_LETTERS = 32


@dataclass
class _Counted:
    """What could still be counted on the run's table."""

    types: dict[str, str] = field(default_factory=dict)
    spreads: dict[str, Spread] = field(default_factory=dict)
    regions: Array | None = None


def headline(run: Run, model: RuleSet) -> Row:
    """The top of the report, for the workbench."""
    if model.is_numeric:
        estimate, found = run.estimate, numeric.finding(model, run.estimate)
    else:
        estimate = _estimate(run.estimate) if run.estimate else None
        found = finding.finding(model, estimate, risk.gains(model, estimate))
    return {
        "finding": vars(found),
        "terms": list(finding.terms(run, model, estimate)),
        "where": finding.own_filter(run, model),
        "bands": risk.places(model),
    }


def content(database: Database, run: Run, diff: Row | None) -> dict[str, Any]:
    """A table that has changed since the run can still show distributions, but none of the run's counts."""
    model, stale = RuleSet.from_json(run.model), bool(runs.staleness(database, run))
    ranks, classed = model.predicts.ranks, numeric.halved(model) if model.is_numeric else model
    with database.transaction() as tx:
        reducts, stored_cuts, attributes = (runs.frame(tx, run, name) for name in ("reducts", "cuts", "attributes"))
    # The regions of a number's strata would tell its reader nothing.
    reduct = None if model.is_numeric else min(reducts, key=lambda found: found["reduct_id"], default=None)
    granule_cuts = sorted((cut for cut in stored_cuts if cut["origin"] != "rule"), key=lambda cut: cut["cut"])
    cuts = _cuts(model, [] if ranks or not reduct else reduct["attributes"], granule_cuts)
    counted = _Counted()
    try:
        with database.transaction() as tx:
            counter = Counter(tx, run, classed)
            counted.types = counter.types
            for name in (name for name in cuts if name in counter.types):
                counted.spreads[name] = counter.spread(name, [cut.at for cut in cuts[name] if cut.in_rule])
            if reduct and not stale:
                counted.regions = counter.regions(reduct["attributes"], granule_cuts, reduct["beta"])
            if not stale and model.predicts.is_list and not model.places:
                model = replace(model, places=counter.places())
    except InputError, KeyError:
        # The table, or its target, is gone.
        if not stale:
            raise

    names, class_rows = list(map(to_text, classed.classes)), list(map(round, model.class_rows))
    class_rows = class_rows * 2 if model.is_numeric else class_rows
    groups = charts.class_groups(names, class_rows, classed.positive)
    own = numeric.content(model, run.estimate) if model.is_numeric else _of_classes(run, model, groups)
    return own | {
        "run": jsonable(vars(run)),
        "model": model,
        "stale": stale,
        "terms": list(finding.terms(run, model, own["estimate"])),
        # The columns that were set aside, and the lack of a flag, have their own places.
        "cautions": [told for told in run.notices if not (told.startswith("Set aside") or RANK_INSTEAD in told)],
        "groups": [(group, sum(class_rows[label] for label in group.labels)) for group in groups],
        "columns": sorted(_columns(model, counted, cuts, groups), key=lambda column: -column["importance"]),
        "diff": diff,
        "changes": diff and _changes(diff),
        "options": _options(run.options),
        "attributes": attributes,
        "used": list(cuts),
        "reduct": reduct and _reduct(reduct, reducts, model),
        "regions": reduct and _regions(counted.regions, groups, round(reduct["gamma"] * run.n_rows)),
    }


def _of_classes(run: Run, model: RuleSet, groups: list[charts.Group]) -> dict[str, Any]:
    names, ranks = [to_text(label) for label in model.classes], model.predicts.ranks
    colours = {names[label]: group.colour for group in groups for label in group.labels}
    rules, estimate = list(_rules(run, model, colours)), _estimate(run.estimate) if run.estimate else None
    gains, matching = risk.gains(model, estimate), [rule for rule in rules if rule["accuracy"] is not None]
    return {
        "finding": finding.finding(model, estimate, gains),
        "estimate": estimate,
        "confusion": estimate and (estimate["flagged"] or not ranks) and _confusion(estimate),
        "colours": colours,
        "outcome": finding.outcome(model) if model.positive is not None else None,
        "rules": rules,
        "starts": dict(zip(names, model.base_weights, strict=False)),
        "otherwise": _decided(model, 0),
        "places": risk.places(model) if ranks else [],
        "base_rate": risk.base_rate(model) if ranks else None,
        "mined_auc": risk.mined_auc(model) if ranks else None,
        "gains": gains,
        "calibration": risk.calibration(model, estimate),
        "scatter": not ranks and matching and charts.strength_against_accuracy(matching),
    }


def _reduct(best: Row, reducts: list[Row], model: RuleSet) -> Row:
    """A run that has no expected gains shows gamma in their place."""
    measure, steps = ("Expected gain", best["gains"]) if best["gains"] else ("Gamma", best["gammas"])
    return best | {
        "others": [found for found in reducts if found is not best and found["kind"] != "superreduct"],
        "beyond": [name for name in model.attributes if name not in best["attributes"]],
        "measure": measure,
        "meaning": EXPECTED_GAIN if best["gains"] else "",
        "bounds": bounds(best),
        "steps": steps and charts.reduct_steps(best["attributes"], steps, measure),
    }


def _estimate(stored: Row) -> Row:
    """With the keys that earlier releases did not store, a name for the tested rows, and confidence intervals."""
    estimate: Row = dict.fromkeys(_LATER_KEYS) | {"is_unseen": True} | stored
    rows = estimate["rows"]
    wholes = {"accuracy": 1, "precision": estimate["flagged"], "recall": estimate["base_rate"]}
    known = {name: share for name, share in wholes.items() if estimate[name] is not None}
    return estimate | {
        "tested": "unseen rows" if estimate["is_unseen"] else "the mined rows",
        "intervals": {name: wilson(estimate[name], max(round(share * rows), 1)) for name, share in known.items()},
    }


def _changes(diff: Row) -> dict[str, Row]:
    """The first few changes of each kind, and how many there are."""
    kinds = {kind: [each for each in diff["changes"] if each["change"] == kind] for kind in _CHANGES}
    return {kind: {"shown": own[:MOST_CHANGES], "count": len(own)} for kind, own in kinds.items()}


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


def _rules(run: Run, model: RuleSet, colours: dict[str, str]) -> Iterator[Row]:
    rows = rule_rows(run, model)
    excepting, asked_as = exceptions(vars(run), rows), cache(spellings)
    for row, rule in zip(rows[:MOST_RULES], model.rules, strict=False):
        role = "exception" if row["rule_id"] in excepting else "decides" if rule.decides else "describes"
        said = [text for condition in rule.conditions for text in asked_as(condition)]
        said += [f"{model.target} {verb} {row['decision']}" for verb in ("is", "=")]
        yield row | {
            "clauses": [(condition.attribute, phrase(condition)) for condition in rule.conditions],
            "spellings": "\n".join(said),
            "colour": colours[row["decision"]],
            "role": role,
            "decided": _decided(model, row["rule_id"]) if rule.decides else None,
        }


def _decided(model: RuleSet, place: int) -> Row | None:
    """The rows that a rule of a list decides, or with 0 those that none does, and the share that is right."""
    if not (model.predicts.is_list and model.places):
        return None
    rows, right = model.places[place]
    return {"rows": round(rows), "right": right / rows if rows and model.predicts.labels[place] != ABSTAIN else None}


def _columns(
    model: RuleSet, counted: _Counted, cuts: dict[str, list[charts.Cut]], groups: list[charts.Group]
) -> Iterator[Row]:
    shares = importances(model)
    for name, spread in counted.spreads.items():
        by_class = spread.counts.sum(axis=1) + spread.missing + spread.others
        rows = by_class.sum()
        yield {
            "name": name,
            "importance": shares.get(name, 0.0),
            "figure": charts.column(spread, counted.types[name], cuts[name] if spread.places else [], groups),
            "rules": sum(any(c.attribute == name for c in rule.conditions) for rule in model.rules),
            "cuts": [cut.text for cut in cuts[name] if cut.in_rule],
            "spike": None if spread.spike is None else spread.counts[:, spread.spike].sum() / rows,
            "missing": spread.missing.sum() / max(rows, 1),
            # A density has no place for missing values, which may be what tells the classes apart.
            "missing_by_class": [
                (group, spread.missing[group.labels].sum() / max(by_class[group.labels].sum(), 1)) for group in groups
            ],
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
    names = [estimate["classes"][label] for label in shown]
    return {
        "classes": names,
        # Where names would not fit above the columns, the rows' numbers stand for them.
        "numbered": len(names) * max(map(len, names)) > _HEADING_LETTERS and max(map(len, names)) > 3,
        "extra": list(extra),
        "rows": [(cells[label].tolist(), int(totals[label])) for label in shown],
        "precisions": [matrix[i, i] / matrix[:, i].sum() if matrix[:, i].any() else None for i in shown],
        "left_out": len(rest),
    }
