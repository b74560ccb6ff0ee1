"""Command-line parameters derived from the fields of an options class."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, fields
from inspect import Parameter
from typing import Annotated, Any, get_origin

import typer

from miner.errors import InputError
from miner.options.base import flag


def parameters(options: type) -> Iterator[Parameter]:
    """One parameter for each field. Sequences repeat their option, and mappings repeat it as NAME=A,B."""
    for field in fields(options):
        name, help, metavar = flag(field.name), field.metadata["help"], None
        hint: Any = field.type
        default = Parameter.empty if field.default is MISSING else field.default
        if get_origin(hint) in (Sequence, Mapping):
            metavar = "NAME=VALUES" if get_origin(hint) is Mapping else "<str>"
            hint, default = list[str] | None, None
        if field.metadata.get("positional"):
            declared = typer.Argument(metavar=field.name.upper(), help=help, show_default=False)
        else:
            has_opposite = default is True or hint == bool | None
            declared = typer.Option(f"{name}/--no-{name[2:]}" if has_opposite else name, help=help, metavar=metavar)
        yield Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[hint, declared])


def keywords(options: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """The parsed command line as keywords for the options class. Options not given keep their defaults."""
    hints = {field.name: field.type for field in fields(options)}
    return {
        name: _mapping(name, value) if get_origin(hints.get(name)) is Mapping else value
        for name, value in given.items()
        if value is not None
    }


def _mapping(name: str, entries: Sequence[str]) -> dict[str, list[str]]:
    mapping: dict[str, list[str]] = {}
    for entry in entries:
        column, _, values = entry.rpartition("=")
        if not (column and values):
            raise InputError(f"{flag(name)} takes a name and its values, as in age=18,65 or yes=20, not {entry!r}.")
        mapping.setdefault(column, []).extend(value.strip() for value in values.split(","))
    return mapping
