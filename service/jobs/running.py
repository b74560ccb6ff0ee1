"""Running one job, the same in a worker as in a command that owns the database itself."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from miner.errors import InputError
from miner.model.ruleset import RuleSet
from miner.results import Progress
from service.errors import FaultError, LostError
from service.jobs import codec, linked_drift, outcomes, part_folders, rivals, scoring_parts
from service.jobs.counting_on import counted_on
from service.jobs.lease import Lease
from service.jobs.linked_shards import shards_of
from service.jobs.protocol import JobStore, Steps
from service.jobs.runner import run_step
from service.methods import METHODS
from service.store.records import Job, Part

_LOG = logging.getLogger("roughmine")


def run_job(store: JobStore, job_id: int, worker: str | None = None, watch: Progress | None = None) -> None:
    """Claim a job and see it to its end.

    Without a server nobody would try again, so any error is raised as it is. With one, only an unforeseen error is.
    """
    if not (claim := store.claim(job_id, worker)):
        return
    work, began = claim.work, time.monotonic()
    parent_id = work.parent_id if isinstance(work, Part) else None
    facts = {"job_id": job_id, "parent_id": parent_id, "kind": work.kind, "attempt": work.attempt}
    with Lease(store, claim, watch) as lease:
        try:
            if isinstance(work, Part):
                _run_part(lease, work)
            elif work.kind == part_folders.KIND:
                scoring_parts.run(lease, work)
            else:
                _run_method(lease, work)
            _LOG.info("job done", extra=facts | {"seconds": round(time.monotonic() - began, 3)})
        except LostError:
            _LOG.info("job lost", extra=facts)
        except Exception as error:
            if not store.is_served:
                raise
            is_mistake = isinstance(error, InputError) and not isinstance(error, FaultError)
            _LOG.warning("job failed", extra=facts, exc_info=not isinstance(error, InputError))
            cause = f"{type(error).__name__}: {error}\nThe log of worker {worker} has the details."
            with suppress(LostError):
                store.fail(*lease.key, str(error) if isinstance(error, InputError) else cause, retry=not is_mistake)
            if not isinstance(error, InputError):
                raise


def _run_method(lease: Lease, job: Job) -> None:
    method = METHODS[job.kind]
    lease.progress("Reading the table", 0)
    shards, options = shards_of(lease, "source", job.request.computed or ()), dict(job.request.options)
    for field in filter(options.get, method.table_options):
        options[field] = shards_of(lease, field).frame()
    if method.takes_run:
        options["model"] = shards.described.model and RuleSet.from_json(shards.described.model)
    if options.get("start_from"):
        options["start_from"] = shards.described.model
    result = counted_on(shards, options) or method.function()(
        shards if method.streams else shards.frame(), lease.progress, **options
    )
    outcome = outcomes.of(method, result, lambda: shards.row_ids)
    if method.stores_run:
        outcome = linked_drift.with_drift(outcome, lease, job, shards)
    if job.schedule and method.stores_run and (rival := lease.store.rival(job.job_id)):
        outcome = replace(outcome, verdict=rivals.challenge(rival, options, lease.progress))
    lease.progress("Storing the result", 1)
    lease.store.finish(*lease.key, outcome)


def _run_part(lease: Lease, part: Part) -> None:
    steps = _steps(lease.store.fetch, part.parent_id, part.batch)
    output = run_step(lease.store, part.parent_id, steps, part.index, lease.progress)
    lease.store.finish_part(*lease.key, part.parent_id, codec.packed(output))


@lru_cache(maxsize=1)
def _steps(fetch: Callable[[int, str], bytes], job_id: int, batch: str) -> Steps:
    """A worker often runs several parts of one batch in a row."""
    steps: Steps = codec.decode(fetch(job_id, batch))
    return steps
