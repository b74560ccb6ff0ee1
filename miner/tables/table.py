"""A frame read as a decision table: condition attributes, a decision, and the columns set aside."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from miner.errors import InputError, nearest, require_columns
from miner.kernels import Array, each
from miner.model.conditions import Condition
from miner.model.matching import satisfies
from miner.options import TableOptions
from miner.tables.columns import as_frame, type_of
from miner.tables.decision import Decision, read_decision
from miner.tables.roles import SET_ASIDE, Attribute, read_attribute
from miner.tables.values import NUMBERS, to_text


@dataclass(frozen=True)
class DecisionTable:
    """The rows that have a decision. `labels` holds each row's index into the decision's classes.

    In the pool of a large table, a row stands for `class_weights[label]` rows.
    """

    frame: pl.DataFrame
    attributes: tuple[Attribute, ...]
    decision: Decision
    labels: Array
    set_aside: dict[str, str]
    row_filter: str
    notices: tuple[str, ...]
    class_weights: Array | None = None

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @cached_property
    def rows_held(self) -> Array:
        """Each class's rows in `frame`."""
        return np.bincount(self.labels, minlength=len(self.decision.classes))

    @property
    def class_rows(self) -> Array:
        """Each class's rows in the table that `frame` stands for."""
        weights = self.class_weights
        return self.rows_held if weights is None else np.rint(self.rows_held * weights).astype(np.int64)

    def class_of(self, wanted: object) -> int:
        """The index of a class, given as its value or its text."""
        text, texts = to_text(wanted), [to_text(value) for value in self.decision.classes]
        if self.decision.type in NUMBERS and text not in texts and f"{text}.0" in texts:
            text += ".0"
        if text not in texts:
            raise InputError(f"{self.decision.name} has no class {text!r}. The nearest is {nearest(text, texts)!r}.")
        return texts.index(text)

    def take(self, rows: Array) -> "DecisionTable":
        """Some of the rows, with the same attributes and classes."""
        index = pl.Series(rows, dtype=pl.UInt32)
        attributes = tuple(replace(a, data=a.data[index]) for a in self.attributes)
        return replace(self, frame=self.frame[index], attributes=attributes, labels=self.labels[rows])


def read_table(frame: pl.DataFrame, options: TableOptions, *, nominal: bool = False) -> DecisionTable:
    """Check the options against the frame, and give each column its role."""
    frame, target = as_frame(frame), options.target
    check_names(frame.columns, options)
    all_rows, frame = frame.height, decided_rows(frame, target)
    if not frame.height:
        cause = f"no row has a value in the target {target!r}" if all_rows else "the table has no rows"
        raise InputError(f"There is nothing to mine: {cause}.")
    table = with_decision(frame, *read_decision(frame.get_column(target), options), options, nominal=nominal)
    if not table.attributes and set(table.set_aside) <= set(options.ignore):
        raise InputError(f"There is nothing to mine: no column is left beside the target {target!r}.")
    notices = (*left_out_notice(frame.height, all_rows, target), *table.notices)
    return replace(table, row_filter=_has_decision(frame, target).sql(), notices=notices)


def with_decision(
    frame: pl.DataFrame, decision: Decision, labels: Array, options: TableOptions, *, nominal: bool
) -> DecisionTable:
    """All rows of the frame as a decision table, whether or not the decision is one of its columns."""
    left_out = {decision.name, options.target, *options.ignore}
    columns = [column for column in frame.get_columns() if column.name not in left_out]
    read = each(lambda column: read_attribute(column, options, nominal), columns, frame.height)
    set_aside = {column.name: role for column, role in zip(columns, read, strict=True) if isinstance(role, str)}

    return DecisionTable(
        frame=frame,
        attributes=tuple(attribute for attribute in read if isinstance(attribute, Attribute)),
        decision=decision,
        labels=labels,
        set_aside=set_aside | dict.fromkeys(options.ignore, "ignored"),
        row_filter="TRUE",
        notices=tuple(set_aside_notices(set_aside)),
    )


def _has_decision(frame: pl.DataFrame, target: str) -> Condition:
    return Condition(target, type_of(frame.get_column(target).dtype) or "text", "is not null")


def decided_rows(frame: pl.DataFrame, target: str) -> pl.DataFrame:
    column = frame.get_column(target)
    may_lack = column.has_nulls() or column.dtype.is_float()
    return frame.filter(satisfies(_has_decision(frame, target), column.dtype)) if may_lack else frame


def decided_places(frame: pl.DataFrame, target: str) -> pl.Series:
    """Where each of the `decided_rows` stands in the frame."""
    return frame.select(satisfies(_has_decision(frame, target), frame.schema[target]).arg_true()).to_series()


def left_out_notice(decided: int, all_rows: int, target: str) -> tuple[str, ...]:
    notice = f"Left out {all_rows - decided:,} of {all_rows:,} rows: they have no {target}."
    return (notice,) if decided < all_rows else ()


def computed(frame: pl.DataFrame, expression: str) -> pl.Series:
    """The value of an option that holds SQL. The service has DuckDB work it out, as a column named by its text."""
    if expression in frame.columns:
        return frame.get_column(expression)
    try:
        return frame.with_columns(pl.sql_expr(expression).alias(expression)).get_column(expression)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Cannot work out {expression!r}: {str(error).splitlines()[0]}") from error


def check_names(columns: list[str], options: TableOptions) -> None:
    require_columns([] if options.target is None else [options.target], columns, "--target")
    require_columns(options.ignore, columns, "--ignore")
    require_columns(options.categorical, columns, "--categorical")
    require_columns(options.cuts, columns, "--cuts")
    if odd := [name for name in columns if name[:1] + name[-1:] == "^$" and name not in options.ignore]:
        raise InputError(f"Polars takes the column name {odd[0]!r} for a pattern. Rename the column.")
    if options.target in options.ignore:
        raise InputError(f"--ignore names the target {options.target!r}. Leave it out of --ignore.")
    if options.target in options.cuts:
        raise InputError(f"--cuts names the target {options.target!r}. Bin a target with --target-bins.")


def listing(names: list[str], most: int = 8) -> str:
    """Names for a sentence, cut short if there are many."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def set_aside_notices(set_aside: dict[str, str]) -> list[str]:
    notices = []
    for role, reason in SET_ASIDE.items():
        if names := [name for name, found in set_aside.items() if found == role]:
            cause = reason if len(names) == 1 else reason.replace("it ", "each ")
            notices.append(f"Set aside {listing(names)}: {cause}.")
    return notices
