"""Sources whose columns have types of their own: Parquet, frames and other databases.

The options on values hold for them as for text files, and numbers that are text only for a `?` among them are numbers.
"""

from collections.abc import Mapping
from dataclasses import replace

from service.files import cells
from service.files.options import ReadOptions
from service.files.source import Source, some
from service.files.survey import first_fit, must_hold, no_number, survey
from service.files.tidy import each_column
from service.store.transaction import Transaction

# So many rows show most text to be no numbers, which spares a pass over the rest.
_FIRST_ROWS = 200
# Polars and pandas write these in nanoseconds. A cast would round a day's last moment into the next day.
_IN_MICROSECONDS = {
    "TIME_NS": ("TIME", "CAST({} AS TIME)"),
    "TIMESTAMPTZ_NS": ("TIMESTAMP WITH TIME ZONE", "date_trunc('microseconds', {})"),
}


def read(tx: Transaction, source: Source, options: ReadOptions) -> Source:
    options.check_names(source.types)
    text = [name for name in source.types if options.names("text", name)]
    source = _in_microseconds(source)
    source = cast(_decoded(tx, source), dict.fromkeys(text, cells.TEXT))
    source = _with_types(tx, source, options)
    values = {name: cells.without(source.value(name), options.missing_for(name)) for name in source.types}
    return replace(source, parsers=values, exact=text)


def cast(source: Source, types: Mapping[str, str]) -> Source:
    return with_columns(source, {name: (type, f"CAST({source.value(name)} AS {type})") for name, type in types.items()})


def with_columns(source: Source, columns: Mapping[str, tuple[str, str]]) -> Source:
    """The source with another type and expression for some columns."""
    types = {name: type for name, (type, _) in columns.items()}
    values = {name: value for name, (_, value) in columns.items()}
    return replace(source, types={**source.types, **types}, parsers={**source.parsers, **values})


def _in_microseconds(source: Source) -> Source:
    finer = {name: _IN_MICROSECONDS[type] for name, type in source.types.items() if type in _IN_MICROSECONDS}
    return with_columns(source, {name: (type, sql.format(source.value(name))) for name, (type, sql) in finer.items()})


def _decoded(tx: Transaction, source: Source) -> Source:
    """Some programs write text as bytes."""
    blobs = [name for name, type in source.types.items() if type == "BLOB" and name not in source.declared.blobs]
    is_text = each_column(
        tx, f"({source.query})", blobs, "bool_and(CASE WHEN {0} IS NOT NULL THEN try(decode({0})) IS NOT NULL END)"
    )
    return with_columns(
        source, {name: (cells.TEXT, f"decode({source.value(name)})") for name in blobs if is_text[name]}
    )


def _with_types(tx: Transaction, source: Source, options: ReadOptions) -> Source:
    def is_open(name: str) -> bool:
        is_wanted = options.wanted is None or options.family_of(name) not in (None, "text")
        is_declared = name in source.declared.order or options.order_of(name) or options.names("text", name)
        return source.types[name] == cells.TEXT and is_wanted and not is_declared

    names = list(filter(is_open, source.types))
    first = f"({source.query} LIMIT {_FIRST_ROWS})"
    digits = each_column(tx, first, names, "avg(regexp_matches({}, '^[ +.-]*[0-9]')::INT)")
    tried = {
        name: cells.without(source.value(name), options.missing_for(name), "'?'")
        for name in names
        if digits[name] is None or digits[name] >= 0.1 or options.names("number", name)
    }
    # Among typed values, blank text too is a mark.
    surveyed = {name: f"regexp_replace({cell}, '^ *$', '?')" for name, cell in tried.items()}
    surveys, marked = survey(tx, source.relation, surveyed, {}, (*cells.PLAIN, *cells.ANY_NUMBERS))
    typed = {}
    for name, kinds in surveys.items():
        is_number = options.names("number", name)
        found = first_fit(kinds, cells.ANY_NUMBERS if is_number else cells.PLAIN)
        if is_number and not found:
            raise must_hold(name, "number", no_number(kinds))
        if found and ((kinds and name in marked) or is_number or options.wanted):
            typed[name] = found.type, found.checked(tried[name])
    notices = [f"Read as numbers or dates, though held as text: {some(typed)}. --text keeps a column as it is."]
    return replace(
        with_columns(source, typed),
        notices=[*source.notices, *notices * any(not (options.wanted or options.names("number", n)) for n in typed)],
        declared=replace(source.declared, marked=list(typed)),
    )
