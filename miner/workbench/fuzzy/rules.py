"""Cai, Ye and Zhang's method: fuzzy partitions, the dependency reduct, and interval rules from pure blocks."""

from dataclasses import replace
from functools import partial

import numpy as np

from miner.cuts.discretise import discretise, ordered_codes, value_codes
from miner.errors import InputError, require_columns
from miner.granules.blocks import find_blocks
from miner.kernels import Array, each
from miner.model.rules import ABSTAIN
from miner.options import MineOptions
from miner.pipeline import Reduced, Searched, Task
from miner.progress import Progress, between
from miner.reducts.cells import Cells, Partition
from miner.reducts.search import AttributeSet
from miner.results import Reduct
from miner.rules.generation import model_of
from miner.tables.roles import Attribute
from miner.tables.sampling import draw_sample
from miner.tables.thresholds import threshold
from miner.workbench.exact.reducts import reduct_steps
from miner.workbench.fuzzy.intervals import interval_rules
from miner.workbench.fuzzy.partition import cut_blocks, kohonen_centres, paper_blocks, positions

_DESCRIBED_ROWS = 16_000


def fuzzy_rules(task: Task) -> Searched:
    table, order, options, progress = task.table, task.order, task.options, task.progress
    progress("Finding Kohonen centres", 0.0)
    lambdas, beta = options.lambdas(), options.beta or 0.0
    named = [name for name in lambdas if name is not None]
    require_columns(named, table.frame.columns, "--lambda-cut")
    if unfit := set(named) - {a.name for a in table.attributes if a.ordered and a.fixed_cuts is None}:
        raise InputError(f"--lambda-cut names {min(unfit)!r}, which has no centres: it is not cut by this method.")
    # In the order of their hashes, so that not even the paper's blocks of single rows depend on the order given.
    rows = table.take(order.rows)
    parted = each(
        lambda a: _partition(a, options, lambdas.get(a.name, lambdas[None])), rows.attributes, 20 * table.n_rows
    )
    codes, sizes = [codes for codes, _ in parted], [int(codes.max()) + 1 for codes, _ in parted]
    cells = Cells.of(codes, sizes, find_blocks(codes, sizes, rows.labels))
    reduct = dependency_reduct(cells, beta, between(progress, 0.1, 0.4))
    bins = {a: codes[a] for a in reduct}
    blocks = find_blocks(list(bins.values()), [sizes[a] for a in reduct], rows.labels)
    rules, is_complete = interval_rules(rows, bins, blocks, options, between(progress, 0.4, 1.0))

    attributes = tuple(replace(a, fixed_cuts=cuts) for a, (_, cuts) in zip(table.attributes, parted, strict=True))
    coded = discretise(attributes, draw_sample(table, order, attributes, _DESCRIBED_ROWS))
    described = zip(coded.bins, table.attributes, strict=True)
    coded = replace(coded, bins=tuple(b if a.fixed_cuts else replace(b, origin="kohonen") for b, a in described))
    found = AttributeSet(tuple(reduct), "it has the gamma of all attributes", "dependency")
    model = model_of(table, rules, ABSTAIN, table.class_rows)
    reduced, notices = Reduced(table, order, coded, (found,), tuple(reduct), beta=beta), []
    if options.partition == "paper":
        gamma, names = cells.gamma(cells.by(reduct), beta), tuple(table.attributes[a].name for a in reduct)
        gammas, losses = map(tuple, reduct_steps(found.attributes, cells, beta))
        reduced = replace(reduced, measured=(Reduct(names, gammas, losses, gamma, found.stopped, found.kind),))
        notices.append(
            f"The paper's partition gives gamma {gamma:.3f}, with "
            f"{np.count_nonzero(blocks.rows == 1):,} rows in blocks of their own. The stored cuts join such rows."
        )
    if len(rules) > max(20, table.n_rows / 10) or not is_complete:
        stopped = "" if is_complete else ", and the search stopped there"
        notices.append(
            f"There are {len(rules):,} rules for {table.n_rows:,} rows{stopped}: pure rules memorise noise. "
            "The default method tolerates it."
        )
    if table.is_sample:
        notices.append(f"The rules were found on {table.n_rows:,} rows, and may have exceptions among the others.")
    return Searched(reduced, model, tuple(notices))


def _partition(attribute: Attribute, options: MineOptions, level: float) -> tuple[Array, tuple[float, ...] | None]:
    """Each row's block under one attribute, and the cuts between the blocks that have more than a single row."""
    numbers = attribute.numbers(slice(None))
    if not attribute.ordered:
        return value_codes(numbers), None
    if attribute.fixed_cuts is not None:
        return ordered_codes(numbers, list(attribute.fixed_cuts), attribute.type), attribute.fixed_cuts
    rows = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
    values = numbers[rows]
    at = positions(values, kohonen_centres(values, options.centres))
    blocks = paper_blocks(at, level) if options.partition == "paper" else cut_blocks(at, level)
    codes = np.zeros(len(numbers), np.uint32)
    codes[rows] = blocks + 1
    is_wide = (np.bincount(blocks) > (options.partition == "paper"))[blocks]
    borders = np.flatnonzero((blocks[1:] != blocks[:-1]) & (is_wide[1:] | is_wide[:-1]) & (values[1:] > values[:-1]))
    whole = bool((values == np.floor(values)).all())
    return codes, tuple(threshold(float(values[i]), float(values[i + 1]), attribute.type, whole) for i in borders)


def dependency_reduct(cells: Cells, beta: float, progress: Progress) -> list[int]:
    """The paper stops at the first step without gain, which misses XOR. This goes on, and then prunes."""
    unlabelled = partial(cells.unlabelled, beta=beta)

    def badness(given: Partition, attribute: int) -> tuple[int, int]:
        finer = cells.split(given, [attribute])
        return unlabelled(finer), cells.outvoted(finer)

    rest, taken, partition = list(cells.attributes), list[int](), cells.whole
    allowed = unlabelled(cells.by(rest))
    while (left := unlabelled(partition)) > allowed:
        progress("Searching for a reduct", 1 - left / cells.n_rows)
        tried = each(partial(badness, partition), rest, len(rest) * len(partition.cells))
        taken.append(rest.pop(tried.index(min(tried))))
        partition = cells.split(partition, taken[-1:])
    while any(spare := [left <= allowed for left in cells.without_each(taken, unlabelled, cells.whole)]):
        del taken[spare.index(True)]
    return taken
