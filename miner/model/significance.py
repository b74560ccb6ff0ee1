"""How likely a rule is to be chance."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

from miner.model.conditions import Condition


def p_value(class_rows: Sequence[int], label: int, strength: int, support: int, alternatives: float) -> float:
    """The chance that some rule does so well on shuffled labels, by Bonferroni's bound on its `log_alternatives`."""
    return math.exp(min(log_tail(support, strength, class_rows[label], sum(class_rows)) + alternatives, 0))


def normal_p_value(errors: float, alternatives: float) -> float:
    """The same for a rule that lies so many standard errors above the rest."""
    tail = math.erfc(errors / math.sqrt(2)) / 2
    return math.exp(min(math.log(tail) + alternatives, 0)) if tail else 0.0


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


def log_alternatives(conditions: Sequence[Condition], n_values: Mapping[str, int], n_classes: int) -> float:
    """The log of the number of rules of this shape that the search could have chosen."""
    total = math.log(n_classes) + log_choose(max(len(n_values), len(conditions)), len(conditions))
    for c in conditions:
        chosen = len(c.values) or (c.lo is not None) + (c.hi is not None)
        total += math.log(2) + log_choose(max(n_values.get(c.attribute, 1), chosen), chosen)
    return total
