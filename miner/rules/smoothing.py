"""Smoothing of a small table, so that a few rules are fitted to its pattern rather than to its accidents.

Extra granules are drawn from a kernel around each real one. A vote of many rules labels them all, and each entry
weighs as much as that vote is sure of it. The figures of the final rules are still counted on real rows alone.
"""

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.search import Search
from miner.rules.space import Space
from miner.rules.vote import boost


def widened(real: Space, n_extra: int, rng: np.random.Generator) -> Space:
    """The space with so many granules more, drawn near real ones. They have weight, but no rows or true labels."""
    codes = np.concatenate([real.codes, _neighbours(real, n_extra, rng)])
    labels, rows = np.pad(real.labels, (0, n_extra)), np.pad(real.rows, (0, n_extra))
    extra = np.full(n_extra, (1 - tuning.REAL_SHARE) * real.weights.sum() / n_extra)
    weights = np.concatenate([tuning.REAL_SHARE * real.weights, extra])
    return Space(real.bins, real.n_classes, codes, labels, weights, labels, rows)


def smooth(search: Search) -> Space:
    vote = boost(search, tuning.SMOOTHING_ROUNDS, tuning.SMOOTHING_RATE, limited=False)
    n_extra = int(min(tuning.EXTRA_PER_ROW * search.space.weights.sum(), tuning.MOST_EXTRA))
    space = widened(search.space, n_extra, search.rng)
    beliefs = vote.probabilities(space)
    labels, margins = beliefs.argmax(axis=0), beliefs.max(axis=0)
    beliefs[labels, np.arange(len(labels))] = 0
    margins -= beliefs.max(axis=0)
    return space.relabelled(labels.astype(np.int16), margins * space.weights)


def _neighbours(space: Space, n: int, rng: np.random.Generator) -> Array:
    """The codes of n granules near real ones."""
    running = np.cumsum(space.weights)
    entries = np.searchsorted(running, (np.arange(n) + 0.5) * running[-1] / n)
    # Entries stand by class, so these are other entries of the same class.
    kin, more_kin = (entries[np.argsort(space.labels[entries] + rng.random(n))] for _ in range(2))
    donors = kin.copy()
    donors[::2] = rng.permutation(donors[::2])

    near: Array = space.codes[entries]
    lowest, missing = space.offsets[:-1].astype(np.float32), space.offsets[1:].astype(np.float32) - 1
    to, away = space.codes[kin].astype(np.float32), space.codes[more_kin]
    swaps, jitters = rng.integers(256, size=(2, *near.shape), dtype=np.uint8)
    moved = near + np.float32(tuning.KIN_STEP) * (to - away) * (np.maximum(to, away) < missing)
    moved += (jitters - np.float32(127.5)) * ((missing - lowest) * np.float32(tuning.JITTER / 256))
    near = np.where(space.ordered & (near < missing), np.rint(moved).clip(lowest, missing - 1).astype(np.uint16), near)
    chances = np.where(space.ordered, tuning.SWAP_ORDERED, tuning.SWAP_NOMINAL)
    return np.where(swaps < 256 * chances, space.codes[donors], near)
