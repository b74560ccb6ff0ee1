"""The verbs that run a method, and that schedule it. Their requests are written out so that editors can read them."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, dataclass_transform

from miner.errors import InputError
from miner.options import CutOptions, EvaluateOptions, ImportOptions, MineOptions, Options, ReductOptions
from miner.options.base import flag, option
from miner.options.costs import CostOptions
from miner.options.exact import ApproximateOptions, BireductOptions, CheckOptions
from miner.options.fuzzy import AuditOptions, FuzzyOptions, StabilityOptions
from service.jobs.call import Call
from service.methods import METHODS
from service.options import DETACH_HELP, WHERE_HELP, JobRequest, NamedRun, OnRun, Timing, Watching, argument
from service.verbs.base import Verb
lazy from service.jobs import schedules, submission

SUBMITTING: dict[str, Verb] = {}
SCHEDULING: dict[str, Verb] = {}


def _submit(call: Call, request: JobRequest) -> Any:
    return submission.submit(call, request)


def _schedule(call: Call, request: Timing) -> Any:
    return schedules.add(call, request)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _OfMethod(Options):
    """A subclass is the request of a verb, for the method whose options are among its bases."""

    job: ClassVar[str]

    def __init_subclass__(cls) -> None:
        # Nothing compares or prints a request, and writing those methods would hold up each command.
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
        [method] = [method for method in METHODS.values() if method.options in cls.__bases__]
        cls.job = name = method.name
        if issubclass(cls, Timing):
            word = "add" if method.stores_run else name
            help = f"Run `{name}` at the times that a cron expression gives."
            SCHEDULING[name] = Verb(name=f"schedule {word}", help=help, request=cls, function=_schedule, writes=True)
        else:
            sources = ("source", *method.table_options) if issubclass(cls, JobRequest) else ()
            SUBMITTING[name] = Verb(
                name=name, help=method.help, request=cls, function=_submit, writes=True, is_job=True, sources=sources
            )


class Mine(_OfMethod, NamedRun, JobRequest, MineOptions): ...


class ImportRules(_OfMethod, NamedRun, ImportOptions):
    rules: str = argument("A text file of rules. Over HTTP, its text.")
    table: str = option("The stored table or view to measure them on.")
    where: str | None = option(WHERE_HELP, None)
    detach: bool = option(DETACH_HELP, False)

    @property
    def source(self) -> str:
        return self.table


class Discretise(_OfMethod, JobRequest, CutOptions): ...


class Reducts(_OfMethod, JobRequest, ReductOptions): ...


class Approximate(_OfMethod, JobRequest, ApproximateOptions): ...


class Bireducts(_OfMethod, JobRequest, BireductOptions): ...


class Check(_OfMethod, OnRun, JobRequest, CheckOptions): ...


class Evaluate(_OfMethod, JobRequest, EvaluateOptions):
    target: str | None = option("The decision column. With --run, it is that run's.", None)  # type: ignore[assignment]
    run: str | None = option("A run whose rules to score, unchanged: its id, or a name for its live run.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.run is None and self.target is None:
            raise InputError("evaluate needs --target to cross-validate, or --run to score the rules of a run.")
        allowed = {"run", "target", "weight", *(declared.name for declared in fields(JobRequest))}
        if self.run is not None and (extra := [name for name in self.chosen() if name not in allowed]):
            raise InputError(f"With --run nothing is mined, so {flag(extra[0])} has no effect. Leave it out.")


class Costs(_OfMethod, JobRequest, CostOptions): ...


class Fuzzy(_OfMethod, JobRequest, FuzzyOptions): ...


class Audit(_OfMethod, JobRequest, AuditOptions): ...


class Stability(_OfMethod, JobRequest, StabilityOptions): ...


class ScheduleMine(_OfMethod, Watching, MineOptions, Timing):
    fresh: bool = option("Mine each run afresh, and not from the rules of the live run.", False)
    score_into: str | None = option("A table that gets the live run's scores of new rows after each run.", None)


class ScheduleDiscretise(_OfMethod, CutOptions, Timing): ...


class ScheduleReducts(_OfMethod, ReductOptions, Timing): ...


class ScheduleApproximate(_OfMethod, ApproximateOptions, Timing): ...


class ScheduleBireducts(_OfMethod, BireductOptions, Timing): ...


class ScheduleCheck(_OfMethod, CheckOptions, Timing): ...


class ScheduleEvaluate(_OfMethod, EvaluateOptions, Timing): ...


class ScheduleCosts(_OfMethod, CostOptions, Timing): ...


class ScheduleFuzzy(_OfMethod, FuzzyOptions, Timing): ...


class ScheduleAudit(_OfMethod, AuditOptions, Timing): ...


class ScheduleStability(_OfMethod, StabilityOptions, Timing): ...
