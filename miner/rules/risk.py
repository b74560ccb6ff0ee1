"""What segments and scorecards are fitted to.

A rare outcome leaves few events in any segment, so a search on the labels would mostly choose among accidents. A vote
of many small rules smooths the labels into rates, and `miner.rules.ranking` fits the few rules to those.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.predictors.scorecard import DOUBLING
from miner.model.rules import Rule
from miner.rules.likelihood import Sums
from miner.rules.ranking import Ranker, Ranking
from miner.rules.scorecard import Terms
from miner.rules.search import Draft, Search
from miner.rules.shortlist import parted
from miner.rules.smoothing import widened
from miner.rules.space import Space
from miner.rules.thresholds import is_roundable, refitted
from miner.rules.vote import Vote, boost

_DIGITS = 9


@dataclass(frozen=True)
class Risk:
    """`search` is on granules. `by_row` has an entry for each sampled row, and `values` is as for `refit`."""

    search: Search
    by_row: Space
    values: Array

    @classmethod
    def of(cls, search: Search, by_row: Space, values: Array) -> Self:
        """A sample holds more than its share of a rare class, so its weights are raised to the evidence that it has."""
        sides = cls._sides(by_row)
        weights, squares = (np.bincount(sides, by_row.weights**power, 2) + 1e-12 for power in (1, 2))
        scale = round(float((1 / weights).sum() / (squares / weights**2).sum()), 6)
        space, by_row = (s if scale == 1 else s.relabelled(s.labels, s.weights * scale) for s in (search.space, by_row))
        least = min(tuning.LEAST_VALUE, len(by_row.codes) * tuning.LEAST_SEGMENT_SHARE)
        return cls(replace(search, space=space, least_value=least), by_row, values)

    @staticmethod
    def _sides(space: Space) -> Array:
        return space.labels

    @cached_property
    def on_rows(self) -> Search:
        return replace(self.search, space=self.by_row)

    @cached_property
    def is_clean(self) -> bool:
        is_rare = not tuning.RARE <= self.real_rows.mean <= 1 - tuning.RARE
        return parted(self.search) >= (tuning.RARE_CLEAN if is_rare else tuning.CLEAN)

    @cached_property
    def least(self) -> float:
        """The least weight of a segment."""
        return min(tuning.LEAST_SEGMENT, float(self.by_row.weights.sum()) * tuning.LEAST_SEGMENT_SHARE)

    @cached_property
    def chance(self) -> float:
        """The nats that the best of all conditions may gain on real labels by luck."""
        return math.log(self.by_row.offsets[-1]) + tuning.CHANCE_NATS

    def is_luck(self, best: float, whole: float, length: float) -> bool:
        """Whether rules of this length are luck, by what the `best` of them and the `whole` gain on real rows."""
        return False

    def real(self, space: Space) -> Sums:
        return Sums(space.weights, space.weights * (space.labels == self.search.positive))

    def smoothed(self, space: Space) -> Sums:
        return Sums(space.weights, space.weights * self._vote.probabilities(space)[self.search.positive])

    @cached_property
    def real_rows(self) -> Sums:
        return self.real(self.by_row)

    @cached_property
    def counted_rows(self) -> Sums:
        """The real sums that a scorecard's points are to match."""
        return self.real_rows

    @cached_property
    def smoothed_rows(self) -> Sums:
        return self.smoothed(self.by_row)

    def blended_rows(self, trust: float, real: Sums | None = None) -> Sums:
        """Each row's smoothed rate with this share, and its label with the rest."""
        smooth, real = self.smoothed_rows, real or self.real_rows
        weights = real.weights + trust * (smooth.weights - real.weights)
        return type(real)(weights, trust * smooth.totals + (1 - trust) * real.totals)

    @property
    def terms(self) -> Terms:
        return Terms(self.least)

    @property
    def point(self) -> float:
        """What a scorecard's point adds to the link."""
        return math.log(2) / DOUBLING

    @property
    def fields(self) -> dict[str, Any]:
        """What a rule set must know of how its target was taken."""
        return {}

    def points_of(self, rule: Rule) -> float | None:
        return rule.weight

    def scored(self, rule: Draft, points: float) -> dict[str, float]:
        """The fields of a `Rule` with so many points."""
        return {"weight": int(points)}

    def value(self, mean: float) -> float:
        """A mean of the sums, as users know it."""
        return float(f"{mean:.{_DIGITS}g}")

    def _thinned(self, space: Space, sums: Sums, most: int) -> Space:
        """Entries that are far from the mean say most. The user's limits need them all."""
        gaps = np.abs(sums.means - sums.mean)
        return space if self.search.has_limits else space.thinned(most, gaps + np.average(gaps, weights=sums.weights))

    @cached_property
    def _voters(self) -> Space:
        return self._thinned(self.search.space, self.real(self.search.space), tuning.RATE_ENTRIES)

    @cached_property
    def _vote(self) -> Vote:
        search, space = replace(self.search, space=self._voters), self.search.space
        doublings = math.log2(max(min(space.class_weights(space.everything)), 1) / tuning.DEEPER_EVENTS)
        steps = round(min(max(doublings, 1), tuning.VOTE_STEPS))
        return boost(search, tuning.RATE_ROUNDS, tuning.RATE_STEP, steps, limited=False)

    @cached_property
    def _rates(self) -> Sums:
        return self.smoothed(self._voters)

    def price(self, is_list: bool) -> float:
        """It goes mostly with the number of events, so a table that tells more of its risk gets more rules."""
        rates, share = self._rates, tuning.SEGMENT_PRICE if is_list else tuning.SCORECARD_PRICE
        events = float(rates.weights.sum() * rates.variance(rates.mean))
        price = share * events * (max(rates.information(), 0) / max(events, 1e-9)) ** tuning.PRICE_POWER
        return math.hypot(price, tuning.LEAST_NATS)

    def ranker(self, is_list: bool) -> tuple[Ranker, Sums]:
        """A search on a few thousand entries, and their smoothed rates."""
        thin = self._thinned(self._voters, self._rates, tuning.RANKING_ENTRIES)
        if (n_extra := tuning.RANKING_ENTRIES - len(thin.codes)) > len(thin.codes) / 2:
            thin = widened(thin, n_extra, self.search.rng)
        rates = self._rates if thin is self._voters else self.smoothed(thin)
        return Ranker(replace(self.search, space=thin), self.price(is_list)), rates

    def rounded[Model: Ranking](self, model: Model, accepts: Callable[[Model], bool] = lambda trial: True) -> Model:
        """Move each new rule's thresholds to the roundest that the real rows of `model` cannot tell from the best."""
        for rule in model.rules:
            if not rule.known and any(is_roundable(self.by_row.bins[a]) for a in self.by_row.conditioned(rule.mask)):
                sharper = self.sharpened(model.of([other for other in model.rules if other is not rule]), rule)
                trial = model.of([sharper if other is rule else other for other in model.rules])
                model = trial if len(trial.rules) == len(model.rules) and accepts(trial) else model
        return model

    @property
    def _rounding(self) -> float:
        """The nats that a round threshold is worth."""
        return tuning.ROUNDING_NATS

    def sharpened[Model: Ranking](self, rest: Model, rule: Draft) -> Draft:
        weights = self.by_row.weights
        slack = self._rounding * float(weights @ weights / weights.sum())
        return refitted(self.on_rows, rule, self.values, rest.gains(rest.offer(rule).aim)[0], slack)


def moved(rules: Sequence[Draft], space: Space) -> list[Draft]:
    """Rules that were found on another space with the same bins."""
    return [rule._replace(cover=space.cover(rule.mask)) for rule in rules]
