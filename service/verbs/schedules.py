"""Verbs that keep rules fresh."""

from dataclasses import dataclass, make_dataclass

from miner.options import Options, option
from service import screen
from service.verbs.base import DETACH_HELP, WHERE_HELP, Method, Summary, Verb, argument, check_name, show_job

_SHOWN = ("name", "kind", "table_name", "cron", "timezone", "paused", "next_due", "last_state", "last_run_id")


@dataclass(frozen=True, kw_only=True)
class Named(Options):
    name: str = argument("The schedule's name, which its runs take.")


@dataclass(frozen=True, kw_only=True)
class RunNow(Named):
    detach: bool = option(DETACH_HELP, False)


@dataclass(frozen=True, kw_only=True)
class Timing(Named):
    table: str = option("The stored table or view to read.")
    cron: str = option('When, as in "0 3 * * *" for 03:00 every day.')
    timezone: str = option("The time zone of --cron, such as Europe/Paris.", "UTC")
    where: str | None = option(WHERE_HELP, None)
    replace: bool = option("Replace the schedule if it exists.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name(self.name, "A schedule's name")


def _show(schedules: list[Summary]) -> None:
    screen.show_rows([{name: schedule[name] for name in _SHOWN} for schedule in schedules])


def _change(verb: str, help: str, request: type[Options] = Named, function: str | None = None) -> Verb:
    return Verb(
        name=f"schedule {verb}",
        help=help,
        request=request,
        function=f"service.jobs.schedules:{function or verb}",
        show=lambda schedule: print("Removed. What it stored stays.") if verb == "remove" else _show([schedule]),
        writes=True,
    )


def scheduling(method: Method) -> Verb:
    """The verb that schedules a method. That of the main job is `schedule add`."""
    bases, job = (method.options, Timing), {"job": method.name}
    request = make_dataclass(
        f"Schedule{method.name.title()}", [], bases=bases, namespace=job, frozen=True, kw_only=True
    )
    help = f"Run `{method.name}` at the times that a cron expression gives."
    return _change("add" if method.stores_run else method.name, help, request, "add")


DECLARED: list[Method | Verb] = [
    Verb(
        name="schedule list",
        help="List the schedules.",
        request=Options,
        function="service.jobs.schedules:listing",
        show=_show,
    ),
    Verb(
        name="schedule run",
        help="Run a schedule now, beside its set times.",
        request=RunNow,
        function="service.jobs.schedules:run",
        show=show_job,
        writes=True,
        is_job=True,
    ),
    _change("pause", "Stop a schedule from firing."),
    _change("resume", "Let a paused schedule fire again, from its next due time."),
    _change("remove", "Remove a schedule. What it stored stays."),
]
