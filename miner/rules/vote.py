"""A weighted vote of many rules, by gradient boosting of the multinomial log-loss.

Each round reduces one rule against the residuals of one class, on a random part of the granules and attributes.
"""

import math
from dataclasses import dataclass

import numpy as np

from miner.kernels import Array, kernel
from miner.rules.bitsets import lowest_bit
from miner.rules.search import GUARDS, Draft, Search, Stage
from miner.rules.space import Space

# The share of entries and of attributes that a round draws, and the residual below which entries are drawn less often.
_DRAWN, _FLOOR = 0.6, 0.04
_PRICE, _RIDGE, _LARGEST_STEP = 0.1, 1.5, 1.5
_HEAVY = 8
_MOST_ROUNDS = 6000


@dataclass(frozen=True)
class Vote:
    """A class's log-odds is its `base` plus the `weights` of its matching rules."""

    base: Array
    rules: list[Draft]
    weights: list[float]

    def probabilities(self, space: Space) -> Array:
        """[classes, entries] for any space with the same bins."""
        odds = np.repeat(np.exp(self.base)[:, None], len(space.codes), axis=1)
        totals = odds.sum(axis=0)
        for rule, weight in zip(self.rules, self.weights, strict=True):
            _scale(space.cover(rule.mask), odds[rule.label], totals, math.exp(weight))
        odds /= odds.sum(axis=0)
        return odds


@kernel
def _draw_residuals(
    odds: Array,
    totals: Array,
    labels: Array,
    label: int,
    weights: Array,
    uniforms: Array,
    groups: Array,
    residuals: Array,
) -> float:
    """Draw entries of the class into groups[0] and others into groups[1], and return the whole residual.

    Small residuals are drawn less often and raised to a floor, which leaves their expected sum as it is.
    """
    whole = 0.0
    for w in range(groups.shape[1]):
        inside = drawn = np.uint64(0)
        for i in range(64 * w, min(64 * w + 64, len(odds))):
            residual = abs((labels[i] == label) - odds[i] / totals[i]) * weights[i]
            whole += residual
            # A heavy granule is many rows, of which the usual share would be drawn.
            is_heavy = weights[i] > _HEAVY
            residuals[i] = _DRAWN * residual if is_heavy else max(residual, _FLOOR)
            drawn |= np.uint64(is_heavy or uniforms[i] * residuals[i] < _DRAWN * residual) << np.uint64(i & 63)
            inside |= np.uint64(labels[i] == label) << np.uint64(i & 63)
        groups[0, w], groups[1, w] = drawn & inside, drawn & ~inside
    return whole


@kernel
def _newton_step(
    cover: Array, groups: Array, odds: Array, totals: Array, labels: Array, label: int, weights: Array
) -> float:
    """The best change in a rule's weight. The entries that chose the rule flatter it, so they count half."""
    gradient = curvature = 0.0
    for w in range(len(cover)):
        word, drawn = cover[w], groups[0, w] | groups[1, w]
        while word:
            bit = lowest_bit(word)
            i = 64 * w + bit
            share = _DRAWN if weights[i] > _HEAVY else float(drawn >> np.uint64(bit) & np.uint64(1))
            p, weight = odds[i] / totals[i], weights[i] * (1 - share / 2)
            gradient += ((labels[i] == label) - p) * weight
            curvature += p * (1 - p) * weight
            word &= word - np.uint64(1)
    return gradient / (curvature + _RIDGE)


@kernel
def _scale(cover: Array, odds: Array, totals: Array, factor: float) -> None:
    for w in range(len(cover)):
        word = cover[w]
        while word:
            i = 64 * w + lowest_bit(word)
            totals[i] += odds[i] * (factor - 1)
            odds[i] *= factor
            word &= word - np.uint64(1)


def boost(search: Search, effort: float, rate: float, *, limited: bool) -> Vote:
    """`effort` times a power of the number of classes gives the rounds, and `rate` shrinks each step.

    If `limited`, every rule keeps to the user's limits.
    """
    space, rng, n = search.space, search.rng, len(search.space.codes)
    class_weights = space.class_weights(space.everything)
    base = np.log((class_weights + 0.5) / (class_weights + 0.5).sum())
    odds, totals = np.repeat(np.exp(base)[:, None], n, axis=1), np.ones(n)
    groups, residuals = np.empty((2, len(space.everything)), np.uint64), np.empty(n)
    uniforms = rng.random(2 * n + 1024)
    stages = Stage(-0.99, _PRICE, 1, budget=space.budget), Stage(0.5, _PRICE, 6, budget=space.budget)
    # Each class gets rounds in proportion to its residual, as last seen.
    residual_of, turns = class_weights * (1 - np.exp(base)) * 2, np.zeros(space.n_classes)
    found: dict[tuple[int, bytes], tuple[Draft, float]] = {}
    most = search.options.max_rules if limited else None
    for done in range(min(int(effort * space.n_classes**0.7), _MOST_ROUNDS)):
        label = int((turns + 1 / (residual_of + 1e-12)).argmin())
        turns[label] += 1 / (residual_of[label] + 1e-12)
        draws = uniforms[rng.integers(n + 1024) :]
        residual_of[label] = _draw_residuals(
            odds[label], totals, space.labels, label, space.weights, draws, groups, residuals
        )
        start = search.seed(groups[0], rng.random()) if done % 5 == 1 else None
        allowed = search.some_attributes(_DRAWN)
        rule = search.improve(start, label, groups, (1, -1), *stages, weights=residuals, allowed=allowed)
        if limited and rule.cost and not search.admits(rule):
            guarded = (Stage(0.5, _PRICE, guard=guard) for guard in GUARDS)
            rule = search.improve(rule.mask, label, groups, (1, -1), *guarded, weights=residuals)
            if not search.admits(rule):
                continue
        step = rate * _newton_step(rule.cover, groups, odds[label], totals, space.labels, label, space.weights)
        step, key = min(step, _LARGEST_STEP), (label, rule.mask.tobytes())
        if step < 0.01 or (rule.cost and key not in found and len(found) == most):
            continue
        _scale(rule.cover, odds[label], totals, math.exp(step))
        if rule.cost:
            found[key] = rule, step + found.get(key, (rule, 0.0))[1]
        else:
            base[label] += step
    ranked = sorted(found.values(), key=lambda pair: -pair[1])
    return Vote(base, [rule for rule, _ in ranked], [weight for _, weight in ranked])
