"""Rules that describe a class which decides nowhere: the default class, or one too rare to win.

Each adds a tenth of the class at 1.5 times its base odds or more, has a p-value under 0.05, and has no condition that
chance would explain.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.significance import log_choose, log_tail
from miner.rules.reduction import Stage
from miner.rules.search import Draft, Gains, Search
from miner.rules.space import Space
from miner.rules.thresholds import refitted


def describe(
    search: Search, values: Array, label: int, price: float, is_significant: Callable[[Draft], bool]
) -> Iterator[Draft]:
    """Rules whose odds for the class are well above its base odds, each on what the ones before it left.

    Each condition must bring `price` nats of evidence given the others. `values` is as for `refit`.
    """
    space = search.space
    left = space.members[label]
    others = space.everything ^ left
    total, rest = space.weight(left), space.weight(others)

    def is_needed(rule: Draft, attribute: int) -> bool:
        strength, support = map(round, space.counts(rule.cover, label))
        rows, class_rows = map(round, space.counts(space.cover(space.without(rule.mask, attribute)), label))
        return -log_tail(support, strength, class_rows, rows) >= price + _log_choices(space, rule.mask, attribute)

    def is_sound(rule: Draft) -> bool:
        needed = (is_needed(rule, a) for a in space.conditioned(rule.mask))
        return search.admits(rule) and is_significant(rule) and all(needed)

    def best_from(start: Array) -> Draft | None:
        offers = []
        for rule in _offers(search, label, Gains(np.array([left, others]), space.weights), start):
            new, wrong = space.weight(rule.cover & left) / total, space.weight(rule.cover & others) / rest
            if new >= max(tuning.LEAST_SHARE, tuning.LEAST_ODDS * wrong):
                offers.append((tuning.OTHERS_WEIGHT * wrong - new + tuning.COMPARISON_SHARE * rule.cost, rule))
        return next((rule for _, rule in sorted(offers, key=lambda offer: offer[0]) if is_sound(rule)), None)

    for _ in range(tuning.DESCRIBING_RULES if total and rest else 0):
        rule = best_from(space.unconditioned()) or best_from(search.seed(left, 0.5, label))
        if not rule:
            return
        groups, against = np.array([space.members[label], others]), tuning.OTHERS_WEIGHT * total / rest
        sharper = refitted(search, rule, values, Gains(groups, space.weights, (1, -against)))
        yield sharper if is_significant(sharper) else rule
        left = left & ~rule.cover
        if space.weight(left) < tuning.LEAST_SHARE * total:
            return


def _log_choices(space: Space, mask: Array, attribute: int) -> float:
    """How many more ways there are to choose a condition's set of values than a single value, as a log."""
    admitted = mask[space.span(attribute)]
    if space.ordered[attribute] or admitted[-1]:
        return 0.0
    n_values, listed = len(admitted) - 2, int((admitted[:-2] != admitted[-2]).sum())
    return max(log_choose(n_values, listed) - log_choose(n_values, 1), 0.0)


def _offers(search: Search, label: int, gains: Gains, start: Array) -> Iterator[Draft]:
    """The rule after each step towards the most evidence against the base odds, then against higher odds."""
    space = search.space
    inside, outside = map(space.weight, gains.groups)
    price = min(inside, outside) * tuning.COMPARISON_SHARE / tuning.OFFER_DISCOUNT
    # A few rows of a rare class look like more evidence than they are.
    damped, mask = replace(search, prior=(inside + outside) / min(inside, outside)), start
    for odds in (inside / outside, tuning.OTHERS_WEIGHT * inside / outside):
        stage = Stage(price, odds / (1 + odds), steps=1, budget=space.budget)
        for _ in range(tuning.DESCRIBING_STEPS):
            rule = damped.improve(mask, label, gains, stage)
            yield rule
            if np.array_equal(rule.mask, mask):
                break
            mask = rule.mask
    if search.accuracy or search.options.min_strength > 1:
        exact = Stage(price, tuning.EXACT_RATE, rising=True, guard=tuning.STRENGTH_GUARD)
        yield search.improve(start, label, gains, exact, *Stage(price, inside / (inside + outside)).guarded())
