"""Samples and folds that depend on what the rows hold and on the seed, never on their order."""

from dataclasses import dataclass

import numpy as np

from miner.kernels import Array, each, each_span, kernel
from miner.table import DecisionTable

SEARCH_ROWS = 65_536
_CHUNK = 65_536


@dataclass(frozen=True)
class Sample:
    """The rows that the search runs on, shuffled.

    `values` is [attributes, rows], NaN where missing. A row stands for `class_weights[label]` rows of the table.
    """

    values: Array
    labels: Array
    class_weights: Array

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.class_weights)


@kernel
def _mix(hashes: Array, values: Array) -> None:
    for i in range(len(hashes)):
        # One NaN for all, and one zero for both signs.
        value = np.float64(values[i] + 0.0 if values[i] == values[i] else 1.23456789e307)
        mixed = (hashes[i] ^ value.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        hashes[i] = mixed ^ (mixed >> np.uint64(32))


def shuffled(table: DecisionTable, seed: int) -> Array:
    """Row numbers by class, then by a hash of the row. Equal rows stand together, in no matter what order."""
    keys = np.full(table.n_rows, np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])

    def hash_rows(start: int) -> None:
        rows = slice(start, start + _CHUNK)
        for attribute in table.attributes:
            _mix(keys[rows], _read_only(attribute.numbers(rows)))
        keys[rows] = (keys[rows] >> np.uint64(10)) | (table.labels[rows].astype(np.uint64) << np.uint64(54))

    each(hash_rows, range(0, table.n_rows, _CHUNK), table.n_rows * len(table.attributes))
    return np.argsort(keys)


def _read_only(values: Array) -> Array:
    """Numba would compile a kernel again for writable arrays."""
    values = np.ascontiguousarray(values).view()
    values.flags.writeable = False
    return values


def draw_sample(table: DecisionTable, seed: int, size: int = SEARCH_ROWS) -> Sample:
    """A stratified sample in which rare classes have more than their share, or the whole of a small table."""
    order, class_rows = shuffled(table, seed), table.class_rows
    share = class_rows * size // table.n_rows
    quotas = np.minimum(class_rows, np.maximum(share, size // (4 * len(class_rows))))
    starts = np.cumsum(class_rows) - class_rows
    # Even steps give repeated rows their fair share.
    picks = [
        start + (2 * np.arange(quota) + 1) * rows // (2 * quota)
        for start, rows, quota in zip(starts, class_rows, quotas, strict=True)
        if quota
    ]
    rows = order[np.random.default_rng(seed).permutation(np.concatenate(picks))].astype(np.uint32)
    values = np.empty((len(table.attributes), len(rows)))

    def gather(span: slice) -> None:
        for attribute, out in zip(table.attributes[span], values[span], strict=True):
            out[:] = attribute.numbers(rows)

    each_span(gather, len(values), values.size)
    return Sample(values, table.labels[rows], class_rows / np.maximum(quotas, 1))
