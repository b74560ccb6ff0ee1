"""Refitting thresholds on the raw values, each within the two bins that its cut parts."""

import numpy as np

from miner import tuning
from miner.cuts.discretise import Bins
from miner.kernels import Array, each
from miner.rules.bitsets import contains, pack, unpack
from miner.rules.objectives import GroupWeights
from miner.rules.search import Draft, Gains, Search
from miner.rules.selection import RuleList
from miner.rules.space import Space
from miner.rules.wording import cut_indexes
from miner.tables.thresholds import SHORT, Threshold, as_held, digits, roundest
from miner.values import NUMBERS


def refit(rules: RuleList, values: Array) -> None:
    """Move each threshold to where it removes most errors, in the middle of its gap.

    The list's space has an entry for each sampled row, and `values` holds those rows as [attributes, rows].
    """
    tasks = ((rule, values, place.gains(GroupWeights(spare=tuning.SPARE_WEIGHT))) for rule, place in rules.places())
    rules.rules = each(lambda task: refitted(rules.search, *task), tasks, rules.space.codes.size)[::-1]


def refitted(search: Search, rule: Draft, values: Array, gains: Gains, slack: float | None = None) -> Draft:
    """Thresholds that gain within `slack` of the best are as good. By default that is a few rows' worth at most."""
    space, counted = search.space, [pair for pair in zip(gains.groups, gains.factors, strict=True) if pair[1]]
    moved: dict[tuple[int, int], Threshold] = {}
    loose, exact = rule.mask, space.everything
    for a in space.conditioned(rule.mask).tolist():
        bins, span = space.bins[a], space.span(a)
        admitted = rule.mask[span]
        if not (bins.coarse if slack is None else is_roundable(bins)) or admitted[-1] or admitted[:-1].all():
            continue
        near = space.cover(space.without(rule.mask, a))
        lowest = -np.inf
        for sign, index in zip((-1, 1), cut_indexes(admitted), strict=True):
            if index is None:
                continue
            rows = np.flatnonzero(unpack(near & around_cut(space, a, index), len(space.codes)))
            worth = np.sum([factor * contains(group, rows) for group, factor in counted], axis=0)
            rows, worth = rows[worth != 0], (sign * worth * gains.weights[rows])[worth != 0]
            below, cut, above = [-np.inf, *bins.cuts, np.inf][index : index + 3]
            gap = best_gap(values[a, rows], worth, cut, (max(lowest, below), above), slack)
            short = SHORT if slack is None else 1
            at, is_below = roundest(*gap, bins.attribute.type, bins.whole, short) if gap else (cut, False)
            # Where every value has its own bin, the search has weighed them all, so only a rounder one is better.
            at, is_below = (at, is_below) if bins.coarse or digits(at) < digits(cut) else (cut, False)
            # The steps of a scale are shown by name, and so are all as round.
            at, is_below = (at + 1, False) if is_below and bins.attribute.reading.is_scale else (at, is_below)
            lowest, moved[a, index] = at, Threshold(at, is_below)
            held = np.nextafter(
                as_held(at, bins.attribute.type), np.inf if is_below else as_held(at, bins.attribute.type)
            )
            exact = exact & pack(values[a] < held if sign > 0 else values[a] >= held)
        loose = space.without(loose, a)
    new = rule._replace(cover=space.cover(loose) & exact, moved=moved)
    return new if search.admits(new) else rule


def around_cut(space: Space, a: int, index: int) -> Array:
    """The entries in the two bins that a cut of an attribute parts."""
    t = space.span(a).start + index
    window: Array = space.upto[t + 1] & ~space.upto[t - 1] if index else space.upto[t + 1]
    return window


def is_roundable(bins: Bins) -> bool:
    """Whether a threshold could be better or rounder than its cut."""
    attribute = bins.attribute
    is_free = attribute.ordered and attribute.fixed_cuts is None
    return bins.coarse or (is_free and attribute.type in NUMBERS and not attribute.reading.is_scale)


def best_gap(
    values: Array, gains: Array, cut: float, ends: tuple[float, float], slack: float | None
) -> tuple[float, float] | None:
    """The gap around the best threshold between the `ends`, where each value below a threshold brings its gain.

    None if no value bounds the gap on some side, as a threshold there could be one that every row meets.
    """
    inside = values >= ends[0]
    distinct, inverse = np.unique(values[inside], return_inverse=True)
    totals = np.concatenate([[0.0], np.cumsum(np.bincount(inverse, gains[inside], len(distinct)))])
    now, best = int(np.searchsorted(distinct, cut)), int(totals.argmax())
    first = last = best = best if totals[best] > totals[now] + 1e-9 else now
    if slack is None:
        is_noisy = totals[best] < gains[inside].clip(min=0).sum() - 1e-9
        is_crowded = is_noisy and len(distinct) >= tuning.CROWDED_VALUES
        slack = tuning.CROWDED_ROWS * float(np.abs(gains).mean()) if is_crowded else 0.0
    while first and abs(totals[first - 1] - totals[best]) < slack:
        first -= 1
    while last < len(distinct) and abs(totals[last + 1] - totals[best]) < slack:
        last += 1
    below = distinct[first - 1] if first else ends[0]
    above = distinct[last] if last < len(distinct) else ends[1]
    return (float(below), float(above)) if -np.inf < below < above < np.inf else None
