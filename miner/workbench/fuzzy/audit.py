"""Ranks the rows whose labels are most likely wrong.

A row's *suspicion* weighs two OWA lower approximations, with the row itself left out: that of its class, and that of
all other classes together. The first alone would also be low for every honest row near a border.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from miner.calling import taking
from miner.display import Displayed
from miner.kernels import Array
from miner.options import MineOptions, ReductOptions
from miner.options.fuzzy import AuditOptions
from miner.progress import Progress, between
from miner.tables.columns import type_of
from miner.tables.shards import as_shards
from miner.tables.table import DecisionTable
from miner.tuning import TINY_TABLE
from miner.values import to_text
from miner.workbench.fuzzy.approximator import form_name, form_notices
from miner.workbench.fuzzy.connectives import named_weights
from miner.workbench.fuzzy.points import Scales, mixed_order
from miner.workbench.fuzzy.reducts import DEVIATIONS, FuzzySearch, class_votes
from miner.workbench.fuzzy.relations import Search, Similarity, in_batches
from miner.workbench.fuzzy.targets import read_classes

_SHOWN_COLUMNS = 30


@dataclass(frozen=True)
class Audit(Displayed):
    """`rows` has row, rank, decision, suggestion, suspicion and suspect, the likeliest mistake first. `top` is
    its head, with the `values` of the table's first columns.

    `noise` is the estimated share of wrong labels, and `attributes` are those that rows were compared on.
    """

    n_rows: int
    suspects: int
    noise: float
    form: str
    attributes: tuple[str, ...]
    top: pl.DataFrame
    rows: pl.DataFrame
    notices: tuple[str, ...]


@taking(AuditOptions)
def audit(frame: Any, options: AuditOptions, progress: Progress) -> Audit:
    """Rank a frame's rows by how likely their labels are wrong.

    >>> labels = ["no"] * 50 + ["yes"] * 50
    >>> labels[7] = "yes"
    >>> audit(pl.DataFrame({"x": range(100), "y": labels}), target="y").rows.select("row", "suggestion").row(0)
    (7, 'no')
    """
    shards = as_shards(frame)
    options.check_rows(shards.n_rows)
    return _audit(*read_classes(shards.frame(), options.target, options), options, progress)


def without_suspects(table: DecisionTable, options: MineOptions, progress: Progress) -> DecisionTable:
    if not table.attributes:
        return table
    rows = _audit(table, np.arange(table.n_rows), AuditOptions(target=options.target, seed=options.seed), progress).rows
    kept = table.take(np.sort(rows.filter(suspect=False)["row"].to_numpy()))
    notice = (
        f"Searched without {table.n_rows - kept.n_rows:,} of {table.n_rows:,} rows, whose labels look wrong. "
        "The figures count all rows."
    )
    return replace(kept, notices=(*kept.notices, notice))


def _audit(table: DecisionTable, positions: Array, options: AuditOptions, progress: Progress) -> Audit:
    order = mixed_order(table, options.seed)
    scales, labels = Scales.of(table, order, DEVIATIONS), table.labels[order]
    columns = list(range(len(table.attributes)))
    search = FuzzySearch(table, scales, ReductOptions.neighbours, options.seed, between(progress, 0.0, 0.4))
    reduct = [] if options.all_columns else search.reduct()
    # A reduct was chosen for its gamma, so it must beat all columns by more than that luck.
    if reduct and search.is_better(reduct, columns, by=3 / math.sqrt(len(search.labels))):
        columns = sorted(reduct)
    points = np.ascontiguousarray(scales.table_points(table, order)[:, columns])
    suspicion, rivals, is_exact = suspicions(points, labels, options.neighbours, between(progress, 0.4, 1.0))

    ranked, noise = np.argsort(-suspicion, kind="stable"), _noise(search, columns)
    names = pl.Series([to_text(label) for label in table.decision.classes])
    rows = pl.DataFrame(
        {
            "row": positions[order[ranked]],
            "rank": np.arange(1, len(order) + 1),
            "decision": names.gather(labels[ranked]),
            "suggestion": names.gather(np.where(suspicion > 0.5, rivals, labels)[ranked]),
            "suspicion": suspicion[ranked],
        }
    )
    # A class that is rare everywhere looks wrong everywhere, and must not be emptied.
    is_spare = pl.col("rank").rank().over("decision") <= pl.len().over("decision") // 2
    rows = rows.with_columns(
        suspect=(pl.col("rank") <= round(noise * len(order))) & (pl.col("suspicion") > 0.5) & is_spare
    )
    form, attributes = form_name(is_exact), tuple(table.attributes[a].name for a in columns)
    shown = [column for column in table.frame.get_columns() if column.name != options.target and type_of(column.dtype)]
    values = pl.DataFrame(shown[:_SHOWN_COLUMNS])[order[ranked[: options.top]]]
    top = rows.head(options.top).with_columns(values.to_struct("values"))
    notices = table.notices + form_notices(form)
    if table.n_rows < TINY_TABLE:
        notices += (f"{table.n_rows} rows are too few to tell a wrong label from a rare case.",)
    return Audit(table.n_rows, int(rows["suspect"].sum()), noise, form, attributes, top, rows, notices)


def suspicions(points: Array, labels: Array, k: int, progress: Progress) -> tuple[Array, Array, bool]:
    """Each row's suspicion, the other class that is nearest to it, and whether all neighbours were found."""
    relation, n_classes = Similarity(points), labels.max() + 1
    own, others, rivals = np.zeros(len(labels)), np.zeros(len(labels)), labels.copy()
    done, is_exact = 0, True
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        if len(members) == len(labels):
            break
        inside, outside = relation.among(members), relation.among(np.flatnonzero(labels != label))

        def fill(rows: Array, inside: Search = inside, outside: Search = outside) -> bool:
            friends, foes = inside(points[rows], k + 1), outside(points[rows], k)
            weights = named_weights("linear", foes.rows.shape[1])
            own[rows] = ((1 - foes.degrees) * weights).sum(axis=1)
            # A row alone in its class has nothing to be judged by.
            apart = 1 - (friends.degrees[:, 1:] if friends.rows.shape[1] > 1 else foes.degrees)
            others[rows] = (apart * named_weights("linear", apart.shape[1])).sum(axis=1)
            rivals[rows] = class_votes(labels[foes.rows], n_classes, weights).argmax(axis=1)
            return friends.is_exact and foes.is_exact

        share = between(progress, done / len(labels), (done := done + len(members)) / len(labels))
        batches = [members[batch] for batch in relation.batches(points[members])]
        is_exact &= all(in_batches(fill, batches, "Weighing labels", share))

    suspicion = np.divide(others, own + others, out=np.zeros(len(labels)), where=own + others > 0)
    # Among many equal rows both approximations are empty, so there the other classes' share of those rows decides.
    if (crowded := own + others == 0).any():
        frame = pl.DataFrame(points).with_columns(label=labels)
        agreeing = pl.len().over(frame.columns) / pl.len().over(frame.columns[:-1])
        suspicion[crowded] = 1 - frame.select(agreeing).to_series().to_numpy()[crowded]
    return suspicion, rivals, is_exact


def _noise(search: FuzzySearch, columns: list[int]) -> float:
    """The share of rows that go against their neighbours, in the half whose neighbours agree most.

    There overlapping classes explain little, and a row's own label had no part in choosing it.
    """
    around = search.labels[search.neighbourhoods(frozenset(columns)).rows]
    votes = class_votes(around, int(search.labels.max()) + 1, np.ones(1))
    is_clear = votes.max(axis=1) >= np.median(votes.max(axis=1))
    return float((votes.argmax(axis=1) != search.labels)[is_clear].mean())
