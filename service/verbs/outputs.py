"""Verbs that show a run to people and to other programs."""

from dataclasses import dataclass
from typing import Literal

from miner.options import Options, option
from service import screen
from service.verbs.base import RUN_HELP, Method, Verb


@dataclass(frozen=True, kw_only=True)
class Export(Options):
    run: str | None = option(RUN_HELP, None)
    format: Literal["sql", "json", "csv", "text"] = option("What to print.", "sql")


DECLARED: list[Method | Verb] = [
    Verb(
        name="export",
        help="Print a run's rules, by default as SQL that predicts.",
        request=Export,
        function="service.store.runs:export",
        show=screen.show_export,
    ),
]
