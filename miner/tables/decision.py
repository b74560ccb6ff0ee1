"""The decision column: its classes, and each row's label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from miner import tuning
from miner.errors import InputError, nearest
from miner.kernels import Array
from miner.options import TableOptions
from miner.tables.columns import on_number_line, plain_series, type_of
from miner.tables.conversion import Converted, convert
from miner.tables.dictionaries import dictionary
from miner.tables.reading import AS_HELD, Reading
from miner.tables.thresholds import threshold
from miner.values import MOMENTS, NUMBERS, from_number, to_text

MAX_CLASSES = 1000


@dataclass(frozen=True)
class Decision:
    """The target's name, and its classes in sorted order with their type. A binned target has `cuts`.

    Of two classes, one is `positive`. Where that stands against several others, `one` holds its value.
    """

    name: str
    type: str
    classes: tuple[Any, ...]
    cuts: tuple[float, ...] = ()
    positive: int | None = None
    one: tuple[Any, ...] = ()

    def class_of(self, wanted: object) -> int:
        """The index of a class, given as its value or its text."""
        text, texts = to_text(wanted), [to_text(value) for value in self.classes]
        if text not in texts and (self.type in NUMBERS or self.one) and f"{text}.0" in texts:
            text += ".0"
        if text not in texts and self.type == "boolean":
            text = text.lower()
        if text not in texts:
            raise InputError(f"{self.name} has no class {text!r}. The nearest is {nearest(text, texts)!r}.")
        return texts.index(text)

    def around(self, wanted: str | None, class_rows: Array) -> tuple["Decision", Array]:
        """The decision with its positive class, which by default is the rarer of two, and each class's new index."""
        labels = np.arange(len(self.classes), dtype=np.int16)
        if wanted is None:
            return replace(self, positive=int(class_rows[1] <= class_rows[0]) if len(labels) == 2 else None), labels
        label = self.class_of(wanted)
        if len(labels) == 2:
            return replace(self, positive=label), labels
        if self.cuts:
            raise InputError("--positive needs --target-bins 2. For another border, mine a column that holds it.")
        text = to_text(self.classes[label])
        against = Decision(self.name, "text", (f"not {text}", text), positive=1, one=(self.classes[label],))
        return against, (labels == label).astype(np.int16)

    def labels(self, column: pl.Series) -> Array:
        """Each row's index into the classes, for any rows that have a decision. A new class comes after the last."""
        if self.cuts:
            return np.searchsorted(self.cuts, on_number_line(column).to_numpy(), side="right").astype(np.int16)
        values, indexes = dictionary(plain_series(column))
        if self.one:
            return np.array([value in self.one for value in values], np.int16).take(indexes.to_numpy())
        places = {value: place for place, value in enumerate(self.classes)}
        return np.array([places.get(value, len(places)) for value in values], np.int16).take(indexes.to_numpy())


def read_target(column: pl.Series, options: TableOptions, counts: Sequence[int] | None = None) -> Converted:
    """Labels keep their spelling, so text becomes numbers only to be binned."""
    return convert(column, options, as_names=not options.target_bins, counts=counts)


def read_decision(
    column: pl.Series,
    options: TableOptions,
    known: tuple[pl.Series, pl.Series] | None = None,
    weights: Array | None = None,
    reading: Reading = AS_HELD,
) -> tuple[Decision, Array]:
    """The decision of a converted column without missing values, and each row's index into its classes.

    The column's dictionary may be `known` already.
    """
    name, type = column.name, type_of(column.dtype)
    if type is None:
        raise InputError(f"The target {name!r} holds {column.dtype} values. Choose a column of class labels.")
    if options.target_bins:
        decision = _binned(column, type, options, weights, reading)
        labels = decision.labels(column) if decision.cuts else np.empty(0, np.int16)
    else:
        values, indexes = known or dictionary(plain_series(column))
        _refuse_unfit(
            name,
            values,
            len(column) if weights is None else max(len(column), int(weights.sum())),
            type,
            name in options.categorical,
        )
        decision, labels = Decision(name, type, tuple(values)), indexes.to_numpy()
    if len(decision.classes) < 2:
        raise InputError(f"The target {name!r} has only one class, {decision.classes[0]!r}. Rules need two or more.")
    decision, indexes_now = decision.around(options.class_of_interest, _two_counts(labels, weights))
    return decision, indexes_now.take(labels) if decision.one else labels.astype(np.int16)


def _two_counts(labels: Array, weights: Array | None) -> Array:
    """The rows of the first class and of the others."""
    others = np.count_nonzero(labels) if weights is None else weights @ (labels > 0)
    return np.array([(len(labels) if weights is None else weights.sum()) - others, others])


def is_continuous(distinct: int, n_rows: int, fractional: bool) -> bool:
    """Whether a target of numbers or dates is a measurement, and not a set of labels."""
    scattered = distinct > n_rows / 2
    return distinct > MAX_CLASSES or (
        fractional + scattered + (distinct > tuning.MANY_LABELS) >= 2 and distinct >= tuning.FEWEST_MEASURED
    )


def _refuse_unfit(name: str, values: pl.Series, n_rows: int, type: str, categorical: bool) -> None:
    distinct = len(values)
    if type in NUMBERS + MOMENTS and not categorical:
        fractional = type in NUMBERS and type != "integer" and (values != values.floor()).any()
        if is_continuous(distinct, n_rows, fractional):
            keep = f", or keep them as classes with --categorical {name}" if distinct <= MAX_CLASSES else ""
            raise InputError(
                f"The target {name!r} is continuous: it has {distinct:,} distinct values in {n_rows:,} rows. "
                f"Bin it with --target-bins 3{keep}."
            )
    if distinct > MAX_CLASSES:
        raise InputError(
            f"The target {name!r} has {distinct:,} classes, and the limit is {MAX_CLASSES:,}. "
            "Choose another column, or merge rare classes."
        )


def _binned(column: pl.Series, type: str, options: TableOptions, weights: Array | None, reading: Reading) -> Decision:
    name = column.name
    if type not in NUMBERS + MOMENTS:
        raise InputError(f"--target-bins needs numbers, dates or times, but the target {name!r} is {type}.")
    numbers = on_number_line(column).to_numpy()
    cuts = _equal_cuts(numbers, type, options.target_bins or 0, weights)
    bounds = [reading.text_of(from_number(cut, type)) for cut in cuts]
    middle = [f"{lo} to below {hi}" for lo, hi in pairwise(bounds)]
    classes = (f"below {bounds[0]}", *middle, f"{bounds[-1]} or more") if cuts else (column[0],)
    return Decision(name, "text", classes, tuple(cuts))


def _equal_cuts(numbers: Array, type: str, bins: int, weights: Array | None) -> list[float]:
    if bins > MAX_CLASSES:
        raise InputError(f"--target-bins is {bins:,}, and the limit is {MAX_CLASSES:,} classes.")
    values, places = np.unique(numbers, return_inverse=True)
    counts = np.bincount(places, weights)
    below = np.cumsum(counts)[:-1]
    if not len(below):
        return []
    gaps = {int(np.abs(below - counts.sum() * i / bins).argmin()) for i in range(1, bins)}
    whole = bool((values == np.floor(values)).all())
    return [threshold(float(values[gap]), float(values[gap + 1]), type, whole) for gap in sorted(gaps)]
