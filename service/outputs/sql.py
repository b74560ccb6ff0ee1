"""The result of a user's own query, or its plan."""

import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import Any

from miner.errors import InputError
from miner.model.sql import identifier, literal
from miner.names import distinct_names
from service.files import formats
from service.jobs.call import Call
from service.outputs.options import SQL_ROWS, Sql
from service.store import links, results
from service.store.memory_guard import guarded
from service.store.query import SERVER_SECONDS, require_read_only
from service.store.transaction import DatabaseError, Row, Transaction, plain_errors

# As Python's lists and numbers, a row can take ten times as much.
SERVER_ROW_BYTES = 20_000_000
_BATCH_ROWS = 2048
_TICK_SECONDS = 0.1
# DuckDB gives the syntax tree of a SELECT only, so what stands before that is matched here.
_EXPLAIN = re.compile(
    r"(?:\s|--[^\r\n]*+|/\*.*?\*/)*+"
    r"(?P<words>EXPLAIN\b(?:\s+ANALY[SZ]E\b|\s*\((?:\s*+(?:ANALY[SZ]E|FORMAT\s+\w++)\s*+,?)++\))?)",
    re.ASCII | re.DOTALL | re.IGNORECASE,
)


def select(call: Call, request: Sql) -> Iterator[Row | list[Any]]:
    """The rows of one SELECT statement, or of its plan."""
    with _reading(call, request) as (tx, explain):
        yield from _plan(tx, explain, request) if explain else _result(call, tx, request)


def write(call: Call, request: Sql) -> Row:
    """Stream the rows of one SELECT statement into the verb's file."""
    assert call.out
    with (
        _reading(call, request) as (tx, explain),
        _sparing_disk(tx, call.out) if call.jobs.is_served else nullcontext(),
    ):
        if explain:
            raise InputError("A plan is only printed. Leave out --out or EXPLAIN.")
        relation = tx.interruptibly(partial(tx.native.sql, request.query))
        names, columns = distinct_names(relation.columns), []
        for place, (name, type) in enumerate(zip(names, relation.types, strict=True), 1):
            # A sum of whole numbers has this type, which Parquet would round.
            is_huge = type.id == "hugeint" and not formats.is_text(call.out)
            columns.append(f"#{place}{'::DECIMAL(38, 0)' * is_huge} AS {identifier(name)}")
        limit = f"LIMIT {request.max_rows}" if request.max_rows else ""
        call.progress("Writing the result", 0)
        rows = formats.write(tx, f"SELECT {', '.join(columns)} FROM query({literal(request.query)}) {limit}", call.out)
    return {"rows": rows, "columns": names, "out": request.out}


@contextmanager
def _reading(call: Call, request: Sql) -> Iterator[tuple[Transaction, re.Match[str] | None]]:
    """A transaction for a query that has passed the guard, and its EXPLAIN if any. This seals the database."""
    seconds, is_served = request.timeout, call.jobs.is_served
    if is_served:
        seconds = min(seconds, SERVER_SECONDS)
    else:
        # The file's folder is private, and empty.
        call.database.seal(call.out.parent if call.out else None)
    remedy = "Raise --timeout." if seconds == request.timeout else "That is the server's limit."
    too_slow = f"The query ran for over {seconds:g} seconds. {remedy}"
    with call.database.transaction(read_only=True) as tx, tx.time_limit(seconds, too_slow), plain_errors():
        with guarded(tx, is_served=is_served):
            explain = _EXPLAIN.match(request.query)
            named = require_read_only(tx, request.query, start=explain.end() if explain else 0)
            for link in filter(None, (links.find(tx, name) for name in sorted(named))):
                links.opened(tx, links.listing(tx, link), link.table_name, streamed=bool(call.out))
            yield tx, explain
        tx.restart()


@contextmanager
def _sparing_disk(tx: Transaction, file: Path) -> Iterator[None]:
    """Stop once the file is larger than the room that is left, so that no reader can fill the database's disk."""
    ended, is_full = Event(), Event()

    def watch() -> None:
        while not ended.wait(_TICK_SECONDS):
            with suppress(FileNotFoundError):
                if file.stat().st_size > shutil.disk_usage(file.parent).free:
                    is_full.set()
                    tx.interrupt()

    Thread(target=watch, daemon=True).start()
    try:
        yield
    except DatabaseError as error:
        if is_full.is_set():
            raise InputError("The result would take over half of the server's free disk. Ask for less.") from error
        raise
    finally:
        ended.set()


def _plan(tx: Transaction, explain: re.Match[str], request: Sql) -> Iterator[Row | list[Any]]:
    plans = tx.sql(f"{explain['words']} {request.query[explain.end() :]}")
    if request.as_text:
        yield [{"name": "plan", "type": "PLAN", "is_number": False}]
        yield from ([line] for _, plan in plans for line in plan.rstrip().split("\n"))
    else:
        yield from ({"explain_key": key, "explain_value": plan} for key, plan in plans)


def _result(call: Call, tx: Transaction, request: Sql) -> Iterator[Row | list[Any]]:
    relation = tx.interruptibly(partial(tx.native.sql, request.query))
    names, types = distinct_names(relation.columns), relation.types
    form = results.as_text if request.as_text else results.as_values
    columns = [form(f"#{place}", type) for place, type in enumerate(types, 1)]
    rows = _fetch(call, tx, f"SELECT {', '.join(column.sql for column in columns)} FROM query(?)", request)
    if request.as_text:
        yield [
            {"name": name, "type": str(type), "is_number": type.id in results.NUMBERS}
            for name, type in zip(names, types, strict=True)
        ]
        yield from map(list, rows)
        return
    parsers = [(name, column.parse) for name, column in zip(names, columns, strict=True) if column.parse]
    for row in rows:
        values = dict(zip(names, row, strict=True))
        for name, parse in parsers:
            if values[name] is not None:
                values[name] = parse(values[name])
        yield values


def _fetch(call: Call, tx: Transaction, statement: str, request: Sql) -> Iterator[tuple[Any, ...]]:
    most, is_served = request.max_rows or SQL_ROWS, call.jobs.is_served
    left = most = min(most, SQL_ROWS) if is_served else most
    result = tx.interruptibly(partial(tx.native.execute, statement, [request.query]))
    # A server looks at each row's size before it takes the next.
    while rows := result.fetchmany(1) if is_served else tx.interruptibly(partial(result.fetchmany, _BATCH_ROWS)):
        if is_served and left and sum(map(sys.getsizeof, rows[0])) > SERVER_ROW_BYTES:
            raise InputError(f"A row of the result is over {SERVER_ROW_BYTES // 10**6} MB. Query a `snapshot` for it.")
        yield from rows[:left]
        left -= len(rows)
        if left < 0:
            remedy = "Pass --out FILE for all." if is_served and most == SQL_ROWS else "Raise --max-rows for more."
            call.notify(f"The result is cut off after {most:,} rows. {remedy}")
            return
