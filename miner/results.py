"""What the methods return. Every result is immutable, and every count in it is of the whole table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from miner.ruleset import RuleSet

Progress = Callable[[str, float], None]
"""Called with the stage's name and the share of the job that is done. It may raise to stop the job."""


@dataclass(frozen=True)
class Reduct:
    """Attributes in the order they were taken, with gamma after each and the significance of each."""

    attributes: tuple[str, ...]
    gammas: tuple[float, ...]
    significances: tuple[float, ...]
    gamma: float
    stopped: str
    kind: str = "approximate"


@dataclass(frozen=True)
class Reducts:
    """The reducts of a table, best first, and the decision table they were found on.

    `beta` is the admissible error at which gamma is counted.
    `attributes` has the columns attribute, type, role and significance.
    `cuts` has the columns attribute, cut, text and origin.
    """

    found: tuple[Reduct, ...]
    beta: float
    attributes: pl.DataFrame
    cuts: pl.DataFrame
    notices: tuple[str, ...]

    @property
    def reducts(self) -> list[list[str]]:
        return [list(reduct.attributes) for reduct in self.found if reduct.kind != "superreduct"]

    @property
    def core(self) -> list[str]:
        """The attributes that every reduct has."""
        return [name for name in self.found[0].attributes if all(name in reduct for reduct in self.reducts)]

    @property
    def gamma(self) -> float:
        return self.found[0].gamma


@dataclass(frozen=True)
class Estimate:
    """Accuracy on rows that did not choose the rules, beside always answering the majority class.

    `rule_accuracy` is the accuracy on those of them that a rule decided, if any.
    """

    accuracy: float
    baseline: float
    rows: int
    method: str
    rule_accuracy: float | None


@dataclass(frozen=True)
class Evaluation:
    """The outcome of cross-validation. `rules` and `conditions` are means over folds, of deciding rules."""

    accuracy: float
    baseline: float
    rows: int
    folds: int
    fold_accuracies: tuple[float, ...]
    rules: float
    conditions: float
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Mining:
    """A finished run.

    `n_rows` counts the rows that have a decision, and the SQL condition `row_filter` selects them.
    `estimate` is None where the table is too small to leave rows out.
    """

    model: RuleSet
    reduction: Reducts
    n_rows: int
    row_filter: str
    estimate: Estimate | None
    notices: tuple[str, ...]

    @property
    def rules(self) -> pl.DataFrame:
        return self.model.rules_frame()

    @property
    def default_decision(self) -> Any:
        return self.model.default_decision

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self.model.predict(frame)
