"""What the searches for a number and for a time share. Each of `miner.targets` has a `NumericRisk`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.bitsets import pack, unpack
from miner.rules.likelihood import Sums
from miner.rules.risk import Risk
from miner.rules.search import Draft, Gains
from miner.rules.space import Space
from miner.rules.vote import Vote, boost

# On noise, the best rule gains up to so much more than chance, and each condition that was chosen about so much.
_DOUBT_NATS, _CHOSEN_NATS = 1, 4


class Tuned(NamedTuple):
    """`search` has a price and the vote's rounds: for segments, and for a scorecard. `miner.tuning` tells the rest."""

    search: tuple[tuple[float, int], tuple[float, int]]
    least_nats: float
    step: float
    deeper: int


class Deviance:
    """The objective of a vote on sums. Rules with the label 1 raise an entry's link, and those with 0 lower it.

    If the sums depend on the links, `refit` gives them anew.
    """

    def __init__(self, sums: Sums, refit: Callable[[Array], Sums] | None = None) -> None:
        self.sums, self.refit, self.n_added, self.residual_of = sums, refit, 0, np.ones(2)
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
        if self.refit and not self.n_added % tuning.BASELINE_ROUNDS:
            self.sums = self.refit(self.links)
        self._refresh()


@dataclass(frozen=True)
class NumericRisk(Risk):
    """`search` is on rows too, as no two have the same outcome."""

    tuned: ClassVar[Tuned]

    @property
    def _price_and_rounds(self) -> tuple[float, int]:
        return self.tuned.search[self.search.options.preset == "scorecard"]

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
        doublings = math.log2(max(self._evidence, 1) / self.tuned.deeper)
        steps = round(min(max(doublings, 1), tuning.VOTE_STEPS))
        search = replace(self.search, space=self._voters)
        return boost(search, self._price_and_rounds[1], self.tuned.step, steps, limited=False, loss=self._loss())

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
        return math.hypot(self._price_and_rounds[0] * max(self._rates.information(), 0), self.tuned.least_nats)
