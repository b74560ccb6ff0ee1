"""Rows as points, on scales where two values are similar to the degree max(0, 1 - |a - b|).

A category is its index, so it is similar only to itself. So is a missing value, which lies far from all others.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from miner.errors import InputError
from miner.kernels import Array
from miner.tables.sampling import shuffled
from miner.tables.table import DecisionTable

MISSING = -3e7
FARTHEST = 2e7
_RANKED_ROWS = 20_000
"""Ranks among so many rows are far finer than any neighbourhood."""


@dataclass(frozen=True)
class Scales:
    """Half of each column's least value, and half of the difference at which similarity ends: wholes may overflow."""

    lows: Sequence[float]
    spans: Sequence[float]

    @classmethod
    def of(cls, table: DecisionTable, order: Array, deviations: float | None) -> Scales:
        """Sums run along `order`, so that not even their rounding depends on the order of the rows."""
        _require_columns(table)
        scales = [
            _scale(attribute.numbers(slice(None))[order] / 2, deviations) if attribute.ordered else (0.0, 0.5)
            for attribute in table.attributes
        ]
        return cls(*zip(*scales, strict=True))

    def points(self, columns: Iterable[Array], n_rows: int) -> Array:
        """[rows, columns], from the columns' numbers with NaN where missing."""
        points = np.empty((len(self.lows), n_rows))
        for out, column, low, span in zip(points, columns, self.lows, self.spans, strict=True):
            np.clip((column / 2 - low) / span, -FARTHEST, FARTHEST, out=out)
            out[np.isnan(out)] = MISSING
        return np.ascontiguousarray(points.T)

    def table_points(self, table: DecisionTable, rows: Array) -> Array:
        return self.points((attribute.numbers(slice(None))[rows] for attribute in table.attributes), len(rows))


@dataclass(frozen=True)
class RankScales(Scales):
    """Scales on which a number is its mean rank among the `sorted` values of its column, so skew does not count."""

    sorted: Sequence[Array | None]

    @classmethod
    def of(cls, table: DecisionTable, order: Array, deviations: float | None) -> RankScales:
        """Ranks are those among the first rows of `order`."""
        _require_columns(table)
        columns = [a.numbers(slice(None))[order[:_RANKED_ROWS]] if a.ordered else None for a in table.attributes]
        known = [None if column is None else np.sort(column[~np.isnan(column)]) for column in columns]
        scales = [(0.0, 0.5) if each is None else _scale(_ranks(each, each) / 2, deviations) for each in known]
        lows, spans = zip(*scales, strict=True)
        return cls(lows, spans, known)

    def points(self, columns: Iterable[Array], n_rows: int) -> Array:
        ranked = (c if known is None else _ranks(c, known) for c, known in zip(columns, self.sorted, strict=True))
        return super().points(ranked, n_rows)


def _ranks(values: Array, known: Array) -> Array:
    return np.where(np.isnan(values), np.nan, (known.searchsorted(values) + known.searchsorted(values, "right")) / 2)


def _require_columns(table: DecisionTable) -> None:
    if not table.attributes:
        causes = " ".join(table.notices) or "Name fewer in --ignore."
        raise InputError(f"No column is left to compare rows on. {causes}")


def _scale(halves: Array, deviations: float | None) -> tuple[float, float]:
    halves = halves[np.isfinite(halves)]
    low, high = (halves.min(), halves.max()) if len(halves) else (0.0, 0.0)
    if low == high:
        return low, 0.5
    return low, (high - low) * (1 if deviations is None else deviations * ((halves - low) / (high - low)).std())


def mixed_order(table: DecisionTable, seed: int) -> Array:
    """The rows in a random order that depends on what they hold. Ties among neighbours then favour no class."""
    return np.random.default_rng(seed).permutation(shuffled(table, seed).rows)
