"""T-norms, implicators, quantifiers and OWA weights, on arrays of degrees from 0 to 1."""

from collections.abc import Callable

import numpy as np

from miner.kernels import Array

Connective = Callable[[Array, Array], Array]

SLACK = 1e-9
"""Allowed wherever a formula jumps, as in floats (1 - 0.8) * 5 < 1."""

T_NORMS: dict[str, Connective] = {
    "min": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda a, b: np.maximum(a - (1 - b), 0),
}

T_NORMS_OF_ROWS: dict[str, Callable[[Array], Array]] = {
    "min": lambda values: values.min(axis=1),
    "product": lambda values: values.prod(axis=1),
    "lukasiewicz": lambda values: np.maximum(1 - (1 - values).sum(axis=1), 0),
}

IMPLICATORS: dict[str, Connective] = {
    "lukasiewicz": lambda a, b: np.minimum(1 - a + b, 1),
    "kleene-dienes": lambda a, b: np.maximum(1 - a, b),
    "reichenbach": lambda a, b: 1 - a * (1 - b),
    "godel": lambda a, b: np.where(a <= b + SLACK, 1.0, b),
    "goguen": lambda a, b: np.where(a <= b + SLACK, 1.0, b / np.maximum(a, SLACK)),
}

S_IMPLICATORS = {"min": "kleene-dienes", "product": "reichenbach", "lukasiewicz": "lukasiewicz"}
"""The implicator that induces each t-norm, so that lower and upper approximations are dual."""

_WEIGHTS: dict[str, Callable[[Array], Array]] = {
    "linear": lambda ranks: ranks[::-1],
    "exponential": lambda ranks: 0.5**ranks,
    "inverse": lambda ranks: 1 / ranks,
    "equal": np.ones_like,
}


def quantifier(shares: Array, start: float, end: float) -> Array:
    """Zadeh's S-curve: 0 up to `start`, 1 from `end`, and two parabolas between."""
    along = np.clip((shares - start) / (end - start), 0, 1)
    return np.where(along <= 0.5, 2 * along**2, 1 - 2 * (1 - along) ** 2)


def named_weights(name: str, count: int) -> Array:
    """Weights that add up to 1, the most extreme value's first."""
    weights = _WEIGHTS[name](np.arange(1.0, count + 1))
    return np.asarray(weights / weights.sum())
