"""`mine --method dominance`: VC-DomLEM's rules for the unions of classes, in a list that keeps to dominance.

The default is the median class. `at least` rules from the median up stand highest class first, and `at most` rules
from the median down stand lowest class first. The two lines are merged by how reliable their next rules are. The other
rules only describe, and all rules of a class give the same probabilities.
"""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import groupby
from operator import attrgetter, or_
from typing import NamedTuple

import numpy as np

from miner.kernels import Array
from miner.model.ruleset import Rule
from miner.model.scoring import class_shares
from miner.pipeline import Searched, Task
from miner.progress import between
from miner.rules.bitsets import mass, pack, unpack, word_weights
from miner.rules.generation import model_of
from miner.workbench.classic.cones import Bounds, Cones
from miner.workbench.classic.covering import without_redundant
from miner.workbench.classic.rules import grow_in_turns, sample_weights
from miner.workbench.exact.dominance import Ordered, Union, read_ordered

MOST_RULES, MOST_CELLS_PASSED = 30_000, 3_000_000_000
"""Each rule takes passes over the bits of all cells, so a large table gets fewer rules."""


class _Found(NamedTuple):
    """`doubt` is Laplace's estimate of the share of the rule's rows that lie outside its union."""

    union: Union
    bounds: Bounds
    cones: Cones
    doubt: float


def dominance_rules(task: Task) -> Searched:
    table, options, progress, notices = task.table, task.options, task.progress, list[str]()
    ordered = read_ordered(table, options, options.monotone, weights=sample_weights(table, notices))
    unions = list(ordered.unions(options.consistency, between(progress, 0.0, 0.2)))
    by_direction = {direction.is_upward: Cones.of(direction) for direction in (ordered.downward, ordered.upward)}
    goals = []
    for union in unions:
        # A rule for a narrower union says more, so its rows need none for this one.
        goal = union.lower.copy()
        for other in unions:
            if other.direction is union.direction and other.rank > union.rank:
                goal &= ~other.lower
        goals.append((union, by_direction[union.direction.is_upward], goal))
    grown: list[list[Bounds]] = [[] for _ in unions]
    growing = [cones.covering(union, goal, options.consistency) for union, cones, goal in goals]
    most = min(MOST_RULES, MOST_CELLS_PASSED // len(ordered.blocks))
    if not grow_in_turns(growing, grown, most, between(progress, 0.2, 0.8)):
        notices.append(
            f"The result is partial: VC-DomLEM stopped at the limit of {most:,} rules. --consistency 0.01 gives fewer."
        )

    progress("Ranking rules", 0.8)
    found, weights = [], ordered.blocks.cell_rows.astype(np.float64)
    rows = partial(mass, weights=weights, by_word=word_weights(weights))
    for (union, cones, goal), rules in zip(goals, grown, strict=True):
        outside = pack(~union.members)
        for bounds in without_redundant(rules, cones.cover, pack(goal)):
            cover = cones.cover(bounds)
            found.append(_Found(union, bounds, cones, (rows(cover & outside) + 1) / (rows(cover) + 2)))
    found = [rule for rule in found if len(rule.bounds) <= (options.max_length or len(rule.bounds))]
    listed, default, left = _as_list(ordered, found)
    model = replace(model_of(table, listed, default, left), default_shares=class_shares(left, default))
    return Searched(task.unreduced(), model, tuple(notices))


def _as_list(ordered: Ordered, found: Sequence[_Found]) -> tuple[list[Rule], int, Array]:
    """The rules in order, the default class, and the rows of each class that are predicted to have that one.

    The default is the median class. No upward rule stands before a higher answer, and no downward rule before a lower
    one, so a row that dominates another never gets a lower class. Rules that reach past the median only describe.
    """
    blocks, labels = ordered.blocks, ordered.upward.labels
    by_rank = np.cumsum(np.bincount(ordered.upward.ranks, blocks.cell_rows, len(labels)))
    default = labels[int(np.searchsorted(by_rank, by_rank[-1] / 2))]
    queues, describing = [], list[_Found]()
    for direction in (ordered.upward, ordered.downward):
        own = sorted((r for r in found if r.union.direction is direction), key=lambda r: (-r.union.rank, r.doubt))
        n_deciding = sum(rule.union.rank >= direction.labels.index(default) for rule in own)
        queues.append(own[:n_deciding])
        describing += own[n_deciding:]
    deciding = list(heapq.merge(*queues, key=attrgetter("doubt")))

    # Rules of one class share their probabilities, as each rule's own would not keep to dominance.
    predicted = np.full(len(blocks), default)
    for label, run in groupby(reversed(deciding), lambda rule: rule.union.label):
        predicted[unpack(reduce(or_, (rule.cones.cover(rule.bounds) for rule in run)), len(blocks))] = label
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, (predicted, blocks.cell_class), blocks.cell_rows)
    shares = cache(lambda label: class_shares(counts[label], label))
    condition = cache(lambda up, bound: ordered.condition(ordered.upward if up else ordered.downward, *bound))
    rules = [
        Rule(
            tuple(condition(union.direction.is_upward, bound) for bound in bounds),
            union.label,
            decides=place < len(deciding),
            shares=shares(union.label),
            kind="at least" if union.direction.is_upward else "at most",
            beyond=tuple(union.direction.labels[union.rank + 1 :]),
        )
        for place, (union, bounds, *_) in enumerate([*deciding, *describing])
    ]
    return rules, default, counts[default]
