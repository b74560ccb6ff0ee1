"""What a partition into boxes is worth. Each criterion is a sum over boxes, of a function of one value per class.

For n rows, let u_ij be the probability of box i together with class j, and x_i its sum over j:

    p_ij = (1 - x_i + u_ij)^n - (1 - x_i)^n      box i has rows, all of class j
    Q    = sum of x_i  * p_ij                    a new row lands in such a box
    C    = sum of u_ij * p_ij                    and has its class

For a box with N_j rows of class j, N in all and K classes, the evidence is

    lgamma(K/2) - lgamma(N + K/2) + sum over j of (lgamma(N_j + 1/2) - lgamma(1/2)) - ln(candidate cuts)
"""

import math
from collections.abc import Callable

import numpy as np

from miner.kernels import Array, kernel

TOLERANCE = 1e-12

Criterion = Callable[[Array], Array]
"""Takes [..., classes], and gives each box's term."""


def purity(name: str, n_rows: int) -> Criterion:
    """Of each box's probabilities u_j: the chance that a new row lands in a box whose n sampled rows share a class (Q),
    or that it has that class too (C).

    >>> round(float(purity("q", 4)(np.array([[0.4, 0.1], [0.05, 0.45]])).sum()), 8)
    0.72085625
    """
    return lambda masses: _purity(_as_rows(masses), n_rows, name == "c").reshape(masses.shape[:-1])


def evidence(n_classes: int, penalty: float = 0.0) -> Criterion:
    """Of each box's class counts: the log chance of its labels under Jeffreys' Dirichlet prior, less the penalty.

    Classes without rows may be left out of the counts.
    """
    return lambda counts: _evidence(_as_rows(counts), n_classes).reshape(counts.shape[:-1]) - penalty


def _as_rows(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float64).reshape(-1, values.shape[-1])


@kernel
def _purity(masses: Array, n_rows: int, must_be_right: bool) -> Array:
    terms = np.zeros(len(masses))
    for i in range(len(masses)):
        whole = 0.0
        for j in range(masses.shape[1]):
            whole += masses[i, j]
        empty = (1 - whole) ** n_rows
        for j in range(masses.shape[1]):
            terms[i] += (masses[i, j] if must_be_right else whole) * ((1 - whole + masses[i, j]) ** n_rows - empty)
    return terms


@kernel
def _evidence(counts: Array, n_classes: int) -> Array:
    terms, one, prior = np.zeros(len(counts)), math.lgamma(0.5), math.lgamma(n_classes / 2)
    for i in range(len(counts)):
        rows = 0.0
        for j in range(counts.shape[1]):
            if counts[i, j]:
                rows += counts[i, j]
                terms[i] += math.lgamma(counts[i, j] + 0.5) - one
        if rows:
            terms[i] += prior - math.lgamma(rows + n_classes / 2)
    return terms
