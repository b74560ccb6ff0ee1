"""What a finished rule set predicts on some rows, in sums that add up over shards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from miner.errors import require_columns
from miner.figures.measurement import labelling
from miner.figures.ranking import Ranked
from miner.kernels import Array
from miner.model.rules import ABSTAIN
from miner.model.ruleset import RuleSet
from miner.progress import Progress, quiet
from miner.tables.conversion import Conversion, apply_all
from miner.tables.decision import Decision
from miner.tables.numeric import read_outcomes
from miner.tables.shards import as_shards
from miner.tables.table import decided_rows, weighed_rows
from miner.tables.weights import WeightSums
from miner.work import step

MOST_PROBABILITIES = 10_000_000
"""Of more rows times classes than this, only every so many rows are ranked."""


@dataclass(frozen=True)
class Tally:
    """Sums of the weights of so many `rows`.

    `outcomes` is [actual, predicted]. Its last row is of classes that the rules do not know, and its last column of
    abstentions. `scores` has for each class that is ranked its distinct probabilities, their rows, and those with it.
    """

    rows: int
    outcomes: Array
    scores: tuple[Array, ...]
    weight_sums: WeightSums

    @property
    def ranked(self) -> list[Ranked]:
        """For the positive class, or else for each, unless the rows hold nothing but it, or none of it."""
        mixed = (each for each in self.scores if each[2].any() and (each[2] < each[1]).any())
        return [Ranked.of(own / rows, chances, rows) for chances, rows, own in mixed]


@dataclass(frozen=True)
class Asked:
    """Rule sets to apply, and how the first of them reads the target."""

    models: tuple[RuleSet, ...]
    decision: Decision
    conversions: Mapping[str, Conversion]
    weight: str | None

    @classmethod
    def of(cls, models: Sequence[RuleSet], schema: pl.Schema, weight: str | None) -> Asked:
        decision, conversion = labelling(models[0], schema)
        asked = cls(tuple(models), decision, {decision.name: conversion}, weight)
        require_columns(asked.columns, schema.names(), "the rules read it")
        return asked

    @property
    def columns(self) -> list[str]:
        read = (name for model in self.models for name in model.attributes)
        return list(dict.fromkeys([*self.decision.columns, *filter(None, [self.weight]), *read]))

    def labelled(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, Array, Array]:
        """The rows that have an outcome and a weight, with those."""
        frame, weights = self._decided(frame)
        return frame, self.decision.labels(frame.get_column(self.decision.name)).astype(np.int64), weights

    def with_outcomes(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, Array, Array]:
        """The same for a number or a time."""
        frame, weights = self._decided(frame)
        return frame, read_outcomes(frame, self.decision.name, self.decision.event), weights

    def _decided(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
        frame, weights = weighed_rows(decided_rows(apply_all(frame, self.conversions), self.decision.name), self.weight)
        return frame, np.ones(frame.height) if weights is None else weights


def tally(model: RuleSet, table: Any, weight: str | None = None, progress: Progress = quiet) -> Tally:
    shards = as_shards(table)
    asked = Asked.of([model], shards.schema, weight)
    parts = list(shards.scan(tally_shard, asked.columns, asked, lambda done: progress("Scoring the rows", done)))
    return Tally(
        sum(part.rows for part in parts),
        np.sum([part.outcomes for part in parts], axis=0),
        tuple(by_score(*np.hstack(each)) for each in zip(*(part.scores for part in parts), strict=True)),
        sum((part.weight_sums for part in parts), WeightSums()),
    )


@step
def tally_shard(shard: pl.DataFrame, asked: Asked) -> Tally:
    [model], (frame, labels, weights) = asked.models, asked.labelled(shard)
    n, predicted = len(model.classes), model.decide(frame)[0]
    cells = labels * (n + 1) + np.where(predicted == ABSTAIN, n, predicted)
    some = slice(None, None, frame.height * n // MOST_PROBABILITIES + 1)
    chances, counted = model.probabilities(frame[some]), weights[some]
    classes = range(n) if model.positive is None else [model.positive]
    scores = tuple(by_score(chances[:, label], counted, counted * (labels[some] == label)) for label in classes)
    return Tally(
        frame.height, np.bincount(cells, weights, (n + 1) ** 2).reshape(n + 1, -1), scores, WeightSums.of(weights)
    )


def by_score(chances: Array, rows: Array, own: Array) -> Array:
    distinct, places = np.unique(chances, return_inverse=True)
    return np.array([distinct, np.bincount(places, rows), np.bincount(places, own)])


def flagged_apart(first: RuleSet, second: RuleSet, table: Any, weight: str | None = None) -> Array:
    """The rows, and the positive rows, that neither flags, the first alone, the second alone, and both."""
    shards = as_shards(table)
    asked = Asked.of([first, second], shards.schema, weight)
    return np.asarray(np.sum(list(shards.scan(flagged_in_shard, asked.columns, asked, lambda done: None)), axis=0))


@step
def flagged_in_shard(shard: pl.DataFrame, asked: Asked) -> Array:
    frame, labels, weights = asked.labelled(shard)
    first, second = (model.decide(frame)[0] == model.positive for model in asked.models)
    counted = weights, weights * (labels == asked.models[0].positive)
    return np.column_stack([np.bincount(first + 2 * second, each, 4) for each in counted])
