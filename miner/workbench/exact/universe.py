"""Every row of a table as small codes, and the set of rows that is to be approximated."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from miner import pipeline
from miner.cuts.discretise import Bins, Coded
from miner.errors import InputError, require_columns
from miner.granules.blocks import Blocks, find_blocks
from miner.kernels import Array, each
from miner.model.conditions import Condition
from miner.names import fold
from miner.options import CutOptions
from miner.options.exact import SetOptions
from miner.progress import Progress, quiet
from miner.results.reduction import ATTRIBUTE_COLUMNS, CUT_COLUMNS
from miner.tables.columns import plain_series, type_of
from miner.tables.conversion import convert
from miner.tables.decision import Decision
from miner.tables.dictionaries import dictionary
from miner.tables.roles import Attribute
from miner.tables.sampling import shuffled
from miner.tables.table import (
    DecisionTable,
    check_names,
    computed,
    listing,
    read_table,
    set_aside_notices,
    with_decision,
)

FEW_VALUES = 12
"""An ordered column with no more values than this is not cut, so that no two of them become indiscernible."""

_SQL_WORD = re.compile(r"""'(?:[^']|'')*'|"((?:[^"]|"")*)"|(\w+)\b(?!\s*\()""")


@dataclass(frozen=True)
class Universe:
    """The attributes that form blocks, each with its `codes` by row, and with its `bins` if it is cut."""

    table: DecisionTable
    attributes: tuple[Attribute, ...]
    bins: tuple[Bins | None, ...]
    codes: tuple[Array, ...]
    sizes: tuple[int, ...]
    discretiser: str

    @property
    def names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def notices(self) -> tuple[str, ...]:
        cut = [b.attribute.name for b in self.bins if b and b.attribute.fixed_cuts is None]
        notice = f"Cut {listing(cut)} into ranges. --cuts sets the ranges, and --nominal keeps every value apart."
        return (*self.table.notices, *([notice] if cut else []))

    def blurring(self, blocks: Blocks) -> tuple[str, ...]:
        """A notice if rows of different classes share some of these blocks only through cuts that no user chose."""
        cut = [a for a in self.attributes if a.ordered and a.fixed_cuts is None]
        if not cut:
            return ()
        rows = np.flatnonzero(blocks.outvoted[blocks.of_row])
        mixed, block = len(rows), blocks.of_row[rows]
        for attribute in cut:
            if not len(rows):
                break
            values, codes = np.unique(attribute.data[rows].to_numpy(), return_inverse=True)
            finer = find_blocks([block, codes], [int(block.max()) + 1, len(values)], self.table.labels[rows])
            is_mixed = finer.outvoted[finer.of_row] > 0
            rows, block = rows[is_mixed], finer.of_row[is_mixed]
        uncut = f"only {len(rows):,} are" if len(rows) else "no two rows of different classes are equal"
        notice = (
            f"The cuts make rows inconsistent: {mixed:,} are in a block with another class, but on the values "
            f"themselves {uncut}. --nominal keeps every value apart."
        )
        return (notice,) if len(rows) < mixed else ()

    def missing_code(self, index: int) -> int:
        """The code that comes after those of all values. No row need have it."""
        values, bins = self.attributes[index].values, self.bins[index]
        return len(bins.granule_cuts) + 1 if bins else len(() if values is None else values)

    def ranks(self, blocks: Blocks) -> Array:
        """[attributes, cells] codes from 1 in the order of the values, with 0 for missing."""
        ranks = np.empty((len(self.codes), len(blocks.cell_example)), np.int32)
        for index, codes in enumerate(self.codes):
            ranks[index] = (codes[blocks.cell_example].astype(np.int32) + 1) % (self.missing_code(index) + 1)
        return ranks

    def condition(self, index: int, code: int) -> Condition:
        """What the rows with this code have in common."""
        attribute, bins = self.attributes[index], self.bins[index]
        name, type = attribute.name, attribute.type
        if bins and code <= len(bins.granule_cuts):
            bounds = [None, *bins.granule_bounds, None]
            return replace(Condition.interval(name, type, bounds[code], bounds[code + 1]), reading=attribute.reading)
        if attribute.values is not None and code < len(attribute.values):
            return equal_to(attribute, code)
        return Condition(name, type, "is null", reading=attribute.reading)

    @property
    def cuts(self) -> pl.DataFrame:
        """As `Reducts.cuts`."""
        rows = [
            (
                b.attribute.name,
                b.attribute.reading.stored(cut),
                b.attribute.reading.text_of(cut),
                "fixed" if b.attribute.fixed_cuts else self.discretiser,
            )
            for b in filter(None, self.bins)
            for cut in b.granule_bounds
        ]
        return pl.DataFrame(rows, CUT_COLUMNS, orient="row")

    def roles(self, significance: Mapping[str, float]) -> pl.DataFrame:
        """As `Reducts.attributes`."""
        table = self.table
        rows = [
            (name, type, table.set_aside.get(name, "used"), significance.get(name))
            for name, type in table.types.items()
            if name != table.decision.name
        ]
        return pl.DataFrame(rows, ATTRIBUTE_COLUMNS, orient="row")


def equal_to(attribute: Attribute, index: int) -> Condition:
    """That a nominal attribute has one of its values."""
    assert attribute.values is not None
    value = attribute.values[index]
    if isinstance(value, float):
        # In its own shortest digits. Which of 0 and -0 stands for both depends on the order of the rows.
        value = (float(str(np.float32(value))) if attribute.type == "float" else value) + 0.0
    return Condition(attribute.name, attribute.type, "=", values=(value,), reading=attribute.reading)


def read_universe(
    table: DecisionTable,
    options: CutOptions,
    progress: Progress = quiet,
    names: Collection[str] = (),
    coded: Coded | None = None,
) -> Universe:
    """The attributes with these `names`, or all. Cuts are those of the main job, whichever attributes are wanted.

    `coded` holds those cuts, if they are known already.
    """
    progress("Coding columns", 0.02)
    wanted = [a for a in table.attributes if not names or a.name in names]
    if names:
        named = {name: role for name, role in table.set_aside.items() if name in names}
        others = [notice for notice in table.notices if notice not in set_aside_notices(table.set_aside)]
        table = replace(table, notices=(*others, *set_aside_notices(named)))
    cells = table.n_rows * len(wanted)
    if options.discretiser == "density":
        wanted = each(lambda attribute: _uncut_if_few(attribute, table.frame), wanted, cells)
    bins: dict[str, Bins] = {}
    if any(attribute.ordered for attribute in wanted):
        coded = coded or pipeline.code_table(table, shuffled(table, options.seed), options)
        bins = {b.attribute.name: b for b in coded.bins}

    def code(attribute: Attribute) -> tuple[Array, int]:
        if attribute.values is None:
            cut = bins[attribute.name]
            return cut.group_codes(attribute.numbers(slice(None))), cut.n_groups
        # Missing values come last, as among bins.
        missing, data = len(attribute.values), attribute.data
        data = data.cast(pl.UInt32).fill_null(missing) if data.has_nulls() else data
        return data.to_numpy().astype(np.min_scalar_type(missing), copy=False), missing + attribute.data.has_nulls()

    coded_columns = each(code, wanted, cells)
    return Universe(
        table,
        tuple(wanted),
        tuple(bins[a.name] if a.ordered else None for a in wanted),
        tuple(codes for codes, _ in coded_columns),
        tuple(size for _, size in coded_columns),
        options.discretiser,
    )


def _uncut_if_few(attribute: Attribute, frame: pl.DataFrame) -> Attribute:
    # The first rows mostly show that there are many values. One of them may be NaN.
    if not attribute.ordered or len(np.unique(attribute.numbers(slice(1000)))) > FEW_VALUES + 1:
        return attribute
    uncut = as_nominal(attribute, frame)
    return uncut if uncut.values is not None and len(uncut.values) <= FEW_VALUES else attribute


def as_nominal(attribute: Attribute, frame: pl.DataFrame) -> Attribute:
    """The attribute with every value kept apart, unless the user has fixed its cuts."""
    if not attribute.ordered or attribute.fixed_cuts is not None:
        return attribute
    values, indexes = dictionary(plain_series(frame[attribute.name]))
    return replace(attribute, data=indexes, values=values)


@dataclass(frozen=True)
class Target:
    """A table whose classes are sets to approximate. `places` says where its rows stand in the frame."""

    table: DecisionTable
    classes: Sequence[int]
    places: pl.Series


def read_target(frame: pl.DataFrame, options: SetOptions) -> Target:
    """The set that --condition or --decision names, or else every class of --target."""
    if options.condition is not None:
        members = computed(frame, options.condition)
        if members.dtype not in (pl.Boolean, pl.Null):
            raise InputError(f"--condition must be true or false for each row, but {options.condition!r} is not.")
        read = columns_read(options.condition, frame.columns)
        return set_target(frame, options.condition, members.cast(pl.Boolean).fill_null(False).to_numpy(), read, options)
    assert options.target is not None
    table = read_table(frame, _keeping_named(frame, options), nominal=options.nominal)
    classes = (
        range(len(table.decision.classes)) if options.decision is None else [table.decision.class_of(options.decision)]
    )
    return Target(table, classes, table.places())


def set_target(
    frame: pl.DataFrame, name: str, members: Array, defining: Collection[str], options: SetOptions
) -> Target:
    """The `members` as a class. The columns `defining` it would make it exact, so they count only if asked for."""
    check_names(frame.columns, options)
    if not frame.height:
        raise InputError("The table has no rows.")
    left_out = [c for c in defining if c not in (*options.attribute, *options.ignore, options.target, name)]
    kept = replace(_keeping_named(frame, options), ignore=(*options.ignore, *left_out))
    decision = Decision(name, "boolean", (False, True))
    table = with_decision(frame, decision, members.astype(np.int16), kept, nominal=options.nominal)
    if left_out and not options.attribute:
        notice = f"Blocks are formed without {listing(left_out)}, which the set is defined by. --attribute chooses."
        table = replace(table, notices=(*table.notices, notice))
    return Target(table, [1], pl.int_range(frame.height, dtype=pl.UInt32, eager=True))


def _keeping_named(frame: pl.DataFrame, options: SetOptions) -> SetOptions:
    """Text that is asked for by name is an attribute, even if it looks like an id."""
    require_columns(options.attribute, frame.columns, "--attribute")
    texts = [
        name
        for name in options.attribute
        if type_of(frame.schema[name]) == "text" and _stays_text(frame, name, options)
    ]
    return replace(options, categorical=(*options.categorical, *texts))


def _stays_text(frame: pl.DataFrame, name: str, options: SetOptions) -> bool:
    return name in options.categorical or convert(frame.get_column(name), options).conversion.type == "text"


def columns_read(condition: str, columns: Sequence[str]) -> list[str]:
    words = {fold(quoted.replace('""', '"') or bare) for quoted, bare in _SQL_WORD.findall(condition)}
    return [column for column in columns if fold(column) in words]


def read_membership(frame: pl.DataFrame, expression: str) -> Array:
    """Each row's membership of a fuzzy set, NaN where it has none."""
    column = computed(frame, expression)
    if not column.dtype.is_numeric() and column.dtype != pl.Boolean:
        raise InputError(f"--membership must give numbers, but {expression} gives {column.dtype}. Try --target.")
    # In single precision 0.7 is a little less than 0.7, but it is still written so.
    memberships = (column.cast(pl.String) if column.dtype == pl.Float32 else column).cast(pl.Float64).to_numpy()
    if not len(known := memberships[~np.isnan(memberships)]):
        raise InputError(f"There is nothing to approximate: no row has a value of {expression}.")
    if known.min() < 0 or known.max() > 1:
        raise InputError(
            f"--membership must lie between 0 and 1, but {expression} runs from {known.min():g} to {known.max():g}. "
            "Rescale it, as in (x - 10) / 90."
        )
    return memberships
