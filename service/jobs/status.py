"""Listing jobs, waiting for them and cancelling them."""

import sqlalchemy as sa

from miner.errors import InputError
from service.jobs.call import Call
from service.store import runs
from service.store.records import UNFINISHED, Analysis, Job, State
from service.store.transaction import Row, Transaction

# A job, a stage or a part, as `jobs` gives it.
_COLUMNS = """
    kind, state, table_name, request, attempt, worker, stage, progress, error, run_id, analysis_id, schedule, due_at,
    created_at, started_at, finished_at"""
_WHOLE = sa.text(f"""
    SELECT job_id, NULL AS parent_id, {_COLUMNS} FROM mining.jobs WHERE job_id = :job""").columns(request=sa.JSON)
_LISTED = sa.text(f"""
    SELECT job_id, parent_id, {_COLUMNS}
    FROM (
        FROM mining.jobs UNION ALL BY NAME
        SELECT child_jobs.*, if(batch IS NULL, json_object(), json_object('batch', batch, 'index', index)) AS request
        FROM mining.child_jobs LEFT JOIN mining._parts USING (job_id))
    WHERE (job_id = :job OR parent_id IS NOT DISTINCT FROM :parent) AND state = coalesce(:state, state)
    ORDER BY job_id DESC""").columns(request=sa.JSON)
_WAIT_SECONDS = 0.5


def listing(call: Call, job: int | None, state: str | None, last: int | None) -> list[Row]:
    with call.database.transaction() as tx:
        if job is not None:
            _find(tx, job)
        query = _LISTED.bindparams(job=job, parent=job, state=state)
        found = tx.execute(query) if tx.has_store else []
    if last and len(found) > last:
        call.notify(f"These are the newest {last:,} of {len(found):,} jobs. Raise --last for more.")
    return list(map(call.jobs.with_progress, found[:last][::-1]))


def wait(call: Call, job_id: int) -> Row:
    """The job's result. If it takes longer than a moment, its row under `pending`, and the client asks again."""
    with call.jobs.watching(job_id) as ended:
        with call.database.transaction() as tx:
            job = _find(tx, job_id)
            may_be_followed = call.jobs.is_served and job["schedule"] and job["state"] == State.DONE
            is_followed = may_be_followed and Job.select(tx, job_id=job_id, awaits_follow_up=True)
        if is_followed:
            job["stage"] = "Scoring or publishing"
        elif job["state"] not in UNFINISHED:
            # Whoever hears of a failure must find nothing stored.
            is_clear = job["state"] == State.DONE or not call.jobs.is_served or call.jobs.take_back(job_id)
            return result(call, job_id) if is_clear else {"pending": job}
        if not call.jobs.is_served:
            raise InputError(f"Job {job_id} waits for a server. Start one with `roughmine serve`.")
        return wait(call, job_id) if ended.wait(_WAIT_SECONDS) else {"pending": call.jobs.with_progress(job)}


def result(call: Call, job_id: int) -> Row:
    """What the job's command gives. Raises the error of a job that failed."""
    with call.database.transaction() as tx:
        listed = _find(tx, job_id)
        if listed["state"] != State.DONE:
            raise InputError(listed["error"] if listed["state"] == State.FAILED else f"Job {job_id} was cancelled.")
        if listed["parent_id"]:
            raise InputError(f"Job {job_id} is a part of job {listed['parent_id']}. Wait for that.")
        [job] = Job.select(tx, job_id=job_id)
        for notice in job.notices or ():
            call.notify(notice)
        if job.follow_up_error:
            raise follow_up_error(job_id, job.follow_up_error)
        if job.result is None:
            call.notify(listed["stage"])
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
    with call.database.transaction() as tx:
        if parent_id := _find(tx, job_id)["parent_id"]:
            raise InputError(f"Job {job_id} is a part of job {parent_id}. Cancel that.")
    call.jobs.cancel(job_id)
    call.jobs.take_back(job_id)
    with call.database.transaction() as tx:
        job = _find(tx, job_id)
    if job["state"] != State.CANCELLED:
        raise InputError(f"Job {job_id} has already ended, as {job['state']}.")
    return job


def _find(tx: Transaction, job_id: int) -> Row:
    # Waiting asks again and again, and a whole job is found far sooner than a part or a stage.
    queries = _WHOLE.bindparams(job=job_id), _LISTED.bindparams(job=job_id, parent=0, state=None)
    found = tx.has_store and next(filter(None, map(tx.execute, queries)), None)
    if not found:
        raise InputError(f"There is no job {job_id}. `roughmine jobs` lists them.")
    return found[0]
