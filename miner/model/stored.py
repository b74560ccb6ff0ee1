"""A rule set as JSON. Each rule's figures stand beside its logic, for programs that only read."""

import json
import re
from dataclasses import asdict, fields
from itertools import pairwise
from typing import Any

from miner.errors import InputError
from miner.model.conditions import Condition
from miner.model.rules import Curve, Figures, MeasuredRule, Profile, Rule, Rules, Summary
from miner.tables.events import Event
from miner.tables.reading import Reading
from miner.tables.spelling import ANY_NUMBER, PLAIN
from miner.values import from_text, to_text

FORMAT = 2
"""JSON without the key `format` has format 1."""


def written(model: Rules) -> str:
    spelt = {
        "classes": list(map(to_text, model.classes)),
        "readings": {name: asdict(reading) for name, reading in model.readings.items()},
        "bins": [condition.to_dict() for condition in model.bins],
        "profiles": {name: asdict(profile) for name, profile in model.profiles.items()},
        "retired": list(map(_written_rule, model.retired)),
        "rules": list(map(_written_rule, model.rules)),
    }
    plain = {each.name: getattr(model, each.name) for each in fields(model)}
    return json.dumps({"format": FORMAT, **plain, **spelt}, default=vars)


def _written_rule(rule: Rule) -> dict[str, Any]:
    stored: dict[str, Any] = vars(rule) | {"conditions": [c.to_dict() for c in rule.conditions]}
    figures = stored.pop("figures", None)
    return stored | (vars(figures) if figures else {})


def read[Model: Rules](kind: type[Model], text: str | bytes) -> Model:
    try:
        stored = _frozen(json.loads(text))
        version = stored.get("format", 1)
        if version <= FORMAT:
            return _model(kind, _upgraded(stored) if version == 1 else stored)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError("That is no model. Pass the text that `roughmine export --format json` writes.") from error
    raise InputError(f"That model has format {version}, which a newer release of roughmine wrote. Upgrade roughmine.")


def _model[Model: Rules](kind: type[Model], stored: dict[str, Any]) -> Model:
    model = _built(
        kind,
        stored,
        classes=tuple(from_text(label, stored["target_type"]) for label in stored["classes"]),
        rules=tuple(map(_rule, stored["rules"])),
        retired=tuple(map(_rule, stored.get("retired", ()))),
        profiles={name: Profile(**each) for name, each in stored.get("profiles", {}).items()},
        bins=tuple(map(Condition.from_dict, stored["bins"])),
        event=stored.get("event") and Event(**stored["event"]),
        overall=stored.get("overall") and Summary(**stored["overall"]),
        summaries=tuple(Summary(**each) for each in stored.get("summaries", ())),
        curves=tuple(Curve(**each) for each in stored.get("curves", ())),
        baseline=stored.get("baseline") and Curve(**stored["baseline"]),
    )
    return model.with_readings({name: Reading(**each) for name, each in stored["readings"].items()}).with_keys()


def _rule(stored: dict[str, Any]) -> Rule:
    rule = _built(Rule, stored, conditions=tuple(map(Condition.from_dict, stored["conditions"])))
    summary = stored.get("summary") and Summary(**stored["summary"])
    return MeasuredRule.of(rule, _built(Figures, stored, summary=summary)) if "tested" in stored else rule


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has no readings or weights, and a bin's bounds only in its name: "below 3", "3 to below 5", ..."""
    *bounded, last = stored["classes"]
    bounds, bins = [name.rpartition("below ")[2] for name in bounded], []
    patterns = {type: pattern for type, pattern in PLAIN.items() if type != "integer"} | {"double": ANY_NUMBER}
    types = (t for t, pattern in patterns.items() if all(re.fullmatch(pattern, b) for b in bounds))
    if bounds and last == f"{bounds[-1]} or more" and (type := next(types, None)):
        ends = [None, *(from_text(bound, type) for bound in bounds), None]
        bins = [Condition.interval(stored["target"], type, lo, hi).to_dict() for lo, hi in pairwise(ends)]
    rules = [rule | {"tested": rule["strength"]} for rule in stored["rules"]]
    rows = stored["class_rows"]
    positive = int(rows[1] <= rows[0]) if len(rows) == 2 else None
    return {"readings": {}, **stored, "bins": bins, "rules": rules, "positive": positive}


def _built[Built: Rule | Figures | Rules](kind: type[Built], stored: dict[str, Any], **parsed: Any) -> Built:
    """An export adds keys for other readers, which are left out here."""
    return kind(**{each.name: stored[each.name] for each in fields(kind) if each.name in stored} | parsed)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(member) for key, member in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
