"""The functions that users call. Their keywords are the fields of an options class."""

from typing import Any

import polars as pl

from miner import findings
from miner.evaluation import estimate
from miner.options import MineOptions, ReductOptions
from miner.pipeline import fit, reduce_table
from miner.progress import between, reporting
from miner.results import Mining, Progress, Reducts
from miner.table import read_table


def mine(frame: pl.DataFrame, progress: Progress | None = None, **options: Any) -> Mining:
    """Mine rules from a frame, with an estimate of their accuracy on unseen rows. See `MineOptions`.

    >>> frame = pl.DataFrame({"x": range(1, 91), "y": ["no"] * 30 + ["yes"] * 60})
    >>> mine(frame, target="y").rules["text"].to_list()
    ['IF x < 31 THEN y = no', 'IF x >= 31 THEN y = yes']
    """
    chosen = MineOptions(**options)
    with reporting(progress) as report:
        table = read_table(frame, chosen)
        reduced, model = fit(table, chosen, between(report, 0.02, 0.3))
        report("Measuring reducts", 0.3)
        reduction = findings.reduction(reduced, chosen, model.rules)
        unseen = estimate(table, reduced.order, chosen, between(report, 0.4, 1.0))
    notices = (
        *reduction.notices,
        *findings.give_aways(reduced.coded, chosen.target),
        *findings.missing_rules(reduced, model, chosen),
        *findings.strained_beta(model, unseen, chosen.beta),
    )
    return Mining(model, reduction, table.n_rows, table.row_filter, unseen, notices)


def find_reducts(frame: pl.DataFrame, progress: Progress | None = None, **options: Any) -> Reducts:
    """Find approximate reducts of a frame, best first. See `ReductOptions`."""
    chosen = ReductOptions(**options)
    with reporting(progress) as report:
        table = read_table(frame, chosen, nominal=chosen.nominal)
        return findings.reduction(reduce_table(table, chosen, report), chosen)
