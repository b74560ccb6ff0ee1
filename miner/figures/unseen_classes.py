"""The scores of classes on rows that the rules were not mined on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from miner import tuning
from miner.errors import InputError
from miner.figures import shares
from miner.figures.losses import column_losses, mean_losses
from miner.figures.measurement import Counts, count_on, with_figures
from miner.figures.ranking import Ranked, auc, calibration
from miner.figures.tally import MOST_PROBABILITIES, by_score, tally
from miner.kernels import Array
from miner.model.rules import ABSTAIN
from miner.model.ruleset import RuleSet
from miner.model.uses import uses
from miner.progress import Progress
from miner.results.scores import Estimate, Evaluation, Loss, RulesEvaluation, Scores
from miner.rules.costs import Costs
from miner.tables.decision import Decision
from miner.tables.table import DecisionTable
from miner.values import to_text
from miner.work import Shards

_UNKNOWN = "(unknown to the rules)"


@dataclass(frozen=True)
class Fold:
    """`rows` were tested. The other counts are in the rows of the table that they stand for.

    `outcomes` is [actual, predicted], with a last column for abstentions. `ranked` has the average precision and
    then the gains, if there are rows of a positive class. `scores` is as in a `Tally`.
    """

    rows: int
    outcomes: Array
    auc: float | None
    ranked: Array | None
    scores: tuple[Array, ...]
    rules: int
    conditions: int
    matched: float = 0.0
    matched_right: float = 0.0
    losses: dict[str, Loss] = field(default_factory=dict)

    @classmethod
    def of(cls, model: RuleSet, test: DecisionTable, *, is_repeated: bool, wants_losses: bool = True) -> Fold:
        # The rows are converted already.
        model, n_classes = model.with_readings({}), len(model.classes)
        # Among thousands of columns, it would take longer to look them over than to apply the rules.
        frame = test.frame.select(pl.selectors.by_name(model.target, *model.attributes))
        labels, (predicted, rule_ids) = test.labels, model.decide(frame)
        weights = np.ones(test.n_rows) if test.row_weights is None else test.row_weights
        cells = labels.astype(np.int64) * (n_classes + 1) + np.where(predicted == ABSTAIN, n_classes, predicted)
        ranked = slice(None, None, test.n_rows * n_classes // MOST_PROBABILITIES + 1)
        probabilities, is_positive, positive = model.probabilities(frame[ranked]), labels == model.positive, None
        if is_positive[ranked].any():
            positive = Ranked.of(is_positive[ranked], probabilities[:, model.positive], weights[ranked])
        counted = weights[ranked], (weights * is_positive)[ranked]
        return cls(
            rows=int(test.rows_held().sum()) if is_repeated or not test.weight_sums.are_whole else test.n_rows,
            outcomes=np.bincount(cells, weights, n_classes * (n_classes + 1)).reshape(n_classes, -1),
            auc=auc(labels[ranked], probabilities, weights[ranked]),
            ranked=positive and np.array([positive.average_precision(), *positive.gains()]),
            scores=() if model.positive is None else (by_score(probabilities[:, model.positive], *counted),),
            matched=float(weights[rule_ids > 0].sum()),
            matched_right=float(weights[(predicted == labels) & (rule_ids > 0)].sum()),
            rules=len(model.deciding),
            conditions=sum(rule.length for rule in model.deciding),
            losses=column_losses(model, test) if wants_losses else {},
        )


def _pooled(tested: list[Fold], classes: Sequence[Any], label: int | None, costs: Costs) -> dict[str, Any]:
    """The fields of `Scores`, over all folds. `label` is the positive class."""
    outcomes = np.sum([fold.outcomes for fold in tested], axis=0)
    actual, right, decided = outcomes.sum(axis=1), outcomes.diagonal(), float(outcomes[:, :-1].sum())
    total, answers = float(actual.sum()), [*range(len(actual)), ABSTAIN]
    counts, aucs = np.rint(outcomes).astype(np.int64), [fold.auc for fold in tested if fold.auc is not None]
    scores = Scores(
        accuracy=float(right.sum()) / total,
        baseline=float(actual.max()) / total,
        rows=sum(fold.rows for fold in tested),
        right=int(counts.trace()),
        wrong=int(counts[:, :-1].sum() - counts.trace()),
        abstained=int(counts[:, -1].sum()),
        decided_accuracy=float(right.sum()) / decided if decided else None,
        balanced_accuracy=float((right[actual > 0] / actual[actual > 0]).mean()),
        auc=fmean(aucs) if aucs else None,
        cost=sum(costs.of_answer(outcomes[:, answer], answer) for answer in answers) / total,
        baseline_cost=costs.of_answer(actual, costs.decide(actual)) / total,
        classes=tuple(map(to_text, classes)),
        confusion=tuple(map(tuple, counts[:, :-1].tolist())),
        abstentions=tuple(counts[:, -1].tolist()),
    )
    if label is None:
        return vars(scores)
    flagged, ranked = float(outcomes[:, label].sum()), [fold.ranked for fold in tested if fold.ranked is not None]
    average_precision, *gains = np.mean(ranked, axis=0).tolist() if ranked and aucs else [None]
    return vars(scores) | {
        "positive": scores.classes[label],
        "base_rate": float(actual[label]) / total,
        "average_precision": average_precision,
        "precision": float(right[label]) / flagged if flagged else None,
        "recall": float(right[label] / actual[label]) if actual[label] else None,
        "flagged": flagged / total,
        "gains": tuple(gains) or None,
        "calibration": calibration([fold.scores[0] for fold in tested]),
    }


def estimate(model: RuleSet, tested: list[Fold], method: str, costs: Costs, *, is_unseen: bool = True) -> Estimate:
    scores, matched = _pooled(tested, model.classes, model.positive, costs), sum(fold.matched for fold in tested)
    rule_accuracy = sum(fold.matched_right for fold in tested) / matched if matched and is_unseen else None
    losses = mean_losses(uses(model), [fold.losses for fold in tested])
    return Estimate(**scores, method=method, rule_accuracy=rule_accuracy, is_unseen=is_unseen, losses=losses)


def evaluation(
    tested: list[Fold], decision: Decision, method: str, notices: tuple[str, ...], costs: Costs
) -> Evaluation:
    return Evaluation(
        **_pooled(tested, decision.classes, decision.positive, costs),
        method=method,
        target=decision.name,
        folds=len(tested),
        fold_accuracies=tuple(float(fold.outcomes.trace() / fold.outcomes.sum()) for fold in tested),
        rules=fmean(fold.rules for fold in tested),
        conditions=fmean(fold.conditions for fold in tested),
        notices=notices,
    )


def of_rules(model: RuleSet, shards: Shards, weight: str | None, progress: Progress) -> RulesEvaluation:
    """Of finished rules, in no folds."""
    found = tally(model, shards, weight, progress)
    if not found.rows:
        raise InputError(f"No row has a value in column {model.target!r}, so there is nothing to score.")
    counts, own = count_on(model, shards, weight=weight), shares.of_model(model, found)
    outcomes, classes, notices = found.outcomes[:-1], model.classes, []
    if unknown := found.outcomes[-1].sum():
        outcomes, classes = np.insert(found.outcomes, -1, 0, axis=1), (*classes, _UNKNOWN)
        notices.append(f"{unknown:,.0f} rows have a {model.target} that the rules do not know. They count as wrong.")
    positive = next(iter(found.ranked), None) if model.positive is not None else None
    fold = Fold(
        rows=round(outcomes.sum()) if found.weight_sums.are_whole else found.rows,
        outcomes=outcomes * found.weight_sums.shown,
        auc=own["auc"].value if own["auc"] else None,
        scores=found.scores,
        ranked=positive and np.array([positive.average_precision(), *positive.gains()]),
        rules=len(model.deciding),
        conditions=sum(rule.length for rule in model.deciding),
    )
    listed = with_figures(model, counts).rules_frame().select("rule_id", "rule_key", "text", "strength").to_dicts()
    by_rule = zip(listed, shares.of_rules(model, counts), strict=True)
    return RulesEvaluation(
        **_pooled([fold], classes, model.positive, Costs(np.ones(len(classes)))),
        method="applying the rules unchanged",
        target=model.target,
        folds=0,
        fold_accuracies=(),
        rules=fold.rules,
        conditions=fold.conditions,
        notices=tuple(notices),
        intervals={name: value for name, value in shares.spelt_out(own).items() if name not in own},
        by_rule=tuple(rule | shares.spelt_out(each) for rule, each in by_rule),
    )


def are_unlike(model: RuleSet, counts: Counts, tested: list[Fold]) -> bool:
    """Whether the folds claim what a list cannot do: more accuracy than on its own rows, or answers that it lacks."""
    if model.predicts.ranks or not model.places or counts.accuracy is None:
        return False
    outcomes = np.sum([fold.outcomes for fold in tested], axis=0)
    accuracy, rows = outcomes.trace() / outcomes.sum(), sum(fold.rows for fold in tested)
    lacks = np.delete(outcomes.sum(axis=0), model.predicts.labels).any()
    doubt = tuning.UNLIKE_ERRORS * math.sqrt(accuracy * (1 - accuracy) / rows)
    is_constant = len(set(model.predicts.labels)) == 1
    return bool((lacks and is_constant) or accuracy > counts.accuracy + (0 if lacks else doubt))
