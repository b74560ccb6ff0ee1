"""Every attribute as small integer codes, at two levels.

Rules are built from *bins*. Granules are built from *groups* of neighbouring bins: only the cuts that beat
chance part them, so that equivalence classes stay large enough to judge.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from miner import tuning
from miner.cuts.density import COARSE, TUNED, density_cuts
from miner.kernels import Array, each, kernel, read_only
from miner.tables.roles import MAX_VALUES, Attribute
from miner.tables.sampling import Sample
from miner.tables.thresholds import as_held, threshold
from miner.values import from_number

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Bins:
    """The bins of one attribute. The last one holds the missing values.

    An ordered attribute has `gaps`: the range in which each cut may lie. A nominal one has `members`:
    the index of each bin's value. Its last bin but one holds all other values, seen or not.
    `groups` gives each bin's group. `whole` says that all values are whole numbers, and `coarse` that a bin may hold
    several, so that a threshold could do better than the cut. `origin` says what chose the cuts. `ends` are the least
    and greatest value of whole numbers.
    """

    attribute: Attribute
    groups: Array
    gaps: Array
    members: Array
    whole: bool = False
    coarse: bool = False
    origin: str = "density"
    ends: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        return len(self.groups)

    @property
    def n_groups(self) -> int:
        values = self.attribute.values
        return int(self.groups[-1]) + 1 if values is None else len(values) + 1

    def cut(self, index: int) -> float:
        """The cut between bins `index` and `index + 1`."""
        if self.attribute.fixed_cuts is not None:
            return self.attribute.fixed_cuts[index]
        below, above = self.gaps[index].tolist()
        return threshold(below, above, self.attribute.type, self.whole)

    @cached_property
    def granule_cuts(self) -> list[float]:
        """The cuts between groups."""
        return [self.cut(index) for index in np.flatnonzero(np.diff(self.groups[:-1])).tolist()]

    @property
    def granule_bounds(self) -> list[Any]:
        """The cuts between groups, as values of the attribute's type."""
        return [from_number(cut, self.attribute.type) for cut in self.granule_cuts]

    @cached_property
    def cuts(self) -> list[float]:
        return [self.cut(index) for index in range(self.size - 2)]

    @cached_property
    def names(self) -> list[Any]:
        """The value of each bin that holds one."""
        values = self.attribute.values
        names = [] if values is None else [values[member] for member in self.members.tolist()]
        return [as_held(name, "float") for name in names] if self.attribute.type == "float" else names

    def codes(self, numbers: Array) -> Array:
        """The bin of any values of the attribute."""
        if self.attribute.values is None:
            return ordered_codes(numbers, self.cuts, self.attribute.type)
        bin_of = np.full(len(self.attribute.values) + 1, len(self.members), np.uint16)
        bin_of[self.members + 1] = np.arange(len(self.members))
        bin_of[0] = len(self.members) + 1
        return bin_of[self.group_codes(numbers)]

    def bare(self) -> Bins:
        """The bins without their attribute's rows, to be stored or sent."""
        return replace(self, attribute=replace(self.attribute, data=self.attribute.data.clear()))

    def group_codes(self, numbers: Array) -> Array:
        """The group of any values of the attribute. In a nominal one, each value is a group."""
        if not self.attribute.ordered:
            return value_codes(numbers)
        return ordered_codes(numbers, self.granule_cuts, self.attribute.type)


@dataclass(frozen=True)
class Coded:
    """A sample with its bins. `codes` is [attributes, rows]."""

    sample: Sample
    bins: tuple[Bins, ...]
    codes: Array


def discretise(attributes: tuple[Attribute, ...], sample: Sample) -> Coded:
    codes = np.empty(sample.values.shape, np.uint16)
    class_rows = np.bincount(sample.labels, minlength=sample.n_classes)
    emphasis = (np.maximum(class_rows, 1) / sample.n_rows) ** -tuning.RARE_EMPHASIS
    probe = _probe_rows(sample, class_rows)
    most_cuts = min(max(tuning.MOST_CUTS, 2 * sample.n_classes), MAX_VALUES)
    bar = math.log(len(attributes) * tuning.GRANULE_CUT_ODDS + 1)
    # On few rows, the grid costs more than the rows do. And of very many columns, most tell nothing.
    is_screened = len(attributes) >= tuning.SCREENED_COLUMNS and sample.n_rows <= tuning.PROBE_ROWS

    def code(index: int) -> Bins:
        attribute, values = attributes[index], sample.values[index]
        if not attribute.ordered or attribute.fixed_cuts is not None:
            bins = _fixed_bins(attribute) if attribute.ordered else _nominal_bins(attribute, values)
            codes[index] = bins.codes(values)
            return bins
        probed = np.sort(values[probe])
        for tuned in (COARSE, TUNED) if is_screened else (TUNED,):
            gaps, surprises = density_cuts(values, probed, sample.labels, emphasis, most_cuts, tuned, codes[index])
            if surprises.max(initial=0) < tuning.SCREEN_SHARE * bar:
                break
        groups = _groups(surprises, bar, codes[index], max(tuning.GRANULE_CUTS, sample.n_classes))
        whole = attribute.type == "integer" or not (np.floor(values) < values).any()
        coarse = len(gaps) >= most_cuts or not whole
        ends = (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))) if whole else ()
        return Bins(attribute, groups, gaps, _NONE, whole, coarse, ends=ends)

    return Coded(sample, tuple(each(code, range(len(attributes)), sample.n_rows * 20)), codes)


def _probe_rows(sample: Sample, class_rows: Array) -> Array | slice:
    if sample.n_rows <= 2 * tuning.PROBE_ROWS:
        return slice(None)
    place = np.arange(sample.n_rows) - np.repeat(np.cumsum(class_rows) - class_rows, class_rows)
    least = max(tuning.PROBE_CLASS_ROWS, tuning.PROBE_ROWS // sample.n_classes)
    quotas = np.maximum(class_rows * tuning.PROBE_ROWS // sample.n_rows, least)
    probe = np.flatnonzero(place < quotas[sample.labels])
    # Equal rows stand together, so where they abound the first rows of a class show few of its values.
    some = np.nan_to_num(sample.values[:, probe])
    if tuning.PROBE_REPEATS * (some[:, 1:] != some[:, :-1]).any(axis=0).sum() < len(probe):
        return np.flatnonzero(place * quotas[sample.labels] % class_rows[sample.labels] < quotas[sample.labels])
    return probe


@kernel
def _groups(surprises: Array, bar: float, codes: Array, most: int) -> Array:
    """Each bin's group. The cuts that beat chance part groups. Failing any, quartiles do, as XOR shows only jointly."""
    n_cuts = len(surprises)
    groups, n_parting = np.zeros(n_cuts + 2, np.int64), 0
    for cut in range(n_cuts):
        better = 0
        for other in range(n_cuts if surprises[cut] > bar else 0):
            better += surprises[other] > surprises[cut] or (surprises[other] == surprises[cut] and other < cut)
        groups[cut + 1] = n_cuts <= 3 or (surprises[cut] > bar and better < most)
        n_parting += groups[cut + 1]
    if n_cuts and not n_parting:
        below = np.zeros(n_cuts + 2, np.int64)
        for code in codes:
            below[code] += 1
        for cut in range(n_cuts):
            below[cut + 1] += below[cut]
        for quarters in range(1, 4):
            nearest, aim = 0, below[n_cuts] * quarters
            for cut in range(n_cuts):
                nearest = cut if abs(4 * below[cut] - aim) < abs(4 * below[nearest] - aim) else nearest
            groups[nearest + 1] = 1
    groups[-1] = 1
    for cut in range(n_cuts + 1):
        groups[cut + 1] += groups[cut]
    return groups


def ordered_codes(numbers: Array, cuts: list[float], type: str | None) -> Array:
    """The number of cuts at or below each number. Missing ones get the code after the last."""
    held = np.array([as_held(cut, type) for cut in cuts], np.float64)
    codes = np.empty(len(numbers), np.uint16)
    _count_cuts(read_only(numbers), held, codes)
    return codes


@kernel
def _count_cuts(numbers: Array, cuts: Array, codes: Array) -> None:
    """Every cut against a block of numbers at a time: in vector registers this beats a binary search."""
    counts = np.zeros(512, np.int64)
    for start in range(0, len(numbers), 512):
        block, out = numbers[start : start + 512], codes[start : start + 512]
        for i in range(len(block)):
            counts[i] = (len(cuts) + 1) * (block[i] != block[i])
        for cut in cuts:
            for i in range(len(block)):
                counts[i] += block[i] >= cut
        for i in range(len(block)):
            out[i] = counts[i]


def value_codes(indexes: Array) -> Array:
    """A nominal attribute's indexes, counted from 1, with 0 for missing."""
    return np.asarray(np.fmax(indexes + 1.0, 0), np.uint32)


def _fixed_bins(attribute: Attribute) -> Bins:
    return Bins(attribute, np.arange(len(attribute.fixed_cuts or ()) + 2), _NONE, _NONE, origin="fixed")


def _nominal_bins(attribute: Attribute, values: Array) -> Bins:
    """A bin for each of the commonest values."""
    counts = np.bincount(value_codes(values))[1:]
    members = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_VALUES, np.count_nonzero(counts))])
    return Bins(attribute, np.arange(len(members) + 2), _NONE, members)
