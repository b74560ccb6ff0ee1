"""Command-line parameters derived from the fields of an options class."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, Field, fields
from typing import Any, Literal, get_args, get_origin

import click

from miner.errors import InputError
from miner.options.base import flag, without_none


def parameters(options: type, order: Iterable[Field[Any]] = ()) -> Iterator[click.Parameter]:
    """One parameter for each field. Sequences repeat their option, and mappings repeat it as NAME=A,B."""
    for field in order or fields(options):
        name, hint, default = flag(field.name), without_none(field.type), field.default
        declared: dict[str, Any] = {"required": True} if default is MISSING else {"default": default}
        if get_origin(hint) in (Sequence, Mapping):
            declared = {"multiple": True, "metavar": "NAME=VALUES" if get_origin(hint) is Mapping else None}
        elif hint is bool:
            name, declared["is_flag"] = name if default is False else f"{name}/--no-{name[2:]}", True
        else:
            declared["type"] = click.Choice(get_args(hint)) if get_origin(hint) is Literal else hint
        if field.metadata.get("positional"):
            yield click.Argument([field.name], help=field.metadata["help"], **declared)
        else:
            yield click.Option([field.name, name], help=field.metadata["help"], show_default=True, **declared)


def keywords(given: Mapping[str, Any], options: type) -> dict[str, Any]:
    """The parsed command line as keywords for the options class. Options not given keep their defaults."""
    hints = {field.name: field.type for field in fields(options)}
    return {
        name: _mapping(name, value) if get_origin(hints.get(name)) is Mapping else value
        for name, value in given.items()
        if value not in (None, ())
    }


def _mapping(name: str, entries: Sequence[str]) -> dict[str, list[str]]:
    mapping: dict[str, list[str]] = {}
    for entry in entries:
        column, _, values = entry.rpartition("=")
        if not (column and values):
            raise InputError(f"{flag(name)} takes a name and its values, as in age=18,65 or yes=20, not {entry!r}.")
        mapping.setdefault(column, []).extend(value.strip() for value in values.split(","))
    return mapping
