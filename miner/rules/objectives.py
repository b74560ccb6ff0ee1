"""What the searches minimise. An objective holds how a model does on each entry, and says what a further rule gains.

To the search for one rule it gives only `Gains`. Row weights and costs reach it in the weights of its space.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from miner import tuning
from miner.kernels import Array, Arrays, Floats, floats, kernel
from miner.rules.bitsets import lowest_bit
from miner.rules.search import Draft, Gains, Search
from miner.rules.space import Space

_DRAW = floats(tuning.DRAWN_SHARE, tuning.HEAVY_ROWS, tuning.RESIDUAL_FLOOR, tuning.DRAWN_DISCOUNT)


def weigh_by_costs(search: Search, by_row: Space, costs: Array) -> tuple[Search, Space]:
    """The search and the space of rows, with each class's rows weighing its cost.

    A few dear rows are no more evidence than a few rows, so the weights add up to Kish's effective sample size.
    """
    plain, dear = by_row.weights, by_row.weights * costs[by_row.labels]
    scale = (dear.sum() / (dear * dear).sum()) / (plain.sum() / (plain * plain).sum())
    # However few the dear rows, a large table stays just above a tiny one, which is described row by row.
    scale = max(scale, min(tuning.TINY_TABLE * 1.001, plain.sum()) / dear.sum())
    space, by_row = (s.relabelled(s.labels, s.weights * costs[s.labels] * scale) for s in (search.space, by_row))
    return replace(search, space=space, costs=costs), by_row


class GroupWeights(NamedTuple):
    """How much each group of entries that a rule meets in its place speaks for it. The defaults count errors."""

    fixed: float = 1  # Of its class, and wrong without it.
    broken: float = -1  # Of other classes, and right without it.
    lost: float = 0  # Of other classes, and wrong anyway.
    taken: float = 0  # Of other classes, and decided by an earlier rule.
    spare: float = 0  # Of its class, and right anyway or decided by an earlier rule.


class Place(NamedTuple):
    """A rank in a list, for a rule of class `label`. `groups` has a set of entries for each of `GroupWeights`."""

    space: Space
    label: int
    groups: Array

    @property
    def fixable(self) -> Array:
        return np.asarray(self.groups[0])

    def gain(self, cover: Array) -> float:
        """The errors that a rule removes here."""
        return self.space.weight(cover & self.groups[0]) - self.space.weight(cover & self.groups[1])

    def gains(self, factors: GroupWeights) -> Gains:
        return Gains(self.groups, self.space.weights, factors)


class Errors(NamedTuple):
    """The objective of a first-match list: the weight of the entries that it does not get `right`."""

    space: Space
    right: Array

    @classmethod
    def of(cls, space: Space, default: int, rules: Sequence[Draft] = ()) -> Errors:
        return reduce(Errors.under, reversed(rules), Errors(space, space.members[default]))

    def under(self, rule: Draft) -> Errors:
        """The errors once `rule` is put above the list."""
        return Errors(self.space, self.right ^ (rule.cover & (self.right ^ self.space.members[rule.label])))

    def loss(self) -> float:
        return self.space.weight(self.space.everything & ~self.right)

    def place(self, label: int, taken: Array) -> Place:
        """The place above the list, where earlier rules have `taken` some entries."""
        own, right = self.space.members[label], self.right
        others, settled = self.space.everything ^ own, taken | right
        groups = own & ~settled, others & right & ~taken, others & ~settled, others & taken, own & settled
        return Place(self.space, label, np.array(groups))


@kernel
def gains_by_rank(covers: Array, decisions: Array, cover: Array, label: int, labels: Array, weights: Array) -> Array:
    """`Place.gain` of one rule at every rank of a list. The last of `covers` is the default's."""
    gains = np.zeros(len(covers))
    for w in range(len(cover)):
        left = cover[w]
        for rank in range(len(covers)):
            word = left & covers[rank, w]
            left &= ~word
            while word and decisions[rank] != label:
                i = 64 * w + lowest_bit(word)
                gains[rank] += weights[i] * (int(labels[i] == label) - int(labels[i] == decisions[rank]))
                word &= word - np.uint64(1)
            if not left:
                break
    for rank in range(len(gains) - 2, -1, -1):
        gains[rank] += gains[rank + 1]
    return gains


class LogLoss:
    """The objective of a vote: the weighted sum of -log p, where p is the chance that it gives an entry's class.

    `base` is each class's log-odds without rules, and `residual_of` its whole residual when it was last drawn.
    """

    def __init__(self, space: Space, base: Array | None = None) -> None:
        weights, n = space.class_weights(space.everything), len(space.codes)
        damped = weights + tuning.BASE_PRIOR
        self.space, self.base = space, np.log(damped / damped.sum()) if base is None else base
        self.odds, self.totals = np.repeat(np.exp(self.base)[:, None], n, axis=1), np.ones(n)
        self.residual_of = weights * (1 - np.exp(self.base)) * 2
        self._fits = [(odds, self.totals, space.labels, space.weights) for odds in self.odds]

    def add(self, rule: Draft, weight: float) -> None:
        _scale(rule.cover, self.odds[rule.label], self.totals, math.exp(weight))

    def probabilities(self) -> Array:
        """[classes, entries]"""
        return np.asarray(self.odds / self.odds.sum(axis=0))

    def gains(self, label: int, uniforms: Array) -> Gains:
        """The residuals |y - p| of some entries, drawn by `uniforms`: those of the class for, and others against."""
        drawn = Gains(np.empty((2, len(self.space.everything)), np.uint64), np.empty(len(self.totals)))
        self.residual_of[label] = _draw_residuals(
            self._fits[label], label, uniforms, _DRAW, drawn.groups, drawn.weights
        )
        return drawn

    def step(self, rule: Draft, drawn: Gains) -> float:
        """Newton's step for the weight of a rule that was found on `drawn`."""
        gradient, curvature = _slopes(self._fits[rule.label], rule.label, rule.cover, drawn.groups, _DRAW)
        return gradient / (curvature + tuning.RIDGE)


@kernel
def _draw_residuals(fit: Arrays, label: int, uniforms: Array, tuned: Floats, groups: Array, residuals: Array) -> float:
    """Small residuals are drawn less often and raised to a floor, which leaves their expected sum as it is."""
    (odds, totals, labels, weights), (share, heavy, floor, _) = fit, tuned
    whole = 0.0
    for w in range(groups.shape[1]):
        inside = drawn = np.uint64(0)
        for i in range(64 * w, min(64 * w + 64, len(odds))):
            residual = abs((labels[i] == label) - odds[i] / totals[i]) * weights[i]
            whole += residual
            is_heavy = weights[i] > heavy
            residuals[i] = share * residual if is_heavy else max(residual, floor)
            drawn |= np.uint64(is_heavy or uniforms[i] * residuals[i] < share * residual) << np.uint64(i & 63)
            inside |= np.uint64(labels[i] == label) << np.uint64(i & 63)
        groups[0, w], groups[1, w] = drawn & inside, drawn & ~inside
    return whole


@kernel
def _slopes(fit: Arrays, label: int, cover: Array, groups: Array, tuned: Floats) -> tuple[float, float]:
    """The weighted sums of y - p and of p (1 - p) over a cover, in which drawn entries are discounted."""
    (odds, totals, labels, weights), (share, heavy, _, discount) = fit, tuned
    gradient = curvature = 0.0
    for w in range(len(cover)):
        word, drawn = cover[w], groups[0, w] | groups[1, w]
        while word:
            bit = lowest_bit(word)
            i = 64 * w + bit
            part = share if weights[i] > heavy else float(drawn >> np.uint64(bit) & np.uint64(1))
            p, weight = odds[i] / totals[i], weights[i] * (1 - part * discount)
            gradient += ((labels[i] == label) - p) * weight
            curvature += p * (1 - p) * weight
            word &= word - np.uint64(1)
    return gradient, curvature


@kernel
def _scale(cover: Array, odds: Array, totals: Array, factor: float) -> None:
    for w in range(len(cover)):
        word = cover[w]
        while word:
            i = 64 * w + lowest_bit(word)
            totals[i] += odds[i] * (factor - 1)
            odds[i] *= factor
            word &= word - np.uint64(1)
