"""A worker's side of `predict --parts`: each part scores some rows of a linked table into a file of its own."""

import pyarrow.parquet as pq

from miner.kernels import each_streamed
from miner.model.feeds import Gaps, added_gaps, require_sound
from miner.model.ruleset import RuleSet
from miner.progress import Progress, quiet
from miner.work import step
from service.files.arrow_types import durations_as_counts
from service.jobs import linked_rows
from service.jobs.lease import Lease
from service.jobs.linked_pins import Plan
from service.jobs.protocol import Outcome
from service.jobs.runner import JobRunner
from service.linked.parts import Output
from service.store.records import Job, Json

# Smaller groups hold less in memory, here and for whoever reads them.
_GROUP_ROWS = 131_072
# A column of measurements outgrows this early, and is then written plain, which is far quicker.
_DICTIONARY_BYTES = 65_536


def run(lease: Lease, job: Job) -> None:
    described, options = lease.store.describe(job.job_id, "source"), job.request.options
    plan = Plan.from_json(described.plan or {})
    ranges = linked_rows.parts(plan.files, len(plan.files.schema)) or [(0, 0)]
    shared = {"plan": plan.as_json(), "url": options["parts"], "token": options["token"], "attempt": job.attempt}

    def progress(_: str, done: float) -> None:
        lease.progress("Predicting", done)

    try:
        if lease.store.is_served:
            parts = JobRunner(lease).spread(score_part, ranges, shared, 0)(progress)
        else:
            parts = []
            for part in each_streamed(lambda rows: score_part(rows, shared, quiet), ranges):
                parts.append(part)
                progress("", len(parts) / len(ranges))
        n_rows = sum(rows for _, rows, _ in parts)
        if gaps := added_gaps([shard for *_, shards in parts for shard in shards]):
            require_sound(RuleSet.from_json(str(described.model)).profiles, gaps, n_rows)
        lease.progress("Putting the parts in place", 1)
        lease.store.finish(*lease.key, Outcome({"rows": n_rows, "drafts": [name for name, *_ in parts]}, {}, {}))
    except BaseException:
        # A server clears up after its jobs, and another attempt may be under way.
        if not lease.store.is_served:
            Output(linked_rows.access(), options["parts"], options["token"]).tidy()
        raise


@step
def score_part(rows: tuple[int, int], shared: Json, progress: Progress = quiet) -> tuple[str, int, list[Gaps]]:
    """The name of the draft, its rows, and what the check of the feed has counted in each shard."""
    plan, reach, n_rows, gaps = Plan.from_json(shared["plan"]), linked_rows.access(), 0, list[Gaps]()
    assert plan.scoring
    with plan.files.checked(reach, plan.files.pieces(*rows)), linked_rows.querying(plan) as tx:
        query, typed = durations_as_counts(tx, plan.scoring["query"])
        schema = typed(tx.native.sql(query).to_arrow_table().schema)
        with reach.plain_errors(f"predict {plan.table!r} into {shared['url']}"):
            name, stream = Output(reach, shared["url"], shared["token"]).new_draft(shared["attempt"])
            with stream, pq.ParquetWriter(stream, schema, dictionary_pagesize_limit=_DICTIONARY_BYTES) as writer:
                for shard in linked_rows.as_held(plan.files, plan.files.schema.names, *rows):
                    progress("Predicting", n_rows / (rows[1] - rows[0]))
                    tx.native.register(plan.files.name, shard)
                    if checked := plan.scoring["feed_columns"]:
                        gaps.append(dict(zip(checked, tx.sql(plan.scoring["feed_query"])[0][1:], strict=True)))
                    for batch in linked_rows.streamed(tx, query, _GROUP_ROWS):
                        writer.write_batch(batch.cast(schema))
                        n_rows += len(batch)
    return name, n_rows, gaps
