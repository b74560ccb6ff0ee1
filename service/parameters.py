"""Command-line options derived from the fields of a `miner` options class."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, fields
from inspect import Parameter
from typing import Annotated, Any, get_origin, get_type_hints

import typer

from miner.errors import InputError
from miner.options import TableOptions


def parameters(options: type[TableOptions]) -> Iterator[Parameter]:
    """One parameter for each field. Sequences repeat their option, and mappings repeat it as NAME=A,B."""
    hints = get_type_hints(options)
    for field in fields(options):
        flag, hint, metavar = field.name.replace("_", "-"), hints[field.name], None
        default = Parameter.empty if field.default is MISSING else field.default
        if get_origin(hint) in (Sequence, Mapping):
            metavar = "COLUMN=A,B" if get_origin(hint) is Mapping else "<str>"
            hint, default = list[str] | None, None
        declaration = f"--{flag}/--no-{flag}" if default is True else f"--{flag}"
        option = typer.Option(declaration, help=field.metadata["help"], metavar=metavar)
        yield Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[hint, option])


def keywords(options: type[TableOptions], given: Mapping[str, Any]) -> dict[str, Any]:
    """The parsed command line as keywords for the options class. Options not given keep their defaults."""
    hints = get_type_hints(options)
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
            raise InputError(
                f"--{name.replace('_', '-')} takes a column and its values, as in age=18,65, not {entry!r}."
            )
        mapping.setdefault(column, []).extend(value.strip() for value in values.split(","))
    return mapping
