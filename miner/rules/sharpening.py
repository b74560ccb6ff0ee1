"""Moving a vote's cuts to where the raw values put them.

Cuts are chosen on a sample, a column at a time, so one may miss a sharp border by a few rows in a thousand. The vote
can only blur such a miss. Once its weights are known, each cut that weighs much moves for all its rules together.
"""

from collections import defaultdict

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.bitsets import contains, unpack
from miner.rules.search import Draft
from miner.rules.space import Space
from miner.rules.thresholds import around_cut, best_gap
from miner.rules.vote import Vote
from miner.rules.wording import cut_indexes
from miner.tables.thresholds import Threshold, threshold

type Steps = list[tuple[Draft, float]]
"""The rules that end at a cut, each with the weight that a row gains from it by crossing upwards."""


def sharpened(vote: Vote, by_row: Space, values: Array) -> Vote:
    """`by_row` has an entry for each sampled row, and `values` holds those rows as [attributes, rows]."""
    heavy = {cut: steps for cut, steps in _steps(vote, by_row).items() if _is_heavy(steps, by_row.n_classes)}
    if not heavy:
        return vote
    beliefs, moved = vote.probabilities(by_row), dict[tuple[int, int], Threshold]()
    for (a, index), steps in sorted(heavy.items()):
        bins = by_row.bins[a]
        below, cut, above = [-np.inf, *bins.cuts, np.inf][index : index + 3]
        below = moved[a, index - 1].at if (a, index - 1) in moved else below
        rows, worth = _worth_below(by_row, beliefs, a, index, steps)
        gap = best_gap(values[a, rows], worth, cut, (below, above), tuning.SHARPENING_SLACK)
        at = threshold(*gap, bins.attribute.type, bins.whole) if gap else cut
        crossing = (values[a, rows] < at).astype(int) - (values[a, rows] < cut)
        if worth @ crossing > tuning.SHARPENING_NATS:
            moved[a, index] = Threshold(at)
    return vote._replace(rules=[(rule._replace(moved=moved), weight) for rule, weight in vote.rules])


def _steps(vote: Vote, space: Space) -> dict[tuple[int, int], Steps]:
    """For each cut that could move, by attribute and index."""
    steps: dict[tuple[int, int], Steps] = defaultdict(list)
    for rule, weight in vote.rules:
        for a in space.conditioned(rule.mask).tolist():
            admitted = rule.mask[space.span(a)]
            if space.bins[a].coarse and not admitted[-1]:
                for sign, index in zip((1, -1), cut_indexes(admitted), strict=True):
                    if index is not None:
                        steps[a, index].append((rule, sign * weight))
    return steps


def _is_heavy(steps: Steps, n_classes: int) -> bool:
    by_class = np.bincount([rule.label for rule, _ in steps], [step for _, step in steps], n_classes)
    return bool(np.ptp(by_class) >= tuning.SHARPENING_WEIGHT)


def _worth_below(space: Space, beliefs: Array, a: int, index: int, steps: Steps) -> tuple[Array, Array]:
    """The rows in the two bins that a cut parts, and the log-likelihood that each gains by lying below it."""
    t = space.offsets[a] + index
    rows = np.flatnonzero(unpack(around_cut(space, a, index), len(space.codes)))
    changes, side = np.zeros((space.n_classes, len(rows))), np.where(space.codes[rows, a] == t, 1, -1)
    for rule, step in steps:
        changes[rule.label] += step * side * contains(space.cover(space.without(rule.mask, a)), rows)
    own = changes[space.labels[rows], np.arange(len(rows))]
    by_crossing = own - np.log((beliefs[:, rows] * np.exp(changes)).sum(axis=0))
    return rows, -side * by_crossing * space.weights[rows]
