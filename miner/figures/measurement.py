"""Measuring rules on a table. Every figure of a rule is counted here, in sums that add up over shards of rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np
import polars as pl

from miner.errors import require_columns
from miner.figures.gamma import Grouping, add_granules, count_granules, granules_of
from miner.kernels import Array
from miner.model.matching import Block, matches, packed
from miner.model.predictors import Predictor
from miner.model.rules import Figures, MeasuredRule
from miner.model.ruleset import RuleSet
from miner.model.scoring import conversions, target_conversion
from miner.model.significance import log_alternatives, normal_p_value, p_value
from miner.progress import Progress, quiet
from miner.tables.columns import plain_series, type_of
from miner.tables.conversion import Conversion, apply_all, needed
from miner.tables.decision import Decision
from miner.tables.dictionaries import dictionary
from miner.tables.roles import Attribute, ordered_data
from miner.tables.shards import as_shards
from miner.tables.table import DecisionTable, decided_rows, weighed_rows
from miner.tables.weights import WeightSums
from miner.targets import Target, target_of
from miner.values import family, to_number
from miner.work import Shards, adds_up, step


@dataclass(frozen=True)
class Counts:
    """Sums of row weights. `class_rows` ends with the rows of classes that the rules do not know.

    `rules` has each rule's strength and support. `places` is as in `Rules`, and `right` counts the rows that get
    their own class. `granules` has a frame for each set of attributes asked for.
    A number or a time has strata for classes, and the sums of `miner.targets` for each rule and place.
    """

    class_rows: Array
    rules: Array
    places: Array
    right: float
    weight_sums: WeightSums
    rule_sums: Array = field(default_factory=lambda: np.zeros(0))
    place_sums: Array = field(default_factory=lambda: np.zeros(0))
    granules: tuple[pl.DataFrame, ...] = ()

    @property
    def accuracy(self) -> float | None:
        """The share of all rows that the rule set predicts rightly."""
        return float(self.right / self.class_rows.sum()) if self.class_rows.any() else None


@dataclass(frozen=True)
class _Asked:
    """The `conversions` are made first. Rules are always counted alone, and if asked as `decisions` too."""

    model: RuleSet
    decision: Decision
    conversions: Mapping[str, Conversion]
    weight: str | None = None
    partitions: tuple[tuple[Grouping, ...], ...] = ()
    decisions: bool = False


def measure(rules: RuleSet, table: Any, *, weight: str | None = None) -> RuleSet:
    """The same rules with their figures on any table that has their columns and target.

    >>> import miner
    >>> mined = miner.mine(pl.DataFrame({"x": range(1, 91), "y": ["no"] * 30 + ["yes"] * 60}), target="y")
    >>> later = pl.DataFrame({"x": [5, 6, 7, 8], "y": ["no", "no", "no", "yes"]})
    >>> measure(mined.model, later).rules_frame().select("strength", "accuracy").rows()
    [(4, 0.75), (0, None)]
    """
    return with_figures(rules, count_on(rules, table, weight=weight))


def count_on(rules: RuleSet, table: Any, *, weight: str | None = None) -> Counts:
    """The counts on a frame or on `Shards` that the rules were not mined on, or not just now."""
    shards, read = as_shards(table), conversions(rules)
    others = filter(None, [weight, rules.event.name if rules.event else None])
    require_columns([rules.target, *read, *others], shards.schema.names(), "the rules read it")
    decision, read[rules.target] = labelling(rules, shards.schema)
    return _scanned(shards, _Asked(rules, decision, read, weight, decisions=True), quiet)


def labelling(rules: RuleSet, schema: pl.Schema) -> tuple[Decision, Conversion]:
    """How the target of another table gives the rules' classes, once it is converted."""
    require_columns([rules.target], schema.names(), "the rules predict it")
    if rules.is_numeric:
        decision = Decision(rules.target, rules.target_type, (0,), kind=rules.target_kind, event=rules.event)
        return decision, target_conversion(rules, ())
    classes = rules.class_conditions(family(type_of(schema[rules.target]) or "text"))
    cuts = tuple(to_number(each.hi) for each in classes if each.hi is not None)
    one = classes[0].values if classes[0].operator == "!=" else ()
    decision = Decision(rules.target, rules.target_type, rules.classes, cuts, rules.positive, one)
    return decision, target_conversion(rules, classes)


def count_mined(
    model: RuleSet,
    table: DecisionTable,
    shards: Shards | None = None,
    partitions: Sequence[tuple[Grouping, ...]] = (),
    weight: str | None = None,
    progress: Progress = quiet,
    *,
    decisions: bool = False,
) -> Counts:
    """The counts on the table that was just mined. If that is a sample of some `shards`, all of them are counted."""
    read = needed(table.conversions, table.source.schema) if table.is_sample else {}
    asked = _Asked(model, table.decision, read, weight, tuple(partitions), decisions or model.predicts.ranks)
    if table.is_sample and shards is not None:
        return _scanned(shards, asked, progress)
    weights = table.row_weights
    weights = None if weights is None else weights / table.weight_sums.tested
    counts = _counted(table.frame, table.labels, table.outcomes, weights, asked)
    granules = tuple(granules_of(table, partition, weights) for partition in partitions)
    return replace(counts, weight_sums=table.weight_sums, granules=granules)


def with_figures(model: RuleSet, counts: Counts, n_values: Mapping[str, int] | None = None) -> RuleSet:
    """Only a search that has just chosen the rules, among `n_values` of each attribute, can give them p-values."""
    sums, class_rows = counts.weight_sums, counts.class_rows

    def shown(rows: Array) -> Any:
        return np.rint(rows).astype(np.int64).tolist() if sums.are_whole else (rows * sums.shown).tolist()

    if model.is_numeric:
        counted = replace(model, class_rows=(shown(class_rows.sum()),), places=tuple(map(tuple, shown(counts.places))))
        return _with_summaries(counted, counts, shown(counts.rules), n_values)
    rules, tested_rows = [], np.rint(class_rows[:-1] * sums.tested).astype(np.int64).tolist()
    tested, n_tested = np.rint(counts.rules * sums.tested).astype(np.int64).tolist(), sum(tested_rows)
    for rule, pair, (strength, support) in zip(model.rules, shown(counts.rules), tested, strict=True):
        alternatives = 0.0 if n_values is None else log_alternatives(rule.conditions, n_values, len(tested_rows))
        own = sum(tested_rows[label] for label in rule.labels)
        chance = None if n_values is None else p_value((own, n_tested - own), 0, strength, support, alternatives)
        rules.append(MeasuredRule.of(rule, Figures(pair[0], pair[1], strength, chance, alternatives)))
    class_rows = class_rows if class_rows[-1] else class_rows[:-1]
    return replace(
        model, class_rows=tuple(shown(class_rows)), rules=tuple(rules), places=tuple(map(tuple, shown(counts.places)))
    )


def _with_summaries(
    model: RuleSet, counts: Counts, pairs: list[list[float]], n_values: Mapping[str, int] | None
) -> RuleSet:
    whole, tested = counts.place_sums.sum(axis=0), counts.weight_sums.tested
    target = target_of(model)
    summed = partial(target.summaries, shown=counts.weight_sums.shown, tested=tested)
    rules = []
    for rule, (strength, events), own in zip(model.rules, pairs, counts.rule_sums, strict=True):
        alternatives, chance = 0.0, None
        if n_values is not None:
            alternatives = log_alternatives(rule.conditions, n_values, 2)
            errors = target.errors_above(own * tested, whole * tested) * (2 * rule.label - 1)
            chance = normal_p_value(errors, alternatives)
        summary = summed(np.array([own, whole - own]))[0]
        evidence = round(strength * tested / counts.weight_sums.shown)
        rules.append(MeasuredRule.of(rule, Figures(strength, events, evidence, chance, alternatives, summary)))
    summaries = tuple(summed(counts.place_sums)) if model.places else ()
    return replace(model, rules=tuple(rules), overall=summed(whole[None])[0], summaries=summaries)


def _scanned(shards: Shards, asked: _Asked, progress: Progress) -> Counts:
    read = [c.attribute for rule in asked.model.rules for c in rule.conditions]
    read += [grouping.attribute for partition in asked.partitions for grouping in partition]
    columns = list(dict.fromkeys([*asked.decision.columns, *filter(None, [asked.weight]), *read]))
    return _added(shards.scan(count_shard, columns, asked, lambda done: progress("Counting on all rows", done)))


@step
def count_shard(shard: pl.DataFrame, asked: _Asked) -> Counts:
    target = asked.decision.name
    shard, weights = weighed_rows(decided_rows(apply_all(shard, asked.conversions), target), asked.weight)
    labels, outcomes = asked.decision.read(shard)

    def attribute(grouping: Grouping) -> Attribute:
        column = shard.get_column(grouping.attribute)
        if grouping.cuts is not None:
            return Attribute(column.name, grouping.type, ordered_data(column))
        return Attribute(column.name, grouping.type, *dictionary(plain_series(column))[::-1])

    attributes = {g.attribute: attribute(g) for g in {g for partition in asked.partitions for g in partition}}
    granules = tuple(count_granules(attributes, partition, labels, weights) for partition in asked.partitions)
    return replace(_counted(shard, labels, outcomes, weights, asked), granules=granules)


def _counted(
    frame: pl.DataFrame, labels: Array, outcomes: Array | None, weights: Array | None, asked: _Asked
) -> Counts:
    model, class_rows = asked.model, np.bincount(labels, weights, len(asked.decision.classes) + 1)
    if outcomes is not None:
        target = target_of(model)
        of_rules, of_places = _summed(frame, target, outcomes, np.ones(frame.height) if weights is None else weights)
        pairs = target.rows_and_events(of_rules), target.rows_and_events(of_places)[: len(model.predicts.labels)]
        return Counts(class_rows, *pairs, 0.0, WeightSums.of(weights), of_rules, of_places)
    rules, blocks = np.zeros((len(model.rules), 2)), []
    named = {rule.labels for rule in model.rules}
    for rows, block in matches(frame, [rule.conditions for rule in model.rules], len(named)):
        own = pl.Series(labels[rows])
        members = {union: packed(reduce(or_, (own == label for label in union))) for union in named}
        total = partial(block.total, weights=None if weights is None else weights[rows])
        rules += [(total(i), total(i, among=members[rule.labels])) for i, rule in enumerate(model.rules)]
        if asked.decisions:
            blocks.append((rows, replace(block, words=block.words[: len(model.deciding)])))
    places, right = _decided(model.predicts, blocks, labels, weights) if asked.decisions else (np.zeros((0, 2)), 0.0)
    return Counts(class_rows, rules, places, right, WeightSums.of(weights))


def _summed(frame: pl.DataFrame, target: Target, outcomes: Array, weights: Array) -> tuple[Array, Array]:
    """The sums of each rule, and of each place. Without places, all rows are in one."""
    model, predictor, terms = target.model, target.model.predicts, target.terms(outcomes, weights)
    blocks = list(matches(frame, [rule.conditions for rule in model.rules]))
    places = predictor.places(blocks, frame.height) if predictor.labels else np.zeros(frame.height, np.int64)
    of_places = target.sums_by_place(terms, places, max(len(predictor.labels), 1))
    of_rules = np.zeros((len(model.rules), *of_places.shape[1:]))
    for rows, block in blocks:
        of_rules += [target.sums(terms, rows, match.to_numpy()) for match in block]
    return of_rules, of_places


def _decided(
    predictor: Predictor, blocks: list[tuple[slice, Block]], labels: Array, weights: Array | None
) -> tuple[Array, float]:
    """`Counts.places` and `Counts.right`."""
    blocks, predicted = [(rows, block) for rows, block in blocks if block], np.array(predictor.labels)
    if not len(predicted):
        is_right = predictor.decide(blocks, len(labels))[0] == labels
        return np.zeros((0, 2)), float(is_right.sum() if weights is None else weights @ is_right)
    places, positive = predictor.places(blocks, len(labels)), predictor.model.positive
    if predictor.ranks:
        # A class that the rules do not know comes third.
        cells = np.bincount(3 * places + labels, weights, 3 * len(predicted)).reshape(-1, 3)
        right = cells[np.arange(len(cells)), predicted].sum()
        return np.column_stack([cells.sum(axis=1), cells[:, positive]]), float(right)
    cells = np.bincount(2 * places + (predicted[places] == labels), weights, 2 * len(predicted)).reshape(-1, 2)
    return np.column_stack([cells.sum(axis=1), cells[:, 1]]), float(cells[:, 1].sum())


@adds_up(count_shard)
def _added(parts: Iterable[Counts]) -> Counts:
    parts = iter(parts)
    total = next(parts)
    granules = [[frame] for frame in total.granules]
    for part in parts:
        sums = (
            getattr(total, name) + getattr(part, name)
            for name in ("class_rows", "rules", "places", "right", "weight_sums", "rule_sums", "place_sums")
        )
        total = Counts(*sums)
        for frames, frame in zip(granules, part.granules, strict=True):
            frames.append(frame)
            # Merging whenever the pile has doubled bounds both memory and time.
            if sum(map(len, frames)) > 2 * len(frames[0]) + 1_000_000:
                frames[:] = [add_granules(frames)]
    return replace(total, granules=tuple(map(add_granules, granules)))
