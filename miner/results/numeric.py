"""How well rules predict a number or a time on unseen rows."""

from dataclasses import dataclass
from typing import Any

from miner.display import Displayed
from miner.results.scores import Loss


@dataclass(frozen=True, kw_only=True)
class NumericScores(Displayed):
    """The outcome on `rows` that did not choose the rules. `intervals` has NAME_low and NAME_high for the main scores.

    A number has `r2`, the share of its variance that the rules explain, their mean absolute error `mae`, and their root
    mean squared error `rmse`, which without rules would be its `spread`. `calibration` has the share of rows, the mean
    prediction and the observed mean of about ten bands, highest first.

    A time has its `events`, and Harrell's `concordance`: of the pairs of rows in which one is known to have had the
    event first, the share in which that one has the higher hazard. A tie counts half.
    """

    target_kind: str
    rows: int
    r2: float | None
    mae: float | None
    rmse: float | None
    spread: float | None
    calibration: tuple[tuple[float, float, float], ...] | None
    concordance: float | None
    events: int | None
    intervals: dict[str, float | None]


@dataclass(frozen=True, kw_only=True)
class NumericEstimate(NumericScores):
    """A run's own scores, as in an `Estimate`."""

    method: str
    is_unseen: bool = True
    losses: tuple[Loss, ...] = ()


@dataclass(frozen=True, kw_only=True)
class NumericEvaluation(NumericScores):
    """As an `Evaluation`. `fold_scores` has each fold's R² or concordance. Finished rules are scored `by_rule` too."""

    target: str
    method: str
    folds: int
    fold_scores: tuple[float | None, ...]
    rules: float
    conditions: float
    notices: tuple[str, ...]
    by_rule: tuple[dict[str, Any], ...] = ()
