"""Segments and scorecards as tables."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from miner.model.predictors.base import percent
from miner.model.predictors.scorecard import DOUBLING
from service.cli.page import Page
from service.outputs.wording import Value, point_bands

Column = tuple[str, str, Callable[[Any], str]]
"""A heading, the key of a place's figure, and what shows that."""

whole = "{:,}".format
_LONGEST_NAME = 8


def show_segments(page: Page, run: Value) -> None:
    segments, outcome = run["segments"], f"{run['target']} = {run['positive']}"
    page.heading(f"Segments, riskiest first, with their rate of {outcome}")
    show_places(page, segments, _columns(run))
    page.line()
    page.paragraph(
        "A row belongs to the first segment that it matches. The rate is what to expect of new rows, so it allows for "
        "luck in these counts. Lift: the rate over the average. So far: this segment and those "
        f"above it, as a share of all rows, and of all with {outcome}.",
        "dim",
        indent=2,
    )


def show_scorecard(page: Page, run: Value) -> None:
    outcome = f"{run['target']} = {run['positive']}"
    page.heading(f"Add the points of every rule that matches. Each {DOUBLING} double the odds of {outcome}")
    page.wrapped_table("", ("points", "rows"), terms(run, f"{run['target']} =", lambda rule: f"+{rule['weight']}"))
    page.heading("From points to probability")
    show_places(page, point_bands(run["points"]), _columns(run))


def show_places(page: Page, places: Sequence[Value], columns: Sequence[Column]) -> None:
    """Segments, or bands of points."""
    rows = []
    for place in places:
        label, text = (f"{place['rule_id']}.", f"IF {place['text']}") if place.get("rule_id") else ("", place["text"])
        rows.append((label, _clauses(text), [shown(place[key]) for _, key, shown in columns]))
    page.wrapped_table("points" * ("points" in places[0]), [title for title, *_ in columns], rows, _marks(places))


def terms(run: Value, then: str, size: Callable[[Value], str]) -> list[tuple[str, list[str], list[str]]]:
    """A scorecard's lines. Each rule's text ends in THEN, `then` and what it adds."""
    premises = (_clauses(rule["text"].rpartition(f" THEN {then} ")[0]) for rule in run["rules"])
    return [
        (f"{r['rule_id']}.", p, [size(r), whole(r["strength"])]) for r, p in zip(run["rules"], premises, strict=True)
    ]


def _clauses(text: str) -> list[str]:
    return re.split(r" (?=AND )", text)


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.{int(share < 0.0995)}%}"


def so_far(cases: str) -> list[Column]:
    return [("so far: rows", "running_share", _share), (f"of {cases}", "running_recall", _share)]


def _columns(run: Value) -> list[Column]:
    name = run["positive"] if len(run["positive"]) <= _LONGEST_NAME and run["positive"].isalpha() else "cases"
    lift: Column = "lift", "lift", lambda lift: "" if lift is None else f"{lift:.1f}"
    return [("rows", "rows", whole), (name, "support", whole), ("rate", "value", percent), lift, *so_far(name)]


def _marks(places: Sequence[Value]) -> dict[int, str]:
    """A line under the last place of each stretch that is flagged, or not. Only written rules make more than one."""
    marks = {
        i: place["flagged"]
        for i, (place, below) in enumerate(pairwise([*places, {"flagged": False}]))
        if place["flagged"] != below["flagged"]
    }
    return {i: "flagged down to here" if is_end else "flagged from here" for i, is_end in marks.items()}
