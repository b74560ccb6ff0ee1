"""Refitting thresholds on the raw values, each within the two bins that its cut parts."""

import numpy as np

from miner.decimals import threshold
from miner.kernels import Array
from miner.rules.bitsets import pack, unpack
from miner.rules.search import Draft, Search
from miner.rules.selection import BROKEN, FIXED, RuleList
from miner.rules.wording import cut_indexes

# Among this many contested values, a row or two either way is chance, and a rounder threshold reads better.
_CROWDED = 100


def refit(rules: RuleList, values: Array, least_gain: float) -> None:
    """Move each threshold to where it removes `least_gain` more errors, or else to the middle of its widest gap.

    The list's space has an entry for each sampled row, and `values` holds those rows as [attributes, rows].
    """
    rules.rules = [
        refitted(rules.search, rule, groups[FIXED] | groups[BROKEN], values, least_gain)
        for rule, groups in rules.places()
    ][::-1]


def refitted(
    search: Search, rule: Draft, at_stake: Array, values: Array, least_gain: float, odds: float = 1.0
) -> Draft:
    """One rule, refitted on the entries `at_stake`, where an entry of another class counts `odds` against it."""
    space = search.space
    moved: dict[tuple[int, int], float] = {}
    loose, exact = rule.mask, space.everything
    for a in space.conditioned(rule.mask).tolist():
        bins, span = space.bins[a], space.span(a)
        admitted = rule.mask[span]
        if not bins.coarse or admitted[-1] or admitted[:-1].all():
            continue
        contested = space.cover(space.without(rule.mask, a)) & at_stake
        lowest = -np.inf
        for sign, index in zip((-1, 1), cut_indexes(admitted), strict=True):
            if index is None:
                continue
            t = span.start + index
            window = space.upto[t + 1] & ~space.upto[t - 1] if index else space.upto[t + 1]
            rows = np.flatnonzero(unpack(contested & window, len(space.codes)))
            gains = space.weights[rows] * np.where(space.labels[rows] == rule.label, sign, -sign * odds)
            ends = (
                max(lowest, bins.cuts[index - 1] if index else -np.inf),
                bins.cuts[index + 1] if index + 1 < len(bins.cuts) else np.inf,
            )
            gap = _best_gap(values[a, rows], gains, bins.cuts[index], ends, least_gain)
            at = threshold(*gap, bins.attribute.type, bins.whole) if gap else bins.cuts[index]
            lowest = moved[a, index] = at
            held = float(np.float32(at)) if bins.attribute.type == "float" else at
            exact = exact & pack(values[a] < held if sign > 0 else values[a] >= held)
        loose = space.without(loose, a)
    new = rule._replace(cover=space.cover(loose) & exact, moved=moved)
    return new if search.admits(new) else rule


def _best_gap(
    values: Array, gains: Array, cut: float, ends: tuple[float, float], least_gain: float
) -> tuple[float, float] | None:
    """The gap around the best threshold between the `ends`, where each value below a threshold brings its gain.

    None if no value bounds the gap on some side, so that the cut is as good a guess as any.
    """
    inside = values >= ends[0]
    distinct, inverse = np.unique(values[inside], return_inverse=True)
    totals = np.concatenate([[0.0], np.cumsum(np.bincount(inverse, gains[inside], len(distinct)))])
    now, best = int(np.searchsorted(distinct, cut)), int(totals.argmax())
    first = last = best = best if totals[best] >= totals[now] + least_gain else now
    slack = 2.01 * np.abs(gains).mean() if len(distinct) >= _CROWDED else 0.0
    while first and abs(totals[first - 1] - totals[best]) < slack:
        first -= 1
    while last < len(distinct) and abs(totals[last + 1] - totals[best]) < slack:
        last += 1
    below = distinct[first - 1] if first else ends[0]
    above = distinct[last] if last < len(distinct) else ends[1]
    is_bounded = best != now or (np.isfinite(below) and np.isfinite(above))
    return (float(below), float(above)) if below < above and is_bounded else None
