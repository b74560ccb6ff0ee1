"""The owner's side of `predict --parts`: it queues the job, makes its parts visible, and clears up after it."""

import sqlalchemy as sa

from service.jobs import inputs
from service.jobs.linked_pins import Plan
from service.jobs.protocol import Outcome
from service.jobs.queue import Queue, add_job
from service.store.records import UNFINISHED, Job, Pin, Request, State
lazy from service.linked.parts import Output, new_token

KIND = "predict"


def submit(queue: Queue, plan: Plan, run_id: int, url: str, *, replace: bool) -> int:
    output = Output(queue.database.access(), url, new_token())
    output.require_free(replace=replace)
    request = Request({"parts": url, "replace": replace, "token": output.token}, None, run=run_id)
    with queue.database.changing_jobs() as tx:
        job_id = add_job(tx, KIND, plan.table, request, digest=plan.digest)
        inputs.pin_files(tx, job_id, "source", plan).insert(tx)
        queue.note_queued()
    queue.has_news.set()
    return job_id


def finish(queue: Queue, job: Job, outcome: Outcome) -> None:
    """Only the attempt that still holds the job can make parts visible."""
    output, drafts, options = _output(queue, job), outcome.summary["drafts"], job.request.options
    # A server may have died between publishing and storing that it had.
    if is_due := (earlier := output.visible()) != output.token:
        output.gather(drafts, job.attempt)
    with queue.holding(job.job_id, job.attempt) as (tx, job):
        if is_due:
            output.require_free(replace=options["replace"])
            output.publish(len(drafts), job.attempt)
        written = {"rows": outcome.summary["rows"], "out": options["parts"], "into": None, "parts": len(drafts)}
        queue.set_state(tx, job, State.DONE, result={"run_id": job.request.run, **written})
    output.tidy(earlier)
    queue.announce(job)


def tidy(queue: Queue) -> None:
    """Delete the drafts of jobs that have failed or were cancelled. Their pins tell that this is still to do."""
    has_ended = Job.c.state.not_in((*UNFINISHED, State.DONE)) & Job.c.job_id.in_(sa.select(Pin.c.job_id))
    with queue.database.transaction() as tx:
        jobs = Job.select(tx, has_ended, kind=KIND)
    for job in jobs:
        _output(queue, job).tidy()


def _output(queue: Queue, job: Job) -> Output:
    return Output(queue.database.access(), job.request.options["parts"], job.request.options["token"])
