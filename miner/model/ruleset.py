"""The rule set that users hold: it predicts, in Python and in SQL, and is shown and stored.

What needs Polars or NumPy is imported on use, so that commands which only write SQL start sooner.
"""

from dataclasses import dataclass
from typing import Any

lazy import numpy as np
lazy import polars as pl
lazy from numpy.typing import NDArray

from miner.display import html
from miner.model import stored
from miner.model.predictors import Predictor, predictor_of
from miner.model.rules import Rule as Rule
from miner.model.rules import Rules
from miner.model.sql import DUCKDB, Dialect
from miner.model.text import as_text
lazy from miner.model.frames import conditions_frame, curves_frame, points_frame, rules_frame, segments_frame
lazy from miner.model.scoring import decide, numbers, predict, probabilities


@dataclass(frozen=True)
class RuleSet(Rules):
    @property
    def predicts(self) -> Predictor:
        """The way in which the rules come to a prediction."""
        return predictor_of(self)

    @property
    def about_target(self) -> dict[str, Any]:
        """Its kind, and for a number or a time its event and the figures of all rows."""
        event, overall = (each and vars(each) for each in (self.event, self.overall))
        return {"target_kind": self.target_kind, "event": event, "overall": overall}

    def decide(self, frame: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each row's class index or ABSTAIN, and the id of the rule that decided it, 0 for none."""
        return decide(self.predicts, frame)

    def predict(self, frame: Any, horizon: float | None = None) -> pl.DataFrame:
        """The columns `prediction`, `rule_id` and `probability`, for the frame's rows in order.

        An abstention is null in the first two. The probability is of the positive class, or else of the predicted one.
        A number has none. A time has its relative hazard, and the probability of the event by any `horizon`.
        """
        return predict(self.at(horizon).predicts, frame)

    def numbers(self, frame: Any) -> NDArray[np.float64]:
        """Each row's predicted number, or its relative hazard."""
        return numbers(self.predicts, frame)

    def probabilities(self, frame: Any) -> NDArray[np.float64]:
        """One row of class probabilities for each row of the frame, in the order of `classes`."""
        return probabilities(self.predicts, frame)

    def prediction_sql(self, dialect: Dialect = DUCKDB) -> str:
        """One CASE expression that predicts what `predict` does."""
        return self.predicts.prediction_sql(dialect)

    def rule_id_sql(self, dialect: Dialect = DUCKDB) -> str:
        return self.predicts.rule_id_sql(dialect)

    def probability_sql(self, dialect: Dialect = DUCKDB) -> str:
        return self.predicts.probability_sql(dialect)

    def segments_frame(self) -> pl.DataFrame:
        """What each rule of a list does in its place, with the columns of `mining.segments`."""
        return segments_frame(self.predicts)

    def points_frame(self) -> pl.DataFrame:
        """A scorecard's table from points to probability, with the columns of `mining.points`."""
        return points_frame(self.predicts)

    def curves_frame(self) -> pl.DataFrame:
        """Each segment's Kaplan-Meier curve, with the columns of `mining.curves`."""
        return curves_frame(self.predicts)

    def rules_frame(self) -> pl.DataFrame:
        """The rules with the columns of `mining.rules`."""
        return rules_frame(self)

    def conditions_frame(self) -> pl.DataFrame:
        """The rules' conditions with the columns of `mining.conditions`."""
        return conditions_frame(self)

    def _repr_html_(self) -> str:
        is_segments = self.predicts.ranks and self.predicts.is_list
        shown = {"segments": self.segments_frame()} if is_segments else {"rules": self.rules_frame()}
        return html({"predicts": self.predicts.in_words(), **shown})

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self) -> str:
        """The rules as text, which `miner.import_rules` reads."""
        return as_text(self)

    def to_json(self) -> str:
        return stored.written(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> RuleSet:
        """The model in what `to_json` or `roughmine export --format json` wrote."""
        return stored.read(cls, text)
