"""Decision bireducts (Slezak and Janusz), and the importance of attributes in an ensemble of them.

A bireduct is attributes B and rows X such that B determines the decision on X, no part of B does, and X can take no
further row. Here X is the majority class of each block of B. Then X is as large as B allows, and B is irreducible as
soon as dropping any attribute leaves more rows outvoted.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from miner.calling import taking
from miner.display import Displayed
from miner.errors import InputError
from miner.granules.blocks import Blocks, as_written, find_blocks
from miner.kernels import Array
from miner.options.exact import BireductOptions
from miner.pipeline import code_table
from miner.progress import Progress, between
from miner.reducts.cells import Cells
from miner.reducts.search import ReductSearch
from miner.tables.frames import as_frame
from miner.tables.sampling import shuffled
from miner.tables.table import read_table
from miner.workbench.exact.universe import read_universe

Attributes = tuple[int, ...]


@dataclass(frozen=True)
class Bireducts(Displayed):
    """An ensemble's distinct bireducts, those that cover the most rows first.

    - `bireducts`: bireduct_id, attributes, n_rows (covered), coverage, draws (how often it came up).
    - `importance`: attribute, importance (the coverage lost without it, as a mean over all draws), frequency.
    - `rows`: row (its position in the frame), coverage (the share of draws that cover it), and `covered_by`, whose
      bit i, from the highest of the first byte, says whether bireduct i + 1 does.
    """

    target: str
    bireducts: pl.DataFrame
    importance: pl.DataFrame
    rows: pl.DataFrame
    cuts: pl.DataFrame
    notices: tuple[str, ...]

    def covered(self, bireduct_id: int) -> pl.Series:
        """The positions of the rows on which a bireduct's attributes determine the decision."""
        if not 1 <= bireduct_id <= len(self.bireducts):
            raise InputError(f"There is no bireduct {bireduct_id}: they count from 1 to {len(self.bireducts)}.")
        byte, bit = divmod(bireduct_id - 1, 8)
        return self.rows["row"].filter(self.rows["covered_by"].arr.get(byte) & (128 >> bit) > 0)


@taking(BireductOptions)
def find_bireducts(frame: Any, options: BireductOptions, progress: Progress) -> Bireducts:
    """Draw an ensemble of decision bireducts."""
    frame = as_frame(frame)
    table = read_table(frame, options, nominal=options.nominal)
    universe, n_rows = read_universe(table, options, progress), table.n_rows
    blocks = find_blocks(universe.codes, universe.sizes, table.labels)
    cells, rng = Cells.of(universe.codes, universe.sizes, blocks), np.random.default_rng(options.seed)
    allowed = None if options.epsilon is None else _allowed(options.epsilon, blocks)
    search = ReductSearch(code_table(table, shuffled(table, options.seed), options)) if allowed is None else None

    @cache
    def outvoted(attributes: Attributes) -> tuple[int, list[int]]:
        without = cells.without_each(attributes, cells.outvoted, cells.whole)
        return cells.outvoted(cells.by(attributes)), without

    draws: Counter[Attributes] = Counter()
    for draw in range(options.ensemble):
        progress("Drawing bireducts", 0.1 + 0.6 * draw / options.ensemble)
        taken = _beating_chance(search, rng) if search else _covering(cells, allowed or 0, rng)
        limit = outvoted(taken)[0] if allowed is None else allowed
        while idle := [a for a, left in zip(taken, outvoted(taken)[1], strict=True) if left <= limit]:
            dropped = rng.choice(idle)
            taken = tuple(a for a in taken if a != dropped)
        draws[taken] += 1
    found = sorted(draws, key=lambda taken: (outvoted(taken)[0], len(taken), taken))
    covering, bits = _cover(cells, {taken: draws[taken] for taken in found}, between(progress, 0.7, 1.0))

    names, covered = universe.names, np.array([n_rows - outvoted(taken)[0] for taken in found])
    losses, uses = np.zeros((2, len(names)))
    for taken in found:
        left, without = outvoted(taken)
        losses[list(taken)] += (np.array(without) - left) * draws[taken]
        uses[list(taken)] += draws[taken]
    bireducts = {
        "bireduct_id": np.arange(1, len(found) + 1),
        "attributes": pl.Series([[names[a] for a in taken] for taken in found], dtype=pl.List(pl.String)),
        "n_rows": covered,
        "coverage": covered / n_rows,
        "draws": [draws[taken] for taken in found],
    }
    importance = {
        "attribute": pl.Series(names, dtype=pl.String),
        "importance": losses / (n_rows * options.ensemble),
        "frequency": uses / options.ensemble,
    }
    by_cell = pl.DataFrame({"coverage": covering / options.ensemble, "covered_by": bits})
    notices = universe.notices
    if found == [()] and search:
        notices += (f"No attribute predicts {options.target} better than chance. --epsilon takes some all the same.",)
    return Bireducts(
        target=options.target,
        bireducts=pl.DataFrame(bireducts),
        importance=pl.DataFrame(importance).sort("importance", descending=True, maintain_order=True),
        rows=by_cell[blocks.cell_of_row].insert_column(0, table.places().alias("row")),
        cuts=universe.cuts,
        notices=notices,
    )


def _allowed(epsilon: float, blocks: Blocks) -> int:
    """The most rows that a bireduct may leave out."""
    n_rows = int(blocks.rows.sum())
    allowed, least = int(as_written(epsilon) * n_rows), n_rows - int(blocks.most.sum())
    if allowed < least:
        raise InputError(
            f"--epsilon {epsilon} cannot be met: even all attributes leave out {least:,} of {n_rows:,} rows. "
            f"Give at least {-(-least * 10_000 // n_rows) / 10_000}."
        )
    return allowed


def _beating_chance(search: ReductSearch, rng: np.random.Generator) -> Attributes:
    """An approximate reduct among random attributes, a third of them or more, or among all if those tell nothing."""
    n = len(search.everything)
    some = rng.permutation(n) < rng.integers(n // 3, n + 1)
    taken = search.extend([], some, search.bar, pairs=True)
    return tuple(sorted(search.drop_redundant(taken) if taken else search.best.attributes))


def _covering(cells: Cells, allowed: int, rng: np.random.Generator) -> Attributes:
    """The best of a few random attributes, again and again, until few enough rows are outvoted."""
    free, partition = list(cells.attributes), cells.whole
    while cells.outvoted(partition) > allowed:
        best = cells.most_discerning(partition, rng.choice(free, round(len(free) ** 0.5), replace=False).tolist())
        partition = cells.split(partition, [best])
        free.remove(best)
    return tuple(sorted(set(cells.attributes) - set(free)))


def _cover(cells: Cells, draws: dict[Attributes, int], progress: Progress) -> tuple[Array, pl.Series]:
    """For each cell, how many draws cover it, and a bit for each bireduct that does."""
    covering = np.zeros(len(cells.labels), np.int64)
    bits = np.zeros((-(-len(draws) // 8), len(cells.labels)), np.uint8)
    for index, (taken, times) in enumerate(draws.items()):
        progress("Marking covered rows", index / len(draws))
        blocks = find_blocks([cells.codes[a] for a in taken], [cells.sizes[a] for a in taken], cells.labels, cells.rows)
        inside = blocks.majority.take(blocks.of_row) == cells.labels
        covering += inside * times
        bits[index // 8] |= inside * np.uint8(128 >> index % 8)
    return covering, pl.Series(np.ascontiguousarray(bits.T))
