"""Segments: a list of rules whose means fall. An entry belongs to the first rule that covers it, or to the rest."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.likelihood import Sums, assign, best_rank, falling_means, moving_gains
from miner.rules.ranking import Offer
from miner.rules.search import Draft, Gains
from miner.rules.space import Space


class Aim(NamedTuple):
    """A segment at this `rank` and with this `mean`, which takes entries from segments that keep their `means`."""

    rank: int
    mean: float
    means: Array


class Segments:
    """`of_entry` has each entry's segment, and `table` each segment's sums. One under the `least` weight is pooled."""

    def __init__(self, space: Space, sums: Sums, least: float, rules: Sequence[Draft] = ()) -> None:
        self.space, self.sums, self.least, self.rules = space, sums, least, tuple(rules)
        n = len(rules) + 1
        self.of_entry, self.table, self.means = np.empty(len(sums.weights), np.uint16), np.zeros((n, 2)), np.empty(n)
        assign(np.array([*(rule.cover for rule in rules), space.everything]), *sums, self.of_entry, self.table)
        self.worth = falling_means(self.table, least, self.means, sums.family)

    def of(self, rules: Sequence[Draft]) -> Self:
        return type(self)(self.space, self.sums, self.least, rules)

    def aims(self) -> list[Aim]:
        """Between each two segments, and above the first."""
        means = self.means
        aims = [Aim(rank, (means[rank - 1] + means[rank]) / 2, means) for rank in range(1, len(means))]
        weights, totals = (each[self.of_entry == 0] for each in self.sums)
        above = totals > means[0] * weights
        highest = totals @ above / (weights @ above) if above.any() else means[0]
        return [*aims, Aim(0, min(highest, self.sums.ceiling(means[0], tuning.TOP_AIM)), means)]

    def lowers(self, aim: Aim) -> bool:
        return False

    def gains(self, aim: Aim) -> tuple[Gains, float]:
        gains = Gains(np.empty((2, len(self.space.everything)), np.uint64), np.empty(len(self.of_entry)))
        sums, family = self.sums, self.sums.family
        whole = moving_gains(self.of_entry, *sums, aim.means, aim.rank, aim.mean, gains.groups, gains.weights, family)
        return gains, whole / self.table[:, 0].sum()

    def offer(self, rule: Draft) -> Offer:
        means, family = np.empty(len(self.means)), self.sums.family
        worth, rank, mean = best_rank(rule.cover, self.of_entry, *self.sums, self.table, self.least, means, family)
        return Offer(worth, rule, Aim(rank, mean, means))

    def added(self, offer: Offer) -> Self:
        return self.of([*self.rules[: offer.aim.rank], offer.rule, *self.rules[offer.aim.rank :]])
