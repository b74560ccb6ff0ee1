"""A scorecard: rules whose positive weights add up to an entry's link. For a number, some may count against it.

Near the entries' own means the log-likelihood is a weighted sum of squares, so weights are fitted by least squares.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.bitsets import pack, unpack
from miner.rules.likelihood import Sums
from miner.rules.ranking import Offer
from miner.rules.search import Draft, Gains


class Aim(NamedTuple):
    """A rule of this `weight`, beside a base and other rules with these `weights`. With a `sign` of -1 it lowers."""

    weight: float
    weights: Array
    sign: int = 1


class Terms(NamedTuple):
    """A rule must cover the `least` size, and the `ridge` shrinks it. With the label `lowering`, it subtracts."""

    least: float
    ridge: float = tuning.SCORECARD_RIDGE
    lowering: int | None = None


class Scorecard:
    """Fits `links`, each as far as its `precisions` say. The entries have `sizes`.

    `weights` has the base's and then each rule's. A rule whose weight falls to zero is dropped.
    If the links are one Newton step towards some `sums`, rules are sought on those: a step blurs sharp effects.
    """

    def __init__(
        self,
        links: Array,
        precisions: Array,
        sizes: Array,
        terms: Terms,
        rules: Sequence[Draft] = (),
        sums: Sums | None = None,
    ) -> None:
        self.links, self.precisions, self.rules = links, precisions, tuple(rules)
        self.sizes, self.terms, self.sums = sizes, terms, sums
        while True:
            self.covers = covers_of(self.rules, len(links), terms.lowering)
            self.weighed = self.covers * precisions
            ridge = np.diag([0, *[terms.ridge] * len(self.rules)])
            self.inverse = np.linalg.inv(self.weighed @ self.covers.T + ridge)
            self.weights = self.inverse @ (pulls := self.weighed @ links)
            if not self.rules or self.weights[1:].min() > 0:
                break
            worst = self.rules[self.weights[1:].argmin()]
            self.rules = tuple(rule for rule in self.rules if rule is not worst)
        self.worth = float(self.weights @ pulls) / 2
        self.residuals = (links - self.weights @ self.covers) * precisions

    def of(self, rules: Sequence[Draft]) -> Self:
        return type(self)(self.links, self.precisions, self.sizes, self.terms, rules, self.sums)

    def aims(self) -> list[Aim]:
        """Rules of several sizes. The wider one is, the less it weighs and the more it lowers the base."""
        spread = np.sqrt((self.residuals**2 / self.precisions).sum() / self.precisions.sum())
        aims = []
        for sign, (share, size) in product([1] if self.terms.lowering is None else [-1, 1], tuning.SCORECARD_AIMS):
            weights = self.weights.copy()
            weights[0] -= sign * share * size * spread
            aims.append(Aim(size * spread, weights, sign))
        return aims

    def lowers(self, aim: Aim) -> bool:
        return aim.sign < 0

    def gains(self, aim: Aim) -> tuple[Gains, float]:
        step, links = aim.sign * aim.weight, aim.weights @ self.covers
        if sums := self.sums:
            gains = sums.totals * step - sums.weights * (sums.cumulant(links + step) - sums.cumulant(links))
        else:
            gains = (self.links - links - step / 2) * (step * self.precisions)
        sizes = np.abs(gains)
        return Gains(np.array([pack(gains > 0), pack(gains < 0)]), sizes), float(sizes.mean())

    def offer(self, rule: Draft) -> Offer:
        cover = unpack(rule.cover, len(self.links)).astype(float)
        sign = -1 if rule.label == self.terms.lowering else 1
        shared = sign * (self.weighed @ cover)
        explained, pull = self.inverse @ shared, sign * (self.residuals @ cover)
        weight = pull / (sign * shared[0] - shared @ explained + self.terms.ridge)
        gain = weight * pull / 2 if weight > 0 and self.sizes @ cover >= self.terms.least else -np.inf
        return Offer(self.worth + gain, rule, Aim(weight, self.weights - weight * explained, sign))

    def added(self, offer: Offer) -> Self:
        return self.of([*self.rules, offer.rule])

    def pruned(self, price: float) -> Self:
        """Without the rules that do not earn this price for each comparison. One that was given stays."""
        model = self
        while model.rules:
            worths = model.weights[1:] ** 2 / (2 * model.inverse.diagonal()[1:])
            profits = worths - [-np.inf if rule.known else price * rule.cost for rule in model.rules]
            if profits.min() >= 0:
                break
            model = model.of([rule for i, rule in enumerate(model.rules) if i != profits.argmin()])
        return model


def covers_of(rules: Sequence[Draft], n_entries: int, lowering: int | None = None) -> Array:
    """[1 + rules, entries], of which the base covers all. A rule that lowers has -1 where it covers."""
    covers = np.array([np.ones(n_entries, bool), *(unpack(rule.cover, n_entries) for rule in rules)], np.float64)
    covers[[place for place, rule in enumerate(rules, 1) if rule.label == lowering]] *= -1
    return covers
