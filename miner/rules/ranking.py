"""The local search that segments and scorecards share. It maximises a log-likelihood less a price for each comparison.

A `Ranking` is such a model. It says where a further rule could *aim*, such as at a rank and a rate. With the aim
fixed, each entry gains or loses a known amount by being covered, and `miner.rules.reduction` finds the rule. The rule
found then gives a better aim, and is improved once more.

1. Find a rule for each aim, and add the one that pays most. Go on while any pays.
2. Take out each rule in turn, and put back the best of: nothing, the rule improved, and the rule grown anew from
   some of its conditions.
3. Do both once more.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.reduction import Stage
from miner.rules.search import Draft, Gains, Search


class Offer(NamedTuple):
    """A further rule, its best aim, and the model's log-likelihood with it."""

    worth: float
    rule: Draft
    aim: Any


class Ranking(Protocol):
    """An immutable model, fitted to the sums of a space's entries. `worth` is its log-likelihood."""

    rules: tuple[Draft, ...]
    worth: float

    def aims(self) -> Sequence[Any]: ...

    def lowers(self, aim: Any) -> bool:
        """Whether a rule with this aim would lower the mean of what it covers."""

    def gains(self, aim: Any) -> tuple[Gains, float]:
        """What covering each entry gains, and about how much that is for a row."""

    def offer(self, rule: Draft) -> Offer: ...
    def added(self, offer: Offer) -> Self: ...
    def of(self, rules: Sequence[Draft]) -> Self: ...


@dataclass(frozen=True)
class Ranker:
    """A rule has the search's positive label, unless it lowers a number. A comparison costs `price` nats."""

    search: Search
    price: float

    @property
    def label(self) -> int:
        return self.search.positive or 0

    def score(self, model: Ranking) -> float:
        return model.worth - self.price * sum(rule.cost for rule in model.rules)

    def fitted[Model: Ranking](self, model: Model) -> Model:
        for _ in range(tuning.RANKING_ROUNDS):
            model = self.revised(self._extended(model), tuning.RANKING_TRIES)
        return self.revised(model)

    def _extended[Model: Ranking](self, model: Model) -> Model:
        """The best few offers that lose are made again, as they often win later."""
        kept: list[Draft] = []
        while len(model.rules) < (self.search.options.max_rules or tuning.MOST_RANKING_RULES):
            paying = self.proposed(model, kept)
            if not paying:
                break
            first, *others = paying
            longer = model.added(self._paying(model, [first, *self._found(model, first.rule.mask, first.aim)])[0])
            if self.score(longer) <= self.score(model):
                break
            model, kept = longer, [offer.rule for offer in others[: tuning.KEPT_OFFERS]]
        return model

    def proposed(self, model: Ranking, kept: Sequence[Draft] = ()) -> list[Offer]:
        """Further rules that pay, the best first."""
        aims = model.aims()
        offers = [offer for aim in aims for offer in self._found(model, None, aim, grow=True)]
        paying = self._paying(model, [*offers, *map(model.offer, kept)])
        # A granule shows what no single condition does.
        return paying or self._paying(model, self._found(model, self._seed(model, aims), aims[-1], grow=True))

    def retried(self, rest: Ranking, rule: Draft, aim: Any, tries: int) -> list[Offer]:
        """The rule improved, and so many times grown anew from some of its conditions."""
        offers = self._found(rest, rule.mask, aim)
        for _ in range(tries):
            for offer in self._found(rest, self._loosened(rule), aim, grow=True):
                offers += [offer, *self._found(rest, offer.rule.mask, offer.aim)]
        return offers

    def around[Model: Ranking](self, model: Model, fixed: Sequence[Draft]) -> Model:
        """The model with these rules in it, and the others fitted around them."""
        for rule in fixed:
            model = model.added(model.offer(rule))
        return self.fitted(model)

    def revised[Model: Ranking](self, model: Model, tries: int = 0) -> Model:
        for rule in model.rules:
            others = [other for other in model.rules if other is not rule]
            if len(others) == len(model.rules):
                continue
            rest = model.of(others)
            same = rest.offer(rule)
            paying = [same] if rule.is_fixed else self._paying(rest, [same, *self.retried(rest, rule, same.aim, tries)])
            revised = rest.added(paying[0]) if paying else rest
            if self.score(revised) > self.score(model) - 1e-9 or not self.admits(rule):
                model = revised
        return model

    def admits(self, rule: Draft) -> bool:
        return not self.search.has_limits or self.search.admits(rule)

    def _found(self, model: Ranking, start: Array | None, aim: Any, *, grow: bool = False) -> list[Offer]:
        """The offer of a rule for this aim, unless the search ends without conditions or where it began."""
        (gains, unit), pruning = model.gains(aim), Stage(self.price)
        growth = Stage(unit * tuning.RANKING_GROWTH_PRICE, tuning.RANKING_PURITY, True, tuning.RANKING_STEPS)
        label = 1 - self.label if model.lowers(aim) else self.label
        rule = self.search.improve(start, label, gains, *[growth] * grow, pruning)
        if rule.cost and not self.admits(rule):
            rule = self.search.improve(rule.mask, label, gains, *pruning.guarded())
        is_new = grow or start is None or not np.array_equal(rule.mask, start)
        return [model.offer(rule)] if rule.cost and is_new else []

    def _seed(self, model: Ranking, aims: Sequence[Any]) -> Array:
        return self.search.seed(model.gains(aims[-1])[0].groups[0], self.search.rng.random(), self.label)

    def _loosened(self, rule: Draft) -> Array:
        mask, space = rule.mask.copy(), self.search.space
        for a in space.conditioned(mask):
            mask[space.span(a)] |= self.search.rng.random() < tuning.RETRY_DROP
        return mask

    def _paying(self, model: Ranking, offers: Iterable[Offer]) -> list[Offer]:
        """The offers that pay for their comparisons, the best first."""
        profits = ((offer.worth - self.price * offer.rule.cost - model.worth, offer) for offer in offers)
        paying = [pair for pair in profits if pair[0] > 0 and self.admits(pair[1].rule)]
        return [offer for _, offer in sorted(paying, key=lambda pair: -pair[0])]
