"""The granules that rules are searched on, indexed for quick covers.

The bins of all attributes are numbered in one run, attribute a owning offsets[a]:offsets[a + 1]. A rule's
conditions are a *mask* over that run, true for the bins that it admits:

    bins   |  age: <30 <50 >=50 null | colour: blue red other null |
    mask   |       0   1   1    0    |         1    1   1     1    |      age >= 30
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from miner.discretise import Bins
from miner.granules import granulate
from miner.kernels import Array
from miner.rules.bitsets import mass, pack
from miner.rules.reduction import cover_of, index_bins


@dataclass(frozen=True)
class Space:
    """One entry for each granule and class. `codes` is [entries, attributes], in the run of bins.

    The search tries to predict `labels`, and an error costs `weights`, about 1 for a sampled row.
    Limits on accuracy and strength are held against the `true_labels` and `rows` of the table instead.
    The two views differ where the table has been smoothed.
    """

    bins: tuple[Bins, ...]
    n_classes: int
    codes: Array
    labels: Array
    weights: Array
    true_labels: Array
    rows: Array

    @cached_property
    def offsets(self) -> Array:
        return np.cumsum([0, *(b.size for b in self.bins)])

    @cached_property
    def ordered(self) -> Array:
        return np.array([b.attribute.ordered for b in self.bins])

    @cached_property
    def upto(self) -> Array:
        """upto[t] is the set of entries in bin t, or in an earlier bin of the same attribute."""
        upto = np.zeros((self.offsets[-1], (len(self.codes) + 63) // 64), np.uint64)
        index_bins(self.codes, self.offsets, upto)
        return upto

    @cached_property
    def everything(self) -> Array:
        return pack(np.ones(len(self.codes), bool))

    @cached_property
    def members(self) -> list[Array]:
        return [pack(self.labels == label) for label in range(self.n_classes)]

    @cached_property
    def true_members(self) -> list[Array]:
        if self.true_labels is self.labels:
            return self.members
        return [pack(self.true_labels == label) for label in range(self.n_classes)]

    @cached_property
    def is_even(self) -> bool:
        """Whether no entry weighs so much that a part of the entries could not stand for all."""
        return bool(self.weights.max() * 500 < self.weights.sum())

    def span(self, attribute: int) -> slice:
        return slice(self.offsets[attribute], self.offsets[attribute + 1])

    def unconditioned(self) -> Array:
        return np.ones(self.offsets[-1], bool)

    def conditioned(self, mask: Array) -> Array:
        """The attributes on which a mask has a condition."""
        return np.flatnonzero(~np.logical_and.reduceat(mask, self.offsets[:-1]))

    def cover(self, mask: Array) -> Array:
        cover = self.everything.copy()
        cover_of(self.upto, self.offsets, mask, cover)
        return cover

    def weight(self, entries: Array) -> float:
        return mass(entries, self.weights)

    def counts(self, cover: Array, label: int) -> tuple[float, float]:
        """A rule's strength and support, in rows of the table."""
        return mass(cover, self.rows), mass(cover & self.true_members[label], self.rows)

    def relabelled(self, labels: Array, weights: Array) -> "Space":
        space = replace(self, labels=labels, weights=weights)
        vars(space)["upto"] = self.upto
        return space


def build_space(bins: Sequence[Bins], codes: Array, labels: Array, class_weights: Array) -> Space:
    """Group rows into granules. `codes` is [attributes, rows]; a row stands for class_weights[label] rows."""
    sizes = [b.size for b in bins]
    granules = granulate(codes, sizes, labels, np.ones(len(labels), np.int32))
    first = granules["row"].to_numpy()
    labels = labels[first]
    rows = granules["weight"].to_numpy() * class_weights[labels]
    starts = np.cumsum([0, *sizes[:-1]]).astype(np.uint16)
    entries = np.ascontiguousarray((codes.take(first, axis=1) + starts[:, None]).T)
    return Space(tuple(bins), len(class_weights), entries, labels, rows / class_weights.max(), labels, rows)
