"""A rule set as frames, with the columns of the SQL views."""

from functools import cache
from itertools import starmap, zip_longest
from typing import Any

import polars as pl

from miner.model.predicates import predicate
from miner.model.predictors import Predictor, predictor_of
from miner.model.rules import Figures, Rule, Rules, Summary

_SUMMARY_COLUMNS = dict.fromkeys(("mean", "spread", "median"), pl.Float64())
RULE_COLUMNS = pl.Schema(
    {
        "run_id": pl.Int64(),
        "rule_id": pl.Int64(),
        "rank": pl.Int64(),
        "decides": pl.Boolean(),
        "decision": pl.String(),
        "text": pl.String(),
        "predicate": pl.String(),
        "length": pl.Int64(),
        "strength": pl.Int64(),
        "support": pl.Int64(),
        "accuracy": pl.Float64(),
        "coverage": pl.Float64(),
        "lift": pl.Float64(),
        "p_value": pl.Float64(),
        "weight": pl.Int64(),
        "kind": pl.String(),
        "rule_key": pl.String(),
        "origin": pl.String(),
        "value": pl.Float64(),
        **_SUMMARY_COLUMNS,
    }
)
CONDITION_COLUMNS = pl.Schema(
    {
        "rule_id": pl.Int64(),
        "attribute": pl.String(),
        "operator": pl.String(),
        "lo": pl.Float64(),
        "hi": pl.Float64(),
        "lo_closed": pl.Boolean(),
        "hi_closed": pl.Boolean(),
        "value_set": pl.List(pl.String),
        "text": pl.String(),
    }
)
_PLACE_COLUMNS = {
    "rows": pl.Int64(),
    "support": pl.Int64(),
    "value": pl.Float64(),
    "lift": pl.Float64(),
    "flagged": pl.Boolean(),
    "running_rows": pl.Int64(),
    "running_share": pl.Float64(),
    "running_precision": pl.Float64(),
    "running_recall": pl.Float64(),
    **_SUMMARY_COLUMNS,
}
SEGMENT_COLUMNS = pl.Schema({"rule_id": pl.Int64(), "rank": pl.Int64(), "text": pl.String(), **_PLACE_COLUMNS})
POINT_COLUMNS = pl.Schema({"points": pl.Int64(), **_PLACE_COLUMNS})
CURVE_COLUMNS = pl.Schema({"rule_id": pl.Int64(), "time": pl.Float64(), "survival": pl.Float64()})


def rules_frame(model: Rules) -> pl.DataFrame:
    # Long rule sets share most of their conditions.
    in_sql, predictor = cache(predicate), predictor_of(model)
    rows = [
        (
            None,
            rank,
            rank,
            rule.decides,
            model.outcome_of(rule),
            f"IF {rule.premise} THEN {predictor.then(rule)}",
            " AND ".join(map(in_sql, rule.conditions)) or "TRUE",
            rule.length,
            *_shown(figures, model, rule),
            rule.weight,
            rule.kind,
            rule.key,
            rule.origin,
            rule.value,
            *_summed_up(figures.summary if figures else None),
        )
        for rank, (rule, figures) in enumerate(zip_longest(model.rules, model.figures), 1)
    ]
    return pl.DataFrame(rows, schema=RULE_COLUMNS, orient="row")


def _shown(figures: Figures | None, model: Rules, rule: Rule) -> tuple[float | None, ...]:
    """Strength, support, accuracy, coverage, lift and p-value. What has no rows to rest on is null."""
    if figures is None:
        return (None,) * 6
    strength, support = figures.strength, figures.support
    if figures.summary and model.overall:
        events, coverage = round(support) if model.event else None, _share(support, model.overall.events or 0)
        return round(strength), events, None, coverage, _lift(figures.summary.mean, model.overall), figures.p_value
    own = model.rows_for(rule)
    lift = support * sum(model.class_rows) / (strength * own) if strength and own else None
    return round(strength), round(support), figures.accuracy, support / own if own else None, lift, figures.p_value


def _summed_up(summary: Summary | None) -> tuple[float | None, ...]:
    return tuple(getattr(summary, name, None) for name in _SUMMARY_COLUMNS)


def _lift(value: float | None, overall: Summary) -> float | None:
    """A ratio means nothing for a number that is often below 0."""
    return value / overall.mean if value is not None and value >= 0 and overall.mean and overall.mean > 0 else None


def conditions_frame(model: Rules) -> pl.DataFrame:
    rows = [
        (
            rank,
            c.attribute,
            c.operator,
            None if c.lo is None else c.reading.stored(c.lo),
            None if c.hi is None else c.reading.stored(c.hi),
            None if c.lo is None else c.lo_closed,
            None if c.hi is None else c.hi_closed,
            [c.reading.text_of(value) for value in c.values] or None,
            c.text,
        )
        for rank, rule in enumerate(model.rules, 1)
        for c in rule.conditions
    ]
    return pl.DataFrame(rows, schema=CONDITION_COLUMNS, orient="row")


def segments_frame(predictor: Predictor) -> pl.DataFrame:
    texts = ["OTHERWISE", *(rule.premise for rule in predictor.model.deciding)]
    found = _places(predictor) if predictor.ranks and predictor.is_list else []
    rows = [(place or None, rank, texts[place], *figures) for rank, (place, *figures) in enumerate(found, 1)]
    return pl.DataFrame(rows, schema=SEGMENT_COLUMNS, orient="row")


def points_frame(predictor: Predictor) -> pl.DataFrame:
    rows = _places(predictor) if predictor.ranks and predictor.ranking and not predictor.is_list else []
    return pl.DataFrame(rows, schema=POINT_COLUMNS, orient="row")


def curves_frame(predictor: Predictor) -> pl.DataFrame:
    """A curve starts at time 0, and ends where its segment's rows do."""
    curves, rows = predictor.model.curves, []
    for place in predictor.ranking if curves else ():
        curve = curves[place]
        rows += [(place or None, time, curve.at(time)) for time in sorted({0, *curve.times, curve.until})]
    return pl.DataFrame(rows, schema=CURVE_COLUMNS, orient="row")


def _places(predictor: Predictor) -> list[tuple[Any, ...]]:
    """Each place with its `_PLACE_COLUMNS`, the riskiest first. What has no rows to rest on is null."""
    model, values, labels = predictor.model, predictor.predictions or predictor.values, predictor.labels
    counts = model.places or [(0, 0)] * len(values)
    all_rows, all_support = map(sum, zip(*counts, strict=True))
    found, running_rows, running_support = [], 0.0, 0.0
    for place in predictor.ranking:
        (rows, support), value = counts[place], values[place] or 0
        running_rows, running_support = running_rows + rows, running_support + support
        lift = _lift(value, model.overall) if model.overall else _share(value * all_rows, all_support)
        is_counted = model.target_kind != "number"
        own = round(rows), round(support) if is_counted else None, value, lift, labels[place] == model.positive
        wholes = (running_rows, all_rows), (running_support, running_rows * is_counted), (running_support, all_support)
        summary = _summed_up(model.summaries[place] if model.summaries else None)
        found.append((place, *own, round(running_rows), *starmap(_share, wholes), *summary))
    return found


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
