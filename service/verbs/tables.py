"""Verbs that take rows in, and give rows out."""

from dataclasses import dataclass

from miner.errors import InputError
from miner.options import Options, option
from service import screen
from service.verbs.base import RUN_HELP, SOURCE_HELP, Method, Summary, Verb, argument

SHOWN_COLUMNS = 50


@dataclass(frozen=True, kw_only=True)
class Load(Options):
    file: str = argument("A text, Parquet, workbook, JSON or ARFF file, a glob, - for standard input, or a database.")
    table: str | None = option("The table's name. Default: the file's.", None)
    replace: bool = option("Replace the table if it exists.", False)
    append: bool = option("Add the rows to the table if it exists.", False)

    def __post_init__(self) -> None:
        if self.replace and self.append:
            raise InputError("Pass either --replace or --append, not both.")
        if self.table is not None and not self.table.strip():
            raise InputError("--table needs a name.")


@dataclass(frozen=True, kw_only=True)
class Predict(Options):
    source: str = argument(SOURCE_HELP)
    run: str | None = option(RUN_HELP, None)
    out: str | None = option("A .csv, .csv.gz, .tsv, .jsonl or .parquet file to write.", None)
    into: str | None = option("A table to create.", None)
    replace: bool = option("Replace the --into table if it exists.", False)

    def __post_init__(self) -> None:
        if bool(self.out) == bool(self.into):
            raise InputError("Say where the predictions go, with either --out FILE or --into TABLE.")


def show_load(loaded: Summary) -> None:
    page, columns = screen.Page(), loaded["columns"]
    size = f"{screen.count(loaded['rows'], 'row')} and {screen.count(len(columns), 'column')}"
    page.paragraph(f"Table {loaded['table']} has {size}.", "bold")
    rows = ((column["name"], column["type"], f"{column['missing']:,}") for column in columns[:SHOWN_COLUMNS])
    page.table(("column", "type", "missing"), rows, (False, False, True))
    if len(columns) > SHOWN_COLUMNS:
        page.paragraph(f"... and {len(columns) - SHOWN_COLUMNS:,} more. --json lists them all.", indent=2)


DECLARED: list[Method | Verb] = [
    Verb(
        name="load",
        help="Store a file as a table.",
        request=Load,
        function="service.store.loading:load",
        show=show_load,
        writes=True,
        sources=("file",),
    ),
    Verb(
        name="predict",
        help="Write a table's rows with a prediction for each.",
        request=Predict,
        function="service.prediction:predict",
        show=screen.show_prediction,
        writes="into",
        sources=("source",),
    ),
]
