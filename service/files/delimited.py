"""Delimited text files. DuckDB splits them into cells of text, and `cells` gives those their types.

Types are chosen on the first rows and checked on every row as it is read. If a later row breaks one, the
read fails, and is made again with that type chosen on the whole file.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from miner.errors import InputError
from miner.sql import identifier, literal
from service.files import cells
from service.files.layout import broken_gzip, not_utf8, read_layout
from service.files.options import ReadOptions
from service.files.source import Source, path_literal
from service.files.survey import Survey, survey
from service.names import distinct_names
from service.store.transaction import DatabaseError, Transaction

T = TypeVar("T")

SAMPLE_ROWS = 10_000
_SAMPLE_CELLS = 1_000_000
_LATE_VALUE = "roughmine: late value in column "


class DelimitedFile:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        layout = read_layout(path)
        first_row = [cell.strip() for cell in layout.first_row]
        self.names = distinct_names(
            cell if cell and options.header is not False else f"c{i}" for i, cell in enumerate(first_row, 1)
        )
        self.first_row = dict(zip(self.names, first_row, strict=True))
        columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in self.names)
        self.relation = (
            f"read_csv({path_literal(path)}, auto_detect = false, hive_partitioning = false, "
            f"""delim = {literal(layout.separator)}, quote = '"', escape = '"', """
            f"compression = '{layout.compression}', skip = {layout.blank_lines}, "
            f"header = {options.header is not False}, columns = {{{columns}}})"
        )

    def read(self, tx: Transaction, use: Callable[[Source], T]) -> T:
        try:
            return self._read(tx, use)
        except DatabaseError as error:
            if explanation := _explain(error.detail, self.path):
                raise explanation from error
            raise

    def _read(self, tx: Transaction, use: Callable[[Source], T]) -> T:
        limit = max(100, min(SAMPLE_ROWS, _SAMPLE_CELLS // len(self.names)))
        [(sampled,)] = tx.sql(f"CREATE TEMP TABLE roughmine_sample AS FROM {self.relation} LIMIT {limit}")
        surveys = survey(tx, "roughmine_sample", self.first_row)
        tx.sql("DROP TABLE temp.main.roughmine_sample")
        notices = [] if self.options.header is False else self._check_header(surveys)
        if len(self.names) == 1:
            notices.append("The file has one column. Only commas, semicolons, tabs and bars separate cells.")
        # No later row can change the type of a text column.
        unsure = {name for name, found in surveys.items() if sampled == limit and found.type != cells.TEXT}
        is_retry = False
        while True:
            try:
                return use(self._source(surveys, unsure, notices))
            except DatabaseError as error:
                late = re.search(_LATE_VALUE + r"(\d+)", error.detail)
                if not (late and unsure):
                    raise
                # One odd column is common and quick to survey. After a second, survey them all.
                names = sorted(unsure) if is_retry else [self.names[int(late[1])]]
                tx.restart()
                surveys |= survey(tx, self.relation, {name: self.first_row[name] for name in names})
                unsure.difference_update(names)
                is_retry = True

    def _check_header(self, surveys: Mapping[str, Survey]) -> list[str]:
        """Refuse a header that looks like a row of data or a title, and tell of smaller doubts."""
        first = self.first_row
        renamed = [name for name, cell in first.items() if name != cell]
        notices = [f"Columns with a blank or repeated name are now {_some(renamed)}."] if renamed else []
        typed = [name for name in self.names if surveys[name].type in cells.PATTERNS]
        if self.options.header or not all(surveys[name].header_is_value for name in typed):
            return notices
        if len(first) > 2 and sum(map(bool, first.values())) <= 1:
            raise InputError(
                f"The first row of {self.path.name} names hardly any column. Remove the lines above the "
                "header, or pass --header or --no-header."
            )
        recurring = [name for name in self.names if surveys[name].holds_header]
        if any(first[name] for name in typed) or len(recurring) == len(first):
            raise InputError(
                f"The first row of {self.path.name} looks like data: {_some(list(first.values()))}. "
                "Pass --no-header if it is, or --header if it names the columns."
            )
        if recurring:
            notices.append(
                f"The first row is taken as column names, though {_some(recurring)} also occurs below it. "
                "If it is data, pass --no-header."
            )
        return notices

    def _source(self, surveys: Mapping[str, Survey], unsure: Collection[str], notices: list[str]) -> Source:
        types, parsers, notices = {}, {}, list(notices)
        text = {name.lower() for name in self.options.text}
        for i, name in enumerate(self.names):
            found, cell, late = surveys[name], identifier(name), literal(f"{_LATE_VALUE}{i}")
            is_text = name.lower() in text
            type = cells.TEXT if is_text else found.type or cells.TEXT
            if is_text or name not in unsure:
                value = cells.parsed(cell, type)
            elif found.type:
                value = cells.or_fail(cells.checked(cell, type), cell, late)
            else:
                value = f"coalesce({cells.or_fail('NULL', cell, late)}, {cells.parsed(cell, type)})"
            if name == self.options.label and self._loses_spelling(type, found):
                type, value = cells.TEXT, f"CASE WHEN {value} IS NOT NULL THEN trim({cell}) END"
            elif found.type == cells.TEXT and found.odd_value and not is_text:
                notices.append(
                    f"Column {name!r} is read as text, as it holds {found.odd_value!r}. "
                    "Numbers are spelt like -1234.5, and dates like 2024-12-31."
                )
            types[name], parsers[name] = type, value
        return Source(self.relation, types, parsers, tuple(notices))

    def _loses_spelling(self, type: str, found: Survey) -> bool:
        """Whether the decision column holds labels, such as 1.0 and 1.50, that its type would respell.

        Values that seldom repeat are a measurement. They keep their type, so the miner can tell as much.
        """
        repeat = found.distinct <= max(4, min(20, found.count / 2))
        survives = type in ("BIGINT", "DATE", cells.TEXT) or (type == "DOUBLE" and found.is_spelt_as_double)
        return not survives and (repeat or self.options.label_is_categorical)


def _explain(detail: str, path: Path) -> InputError | None:
    """DuckDB's complaint in terms of the file, as its advice names options that users cannot set."""
    if "state machine reached an invalid state" in detail:
        return InputError(f"{path.name} mixes kinds of line ending, or has a stray quote. Save it as CSV again.")
    if "GZIP" in detail:
        return broken_gzip(path)
    line = re.search(r"CSV Error on Line: (\d+)", detail)
    if not line:
        return None
    if "Invalid unicode" in detail:
        return not_utf8(path)
    if widths := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", detail):
        expected, found = map(int, widths.groups())
        fault = (
            f"has {'more' if found > expected else 'fewer'} cells than the {expected} of its first row. "
            "Mend that line, or remove any title above the header."
        )
    elif "unterminated quote" in detail:
        fault = 'has a quote that is not closed. Inside quotes, write a quote as "".'
    else:
        fault = "is not valid CSV, or is longer than 2 MB. Mend that line."
    return InputError(f"Line {line[1]} of {path.name} {fault}")


def _some(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:4]) + (", ..." if len(names) > 4 else "")
