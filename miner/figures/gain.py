"""Katzberg and Ziarko's model with asymmetric bounds, which judges a granule against the base rate."""

from typing import NamedTuple

import numpy as np

from miner.granules.blocks import Blocks
from miner.kernels import Array

_BOUNDS = np.array([0, *(n / 10**places for places in range(6, 1, -1) for n in range(10, 100)), 1])
"""Rates of two digits, which read well."""


class Regions(NamedTuple):
    """The shares of rows in granules whose rate is at least the upper bound, and at most the lower."""

    lower_bound: float
    upper_bound: float
    negative_share: float
    positive_share: float


def expected_gain(blocks: Blocks) -> float:
    """Ziarko's measure of how far the blocks' rates lie from the base rates, summed over the classes.

    It is 0 if the attributes tell nothing and 1 if they decide, and it never falls as one is added.

    >>> from miner.granules.blocks import find_blocks
    >>> expected_gain(find_blocks([np.array([0, 0, 1, 1], np.uint8)], [2], np.array([0, 0, 0, 1])))
    0.666666666667
    """
    class_rows = np.bincount(blocks.cell_class, blocks.cell_rows)
    rates = class_rows / class_rows.sum()
    # A block's excesses and shortfalls are equal in sum, and only cells that have rows can be in excess.
    excess = np.maximum(blocks.cell_rows - blocks.rows_by_cell * rates[blocks.cell_class], 0).sum()
    return round(float(excess / most), 12) if (most := class_rows @ (1 - rates)) else 0.0


def regions(blocks: Blocks, positive: int) -> Regions | None:
    """The bounds, one on each side of the base rate, whose three regions part the positive class best by Gini gain."""
    own = blocks.rows_of(positive)
    order = np.argsort(rates := own / blocks.rows)
    rates, base = rates[order], own.sum() / blocks.rows.sum()
    # The rows and the positive rows up to each block.
    sums = np.cumsum(np.pad([blocks.rows[order], own[order]], ((0, 0), (1, 0))), axis=1, dtype=np.float64)
    # Of bounds that give the same regions, those furthest from the base rate come first.
    lower, upper = _BOUNDS[base > _BOUNDS], _BOUNDS[base < _BOUNDS][::-1]
    below = sums[:, np.searchsorted(rates, lower, "right"), None]
    above = sums[:, -1:, None] - sums[:, None, np.searchsorted(rates, upper)]

    def gain(region: Array) -> Array:
        return np.asarray((region[1] - base * region[0]) ** 2 / np.maximum(region[0], 1))

    gains = (gain(below) + gain(above) + gain(sums[:, -1:, None] - below - above)) * (below[0] > 0) * (above[0] > 0)
    if not gains.any():
        return None
    i, j = np.unravel_index((gains >= gains.max() * (1 - 1e-12)).argmax(), gains.shape)
    return Regions(*map(float, (lower[i], upper[j], below[0, i, 0] / sums[0, -1], above[0, 0, j] / sums[0, -1])))
