"""Cai, Ye and Zhang's partition of one ordered attribute: Kohonen centres, triangular memberships, a lambda-cut.

Values are sorted, and have none missing. A value's *position* is i at centre i and linear between centres, so its
membership in centre i is max(0, 1 - |position - i|).

The centres are learnt as k-means from evenly spaced quantiles, so the order of the rows does not matter. `cuts` makes
a block of the values whose membership in a centre reaches lambda, and one between each two centres. In `paper`, two
rows are related if the sum of the products of their memberships reaches lambda times the largest such sum, and the
blocks are the connected components. With centres 0 and 10, that parts 0, 0, 1, 5, 5, 9, 10 into {0, 0, 1}, {5}, {5}
and {9, 10}. Cuts cannot part equal values, so the stored ones join each run of single rows.
"""

import numpy as np

from miner.kernels import Array
from miner.workbench.fuzzy.connectives import SLACK

_MOST_ROUNDS = 300


def kohonen_centres(values: Array, k: int) -> Array:
    """Kohonen learning in its batch form, one-dimensional k-means, which no order of rows can sway."""
    values = values[np.isfinite(values)]
    if not len(values):
        return np.zeros(1)
    centres = _quantiles(values, k)
    if len(centres) < k:
        # A value that fills several quantiles would otherwise leave a sparse column a single centre.
        centres = _quantiles(np.unique(values), k)
    for _ in range(_MOST_ROUNDS):
        starts = np.unique([0, *np.searchsorted(values, centres[:-1] / 2 + centres[1:] / 2, "right")])
        starts = starts[starts < len(values)]
        sizes = np.diff(starts, append=len(values))
        before, centres = centres, np.add.reduceat(values / len(values), starts) / sizes * len(values)
        # Rounding must not move a centre off a value that all its rows share.
        centres = np.clip(centres, values[starts], values[starts + sizes - 1])
        if np.array_equal(before, centres):
            break
    return centres


def _quantiles(values: Array, k: int) -> Array:
    return np.unique(values[np.arange(1, 2 * k, 2) * len(values) // (2 * k)])


def positions(values: Array, centres: Array) -> Array:
    return np.asarray(np.interp(values, centres, np.arange(len(centres))))


def membership(at: Array, centre: Array | int) -> Array:
    return np.asarray(np.maximum(1 - np.abs(at - centre), 0))


def overlap(a: Array, b: Array) -> Array:
    """The sum over centres of the product of two positions' memberships."""
    below = np.floor(a)
    return np.asarray(sum(membership(a, centre) * membership(b, centre) for centre in (below, below + 1)))


def cut_blocks(at: Array, level: float) -> Array:
    """Each value's block: 2i where its membership in centre i reaches `level`, else 2i + 1 between i and the next."""
    nearest = np.rint(at)
    return np.where(membership(at, nearest) >= level - SLACK, 2 * nearest, 2 * np.floor(at) + 1).astype(np.int64)


def paper_blocks(at: Array, level: float) -> Array:
    """Each value's connected component, where two are related if their overlap reaches `level` times the largest.

    Overlap is linear in each position between two centres. So whatever is related to anything is related to the next
    value, or to one of the two closest to a centre, and a component is a run of values. No matrix is needed.
    """
    rows = np.arange(len(at))
    after = [np.searchsorted(at, np.floor(at) + step) for step in (0, 1)]
    partners = np.clip([rows + 1, *after, *(first - 1 for first in after)], 0, len(at) - 1)
    overlaps = np.where(partners == rows, 0, overlap(at, at[partners]))
    linked = (overlaps > 0) & (overlaps >= level * overlaps.max(initial=0) - SLACK)
    reach = rows.copy()
    np.maximum.at(reach, np.minimum(rows, partners)[linked], np.maximum(rows, partners)[linked])
    ends = np.maximum.accumulate(reach) == rows
    return np.asarray(np.cumsum(ends) - ends)
