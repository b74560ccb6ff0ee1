"""Verbs that follow and stop jobs."""

from dataclasses import dataclass
from typing import Any, Literal

from miner.options import Options, option
from service import screen
from service.verbs.base import Method, Summary, Verb, argument, show_job

State = Literal["queued", "running", "done", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


@dataclass(frozen=True, kw_only=True)
class ListJobs(Options):
    job: int | None = argument("A job to show with its stages and parts.", None)
    state: State | None = option("Show only the jobs in this state.", None)
    last: int | None = option("Show only this many of the newest. Default: all, or 30 on the screen.", None, minimum=1)


@dataclass(frozen=True, kw_only=True)
class OneJob(Options):
    job: int = argument("The job's id.")


def _show_jobs(jobs: list[Summary]) -> None:
    def shown(job: Summary) -> dict[str, Any]:
        doing = f"{job['stage']} ({job['progress']:.0%})" if job["state"] == "running" else job["stage"]
        return {
            "job": job["job_id"],
            "kind": job["kind"],
            "table": job["table_name"],
            "state": job["state"],
            "attempt": job["attempt"],
            "run": job["run_id"] or "",
            "note": " ".join((job["error"] or doing or "").split()),
        }

    screen.show_rows(list(map(shown, jobs)))


DECLARED: list[Method | Verb] = [
    Verb(
        name="jobs",
        help="List jobs.",
        request=ListJobs,
        function="service.jobs.status:listing",
        show=_show_jobs,
        on_screen={"last": 30},
    ),
    Verb(
        name="wait",
        help="Wait for a job, and show its result.",
        request=OneJob,
        function="service.jobs.status:wait",
        show=show_job,
    ),
    Verb(
        name="cancel",
        help="Stop a job that is queued or running.",
        request=OneJob,
        function="service.jobs.status:cancel",
        show=lambda job: print(f"Job {job['job_id']} is {job['state']}."),
        writes=True,
    ),
]
