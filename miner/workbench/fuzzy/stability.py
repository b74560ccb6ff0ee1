"""How far each model's approximations move when noise is added to a table."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from miner.calling import taking
from miner.display import Displayed
from miner.kernels import Array
from miner.options.fuzzy import StabilityOptions, numbers
from miner.progress import Progress
from miner.tables.frames import as_frame
from miner.workbench.fuzzy.approximator import Approximator, Degrees, Sets
from miner.workbench.fuzzy.connectives import SLACK
from miner.workbench.fuzzy.models import MODELS, Model
from miner.workbench.fuzzy.points import FARTHEST, Scales, mixed_order
from miner.workbench.fuzzy.relations import Similarity
from miner.workbench.fuzzy.targets import read_classes

_SAMPLED_CELLS, _SAMPLED_ROWS = 100_000, (100, 2000)
_MEASURES = ("lower_change", "upper_change", "lower_correlation", "upper_correlation", "agreement")


@dataclass(frozen=True)
class Stability(Displayed):
    """`comparison` has a row for each noise, level and model, with these means over the repeats.

    A *change* is the mean absolute change of a membership. A *correlation* is Pearson's, between the memberships before
    and after, which does not favour a model whose memberships are all small. `agreement` is the share of rows whose
    best class, by the sum of both memberships, stays the same. `steadiest` has the model of highest mean
    correlation, by kind of noise.
    """

    n_rows: int
    steadiest: dict[str, str]
    comparison: pl.DataFrame
    notices: tuple[str, ...]


@taking(StabilityOptions)
def stability(frame: Any, options: StabilityOptions, progress: Progress) -> Stability:
    """Compare the five models under attribute and label noise."""
    table, _ = read_classes(as_frame(frame), options.target, options)
    order = mixed_order(table, options.seed)
    fewer = int(np.clip(_SAMPLED_CELLS // max(len(table.attributes), 1), *_SAMPLED_ROWS))
    rows, n_classes = order[: options.sample or fewer], len(table.decision.classes)
    points, labels = Scales.of(table, order, options.deviations).table_points(table, rows), table.labels[rows]
    ordered = np.array([attribute.ordered for attribute in table.attributes])
    alike: dict[object, list[Model]] = {}
    for model in (kind(options) for kind in MODELS.values()):
        alike.setdefault((model.counts_rows, model.neighbours), []).append(model)

    def approximate(points: Array, labels: Array) -> list[Degrees]:
        relation, sets = Similarity(points, options.similarity), Sets(labels, n_classes)
        form = "exact" if options.form == "exact" else "neighbours"
        found: dict[type[Model], Degrees] = {}
        for some in alike.values():
            found |= zip(
                map(type, some), Approximator(some[0], relation, sets, form).of_each(some, points), strict=True
            )
        return [found[kind] for kind in MODELS.values()]

    clean, measured = approximate(points, labels), []
    trials = list(product(("attribute", "label"), sorted(set(numbers(options.levels))), range(options.repeats)))
    for i, (noise, level, repeat) in enumerate(trials):
        progress(f"Adding {noise} noise", i / len(trials))
        rng = np.random.default_rng([options.seed, repeat])
        if noise == "label":
            noisy = approximate(points, noisy_labels(labels, n_classes, level, rng))
        else:
            noisy = approximate(noisy_points(points, ordered, level, rng), labels)
        measured += [(noise, level, *row[:1], *_compare(*row[1:])) for row in zip(MODELS, clean, noisy, strict=True)]

    keys = ("noise", "level", "model")
    comparison = pl.DataFrame(measured, [*keys, *_MEASURES], orient="row").fill_nan(None)
    comparison = comparison.group_by(keys, maintain_order=True).mean()
    correlation = ((pl.col("lower_correlation").fill_null(0) + pl.col("upper_correlation").fill_null(0)) / 2).mean()
    ranked = comparison.group_by("noise", "model").agg(score=correlation).sort("noise", "score", "model")
    sampled = (f"Compared on a random {len(rows):,} of {table.n_rows:,} rows. --sample takes more.",)
    notices = table.notices + (sampled if len(rows) < table.n_rows else ())
    return Stability(len(rows), dict(ranked.select("noise", "model").rows()), comparison, notices)


def noisy_labels(labels: Array, n_classes: int, level: float, rng: np.random.Generator) -> Array:
    """This share of the rows, and at least one, gets another class at random."""
    rows = rng.permutation(len(labels))[: max(1, round(level * len(labels)))]
    noisy = labels.copy()
    noisy[rows] = (labels[rows] + rng.integers(1, n_classes, len(rows))) % n_classes
    return noisy


def noisy_points(points: Array, ordered: Array, level: float, rng: np.random.Generator) -> Array:
    """Numbers get Gaussian noise of `level` standard deviations. This share of categories is taken from other rows."""
    noisy = points.copy()
    for column, is_ordered in zip(noisy.T, ordered, strict=True):
        if not is_ordered:
            column[:] = np.where(rng.random(len(column)) < level, rng.permutation(column), column)
        elif (finite := np.abs(column) < FARTHEST).any():
            column[finite] += rng.normal(0, level * column[finite].std(), finite.sum())
    return noisy


def _compare(before: Degrees, after: Degrees) -> tuple[float, ...]:
    pairs = (before.lower.ravel(), after.lower.ravel()), (before.upper.ravel(), after.upper.ravel())
    best = [(degrees.lower + degrees.upper).argmax(axis=1) for degrees in (before, after)]
    return (
        *(float(np.abs(a - b).mean()) for a, b in pairs),
        *(float(np.corrcoef(a, b)[0, 1]) if min(np.ptp(a), np.ptp(b)) > SLACK else np.nan for a, b in pairs),
        float((best[0] == best[1]).mean()),
    )
