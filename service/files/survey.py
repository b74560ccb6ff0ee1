"""What the columns of a text file hold, found in one query however many columns there are."""

from collections.abc import Mapping
from dataclasses import dataclass

from miner.sql import identifier
from service.files import cells
from service.store.transaction import Transaction


@dataclass(frozen=True)
class Survey:
    """One column's cells, leaving out the missing ones."""

    type: str | None
    """None if all are missing."""
    count: int
    distinct: int
    is_spelt_as_double: bool
    """Whether DuckDB would print each as it is written."""
    holds_header: bool
    header_is_value: bool
    """Whether the header is a number, a date or missing."""
    odd_value: str | None
    """If most cells look like numbers or dates: the one likeliest to keep the column from being such."""


def survey(tx: Transaction, relation: str, headers: Mapping[str, str]) -> dict[str, Survey]:
    """Survey the columns that `headers` names. It gives each one's cell in the first row."""
    fits = ", ".join(f"{cells.checked('cell', type)} IS NOT NULL" for type in cells.PATTERNS)
    first_fit = " ".join(
        f"WHEN bool_and(fits[{i}]) FILTER (NOT is_header) THEN '{type}'" for i, type in enumerate(cells.PATTERNS, 1)
    )
    rows = tx.sql(
        f"""
        WITH spellings AS (
            SELECT name, cell, count(*) AS n, false AS is_header
            FROM (SELECT {", ".join(map(identifier, headers))} FROM {relation})
            UNPIVOT ("roughmine cell" FOR "roughmine name" IN (COLUMNS(*))) AS long(name, cell)
            GROUP BY ALL
            UNION ALL SELECT unnest(?::VARCHAR[]), unnest(?::VARCHAR[]), 0, true
        ), judged AS (
            SELECT *, [{fits}] AS fits FROM spellings WHERE is_header OR NOT {cells.is_missing("cell")}
        )
        SELECT
            name,
            CASE {first_fit} WHEN sum(n) > 0 THEN '{cells.TEXT}' END,
            sum(n)::BIGINT,
            count(*) - 1,
            bool_and(is_header OR TRY_CAST(cell AS DOUBLE)::VARCHAR = trim(cell)),
            count(DISTINCT trim(cell)) < count(DISTINCT (trim(cell), is_header)),
            bool_or(is_header AND (list_bool_or(fits) OR {cells.is_missing("cell")})),
            CASE WHEN 2 * sum(n * {cells.is_number_like("cell")}::INT) > sum(n)
                THEN arg_min(cell, (list_bool_or(fits), n, cell)) FILTER (NOT is_header) END
        FROM judged GROUP BY name
        """,
        list(headers),
        list(headers.values()),
    )
    return {name: Survey(*findings) for name, *findings in rows}
