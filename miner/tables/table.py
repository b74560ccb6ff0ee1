"""A frame read as a decision table: condition attributes, a decision, and the columns set aside."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from miner.errors import InputError, require_columns
from miner.kernels import Array, each
from miner.options import TableOptions
from miner.tables.columns import plain_series, type_of
from miner.tables.conversion import Conversion, Converted, convert
from miner.tables.decision import Decision, classes_needed, is_numeric, read_decision, read_numeric, read_target
from miner.tables.frames import as_frame
from miner.tables.reading import Reading
from miner.tables.roles import SET_ASIDE, Attribute, read_attribute
from miner.tables.spelling import ANY_NUMBER, FEWEST_MEASUREMENTS
from miner.tables.weights import WeightSums, read_weights
from miner.values import family

_MOST_NOTICES = 5
_AMOUNT = r"^[-+(\s\p{Sc}]*\d[\d.,'\s]*[)%\s\p{Sc}]*$"


@dataclass(frozen=True)
class DecisionTable:
    """The rows that have a decision. `labels` holds each row's index into the decision's classes.

    `frame` has the values that rules compare, which `conversions` made of those in `source`.
    A row is as much evidence as its place in `weights` says, or one row without them. If the table `is_sample` of a
    larger one, it also stands for `class_weights[label]` times as many. A number or a time has `outcomes`.
    """

    frame: pl.DataFrame
    attributes: tuple[Attribute, ...]
    decision: Decision
    labels: Array
    set_aside: dict[str, str]
    notices: tuple[str, ...]
    source: pl.DataFrame
    conversions: dict[str, Conversion]
    class_weights: Array
    is_sample: bool = False
    weights: Array | None = None
    weight_sums: WeightSums = field(default_factory=WeightSums)
    outcomes: Array | None = None

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    def rows_held(self, rows: Array | slice = slice(None)) -> Array:
        """How many rows each class has among some of those in `frame`, by their weights."""
        held = np.bincount(
            self.labels[rows], None if self.weights is None else self.weights[rows], len(self.class_weights)
        )
        return np.maximum(np.rint(held), held > 0).astype(np.int64)

    @cached_property
    def class_rows(self) -> Array:
        """Each class's rows in the table that `frame` stands for."""
        return np.asarray(np.rint(self.rows_held() * self.class_weights), np.int64)

    @property
    def row_weights(self) -> Array | None:
        """How many rows of that table each row stands for, unless it is one."""
        if not self.is_sample:
            return self.weights
        return np.asarray(self.class_weights[self.labels] * (1 if self.weights is None else self.weights))

    @property
    def readings(self) -> dict[str, Reading]:
        return {name: conversion.reading for name, conversion in self.conversions.items()}

    @property
    def types(self) -> dict[str, str]:
        """Each column's type as users are told of it."""
        scales = {name: reading.form.removesuffix("s") for name, reading in self.readings.items() if reading.is_scale}
        return {name: family(type_of(dtype) or "other") for name, dtype in self.frame.schema.items()} | scales

    def places(self) -> pl.Series:
        """Where each row stands in the `source`."""
        target = self.decision.name
        return _is_known(self.conversions[target].apply(self.source.get_column(target))).arg_true()

    def take(self, rows: Array) -> DecisionTable:
        """Some of the rows, with the same attributes and classes."""
        weights = None if self.weights is None else self.weights[rows]
        index = pl.Series(rows, dtype=pl.UInt32)
        frame = self.frame[index]
        columns = dict(zip(frame.columns, frame.get_columns(), strict=True))

        def data(attribute: Attribute) -> pl.Series:
            # Most attributes hold a column as it is, and the frame has taken all those in one call.
            column, held = columns[attribute.name], attribute.data
            return column.alias("") if attribute.ordered and column.dtype == held.dtype else held[index]

        attributes = tuple(replace(a, data=data(a)) for a in self.attributes)
        taken = replace(self, frame=frame, attributes=attributes, labels=self.labels[rows], weights=weights)
        return taken if self.outcomes is None else replace(taken, outcomes=self.outcomes[rows])


def read_table(
    frame: pl.DataFrame, options: TableOptions, *, nominal: bool = False, any_target: bool = False
) -> DecisionTable:
    """Check the options against the frame, convert its values, and give each column its role.

    Only a caller that takes `any_target` gets a number or a time.
    """
    source, target = as_frame(frame), options.target
    check_names(source.columns, options)
    read = read_target(source.get_column(target), options)
    decided = decided_rows(source.with_columns(read.column), target)
    frame, weights = weighed_rows(decided, options.weight_column)
    if not frame.height:
        cause = f"no row has a value in the target {target!r}" if source.height else "the table has no rows"
        raise InputError(f"There is nothing to mine: {'all weights are zero' if decided.height else cause}.")
    known, sums = read.dictionary if frame.height == source.height else None, WeightSums.of(weights)
    column, outcomes = frame.get_column(target), None
    if not is_numeric(column, options, weights):
        decision, labels = read_decision(column, options, known, weights, read.conversion.reading)
    elif any_target:
        decision, labels, outcomes = read_numeric(frame, options, weights)
    else:
        raise classes_needed(column, options)
    table = with_decision(
        frame, decision, labels, options, nominal=nominal, repeats=weights if sums.are_whole else None
    )
    if not table.attributes and set(table.set_aside) <= {*options.ignore, *options.helpers}:
        raise InputError(f"There is nothing to mine: no column is left beside the target {target!r}.")
    return replace(
        table,
        notices=(*left_out_notice(decided.height, source.height, target), *filter(None, [read.notice]), *table.notices),
        source=source,
        conversions=table.conversions | {target: read.conversion},
        weights=None if weights is None else weights * sums.tested,
        weight_sums=sums,
        outcomes=outcomes,
    )


def with_decision(
    frame: pl.DataFrame,
    decision: Decision,
    labels: Array,
    options: TableOptions,
    *,
    nominal: bool,
    repeats: Array | None = None,
) -> DecisionTable:
    """All rows of the frame as a decision table, whether or not the decision is one of its columns.

    `repeats` has whole weights.
    """
    left_out = {decision.name, options.target, *options.ignore, *options.helpers}
    columns = [column for column in frame.get_columns() if column.name not in left_out]

    def read(column: pl.Series) -> tuple[Converted, Attribute | str]:
        converted = convert(column, options, as_names=column.name in options.categorical)
        return converted, read_attribute(converted, options, nominal, frame, repeats)

    found = dict(zip((column.name for column in columns), each(read, columns, frame.height), strict=True))
    set_aside = {name: role for name, (_, role) in found.items() if isinstance(role, str)}
    used = {name: converted for name, (converted, _) in found.items() if name not in set_aside}
    changed = [found[column.name][0].column for column in columns if found[column.name][0].column is not column]
    return DecisionTable(
        frame=frame.with_columns(changed),
        attributes=tuple(attribute for _, attribute in found.values() if isinstance(attribute, Attribute)),
        decision=decision,
        labels=labels,
        set_aside=set_aside | dict.fromkeys(options.ignore, "ignored") | options.helpers,
        notices=(
            *set_aside_notices(set_aside),
            *_digit_notices([converted.column for converted, _ in found.values()], options),
            *_conversion_notices(used),
        ),
        source=frame,
        conversions={name: converted.conversion for name, converted in used.items()},
        class_weights=np.ones(len(decision.classes)),
    )


def _conversion_notices(read: dict[str, Converted]) -> list[str]:
    notices = {name: converted.notice for name, converted in read.items() if converted.notice}
    others = list(notices)[_MOST_NOTICES:]
    return [*list(notices.values())[:_MOST_NOTICES], *([f"Likewise for {listing(others)}."] if others else [])]


def _digit_notices(columns: list[pl.Series], options: TableOptions) -> list[str]:
    """Many distinct digits that stayed text may be amounts after all."""
    codes, amounts = list[str](), list[str]()
    for column in columns:
        if column.dtype == pl.String and not (column.name in options.categorical or options.names("text", column.name)):
            first = plain_series(column.head(1000)).drop_nulls().unique()
            if len(first) >= FEWEST_MEASUREMENTS and first.str.contains(_AMOUNT).all():
                (codes if first.str.contains(rf"^\s*({ANY_NUMBER})\s*$").all() else amounts).append(column.name)
    notices = [
        f"Took the digits of {listing(codes)} for codes. If they are amounts, pass --number {n!r}." for n in codes[:1]
    ]
    remedy = "If they are amounts, make them numbers first, as `load` does for a CSV file."
    return notices + [f"Took the text of {listing(amounts)} for categories. {remedy}"] * bool(amounts)


def _is_known(column: pl.Series) -> pl.Series:
    return plain_series(column).is_not_null()


def decided_rows(frame: pl.DataFrame, target: str) -> pl.DataFrame:
    column = frame.get_column(target)
    return frame.filter(_is_known(column)) if column.has_nulls() or column.dtype.is_float() else frame


def weighed_rows(frame: pl.DataFrame, weight: str | None) -> tuple[pl.DataFrame, Array | None]:
    """The rows whose weight is not zero, and their weights."""
    if weight is None:
        return frame, None
    weights = read_weights(frame.get_column(weight))
    return (frame, weights) if weights.all() else (frame.filter(weights > 0), weights[weights > 0])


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
    for column, role in options.helpers.items():
        require_columns([column], columns, f"--{role}")
        if column == options.target:
            raise InputError(f"--{role} names the target {column!r}. Choose another column.")
    require_columns([] if options.target is None else [options.target], columns, "--target")
    require_columns(options.ignore, columns, "--ignore")
    require_columns(options.categorical, columns, "--categorical")
    require_columns(options.cuts, columns, "--cuts")
    options.require_named(columns)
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
