"""Samples and folds that depend on what the rows hold and on the seed, never on their order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from miner import tuning
from miner.kernels import Array, each, each_span, kernel, read_only, sorted_with_order
from miner.tables.columns import as_doubles, on_number_line, plain_series, type_of
from miner.tables.roles import Attribute
from miner.tables.table import DecisionTable

_CHUNK = 65_536


@dataclass(frozen=True)
class Sample:
    """Rows that a search runs on, by class and shuffled within each.

    `values` is [attributes, rows], NaN where missing. A row stands for `class_weights[label]` rows of the table,
    unless it has one of its own among the `row_weights`. `rows` says where each stands in the table.
    A number or a time has `outcomes`.
    """

    values: Array
    labels: Array
    class_weights: Array
    row_weights: Array | None = None
    rows: Array | None = None
    outcomes: Array | None = None

    @property
    def weights(self) -> Array:
        """How many rows of the table each row stands for."""
        return self.class_weights[self.labels] if self.row_weights is None else self.row_weights

    @property
    def unit(self) -> float:
        """The weight that is as much evidence as one row. Uneven weights add up to their effective sample size."""
        weights = self.row_weights
        return float(self.class_weights.max() if weights is None else weights @ weights / weights.sum())

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.class_weights)


@dataclass(frozen=True)
class Shuffled:
    """Row numbers by class, then by a hash of the row. Equal rows stand together, in no matter what order.

    Where rows have been copied, as by loading a file twice, `originals` marks the first of each set of equal rows.
    """

    rows: Array
    originals: Array | None = None

    @property
    def n_originals(self) -> int:
        return len(self.rows) if self.originals is None else int(np.count_nonzero(self.originals))

    @property
    def notices(self) -> tuple[str, ...]:
        copies = len(self.rows) - self.n_originals
        notice = (
            f"{copies:,} of {len(self.rows):,} rows are copies of others. The search takes each row once, and tests "
            "keep copies together, but strength, support and p-values count them all."
        )
        return (notice,) if copies else ()

    def folds(self, n: int) -> Array:
        """The fold of each of `rows`. Copies share one, as a row is not unseen if its copy was seen."""
        return (np.arange(len(self.rows)) if self.originals is None else np.cumsum(self.originals) - 1) % n


@kernel
def _mix(hashes: Array, values: Array) -> None:
    for i in range(len(hashes)):
        # One NaN for all, and one zero for both signs.
        value = np.float64(values[i] + 0.0 if values[i] == values[i] else 1.23456789e307)
        mixed = (hashes[i] ^ value.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        hashes[i] = mixed ^ (mixed >> np.uint64(32))


@kernel
def _hash_texts(ends: Array, text: Array, hashes: Array) -> None:
    """FNV-1a. Polars' own hash differs between its releases."""
    for i in range(len(hashes)):
        mixed = np.uint64(0xCBF29CE484222325)
        for byte in text[ends[i] : ends[i + 1]]:
            mixed = (mixed ^ byte) * np.uint64(0x100000001B3)
        hashes[i] = (mixed ^ (mixed >> np.uint64(32))) & np.uint64(2**53 - 1)


def _seeds(n_rows: int, seed: int) -> Array:
    return np.full(n_rows, np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])


def row_hashes(frame: pl.DataFrame, seed: int) -> Array:
    """A hash of each row's values, whatever the width of their types."""
    keys = _seeds(frame.height, seed)
    for column in frame.get_columns() if frame.height else ():
        if type_of(column.dtype) == "text":
            texts = plain_series(column).fill_null("\0").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
            _, ends, text = texts.buffers()
            numbers = np.empty(frame.height)
            _hash_texts(np.frombuffer(ends, np.int64)[texts.offset :], np.frombuffer(text, np.uint8), numbers)
        else:
            numbers = on_number_line(column).to_numpy()
        _mix(keys, read_only(numbers))
    return keys


def shuffled(table: DecisionTable, seed: int) -> Shuffled:
    # In single precision, weights are the same whatever factor they were scaled from.
    weights = None if table.weights is None else pl.DataFrame({"weight": table.weights.astype(np.float32)})
    # Whole weights have no part in the order, which is then that of the rows repeated.
    is_plain = weights is None or table.weight_sums.are_whole
    rows, firsts = _sorted(table, _seeds(table.n_rows, seed) if is_plain else row_hashes(pl.DataFrame(weights), seed))
    if firsts.all():
        return Shuffled(rows)
    marks = [] if weights is None else weights.get_columns()
    if np.count_nonzero(firsts) < tuning.TINY_TABLE or not _are_copies(table, rows, firsts):
        # Equal rows may be chance, but not if they have one id.
        ids = [plain_series(table.frame[name]) for name, role in table.set_aside.items() if role == "id"]
        if not (ids and all(column.count() == len(column) > column.n_unique() for column in ids)):
            return Shuffled(rows)
        marks += ids
    if not marks:
        return Shuffled(rows, firsts)
    marked, originals = _sorted(table, row_hashes(pl.DataFrame({str(i): c for i, c in enumerate(marks)}), seed))
    return Shuffled(rows) if originals.all() else Shuffled(marked, originals)


def _sorted(table: DecisionTable, keys: Array) -> tuple[Array, Array]:
    """The rows in the order of their hashes, which start from `keys`, and whether each differs from the one before."""

    def hash_rows(start: int) -> None:
        rows = slice(start, start + _CHUNK)
        for attribute in table.attributes:
            _mix(keys[rows], attribute.numbers(rows))
        for numbers in () if table.outcomes is None else table.outcomes[rows].T:
            _mix(keys[rows], read_only(np.ascontiguousarray(numbers)))
        keys[rows] = (keys[rows] >> np.uint64(10)) | (table.labels[rows].astype(np.uint64) << np.uint64(54))

    each(hash_rows, range(0, table.n_rows, _CHUNK), table.n_rows * len(table.attributes))
    keys, rows = sorted_with_order(keys, 54 + len(table.class_weights).bit_length())
    firsts = np.ones(len(rows), bool)
    np.not_equal(keys[1:], keys[:-1], out=firsts[1:])
    return rows, firsts


def _are_copies(table: DecisionTable, rows: Array, firsts: Array) -> bool:
    """Whether many rows recur a few times each, although the columns vary far too much for that to be chance."""
    if np.count_nonzero(firsts) > tuning.FEW_REPEATS * len(rows):
        return False
    starts = np.flatnonzero(firsts)
    if np.diff(starts, append=len(rows)).max() > tuning.MOST_COPIES:
        return False
    return vary_widely(table, rows[starts], len(rows))


def vary_widely(table: DecisionTable, distinct: Array, n_rows: int) -> bool:
    """Whether the columns of these rows vary so much that no two of `n_rows` would be equal by chance."""
    some, chance = distinct[:: len(distinct) // tuning.COPY_PROBE + 1], float(n_rows)
    for attribute in table.attributes:
        counts = np.unique(attribute.data.to_numpy().take(some), return_counts=True)[1]
        chance *= ((counts * (counts - 1)).sum() + 1) / (len(some) * (len(some) - 1) + 1)
    return chance < tuning.COPY_CHANCE


def draw_sample(
    table: DecisionTable, shuffle: Shuffled, attributes: Sequence[Attribute], size: int, *, weighed: bool = False
) -> Sample:
    """About `size` rows, in which rare classes have more than their share. Copies are no further evidence.

    A row is drawn as often as its weight says, so that tests can count rows. If `weighed`, and the weights are not
    whole, rows are drawn alike and keep their weights, which loses none of the light ones.
    """
    weights = table.weights
    keeps_weights = weighed and weights is not None and not table.weight_sums.are_whole
    rows, quotas = _drawn(replace(table, weights=None) if keeps_weights else table, shuffle, size)
    values = np.empty((len(attributes), len(rows)))

    def gather(span: slice) -> None:
        for attribute, out in zip(attributes[span], values[span], strict=True):
            out[:] = as_doubles(attribute.data.to_numpy().take(rows))

    each_span(gather, len(values), values.size)
    labels = np.repeat(np.arange(len(quotas), dtype=np.int16), quotas)
    outcomes = None if table.outcomes is None else table.outcomes[rows]
    sample = Sample(values, labels, table.class_rows / np.maximum(quotas, 1), rows=rows, outcomes=outcomes)
    if weights is None or not keeps_weights:
        return sample
    whole, drawn = (np.bincount(table.labels[some], weights[some], len(quotas)) for some in (slice(None), rows))
    return replace(sample, row_weights=weights[rows] * (whole * table.class_weights)[labels] / drawn[labels])


def repeated(table: DecisionTable, shuffle: Shuffled, size: int) -> tuple[DecisionTable, Shuffled]:
    """A weighted table as about `size` rows at most, for a method that counts rows."""
    if table.weights is None:
        return table, shuffle
    rows, quotas = _drawn(table, shuffle, size)
    is_sample = bool((quotas != table.class_rows).any())
    class_weights = table.class_rows / np.maximum(quotas, 1)
    plain = replace(table.take(rows), weights=None, class_weights=class_weights, is_sample=is_sample)
    return plain, Shuffled(np.arange(len(rows)))


def _drawn(table: DecisionTable, shuffle: Shuffled, size: int) -> tuple[Array, Array]:
    """The rows of a sample, by class, and how many each class has."""
    order = shuffle.rows if shuffle.originals is None else shuffle.rows[shuffle.originals]
    class_rows = table.rows_held(slice(None) if shuffle.originals is None else order).tolist()
    n_rows, fewest, start, picks = sum(class_rows), size // (tuning.RARE_SHARE * len(class_rows)), 0, []
    ends = (
        np.searchsorted(table.labels[order], np.arange(len(class_rows)), "right") if table.weights is not None else None
    )
    for label, rows in enumerate(class_rows):
        quota = min(rows, max(rows * size // n_rows, fewest))
        # Even steps give repeated rows their fair share.
        places = (2 * np.arange(quota) + 1) * float(rows) // (2 * quota) if quota else np.empty(0)
        end = start + rows if ends is None else ends[label]
        if table.weights is not None and quota:
            reached = np.cumsum(table.weights[order[start:end]])
            places = np.searchsorted(reached, (places + 0.5) * (reached[-1] / rows))
        picks.append(start + places.astype(np.int64))
        start = end
    return order.take(np.concatenate(picks)), np.array(list(map(len, picks)))
