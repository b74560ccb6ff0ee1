"""Mending an earlier run's rules. A change is made only if the real labels beat chance in asking for it.

Each rule in turn is dropped, moved or found again in its place. Then further rules are added, and all is done again
while anything changes. That weighs all rows alike, so `miner.rules.shifts` first follows what only the added ones show.
"""

from collections.abc import Callable, Sequence
from operator import is_

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.carried import Carried
from miner.rules.likelihood import Sums
from miner.rules.ranking import Ranker, Ranking
from miner.rules.risk import Risk
from miner.rules.search import Draft
from miner.rules.selection import RuleList
from miner.rules.shifts import further_rules, is_open, list_on, pays, sharpened, shift_list, shifted_ranking, sums_of


def steadied[Model: Ranking](
    risk: Risk, ranker: Ranker, carried: Carried, fitted: Callable[[Sums, Sequence[Draft]], Model]
) -> list[Draft]:
    """Segments or a scorecard. The smoothed rates must agree to a change too, which spares most that are luck."""
    kept, earlier = shifted_ranking(risk, carried, fitted), carried.earlier
    sums, is_current = (risk.real_rows, risk.smoothed_rows, risk.blended_rows(0.5)), carried.is_current(kept)
    real, smooth, blend = (fitted(sums_of(each, is_current), kept) for each in sums)

    def takes(rules: Sequence[Draft]) -> bool:
        """Make the change if it holds up."""
        nonlocal real, smooth, blend
        new_real, new_smooth = real.of(rules), smooth.of(rules)
        gain, agreed = new_real.worth - real.worth, new_smooth.worth - smooth.worth
        price = ranker.price * (sum(rule.cost for rule in rules) - sum(rule.cost for rule in kept))
        is_shorter = len(rules) < len(kept)
        if is_shorter and flagged & set(map(id, kept)) <= set(map(id, rules)):
            holds = min(gain, agreed) > tuning.STEADY_DROP * price
        else:
            # A rule that fills the budget earns its place by that, so it goes only if it does harm.
            holds = gain > bar if is_shorter else gain > bar + price and agreed > price + ranker.price
            holds = holds and (not (has_border and doubt) or is_news(rules, gain))
        if holds:
            real, smooth, blend, kept[:] = new_real, new_smooth, blend.of(rules), rules
        return holds

    def is_news(rules: Sequence[Draft], gain: float) -> bool:
        """A list gave up some fit to meet its budget, so only what the added rows show themselves may change it."""
        if carried.is_added is None:
            return len(rules) > len(kept)
        added = fitted(sums_of(risk.real_rows, carried.is_added), kept)
        return added.of(rules).worth - added.worth > risk.chance + tuning.SHIFT_MARGIN * gain * new_share

    def mends(rule: Draft) -> bool:
        others = [other for other in kept if other is not rule]
        if takes(others):
            return True
        rest = blend.of(others)
        same = rest.offer(rule)
        found = [offer.rule for offer in ranker.retried(rest, rule, same.aim, tuning.RANKING_TRIES)]
        # A rule on other columns altogether is a further one, which must not push this one out.
        found = [new for new in found if np.isin(space.conditioned(new.mask), space.conditioned(rule.mask)).any()]
        real_rest = real.of(others)
        sharp = (risk.sharpened(real_rest, new) for new in (*found, rule._replace(known=None)) if new.cost)
        offers = [same, *(rest.offer(variant) for new in sharp for variant in carried.variants(rule, new))]
        offers = [offer for offer in offers if offer is same or ranker.admits(offer.rule)]
        return takes(rest.added(max(offers, key=lambda offer: offer.worth - ranker.price * offer.rule.cost)).rules)

    def adds() -> bool:
        offers = ranker.proposed(blend) if len(kept) != risk.search.options.max_rules else []
        found = (risk.sharpened(real, offer.rule) for offer in offers[: tuning.KEPT_OFFERS])
        worded = (carried.variants(rule._replace(known=None), rule)[0] for rule in found)
        return any(takes(blend.added(blend.offer(rule)).rules) for rule in worded)

    space, new_share = risk.by_row, carried.start.new_share
    # What a few added rows seem to ask for was mostly there before, and was weighed when the rules were mined.
    doubt = tuning.STEADY_DOUBT * max(1 - new_share / tuning.STEADY_FEW, 0)
    bar = risk.chance * (1 + doubt)
    has_border = earlier and earlier.predicts.is_list and risk.search.options.flag
    flagged = set(map(id, carried.drafts[: earlier.cut])) if earlier and has_border else set()
    for _ in range(tuning.STEADY_ROUNDS):
        changes = [mends(rule) for rule in list(kept) if is_open(rule, is_current) and any(rule is r for r in kept)]
        while len(kept) < tuning.MOST_RANKING_RULES and adds():
            changes.append(True)
        if not any(changes):
            break
    return kept


def steady_list(listed: RuleList, values: Array, carried: Carried) -> None:
    """A short list on the sampled rows, whose raw `values` are given. Its price is that of a fresh one."""
    shift_list(listed, values, carried)
    rules = list_on(listed, is_current := carried.is_current(listed.rules))
    for _ in range(tuning.STEADY_ROUNDS):
        before = list(rules.rules)
        for rank in range(len(before) - 1, -1, -1):
            rule, place = rules.rules[rank], rules.place(rank)
            if not is_open(rule, is_current):
                continue
            if place.gain(rule.cover) <= 0:
                del rules.rules[rank]
                continue
            found = filter(None, (rules.reduced(rule.mask, place, grow=grow) for grow in (False, True)))
            variants = [each for new in found for each in carried.variants(rule, sharpened(rules, new, values, place))]
            better = [each for each in variants if pays(rules, place, each.cover, rule.cover, each.cost - rule.cost)]
            rules.rules[rank] = max(better, key=lambda each: place.gain(each.cover), default=rule)
        for rank, new, place in further_rules(rules, values, carried):
            if pays(rules, place, new.cover, rules.nothing, new.cost):
                rules.rules.insert(rank, new)
        if len(before) == len(rules.rules) and all(map(is_, before, rules.rules, strict=True)):
            break
    listed.rules = rules.rules
