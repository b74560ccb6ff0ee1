"""The scores of a number or a time on rows that the rules were not mined on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from miner.errors import InputError
from miner.figures.confidence import ERRORS
from miner.figures.deviations import Deviations, deviations
from miner.figures.losses import column_losses, mean_losses
from miner.figures.measurement import count_on, with_figures
from miner.model.rules import Figures
from miner.model.ruleset import RuleSet
from miner.model.uses import uses
from miner.progress import Progress
from miner.results.numeric import NumericEstimate, NumericEvaluation
from miner.results.scores import Loss
from miner.tables.table import DecisionTable
from miner.work import Shards


@dataclass(frozen=True)
class NumericFold:
    kind: str
    found: Deviations
    rules: int
    conditions: int
    losses: dict[str, Loss]

    @property
    def rows(self) -> int:
        return self.found.rows

    @classmethod
    def of(cls, model: RuleSet, test: DecisionTable, *, is_repeated: bool, wants_losses: bool = True) -> NumericFold:
        assert test.outcomes is not None
        # The rows are converted already.
        model, weights = model.with_readings({}), np.ones(test.n_rows) if test.weights is None else test.weights
        found = Deviations.of(model.numbers(test.frame), test.outcomes, weights / test.weight_sums.tested, model.centre)
        found = replace(found, rows=round(weights.sum())) if is_repeated and test.weight_sums.are_whole else found
        return cls(model.target_kind, found, *_size(model), column_losses(model, test) if wants_losses else {})


def _size(model: RuleSet) -> tuple[int, int]:
    return len(model.rules), sum(rule.length for rule in model.rules)


def estimate(model: RuleSet, tested: Sequence[NumericFold], method: str, *, is_unseen: bool = True) -> NumericEstimate:
    scores = Deviations.pooled([fold.found for fold in tested]).scores_by_name()
    losses = mean_losses(uses(model), [fold.losses for fold in tested])
    return NumericEstimate(**scores, target_kind=model.target_kind, method=method, is_unseen=is_unseen, losses=losses)


def evaluation(tested: Sequence[NumericFold], target: str, method: str, notices: tuple[str, ...]) -> NumericEvaluation:
    own = (fold.found.r2 or fold.found.concordance for fold in tested)
    return NumericEvaluation(
        **Deviations.pooled([fold.found for fold in tested]).scores_by_name(),
        target=target,
        target_kind=tested[0].kind,
        method=method,
        folds=len(tested),
        fold_scores=tuple(each.value if each else None for each in own),
        rules=fmean(fold.rules for fold in tested),
        conditions=fmean(fold.conditions for fold in tested),
        notices=notices,
    )


def of_rules(model: RuleSet, shards: Shards, weight: str | None, progress: Progress) -> NumericEvaluation:
    """Of finished rules, in no folds."""
    found = deviations(model, shards, weight, progress)
    if not found.rows:
        raise InputError(f"No row has a value in column {model.target!r}, so there is nothing to score.")
    measured = with_figures(model, count_on(model, shards, weight=weight))
    listed = measured.rules_frame().select("rule_id", "rule_key", "text", "strength").to_dicts()
    by_rule = (
        rule | means(now, before) for rule, now, before in zip(listed, measured.figures, model.figures, strict=True)
    )
    scores = evaluation(
        [NumericFold(model.target_kind, found, *_size(model), {})], model.target, "applying the rules unchanged", ()
    )
    return replace(scores, folds=0, fold_scores=(), by_rule=tuple(by_rule))


def means(figures: Figures | None, mined: Figures | None, prefix: str = "") -> dict[str, Any]:
    """A rule's mean or relative hazard, the ends of its interval, and what it was on the rows that were mined."""
    own, low, high = figures.summary if figures else None, None, None
    if figures and own and own.mean is not None and figures.tested:
        if own.spread is not None:
            reach = ERRORS * own.spread / math.sqrt(figures.tested)
            low, high = own.mean - reach, own.mean + reach
        elif own.events:
            factor = math.exp(min(ERRORS / math.sqrt(own.events * figures.tested / own.rows), 20))
            low, high = own.mean / factor, own.mean * factor
    found = {f"{prefix}mean": own and own.mean, f"{prefix}mean_low": low, f"{prefix}mean_high": high}
    return found | {"mined_mean": mined and mined.summary and mined.summary.mean}
