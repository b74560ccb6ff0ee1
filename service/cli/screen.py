"""What each command prints for people. Every function takes the value that `--json` would print."""

import json
import re
from collections.abc import Sequence
from typing import Any

from miner.model.predictors.base import percent
from service.cli import numeric_screen, risk_screen
from service.cli.page import Page
from service.outputs.numeric_wording import TITLES, is_numeric
from service.outputs.wording import (
    Value,
    beyond_accuracy,
    count,
    exceptions,
    flagging,
    is_uneven,
    predictor_of,
    ranking,
    riskiest,
)

MAX_RULES = 50
_MAX_COLUMNS = 12
_LEGEND = (
    "Strength: rows that match the rule. Support: those of them in its class. Accuracy: support / strength. "
    "Coverage: support / rows of that class. Lift: accuracy / that class's share of all rows."
)
_UNIONS = " For at least or at most a class, all classes from it on count as the rule's."


def show_mining(run: Value) -> None:
    page = Page()
    _rules(page, run)
    _estimate(page, run)
    _columns(page, run)
    if run.get("is_precise") and run["reducts"][0]:
        _basis(page, run)


def _estimate(page: Page, run: Value) -> None:
    if not (estimate := run["estimate"]):
        page.heading(f"{'Error' if is_numeric(run) else 'Accuracy'} on unseen rows: unknown")
        page.paragraph("The table is too small to leave rows out for a test.", indent=2)
        return
    if is_numeric(run):
        return numeric_screen.show_estimate(page, run)
    method, accuracy = f"Estimated by {estimate['method']}.", f"{estimate['accuracy']:.1%}"
    baseline = f"The baseline, always answering the majority class, scores {estimate['baseline']:.1%}."
    if predictor_of(run).ranks and run["rules"] and estimate["gains"]:
        page.heading(riskiest(estimate, run["target"]))
        page.paragraph(f"{ranking(estimate)} {method}", indent=2)
        if any(place["flagged"] for place in run["segments"] or run["points"]):
            page.paragraph(f"{flagging(estimate)} The accuracy is {accuracy}. {baseline}", indent=2)
    else:
        page.heading(f"Accuracy on {'unseen' if estimate.get('is_unseen', True) else 'the mined'} rows: {accuracy}")
        page.paragraph(f"{baseline} {method}", indent=2)
        if run["rules"] and is_uneven(estimate):
            page.paragraph(f"{ranking(estimate)} {flagging(estimate)}", indent=2)
    page.paragraph(beyond_accuracy(estimate), indent=2)


def show_run(run: Value) -> None:
    page = Page()
    _rules(page, run)
    if not run["rules"]:
        for notice in run["notices"]:
            page.paragraph(notice, indent=2)


def _rules(page: Page, run: Value) -> None:
    rules, abstains = run["rules"], run["default_decision"] is None
    default = "no prediction" if abstains else f"{run['target']} = {run['default_decision']}"
    found = count(len(rules), "rule") if rules else "no rules"
    subject = "Tried beside run" if run.get("command") == "try-rules" else "Run"
    title = f"{subject} {run['run_id']} ({run['name']}): {found} from {count(run['n_rows'], 'row')}"
    predictor = predictor_of(run)
    if is_numeric(run):
        return numeric_screen.show_rules(page, run, title)
    if predictor.ranks:
        places = run["segments"] or run["points"]
        rate = percent(places[-1]["running_precision"] or 0)
        page.paragraph(f"{title}, of which {rate} have {run['target']} = {run['positive']}", "bold")
        if rules:
            return (risk_screen.show_segments if predictor.is_list else risk_screen.show_scorecard)(page, run)
    else:
        page.paragraph(title, "bold")
    deciding, excepting = [rule for rule in rules if rule["decides"]], exceptions(run, rules)
    if not deciding:
        page.heading(f"No rule decides, so every row {'gets' if abstains else 'is predicted'} {default}")
    elif not predictor.is_list:
        page.heading("Every rule that matches votes with its weight")
    else:
        page.heading("The first rule that matches decides")
    if excepting:
        meaning = "An exception gives the same answer as OTHERWISE, early, to keep its rows from the rules below it."
        page.paragraph(meaning, "dim", indent=2)
    _list_rules(page, deciding, excepting, run.get("places") or ())
    if deciding:
        page.line()
        page.clauses(" " * 5, ["OTHERWISE", default], "cyan")
    if describing := [rule for rule in rules if not rule["decides"]]:
        page.heading("These rules describe a class, and take no part in prediction")
        _list_rules(page, describing, excepting)
    if rules:
        page.line()
        has_unions = any(rule.get("kind") in ("at least", "at most") for rule in rules)
        page.paragraph(_LEGEND + _UNIONS * has_unions, "dim", indent=2)


def rule_text(page: Page, rule: Value, label: str | None = None) -> None:
    page.clauses(label or f"{rule['rule_id']:>3}. ", re.split(r" (?=AND |THEN )", rule["text"]), "cyan")


def _list_rules(
    page: Page, rules: Sequence[Value], excepting: set[int], places: Sequence[Sequence[float]] = ()
) -> None:
    for rule in rules[:MAX_RULES]:
        kind = "exception" if rule["rule_id"] in excepting else rule.get("kind")
        if not rule["strength"] or rule["lift"] is None:
            page.line()
            rule_text(page, rule)
            page.clauses(" " * 5, ["No row of its class matches it."])
            continue
        figures = [
            *([f"{kind}:"] if kind else []),
            f"strength {rule['strength']:,},",
            f"support {rule['support']:,},",
            f"accuracy {rule['accuracy']:.1%},",
            f"coverage {rule['coverage']:.1%},",
            f"lift {rule['lift']:.1f}" + ("" if rule["weight"] is None else f", weight {rule['weight']}"),
        ]
        page.line()
        rule_text(page, rule)
        page.clauses(" " * 5, figures)
        if places and round((place := places[rule["rule_id"]])[0]) != rule["strength"]:
            right = f", and {place[1] / place[0]:.1%} of them rightly" if place[0] else ""
            page.paragraph(f"In its place it decides {count(round(place[0]), 'row')}{right}.", indent=5)
    if len(rules) > MAX_RULES:
        page.line()
        more = f"... and {len(rules) - MAX_RULES:,} more. `roughmine export --format text` lists them all."
        page.paragraph(more, indent=2)


def _columns(page: Page, run: Value) -> None:
    if not (columns := run.get("columns")):
        return
    page.heading(f"The rules use {count(len(columns), 'column')}")
    score = predictor_of(run).score
    key, form = f"{score}_lost", "{:z.1%}" if score == "accuracy" else "{:z.3f}"
    rows = (
        (column["attribute"], f"{column['rules']:,}", "-" if column[key] is None else form.format(column[key]))
        for column in columns[:_MAX_COLUMNS]
    )
    page.table(("column", "rules", f"{TITLES[score]} lost without it"), rows, (False, True, True))
    if len(columns) > _MAX_COLUMNS:
        page.paragraph(f"... and {len(columns) - _MAX_COLUMNS:,} more, in mining.attributes.", indent=2)
    if estimate := run["estimate"]:
        tested = "unseen rows" if estimate["is_unseen"] else "these rows"
        page.paragraph(f"Each loss is counted on {tested}, with that column's values shuffled.", "dim", indent=2)


def _basis(page: Page, run: Value) -> None:
    """The reducts of a run whose rules were drawn from them alone."""
    found = [reduct for reduct in run["searches"] if reduct["kind"] != "superreduct"]
    page.heading(f"{count(len(found), 'reduct')} at beta = {run['beta']:g}, which the search for rules drew on")
    for reduct in found:
        page.paragraph(f"{', '.join(reduct['attributes'])} (gamma {reduct['gamma']:.3f})", indent=2)


def show_rows(rows: Sequence[Value]) -> None:
    page = Page()
    if rows:
        numeric = [all(type(row[name]) in (int, float, type(None)) for row in rows) for name in rows[0]]
        page.table(list(rows[0]), ([cell(value) for value in row.values()] for row in rows), numeric)
    page.line(f"({count(len(rows), 'row')})", "dim")


def cell(value: Any) -> str:
    if value is None:
        return "NULL"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def show_prediction(done: Value) -> None:
    place = done["out"] or f"table {done['into']}"
    Page().line(f"Wrote {count(done['rows'], 'row')} to {place}, predicted by run {done['run_id']}.")
