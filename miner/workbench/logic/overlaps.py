"""Pairs of rules that match the same rows, and either contradict or repeat each other there."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from miner.model.ruleset import Rule
from miner.progress import Progress
from miner.workbench.exact.bits import places
from miner.workbench.logic.atoms import Atoms, count

MAX_PAIRS = 10_000
MAX_ROWS = 1_000_000

_PAIRS = pl.Schema({"rule_id": pl.Int64, "relation": pl.String, "other_rule_id": pl.Int64, "n_rows": pl.Int64})


def overlaps(rules: Sequence[Rule], atoms: Atoms, progress: Progress) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """The pairs, the largest overlap first; the rows of each; and notices of what was left out.

    A rule *contradicts* one of another class with which it shares rows. It *subsumes* one of its class whose
    conditions imply its own, and *covers* one that merely has no row on this table that it lacks.
    """
    matched = [atoms.matching(rule.conditions) for rule in rules]
    strengths = [count(rows) for rows in matched]

    def implied(wide: int, narrow: int) -> bool:
        return all(atoms.imply(rules[narrow].conditions, atom) for atom in rules[wide].conditions)

    found = []
    for i, rule in enumerate(rules):
        progress("Comparing rules", i / len(rules))
        for j in range(i + 1, len(rules)):
            if not (shared := count(matched[i] & matched[j])):
                continue
            if set(rule.labels).isdisjoint(rules[j].labels):
                found.append((i + 1, "contradicts", j + 1, shared))
            elif rule.labels == rules[j].labels and (
                within := [(wide, narrow) for wide, narrow in ((i, j), (j, i)) if shared == strengths[narrow]]
            ):
                wide, narrow = max(within, key=lambda pair: implied(*pair))
                found.append((wide + 1, "subsumes" if implied(wide, narrow) else "covers", narrow + 1, shared))

    notices = []
    if len(found) > MAX_PAIRS:
        notices.append(f"Of {len(found):,} pairs of rules, the {MAX_PAIRS:,} that share the most rows are listed.")
    found = sorted(found, key=lambda pair: -pair[-1])[:MAX_PAIRS]
    pairs = pl.DataFrame(found, _PAIRS, orient="row").with_row_index("pair_id", 1)
    predicates = [f"{rules[one - 1].sql()} AND {rules[other - 1].sql()}" for one, _, other, _ in found]

    listed = int((pairs["n_rows"].cum_sum() - pairs["n_rows"] < MAX_ROWS).sum())
    if listed < len(found):
        notices.append(f"Rows are listed for the first {listed:,} pairs of rules. A pair's predicate selects its rows.")
    rows = [places(matched[one - 1] & matched[other - 1]) for one, _, other, _ in found[:listed]]
    pair_rows = {
        "pair_id": np.repeat(np.arange(1, listed + 1), pairs["n_rows"].to_numpy()[:listed]),
        "row": np.concatenate([np.empty(0, np.int64), *rows]),
    }
    return pairs.with_columns(predicate=pl.Series(predicates, dtype=pl.String)), pl.DataFrame(pair_rows), notices
