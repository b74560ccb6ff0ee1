"""A rule set as text that a person can edit. `miner.workbench.written` reads it again."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from miner.model.conditions import Condition
from miner.model.predictors import predictor_of
from miner.model.rules import ABSTAIN, Figures, Rule, Rules
from miner.values import to_text

_KEYWORDS = ("if", "then", "and", "or", "not", "in", "is", "null", "with", "forall", "exists")
_PLAIN_WORD = r"(?:(?!--|->)[\w.+:/%$&'?-])+"
_PLAIN = re.compile(rf"(?!'){_PLAIN_WORD}(?: (?!'){_PLAIN_WORD})*")


def as_text(model: Rules) -> str:
    predictor = predictor_of(model)
    said = predictor.in_words()
    lines = [f"-- {said if said.isprintable() else ascii(said)[1:-1]}"]
    if model.is_numeric:
        return "\n".join([*lines, *_numeric_lines(model)])
    if model.bins:
        is_narrowed = bool(model.bins[0].values)
        lines.append(f"POSITIVE {_word(model.positive_text)}" if is_narrowed else f"BINS {len(model.bins)}")
    starts = enumerate(model.base_weights)
    lines += (f"START {_outcome(model, label)} WITH weight {weight}" for label, weight in starts)
    lines += [f"MARGIN {model.margin}"] * bool(model.margin)
    figures = model.figures or [None] * len(model.rules)
    rules = [_line(model, i, rule) + _remark(model, i, rule, figures[i - 1]) for i, rule in enumerate(model.rules, 1)]
    lines += rules[: len(model.deciding)]
    rate = "" if model.default_value is None else f" WITH rate {model.default_value!r}"
    lines.append(f"OTHERWISE {_outcome(model, model.default)}{rate}")
    if predictor.ranks and not predictor.is_list:
        lines.append(f"FLAG FROM {model.cut} POINTS")
    return "\n".join([*lines, *(f"-- describes only: {rule}" for rule in rules[len(model.deciding) :])])


def _numeric_lines(model: Rules) -> Iterator[str]:
    predictor, event = predictor_of(model), model.event
    yield f"EVENT {_word(event.name)} = {_word(event.happened, True)}" if event else f"NUMBER {_word(model.target)}"
    base = f"{'hazard' if event else _word(model.target)} = {model.default_value:.15g}"
    if not predictor.is_list:
        yield f"START {base}"
    for i, (rule, figures) in enumerate(zip_longest(model.rules, model.figures), 1):
        then = predictor.then(rule)
        then = then if event else _word(model.target) + then.removeprefix(model.target)
        remark = f": strength {round(figures.strength)}" if figures else ""
        yield f"IF {_premise(rule)} THEN {then}  -- rule {i}{remark}"
    if predictor.is_list:
        yield f"OTHERWISE {base}"


def _premise(rule: Rule) -> str:
    return " AND ".join(map(_condition, rule.conditions)) or "TRUE"


def _line(model: Rules, rule_id: int, rule: Rule) -> str:
    line = f"IF {_premise(rule)} THEN {_outcome(model, rule.label, f'is {rule.kind}' if rule.beyond else '=')}"
    if rule.value is not None:
        is_flagged = predictor_of(model).labels[rule_id] == rule.label
        return f"{line} WITH rate {rule.value!r}, {'flagged' if is_flagged else 'not flagged'}"
    return (
        line
        if rule.weight is None
        else f"{line} WITH {'points' if predictor_of(model).ranks else 'weight'} {rule.weight}"
    )


def _remark(model: Rules, rule_id: int, rule: Rule, figures: Figures | None) -> str:
    if not figures or figures.accuracy is None:
        return f"  -- rule {rule_id}"
    coverage = figures.support / (model.rows_for(rule) or 1)
    counts = f"strength {round(figures.strength)}, support {round(figures.support)}"
    return f"  -- rule {rule_id}: {counts}, accuracy {figures.accuracy:.1%}, coverage {coverage:.1%}"


def _outcome(model: Rules, label: int, relation: str = "=") -> str:
    if label == ABSTAIN:
        return "no prediction"
    return f"{_word(model.target)} {relation} {_word(model.classes[label], True)}"


def _condition(condition: Condition) -> str:
    shown = condition.shown()
    return replace(shown, attribute=_word(shown.attribute)).spelt(_word)


def _word(value: Any, is_class: bool = False) -> str:
    """In quotes wherever the reader could take it for anything else."""
    text = to_text(value)
    parts = text.lower().split()
    has_keyword = "with" in parts if is_class else any(part in _KEYWORDS for part in parts)
    return text if _PLAIN.fullmatch(text) and not has_keyword else json.dumps(text, ensure_ascii=not text.isprintable())
