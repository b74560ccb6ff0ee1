"""What a report needs from a run's table. DuckDB counts it, so the table may be of any size.

Densities leave out about 0.5% of the rows at each end, and a value at which over half of the rows lie, such as zero.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from miner.figures.measurement import count_on, with_figures
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.model.predicates import predicate, value_sql
from miner.model.ruleset import RuleSet
from miner.model.sql import identifier, literal
from miner.tables.columns import type_of
from miner.tables.spelling import respellings
from miner.values import MOMENTS, NUMBERS
from service.files import tidy
from service.store import links, runs, tables
from service.store.records import Run
from service.store.shards import StoredShards
from service.store.transaction import Row, Transaction

CELLS = 240
MOST_VALUES = 12
_MOST_IN_TAIL = 100_000
_READ_AS = {"number": "double", "level": "integer", "month": "date", "quarter": "date"}


@dataclass(frozen=True)
class Spread:
    """`counts[class, place]` of one column. A place is a cell of an even grid, or else one of the `values`.

    `places` are numbers on the scale of `mining.cuts`, and are empty for categories.
    `missing` counts each class's rows without a value, and `others` those with a value that has no place.
    """

    places: list[float]
    values: list[str]
    counts: Array
    missing: Array
    others: Array

    @property
    def spike(self) -> int | None:
        """A cell of the grid with over half of the rows, such as zero among amounts. It would dwarf the rest."""
        rows = self.counts.sum(axis=0)
        return int(rows.argmax()) if self.places and not self.values and rows.max() > rows.sum() / 2 else None


class Counter:
    """Counts, by class, the rows of a run's table that pass its filter."""

    def __init__(self, tx: Transaction, run: Run, model: RuleSet) -> None:
        self._tx, self._model = tx, model
        table = links.rows(tx, run.table_name)
        self._rows = f"FROM {table} WHERE {run.row_filter}"
        self.types = {n: type_of(t) or "text" for n, t in tables.frame(tx, f"(FROM {table} LIMIT 0)").schema.items()}
        told = (row for row in runs.frame(tx, run, "attributes") if row["role"] == "used")
        self.types |= {
            row["attribute"]: _READ_AS.get(row["type"], row["type"])
            for row in told
            if self.types.get(row["attribute"]) == "text" or row["type"] == "level"
        }
        self._categorical = run.options.get("categorical", ())
        classes = model.class_conditions(tables.family(tx.columns(table)[model.target]))
        self._label = _first_of(map(predicate, classes), "NULL")
        self._weight, self._size = run.options.get("weight"), "count(*)"
        if self._weight:
            # In the units of the run's own figures.
            weight = f"TRY_CAST({identifier(self._weight)} AS DOUBLE)"
            [(total,)] = tx.sql(f"SELECT sum({weight}) {self._rows}")
            self._size = f"coalesce(sum({weight}), 0) * {literal(sum(model.class_rows) / (total or 1))}"

    def places(self) -> tuple[tuple[float, float], ...]:
        """`Rules.places`, for a run that was stored without them."""
        counts = count_on(self._model, StoredShards(self._tx, f"({self._rows})"), weight=self._weight)
        return with_figures(self._model, counts).places

    def regions(self, attributes: Sequence[str], cuts: Sequence[Row], beta: float) -> Array:
        """[class, 3]: its rows in its own positive region, in the boundary, and in another class's positive region."""
        keys = [
            self._granule_sql(name, [cut["text"] for cut in cuts if cut["attribute"] == name]) for name in attributes
        ]
        error = Fraction(str(beta)).limit_denominator(10**9)
        query = f"""
            WITH cells(granule, label, n) AS (
                SELECT row({", ".join(keys) or 0}), {self._label}, {self._size} {self._rows} GROUP BY ALL
            ), judged AS (
                SELECT label, n, sum(n) OVER same AS size, max(n) OVER same AS most,
                    (size - most) * {error.denominator} <= size * {error.numerator} AS positive
                FROM cells WHERE label IS NOT NULL WINDOW same AS (PARTITION BY granule)
            )
            SELECT label, CASE WHEN NOT positive THEN 1 WHEN n = most THEN 0 ELSE 2 END, sum(n) FROM judged GROUP BY ALL
        """
        regions = np.zeros((len(self._model.classes), 3), np.int64)
        for label, region, rows in self._tx.sql(query):
            regions[label, region] = round(rows)
        return regions

    def spread(self, name: str, marks: Sequence[float]) -> Spread:
        """How the classes spread over a column. A grid reaches past the `marks`, but leaves out the far tails."""
        if not self._is_ordered(name):
            return self._spread_of_values(name)
        column = value_sql(name, self.types[name], self._model.reading(name))
        number = f"CAST({column} AS DOUBLE)" if self.types[name] in NUMBERS else f"epoch({column})"
        finite = f"FROM (SELECT {number} AS x {self._rows} AND NOT {self._missing(name)}) WHERE isfinite(x)"
        [(least, most, rows, distinct)] = self._tx.sql(
            f"SELECT min(x), max(x), count(*), approx_count_distinct(x) {finite}"
        )
        if distinct <= 2 * MOST_VALUES or self._model.reading(name).levels or not 0 < most - least < np.inf:
            return self._spread_of_values(name, number)
        # Exact, as an approximate quantile depends on the order of rows, and in far less memory than an exact one.
        beyond = min(rows // 200 + 1, _MOST_IN_TAIL)
        [tails] = self._tx.sql(f"SELECT min(x, {beyond})[-1], max(x, {beyond})[-1] {finite}")
        low, high = min(tails[0], *marks, most), max(tails[1], *marks, least)
        margin = (high - low or most - least) / 20
        low, high = max(low - margin, least), min(high + margin, most)
        width = (high - low) / (CELLS - 1)
        cell = f"least(greatest(round(({number} - {literal(low)}) / {literal(width)}), -1), {CELLS})"
        found = self._by_class(f"CASE WHEN NOT {self._missing(name)} THEN CAST({cell} AS INTEGER) END")
        counts = self._stacked([found.get(i) for i in (*range(CELLS), -1, CELLS, None)])
        places = np.linspace(low, high, CELLS).tolist()
        return Spread(places, [], counts[:, :CELLS], counts[:, -1], counts[:, CELLS:-1].sum(axis=1))

    def _spread_of_values(self, name: str, number: str | None = None) -> Spread:
        """The values that rules name, and then the commonest: in order of their `number` if they have one."""
        text = f"CASE WHEN NOT {self._missing(name)} THEN CAST({self._text(name)} AS VARCHAR) END"
        named = ", ".join(map(literal, self._model.named_words.get(name, ()))) or "NULL"
        kept = self._tx.sql(
            f"SELECT {text}, min({number or 0}) {self._rows} AND NOT {self._missing(name)} "
            f"GROUP BY 1 ORDER BY bool_or({text} IN ({named})) DESC, count(*) DESC, 1 "
            f"LIMIT {MOST_VALUES * (2 if number else 1)}"
        )
        kept.sort(key=lambda pair: pair[1])
        values = [value for value, _ in kept]
        tests = [*(f"{text} = {literal(value)}" for value in values), self._missing(name)]
        found = self._by_class(_first_of(tests, "NULL"))
        counts = self._stacked([found.get(i) for i in (*range(len(tests)), None)])
        return Spread([at for _, at in kept if number], values, counts[:, :-2], counts[:, -2], counts[:, -1])

    def _by_class(self, key: str) -> dict[Any, Array]:
        found: dict[Any, Array] = {}
        for value, label, rows in self._tx.sql(f"SELECT {key}, {self._label}, {self._size} {self._rows} GROUP BY 1, 2"):
            if label is not None:
                found.setdefault(value, np.zeros(len(self._model.classes), np.int64))[label] = round(rows)
        return found

    def _stacked(self, columns: Sequence[Array | None]) -> Array:
        return np.column_stack([np.zeros(len(self._model.classes), np.int64) if c is None else c for c in columns])

    def _is_ordered(self, name: str) -> bool:
        return self.types[name] in NUMBERS + MOMENTS and name not in self._categorical

    def _text(self, name: str) -> str:
        """The column, with one spelling for each word."""
        reading = self._model.reading(name)
        if not (reading.has_words and reading.is_needed):
            return identifier(name)
        counts = tidy.word_counts(self._tx, f"({self._rows})", [name]).get(name, {})
        arms = (f"WHEN {literal(old)} THEN {literal(new)}" for old, new in respellings(counts).items())
        return f"CASE {identifier(name)} WHEN NULL THEN NULL {' '.join(arms)} ELSE {identifier(name)} END"

    def _missing(self, name: str) -> str:
        return f"({predicate(Condition(name, self.types[name], 'is null', reading=self._model.reading(name)))})"

    def _granule_sql(self, name: str, cuts: Sequence[str]) -> str:
        type, reading, code = self.types[name], self._model.reading(name), self._text(name)
        if self._is_ordered(name):
            below = (
                predicate(Condition(name, type, "<", hi=reading.parsed(cut, type), reading=reading)) for cut in cuts
            )
            code = _first_of(below, str(len(cuts)))
        return f"CASE WHEN NOT {self._missing(name)} THEN {code} END"


def _first_of(tests: Iterable[str], otherwise: str) -> str:
    """SQL for the index of the first test that holds."""
    arms = " ".join(f"WHEN {test} THEN {i}" for i, test in enumerate(tests))
    return f"CASE {arms} ELSE {otherwise} END" if arms else otherwise
