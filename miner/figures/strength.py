"""Each rule's figures, from its counts on the whole table."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress

from miner.granules.blocks import admissible
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.model.ruleset import Rule, RuleSet
from miner.options import MineOptions


def with_figures(
    model: RuleSet, class_rows: Array, counts: Array, n_values: dict[str, int], options: MineOptions
) -> RuleSet:
    """The model with those of its rules that keep to the user's limits, given each one's strength and support.

    `n_values` says among how many values or cuts each attribute was searched.
    """
    strengths, supports = counts.T
    holding = (supports > 0) & (strengths >= options.min_strength)
    if options.beta is not None:
        holding &= admissible(strengths - supports, strengths, options.beta)
    rules = [
        replace(
            rule,
            strength=strength,
            support=support,
            p_value=p_value(class_rows, rule, strength, support, n_values),
            log_alternatives=_log_alternatives(rule.conditions, n_values, len(class_rows)),
        )
        for rule, (strength, support) in compress(zip(model.rules, counts.tolist(), strict=True), holding)
    ]
    return replace(model, class_rows=tuple(class_rows.tolist()), rules=tuple(rules[: options.max_rules]))


def p_value(class_rows: Array, rule: Rule, strength: int, support: int, n_values: dict[str, int]) -> float:
    """The chance that some rule of this shape does so well on shuffled labels, by Bonferroni's bound."""
    tail = log_tail(support, strength, int(class_rows[rule.label]), int(class_rows.sum()))
    return math.exp(min(tail + _log_alternatives(rule.conditions, n_values, len(class_rows)), 0))


@lru_cache(4096)
def log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def log_tail(support: int, strength: int, class_rows: int, n_rows: int) -> float:
    """The log of the chance that `strength` random rows hold `support` or more of the class: Fisher's exact test."""
    # Counts that were scaled up from a sample may be a rounding error out.
    support = min(support, strength, class_rows)
    if support * n_rows <= strength * class_rows or strength > n_rows:
        return 0.0
    others = n_rows - class_rows
    first = log_choose(class_rows, support) + log_choose(others, strength - support) - log_choose(n_rows, strength)
    total = term = 1.0
    for k in range(support, min(strength, class_rows)):
        term *= (class_rows - k) * (strength - k) / ((k + 1) * (others - strength + k + 1))
        total += term
        if term < 1e-12:
            break
    return first + math.log(total)


def _log_alternatives(conditions: Sequence[Condition], n_values: dict[str, int], n_classes: int) -> float:
    """The log of the number of rules of this shape that the search could have chosen."""
    total = math.log(n_classes) + log_choose(len(n_values), len(conditions))
    for c in conditions:
        chosen = len(c.values) or (c.lo is not None) + (c.hi is not None)
        total += math.log(2) + log_choose(max(n_values[c.attribute], chosen), chosen)
    return total
