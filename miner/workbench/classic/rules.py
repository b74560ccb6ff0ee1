"""`mine --method minimal`, `cover` and `lem2`: the classic rule sets of a table's blocks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, zip_longest
from operator import itemgetter

import numpy as np

from miner.granules.blocks import find_blocks
from miner.kernels import Array
from miner.model.ruleset import Rule
from miner.model.scoring import class_shares
from miner.options import MineOptions
from miner.pipeline import Searched, Task
from miner.progress import Progress, between
from miner.rules.generation import model_of
from miner.tables.table import DecisionTable
from miner.workbench.classic.covering import greedy_cover, lem2, without_redundant
from miner.workbench.classic.index import Complex, Concept, Index, build_index
from miner.workbench.classic.minimal import Limits, minimal_rules
from miner.workbench.exact.incomplete import Incomplete
from miner.workbench.exact.universe import as_nominal, read_universe

MOST_RULES, MOST_CELLS_PASSED = 10_000, 400_000_000
"""Each rule takes passes over all cells, so a large table gets fewer rules."""

Coverings = list[list[Complex]]
"""The rules of each concept."""


def sample_weights(table: DecisionTable, notices: list[str]) -> Array | None:
    """The whole rows that each row of a sample stands for. A sample gets a notice."""
    if not table.is_sample:
        return None
    notices.append(f"The rules are those of a sample of {table.n_rows:,} rows, and are certain only on it.")
    return np.asarray(np.rint(table.class_weights).astype(np.int64)[table.labels])


def grow_in_turns[Premise](
    growing: Sequence[Iterator[Premise]], found: list[list[Premise]], most: int, progress: Progress
) -> bool:
    """Add to each concept's rules, and say whether that was all. Turns give each its share if there are too many."""
    grown = ((c, rule) for turn in zip_longest(*growing) for c, rule in enumerate(turn) if rule is not None)
    for n, (c, rule) in enumerate(islice(grown, most)):
        if n % 100 == 0:
            progress("Covering the classes", n / most)
        found[c].append(rule)
    return next(grown, None) is None


def classic_rules(task: Task) -> Searched:
    table, options, progress = task.table, task.options, task.progress
    if options.nominal:
        table = replace(table, attributes=tuple(as_nominal(a, table.frame) for a in table.attributes))
    reduced = replace(task, table=table).unreduced()
    universe = read_universe(table, options, coded=reduced.coded)
    notices: list[str] = []
    blocks = find_blocks(universe.codes, universe.sizes, table.labels, sample_weights(table, notices))
    untested = [universe.missing_code(a) for a in range(len(universe.codes)) if options.missing_as != "value"]
    # Under `any`, each class has bits of its own for either kind of rule.
    copies = 1 + 2 * len(table.class_rows) * (options.missing_as == "any")
    index = build_index(universe.codes, blocks, untested, copies)
    # A wide table has far more pairs than its rules use, so each is worded only when needed.
    condition = cache(lambda pair: universe.condition(int(index.attributes[pair]), int(index.codes[pair])))
    lengths = np.array([condition(p).length if options.max_length else 1 for p in range(len(index.bits))], np.int8)
    limits = Limits(options.beta or 0.0, lengths, options.max_length or math.inf, options.min_strength)
    wanted = "certain" if options.beta is not None else options.rule_kind
    kinds = ("certain", "possible") if wanted == "both" else (wanted,)
    if options.missing_as == "value":
        concepts = index.concepts(kinds, limits.beta)
    else:
        incomplete = Incomplete.of(universe, blocks, options.missing_as, between(progress, 0.1, 0.1))
        concepts = index.incomplete_concepts(kinds, incomplete)
    found = _search(index, concepts, limits, options, notices, between(progress, 0.1, 0.9))

    progress("Ranking rules", 0.9)
    members = np.array([index.cells(blocks.cell_class == label) for label in range(len(table.class_rows))])
    ranked = []
    for concept, complexes in zip(concepts, found, strict=True):
        for complex in complexes:
            counts, label = index.rows(index.cover(complex) & members), concept.label
            rule = Rule(tuple(map(condition, complex)), label, shares=class_shares(counts, label), kind=concept.kind)
            # Laplace's estimate puts strong rules before weak ones that are as accurate.
            ranked.append(((concept.kind, -(counts[label] + 1) / (counts.sum() + 2), rule.length), rule))
    rules = [rule for _, rule in sorted(ranked, key=itemgetter(0)) if rule.length <= limits.max_length]
    model = model_of(table, rules, int(table.class_rows.argmax()), table.class_rows)
    parted = tuple(bins.attribute.name for bins in universe.bins if bins)
    return Searched(replace(reduced, parted=parted), model, tuple(notices))


def _search(
    index: Index,
    concepts: Sequence[Concept],
    limits: Limits,
    options: MineOptions,
    notices: list[str],
    progress: Progress,
) -> Coverings:
    found: Coverings = [[] for _ in concepts]
    reached, most = None, min(MOST_RULES, MOST_CELLS_PASSED // len(index.places))
    if options.method != "lem2":
        found, reached = minimal_rules(
            index, concepts, limits, options.budget, lambda done: progress("Reducing values", done / 2)
        )
    if reached is not None:
        rest = "" if options.method == "minimal" else ", and LEM2 covered what those leave"
        notices.append(
            f"The result is partial: within --budget {options.budget}, minimal rules were searched only up to "
            f"{reached} attribute{'' if reached == 1 else 's'}{rest}."
        )
    if options.method == "cover":
        found = [greedy_cover(index, *both) for both in zip(concepts, found, strict=True)]
    if options.method == "lem2" or (options.method == "cover" and reached is not None):
        growing = [lem2(index, concept, limits, given) for concept, given in zip(concepts, found, strict=True)]
        if not grow_in_turns(growing, found, most, between(progress, 0.5, 1.0)):
            notices.append(f"The result is partial: LEM2 stopped at the limit of {most:,} rules.")
    if options.method != "minimal":
        return [
            without_redundant(rules, index.cover, concept.goal) for concept, rules in zip(concepts, found, strict=True)
        ]
    if (total := sum(map(len, found))) > most:
        notices.append(f"The result is partial: of {total:,} minimal rules, the {most:,} strongest are kept.")
        strengths = [index.count_each(rules, concept)[0] for concept, rules in zip(concepts, found, strict=True)]
        ranks = np.argsort(np.argsort(-np.concatenate(strengths), kind="stable"))
        kept = iter(ranks < most)
        found = [[rule for rule in rules if next(kept)] for rules in found]
    return found
