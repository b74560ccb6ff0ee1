"""Rules as rows, and as JSON that loads as a model."""

import json
from typing import Any

from miner.figures.confidence import accuracy_intervals
from miner.model.ruleset import RuleSet
from service.json_values import jsonable
from service.store.records import Run

Row = dict[str, Any]

_ORIGIN = ("run_id", "name", "table_name", "n_rows", "created_at", "estimated_accuracy", "baseline")


def rule_rows(run: Run, model: RuleSet) -> list[Row]:
    """The rows of `mining.rules`, with the confidence interval of each accuracy."""
    found = zip(model.figures, accuracy_intervals(model.figures), strict=True)
    intervals = ((None, None) if own.accuracy is None else ends for own, ends in found)
    return [
        row | {"run_id": run.run_id, "accuracy_low": low, "accuracy_high": high}
        for row, (low, high) in zip(model.rules_frame().to_dicts(), intervals, strict=True)
    ]


def origin(run: Run) -> Row:
    return dict(jsonable({name: vars(run)[name] for name in _ORIGIN}))


def as_json(run: Run, model: RuleSet) -> str:
    """The model, with each rule's text and figures added for programs that only read it."""
    stored = json.loads(model.to_json())
    rules = [row | rule for row, rule in zip(rule_rows(run, model), stored.pop("rules"), strict=True)]
    return json.dumps({"run": origin(run), **stored, "default_decision": model.default_text, "rules": rules}, indent=2)
