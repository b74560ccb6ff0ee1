"""A model's lower and upper approximations of some sets, computed a batch of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from miner.errors import InputError
from miner.kernels import Array
from miner.progress import Progress, quiet
from miner.workbench.fuzzy.models import Model
from miner.workbench.fuzzy.neighbours import BUDGET
from miner.workbench.fuzzy.relations import Nearest, Relation, Similarity, in_batches

MOST_EXACT_ROWS = 50_000

_EXACT_ROWS = 1000
_BLOCK_CELLS = 1 << 17
_NONE, _ALL = np.array(0.0), np.array(1.0)


@dataclass(frozen=True)
class Sets:
    """The classes of `labels`, or else one fuzzy set, whose `labels` are levels of its `memberships`."""

    labels: Array
    count: int
    memberships: Array | None = None

    def members(self, which: int, rows: Array | slice) -> Array:
        return (self.labels[rows] == which).astype(float) if self.memberships is None else self.memberships[rows]


class Degrees(NamedTuple):
    """[queries, sets] memberships, and the form in which they were computed."""

    lower: Array
    upper: Array
    form: str


def form_name(is_exact: bool) -> str:
    return "neighbours" if is_exact else "approximate neighbours"


def form_notices(form: str) -> tuple[str, ...]:
    notice = f"Each search for neighbours stopped after at most {BUDGET:,} rows or so, and may have missed some."
    return (notice,) if form == form_name(False) else ()


class Approximator:
    """In the nearest-neighbour form, a model that counts rows sees the k nearest. The others see the k nearest of
    each label, among which lie the extreme values of a crisp set: for it they lose nothing."""

    def __init__(self, model: Model, relation: Relation, sets: Sets, form: str) -> None:
        self.model, self.relation, self.sets = model, relation, sets
        n_rows = len(sets.labels)
        if form == "auto":
            # On similarity every row is related to some degree, and counting them all gives only the base rate.
            is_diluted = model.counts_rows and isinstance(relation, Similarity)
            form = "exact" if n_rows <= max(model.neighbours, 0 if is_diluted else _EXACT_ROWS) else "neighbours"
        self.is_exact = form == "exact"
        if self.is_exact and n_rows > MOST_EXACT_ROWS:
            raise InputError(
                f"The exact form compares every pair of rows, and takes at most {MOST_EXACT_ROWS:,} rows, "
                f"not {n_rows:,}. Use --form neighbours."
            )
        groups = np.zeros(n_rows, int) if model.counts_rows else sets.labels
        self.groups = [] if self.is_exact else np.unique(groups).tolist()
        # Many classes share the budget of two, or the time would be quadratic in the rows.
        members = (np.flatnonzero(groups == group) for group in self.groups)
        self.searches = [relation.among(rows, min(1, 2 * len(rows) / n_rows)) for rows in members]

    def __call__(self, queries: Array, progress: Progress = quiet) -> Degrees:
        return self.of_each([self.model], queries, progress)[0]

    def of_each(self, models: Sequence[Model], queries: Array, progress: Progress = quiet) -> list[Degrees]:
        """Models share one search if they agree with the approximator's own in `counts_rows` and `neighbours`."""
        degrees = np.empty((len(models), 2, len(queries), self.sets.count))

        def fill(batch: Array) -> bool:
            found = [search(queries[batch], self.model.neighbours) for search in self.searches]
            if self.is_exact:
                of_model = partial(self._over, self.relation.to_all(queries[batch]), slice(None))
            elif self.model.counts_rows or self.sets.memberships is not None:
                related, rows = np.hstack([f.degrees for f in found]), np.hstack([f.rows for f in found])
                of_model = partial(self._over, related, rows)
            else:
                of_model = partial(self._of_classes, found, self._outside(found))
            degrees[:, :, batch] = list(map(of_model, models))
            return all(f.is_exact for f in found)

        if self.is_exact:
            blocks = min(len(queries) * len(self.sets.labels) // _BLOCK_CELLS + 1, len(queries))
            batches = np.array_split(np.arange(len(queries)), blocks)
        else:
            batches = self.relation.batches(queries)
        is_exact = all(in_batches(fill, batches, "Approximating", progress))
        return [Degrees(lower, upper, "exact" if self.is_exact else form_name(is_exact)) for lower, upper in degrees]

    def _over(self, related: Array, rows: Array | slice, model: Model) -> Array:
        degrees = np.empty((2, len(related), self.sets.count))
        for which in range(self.sets.count):
            members = self.sets.members(which, rows)
            degrees[:, :, which] = model.lower(related, members), model.upper(related, members)
        return degrees

    def _outside(self, found: list[Nearest]) -> list[Array]:
        """For each class, the [queries, k] degrees of the nearest rows outside it."""
        k, related = self.model.neighbours, np.hstack([f.degrees for f in found])
        labels = np.repeat(self.groups, [f.rows.shape[1] for f in found])
        # At most k of the 2k nearest lie in any one class.
        nearest = np.argpartition(-related, min(2 * k, related.shape[1]) - 1, axis=1)[:, : 2 * k]
        related, nearest_labels = np.take_along_axis(related, nearest, axis=1), labels[nearest]
        return [
            np.sort(related * (nearest_labels != which), axis=1)[:, -np.clip((labels != which).sum(), 1, k) :]
            for which in range(self.sets.count)
        ]

    def _of_classes(self, found: list[Nearest], outside: list[Array], model: Model) -> Array:
        """A class's lower approximation rests on the nearest rows outside it, and its upper on those inside."""
        degrees = np.zeros((2, len(found[0].rows), self.sets.count))
        for which, related in enumerate(outside):
            degrees[0, :, which] = model.lower(related, _NONE)
        for which, inside in zip(self.groups, found, strict=True):
            degrees[1, :, which] = model.upper(inside.degrees, _ALL)
        return degrees
