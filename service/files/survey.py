"""Which spellings the cells of each column have, found in one query however many columns there are."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from miner.errors import InputError
from miner.model.sql import literal
from service.files import cells
from service.files.cells import Spelling
from service.files.source import select_list, some
from service.store.transaction import Transaction

_MOST_MISFITS = 200
_PADDED = r"\d+\.\d*[1-9]0"


@dataclass(frozen=True)
class Kind:
    """The cells of one column that have just the same spellings. Missing cells are of no kind."""

    fits: frozenset[Spelling]
    distinct: int
    example: str
    unit: str
    is_ambiguous: bool
    """Whether two of the spellings give other values, as for 1.200 and 01/02/2024."""
    is_sign: bool
    """Whether they are among +1, -1 and 0."""
    padded: str | None
    """A cell such as 1.10, if the column also has 1.1. They may be two codes."""


def first_fit(kinds: Sequence[Kind], spellings: Iterable[Spelling]) -> Spelling | None:
    """The first of the spellings that all the cells have."""
    return next((spelling for spelling in spellings if all(spelling in kind.fits for kind in kinds)), None)


def no_number(kinds: Sequence[Kind]) -> str:
    """A cell that is a number in no spelling."""
    return next(kind.example for kind in kinds if cells.ANY_NUMBERS[-1] not in kind.fits)


def must_hold(column: str, wanted: str, odd: str) -> InputError:
    remedy = "Mend that value, or name it with --missing."
    return InputError(f"Column {column!r} must hold a {wanted}, but it holds {some([odd])}. {remedy}")


def survey(
    tx: Transaction,
    relation: str,
    columns: Mapping[str, str],
    late: Mapping[str, Collection[str]],
    spellings: Sequence[Spelling],
) -> tuple[dict[str, list[Kind]], set[str]]:
    """The kinds of cell in `columns`, which are expressions by name, and among their `late` cells.

    It also gives the columns in which text, and not a blank, marks a missing value.
    """
    if not (names := list(columns)):
        return {}, set()
    added = [(str(i), cell) for i, name in enumerate(names) for cell in late.get(name, ())]
    # Plain numbers of one shape have the same spellings, so one of them stands for all.
    is_plain = cells.matches("cell", r"-?\d{1,14}(\.\d+)?")
    shape = "[strlen(cell), strpos(cell, '.'), strpos(left(cell, 2), '0'), prefix(cell, '-')::INT]"
    fits = ", ".join(f"{spelling.checked('cell')} IS NOT NULL" for spelling in spellings)
    rivals = ((cells.numbers("point"), cells.numbers("comma")), (cells.dates("dmy"), cells.dates("mdy")))
    differs = " OR ".join(f"{one.checked('cell')} <> {other.checked('cell')}" for (_, one), (_, other) in rivals)
    rows = tx.sql(
        f"""
        WITH found AS (
            SELECT name, trim(cell) AS cell FROM ({stacked(relation, list(columns.values()))})
            UNION SELECT unnest(?::VARCHAR[]), unnest(?::VARCHAR[])
        ), padded AS (
            SELECT name, cell, cell AS padded FROM found a
            SEMI JOIN found b ON a.name = b.name AND a.cell = b.cell || '0'
            WHERE suffix(cell, '0') AND {cells.matches("cell", _PADDED)}
        ), shapes AS (
            SELECT name, min(cell) AS cell, count(*) AS n, bool_and(cell IN ('+1', '-1', '0')) AS is_sign,
                min(padded) AS padded
            FROM found LEFT JOIN padded USING (name, cell) WHERE cell <> ''
            GROUP BY name, CASE WHEN {is_plain} THEN {shape}::VARCHAR ELSE ' ' || cell END
        )
        SELECT
            name,
            {cells.matches("cell", cells.MISSING)},
            CASE WHEN regexp_matches(cell, '(?i)[0-9\u221e]|inf') THEN [{fits}] ELSE [] END AS fits,
            sum(n)::BIGINT,
            min(cell) AS example,
            array_to_string(regexp_extract_all(cell, {literal(cells.UNIT)}), ''),
            CASE WHEN regexp_matches(cell, '[0-9][.,/-]') THEN coalesce({differs}, false) ELSE false END,
            bool_and(is_sign),
            min(padded)
        FROM shapes GROUP BY ALL ORDER BY example
        """,
        [position for position, _ in added],
        [cell for _, cell in added],
    )
    kinds: dict[str, list[Kind]] = {name: [] for name in names}
    for position, is_mark, has, *findings in rows:
        if not is_mark:
            kinds[names[int(position)]].append(Kind(frozenset(compress(spellings, has)), *findings))
    return kinds, {names[int(position)] for position, is_mark, *_ in rows if is_mark}


def misfits(tx: Transaction, relation: str, columns: Mapping[str, str]) -> dict[str, set[str]]:
    """Some of the values of each expression in `columns`, which is NULL for a cell that fits."""
    names, found = list(columns), defaultdict(set)
    distinct = f"SELECT DISTINCT name, trim(cell) AS cell FROM ({stacked(relation, list(columns.values()))})"
    for position, odd in tx.sql(f"SELECT name, min(cell, {_MOST_MISFITS}) FROM ({distinct}) GROUP BY name"):
        found[names[int(position)]].update(odd)
    return found


def stacked(relation: str, expressions: Sequence[str], *, nulls: bool = False) -> str:
    """A row for each value, NULL only with `nulls`: the position of its expression as `name`, and the `cell`."""
    wide = select_list({f"roughmine {i}": expression for i, expression in enumerate(expressions)})
    unpivot = f"UNPIVOT {'INCLUDE NULLS ' * nulls}(cell FOR name IN (COLUMNS(*)))"
    return f"SELECT name[11:] AS name, cell FROM (SELECT {wide} FROM {relation}) {unpivot}"
