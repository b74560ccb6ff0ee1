"""Value reduction in full: every rule that is accurate enough while no subset of its conditions is.

With beta above 0 a rule may fail where a shorter one holds, so single deletions prove nothing. The search therefore
goes by levels of length, and tests a complex only if all its subsets were tested and fell short.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from miner.granules.blocks import admissible
from miner.kernels import Array
from miner.workbench.classic.index import Complex, Concept, Index

WORDS_A_TEST = 256
"""On a table of more words than this, a test counts as several against the budget."""


@dataclass(frozen=True)
class Limits:
    """What a rule must keep to. `lengths` has the comparisons of each pair."""

    beta: float
    lengths: Array
    max_length: float = np.inf
    min_strength: int = 1


@dataclass(frozen=True)
class _Level:
    """The complexes of one length that are no rules yet but may become some, in sorted order.

    subsets[i, j] is the place in the level before of complex i without its pair j. `slack` is what each further
    pair must lower: the errors if none are admissible, else the rows.
    """

    complexes: Array
    subsets: Array
    slack: Array


def minimal_rules(
    index: Index, concepts: Sequence[Concept], limits: Limits, budget: int, tick: Callable[[float], None]
) -> tuple[list[list[Complex]], int | None]:
    """Each concept's minimal rules, and if the budget ran out, the number of pairs up to which they are complete."""
    found: list[list[Complex]] = [[] for _ in concepts]
    levels = {}
    for c, concept in enumerate(concepts):
        rows, errors = index.rows(index.everything), index.rows(index.everything & ~concept.good)
        if admissible(errors, rows, limits.beta):
            found[c].append(())
        else:
            nothing = np.empty((1, 0), np.int32)
            levels[c] = _Level(nothing, nothing, np.array([rows if limits.beta else errors]))
    spent, size = 0, 0
    while levels and size < limits.max_length:
        partners = {c: _partners(index, level) for c, level in levels.items()}
        spent += sum(int(n.sum()) for _, n in partners.values()) * -(-len(index.word_rows) // WORDS_A_TEST)
        if spent > budget:
            return found, size
        for c in partners:
            tick(spent / budget)
            rules, levels[c] = _next_level(index, concepts[c], limits, levels[c], *partners[c])
            found[c] += map(tuple, rules.tolist())
            if not len(levels[c].complexes):
                del levels[c]
        size += 1
    return found, None


def _partners(index: Index, level: _Level) -> tuple[Array, Array]:
    """The first and the number of each complex's partners: those that differ only in a last pair of a later attribute.

    The partners of the empty complex are the pairs themselves.
    """
    if not level.complexes.shape[1]:
        return np.zeros(1, np.int64), np.array([len(index.bits)])
    stems = level.subsets[:, -1].astype(np.int64)
    keys = stems * len(index.bits) + index.attributes[level.complexes[:, -1]]
    firsts = np.searchsorted(keys, keys, "right")
    return firsts, np.searchsorted(stems, stems, "right") - firsts


def _next_level(
    index: Index, concept: Concept, limits: Limits, level: _Level, firsts: Array, numbers: Array
) -> tuple[Array, _Level]:
    """The rules with one more pair, and the level of those that still fall short."""
    own = np.repeat(np.arange(len(numbers), dtype=np.int32), numbers)
    partner = (np.arange(len(own)) + np.repeat(firsts - np.cumsum(numbers) + numbers, numbers)).astype(np.int32)
    size, pairs = level.complexes.shape[1], partner
    subsets = [own]
    if size:
        pairs, subsets = level.complexes[partner, -1], [partner, own]
        keys = level.subsets[:, -1].astype(np.int64) * len(index.bits) + level.complexes[:, -1]
    for j in reversed(range(size - 1)):
        wanted = level.subsets[subsets[-1], j].astype(np.int64) * len(index.bits) + pairs
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1).astype(np.int32)
        known = keys[places] == wanted
        pairs, subsets = pairs[known], [column[known] for column in (places, *subsets)]

    complexes, within = np.column_stack([level.complexes[subsets[-1]], pairs]), np.column_stack(subsets)
    rows, errors, wanted = index.count(complexes, concept)
    slack = rows if limits.beta else errors
    alive = (wanted > 0) & (rows >= limits.min_strength) & (slack < level.slack[within].min(axis=1))
    alive &= limits.lengths[complexes].sum(axis=1) <= limits.max_length
    holds = admissible(errors, rows, limits.beta)
    short = alive & ~holds
    return complexes[alive & holds], _Level(complexes[short], within[short], slack[short])
