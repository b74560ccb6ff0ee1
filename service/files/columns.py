"""Giving the columns of a grid their types.

Types are chosen on the first rows and checked on every row as it is read. If a later cell breaks one, the read
fails. The cells that do not fit then join the first rows as evidence, and the read is made again.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from miner.errors import InputError
from miner.model.sql import identifier, literal
from miner.names import fold
from miner.tables.spelling import stray_word
from service.files import cells
from service.files.cells import Spelling
from service.files.choice import Choice, Chooser
from service.files.grid import Grid
from service.files.options import ReadOptions
from service.files.source import Declared, Source, some
from service.files.survey import misfits, must_hold, survey
from service.store.transaction import Transaction
lazy from miner.tables.decision import is_continuous

SAMPLE_ROWS = 10_000
_SAMPLE_CELLS = 100_000
# On more columns, planning the quick tests takes longer than they save.
_MOST_SHORTCUTS = 500
_LATE_VALUE = "A value changed its type while the file was read."
_MOST_NOTICES = 5


class Irregular(Exception):
    """A grid that is read in place has a line that is no row of data."""


class Columns:
    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self.grid, self.options = grid, options
        options.check_names(grid.names)
        self.exact = {*(name for name in grid.names if options.names("text", name)), *grid.exact}
        self.wanted = {name: options.family_of(name) for name in grid.names}
        declared = (name for name in grid.text if not options.names("number", name))
        ordered = (name for name in grid.names if options.order_of(name))
        text = {*self.exact, *declared, *ordered, *(name for name in grid.names if self.wanted[name] == "text")}
        self.cells = {name: cells.without(identifier(name), options.missing_for(name)) for name in grid.names}
        self.open = {
            name: cells.without(identifier(name), options.missing_for(name), "'?'")
            for name in grid.names
            if name not in text
        }
        self.marked: set[str] = set()
        self.choices: dict[str, Choice] = {}
        self.late: dict[str, set[str]] = defaultdict(set)
        self.chooser = Chooser(grid, options)

    def guess(self, tx: Transaction) -> Source:
        """The rows with their likeliest types. If a later cell breaks one, `learn`, and guess again."""
        limit = max(100, min(SAMPLE_ROWS, _SAMPLE_CELLS // len(self.cells)))
        sample = f"(FROM {self.grid.relation} LIMIT {limit})"
        is_whole = tx.sql(f"SELECT count(*) FROM {sample}")[0][0] < limit
        while True:
            surveys, self.marked = survey(tx, sample, self.open, self.late, self.chooser.spellings)
            choices = {name: Choice() for name in self.cells} | self.chooser.choose(surveys)
            # Look at every row before refusing a column as ambiguous, or leaving one out as blank.
            unsure = {
                name: choice.rivals
                for name, choice in choices.items()
                if (choice.rivals and self._is_needed(name)) or (choice.is_empty and name in self.grid.unnamed)
            }
            if is_whole or not self._gather(tx, unsure):
                self.choices = choices
                return self._source(tx, choices, is_whole)

    def learn(self, tx: Transaction) -> bool:
        """Find the cells that break the last guess, and tell whether there are any."""
        typed = {name: (c.spelling,) for name, c in self.choices.items() if c.spelling}
        return self._gather(tx, typed | {name: () for name, c in self.choices.items() if c.is_empty})

    def _gather(self, tx: Transaction, spellings: Mapping[str, Sequence[Spelling]]) -> bool:
        """Collect cells that lack one of their column's spellings, and tell whether any was new."""
        tests = {}
        for name, wanted in spellings.items():
            cell = self.cells[name]
            fits = " AND ".join(f"{spelling.checked(cell)} IS NOT NULL" for spelling in wanted) or "false"
            if len(wanted) == 1 and self._has_shortcut(wanted[0]):
                fits = wanted[0].usually(cell, f"TRY_CAST({cell} AS {wanted[0].type})", "true", fits)
            tests[name] = f"CASE WHEN {fits} THEN NULL WHEN NOT {cells.is_missing(cell)} THEN {cell} END"
        found = misfits(tx, f"(SELECT *, {cells.CONSTANTS} FROM {self.grid.relation})", tests) if tests else {}
        # A column's own name among its cells is the header again.
        if self.grid.is_in_place and any(name in odd for name, odd in found.items()):
            raise Irregular
        is_new = any(odd - self.late[name] for name, odd in found.items())
        for name, odd in found.items():
            self.late[name] |= odd
        return is_new

    def _has_shortcut(self, spelling: Spelling) -> bool:
        return bool(spelling.usual) and len(self.cells) <= _MOST_SHORTCUTS

    def _is_needed(self, name: str) -> bool:
        return self.options.wanted is None or self.wanted[name] is not None

    def _source(self, tx: Transaction, choices: Mapping[str, Choice], is_whole: bool) -> Source:
        """`is_whole` says that the choices rest on every row, so that none needs checking."""
        blank = [name for name in self.grid.unnamed if choices[name].is_empty and not self.wanted[name]]
        choices = {name: choice for name, choice in choices.items() if name not in blank}
        types, parsers, casts = {}, {}, ["*", cells.CONSTANTS]
        for i, (name, choice) in enumerate(choices.items()):
            self._refuse_doubt(name, choice)
            cell, spelling, late = self.cells[name], choice.spelling, literal(_LATE_VALUE)
            types[name], parsers[name] = cells.TEXT, cell if name in self.grid.text else cells.as_text(cell)
            if choice.is_empty and not is_whole:
                parsers[name] = f"CASE WHEN {cells.is_missing(cell)} THEN {parsers[name]} ELSE error({late}) END"
            elif spelling:
                value = spelling.parsed(cell) if is_whole else cells.or_fail(spelling.checked(cell), cell, late)
                if not is_whole and self._has_shortcut(spelling):
                    # Cast in a query of its own, since DuckDB would repeat the work for each mention in a CASE.
                    cast = identifier(f"roughmine cast {i}")
                    casts.append(f"TRY_CAST({cell} AS {spelling.type}) AS {cast}")
                    value = spelling.usually(cell, cast, cast, value)
                if self._respells_labels(tx, name, spelling):
                    parsers[name], choices[name] = f"CASE WHEN {value} IS NOT NULL THEN trim({cell}) END", Choice()
                else:
                    types[name], parsers[name] = spelling.type, value
        relation = f"(SELECT {', '.join(casts)} FROM {self.grid.relation})"
        notices = [*self.grid.notices, *self._notices(choices, blank)]
        # No program types a duration in a text file, so exports must read its text too.
        marked = [n for n, type in types.items() if choices[n].spelling and (n in self.marked or type == "INTERVAL")]
        declared = Declared(text=[name for name in self.grid.text if types.get(name) == cells.TEXT], marked=marked)
        return Source(relation, types, parsers, notices, self.exact, has_cells=True, declared=declared)

    def _refuse_doubt(self, name: str, choice: Choice) -> None:
        if choice.doubt and self._is_needed(name):
            raise InputError(f"Column {name!r} holds {choice.doubt}, or keep it as text with --text {name!r}.")
        if name in self.grid.pointed and re.fullmatch(r"-?[\d.]+,\d+", choice.odd or "") and self._is_needed(name):
            raise InputError(
                f"Column {name!r} holds numbers, and also text such as {choice.odd!r}. If that is a decimal, "
                f"pass --decimal-mark comma. To keep the column as text, pass --text {name!r}."
            )
        wanted = "number" if self.options.names("number", name) else self.wanted[name]
        if choice.odd and wanted not in (None, "boolean"):
            raise must_hold(name, str(wanted), choice.odd)
        excused = fold(name) in map(fold, self.options.excused)
        if choice.odd and choice.is_stray and self.options.is_mined and not excused:
            raise InputError(stray_word(name, choice.odd))

    def _respells_labels(self, tx: Transaction, name: str, spelling: Spelling) -> bool:
        """Whether its type would respell the target's labels, such as 1.50, or merge categories, such as 1.1 and 1.10.

        A measurement keeps its type, so that the miner can tell as much.
        """
        is_label = fold(name) == fold(self.options.label or "")
        is_categorical = fold(name) in map(fold, self.options.categorical)
        if spelling.type in ("INTERVAL", cells.TEXT):
            return is_label or is_categorical
        has_one_spelling = name in self.grid.numbers or (
            spelling in cells.PLAIN and spelling.type in ("BIGINT", "DATE")
        )
        if has_one_spelling or not (is_label or is_categorical) or self.options.names("number", name):
            return False

        is_fraction = "value <> floor(value)" if spelling.type == "DOUBLE" else "false"
        [(merges, respells, *figures)] = tx.sql(
            f"""
            SELECT count(*) > count(DISTINCT value), bool_or(value::VARCHAR <> cell),
                count(DISTINCT value), sum(n)::BIGINT, bool_or({is_fraction})
            FROM (
                SELECT *, {spelling.checked("cell")} AS value
                FROM (SELECT trim({self.cells[name]}) AS cell, count(*) AS n FROM {self.grid.relation} GROUP BY 1)
            ) WHERE value IS NOT NULL
            """
        )
        return bool(respells and (is_categorical or not is_continuous(*figures)) if is_label else merges)

    def _notices(self, choices: Mapping[str, Choice], blank: Sequence[str]) -> Iterator[str]:
        if blank:
            yield f"Left out, as they have no name and no values: columns {some(blank)}."
        readings, odd = defaultdict(list), []
        for name, choice in choices.items():
            if choice.reading and self._is_needed(name):
                readings[choice.reading].append(name)
            if choice.odd and self.options.wanted is None and fold(name) != fold(self.options.label or ""):
                odd.append((name, some([choice.odd]), choice.has_names))
        codes = {name: choice.code for name, choice in choices.items() if choice.code and not self.options.wanted}
        for first in list(codes)[:1]:
            listed = some(f"{name}: {code}" for name, code in codes.items())
            yield f"Read as text, so as to keep every digit: {listed}. For numbers, pass --number {first!r}."
        for reading, names in readings.items():
            option = {"dates": "--date-order or ", "month": ""}.get(reading[:5], "--decimal-mark or ")
            yield f"Read as {reading}: {some(names)}. If that is wrong, pass {option}--text."
        for name, cell, has_names in odd[:_MOST_NOTICES]:
            if has_names:
                yield f"Column {name!r} is read as text, as it holds many names such as {cell} among its values."
            else:
                remedy = f"If that means missing, pass --missing {cell}."
                yield f"Column {name!r} is read as text, as it holds {cell}. {remedy}"
        if odd[_MOST_NOTICES:]:
            yield f"Read as text for a like reason: {some(name for name, *_ in odd[_MOST_NOTICES:])}."
