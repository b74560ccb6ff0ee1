"""Selection of a short list of rules, of which the first match decides.

The list is improved by local search on errors plus a price for each comparison: cover what is still wrong with new
rules, move rules to their best rank, reduce each again in the place where it stands, and drop those that do not pay.
"""

import math
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from miner.kernels import Array, kernel
from miner.rules.bitsets import lowest_bit, mass
from miner.rules.search import Draft, Search, Stage
from miner.tune import P

# The groups of entries that a rule meets in its place: those that it would put right or wrong, those of other
# classes that are wrong anyway or that an earlier rule has taken, and the rest of its own class.
FIXED, BROKEN, LOST, TAKEN, SPARE = range(5)


@kernel
def _gains_by_rank(covers: Array, decisions: Array, cover: Array, label: int, labels: Array, weights: Array, gains: Array) -> None:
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
        self.majority = self.default = int(np.bincount(self.space.true_labels, self.space.rows).argmax())
        self.nothing = np.zeros_like(self.space.everything)
        self.budget = P.budget if self.space.is_even else math.inf

    def cost(self) -> float:
        return sum(rule.cost + P.rho for rule in self.rules) + (self.default != self.majority) * P.defcost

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
        weights = self.space.weights
        removed = mass(rule.cover & groups[FIXED], weights) - mass(rule.cover & groups[BROKEN], weights)
        return removed - self.price * (rule.cost + P.rho)

    def _reduce(
        self, start: Array | None, label: int, groups: Array, *, grow: bool, strict: bool = False, allowed: Array | None = None
    ) -> Draft | None:
        """The value reduct of `start`, after first making it more exact if `grow`. None if it breaks the limits.

        If `strict`, entries that are wrong anyway count against it too.
        """
        search = self.search
        growth = Stage(-P.rmax, P.gpen * search.prior, P.gsteps + (start is not None) * P.ssteps, budget=self.budget)
        paying = Stage(0, self.price)
        factors = (1, -1, -1 if strict else -P.mu, -P.mu3, P.mu2)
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
        guarded = (paying._replace(guard=guard) for guard in (P.guard, 1e6))
        rule = search.improve(start, label, groups, factors, *guarded)
        return rule if search.admits(rule) else None

    def _propose(self, label: int, groups: Array, strict: bool) -> Draft | None:
        """A rule that pays: grown from no conditions, or failing that reduced from a granule that is still wrong."""
        if self.space.weight(groups[FIXED]) <= self.price * (1 + P.rho):
            return None
        rule = self._reduce(None, label, groups, grow=True, strict=strict)
        if P.seedalways or self._gain(rule, groups) <= 0:
            seed = self.search.seed(groups[FIXED], self.space.weights)
            seeded = self._reduce(seed, label, groups, grow=True, strict=strict)
            rule = max(rule, seeded, key=lambda rule: self._gain(rule, groups))
        return rule if self._gain(rule, groups) > 0 else None

    def cover(self, *, first: bool = False, strict: bool = False, defaultless: bool = False) -> None:
        """Add rules while any pays: below the others, the most accurate first, or above them if `first`."""
        space = self.space
        taken = self.nothing if first else self.taken()[-1]
        right = self.right() if first else self.nothing if defaultless else space.members[self.default]
        offers: dict[int, tuple[float, Draft]] = {}
        stale = list(range(space.n_classes))
        while True:
            for label in stale:
                groups = self._groups(label, taken, right)
                offers.pop(label, None)
                if rule := self._propose(label, groups, strict):
                    fixed, met = space.weight(rule.cover & groups[FIXED]), space.weight(rule.cover & ~taken)
                    prior = self.search.prior
                    offers[label] = self._gain(rule, groups) if first else (fixed + prior) / (met + 2 * prior), rule
            if not offers:
                return
            rule = max(offers.values(), key=lambda offer: offer[0])[1]
            if self._gain(rule, self._groups(rule.label, taken, right)) > 0:
                self.rules.insert(0 if first else len(self.rules), rule)
                taken, right = (taken, self._below(rule, right)) if first else (taken | rule.cover, right)
            # Among many classes, one rule changes little for the others.
            stale = list(range(space.n_classes)) if space.n_classes <= P.allk else [rule.label]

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
            _gains_by_rank(covers[others], decisions[others], rule.cover, rule.label, space.labels, space.weights, gains)
            order.insert(int(gains.argmax()) if gains.max() > gains[rank] + 1e-9 else rank, index)
        self.rules = [self.rules[index] for index in order]

    def revise(self, tries: int) -> None:
        """Give each rule so many tries to improve in its place, and drop those that do not pay there."""
        right, kept = self.space.members[self.default], []
        for rule, taken in zip(self.rules[::-1], self.taken()[-2::-1], strict=True):
            groups = self._groups(rule.label, taken, right)
            versions = [rule, *(self._retry(rule, groups, attempt) for attempt in range(tries))]
            if tries and versions[1] and P.trustfirst: versions = versions[1:]
            gains = [self._gain(version, groups) for version in versions]
            best = versions[gains.index(max(gains))]
            if best and max(gains) > 0:
                kept.append(best)
                right = self._below(best, right)
        self.rules = kept[::-1]

    def _retry(self, rule: Draft, groups: Array, attempt: int) -> Draft | None:
        if attempt < 2:
            return self._reduce(None if attempt else rule.mask, rule.label, groups, grow=bool(attempt))
        start = rule.mask.copy()
        for a in self.space.conditioned(start):
            start[self.space.span(a)] |= self.search.rng.random() < 0.5
        return self._reduce(start, rule.label, groups, grow=True, allowed=self.search.some_attributes(0.7))

    def choose_default(self, among: list[int]) -> None:
        """Take the default class with which the list, less the rules that it makes needless, does best."""
        rules, outcomes = self.rules, []
        for self.default in among:
            self.rules = rules
            self.revise(0)
            outcomes.append((self.loss(), self.default, self.rules))
        _, self.default, self.rules = min(outcomes, key=lambda outcome: outcome[:2])

    def likely_defaults(self, most: int) -> list[int]:
        """The classes that the default would serve best: by entries left over, and by the cost of their rules."""
        left = self.space.everything & ~self.taken()[-1]
        savings = np.array([self.space.weight(left & members) for members in self.space.members])
        for rule in self.rules:
            savings[rule.label] += self.price * rule.cost
        return sorted({self.default, *np.argsort(-savings, kind="stable")[:most].tolist()})

    def shorten(self, most: int) -> None:
        """Drop the rules that pay least, letting the others grow into their place, until `most` are left."""
        while len(self.rules) > most:
            gains = np.array([self._gain(rule, groups) for rule, groups in self.places()])[::-1]
            dropped = np.argsort(gains, kind="stable")[: 1 + (len(gains) - most) // 4]
            self.rules = [rule for rank, rule in enumerate(self.rules) if rank not in dropped]
            self.revise(2)
            self.choose_default(self.likely_defaults(1))
