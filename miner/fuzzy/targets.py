"""A frame read for the fuzzy-rough methods, with a crisp target or a fuzzy one."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from miner.decision import Decision
from miner.errors import InputError, require_columns
from miner.kernels import Array
from miner.options.fuzzy import RowOptions
from miner.table import DecisionTable, computed, decided_places, left_out_notice, listing, read_table, with_decision

_LEVELS = 4


def read_classes(frame: pl.DataFrame, target: str, options: RowOptions) -> tuple[DecisionTable, Array]:
    """The rows that have a decision, and where each stands in the frame."""
    table = read_table(frame, options.for_table(target))
    return table, decided_places(frame, target).to_numpy().astype(np.int64)


def read_memberships(frame: pl.DataFrame, expression: str, options: RowOptions) -> tuple[DecisionTable, Array, Array]:
    """The rows that have a membership, labelled with its level; where each stands in the frame; and the memberships."""
    column = computed(frame, expression)
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        raise InputError(f"--membership must give numbers, but {expression} gives {column.dtype}. Try --target.")
    memberships = column.cast(pl.Float64).to_numpy()
    rows = np.flatnonzero(~np.isnan(memberships))
    memberships = memberships[rows]
    if not len(rows):
        raise InputError(f"There is nothing to approximate: no row has a value of {expression}.")
    if memberships.min() < 0 or memberships.max() > 1:
        raise InputError(
            f"--membership must lie between 0 and 1, but {expression} runs from {memberships.min():g} "
            f"to {memberships.max():g}. Rescale it, as in (x - 10) / 90."
        )
    read = _columns_in(expression, frame.columns)
    settings = replace(options, ignore=(*options.ignore, *read)).for_table(expression)
    require_columns(options.ignore, frame.columns, "--ignore")
    require_columns(options.categorical, frame.columns, "--categorical")
    levels = Decision(expression, "integer", tuple(range(_LEVELS + 1)))
    table = with_decision(frame[rows], levels, np.rint(memberships * _LEVELS).astype(np.int16), settings, nominal=False)
    notices = (*left_out_notice(len(rows), frame.height, expression), *table.notices)
    if read:
        notices += (f"Rows are not compared on {listing(read)}, which the membership is made of.",)
    return replace(table, notices=notices), rows, memberships


def _columns_in(expression: str, columns: list[str]) -> list[str]:
    tokens = re.findall(r"""'[^']*'|"((?:[^"]|"")*)"|(\w+)\b(?!\s*\()""", expression)
    names = {(quoted.replace('""', '"') or bare).casefold() for quoted, bare in tokens}
    return [name for name in columns if name.casefold() in names and name != expression]
