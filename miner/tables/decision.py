"""The decision column: its classes, or the strata of a number or a time, and each row's label."""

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
from miner.tables.events import Event
from miner.tables.numeric import read_event, read_outcomes, strata, strata_cuts
from miner.tables.reading import AS_HELD, Reading
from miner.tables.thresholds import threshold
from miner.values import MOMENTS, NUMBERS, from_number, to_text

MAX_CLASSES = 1000


@dataclass(frozen=True)
class Decision:
    """The target's name, and its classes in sorted order with their type. A binned target has `cuts`.

    Of two classes, one is `positive`. Where that stands against several others, `one` holds its value.
    The `kind` may also be a number, or a time with its `event`. Its classes are then the strata that `strata` cut.
    A number's `centre` is near its median.
    """

    name: str
    type: str
    classes: tuple[Any, ...]
    cuts: tuple[float, ...] = ()
    positive: int | None = None
    one: tuple[Any, ...] = ()
    kind: str = "classes"
    event: Event | None = None
    strata: tuple[tuple[float, ...], ...] = ()
    centre: float = 0.0

    @property
    def is_numeric(self) -> bool:
        return self.kind != "classes"

    @property
    def columns(self) -> list[str]:
        return [self.name, *([self.event.name] if self.event else [])]

    def read(self, frame: pl.DataFrame) -> tuple[Array, Array | None]:
        """The labels of converted rows that have a decision, and any outcomes: see `miner.tables.numeric`."""
        if not self.is_numeric:
            return self.labels(frame.get_column(self.name)), None
        outcomes = read_outcomes(frame, self.name, self.event)
        return strata(outcomes, self.strata or [()]), outcomes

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

    def around(self, wanted: str | None, class_rows: Array) -> tuple[Decision, Array]:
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
    """Labels keep their spelling, so text becomes numbers only where an option says that it is."""
    return convert(column, options, as_names=not options.reads_numbers, counts=counts)


def is_numeric(column: pl.Series, options: TableOptions, weights: Array | None = None) -> bool:
    """Whether a converted target without missing values is a number or a time, and not a set of labels."""
    name, type = column.name, type_of(column.dtype)
    if options.event and type == "duration":
        return True
    if options.event and type not in NUMBERS:
        raise InputError(
            f"With --event the target is a length of time as a number or a duration, but {name!r} holds {type} values."
        )
    if options.target_bins or name in options.categorical or type not in NUMBERS:
        return False
    if options.reads_numbers or column.head(MAX_CLASSES).n_unique() > tuning.MANY_LABELS:
        return True
    values = column.unique()
    return is_continuous(len(values), _n_rows(column, weights), type != "integer" and (values != values.floor()).any())


def _n_rows(column: pl.Series, weights: Array | None) -> int:
    return len(column) if weights is None else max(len(column), int(weights.sum()))


def read_numeric(frame: pl.DataFrame, options: TableOptions, weights: Array | None) -> tuple[Decision, Array, Array]:
    """The decision of rows whose target `is_numeric`, with their labels and outcomes."""
    name, kind = options.target, "time" if options.event else "number"
    for option in options.needing_classes:
        raise classes_needed(frame.get_column(name), options, option)
    event = read_event(frame.get_column(options.event), options.class_of_interest) if options.event else None
    outcomes = read_outcomes(frame, name, event)
    cuts = strata_cuts(outcomes, weights)
    classes = tuple(range(max(sum(len(each) + 1 for each in cuts), 2)))
    type = type_of(frame.schema[name]) or ""
    centre = 0.0 if event else float(np.median(cuts[0] or outcomes[0]))
    decision = Decision(name, type, classes, kind=kind, event=event, strata=cuts, centre=centre)
    return decision, strata(outcomes, cuts), outcomes


def classes_needed(column: pl.Series, options: TableOptions, subject: str = "This method") -> InputError:
    name, distinct = column.name, column.n_unique()
    if options.event:
        return InputError(f"{subject} needs classes, and with --event the target {name!r} is a time.")
    keep = f", or keep them as classes with --categorical {name}" if distinct <= MAX_CLASSES else ""
    return InputError(
        f"{subject} needs classes, and the target {name!r} is continuous: it has {distinct:,} distinct values in "
        f"{len(column):,} rows. Bin it with --target-bins 3{keep}."
    )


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
        _refuse_unfit(name, values, _n_rows(column, weights), type, name in options.categorical)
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
    """Whether a target of numbers is a measurement, and not a set of labels."""
    return distinct > tuning.MANY_LABELS or (
        fractional and distinct > n_rows / 2 and distinct >= tuning.FEWEST_MEASURED
    )


def _refuse_unfit(name: str, values: pl.Series, n_rows: int, type: str, categorical: bool) -> None:
    distinct = len(values)
    if type in MOMENTS and not categorical and distinct > max(tuning.MANY_LABELS, min(n_rows / 2, MAX_CLASSES)):
        keep = f", or keep them as classes with --categorical {name}" if distinct <= MAX_CLASSES else ""
        raise InputError(
            f"The target {name!r} is continuous: it has {distinct:,} distinct values in {n_rows:,} rows. "
            f"Make a number of it, such as days, or bin it with --target-bins 3{keep}."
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
