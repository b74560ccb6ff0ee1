"""What segments and scorecards are fitted to, where the target is a number or a time.

Both are sums of `miner.rules.likelihood`. A number is normal, in units of its noise. A time is Cox's model: given the
baseline hazard, a row's event is Poisson, with the baseline's sum up to its time for an exposure (Whitehead, 1980).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.rules import Rule
from miner.rules.bitsets import pack, unpack
from miner.rules.likelihood import HazardSums, NumberSums, Sums
from miner.rules.risk import Risk
from miner.rules.scorecard import Terms
from miner.rules.search import Draft, Gains
from miner.rules.space import Space
from miner.rules.vote import Vote, boost

# A row that is censored before the first event has no exposure, and no mean.
_LEAST_EXPOSURE = 1e-9
# On noise, the best rule gains up to so much more than chance, and each condition that was chosen about so much.
_DOUBT_NATS, _CHOSEN_NATS = 1, 4


class _Tuned(NamedTuple):
    price: float
    rounds: int
    least_nats: float
    step: float
    deeper: int


class Deviance:
    """The objective of a vote on sums. Rules with the label 1 raise an entry's link, and those with 0 lower it."""

    def __init__(self, sums: Sums, times: Times | None = None) -> None:
        self.sums, self.times, self.n_added, self.residual_of = sums, times, 0, np.ones(2)
        self.base = np.array([0.0, sums.link(np.array(sums.mean))])
        self.links = np.full(len(sums.weights), self.base[1])
        self._refresh()

    def _refresh(self) -> None:
        means = self.sums.mean_of(self.links)
        self.residuals = self.sums.totals - self.sums.weights * means
        self.curvatures = self.sums.weights * self.sums.variance(means)

    def gains(self, label: int, uniforms: Array) -> Gains:
        # The search takes each entry for as much evidence as a row with a residual of about a half.
        sizes, shares = np.abs(self.residuals), uniforms[: len(self.links)]
        sizes *= tuning.TEACHER_RESIDUAL * sizes.sum() / max(sizes @ sizes, 1e-300)
        drawn = shares < tuning.DRAWN_SHARE
        is_for = self.residuals > 0 if label else self.residuals < 0
        return Gains(np.array([pack(drawn & is_for), pack(drawn & ~is_for)]), sizes)

    def step(self, rule: Draft, drawn: Gains) -> float:
        """Newton's step, in which the entries that chose the rule are discounted."""
        n = len(self.links)
        says = unpack(rule.cover, n) - tuning.DRAWN_DISCOUNT * unpack(
            rule.cover & (drawn.groups[0] | drawn.groups[1]), n
        )
        return float((2 * rule.label - 1) * (says @ self.residuals) / (says @ self.curvatures + tuning.RIDGE))

    def add(self, rule: Draft, weight: float) -> None:
        self.links += (2 * rule.label - 1) * weight * unpack(rule.cover, len(self.links))
        self.n_added += 1
        if self.times and not self.n_added % tuning.BASELINE_ROUNDS:
            self.sums = self.times.sums(self.links)
        self._refresh()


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
class NumericRisk(Risk):
    """`search` is on rows too, as no two have the same outcome."""

    @property
    def _tuned(self) -> _Tuned:
        raise NotImplementedError

    @staticmethod
    def _sides(space: Space) -> Array:
        return np.asarray(space.outcomes[:, 1:].sum(axis=1), np.int64)

    @cached_property
    def is_clean(self) -> bool:
        return False

    def is_luck(self, best: float, whole: float, length: float) -> bool:
        """Strata let a column of noise through more often than two classes do, and the vote then fits its luck."""
        return best < self.chance + _DOUBT_NATS and whole < _CHOSEN_NATS * length

    def _loss(self) -> Deviance:
        raise NotImplementedError

    @cached_property
    def _vote(self) -> Vote:
        doublings = math.log2(max(self._evidence, 1) / self._tuned.deeper)
        steps = round(min(max(doublings, 1), tuning.VOTE_STEPS))
        search = replace(self.search, space=self._voters)
        return boost(search, self._tuned.rounds, self._tuned.step, steps, limited=False, loss=self._loss())

    @property
    def _evidence(self) -> float:
        return float(self.by_row.weights.sum())

    @cached_property
    def _voters(self) -> Space:
        return self.by_row if self.search.has_limits else self.by_row.thinned(tuning.RATE_ENTRIES, self._importance())

    def _importance(self) -> Array | None:
        return None

    def _links(self, space: Space) -> Array:
        return self._vote.links(space)

    @cached_property
    def _rounding(self) -> float:
        """A number tells so much that its rows can part 1,506 from 1,500, which no reader cares about."""
        return max(tuning.ROUNDING_NATS, tuning.ROUNDING_SHARE * self.price(is_list=True))

    def price(self, is_list: bool) -> float:
        return math.hypot(self._tuned.price * max(self._rates.information(), 0), self._tuned.least_nats)


@dataclass(frozen=True)
class NumberRisk(NumericRisk):
    """The search sees the few most extreme values as no more extreme than the next, so that they buy no rule."""

    @property
    def _tuned(self) -> _Tuned:
        own = tuning.NUMBER_SEARCH[self.search.options.preset == "scorecard"]
        return _Tuned(*own, tuning.NUMBER_NATS, tuning.NUMBER_STEP, tuning.NUMBER_DEEPER)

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


@dataclass(frozen=True)
class TimeRisk(NumericRisk):
    """Exposures are scaled to add up to the rows, so that a least weight means about as many rows."""

    @property
    def _tuned(self) -> _Tuned:
        own = tuning.TIME_SEARCH[self.search.options.preset == "scorecard"]
        return _Tuned(*own, tuning.LEAST_NATS, tuning.TIME_STEP, tuning.TIME_DEEPER)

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
        return Deviance(self._times.sums(np.zeros(len(self._voters.codes))), self._times)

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
