"""Gamma, Ziarko's dependency of the decision on a set of attributes, counted on the whole table."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import polars as pl

from miner.discretise import Bins
from miner.granules import granulate, packed_keys
from miner.kernels import Array, each
from miner.reducts import Found
from miner.results import Reduct
from miner.table import DecisionTable

_SHARD_ROWS = 1 << 18


def default_beta(class_rows: Array) -> float:
    """Half the error of always answering the majority class, so that no attributes give a gamma of 0."""
    return min(float(f"{(1 - class_rows.max() / class_rows.sum()) / 2:.2g}"), 0.49)


def admissible(wrong: Array, rows: Array, beta: float) -> Array:
    """Whether wrong / rows <= beta, exactly, taking beta as it is written: in floats (1 - 0.8) * 5 < 1."""
    share = Fraction(str(beta)).limit_denominator(10**9)
    return np.asarray(wrong.astype(np.int64) * share.denominator <= rows.astype(np.int64) * share.numerator)


def gamma(codes: Sequence[Array], sizes: Sequence[int], labels: Array, weights: Array, beta: float) -> float:
    """The share of rows in granules where one class has at least 1 - beta of the rows."""
    keys = packed_keys(codes or [np.zeros(len(labels), np.uint8)], sizes or [1])
    counts = pl.LazyFrame({**keys, "label": labels, "weight": weights})
    by_class = counts.group_by(*keys, "label").agg(pl.col("weight").sum())
    granules = by_class.group_by(*keys).agg(rows=pl.col("weight").sum(), most=pl.col("weight").max()).collect()
    rows, most = granules["rows"].to_numpy(), granules["most"].to_numpy()
    return float(rows[admissible(rows - most, rows, beta)].sum() / rows.sum())


def measure_reduct(
    table: DecisionTable, all_bins: Sequence[Bins], found: Found, beta: float, *, stepwise: bool = True
) -> Reduct:
    """Gamma after each attribute, and each one's significance: the gamma lost by dropping it alone."""
    bins = [all_bins[a] for a in found.attributes]
    sizes = [b.n_groups for b in bins]
    codes, labels, weights = _class_counts(table, bins)

    def gamma_of(kept: Sequence[int]) -> float:
        return gamma([codes[a] for a in kept], [sizes[a] for a in kept], labels, weights, beta)

    places = range(len(bins) if stepwise else 0)
    gammas = [gamma_of(range(taken)) for taken in (*places, len(bins))]
    without = [gamma_of([a for a in places if a != dropped]) for dropped in places]
    return Reduct(
        attributes=tuple(b.attribute.name for b in bins),
        gammas=tuple(gammas[1:]),
        significances=tuple(gammas[-1] - rest for rest in without),
        gamma=gammas[-1],
        stopped=found.stopped,
        kind=found.kind,
    )


def _class_counts(table: DecisionTable, bins: Sequence[Bins]) -> tuple[list[Array], Array, Array]:
    """The table reduced to a row for each granule and class. Shards' counts add up."""
    if not bins:
        return [], np.arange(len(table.class_rows)), table.class_rows
    sizes = [b.n_groups for b in bins]

    def reduce(codes: list[Array], labels: Array, weights: Array | None = None) -> tuple[list[Array], Array, Array]:
        granules = granulate(codes, sizes, labels, weights)
        first = granules["row"].to_numpy()
        return [column[first] for column in codes], labels[first], granules["weight"].to_numpy()

    def shard(index: int) -> tuple[list[Array], Array, Array]:
        rows = slice(index * _SHARD_ROWS, (index + 1) * _SHARD_ROWS)
        labels = table.labels[rows]
        return reduce([b.group_codes(b.attribute.numbers(rows)) for b in bins], labels)

    codes, labels, weights = zip(*each(shard, range(math.ceil(table.n_rows / _SHARD_ROWS)), table.n_rows), strict=True)
    columns = [np.concatenate(parts) for parts in zip(*codes, strict=True)]
    return reduce(columns, np.concatenate(labels), np.concatenate(weights))
