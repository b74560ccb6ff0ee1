"""What is checked: formulas that the user typed, and a run's rules as formulas."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import polars as pl

from miner.errors import require_columns
from miner.model.conditions import Condition
from miner.model.ruleset import RuleSet
from miner.tables.columns import type_of
from miner.tables.values import from_text
from miner.workbench.logic.formulas import Formula, Junction, Literal, at_each_row, implication
from miner.workbench.logic.parsing import parse

MAX_RULES = 1000


@dataclass(frozen=True)
class Statement:
    """A formula with its `origin`: formula, goal, rule or consequence."""

    origin: str
    text: str
    formula: Formula
    rule_id: int | None = None


def of_text(origin: str, text: str, frame: pl.DataFrame) -> Statement:
    return Statement(origin, text, at_each_row(parse(text, frame.schema)))


def with_target(model: RuleSet, frame: pl.DataFrame, options: dict[str, Any]) -> dict[str, Any]:
    """Blocks are formed without the column that the rules decide."""
    require_columns([model.target], frame.columns, "the rules decide it")
    if options.get("target") is not None:
        return options
    if _is_binned(model, frame) and options.get("condition") is None:
        return options | {"target": model.target, "target_bins": len(model.classes)}
    named = options.get("categorical") or ()
    return options | {
        "target": model.target,
        "categorical": (model.target, *([named] if isinstance(named, str) else named)),
    }


def _is_binned(model: RuleSet, frame: pl.DataFrame) -> bool:
    is_text = type_of(frame.schema[model.target]) in ("text", "boolean", None)
    return model.target_type == "text" and not is_text and model.classes[0].startswith("below ")


def of_rules(model: RuleSet, frame: pl.DataFrame) -> list[Statement]:
    classes = [Condition(model.target, model.target_type, "=", values=(value,)) for value in model.classes]
    if _is_binned(model, frame):
        # Such classes are named after their bounds: "below 3", "3 to below 5", "5 or more".
        type = type_of(frame.schema[model.target]) or ""
        bounds = [None, *(from_text(name.rpartition("below ")[2], type) for name in model.classes[:-1]), None]
        classes = [Condition.interval(model.target, type, lo, hi) for lo, hi in pairwise(bounds)]
    return [
        Statement(
            "rule",
            f"IF {rule.premise} THEN {classes[rule.label].text}",
            implication(Junction(True, tuple(map(Literal, rule.conditions))), Literal(classes[rule.label])),
            rule_id,
        )
        for rule_id, rule in enumerate(model.rules[:MAX_RULES], 1)
    ]
