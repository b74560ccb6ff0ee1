"""The columns of a linked table: those of its files, and those that folders such as year=2024 add."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from miner.errors import InputError
from miner.names import fold
from miner.tables.spelling import some

# How Hive and DuckDB name the folder of missing values.
_NULLS = ("__HIVE_DEFAULT_PARTITION__", "NULL")
_SPELLINGS: dict[Any, tuple[re.Pattern[str], Callable[[str], Any]]] = {
    pa.int64(): (re.compile(r"-?\d{1,18}", re.ASCII), int),
    pa.date32(): (re.compile(r"\d{4}-\d\d-\d\d", re.ASCII), date.fromisoformat),
}
_IS_PARTITION = {b"roughmine.partition": b"true"}
_RELINK = "Mend the file, or link the table again with --replace."


def common(schemas: Mapping[str, Any]) -> Any:
    """The schema that holds the rows of files with these paths and schemas."""
    (first, schema), *_ = schemas.items()
    if len(set(map(fold, schema.names))) < len(schema):
        raise InputError(f"Two columns of {first} have one name, but for letter case. Rename one.")
    types = {field.name: _plain(field.type) for field in schema}
    for path, held in _distinct(schemas).items():
        if odd := sorted(set(held.names) ^ set(types)):
            raise InputError(f"Only one of {first} and {path} has {some(odd)}. All files need the same columns.")
        for field in held:
            if (wider := _wider(types[field.name], _plain(field.type))) is None:
                raise InputError(
                    f"Column {field.name!r} holds {field.type} in {path}, and {types[field.name]} in other files. "
                    "Give it one type."
                )
            types[field.name] = wider
    fields = [pa.field(name, pa.string() if type == pa.null() else type) for name, type in types.items()]
    folders = [_folders(path) for path in schemas]
    for name in (name for name in folders[0] if fold(name) not in map(fold, types)):
        texts = {each.get(name) for each in folders} - {None}
        type = next((type for type in _SPELLINGS if all(_parsed(text, type) is not None for text in texts)), None)
        fields.append(pa.field(name, type if type and texts else pa.string(), metadata=_IS_PARTITION))
    require_fit(whole := pa.schema(fields), schemas)
    return whole


def require_fit(schema: Any, schemas: Mapping[str, Any]) -> None:
    """Refuse a file that does not have the columns that the table was linked with."""
    types = {field.name: field.type for field in schema if field.metadata != _IS_PARTITION}
    for path, held in _distinct(schemas).items():
        if lacking := [name for name in types if name not in held.names]:
            raise InputError(f"{path} lacks the column {some(lacking)}. {_RELINK}")
        if further := [name for name in held.names if name not in types]:
            raise InputError(f"{path} has the column {some(further)}, which the table lacks. {_RELINK}")
        for field in held:
            if _wider(wanted := types[field.name], _plain(field.type)) != wanted:
                raise InputError(f"Column {field.name!r} of {path} holds {field.type}, and not {wanted}. {_RELINK}")
    for path in schemas:
        partition(schema, path)


def partition(schema: Any, path: str) -> dict[str, Any]:
    """The values that a file's folders give all its rows, as Arrow's scalars."""
    folders, values = _folders(path), {}
    for field in (field for field in schema if field.metadata == _IS_PARTITION):
        text = folders.get(field.name, "")
        value = text if text is None or field.type == pa.string() else _parsed(text, field.type)
        if field.name not in folders or (value is None and text is not None):
            raise InputError(f"{path} lies in no folder {field.name}=VALUE with a value of {field.type}. {_RELINK}")
        values[field.name] = pa.scalar(value, field.type)
    return values


def categories(schema: Any) -> tuple[list[str], list[str]]:
    """The columns of one file that its writer declared as ordered text, and as numbers that are categories."""
    in_pandas = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("columns", ())
    declared = {
        c["field_name"] for c in in_pandas if c["pandas_type"] == "categorical" and not c["metadata"]["ordered"]
    }
    texts = {field.name for field in schema if _plain(field.type) == pa.string()}
    ordered = [field.name for field in schema if field.name in texts and getattr(field.type, "ordered", False)]
    return ordered, [name for name in schema.names if name in declared - texts]


def as_text(schema: Any) -> str:
    return base64.b64encode(schema.serialize()).decode()


def from_text(text: str) -> Any:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))


def _distinct(schemas: Mapping[str, Any]) -> dict[str, Any]:
    """The first file with each schema."""
    firsts = {id(schema): path for path, schema in reversed(list(schemas.items()))}
    return {path: schemas[path] for path in sorted(firsts.values())}


def _plain(type: Any) -> Any:
    """Writers lay out the same values in several ways."""
    if pa.types.is_dictionary(type):
        return _plain(type.value_type)
    if type in (pa.large_string(), pa.string_view()):
        return pa.string()
    if type in (pa.large_binary(), pa.binary_view()):
        return pa.binary()
    return pa.float32() if type == pa.float16() else type


def _wider(one: Any, other: Any) -> Any:
    """The type that holds the values of both, if any. A single-precision 0.3 is not the double 0.3."""
    if one == other or pa.null() in (one, other):
        return other if one == pa.null() else one
    if pa.float32() in (one, other) or pa.binary() in (one, other):
        return None
    with suppress(pa.ArrowException):
        return pa.unify_schemas([pa.schema({"": type}) for type in (one, other)], promote_options="permissive")[0].type
    return None


def _folders(path: str) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in path.split("/")[:-1])
    return {unquote(name): None if text in _NULLS else unquote(text) for name, sign, text in pairs if name and sign}


def _parsed(text: Any, type: Any) -> Any:
    pattern, parse = _SPELLINGS[type]
    with suppress(ValueError):
        return parse(text) if pattern.fullmatch(text) else None
    return None
