"""A list of rules, of which the first match decides, and the moves that `miner.rules.shortlist` makes on it."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import accumulate, islice

import numpy as np

from miner import tuning
from miner.kernels import Array, each
from miner.rules.objectives import Errors, GroupWeights, Place, gains_by_rank
from miner.rules.reduction import Stage
from miner.rules.search import Draft, Search


class RuleList:
    """Rules in order, and a default class. `price` is what one comparison costs, in errors."""

    def __init__(self, search: Search, price: float) -> None:
        self.search, self.space, self.price = search, search.space, price
        self.rules: list[Draft] = []
        self.default = search.majority if search.default is None else search.default
        self.nothing = np.zeros_like(self.space.everything)

    def cost(self) -> float:
        """Comparisons, and a little for each rule. A list whose default is not a major class counts as longer."""
        cost = sum(rule.cost + tuning.RULE_COST for rule in self.rules)
        is_major = self.search.stakes[self.default] >= tuning.MAJOR_SHARE * self.search.stakes.max()
        return cost if is_major else tuning.MINOR_FACTOR * cost + tuning.MINOR_COST

    def errors(self) -> float:
        return Errors.of(self.space, self.default, self.rules).loss()

    def loss(self) -> float:
        return self.errors() + self.price * self.cost()

    def taken(self) -> list[Array]:
        """For each rank, the default's included, the entries that earlier rules take."""
        return list(accumulate((rule.cover for rule in self.rules), np.bitwise_or, initial=self.nothing))

    def places(self) -> Iterator[tuple[Draft, Place]]:
        """Each rule in its place, from the last to the first."""
        below = Errors.of(self.space, self.default)
        for rule, taken in zip(self.rules[::-1], self.taken()[-2::-1], strict=True):
            yield rule, below.place(rule.label, taken)
            below = below.under(rule)

    def place(self, rank: int, label: int | None = None) -> Place:
        """The place of the rule at this rank, or with a `label` that of a further rule above it."""
        below = Errors.of(self.space, self.default, self.rules[rank + (label is None) :])
        return below.place(self.rules[rank].label if label is None else label, self.taken()[rank])

    def _gain(self, rule: Draft | None, place: Place) -> float:
        """The errors that a rule removes, less its price."""
        return -math.inf if rule is None else place.gain(rule.cover) - self.price * (rule.cost + tuning.RULE_COST)

    def reduced(
        self, start: Array | None, place: Place, *, grow: bool, strict: bool = False, allowed: Array | None = None
    ) -> Draft | None:
        """The value reduct of `start`, after first making it purer if `grow`. None if it cannot keep to the limits.

        If `strict`, entries that are wrong anyway count fully against it.
        """
        search, label, pruning = self.search, place.label, Stage(self.price)
        steps = tuning.GROWTH_STEPS if start is None else tuning.REGROWTH_STEPS
        price = tuning.GROWTH_PRICE * search.prior
        growth = Stage(price, tuning.GROWTH_RATE, rising=True, steps=steps, budget=self.space.budget)
        gains = place.gains(GroupWeights(lost=-1 if strict else tuning.LOST_WEIGHT, spare=tuning.SPARE_WEIGHT))
        rule = search.improve(start, label, gains, *([growth] * grow), pruning, allowed=allowed)
        if search.admits(rule):
            return rule
        if self._gain(rule, place) <= 0:
            return None
        if grow:
            guard = tuning.STRENGTH_GUARD if search.options.min_strength > 1 else 0.0
            exact = growth._replace(rate=tuning.EXACT_RATE, steps=tuning.EXACT_STEPS, guard=guard)
            alone = place.gains(GroupWeights(lost=-1, taken=-1))
            start = search.improve(start, label, alone, exact, allowed=allowed).mask
        rule = search.improve(start, label, gains, *pruning.guarded())
        return rule if search.admits(rule) else None

    def proposed(self, place: Place, strict: bool, uniform: float) -> Draft | None:
        """A rule that pays: grown from no conditions, or failing that reduced from a granule that is still wrong."""
        if self.space.weight(place.fixable) <= self.price * (1 + tuning.RULE_COST):
            return None
        rule = self.reduced(None, place, grow=True, strict=strict)
        if self._gain(rule, place) > 0:
            return rule
        rule = self.reduced(self.search.seed(place.fixable, uniform, place.label), place, grow=True, strict=strict)
        return rule if self._gain(rule, place) > 0 else None

    def cover(self, *, first: bool = False, strict: bool = False, defaultless: bool = False) -> None:
        """Add rules while any pays: below the others, the most accurate first, or above them if `first`."""
        space, prior = self.space, self.search.prior
        taken, later = (self.nothing, self.rules) if first else (self.taken()[-1], [])
        below = Errors(space, self.nothing) if defaultless else Errors.of(space, self.default, later)

        def offer(task: tuple[int, float]) -> tuple[float, Draft] | None:
            place = below.place(task[0], taken)
            if not (rule := self.proposed(place, strict, task[1])):
                return None
            if first:
                return self._gain(rule, place), rule
            fixed, met = space.weight(rule.cover & place.fixable), space.weight(rule.cover & ~taken)
            return (fixed + prior) / (met + 2 * prior), rule

        offers: dict[int, tuple[float, Draft] | None] = {}
        stale = self.search.labels
        while True:
            tasks = zip(stale, self.search.rng.random(len(stale)).tolist(), strict=True)
            offers.update(zip(stale, each(offer, tasks, space.codes.size), strict=True))
            if not any(offers.values()):
                return
            rule = max(filter(None, offers.values()), key=lambda offer: offer[0])[1]
            if self._gain(rule, below.place(rule.label, taken)) > 0:
                self.rules.insert(0 if first else len(self.rules), rule)
                taken, below = (taken, below.under(rule)) if first else (taken | rule.cover, below)
            stale = self.search.labels if space.n_classes <= tuning.FEW_CLASSES else [rule.label]

    def adopt(self, other: RuleList) -> None:
        """Take over a list that was found on another space with the same bins."""
        self.default = other.default
        self.rules = [rule._replace(cover=self.space.cover(rule.mask)) for rule in other.rules]

    def enforce_limits(self) -> None:
        """Mend or drop adopted rules that are too weak or inaccurate here."""
        mended = [
            rule if self.search.admits(rule) else self.reduced(rule.mask, place, grow=False)
            for rule, place in self.places()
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
            rest = [*order, -1]
            gains = gains_by_rank(covers[rest], decisions[rest], rule.cover, rule.label, space.labels, space.weights)
            order.insert(int(gains.argmax()) if gains.max() > gains[rank] + 1e-9 else rank, index)
        self.rules = [self.rules[index] for index in order]

    def revise(self, tries: int) -> None:
        """Give each rule so many tries to improve in its place, and drop those that do not pay there.

        All tries are made against the list as it stands, so that they can run side by side.
        """
        places = self.places() if tries else ()
        tasks = [self._retry(rule, place, attempt) for rule, place in places for attempt in range(tries)]
        retried = iter(each(lambda task: task(), tasks, self.space.codes.size))
        below, kept = Errors.of(self.space, self.default), []
        for rule, taken in zip(self.rules[::-1], self.taken()[-2::-1], strict=True):
            place = below.place(rule.label, taken)
            versions = [rule, *(v for v in islice(retried, tries) if v and not np.array_equal(v.mask, rule.mask))]
            gains = [self._gain(version, place) for version in versions]
            if max(gains) > 0:
                kept.append(versions[gains.index(max(gains))])
                below = below.under(kept[-1])
        self.rules = kept[::-1]

    def _retry(self, rule: Draft, place: Place, attempt: int) -> Callable[[], Draft | None]:
        """First reduce the rule as it is, then grow it anew, then grow it from a random half of its conditions."""
        start, allowed = None if attempt == 1 else rule.mask, None
        if attempt > 1:
            start, allowed = rule.mask.copy(), self.search.some_attributes(tuning.RETRY_ATTRIBUTES)
            for a in self.space.conditioned(start):
                start[self.space.span(a)] |= self.search.rng.random() < tuning.RETRY_DROP
        return partial(self.reduced, start, place, grow=attempt > 0, allowed=allowed)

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
                taken = reduce(np.bitwise_or, (rule.cover for rule in rest[:rank]), self.nothing)
                place = Errors.of(self.space, self.default, rest[rank:]).place(pair[0].label, taken)
                if merged := self.reduced(self.space.hull(pair[0].mask, pair[1].mask), place, grow=False):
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
            gains = np.array([self._gain(rule, place) for rule, place in self.places()])[::-1]
            dropped = np.argsort(gains, kind="stable")[: 1 + (len(gains) - most) // tuning.SHORTENING_PARTS]
            self.rules = [rule for rank, rule in enumerate(self.rules) if rank not in dropped]
            self.revise(2)
            self.choose_default(1)
