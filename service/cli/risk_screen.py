"""Segments and scorecards, and how they fare on unseen rows."""

import re
from collections.abc import Sequence
from itertools import pairwise

from miner.model.predictors.base import percent
from miner.model.predictors.scorecard import DOUBLING
from service.cli.page import Page
from service.outputs.wording import Value, point_bands

_LONGEST_NAME = 8


def show_segments(page: Page, run: Value) -> None:
    segments, outcome = run["segments"], f"{run['target']} = {run['positive']}"
    page.heading(f"Segments, riskiest first, with their rate of {outcome}")
    rows = [
        (
            f"{segment['rule_id']}." if segment["rule_id"] else "",
            _clauses(f"IF {segment['text']}" if segment["rule_id"] else segment["text"]),
            _figures(segment),
        )
        for segment in segments
    ]
    page.wrapped_table("", _header(run), rows, _marks(segments))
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
    rules = [
        (f"{rule['rule_id']}.", _clauses(rule["text"].rpartition(f" THEN {run['target']} = ")[0]), _points(rule))
        for rule in run["rules"]
    ]
    page.wrapped_table("", ("points", "rows"), rules)
    page.heading("From points to probability")
    bands = point_bands(run["points"])
    rows = [("", [band["text"]], _figures(band)) for band in bands]
    page.wrapped_table("points", _header(run), rows, _marks(bands))


def _points(rule: Value) -> list[str]:
    return [f"+{rule['weight']}", f"{rule['strength']:,}"]


def _clauses(text: str) -> list[str]:
    return re.split(r" (?=AND )", text)


def _header(run: Value) -> list[str]:
    name = run["positive"] if len(run["positive"]) <= _LONGEST_NAME and run["positive"].isalpha() else "cases"
    return ["rows", name, "rate", "lift", "so far: rows", f"of {name}"]


def _figures(place: Value) -> list[str]:
    lift = "" if place["lift"] is None else f"{place['lift']:.1f}"
    running = (place[name] for name in ("running_share", "running_recall"))
    shares = ("" if share is None else f"{share:.{int(share < 0.0995)}%}" for share in running)
    return [f"{place['rows']:,}", f"{place['support']:,}", percent(place["value"]), lift, *shares]


def _marks(places: Sequence[Value]) -> dict[int, str]:
    """A line under the last place of each stretch that is flagged, or not. Only written rules make more than one."""
    marks = {
        i: place["flagged"]
        for i, (place, below) in enumerate(pairwise([*places, {"flagged": False}]))
        if place["flagged"] != below["flagged"]
    }
    return {i: "flagged down to here" if is_end else "flagged from here" for i, is_end in marks.items()}
