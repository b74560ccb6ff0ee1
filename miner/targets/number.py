"""A target that is a number. The search takes it to be normal, in units of its noise.

Its sums are its rows, the sums of its values and of their squares, and the same two of its capped values. Values count
from the model's `centre`, or large ones would drown their spread.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.rules import Rule, Summary
from miner.model.ruleset import RuleSet
from miner.rules.likelihood import NumberSums, Sums
from miner.rules.numeric import Deviance, NumericRisk, Tuned
from miner.rules.scorecard import Terms
from miner.rules.search import Draft
from miner.rules.space import Space
from miner.targets.base import Target

# Rules are taken to leave this share of the variance at least, or an exact fit would gain without bound.
_LEAST_LEFT = 1e-4


@dataclass(frozen=True)
class NumberRisk(NumericRisk):
    """The search sees the few most extreme values as no more extreme than the next, so that they buy no rule."""

    tuned = Tuned(tuning.NUMBER_SEARCH, tuning.NUMBER_NATS, tuning.NUMBER_STEP, tuning.NUMBER_DEEPER)

    @property
    def terms(self) -> Terms:
        return Terms(self.least, tuning.NUMERIC_RIDGE * (self._noise / self._spread) ** 2, lowering=0)

    @cached_property
    def _marks(self) -> tuple[float, float, float]:
        """The least value that is not extreme, the median, and the greatest."""
        space = self.by_row
        share = min(tuning.FEW_EXTREMES, tuning.FEW_EXTREMES_ROOT / math.sqrt(len(space.codes)))
        some = space.thinned(tuning.RULE_ROWS)
        found = np.quantile(some.outcomes[:, 0], [share, 0.5, 1 - share], weights=some.weights, method="inverted_cdf")
        return found[0], found[1], found[2]

    @cached_property
    def caps(self) -> tuple[float, float]:
        """Values count in a mean only up to these. A side on which all but a few rows are equal has the other's."""
        low, median, high = self._marks
        reach = tuning.FAR_OUT * max(median - low, high - median) or np.abs(self.by_row.outcomes - median).max()
        return float(median - reach), float(median + reach)

    def _centred(self, space: Space) -> Array:
        low, median, high = self._marks
        return np.asarray(space.outcomes[:, 0].clip(low, high) - median)

    @cached_property
    def _spread(self) -> float:
        numbers, weights = self._centred(self.by_row), self.by_row.weights
        return math.sqrt(np.average((numbers - np.average(numbers, weights=weights)) ** 2, weights=weights)) or 1.0

    def _loss(self) -> Deviance:
        space = self._voters
        return Deviance(NumberSums(space.weights, space.weights * self._centred(space) / self._spread))

    @cached_property
    def _noise(self) -> float:
        """The spread that the vote leaves."""
        space = self._voters
        left = np.average((self._centred(space) / self._spread - self._links(space)) ** 2, weights=space.weights)
        left *= 1 + tuning.FITTED_ROWS / len(space.codes)
        return self._spread * math.sqrt(min(max(left, tuning.LEAST_NOISE), 1))

    def real(self, space: Space) -> Sums:
        return NumberSums(space.weights, space.weights * self._centred(space) / self._noise)

    def smoothed(self, space: Space) -> Sums:
        return NumberSums(space.weights, space.weights * self._links(space) * (self._spread / self._noise))

    @cached_property
    def counted_rows(self) -> Sums:
        space = self.by_row
        numbers = space.outcomes[:, 0].clip(*self.caps) - self._marks[1]
        return NumberSums(space.weights, space.weights * numbers / self._noise)

    @property
    def fields(self) -> dict[str, Any]:
        return {"caps": self.caps}

    @cached_property
    def _unit(self) -> float:
        return float(10.0 ** math.floor(math.log10(self._spread / tuning.AMOUNT_STEPS)))

    @property
    def point(self) -> float:
        return self._unit / self._noise

    def points_of(self, rule: Rule) -> float | None:
        return None if rule.value is None else abs(rule.value) / self._unit

    def scored(self, rule: Draft, points: float) -> dict[str, float]:
        return {"value": float(f"{(2 * rule.label - 1) * points * self._unit:.12g}")}

    def value(self, mean: float) -> float:
        return float(f"{round((self._marks[1] + mean * self._noise) / self._unit) * self._unit:.15g}")


class Number(Target):
    risk = NumberRisk

    def terms(self, outcomes: Array, weights: Array) -> Array:
        terms = np.empty((5, len(weights)))
        terms[0] = weights
        for at, values in ((1, outcomes[:, 0]), (3, self._capped(outcomes))):
            gaps = values - self.model.centre
            np.multiply(weights, gaps, out=terms[at])
            np.multiply(terms[at], gaps, out=terms[at + 1])
        return terms

    def sums(self, terms: Array, rows: slice, chosen: Array) -> Array:
        return np.asarray(terms[:, rows] @ chosen.astype(np.float64))

    def sums_by_place(self, terms: Array, places: Array, n_places: int) -> Array:
        return np.column_stack([np.bincount(places, term, n_places) for term in terms])

    def rows_and_events(self, groups: Array) -> Array:
        return np.asarray(groups[:, :2] * [1, 0])

    def summaries(self, groups: Array, shown: float, tested: float) -> list[Summary]:
        def summary(rows: float, total: float, squares: float) -> Summary:
            free = rows - 1 / tested
            spread = math.sqrt(max(squares - total**2 / rows, 0) / free) if free > 1e-9 * rows else None
            return Summary(rows * shown, self.model.centre + total / rows, spread)

        return [summary(*sums) if sums[0] else Summary(0) for sums in groups[:, :3].tolist()]

    def errors_above(self, own: Array, whole: Array) -> float:
        rows, mean = whole[0], whole[3] / whole[0]
        # A few rows that vary more than all do have a mean that is less sure.
        spread = max(whole[4] / rows - mean**2, own[4] / own[0] - (own[3] / own[0]) ** 2) if own[0] else 0
        variance = spread * own[0] * (1 - own[0] / rows)
        return float((own[3] - own[0] * mean) / math.sqrt(variance)) if variance > 0 else 0.0

    def written_start(self, counted: RuleSet) -> float | None:
        model = self.model
        if model.predicts.is_list or not model.overall or model.overall.mean is None:
            return counted.default_value
        added = sum((rule.value or 0) * own.strength for rule, own in zip(model.rules, model.figures, strict=True))
        return self._rounded(model.overall.mean - added / model.overall.rows)

    def likelihood(self, outcomes: Array, weights: Array, predicted: Array) -> float:
        numbers = self._capped(outcomes)
        variance = np.cov(numbers, aweights=weights, ddof=0) or 1
        left = np.average((numbers - predicted) ** 2, weights=weights) / variance
        return float(-weights.sum() / 2 * np.log(max(left, _LEAST_LEFT)))

    def weighed_up(self, outcomes: Array, own: Array, others: Array, predicted: Array, without: Array) -> Array:
        numbers = self._capped(outcomes)
        numbers = numbers - np.average(numbers - predicted, weights=others)
        inside, outside = (float(np.cov(numbers - predicted, aweights=each, ddof=0)) for each in (own, others))
        # A few rows may look alike by luck, so they are taken to vary at least as the others do.
        noise = np.sqrt(own.sum() * max(inside, outside) + own.sum() ** 2 * outside / others.sum())
        return np.array([own @ numbers, own @ predicted, own @ without, noise])

    def _capped(self, outcomes: Array) -> Array:
        return outcomes[:, 0].clip(*self.model.caps) if self.model.caps else outcomes[:, 0]

    def _with_start(self, places: Array) -> RuleSet:
        mean = self._prediction(float(places[0, 3] / places[0, 0]))
        return self.model if self.model.rules else replace(self.model, default_value=mean)

    def _ratios(self, places: Array, tested: float) -> Array:
        return places[:, [0, 3]]

    def _prediction(self, ratio: float) -> float:
        return self._rounded(self.model.centre + ratio)

    def _rounded(self, mean: float) -> float:
        """To a few digits of the mean itself, or of the target's spread if that is smaller."""
        size = min(abs(mean), (self.model.overall and self.model.overall.spread) or math.inf)
        return round(mean, tuning.MEAN_DIGITS - 1 - math.floor(math.log10(size))) if size else mean
