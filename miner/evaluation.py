"""Accuracy on unseen rows, by stratified cross-validation that refits cuts, reducts and rules in every fold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from miner.errors import InputError
from miner.kernels import Array
from miner.options import EvaluateOptions, MineOptions
from miner.pipeline import fit
from miner.pool import read_shards
from miner.progress import between, reporting
from miner.results import Estimate, Evaluation, Progress
from miner.sampling import Shuffled, shuffled
from miner.table import DecisionTable, read_table
from miner.work import Crew, Shards, as_shards, step

_FOLDS = 5
# So many unseen rows put the estimate within a point of the truth.
_ENOUGH_ROWS = 10_000
_MOST_ROWS = 500_000


@dataclass(frozen=True)
class _Trial:
    """A cross-validation of at most `most_rows` rows. A worker gets the frame, and reads the table from it again."""

    frame: pl.DataFrame
    class_weights: Array | None
    options: MineOptions
    folds: int
    most_rows: int | None

    @classmethod
    def of(
        cls, table: DecisionTable, order: Shuffled, options: MineOptions, folds: int, most_rows: int | None = None
    ) -> "_Trial":
        trial = cls(table.frame, table.class_weights, options, folds, most_rows)
        vars(trial).update(table=table, all_rows=order)
        return trial

    @cached_property
    def table(self) -> DecisionTable:
        return replace(read_table(self.frame, self.options), class_weights=self.class_weights)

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

    def start(self, n: int, crew: Crew) -> Callable[[Progress], list["_Fold"]]:
        return crew.spread(hold_out, range(n), self, self.frame.height * self.frame.width)


@dataclass(frozen=True)
class _Fold:
    """`rows` were tested. They stand for `weight` rows of the table, in which the other counts are."""

    rows: int
    weight: float
    right: float
    baseline_right: float
    matched: float
    matched_right: float
    rules: int
    conditions: int


@step
def hold_out(fold: int, trial: _Trial, progress: Progress) -> _Fold:
    table, order, held_out = trial.table, trial.order.rows, trial.order.folds(trial.folds) == fold
    train, test = table.take(np.sort(order[~held_out])), np.sort(order[held_out])
    stage = f"Testing on unseen rows, fold {fold + 1}"
    model = fit(train, trial.options, lambda _, done: progress(stage, done))
    labels, (predicted, rule_ids) = table.labels[test], model.decide(table.frame[test])
    weights = np.ones(len(test)) if table.class_weights is None else table.class_weights[labels]
    return _Fold(
        rows=len(test),
        weight=float(weights.sum()),
        right=float(weights[predicted == labels].sum()),
        baseline_right=float(weights[labels == train.class_rows.argmax()].sum()),
        matched=float(weights[rule_ids > 0].sum()),
        matched_right=float(weights[(predicted == labels) & (rule_ids > 0)].sum()),
        rules=len(model.deciding),
        conditions=sum(rule.length for rule in model.deciding),
    )


def _pooled(tested: list[_Fold]) -> tuple[float, float, int]:
    weight, rows = sum(fold.weight for fold in tested), sum(fold.rows for fold in tested)
    return sum(f.right for f in tested) / weight, sum(f.baseline_right for f in tested) / weight, rows


def evaluate(frame: pl.DataFrame | Shards, progress: Progress | None = None, **options: Any) -> Evaluation:
    """Cross-validate the main job. The keywords are the fields of `EvaluateOptions`."""
    chosen, shards = EvaluateOptions(**options), as_shards(frame)
    with reporting(progress) as report:
        table = read_shards(shards, chosen, between(report, 0, 0.2))
        order = shuffled(table, chosen.seed)
        if chosen.folds > order.n_originals:
            raise InputError(
                f"--folds is {chosen.folds:,}, but there are only {order.n_originals:,} rows to share out."
            )
        tested = _Trial.of(table, order, chosen, chosen.folds).start(chosen.folds, shards.crew)(between(report, 0.2, 1))
    sampled = f"The folds share out a stratified sample of {table.n_rows:,} of the {table.class_rows.sum():,} rows."
    return Evaluation(
        *_pooled(tested),
        folds=chosen.folds,
        fold_accuracies=tuple(fold.right / fold.weight for fold in tested),
        rules=fmean(fold.rules for fold in tested),
        conditions=fmean(fold.conditions for fold in tested),
        notices=table.notices + (order.notices if table.class_weights is None else (sampled,)),
    )


def start_estimate(
    table: DecisionTable, order: Shuffled, options: MineOptions, crew: Crew
) -> Callable[[Progress], Estimate | None]:
    """Start five-fold cross-validation, which on a large table stops once enough rows have been tested."""
    if order.n_originals < _FOLDS:
        return lambda progress: None
    trial = _Trial.of(table, order, options, _FOLDS, _MOST_ROWS if table.class_weights is None else None)
    needed = min(_FOLDS, -(-_ENOUGH_ROWS * _FOLDS // trial.order.n_originals))
    wait = trial.start(needed, crew)

    def estimate(progress: Progress) -> Estimate:
        tested = wait(progress)
        (accuracy, baseline, rows), matched = _pooled(tested), sum(fold.matched for fold in tested)
        method = f"{_FOLDS}-fold cross-validation" if needed == _FOLDS else f"{rows:,} held-out rows"
        return Estimate(
            accuracy, baseline, rows, method, sum(f.matched_right for f in tested) / matched if matched else None
        )

    return estimate
