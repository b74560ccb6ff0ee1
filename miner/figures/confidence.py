"""Confidence intervals: for an accuracy on unseen rows, and for that of a rule which a search chose."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from miner.kernels import Array
from miner.model.rules import Figures

LEVEL = 0.95
ERRORS = NormalDist().inv_cdf((1 + LEVEL) / 2)
"""An interval reaches so many standard errors to each side."""


def wilson(share: float, rows: float) -> tuple[float, float]:
    """Wilson's score interval for a share of rows that played no part in choosing the rules.

    >>> [round(end, 3) for end in wilson(0.9, 100)]
    [0.826, 0.945]
    """
    z2 = ERRORS**2
    reach = math.sqrt(z2 * (rows * share * (1 - share) + z2 / 4))
    middle = rows * share + z2 / 2
    return max((middle - reach) / (rows + z2), 0.0), min((middle + reach) / (rows + z2), 1.0)


def accuracy_intervals(figures: Sequence[Figures]) -> list[tuple[float, float]]:
    """For each rule, an interval for its accuracy that holds although the rule was picked for looking good.

    By Chernoff's bound, `strength` rows show an accuracy a on one side of the true p with a chance of at most
    exp(-strength * KL(a, p)). The interval holds every p for which that chance, times the number of rules of this
    shape that the search could have chosen (Bonferroni), is above half of 1 - LEVEL.
    """
    strength = np.array([max(each.tested, 1) for each in figures], np.float64)
    seen = np.array([each.accuracy or 0.0 for each in figures])
    reach = (np.array([each.log_alternatives for each in figures]) + math.log(2 / (1 - LEVEL))) / strength
    low, high = _lowest(seen, reach), 1 - _lowest(1 - seen, reach)
    return list(zip(low.tolist(), high.tolist(), strict=True))


def _lowest(seen: Array, reach: Array) -> Array:
    """The least p with KL(seen, p) <= reach, by bisection."""
    low, high = np.zeros(len(seen)), seen
    for _ in range(40):
        middle = (low + high) / 2
        inside = _relative(seen, middle) + _relative(1 - seen, 1 - middle) <= reach
        low, high = np.where(inside, low, middle), np.where(inside, middle, high)
    return low


def _relative(a: Array, b: Array) -> Array:
    return np.asarray(a * np.log(np.maximum(a, 1e-300) / np.maximum(b, 1e-300)))
