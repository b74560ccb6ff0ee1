"""The granules that rules are searched on, indexed for quick covers.

The bins of all attributes are numbered in one run, attribute a owning offsets[a]:offsets[a + 1]. A rule's
conditions are a *mask* over that run, true for the bins that it admits:

    bins   |  age: <30 <50 >=50 null | colour: blue red other null |
    mask   |       0   1   1    0    |         1    1   1     1    |      age >= 30
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from miner import tuning
from miner.cuts.discretise import Bins
from miner.granules.equivalence import granulate
from miner.kernels import Array, Arrays, each, each_span
from miner.model.conditions import Condition
from miner.rules.bitsets import mass, pack, unpack, word_weights
from miner.rules.reduction import cover_of, index_bins
from miner.tables.sampling import Sample

# For up to so many classes, a pass over the words of each is quicker than one over the entries.
_COUNTED_APART = 8


@dataclass(frozen=True)
class Space:
    """One entry for each granule and class. `codes` is [entries, attributes], in the run of bins.

    The search tries to predict `labels`, and an error costs `weights`, about 1 for a sampled row.
    Limits on accuracy and strength are held against the `true_labels` and `rows` of the table instead.
    The two views differ where the table has been smoothed. A number or a time has strata for labels, and `outcomes`.
    """

    bins: tuple[Bins, ...]
    n_classes: int
    codes: Array
    labels: Array
    weights: Array
    true_labels: Array
    rows: Array
    outcomes: Array = field(default_factory=lambda: np.empty((0, 0)))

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
        cells = self.codes.size
        each_span(lambda a: index_bins(self.codes, self.offsets, a.start, a.stop, upto), len(self.bins), cells)
        return upto

    @cached_property
    def index(self) -> Arrays:
        """What the search for one rule needs of the space."""
        return self.codes, self.offsets, self.ordered, self.upto, self.rows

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
    def budget(self) -> float:
        """How many entries of a group are enough to grow a rule on: all, if a few heavy ones could mislead."""
        return tuning.GROWTH_ENTRIES if self.weights.max() * tuning.HEAVY_PARTS < self.weights.sum() else np.inf

    @cached_property
    def _word_weights(self) -> Array:
        return word_weights(self.weights)

    @cached_property
    def _word_rows(self) -> Array:
        return word_weights(self.rows)

    @cached_property
    def class_rows(self) -> Array:
        return np.bincount(self.true_labels, self.rows, self.n_classes)

    @cached_property
    def worded(self) -> dict[object, Condition]:
        """The conditions that have been put in words, as long rule sets share most of theirs."""
        return {}

    def span(self, attribute: int) -> slice:
        return slice(self.offsets[attribute], self.offsets[attribute + 1])

    def unconditioned(self) -> Array:
        return np.ones(self.offsets[-1], bool)

    def without(self, mask: Array, attribute: int) -> Array:
        """The mask with no condition on the attribute."""
        wider = mask.copy()
        wider[self.span(attribute)] = True
        return wider

    def hull(self, one: Array, other: Array) -> Array:
        """The narrowest mask that admits all that either of two does."""
        mask = one | other
        for a in self.conditioned(mask):
            admitted = mask[self.span(a)]
            inside = np.flatnonzero(admitted)
            if admitted[-1] and len(inside) > 1:
                admitted[:] = True
            elif self.ordered[a]:
                admitted[inside[0] : inside[-1]] = True
        return np.asarray(mask)

    def conditioned(self, mask: Array) -> Array:
        """The attributes on which a mask has a condition."""
        return np.flatnonzero(~np.logical_and.reduceat(mask, self.offsets[:-1]))

    def cover(self, mask: Array) -> Array:
        cover = self.everything.copy()
        cover_of(self.upto, self.offsets, mask, cover)
        return cover

    def weight(self, entries: Array) -> float:
        return mass(entries, self.weights, self._word_weights)

    def class_weights(self, entries: Array) -> Array:
        """The weight of each class among the entries."""
        if self.n_classes <= _COUNTED_APART:
            return np.array([self.weight(entries & members) for members in self.members])
        chosen = np.flatnonzero(unpack(entries, len(self.codes)))
        return np.bincount(self.labels[chosen], self.weights[chosen], self.n_classes).astype(np.float64)

    def rows_by_class(self, entries: Array) -> Array:
        """The table's rows of each class among the entries."""
        chosen = unpack(entries, len(self.codes))
        return np.bincount(self.true_labels[chosen], self.rows[chosen], self.n_classes)

    def counts(self, cover: Array, label: int) -> tuple[float, float]:
        """A rule's strength and support, in rows of the table."""
        supporting = cover & self.true_members[label]
        return mass(cover, self.rows, self._word_rows), mass(supporting, self.rows, self._word_rows)

    def thinned(self, most: float, importance: Array | None = None) -> Space:
        """About `most` entries that stand for all: heavy or important ones as they are, and others by lot."""
        if len(self.codes) <= tuning.THINNING * most:
            return self
        stakes = self.weights if importance is None else self.weights * importance
        chances = np.minimum(stakes * (most / stakes.sum()), 1)
        running = np.cumsum(chances)
        kept = np.searchsorted(running, np.arange(0.5, running[-1]))
        weights, rows = self.weights[kept] / chances[kept], self.rows[kept] / chances[kept]
        labels, true_labels = self.labels[kept], self.true_labels[kept]
        outcomes = self.outcomes[kept] if self.outcomes.size else self.outcomes
        return Space(self.bins, self.n_classes, self.codes[kept], labels, weights, true_labels, rows, outcomes)

    def relabelled(self, labels: Array, weights: Array, rows: Array | None = None) -> Space:
        space = replace(self, labels=labels, weights=weights, rows=self.rows if rows is None else rows)
        vars(space)["upto"] = self.upto
        return space


def build_spaces(bins: Sequence[Bins], sample: Sample) -> tuple[Space, Space]:
    """A space with an entry for each row of the sample, and the space of its granules."""
    codes = each(lambda a: bins[a].codes(sample.values[a]), range(len(bins)), sample.values.size)
    sizes, labels, scale = [b.size for b in bins], sample.labels, sample.unit
    entries, starts = np.empty((len(labels), len(bins)), np.uint16), np.cumsum([0, *sizes]).tolist()

    def interleave(span: slice) -> None:
        for a, column in enumerate(codes):
            np.add(column[span], starts[a], out=entries[span, a])

    each_span(interleave, len(labels), entries.size)
    rows = sample.weights
    by_row = Space(tuple(bins), sample.n_classes, entries, labels, rows / scale, labels, rows)
    if sample.outcomes is not None:
        return (replace(by_row, outcomes=sample.outcomes),) * 2
    step = len(labels) // tuning.DISTINCT_ROWS
    some = labels[:: max(step, 1)]
    if step > 1 and granulate([c[::step] for c in codes], sizes, some).height > tuning.DISTINCT_SHARE * len(some):
        return by_row, by_row
    granules = granulate(codes, sizes, labels, sample.row_weights)
    first = granules["row"].to_numpy()
    labels, rows = labels[first], (rows[first] if sample.row_weights is None else 1.0) * granules["weight"].to_numpy()
    return by_row, Space(by_row.bins, by_row.n_classes, entries[first], labels, rows / scale, labels, rows)
