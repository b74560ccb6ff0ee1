"""`mine --method boxes`: candidate cuts, the two stages, and a rule for each box that holds rows."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np

from miner.cuts.discretise import Bins, Coded, discretise
from miner.cuts.discretisers import quantile_places, with_cuts
from miner.errors import InputError
from miner.kernels import Array, each
from miner.model.rules import ABSTAIN
from miner.model.ruleset import Rule
from miner.model.scoring import class_shares
from miner.options import MineOptions
from miner.pipeline import Searched, Task
from miner.progress import Progress, between
from miner.reducts.search import ReductSearch
from miner.rules.costs import Costs
from miner.rules.generation import model_of
from miner.tables.roles import Attribute
from miner.tables.table import DecisionTable, listing
from miner.tables.thresholds import as_held, threshold
from miner.values import NUMBERS
from miner.workbench.boxes.criteria import Criterion, evidence, purity
from miner.workbench.boxes.densities import Densities
from miner.workbench.boxes.space import Box, BoxSpace
from miner.workbench.boxes.splitting import MOST_BINS, Cells, split_boxes
from miner.workbench.boxes.stages import eliminate_cuts, merge_boxes, split_at

MOST_ROWS, MOST_COLUMNS, MOST_CELLS, MOST_BOXES = 2000, 50, 4_000_000, 20_000
"""The limits of Q and C: rows, columns, cells of the first grid times classes, and boxes after stage 1."""

MOST_ATTRIBUTES = 200
"""Of a wider table, boxes cut only the attributes that the default method draws its rules from."""

_REMEDY = "Use --criterion evidence"


@dataclass(frozen=True)
class Boxes:
    """The final boxes with their rows, and the number of boxes and the criterion after each stage."""

    cells: Cells
    sizes: tuple[int, int]
    scores: tuple[float, float]


def box_rules(task: Task) -> Searched:
    table, order, options, progress = task.table, task.order, task.options, task.progress
    rows = order.rows if order.originals is None else order.rows[order.originals]
    values = _numbers(table, rows) if set(options.criteria) != {"evidence"} else None
    reduced = task.unreduced()
    is_wide = len(table.attributes) > MOST_ATTRIBUTES
    kept = sorted(ReductSearch(reduced.coded).superreduct) if is_wide else list(range(len(table.attributes)))
    space = _space(table, _candidate_cuts(reduced.coded, kept, options, len(rows)), rows)
    densities = None if values is None else Densities.of(space, values, options.bandwidth)
    found = partition(space, densities, options, between(progress, 0.2, 1.0))

    copies = None if order.originals is None else np.diff(np.flatnonzero(order.originals), append=len(order.rows))
    counts = np.array(
        [np.bincount(space.labels[r], None if copies is None else copies[r], space.n_classes) for _, r in found.cells]
    ) * (table.class_weights if table.is_sample else 1)
    costs = Costs.of(table, options)
    rules = [_rule(space, box, held, costs, options) for (box, _), held in zip(found.cells, counts, strict=True)]
    ranked = sorted(np.flatnonzero(counts.any(axis=1)), key=lambda i: (not rules[i].decides, -counts[i].sum()))
    left = counts[[not rule.decides for rule in rules]].sum(axis=0)
    model = model_of(table, [rules[i] for i in ranked], ABSTAIN, left)

    first, second = (name if name == "evidence" else name.upper() for name in options.criteria)
    notice = (
        f"Stage 1 left {found.sizes[0]:,} box{'es' * (found.sizes[0] > 1)} ({first} {found.scores[0]:.6g}), "
        f"and stage 2 left {found.sizes[1]:,} ({second} {found.scores[1]:.6g})."
    )
    undecided, empty = sum(rules[i].kind == "undecided" for i in ranked), len(rules) - len(ranked)
    if undecided or empty:
        notice += f" Undecided boxes ({undecided:,}) and empty ones ({empty:,}) give no prediction."
    if is_wide:
        notice += f" Only the {len(kept):,} most telling of {len(table.attributes):,} columns were cut."
    bins = dict(enumerate(reduced.coded.bins)) | dict(zip(kept, space.bins, strict=True))
    return Searched(replace(reduced, searched=tuple(bins.values())), model, (notice,))


def _candidate_cuts(coded: Coded, kept: list[int], options: MineOptions, n_rows: int) -> tuple[Bins, ...]:
    bins = tuple(coded.bins[a] for a in kept)
    if options.discretiser != "density":
        return bins
    attributes, sample = tuple(b.attribute for b in bins), replace(coded.sample, values=coded.sample.values[kept])
    if options.criterion == "evidence":
        return discretise(with_cuts(attributes, sample, lambda v, _, w: _round_gaps(v, w, n_rows)), sample).bins
    return discretise(tuple(map(_with_midpoints, attributes)), sample).bins


def partition(space: BoxSpace, densities: Densities | None, options: MineOptions, progress: Progress) -> Boxes:
    """Both stages. Q and C need the `densities`."""

    def valued(name: str, cells: Cells) -> tuple[Array, Criterion]:
        if name == "evidence" or densities is None:
            return np.array([space.counts(rows) for _, rows in cells]), evidence(space.n_classes, space.penalty)
        return densities.of_boxes([box for box, _ in cells]), purity(name, len(space.labels))

    if options.criterion == "evidence" or densities is None:
        cells = split_boxes(space, options.max_length or math.inf, options.min_strength, progress)
    else:
        cells = _grid(space, densities, options.criterion, progress)
    values, criterion = valued(options.criterion, cells)
    before = float(criterion(values).sum())
    progress("Merging boxes", 1.0)
    values, criterion = valued(options.criteria[1], cells)
    merged = merge_boxes(space, [box for box, _ in cells], values, criterion)
    after = float(sum(criterion(values[members].sum(axis=0)) for members in merged.values()))
    final = [(box, np.concatenate([cells[i][1] for i in merged[box]])) for box in sorted(merged)]
    return Boxes(final, (len(cells), len(final)), (before, after))


def _grid(space: BoxSpace, densities: Densities, name: str, progress: Progress) -> Cells:
    if math.prod(bins.size - 1 for bins in space.bins) * space.n_classes > MOST_CELLS:
        raise InputError(
            f"Q and C start from the grid of all cuts, whose cells times classes exceed the limit of {MOST_CELLS:,}. "
            f"{_REMEDY}, fewer columns (--ignore) or fewer cuts (--discretiser quantile --bins 4)."
        )
    cuts = eliminate_cuts(densities.of_grid(), purity(name, len(space.labels)), progress)
    if (n_boxes := math.prod(len(at) + 1 for at in cuts)) > MOST_BOXES:
        raise InputError(
            f"Stage 1 leaves {n_boxes:,} boxes, and the limit is {MOST_BOXES:,}: the table is too noisy. {_REMEDY}."
        )
    parts = {a: np.searchsorted(at, np.arange(space.bins[a].size - 1)) for a, at in enumerate(cuts)}
    return split_at(space, space.whole, np.arange(len(space.labels)), parts)


def _numbers(table: DecisionTable, rows: Array) -> Array:
    """[attributes, rows] for the kernels, if the table is fit for them."""
    if len(rows) > MOST_ROWS or len(table.attributes) > MOST_COLUMNS:
        raise InputError(f"Q and C are for tables of at most {MOST_ROWS:,} rows and {MOST_COLUMNS} columns. {_REMEDY}.")
    if not table.attributes:
        raise InputError("Q and C need a column of numbers, but every column was set aside.")
    values = np.array([attribute.numbers(slice(None))[rows] for attribute in table.attributes])
    is_finite = np.abs(values).max(axis=1) < 1e150
    if unfit := [a.name for a, finite in zip(table.attributes, is_finite, strict=True) if not (a.ordered and finite)]:
        raise InputError(
            f"Q and C need finite numbers without missing values, unlike {listing(unfit)}. {_REMEDY}, or --ignore."
        )
    return values


def _with_midpoints(attribute: Attribute) -> Attribute:
    def midpoint(below: float, above: float) -> float:
        middle = float(f"{below / 2 + above / 2:.{6 if attribute.type == 'float' else 14}g}")
        is_between = attribute.type in NUMBERS and below < as_held(middle, attribute.type) <= above
        return middle if is_between else threshold(below, above, attribute.type, False)

    if attribute.fixed_cuts is not None:
        return attribute
    values = np.unique(attribute.numbers(slice(None))).tolist()
    return replace(attribute, fixed_cuts=tuple(starmap(midpoint, pairwise(values))))


def _round_gaps(values: Array, weights: Array, n_rows: int) -> tuple[Array, Array]:
    """Gaps around quantiles, wide enough to hold a round number unless one value fills a bin."""
    bins = int(np.clip(math.sqrt(n_rows), 32, MOST_BINS))
    places = np.flatnonzero(values[1:] != values[:-1]) + 1
    if len(places) < bins:
        return places - 1, places
    places, reach = quantile_places(values, weights, bins), 3 * len(values) // (2 * bins)
    below, above = (places - 1 - reach).clip(0), (places + reach).clip(max=len(values) - 1)
    is_tight = (values[below] == values[places - 1]) | (values[above] == values[places])
    return np.where(is_tight, places - 1, below), np.where(is_tight, places, above)


def _space(table: DecisionTable, bins: tuple[Bins, ...], rows: Array) -> BoxSpace:
    codes = np.empty((len(bins), len(rows)), np.uint16)
    each(
        lambda a: bins[a].codes(bins[a].attribute.numbers(slice(None))).take(rows, out=codes[a]),
        range(len(bins)),
        codes.size,
    )
    return BoxSpace(bins, codes, table.labels[rows], len(table.class_rows), len(table.attributes) / max(len(bins), 1))


def _rule(space: BoxSpace, box: Box, counts: Array, costs: Costs, options: MineOptions) -> Rule:
    weighted = counts * costs.mistakes
    label = int(weighted.argmax())
    is_tie = np.isclose(weighted, weighted[label], rtol=1e-12).sum() > 1
    kind = "undecided" if is_tie else "undetermined" if np.count_nonzero(counts) > 1 else "deterministic"
    decides = not is_tie and costs.decide(counts) != ABSTAIN
    conditions = space.conditions(box, negation=options.negation)
    return Rule(
        conditions, label, decides, shares=class_shares(counts, label if costs.are_equal else ABSTAIN), kind=kind
    )
