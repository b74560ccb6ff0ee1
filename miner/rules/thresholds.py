"""Refitting a list's thresholds on the raw values, each within the two bins that its cut parts."""

import numpy as np

from miner.decimals import threshold
from miner.kernels import Array
from miner.rules.selection import RuleList
from miner.rules.space import Space
from miner.rules.wording import cut_indexes

Moved = dict[tuple[int, int], float]


def refit(rules: RuleList, rows: Space, values: list[Array], least_gain: float) -> list[Moved]:
    """For each rule, the thresholds that do better than its cuts, or as well with fewer digits.

    `rows` has an entry for each sampled row, whose raw `values` are given by attribute.
    """
    space = rows
    covers = [space.cover(rule.mask) for rule in rules.rules]
    taken = [np.zeros_like(space.everything)]
    for cover in covers:
        taken.append(taken[-1] | cover)
    right, moves = space.members[rules.default], []
    for rule, cover, above in zip(rules.rules[::-1], covers[::-1], taken[-2::-1], strict=True):
        own = space.members[rule.label]
        contested = (own ^ right) & ~above
        moved: Moved = {}
        for a in space.conditioned(rule.mask).tolist():
            bins, span = space.bins[a], space.span(a)
            if not bins.coarse or rule.mask[span][-1]:
                continue
            near = space.cover(space.without(rule.mask, a)) & contested
            ends = cut_indexes(rule.mask[span])
            for sign, index in zip((-1, 1), ends, strict=True):
                if index is None:
                    continue
                t = span.start + index
                window = space.upto[t + 1] & ~space.upto[t - 1] if index else space.upto[t + 1]
                members = np.flatnonzero(np.unpackbits((near & window).view(np.uint8), bitorder="little").view(bool))
                gains = space.weights[members] * np.where(space.labels[members] == rule.label, sign, -sign)
                lowest = bins.gaps[index - 1, 1] if index else -np.inf
                highest = bins.gaps[index + 1, 0] if index + 1 < len(bins.gaps) else np.inf
                if sign > 0 and (a, ends[0]) in moved:
                    lowest = max(lowest, moved[a, ends[0]])
                gap = _best_gap(values[a][members], gains, bins.gaps[index], lowest, highest, least_gain)
                if gap:
                    moved[a, index] = threshold(*gap, bins.attribute.type, bins.whole)
        moves.append(moved)
        right = right ^ (cover & (right ^ own))
    return moves[::-1]


def _best_gap(
    values: Array, gains: Array, gap: Array, lowest: float, highest: float, least_gain: float
) -> tuple[float, float] | None:
    """The widest gap around the best threshold, where each value below the threshold brings its gain."""
    values, gains = values[values >= lowest], gains[values >= lowest]
    distinct, inverse = np.unique(values, return_inverse=True)
    totals = np.concatenate([[0.0], np.cumsum(np.bincount(inverse, gains, len(distinct)))])
    now = int(np.searchsorted(distinct, gap[1]))
    best = int(totals.argmax())
    if totals[best] < totals[now] + least_gain:
        best = now
    # Among many noisy rows, a row or two either way is chance, and a rounder number reads better.
    slack = 2.01 * np.abs(gains).mean() if len(distinct) >= 100 else 0.0
    first = last = best
    while first and totals[best] - slack < totals[first - 1] <= totals[best] + slack:
        first -= 1
    while last < len(distinct) and totals[best] - slack < totals[last + 1] <= totals[best] + slack:
        last += 1
    below = distinct[first - 1] if first else lowest if np.isfinite(lowest) else gap[0]
    above = distinct[last] if last < len(distinct) else highest if np.isfinite(highest) else gap[1]
    return (float(below), float(above)) if below < above else None
