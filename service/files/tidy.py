"""What is mended once a file's rows are in a table: empty rows go, and the spellings of a word become one."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from miner.model.sql import identifier, literal
from service.files import cells
from service.files.limits import MAX_CELL_BYTES, too_long
from service.files.source import Source, counted, some
from service.store.transaction import Transaction

MOST_WORDS = 20_000
"""A column with more distinct values than this holds ids or free text, where letter case may matter."""
_MOST_USUAL = 200
_MOST_NOTICES = 5


def tidy(tx: Transaction, relation: str, source: Source, like: str | None = None) -> list[str]:
    """Mend the table, and give the notices. The spellings of the table `like`, which has its columns, prevail."""
    notices = []
    text = [name for name, type in source.types.items() if type == cells.TEXT]
    for name, longest in _each(tx, relation, text, "max(strlen({}))").items():
        if (longest or 0) > MAX_CELL_BYTES:
            raise too_long(f"A value in column {name!r}")
    if source.has_cells and len(source.types) > 1:
        notices += _delete_empty_rows(tx, relation, list(source.types))
    merged = list(_merge(tx, relation, [name for name in text if name not in source.exact], like))
    notices += [notice for _, notice in merged[:_MOST_NOTICES]]
    if rest := merged[_MOST_NOTICES:]:
        notices.append(f"Spellings are merged likewise in {some(name for name, _ in rest)}.")
    return notices


def missing_counts(tx: Transaction, relation: str) -> dict[str, int]:
    """Each column's number of missing values, among which is NaN."""
    types = tx.columns(relation)
    [(rows, *present)] = tx.sql(f"SELECT count(*), count(COLUMNS(*)) FROM {relation}")
    # NaN sorts last, so few columns need counting.
    largest = _each(tx, relation, [name for name, type in types.items() if type in ("FLOAT", "DOUBLE")], "max({})")
    nans = _each(tx, relation, [name for name, value in largest.items() if value != value], "count_if(isnan({}))")
    return {name: rows - count + int(nans.get(name, 0)) for name, count in zip(types, present, strict=True)}


def word_key(text: str) -> str:
    """What the spellings of a word share. A code with one letter keeps its case."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return text.lower() if _is_word(text) else text


def respelt(value: str, words: Sequence[str], known: Collection[str]) -> str:
    """SQL for the text `value` as the one of `words` that it is a spelling of. A `known` spelling stays as it is."""
    spellings = Counter(map(word_key, known))
    trimmed = rf"nfc_normalize(trim(regexp_replace({value}, '[\s\pZ]+', ' ', 'g')))"
    arms = [
        f"WHEN lower({trimmed}) = lower({literal(word_key(word))}) THEN {literal(word)}"
        if _is_word(word)
        else f"WHEN {trimmed} = {literal(word_key(word))} THEN {literal(word)}"
        for word in words
        if spellings[word_key(word)] == 1
    ]
    if not arms:
        return value
    # Most rows are spelt as the run knew them, and this test is the quicker.
    usual = ", ".join(map(literal, sorted(known if len(known) <= _MOST_USUAL else words)))
    return f"CASE WHEN {value} IN ({usual}) THEN {value} {' '.join(arms)} ELSE {value} END"


def word_counts(tx: Transaction, relation: str, names: Sequence[str]) -> dict[str, dict[str, int]]:
    """The number of rows with each value, in those of the columns that hold words."""
    # The first rows show most ids to be such, which spares grouping them.
    sizes = _each(tx, f"(FROM {relation} LIMIT {5 * MOST_WORDS})", names, "approx_count_distinct({})")
    few = [name for name in names if sizes[name] <= 2 * MOST_WORDS]
    groups = (
        f'(SELECT {i}, {identifier(name)}::VARCHAR COLLATE "binary", count(*) FROM {relation} '
        f"GROUP BY 2 LIMIT {MOST_WORDS + 2})"
        for i, name in enumerate(few)
    )
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    while batch := list(islice(groups, 50)):
        for position, value, rows in tx.sql(" UNION ALL ".join(batch)):
            if value is not None:
                counts[few[position]][value] = rows
    return {name: found for name in few if len(found := counts[name]) <= MOST_WORDS}


def _is_word(text: str) -> bool:
    return sum(map(str.isalpha, text)) > 1


def _delete_empty_rows(tx: Transaction, relation: str, names: Sequence[str]) -> list[str]:
    # One full column among the first few settles it.
    if not all(_each(tx, relation, names[:10], "bool_or({} IS NULL)").values()):
        return []
    is_empty = " AND ".join(f"{identifier(name)} IS NULL" for name in names)
    [(rows,)] = tx.sql(f"DELETE FROM {relation} WHERE {is_empty}")
    return [f"Left out {counted(rows, 'empty row')}."] if rows else []


def _merge(tx: Transaction, relation: str, names: Sequence[str], like: str | None) -> Iterator[tuple[str, str]]:
    known = word_counts(tx, like, names) if like else {}
    for name, counts in word_counts(tx, relation, names).items():
        if changes := _changes(counts, known.get(name, {})):
            column = identifier(name)
            tx.sql(
                f"UPDATE {relation} AS t SET {column} = c.new FROM (SELECT unnest(?) AS old, unnest(?) AS new) c "
                f"WHERE t.{column} = c.old",
                list(changes),
                list(changes.values()),
            )
            cells_changed = counted(sum(map(counts.__getitem__, changes)), "cell")
            old = max(changes, key=counts.__getitem__)
            yield (
                name,
                f"Column {name!r} has words that differ only in case or spaces, so {cells_changed} took the commonest "
                f"spelling, such as {some([changes[old]])} for {some([old])}. --text {name!r} keeps them apart.",
            )


def _changes(counts: Mapping[str, int], known: Mapping[str, int]) -> dict[str, str]:
    """The commonest spelling of each value that is not it. Ties go by the alphabet, never by the order of rows."""
    words = defaultdict(list)
    for spelling in sorted({*counts, *known}):
        words[word_key(spelling)].append(spelling)
    changes: dict[str, str] = {}
    for spellings in words.values():
        best = max(spellings, key=lambda spelling: (known.get(spelling, 0), counts.get(spelling, 0)))
        changes |= {spelling: best for spelling in spellings if spelling != best and spelling not in known}
    return changes


def _each(tx: Transaction, relation: str, names: Sequence[str], aggregate: str) -> dict[str, Any]:
    if not names:
        return {}
    [found] = tx.sql(f"SELECT {', '.join(aggregate.format(identifier(name)) for name in names)} FROM {relation}")
    return dict(zip(names, found, strict=True))
