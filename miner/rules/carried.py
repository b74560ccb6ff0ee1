"""Rules that a search does not find but is given: those of an earlier run, and the user's fixed ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, reduce

import numpy as np
import polars as pl

from miner import tuning
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.model.matching import matches
from miner.model.ruleset import Rule, RuleSet
from miner.rules.bitsets import pack
from miner.rules.search import Draft, Search
from miner.rules.wording import conditions_of


@dataclass(frozen=True)
class Start:
    """The rules to start from, with the table's own indexes of classes, and the rules to keep as they are."""

    earlier: RuleSet | None = None
    fixed: tuple[Rule, ...] = ()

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
        mixed = (
            *(c for c in known.conditions if c.attribute in same),
            *(c for c in conditions if c.attribute not in same),
        )
        # A rule on the same columns has only shifted, and keeps its key.
        is_shifted = {c.attribute for c in conditions} == {c.attribute for c in known.conditions}
        like = replace(known, weight=None) if is_shifted else Rule((), old.label)
        return [self.draft(replace(like, conditions=each)) for each in dict.fromkeys([mixed, conditions])]

    @cached_property
    def _new_rows(self) -> Array | None:
        """For each earlier rule and at 0 for none, the rows and the positive or right ones that it has gained since.

        None unless the table seems only to have grown.
        """
        earlier, space = self.earlier, self.search.space
        if not (earlier and earlier.places and earlier.predicts.is_list):
            return None
        left, counts = space.everything, []
        for draft in self.drafts:
            counts.append(space.counts(draft.cover & left, draft.label))
            left = left & ~draft.cover
        counts.insert(0, space.counts(left, self.drafts[0].label if self.drafts else 0))
        before = np.array(earlier.places)
        if not earlier.predicts.ranks:
            before[0, 1] = 0
        gained = np.array(counts) - before
        return np.asarray(gained) if (gained > -tuning.PLAIN_ERRORS * np.sqrt(before + 1)).all() else None

    @property
    def new_share(self) -> float:
        """The share of the rows that may have come since the earlier rules were counted."""
        return (
            1.0 if self._new_rows is None else max(float(self._new_rows[:, 0].sum() / self.search.space.rows.sum()), 0)
        )

    @cached_property
    def retired(self) -> list[Draft]:
        """The rules that fail on the rows that came since they were mined. The older rows would keep them alive."""
        earlier, new = self.earlier, self._new_rows
        if earlier is None or new is None:
            return []
        space, found = self.search.space, list(map(self.draft, earlier.retired))
        rest = earlier.places[0][1] / max(earlier.places[0][0], 1)
        floor = rest if earlier.predicts.ranks else 1 - rest
        # On a sample, the gains are known only roughly.
        blur = 1 - len(self.rows) / space.rows.sum()
        for draft, (rows, own), (rows_before, own_before) in zip(self.drafts, new[1:], earlier.places[1:], strict=True):
            before = own_before / max(rows_before, 1)
            noise = np.sqrt(
                max(rows, 1) * before * (1 - before) + rows**2 * before * (1 - before) / max(rows_before, 1) + 1
            )
            noise += np.sqrt(max(blur, 0) * own_before * space.rows.max())
            has_fallen = rows * before - own > tuning.DEAD_ERRORS * noise
            # A rule that still does better than no rule has a part that holds, and is mended instead.
            is_idle = own - rows * floor < tuning.PLAIN_ERRORS * np.sqrt(max(rows, 0) * floor + 1)
            if has_fallen and is_idle and not draft.is_fixed:
                found.append(draft)
        return found

    def revives(self, rule: Draft, left: Array) -> bool:
        """Whether most of what a rule gains among the entries `left` to it is what a retired rule held."""
        space = self.search.space
        own = rule.cover & left & space.members[rule.label]
        return any(
            dead.label == rule.label and space.weight(own & dead.cover) > tuning.DEAD_SHARE * space.weight(own)
            for dead in self.retired
        )

    @property
    def living(self) -> list[Draft]:
        return [rule for rule in self.drafts if not any(rule is dead for dead in self.retired)]
