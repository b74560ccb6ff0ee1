"""A target that is a time to an event. Its sums are the life tables of `miner.targets.survival`.

The search takes Cox's model: given the baseline hazard, a row's event is Poisson, with the baseline's sum up to its
time for an exposure (Whitehead, 1980).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.rules import Curve, Summary
from miner.model.ruleset import RuleSet
from miner.rules.likelihood import HazardSums, Sums
from miner.rules.numeric import Deviance, NumericRisk, Tuned
from miner.rules.scorecard import Terms
from miner.rules.space import Space
from miner.targets import survival
from miner.targets.base import Target

# A row that is censored before the first event has no exposure, and no mean.
_LEAST_EXPOSURE = 1e-9


class Times:
    """Weighted entries with their times and events."""

    def __init__(self, space: Space) -> None:
        self.weights, self.events = space.weights, space.weights * space.outcomes[:, 1]
        self.times, self.places = np.unique(space.outcomes[:, 0], return_inverse=True)

    def baseline(self, links: Array) -> Array:
        """Breslow's cumulative hazard at each distinct time."""
        at_risk = np.cumsum(np.bincount(self.places, self.weights * np.exp(links))[::-1])[::-1]
        return np.cumsum(np.bincount(self.places, self.events) / at_risk)

    def sums(self, links: Array) -> Sums:
        return HazardSums(self.weights * np.maximum(self.baseline(links)[self.places], _LEAST_EXPOSURE), self.events)


@dataclass(frozen=True)
class TimeRisk(NumericRisk):
    """Exposures are scaled to add up to the rows, so that a least weight means about as many rows."""

    tuned = Tuned(tuning.TIME_SEARCH, tuning.LEAST_NATS, tuning.TIME_STEP, tuning.TIME_DEEPER)

    @cached_property
    def least(self) -> float:
        """A segment of high hazard has about half as much exposure, or as many events, as it has rows."""
        return super().least / 2

    @property
    def terms(self) -> Terms:
        return Terms(2 * self.least, tuning.NUMERIC_RIDGE)

    @property
    def fields(self) -> dict[str, Any]:
        return {"is_monotone": any(self.search.signs)}

    @cached_property
    def _evidence(self) -> float:
        return float(self.by_row.weights @ self.by_row.outcomes[:, 1])

    def _importance(self) -> Array:
        events = self.by_row.outcomes[:, 1]
        return np.asarray(events + np.average(events, weights=self.by_row.weights) + _LEAST_EXPOSURE)

    @cached_property
    def _times(self) -> Times:
        return Times(self._voters)

    def _loss(self) -> Deviance:
        return Deviance(self._times.sums(np.zeros(len(self._voters.codes))), self._times.sums)

    @cached_property
    def _baseline(self) -> tuple[Array, float]:
        """The vote's cumulative hazard at each of the voters' times, from before the first, and its mean."""
        baseline = self._times.baseline(self._links(self._voters))
        mean = np.average(baseline[self._times.places], weights=self._voters.weights)
        return np.maximum([0, *baseline], _LEAST_EXPOSURE), max(float(mean), _LEAST_EXPOSURE)

    def real(self, space: Space) -> Sums:
        (baseline, mean), (times, events) = self._baseline, space.outcomes.T
        exposures = baseline[np.searchsorted(self._times.times, times, "right")] / mean
        return HazardSums(space.weights * exposures, space.weights * events)

    @cached_property
    def _follow_up(self) -> float:
        """The exposure that gives the real number of events, if all rows without one were followed alike."""
        space, low, high = self._voters, -30.0, 30.0
        hazards, events = np.exp(self._links(space)), self._times.events.sum()
        for _ in range(20):
            middle = (low + high) / 2
            is_short = space.weights @ -np.expm1(-hazards * math.exp(middle)) < events
            low, high = (middle, high) if is_short else (low, middle)
        return math.exp(low)

    def smoothed(self, space: Space) -> Sums:
        """The events and the exposure to expect. A row of high hazard is soon gone, and so is exposed less."""
        hazards = np.exp(self._links(space))
        events = space.weights * -np.expm1(-hazards * self._follow_up)
        return HazardSums(events / (hazards * self._baseline[1]), events)


class Time(Target):
    risk = TimeRisk

    @cached_property
    def _grid(self) -> Array:
        return np.array(self.model.baseline.times if self.model.baseline else ())

    def prepared(self, outcomes: Array) -> RuleSet:
        grid = survival.grid_of(outcomes)
        return replace(self.model, baseline=Curve(grid, (1.0,) * len(grid), grid[-1]))

    def terms(self, outcomes: Array, weights: Array) -> tuple[Array, Array]:
        """Each row's place on the grid of times, and what it adds there."""
        return survival.cells_of(outcomes, self._grid), np.array([weights, weights * outcomes[:, 1]])

    def sums(self, terms: tuple[Array, Array], rows: slice, chosen: Array) -> Array:
        (cells, added), index = terms, np.flatnonzero(chosen) + (rows.start or 0)
        return np.array([np.bincount(cells.take(index), each.take(index), len(self._grid)) for each in added])

    def sums_by_place(self, terms: tuple[Array, Array], places: Array, n_places: int) -> Array:
        n_times = len(self._grid)
        cells = places.astype(np.int64) * n_times + terms[0]
        return np.stack([np.bincount(cells, t, n_places * n_times).reshape(-1, n_times) for t in terms[1]], axis=1)

    def rows_and_events(self, groups: Array) -> Array:
        return np.asarray(groups.sum(axis=2))

    def summaries(self, groups: Array, shown: float, tested: float) -> list[Summary]:
        # Sums that were found by subtracting may lie just below 0.
        groups = groups.clip(0)
        (exposures, events), found = self._ratios(groups, tested).T, []
        for table, hazard in zip(groups, (events / exposures).tolist(), strict=True):
            rows, own = (table.sum(axis=1) * shown).tolist()
            middle = survival.median(survival.kaplan_meier(table, self._grid))
            found.append(Summary(rows, hazard if rows else None, events=own, median=middle))
        return found

    def errors_above(self, own: Array, whole: Array) -> float:
        return survival.log_rank(own, whole)

    def with_curves(self, places: Array) -> RuleSet:
        grid, predictor = self._grid, self.model.predicts
        curves = tuple(survival.kaplan_meier(table, grid) for table in places) if predictor.is_list else ()
        baseline = survival.baseline(places, np.array(predictor.predictions), grid)
        return replace(self.model, curves=curves, baseline=baseline)

    def likelihood(self, outcomes: Array, weights: Array, predicted: Array) -> float:
        with_rules, without = (survival.partial_likelihood(outcomes, weights, h) for h in (predicted, predicted**0))
        return with_rules - without

    def weighed_up(self, outcomes: Array, own: Array, others: Array, predicted: Array, without: Array) -> Array:
        exposures = own * survival.exposures_of(outcomes, others, predicted)
        expected = exposures @ predicted
        noise = np.sqrt(expected + expected**2 / max(others @ outcomes[:, 1], 1) + 1)
        return np.array([own @ outcomes[:, 1], expected, exposures @ without, noise])

    def _with_start(self, places: Array) -> RuleSet:
        base = survival.centred(np.array(self.model.predicts.predictions), self.rows_and_events(places)[:, 0])[0]
        return replace(self.model, default_value=self._prediction(base))

    def _ratios(self, places: Array, tested: float) -> Array:
        return survival.cox_sums(places, tested)

    def _prediction(self, ratio: float) -> float:
        return float(f"{ratio:.{tuning.MEAN_DIGITS}g}")
