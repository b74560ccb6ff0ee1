"""How well rules predict unseen rows."""

from dataclasses import dataclass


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
