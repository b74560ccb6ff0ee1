"""The `roughmine` command. Each command calls one verb of the client, and prints what it returns."""

import json
import sys
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer import Argument, Option

import service
from miner.errors import InputError
from service import demo, exports, screen, terminal
from service.methods import METHODS, Method
from service.parameters import keywords, parameters

if TYPE_CHECKING:
    from service.client import Client

Verb = TypeVar("Verb", bound=Callable[..., Any])

SCREEN_ROWS = 100

_DB_HELP = f"The DuckDB file. Default: ROUGHMINE_DB, else {service.DEFAULT_DATABASE}."
Db = Annotated[str | None, Option("--db", metavar="FILE", help=_DB_HELP)]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Source = Annotated[str, Argument(metavar="SOURCE", help="A CSV or Parquet file, or a stored table or view.")]
Run = Annotated[str | None, Option(help="A run's id, or a name for the newest run of that name.")]
Name = Annotated[str | None, Option(help="The run's name. Default: TABLE.TARGET.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether a text file's first row names its columns.", show_default=False),
]

app = typer.Typer(
    help="Turn a labelled table into a few IF-THEN rules that you can read, check and run as SQL.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"roughmine {version('roughmine')}")
        raise typer.Exit


@app.callback()
def _shared(
    db: Annotated[str, Option(metavar="FILE", envvar="ROUGHMINE_DB", help="The DuckDB file.")] = (
        service.DEFAULT_DATABASE
    ),
    as_json: Json = False,
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Declares the options that may also stand before a command's name. `command` reads them."""


def _keyword(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def command(name: str, show: Callable[[Any], None], json_key: str | None = None) -> Callable[[Verb], Verb]:
    """Make a command of a function that takes a client, adding `--db`, `--json`, progress and errors.

    `json_key` picks the part of the function's value that `--json` prints.
    """

    def register(verb: Verb) -> Verb:
        own = list(signature(verb).parameters.values())[1:]

        def run(context: typer.Context, db: str | None, as_json: bool, **arguments: Any) -> None:
            shared = context.find_root().params
            as_json = as_json or shared["as_json"]
            if "as_json" in signature(verb).parameters:
                arguments["as_json"] = as_json
            try:
                with terminal.Reporter() as reporter:
                    client = service.connect(db or shared["db"], notify=reporter.notify, progress=reporter.progress)
                    value = verb(client, **arguments)
            except (InputError, OSError) as error:
                terminal.complain(str(error))
                raise typer.Exit(1) from error
            if as_json:
                print(json.dumps(value[json_key] if json_key else value, allow_nan=False))
            else:
                show(value)

        declared = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in own if p.name != "as_json"]
        declared += [
            _keyword("context", typer.Context),
            _keyword("db", Db, None),
            _keyword("as_json", Json, False),
        ]
        _declare(run, declared)
        app.command(name, help=verb.__doc__)(run)
        return verb

    return register


def _declare(function: Any, declared: list[Parameter]) -> None:
    function.__signature__ = Signature(declared)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}


def _add_method(method: Method) -> None:
    def verb(client: "Client", source: str, **given: Any) -> Any:
        return client.run_method(method, source, **keywords(method.options, given))

    naming = [_keyword("name", Name, None)] if method.stores_run else []
    leading = [_keyword("client", "Client"), _keyword("source", Source)]
    _declare(verb, [*leading, *parameters(method.options), *naming, _keyword("header", Header, None)])
    verb.__doc__ = method.help
    command(method.name, method.show)(verb)


for _method in METHODS.values():
    _add_method(_method)


@command("load", screen.show_load)
def load(
    client: "Client",
    file: Annotated[str, Argument(metavar="FILE", help="A CSV, gzip CSV or Parquet file.")],
    table: Annotated[str | None, Option(help="The table's name. Default: the file's.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace the table if it exists.")] = False,
    append: Annotated[bool, Option("--append", help="Add the rows to the table if it exists.")] = False,
    header: Header = None,
) -> Any:
    """Store a file as a table."""
    return client.load(file, table=table, replace=replace, append=append, header=header)


@command("rules", screen.show_run, json_key="rules")
def rules(client: "Client", run: Run = None) -> Any:
    """Show a run's rules, by default the newest run's."""
    return client.run(run)


@command("sql", screen.show_rows)
def sql(
    client: "Client",
    as_json: bool,
    query: Annotated[str, Argument(metavar="QUERY", help="One SELECT statement.")],
    max_rows: Annotated[
        int | None,
        Option(help=f"Most rows to print. Default: {SCREEN_ROWS}, or {service.SQL_MAX_ROWS:,} with --json."),
    ] = None,
    timeout: Annotated[float, Option(help="Most seconds that the query may run.")] = service.SQL_TIMEOUT,
) -> Any:
    """Run read-only SQL on your tables and the `mining` views."""
    if max_rows is None:
        max_rows = service.SQL_MAX_ROWS if as_json else SCREEN_ROWS
    return client.sql(query, max_rows=max_rows, timeout=timeout)


@command("predict", screen.show_prediction)
def predict(
    client: "Client",
    source: Source,
    run: Run = None,
    out: Annotated[str | None, Option(metavar="FILE", help="A .csv, .csv.gz or .parquet file to write.")] = None,
    into: Annotated[str | None, Option(metavar="TABLE", help="A table to create.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace the --into table if it exists.")] = False,
    header: Header = None,
) -> Any:
    """Write a table's rows with a prediction for each."""
    return client.predict(source, run=run, out=out, into=into, replace=replace, header=header)


@command("export", screen.show_export)
def export(
    client: "Client",
    run: Run = None,
    format: Annotated[str, Option(metavar="|".join(exports.FORMATS), help="What to print.")] = "sql",
) -> Any:
    """Print a run's rules, by default as SQL that predicts."""
    return client.export(run=run, format=format)


@command("demo", screen.show_mining)
def run_demo(client: "Client") -> Any:
    """Write a synthetic table of loan applicants here, and mine it."""
    path = Path(demo.FILE_NAME)
    demo.write_loans(path)
    client.notify(f"{path} holds made-up applicants. This runs: roughmine mine {path} --target {demo.TARGET}")
    return client.mine(path, target=demo.TARGET)


def main() -> None:
    # A label that the terminal's encoding lacks must not end in a traceback.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="roughmine")
