"""`mine --method dominance`: VC-DomLEM's rules for the unions of classes, in a list that keeps to dominance."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from miner.granules.blocks import as_written
from miner.kernels import Array, kernel
from miner.model.ruleset import Rule
from miner.model.scoring import class_shares
from miner.pipeline import Searched, Task
from miner.progress import between
from miner.rules.bitsets import pack
from miner.rules.generation import model_of
from miner.workbench.classic.covering import without_redundant
from miner.workbench.classic.rules import grow_in_turns, most_rules, sample_weights
from miner.workbench.exact.dominance import Direction, Ordered, Union, read_ordered

_LEVELS = 255
"""A rule grows on at most so many thresholds of an attribute, which fit a byte. They are made exact afterwards."""

Bounds = tuple[tuple[int, int], ...]
"""A rule's conditions: attributes, each with the least code that it admits."""


class _Found(NamedTuple):
    """`doubt` is Laplace's estimate of the share of the rule's rows that lie outside its union."""

    union: Union
    bounds: Bounds
    doubt: float


@dataclass(frozen=True)
class _Space:
    """A direction's cells in order of class, so that those outside any union come first.

    `levels` is [cells, attributes]. A level above 0 holds so many codes as its attribute has in `steps`.
    """

    order: Array
    codes: Array
    rows: Array
    levels: Array
    steps: Array

    @classmethod
    def of(cls, direction: Direction) -> "_Space":
        order = np.argsort(direction.ranks, kind="stable")
        codes = direction.relation.codes.take(order, axis=1)
        steps = np.maximum((codes.max(axis=1) + _LEVELS - 1) // _LEVELS, 1)
        levels = ((codes.T + (steps - 1)) // steps).astype(np.uint8, order="C")
        return cls(order, codes, direction.relation.rows[order], levels, steps)

    def cover(self, bounds: Bounds) -> Array:
        return _cover(self.codes, bounds)

    def covering(self, union: Union, goal: Array, consistency: float) -> Iterator[Bounds]:
        """Rules for the union, one after another, until nothing is left of the goal."""
        outside = np.arange(np.count_nonzero(~union.members))
        allowed = int(as_written(consistency) * int(self.rows[outside].sum()))
        left, lower = goal.copy(), union.lower[self.order]
        while left.any():
            least = np.zeros(len(self.codes), np.int64)
            _grow(self.codes, self.levels, self.steps, self.rows, np.flatnonzero(left), outside.copy(), allowed, least)
            _simplify(self.codes, self.rows[: len(outside)], lower, allowed, least)
            bounds = tuple((a, int(least[a])) for a in np.flatnonzero(least).tolist())
            left &= ~self.cover(bounds)
            yield bounds


def _cover(codes: Array, bounds: Bounds) -> Array:
    flags = np.ones(codes.shape[1], bool)
    for attribute, least in bounds:
        flags &= codes[attribute] >= least
    return flags


def dominance_rules(task: Task) -> Searched:
    table, options, progress, notices = task.table, task.options, task.progress, list[str]()
    ordered = read_ordered(table, options, options.monotone, weights=sample_weights(table, notices))
    unions = list(ordered.unions(options.consistency, between(progress, 0.0, 0.2)))
    spaces = {direction.is_upward: _Space.of(direction) for direction in (ordered.downward, ordered.upward)}
    goals = []
    for union in unions:
        # A rule for a narrower union says more, so its rows need none for this one.
        goal = union.lower.copy()
        for other in unions:
            if other.direction is union.direction and other.rank > union.rank:
                goal &= ~other.lower
        space = spaces[union.direction.is_upward]
        goals.append((union, space, goal[space.order]))
    grown: list[list[Bounds]] = [[] for _ in unions]
    growing = [space.covering(union, goal, options.consistency) for union, space, goal in goals]
    if not grow_in_turns(growing, grown, most := most_rules(len(ordered.blocks)), between(progress, 0.2, 0.8)):
        notices.append(
            f"The result is partial: VC-DomLEM stopped at the limit of {most:,} rules. --consistency 0.01 gives fewer."
        )

    progress("Ranking rules", 0.8)
    found = []
    for (union, space, goal), rules in zip(goals, grown, strict=True):
        n_outside = np.count_nonzero(~union.members)
        for bounds in without_redundant(rules, partial(_packed, space), pack(goal)):
            rows = space.rows * space.cover(bounds)
            found.append(_Found(union, bounds, (rows[:n_outside].sum() + 1) / (rows.sum() + 2)))
    found = [rule for rule in found if len(rule.bounds) <= (options.max_length or len(rule.bounds))]
    listed, default, left = _as_list(ordered, found)
    model = replace(model_of(table, listed, default, left), default_shares=class_shares(left, default))
    return Searched(task.unreduced(), model, tuple(notices))


def _packed(space: _Space, bounds: Bounds) -> Array:
    return pack(space.cover(bounds))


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
    for union, bounds, _ in reversed(deciding):
        predicted[_cover(union.direction.relation.codes, bounds)] = union.label
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, (predicted, blocks.cell_class), blocks.cell_rows)
    shares = cache(lambda label: class_shares(counts[label], label))
    rules = [
        Rule(
            tuple(ordered.condition(union.direction, *bound) for bound in bounds),
            union.label,
            decides=place < len(deciding),
            shares=shares(union.label),
            kind="at least" if union.direction.is_upward else "at most",
        )
        for place, (union, bounds, _) in enumerate([*deciding, *describing])
    ]
    return rules, default, counts[default]


@kernel
def _grow(
    codes: Array, levels: Array, steps: Array, rows: Array, wanted: Array, outside: Array, allowed: int, least: Array
) -> None:
    """Raise the `least` codes by the bound of most FOIL gain, until at most `allowed` rows `outside` are covered."""
    counts = np.empty((2, len(codes), _LEVELS + 1), np.int64)
    while rows[outside].sum() > allowed:
        counts[:], all_wrong = 0, rows[outside].sum()
        for side, cells in ((0, wanted), (1, outside)):
            for cell in cells:
                for a in range(len(codes)):
                    counts[side, a, levels[cell, a]] += rows[cell]
        before = np.log1p(all_wrong / rows[wanted].sum())
        best, bound, most = -1, 0, -np.inf
        for a in range(len(codes)):
            right = wrong = 0
            for level in range(_LEVELS, 0, -1):
                right, wrong = right + counts[0, a, level], wrong + counts[1, a, level]
                if counts[0, a, level] and wrong < all_wrong:
                    gain = right * (before - np.log1p(wrong / right))
                    if gain > most:
                        best, bound, most = a, (level - 1) * steps[a] + 1, gain
        if best < 0:
            # The levels are too coarse. A cell's own cone holds, as it is in the lower approximation.
            least[:] = codes[:, wanted[0]]
            return
        least[best], column = bound, codes[best]
        wanted, outside = wanted[column[wanted] >= bound], outside[column[outside] >= bound]


@kernel
def _simplify(codes: Array, outside: Array, lower: Array, allowed: int, least: Array) -> None:
    """Drop needless conditions, lower the others while no further row `outside` gets in, and rest them on `lower`.

    `outside` has the rows of the first cells. Resting may make a condition needless again.
    """
    fails = np.zeros(len(lower), np.int32)
    for a in np.flatnonzero(least):
        _move(codes[a], 0, least[a], fails)
    for stage in ("drop", "lower", "rest", "drop"):
        for a in np.flatnonzero(least):
            column, old = codes[a], least[a]
            if stage == "drop":
                wrong = 0
                for cell in range(len(outside)):
                    wrong += outside[cell] * (fails[cell] == (column[cell] < old))
                least[a] = 0 if wrong <= allowed else old
            elif stage == "lower":
                highest = 0
                for cell in range(len(outside)):
                    highest = max(highest, column[cell] * ((fails[cell] == 1) & (column[cell] < old)))
                least[a] = highest + 1
            else:
                least[a] = column[lower & (fails == 0)].min()
            if least[a] != old:
                _move(column, old, least[a], fails)


@kernel
def _move(column: Array, old: int, new: int, fails: Array) -> None:
    """Keep count of the conditions that each cell fails, when a bound moves."""
    for cell in range(len(fails)):
        fails[cell] += np.int32(column[cell] < new) - np.int32(column[cell] < old)
