"""The types of Arrow and pandas that Parquet lacks. DuckDB sees durations and periods as bare whole numbers."""

import base64
import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from miner.errors import InputError
from miner.model.sql import identifier, literal
from miner.tables.periods import period_values
from service.files import typed
from service.files.source import Declared, Source
from service.store.transaction import DatabaseError, Transaction

_MICROSECONDS = {"s": "* 1000000", "ms": "* 1000", "us": "", "ns": "// 1000"}
_MOST_PERIODS = 1_000_000
_GROUP_ROWS = 122_880


def restored(tx: Transaction, source: Source, path: Path, metadata: Mapping[str, str]) -> Source:
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(metadata["ARROW:schema"])))
    in_pandas = json.loads(metadata.get("pandas", "{}")).get("columns", ())
    unordered = {
        c["field_name"] for c in in_pandas if c["pandas_type"] == "categorical" and not c["metadata"]["ordered"]
    }
    columns, order, categorical = {}, {}, []
    for (name, type), field in zip(source.types.items(), schema, strict=False):
        values = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if pa.types.is_duration(values) and type == "BIGINT":
            columns[name] = "INTERVAL", f"to_microseconds({identifier(name)} {_MICROSECONDS[values.unit]})"
        elif frequency := _frequency(field):
            columns[name] = _periods(tx, source, name, frequency)
        elif getattr(field.type, "ordered", False) and type == "VARCHAR":
            order[name] = levels(path, field.name)
        elif field.name in unordered and type != "VARCHAR":
            categorical.append(name)
    return replace(typed.with_columns(source, columns), declared=Declared(categorical, order))


def _frequency(field: Any) -> str | None:
    """Arrow shows a period as a type of its own only once pandas has taught it that."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    if (field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"])
    return None


def _periods(tx: Transaction, source: Source, name: str, frequency: str) -> tuple[str, str]:
    column = identifier(name)
    [(first, last)] = tx.sql(f"SELECT coalesce(min({column}), 0), coalesce(max({column}), 0) FROM {source.relation}")
    if last - first > _MOST_PERIODS:
        raise InputError(f"Column {name!r} spans over {_MOST_PERIODS:,} periods. Save it as timestamps.")
    values = list(map(literal, period_values(list(range(first, last + 1)), frequency)))
    [(type,)] = tx.sql(f"SELECT typeof({values[0]})")
    return type, f"[{', '.join(values)}][{column} - ({first}) + 1]"


def levels(source: Any, name: str) -> list[str]:
    """The categories of an ordered column, in a Parquet file that is open or named."""
    with pq.ParquetFile(source) as file:
        chunks = (chunk for i in range(file.num_row_groups) for chunk in file.read_row_group(i, [name])[0].chunks)
        return list(dict.fromkeys(level for chunk in chunks for level in chunk.dictionary.to_pylist()))


def durations_as_counts(tx: Transaction, query: str) -> tuple[str, Callable[[Any], Any]]:
    """The query with its intervals in microseconds, and what makes those durations again in its Arrow schema."""
    spans = [name for name, type in tx.columns(f"({query})").items() if type == "INTERVAL"]
    counted = ", ".join(f"epoch_us({identifier(name)}) AS {identifier(name)}" for name in spans)
    return (
        f"SELECT * REPLACE ({counted}) FROM ({query})" if spans else query,
        lambda schema: pa.schema(f.with_type(pa.duration("us")) if f.name in spans else f for f in schema),
    )


def write_with_durations(tx: Transaction, query: str, path: Path) -> int:
    """Write Parquet as pandas and Polars do. DuckDB's own intervals hold nothing negative or below a millisecond."""
    counted, retyped = durations_as_counts(tx, query)

    def write() -> int:
        with tx.native.sql(counted).to_arrow_reader(_GROUP_ROWS) as batches:
            schema = retyped(batches.schema)
            rows = 0
            with pq.ParquetWriter(path, schema) as writer:
                for batch in batches:
                    writer.write_batch(batch.cast(schema))
                    rows += batch.num_rows
            return rows

    try:
        return tx.interruptibly(write)
    except OSError as error:
        # Arrow passes on a failure of the query as its own.
        raise (error if error.errno else DatabaseError(error)) from None
