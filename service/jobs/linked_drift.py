"""Drift on a large linked table. Workers count the earlier rules, as the owner must not read so many rows."""

from dataclasses import replace

from miner.model.ruleset import RuleSet
from service.jobs.lease import Lease
from service.jobs.linked_shards import LinkedShards
from service.jobs.protocol import Outcome
from service.jobs.runner import JobShards
from service.store import seen, watching
from service.store.records import Job


def with_drift(outcome: Outcome, lease: Lease, job: Job, shards: JobShards) -> Outcome:
    """The outcome with what the run before it does on these rows."""
    if not (isinstance(shards, LinkedShards) and seen.is_large(shards.plan.files)):
        return outcome
    if not (earlier := lease.store.predecessor(job.job_id)):
        return outcome
    plan, row_filter = shards.plan, outcome.run["row_filter"]
    decided = f"({plan.where}) AND {row_filter}" if plan.where else row_filter
    if earlier.rows == (plan.files.fingerprint, decided):
        return outcome
    unseen = None
    if earlier.new_files is not None:
        unseen = shards.following(replace(plan, files=plan.files.among(set(earlier.new_files)), where=decided))
    before, after = RuleSet.from_json(earlier.model), RuleSet.from_json(outcome.run["model"])
    fared = watching.fare((before, earlier.weight), (after, job.request.options.get("weight")), shards, unseen)
    return replace(outcome, fared={earlier.run_id: fared})
