"""Reducts that meet a definition exactly, on every row of the table: Pawlak's, Ziarko's and distribution reducts,
and those under dominance or with missing values.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from miner.granules.blocks import Blocks, find_blocks
from miner.kernels import Array
from miner.options.exact import KindOptions
from miner.progress import Progress, between, quiet
from miner.reducts.cells import Cells, Trail
from miner.results import Reduct, Reducts
from miner.tables.table import DecisionTable, listing
from miner.workbench.exact import ziarko
from miner.workbench.exact.budget import Budget
from miner.workbench.exact.conflicts import Conflicts
from miner.workbench.exact.discernibility import ReductEnumeration, core_of, one_reduct, refuter
from miner.workbench.exact.dominance import read_ordered
from miner.workbench.exact.incomplete import Incomplete
from miner.workbench.exact.universe import Universe, read_universe

_PRESERVED = {
    "pawlak": "the positive region",
    "ziarko": "gamma",
    "distribution": "every row's label",
    "upper distribution": "the upper approximations",
    "dominance": "the quality",
}
_BY_PAIRS = (
    "These reducts part every two rows of different classes that all attributes part. "
    "--kind distribution keeps only the positive region, which may take fewer attributes."
)


@dataclass(frozen=True)
class _Found:
    """Attributes by index. `unsettled` ones may be in the core, for all that the budget could show.

    Where it proved no reduct, `unproved` is a set that contains one.
    """

    reducts: list[tuple[int, ...]]
    core: list[int]
    complete: bool = True
    unsettled: tuple[int, ...] = ()
    unproved: tuple[int, ...] = ()


def exact_reducts(table: DecisionTable, options: KindOptions, progress: Progress) -> Reducts:
    """One reduct, a shortest one, all or all the shortest. The core is the table's, whichever are asked for."""
    if options.kind == "dominance":
        ordered = read_ordered(table, options, options.monotone)
        conflicts = ordered.conflicts(between(progress, 0.1, 0.1))
        return _of_relation(ordered.universe, conflicts, None, options, progress, ())
    beta, universe = options.beta or 0.0, read_universe(table, options, progress)
    blocks = find_blocks(universe.codes, universe.sizes, table.labels)
    if options.missing_as != "value":
        incomplete = Incomplete.of(universe, blocks, options.missing_as, between(progress, 0.1, 0.1))
        stricter = incomplete.conflicts(upper=True) if options.upper else None
        stricter = incomplete.discerned() if options.kind == "pawlak" else stricter
        return _of_relation(universe, incomplete.conflicts(), stricter, options, progress, universe.blurring(blocks))
    cells = Cells.of(universe.codes, universe.sizes, blocks)
    relabelled = _relabelled(cells, blocks, _upper_labels(blocks, beta) if options.upper else blocks.labels(beta))
    first = one_reduct(relabelled, between(progress, 0.1, 0.3))
    budget = Budget(options.budget, between(progress, 0.3, 0.95), "Searching for reducts")
    unlabelled = blocks.unlabelled(beta)
    if options.kind == "ziarko" and beta:
        found = _ziarko_reducts(cells, first, beta, unlabelled, options, budget)
    else:
        core = core_of(relabelled, first)
        found = _Found([tuple(first)], core)
        if options.all or options.shortest:
            search = ReductEnumeration(refuter(relabelled, core, budget), len(cells.attributes), core, budget)
            found = _enumerated(search, first, options)

    progress("Measuring reducts", 0.95)
    gamma, trail = (cells.n_rows - unlabelled) / cells.n_rows, Trail(cells, cells.whole)
    # Only an upper distribution reduct can have another gamma than all attributes.
    gammas = [cells.gamma(trail.walk(r)[0], beta) if options.upper and beta else gamma for r in found.reducts]
    steps = reduct_steps(found.reducts[0], cells, beta) if found.reducts else ([], [])
    return _described(universe, found, gamma, gammas, steps, options, universe.blurring(blocks))


def _of_relation(
    universe: Universe,
    conflicts: Conflicts,
    stricter: Conflicts | None,
    options: KindOptions,
    progress: Progress,
    notices: tuple[str, ...],
) -> Reducts:
    """The sets that keep every consistent row consistent, or else that avoid some `stricter` conflicts."""
    consistent = conflicts.consistent(conflicts.attributes)
    kept, gamma = conflicts.keeping(consistent), conflicts.share(consistent)
    preserved = stricter or kept
    core = [a for a, loss in enumerate(preserved.losses(conflicts.attributes)) if loss]
    first = preserved.one_reduct(core)
    found = _Found([tuple(first)], core)
    if options.all or options.shortest:
        budget, still = (
            Budget(options.budget, between(progress, 0.3, 0.95), "Searching for reducts"),
            replace(preserved, tick=quiet),
        )
        search = ReductEnumeration(
            lambda more: still.refuting([*core, *more], budget), len(kept.attributes), core, budget
        )
        found = _enumerated(search, first, options)
    best, kept = found.reducts[0], replace(kept, tick=lambda *_: progress("Measuring reducts", 0.95))
    gammas = [kept.share(consistent & kept.consistent(best[: taken + 1])) for taken in range(len(best))]
    return _described(
        universe, found, gamma, [gamma] * len(found.reducts), (gammas, kept.losses(best)), options, notices
    )


def _described(
    universe: Universe,
    found: _Found,
    gamma: float,
    gammas: list[float],
    steps: tuple[list[float], list[float]],
    options: KindOptions,
    notices: tuple[str, ...],
) -> Reducts:
    """`gammas` has each reduct's. `steps` has the first one's gamma after each attribute, and their significances."""
    names, kind = universe.names, "upper distribution" if options.upper else options.kind
    is_by_pairs = kind == "pawlak" and options.missing_as != "value"
    preserved = "the discernibility of the classes" if is_by_pairs else _PRESERVED[kind]
    stopped = f"the set preserves {preserved}, and no part of it does"
    reducts = [
        Reduct(tuple(names[a] for a in reduct), (), (), own, stopped, kind)
        for reduct, own in zip(found.reducts, gammas, strict=True)
    ]
    significance: dict[str, float] = {}
    if reducts:
        reducts[0] = replace(reducts[0], gammas=tuple(steps[0]), significances=tuple(steps[1]))
        significance = dict(zip(reducts[0].attributes, steps[1], strict=True))
    return Reducts(
        found=tuple(reducts),
        beta=options.beta or 0.0,
        attributes=universe.roles(significance),
        cuts=universe.cuts,
        notices=(*universe.notices, *notices, *_notices(found, names, gamma, options)),
        table_core=tuple(names[a] for a in found.core),
        table_gamma=gamma,
        partial=not found.complete or bool(found.unsettled),
    )


def _relabelled(cells: Cells, blocks: Blocks, labels: Array) -> Cells:
    """A cell for each block, with the class that a reduct must preserve. Such a table is consistent."""
    codes = cells.codes if len(blocks) == len(cells.labels) else cells.codes.take(blocks.starts, axis=1)
    labels = labels - labels.min()
    return Cells(codes, cells.sizes, labels.astype(np.int16 if labels.max() < 2**15 else np.int32), blocks.rows)


def _upper_labels(blocks: Blocks, beta: float) -> Array:
    """A number for each block's set of classes whose upper approximations hold it."""
    inside = np.zeros((int(blocks.cell_class.max()) + 1, len(blocks)), np.uint8)
    inside[blocks.cell_class, blocks.cell_block] = blocks.in_upper(beta)
    return find_blocks(inside, [2] * len(inside), np.zeros(len(blocks), np.int16)).of_row


def _enumerated(search: ReductEnumeration, first: list[int], options: KindOptions) -> _Found:
    reducts = {tuple(sorted(first))}
    # A further reduct as short as the best is of use only if all the shortest are wanted.
    gain = 0 if options.all else 1
    if options.shortest:
        search.longest = len(first) - gain
    for reduct in search:
        reducts.add(reduct)
        if options.shortest:
            search.longest = len(reduct) - gain
    return _Found(_wanted(reducts, options), list(search.core), not search.budget.ran_out)


def _ziarko_reducts(
    cells: Cells, distribution_reduct: list[int], beta: float, unlabelled: int, options: KindOptions, budget: Budget
) -> _Found:
    # A distribution reduct has the gamma, so its subsets hold a reduct, and are far fewer than all.
    early = Budget(budget.steps // 2, between(budget.progress, 0.0, 0.5), budget.stage)
    within = ziarko.trimmed(cells, distribution_reduct, beta, unlabelled)
    levels = ziarko.reducts_by_size(cells, within, beta, unlabelled, early)
    reducts = set(next(filter(None, levels), []))
    budget.spent = early.spent
    without = cells.without_each(cells.attributes, partial(cells.unlabelled, beta=beta), cells.whole)
    core = ziarko.possible_core(without, unlabelled).intersection(*reducts)

    enough = bool(reducts) and not (options.all or options.shortest)
    levels = ziarko.reducts_by_size(cells, cells.attributes, beta, unlabelled, budget)
    while (core or not enough) and (level := next(levels, None)) is not None:
        reducts.update(level)
        core = core.intersection(*level)
        if level and (not options.all or (options.shortest and not budget.ran_out)):
            enough = True
    if budget.ran_out:
        return _Found(_wanted(reducts, options), [], enough, tuple(sorted(core)), tuple(sorted(within)))
    return _Found(_wanted(reducts, options), sorted(core))


def _wanted(reducts: set[tuple[int, ...]], options: KindOptions) -> list[tuple[int, ...]]:
    ordered = sorted(reducts, key=lambda reduct: (len(reduct), reduct))
    if not options.all:
        return ordered[:1]
    return [reduct for reduct in ordered if not options.shortest or len(reduct) == len(ordered[0])]


def reduct_steps(attributes: tuple[int, ...], cells: Cells, beta: float) -> tuple[list[float], list[float]]:
    """Gamma after each attribute, and the significance of each."""
    trail, unlabelled = Trail(cells, cells.whole), partial(cells.unlabelled, beta=beta)
    gammas = [cells.gamma(trail.walk(attributes[: taken + 1])[0], beta) for taken in range(len(attributes))]
    left = unlabelled(trail.walk(attributes)[0])
    losses = [(without - left) / cells.n_rows for without in cells.without_each(attributes, unlabelled, cells.whole)]
    return gammas, losses


def _notices(found: _Found, names: list[str], gamma: float, options: KindOptions) -> list[str]:
    notices = []
    if options.missing_as != "value" and options.kind == "pawlak":
        return [_BY_PAIRS, *_partial(found, names, options)]
    if (
        options.beta is None
        and options.missing_as == "value"
        and options.kind in ("ziarko", "distribution")
        and not options.upper
    ):
        notices.append(f"Without --beta, beta is 0, at which {options.kind} reducts are Pawlak's.")
    if not gamma and not options.upper:
        notices.append("Gamma is 0 even with all attributes, so none is needed to preserve it.")
    return notices + _partial(found, names, options)


def _partial(found: _Found, names: list[str], options: KindOptions) -> list[str]:
    notices, gaps = [], []
    if not found.reducts:
        gaps.append(
            f"no set was proved to be a reduct. {', '.join(names[a] for a in found.unproved)} together have the gamma "
            "and lose it without any one of them, but a still smaller part may have it again "
            "(--kind distribution needs no such proof)"
        )
    elif not found.complete:
        gaps.append("each set listed is a reduct, but there may be " + ("shorter ones" if options.shortest else "more"))
    if found.unsettled:
        gaps.append(f"the core may still hold {listing([names[a] for a in found.unsettled])}")
    if gaps:
        notices.append(
            f"The result is partial, as the search used up its {options.budget:,} steps: {'; '.join(gaps)}. "
            "Raise --budget, or leave columns out with --ignore."
        )
    return notices
