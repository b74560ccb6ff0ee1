"""What is checked: formulas that the user typed, and a run's rules as formulas."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from miner.errors import require_columns
from miner.model.conditions import Condition
from miner.model.ruleset import RuleSet
from miner.model.scoring import conversions, target_conversion
from miner.names import fold
from miner.options.exact import CheckOptions
from miner.tables.columns import type_of
from miner.tables.conversion import Conversion, convert
from miner.values import family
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


def conversions_for(frame: pl.DataFrame, options: CheckOptions, model: RuleSet | None) -> dict[str, Conversion]:
    """How formulas read the columns that they may name: as the run does, or else as mining would."""
    texts = fold(" ".join([*options.formula, options.prove or ""]))
    named = (
        c for c in frame.get_columns() if type_of(c.dtype) and any(part in texts for part in fold(c.name).split('"'))
    )
    found = {
        c.name: convert(
            c, options, as_names=c.name in (options.target, *options.categorical, *options.ignore)
        ).conversion
        for c in named
    }
    if model is None:
        return found
    return found | conversions(model) | {model.target: target_conversion(model, _classes(model, frame))}


def of_text(origin: str, text: str, frame: pl.DataFrame, read: Mapping[str, Conversion]) -> Statement:
    return Statement(origin, text, at_each_row(parse(text, frame.schema, read)))


def with_target(model: RuleSet, frame: pl.DataFrame, options: dict[str, Any]) -> dict[str, Any]:
    """Blocks are formed without the column that the rules decide."""
    require_columns([model.target], frame.columns, "the rules decide it")
    if options.get("target") is not None:
        return options
    if _classes(model, frame) == model.bins and options.get("condition") is None:
        return options | {"target": model.target, "target_bins": len(model.classes)}
    named = options.get("categorical") or ()
    return options | {
        "target": model.target,
        "categorical": (model.target, *([named] if isinstance(named, str) else named)),
    }


def _classes(model: RuleSet, frame: pl.DataFrame) -> tuple[Condition, ...]:
    return model.class_conditions(family(type_of(frame.schema[model.target]) or "text"))


def of_rules(model: RuleSet, frame: pl.DataFrame) -> list[Statement]:
    classes = _classes(model, frame)

    def outcome(labels: tuple[int, ...]) -> Junction | Literal:
        literals = tuple(Literal(classes[label]) for label in labels)
        return Junction(False, literals) if literals[1:] else literals[0]

    return [
        Statement(
            "rule",
            f"IF {rule.premise} THEN {' OR '.join(classes[label].text for label in rule.labels)}",
            implication(Junction(True, tuple(map(Literal, rule.conditions))), outcome(rule.labels)),
            rule_id,
        )
        for rule_id, rule in enumerate(model.rules[:MAX_RULES], 1)
    ]
