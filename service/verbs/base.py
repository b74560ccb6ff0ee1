"""How a verb is declared. Its command, its client method and its HTTP route all derive from the declaration."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, dataclass, fields
from types import NoneType
from typing import Any, get_args, get_origin

from miner.errors import InputError, nearest
from miner.options import Options
from miner.options.base import ValueOptions, is_required
from service.files.options import FileOptions
from service.jobs.call import Call

Function = Callable[[Call, Any], Any]

# What each declared type is called, and the values of JSON that it cannot take. Options check all else themselves.
_TAKES: dict[object, tuple[str, Any]] = {
    bool: ("true or false", str | list | dict),
    float: ("a number", str | list | dict | None),
    str: ("text", list | dict | None),
    Mapping: ("a dict", str | int | float | list),
}


@dataclass(frozen=True, kw_only=True)
class Verb:
    """`function` is what the database's owner calls with a `Call` and a `request` object.

    Its JSON value is what `--json` prints, or the part of it under `json_key`.
    `writes` says whether the verb changes the database, or names the field that makes it do so.
    `sources` are the fields that name a stored table or a file. The client brings a file to the owner, which finds it
    in `Call.files`. If a field `out` names a file, the owner writes `Call.out`, and the client takes it from there.
    With `is_job` the function gives a job's id, and unless the request has `detach`, the value is that job's result.
    It too may name a field. `places` are the fields that name linked files, which never travel.
    """

    name: str
    help: str
    request: type[Options]
    function: Function
    writes: bool | str = False
    is_job: bool | str = False
    sources: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    json_key: str | None = None
    needs_full_token: bool = False

    @property
    def path(self) -> str:
        return "/" + self.name.replace(" ", "/")

    @property
    def options(self) -> list[Field[Any]]:
        """The request's fields, with those that only say how to read a file last."""
        shared = {declared.name for declared in fields(ValueOptions)} if self.is_job is True else set()
        of_files = {declared.name for declared in fields(FileOptions)} - shared if self.sources else set()
        return sorted(fields(self.request), key=lambda declared: declared.name in of_files)

    def parse(self, given: Mapping[str, Any]) -> Options:
        """The request with these options, whether they come from the command line, Python or HTTP."""
        declared = {field.name: field for field in fields(self.request)}
        if unknown := [name for name in given if name not in declared]:
            hint = f" The nearest is {nearest(unknown[0], declared)!r}." if declared else ""
            raise InputError(f"{self.name} has no option {unknown[0]!r}.{hint}")
        for name, field in declared.items():
            if given.get(name) is None and is_required(field):
                raise InputError(f"{self.name} needs {name}: {field.metadata['help']}")
        return self.request(**{name: _typed(value, declared[name].type, name) for name, value in given.items()})

    def does_write(self, request: Options) -> bool:
        return bool(getattr(request, self.writes) if isinstance(self.writes, str) else self.writes)

    def makes_job(self, request: Options) -> bool:
        return bool(getattr(request, self.is_job) if isinstance(self.is_job, str) else self.is_job)


def _typed(value: Any, hint: Any, name: str) -> Any:
    """Refuse a value of JSON's types that is not of the declared one. Numbers stand for their text, as in run=3."""
    if NoneType in get_args(hint):
        return None if value is None else _typed(value, get_args(hint)[0], name)
    kind = get_origin(hint) or hint
    if kind is Sequence and isinstance(value, list):
        return [_typed(each, get_args(hint)[0], name) for each in value]
    if kind is Sequence and value is not None:
        return _typed(value, get_args(hint)[0], name)
    if kind is Mapping and isinstance(value, Mapping):
        return {key: _typed(each, get_args(hint)[1], name) for key, each in value.items()}
    parts = value if isinstance(value, list) else [value]
    if kind is str and parts and all(isinstance(part, int | float) for part in parts):
        return ",".join(map(json.dumps, parts))
    if kind in _TAKES and isinstance(value, _TAKES[kind][1]):
        raise InputError(f"{name} takes {_TAKES[kind][0]}, not {value!r}.")
    return value


def verb(name: str, request: type[Options], **traits: Any) -> Callable[[Function], Verb]:
    """Declare a function as a verb, with its docstring as the help. What is slow to import, it imports itself."""
    return lambda function: Verb(name=name, help=function.__doc__ or "", request=request, function=function, **traits)
