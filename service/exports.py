"""A run's rules in forms that other programs read. An export always holds every rule."""

import csv
import io
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from miner.ruleset import RuleSet

Rules = list[dict[str, Any]]


def _text(model: "RuleSet", rules: Rules) -> str:
    deciding = [rule["text"] for rule in rules if rule["decides"]]
    describing = [f"-- describes only: {rule['text']}" for rule in rules if not rule["decides"]]
    return "\n".join([*deciding, f"OTHERWISE {model.target} = {model.default_text}", *describing])


def _csv(model: "RuleSet", rules: Rules) -> str:
    stream = io.StringIO()
    writer = csv.DictWriter(stream, model.rules_frame().columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rules)
    return stream.getvalue().removesuffix("\n")


FORMATS: dict[str, Callable[["RuleSet", Rules], str]] = {
    "sql": lambda model, rules: model.prediction_sql(),
    "json": lambda model, rules: json.dumps(json.loads(model.to_json()), indent=2),
    "csv": _csv,
    "text": _text,
}
