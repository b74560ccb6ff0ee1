"""Why one row gets its prediction: the rules that match it, and the one that decided."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from miner.display import Displayed
from miner.errors import InputError
from miner.model.conditions import Condition
from miner.model.matching import matches
from miner.model.rules import ABSTAIN
from miner.model.ruleset import RuleSet
from miner.model.scoring import conversions, named_as
from miner.tables.conversion import apply_all
from miner.tables.frames import as_frame
from miner.tables.thresholds import as_held

_NEAR_MISSES = 3


@dataclass(frozen=True)
class Match:
    """A rule that the row satisfies. Its `role` is decided, outranked, votes, adds or describes."""

    rule_id: int
    role: str
    decision: str
    text: str
    strength: int | None
    accuracy: float | None
    weight: int | None
    value: float | None


@dataclass(frozen=True)
class NearMiss:
    """A deciding rule for another outcome or a higher risk, of which the row `fails` only one condition."""

    rule_id: int
    text: str
    fails: str


@dataclass(frozen=True)
class Explanation(Displayed):
    """`values` holds the row's columns that rules read, and `totals` each class's sum in a vote, highest first."""

    target: str
    target_kind: str
    prediction: Any
    rule_id: int | None
    probability: float | None
    reason: str
    values: dict[str, Any]
    matches: tuple[Match, ...]
    near_misses: tuple[NearMiss, ...]
    totals: dict[str, int]


def explain(model: RuleSet, row: Mapping[str, Any] | pl.DataFrame, horizon: float | None = None) -> Explanation:
    """Explain the prediction for a row, given as a dict, a row of pandas or a frame of one row.

    >>> import miner
    >>> mined = miner.mine(pl.DataFrame({"x": range(1, 91), "y": ["no"] * 30 + ["yes"] * 60}), target="y")
    >>> explain(mined.model, {"x": 12}).reason
    'Rule 1 is the first deciding rule that matches.'
    """
    cells: Any = row
    if isinstance(row, Mapping) or (hasattr(row, "iloc") and cells.ndim == 1):
        cells = {name: [value] for name, value in cells.items()}
    frame = as_frame(cells)
    if frame.height != 1 and frame.width:
        raise InputError(f"An explanation is of one row, not {frame.height:,}. Pick one, as in frame[0].")
    frame = frame if frame.width else pl.DataFrame({"": [0]})
    model = model.at(horizon)
    [label], [decider] = (found.tolist() for found in model.decide(frame))
    predicted, _, probability = model.predict(frame).row(0)
    frame = named_as(frame, conversions(model))
    read = dict.fromkeys(c for rule in model.rules for c in rule.conditions if c.attribute in frame.columns)
    values = {c.attribute: frame.get_column(c.attribute)[0] for c in read}
    values |= {n: as_held(v, "float") for n, v in values.items() if v is not None and frame.schema[n] == pl.Float32}
    holds: dict[Condition, bool] = {}
    for _, block in matches(apply_all(frame, conversions(model)), [(c,) for c in read]):
        holds.update(zip(read, (series[0] for series in block), strict=True))

    matching, missed, is_list = [], [], model.predicts.is_list
    ranks = model.predicts.ranks
    for rule_id, (rule, shown) in enumerate(zip(model.rules, model.rules_frame().to_dicts(), strict=True), 1):
        failed = [c for c in rule.conditions if not holds.get(c)]
        if not failed:
            role = "describes" if not rule.decides else "outranked" if is_list else "adds" if ranks else "votes"
            figures = (shown[name] for name in ("decision", "text", "strength", "accuracy", "weight", "value"))
            matching.append(Match(rule_id, "decided" if rule_id == decider and role != "adds" else role, *figures))
        elif (
            len(failed) == 1
            and rule.decides
            and (len(rule.conditions) > 1 if ranks else rule.label != label)
            and not (is_list and 0 < decider < rule_id)
        ):
            missed.append(NearMiss(rule_id, shown["text"], failed[0].text))
    reason, totals = model.predicts.reason([m.rule_id for m in matching if m.role != "describes"], decider)
    return Explanation(
        target=model.target,
        target_kind=model.target_kind,
        prediction=predicted if model.is_numeric or label == ABSTAIN else model.classes[label],
        rule_id=decider or None,
        probability=probability,
        reason=reason,
        values=values,
        matches=tuple(matching),
        near_misses=tuple(missed[:_NEAR_MISSES]),
        totals=totals,
    )
