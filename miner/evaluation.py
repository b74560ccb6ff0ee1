"""Scores on unseen rows, by stratified cross-validation that refits cuts, reducts and rules in every fold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from miner import tuning
from miner.calling import taking
from miner.errors import InputError
from miner.figures import shares, unseen
from miner.figures.losses import column_losses, mean_losses
from miner.figures.measurement import Counts, count_on, with_figures
from miner.figures.ranking import Ranked, auc, calibration
from miner.figures.tally import MOST_PROBABILITIES, by_score, tally
from miner.figures.unseen import NumericFold
from miner.fitting import fit
from miner.kernels import Array
from miner.model.rules import ABSTAIN
from miner.model.ruleset import RuleSet
from miner.model.uses import uses
from miner.options import EvaluateOptions, MineOptions
from miner.progress import Progress, between, quiet
from miner.results import Estimate, Evaluation, NumericEstimate, NumericEvaluation
from miner.results.scores import Loss, Scores
from miner.rules.costs import Costs
from miner.tables.folds import Folds, folds_by_column
from miner.tables.pool import read_shards
from miner.tables.sampling import Shuffled, shuffled, vary_widely
from miner.tables.shards import as_shards
from miner.tables.table import DecisionTable, read_table
from miner.values import to_text
from miner.work import Runner, step

_UNLIKE = "counting these rules on the mined rows, since rules that were mined on parts of them came out unlike these"
_MOST_FOLDS = 2000
_UNKNOWN = "(unknown to the rules)"


@dataclass(frozen=True)
class _Trial:
    """A cross-validation of at most `most_rows` rows. A worker gets the frame, and reads the table from it again."""

    frame: pl.DataFrame
    class_weights: Array
    is_sample: bool
    options: MineOptions
    folds: int
    most_rows: int | None
    wants_losses: bool = False

    @classmethod
    def of(
        cls,
        table: DecisionTable,
        order: Shuffled,
        options: MineOptions,
        folds: int,
        most_rows: int | None = None,
        *,
        wants_losses: bool = False,
    ) -> _Trial:
        trial = cls(table.source, table.class_weights, table.is_sample, options, folds, most_rows, wants_losses)
        vars(trial).update(table=table, all_rows=order)
        return trial

    @cached_property
    def table(self) -> DecisionTable:
        table = read_table(self.frame, self.options, any_target=True)
        return replace(table, class_weights=self.class_weights, is_sample=self.is_sample)

    @cached_property
    def all_rows(self) -> Shuffled:
        return shuffled(self.table, self.options.seed)

    @cached_property
    def order(self) -> Shuffled:
        order = self.all_rows
        if self.most_rows is None or len(order.rows) <= self.most_rows:
            return order
        rows = order.rows if order.originals is None else order.rows[order.originals]
        most = min(len(rows), self.most_rows)
        return Shuffled(rows[np.arange(most) * len(rows) // most])

    @cached_property
    def by_column(self) -> Folds | None:
        return folds_by_column(self.table, self.options, self.folds)

    @cached_property
    def repeats(self) -> Array | None:
        """The whole weights of the rows in `order`, if the folds are to share those out as so many rows.

        Where columns vary too much for equal rows to be chance, a weight is no count, and its row stays in one fold.
        """
        table, rows = self.table, self.order.rows
        if (
            table.weights is None
            or not table.weight_sums.are_whole
            or self.order.originals is not None
            or self.by_column
        ):
            return None
        return None if vary_widely(table, rows, len(rows)) else table.weights[rows]

    @property
    def n_rows(self) -> int:
        return self.order.n_originals if self.repeats is None else int(self.repeats.sum())

    def split(self, fold: int) -> tuple[DecisionTable, DecisionTable]:
        """The rows to mine, and those to test on."""
        table, rows = self.table, self.order.rows
        if self.repeats is None:
            held_out = (self.by_column.of_row[rows] if self.by_column else self.order.folds(self.folds)) == fold
            return table.take(np.sort(rows[~held_out])), table.take(rows[held_out])
        tested = np.diff((np.cumsum(self.repeats) + self.folds - 1 - fold) // self.folds, prepend=0)
        train, test = (replace(table.take(rows[w > 0]), weights=w[w > 0]) for w in (self.repeats - tested, tested))
        return train, test

    def start(self, n: int, runner: Runner) -> Callable[[Progress], list[Any]]:
        """What waits for each fold's `_Fold`, or its `NumericFold`."""
        return runner.spread(hold_out, range(n), self, self.frame.height * self.frame.width)


@dataclass(frozen=True)
class _Fold:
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


@step
def hold_out(fold: int, trial: _Trial, progress: Progress) -> _Fold | NumericFold:
    train, test = trial.split(fold)
    model = fit(train, trial.options, lambda _, done: progress(f"Testing on unseen rows, fold {fold + 1}", done))
    tested = NumericFold.of if model.is_numeric else _tested
    return tested(model, test, is_repeated=trial.repeats is not None, wants_losses=trial.wants_losses)


def _tested(model: RuleSet, test: DecisionTable, *, is_repeated: bool, wants_losses: bool = True) -> _Fold:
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
    return _Fold(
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


def _scores(tested: list[_Fold], table: DecisionTable, options: MineOptions) -> dict[str, Any]:
    return _pooled(tested, table.decision.classes, table.decision.positive, Costs.of(table, options))


def _pooled(tested: list[_Fold], classes: Sequence[Any], label: int | None, costs: Costs) -> dict[str, Any]:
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


@taking(EvaluateOptions)
def evaluate(frame: Any, options: EvaluateOptions, progress: Progress) -> Evaluation | NumericEvaluation:
    """Cross-validate the main job."""
    shards = as_shards(frame)
    table = read_shards(shards, options, between(progress, 0, 0.2))
    order = shuffled(table, options.seed)
    n_rows = _Trial.of(table, order, options, options.folds).n_rows
    folds = n_rows if options.leave_one_out else options.folds
    if max(folds, 2) > n_rows:
        raise InputError(f"--folds is {folds:,}, but there are only {n_rows:,} rows to share out.")
    if folds > _MOST_FOLDS:
        raise InputError(f"That would mine {folds:,} times, and the limit is {_MOST_FOLDS:,}. Try --folds 10.")
    trial = _Trial.of(table, order, options, folds)
    folds = trial.by_column.n if trial.by_column else folds
    tested = trial.start(folds, shards.runner)(between(progress, 0.2, 1))
    sampled = f"The folds share out a stratified sample of {table.n_rows:,} of the {table.class_rows.sum():,} rows."
    method = trial.by_column.method if trial.by_column else f"{folds}-fold cross-validation"
    notices = table.notices + ((sampled,) if table.is_sample else order.notices)
    if table.decision.is_numeric:
        return unseen.evaluation(tested, options.target, method, notices)
    return Evaluation(
        **_scores(tested, table, options),
        method=method,
        target=options.target,
        folds=folds,
        fold_accuracies=tuple(float(fold.outcomes.trace() / fold.outcomes.sum()) for fold in tested),
        rules=fmean(fold.rules for fold in tested),
        conditions=fmean(fold.conditions for fold in tested),
        notices=notices,
    )


@dataclass(frozen=True, kw_only=True)
class RulesEvaluation(Evaluation):
    """The scores of finished rules, in no folds. `intervals` has NAME_low and NAME_high for the main ones."""

    intervals: dict[str, float | None]
    by_rule: tuple[dict[str, Any], ...]


def evaluate_rules(
    model: RuleSet, frame: Any, progress: Progress = quiet, *, weight: str | None = None
) -> RulesEvaluation | NumericEvaluation:
    """Score rules, unchanged, on any table that has their columns and target."""
    shards = as_shards(frame)
    if model.is_numeric:
        return unseen.of_rules(model, shards, weight, progress)
    found = tally(model, shards, weight, progress)
    if not found.rows:
        raise InputError(f"No row has a value in column {model.target!r}, so there is nothing to score.")
    counts, own = count_on(model, shards, weight=weight), shares.of_model(model, found)
    outcomes, classes, notices = found.outcomes[:-1], model.classes, []
    if unknown := found.outcomes[-1].sum():
        outcomes, classes = np.insert(found.outcomes, -1, 0, axis=1), (*classes, _UNKNOWN)
        notices.append(f"{unknown:,.0f} rows have a {model.target} that the rules do not know. They count as wrong.")
    positive = next(iter(found.ranked), None) if model.positive is not None else None
    fold = _Fold(
        rows=round(outcomes.sum()) if found.weight_sums.are_whole else found.rows,
        outcomes=outcomes * found.weight_sums.shown,
        auc=own["auc"].value if own["auc"] else None,
        scores=found.scores,
        ranked=positive and np.array([positive.average_precision(), *positive.gains()]),
        rules=len(model.deciding),
        conditions=sum(rule.length for rule in model.deciding),
    )
    listed = with_figures(model, counts).rules_frame().select("rule_id", "rule_key", "text", "strength").to_dicts()
    of_rules = zip(listed, shares.of_rules(model, counts), strict=True)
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
        by_rule=tuple(rule | shares.spelt_out(each) for rule, each in of_rules),
    )


def start_estimate(
    table: DecisionTable, order: Shuffled, options: MineOptions, runner: Runner
) -> Callable[[RuleSet, Counts, Progress], Estimate | NumericEstimate | None]:
    """Start five-fold cross-validation, which on a large table stops once enough rows have been tested."""
    most_rows = None if table.is_sample else tuning.ESTIMATE_ROWS
    trial = _Trial.of(table, order, options, tuning.FOLDS, most_rows, wants_losses=True)
    if trial.n_rows < tuning.FOLDS:
        return lambda model, counts, progress: None
    share = tuning.TESTED_ROWS / trial.n_rows
    if (positive := table.decision.positive) is not None:
        share = max(share, tuning.TESTED_EVENTS * table.n_rows / (table.rows_held()[positive] * len(trial.order.rows)))
    if table.outcomes is not None and table.decision.event:
        events = max(table.outcomes[:, 1].sum(), 1)
        share = max(share, tuning.TESTED_EVENTS * table.n_rows / (events * len(trial.order.rows)))
    needed = min(trial.by_column.n if trial.by_column else tuning.FOLDS, math.ceil(share * tuning.FOLDS))
    wait = trial.start(needed, runner)

    def estimate(model: RuleSet, counts: Counts, progress: Progress) -> Estimate | NumericEstimate:
        tested = wait(progress)
        method = f"{needed}-fold cross-validation"
        if trial.by_column or needed < tuning.FOLDS:
            method = trial.by_column.method if trial.by_column else f"{sum(f.rows for f in tested):,} held-out rows"
        if model.is_numeric:
            return unseen.estimate(model, tested, method)
        matched = sum(fold.matched for fold in tested)
        rule_accuracy = sum(fold.matched_right for fold in tested) / matched if matched else None
        if is_unlike := not trial.by_column and _are_unlike(model, counts, tested):
            tested, method = [_tested(model, table, is_repeated=True)], _UNLIKE
        scores, losses = _scores(tested, table, options), mean_losses(uses(model), [fold.losses for fold in tested])
        return Estimate(**scores, method=method, rule_accuracy=rule_accuracy, is_unseen=not is_unlike, losses=losses)

    return estimate


def own_estimate(model: RuleSet, table: DecisionTable, options: MineOptions, method: str) -> Estimate | NumericEstimate:
    """The scores of rules that may have been fitted to these very rows."""
    if model.is_numeric:
        return unseen.estimate(model, [NumericFold.of(model, table, is_repeated=True)], method, is_unseen=False)
    tested = _tested(model, table, is_repeated=True)
    scores, losses = _scores([tested], table, options), tuple(tested.losses.values())
    return Estimate(**scores, method=method, rule_accuracy=None, is_unseen=False, losses=losses)


def _are_unlike(model: RuleSet, counts: Counts, tested: list[_Fold]) -> bool:
    """Whether the folds claim what a list cannot do: more accuracy than on its own rows, or answers that it lacks."""
    if model.predicts.ranks or not model.places or counts.accuracy is None:
        return False
    outcomes = np.sum([fold.outcomes for fold in tested], axis=0)
    accuracy, rows = outcomes.trace() / outcomes.sum(), sum(fold.rows for fold in tested)
    lacks = np.delete(outcomes.sum(axis=0), model.predicts.labels).any()
    doubt = tuning.UNLIKE_ERRORS * math.sqrt(accuracy * (1 - accuracy) / rows)
    is_constant = len(set(model.predicts.labels)) == 1
    return bool((lacks and is_constant) or accuracy > counts.accuracy + (0 if lacks else doubt))
