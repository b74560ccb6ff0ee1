"""Verbs that show a run to people and to other programs."""

from typing import Any

from service.jobs.call import Call
from service.outputs.options import Explain, Export, Report, TryRules
from service.verbs.base import verb
lazy from service.outputs import explaining, exporting, trying
lazy from service.outputs.report import report as write_report


@verb("export", Export)
def export(call: Call, request: Export) -> Any:
    """Write a run's rules, by default as SQL that predicts."""
    return exporting.export(call, request)


@verb("explain", Explain, sources=("source",))
def explain(call: Call, request: Explain) -> Any:
    """Show the rules that match one row, and the one that decided."""
    return explaining.explain_row(call, request)


@verb("report", Report)
def report(call: Call, request: Report) -> Any:
    """Write a run's report as one HTML file that needs no network."""
    return write_report(call, request)


@verb("try-rules", TryRules)
def try_rules(call: Call, request: TryRules) -> Any:
    """Show what written rules would do on a run's rows, and store nothing."""
    return trying.try_rules(call, request)
