"""The dominance approach of Greco, Matarazzo and Slowinski: ordered columns, ordered classes, and their unions."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from miner.errors import InputError, require_columns
from miner.granules.blocks import Blocks, admissible, find_blocks
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.options import CutOptions
from miner.progress import Progress
from miner.tables.reading import Reading
from miner.tables.table import DecisionTable, listing
from miner.values import to_text
from miner.workbench.exact.conflicts import Apart, Conflicts
from miner.workbench.exact.relations import Relation
from miner.workbench.exact.universe import Universe, as_nominal, read_universe

MOST_MEMBERSHIPS = 20_000_000
"""Cells times classes. Every cell has a region for each union, and all of those are stored."""


class Direction(NamedTuple):
    """A table as the upward unions see it, or turned over for the downward ones, so that higher is always further in.

    A cell's cone is what the `relation` relates to it. `ranks` has the place of each cell's class among `labels`.
    """

    is_upward: bool
    relation: Relation
    ranks: Array
    labels: list[int]

    def sides(self) -> list[Apart]:
        """For each class but the last, its cells against those beyond it."""
        return [
            Apart(self.relation, np.flatnonzero(self.ranks > rank), np.flatnonzero(self.ranks == rank))
            for rank in range(len(self.labels) - 1)
        ]


class Union(NamedTuple):
    """The classes from `rank` on, in a direction. `certain` is its classical lower approximation, as flags by cell."""

    direction: Direction
    rank: int
    lower: Array
    certain: Array

    @property
    def label(self) -> int:
        return self.direction.labels[self.rank]

    @property
    def members(self) -> Array:
        return np.asarray(self.direction.ranks >= self.rank)


@dataclass(frozen=True)
class Ordered:
    """A table whose `blocks` are its cells: the rows that agree in all attributes and in class."""

    universe: Universe
    blocks: Blocks
    is_down: tuple[bool, ...]
    upward: Direction
    downward: Direction

    def unions(self, consistency: float, progress: Progress) -> Iterator[Union]:
        """The downward unions and then the upward ones, each from the widest."""
        for turn, direction in enumerate((self.downward, self.upward)):
            relation, attributes = direction.relation, range(len(self.is_down))
            in_cone, outside = np.zeros(len(self.blocks), np.int64), np.int64(0)
            for rank, (_, xs, ys) in enumerate(direction.sides(), 1):
                progress("Comparing rows", (turn + rank / len(direction.labels)) / 2)
                found = relation.among(xs, ys, attributes, "rows" if consistency else "example")
                in_cone[xs] += found.rows if consistency else found.example >= 0
                outside += relation.rows[ys].sum()
                members = direction.ranks >= rank
                lower = members & admissible(in_cone, np.asarray(outside), consistency)
                yield Union(direction, rank, lower, members & (in_cone == 0))

    def conflicts(self, tick: Progress) -> Conflicts:
        return Conflicts([*self.downward.sides(), *self.upward.sides()], tick)

    def name(self, union: Union) -> str:
        sign = ">=" if union.direction.is_upward else "<="
        return sign + to_text(self.universe.table.decision.classes[union.label])

    def condition(self, direction: Direction, attribute: int, code: int) -> Condition:
        """That the attribute has at least this code of the direction's."""
        is_at_least = direction.is_upward != self.is_down[attribute]
        held = self.universe.condition(
            attribute, code - 1 if is_at_least else self.universe.missing_code(attribute) - code
        )
        if held.type == "boolean" and code > 1:
            return held
        lo, hi = held.values * 2 or (held.lo, held.hi)
        lo, hi = (None, None) if code == 1 else (lo, None) if is_at_least else (None, hi)
        bound = Condition.interval(held.attribute, held.type, lo, hi, hi_closed=bool(held.values))
        return replace(bound, reading=held.reading)


def read_ordered(
    table: DecisionTable,
    options: CutOptions,
    monotone: Mapping[str, Any],
    names: Collection[str] = (),
    weights: Array | None = None,
) -> Ordered:
    """The attributes with these `names`, or all. Every value is kept apart, unless the user has fixed cuts."""
    labels = _class_order(table, options)
    require_columns(monotone, table.source.columns, "--monotone")
    if options.target in monotone:
        raise InputError(f"--monotone names the target {options.target!r}. Give the order of its classes with --order.")
    wanted = [a for a in table.attributes if not names or a.name in names]
    if unordered := [a.name for a in wanted if not a.ordered and a.type != "boolean"]:
        raise InputError(
            f"Dominance needs ordered columns, unlike {listing(unordered)}. Give each an order, as in "
            f"--order {unordered[0]}=low,high, or leave it out with --ignore."
        )
    universe = read_universe(
        replace(table, attributes=tuple(as_nominal(a, table.frame) for a in wanted)), options, names=names
    )
    blocks = find_blocks([*universe.codes, table.labels], [*universe.sizes, len(labels)], table.labels, weights)
    if len(blocks) * len(labels) > MOST_MEMBERSHIPS:
        raise InputError(
            f"{len(blocks):,} distinct rows times {len(labels):,} classes exceed the limit of {MOST_MEMBERSHIPS:,} "
            "for dominance. Merge classes with --target-bins."
        )
    is_down = np.array([monotone.get(name) == "down" for name in universe.names], bool)
    rising, ranks = universe.ranks(blocks), np.argsort(labels)[blocks.cell_class]
    tops = np.array([universe.missing_code(a) + 1 for a in range(len(wanted))], rising.dtype)
    falling = (tops[:, None] - rising) * (rising > 0)
    up, down = (
        Relation(np.where(is_down[:, None], *pair), blocks.cell_rows, "dominance")
        for pair in ((falling, rising), (rising, falling))
    )
    directions = Direction(True, up, ranks, labels), Direction(False, down, len(labels) - 1 - ranks, labels[::-1])
    return Ordered(universe, blocks, tuple(is_down.tolist()), *directions)


def _class_order(table: DecisionTable, options: CutOptions) -> list[int]:
    """The classes from the lowest to the highest."""
    decision, dtype = table.decision, table.source.schema[table.decision.name]
    name, labels = decision.name, list(range(len(decision.classes)))
    levels = options.order_of(name) or (tuple(dtype.categories) if isinstance(dtype, pl.Enum) else ())
    if decision.cuts or decision.one or (not levels and decision.type != "text"):
        return labels
    if not levels and options.class_of_interest is not None:
        return sorted(labels, key=lambda label: label == decision.positive)
    texts, scale, ranks = list(map(to_text, decision.classes)), Reading("levels", levels=levels), {}
    for label, text in enumerate(texts):
        with suppress(ValueError):
            ranks[label] = scale.parsed(text, decision.type)
    if lacking := [text for label, text in enumerate(texts) if label not in ranks]:
        cause = f"--order lacks {listing(lacking)}" if levels else "text has none"
        raise InputError(
            f"Dominance needs an order of the classes of {name!r}, and {cause}. List them from the lowest, as in "
            f"--order {name}={','.join(texts[:3])}."
        )
    return sorted(labels, key=ranks.__getitem__)
