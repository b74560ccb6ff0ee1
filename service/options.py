"""Options that several verbs share, and that jobs read."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Literal

from miner.errors import InputError
from miner.options import Options, option
from miner.options.base import flag
from service.files.options import FileOptions
from service.limits import Limit

SOURCE_HELP = "A stored table or view, or a file."
RUN_HELP = "A run's id, or a name for the live run of that name."
DETACH_HELP = "Give the job's id at once, and leave the job to the server."
WHERE_HELP = "A SQL condition. Only the rows that satisfy it are read."


def argument(help: str, default: Any = MISSING) -> Any:
    """An option that is given by position."""
    return field(default=default, metadata={**option(help).metadata, "positional": True})


def values_of(options: Any, kind: type | None = None) -> dict[str, Any]:
    """An options object's fields by name, or those of them that the class `kind` has."""
    return {declared.name: getattr(options, declared.name) for declared in fields(kind or options)}


def check_name(name: str, flag: str) -> None:
    if not name.strip() or name.isdecimal():
        raise InputError(f"{flag} must not be blank or a number, as --run would take {name!r} for an id.")


@dataclass(frozen=True, kw_only=True)
class JobRequest(FileOptions):
    source: str = argument(SOURCE_HELP)
    where: str | None = option(WHERE_HELP, None)
    detach: bool = option(DETACH_HELP, False)


@dataclass(frozen=True, kw_only=True)
class NamedRun(Options):
    name: str | None = option("The run's name. Default: TABLE.TARGET.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name is not None:
            check_name(self.name, "--name")


@dataclass(frozen=True, kw_only=True)
class OnRun(Options):
    run: str | None = option(RUN_HELP, None)


@dataclass(frozen=True, kw_only=True)
class OneSchedule(Options):
    name: str = argument("The schedule's name, which its runs take.")


@dataclass(frozen=True, kw_only=True)
class Timing(OneSchedule):
    table: str = option("The stored table or view to read. With --refresh, the first run can make it.")
    cron: str = option('When, as in "0 3 * * *" for 03:00 every day.')
    timezone: str = option("The time zone of --cron, such as Europe/Paris.", "UTC")
    where: str | None = option(WHERE_HELP, None)
    replace: bool = option("Replace the schedule if it exists.", False)
    webhook: str | None = option("A webhook of the configuration file, which is told of failures and alerts.", None)
    refresh: str | None = option("A source of the configuration file, from which each run first fills the table.", None)
    source_table: str | None = option("The table or view to read in that source. Default: the name of --table.", None)
    since: str | None = option("A column that grows with each new row, so that only new rows are fetched.", None)
    key: Sequence[str] = option("The column that tells rows apart. A fetched row replaces the one with its key.", ())
    publish: str | None = option("A target of the configuration file, which gets the views after each run.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name(self.name, "A schedule's name")
        for name in ("source_table", "since"):
            if getattr(self, name) is not None and not self.refresh:
                raise InputError(f"{flag(name)} is for --refresh. Name a source, or leave it out.")


@dataclass(frozen=True, kw_only=True)
class Watching(Options):
    alert: Sequence[str] = option('A limit on the live rules in new rows, as in "recall<0.6". Repeat it for more.', ())
    promote: Literal["better"] | None = option("Promote a run that beats the live one on new rows.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "alert", tuple(dict.fromkeys(str(Limit.parse(text)) for text in self.alert)))
