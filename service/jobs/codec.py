"""Values on their way between processes or into the store: JSON, with arrays and frames attached as Arrow.

Unlike pickle, decoding runs no code but the constructors of known dataclasses, and imports nothing.
"""

import json
import struct
import sys
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, cast

import numpy as np
import polars as pl
import pyarrow as pa

from miner.values import from_text, to_text
from service.jobs.protocol import Buffer, Claim, Described, Growth, Outcome, Predecessor, Rival, Steps
from service.store.records import Fared, Job, Part, Request, State

_LENGTH = struct.Struct("<Q")
# Arrow reads aligned buffers in place.
_ALIGNMENT = 64
_SPELT: dict[str, Any] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": lambda text: from_text(text, "duration"),
    "Decimal": Decimal,
    "State": State,
}
_OF_PROTOCOL = (Claim, Described, Growth, Outcome, Predecessor, Rival, Steps, Fared, Job, Part, Request)
_CLASSES: dict[str, type] = {}


def encode(value: Any) -> list[Buffer]:
    """Pieces to write one after another. Large ones are not copied."""
    attached: list[Buffer] = []
    size = 0

    def attach(buffer: Any) -> list[int]:
        nonlocal size
        view = memoryview(buffer).cast("B") if len(buffer) else memoryview(b"")
        attached.extend((view, bytes(-len(view) % _ALIGNMENT)))
        start, size = size, size + len(view) + len(attached[-1])
        return [start, len(view)]

    def plain(value: Any) -> Any:
        """Every JSON object in the result is a tag with its content."""
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, State):
            return {"State": value.value}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list):
            return [plain(member) for member in value]
        if isinstance(value, tuple | range):
            return {"tuple": plain(list(value))}
        if isinstance(value, dict):
            return {"dict": [[plain(key), plain(member)] for key, member in value.items()]}
        if type(value).__name__ in _SPELT:
            return {type(value).__name__: to_text(value)}
        if isinstance(value, bytes | memoryview):
            return {"bytes": attach(value)}
        if isinstance(value, np.ndarray):
            return {"array": [attach(np.ascontiguousarray(value).reshape(-1)), value.dtype.str, value.shape]}
        if isinstance(value, pl.Series):
            return {"series": plain(value.to_frame())}
        if isinstance(value, pl.DataFrame | pa.Table):
            return {"frame": attach(_arrow_stream(value))}
        if is_dataclass(value):
            members = {declared.name: getattr(value, declared.name) for declared in fields(value) if declared.init}
            return {"object": [_name(type(value)), plain(members)]}
        raise TypeError(f"A job cannot pass on a {type(value).__name__}.")

    header = json.dumps(plain(value)).encode()
    header += b" " * (-(_LENGTH.size + len(header)) % _ALIGNMENT)
    return [_LENGTH.pack(len(header)) + header, *attached]


def _arrow_stream(frame: pl.DataFrame | pa.Table) -> Any:
    table, sink = frame.to_arrow() if isinstance(frame, pl.DataFrame) else frame, pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def packed(value: Any) -> bytes:
    return b"".join(encode(value))


def decode(data: Buffer) -> Any:
    view = memoryview(data)
    body = _LENGTH.size + _LENGTH.unpack_from(view)[0]

    def attachment(start: int, size: int) -> memoryview:
        return view[body + start : body + start + size]

    def revive(tagged: dict[str, Any]) -> Any:
        [(tag, content)] = tagged.items()
        match tag:
            case "tuple":
                return tuple(content)
            case "dict":
                return dict(content)
            case "bytes":
                return attachment(*content)
            case "array":
                return np.frombuffer(attachment(*content[0]), content[1]).reshape(content[2]).copy()
            case "series":
                return content.to_series()
            case "frame":
                return as_frame(pa.ipc.open_stream(attachment(*content)).read_all())
            case "object":
                return _class(content[0])(**content[1])
        return _SPELT[tag](content)

    return json.loads(bytes(view[_LENGTH.size : body]), object_hook=revive)


def as_frame(table: pl.DataFrame | pa.Table) -> pl.DataFrame:
    return table if isinstance(table, pl.DataFrame) else cast(pl.DataFrame, pl.from_arrow(table, rechunk=False))


def _name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _class(name: str) -> type:
    """The known dataclasses are those of the protocol, and those of `miner` that this process has imported."""
    if name not in _CLASSES:
        modules = [module for module_name, module in sys.modules.copy().items() if module_name.startswith("miner.")]
        members = [member for module in modules for member in vars(module).copy().values() if isinstance(member, type)]
        of_miner = [kind for kind in members if is_dataclass(kind) and kind.__module__.startswith("miner.")]
        _CLASSES.update({_name(kind): kind for kind in (*_OF_PROTOCOL, *of_miner)})
    if name not in _CLASSES:
        raise TypeError(f"{name} is no dataclass of miner.")
    return _CLASSES[name]
