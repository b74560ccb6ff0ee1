"""What a report says of a number or a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from miner.model.conditions import Condition
from miner.model.prose import phrase, premise
from miner.model.ruleset import RuleSet
from miner.values import amount
from service.outputs.numeric_wording import SCORES, answer, event_of, figure, mean_of
from service.outputs.report import charts
from service.outputs.report.finding import LONGEST_PREMISE, Finding
from service.outputs.report.risk import places
from service.outputs.wording import count
from service.store.transaction import Row

# A chart has no room for the steps of a longer curve.
_MOST_STEPS = 300


def halved(model: RuleSet) -> RuleSet:
    """The rules with two classes to draw columns by: the number's halves, or the rows without and with the event."""
    if event := model.event:
        names = "no event yet", "had the event"
        bins = [Condition(event.name, "text", "=", values=(value,)) for value in (event.censored, event.happened)]
    else:
        names = f"below {amount(model.centre)}", f"{amount(model.centre)} or more"
        bins = [
            Condition.interval(model.target, "double", *ends) for ends in ((None, model.centre), (model.centre, None))
        ]
    return replace(model, classes=names, bins=tuple(bins), positive=1).with_readings(model.readings)


def finding(model: RuleSet, estimate: Row | None) -> Finding:
    if not model.rules:
        return Finding(f"No rule was found that predicts {model.target}.", "", model.predicts.in_words())
    about, top = model.about_target, model.rules[0]
    tested, shown = f"{answer(estimate, model.target)}." if estimate else "", mean_of(about)
    if model.predicts.is_list:
        top = max(model.rules, key=lambda rule: rule.value or 0)
    rule_id, where = model.rules.index(top) + 1, premise(top.conditions)
    is_plain = rule_id == 1 and 0 < len(where) <= LONGEST_PREMISE
    place = f"where {where}" if is_plain else f"{'in segment' if model.predicts.is_list else 'by rule'} {rule_id}"
    if not model.predicts.is_list:
        rows = f"That holds for {count(round(model.figures[0].strength), 'row')}. {tested}"
        if model.event:
            return Finding(f"The hazard of {event_of(about)} rises most {place}:", f"by {top.weight} points.", rows)
        verb = "rises" if top.label else "falls"
        return Finding(f"{model.target} {verb} most {place}:", f"by {amount(abs(top.value or 0))}.", rows)
    own = model.summaries[rule_id]
    detail = f"That segment has {round(own.rows):,} of the {count(round(sum(model.class_rows)), 'row')}. {tested}"
    if not model.event:
        figures = f"{shown(top.value)} on average, against {shown(about['overall']['mean'])} overall."
        return Finding(f"{model.target} is highest {place}:", figures, detail)
    half = "" if own.median is None else f", and half have it by {model.target} {amount(own.median)}"
    return Finding(
        f"{event_of(about)} comes soonest {place}:", f"at {top.value:.1f} times the typical hazard{half}.", detail
    )


def content(model: RuleSet, estimate: Row | None) -> dict[str, Any]:
    about, listed = model.about_target, zip(model.rules_frame().to_dicts(), model.rules, strict=True)
    bands = estimate and model.rules and estimate["calibration"]
    return {
        "finding": finding(model, estimate),
        "estimate": estimate,
        "overall": about["overall"],
        "outcome": event_of(about) if model.event else None,
        "rules": [row | {"clauses": [(c.attribute, phrase(c)) for c in rule.conditions]} for row, rule in listed],
        "places": places(model),
        "curves": _curves(model),
        "calibration": bands and {"bands": bands, "figure": charts.predicted_against_seen(bands, mean_of(about))},
        "score_names": SCORES,
        "score": figure,
        "shown": mean_of(about),
        "amount": amount,
    }


def _curves(model: RuleSet) -> Row | None:
    """Each segment's, or a scorecard's for a few totals."""
    if not (model.baseline and model.rules):
        return None
    lines = list(_lines(model))
    named = list(zip((name for name, *_ in lines), charts.ramp(len(lines)), strict=True))
    return {"legend": named, "figure": charts.survival(lines, model.target)}


def _lines(model: RuleSet) -> Iterator[tuple[str, list[float], list[float]]]:
    predictor = model.predicts
    if predictor.is_list:
        found = [(f"segment {p}" if p else "otherwise", model.curves[p], 1.0) for p in predictor.ranking]
    else:
        assert model.baseline
        totals = [band["points"] for band in places(model)]
        found = [(count(total, "point"), model.baseline, predictor.predictions[total]) for total in totals]
    for name, curve, power in found:
        times = sorted({0, *curve.times[:: len(curve.times) // _MOST_STEPS + 1], curve.until})
        yield name, times, [round(curve.at(time) ** power, 4) for time in times]
