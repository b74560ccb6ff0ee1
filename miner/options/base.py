"""How an option is declared, and the options that every method shares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from miner.errors import InputError


def option(
    help: str,
    default: Any = MISSING,
    *,
    minimum: int | None = None,
    sql: bool = False,
    after_reducts: bool = False,
    **kwargs: Any,
) -> Any:
    """A dataclass field with its help text. `minimum` marks a whole number and bounds it.

    `sql` marks a SQL expression on the table's columns: see `miner.tables.table.computed`.
    `after_reducts` promises that cuts and reducts do not depend on the option, so that stored ones are reused.
    """
    metadata = {"help": help, "minimum": minimum, "sql": sql, "after_reducts": after_reducts}
    return field(default=default, metadata=metadata, **kwargs)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _several(given: Any) -> tuple[Any, ...]:
    """None, one value or many, as a tuple."""
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks what the fields' declarations say: a minimum, a `Literal` choice, or a `Sequence` given one value."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, value, minimum = declared.name, getattr(self, declared.name), declared.metadata.get("minimum")
            if value is None and declared.default is None:
                continue
            if get_origin(declared.type) is Sequence:
                object.__setattr__(self, name, _several(value))
            if get_origin(declared.type) is Literal and value not in get_args(declared.type):
                *others, last = map(str, get_args(declared.type))
                choices = f"{', '.join(others)} or {last}" if others else last
                raise InputError(f"{flag(name)} must be {choices}, not {value!r}.")
            if minimum is not None and (not isinstance(value, Integral) or not minimum <= int(value) < 2**62):
                raise InputError(
                    f"{flag(name)} must be a whole number of at least {minimum} and below 2**62, not {value!r}."
                )

    def chosen(self, *, after_reducts: bool = True) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {
            declared.name: value
            for declared in fields(self)
            if (value := getattr(self, declared.name))
            != (declared.default if declared.default_factory is MISSING else declared.default_factory())
            and (after_reducts or not declared.metadata["after_reducts"])
        }


@dataclass(frozen=True, kw_only=True)
class TableOptions(Options):
    """How a table is read as a decision table."""

    target: str = option("The decision column.")
    ignore: Sequence[str] = option("A column to leave out. Repeat it for more.", ())
    categorical: Sequence[str] = option(
        "A column to take as categories, whatever it looks like. Repeat it for more.", ()
    )
    cuts: Mapping[str, Sequence[Any]] = option(
        "Fix a column's cuts, as in age=18,65. Repeat it for more columns.", default_factory=dict
    )
    target_bins: int | None = option(
        "Bin a continuous target into this many classes of about equal size.", None, minimum=2
    )
    beta: float | None = option(
        "Admissible error, from 0 to below 0.5: every rule has accuracy of at least 1 - beta.", None, after_reducts=True
    )
    seed: int = option("Seed for samples and folds.", 0, minimum=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cuts", {name: _several(at) for name, at in (self.cuts or {}).items()})
        if self.beta is not None and not (isinstance(self.beta, Real) and 0 <= self.beta < 0.5):
            raise InputError(
                f"--beta must be at least 0 and below 0.5, not {self.beta!r}. "
                "It is the admissible error: 0.1 asks for rules that are 90% accurate."
            )
