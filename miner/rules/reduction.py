"""Value reduction, the search for one rule. It maximises the worth of the cover less a price for each comparison.

At each step it finds the best condition on each attribute, given the others: none, a test for missing, a range with
one end moved, or a set of the best values or of all but the worst. It makes the one change that gains most. A `Stage`
says what a cover is worth, and ends when no change gains or its steps are used up.

Each step counts two kinds of entries into one histogram over all bins: those that the rule covers, and those that
fail exactly one of its conditions. An attribute's bins then hold what the rule would cover with no condition on that
attribute, so the best condition on every attribute can be read off at once. See `miner.rules.space` for the layout.
"""

import math
from typing import NamedTuple

import numpy as np

from miner import tuning
from miner.kernels import Array, Arrays, Floats, inner, kernel
from miner.rules.bitsets import count_bits, lowest_bit

# Columns of the histogram: weight that speaks for and against the rule, and the table's rows in and not in its class.
FOR, AGAINST, SUPPORT, ERRORS = range(4)
_NO_SUMS: Floats = (0.0, 0.0, 0.0, 0.0)
# Sums of rows may be off by so much, and no gain can outweigh so high a price.
ROUNDING, _FORBIDDING = 1e-7, 1e12
# The edges of a bin say whether a range may start or end at it. A nominal value without any is never listed.
STARTS, ENDS = 1, 2
_ONE = np.uint64(1)
_DROP, _MISSING, _PRESENT, _UPWARD, _DOWNWARD, _IN, _NOT_IN = range(7)


class Stage(NamedTuple):
    """Without a `rate`, a cover is worth FOR - AGAINST, and a comparison costs `price` in the same unit.

    With one, it is worth its evidence in nats that more than that share is FOR: z |z| / 2 for the binomial z-score,
    damped by the prior. A `rising` rate is the rule's own share at each step, up to `rate`, so it grows ever purer.
    """

    price: float
    rate: float = 0.0
    rising: bool = False
    steps: int = tuning.MOST_STEPS
    guard: float = 0.0  # The price of each row by which the rule misses its least accuracy. Any enforces its strength.
    budget: float = math.inf  # Groups with more entries are sampled.
    most: float = math.inf  # The most rows that a guarded rule may cover.

    def guarded(self) -> list[Stage]:
        return [self._replace(guard=guard) for guard in tuning.GUARDS]


class Limits(NamedTuple):
    """What the user asks of every rule, and the constants of the same names in `miner.tuning`."""

    accuracy: float
    strength: float
    length: float
    negation: float
    prior: float
    member_cost: float = tuning.MEMBER_COST
    few_values: float = tuning.FEW_VALUES
    member_nats: float = tuning.MEMBER_NATS


class _Terms(NamedTuple):
    """What one step judges by. `scale` is 1 / (2 rate (1 - rate))."""

    price: float
    rate: float
    scale: float
    guard: float
    most: float
    limits: Limits


@kernel
def index_bins(codes: Array, offsets: Array, first: int, end: int, upto: Array) -> None:
    """Fill in `Space.upto` for the attributes first..end - 1."""
    for i in range(len(codes)):
        for t in codes[i, first:end]:
            upto[t, i >> 6] |= _ONE << np.uint64(i & 63)
    for a in range(first, end):
        for t in range(offsets[a] + 1, offsets[a + 1]):
            for w in range(upto.shape[1]):
                upto[t, w] |= upto[t - 1, w]


@inner
def _satisfying(upto: Array, mask: Array, lo: int, hi: int, out: Array) -> None:
    for w in range(len(out)):
        out[w] = 0
    for t in range(lo, hi):
        if mask[t] != (t + 1 < hi and mask[t + 1]):
            for w in range(len(out)):
                out[w] ^= upto[t, w]


@inner
def _member_cost(n_values: int, per_nat: float, limits: Limits) -> float:
    """Among many values some always fit by chance, so each costs more, in comparisons and in evidence."""
    cost = min(1.0, limits.member_cost * (max(n_values, limits.few_values) / limits.few_values) ** 0.5)
    return float(cost + limits.member_nats * (cost - limits.member_cost) * per_nat)


@inner
def _cost(mask: Array, lo: int, missing: int, ordered: bool, member: float) -> float:
    admitted = 0
    for t in range(lo, missing):
        admitted += mask[t]
    if mask[missing]:
        return 0.0 if admitted else 1.0
    if ordered:
        return 1.0 if mask[lo] or mask[missing - 1] else 2.0
    listed = missing - lo - admitted if mask[missing - 1] else admitted
    return 1.0 + member * max(listed - 1, 0)


@kernel
def cover_of(upto: Array, offsets: Array, mask: Array, cover: Array) -> None:
    """Narrow `cover` to the entries that satisfy the mask."""
    satisfying = np.zeros(len(cover), np.uint64)
    for a in range(len(offsets) - 1):
        if not (mask[offsets[a]] and mask[offsets[a + 1] - 1]):
            _satisfying(upto, mask, offsets[a], offsets[a + 1], satisfying)
            for w in range(len(cover)):
                cover[w] &= satisfying[w]


@inner
def _count(
    codes: Array, group: Array, weights: Array, factor: float, budget: float, sets: Array, costs: Array, out: Array
) -> None:
    """Add one group to one column of the histogram. sets[-2] fails a condition, sets[-1] two or more."""
    n_attributes, n_words = len(costs), len(group)
    covered = 0
    for w in range(n_words):
        covered += count_bits(group[w] & ~sets[-2, w])
    stride = int(covered / budget) + 1
    factor *= stride
    for w in range(covered % stride, n_words, stride):
        word = group[w] & ~sets[-2, w]
        while word:
            i = np.uint64(64 * w + lowest_bit(word))
            weight = weights[i] * factor
            for a in range(n_attributes):
                out[codes[i, a]] += weight
            word &= word - _ONE
    for a in range(n_attributes):
        if costs[a]:
            for w in range(covered % stride, n_words, stride):
                word = group[w] & ~sets[-1, w] & ~sets[a, w]
                while word:
                    i = np.uint64(64 * w + lowest_bit(word))
                    out[codes[i, a]] += weights[i] * factor
                    word &= word - _ONE


@inner
def _worth(sums: Floats, terms: _Terms) -> float:
    _, rate, scale, guard, most, limits = terms
    worth = sums[FOR] - sums[AGAINST]
    if rate:
        both = sums[FOR] + sums[AGAINST]
        excess = sums[FOR] - rate * both
        worth = scale * excess * abs(excess) / (both + limits.prior)
    if guard:
        rows = sums[SUPPORT] + sums[ERRORS]
        inaccurate, misfit = limits.accuracy * rows - sums[SUPPORT], max(limits.strength - rows, rows - most)
        worth -= guard * max(inaccurate - ROUNDING, 0.0) + _FORBIDDING * max(misfit - ROUNDING, 0.0)
    return worth


@inner
def _plus(sums: Floats, histogram: Array, t: int, sign: float) -> Floats:
    return (
        sums[0] + sign * histogram[0, t],
        sums[1] + sign * histogram[1, t],
        sums[2] + sign * histogram[2, t],
        sums[3] + sign * histogram[3, t],
    )


@inner
def _best_condition(
    histogram: Array,
    mask: Array,
    edges: Array,
    lo: int,
    missing: int,
    ordered: bool,
    room: float,
    member: float,
    terms: _Terms,
    order: Array,
    keys: Array,
) -> tuple[float, int, int, int]:
    """The best condition on one attribute: its worth less its price, its form, and two ends.

    The ends are of a run of bins, or for a set of values of a run in order[lo:], which this sorts best first.
    """
    price, rate, _, guard, _, limits = terms
    nothing = present = _NO_SUMS
    for t in range(lo, missing):
        present = _plus(present, histogram, t, 1.0)
    best = _worth(_plus(present, histogram, missing, 1.0), terms) + 2e-9, _DROP, lo, missing
    if room < 1:
        return best
    if histogram[FOR, missing] + histogram[AGAINST, missing] > 0:
        worth = _worth(_plus(nothing, histogram, missing, 1.0), terms) - price
        if worth > best[0]:
            best = worth, _MISSING, lo, lo
        worth = _worth(present, terms) - price
        if worth > best[0] and limits.negation:
            best = worth, _PRESENT, lo, missing
    if ordered:
        first, end = lo, missing
        if not mask[missing]:
            while not mask[first]:
                first += 1
            while not mask[end - 1]:
                end -= 1
        sums = nothing
        for t in range(first, missing):
            sums, length = _plus(sums, histogram, t, 1.0), (first > lo) + (t + 1 < missing)
            worth = _worth(sums, terms) - price * length
            if worth > best[0] and 0 < length <= room and edges[t] & ENDS:
                best = worth, _UPWARD, first, t + 1
        sums = nothing
        for t in range(end - 1, lo - 1, -1):
            sums, length = _plus(sums, histogram, t, 1.0), (t > lo) + (end < missing)
            worth = _worth(sums, terms) - price * length
            if worth > best[0] and 0 < length <= room and edges[t] & STARTS:
                best = worth, _DOWNWARD, t, end
        return best
    end, accuracy = lo, limits.accuracy
    for t in range(lo, missing - 1):
        if edges[t] and histogram[FOR, t] + histogram[AGAINST, t] + histogram[SUPPORT, t] + histogram[ERRORS, t] > 0:
            both = histogram[FOR, t] + histogram[AGAINST, t]
            key = (histogram[FOR, t] - rate * both) / (both + limits.prior) if rate else 2 * histogram[FOR, t] - both
            if guard and not rate:
                key += guard * min((1 - accuracy) * histogram[SUPPORT, t] - accuracy * histogram[ERRORS, t], 0.0)
            place = end
            while place > lo and keys[place - 1] < key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
            keys[place], order[place] = key, t
            end += 1
    sums = nothing
    for place in range(lo, end):
        sums = _plus(sums, histogram, order[place], 1.0)
        worth = _worth(sums, terms) - price * (1 + member * (place - lo))
        if worth > best[0] + 1e-9:
            best = worth, _IN, lo, place + 1
    sums = present
    for place in range(end - 1, lo - 1 if limits.negation else end, -1):
        sums = _plus(sums, histogram, order[place], -1.0)
        worth = _worth(sums, terms) - price * (1 + member * (end - 1 - place))
        if worth > best[0] + 1e-9:
            best = worth, _NOT_IN, place, end
    return best


@kernel
def improve(
    index: Arrays,
    gains: Arrays,
    of_class: Arrays,
    stages: Array,
    asked: Floats,
    allowed: Array,
    mask: Array,
    cover: Array,
) -> float:
    """Improve `mask` through the stages, write its cover, and return its cost in comparisons.

    The first arguments are `Space.index` and the arrays of `Gains`. `asked` is the `Limits`. `of_class` has the set
    of entries that truly have the rule's class, and each bin's edges. Only `allowed` attributes get new conditions.
    """
    (codes, offsets, ordered, upto, rows), (groups, weights, factors), (truth, edges) = index, gains, of_class
    limits = Limits(*asked)
    n_attributes, n_words = len(ordered), len(cover)
    sets = np.zeros((n_attributes + 2, n_words), np.uint64)
    histogram = np.zeros((4, len(mask)))
    order, keys, costs = np.zeros(len(mask), np.int64), np.zeros(len(mask)), np.zeros(n_attributes)
    for a in range(n_attributes):
        costs[a] = _cost(mask, offsets[a], offsets[a + 1] - 1, ordered[a], 0.0)
        if costs[a]:
            _satisfying(upto, mask, offsets[a], offsets[a + 1], sets[a])
    stage = steps = 0
    while True:
        for w in range(n_words):
            sets[-2, w], sets[-1, w] = ~upto[offsets[1] - 1, w], 0
        length = cost = 0.0
        price, rate, rising, most_steps, guard, budget, most_rows = stages[min(stage, len(stages) - 1)]
        per_nat = 1 / price if stage < len(stages) and rate else 0.0
        for a in range(n_attributes):
            if costs[a]:
                lo, missing = offsets[a], offsets[a + 1] - 1
                costs[a] = _cost(mask, lo, missing, ordered[a], _member_cost(missing - lo - 1, per_nat, limits))
                length, cost = length + (costs[a] if ordered[a] else 1), cost + costs[a]
                for w in range(n_words):
                    sets[-1, w] |= sets[-2, w] & ~sets[a, w]
                    sets[-2, w] |= ~sets[a, w]
        if stage == len(stages):
            for w in range(n_words):
                cover[w] = ~sets[-2, w]
            return cost

        for column in range(4):
            for t in range(len(mask)):
                histogram[column, t] = 0.0
        for k in range(len(factors)):
            column = FOR if factors[k] > 0 else AGAINST
            if factors[k]:
                _count(codes, groups[k], weights, abs(factors[k]), budget, sets, costs, histogram[column])
        if guard:
            for w in range(n_words):
                cover[w] = ~truth[w] & upto[offsets[1] - 1, w]
            _count(codes, truth, rows, 1.0, np.inf, sets, costs, histogram[SUPPORT])
            _count(codes, cover, rows, 1.0, np.inf, sets, costs, histogram[ERRORS])
        sums = _NO_SUMS
        for t in range(offsets[1]):
            sums = _plus(sums, histogram, t, 1.0 if mask[t] else 0.0)
        if rising:
            # The small terms keep the rate from 0 and 1.
            rate = min(rate, (sums[FOR] + 1e-3) / (sums[FOR] + sums[AGAINST] + 2e-3))
        terms = _Terms(price, rate, 0.5 / (rate * (1 - rate)), guard, most_rows, limits)
        worth_now = _worth(sums, terms)

        chosen, form, first, end, most = -1, 0, 0, 0, 1e-9 + 1e-12 * abs(worth_now)
        for a in range(n_attributes):
            if allowed[a] or costs[a]:
                room = limits.length - length + (costs[a] if ordered[a] else min(costs[a], 1.0))
                lo, missing = offsets[a], offsets[a + 1] - 1
                member = 0.0 if ordered[a] else _member_cost(missing - lo - 1, per_nat, limits)
                best = _best_condition(
                    histogram, mask, edges, lo, missing, ordered[a], room, member, terms, order, keys
                )
                gain = best[0] - worth_now + price * costs[a]
                if gain > most and (costs[a] or best[1] != _DROP):
                    chosen, form, first, end, most = a, best[1], best[2], best[3], gain
        steps += 1
        if chosen < 0 or steps >= most_steps:
            stage, steps = stage + 1, 0
        if chosen >= 0:
            lo, missing = offsets[chosen], offsets[chosen + 1] - 1
            for t in range(lo, missing):
                mask[t] = form == _NOT_IN
            for place in range(first, end):
                mask[order[place] if form >= _IN else place] = form != _NOT_IN
            mask[missing] = form <= _MISSING
            costs[chosen] = form != _DROP
            _satisfying(upto, mask, lo, missing + 1, sets[chosen])
