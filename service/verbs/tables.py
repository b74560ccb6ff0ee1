"""Verbs that take rows in, and give rows out."""

from dataclasses import dataclass

from miner.errors import InputError
from miner.options import Options, option
from service import screen
from service.verbs.base import RUN_HELP, SOURCE_HELP, Method, Verb, argument


@dataclass(frozen=True, kw_only=True)
class Load(Options):
    file: str = argument("A CSV, gzip CSV or Parquet file.")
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
    out: str | None = option("A .csv, .csv.gz or .parquet file to write.", None)
    into: str | None = option("A table to create.", None)
    replace: bool = option("Replace the --into table if it exists.", False)

    def __post_init__(self) -> None:
        if bool(self.out) == bool(self.into):
            raise InputError("Say where the predictions go, with either --out FILE or --into TABLE.")


DECLARED: list[Method | Verb] = [
    Verb(
        name="load",
        help="Store a file as a table.",
        request=Load,
        function="service.store.loading:load",
        show=screen.show_load,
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
