"""Verbs that follow and stop jobs."""

from dataclasses import dataclass
from typing import Any, Literal

from miner.options import Options, option
from service.jobs.call import Call
from service.options import argument
from service.verbs.base import verb
lazy from service.jobs import status


@dataclass(frozen=True, kw_only=True)
class ListJobs(Options):
    job: int | None = argument("A job to show with its stages and parts.", None)
    state: Literal["queued", "running", "done", "failed", "cancelled"] | None = option(
        "Show only the jobs in this state.", None
    )
    last: int | None = option("Show only this many of the newest. Default: all, or 30 on the screen.", None, minimum=1)


@dataclass(frozen=True, kw_only=True)
class OneJob(Options):
    job: int = argument("The job's id.")


@verb("jobs", ListJobs)
def jobs(call: Call, request: ListJobs) -> Any:
    """List jobs."""
    return status.listing(call, request.job, request.state, request.last)


@verb("wait", OneJob)
def wait(call: Call, request: OneJob) -> Any:
    """Wait for a job, and show its result."""
    return status.wait(call, request.job)


@verb("cancel", OneJob, writes=True)
def cancel(call: Call, request: OneJob) -> Any:
    """Stop a job that is queued or running."""
    return status.cancel(call, request.job)
