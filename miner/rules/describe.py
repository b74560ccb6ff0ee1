"""Rules that describe a class which decides nowhere: the default class, or one too rare to win."""

from collections.abc import Iterator

import numpy as np

from miner.rules.search import Draft, Search, Stage

_MOST_RULES = 3


def describe(search: Search, label: int, price: float) -> Iterator[Draft]:
    """Rules whose odds for the class are well above its base odds, each on what the ones before it left.

    `price` is the evidence, in nats, that each comparison must bring.
    """
    space = search.space
    own, left = space.members[label], space.everything
    total = space.weight(own)
    base = total / space.weight(left)
    if not 0 < base < 1:
        return
    doubled = max(2 * base / (1 + base), min(search.accuracy, 0.999))
    # Entries of a rare class that was sampled more densely are each a whole observation.
    stages = Stage(base, price * search.prior), Stage(doubled, price * search.prior)
    for _ in range(_MOST_RULES):
        groups = np.array([own & left, space.everything & ~own])
        for start in (None, search.seed(groups[0], space.weights)):
            rule = search.improve(start, label, groups, (1, -1), stages[0])
            sharper = search.improve(rule.mask, label, groups, (1, -1), stages[1])
            rule = sharper if sharper.cost and space.weight(sharper.cover & groups[0]) else rule
            if not search.admits(rule):
                exact = Stage(-0.999, stages[0].price / 4, guard=1e-9)
                guarded = (stages[0]._replace(guard=guard) for guard in (1.0, 1e6))
                rule = search.improve(start, label, groups, (1, -1), exact, *guarded)
            new, wrong = (space.weight(rule.cover & group) for group in groups)
            if search.admits(rule) and new >= 0.1 * total and new * (1 - base) >= 1.5 * base * wrong:
                break
        else:
            return
        yield rule
        left = left & ~rule.cover
        if space.weight(own & left) < 0.1 * total:
            return
