"""How well rules predict unseen rows."""

from dataclasses import dataclass
from typing import Any

from miner.display import Displayed

GAIN_STEPS = 20


@dataclass(frozen=True, kw_only=True)
class Scores(Displayed):
    """The outcome on `rows` that did not choose the rules. An abstention is neither right nor wrong.

    `accuracy` is the share of all rows that are right, and `decided_accuracy` that of the rows with a prediction.
    `baseline` is the accuracy of always answering the majority class.
    `cost` is the mean for a row, and `baseline_cost` that of the cheapest constant answer.
    `auc` is the mean over classes and folds; it is None if no fold holds two classes.
    `confusion[actual][predicted]` and `abstentions[actual]` count rows in the order of `classes`.

    The others are None without a `positive` class, which `base_rate` of the rows have. `flagged` is the share of rows
    that get it for their prediction, `precision` the share of those that have it, and `recall` the share of its rows
    that are flagged. `gains` is the recall among the riskiest 5% of rows, the riskiest 10%, and so on.
    `calibration` has the share of rows, the mean probability and the observed rate of about ten bands, riskiest first.
    """

    accuracy: float
    baseline: float
    rows: int
    right: int
    wrong: int
    abstained: int
    decided_accuracy: float | None
    balanced_accuracy: float
    auc: float | None
    cost: float
    baseline_cost: float
    classes: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]
    abstentions: tuple[int, ...]
    positive: str | None = None
    base_rate: float | None = None
    average_precision: float | None = None
    precision: float | None = None
    recall: float | None = None
    flagged: float | None = None
    gains: tuple[float, ...] | None = None
    calibration: tuple[tuple[float, float, float], ...] | None = None


@dataclass(frozen=True)
class Loss:
    """What rules lose of each score that they have when a column is shuffled among the rows."""

    attribute: str
    accuracy: float | None = None
    auc: float | None = None
    r2: float | None = None
    concordance: float | None = None


LOST = ("accuracy", "auc", "r2", "concordance")


@dataclass(frozen=True, kw_only=True)
class Estimate(Scores):
    """A run's own scores. `rule_accuracy` is the accuracy on the rows that a rule decided, if any.

    Where the folds' rules did better than the run's do on their own rows, those are counted, and none `is_unseen`.
    `losses` are those of the columns that the run's rules use.
    """

    method: str
    rule_accuracy: float | None
    is_unseen: bool = True
    losses: tuple[Loss, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    """The outcome of cross-validation. `rules` and `conditions` are means over folds, of deciding rules."""

    target: str
    method: str
    folds: int
    fold_accuracies: tuple[float, ...]
    rules: float
    conditions: float
    notices: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class RulesEvaluation(Evaluation):
    """The scores of finished rules, in no folds. `intervals` has NAME_low and NAME_high for the main ones."""

    intervals: dict[str, float | None]
    by_rule: tuple[dict[str, Any], ...]
