"""What the verbs other than methods print."""

from typing import Any

from miner.values import amount
from service.cli import live_screen, screen
from service.cli.page import Page
from service.cli.terminal import console
from service.outputs.numeric_wording import is_numeric
from service.outputs.wording import Value, count, printable

SHOWN_COLUMNS = 50
_ROLES = {
    "decided": "decided",
    "outranked": "outranked by an earlier rule",
    "votes": "voted",
    "adds": "added its points",
    "describes": "only describes its class",
}
_OF_SCHEDULES = ("name", "kind", "table_name", "cron", "timezone", "paused", "next_due", "last_state", "last_run_id")


def show_load(loaded: Value) -> None:
    page, columns = Page(), loaded["columns"]
    size = f"{count(loaded['rows'], 'row')} and {count(len(columns), 'column')}"
    page.paragraph(f"Table {loaded['table']} has {size}.", "bold")
    if loaded["added"] != loaded["rows"]:
        page.paragraph(f"Added {count(loaded['added'], 'row')}, and replaced {loaded['replaced']:,}.")
    rows = ((column["name"], column["type"], f"{column['missing']:,}") for column in columns[:SHOWN_COLUMNS])
    page.table(("column", "type", "missing"), rows, (False, False, True))
    if len(columns) > SHOWN_COLUMNS:
        page.paragraph(f"... and {len(columns) - SHOWN_COLUMNS:,} more. --json lists them all.", indent=2)


def show_link(linked: Value) -> None:
    page, columns = Page(), linked["columns"]
    size = f"{count(linked['rows'], 'row')} and {count(len(columns), 'column')} in {count(linked['files'], 'file')}"
    page.paragraph(f"Table {linked['table']} has {size}.", "bold")
    page.table(("column", "type"), ((each["name"], each["type"]) for each in columns[:SHOWN_COLUMNS]), (False, False))
    if len(columns) > SHOWN_COLUMNS:
        page.paragraph(f"... and {len(columns) - SHOWN_COLUMNS:,} more. --json lists them all.", indent=2)


def show_publication(published: Value) -> None:
    counts = published["tables"]
    print(f"Published {count(len(counts), 'table')} with {count(sum(counts.values()), 'row')}.")


def show_result(result: list[list[Any]] | Value) -> None:
    if not isinstance(result, list):
        Page().line(f"Wrote {count(result['rows'], 'row')} to {result['out']}.")
        return
    page, (columns, *rows) = Page(), result
    cells = ([screen.cell(text) for text in row] for row in rows)
    page.table([column["name"] for column in columns], cells, [column["is_number"] for column in columns])
    page.line(f"({count(len(rows), 'row')})", "dim")


def _figures(rule: Value) -> str:
    """The rules of a number or a time have no accuracy."""
    accuracy = "" if rule["accuracy"] is None else f", accuracy {rule['accuracy']:.1%}"
    return f"strength {rule['strength']:,}{accuracy}"


def show_diff(diff: Value) -> None:
    changes = [change for change in diff["changes"] if change["change"] != "kept"]
    kept = len(diff["changes"]) - len(changes)
    print(f"From run {diff['previous_run_id']} to run {diff['run_id']}: {len(changes):,} changed, {kept:,} kept.")
    for change in changes[: screen.MAX_RULES]:
        print(f"\n{change['change']:>8}  {printable(change['text'] or change['previous_text'])}")
        if change["text"] and change["previous_text"] not in (None, change["text"]):
            print(f"{'was':>8}  {printable(change['previous_text'])}")
        if change["previous_accuracy"] is not None:
            now = "" if change["new_precision"] is None else f" On the new rows: {change['new_precision']:.1%}."
            print(f"{'':>8}  The earlier rule was {change['previous_accuracy']:.1%} accurate.{now}")
        if change["text"]:
            print(f"{'':>8}  {_figures(change)}")
    if len(changes) > screen.MAX_RULES:
        print(f"\n... and {len(changes) - screen.MAX_RULES:,} more. --json lists them all.")
    live_screen.show_drift(diff)


def show_pruned(pruned: Value) -> None:
    counts = f"{len(pruned['run_ids']):,} runs, {len(pruned['analysis_ids']):,} analyses and {pruned['jobs']:,} jobs"
    print(f"{'Would delete' if pruned['dry_run'] else 'Deleted'} {counts}.")


def show_export(exported: Value) -> None:
    """Exactly the export, except that a terminal gets its control characters spelt out."""
    if "out" in exported:
        Page().line(f"Wrote run {exported['run_id']} as {exported['format']} to {exported['out']}.")
        return
    content = exported["content"]
    print("\n".join(map(printable, content.split("\n"))) if console().is_terminal else content)


def show_explanation(explained: Value) -> None:
    page, prediction = Page(), explained["prediction"]
    outcome = "gives no prediction"
    if explained["target_kind"] == "time":
        outcome = f"predicts a relative hazard of {prediction:.3g}"
    elif prediction is not None:
        shown = amount(prediction) if is_numeric(explained) else screen.cell(prediction)
        outcome = f"predicts {explained['target']} = {shown}"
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
        figures = _figures(rule) + weight
        page.clauses(" " * 5, [f"{_ROLES[rule['role']]}:", figures], "bold" if rule["role"] == "decided" else None)
    if more := explained["matches"][screen.MAX_RULES :]:
        page.paragraph(f"... and {len(more):,} more. --json lists them all.", indent=2)
    if explained["near_misses"]:
        page.heading("Rules that would change this, and miss by one condition")
    for rule in explained["near_misses"]:
        screen.rule_text(page, rule)
        page.clauses(" " * 5, ["fails:", rule["fails"]])


def show_jobs(jobs: list[Value]) -> None:
    def shown(job: Value) -> dict[str, Any]:
        doing = f"{job['stage']} ({job['progress']:.0%})" if job["state"] == "running" else job["stage"]
        return {
            "job": job["job_id"],
            "kind": job["kind"],
            "table": job["table_name"],
            "state": job["state"],
            "attempt": job["attempt"],
            "run": job["run_id"] or "",
            "note": " ".join((job["error"] or doing or "").split()),
        }

    screen.show_rows(list(map(shown, jobs)))


def show_schedules(schedules: list[Value]) -> None:
    screen.show_rows([{name: schedule[name] for name in _OF_SCHEDULES} for schedule in schedules])
