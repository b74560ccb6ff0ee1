"""How far predicted numbers lie from the real ones, and how well hazards order times, in sums that add up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from miner import tuning
from miner.figures.confidence import ERRORS
from miner.figures.ranking import calibration
from miner.figures.shares import Share, spelt_out
from miner.figures.tally import Asked, by_score
from miner.kernels import Array
from miner.model.ruleset import RuleSet
from miner.progress import Progress, quiet
from miner.tables.shards import as_shards
from miner.tables.weights import WeightSums
from miner.targets.survival import outranking
from miner.work import step


class Measure(NamedTuple):
    """A score that is no share, with its standard error."""

    value: float
    error: float


@dataclass(frozen=True)
class Deviations:
    """The outcome on so many `rows`. `events` is a sum of weights, and a number counts from `centre`.

    For a number, `products` is the weighted Gram matrix of a row's five terms: 1, its value, the square of that, its
    squared error and its absolute error. `scores` has the distinct predictions, their rows and their values' sum.
    For a time, `pairs` has the pairs of rows whose order is known, and those that the hazards order rightly.
    """

    rows: int
    weight_sums: WeightSums
    centre: float
    products: Array
    scores: Array
    events: float
    pairs: Array

    @classmethod
    def of(cls, predicted: Array, outcomes: Array, weights: Array, centre: float) -> Deviations:
        known, sums = (len(weights), WeightSums.of(weights), centre), np.zeros((5, 5))
        if outcomes.shape[1] == 2:
            pairs = np.array(outranking(predicted, outcomes[:, 0], outcomes[:, 1], weights)) @ weights
            return cls(*known, sums, np.zeros((3, 0)), float(weights @ outcomes[:, 1]), pairs)
        values, errors = outcomes[:, 0] - centre, np.abs(outcomes[:, 0] - predicted)
        terms = np.array([np.ones(len(values)), values, values**2, errors**2, errors])
        scores = by_score(predicted, weights, weights * outcomes[:, 0])
        return cls(*known, (terms * weights) @ terms.T, scores, 0.0, np.zeros(2))

    @classmethod
    def pooled(cls, parts: Sequence[Deviations]) -> Deviations:
        """Rows are paired only within a part. Parts must have the same centre."""
        return cls(
            sum(part.rows for part in parts),
            sum((part.weight_sums for part in parts), WeightSums()),
            parts[0].centre,
            np.sum([part.products for part in parts], axis=0),
            by_score(*np.hstack([part.scores for part in parts])),
            sum(part.events for part in parts),
            np.sum([part.pairs for part in parts], axis=0),
        )

    def _error(self, influence: Array) -> float:
        """That of a score which each row moves by this mix of its terms: the delta method."""
        rows = self.products[0, 0]
        return math.sqrt(max(influence @ self.products @ influence, 0) / self.weight_sums.tested) / float(rows)

    @property
    def _means(self) -> list[float]:
        return list(map(float, self.products[0] / self.products[0, 0]))

    @property
    def spread(self) -> float | None:
        return math.sqrt(max(self._means[2] - self._means[1] ** 2, 0)) if self.products.any() else None

    @property
    def r2(self) -> Measure | None:
        if not self.spread or self.spread**2 < 1e-12 * self._means[2]:
            return None
        (_, mean, _, squared, _), variance = self._means, self.spread**2
        left = squared / variance
        return Measure(1 - left, self._error(np.array([left * mean**2, -2 * left * mean, left, -1, 0]) / variance))

    @property
    def mae(self) -> Measure | None:
        if not self.products.any():
            return None
        return Measure(self._means[4], self._error(np.array([-self._means[4], 0, 0, 0, 1])))

    @property
    def concordance(self) -> Share | None:
        if self.pairs[0] <= 1e-12 * self.weight_sums.total**2:
            return None
        rows = tuning.CONCORDANCE_ROWS * self.events * self.weight_sums.tested
        return Share(min(float(self.pairs[1] / self.pairs[0]), 1.0), rows)

    def scores_by_name(self) -> dict[str, Any]:
        """The fields of `NumericScores`, but for the kind of target."""
        is_number, found = self.products.any(), self.spelt_out()
        return {name: found[name] for name in ("r2", "mae", "concordance")} | {
            "rows": self.rows,
            "intervals": {name: value for name, value in found.items() if name.endswith(("_low", "_high"))},
            "rmse": math.sqrt(self._means[3]) if is_number else None,
            "spread": self.spread,
            "calibration": calibration([self.scores]) if is_number else None,
            "events": None if is_number else round(self.events * self.weight_sums.shown),
        }

    def spelt_out(self, prefix: str = "") -> dict[str, float | None]:
        concordance = spelt_out({"concordance": self.concordance}, prefix)
        return concordance | measures_spelt_out({"r2": self.r2, "mae": self.mae}, prefix)


def measures_spelt_out(measures: dict[str, Measure | None], prefix: str = "") -> dict[str, float | None]:
    """Each score by its name, with the ends of its interval as NAME_low and NAME_high, and NAME_error."""
    found: dict[str, float | None] = {}
    for name, each in measures.items():
        values = (
            (None,) * 4 if each is None else (*(each.value + k * ERRORS * each.error for k in (0, -1, 1)), each.error)
        )
        found |= zip((f"{prefix}{name}{end}" for end in ("", "_low", "_high", "_error")), values, strict=True)
    return found


def deviations(model: RuleSet, table: Any, weight: str | None = None, progress: Progress = quiet) -> Deviations:
    """Of finished rules, on a frame or on `Shards`."""
    shards = as_shards(table)
    asked = Asked.of([model], shards.schema, weight)

    def report(done: float) -> None:
        progress("Scoring the rows", done)

    if not model.event:
        return Deviations.pooled(list(shards.scan(deviations_in_shard, asked.columns, asked, report)))
    # Rows of different shards must be paired too, so like rows are added up first.
    pile, rows, sums = pl.DataFrame(), 0, WeightSums()
    for grouped, n_rows, own in shards.scan(times_in_shard, asked.columns, asked, report):
        pile, rows, sums = pl.concat([pile, grouped], how="diagonal"), rows + n_rows, sums + own
        if pile.height > tuning.WHOLE_ROWS:
            pile = _grouped(pile.with_columns(pl.col("time").round_sig_figs(tuning.TIME_DIGITS)))
    hazards, times, events, weights = _grouped(pile).sort(pl.exclude("weight")).to_numpy().T
    return replace(Deviations.of(hazards, np.column_stack([times, events]), weights, 0.0), rows=rows, weight_sums=sums)


@step
def deviations_in_shard(shard: pl.DataFrame, asked: Asked) -> Deviations:
    [model], (frame, outcomes, weights) = asked.models, asked.with_outcomes(shard)
    return Deviations.of(model.numbers(frame), outcomes, weights, model.centre)


@step
def times_in_shard(shard: pl.DataFrame, asked: Asked) -> tuple[pl.DataFrame, int, WeightSums]:
    [model], (frame, outcomes, weights) = asked.models, asked.with_outcomes(shard)
    columns = {"hazard": model.numbers(frame), "time": outcomes[:, 0], "event": outcomes[:, 1], "weight": weights}
    return _grouped(pl.DataFrame(columns)), frame.height, WeightSums.of(weights)


def _grouped(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by("hazard", "time", "event").sum()
