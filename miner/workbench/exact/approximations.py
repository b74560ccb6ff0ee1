"""Lower and upper approximations of sets of rows, after Pawlak, and with an admissible error after Ziarko."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from miner.calling import taking
from miner.display import Displayed
from miner.errors import InputError, nearest
from miner.granules.blocks import NO_LABEL, Blocks, find_blocks
from miner.options.exact import ApproximateOptions
from miner.progress import Progress, between
from miner.tables.frames import as_frame
from miner.tables.table import listing
from miner.values import to_text
from miner.workbench.exact import ziarko
from miner.workbench.exact.budget import Budget
from miner.workbench.exact.cells import Cells
from miner.workbench.exact.universe import Target, Universe, read_target, read_universe

_REGIONS = pl.Enum(["negative", "boundary", "positive"])
_DESCRIBED_CONDITIONS = 200_000


@dataclass(frozen=True)
class Approximations(Displayed):
    """Sets of rows as the blocks of some attributes see them. A set is named by its `decision`.

    - `sets`: decision, n_rows, lower, upper, boundary, negative, accuracy, lower_quality, upper_quality.
    - `blocks`: block_id, n_rows, label.
    - `block_texts`: block_id, and the text of what its rows share, for the largest blocks, the largest first.
    - `block_regions`: block_id, decision, members, region. A block without members of a set is negative, and absent.
    - `rows`: row, its position in the frame, and block_id.
    - `attributes`: attribute, significance, in_core. `core` is None if the budget could not settle it.
    - `sweep`: each beta at which gamma rises, also as an exact fraction, with the gamma from there on.
    """

    target: str
    beta: float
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


@taking(ApproximateOptions)
def approximate(frame: Any, options: ApproximateOptions, progress: Progress) -> Approximations:
    """Approximate the classes of a target, or the rows that meet a condition.

    >>> frame = pl.DataFrame({"size": ["S", "S", "M", "L"], "sold": ["yes", "no", "yes", "no"]})
    >>> approximate(frame, target="sold").regions("yes")["region"].to_list()
    ['boundary', 'boundary', 'positive', 'negative']
    """
    beta = options.beta or 0.0
    target = read_target(as_frame(frame), options)
    universe, n_rows = read_universe(target.table, options, progress, options.attribute), target.table.n_rows
    progress("Forming blocks", 0.2)
    blocks = find_blocks(universe.codes, universe.sizes, target.table.labels)
    progress("Weighing attributes", 0.4)
    cells, unlabelled = Cells.of(universe.codes, universe.sizes, blocks), blocks.unlabelled(beta)
    without = cells.without_each(cells.attributes, partial(cells.unlabelled, beta=beta), cells.whole)
    budget = Budget(options.budget, between(progress, 0.7, 0.9), "Searching for the core")
    core = _core(cells, without, unlabelled, beta, budget)
    progress("Counting regions", 0.9)
    texts = [to_text(value) for value in target.table.decision.classes]
    decisions = pl.Series(texts, dtype=pl.Enum(texts))
    sets, block_regions = _regions(target, blocks, decisions, beta)
    labels = blocks.labels(beta)
    described = {
        "block_id": np.arange(1, len(blocks) + 1, dtype=np.int32),
        "n_rows": blocks.rows,
        "label": decisions.gather(pl.Series(labels).set(pl.Series(labels == NO_LABEL), None)),
    }
    names, notices = universe.names, universe.notices + universe.blurring(blocks)
    if budget.ran_out:
        notices += (
            f"The core is unknown: {options.budget:,} steps did not settle whether every reduct has "
            f"{listing([names[a] for a in sorted(core)])}. Raise --budget.",
        )
    attributes = {
        "attribute": pl.Series(names, dtype=pl.String),
        "significance": (np.array(without) - unlabelled) / n_rows,
        "in_core": pl.Series(
            [a in core and (None if budget.ran_out else True) for a in cells.attributes], dtype=pl.Boolean
        ),
    }
    return Approximations(
        target=target.table.decision.name,
        beta=beta,
        gamma=(n_rows - unlabelled) / n_rows,
        core=None if budget.ran_out else [names[a] for a in sorted(core)],
        sets=sets,
        blocks=pl.DataFrame(described),
        block_texts=block_texts(universe, blocks),
        block_regions=block_regions,
        rows=pl.DataFrame({"row": target.places, "block_id": blocks.of_row + 1}),
        attributes=pl.DataFrame(attributes),
        sweep=_sweep(blocks),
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


def _regions(target: Target, blocks: Blocks, decisions: pl.Series, beta: float) -> tuple[pl.DataFrame, pl.DataFrame]:
    lower, upper = blocks.in_lower(beta), blocks.in_upper(beta)
    totals, n_rows = np.zeros((len(decisions), 3), np.int64), target.table.n_rows
    region = upper.view(np.uint8) + lower
    np.add.at(totals.reshape(-1), blocks.cell_class * 3 + region, blocks.rows_by_cell)
    counted = {"decision": decisions.cast(pl.String), "n_rows": target.table.class_rows}
    sets = pl.DataFrame(counted | {"lower": totals[:, 2], "upper": totals[:, 1:].sum(axis=1)})[
        list(target.classes)
    ].with_columns(
        boundary=pl.col("upper") - pl.col("lower"),
        negative=n_rows - pl.col("upper"),
        # Above beta 0 a set with rows may have no upper approximation, and then no accuracy.
        accuracy=pl.when(n_rows=0).then(1.0).otherwise(pl.col("lower") / pl.col("upper")).fill_nan(None),
        lower_quality=pl.col("lower") / n_rows,
        upper_quality=pl.col("upper") / n_rows,
    )
    regions = pl.DataFrame(
        {
            "block_id": blocks.cell_block + 1,
            "decision": decisions.gather(blocks.cell_class),
            "members": blocks.cell_rows,
            "region": pl.Series(_REGIONS.categories, dtype=_REGIONS).gather(region),
        }
    )
    return sets, regions if len(sets) == len(decisions) else regions.filter(blocks.cell_class == target.classes[0])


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
    texts = [" AND ".join(parts) for parts in zip(*columns, strict=True)] or ["TRUE"]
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
