"""What the methods return. Every result is immutable, and every count in it is of the whole table."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from miner.display import Displayed, html
from miner.model.ruleset import RuleSet
from miner.model.uses import uses
from miner.progress import Progress as Progress
from miner.results.numeric import NumericEstimate as NumericEstimate
from miner.results.numeric import NumericEvaluation as NumericEvaluation
from miner.results.overview import main_scores, rule_table
from miner.results.reduction import Reduct as Reduct
from miner.results.reduction import Reducts as Reducts
from miner.results.scores import LOST
from miner.results.scores import Estimate as Estimate
from miner.results.scores import Evaluation as Evaluation

_USE_COLUMNS = pl.Schema({"attribute": pl.String(), "rules": pl.Int64(), **{f"{s}_lost": pl.Float64() for s in LOST}})


@dataclass(frozen=True)
class Cuts(Displayed):
    """A table's discretisation. The frames are as in `Reducts`."""

    attributes: pl.DataFrame
    cuts: pl.DataFrame
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Mining(Displayed):
    """A finished run.

    `n_rows` counts the rows that have a decision, and the SQL condition `row_filter` selects them.
    `estimate` is None where the table is too small to leave rows out.
    """

    model: RuleSet
    reduction: Reducts
    n_rows: int
    row_filter: str
    estimate: Estimate | NumericEstimate | None
    notices: tuple[str, ...]

    @property
    def rules(self) -> pl.DataFrame:
        return self.model.rules_frame()

    @property
    def segments(self) -> pl.DataFrame:
        return self.model.segments_frame()

    @property
    def curves(self) -> pl.DataFrame:
        return self.model.curves_frame()

    @property
    def columns(self) -> pl.DataFrame:
        """The columns that deciding rules use, in how many, and what is lost without each. The dearest come first."""
        lost = {loss.attribute: loss for loss in (self.estimate.losses if self.estimate else ())}
        rows = [
            (name, rules, *(getattr(lost.get(name), score, None) for score in LOST))
            for name, rules in uses(self.model).items()
        ]
        by = f"{self.model.predicts.score}_lost"
        frame = pl.DataFrame(rows, _USE_COLUMNS, orient="row")
        return frame.sort(by, descending=True, nulls_last=True, maintain_order=True)

    @property
    def default_decision(self) -> Any:
        return self.model.default_decision

    def predict(self, frame: pl.DataFrame, horizon: float | None = None) -> pl.DataFrame:
        return self.model.predict(frame, horizon)

    def _repr_html_(self) -> str:
        lost = f"{self.model.predicts.score}_lost"
        scores = main_scores(self.model, self.estimate)
        shown = {
            "predicts": self.model.predicts.in_words(),
            "rules": rule_table(self.model),
            "estimate": [scores] if scores else None,
            "columns": self.columns.select("attribute", "rules", lost),
            "notices": self.notices,
        }
        return html(shown)

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {score}" for name, score in main_scores(self.model, self.estimate).items())
        remarks = [f"Estimate: {scores}"] * bool(scores) + list(self.notices)
        return "\n".join([self.model.to_text(), *(f"-- {remark}" for remark in remarks)])
