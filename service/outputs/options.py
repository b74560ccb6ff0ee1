"""What each output is asked. This module imports nothing heavy, so that `--help` is quick."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal

from miner.errors import InputError
from miner.options import Options, option
from service.files.options import FileOptions
from service.options import RUN_HELP, SOURCE_HELP, argument
from service.outputs.exports import FORMATS

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[*FORMATS]

_SUFFIXES = {suffix: name for name, each in FORMATS.items() for suffix in each.suffixes}
_SCORING = " or ".join(name for name, each in FORMATS.items() if each.scores)

SQL_ROWS, SCREEN_ROWS = 1_000_000, 100
_HORIZON_HELP = "For a time to an event: the probability is that of the event by this time."


@dataclass(frozen=True, kw_only=True)
class Predict(FileOptions):
    source: str = argument(SOURCE_HELP)
    run: str | None = option(RUN_HELP, None)
    out: str | None = option("A .csv, .csv.gz, .tsv, .jsonl or .parquet file to write.", None)
    into: str | None = option("A table to create.", None)
    parts: str | None = option("For a linked table: a folder, on a disk or in S3, that workers fill in parallel.", None)
    replace: bool = option("Replace the --into table, or the predictions in the folder of --parts.", False)
    detach: bool = option("With --parts, give the job's id at once, and do not wait.", False)
    horizon: float | None = option(_HORIZON_HELP, None)
    feed_check: bool = option("Stop if a column is missing or unknown far more often than in mining.", True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(map(bool, (self.out, self.into, self.parts))) != 1:
            raise InputError("Say where the predictions go, with either --out FILE or --into TABLE, or --parts FOLDER.")
        if self.detach and not self.parts:
            raise InputError("--detach is for --parts. Pass both, or neither.")

    @property
    def writes(self) -> bool:
        return not self.out


@dataclass(frozen=True, kw_only=True)
class Sql(Options):
    query: str = argument("One SELECT statement, or EXPLAIN of one.")
    out: str | None = option("A .csv, .csv.gz, .tsv, .jsonl or .parquet file to write the rows to.", None)
    max_rows: int | None = option(
        f"The limit on rows. Default: {SQL_ROWS:,}, or {SCREEN_ROWS} on the screen, or all with --out.", None, minimum=1
    )
    timeout: float = option("Stop the query after this many seconds.", 60.0)
    as_text: bool = option("With --json, give the columns, and then each row as a list of DuckDB's own texts.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.timeout < 1e9:
            raise InputError("--timeout must be finite and above 0.")


@dataclass(frozen=True, kw_only=True)
class Export(Options):
    run: str | None = option(RUN_HELP, None)
    format: FormatName | None = option("Default: what the suffix of --out says, else sql.", None)
    dialect: Literal["duckdb", "postgresql", "sqlite"] = option("The engine that the SQL is for.", "duckdb")
    score: bool = option(f"Give the probability in place of the prediction, as {_SCORING}.", False)
    horizon: float | None = option(_HORIZON_HELP, None)
    out: str | None = option("A file to write in place of printing.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format is None:
            suffix = PurePath(self.out).suffix.lower() if self.out else ".sql"
            if suffix not in _SUFFIXES:
                raise InputError(
                    f"The name {PurePath(str(self.out)).name!r} tells no format. Choose one with --format."
                )
            object.__setattr__(self, "format", _SUFFIXES[suffix])
        chosen = FORMATS[str(self.format)]
        if chosen.is_binary and not self.out:
            raise InputError(f"That format cannot be printed. Name a file, as in --out rules{chosen.suffixes[0]}.")
        if self.score and not chosen.scores:
            raise InputError(f"--score is for --format {_SCORING}. Leave it out for {self.format}.")
        if self.horizon is not None and not self.score:
            raise InputError("--horizon is for the probability, so it needs --score.")
        if self.format != "sql" and self.dialect != "duckdb":
            raise InputError(f"--dialect is for --format sql. Leave it out for {self.format}.")


@dataclass(frozen=True, kw_only=True)
class Explain(FileOptions):
    source: str | None = argument("A stored table or view, or a file. Default: the run's table.", None)
    run: str | None = option(RUN_HELP, None)
    row: int | None = option("The row's number, from 1. With --where, among the rows that satisfy it.", None, minimum=1)
    where: str | None = option("A SQL condition that picks the row.", None)
    value: Sequence[str] = option("COLUMN=VALUE, in place of the row's own. Repeat it for more, or a whole row.", ())
    horizon: float | None = option(_HORIZON_HELP, None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.row or self.where or self.source or self.value):
            raise InputError("Say which row to explain, with --row N, --where CONDITION or --value COLUMN=VALUE.")


@dataclass(frozen=True, kw_only=True)
class TryRules(Options):
    rules: str = argument("A text file of rules. Over HTTP, its text.")
    run: str | None = option(f"The run whose rows and outcome to use. {RUN_HELP}", None)


@dataclass(frozen=True, kw_only=True)
class Report(Options):
    run: str | None = option(RUN_HELP, None)
    out: str = option("The HTML file to write.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if PurePath(self.out).suffix.lower() not in (".html", ".htm"):
            raise InputError("A report is a web page, so --out must end in .html. A browser can print it as a PDF.")
