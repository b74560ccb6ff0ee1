"""A source's columns as a run's rules read them, in DuckDB's SQL.

Each column is read once here, where the exported SQL reads it anew in every condition. A value that the rules cannot
read fails the query.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from miner.errors import InputError
from miner.model.predicates import spellings as spellings_of
from miner.model.ruleset import RuleSet
from miner.model.sql import DUCKDB, interval, literal
from miner.names import fold
from miner.tables.reading import Reading
from miner.tables.spelling import BLANKS, MONTH, QUARTER, is_word, word_key
from service.files import cells, tidy
from service.files.source import Source
from service.store import links, tables
from service.store.tables import family, qualified
from service.store.transaction import Transaction

_TYPES = {
    "number": "DOUBLE",
    "text": cells.TEXT,
    "boolean": "BOOLEAN",
    "date": "TIMESTAMP",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
    "time": "TIME",
    "duration": "INTERVAL",
}
_STEPS = {"months": MONTH, "quarters": QUARTER}
# So many of a column's usual values are worth a quick test, and so many rows show them.
_MOST_USUAL, _FIRST_ROWS = 200, 100_000


def values(tx: Transaction, model: RuleSet, source: Source, mined: str, *, is_file: bool) -> dict[str, str]:
    """The expression of each column that the rules read, for the rules of `once_read`. `mined` is the run's table."""
    held = {fold(name): name for name in source.types}
    if absent := [name for name in model.attributes if fold(name) not in held]:
        listed = ", ".join(map(repr, absent))
        raise InputError(f"The input lacks columns that the rules read: {listed}. Add or rename them.")
    # Where a run tells spellings apart, only its whole table can say which of them a file's word must be.
    words = [name for name in model.attributes if model.reading(name).has_words]
    exact = [name for name in model.attributes if is_file and name in model.named_words and name not in words]
    usual = _held_words(tx, mined, words, _FIRST_ROWS) | _held_words(tx, mined, exact)
    found = {}
    for name, wanted in model.attributes.items():
        column, reading = held[fold(name)], model.reading(name)
        named = model.named_words.get(name, reading.levels)
        if reading.form in _STEPS:
            text = cells.without(f"CAST({source.value(column)} AS VARCHAR)", reading.missing)
            step = f"nullif(regexp_extract(trim({text}), {literal('^' + _STEPS[reading.form])}), '')"
            found[name] = _or_fail(step, text, column, reading.form.removesuffix("s"))
        elif wanted != "text":
            found[name] = _as_run_reads(source, column, wanted, reading)
        else:
            found[name] = cells.without(_as_text(tx, source, column, named), reading.missing)
            if reading.has_words or (name in exact and column not in source.exact):
                found[name] = _respelt(found[name], named, usual.get(name, ()), reading)
    return found


def once_read(model: RuleSet) -> RuleSet:
    """The model for columns that `values` has read, which leaves only scales and codes such as -999."""
    left = {
        name: reading if reading.is_scale else replace(reading, form="held")
        for name, reading in model.readings.items()
        if name not in model.named_words
    }
    return model.with_readings(left)


def _held_words(tx: Transaction, table: str, names: Sequence[str], rows: int | None = None) -> dict[str, list[str]]:
    """The values of these columns in the run's table, if it is still there."""
    # A few usual values only make the query quicker, which is not worth reaching for linked files.
    if not (names and tables.find(tx, table)) or (rows and links.find(tx, table)):
        return {}
    relation, held = f"(FROM {links.rows(tx, table)} LIMIT {literal(rows)})", tx.columns(qualified(table))
    counts = tidy.word_counts(tx, relation, [name for name in names if name in held])
    return {name: list(words) for name, words in counts.items()}


def _respelt(value: str, named: Sequence[str], usual: Collection[str], reading: Reading) -> str:
    """SQL for the text `value` as the named word that it is a spelling of."""
    text, usual = DUCKDB.spaced(f"({value})"), {*usual, *named}
    if reading.has_words:
        keys = {key: word for word in named for key in spellings_of([word], reading)}
        usual = {word for word in usual if word in named or word_key(word) not in (*keys, *BLANKS)}
    else:
        uses = Counter(map(word_key, usual))
        keys = {word_key(word): word for word in named if uses[word_key(word)] == 1}
    arms = [
        f"WHEN lower({text}) = {literal(key.lower())} THEN {literal(word)}"
        if is_word(key) or reading.form == "flags"
        else f"WHEN {text} = {literal(key)} THEN {literal(word)}"
        for key, word in keys.items()
    ]
    if reading.has_words:
        arms.append(f"WHEN {DUCKDB.among(text, BLANKS, 'text')} THEN NULL")
    # Most rows are spelt as the run knew them, and this test is the quicker.
    if quick := sorted(usual if len(usual) <= _MOST_USUAL else named):
        arms.insert(0, f"WHEN {DUCKDB.among(value, quick, 'text')} THEN {value}")
    return f"CASE {' '.join(arms)} ELSE {value} END" if arms else value


def _as_text(tx: Transaction, source: Source, name: str, named: Sequence[str]) -> str:
    """The column as text. A boolean, number or date takes the spelling that the rules know it by: `False`, `01`."""
    value, held = source.value(name), family(source.types[name])
    if source.types[name] == cells.TEXT:
        return value
    arms = []
    if held not in ("text", None):
        type = _TYPES[str(held)]
        parsed = f"SELECT s, TRY_CAST(s AS {type}) AS typed FROM unnest(?::VARCHAR[]) t(s)"
        spellings = f"SELECT list(s ORDER BY s) FROM ({parsed}) WHERE typed IS NOT NULL GROUP BY typed"
        for ([spelling, *others],) in tx.sql(spellings, list(named)):
            if others:
                raise InputError(
                    f"The rules tell {spelling!r} from {others[0]!r} in column {name!r}, which the input holds as "
                    f"{source.types[name]}. Give it as text."
                )
            arms.append(f"WHEN {value} = TRY_CAST({literal(spelling)} AS {type}) THEN {literal(spelling)}")
    text = f"CAST({value} AS VARCHAR)"
    return f"CASE {' '.join(arms)} ELSE {text} END" if arms else text


def _as_run_reads(source: Source, name: str, wanted: str, reading: Reading) -> str:
    """The column as the kind of value that the run was mined on."""
    value, held = source.value(name), family(source.types[name])
    if held == wanted or {held, wanted} == {"date", "timestamp"}:
        return value
    if (held, wanted) == ("duration", "number"):
        raise InputError(
            f"The rules read column {name!r} as a number, but the input holds durations there, and the rules do not "
            "know their unit. Give it as the numbers that were mined, or mine the durations."
        )
    text = cells.without(f"CAST({value} AS VARCHAR)", reading.missing)
    if wanted == "duration":
        # DuckDB would take a bare number for seconds.
        parsed = f"CASE WHEN TRY_CAST({text} AS DOUBLE) IS NULL THEN {interval(f'trim({text})')} END"
    else:
        parsed = f"TRY_CAST({text} AS {_TYPES[wanted]})"
    return _or_fail(parsed, text, name, wanted)


def _or_fail(value: str, text: str, name: str, wanted: str) -> str:
    complaint = (
        f"{literal(f'The rules read column {name!r} as a {wanted}, but it holds ')} || '''' || {text} || "
        + literal("'. Mend that value, or name it with --missing.")
    )
    return cells.or_fail(value, text, complaint)
