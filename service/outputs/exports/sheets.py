"""Rules for spreadsheets, in which no name or label may become a formula."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl
from xlsxwriter import Workbook

from miner.errors import InputError
from miner.model.frames import RULE_COLUMNS
from miner.model.ruleset import RuleSet
from miner.values import to_text
from service.files.formulas import inert
from service.outputs.exports.plain import origin, rule_rows
from service.store.records import Run

_OF_NUMBERS = ("value", "mean", "spread", "median")
_MOST_CHARACTERS = 32_767
_MOST_ROWS = 1_048_576
_SHARES = ("accuracy", "accuracy_low", "accuracy_high", "coverage")
_NUMBER_FORMATS = {**dict.fromkeys(_SHARES, "0.0%"), "lift": "0.00", "p_value": "0.0E+00"}


def _columns(model: RuleSet) -> dict[str, pl.DataType]:
    if model.is_numeric:
        return {name: type for name, type in RULE_COLUMNS.items() if name != "accuracy"}
    own = {name: type for name, type in RULE_COLUMNS.items() if name not in _OF_NUMBERS}
    return own | {"accuracy_low": pl.Float64(), "accuracy_high": pl.Float64()}


def as_csv(run: Run, model: RuleSet) -> str:
    rows = [{name: inert(c) if isinstance(c, str) else c for name, c in row.items()} for row in rule_rows(run, model)]
    return pl.DataFrame(rows, _columns(model)).write_csv().removesuffix("\n")


def as_xlsx(run: Run, model: RuleSet) -> bytes:
    stream = io.BytesIO()
    # The long SQL goes last, so that a rule's figures are in view beside its text.
    names = sorted((name for name in _columns(model) if name not in ("run_id", "rank")), key="predicate".__eq__)
    conditions = model.conditions_frame()
    about = origin(run) | {"target": model.target, "predicts": model.predicts.in_words()}
    with Workbook(stream, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        _sheet(book, "Rules", names, ([row[name] for name in names] for row in rule_rows(run, model)))
        _sheet(book, "Conditions", conditions.columns, conditions.iter_rows())
        if model.is_numeric:
            frames = {
                "Segments": model.segments_frame(),
                "Points": model.points_frame(),
                "Curves": model.curves_frame(),
            }
            for title, frame in frames.items():
                if frame.height:
                    filled = frame.select(column for column in frame if column.count())
                    _sheet(book, title, filled.columns, filled.iter_rows())
        else:
            weights = model.base_weights or [None] * len(model.classes)
            classes = zip(map(to_text, model.classes), model.class_rows, weights, strict=True)
            _sheet(book, "Classes", ("class", "rows", "starting_weight"), classes)
        _sheet(book, "Run", ("field", "value"), about.items())
    return stream.getvalue()


def _sheet(book: Workbook, title: str, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    sheet = book.add_worksheet(title)
    sheet.write_row(0, 0, names, book.add_format({"bold": True, "bg_color": "#E8EDF4", "bottom": 1}))
    text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
    numbers = [book.add_format({"num_format": _NUMBER_FORMATS.get(name, "General"), "valign": "top"}) for name in names]
    widths, row = [len(name) + 3 for name in names], 0
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells):
            cell = ", ".join(cell) if isinstance(cell, list) else cell
            if row >= _MOST_ROWS or len(str(cell)) > _MOST_CHARACTERS:
                raise InputError(
                    f"A sheet holds {_MOST_ROWS:,} rows and a cell {_MOST_CHARACTERS:,} characters, "
                    "which is too little for this run. Export it as csv."
                )
            if not isinstance(cell, str):
                sheet.write(row, column, cell, numbers[column])
            elif cell.startswith("<r>"):
                # XlsxWriter would take this for rich text that is already XML.
                sheet.write_rich_string(row, column, "<", "r", cell[2:], text)
            else:
                sheet.write_string(row, column, cell, text)
                widths[column] = max(widths[column], len(cell) + 2)
    for column, width in enumerate(widths):
        sheet.set_column(column, column, min(width, 80))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, row, len(names) - 1)
