"""A weighted vote of many rules, by gradient boosting of `LogLoss` or another `Loss`.

In each round a class has its turn, in proportion to its residual. A rule is searched for on a random part of the
entries and attributes, and a shrunk Newton step is added to its weight, or to the base if it has no conditions.
"""

from typing import NamedTuple, Protocol

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.bitsets import unpack
from miner.rules.objectives import LogLoss
from miner.rules.reduction import Stage
from miner.rules.search import Draft, Gains, Search
from miner.rules.space import Space

# Each round reads its random numbers from a random place in one run, which is so much longer than it need be.
_SPARE_UNIFORMS = 1024


class Loss(Protocol):
    """See `LogLoss`."""

    base: Array
    residual_of: Array

    def gains(self, label: int, uniforms: Array) -> Gains: ...
    def step(self, rule: Draft, drawn: Gains) -> float: ...
    def add(self, rule: Draft, weight: float) -> None: ...


class Vote(NamedTuple):
    """A class's log-odds is its `base` plus the weights of its matching `rules`, which stand heaviest first."""

    base: Array
    rules: list[tuple[Draft, float]]

    def probabilities(self, space: Space) -> Array:
        """[classes, entries] for any space with the same bins."""
        loss = LogLoss(space, self.base)
        for rule, weight in self.rules:
            loss.add(rule._replace(cover=space.cover(rule.mask)), weight)
        return loss.probabilities()

    def links(self, space: Space) -> Array:
        """By how much the second of two labels leads on each entry."""
        links = np.full(len(space.codes), self.base[1] - self.base[0])
        for rule, weight in self.rules:
            links += unpack(space.cover(rule.mask), len(links)) * (weight if rule.label else -weight)
        return links


def boost(
    search: Search,
    rounds: float,
    rate: float,
    steps: int = tuning.VOTE_STEPS,
    *,
    limited: bool,
    loss: Loss | None = None,
) -> Vote:
    """`rounds` rise with the classes, `rate` shrinks each weight, and `steps` follow a rule's first condition.

    If `limited`, rules keep to the user's limits.
    """
    space, rng, n = search.space, search.rng, len(search.space.codes)
    loss = loss or LogLoss(space)
    turns, uniforms = np.zeros(len(loss.base)), rng.random(2 * n + _SPARE_UNIFORMS)
    # Evidence against a rate of a half is evidence that the residuals of a cover do not cancel out.
    even = Stage(tuning.VOTE_PRICE, rate=0.5)
    first = Stage(tuning.VOTE_PRICE, tuning.FIRST_RATE, rising=True, steps=1, budget=space.budget)
    rest = even._replace(steps=steps, budget=space.budget)
    found: dict[tuple[int, bytes], tuple[Draft, float]] = {}
    most = search.options.max_rules if limited else None
    for done in range(min(int(rounds * len(turns) ** tuning.VOTE_CLASSES_POWER), tuning.MOST_ROUNDS)):
        waits = 1 / (loss.residual_of + 1e-12)
        label = int((turns + waits).argmin())
        turns[label] += waits[label]
        gains = loss.gains(label, uniforms[rng.integers(n + _SPARE_UNIFORMS) :])
        start = search.seed(gains.groups[0], rng.random(), label) if done % tuning.SEED_EVERY == 1 else None
        rule = search.improve(start, label, gains, first, rest, allowed=search.some_attributes(tuning.DRAWN_SHARE))
        if limited and rule.cost and not search.admits(rule):
            rule = search.improve(rule.mask, label, gains, *even.guarded())
            if not search.admits(rule):
                continue
        step, key = min(rate * loss.step(rule, gains), tuning.LARGEST_STEP), (label, rule.mask.tobytes())
        if step < tuning.LEAST_STEP or (rule.cost and key not in found and len(found) == most):
            continue
        loss.add(rule, step)
        if rule.cost:
            found[key] = rule, step + found.get(key, (rule, 0.0))[1]
        else:
            loss.base[label] += step
    return Vote(loss.base, sorted(found.values(), key=lambda pair: -pair[1]))
