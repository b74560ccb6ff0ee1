"""The verbs of the command line, for Python. Each returns what its command prints with `--json`."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from miner.display import Displayed
from miner.errors import InputError, nearest
from miner.options import Options
from service.files.options import FileOptions
from service.files.sources import as_file, is_external
from service.jobs.call import Call
from service.linked.locations import absolute
from service.options import OneSchedule, OnRun, values_of
from service.outputs.options import Explain, Export, Predict, Report, Sql, TryRules
from service.settings import DEFAULT_DATABASE
from service.system import modes, passwords, scratch, sidecars, stopping
from service.verbs import VERBS, methods, runs, schedules, tables, tokens
from service.verbs.base import Verb
from service.verbs.jobs import ListJobs, OneJob
lazy from miner.results import Progress
lazy from service import embedded
lazy from service.remote import Server

_LOG = logging.getLogger("roughmine")
_VERBS = {name.replace(" ", "_").replace("-", "_"): verb for name, verb in VERBS.items()}
# The options that messages repeat and the store keeps, and in which a URL is never right.
_NAMES = ("out", "table", "into", "name", "run", "source_table", "score_into", "since")
# The options that name a file here, and hold its text from here on.
_RULE_FILES = ("rules", "fixed_rules")


class Record(Displayed, dict[str, Any]):
    """A verb's JSON object."""


class Rows(Displayed, list[dict[str, Any]]):
    """A verb's JSON list."""


class _Method[**Keywords](Protocol):
    def __call__(
        self, first: Any = ..., second: Any = ..., /, *args: Keywords.args, **kwargs: Keywords.kwargs
    ) -> Any: ...


def _method[**Keywords](name: str, request: Callable[Keywords, Options]) -> _Method[Keywords]:
    """A verb as a method. Editors take its keywords from `request`, and `help` from the same fields."""
    verb = _VERBS[name]
    assert request is verb.request
    positional = [declared.name for declared in verb.options if declared.metadata.get("positional")]
    # A verb without arguments takes its one most telling option by position, as in rules(3).
    positional = positional or [declared.name for declared in verb.options][:1]

    def method(self: Client, /, *arguments: Any, **keywords: Any) -> Any:
        if len(arguments) > len(positional):
            raise TypeError(f"{name}() takes at most {len(positional)} arguments by position.")
        value = self.call(verb, dict(zip(positional, arguments, strict=False), **keywords))
        value = value[verb.json_key] if verb.json_key else value
        return Record(value) if isinstance(value, dict) else Rows(value)

    parameters = signature(request).parameters
    named = {declared.name: parameters[declared.name] for declared in verb.options}
    first = [named.pop(each).replace(kind=Parameter.POSITIONAL_OR_KEYWORD) for each in positional]
    vars(method)["__signature__"] = Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *first, *named.values()])
    listed = (f"    {declared.name}: {declared.metadata['help']}" for declared in verb.options)
    method.__name__, method.__doc__ = name, "\n".join((verb.help, "", *listed))
    return cast(_Method[Keywords], method)


class Client:
    """Has a method for each command, such as `mine`, `sql` and `schedule_add`, with its options as keywords.

    Given a file, each call locks and opens it, and closes it again, unless a server owns it: then that server does the
    work. For a URL, the token is `token`, else ROUGHMINE_TOKEN, else that of the database `near` if served there.
    `notify` gets each notice as a sentence, and `progress` a stage's name and the share that is done.
    """

    mine = _method("mine", methods.Mine)
    import_rules = _method("import_rules", methods.ImportRules)
    try_rules = _method("try_rules", TryRules)
    discretise = _method("discretise", methods.Discretise)
    load = _method("load", tables.Load)
    link = _method("link", tables.Link)
    drop = _method("drop", tables.Drop)
    predict = _method("predict", Predict)
    sql = _method("sql", Sql)
    rules = _method("rules", OnRun)
    diff = _method("diff", runs.Diff)
    promote = _method("promote", runs.Promote)
    rollback = _method("rollback", runs.Rollback)
    prune = _method("prune", runs.Prune)
    snapshot = _method("snapshot", runs.Snapshot)
    publish = _method("publish", runs.Publish)
    export = _method("export", Export)
    explain = _method("explain", Explain)
    report = _method("report", Report)
    jobs = _method("jobs", ListJobs)
    wait = _method("wait", OneJob)
    cancel = _method("cancel", OneJob)
    reducts = _method("reducts", methods.Reducts)
    approximate = _method("approximate", methods.Approximate)
    bireducts = _method("bireducts", methods.Bireducts)
    check = _method("check", methods.Check)
    evaluate = _method("evaluate", methods.Evaluate)
    costs = _method("costs", methods.Costs)
    fuzzy = _method("fuzzy", methods.Fuzzy)
    audit = _method("audit", methods.Audit)
    stability = _method("stability", methods.Stability)
    token_add = _method("token_add", tokens.AddToken)
    token_list = _method("token_list", Options)
    token_remove = _method("token_remove", tokens.OneToken)
    schedule_list = _method("schedule_list", Options)
    schedule_run = _method("schedule_run", schedules.RunNow)
    schedule_pause = _method("schedule_pause", OneSchedule)
    schedule_resume = _method("schedule_resume", OneSchedule)
    schedule_remove = _method("schedule_remove", OneSchedule)
    schedule_add = _method("schedule_add", methods.ScheduleMine)
    schedule_discretise = _method("schedule_discretise", methods.ScheduleDiscretise)
    schedule_reducts = _method("schedule_reducts", methods.ScheduleReducts)
    schedule_approximate = _method("schedule_approximate", methods.ScheduleApproximate)
    schedule_bireducts = _method("schedule_bireducts", methods.ScheduleBireducts)
    schedule_check = _method("schedule_check", methods.ScheduleCheck)
    schedule_evaluate = _method("schedule_evaluate", methods.ScheduleEvaluate)
    schedule_costs = _method("schedule_costs", methods.ScheduleCosts)
    schedule_fuzzy = _method("schedule_fuzzy", methods.ScheduleFuzzy)
    schedule_audit = _method("schedule_audit", methods.ScheduleAudit)
    schedule_stability = _method("schedule_stability", methods.ScheduleStability)

    def __init__(
        self,
        place: str | os.PathLike[str],
        *,
        token: str | None = None,
        near: str | os.PathLike[str] | None = None,
        notify: Callable[[str], None] = _LOG.warning,
        progress: Progress = lambda stage, share: None,
    ) -> None:
        self.url = place if isinstance(place, str) and "://" in place else None
        path = (near or os.environ.get("ROUGHMINE_DB") or DEFAULT_DATABASE) if self.url else place
        passwords.refuse(path, "--db")
        self.path = Path(path).expanduser().resolve()
        self.notify = notify
        self.progress = progress
        self._token = token

    # A type checker would take any name for a verb.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise AttributeError(f"The client has no verb {name!r}. The nearest is {nearest(name, _VERBS)!r}.")

    def call(self, verb: Verb, given: dict[str, Any]) -> Any:
        """A verb's whole value. Its files are read and written here, wherever the database is."""
        for name in _NAMES:
            passwords.refuse_as_name(given.get(name), f"--{name.replace('_', '-')}")
        scratch.clear_abandoned()
        with stopping.by_ctrl_c() as stop:
            value = self._call(verb, given)
        if stop.is_asked:
            self.notify(stopping.TOO_LATE)
        return value

    def _call(self, verb: Verb, given: dict[str, Any]) -> Any:
        external = [f for f in verb.sources if given.get(f) is not None and (f == "file" or is_external(given[f]))]
        given = given | {name: _rules_in(given[name]) for name in _RULE_FILES if given.get(name) is not None}
        # A server has another working folder.
        given = given | {name: absolute(os.fspath(given[name])) for name in verb.places if given.get(name) is not None}
        # Two equal frames may well be two events, unlike a file that is delivered twice.
        if given.get("append") and not isinstance(given.get("file"), str | os.PathLike):
            given = given | {"again": True}
        request = verb.parse(given | dict.fromkeys(external, "a file"))
        call = Call(notify=self.notify, progress=self.progress)
        with ExitStack() as stack:
            names, out = {}, getattr(request, "out", None)
            if out:
                call.out = stack.enter_context(self._draft(Path(out), [given.get(field) for field in verb.sources]))
                names["out"] = Path(out).name
            for field in external:
                if _is_same_file(given[field], self.path):
                    raise InputError(f"{self.path.name} is the database itself. Name one of its tables instead.")
                options = FileOptions(**values_of(request, FileOptions) if field == verb.sources[0] else {})
                call.files[field] = stack.enter_context(as_file(given[field], options))
                names[field] = call.files[field].name
            value = self._perform(verb, replace(request, **names), call)
            if out and call.out:
                stopping.current().settle()
                modes.put_in_place(call.out, Path(out), [*_made_from(call), *([] if self.url else [self.path])])
        return {**value, "out": str(out)} if out else value

    def _perform(self, verb: Verb, request: Options, call: Call) -> Any:
        url = self.url or sidecars.served_at(self.path)
        if not url:
            is_new = self.path.parent.is_dir() and not self.path.exists()
            try:
                with modes.no_wider_than(_made_from(call) if is_new else [], self.path.parent):
                    return embedded.perform(self.path, verb, request, call)
            except sidecars.ServedError as served:
                url = served.url
        return self._server(url).perform(verb, request, call)

    def _server(self, url: str) -> Server:
        return Server.find(url, self.path, self._token)

    @contextmanager
    def _draft(self, out: Path, sources: list[Any]) -> Iterator[Path]:
        """A file to write, in a private folder from which it can be renamed to `out`."""
        for other, role in (*((source, "input") for source in sources), (self.path, "database")):
            if _is_same_file(other, out):
                raise InputError(f"--out {out} would overwrite the {role}. Name another file.")
        if out.is_dir() or not out.parent.is_dir():
            raise InputError(f"--out must name a file in a folder that exists, and {out} does not.")
        if Path(f"{out}.wal").exists() or sidecars.served_at(out):
            raise InputError(f"--out {out} is a database in use, or has a log beside it. Name another file.")
        with scratch.folder(out.parent) as folder:
            yield folder / out.name


def _rules_in(file: Any) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"The rules in {file} are not UTF-8 text. Save the file as UTF-8.") from None
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read the file of rules: {getattr(error, 'strerror', None) or error}.") from None


def _made_from(call: Call) -> list[Path]:
    return [path for file in call.files.values() for path in file.made_from]


def _is_same_file(one: Any, other: Path) -> bool:
    try:
        return isinstance(one, str | os.PathLike) and other.samefile(one)
    except OSError, ValueError:
        return False
