"""Accuracy on unseen rows, by stratified cross-validation that refits cuts, reducts and rules in every fold."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from miner.errors import InputError
from miner.kernels import Array
from miner.options import EvaluateOptions, MineOptions
from miner.pipeline import fit
from miner.progress import between, reporting
from miner.results import Estimate, Evaluation, Progress
from miner.sampling import Shuffled, shuffled
from miner.table import DecisionTable, read_table

_FOLDS = 5
# So many unseen rows put the estimate within a point of the truth.
_ENOUGH_ROWS = 10_000
_MOST_ROWS = 500_000


@dataclass(frozen=True)
class _Fold:
    rows: int
    right: int
    baseline_right: int
    matched: int
    matched_right: int
    rules: int
    conditions: int


def _test_fold(
    table: DecisionTable, order: Array, held_out: Array, fold: int, options: MineOptions, progress: Progress
) -> _Fold:
    train, test = table.take(np.sort(order[~held_out])), np.sort(order[held_out])
    stage = f"Testing on unseen rows, fold {fold + 1}"
    model = fit(train, options, lambda _, done: progress(stage, done))[1]
    labels, (predicted, rule_ids) = table.labels[test], model.decide(table.frame[test])
    return _Fold(
        rows=len(test),
        right=int((predicted == labels).sum()),
        baseline_right=int((labels == train.class_rows.argmax()).sum()),
        matched=int((rule_ids > 0).sum()),
        matched_right=int((predicted == labels)[rule_ids > 0].sum()),
        rules=len(model.deciding),
        conditions=sum(rule.length for rule in model.deciding),
    )


def _test_folds(
    table: DecisionTable, order: Shuffled, n: int, folds: int, options: MineOptions, progress: Progress
) -> list[_Fold]:
    fold_of = order.folds(folds)
    return [
        _test_fold(table, order.rows, fold_of == i, i, options, between(progress, i / n, (i + 1) / n)) for i in range(n)
    ]


def _pooled(tested: list[_Fold]) -> tuple[float, float, int]:
    rows = sum(fold.rows for fold in tested)
    return sum(f.right for f in tested) / rows, sum(f.baseline_right for f in tested) / rows, rows


def evaluate(frame: pl.DataFrame, progress: Progress | None = None, **options: Any) -> Evaluation:
    """Cross-validate the main job. The keywords are the fields of `EvaluateOptions`."""
    chosen = EvaluateOptions(**options)
    table = read_table(frame, chosen)
    with reporting(progress) as report:
        order = shuffled(table, chosen.seed)
        if chosen.folds > order.n_originals:
            raise InputError(
                f"--folds is {chosen.folds:,}, but there are only {order.n_originals:,} rows to share out."
            )
        tested = _test_folds(table, order, chosen.folds, chosen.folds, chosen, report)
    return Evaluation(
        *_pooled(tested),
        folds=chosen.folds,
        fold_accuracies=tuple(fold.right / fold.rows for fold in tested),
        rules=fmean(fold.rules for fold in tested),
        conditions=fmean(fold.conditions for fold in tested),
        notices=table.notices + order.notices,
    )


def estimate(table: DecisionTable, order: Shuffled, options: MineOptions, progress: Progress) -> Estimate | None:
    """Five-fold cross-validation, which on a large table stops once enough rows have been tested."""
    if order.n_originals < _FOLDS:
        return None
    if len(order.rows) > _MOST_ROWS:
        pool = order.rows if order.originals is None else order.rows[order.originals]
        most = min(len(pool), _MOST_ROWS)
        order = Shuffled(pool[np.arange(most) * len(pool) // most])
    needed = min(_FOLDS, -(-_ENOUGH_ROWS * _FOLDS // order.n_originals))
    tested = _test_folds(table, order, needed, _FOLDS, options, progress)
    (accuracy, baseline, rows), matched = _pooled(tested), sum(fold.matched for fold in tested)
    method = f"{_FOLDS}-fold cross-validation" if needed == _FOLDS else f"{rows:,} held-out rows"
    return Estimate(
        accuracy, baseline, rows, method, sum(f.matched_right for f in tested) / matched if matched else None
    )
