"""Relations between cells that form no blocks: dominance, and agreement where values are missing.

No matrix of pairs is built. A *tile* of cells at a time becomes a bitset for each value of each attribute, and the
cells of the tile that are related to another are the intersection of the bitsets of its values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from miner.errors import InputError
from miner.kernels import Array, each_span, inner, kernel
from miner.rules.bitsets import lowest_bit, mass, word_weights

TILE = 1024
"""The bitsets of twenty attributes then stay in the processor's cache."""

MOST_COMPARISONS = 5 * 10**12
"""Pairs of cells times attributes: 500,000 cells of 20, for which one pass may take a minute."""

Wanted = Literal["example", "rows", "reached", "near", "merged"]


class Related(NamedTuple):
    """For each cell x: an `example` of a related cell, or -1, and whichever of these was wanted.

    `rows` are those of all related cells. `near[x, a]` says that some cell is unrelated by attribute a alone.
    `reached` has the cells that are related to any x.
    For `merged`, the example is one that the other attributes part.
    """

    example: Array
    rows: Array
    near: Array
    reached: Array


@dataclass(frozen=True)
class Relation:
    """Cell y is related to x if it matches x on each attribute where x has a value.

    `codes` is [attributes, cells], with 0 for missing. Under `lost` y matches with an equal code, under `any` also
    with none, and under `dominance` with one at least as high. Each cell stands for its `rows`.
    """

    codes: Array
    rows: Array
    kind: Literal["any", "lost", "dominance"]

    def __post_init__(self) -> None:
        if self.codes.size * len(self.rows) > MOST_COMPARISONS:
            raise InputError(
                f"{len(self.rows):,} distinct rows of {len(self.codes):,} columns are too many to compare in pairs: "
                f"rows squared times columns may be at most {MOST_COMPARISONS:,}. Take fewer with --where or --ignore."
            )

    def failing(self, xs: Array, ys: Array) -> Array:
        """[pairs, attributes]: where each y does not match its x."""
        x, y = self.codes[:, xs].T, self.codes[:, ys].T
        if self.kind == "dominance":
            return np.asarray(y < x)
        return np.asarray((y != x) & (x > 0) & ((y > 0) | (self.kind == "lost")))

    def among(self, xs: Array, ys: Array, attributes: Sequence[int], wanted: Wanted = "example") -> Related:
        """What each of the cells `xs` is related to among the `ys`, on these attributes."""
        every, n = list(range(len(self.codes))), len(attributes)
        taken = [*attributes, *(sorted(set(every) - set(attributes)) if wanted == "merged" else ())]
        codes = self.codes if taken == every else self.codes[taken]
        own, theirs = np.ascontiguousarray(codes.take(xs, axis=1).T), codes.take(ys, axis=1)
        # A related cell has at least the same sum of codes, unless its missing values match or near misses count.
        needs = own[:, :n].sum(axis=1, dtype=np.int64) * (self.kind != "any" and wanted != "near")
        sums = theirs[:n].sum(axis=0, dtype=np.int64)
        order = np.argsort(-sums, kind="stable")
        ys, theirs, sums = ys[order], theirs.take(order, axis=1), sums[order]
        sizes = np.maximum(own.max(axis=0, initial=0), theirs.max(axis=1, initial=0)).astype(np.int64) + 1
        weights = self.rows[ys if wanted == "rows" else ys[:0]].astype(np.float64)
        by_word = word_weights(weights) if len(weights) else weights
        example, rows = np.full(len(xs), -1), np.zeros(len(xs))
        near = np.zeros((len(xs), len(codes) * (wanted == "near")), bool)
        kind = self.kind == "dominance", self.kind == "any", n, wanted == "merged"

        def scan(span: slice) -> Array:
            reached = np.zeros(len(ys) * (wanted == "reached"), bool)
            found = example[span], rows[span], near[span], reached
            _scan(own[span], needs[span], theirs, sums, sizes, weights, by_word, *kind, *found)
            return reached

        reached = np.any(each_span(scan, len(xs), own.size * len(ys) // TILE), axis=0)
        return Related(np.append(ys, -1)[example], rows.astype(np.int64), near, ys[np.flatnonzero(reached)])


@inner
def _index(codes: Array, is_order: bool, missing_fits: bool, slots: Array, bits: Array) -> None:
    """Make `bits[slots[c]]` the cells of a tile that match the code c. Slot 0 is for what none of them has."""
    slots[:] = 0
    for code in codes:
        slots[code] = code > 0
    used = 0
    for code in range(len(slots) - 1, 0, -1):
        used += slots[code]
        slots[code] = used if is_order or slots[code] else 0
    bits[: used + 1] = 0
    for y, code in enumerate(codes):
        if code or missing_fits:
            bits[slots[code], y >> 6] |= np.uint64(1) << np.uint64(y & 63)
    for slot in range(1, used + 1):
        for w in range(bits.shape[1]):
            bits[slot, w] |= bits[slot - 1 if is_order else 0, w]


@kernel
def _scan(
    own: Array,
    needs: Array,
    theirs: Array,
    sums: Array,
    sizes: Array,
    weights: Array,
    by_word: Array,
    is_order: bool,
    missing_fits: bool,
    n_given: int,
    wants_merged: bool,
    example: Array,
    rows: Array,
    near: Array,
    reached: Array,
) -> None:
    """Fill in `Related`. What is not wanted is empty, and if only an example is, the first one ends a cell's search."""
    n_attributes, n_words, ends = len(sizes), (min(TILE, len(sums)) + 63) // 64, np.cumsum(sizes)
    starts, slots = ends - sizes, np.empty(sizes.sum(), np.uint16)
    bits = np.empty((n_attributes, min(TILE, len(sums), sizes.max() if n_attributes else 0) + 1, n_words), np.uint64)
    whole, matching, nearly = np.empty(n_words, np.uint64), np.empty(n_words, np.uint64), np.zeros(n_words, np.uint64)
    wants_near = near.shape[1] > 0
    wants_all = wants_near or len(weights) > 0 or len(reached) > 0
    for first in range(0, len(sums), TILE):
        last = min(first + TILE, len(sums))
        for a in range(n_attributes):
            _index(theirs[a, first:last], is_order, missing_fits, slots[starts[a] : ends[a]], bits[a])
        whole[:], seen = 0, np.zeros(n_words, np.uint64)
        for y in range(last - first):
            whole[y >> 6] |= np.uint64(1) << np.uint64(y & 63)
        for x in range(len(own)):
            if needs[x] > sums[first] or (example[x] >= 0 and not wants_all):
                continue
            for w in range(n_words):
                matching[w], nearly[w] = whole[w], 0
            left = np.uint64(1)
            for a in range(n_given):
                if own[x, a]:
                    slot, left = slots[starts[a] + own[x, a]], np.uint64(0)
                    for w in range(n_words if wants_near else 0):
                        nearly[w] = (nearly[w] & bits[a, slot, w]) | (matching[w] & ~bits[a, slot, w])
                    for w in range(n_words):
                        matching[w] &= bits[a, slot, w]
                        left |= matching[w] | nearly[w]
                    if not left:
                        break
            if not left:
                continue
            for w in range(n_words):
                if wants_merged and matching[w]:
                    always = matching[w]
                    for a in range(n_given, n_attributes):
                        if own[x, a]:
                            always &= bits[a, slots[starts[a] + own[x, a]], w]
                    matching[w] ^= always
                seen[w] |= matching[w]
                if example[x] < 0 and matching[w]:
                    example[x] = first + 64 * w + lowest_bit(matching[w])
                for a in range(n_attributes if nearly[w] else 0):
                    if own[x, a] and nearly[w] & ~bits[a, slots[starts[a] + own[x, a]], w]:
                        near[x, a] = True
            if len(weights):
                rows[x] += mass(matching[: (last - first + 63) // 64], weights[first:last], by_word[first // 64 :])
        for y in range(last - first if len(reached) else 0):
            reached[first + y] = seen[y >> 6] >> np.uint64(y & 63) & np.uint64(1)
