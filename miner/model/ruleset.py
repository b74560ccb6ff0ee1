"""Rules with their figures, and the rule set that predicts with them."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from miner.display import html
from miner.errors import InputError, require_columns
from miner.model.conditions import Condition, words
from miner.model.predictors import ABSTAIN, PREDICTORS
from miner.model.prose import how_it_predicts
from miner.model.sql import DUCKDB, Dialect
from miner.tables.columns import as_frame, type_of
from miner.tables.values import family, from_text, to_stored, to_text

RULE_COLUMNS = pl.Schema(
    {
        "run_id": pl.Int64(),
        "rule_id": pl.Int64(),
        "rank": pl.Int64(),
        "decides": pl.Boolean(),
        "decision": pl.String(),
        "text": pl.String(),
        "predicate": pl.String(),
        "length": pl.Int64(),
        "strength": pl.Int64(),
        "support": pl.Int64(),
        "accuracy": pl.Float64(),
        "coverage": pl.Float64(),
        "lift": pl.Float64(),
        "p_value": pl.Float64(),
        "weight": pl.Int64(),
        "kind": pl.String(),
    }
)
CONDITION_COLUMNS = pl.Schema(
    {
        "rule_id": pl.Int64(),
        "attribute": pl.String(),
        "operator": pl.String(),
        "lo": pl.Float64(),
        "hi": pl.Float64(),
        "lo_closed": pl.Boolean(),
        "hi_closed": pl.Boolean(),
        "value_set": pl.List(pl.String),
        "text": pl.String(),
    }
)

Built = TypeVar("Built", "Rule", "RuleSet")

Shares = tuple[tuple[int, float], ...]
"""Pairs of a class's index and its share of some rows. Classes without rows are left out."""


def class_shares(class_rows: NDArray[Any], label: int) -> Shares:
    """Class shares that leave room for the unseen, and in which the decided class, if any, comes first."""
    counts = class_rows.astype(np.float64)
    if label != ABSTAIN:
        counts[label] = max(counts[label], np.delete(counts, label).max() + 0.5)
    counts /= counts.sum() + 1
    return tuple((int(c), round(float(counts[c]), 9)) for c in np.flatnonzero(counts))


@dataclass(frozen=True)
class Rule:
    """IF all conditions hold THEN the class with index `label`.

    A voting rule has a `weight`. A first-match rule has the class `shares` of the rows that it decides.
    `kind` is what the rule's method calls it, such as certain or possible. A rule without conditions matches every row.
    `log_alternatives` is the log of the number of rules of its shape that the search could have chosen.
    """

    conditions: tuple[Condition, ...]
    label: int
    decides: bool = True
    strength: int = 0
    support: int = 0
    p_value: float = 1.0
    weight: int | None = None
    shares: Shares = ()
    kind: str | None = None
    log_alternatives: float = 0.0

    @property
    def length(self) -> int:
        return sum(condition.length for condition in self.conditions)

    @property
    def premise(self) -> str:
        return " AND ".join(condition.text for condition in self.conditions) or "TRUE"

    def sql(self, dialect: Dialect = DUCKDB, *, any_number: bool = False) -> str:
        return " AND ".join(c.sql(dialect, any_number=any_number) for c in self.conditions) or "TRUE"


@dataclass(frozen=True)
class RuleSet:
    """A run's rules in order of rank, deciding rules first. A rule's id is its rank, from 1.

    `default` is the index of the class that is predicted where no deciding rule matches, or ABSTAIN, and
    `default_shares` the class shares of such rows. A vote starts from each class's `base_weights`, and abstains
    unless the winner leads by `margin`.
    """

    target: str
    target_type: str
    classes: tuple[Any, ...]
    class_rows: tuple[int, ...]
    rules: tuple[Rule, ...]
    default: int
    predictor: str = "first_match"
    default_shares: Shares = ()
    base_weights: tuple[int, ...] = ()
    margin: int = 0

    @cached_property
    def deciding(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.decides)

    @property
    def default_decision(self) -> Any:
        return None if self.default == ABSTAIN else self.classes[self.default]

    @property
    def default_text(self) -> str | None:
        return None if self.default == ABSTAIN else to_text(self.default_decision)

    @property
    def may_abstain(self) -> bool:
        return self.default == ABSTAIN or self.margin > 0

    @property
    def attributes(self) -> dict[str, str]:
        """The type of each column that prediction reads."""
        return {c.attribute: family(c.type) for rule in self.deciding for c in rule.conditions}

    def decide(self, frame: pl.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each row's class index or ABSTAIN, and the id of the rule that decided it, 0 for none."""
        return PREDICTORS[self.predictor](self).decide(self._readable(frame))

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The columns `prediction` and `rule_id`, for the frame's rows in order. An abstention is null in both."""
        labels, rule_ids = self.decide(frame)
        return pl.DataFrame(
            {
                "prediction": pl.Series(self.classes).gather(pl.Series(labels).replace(ABSTAIN, None)),
                "rule_id": pl.Series(rule_ids).replace(0, None),
            }
        )

    def probabilities(self, frame: pl.DataFrame) -> NDArray[np.float64]:
        """One row of class probabilities for each row of the frame, in the order of `classes`."""
        return PREDICTORS[self.predictor](self).probabilities(self._readable(frame))

    def prediction_sql(self, dialect: Dialect = DUCKDB) -> str:
        """One CASE expression that predicts what `predict` does."""
        return PREDICTORS[self.predictor](self, dialect).prediction_sql()

    def rule_id_sql(self, dialect: Dialect = DUCKDB) -> str:
        return PREDICTORS[self.predictor](self, dialect).rule_id_sql()

    def _readable(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame = as_frame(frame)
        require_columns(self.attributes, frame.columns, "the rules read it")
        for name, wanted in self.attributes.items():
            column = frame.get_column(name)
            found = family(type_of(column.dtype) or str(column.dtype))
            if found == wanted or {found, wanted} == {"date", "timestamp"}:
                continue
            if (found, wanted) == ("boolean", "text"):
                # A file's True and False are mined as text, but Polars and pandas read them as booleans.
                named = (v for rule in self.deciding for c in rule.conditions if c.attribute == name for v in c.values)
                spellings = {value.lower(): value for value in named}
                if spellings.keys() <= {"true", "false"}:
                    frame = frame.with_columns(column.cast(pl.String).replace(spellings))
                    continue
            if column.null_count() < len(column) and not (column.dtype.is_float() and column.is_nan().all()):
                raise InputError(f"Column {name!r} holds {found} values, but the rules need {wanted} values.")
            # An empty column has no type of its own.
            known = next(c for rule in self.deciding for c in rule.conditions if c.attribute == name)
            example = next((v for v in (known.lo, known.hi, *known.values) if v is not None), None)
            empty = pl.Series(name, [example]).clear(frame.height)
            frame = frame.with_columns(empty)
        return frame

    def rules_frame(self) -> pl.DataFrame:
        """The rules with the columns of `mining.rules`."""
        n_rows = sum(self.class_rows)
        rows = [
            (
                None,
                rank,
                rank,
                rule.decides,
                to_text(self.classes[rule.label]),
                f"IF {rule.premise} THEN {self.target} = {words(self.classes[rule.label])}",
                rule.sql(),
                rule.length,
                rule.strength,
                rule.support,
                rule.support / rule.strength,
                rule.support / self.class_rows[rule.label],
                rule.support * n_rows / (rule.strength * self.class_rows[rule.label]),
                rule.p_value,
                rule.weight,
                rule.kind,
            )
            for rank, rule in enumerate(self.rules, 1)
        ]
        return pl.DataFrame(rows, schema=RULE_COLUMNS, orient="row")

    def conditions_frame(self) -> pl.DataFrame:
        """The rules' conditions with the columns of `mining.conditions`."""
        rows = [
            (
                rank,
                c.attribute,
                c.operator,
                None if c.lo is None else to_stored(c.lo),
                None if c.hi is None else to_stored(c.hi),
                None if c.lo is None else c.lo_closed,
                None if c.hi is None else c.hi_closed,
                [to_text(value) for value in c.values] or None,
                c.text,
            )
            for rank, rule in enumerate(self.rules, 1)
            for c in rule.conditions
        ]
        return pl.DataFrame(rows, schema=CONDITION_COLUMNS, orient="row")

    def _repr_html_(self) -> str:
        return html({"predicts": how_it_predicts(self), "rules": self.rules_frame()})

    def to_json(self) -> str:
        rules = [{**vars(rule), "conditions": [c.to_dict() for c in rule.conditions]} for rule in self.rules]
        stored = {declared.name: getattr(self, declared.name) for declared in fields(self)}
        return json.dumps({**stored, "classes": [to_text(label) for label in self.classes], "rules": rules})

    @classmethod
    def from_json(cls, text: str | bytes) -> "RuleSet":
        """The model in what `to_json` or `roughmine export --format json` wrote."""
        try:
            stored = _frozen(json.loads(text))
            rules = tuple(
                _built(Rule, rule, conditions=tuple(map(Condition.from_dict, rule["conditions"])))
                for rule in stored["rules"]
            )
            classes = tuple(from_text(label, stored["target_type"]) for label in stored["classes"])
            return _built(cls, stored, classes=classes, rules=rules)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError("That is no model. Pass the text that `roughmine export --format json` writes.") from error


def _built(kind: type[Built], stored: dict[str, Any], **parsed: Any) -> Built:
    """An export adds keys for other readers, which are left out here."""
    return kind(**{each.name: stored[each.name] for each in fields(kind) if each.name in stored} | parsed)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(member) for key, member in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
