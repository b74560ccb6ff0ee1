"""What a notebook or `print` shows of a run: the few figures that a person reads first."""

from typing import Any

import polars as pl

from miner.model.ruleset import RuleSet
from miner.results.numeric import NumericEstimate
from miner.results.scores import Estimate

_OF_PLACES = {
    "classes": {"cases": "support", "rate": "value", "lift": "lift", "flagged": "flagged"},
    "number": {"mean": "value", "spread": "spread"},
    "time": {"events": "support", "hazard": "value", "median": "median"},
}
_SCORES = {
    "accuracy": ("accuracy", "baseline"),
    "auc": ("auc", "average_precision"),
    "r2": ("r2", "mae"),
    "concordance": ("concordance",),
}


def rule_table(model: RuleSet) -> pl.DataFrame:
    """Segments with what they do in their place, and other rules with what they do alone."""
    if model.predicts.ranks and model.predicts.is_list:
        named = _OF_PLACES[model.target_kind]
        return model.segments_frame().select("rule_id", pl.col("text").alias("segment"), "rows", **named)
    figures = ["strength", *["support", "accuracy", "lift"] * (not model.is_numeric)]
    is_vote = not (model.predicts.ranks or model.predicts.is_list)
    extra = ["weight"] * is_vote + ["decides"] * (len(model.deciding) < len(model.rules))
    points = {"points": "weight"} if model.predicts.ranks and model.target_kind == "classes" else {}
    return model.rules_frame().select("rule_id", pl.col("text").alias("rule"), *extra, *figures, **points)


def main_scores(model: RuleSet, estimate: Estimate | NumericEstimate | None) -> dict[str, Any]:
    """The scores that such rules are judged by, and how they were estimated."""
    if estimate is None:
        return {}
    is_flagging = model.predicts.ranks and getattr(estimate, "flagged", None)
    names = (*_SCORES[model.predicts.score], *(("flagged", "precision", "recall") if is_flagging else ()))
    scores = {name: round(score, 3) for name in names if (score := getattr(estimate, name)) is not None}
    return scores | {"method": estimate.method}
