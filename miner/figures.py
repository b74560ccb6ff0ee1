"""Each rule's strength, support and p-value, counted on the whole table."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from miner.conditions import Condition
from miner.matching import matches
from miner.ruleset import Rule
from miner.table import DecisionTable


def count_rules(table: DecisionTable, rules: Sequence[Rule], n_values: dict[str, int]) -> list[Rule]:
    """The rules with their figures. `n_values` says among how many values or cuts each attribute was searched."""

    counts = np.zeros((len(rules), 2), np.int64)
    for rows, block in matches(table.frame, [rule.conditions for rule in rules], len(table.class_rows)):
        labels = pl.Series(table.labels[rows])
        members = {label: labels == label for label in {rule.label for rule in rules}}
        counts += np.array(
            [(match.sum(), (match & members[rule.label]).sum()) for rule, match in zip(rules, block, strict=True)]
        )
    return [
        replace(
            rule,
            strength=strength,
            support=support,
            p_value=p_value(table, rule, strength, support, n_values),
        )
        for rule, (strength, support) in zip(rules, counts.tolist(), strict=True)
    ]


def p_value(table: DecisionTable, rule: Rule, strength: int, support: int, n_values: dict[str, int]) -> float:
    """The chance that some rule of this shape does so well on shuffled labels, by Bonferroni's bound."""
    tail = log_tail(support, strength, int(table.class_rows[rule.label]), table.n_rows)
    return math.exp(min(tail + _log_alternatives(rule.conditions, n_values, len(table.class_rows)), 0))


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
