"""A frame read as a decision table: condition attributes, a decision, and the columns set aside."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from miner.columns import as_frame, type_of
from miner.conditions import Condition
from miner.decision import Decision, read_decision
from miner.errors import InputError, require_columns
from miner.kernels import Array, each
from miner.options import TableOptions
from miner.roles import SET_ASIDE, Attribute, read_attribute


@dataclass(frozen=True)
class DecisionTable:
    """The rows that have a decision. `labels` holds each row's index into the decision's classes."""

    frame: pl.DataFrame
    attributes: tuple[Attribute, ...]
    decision: Decision
    labels: Array
    set_aside: dict[str, str]
    row_filter: str
    notices: tuple[str, ...]

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @cached_property
    def class_rows(self) -> Array:
        return np.bincount(self.labels, minlength=len(self.decision.classes))

    def take(self, rows: Array) -> "DecisionTable":
        """Some of the rows, with the same attributes and classes."""
        index = pl.Series(rows, dtype=pl.UInt32)
        attributes = tuple(replace(a, data=a.data.gather(index)) for a in self.attributes)
        return replace(self, frame=self.frame[index], attributes=attributes, labels=self.labels[rows])


def read_table(frame: pl.DataFrame, options: TableOptions, *, nominal: bool = False) -> DecisionTable:
    """Check the options against the frame, and give each column its role."""
    frame, target = as_frame(frame), options.target
    _check_names(frame.columns, options)
    dtype = frame.get_column(target).dtype
    has_decision = Condition(target, type_of(dtype) or "text", "is not null")
    all_rows = frame.height
    if frame.get_column(target).has_nulls() or dtype.is_float():
        frame = frame.filter(has_decision.expr(dtype))
    if not frame.height:
        cause = f"no row has a value in the target {target!r}" if all_rows else "the table has no rows"
        raise InputError(f"There is nothing to mine: {cause}.")
    decision, labels = read_decision(frame.get_column(target), options)

    left_out = {target, *options.ignore}
    columns = [column for column in frame.get_columns() if column.name not in left_out]
    if not columns:
        raise InputError(f"There is nothing to mine: no column is left beside the target {target!r}.")
    read = each(lambda column: read_attribute(column, options, nominal), columns, frame.height)
    set_aside = {column.name: role for column, role in zip(columns, read, strict=True) if isinstance(role, str)}

    notices = _set_aside_notices(set_aside)
    if frame.height < all_rows:
        notices.insert(0, f"Left out {all_rows - frame.height:,} of {all_rows:,} rows: they have no {target}.")
    return DecisionTable(
        frame=frame,
        attributes=tuple(attribute for attribute in read if isinstance(attribute, Attribute)),
        decision=decision,
        labels=labels,
        set_aside=set_aside | dict.fromkeys(options.ignore, "ignored"),
        row_filter=has_decision.sql(),
        notices=tuple(notices),
    )


def _check_names(columns: list[str], options: TableOptions) -> None:
    require_columns([options.target], columns, "--target")
    require_columns(options.ignore, columns, "--ignore")
    require_columns(options.categorical, columns, "--categorical")
    require_columns(options.cuts, columns, "--cuts")
    if options.target in options.ignore:
        raise InputError(f"--ignore names the target {options.target!r}. Leave it out of --ignore.")
    if options.target in options.cuts:
        raise InputError(f"--cuts names the target {options.target!r}. Bin a target with --target-bins.")


def listing(names: list[str], most: int = 8) -> str:
    """Names for a sentence, cut short if there are many."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _set_aside_notices(set_aside: dict[str, str]) -> list[str]:
    notices = []
    for role, reason in SET_ASIDE.items():
        if names := [name for name, found in set_aside.items() if found == role]:
            cause = reason if len(names) == 1 else reason.replace("it ", "each ")
            notices.append(f"Set aside {listing(names)}: {cause}.")
    return notices
