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
from miner.sampling import shuffled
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
    rules: int
    conditions: int


def _test_fold(
    table: DecisionTable, order: Array, fold: int, folds: int, options: MineOptions, progress: Progress
) -> _Fold:
    held_out = np.arange(len(order)) % folds == fold
    train, test = table.take(np.sort(order[~held_out])), np.sort(order[held_out])
    stage = f"Testing on unseen rows, fold {fold + 1}"
    model = fit(train, options, lambda _, done: progress(stage, done))[1]
    labels = table.labels[test]
    return _Fold(
        rows=len(test),
        right=int((model.decide(table.frame[test])[0] == labels).sum()),
        baseline_right=int((labels == train.class_rows.argmax()).sum()),
        rules=len(model.deciding),
        conditions=sum(rule.length for rule in model.deciding),
    )


def _test_folds(
    table: DecisionTable, order: Array, n: int, folds: int, options: MineOptions, progress: Progress
) -> list[_Fold]:
    return [_test_fold(table, order, i, folds, options, between(progress, i / n, (i + 1) / n)) for i in range(n)]


def _pooled(tested: list[_Fold]) -> tuple[float, float, int]:
    rows = sum(fold.rows for fold in tested)
    return sum(f.right for f in tested) / rows, sum(f.baseline_right for f in tested) / rows, rows


def evaluate(frame: pl.DataFrame, progress: Progress | None = None, **options: Any) -> Evaluation:
    """Cross-validate the main job. The keywords are the fields of `EvaluateOptions`."""
    chosen = EvaluateOptions(**options)
    table = read_table(frame, chosen)
    if chosen.folds > table.n_rows:
        raise InputError(f"--folds is {chosen.folds:,}, but only {table.n_rows:,} rows have a decision.")
    with reporting(progress) as report:
        tested = _test_folds(table, shuffled(table, chosen.seed), chosen.folds, chosen.folds, chosen, report)
    return Evaluation(
        *_pooled(tested),
        folds=chosen.folds,
        fold_accuracies=tuple(fold.right / fold.rows for fold in tested),
        rules=fmean(fold.rules for fold in tested),
        conditions=fmean(fold.conditions for fold in tested),
        notices=table.notices,
    )


def estimate(table: DecisionTable, order: Array, options: MineOptions, progress: Progress) -> Estimate | None:
    """Five-fold cross-validation, which on a large table stops once enough rows have been tested.

    `order` is the table's rows, `shuffled`.
    """
    if table.n_rows < _FOLDS:
        return None
    if len(order) > _MOST_ROWS:
        order = order[np.arange(_MOST_ROWS) * len(order) // _MOST_ROWS]
    needed = min(_FOLDS, -(-_ENOUGH_ROWS * _FOLDS // len(order)))
    accuracy, baseline, rows = _pooled(_test_folds(table, order, needed, _FOLDS, options, progress))
    method = f"{_FOLDS}-fold cross-validation" if needed == _FOLDS else f"{rows:,} held-out rows"
    return Estimate(accuracy, baseline, rows, method)
