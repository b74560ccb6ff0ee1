"""Mending an earlier run's rules. A change is made only if the real labels beat chance in asking for it.

Each rule in turn is dropped, moved or found again in its place. Then further rules are added, and all is done again
while anything changes.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from operator import is_

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.bitsets import unpack
from miner.rules.carried import Carried
from miner.rules.likelihood import Sums
from miner.rules.objectives import GroupWeights, Place
from miner.rules.ranking import Model, Ranker
from miner.rules.risk import Risk
from miner.rules.search import Draft
from miner.rules.selection import RuleList
from miner.rules.thresholds import refitted


def steadied(
    risk: Risk, ranker: Ranker, carried: Carried, fitted: Callable[[Sums, Sequence[Draft]], Model]
) -> list[Draft]:
    """Segments or a scorecard. The smoothed rates must agree to a change too, which spares most that are luck."""
    sums = (_without_dead(each, carried) for each in (risk.real_rows, risk.smoothed_rows, risk.blended_rows(0.5)))
    real, smooth, blend = (fitted(each, carried.living) for each in sums)

    def takes(rules: Sequence[Draft]) -> bool:
        """Make the change if it holds up."""
        nonlocal real, smooth, blend
        new_real, new_smooth = real.of(rules), smooth.of(rules)
        gain, agreed = new_real.worth - real.worth, new_smooth.worth - smooth.worth
        price = ranker.price * (sum(rule.cost for rule in rules) - sum(rule.cost for rule in kept))
        if sum(id(rule) in flagged for rule in kept) > sum(id(rule) in flagged for rule in rules) and len(rules) < len(
            kept
        ):
            # A rule that fills the budget earns its place by that, so it goes only if it does harm.
            holds = gain > bar
        elif len(rules) < len(kept):
            holds = min(gain, agreed) > tuning.STEADY_DROP * price
        else:
            holds = gain > bar + price and agreed > price + ranker.price
        if holds:
            real, smooth, blend, kept[:] = new_real, new_smooth, blend.of(rules), rules
        return holds

    def mends(rule: Draft) -> bool:
        others = [other for other in kept if other is not rule]
        if takes(others):
            return True
        rest = blend.of(others)
        same = rest.offer(rule)
        found = [offer.rule for offer in ranker.retried(rest, rule, same.aim, tuning.RANKING_TRIES)]
        sharp = (risk.sharpened(real.of(others), new) for new in (*found, rule._replace(known=None)) if new.cost)
        offers = [same, *(rest.offer(variant) for new in sharp for variant in carried.variants(rule, new))]
        offers = [offer for offer in offers if offer is same or ranker.admits(offer.rule)]
        return takes(rest.added(max(offers, key=lambda offer: offer.worth - ranker.price * offer.rule.cost)).rules)

    def adds() -> bool:
        offers = ranker.proposed(blend) if len(kept) != risk.search.options.max_rules else []
        found = (risk.sharpened(real, offer.rule) for offer in offers[: tuning.KEPT_OFFERS])
        worded = (carried.variants(rule._replace(known=None), rule)[0] for rule in found)
        return any(takes(blend.added(blend.offer(rule)).rules) for rule in worded)

    kept, earlier = list(carried.living), carried.earlier
    # What a few added rows seem to ask for was mostly there before, and was weighed when the rules were mined.
    bar = risk.chance * (1 + tuning.STEADY_DOUBT * max(1 - carried.new_share / tuning.STEADY_FEW, 0))
    has_border = earlier and earlier.predicts.is_list and risk.search.options.flag
    flagged = set(map(id, carried.drafts[: earlier.cut])) if earlier and has_border else set()
    for _ in range(tuning.STEADY_ROUNDS):
        changes = [mends(rule) for rule in list(kept) if not rule.is_fixed and any(rule is each for each in kept)]
        while len(kept) < tuning.MOST_RANKING_RULES and adds():
            changes.append(True)
        if not any(changes):
            break
    return kept


def _without_dead(sums: Sums, carried: Carried) -> Sums:
    """The rows that only retired rules cover get the rate of the rows that no rule covers."""
    if not carried.retired:
        return sums
    dead, living = (_covered(rules, len(sums.weights)) for rules in (carried.retired, carried.living))
    rest = ~dead & ~living
    rate = sums.totals @ rest / max(sums.weights @ rest, 1e-9)
    return Sums(sums.weights, np.where(dead & ~living, sums.weights * rate, sums.totals))


def _covered(rules: Sequence[Draft], n: int) -> Array:
    return reduce(np.logical_or, (unpack(rule.cover, n) for rule in rules), np.zeros(n, bool))


def steady_list(rules: RuleList, values: Array, carried: Carried) -> None:
    """A short list on the sampled rows, whose raw `values` are given. Its price is that of a fresh one."""
    space = rules.space

    def beats(new: Array, old: Array, place: Place, extra: float) -> bool:
        """Whether a cover mends more rows than another, beyond its price and by McNemar's test."""
        gain = place.gain(new) - place.gain(old)
        contested = space.weight((new ^ old) & (place.groups[0] | place.groups[1]))
        return gain > rules.price * extra and gain > tuning.STEADY_ERRORS * math.sqrt(contested * space.weights.max())

    def sharpened(rule: Draft, place: Place) -> Draft:
        return refitted(rules.search, rule, values, place.gains(GroupWeights(spare=tuning.SPARE_WEIGHT)))

    for _ in range(tuning.STEADY_ROUNDS):
        before = list(rules.rules)
        for rank in range(len(before) - 1, -1, -1):
            rule, place = rules.rules[rank], rules.place(rank)
            if rule.is_fixed:
                continue
            if place.gain(rule.cover) <= 0:
                del rules.rules[rank]
                continue
            found = filter(None, (rules.reduced(rule.mask, place, grow=grow) for grow in (False, True)))
            variants = [variant for new in found for variant in carried.variants(rule, sharpened(new, place))]
            better = [each for each in variants if beats(each.cover, rule.cover, place, each.cost - rule.cost)]
            rules.rules[rank] = max(better, key=lambda each: place.gain(each.cover), default=rule)
        n_fixed = sum(rule.is_fixed for rule in rules.rules)
        for label, is_first in product(rules.search.labels, (False, True)):
            while len(rules.rules) != rules.search.options.max_rules:
                rank = n_fixed if is_first else len(rules.rules)
                place = rules.place(rank, label)
                new = rules.proposed(place, False, rules.search.rng.random())
                new = new and carried.variants(new, sharpened(new, place))[0]
                if (
                    not new
                    or carried.revives(new, place.fixable)
                    or not beats(new.cover, rules.nothing, place, new.cost)
                ):
                    break
                rules.rules.insert(rank, new)
        if len(before) == len(rules.rules) and all(map(is_, before, rules.rules)):
            break
