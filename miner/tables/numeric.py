"""A target that is a number, or a time that may be censored.

Its *outcomes* are [rows, 1] numbers, or [rows, 2] times and events. Samples, cuts and reducts need labels, and get
*strata*: the quarters of the number, or the early and late halves of the censored times and of the events.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from miner import tuning
from miner.errors import InputError
from miner.kernels import Array
from miner.tables.columns import on_number_line, plain_series, type_of
from miner.tables.dictionaries import dictionary
from miner.tables.events import Event, event_key
from miner.tables.spelling import some
from miner.tables.thresholds import DAY, threshold
from miner.values import to_text

# The squares of larger numbers' squares would overflow.
_LARGEST = 1e70


def read_event(column: pl.Series, positive: str | None) -> Event:
    """Of yes and no, true and false, or 1 and 0, the first is the event. Among other values it must be named."""
    name, texts = column.name, {event_key(value): to_text(value) for value in _event_values(column)[0]}
    if len(texts) != 2:
        found = f"only {some(list(texts.values()))}" if len(texts) < 2 else f"{len(texts):,}: {some(texts.values())}"
        raise InputError(
            f"--event needs two values, for the event and for a time that is censored, but column {name!r} has {found}."
        )
    happened = "1" if positive is None and texts.keys() == {"0", "1"} else event_key(positive or "")
    if happened not in texts:
        first, second = texts.values()
        raise InputError(f"Column {name!r} holds {first!r} and {second!r}. Say which is the event with --positive.")
    return Event(name, texts.pop(happened), *texts.values())


def _event_values(column: pl.Series) -> tuple[pl.Series, Array]:
    if type_of(column.dtype) is None:
        raise InputError(f"--event needs two values, but column {column.name!r} holds {column.dtype}.")
    values, indexes = dictionary(plain_series(column))
    if indexes.has_nulls():
        raise InputError(
            f"--event needs two values, but column {column.name!r} is also missing in some rows that have a time. "
            "Fill those in, or leave them out with --where."
        )
    return values, indexes.to_numpy()


def read_outcomes(frame: pl.DataFrame, target: str, event: Event | None) -> Array:
    """For converted rows that all have a target. Durations count in days."""
    numbers = on_number_line(frame.get_column(target)).to_numpy()
    numbers = numbers / DAY if type_of(frame.schema[target]) == "duration" else numbers
    if len(numbers) and (size := max(numbers.max(), -numbers.min())) > _LARGEST:
        raise InputError(f"The target {target!r} has a value of size {size:g}. Mend those rows, or leave them out.")
    if event is None:
        return numbers[:, None]
    if len(numbers) and numbers.min() < 0:
        raise InputError(
            f"A time cannot be negative, but the target {target!r} has {numbers.min():g}. Mend those rows."
        )
    values, indexes = _event_values(frame.get_column(event.name))
    known = {event_key(event.censored): 0.0, event_key(event.happened): 1.0}
    if others := [to_text(value) for value in values if event_key(value) not in known]:
        raise InputError(
            f"--event needs two values, {event.happened!r} and {event.censored!r}, "
            f"but column {event.name!r} also has {some(others)}."
        )
    return np.column_stack([numbers, np.array([known[event_key(value)] for value in values]).take(indexes)])


def strata_cuts(outcomes: Array, weights: Array | None) -> tuple[tuple[float, ...], ...]:
    """The cuts of a number, or those of the censored times and those of the events."""
    if outcomes.shape[1] == 1:
        return (_halved(outcomes[:, 0], weights, tuning.STRATA_SPLITS),)
    sides = (outcomes[:, 1] == side for side in (0, 1))
    splits = tuning.STRATA_SPLITS - 1
    return tuple(_halved(outcomes[:, 0][rows], None if weights is None else weights[rows], splits) for rows in sides)


def _halved(numbers: Array, weights: Array | None, splits: int) -> tuple[float, ...]:
    """Halving again and again, unlike quantiles, still parts the claims where most rows have none."""
    counts: Array
    if weights is None:
        values, counts = np.unique(numbers, return_counts=True)
    else:
        values, places = np.unique(numbers, return_inverse=True)
        counts = np.bincount(places, weights)
    below, borders = np.concatenate([[0], np.cumsum(counts)]), [0, len(values)]
    for _ in range(splits):
        for first, end in list(pairwise(sorted(borders))):
            if end - first > 1:
                borders.append(first + 1 + int(np.abs(below[first + 1 : end] - below[[first, end]].mean()).argmin()))
    whole = bool((values == np.floor(values)).all())
    return tuple(threshold(float(values[at - 1]), float(values[at]), "double", whole) for at in sorted(borders[2:]))


def strata(outcomes: Array, cuts: Sequence[Sequence[float]]) -> Array:
    labels = [np.zeros(len(outcomes), np.int16) for _ in cuts]
    for own, each in zip(labels, cuts, strict=True):
        for cut in each:
            own += outcomes[:, 0] >= cut
    return labels[0] if len(cuts) == 1 else np.where(outcomes[:, 1] > 0, labels[1] + len(cuts[0]) + 1, labels[0])
