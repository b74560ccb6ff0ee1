"""Lower and upper approximations of sets of rows, after Pawlak, and with an admissible error after Ziarko.

Missing values and dominance relate rows in other ways, and give results of the same shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from miner.calling import taking
from miner.display import Displayed
from miner.errors import InputError, nearest
from miner.granules.blocks import NO_LABEL, Blocks, find_blocks
from miner.kernels import Array
from miner.options.exact import ApproximateOptions
from miner.progress import Progress, between
from miner.reducts.cells import Cells
from miner.tables.frames import as_frame
from miner.tables.table import listing
from miner.values import to_text
from miner.workbench.exact import ziarko
from miner.workbench.exact.budget import Budget
from miner.workbench.exact.dominance import read_ordered
from miner.workbench.exact.incomplete import Incomplete
from miner.workbench.exact.universe import Target, Universe, read_target, read_universe

_REGIONS = pl.Enum(["negative", "boundary", "positive"])
_DESCRIBED_CONDITIONS = 200_000


@dataclass(frozen=True)
class Approximations(Displayed):
    """Sets of rows as the blocks of some attributes see them. A set is named by its `decision`.

    - `sets`: decision, n_rows, lower, upper, boundary, negative, accuracy, lower_quality, upper_quality.
    - `blocks`: block_id, n_rows, label.
    - `block_texts`: block_id, and the text of what its rows share, for the largest blocks, the largest first.
    - `block_regions`: block_id, decision, members, region. A block that is absent for a set is negative.
    - `rows`: row, its position in the frame, and block_id.
    - `attributes`: attribute, significance, in_core. `core` is None if the budget could not settle it.
    - `sweep`: each beta at which gamma rises, also as an exact fraction, with the gamma from there on.
    """

    target: str
    beta: float
    missing_as: str
    gamma: float
    core: list[str] | None
    sets: pl.DataFrame
    blocks: pl.DataFrame
    block_texts: pl.DataFrame
    block_regions: pl.DataFrame
    rows: pl.DataFrame
    attributes: pl.DataFrame
    sweep: pl.DataFrame
    cuts: pl.DataFrame
    notices: tuple[str, ...]

    def regions(self, decision: Any = None) -> pl.DataFrame:
        """`rows` with the `region` of each for one set, which need not be named if it is the only one."""
        known = self.sets["decision"].to_list()
        text = known[0] if decision is None and len(known) == 1 else to_text(decision)
        if text not in known:
            raise InputError(f"No set is called {text!r}. The nearest is {nearest(text, known)!r}.")
        regions = self.block_regions.filter(decision=text).select("block_id", "region")
        joined = self.rows.join(regions, on="block_id", how="left", maintain_order="left")
        return joined.with_columns(pl.col("region").fill_null("negative"))


@dataclass(frozen=True)
class DominanceApproximations(Approximations):
    """The sets are unions of classes, such as `>=1`, and a block is the rows that agree in class too.

    `unions` has union, size, lower, upper, boundary and accuracy. `quality`, which is also the `gamma`, and the one
    `reduct` that keeps it, are the classical model's whatever the `consistency`.
    """

    consistency: float
    quality: float
    unions: pl.DataFrame
    reduct: list[str]


class _Placed(NamedTuple):
    """Blocks, each with a set, its `members` in that set, and its `region` for it. Any other pair is negative."""

    block: Array
    set: Array
    members: Array
    region: Array

    @classmethod
    def of(cls, regions: Array, members: Array) -> _Placed:
        """From two arrays of [sets, blocks]."""
        block, set = np.nonzero(regions.T)
        return cls(block.astype(np.int32), set, members[set, block], regions[set, block])


class _Needs(NamedTuple):
    """Each attribute's significance, and the core. Unless that `is_settled`, it has all that may be in the core."""

    significances: Sequence[float]
    core: set[int]
    is_settled: bool = True

    @classmethod
    def of(cls, losses: Sequence[float]) -> _Needs:
        return cls(losses, {a for a, loss in enumerate(losses) if loss})


@taking(ApproximateOptions)
def approximate(frame: Any, options: ApproximateOptions, progress: Progress) -> Approximations:
    """Approximate the classes of a target, or the rows that meet a condition.

    >>> frame = pl.DataFrame({"size": ["S", "S", "M", "L"], "sold": ["yes", "no", "yes", "no"]})
    >>> approximate(frame, target="sold").regions("yes")["region"].to_list()
    ['boundary', 'boundary', 'positive', 'negative']
    """
    target = read_target(as_frame(frame), options)
    if options.dominance:
        return _by_dominance(target, options, progress)
    universe = read_universe(target.table, options, progress, options.attribute)
    progress("Forming blocks", 0.2)
    blocks = find_blocks(universe.codes, universe.sizes, target.table.labels)
    notices = universe.notices + universe.blurring(blocks)
    if options.missing_as != "value":
        incomplete = Incomplete.of(universe, blocks, options.missing_as, between(progress, 0.3, 0.8))
        upper, positive = incomplete.upper[:, blocks.starts], incomplete.positive[blocks.starts]
        placed = _Placed.of(
            upper.astype(np.uint8) * (1 + positive.view(np.uint8)),
            np.array([blocks.rows_of(c) for c in range(len(upper))]),
        )
        conflicts = incomplete.conflicts().keeping(incomplete.positive)
        labels, needs = np.where(positive, blocks.majority, NO_LABEL), _Needs.of(conflicts.losses(conflicts.attributes))
        return _assembled(target, universe, blocks, labels, _regions(target, blocks, placed), needs, options, notices)

    progress("Weighing attributes", 0.4)
    beta = options.beta or 0.0
    cells, unlabelled = Cells.of(universe.codes, universe.sizes, blocks), blocks.unlabelled(beta)
    without = cells.without_each(cells.attributes, partial(cells.unlabelled, beta=beta), cells.whole)
    budget = Budget(options.budget, between(progress, 0.7, 0.9), "Searching for the core")
    core = _core(cells, without, unlabelled, beta, budget)
    if budget.ran_out:
        notices += (
            f"The core is unknown: {options.budget:,} steps did not settle whether every reduct has "
            f"{listing([universe.names[a] for a in sorted(core)])}. Raise --budget.",
        )
    progress("Counting regions", 0.9)
    region = blocks.in_upper(beta).view(np.uint8) + blocks.in_lower(beta)
    regions = _regions(target, blocks, _Placed(blocks.cell_block, blocks.cell_class, blocks.cell_rows, region))
    needs = _Needs([(left - unlabelled) / cells.n_rows for left in without], core, not budget.ran_out)
    return _assembled(target, universe, blocks, blocks.labels(beta), regions, needs, options, notices)


def _by_dominance(target: Target, options: ApproximateOptions, progress: Progress) -> DominanceApproximations:
    ordered = read_ordered(target.table, options, options.monotone, options.attribute)
    universe, blocks = ordered.universe, ordered.blocks
    unions = list(ordered.unions(options.consistency, between(progress, 0.1, 0.4)))
    # From the lowest class on, in either direction. The complement of a union then stands half of the list away.
    half = len(unions) // 2
    unions[:half] = reversed(unions[:half])
    lower, members = np.array([u.lower for u in unions]), np.array([u.members for u in unions])
    placed = _Placed.of((~np.roll(lower, half, axis=0)).view(np.uint8) + lower, members * blocks.rows)
    regions = _sets(list(map(ordered.name, unions)), members @ blocks.rows, blocks, placed)

    consistent = (np.array([u.certain for u in unions]) == members).all(axis=0)
    conflicts = ordered.conflicts(between(progress, 0.5, 0.5)).keeping(consistent)
    needs = _Needs.of(conflicts.losses(conflicts.attributes))
    labels = np.where(consistent, blocks.majority, NO_LABEL)
    found = _assembled(target, universe, blocks, labels, regions, needs, options, universe.notices)
    return DominanceApproximations(
        **vars(found),
        consistency=options.consistency,
        quality=found.gamma,
        unions=found.sets.select(
            pl.col("decision").alias("union"), pl.col("n_rows").alias("size"), "lower", "upper", "boundary", "accuracy"
        ),
        reduct=[universe.names[a] for a in sorted(conflicts.one_reduct(sorted(needs.core)))],
    )


def _assembled(
    target: Target,
    universe: Universe,
    blocks: Blocks,
    labels: Array,
    regions: tuple[pl.DataFrame, pl.DataFrame],
    needs: _Needs,
    options: ApproximateOptions,
    notices: tuple[str, ...],
) -> Approximations:
    names, gamma = universe.names, int(blocks.rows.sum(where=labels != NO_LABEL)) / target.table.n_rows
    described = {
        "block_id": np.arange(1, len(blocks) + 1, dtype=np.int32),
        "n_rows": blocks.rows,
        "label": _named(_classes(target), pl.Series(labels).set(pl.Series(labels == NO_LABEL), None)),
    }
    attributes = {
        "attribute": pl.Series(names, dtype=pl.String),
        "significance": pl.Series(needs.significances, dtype=pl.Float64),
        "in_core": pl.Series(
            [a in needs.core and (needs.is_settled or None) for a in range(len(names))], dtype=pl.Boolean
        ),
    }
    missing_as = "lost" if options.dominance else options.missing_as
    return Approximations(
        target=target.table.decision.name,
        beta=options.beta or 0.0,
        missing_as=missing_as,
        gamma=gamma,
        core=[names[a] for a in sorted(needs.core)] if needs.is_settled else None,
        sets=regions[0],
        blocks=pl.DataFrame(described),
        block_texts=block_texts(universe, blocks),
        block_regions=regions[1],
        rows=pl.DataFrame({"row": target.places, "block_id": blocks.of_row + 1}),
        attributes=pl.DataFrame(attributes),
        # Only blocks have a beta.
        sweep=_sweep(blocks) if missing_as == "value" else pl.DataFrame({"beta": 0.0, "fraction": "0", "gamma": gamma}),
        cuts=universe.cuts,
        notices=notices,
    )


def _core(cells: Cells, without: list[int], unlabelled: int, beta: float, budget: Budget) -> set[int]:
    """At beta 0, the attributes of positive significance. Above it, those that every Ziarko reduct has."""
    core = ziarko.possible_core(without, unlabelled)
    levels = ziarko.reducts_by_size(cells, cells.attributes, beta, unlabelled, budget)
    while beta and core and (level := next(levels, None)) is not None:
        core = core.intersection(*level)
    budget.ran_out &= bool(core)
    return core


def _classes(target: Target) -> list[str]:
    return [to_text(value) for value in target.table.decision.classes]


def _named(names: list[str], indexes: Array | pl.Series) -> pl.Series:
    return pl.Series(names, dtype=pl.Enum(names)).gather(indexes)


def _regions(target: Target, blocks: Blocks, placed: _Placed) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`_sets` for the target's classes."""
    sets, regions = _sets(_classes(target), target.table.class_rows, blocks, placed)
    if len(target.classes) == len(sets):
        return sets, regions
    return sets[list(target.classes)], regions.filter(placed.set == target.classes[0])


def _sets(names: list[str], sizes: Array, blocks: Blocks, placed: _Placed) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`Approximations.sets` and `block_regions`."""
    totals, n_rows = np.zeros((len(names), 3), np.int64), int(blocks.rows.sum())
    np.add.at(totals.reshape(-1), placed.set * 3 + placed.region, blocks.rows[placed.block])
    counted = {"decision": names, "n_rows": sizes, "lower": totals[:, 2], "upper": totals[:, 1:].sum(axis=1)}
    sets = pl.DataFrame(counted).with_columns(
        boundary=pl.col("upper") - pl.col("lower"),
        negative=n_rows - pl.col("upper"),
        # Above beta 0 a set with rows may have no upper approximation, and then no accuracy.
        accuracy=pl.when(n_rows=0).then(1.0).otherwise(pl.col("lower") / pl.col("upper")).fill_nan(None),
        lower_quality=pl.col("lower") / n_rows,
        upper_quality=pl.col("upper") / n_rows,
    )
    regions = pl.DataFrame(
        {
            "block_id": placed.block + 1,
            "decision": _named(names, placed.set),
            "members": placed.members,
            "region": pl.Series(_REGIONS.categories, dtype=_REGIONS).gather(placed.region),
        }
    )
    return sets, regions


def block_texts(universe: Universe, blocks: Blocks) -> pl.DataFrame:
    """Millions of blocks would take gigabytes of words, so only the largest get them."""
    most = max(100, min(10_000, _DESCRIBED_CONDITIONS // max(len(universe.codes), 1)))
    most = min(most, len(blocks))
    at_least = np.cumsum(np.bincount(blocks.rows)[::-1])[::-1]
    least = np.flatnonzero(at_least >= most)[-1]
    largest = np.concatenate([np.flatnonzero(blocks.rows > least), np.flatnonzero(blocks.rows == least)[:most]])[:most]
    text_of = cache(lambda attribute, code: universe.condition(attribute, code).text)
    largest = largest[np.argsort(-blocks.rows[largest], kind="stable")]
    rows = blocks.cell_example[blocks.starts[largest]]
    columns = [[text_of(a, code) for code in codes[rows].tolist()] for a, codes in enumerate(universe.codes)]
    texts = [" AND ".join(parts) for parts in zip(*columns, strict=True)] or ["TRUE"] * len(largest)
    return pl.DataFrame({"block_id": (largest + 1).astype(np.int32), "text": texts})


def _sweep(blocks: Blocks) -> pl.DataFrame:
    """A block gets its label when beta reaches its error, so gamma changes at those errors alone."""
    wrong, n_rows = blocks.outvoted, int(blocks.rows.sum())
    mixed = np.flatnonzero(wrong)
    mixed = mixed[2 * wrong[mixed] < blocks.rows[mixed]]
    errors = pl.DataFrame(
        {"wrong": np.append(0, wrong[mixed]), "of": np.append(1, blocks.rows[mixed])},
    ).with_columns(gained=np.append(blocks.rows.sum(where=wrong == 0), blocks.rows[mixed]))
    steps = errors.group_by(beta=pl.col("wrong") / pl.col("of")).agg(pl.first("wrong", "of"), pl.sum("gained"))
    steps = steps.sort("beta")
    fractions = [str(Fraction(*pair)) for pair in steps.select("wrong", "of").iter_rows()]
    return steps.select("beta", fraction=pl.Series(fractions), gamma=pl.col("gained").cum_sum() / n_rows)
