"""Verbs that keep rules fresh."""

from dataclasses import dataclass
from typing import Any

from miner.options import Options, option
from service.jobs.call import Call
from service.options import DETACH_HELP, OneSchedule
from service.verbs.base import verb
lazy from service.jobs import schedules


@dataclass(frozen=True, kw_only=True)
class RunNow(OneSchedule):
    detach: bool = option(DETACH_HELP, False)


@verb("schedule list", Options)
def listing(call: Call, request: Options) -> Any:
    """List the schedules."""
    return schedules.listing(call)


@verb("schedule run", RunNow, writes=True, is_job=True)
def run(call: Call, request: RunNow) -> Any:
    """Run a schedule now, beside its set times."""
    return schedules.run(call, request.name)


@verb("schedule pause", OneSchedule, writes=True)
def pause(call: Call, request: OneSchedule) -> Any:
    """Stop a schedule from firing."""
    return schedules.pause(call, request.name)


@verb("schedule resume", OneSchedule, writes=True)
def resume(call: Call, request: OneSchedule) -> Any:
    """Let a paused schedule fire again, from its next due time."""
    return schedules.resume(call, request.name)


@verb("schedule remove", OneSchedule, writes=True)
def remove(call: Call, request: OneSchedule) -> Any:
    """Remove a schedule. What it stored stays."""
    return schedules.remove(call, request.name)
