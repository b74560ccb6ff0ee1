"""Rules that a search does not find but is given: those of an earlier run, and the user's fixed ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, reduce

import numpy as np
import polars as pl

from miner.kernels import Array
from miner.model.conditions import Condition
from miner.model.matching import matches
from miner.model.ruleset import Rule, RuleSet
from miner.rules.bitsets import pack, unpack
from miner.rules.search import Draft, Search
from miner.rules.wording import conditions_of


@dataclass(frozen=True)
class Start:
    """The rules to start from, with the table's own indexes of classes, and the rules to keep as they are.

    `new_share` of the rows may have come since `earlier` was mined, and its `dead` rules fail on those. If the table
    still begins with that run's rows, `n_before` is their number.
    """

    earlier: RuleSet | None = None
    fixed: tuple[Rule, ...] = ()
    new_share: float = 1.0
    dead: tuple[Rule, ...] = ()
    n_before: int | None = None

    @property
    def attributes(self) -> set[str]:
        rules = (*self.fixed, *(self.earlier.deciding + self.earlier.retired if self.earlier else ()))
        return {c.attribute for rule in rules for c in rule.conditions}


@dataclass(frozen=True)
class Carried:
    """A start as drafts on the sampled `rows` of `frame`. A draft's cover is exact, and its mask the nearest."""

    start: Start
    search: Search
    frame: pl.DataFrame
    rows: Array
    _holding: dict[Condition, Array] = field(default_factory=dict)

    @property
    def earlier(self) -> RuleSet | None:
        return self.start.earlier

    @cached_property
    def fixed(self) -> list[Draft]:
        return [self.draft(rule)._replace(is_fixed=True) for rule in self.start.fixed]

    def fixed_beyond(self, rules: Sequence[Draft]) -> list[Draft]:
        return [rule for rule in self.fixed if not any(rule is other for other in rules)]

    @cached_property
    def drafts(self) -> list[Draft]:
        """The earlier rules. One that is also fixed is that."""
        fixed = {frozenset(rule.conditions): draft for rule, draft in zip(self.start.fixed, self.fixed, strict=True)}
        rules = self.earlier.deciding if self.earlier else ()
        return [fixed.get(frozenset(rule.conditions)) or self.draft(rule) for rule in rules]

    def _holds(self, condition: Condition) -> Array:
        if condition not in self._holding:
            column = self.frame.get_column(condition.attribute).gather(self.rows).to_frame()
            blocks = [block[0].to_numpy() for _, block in matches(column, [(condition,)])]
            self._holding[condition] = np.concatenate(blocks)
        return self._holding[condition]

    def draft(self, rule: Rule) -> Draft:
        space, mask = self.search.space, self.search.space.unconditioned()
        places = {bins.attribute.name: a for a, bins in enumerate(space.bins)}
        for condition in rule.conditions:
            if (a := places.get(condition.attribute)) is not None:
                mask[space.span(a)] &= self._nearest(condition, a)
        for a in space.conditioned(mask):
            mask[space.span(a)] |= not mask[space.span(a)].any()
        cover = reduce(np.logical_and, map(self._holds, rule.conditions), np.ones(len(self.rows), bool))
        logic = Rule(*(getattr(rule, each.name) for each in fields(Rule)))
        return Draft(mask, rule.label, pack(cover), rule.length, known=logic)

    def _nearest(self, condition: Condition, a: int) -> Array:
        """The bins in which most rows satisfy the condition, as a set of values or one range."""
        space = self.search.space
        votes = np.bincount(space.codes[:, a], self._holds(condition) - 0.5, space.offsets[a + 1])[space.span(a)]
        admitted, is_negated = votes > 0, condition.operator in ("!=", "not in", "is not null")
        if not space.ordered[a]:
            admitted[:-1] |= is_negated & (votes[:-1] == 0)
        elif len(inside := np.flatnonzero(admitted[:-1])):
            is_open = [bool(condition.bounds) and end is None for end in (condition.lo, condition.hi)]
            admitted[0 if is_open[0] else inside[0] : len(admitted) - 1 if is_open[1] else inside[-1]] = True
        return admitted

    def variants(self, old: Draft, new: Draft) -> list[Draft]:
        """A rule that was found in place of `old`: with the old wording where its bins are the same, and wholly new."""
        space, conditions = self.search.space, conditions_of(self.search, new)
        known = old.known or Rule((), old.label)
        same = {
            space.bins[a].attribute.name
            for a in space.conditioned(new.mask)
            if np.array_equal(new.mask[space.span(a)], old.mask[space.span(a)])
        } & {c.attribute for c in known.conditions}
        order = {c.attribute: i for i, c in enumerate(known.conditions)}
        conditions = tuple(sorted(conditions, key=lambda c: order.get(c.attribute, len(order))))
        mixed = tuple(known.conditions[order[c.attribute]] if c.attribute in same else c for c in conditions)
        # A rule on the same columns has only shifted, and keeps its key.
        is_shifted = {c.attribute for c in conditions} == {c.attribute for c in known.conditions}
        like = replace(known, weight=None, value=None) if is_shifted else Rule((), old.label)
        return [self.draft(replace(like, conditions=each)) for each in dict.fromkeys([mixed, conditions])]

    @cached_property
    def is_added(self) -> Array | None:
        """Which of the sampled rows came after those of the earlier run, if that can be told."""
        return None if self.start.n_before is None else self.rows >= self.start.n_before

    @property
    def living(self) -> list[Draft]:
        rules = self.earlier.deciding if self.earlier else ()
        return [draft for draft, rule in zip(self.drafts, rules, strict=True) if rule not in self.start.dead]

    @cached_property
    def retired(self) -> list[Draft]:
        """The rules that newer rows have ended or moved, in this run or before. A search adds those that it moves.

        One without a key stands for the rows of a rule that only newer rows support.
        """
        return list(map(self.draft, (*self.earlier.retired, *self.start.dead))) if self.earlier else []

    def is_current(self, rules: Sequence[Draft]) -> Array:
        """Which rows still count as evidence: all but those that a retired rule lost, or that its heir gained."""
        heirs = {rule.known.key: rule.cover for rule in rules if rule.known and rule.known.key}
        current = self.search.space.everything
        for old in self.retired:
            current = current & ~(old.cover ^ heirs.get(old.known.key if old.known else "", np.uint64(0)))
        return unpack(current, len(self.rows))
