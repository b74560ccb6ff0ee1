"""Verbs that show a run to people and to other programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from miner.errors import InputError
from miner.options import Options, option
from service import screen
from service.terminal import console, printable
from service.verbs.base import RUN_HELP, Method, Summary, Verb, argument

Format = Literal["sql", "json", "csv", "xlsx", "text", "pmml"]

_SUFFIXES: dict[str, Format] = {
    **{".sql": "sql", ".json": "json", ".csv": "csv", ".xlsx": "xlsx"},
    **{".txt": "text", ".pmml": "pmml", ".xml": "pmml"},
}
_ROLES = {
    "decided": "decided",
    "outranked": "outranked by an earlier rule",
    "votes": "voted",
    "describes": "only describes its class",
}


@dataclass(frozen=True, kw_only=True)
class Export(Options):
    run: str | None = option(RUN_HELP, None)
    format: Format | None = option("Default: what the suffix of --out says, else sql.", None)
    dialect: Literal["duckdb", "postgresql", "sqlite"] = option("The engine that the SQL is for.", "duckdb")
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
        if self.format not in _SUFFIXES.values():
            raise InputError(f"--format must be sql, json, csv, xlsx, text or pmml, not {self.format!r}.")
        if self.format == "xlsx" and not self.out:
            raise InputError("A workbook cannot be printed. Name a file, as in --out rules.xlsx.")
        if self.format != "sql" and self.dialect != "duckdb":
            raise InputError(f"--dialect is for --format sql. Leave it out for {self.format}.")


@dataclass(frozen=True, kw_only=True)
class Explain(Options):
    source: str | None = argument("A stored table or view, or a file. Default: the run's table.", None)
    run: str | None = option(RUN_HELP, None)
    row: int | None = option("The row's number, from 1. With --where, among the rows that satisfy it.", None, minimum=1)
    where: str | None = option("A SQL condition that picks the row.", None)
    value: Sequence[str] = option("COLUMN=VALUE, in place of the row's own. Repeat it for more, or a whole row.", ())

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.row or self.where or self.source or self.value):
            raise InputError("Say which row to explain, with --row N, --where CONDITION or --value COLUMN=VALUE.")


@dataclass(frozen=True, kw_only=True)
class Report(Options):
    run: str | None = option(RUN_HELP, None)
    out: str = option("The HTML file to write.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if PurePath(self.out).suffix.lower() not in (".html", ".htm"):
            raise InputError("A report is a web page, so --out must end in .html. A browser can print it as a PDF.")


def _show_export(exported: Summary) -> None:
    """Exactly the export, except that a terminal gets its control characters spelt out."""
    if "out" in exported:
        screen.Page().line(f"Wrote run {exported['run_id']} as {exported['format']} to {exported['out']}.")
        return
    content = exported["content"]
    print("\n".join(map(printable, content.split("\n"))) if console().is_terminal else content)


def _show_explanation(explained: Summary) -> None:
    page, prediction = screen.Page(), explained["prediction"]
    outcome = (
        "gives no prediction" if prediction is None else f"predicts {explained['target']} = {screen.cell(prediction)}"
    )
    page.paragraph(f"Run {explained['run_id']} {outcome}", "bold")
    page.paragraph(explained["reason"], indent=2)
    if values := explained["values"]:
        page.line()
        page.table(("column", "value"), ((name, screen.cell(value)) for name, value in values.items()), (False, False))
    if totals := explained["totals"]:
        page.line()
        page.table(("class", "total"), ((name, f"{total:,}") for name, total in totals.items()), (False, True))
    page.heading("Rules that match" if explained["matches"] else "No rule matches")
    for rule in explained["matches"][: screen.MAX_RULES]:
        weight = "" if rule["weight"] is None else f", weight {rule['weight']}"
        screen.rule_text(page, rule)
        figures = f"strength {rule['strength']:,}, accuracy {rule['accuracy']:.1%}{weight}"
        page.clauses(" " * 5, [f"{_ROLES[rule['role']]}:", figures], "bold" if rule["role"] == "decided" else None)
    if more := explained["matches"][screen.MAX_RULES :]:
        page.paragraph(f"... and {len(more):,} more. --json lists them all.", indent=2)
    if explained["near_misses"]:
        page.heading("Rules for another outcome that miss by one condition")
    for rule in explained["near_misses"]:
        screen.rule_text(page, rule)
        page.clauses(" " * 5, ["fails:", rule["fails"]])


DECLARED: list[Method | Verb] = [
    Verb(
        name="export",
        help="Write a run's rules, by default as SQL that predicts.",
        request=Export,
        function="service.exports:export",
        show=_show_export,
    ),
    Verb(
        name="explain",
        help="Show the rules that match one row, and the one that decided.",
        request=Explain,
        function="service.explaining:explain_row",
        show=_show_explanation,
        sources=("source",),
    ),
    Verb(
        name="report",
        help="Write a run's report as one HTML file that needs no network.",
        request=Report,
        function="service.report:report",
        show=lambda done: screen.Page().line(f"Wrote the report of run {done['run_id']} to {done['out']}."),
    ),
]
