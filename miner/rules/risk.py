"""Segments and scorecards, from granules to rates and points.

A rare outcome leaves few events in any segment, so a search on the labels would mostly choose among accidents.

1. A vote of many small rules smooths the labels into rates. If it parts the classes cleanly, there is little to rank.
2. `miner.rules.ranking` fits the few rules to those rates.
3. Segments are fitted to the real labels instead if those show a few plain segments and nothing more.
4. With a budget, `miner.rules.border` puts a border at it.
5. Each threshold moves to the roundest value that the real rows cannot tell from the best.
6. Rates and points are fitted to the real rows, and shrunk towards the smoothed ones.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.predictors.scorecard import DOUBLING
from miner.rules.border import stepped, with_border, within
from miner.rules.likelihood import Sums, falling_means, link, mean_of, variance
from miner.rules.ranking import Model, Ranker
from miner.rules.scorecard import Scorecard
from miner.rules.search import Draft, Search
from miner.rules.segments import Segments
from miner.rules.shortlist import parted
from miner.rules.smoothing import widened
from miner.rules.space import Space
from miner.rules.thresholds import refitted
from miner.rules.vote import Vote, boost


@dataclass(frozen=True)
class Risk:
    """`search` is on granules. `by_row` has an entry for each sampled row, and `values` is as for `refit`."""

    search: Search
    by_row: Space
    values: Array

    @classmethod
    def of(cls, search: Search, by_row: Space, values: Array) -> "Risk":
        """A sample holds more than its share of a rare class, so its weights are raised to the evidence that it has."""
        weights, squares = (np.bincount(by_row.labels, by_row.weights**power, 2) + 1e-12 for power in (1, 2))
        scale = round(float((1 / weights).sum() / (squares / weights**2).sum()), 6)
        space, by_row = (s if scale == 1 else s.relabelled(s.labels, s.weights * scale) for s in (search.space, by_row))
        least = min(tuning.LEAST_VALUE, len(by_row.codes) * tuning.LEAST_SEGMENT_SHARE)
        return cls(replace(search, space=space, least_value=least), by_row, values)

    def real(self, space: Space) -> Sums:
        return Sums(space.weights, space.weights * (space.labels == self.search.positive))

    def smoothed(self, space: Space) -> Sums:
        return Sums(space.weights, space.weights * self._vote.probabilities(space)[self.search.positive])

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

    @cached_property
    def is_clean(self) -> bool:
        return parted(self.search) >= tuning.CLEAN

    @cached_property
    def _least(self) -> float:
        return min(tuning.LEAST_SEGMENT, float(self.by_row.weights.sum()) * tuning.LEAST_SEGMENT_SHARE)

    def _ranker(self, share: float) -> tuple[Ranker, Sums]:
        """The price goes mostly with the number of events, so a table that tells more of its risk gets more rules."""
        rates = self._rates
        events = float(rates.weights.sum() * variance(np.array(rates.mean)))
        price = share * events * (max(rates.information(), 0) / max(events, 1e-9)) ** tuning.PRICE_POWER
        thin = self._thinned(self._voters, rates, tuning.RANKING_ENTRIES)
        if (n_extra := tuning.RANKING_ENTRIES - len(thin.codes)) > len(thin.codes) / 2:
            thin = widened(thin, n_extra, self.search.rng)
        search = replace(self.search, space=thin)
        return Ranker(search, math.hypot(price, tuning.LEAST_NATS)), rates if thin is self._voters else self.smoothed(
            thin
        )

    def segments(self, budget: float | None) -> tuple[tuple[Draft, ...], Array]:
        """The rules, and the rate of each and of the rest. `budget` is the share of rows to flag."""
        ranker, rates = self._ranker(tuning.SEGMENT_PRICE)
        model = ranker.fitted(Segments(ranker.search.space, stepped(rates, budget), self._least))
        plain = self._plain(model.rules, ranker.price)
        space, real = self.by_row, self.real(self.by_row)
        ranker = replace(ranker, search=replace(self.search, space=space))
        is_plain, rules = plain is not None, model.rules if plain is None else plain
        model = Segments(space, real if is_plain else self.smoothed(space), self._least, _moved(rules, space))
        model = model if is_plain else model.of(self._reordered(model.rules, model.sums))
        room = math.inf if budget is None else budget * float(real.weights.sum())
        model = model if budget is None or not rules else with_border(ranker, model, room)

        def keeps_border(trial: Segments) -> bool:
            is_falling = all(np.diff(model.of(trial.rules).means)[np.diff(model.means) < 0] < 0)
            return is_falling and within(trial, room)[1] >= tuning.FULL_BUDGET * within(model, room)[1]

        counted = self._rounded(Segments(space, real, self._least, model.rules), keeps_border)
        weights, totals = counted.table.T
        means = np.full(len(weights), real.mean) if is_plain else model.of(counted.rules).means
        trust = np.ones(len(means)) if is_plain else tuning.TRUST / np.maximum(variance(means), 1e-9)
        # Where the rows plainly contradict the smoothed rate, they are believed.
        surprise = (totals - weights * means) ** 2 / np.maximum(weights * variance(means), 1e-9)
        trust /= 1 if is_plain else np.maximum(surprise / tuning.PLAIN_ERRORS**2, 1) ** 2
        falling_means(np.column_stack([weights + trust, totals + trust * means]), self._least, means)
        return counted.rules, means

    def _reordered(self, rules: Sequence[Draft], smoothed: Sums) -> tuple[Draft, ...]:
        """Smoothing understates a small segment of very high risk. The real rows get an equal say in the order."""
        halves = Sums(smoothed.weights, (smoothed.totals + self.real(self.by_row).totals) / 2)
        model = Segments(self.by_row, halves, self._least, rules)
        for rule in rules:
            rest = model.of([other for other in model.rules if other is not rule])
            if (offer := rest.offer(rule)).worth > model.worth + tuning.REORDERING_NATS:
                model = rest.added(offer)
        return model.rules

    def _plain(self, rules: Sequence[Draft], price: float) -> tuple[Draft, ...] | None:
        """The segments that the real labels show, if each condition is far beyond chance and no other comes near.

        Classes that part cleanly have little noise to smooth, so there it is enough that the labels are fitted better.
        """
        space = self.search.space
        chance = math.log(space.offsets[-1]) + tuning.CHANCE_NATS
        lax, strict = (Ranker(self.search, max(price, factor * chance)) for factor in (1, tuning.PLAIN_MARGIN))

        def length(model: Segments) -> int:
            return sum(len(space.conditioned(rule.mask)) for rule in model.rules)

        def is_plain(model: Segments) -> bool:
            is_worse = smooth.worth - model.worth > max(price, tuning.LUCKY_NATS) * (length(smooth) - length(model) + 1)
            return not is_worse and length(strict.revised(model)) >= length(model)

        smooth = Segments(space, self.real(space), self._least, _moved(rules, space))
        model = lax.revised(smooth)
        if self.is_clean and (sharper := lax.fitted(model)).worth > smooth.worth:
            return sharper.rules
        if not model.rules and smooth.worth - model.worth < tuning.LUCKY_NATS * length(smooth):
            return ()
        if price < strict.price and not (model.rules and is_plain(model := lax.revised(model))):
            return None
        model = lax.fitted(model)
        return model.rules if price == strict.price or is_plain(model) else None

    def _rounded(self, model: Model, accepts: Callable[[Model], bool] = lambda trial: True) -> Model:
        search, weights = replace(self.search, space=self.by_row), self.by_row.weights
        slack = tuning.ROUNDING_NATS * float(weights @ weights / weights.sum())
        for rule in model.rules:
            if any(search.space.bins[a].coarse for a in search.space.conditioned(rule.mask)):
                rest = model.of([other for other in model.rules if other is not rule])
                sharper = refitted(search, rule, self.values, rest.gains(rest.offer(rule).aim)[0], slack)
                trial = model.of([sharper if other is rule else other for other in model.rules])
                model = trial if len(trial.rules) == len(model.rules) and accepts(trial) else model
        return model

    def scorecard(self) -> tuple[list[tuple[Draft, int]], float]:
        """The rules with their points, most first, and the rate at no points."""
        ranker, rates = self._ranker(tuning.SCORECARD_PRICE)
        # Halfway between the likelihood's own precisions and even ones, as ranking counts among safe rows too.
        precisions = rates.weights * np.sqrt(variance(rates.means) * rates.mean * (1 - rates.mean))
        model = ranker.fitted(Scorecard(link(rates.means), precisions, rates.weights, self._least))
        real, smoothed = self.real(self.by_row), self.smoothed(self.by_row)

        def near(sums: Sums, links: Array, rules: Sequence[Draft]) -> Scorecard:
            """Newton's step from these links."""
            means = mean_of(links.clip(-tuning.FURTHEST_LINK, tuning.FURTHEST_LINK))
            steps = (sums.means - means) / variance(means)
            return Scorecard(links + steps, sums.weights * variance(means), sums.weights, self._least, rules)

        rules = _moved(model.rules, self.by_row)
        links = Scorecard.links_of(model.weights, rules, len(real.weights))
        rules = self._rounded(near(real, links, rules)).rules
        events = real.weights.sum() * real.mean * (1 - real.mean)
        trust = tuning.TRUST * len(rules) / (tuning.TRUST * len(rules) + events)
        blend = Sums(real.weights, trust * smoothed.totals + (1 - trust) * real.totals)
        for _ in range(tuning.NEWTON_STEPS):
            model = near(blend, links, rules)
            links, rules = model.weights @ model.covers, model.rules
        points = np.rint(model.weights[1:] * DOUBLING / math.log(2))
        added, base = points @ model.covers[1:] * math.log(2) / DOUBLING, model.weights[0]
        for _ in range(tuning.NEWTON_STEPS):
            means = mean_of(base + added)
            base += np.clip((real.totals.sum() - real.weights @ means) / (real.weights @ variance(means) + 1), -1, 1)
        scored = [(rule, int(each)) for rule, each in zip(rules, points, strict=True) if each]
        return sorted(scored, key=lambda pair: -pair[1]), float(mean_of(base))


def _moved(rules: Sequence[Draft], space: Space) -> Sequence[Draft]:
    """Rules that were found on another space with the same bins."""
    return [rule._replace(cover=space.cover(rule.mask)) for rule in rules]
