"""What rules do to a number or a time: its sums, and the figures and predictions that follow from them.

The sums of a time are life tables. Those of a number are its rows, the sums of its values and of their squares, and the
same two of its capped values. Values count from the model's `centre`, or large ones would drown their spread.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from miner import tuning
from miner.figures import survival
from miner.kernels import Array
from miner.model.rules import Summary
from miner.model.ruleset import RuleSet
from miner.rules.likelihood import BINOMIAL, falling_means


def _grid(model: RuleSet) -> Array:
    return np.array(model.baseline.times if model.baseline else ())


@dataclass(frozen=True)
class Summing:
    """The sums of any of some rows."""

    model: RuleSet
    outcomes: Array
    weights: Array

    @cached_property
    def _terms(self) -> Array:
        """What each row adds to each sum."""
        if self.model.event:
            return np.array([self.weights, self.weights * self.outcomes[:, 1]])
        terms, numbers = np.empty((5, len(self.weights))), self.outcomes[:, 0]
        terms[0] = self.weights
        for at, values in ((1, numbers), (3, numbers.clip(*self.model.caps) if self.model.caps else numbers)):
            gaps = values - self.model.centre
            np.multiply(self.weights, gaps, out=terms[at])
            np.multiply(terms[at], gaps, out=terms[at + 1])
        return terms

    @cached_property
    def _cells(self) -> Array:
        return survival.cells_of(self.outcomes, _grid(self.model))

    def of(self, rows: slice, chosen: Array) -> Array:
        """Of the `chosen` among a block of rows."""
        if not self.model.event:
            return np.asarray(self._terms[:, rows] @ chosen.astype(np.float64))
        index, n_times = np.flatnonzero(chosen) + (rows.start or 0), len(_grid(self.model))
        return np.array([np.bincount(self._cells.take(index), term.take(index), n_times) for term in self._terms])

    def by_place(self, places: Array, n_places: int) -> Array:
        if not self.model.event:
            return np.column_stack([np.bincount(places, term, n_places) for term in self._terms])
        n_times = len(_grid(self.model))
        cells = places.astype(np.int64) * n_times + self._cells
        return np.stack([np.bincount(cells, t, n_places * n_times).reshape(-1, n_times) for t in self._terms], axis=1)


def rows_and_events(sums: Array) -> Array:
    """[groups, 2]. A number has no events."""
    return np.asarray(sums.sum(axis=2) if sums.ndim == 3 else sums[:, :2] * [1, 0])


def summaries(model: RuleSet, groups: Array, shown: float, tested: float) -> list[Summary]:
    """For groups that share out all rows. `shown` and `tested` are those of `WeightSums`."""
    if not model.event:
        return [_of_number(model, rows, total, squares, shown, tested) for rows, total, squares, *_ in groups.tolist()]
    (exposures, events), grid = survival.cox_sums(groups, tested).T, _grid(model)
    found = []
    for table, hazard in zip(groups, (events / exposures).tolist(), strict=True):
        rows, own = (table.sum(axis=1) * shown).tolist()
        middle = survival.median(survival.kaplan_meier(table, grid))
        found.append(Summary(rows, hazard if rows else None, events=own, median=middle))
    return found


def _of_number(model: RuleSet, rows: float, total: float, squares: float, shown: float, tested: float) -> Summary:
    if not rows:
        return Summary(0)
    free = rows - 1 / tested
    spread = math.sqrt(max(squares - total**2 / rows, 0) / free) if free > 1e-9 * rows else None
    return Summary(rows * shown, model.centre + total / rows, spread)


def errors_above(own: Array, whole: Array) -> float:
    """By how many standard errors some rows lie above all. The sums must be in rows, as tests count them."""
    if own.ndim == 2:
        return survival.log_rank(own, whole)
    rows, mean = whole[0], whole[3] / whole[0]
    # A few rows that vary more than all do have a mean that is less sure.
    spread = max(whole[4] / rows - mean**2, own[4] / own[0] - (own[3] / own[0]) ** 2) if own[0] else 0
    variance = spread * own[0] * (1 - own[0] / rows)
    return float((own[3] - own[0] * mean) / math.sqrt(variance)) if variance > 0 else 0.0


def with_predictions(model: RuleSet, places: Array, tested: float, *, falling: bool = True) -> RuleSet:
    """The rules with the means or hazards, and the curves, that the sums of their places give.

    Unless they need not be `falling`, neighbouring segments whose order these rows contradict share one value.
    """
    predictor = model.predicts
    if not predictor.is_list and not model.event:
        mean = model.centre + float(places[0, 3] / places[0, 0])
        return model if model.rules else replace(model, default_value=rounded_mean(model, mean))
    rows = rows_and_events(places)[:, 0]
    if not predictor.is_list:
        base = survival.centred(np.array(predictor.predictions), rows)[0]
        return with_curves(replace(model, default_value=_hazard(base)), places)
    sums = survival.cox_sums(places, tested) if model.event else places[:, [0, 3]]
    # A segment without rows gets the mean of all.
    sums = np.where(rows[:, None] > 0, sums, sums.sum(axis=0) * 1e-12)[predictor.ranking]
    means = sums[:, 1] / sums[:, 0]
    if falling:
        falling_means(np.ascontiguousarray(sums), 0.0, means, BINOMIAL)
    *own, rest = (_hazard(mean) if model.event else rounded_mean(model, model.centre + mean) for mean in means.tolist())
    rules = tuple(replace(rule, value=value) for rule, value in zip(model.rules, own, strict=True))
    return with_curves(replace(model, rules=rules, default_value=rest), places)


def with_curves(model: RuleSet, places: Array) -> RuleSet:
    if not model.event:
        return model
    grid, predictor = _grid(model), model.predicts
    curves = tuple(survival.kaplan_meier(table, grid) for table in places) if predictor.is_list else ()
    return replace(model, curves=curves, baseline=survival.baseline(places, np.array(predictor.predictions), grid))


def _hazard(hazard: float) -> float:
    return float(f"{hazard:.{tuning.MEAN_DIGITS}g}")


def rounded_mean(model: RuleSet, mean: float) -> float:
    """To a few digits of the mean itself, or of the target's spread if that is smaller."""
    size = min(abs(mean), (model.overall and model.overall.spread) or math.inf)
    return round(mean, tuning.MEAN_DIGITS - 1 - math.floor(math.log10(size))) if size else mean
