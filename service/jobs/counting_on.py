"""A run that is an earlier one with the appended rows counted in."""

from dataclasses import replace

import polars as pl

from miner.extending import extended
from miner.options import MineOptions
from miner.results import Estimate, Mining, Reducts
from miner.results.reduction import ATTRIBUTE_COLUMNS, CUT_COLUMNS
from miner.results.scores import Loss
from miner.starting import earlier_run
from service.jobs.runner import JobShards
from service.store.records import Json


def counted_on(shards: JobShards, options: Json) -> Mining | None:
    """None unless the table has only grown, and by rows that call for no search."""
    if not (growth := shards.described.growth):
        return None
    added = shards.after(growth.rows_before)
    if not (model := extended(earlier_run(options["start_from"]), added, MineOptions(**options))):
        return None
    told = (
        f"The {added.n_rows:,} added rows behave as the earlier ones, so the rules of run {growth.run_id} were only "
        "counted on them. Their rates and their estimate are that run's."
    )
    estimate = _estimate(growth.estimate) if growth.estimate else None
    reduction = Reducts((), None, pl.DataFrame(schema=ATTRIBUTE_COLUMNS), pl.DataFrame(schema=CUT_COLUMNS), ())
    return Mining(model, reduction, round(sum(model.class_rows)), growth.row_filter, estimate, (told,))


def _estimate(stored: Json) -> Estimate:
    return replace(Estimate(**stored), losses=tuple(Loss(**loss) for loss in stored["losses"]))
