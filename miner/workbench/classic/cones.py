"""VC-DomLEM's search for one rule after another. A rule is a cone: the cells with at least some codes, as a bitset."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from miner.granules.blocks import as_written
from miner.kernels import Array, inner, kernel
from miner.rules.bitsets import count_bits, lowest_bit, pack, pick
from miner.workbench.exact.dominance import Direction, Union

_LEVELS = 63
"""A rule grows on at most so many thresholds of an attribute, each of which has its bitset."""

_JUDGED = 256
"""A condition is chosen on about so many cells of each side. More take longer, and save few rules."""

_EXACT_RULES = 100
"""So many rules of a union get exact thresholds. Later ones share those of the levels, which are quicker to count."""

Bounds = tuple[tuple[int, int], ...]
"""A rule's conditions: attributes, each with the least code that it admits."""


@dataclass(frozen=True)
class Cones:
    """A direction's cells, with their `codes` as [attributes, cells] and their `levels` as [cells, attributes].

    A level above 0 holds so many codes as its attribute has in `steps`. `bits[a, level]` has the cells from it on.
    """

    codes: Array
    rows: Array
    levels: Array
    steps: Array
    bits: Array
    everything: Array

    @classmethod
    def of(cls, direction: Direction) -> Self:
        codes, rows = np.ascontiguousarray(direction.relation.codes, np.int32), direction.relation.rows
        steps = np.maximum((codes.max(axis=1).astype(np.int64) + _LEVELS - 1) // _LEVELS, 1)
        levels, everything = ((codes.T + (steps - 1)) // steps).astype(np.uint8, order="C"), pack(rows > 0)
        bits = np.zeros((len(codes), _LEVELS + 1, len(everything)), np.uint64)
        for own, column in zip(bits, levels.T, strict=True):
            flags = column.copy() >= np.arange(_LEVELS + 1, dtype=np.uint8)[:, None]
            own.view(np.uint8)[:, : (len(rows) + 7) // 8] = np.packbits(flags, axis=1, bitorder="little")
        return cls(codes, rows, levels, steps, bits, everything)

    def cover(self, bounds: Bounds) -> Array:
        least, cover = np.zeros(len(self.codes), np.int64), self.everything.copy()
        for attribute, code in bounds:
            least[attribute] = code
        _narrow_all(self.codes, self.steps, self.bits, least, cover)
        return cover

    def covering(self, union: Union, goal: Array, consistency: float) -> Iterator[Bounds]:
        """Rules for the union, one after another, until nothing is left of the goal."""
        allowed = int(as_written(consistency) * int(self.rows[~union.members].sum()))
        left, lower, outside = pack(goal), pack(union.lower), pack(~union.members)
        table, room = (self.codes, self.steps, self.bits, self.rows), np.empty(len(self.rows), np.int64)
        for n in count():
            if not left.any():
                return
            least = np.zeros(len(self.codes), np.int64)
            is_own_cone = _grow(*table, self.levels, left.copy(), outside.copy(), allowed, least)
            _simplify(*table, outside, lower, allowed, is_own_cone or n < _EXACT_RULES, least, room)
            bounds = tuple((a, code) for a, code in enumerate(least.tolist()) if code)
            left &= ~self.cover(bounds)
            yield bounds


@inner
def _members(words: Array, cells: Array) -> Array:
    """The start of `cells`, filled with the set's members."""
    n = 0
    for w in range(len(words)):
        word = words[w]
        while word:
            cells[n], n = 64 * w + lowest_bit(word), n + 1
            word &= word - np.uint64(1)
    return cells[:n]


@inner
def _exceeds(words: Array, rows: Array, allowed: int) -> bool:
    for w in range(len(words)):
        word = words[w]
        while word:
            allowed -= rows[64 * w + lowest_bit(word)]
            if allowed < 0:
                return True
            word &= word - np.uint64(1)
    return False


@inner
def _narrow(column: Array, step: int, bits: Array, least: int, words: Array) -> None:
    """Keep the cells that have at least this code. Only those in its own level need a look."""
    level = (least + step - 1) // step
    for w in range(len(words)):
        words[w] &= bits[level, w]
    for w in range(len(words) if (least - 1) % step else 0):
        doubtful = words[w] & ~bits[level + 1, w] if level < _LEVELS else words[w]
        while doubtful:
            place = lowest_bit(doubtful)
            words[w] ^= np.uint64(column[64 * w + place] < least) << np.uint64(place)
            doubtful &= doubtful - np.uint64(1)


@kernel
def _narrow_all(codes: Array, steps: Array, bits: Array, least: Array, words: Array) -> None:
    for a in range(len(least)):
        if least[a]:
            _narrow(codes[a], steps[a], bits[a], least[a], words)


@inner
def _count(words: Array, levels: Array, rows: Array, counts: Array) -> tuple[int, int]:
    """The rows at each level of each attribute, among one in so many cells. Gives that stride, and all their rows."""
    size = total = ahead = 0
    for word in words:
        size += count_bits(word)
    counts[:], stride = 0, size // _JUDGED + 1
    for w in range(len(words)):
        word = words[w]
        while ahead < count_bits(word):
            for _ in range(ahead):
                word &= word - np.uint64(1)
            cell, ahead = 64 * w + lowest_bit(word), stride
            own, weight = levels[cell], rows[cell]
            for a in range(len(own)):
                counts[a, own[a]] += weight
            total += weight
        ahead -= count_bits(word)
    return stride, total


@kernel
def _grow(
    codes: Array,
    steps: Array,
    bits: Array,
    rows: Array,
    levels: Array,
    wanted: Array,
    outside: Array,
    allowed: int,
    least: Array,
) -> bool:
    """Raise the `least` codes by the bound of most FOIL gain, until at most `allowed` rows `outside` are covered.

    Where the levels are too coarse for that, take a cell's own cone, and say so.
    """
    counts = np.empty((2, len(codes), _LEVELS + 1), np.int64)
    while _exceeds(outside, rows, allowed):
        right_stride, all_right = _count(wanted, levels, rows, counts[0])
        wrong_stride, all_wrong = _count(outside, levels, rows, counts[1])
        scale = wrong_stride / right_stride
        before, best, bound, most = np.log1p(scale * all_wrong / all_right), -1, 0, -np.inf
        for a in range(len(codes)):
            right = wrong = 0
            for level in range(_LEVELS, 0, -1):
                right, wrong = right + counts[0, a, level], wrong + counts[1, a, level]
                odds = scale * wrong / max(right, 1)
                # A bound from below on the logarithm spares most of them.
                if counts[0, a, level] and wrong < all_wrong and right * (before - 2 * odds / (2 + odds)) > most:
                    gain = right * (before - np.log1p(odds))
                    if gain > most:
                        best, bound, most = a, (level - 1) * steps[a] + 1, gain
        if best < 0:
            # It holds, as the cell is in the lower approximation.
            cell = pick(wanted, 0.0)
            for a in range(len(codes)):
                least[a] = codes[a, cell]
            return True
        least[best] = bound
        _narrow(codes[best], steps[best], bits[best], bound, wanted)
        _narrow(codes[best], steps[best], bits[best], bound, outside)
    return False


@kernel
def _simplify(
    codes: Array,
    steps: Array,
    bits: Array,
    rows: Array,
    outside: Array,
    lower: Array,
    allowed: int,
    is_exact: bool,
    least: Array,
    cells: Array,
) -> None:
    """Drop needless conditions, lower the others while no further row `outside` gets in, and rest them on `lower`.

    Resting may make a condition needless again. Unless it `is_exact`, a bound moves by whole levels. `cells` is room.
    """
    for stage in ("drop", "lower", "rest", "drop"):
        # Resting lets none of these go, so they are found once.
        held = (lower if stage == "rest" else outside).copy()
        if stage == "rest":
            _narrow_all(codes, steps, bits, least, held)
        covered = _members(held, cells) if stage == "rest" else cells[:0]
        for a in np.flatnonzero(least):
            column, old, step = codes[a], least[a], 1 if is_exact else steps[a]
            if stage == "rest":
                lowest = column[covered[0]]
                for cell in covered:
                    lowest = min(lowest, column[cell])
                least[a] = (lowest - 1) // step * step + 1
                continue
            least[a], wrong = 0, held.copy()
            _narrow_all(codes, steps, bits, least, wrong)
            if stage == "drop":
                least[a] = old * _exceeds(wrong, rows, allowed)
            else:
                highest = 0
                for cell in _members(wrong, cells):
                    highest = max(highest, column[cell] * (column[cell] < old))
                least[a] = (highest + step - 1) // step * step + 1
