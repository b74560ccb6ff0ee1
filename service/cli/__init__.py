"""The `roughmine` command. Each verb's command calls the client, and prints what it returns."""

import atexit
import gc
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Any, NamedTuple

import click

import service
from miner.errors import InputError
from service.cli import demo, terminal
from service.cli.parameters import keywords, parameters
from service.cli.shows import ON_SCREEN, show
from service.cli.topics import by_topic
from service.settings import ServerSettings, UiSettings, WorkerSettings
from service.system import passwords, stopping
from service.verbs import VERBS
from service.verbs.base import Verb
lazy from service.client import Client
lazy from service.jobs.worker import work
lazy from service.server.serve import serve, ui

_DB_HELP = f"The DuckDB file. Default: ROUGHMINE_DB, else {service.DEFAULT_DATABASE}."
_URL_HELP = "A server to use in place of a file. Default: ROUGHMINE_URL. Its token is ROUGHMINE_TOKEN."
# These may stand before a command's name or after it.
_SHARED = [
    click.Option(["--db"], metavar="FILE", help=_DB_HELP),
    click.Option(["--url"], metavar="URL", help=_URL_HELP),
    click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON value."),
]


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of declaration, which has the commonest first."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if (safe := passwords.hidden(error.format_message())) != error.format_message():
                raise click.UsageError(safe, error.ctx) from None
            raise


class _App(_Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for topic, names in by_topic(self.commands).items():
            with formatter.section(topic):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(sys.maxsize)) for name in names])


class _Command(click.Command):
    """Its own parameters are made when it is used, as those of all commands together would hold up each."""

    def __init__(self, name: str, own: Iterable[click.Parameter], **settings: Any) -> None:
        super().__init__(name, params=[*_SHARED], **settings)
        self._own = iter(own)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        self.params[:0] = self._own
        return super().get_params(ctx)


app = _App(
    help="Turn a labelled table into a few IF-THEN rules that you can read, check and run as SQL.", params=[*_SHARED]
)
click.version_option(package_name="roughmine", message="roughmine %(version)s", help="Print the version.")(app)
_GROUPS = {
    "": app,
    "schedule": _Group("schedule", help="Mine a table again at set times."),
    "token": _Group("token", help="Give people their own tokens for a server."),
}


class Shared(NamedTuple):
    """The options of every command."""

    db: Path
    url: str | None
    as_json: bool

    @property
    def database(self) -> Path:
        passwords.refuse(self.db, "--db")
        return self.db.expanduser().resolve()


def _add(name: str, help: str, own: Iterable[click.Parameter], run: Callable[[Shared, dict[str, Any]], None]) -> None:
    def command(db: str | None, url: str | None, as_json: bool, **given: Any) -> None:
        before = click.get_current_context().find_root().params
        db, url = db or before["db"], url or before["url"]
        # What the command line names outranks the environment.
        url = url or (None if db else os.environ.get("ROUGHMINE_URL"))
        path = Path(db or os.environ.get("ROUGHMINE_DB") or service.DEFAULT_DATABASE)
        try:
            run(Shared(path, url, as_json or before["as_json"]), given)
        except (InputError, OSError) as error:
            terminal.complain(str(error))
            raise SystemExit(1) from error
        except KeyboardInterrupt:
            raise SystemExit(130) from None

    group, _, word = name.rpartition(" ")
    _GROUPS[group].add_command(_Command(word, own, callback=command, help=help))


@contextmanager
def _client(shared: Shared) -> Iterator[Client]:
    with terminal.Reporter() as reporter:
        place = shared.url or shared.db
        if shared.url and "://" not in shared.url:
            raise InputError("--url must start with http:// or https://.")
        yield service.connect(place, near=shared.db, notify=reporter.notify, progress=reporter.progress)


def _print(verb: Verb, value: Any, shared: Shared) -> None:
    if shared.as_json:
        print(json.dumps(value[verb.json_key] if verb.json_key else value, allow_nan=False))
    else:
        show(verb, value)


def _add_verb(verb: Verb) -> None:
    def run(shared: Shared, given: dict[str, Any]) -> None:
        options = keywords(given, verb.request)
        for name, default in () if shared.as_json or options.get("out") else ON_SCREEN.get(verb.name, {}).items():
            # A flag that was not given is False.
            if options.get(name, False) is False:
                options[name] = default
        with _client(shared) as client:
            value = client.call(verb, options)
        _print(verb, value, shared)

    _add(verb.name, verb.help, parameters(verb.request, verb.options), run)


def _prepare_to_serve() -> None:
    # DuckDB reads this as it is imported. Memory that its allocator retained would escape `memory_guard`.
    os.environ.setdefault("DUCKDB_JE_MALLOC_CONF", "retain:false")
    # Unlike a command, a server lives long enough to make garbage.
    gc.set_threshold(100_000)


def _serve(shared: Shared, given: dict[str, Any]) -> None:
    _prepare_to_serve()

    serve(shared.database, ServerSettings(**keywords(given, ServerSettings)))


def _ui(shared: Shared, given: dict[str, Any]) -> None:
    if shared.url:
        raise InputError("A server has the workbench already: open its address in a browser. For a file, pass --db.")
    _prepare_to_serve()

    def show(link: str) -> None:
        told = f"The workbench is at this link, which signs you in. Keep it to yourself. Ctrl-C stops it.\n\n  {link}\n"
        print(json.dumps({"url": link}) if shared.as_json else told, flush=True)

    ui(shared.database, UiSettings(**keywords(given, UiSettings)), show)


def _work(shared: Shared, given: dict[str, Any]) -> None:
    work(shared.database, shared.url, WorkerSettings(**keywords(given, WorkerSettings)))


def _demo(shared: Shared, given: dict[str, Any]) -> None:
    path = Path(demo.FILE_NAME)
    with _client(shared) as client:
        demo.write_loans(path)
        demo.write_customers()
        client.notify(f"{demo.CUSTOMERS} and {demo.LATER_CUSTOMERS} hold made-up customers, for the tutorial.")
        client.notify(f"{path} holds made-up applicants. This runs: roughmine mine {path} --target {demo.TARGET}")
        value = client.mine(path, target=demo.TARGET)
    _print(VERBS["mine"], value, shared)


_add("demo", "Write synthetic tables here, and mine the one of loan applicants.", (), _demo)
_add("ui", "Open the workbench in the browser.", parameters(UiSettings), _ui)
for _verb in VERBS.values():
    _add_verb(_verb)
app.add_command(_GROUPS["schedule"])
app.add_command(_GROUPS["token"])
_add("serve", "Own the database, and serve it over HTTP.", parameters(ServerSettings), _serve)
_add("worker", "Run a server's jobs.", parameters(WorkerSettings), _work)


def main() -> None:
    # Importing makes many objects and little garbage. Searching them, as it goes and at exit, is a tenth of a command.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Numba would import SciPy's linear algebra, if it is installed, although no kernel uses it.
    sys.modules["scipy.linalg.cython_blas"] = None  # type: ignore[assignment]
    # A label that the terminal's encoding lacks must not end in a traceback.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    stopping.run_command(lambda: app(prog_name="roughmine"))
