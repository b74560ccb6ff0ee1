"""Selection of a short list of rules, of which the first match decides.

The list is improved by local search on errors plus a price for each comparison: cover what is still wrong with new
rules, move rules to their best rank, reduce each again in the place where it stands, merge
like rules, and drop those that do not pay.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import accumulate, islice

import numpy as np

from miner.kernels import Array, each, kernel
from miner.rules.bitsets import lowest_bit
from miner.rules.search import GUARDS, Draft, Search, Stage

# The groups of entries that a rule meets in its place: those that it would put right or wrong, those of other
# classes that are wrong anyway or that an earlier rule has taken, and the rest of its own class.
FIXED, BROKEN, LOST, TAKEN, SPARE = range(5)

# What a rule costs beside its comparisons.
_RULE_COST = 0.5


@kernel
def _gains_by_rank(
    covers: Array, decisions: Array, cover: Array, label: int, labels: Array, weights: Array, gains: Array
) -> None:
    """gains[r] = the errors that a rule removes at rank r. The last of `covers` is the default's."""
    for w in range(len(cover)):
        left = cover[w]
        for rank in range(len(covers)):
            word = left & covers[rank, w]
            left &= ~word
            while word and decisions[rank] != label:
                i = 64 * w + lowest_bit(word)
                gains[rank] += weights[i] * (int(labels[i] == label) - int(labels[i] == decisions[rank]))
                word &= word - np.uint64(1)
            if not left:
                break
    for rank in range(len(gains) - 2, -1, -1):
        gains[rank] += gains[rank + 1]


class RuleList:
    """Rules in order, and a default class. `price` is what one comparison costs, in errors."""

    def __init__(self, search: Search, price: float) -> None:
        self.search, self.space, self.price = search, search.space, price
        self.rules: list[Draft] = []
        self.default = search.majority if search.default is None else search.default
        self.nothing = np.zeros_like(self.space.everything)

    def cost(self) -> float:
        """Comparisons, and a little for each rule. Readers expect rules for the exceptions, not for the majority."""
        cost = sum(rule.cost + _RULE_COST for rule in self.rules)
        return cost if self.search.stakes[self.default] >= 0.85 * self.search.stakes.max() else 1.1 * cost + 2

    def errors(self) -> float:
        return self.space.weight(self.space.everything & ~self.right())

    def loss(self) -> float:
        return self.errors() + self.price * self.cost()

    def right(self) -> Array:
        """The entries that the list gets right."""
        right = self.space.members[self.default]
        for rule in reversed(self.rules):
            right = self._below(rule, right)
        return right

    def taken(self) -> list[Array]:
        """For each rank, the default's included, the entries that earlier rules take."""
        return list(accumulate((rule.cover for rule in self.rules), np.bitwise_or, initial=self.nothing))

    def _below(self, rule: Draft, right: Array) -> Array:
        """What is right once `rule` is put above rules that get `right` right."""
        return np.asarray(right ^ (rule.cover & (right ^ self.space.members[rule.label])))

    def _groups(self, label: int, taken: Array, right: Array) -> Array:
        own = self.space.members[label]
        others, settled = self.space.everything ^ own, taken | right
        return np.array([own & ~settled, others & right & ~taken, others & ~settled, others & taken, own & settled])

    def places(self) -> Iterator[tuple[Draft, Array]]:
        """Each rule, from the last to the first, with the groups that it meets in its place."""
        right = self.space.members[self.default]
        for rule, taken in zip(self.rules[::-1], self.taken()[-2::-1], strict=True):
            yield rule, self._groups(rule.label, taken, right)
            right = self._below(rule, right)

    def _gain(self, rule: Draft | None, groups: Array) -> float:
        """The errors that a rule removes, less its price."""
        if rule is None:
            return -math.inf
        removed = self.space.weight(rule.cover & groups[FIXED]) - self.space.weight(rule.cover & groups[BROKEN])
        return removed - self.price * (rule.cost + _RULE_COST)

    def _reduce(
        self,
        start: Array | None,
        label: int,
        groups: Array,
        *,
        grow: bool,
        strict: bool = False,
        allowed: Array | None = None,
    ) -> Draft | None:
        """The value reduct of `start`, after first making it more exact if `grow`. None if it breaks the limits.

        If `strict`, entries that are wrong anyway count against it too.
        """
        search = self.search
        growth = Stage(-0.95, search.prior / 2, 8 if start is None else 14, budget=self.space.budget)
        paying = Stage(0, self.price)
        # Among equals, prefer the rule that is truer and wider on its own.
        factors = (1, -1, -1 if strict else -0.03, 0, 0.01)
        rule = search.improve(start, label, groups, factors, *([growth] * grow), paying, allowed=allowed)
        if search.admits(rule):
            return rule
        if self._gain(rule, groups) <= 0:
            return None
        if grow:
            exact = growth._replace(rate=-0.999, steps=20)
            if search.options.min_strength > 1:
                exact = exact._replace(guard=1e-9)
            start = search.improve(start, label, groups, (1, -1, -1, -1, 0), exact, allowed=allowed).mask
        guarded = (paying._replace(guard=guard) for guard in GUARDS)
        rule = search.improve(start, label, groups, factors, *guarded)
        return rule if search.admits(rule) else None

    def _propose(self, label: int, groups: Array, strict: bool, uniform: float) -> Draft | None:
        """A rule that pays: grown from no conditions, or failing that reduced from a granule that is still wrong."""
        if self.space.weight(groups[FIXED]) <= self.price * (1 + _RULE_COST):
            return None
        rule = self._reduce(None, label, groups, grow=True, strict=strict)
        if self._gain(rule, groups) > 0:
            return rule
        seed = self.search.seed(groups[FIXED], uniform)
        rule = self._reduce(seed, label, groups, grow=True, strict=strict)
        return rule if self._gain(rule, groups) > 0 else None

    def cover(self, *, first: bool = False, strict: bool = False, defaultless: bool = False) -> None:
        """Add rules while any pays: below the others, the most accurate first, or above them if `first`."""
        space, prior = self.space, self.search.prior
        taken = self.nothing if first else self.taken()[-1]
        right = self.right() if first else self.nothing if defaultless else space.members[self.default]

        def offer(task: tuple[int, float]) -> tuple[float, Draft] | None:
            groups = self._groups(task[0], taken, right)
            if not (rule := self._propose(task[0], groups, strict, task[1])):
                return None
            if first:
                return self._gain(rule, groups), rule
            fixed, met = space.weight(rule.cover & groups[FIXED]), space.weight(rule.cover & ~taken)
            return (fixed + prior) / (met + 2 * prior), rule

        offers: dict[int, tuple[float, Draft] | None] = {}
        stale = list(range(space.n_classes))
        while True:
            tasks = zip(stale, self.search.rng.random(len(stale)).tolist(), strict=True)
            offers.update(zip(stale, each(offer, tasks, space.codes.size), strict=True))
            if not any(offers.values()):
                return
            rule = max(filter(None, offers.values()), key=lambda offer: offer[0])[1]
            if self._gain(rule, self._groups(rule.label, taken, right)) > 0:
                self.rules.insert(0 if first else len(self.rules), rule)
                taken, right = (taken, self._below(rule, right)) if first else (taken | rule.cover, right)
            # Among many classes, one rule changes little for the others.
            stale = list(range(space.n_classes)) if space.n_classes <= 4 else [rule.label]

    def adopt(self, other: "RuleList") -> None:
        """Take over a list that was found on another space with the same bins."""
        self.default = other.default
        self.rules = [rule._replace(cover=self.space.cover(rule.mask)) for rule in other.rules]

    def enforce_limits(self) -> None:
        """Mend or drop adopted rules that are too weak or inaccurate here."""
        mended = [
            rule if self.search.admits(rule) else self._reduce(rule.mask, rule.label, groups, grow=False)
            for rule, groups in self.places()
        ]
        self.rules = [rule for rule in reversed(mended) if rule]

    def reorder(self) -> None:
        """Move each rule to the rank where it removes most errors."""
        space = self.space
        covers = np.array([*(rule.cover for rule in self.rules), space.everything])
        decisions = np.array([*(rule.label for rule in self.rules), self.default])
        order = list(range(len(self.rules)))
        for index, rule in enumerate(self.rules):
            rank = order.index(index)
            del order[rank]
            others, gains = [*order, -1], np.zeros(len(covers) - 1)
            _gains_by_rank(
                covers[others], decisions[others], rule.cover, rule.label, space.labels, space.weights, gains
            )
            order.insert(int(gains.argmax()) if gains.max() > gains[rank] + 1e-9 else rank, index)
        self.rules = [self.rules[index] for index in order]

    def revise(self, tries: int) -> None:
        """Give each rule so many tries to improve in its place, and drop those that do not pay there.

        All tries are made against the list as it stands, so that they can run side by side.
        """
        tasks = (
            [self._retry(rule, groups, attempt) for rule, groups in self.places() for attempt in range(tries)]
            if tries
            else []
        )
        retried = iter(each(lambda task: task(), tasks, self.space.codes.size))
        right, kept = self.space.members[self.default], []
        for rule, taken in zip(self.rules[::-1], self.taken()[-2::-1], strict=True):
            groups = self._groups(rule.label, taken, right)
            versions = [
                rule,
                *(v for v in islice(retried, tries) if v and not np.array_equal(v.mask, rule.mask)),
            ]
            gains = [self._gain(version, groups) for version in versions]
            if max(gains) > 0:
                kept.append(versions[gains.index(max(gains))])
                right = self._below(kept[-1], right)
        self.rules = kept[::-1]

    def _retry(self, rule: Draft, groups: Array, attempt: int) -> Callable[[], Draft | None]:
        """First reduce the rule as it is, then grow it anew, then grow it from a random half of its conditions."""
        start, allowed = None if attempt == 1 else rule.mask, None
        if attempt > 1:
            start, allowed = rule.mask.copy(), self.search.some_attributes(0.7)
            for a in self.space.conditioned(start):
                start[self.space.span(a)] |= self.search.rng.random() < 0.5
        return partial(self._reduce, start, rule.label, groups, grow=attempt > 0, allowed=allowed)

    def merge(self) -> None:
        """Replace two rules of a class by one reduced from both, where that lowers the loss."""
        loss = self.loss()
        for pair in self._alike_pairs():
            rules = self.rules
            ranks = [rank for rank, rule in enumerate(rules) if any(rule is one for one in pair)]
            if len(ranks) < 2:
                continue
            rest = [rule for rank, rule in enumerate(rules) if rank not in ranks]
            for rank in {ranks[0], ranks[1] - 1}:
                self.rules = rest[rank:]
                taken = reduce(np.bitwise_or, (rule.cover for rule in rest[:rank]), self.nothing)
                groups = self._groups(pair[0].label, taken, self.right())
                merged = self._reduce(self.space.hull(pair[0].mask, pair[1].mask), pair[0].label, groups, grow=False)
                if merged:
                    self.rules = [*rest[:rank], merged, *rest[rank:]]
                    if (lower := self.loss()) < loss:
                        loss, rules = lower, self.rules
            self.rules = rules

    def _alike_pairs(self) -> list[tuple[Draft, Draft]]:
        """Each rule with the rule of its class that has most nearly the same conditions."""
        pairs = set()
        masks, labels = np.array([rule.mask for rule in self.rules]), np.array([rule.label for rule in self.rules])
        for rank, rule in enumerate(self.rules):
            kin = np.flatnonzero((labels == rule.label) & (np.arange(len(labels)) != rank))
            if len(kin):
                differing = np.add.reduceat(masks[kin] != rule.mask, self.space.offsets[:-1], axis=1, dtype=float)
                nearest = int(kin[np.sqrt(differing / np.diff(self.space.offsets)).sum(axis=1).argmin()])
                pairs.add((min(rank, nearest), max(rank, nearest)))
        return [(self.rules[first], self.rules[second]) for first, second in sorted(pairs)]

    def choose_default(self, tries: int) -> None:
        """Try as the default the classes that would save most, in entries left over and in the cost of their rules."""
        if self.search.default is not None:
            return
        savings = self.space.class_weights(self.space.everything & ~self.taken()[-1])
        for rule in self.rules:
            savings[rule.label] += self.price * rule.cost
        rules, outcomes = self.rules, []
        for label in sorted({self.default, *np.argsort(-savings, kind="stable")[:tries].tolist()}):
            self.default, self.rules = label, rules
            self.revise(0)
            outcomes.append((self.loss(), label, self.rules))
        _, self.default, self.rules = min(outcomes, key=lambda outcome: outcome[:2])

    def shorten(self, most: int) -> None:
        """Drop the rules that pay least, letting the others grow into their place, until `most` are left."""
        while len(self.rules) > most:
            gains = np.array([self._gain(rule, groups) for rule, groups in self.places()])[::-1]
            dropped = np.argsort(gains, kind="stable")[: 1 + (len(gains) - most) // 4]
            self.rules = [rule for rank, rule in enumerate(self.rules) if rank not in dropped]
            self.revise(2)
            self.choose_default(1)
