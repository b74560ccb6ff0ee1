"""Rules from pure blocks: observed [min, max] intervals, less the conditions that a rule can spare."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import accumulate
from operator import and_
from typing import Any, NamedTuple

import numpy as np

from miner.granules.blocks import NO_LABEL, Blocks, admissible
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.model.ruleset import Rule
from miner.model.scoring import class_shares
from miner.options import MineOptions
from miner.progress import Progress
from miner.rules.bitsets import pack
from miner.tables.roles import Attribute
from miner.tables.table import DecisionTable
from miner.values import from_number
from miner.workbench.exact.bits import count, places
from miner.workbench.exact.universe import equal_to

MAX_BLOCKS, MAX_ROWS_PASSED = 5000, 200_000_000
"""The most blocks that are turned into rules. Each takes passes over all rows, so a large table gets fewer."""


class _Span(NamedTuple):
    """The least and greatest of some values, NaN if they are missing, and as bits all the rows that lie between."""

    lo: float
    hi: float
    cover: Array

    @classmethod
    def of(cls, column: Array, rows: Array) -> _Span:
        lo, hi = float(column[rows].min()), float(column[rows].max())
        return cls(lo, hi, pack(np.isnan(column) if np.isnan(lo) else (column >= lo) & (column <= hi)))


@dataclass
class _Box:
    """A rule in the making: its `spans` by attribute, and as bits all rows and the `members` of its class."""

    spans: dict[int, _Span]
    everything: Array
    members: Array

    def cover(self, without: int | None = None) -> Array:
        return reduce(and_, (span.cover for a, span in self.spans.items() if a != without), self.everything)

    def covers_without_each(self) -> Array:
        covers = [span.cover for span in self.spans.values()]
        before, after = (list(accumulate(c[:-1], and_, initial=self.everything)) for c in (covers, covers[::-1]))
        return np.asarray(np.array(before) & np.array(after[::-1]))

    def drop_conditions(self, beta: float) -> None:
        """While the rule stays pure, the one whose loss gains the most support."""
        while self.spans:
            covers = self.covers_without_each()
            strengths, supports = count(covers), count(covers & self.members)
            if not (spare := admissible(strengths - supports, strengths, beta)).any():
                return
            del self.spans[list(self.spans)[(supports * spare).argmax()]]

    def widen(self, a: int, column: Array) -> None:
        """One span, to the last rows of the class before one of another class would come in."""
        span, others = self.spans[a], self.cover(without=a)
        if not np.isnan(span.lo):
            right, wrong = places(others & self.members), column[places(others & ~self.members)]
            below = np.fmax.reduce(wrong[wrong < span.lo], initial=np.nan)
            above = np.fmin.reduce(wrong[wrong > span.hi], initial=np.nan)
            values = column[right]
            self.spans[a] = _Span.of(column, right[~((values <= below) | (values >= above) | np.isnan(values))])


def interval_rules(
    table: DecisionTable, bins: Mapping[int, Array], blocks: Blocks, options: MineOptions, progress: Progress
) -> tuple[tuple[Rule, ...], bool]:
    """The rules, the best supported first, and whether every block had its turn.

    `bins` has each row's bin under each attribute of the reduct. The largest blocks go first, and one that earlier
    rules already cover gives no rule.
    """
    columns = {a: table.attributes[a].numbers(slice(None)) for a in bins}
    classes = np.array([pack(table.labels == label) for label in range(len(table.class_rows))])
    by_block, ends = np.argsort(blocks.of_row, kind="stable"), np.cumsum(blocks.rows)
    beta, everything = options.beta or 0.0, np.bitwise_or.reduce(classes)

    @lru_cache(1024)
    def bin_span(a: int, code: int) -> _Span:
        return _Span.of(columns[a], bins[a] == code)

    def generalise(rows: Array, label: int) -> _Box:
        # The spans of a few rows are pure by luck. Those of whole bins show which conditions matter.
        spans = {a: bin_span(a, bins[a][rows[0]]) if options.widen else _Span.of(columns[a], rows) for a in bins}
        box = _Box(spans, everything, classes[label])
        box.drop_conditions(beta)
        if options.widen:
            for a in [a for a in box.spans if table.attributes[a].ordered]:
                box.widen(a, columns[a])
            box.drop_conditions(beta)
        return box

    labels, uncovered = blocks.labels(beta), np.ones(table.n_rows, bool)
    pure, turns, most = np.flatnonzero(labels != NO_LABEL), 0, min(MAX_BLOCKS, MAX_ROWS_PASSED // table.n_rows)
    found: list[tuple[Any, Rule]] = []
    for place, block in enumerate(pure[np.argsort(-blocks.rows[pure], kind="stable")]):
        rows, label = by_block[ends[block] - blocks.rows[block] : ends[block]], int(labels[block])
        if not uncovered[rows[table.labels[rows] == label]].any():
            continue
        if (turns := turns + 1) > most:
            break
        progress("Generating rules", max(place / len(pure), turns / most))
        box = generalise(rows, label)
        rule, cover = Rule(tuple(_condition(table.attributes[a], s) for a, s in box.spans.items()), label), box.cover()
        strength, support = count(cover), count(cover & box.members)
        is_allowed = strength >= options.min_strength and rule.length <= (options.max_length or rule.length)
        # The paper's partition parts equal values, so a block's intervals may take in rows of other blocks.
        if is_allowed and admissible(strength - support, strength, beta):
            found.append((support, replace(rule, shares=class_shares(count(classes & cover), label))))
            uncovered[places(cover & box.members)] = False
    return tuple(rule for _, rule in sorted(found, key=lambda pair: -pair[0])), turns <= most


def _condition(attribute: Attribute, span: _Span) -> Condition:
    name, type = attribute.name, attribute.type
    if np.isnan(span.lo):
        return Condition(name, type, "is null")
    if attribute.values is not None:
        return equal_to(attribute, int(span.lo))
    held = np.float32 if type == "float" else np.float64
    largest = float(np.finfo(held).max)
    # Rules hold no infinities, and a single-precision value is written in its own shortest digits.
    lo, hi = (
        from_number(float(str(held(end))) + 0.0, type) if np.isfinite(end) else None
        for end in (min(span.lo, largest), max(span.hi, -largest))
    )
    return Condition.interval(name, type, lo, hi, hi_closed=True)
