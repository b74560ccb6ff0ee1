"""The probability of a box together with a class, by a Gaussian product kernel around each row.

With m attributes, the width for a class of n rows is its standard deviation times (4 / ((m + 2) n))^(1 / (m + 4)).
The whole column's deviation stands in where that is zero.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from miner.kernels import Array, kernel
from miner.workbench.boxes.space import Box, BoxSpace

_ROWS_AT_ONCE = 32


@dataclass(frozen=True)
class Densities:
    """`values` is [attributes, rows], and `widths` the kernels' bandwidths as [attributes, classes]."""

    space: BoxSpace
    values: Array
    widths: Array

    @classmethod
    def of(cls, space: BoxSpace, values: Array, bandwidth: float | None) -> Densities:
        """Without a bandwidth, Silverman's rule gives each class its own for each attribute."""
        m, widths = len(values), np.full((len(values), space.n_classes), bandwidth or 1.0)
        for label in np.unique(space.labels) if bandwidth is None else ():
            own = values[:, space.labels == label]
            spread = [
                (mine if np.ptp(mine) else every if np.ptp(every) else (0, 1))
                for mine, every in zip(own, values, strict=True)
            ]
            widths[:, label] = [np.std(part, ddof=1) for part in spread]
            widths[:, label] *= (4 / ((m + 2) * own.shape[1])) ** (1 / (m + 4))
        return cls(space, values, widths)

    def _cumulative(self) -> Iterator[tuple[int, list[Array]]]:
        """A few rows of one class at a time: by attribute, [rows, edges] of their kernels' mass below each edge."""
        edges = [np.array([-np.inf, *bins.cuts, np.inf]) for bins in self.space.bins]
        for label in np.unique(self.space.labels).tolist():
            own = self.values[:, self.space.labels == label]
            for start in range(0, own.shape[1], _ROWS_AT_ONCE):
                parts = zip(edges, own[:, start : start + _ROWS_AT_ONCE], self.widths[:, label], strict=True)
                yield label, [_normal_cdf((at - values[:, None]) / width) for at, values, width in parts]

    def of_grid(self) -> Array:
        """[bins of each attribute..., classes]."""
        masses = np.zeros((*(bins.size - 1 for bins in self.space.bins), self.space.n_classes))
        for label, below in self._cumulative():
            *others, last = map(np.diff, below)
            product = np.ones((len(last), 1))
            for inside in others:
                product = (product[:, :, None] * inside[:, None]).reshape(len(last), -1)
            masses[..., label] += (product.T @ last).reshape(masses.shape[:-1])
        return masses / len(self.space.labels)

    def of_boxes(self, boxes: Sequence[Box]) -> Array:
        """[boxes, classes]."""
        ends = np.array([[((side & -side).bit_length() - 1, side.bit_length()) for side in box] for box in boxes])
        masses = np.zeros((len(boxes), self.space.n_classes))
        for label, below in self._cumulative():
            product = np.ones((len(below[0]), len(boxes)))
            for cdf, (lo, hi) in zip(below, ends.transpose(1, 2, 0), strict=True):
                product *= cdf[:, hi] - cdf[:, lo]
            masses[:, label] += product.sum(axis=0)
        return masses / len(self.space.labels)


@kernel
def _normal_cdf(z: Array) -> Array:
    cdf = np.empty(z.shape)
    for i in range(z.shape[0]):
        for j in range(z.shape[1]):
            cdf[i, j] = math.erfc(-z[i, j] / math.sqrt(2)) / 2
    return cdf
