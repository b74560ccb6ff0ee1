"""How well probabilities rank rows. Rows with the same probability count as if they were shuffled."""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from miner.kernels import Array
from miner.results.scores import GAIN_STEPS


class Ranked(NamedTuple):
    """From the highest score down, the running weight of all rows and of those with the class. Both start at 0."""

    rows: Array
    own: Array

    @classmethod
    def of(cls, is_own: Array, scores: Array, weights: Array) -> "Ranked":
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
