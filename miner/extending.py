"""A run on a large table that has gained a few rows: if those behave as the earlier ones, they are only counted.

A search could not change a rule on such rows. What it would need to show in the whole table, a segment's rate or size
shows much sooner in the added rows alone.
"""

from dataclasses import replace

import numpy as np

from miner import tuning
from miner.figures.measurement import count_on, with_figures
from miner.figures.profiles import check_added
from miner.kernels import Array
from miner.model.rules import Figures, MeasuredRule
from miner.model.ruleset import RuleSet
from miner.model.significance import p_value
from miner.options import MineOptions
from miner.starting import is_steady
from miner.work import Shards


def extended(earlier: RuleSet, added: Shards, options: MineOptions) -> RuleSet | None:
    """The earlier rules with the counts of the added rows too, or None if the table must be searched.

    `earlier` must have been mined with these options, on all the other rows.
    """
    n_before = sum(earlier.class_rows)
    searched = earlier.searched_rows or n_before
    is_due = n_before <= tuning.WHOLE_ROWS or n_before + added.n_rows > searched * (1 + tuning.UNSEARCHED_GROWTH)
    # Those figures are no plain counts.
    if is_due or options.weight or earlier.is_numeric or not (earlier.places and is_steady(earlier, options)):
        return None
    if options.feed_check:
        check_added(earlier, added)
    later = with_figures(earlier, count_on(earlier, added))
    if len(later.class_rows) > len(earlier.class_rows) or _differ(np.array(earlier.places), np.array(later.places)):
        return None
    class_rows = np.add(earlier.class_rows, later.class_rows).tolist()

    def both(label: int, old: Figures, new: Figures) -> Figures:
        strength, support = round(old.strength + new.strength), round(old.support + new.support)
        chance = p_value(class_rows, label, strength, support, old.log_alternatives)
        return Figures(strength, support, strength, chance, old.log_alternatives)

    rules = zip(earlier.rules, earlier.figures, later.figures, strict=True)
    return replace(
        earlier,
        rules=tuple(MeasuredRule.of(rule, both(rule.label, old, new)) for rule, old, new in rules),
        class_rows=tuple(class_rows),
        places=tuple(map(tuple, np.add(earlier.places, later.places).tolist())),
        searched_rows=searched,
    )


def _differ(before: Array, added: Array) -> bool:
    """Whether the added rows depart, beyond chance, from the share or the rate of any place, or from the whole rate."""
    before, added = (np.vstack([places, places.sum(axis=0)]) for places in (before, added))
    shares, rates = before[:, 0] / before[-1, 0], before[:, 1] / np.maximum(before[:, 0], 1)
    return any(
        (np.abs(found - rows * usual) > tuning.STEADY_ERRORS * np.sqrt(rows * usual * (1 - usual) + 1)).any()
        for found, rows, usual in ((added[:, 0], added[-1, 0], shares), (added[:, 1], added[:, 0], rates))
    )
