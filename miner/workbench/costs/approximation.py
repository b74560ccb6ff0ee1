"""Yang, Yuan and Luo's approximation set: the union of blocks that stands for a crisp or fuzzy set at least cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from miner.calling import taking
from miner.display import Displayed
from miner.errors import InputError
from miner.granules.blocks import find_blocks
from miner.kernels import Array
from miner.model.conditions import words
from miner.options.costs import CostOptions
from miner.progress import Progress
from miner.tables.frames import as_frame
from miner.workbench.costs.regions import REGIONS, Prices
from miner.workbench.exact.approximations import block_texts
from miner.workbench.exact.universe import Target, columns_read, read_membership, read_target, read_universe, set_target

# Memberships are held as whole numbers, whose sums do not depend on the order of the rows.
_ONE = 10**9
_MOST_LEVELS, _MOST_CANDIDATES, _CHOOSING_CELLS = 12, 100, 2_000_000


@dataclass(frozen=True)
class CostSets(Displayed):
    """The least-cost approximation of the set `target`. A block is in it if its mean membership reaches `threshold`.

    - `levels`: for each set of a chain, from no attributes to all: level, attributes, n_blocks, set_rows, cost,
      and the rows and the cost of each region. `three_way_cost` is null unless deferring has a price.
    - `blocks`, of the last level: block_id, n_rows, membership, lower, upper, region, included, cost, and for the
      largest blocks the `text` of what their rows share.
    - `rows`: row, its position in the frame, and block_id.
    """

    target: str
    threshold: float
    accept: float
    reject: float
    levels: pl.DataFrame
    blocks: pl.DataFrame
    rows: pl.DataFrame
    notices: tuple[str, ...]

    @property
    def cost(self) -> float:
        return float(self.levels["cost"][-1])

    def regions(self) -> pl.DataFrame:
        """`rows` with the `region` of each, and whether it is `included`."""
        return self.rows.hstack(self.blocks.select("region", "included")[self.rows["block_id"] - 1])


@dataclass(frozen=True)
class _Granules:
    """Blocks with their `rows` and total membership. `of_part` is the block of each part that they were made of."""

    of_part: Array
    rows: Array
    mass: Array

    @property
    def means(self) -> Array:
        return np.asarray(self.mass / (self.rows * _ONE))

    def grouped(self, codes: Sequence[Array]) -> _Granules:
        """The blocks into which `codes` put these."""
        sizes = [int(column.max()) + 1 for column in codes]
        return self.joined(find_blocks(codes, sizes, np.zeros(len(self.rows), np.int16)).of_row)

    def joined(self, of_part: Array) -> _Granules:
        rows, mass = np.zeros((2, int(of_part.max()) + 1), np.int64)
        np.add.at(rows, of_part, self.rows)
        np.add.at(mass, of_part, self.mass)
        return _Granules(of_part.astype(np.uint32), rows, mass)


@taking(CostOptions)
def find_costs(frame: Any, options: CostOptions, progress: Progress) -> CostSets:
    """Approximate a class, a condition or a fuzzy set at least cost, along a chain of attributes.

    >>> frame = pl.DataFrame({"size": ["S", "S", "M", "M"], "risk": [0.9, 0.7, 0.2, 0.4]})
    >>> find_costs(frame, membership="risk").levels["cost"].to_list()
    [1.8, 1.0]
    """
    prices = Prices.of(options)
    target, memberships = _read_set(as_frame(frame), options, prices)
    universe = read_universe(target.table, options, progress, options.attribute)
    progress("Forming blocks", 0.2)
    blocks = find_blocks(universe.codes, universe.sizes, np.zeros(len(memberships), np.int16))
    finest = _Granules(blocks.of_row, np.ones(len(memberships), np.int64), memberships).joined(blocks.of_row)
    codes = {name: column[blocks.example] for name, column in zip(universe.names, universe.codes, strict=True)}
    progress("Ordering attributes", 0.4)
    asked = [[name] for name in dict.fromkeys(options.attribute) if name in codes]
    steps = asked or list(_cheapest_chain(finest, codes, prices))
    levels, names, level = [], list[str](), finest.grouped([])
    for i, step in enumerate([[], *steps]):
        progress("Costing levels", 0.6 + 0.4 * i / (len(steps) + 1))
        names, level = names + step, finest.grouped([level.of_part, *(codes[name] for name in step)])
        levels.append({"level": i, "attributes": names, **prices.totals(level.rows, level.means)})
    lower, upper = np.full(len(blocks), _ONE), np.zeros(len(blocks), np.int64)
    np.minimum.at(lower, blocks.of_row, memberships)
    np.maximum.at(upper, blocks.of_row, memberships)
    described = {
        "block_id": np.arange(1, len(blocks) + 1, dtype=np.int32),
        "n_rows": finest.rows,
        "membership": finest.means,
        "lower": lower / _ONE,
        "upper": upper / _ONE,
        "region": pl.Series(REGIONS, dtype=pl.Enum(REGIONS)).gather(prices.regions(finest.means)),
        "included": finest.means >= prices.threshold,
        "cost": prices.least(finest.rows, finest.means).round(9),
    }
    never = ("Deferring costs so much that it never pays, so there is no boundary.",)
    decision = target.table.decision
    return CostSets(
        target=decision.name + ("" if options.decision is None else f" = {words(decision.classes[target.classes[0]])}"),
        threshold=prices.threshold,
        accept=prices.accept,
        reject=prices.reject,
        levels=pl.DataFrame(levels, schema_overrides={"attributes": pl.List(pl.String), "three_way_cost": pl.Float64}),
        blocks=pl.DataFrame(described).join(block_texts(universe, blocks), "block_id", "left", maintain_order="left"),
        rows=pl.DataFrame({"row": target.places, "block_id": blocks.of_row + 1}),
        notices=universe.notices + never * (prices.accept == prices.reject),
    )


def _read_set(frame: pl.DataFrame, options: CostOptions, prices: Prices) -> tuple[Target, Array]:
    if options.membership is None:
        target = read_target(frame, options)
        return target, (target.table.labels == target.classes[0]) * _ONE
    text, memberships = options.membership, read_membership(frame, options.membership)
    if missing := np.isnan(memberships).sum():
        raise InputError(f"--membership {text} is missing in {missing:,} of the rows. Fill its gaps with coalesce.")
    # Ordered columns are cut so as to part the rows that belong in the approximation from the others.
    target = set_target(frame, text, memberships >= prices.threshold, columns_read(text, frame.columns), options)
    return target, np.rint(memberships * _ONE).astype(np.int64)


def _cheapest_chain(finest: _Granules, codes: dict[str, Array], prices: Prices) -> Iterator[list[str]]:
    """One attribute after another, each lowering the cost most, and at last all that are left.

    A tie goes to the one that best sorts the memberships. A large table is judged by some of its blocks, and a wide
    one by the attributes that did best at the level before.
    """
    some = slice(None, None, len(finest.rows) // max(_CHOOSING_CELLS // max(len(codes), 1), 10_000) + 1)
    parts = _Granules(finest.of_part[:0], finest.rows[some], finest.mass[some])
    left, level = {name: column[some] for name, column in codes.items()}, parts.grouped([])

    def badness(blocks: _Granules) -> tuple[float, float]:
        cost = prices.least(blocks.rows, blocks.means).sum() / (prices.inclusion + prices.exclusion)
        return round(float(cost), 7), -round(float(blocks.rows @ blocks.means**2), 7)

    least, candidates = badness(parts)[0], list(left)
    while candidates and len(codes) - len(left) < _MOST_LEVELS and badness(level)[0] > least:
        ranked = sorted(candidates, key=lambda name: badness(parts.grouped([level.of_part, left[name]])))
        name, *candidates = ranked[:_MOST_CANDIDATES]
        level = parts.grouped([level.of_part, left.pop(name)])
        yield [name]
    if left:
        yield list(left)
