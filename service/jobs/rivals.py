"""`--promote better`: a scheduled run is set against the live one, on the rows that are new to that."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from miner.errors import InputError
from miner.model.ruleset import RuleSet
from miner.model.sql import identifier
from service.errors import FaultError
from service.jobs import growth, inputs
from service.jobs.protocol import Rival
from service.jobs.queue import schedule_of
from service.store import promotions, runs, seen, tables
from service.store.records import Job, Json, Pin, Run
from service.store.transaction import Transaction
lazy from miner.contest import FOLD, IS_MINED, contest
lazy from miner.options import MineOptions
lazy from service.jobs import codec

_FOLDS = 5
# The folds are mined on at most so many rows, and so many new rows tell AUCs apart that differ by 0.005.
_MINED_ROWS, _TESTED_ROWS = 200_000, 100_000
# A worker holds them all at once.
_MOST_CELLS = 30_000_000


def find(tx: Transaction, job: Job, pin: Pin) -> Rival | None:
    """The promoted run that the job's would have to beat, if its schedule says so and enough rows are new."""
    schedule = schedule_of(tx, job)
    if not (schedule and schedule.promote and (run_id := promotions.promoted(tx, schedule.name))):
        return None
    live, sighting, row_id = runs.find(tx, run_id), growth.sighting(tx, pin, reads_all=True), inputs.ROW_ID
    rows = sighting.rows.relation
    types = {name: type for name, type in tx.columns(rows).items() if name != row_id}
    new = sighting.new_to(live) if live.target == schedule.target else None
    [(n_new,)] = tx.sql(f"SELECT count({identifier(live.target)}) FROM {new}") if new else [(0,)]
    if n_new < seen.FEWEST_NEW_ROWS:
        return None

    def sampled(most: int, among: int) -> str:
        return f"hash({row_id}) / {2.0**64} <= {min(most, _MOST_CELLS // len(types)) / among}"

    # Equal rows share a fold, as do those of a group, or the folds' rules would have seen what they are tested on.
    group = schedule.options.get("group")
    kept_together = ", ".join(map(identifier, [group] if group else types))
    folds = f"SELECT {row_id}, hash({kept_together}, 0) % {_FOLDS} AS {FOLD} FROM {new}"
    is_mined = sampled(_MINED_ROWS, pin.n_rows)
    query = f"""
        SELECT {", ".join(tables.comparable(types, {}).values())}, {FOLD}, {is_mined} AS {IS_MINED}
        FROM {rows} LEFT JOIN ({folds}) USING ({row_id})
        WHERE {is_mined} OR ({FOLD} IS NOT NULL AND {sampled(_TESTED_ROWS, n_new)}) ORDER BY {row_id}"""
    return Rival(live.run_id, live.model, tx.interruptibly(lambda: tx.native.sql(query).to_arrow_table()))


def challenge(rival: Rival, options: Json, progress: Callable[[str, float], Any]) -> Json | None:
    """What a worker finds of the two. Live rules that cannot read the rows leave the choice to a person."""
    frame, live = tables.with_durations(codec.as_frame(rival.rows)), RuleSet.from_json(rival.model)
    try:
        verdict = contest(
            live,
            frame,
            replace(MineOptions(**options), feed_check=False),
            lambda _, done: progress("Testing on new rows", done),
        )
    except FaultError:
        raise
    except InputError:
        return None
    return vars(verdict) | {"live_run_id": rival.run_id, "is_better": verdict.is_better} if verdict else None


def settle(tx: Transaction, job: Job, run: Run, live: int, verdict: Json | None) -> list[str]:
    """Promote a run that is being stored, if it has beaten the promoted one. Gives what its user should know."""
    schedule = schedule_of(tx, job)
    told = [f"Run {live} stays live. To replace it: roughmine promote {run.run_id}"]
    if not (schedule and schedule.promote):
        return told
    # A person may have chosen another run meanwhile.
    if not verdict or verdict["live_run_id"] != live:
        return [f"Run {run.run_id} could not be compared with run {live}: too few new rows, or other classes.", *told]
    scores = (
        f"{verdict['figure'].replace('auc', 'AUC')} {verdict['candidate']:.3f} out of fold, "
        f"against {verdict['live']:.3f} for run {live}, on {verdict['rows']:,} new rows"
    )
    if not verdict["is_better"]:
        return [f"Run {run.run_id} is not better beyond chance: {scores}.", *told]
    promotions.promote(tx, run, f"schedule {run.name}", scores)
    return [f"Run {run.run_id} is promoted: {scores}."]
