"""Checks on the values of options."""

from numbers import Real
from typing import Any

from miner.errors import InputError
from miner.options.base import Options, flag


def require(holds: bool, options: Options, name: str, wanted: str) -> None:
    if not holds:
        raise InputError(f"{flag(name)} must be {wanted}, not {getattr(options, name)!r}.")


def require_within(options: Options, name: str, low: float, high: float) -> None:
    """An option that may be left out passes without a value."""
    if (value := getattr(options, name)) is not None or getattr(type(options), name) is not None:
        require(isinstance(value, Real) and low <= float(value) <= high, options, name, f"from {low:g} to {high:g}")


def positive(given: Any, what: str) -> float:
    try:
        number = float(given)
    except TypeError, ValueError:
        number = 0.0
    if not 1e-9 <= number <= 1e12:
        raise InputError(f"{what} must be a positive number, from 1e-9 to 1e12, not {given!r}.")
    return number


def sole(given: Any) -> Any:
    """The command line gives the value of every NAME=VALUE as a list."""
    return given[0] if isinstance(given, list) and len(given) == 1 else given
