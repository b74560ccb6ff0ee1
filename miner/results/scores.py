"""How well rules predict unseen rows."""

from dataclasses import dataclass

from miner.display import Displayed


@dataclass(frozen=True, kw_only=True)
class Scores(Displayed):
    """The outcome on `rows` that did not choose the rules. An abstention is neither right nor wrong.

    `accuracy` is the share of all rows that are right, and `decided_accuracy` that of the rows with a prediction.
    `baseline` is the accuracy of always answering the majority class.
    `cost` is the mean for a row, and `baseline_cost` that of the cheapest constant answer.
    `auc` is the mean over classes and folds; it is None if no fold holds two classes.
    `confusion[actual][predicted]` and `abstentions[actual]` count rows in the order of `classes`.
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


@dataclass(frozen=True, kw_only=True)
class Estimate(Scores):
    """A run's own scores. `rule_accuracy` is the accuracy on the rows that a rule decided, if any."""

    method: str
    rule_accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    """The outcome of cross-validation. `rules` and `conditions` are means over folds, of deciding rules."""

    folds: int
    fold_accuracies: tuple[float, ...]
    rules: float
    conditions: float
    notices: tuple[str, ...]
