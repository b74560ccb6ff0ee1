"""Gamma, Ziarko's dependency of the decision on a set of attributes, counted on the whole table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np
import polars as pl

from miner.dictionaries import dictionary
from miner.discretise import Bins, ordered_codes, value_codes
from miner.granules import granulate, packed_keys
from miner.kernels import Array, each
from miner.progress import quiet
from miner.reducts import Found
from miner.results import Progress, Reduct
from miner.roles import Attribute
from miner.table import DecisionTable
from miner.work import step

_SHARD_ROWS = 1 << 18


def default_beta(class_rows: Array) -> float:
    """Half the error of always answering the majority class, so that no attributes give a gamma of 0."""
    return min(float(f"{(1 - class_rows.max() / class_rows.sum()) / 2:.2g}"), 0.49)


@lru_cache
def as_written(number: float) -> Fraction:
    """The fraction that a float stands for: 0.2 is 1/5, and 1 / 3 a third."""
    return Fraction(str(number)).limit_denominator(10**9)


def admissible(wrong: Array, rows: Array, beta: float) -> Array:
    """Whether wrong / rows <= beta, exactly, taking beta as it is written: in floats (1 - 0.8) * 5 < 1."""
    share = as_written(beta)
    if not share:
        return np.asarray(wrong <= 0)
    return np.asarray(wrong * np.int64(share.denominator) <= rows * np.int64(share.numerator))


def gamma(codes: Sequence[Array], sizes: Sequence[int], labels: Array, weights: Array, beta: float) -> float:
    """The share of rows in granules where one class has at least 1 - beta of the rows."""
    keys = packed_keys(codes or [np.zeros(len(labels), np.uint8)], sizes or [1])
    counts = pl.LazyFrame({**keys, "label": labels, "weight": weights})
    by_class = counts.group_by(*keys, "label").agg(pl.col("weight").sum())
    granules = by_class.group_by(*keys).agg(rows=pl.col("weight").sum(), most=pl.col("weight").max()).collect()
    rows, most = granules["rows"].to_numpy(), granules["most"].to_numpy()
    return float(rows[admissible(rows - most, rows, beta)].sum() / rows.sum())


@dataclass(frozen=True)
class Grouping:
    """How an attribute parts granules: by its `cuts`, or without them by each of its values."""

    attribute: str
    type: str
    cuts: tuple[float, ...] | None

    @classmethod
    def of(cls, bins: Bins) -> "Grouping":
        attribute = bins.attribute
        return cls(attribute.name, attribute.type, tuple(bins.granule_cuts) if attribute.ordered else None)


def count_granules(
    attributes: Mapping[str, Attribute], partition: Sequence[Grouping], labels: Array, rows: slice = slice(None)
) -> pl.DataFrame:
    """A row for each granule and class: a column "0", "1", ... for each attribute, the `label` and the `weight`.

    A nominal attribute's column holds its values, as its codes differ from shard to shard.
    """
    read = [attributes[grouping.attribute] for grouping in partition]
    codes, sizes = [], []
    for attribute, grouping in zip(read, partition, strict=True):
        if attribute.values is None:
            codes.append(ordered_codes(attribute.numbers(rows), list(grouping.cuts or ()), attribute.type))
            sizes.append(len(grouping.cuts or ()) + 2)
        else:
            codes.append(value_codes(attribute.numbers(rows)))
            sizes.append(len(attribute.values) + 1)
    granules = granulate(codes, sizes, labels[rows])
    first = granules["row"]
    columns = {
        str(i): code[first.to_numpy()] if a.values is None else a.values.gather(a.data[rows].gather(first))
        for i, (a, code) in enumerate(zip(read, codes, strict=True))
    }
    return pl.DataFrame({**columns, "label": granules["label"], "weight": granules["weight"]})


def add_granules(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    return pl.concat(frames).group_by(pl.exclude("weight")).agg(pl.col("weight").sum())


def granules_of(table: DecisionTable, partition: Sequence[Grouping]) -> pl.DataFrame:
    attributes = {attribute.name: attribute for attribute in table.attributes}
    shards = [slice(start, start + _SHARD_ROWS) for start in range(0, table.n_rows, _SHARD_ROWS)]
    return add_granules(each(partial(count_granules, attributes, partition, table.labels), shards, table.n_rows))


@dataclass(frozen=True)
class Granulated:
    """A reduct's attributes, and their granules as `count_granules` gives them, in the columns that `places` names."""

    found: Found
    attributes: tuple[str, ...]
    granules: pl.DataFrame
    places: tuple[int, ...]


@step
def measure(reduct: Granulated, beta: float, progress: Progress = quiet) -> Reduct:
    """Gamma after each attribute, and each one's significance: the gamma lost by dropping it alone."""
    coded = [dictionary(reduct.granules[str(place)]) for place in reduct.places]
    codes, sizes = [value_codes(indexes.to_numpy()) for _, indexes in coded], [len(v) + 1 for v, _ in coded]
    labels, weights = reduct.granules["label"].to_numpy(), reduct.granules["weight"].to_numpy()

    def gamma_of(kept: Sequence[int]) -> float:
        return gamma([codes[a] for a in kept], [sizes[a] for a in kept], labels, weights, beta)

    places = range(0 if reduct.found.kind == "superreduct" else len(codes))
    gammas = [gamma_of(range(taken)) for taken in (*places, len(codes))]
    without = [gamma_of([a for a in places if a != dropped]) for dropped in places]
    return Reduct(
        attributes=reduct.attributes,
        gammas=tuple(gammas[1:]),
        significances=tuple(gammas[-1] - rest for rest in without),
        gamma=gammas[-1],
        stopped=reduct.found.stopped,
        kind=reduct.found.kind,
    )
