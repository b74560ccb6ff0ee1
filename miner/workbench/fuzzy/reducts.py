"""Fuzzy-rough reducts that tolerate noise.

Gamma is the mean membership of a row in the vaguely quantified lower approximation of its class. A row is related to
its nearest neighbours, with weights that fall by rank, and not to itself. The quantifier is 1 - (1 - p)^2, so gamma is
one minus a leave-one-out squared error, and falls when a useless column is added.

Gamma costs a search for neighbours, so candidates are first screened on the neighbours that are known already: does the
column set a row further from its neighbours of other classes than from those of its own, by more than chance?
A column that matters to few rows blurs the neighbours of all others, so gamma may miss it. So a reduct takes in
every column that passes the screen.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from miner.cuts.discretise import Coded
from miner.figures import findings
from miner.kernels import Array
from miner.options import ReductOptions
from miner.progress import Progress, between, quiet
from miner.results import Reduct, Reducts
from miner.tables.sampling import draw_sample, shuffled
from miner.tables.table import DecisionTable
from miner.tuning import TINY_TABLE
from miner.workbench.fuzzy.approximator import form_name, form_notices
from miner.workbench.fuzzy.connectives import named_weights
from miner.workbench.fuzzy.neighbours import SUM, Tree, leaves
from miner.workbench.fuzzy.points import RankScales, Scales, mixed_order
from miner.workbench.fuzzy.relations import in_batches

DEVIATIONS = 4.0
"""Unlike the range, this many standard deviations keep an outlier from flattening its column."""

_ROWS, _GAMMA_ROWS = 16_000, 200_000
_TRIED = 3
_PATIENCE = 2
_FALSE_ALARMS = 0.01
_PAIR_COLUMNS, _PAIR_ROWS = 128, 4000
# A column must remove this share of the error that is left.
_WORTH = 0.005


@dataclass(frozen=True)
class Neighbourhoods:
    """Each row's nearest other `rows` on some columns, and the `gamma` that they give."""

    rows: Array
    gamma: float
    is_exact: bool

    @classmethod
    def of(cls, points: Array, labels: Array, k: int, progress: Progress = quiet) -> Neighbourhoods:
        n, k = len(points), min(k, math.isqrt(len(points)))
        # A faint last column gives each of many equal rows neighbours of its own.
        points = np.column_stack([points, np.linspace(0, 1e-3, n)])
        tree, rows = Tree(points, np.arange(n), SUM), np.empty((n, k), np.int32)

        def fill(batch: Array) -> bool:
            found, is_exact = tree.nearest(points[batch], k + 1)
            rows[batch] = found[:, 1:]
            return is_exact

        is_exact = all(in_batches(fill, leaves(points), "Measuring gamma", progress))
        against = ((labels[rows] != labels[:, None]) * named_weights("linear", k)).sum(axis=1)
        return cls(rows, float(1 - (against**2).mean()), is_exact)


class FuzzySearch:
    """Forward selection with pruning, on a sample of a table."""

    def __init__(self, table: DecisionTable, scales: Scales, k: int, seed: int, progress: Progress) -> None:
        self.order, size = shuffled(table, seed), max(_ROWS, 60 * len(table.class_rows))
        sample = self.sample = draw_sample(table, self.order, table.attributes, size)
        order = np.random.default_rng(seed).permutation(sample.n_rows)
        self.points, self.labels = scales.points(sample.values[:, order], len(order)), sample.labels[order]
        self.columns, self.k, self.progress = self.points.T.astype(np.float32, order="C"), k, progress
        self.gammas: dict[frozenset[int], float] = {}
        self.neighbourhoods = lru_cache(2 * _TRIED)(self._neighbourhoods)

    def _neighbourhoods(self, columns: frozenset[int]) -> Neighbourhoods:
        self.progress("Searching for a fuzzy reduct", len(self.gammas) / (len(self.gammas) + 10))
        return Neighbourhoods.of(self.points[:, sorted(columns)], self.labels, self.k)

    def gamma(self, columns: list[int]) -> float:
        if (key := frozenset(columns)) not in self.gammas:
            self.gammas[key] = self.neighbourhoods(key).gamma
        return self.gammas[key]

    def is_better(self, columns: list[int], than: list[int], by: float = _WORTH) -> bool:
        return 1 - self.gamma(columns) < (1 - by) * (1 - self.gamma(than))

    def reduct(self) -> list[int]:
        best: list[int] = []
        taken: list[int] = []
        # A column may pay only once its partner has joined, so the search goes a little past the best.
        while len(taken) - len(best) <= _PATIENCE and (steps := self._steps(taken)):
            tried = [[*taken, *step] for step in steps]
            better = next((columns for columns in tried if self.is_better(columns, best)), None)
            taken, best = better or max(tried, key=self.gamma), better or best
        while best and not self.is_better(best, fewer := max(_without_each(best), key=self.gamma)):
            best = fewer
        return best

    def completed(self, taken: list[int]) -> list[int]:
        """The columns, and every further one that beats chance by what it does not share with them."""
        while len(self.labels) >= TINY_TABLE and (steps := self._steps(taken, is_partial=bool(taken))):
            taken = [*taken, *steps[0]]
        return taken

    def _steps(self, taken: list[int], *, is_partial: bool = False) -> list[list[int]]:
        """The likeliest columns among those that beat chance. Failing any, the pair that does, as in XOR.

        Where no gamma will check them, the screen `is_partial`: it discounts the closeness in the taken columns.
        """
        rest = np.setdiff1d(np.arange(len(self.columns)), taken)
        if not len(rest) or self.gamma(taken) == 1:
            return []
        rows = self.neighbourhoods(frozenset(taken)).rows
        agreement = self._agreement(rows)
        if is_partial:
            known = np.array([self._closeness(a, rows).ravel() for a in taken], np.float64)
            fit = np.linalg.lstsq(known @ known.T, known @ agreement.ravel(), rcond=None)[0]
            agreement = (agreement - (fit @ known).reshape(rows.shape)).astype(np.float32)
        scores = np.array([_z(agreement * self._closeness(a, rows)) for a in rest])
        ranked = np.argsort(-scores, kind="stable")
        bar = _bar(len(rest)) if len(rows) >= TINY_TABLE else -np.inf
        if steps := [[int(rest[i])] for i in ranked[:_TRIED] if scores[i] > bar]:
            return steps
        rest, rows, agreement = rest[ranked[:_PAIR_COLUMNS]], rows[:_PAIR_ROWS], agreement[:_PAIR_ROWS].ravel()
        closeness = np.array([self._closeness(a, rows).ravel() for a in rest])
        terms = closeness * agreement
        pairs = np.triu(terms @ closeness.T / np.sqrt(2 * terms**2 @ closeness.T**2 + 1e-30), 1)
        pair = np.unravel_index(pairs.argmax(), pairs.shape)
        return [rest[list(pair)].tolist()] if pairs.max() > _bar(len(rest) ** 2) else []

    def _agreement(self, rows: Array) -> Array:
        """Whether each neighbour shares the row's class, beyond what the classes around the two lead one to expect."""
        labels, theirs, here = self.labels, self.labels[rows], np.arange(len(rows))[:, None]
        shares = class_votes(theirs, int(labels.max()) + 1, np.array(1 / rows.shape[1]))
        return _centred((theirs == labels[:, None]) - shares[here, theirs] - shares[rows, labels[:, None]])

    def _closeness(self, column: int, rows: Array) -> Array:
        values = self.columns[column]
        # Two standard deviations are far enough: beyond them a border inside the range would be blurred.
        return _centred(-np.minimum(np.abs(values.take(rows) - values[: len(rows), None]), 2 / DEVIATIONS))


def class_votes(labels: Array, n_classes: int, weights: Array) -> Array:
    """[rows, classes] sums of the weights of each row's neighbours, given their [rows, k] labels."""
    cells = np.arange(len(labels))[:, None] * n_classes + labels
    votes = np.bincount(cells.ravel(), np.broadcast_to(weights, cells.shape).ravel(), len(labels) * n_classes)
    return votes.reshape(-1, n_classes)


def _without_each(columns: list[int]) -> list[list[int]]:
    return [[other for other in columns if other != column] for column in columns]


def _centred(values: Array) -> Array:
    return np.asarray(values - np.einsum("ij->i", values)[:, None] / values.shape[1], np.float32)


def _z(terms: Array) -> float:
    """A sum in standard errors. Most pairs of neighbours count twice."""
    return float(terms.sum() / math.sqrt(2 * np.square(terms).sum() + 1e-30))


def _bar(candidates: int) -> float:
    return NormalDist().inv_cdf(1 - _FALSE_ALARMS / candidates)


def fuzzy_reducts(table: DecisionTable, options: ReductOptions, progress: Progress = quiet) -> Reducts:
    """One reduct. Its gamma is counted on all rows, or very many, and that of each step on those searched."""
    order = mixed_order(table, options.seed)
    scales = RankScales.of(table, order, DEVIATIONS)
    search = FuzzySearch(table, scales, options.neighbours, options.seed, between(progress, 0.0, 0.6))
    best = search.completed(search.reduct())
    gamma, notices = search.gamma(best), list[str]()
    gammas = tuple(search.gamma(best[: i + 1]) for i in range(len(best)))
    significances = tuple(gamma - search.gamma(fewer) for fewer in _without_each(best))
    if (searched := len(search.labels)) < table.n_rows:
        rows = order[:_GAMMA_ROWS]
        points = scales.table_points(table, rows)[:, best]
        whole = Neighbourhoods.of(points, table.labels[rows], options.neighbours, between(progress, 0.6, 1.0))
        sampled = (
            f"The search took {searched:,} of {table.n_rows:,} rows. Steps and significances are counted on those."
        )
        sampled += f" Gamma is counted on a random {len(rows):,}." if len(rows) < table.n_rows else ""
        gamma, notices = whole.gamma, [sampled, *form_notices(form_name(whole.is_exact))]
    names = tuple(table.attributes[a].name for a in best)
    reduct = Reduct(names, gammas, significances, gamma, "no other attribute beats chance", "fuzzy")
    unbinned = Coded(search.sample, (), np.empty((0, searched), np.uint16))
    roles = findings.discretisation(table, search.order, unbinned, (), dict(zip(names, significances, strict=True)))
    return Reducts((reduct,), 0.0, roles.attributes, roles.cuts, (*roles.notices, *notices))
