"""Attribute-value pairs and concepts as sets of cells, a cell being the rows of one class in one block.

Cells with equally many rows share words of the bitsets, so a set's rows are a weighted count of its bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np

from miner.errors import InputError
from miner.granules.blocks import Blocks
from miner.kernels import Array, kernel
from miner.rules.bitsets import count_bits, pack
from miner.workbench.exact.incomplete import Incomplete

MOST_BITS = 1 << 32

Complex = tuple[int, ...]
"""A rule's conditions, as indexes of attribute-value pairs."""


@dataclass(frozen=True)
class Concept:
    """Rules for the class `label` are to cover the cells of `goal`. Covering a cell outside `good` is an error.

    `bits` are the cells of each pair. Where a missing value may be any, they include the errors that might have it.
    """

    label: int
    kind: str
    goal: Array
    good: Array
    bits: Array = field(repr=False)


@dataclass(frozen=True)
class Index:
    """Pair p holds where `attributes[p]` has the code `codes[p]`, which is in the cells `bits[p]`.

    Cell c is bit `places[c]`, and each bit of word w stands for `word_rows[w]` rows. `pairs_at` is [bits, attributes]:
    the pairs that hold in each cell, or the number of pairs where none does.
    """

    blocks: Blocks
    attributes: Array
    codes: Array
    bits: Array
    places: Array
    word_rows: Array
    pairs_at: Array

    def cells(self, chosen: Array) -> Array:
        flags = np.zeros(64 * len(self.word_rows), bool)
        flags[self.places] = chosen
        return pack(flags)

    @cached_property
    def everything(self) -> Array:
        return self.cells(np.array(True))

    @cached_property
    def pair_rows(self) -> Array:
        return np.asarray(np.einsum("pw,w->p", np.bitwise_count(self.bits), self.word_rows))

    def cover(self, pairs: Complex) -> Array:
        return np.bitwise_and.reduce(self.bits[list(pairs)]) if pairs else self.everything

    def rows(self, cells: Array) -> Array:
        """The rows in a set of cells, or in each of several."""
        return np.asarray(np.bitwise_count(cells) @ self.word_rows)

    def count(self, complexes: Array, concept: Concept) -> Array:
        """[3, complexes]: the rows that each covers, and those of them that are errors, and in the goal."""
        counts = np.zeros((3, len(complexes)), np.int64)
        _count(concept.bits, self.word_rows, np.ascontiguousarray(complexes), concept.good, concept.goal, counts)
        return counts

    def count_each(self, complexes: Sequence[Complex], concept: Concept) -> Array:
        """`count` for complexes of any sizes, which is quickest if they stand by size."""
        if list(complexes) == [()]:
            return self.rows(np.array([[self.everything], [self.everything & ~concept.good], [concept.goal]]))
        parts = (self.count(np.array(list(alike), np.int32), concept) for _, alike in groupby(complexes, len))
        return np.hstack([np.empty((3, 0), np.int64), *parts])

    def concepts(self, kinds: Sequence[str], beta: float) -> list[Concept]:
        """Each class's lower approximation for certain rules, and its upper one for possible rules.

        Beside certain rules, possible ones need only cover the boundary.
        """
        blocks, concepts = self.blocks, []
        labels = blocks.labels(beta)[blocks.cell_block]
        for label in np.unique(blocks.cell_class).tolist():
            lower = self.cells(labels == label)
            if "certain" in kinds:
                concepts.append(Concept(label, "certain", lower, self.cells(blocks.cell_class == label), self.bits))
            if "possible" in kinds:
                upper = self.cells((blocks.rows_of(label) > 0)[blocks.cell_block])
                concepts.append(
                    Concept(label, "possible", upper & ~lower if "certain" in kinds else upper, upper, self.bits)
                )
        return [concept for concept in concepts if concept.goal.any()]

    def incomplete_concepts(self, kinds: Sequence[str], table: Incomplete) -> list[Concept]:
        """As `concepts`. Possible rules cover rows of the class, and keep within their characteristic sets."""
        concepts = []
        gaps = [self.cells(codes == 0) for codes in table.relation.codes] if table.relation.kind == "any" else None
        for label in np.unique(table.labels).tolist():
            members = self.cells(table.labels == label)
            lower = members & self.cells(table.positive)
            for kind in kinds:
                goal = lower if kind == "certain" else members & ~lower if "certain" in kinds else members
                if goal.any():
                    good = members if kind == "certain" else self.cells(table.reach(label))
                    bits = self.bits | (np.array(gaps) & ~good)[self.attributes] if gaps else self.bits
                    concepts.append(Concept(label, kind, goal, good, bits))
        return concepts


def build_index(codes: Sequence[Array], blocks: Blocks, untested: Sequence[int] = (), copies: int = 1) -> Index:
    """`codes` has an array for each attribute, with a code for each row of `blocks`.

    Each attribute may have an `untested` code, above all others, which gets no pair. There must be room for so many
    `copies` of the bits.
    """
    rows, group, sizes = np.unique(blocks.cell_rows, return_inverse=True, return_counts=True)
    words = (sizes + 63) // 64
    padding = np.cumsum(64 * words - sizes) - (64 * words - sizes)
    places = np.argsort(np.argsort(group, kind="stable")) + padding[group]

    by_cell = [column[blocks.cell_example] for column in codes]
    held = [np.flatnonzero(np.bincount(column)) for column in by_cell]
    held = [values[values != untested[a]] if untested else values for a, values in enumerate(held)]
    n_pairs, n_classes = sum(map(len, held)), int(blocks.cell_class.max()) + 1
    if (n_pairs * copies + 4 * n_classes) * 64 * int(words.sum()) > MOST_BITS:
        raise InputError(
            f"{n_pairs:,} attribute values in {len(blocks):,} blocks are too many for a classic rule set. "
            "Leave out columns of many values with --ignore, or use the default method."
        )
    bits, first = np.zeros((n_pairs, words.sum()), np.uint64), 0
    pairs_at = np.full((64 * bits.shape[1], len(held)), n_pairs, np.uint32)
    for a, (column, values) in enumerate(zip(by_cell, held, strict=True)):
        pairs = np.searchsorted(values, column)
        pairs, at = first + pairs[pairs < len(values)], places[pairs < len(values)]
        np.add.at(bits.reshape(-1), pairs * bits.shape[1] + (at >> 6), 1 << (at & 63).astype(np.uint64))
        pairs_at[at, a], first = pairs, first + len(values)
    attributes = np.repeat(np.arange(len(held)), [len(values) for values in held])
    values = np.concatenate([attributes[:0], *held])
    return Index(blocks, attributes, values, bits, places, np.repeat(rows, words), pairs_at)


@kernel
def _count(bits: Array, word_rows: Array, complexes: Array, good: Array, goal: Array, counts: Array) -> None:
    """Neighbouring complexes mostly differ in their last pair alone, so the cover of the others is kept."""
    n_shared, n_words = complexes.shape[1] - 1, 0
    shared, words = np.empty(len(word_rows), np.uint64), np.empty(len(word_rows), np.int64)
    for i in range(len(complexes)):
        is_new = i == 0
        for j in range(n_shared):
            is_new = is_new or complexes[i, j] != complexes[i - 1, j]
        if is_new:
            n_words = 0
            for w in range(len(word_rows)):
                word = ~np.uint64(0)
                for j in range(n_shared):
                    word &= bits[complexes[i, j], w]
                shared[n_words], words[n_words] = word, w
                n_words += word != 0
        rows = errors = wanted = 0
        for k in range(n_words):
            w = words[k]
            word = shared[k] & bits[complexes[i, n_shared], w]
            rows += word_rows[w] * count_bits(word)
            errors += word_rows[w] * count_bits(word & ~good[w])
            wanted += word_rows[w] * count_bits(word & goal[w])
        counts[0, i], counts[1, i], counts[2, i] = rows, errors, wanted
