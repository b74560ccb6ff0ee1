"""Thresholds and values that have moved in the added rows. Counted with the older rows, they would seem to stay.

A rule shifts if the added rows alone ask for it beyond chance, and the older ones speak against it. Its earlier form is
then retired, so that the older rows cannot move it back.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.bitsets import unpack
from miner.rules.carried import Carried
from miner.rules.likelihood import Sums
from miner.rules.objectives import GroupWeights, Place
from miner.rules.ranking import Ranking
from miner.rules.reduction import Stage
from miner.rules.risk import Risk
from miner.rules.search import Draft, Gains, Search
from miner.rules.selection import RuleList
from miner.rules.space import Space
from miner.rules.thresholds import refitted

# A row that is left out keeps this much weight, so that no mean divides by zero.
_TRACE = 1e-9


def sums_of(sums: Sums, rows: Array) -> Sums:
    return sums if rows.all() else type(sums)(*(each * np.maximum(rows, _TRACE) for each in sums))


def list_on(rules: RuleList, rows: Array) -> RuleList:
    """The same list, judged on some of its rows."""
    space = rules.space
    space = space if rows.all() else space.relabelled(space.labels, space.weights * rows, space.rows * rows)
    narrowed = RuleList(replace(rules.search, space=space), rules.price)
    narrowed.rules, narrowed.default = list(rules.rules), rules.default
    return narrowed


def pays(rules: RuleList, place: Place, new: Array, old: Array, extra: float) -> bool:
    """Whether a cover mends more rows than another, beyond the price of its `extra` length and by McNemar's test."""
    space, gain = rules.space, place.gain(new) - place.gain(old)
    contested = space.weight((new ^ old) & (place.groups[0] | place.groups[1]))
    return gain > max(rules.price * extra, tuning.STEADY_ERRORS * math.sqrt(contested * space.weights.max()))


def is_open(rule: Draft, is_current: Array) -> bool:
    """Whether a rule may be mended. One that lies mostly among outdated rows cannot be judged by the rest."""
    own = unpack(rule.cover, len(is_current))
    return not rule.is_fixed and bool(2 * is_current[own].sum() >= own.sum())


def shifted_ranking[Model: Ranking](
    risk: Risk, carried: Carried, fitted: Callable[[Sums, Sequence[Draft]], Model]
) -> list[Draft]:
    """The living rules of segments or a scorecard."""
    kept = carried.living
    if carried.is_added is None:
        return kept
    added, older = (fitted(sums_of(risk.real_rows, rows), kept) for rows in (carried.is_added, ~carried.is_added))
    narrowing = [(rank, None) for rank, rule in enumerate(kept) if not rule.is_fixed]
    for rank, a in (*_columns(risk.by_row, kept), *narrowing):
        rule = kept[rank]
        others = [other for other in kept if other is not rule]
        rest = aiming = added.of(others)
        # The part of a rule that still holds is as strong as the whole was.
        if a is None and len((older_rest := older.of(others)).rules) == len(rest.rules):
            aiming = older_rest
        aim = aiming.offer(rule).aim
        # The rule that is found gives a better aim.
        for _ in range(2):
            gains = rest.gains(aim)[0]
            new = _narrowed(risk, rule, gains) if a is None else _moved(risk.on_rows, rule, a, gains)
            if new is rule:
                break
            aim = rest.offer(new).aim
        if new is not rule and (heir := _heir(carried, rule, risk.sharpened(rest, new), keeps_key=a is not None)):
            rules, bar = [*kept[:rank], heir, *kept[rank + 1 :]], tuning.SHIFT_MARGIN + heir.cost - rule.cost
            on_added, on_older = added.of(rules), older.of(rules)
            if on_added.worth > added.worth + bar * risk.chance and on_older.worth < older.worth - tuning.CHANCE_NATS:
                kept[rank], added, older = heir, on_added, on_older
                carried.retired.append(rule)
    return kept


def shift_list(rules: RuleList, values: Array, carried: Carried) -> None:
    """A list names the likeliest class, so the older rows would also outvote a further rule. That is added here too."""
    if carried.is_added is None:
        return
    added, older = (list_on(rules, rows) for rows in (carried.is_added, ~carried.is_added))
    for rank, a in _columns(rules.space, rules.rules):
        rule, place, older_place = rules.rules[rank], added.place(rank), older.place(rank)
        new = _moved(added.search, rule, a, place.gains(GroupWeights(spare=tuning.SPARE_WEIGHT)))
        if new is not rule and (heir := _heir(carried, rule, sharpened(added, new, values, place))):
            is_against = older_place.gain(heir.cover) < older_place.gain(rule.cover)
            if is_against and pays(added, place, heir.cover, rule.cover, heir.cost - rule.cost):
                rules.rules[rank] = added.rules[rank] = older.rules[rank] = heir
                carried.retired.append(rule)
    for rank, new, place in further_rules(added, values, carried):
        if older.place(rank, new.label).gain(new.cover) < 0 and pays(added, place, new.cover, added.nothing, new.cost):
            for each in (rules, added, older):
                each.rules.insert(rank, new)
            carried.retired.append(new)


def further_rules(rules: RuleList, values: Array, carried: Carried) -> Iterator[tuple[int, Draft, Place]]:
    """Rules for each class, at the end of a list and at its top. Where the caller inserts one, another is sought."""
    n_fixed = sum(rule.is_fixed for rule in rules.rules)
    for label, is_first in product(rules.search.labels, (False, True)):
        n_rules = None
        while len(rules.rules) not in (n_rules, rules.search.options.max_rules):
            n_rules, rank = len(rules.rules), n_fixed if is_first else len(rules.rules)
            place = rules.place(rank, label)
            if new := rules.proposed(place, False, rules.search.rng.random()):
                yield rank, carried.variants(new, sharpened(rules, new, values, place))[0], place


def sharpened(rules: RuleList, rule: Draft, values: Array, place: Place) -> Draft:
    return refitted(rules.search, rule, values, place.gains(GroupWeights(spare=tuning.SPARE_WEIGHT)))


def _columns(space: Space, rules: Sequence[Draft]) -> list[tuple[int, int]]:
    """The rank and attribute of each condition that may shift. Each needs evidence of its own."""
    earlier = ((rank, rule) for rank, rule in enumerate(rules) if rule.known and not rule.is_fixed)
    return [(rank, a) for rank, rule in earlier for a in space.conditioned(rule.mask).tolist()]


def _moved(search: Search, rule: Draft, a: int, gains: Gains) -> Draft:
    """The rule with its best condition on one attribute, or the rule itself."""
    space, mask = search.space, rule.mask.copy()
    allowed, span = np.arange(len(space.bins)) == a, space.span(a)
    mask[span] = search.improve(rule.mask, rule.label, gains, Stage(tuning.SHIFT_PRICE), allowed=allowed).mask[span]
    return rule if np.array_equal(mask, rule.mask) else Draft(mask, rule.label, space.cover(mask), rule.cost)


def _narrowed(risk: Risk, rule: Draft, gains: Gains) -> Draft:
    """The part of a rule that still holds, by conditions on further attributes, or the rule itself."""
    space = risk.by_row
    allowed = ~np.isin(np.arange(len(space.bins)), space.conditioned(rule.mask))
    mask = risk.on_rows.improve(rule.mask, rule.label, gains, Stage(risk.chance), allowed=allowed).mask
    for a in space.conditioned(rule.mask).tolist():
        mask[space.span(a)] = rule.mask[space.span(a)]
    length = len(space.conditioned(mask))
    return rule if np.array_equal(mask, rule.mask) else Draft(mask, rule.label, space.cover(mask), length)


def _heir(carried: Carried, rule: Draft, new: Draft, *, keeps_key: bool = True) -> Draft | None:
    """`new` in the old words where those still fit. None if it should keep the rule's key and does not."""
    heir = carried.variants(rule, new)[0] if len(carried.search.space.conditioned(new.mask)) else None
    has_key = heir and heir.known and heir.known.key
    return heir if heir and (has_key or not keeps_key) and carried.search.admits(heir) else None
