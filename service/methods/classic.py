"""Cross-validation, and costs."""

from dataclasses import asdict
from typing import Any

lazy import polars as pl

import miner
from miner.options import EvaluateOptions
from miner.options.costs import CostOptions
from service.methods.base import Method, without
lazy from miner.evaluation import evaluate_rules
lazy from miner.model.ruleset import RuleSet
lazy from miner.results import Evaluation, NumericEvaluation, Progress
lazy from miner.work import Shards

_STORED_SCORES = "folds abstained accuracy decided_accuracy baseline balanced_accuracy auc cost baseline_cost"


def _evaluation_tables(scores: Evaluation | NumericEvaluation) -> dict[str, pl.DataFrame]:
    if isinstance(scores, NumericEvaluation):
        own = {name: getattr(scores, name) for name in ("folds", "r2", "mae", "concordance")}
        return {"evaluations": pl.DataFrame([own | {"n_rows": scores.rows, "abstained": 0}])}
    cells = [
        (actual, predicted, n_rows)
        for actual, row, abstained in zip(scores.classes, scores.confusion, scores.abstentions, strict=True)
        for predicted, n_rows in zip((*scores.classes, None), (*row, abstained), strict=True)
        if n_rows
    ]
    figures = {name: getattr(scores, name) for name in _STORED_SCORES.split()}
    return {
        "evaluations": pl.DataFrame([figures | {"n_rows": scores.rows}]),
        "confusion": pl.DataFrame(cells, {"actual": str, "predicted": str, "n_rows": int}, orient="row"),
    }


def _evaluate(
    shards: Shards, progress: Progress, model: RuleSet | None, **options: Any
) -> Evaluation | NumericEvaluation:
    if model is None:
        return miner.evaluate(shards, progress, **options)
    return evaluate_rules(model, shards, progress, weight=options.get("weight"))


EVALUATE = Method(
    name="evaluate",
    help="Cross-validate, mining afresh in every fold, or score the rules of a --run.",
    function=lambda: _evaluate,
    options=EvaluateOptions,
    summarise=asdict,
    tables=_evaluation_tables,
    streams=True,
    takes_run=True,
)
COSTS = Method(
    name="costs",
    help="Approximate a crisp or fuzzy set of rows at least cost, attribute by attribute.",
    function=lambda: miner.find_costs,
    options=CostOptions,
    summarise=lambda found: without(found, "blocks", "rows") | {"cost": found.cost, "n_rows": found.rows.height},
    tables=lambda found: {"cost_levels": found.levels, "cost_blocks": found.blocks, "cost_rows": found.rows},
)
