"""How well probabilities rank rows, and come true. Rows with the same probability count as if they were shuffled."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from miner.kernels import Array
from miner.results.scores import GAIN_STEPS

_BANDS = 10


class Ranked(NamedTuple):
    """From the highest score down, the running weight of all rows and of those with the class. Both start at 0."""

    rows: Array
    own: Array

    @classmethod
    def of(cls, is_own: Array, scores: Array, weights: Array) -> Ranked:
        places = np.unique(-scores, return_inverse=True)[1] + 1
        return cls(*(np.cumsum(np.bincount(places, each)) for each in (weights, weights * is_own)))

    def auc(self) -> float:
        """The chance that a row of the class scores higher than another, a tie counting half."""
        others = self.rows - self.own
        return float(np.diff(others) @ (self.own[1:] + self.own[:-1]) / (2 * self.own[-1] * others[-1]))

    def average_precision(self) -> float:
        return float(np.diff(self.own) @ (self.own[1:] / self.rows[1:]) / self.own[-1])

    def gains(self) -> Array:
        """The share of the class among the top twentieth of the rows, the top tenth, and so on."""
        shares = np.arange(1, GAIN_STEPS + 1) / GAIN_STEPS
        return np.asarray(np.interp(shares * self.rows[-1], self.rows, self.own) / self.own[-1])


def auc(labels: Array, probabilities: Array, weights: Array | None = None) -> float | None:
    """The mean AUC of the classes that are there, and None unless there are two."""
    counted = np.ones(len(labels)) if weights is None else weights
    classes = np.flatnonzero(np.bincount(labels)).tolist()
    aucs = (Ranked.of(labels == label, probabilities[:, label], counted).auc() for label in classes)
    return fmean(aucs) if len(classes) > 1 else None


def calibration(scores: Sequence[Array]) -> tuple[tuple[float, float, float], ...]:
    """The share of rows, the mean probability and the observed rate of each band, from the riskiest down.

    Each of the `scores` has probabilities, the weight of their rows, and that of those with the class. They are pooled
    into about ten bands of equal weight. Rows with the same probability stay in one band.

    >>> calibration([np.array([[0.5, 0.25], [10, 20], [4, 6]]), np.array([[0.25], [10], [0]])])
    ((0.25, 0.5, 0.4), (0.75, 0.25, 0.2))
    """
    probabilities, rows, own = np.hstack(scores)
    places = np.unique(-probabilities, return_inverse=True)[1]
    shares = np.bincount(places, rows) / rows.sum()
    bands = ((np.cumsum(shares) - shares / 2) * _BANDS).astype(np.int64)[places]
    sums = np.column_stack([np.bincount(bands, each) for each in (rows, rows * probabilities, own)])
    return tuple((n / float(rows.sum()), expected / n, seen / n) for n, expected, seen in sums.tolist() if n)
