"""What the rules of a number or a time print, and their scores."""

from collections.abc import Sequence

from miner.model.predictors.scorecard import DOUBLING
from miner.values import amount
from service.cli.page import Page
from service.cli.risk_screen import Column, show_places, so_far, terms, whole
from service.outputs.numeric_wording import answer, beyond, event_of, mean_of, overall
from service.outputs.wording import Value, count, point_bands

_MOST_FOLDS = 10


def show_rules(page: Page, run: Value, title: str) -> None:
    page.paragraph(f"{title}, {overall(run)}", "bold")
    _RULES[run["target_kind"]](page, run)


def _of_number(page: Page, run: Value) -> None:
    target, start, shown = run["target"], amount(float(run["default_decision"])), mean_of(run)
    if not run["rules"]:
        page.heading(f"No rule decides, so every row gets {target} = {start}")
    elif run["segments"]:
        page.heading(f"Segments, highest first, with their mean {target}")
        columns = [("rows", "rows", whole), ("mean", "value", shown), ("spread", "spread", shown), so_far("")[0]]
        _segments(page, run, columns, "The spread is the standard deviation within the segment.")
    else:
        page.heading(f"To predict {target}, add the amount of every rule that matches")
        rows = terms(run, target, lambda rule: "+" * (rule["value"] >= 0) + amount(rule["value"]))
        page.wrapped_table("", ("amount", "rows"), [("", ["START"], [start, whole(run["n_rows"])]), *rows])


def _of_time(page: Page, run: Value) -> None:
    own: list[Column] = [("rows", "rows", whole), ("events", "support", whole), ("hazard", "value", "{:.2f}".format)]
    if not run["rules"]:
        page.heading("No rule decides, so every row gets the same hazard")
    elif run["segments"]:
        page.heading(f"Segments, soonest first, with their hazard of {event_of(run)}")
        own.append(("median", "median", lambda time: "-" if time is None else amount(time)))
        legend = (
            "Hazard: how many times as fast the event comes as for a typical row. "
            f"Median: the {run['target']} by which half have had it, where so many did. mining.curves has each curve."
        )
        _segments(page, run, own + so_far("events"), legend)
    else:
        page.heading(f"Add the points of every rule that matches. Each {DOUBLING} double the hazard of {event_of(run)}")
        page.wrapped_table("", ("points", "rows"), terms(run, "points", lambda rule: f"+{rule['weight']}"))
        page.heading("From points to the hazard, as a multiple of a typical row's")
        show_places(page, point_bands(run["points"]), own + so_far("events"))


_RULES = {"number": _of_number, "time": _of_time}


def _segments(page: Page, run: Value, columns: Sequence[Column], legend: str) -> None:
    show_places(page, run["segments"], columns)
    page.line()
    page.paragraph(f"A row belongs to the first segment that it matches. {legend}", "dim", indent=2)


def show_estimate(page: Page, run: Value) -> None:
    estimate = run["estimate"]
    page.heading(answer(estimate, run["target"]))
    page.paragraph(f"{beyond(estimate)} Estimated by {estimate['method']}.", indent=2)


def show_evaluation(scores: Value) -> None:
    page = Page()
    folds = ", ".join("unknown" if each is None else f"{each:.3f}" for each in scores["fold_scores"])
    page.paragraph(answer(scores, scores["target"]), "bold")
    for sentence in (
        beyond(scores),
        f"{count(scores['rows'], 'row')} were tested, by {scores['method']}"
        + (f": {folds}." if 1 < scores["folds"] <= _MOST_FOLDS else "."),
        f"On average, {scores['rules']:.1f} rules with {scores['conditions']:.1f} conditions.",
    ):
        page.paragraph(sentence, indent=2)
