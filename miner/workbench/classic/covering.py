"""Few rules that cover a concept: chosen from all the minimal ones, or grown by Grzymala-Busse's LEM2."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from miner.granules.blocks import as_written
from miner.kernels import Array, inner, kernel
from miner.rules.bitsets import count_bits, unpack
from miner.workbench.classic.index import Complex, Concept, Index
from miner.workbench.classic.minimal import Limits

Premise = TypeVar("Premise")


def greedy_cover(index: Index, concept: Concept, offered: Sequence[Complex]) -> list[Complex]:
    """Rules from `offered`, each of which covers most rows of the goal that are left, the earlier on a tie."""
    heap = [(-gain, i) for i, gain in enumerate(index.count_each(offered, concept)[2].tolist())]
    heapq.heapify(heap)
    left, chosen = concept.goal.copy(), []
    # Gains only fall, so a rule whose fresh gain still leads the heap is the best.
    while heap and left.any():
        known, i = heapq.heappop(heap)
        cover = index.cover(offered[i]) & left
        gain = int(index.rows(cover))
        if gain == -known:
            chosen.append(offered[i])
            left ^= cover
        elif gain:
            heapq.heappush(heap, (-gain, i))
    return chosen


def lem2(index: Index, concept: Concept, limits: Limits, given: Sequence[Complex] = ()) -> Iterator[Complex]:
    """Rules for what the `given` ones leave of the goal, one after another, until nothing is left."""
    left = concept.goal.copy()
    for rule in given:
        left &= ~index.cover(rule)
    # A tie goes to the pair of fewest rows and then to the first, which this order meets last.
    order = np.argsort(index.pair_rows, kind="stable")[::-1].copy()
    bounds, pairs = index.pair_rows.copy(), np.empty(len(order), np.int64)
    beta = as_written(limits.beta)
    while left.any():
        size = _grow(
            concept.bits,
            index.word_rows,
            index.everything,
            concept.good,
            left,
            order,
            bounds,
            *beta.as_integer_ratio(),
            pairs,
        )
        rule = tuple(sorted(pairs[:size].tolist()))
        left &= ~index.cover(rule)
        yield rule


def without_redundant(rules: Sequence[Premise], cover_of: Callable[[Premise], Array], goal: Array) -> list[Premise]:
    """Drop, in order, each rule whose part of the goal the others cover."""

    def covered(rule: Premise) -> tuple[Array, Array]:
        cover = cover_of(rule) & goal
        words = np.flatnonzero(cover)
        return words, unpack(cover[words], 64 * len(words)).reshape(-1, 64)

    times, kept = np.zeros((len(goal), 64), np.int32), []
    for words, cells in map(covered, rules):
        times[words] += cells
    for rule, (words, cells) in zip(rules, map(covered, rules), strict=True):
        if (cells & (times[words] == 1)).any():
            kept.append(rule)
        else:
            times[words] -= cells
    return kept


@inner
def _holds(
    bits: Array, word_rows: Array, everything: Array, good: Array, pairs: Array, skipped: int, errors: int, rows: int
) -> bool:
    """Whether the pairs, but for the one at `skipped`, make at most so many `errors` in so many `rows`."""
    excess = 0
    for w in range(len(word_rows)):
        word = everything[w]
        for j in range(len(pairs)):
            if j != skipped:
                word &= bits[pairs[j], w]
        excess += word_rows[w] * (count_bits(word & ~good[w]) * rows - count_bits(word) * errors)
    return excess <= 0


@kernel
def _grow(
    bits: Array,
    word_rows: Array,
    everything: Array,
    good: Array,
    left: Array,
    order: Array,
    first_bounds: Array,
    errors: int,
    rows: int,
    pairs: Array,
) -> int:
    """Write one rule into `pairs`, and return its size: take the pair that keeps most of `left` until the rule holds,
    then drop the pairs that it does not need.

    What a pair keeps only falls, so the last count bounds the next. `first_bounds` holds them for the first step.
    """
    goal, words, bounds = left.copy(), np.flatnonzero(left), first_bounds
    size = 0
    while not _holds(bits, word_rows, everything, good, pairs[:size], -1, errors, rows):
        best, most = 0, 1
        for pair in order:
            if bounds[pair] >= most:
                kept = 0
                for w in words:
                    kept += word_rows[w] * count_bits(goal[w] & bits[pair, w])
                bounds[pair] = kept
                if kept >= most:
                    best, most = pair, kept
        bounds = bounds.copy()
        pairs[size], bounds[best] = best, 0
        size += 1
        n_words = 0
        for w in words:
            goal[w] &= bits[best, w]
            words[n_words] = w
            n_words += goal[w] != 0
        words = words[:n_words]
    j = 0
    while j < size:
        if _holds(bits, word_rows, everything, good, pairs[:size], j, errors, rows):
            size -= 1
            for k in range(j, size):
                pairs[k] = pairs[k + 1]
            # Where errors are admissible, a pair that was needed may no longer be.
            j = 0 if errors else j
        else:
            j += 1
    return size
