"""A target as sums, and the log-likelihood of giving entries a mean.

An entry has a *weight* and a *total*, which add up over entries and shards, and whose ratio is its mean. For two
classes they are its rows and its positive rows, for a number its rows and their sum, and for a time its exposure and
its events. At the mean m, its log-likelihood is

    total * link(m) - weight * cumulant(m)

so what a change of m gains is linear in the two sums. Segments and scorecards know a target only in this form.
"""

import math
from typing import NamedTuple

import numpy as np

from miner.kernels import Array, inner, kernel
from miner.rules.bitsets import lowest_bit

# A mean stays so far from 0 and 1, where its link is infinite.
_EDGE = 1e-7
_ONE = np.uint64(1)
BINOMIAL, _NORMAL, _POISSON = range(3)


class Sums(NamedTuple):
    """Those of two classes. A subclass has another distribution, which kernels know by its `family`."""

    weights: Array
    totals: Array

    @property
    def family(self) -> int:
        return BINOMIAL

    @property
    def means(self) -> Array:
        return np.asarray(self.totals / np.maximum(self.weights, 1e-12))

    @property
    def mean(self) -> float:
        return float(self.totals.sum() / self.weights.sum())

    def information(self) -> float:
        """The nats that knowing each entry's mean gains over knowing that of all."""
        return self.worth(self.link(self.means)) - _worth(self.weights.sum(), self.totals.sum(), self.family)

    def worth(self, links: Array) -> float:
        return float(self.totals @ links - self.weights @ self.cumulant(links))

    @staticmethod
    def link(means: Array) -> Array:
        """The scale on which effects add up."""
        means = np.clip(means, _EDGE, 1 - _EDGE)
        return np.asarray(np.log(means / (1 - means)))

    @staticmethod
    def mean_of(links: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(-links)))

    @staticmethod
    def cumulant(links: Array) -> Array:
        return np.asarray(np.logaddexp(0, links))

    @staticmethod
    def variance(means: Array | float, weights: Array | float = 1) -> Array:
        """How much a weight at this mean tells about its link."""
        return np.asarray(weights * means * (1 - means))

    @staticmethod
    def bounded(links: Array, most: float) -> Array:
        """Links, or steps of them, within what Newton's method can be trusted with."""
        return np.clip(links, -most, most)

    @staticmethod
    def ceiling(mean: float, times: float) -> float:
        """The most to aim at above a mean. Half the way to certainty leaves room for a rule that is not pure."""
        return min((1 + mean) / 2, mean * times)


class NumberSums(Sums):
    """Normal, with a variance of 1."""

    @property
    def family(self) -> int:
        return _NORMAL

    @staticmethod
    def link(means: Array) -> Array:
        return means

    @staticmethod
    def mean_of(links: Array) -> Array:
        return links

    @staticmethod
    def cumulant(links: Array) -> Array:
        return np.asarray(links * links / 2)

    @staticmethod
    def variance(means: Array | float, weights: Array | float = 1) -> Array:
        return np.asarray(weights * np.ones_like(means))

    @staticmethod
    def bounded(links: Array, most: float) -> Array:
        return links

    @staticmethod
    def ceiling(mean: float, times: float) -> float:
        return math.inf


class HazardSums(Sums):
    """Poisson."""

    @property
    def family(self) -> int:
        return _POISSON

    @staticmethod
    def link(means: Array) -> Array:
        return np.asarray(np.log(np.maximum(means, _EDGE)))

    @staticmethod
    def mean_of(links: Array) -> Array:
        return np.asarray(np.exp(links))

    @staticmethod
    def cumulant(links: Array) -> Array:
        return np.asarray(np.exp(links))

    @staticmethod
    def variance(means: Array | float, weights: Array | float = 1) -> Array:
        return np.asarray(weights * means)

    @staticmethod
    def ceiling(mean: float, times: float) -> float:
        return mean * times


@inner
def _terms(mean: float, family: int) -> tuple[float, float]:
    """The link and the cumulant."""
    if family == _NORMAL:
        return mean, mean * mean / 2
    if family == _POISSON:
        return math.log(max(mean, _EDGE)), mean
    mean = min(max(mean, _EDGE), 1 - _EDGE)
    return math.log(mean / (1 - mean)), -math.log(1 - mean)


@inner
def _worth(weight: float, total: float, family: int) -> float:
    linked, cumulant = _terms(total / weight, family)
    return total * linked - weight * cumulant


@inner
def _size(weight: float, total: float, family: int) -> float:
    """About how many rows have these sums. Those that soon have their event are hardly exposed."""
    return max(weight, total) if family == _POISSON else weight


@inner
def _pool(table: Array, least: float, pools: Array, family: int) -> int:
    """Pool neighbours until their means fall and each has the `least` size, and return how many pools there are.

    `table` has each segment's sums, and `pools` gets those of each pool, and its last segment.
    """
    n = 0
    for k in range(len(table)):
        weight, total, is_last = table[k, 0], table[k, 1], k == len(table) - 1
        while n and (
            _size(pools[n - 1, 0], pools[n - 1, 1], family) < least
            or pools[n - 1, 1] * weight <= total * pools[n - 1, 0]
            or (is_last and _size(weight, total, family) < least)
        ):
            n -= 1
            weight, total = weight + pools[n, 0], total + pools[n, 1]
        pools[n, 0], pools[n, 1], pools[n, 2] = weight, total, k
        n += 1
    return n


@kernel
def falling_means(table: Array, least: float, means: Array, family: int) -> float:
    """Write the likeliest means that never rise down a list of segments, and return their log-likelihood."""
    pools, first, worth = np.zeros((len(table), 3)), 0, 0.0
    for pool in range(_pool(table, least, pools, family)):
        worth += _worth(pools[pool, 0], pools[pool, 1], family)
        while first <= pools[pool, 2]:
            means[first] = pools[pool, 1] / pools[pool, 0]
            first += 1
    return worth


@kernel
def assign(covers: Array, weights: Array, totals: Array, segments: Array, table: Array) -> None:
    """Write each entry's segment, which is the first of `covers` to have it, and each segment's sums."""
    for w in range(covers.shape[1]):
        taken = np.uint64(0)
        for k in range(len(covers)):
            word, weight, total = covers[k, w] & ~taken, 0.0, 0.0
            taken |= word
            while word:
                i = np.uint64(64 * w + lowest_bit(word))
                segments[i], weight, total = k, weight + weights[i], total + totals[i]
                word &= word - _ONE
            table[k, 0] += weight
            table[k, 1] += total


@kernel
def best_rank(
    cover: Array, segments: Array, weights: Array, totals: Array, table: Array, least: float, means: Array, family: int
) -> tuple[float, int, float]:
    """The best that a further segment does: the list's log-likelihood, the segment's rank and its mean.

    `means` gets those of the other segments, each without the entries that it would give up.
    """
    n, met = len(table), np.zeros((len(table), 2))
    for w in range(len(cover)):
        word = cover[w]
        while word:
            i = np.uint64(64 * w + lowest_bit(word))
            met[segments[i], 0] += weights[i]
            met[segments[i], 1] += totals[i]
            word &= word - _ONE
    trial, pools, best = np.zeros((n + 1, 2)), np.zeros((n + 1, 3)), (-np.inf, 0, 0.0)
    for k in range(n):
        trial[k, 0], trial[k, 1] = table[k, 0], table[k, 1]
    for rank in range(n - 1, -1, -1):
        left = table[rank, 0] - met[rank, 0], table[rank, 1] - met[rank, 1]
        is_left = _size(left[0], left[1], family) > least / 2
        means[rank] = left[1] / left[0] if is_left else table[rank, 1] / max(table[rank, 0], 1e-12)
        for column in range(2):
            trial[rank, column], trial[rank + 1, column] = trial[rank + 1, column] + met[rank, column], left[column]
        worth = 0.0
        for pool in range(_pool(trial, least, pools, family)):
            worth += _worth(pools[pool, 0], pools[pool, 1], family)
        if worth > best[0] + 1e-9 and _size(trial[rank, 0], trial[rank, 1], family) > least / 2:
            best = worth, rank, trial[rank, 1] / trial[rank, 0]
    return best


@kernel
def moving_gains(
    segments: Array,
    weights: Array,
    totals: Array,
    means: Array,
    rank: int,
    mean: float,
    groups: Array,
    gains: Array,
    family: int,
) -> float:
    """Write the `Gains` of moving entries from the segments at `rank` and below to a new `mean`. Return their sum."""
    steps, (linked, cumulant), whole = np.zeros((len(means), 2)), _terms(mean, family), 0.0
    for k in range(rank, len(means)):
        before = _terms(means[k], family)
        steps[k, 0], steps[k, 1] = linked - before[0], cumulant - before[1]
    for w in range(groups.shape[1]):
        better = worse = np.uint64(0)
        for bit in range(min(64, len(segments) - 64 * w)):
            i = np.uint64(64 * w + bit)
            gain = totals[i] * steps[segments[i], 0] - weights[i] * steps[segments[i], 1]
            better |= np.uint64(gain > 0) << np.uint64(bit)
            worse |= np.uint64(gain < 0) << np.uint64(bit)
            gains[i] = abs(gain)
            whole += abs(gain)
        groups[0, w], groups[1, w] = better, worse
    return whole
