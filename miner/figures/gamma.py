"""Gamma, Ziarko's dependency of the decision on a set of attributes, counted on the whole table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from miner.cuts.discretise import Bins, ordered_codes, value_codes
from miner.figures.gain import expected_gain, regions
from miner.granules.blocks import Blocks, find_blocks, whole_rows
from miner.granules.equivalence import granulate
from miner.kernels import Array, each
from miner.progress import Progress, quiet
from miner.reducts.search import AttributeSet
from miner.results import Reduct
from miner.tables.dictionaries import dictionary
from miner.tables.roles import Attribute
from miner.tables.table import DecisionTable
from miner.work import step

_SHARD_ROWS = 1 << 18


def default_beta(class_rows: Array) -> float:
    """Half the error of always answering the majority class, so that no attributes give a gamma of 0."""
    return min(float(f"{(1 - class_rows.max() / class_rows.sum()) / 2:.2g}"), 0.49)


@dataclass(frozen=True)
class Grouping:
    """How an attribute parts granules: by its `cuts`, or without them by each of its values."""

    attribute: str
    type: str
    cuts: tuple[float, ...] | None

    @classmethod
    def of(cls, bins: Bins) -> Grouping:
        attribute = bins.attribute
        return cls(attribute.name, attribute.type, tuple(bins.granule_cuts) if attribute.ordered else None)


def count_granules(
    attributes: Mapping[str, Attribute],
    partition: Sequence[Grouping],
    labels: Array,
    weights: Array | None,
    rows: slice = slice(None),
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
    granules = granulate(codes, sizes, labels[rows], None if weights is None else weights[rows])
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


def granules_of(table: DecisionTable, partition: Sequence[Grouping], weights: Array | None) -> pl.DataFrame:
    attributes = {attribute.name: attribute for attribute in table.attributes}
    shards = [slice(start, start + _SHARD_ROWS) for start in range(0, table.n_rows, _SHARD_ROWS)]
    return add_granules(
        each(partial(count_granules, attributes, partition, table.labels, weights), shards, table.n_rows)
    )


@dataclass(frozen=True)
class Granulated:
    """A reduct's attributes, and their granules as `count_granules` gives them, in the columns that `places` names.

    Bounds are chosen for the `positive` class, if there is one.
    """

    found: AttributeSet
    attributes: tuple[str, ...]
    granules: pl.DataFrame
    places: tuple[int, ...]
    positive: int | None


@step
def measure(reduct: Granulated, beta: float, progress: Progress = quiet) -> Reduct:
    """Gamma and the expected gain after each attribute, and each one's significance: the gamma lost without it."""
    coded = [dictionary(reduct.granules[str(place)]) for place in reduct.places]
    codes, sizes = [value_codes(indexes.to_numpy()) for _, indexes in coded], [len(v) + 1 for v, _ in coded]
    labels, weights = reduct.granules["label"].to_numpy(), whole_rows(reduct.granules["weight"].to_numpy())
    rows = int(weights.sum())

    def blocks_of(kept: Sequence[int]) -> Blocks:
        return find_blocks([codes[a] for a in kept], [sizes[a] for a in kept], labels, weights)

    def gamma(blocks: Blocks) -> float:
        return (rows - blocks.unlabelled(beta)) / rows

    places, whole = range(0 if reduct.found.kind == "superreduct" else len(codes)), blocks_of(range(len(codes)))
    steps = [(gamma(blocks), expected_gain(blocks)) for blocks in (blocks_of(range(taken + 1)) for taken in places)]
    without = [gamma(blocks_of([a for a in places if a != dropped])) for dropped in places]
    bounds = regions(whole, reduct.positive) if places and reduct.positive is not None else None
    return Reduct(
        attributes=reduct.attributes,
        gammas=tuple(own for own, _ in steps),
        significances=tuple(gamma(whole) - rest for rest in without),
        gamma=gamma(whole),
        stopped=reduct.found.stopped,
        kind=reduct.found.kind,
        gains=tuple(own for _, own in steps),
        **(bounds._asdict() if bounds else {}),
    )
