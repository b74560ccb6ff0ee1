"""The search for approximate reducts: sets of attributes to which no other adds more than chance would,
and from which none can be dropped.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from miner import tuning
from miner.cuts.discretise import Coded
from miner.kernels import Array, each, each_span
from miner.reducts.chance import refine, score_attributes, screen_pairs

# The rule search numbers all bins in 16 bits.
_MOST_BINS = 65_535


@dataclass(frozen=True)
class AttributeSet:
    """A reduct as indexes of attributes, in the order taken, and why it stopped. If it `is_precise`, it keeps gamma."""

    attributes: tuple[int, ...]
    stopped: str
    kind: str = "approximate"
    is_precise: bool = False


class _MixedGranules(NamedTuple):
    """The granules that still mix classes. See `miner.reducts.chance` for the layout."""

    rows: Array
    starts: Array


class ReductSearch:
    """Greedy searches on one coded sample. They share their granules and scores, by set of attributes."""

    def __init__(self, coded: Coded) -> None:
        sample = coded.sample
        self.labels, self.n_classes = sample.labels, sample.n_classes
        self.sizes = np.array([bins.groups[-1] + 1 for bins in coded.bins], np.int64)
        self.n_bins = np.array([bins.size for bins in coded.bins], np.int64)
        self.codes = np.empty_like(coded.codes)
        for bins, codes, out in zip(coded.bins, coded.codes, self.codes, strict=True):
            bins.groups.astype(np.uint16).take(codes, out=out)
        self.everything = np.ones(len(coded.bins), bool)
        self.tiny = sample.n_rows < tuning.TINY_TABLE
        # Two statistics for each attribute.
        level = tuning.CHANCE_LEVEL if self.n_classes <= 2 else tuning.MANY_CLASSES_LEVEL
        self.bar = math.log(2 * max(len(coded.bins), tuning.LEAST_TESTED) / level)
        whole = _MixedGranules(np.arange(sample.n_rows, dtype=np.uint32), np.array([0, sample.n_rows]))
        self.known_mixed = {frozenset[int](): self._split(whole, np.zeros(sample.n_rows, np.uint16), 1)}
        self.last_gains = np.full(len(coded.bins), np.inf)
        self.scores: dict[frozenset[int], Array] = {}

    def _split(self, mixed: _MixedGranules, codes: Array, size: int) -> _MixedGranules:
        rows, starts = np.empty_like(mixed.rows), np.empty(len(mixed.rows) // 2 + 1, np.int64)
        granules = refine(*mixed, codes, size, self.labels, rows, starts)
        return _MixedGranules(rows[: starts[granules]], starts[: granules + 1])

    def mixed(self, attributes: list[int]) -> _MixedGranules:
        key = frozenset(attributes)
        if key not in self.known_mixed:
            last = attributes[-1]
            self.known_mixed[key] = self._split(self.mixed(attributes[:-1]), self.codes[last], self.sizes[last])
        return self.known_mixed[key]

    def score(self, given: list[int], candidates: Array) -> tuple[Array, Array]:
        """Each candidate's gain beyond chance within the granules of `given`, and its surprise."""
        known = self.scores.setdefault(frozenset(given), np.full((len(self.sizes), 2), np.nan))
        new = candidates[np.isnan(known[candidates, 0])]
        if len(new):
            known[new] = self._score(self.mixed(given), new)
        return known[candidates, 0], known[candidates, 1]

    def _score(self, mixed: _MixedGranules, candidates: Array) -> Array:
        def part(span: slice) -> Array:
            return score_attributes(*mixed, self.codes, self.sizes, self.labels, self.n_classes, candidates[span])

        return np.concatenate(each_span(part, len(candidates), len(candidates) * len(mixed.rows)))

    def best_single(self, given: list[int], candidates: Array, bar: float) -> list[int]:
        """The candidate with the most gain among those above the bar, if any.

        On a large sample, only those that did best last time are scored, unless none of them passes.
        """
        if len(self.labels) >= tuning.LAZY_ROWS:
            last = self.last_gains[candidates]
            likely = candidates[last >= np.sort(last)[-tuning.LAZY_CANDIDATES :].min(initial=np.inf)]
            if 0 < len(likely) < len(candidates) and (step := self.best_single(given, likely, bar)):
                return step
        gains, surprises = self.score(given, candidates)
        passing = np.array([self._parts(given, a) for a in candidates], bool) if self.tiny else surprises > bar
        self.last_gains[candidates] = np.where(passing, gains, -np.inf)
        return [int(candidates[passing][gains[passing].argmax()])] if passing.any() else []

    def _parts(self, given: list[int], attribute: int) -> bool:
        """Whether the attribute splits any granule that mixes classes."""
        before, after = self.mixed(given), self.mixed([*given, int(attribute)])
        return len(after.rows) < len(before.rows) or len(after.starts) > len(before.starts)

    def best_pair(self, given: list[int], candidates: Array) -> list[int]:
        """The pair that beats chance together, if any. Pairs are screened on some rows and tested on all."""
        mixed = self.mixed(given)
        n_rows = min(len(mixed.rows), max(tuning.PAIR_ROWS, 2 * tuning.PAIR_CELLS // max(len(candidates), 1) ** 2))
        most = min(math.isqrt(2 * tuning.PAIR_CELLS // max(n_rows, 1)) + 1, tuning.PAIR_ATTRIBUTES)
        candidates = candidates[np.argsort(-self.score(given, candidates)[1], kind="stable")[:most]]
        if len(candidates) < 2:
            return []
        # Residuals of being in the class of the granule's middle row, which is its majority if it has one.
        sizes, firsts = np.diff(mixed.starts), mixed.starts[:-1]
        labels = self.labels[mixed.rows]
        inside = (labels == np.repeat(labels[firsts + sizes // 2], sizes)).astype(np.float64)
        residuals = inside - np.repeat(np.add.reduceat(inside, firsts) / sizes, sizes)
        picked = np.arange(n_rows) * len(labels) // n_rows
        scores = np.full((len(candidates), len(candidates)), -np.inf)
        codes = self.codes[np.ix_(candidates, mixed.rows[picked])] & 7
        screen_pairs(np.ascontiguousarray(codes), residuals[picked], scores)
        a, b = (int(candidates[i]) for i in np.unravel_index(scores.argmax(), scores.shape))
        return [a, b] if self._need([*given, a, b], b) > self.bar + math.log(len(candidates)) else []

    def all_together(self, candidates: Array) -> list[int]:
        """A few attributes that tell nothing until all are taken, as in parity."""
        taken, bar = list(map(int, candidates)), self.bar + tuning.PARITY_SURPRISE
        is_telling = len(taken) <= tuning.PARITY_ATTRIBUTES and any(self._need(taken, a) > bar for a in taken)
        return taken if is_telling else []

    def drop_redundant(self, taken: list[int]) -> list[int]:
        """Drop attributes that the others have made redundant, the least telling first."""
        while len(taken) > 1:
            self.mixed(taken)
            needs = each(partial(self._need, taken), taken, len(taken) * len(self.labels))
            if min(needs) > self.bar:
                break
            idle = taken[needs.index(min(needs))]
            taken = [a for a in taken if a != idle]
        return taken

    def _need(self, taken: list[int], attribute: int) -> float:
        """How surprising one of the `taken` attributes is, given the rest."""
        rest = [a for a in taken if a != attribute]
        if self.tiny:
            return math.inf if len(self.mixed(rest).rows) > len(self.mixed(taken).rows) else 0.0
        # Of the many granulations on the way, only those that the search itself passes through are worth keeping.
        place = taken.index(attribute)
        mixed = self.mixed(rest[:place])
        for a in rest[place:]:
            mixed = self._split(mixed, self.codes[a], self.sizes[a])
        return float(self._score(mixed, np.array([attribute]))[0, 1])

    def extend(self, taken: list[int], free: Array, bar: float, *, pairs: bool = False) -> list[int]:
        """Take `free` attributes, the most telling first, while their surprise is above the bar."""
        taken, free = list(taken), free.copy()
        free[taken] = False
        self.last_gains[:] = np.inf
        while len(self.mixed(taken).rows):
            step = self.best_single(taken, np.flatnonzero(free), bar)
            if not step and pairs and not self.tiny:
                step = self.best_pair(taken, np.flatnonzero(free))
                step = step or ([] if taken else self.all_together(np.flatnonzero(free)))
            if not step:
                break
            taken += step
            free[step] = False
        return taken

    @cached_property
    def best(self) -> AttributeSet:
        return self._finished(self.extend([], self.everything, self.bar, pairs=True))

    def _finished(self, taken: list[int]) -> AttributeSet:
        if not len(self.mixed(taken).rows):
            stopped = "every granule holds a single class"
        elif self.tiny:
            stopped = "no further attribute tells the remaining rows apart"
        else:
            stopped = "no further attribute beats chance"
        return AttributeSet(tuple(self.drop_redundant(taken)), stopped)

    @cached_property
    def _lax_bars(self) -> tuple[float, float]:
        """The surprise that the superreduct asks for: for the table's rows, and for its columns that tell nothing."""
        # Where one class has nearly all rows, the others are the evidence.
        rows = min(len(self.labels), tuning.LAX_RARE * (len(self.labels) - int(np.bincount(self.labels).max())))
        idle = np.count_nonzero(self.score([], np.arange(len(self.sizes)))[1] < tuning.IDLE_SURPRISE)
        by_idle = tuning.IDLE_POWER * math.log(max(1, idle / tuning.FEW_IDLE))
        return min(self.bar, tuning.LAX_BAR * max(1, rows / tuning.LAX_ROWS)), min(self.bar, by_idle)

    @cached_property
    def _passes(self) -> list[list[int]]:
        """The best reduct, and further passes that each take only attributes which none before it has."""
        if not self.best.attributes:
            return []
        bar = max(self._lax_bars)
        passes = [self.extend(list(self.best.attributes), self.everything, bar)]
        free = self.everything.copy()
        while len(passes) < tuning.MOST_PASSES and passes[-1] and sum(map(len, passes)) < tuning.MOST_ATTRIBUTES:
            free[passes[-1]] = False
            passes.append(self.extend([], free, bar))
        return [taken for taken in passes if taken]

    @cached_property
    def superreduct(self) -> list[int]:
        """The attributes that rules are drawn from, the best reduct's first.

        One reduct alone makes worse rules: what is redundant among whole granules may still sharpen one rule.
        """
        most = max(tuning.MOST_ATTRIBUTES, len(self._passes[0]) if self._passes else 0)
        attributes = [a for taken in self._passes for a in taken]
        if attributes and self._lax_bars[1] > self._lax_bars[0] and len(self.labels) < tuning.LAZY_ROWS:
            attributes += self._partners(attributes)
        attributes = attributes[:most]
        return attributes[: np.searchsorted(np.cumsum(self.n_bins[attributes]), _MOST_BINS, side="right")]

    def _partners(self, taken: list[int]) -> list[int]:
        """Further attributes that beat chance beside the first few of the best reduct's, or beside all but one.

        On few rows a high bar loses those that tell only jointly, as the whole reduct's granules are too small.
        """
        best, rest = self.best.attributes, np.setdiff1d(np.arange(len(self.sizes)), taken)
        parts = [part for i in range(len(best)) for part in (best[: i + 1], best[:i] + best[i + 1 :])]
        surprises = np.max([self.score(list(part), rest)[1] for part in parts], axis=0)
        return list(map(int, rest[surprises > self.bar]))

    def reducts(self) -> list[AttributeSet]:
        """The best reduct, and the different ones that the later passes lead to."""
        found = {frozenset(self.best.attributes): self.best}
        for taken in self._passes[1 : tuning.MOST_REDUCTS]:
            start = self.extend([], np.isin(np.arange(len(self.sizes)), taken), self.bar)
            if start:
                reduct = self._finished(self.extend(start, self.everything, self.bar))
                if not any(known <= set(reduct.attributes) for known in found):
                    found[frozenset(reduct.attributes)] = reduct
        return list(found.values())

    def core(self, found: Sequence[AttributeSet]) -> list[int]:
        """The attributes that all `found` reducts share, and that no others can stand in for."""

        def is_needed(attribute: int) -> bool:
            free = self.everything.copy()
            free[attribute] = False
            others = self.extend([a for a in found[0].attributes if a != attribute], free, self.bar)
            return self._need([*others, attribute], attribute) > self.bar

        return [a for a in found[0].attributes if all(a in reduct.attributes for reduct in found) and is_needed(a)]
