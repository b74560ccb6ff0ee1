"""Smoothing of a small table, so that a few rules are fitted to its pattern rather than to its accidents.

Extra granules are drawn between and around the real ones. A vote of many rules labels them all, and each entry weighs
as much as that vote is sure of it. The figures of the final rules are still counted on real rows alone.
"""

import numpy as np

from miner.kernels import Array
from miner.rules.search import Search
from miner.rules.space import Space
from miner.rules.vote import boost
from miner.tune import P


def smooth(search: Search) -> Space:
    real, n_real = search.space, len(search.space.codes)
    total = real.weights.sum()
    vote = boost(search, int(P.trounds * real.n_classes**P.kp), P.teta, limited=False)
    n_extra = int(min(P.mult * total, P.M))
    codes = np.concatenate([real.codes, _neighbours(real, n_extra, search.rng)])
    true_labels, rows = np.pad(real.labels, (0, n_extra)), np.pad(real.rows, (0, n_extra))
    space = Space(real.bins, real.n_classes, codes, true_labels, rows, true_labels, rows)

    beliefs = vote.probabilities(space)
    labels, margins = beliefs.argmax(axis=0), beliefs.max(axis=0)
    beliefs[labels, np.arange(len(labels))] = 0
    margins -= beliefs.max(axis=0)
    shares = np.concatenate([real.weights * P.rw, np.full(n_extra, total / n_extra * (1 - P.rw))])
    return space.relabelled(labels.astype(np.int16), margins * shares)


def _neighbours(space: Space, n: int, rng: np.random.Generator) -> Array:
    """Codes of real granules, with a few attributes taken from another granule and the ordered ones jittered."""
    running = np.cumsum(space.weights)
    entries = np.searchsorted(running, (np.arange(n) + 0.5) * running[-1] / n)
    # Entries stand by class. Half the donors are of the same class, and half of any.
    donors = entries[np.argsort(space.labels[entries] + rng.random(n))]
    donors[::2] = rng.permutation(donors[::2])
    near = space.codes[entries]
    draws = rng.integers(256, size=(2, *near.shape), dtype=np.uint8)
    swapped = draws[0] < 256 * P.swap
    missing = space.offsets[1:].astype(np.float32) - 1
    lowest = space.offsets[:-1].astype(np.float32)
    moved = np.rint(near + (draws[1] - np.float32(127.5)) * ((missing - lowest) * np.float32(P.jit * 3.46 / 256))).clip(lowest, missing - 1)
    return np.where(swapped, space.codes[donors], np.where(space.ordered & (near < missing), moved.astype(np.uint16), near))
