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
    beliefs[:, :n_real] *= 1 - P.true
    beliefs[real.labels, np.arange(n_real)] += P.true
    labels = beliefs.argmax(axis=0)
    weights = beliefs.max(axis=0)
    beliefs[labels, np.arange(len(labels))] = 0
    weights -= beliefs.max(axis=0)
    weights[:n_real] *= P.rw * real.weights
    weights[n_real:] *= (1 - P.rw) * total / max(n_extra, 1)
    return space.relabelled(labels.astype(np.int16), weights)


def _neighbours(space: Space, n: int, rng: np.random.Generator) -> Array:
    """Codes of granules that each lie between two real ones, nearer to the first."""
    running = np.cumsum(space.weights)
    first = rng.permutation(np.searchsorted(running, (np.arange(n) + 0.5) * running[-1] / n))
    second = rng.permutation(first)
    if P.anyc < 1:
        half = int(n * P.anyc)
        by_class = half + np.argsort(space.labels[first[half:]], kind="stable")
        second[by_class] = first[half + np.argsort(space.labels[first[half:]] + rng.random(n - half))]
    near, far = space.codes[first], space.codes[second]
    codes = np.where(rng.random(near.shape, np.float32) < P.swap, far, near)
    if space.ordered.any():
        lowest, missing = space.offsets[:-1].astype(np.float32), space.offsets[1:].astype(np.float32) - 1
        moved = near + (far - near.astype(np.float32)) * (rng.random((n, 1), np.float32) * np.float32(P.interp))
        moved += (rng.random(near.shape, np.float32) - 0.5) * (missing - lowest) * np.float32(P.jit * 3.46)
        moved = np.rint(moved).clip(lowest, missing - 1).astype(np.uint16)
        codes = np.where(space.ordered & (near < missing) & (far < missing) & (P.both | (codes == near)), moved, codes)
    return codes
