"""Scores on unseen rows, by stratified cross-validation that refits cuts, reducts and rules in every fold."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from miner import tuning
from miner.calling import taking
from miner.errors import InputError
from miner.figures import unseen, unseen_classes
from miner.figures.measurement import Counts
from miner.figures.unseen import NumericFold
from miner.figures.unseen_classes import Fold
from miner.fitting import fit
from miner.kernels import Array
from miner.model.ruleset import RuleSet
from miner.options import EvaluateOptions, MineOptions
from miner.progress import Progress, between, quiet
from miner.results import Estimate, Evaluation, NumericEstimate, NumericEvaluation
from miner.results.scores import RulesEvaluation
from miner.rules.costs import Costs
from miner.tables.folds import Folds, folds_by_column
from miner.tables.pool import read_shards
from miner.tables.sampling import Shuffled, shuffled, vary_widely
from miner.tables.shards import as_shards
from miner.tables.table import DecisionTable, read_table
from miner.work import Runner, step

_UNLIKE = "counting these rules on the mined rows, since rules that were mined on parts of them came out unlike these"
_MOST_FOLDS = 2000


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
        """What waits for each fold's `Fold`, or its `NumericFold`."""
        return runner.spread(hold_out, range(n), self, self.frame.height * self.frame.width)


@step
def hold_out(fold: int, trial: _Trial, progress: Progress) -> Fold | NumericFold:
    train, test = trial.split(fold)
    model = fit(train, trial.options, lambda _, done: progress(f"Testing on unseen rows, fold {fold + 1}", done))
    tested = NumericFold.of if model.is_numeric else Fold.of
    return tested(model, test, is_repeated=trial.repeats is not None, wants_losses=trial.wants_losses)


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
    return unseen_classes.evaluation(tested, table.decision, method, notices, Costs.of(table, options))


def evaluate_rules(
    model: RuleSet, frame: Any, progress: Progress = quiet, *, weight: str | None = None
) -> RulesEvaluation | NumericEvaluation:
    """Score rules, unchanged, on any table that has their columns and target."""
    of_rules = unseen.of_rules if model.is_numeric else unseen_classes.of_rules
    return of_rules(model, as_shards(frame), weight, progress)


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
        found = unseen_classes.estimate(model, tested, method, Costs.of(table, options))
        if trial.by_column or not unseen_classes.are_unlike(model, counts, tested):
            return found
        own = [Fold.of(model, table, is_repeated=True)]
        own_scores = unseen_classes.estimate(model, own, _UNLIKE, Costs.of(table, options), is_unseen=False)
        return replace(own_scores, rule_accuracy=found.rule_accuracy)

    return estimate


def own_estimate(model: RuleSet, table: DecisionTable, options: MineOptions, method: str) -> Estimate | NumericEstimate:
    """The scores of rules that may have been fitted to these very rows."""
    if model.is_numeric:
        return unseen.estimate(model, [NumericFold.of(model, table, is_repeated=True)], method, is_unseen=False)
    tested = [Fold.of(model, table, is_repeated=True)]
    return unseen_classes.estimate(model, tested, method, Costs.of(table, options), is_unseen=False)
