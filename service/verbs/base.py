"""How a verb is declared. Its command, its client method and its HTTP route all derive from the declaration."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, make_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from miner.errors import InputError
from miner.options import Options, option

if TYPE_CHECKING:
    import polars as pl

Summary = dict[str, Any]

SOURCE_HELP = "A stored table or view, or a file."
RUN_HELP = "A run's id, or a name for the newest run of that name."
DETACH_HELP = "Give the job's id at once, and leave the job to the server."
WHERE_HELP = "A SQL condition. Only the rows that satisfy it are read."


def argument(help: str, default: Any = MISSING) -> Any:
    """An option that is given by position."""
    return field(default=default, metadata={**option(help).metadata, "positional": True})


def values_of(options: Any, kind: type | None = None) -> dict[str, Any]:
    """An options object's fields by name, or those of them that the class `kind` has."""
    return {declared.name: getattr(options, declared.name) for declared in fields(kind or options)}


@dataclass(frozen=True, kw_only=True)
class Verb:
    """`function` names, as module:function, what the database's owner calls with a `Call` and a `request` object.

    Its JSON value is what `--json` prints, or the part of it under `json_key`. `show` prints it for people.
    `writes` says whether the verb changes the database, or names the field that makes it do so.
    `sources` are the fields that name a stored table or a file. The client brings a file to the owner, which finds it
    in `Call.files`. If a field `out` names a file, the owner writes `Call.out`, and the client takes it from there.
    With `is_job` the function gives a job's id, and unless the request has `detach`, the value is that job's result.
    `on_screen` has defaults for when the value is shown to people.
    """

    name: str
    help: str
    request: type[Options]
    function: str
    show: Callable[[Any], None]
    writes: bool | str = False
    is_job: bool = False
    sources: tuple[str, ...] = ()
    json_key: str | None = None
    on_screen: Mapping[str, Any] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return "/" + self.name.replace(" ", "/")

    def does_write(self, request: Options) -> bool:
        return bool(getattr(request, self.writes) if isinstance(self.writes, str) else self.writes)


def check_name(name: str, flag: str) -> None:
    if not name.strip() or name.isdecimal():
        raise InputError(f"{flag} must not be blank or a number, as --run would take {name!r} for an id.")


@dataclass(frozen=True, kw_only=True)
class JobRequest(Options):
    source: str = argument(SOURCE_HELP)
    where: str | None = option(WHERE_HELP, None)
    detach: bool = option(DETACH_HELP, False)


@dataclass(frozen=True, kw_only=True)
class _Named(Options):
    name: str | None = option("The run's name. Default: TABLE.TARGET.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name is not None:
            check_name(self.name, "--name")


@dataclass(frozen=True, kw_only=True)
class _OnRun(Options):
    run: str | None = option(RUN_HELP, None)


@dataclass(frozen=True, kw_only=True)
class Method:
    """A function of `miner` that runs as a job. It takes a frame, `progress` and the fields of `options`.

    `summarise` turns its result into the verb's JSON value, and `show` prints that value for people.
    `tables` gives the frames to store, by the name of their table without its underscore. Each gets the column
    `analysis_id`, and a column `row` of positions in the frame becomes `row_id`. With `stores_run` the result is a
    `Mining`, and is stored as a run.
    With `streams` the function takes `Shards` for the frame, and with `takes_run` the keyword `model`: the `RuleSet`
    that `--run` names, or None. The options in `table_options` name further tables, and are passed as frames.
    """

    name: str
    help: str
    function: str
    options: type[Options]
    summarise: Callable[[Any], Summary]
    show: Callable[[Summary], None]
    tables: Callable[[Any], Mapping[str, "pl.DataFrame"]] = lambda result: {}
    stores_run: bool = False
    streams: bool = False
    takes_run: bool = False
    table_options: tuple[str, ...] = ()

    @cached_property
    def verb(self) -> Verb:
        extras = (*((_Named,) if self.stores_run else ()), *((_OnRun,) if self.takes_run else ()))
        bases = (*extras, JobRequest, self.options)
        request = make_dataclass(
            f"{self.name.title()}Request", [], bases=bases, namespace={"job": self.name}, frozen=True, kw_only=True
        )
        return Verb(
            name=self.name,
            help=self.help,
            request=request,
            function="service.jobs.submission:submit",
            show=show_job,
            writes=True,
            is_job=True,
            sources=("source", *self.table_options),
        )


def show_job(value: Summary) -> None:
    from service.verbs import METHODS

    if "command" in value:
        METHODS[value["command"]].show(value)
    else:
        print(f"Job {value['job_id']}. Follow it with: roughmine wait {value['job_id']}")
