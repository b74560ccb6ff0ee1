"""Listing jobs, waiting for them and cancelling them."""

from dataclasses import replace

import sqlalchemy as sa

from miner.errors import InputError
from service.jobs.call import Call
from service.store import runs
from service.store.records import UNFINISHED, Analysis, Job, State
from service.store.transaction import Row, Transaction

# A job, a stage or a part, as `jobs` gives it.
_COLUMNS = (
    *("kind", "state", "table_name", "request", "attempt", "worker", "stage", "progress", "error", "run_id"),
    *("analysis_id", "schedule", "due_at", "created_at", "started_at", "finished_at"),
)
_LISTED = sa.text(f"""
    SELECT job_id, parent_id, {", ".join(_COLUMNS)}
    FROM (
        FROM mining.jobs UNION ALL BY NAME
        SELECT child_jobs.*, if(batch IS NULL, json_object(), json_object('batch', batch, 'index', index)) AS request
        FROM mining.child_jobs LEFT JOIN mining._parts USING (job_id))
    WHERE (job_id = :job OR parent_id IS NOT DISTINCT FROM :parent) AND state = coalesce(:state, state)
    ORDER BY job_id DESC""").columns(request=sa.JSON)
_WAIT_SECONDS = 0.5


def listing(call: Call, job: int | None, state: str | None, last: int | None) -> list[Row]:
    if job is not None:
        call.jobs.save(job)
    with call.database.transaction() as tx:
        query = _LISTED.bindparams(job=job, parent=job, state=state)
        found = tx.execute(query) if tx.has_store else []
        if job is not None and not found:
            _require(tx, job)
    if last and len(found) > last:
        call.notify(f"These are the newest {last:,} of {len(found):,} jobs. Raise --last for more.")
    return list(map(call.jobs.with_progress, found[:last][::-1]))


def wait(call: Call, job_id: int) -> Row:
    """The job's result. If it takes longer than a moment, its row under `pending`, and the client asks again."""
    jobs = call.jobs
    with jobs.watching(job_id) as ended:
        if not (job := jobs.running(job_id)):
            with call.database.transaction() as tx:
                job = _find(tx, job_id, "Wait for that.")
                is_followed = jobs.is_served and job.awaits_follow_up
                if job.state == State.DONE and not is_followed:
                    return _result(call, tx, job)
        if job.state == State.DONE:
            job = replace(job, stage="Scoring or publishing")
        elif job.state not in UNFINISHED:
            # Whoever hears of a failure must find nothing stored.
            return result(call, job_id) if not jobs.is_served or jobs.take_back(job_id) else {"pending": _row(job)}
        if not jobs.is_served:
            raise InputError(f"Job {job_id} waits for a server. Start one with `roughmine serve`.")
        return wait(call, job_id) if ended.wait(_WAIT_SECONDS) else {"pending": jobs.with_progress(_row(job))}


def result(call: Call, job_id: int) -> Row:
    """What the job's command gives. Raises the error of a job that failed."""
    with call.database.transaction() as tx:
        return _result(call, tx, _find(tx, job_id, "Wait for that."))


def _result(call: Call, tx: Transaction, job: Job) -> Row:
    if job.state != State.DONE:
        raise InputError(job.error if job.state == State.FAILED else f"Job {job.job_id} was cancelled.")
    for notice in job.notices or ():
        call.notify(notice)
    if job.follow_up_error:
        raise follow_up_error(job.job_id, job.follow_up_error)
    if job.result is None:
        call.notify(str(job.stage))
        [job] = Job.select(tx, Job.c.result.is_not(None), run_id=job.run_id, analysis_id=job.analysis_id)
    value: Row = {"command": job.kind, **(job.result or {})}
    if job.run_id:
        value["rules"] = runs.rules(tx, job.run_id)
        # A run without rules may have been pruned.
        if not value["rules"]:
            runs.find(tx, job.run_id)
    for analysis in Analysis.select(tx, analysis_id=job.analysis_id) if job.analysis_id else ():
        value |= analysis.summary
    for notice in value.get("notices", ()):
        call.notify(notice)
    return value


def follow_up_error(job_id: int, cause: str) -> InputError:
    return InputError(f"Job {job_id} is done, and its result is stored. {cause}")


def cancel(call: Call, job_id: int) -> Row:
    call.jobs.cancel(job_id)
    call.jobs.take_back(job_id)
    with call.database.transaction() as tx:
        job = _find(tx, job_id, "Cancel that.")
    if job.state != State.CANCELLED:
        raise InputError(f"Job {job_id} has already ended, as {job.state}.")
    return _row(job)


def _row(job: Job) -> Row:
    """As `jobs` gives it."""
    own = {name: getattr(job, name) for name in _COLUMNS}
    return {"job_id": job.job_id, "parent_id": None, **own, "state": job.state.value, "request": job.request.as_json()}


def _find(tx: Transaction, job_id: int, remedy: str) -> Job:
    for job in Job.select(tx, job_id=job_id) if tx.has_store else ():
        return job
    raise InputError(f"Job {job_id} is a part of job {_require(tx, job_id)['parent_id']}. {remedy}")


def _require(tx: Transaction, job_id: int) -> Row:
    """A job, a stage or a part."""
    for listed in tx.execute(_LISTED.bindparams(job=job_id, parent=0, state=None)) if tx.has_store else ():
        return listed
    raise InputError(f"There is no job {job_id}. `roughmine jobs` lists them.")
