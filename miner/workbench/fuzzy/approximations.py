"""Fuzzy-rough lower and upper approximations of a table's classes, or of a fuzzy set."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from miner.calling import taking
from miner.display import Displayed
from miner.errors import InputError
from miner.kernels import Array
from miner.options.fuzzy import FuzzyOptions
from miner.progress import Progress
from miner.tables.roles import Attribute
from miner.tables.shards import as_shards
from miner.tables.table import DecisionTable, left_out_notice, listing
from miner.values import to_text
from miner.workbench.fuzzy.approximator import Approximator, Sets, form_notices
from miner.workbench.fuzzy.connectives import SLACK
from miner.workbench.fuzzy.models import MODELS
from miner.workbench.fuzzy.points import Scales, mixed_order
from miner.workbench.fuzzy.relations import Relation, Similarity
from miner.workbench.fuzzy.supplied import read_relation, relation_notices
from miner.workbench.fuzzy.targets import read_classes, read_memberships

MAX_DEGREES = 50_000_000


@dataclass(frozen=True)
class FuzzyApproximations(Displayed):
    """`rows` has row, decision, membership, lower and upper, for each row and set. `sets` has their sums.

    `form` is exact, neighbours or approximate neighbours. `gamma` is the mean membership of a row in the lower
    approximation of its own class, and None for a fuzzy target.
    """

    model: str
    form: str
    neighbours: int
    n_rows: int
    gamma: float | None
    sets: pl.DataFrame
    rows: pl.DataFrame
    notices: tuple[str, ...]


@taking(FuzzyOptions)
def fuzzy_approximations(frame: Any, options: FuzzyOptions, progress: Progress) -> FuzzyApproximations:
    """Every row's membership in the lower and upper approximations.

    >>> frame = pl.DataFrame({"x": [0, 2, 7, 10], "y": ["no", "no", "yes", "yes"]})
    >>> rows = fuzzy_approximations(frame, target="y", model="ic").rows
    >>> rows.filter(decision="yes")["lower"].round(2).to_list()
    [0.0, 0.0, 0.5, 0.8]
    """
    shards = as_shards(frame)
    if options.relation is None:
        options.check_rows(shards.n_rows)
    frame = shards.frame()
    if options.membership is None:
        # A supplied relation needs no columns, but a decision table wants one.
        readable = frame if options.relation is None else frame.with_row_index("\0")
        (table, rows), memberships = read_classes(readable, str(options.target), options), None
        names = [to_text(label) for label in table.decision.classes]
    else:
        table, rows, memberships = read_memberships(frame, options.membership, options)
        names = [options.membership]
    if table.n_rows * len(names) > MAX_DEGREES:
        raise InputError(
            f"{table.n_rows:,} rows in {len(names):,} classes give more than the limit of {MAX_DEGREES:,} results. "
            "Approximate one class with --membership, or take fewer rows."
        )
    relation, order, notices = _relation(frame, table, rows, memberships, options)
    sets = Sets(table.labels[order], len(names), None if memberships is None else memberships[order])
    model = MODELS[options.model](options)
    lower, upper, form = Approximator(model, relation, sets, options.form)(relation.queries, progress)

    members = np.stack([sets.members(which, slice(None)) for which in range(len(names))], axis=1)
    degrees, back = {"membership": members, "lower": lower, "upper": upper}, np.argsort(order)
    totals = pl.DataFrame({"decision": names} | {name: values.sum(axis=0) for name, values in degrees.items()})
    inverted = totals.filter(pl.col("lower") > pl.col("upper") + SLACK)["decision"].to_list()
    if inverted and options.relation is None:
        notices += (
            f"The lower approximation of {listing(inverted)} exceeds the upper, as the model tolerates more "
            "exceptions than such a set can spare. Make it stricter, as by fewer --neighbours, or use --model ic.",
        )
    keys = {
        "row": np.repeat(rows, len(names)),
        "decision": pl.Series(names).gather(np.tile(range(len(names)), len(rows))),
    }
    return FuzzyApproximations(
        model=options.model,
        form=form,
        neighbours=model.neighbours,
        n_rows=table.n_rows,
        gamma=float((lower * members).sum() / table.n_rows) if memberships is None else None,
        sets=totals.rename({"membership": "size"}),
        rows=pl.DataFrame(keys | {name: values[back].ravel() for name, values in degrees.items()}),
        notices=(*notices, *form_notices(form)),
    )


def _relation(
    frame: pl.DataFrame, table: DecisionTable, rows: Array, memberships: Array | None, options: FuzzyOptions
) -> tuple[Relation, Array, tuple[str, ...]]:
    """The relation, the order in which it numbers the table's rows, and notices."""
    if options.relation is not None:
        pairs, order = read_relation(options.relation, frame, options.key, rows, options.seed)
        return pairs, order, (*left_out_notice(len(rows), frame.height, table.decision.name), *relation_notices(pairs))
    graded = () if memberships is None else (Attribute("", "double", pl.Series(memberships)),)
    order = mixed_order(replace(table, attributes=(*table.attributes, *graded)), options.seed)
    points = Scales.of(table, order, options.deviations).table_points(table, order)
    return Similarity(points, options.similarity), order, table.notices
