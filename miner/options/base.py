"""How an option is declared, and the options that every method shares."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from numbers import Integral, Real
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from miner.errors import InputError, require_columns
from miner.names import fold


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


def without_none(hint: Any) -> Any:
    """The type of an option that may be left out."""
    return get_args(hint)[0] if NoneType in get_args(hint) else hint


def is_required(declared: Field[Any]) -> bool:
    return declared.default is MISSING and declared.default_factory is MISSING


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
            hint = without_none(declared.type)
            if get_origin(hint) is Literal and value not in get_args(hint):
                *others, last = map(str, get_args(hint))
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
class ValueOptions(Options):
    """What a column's values mean. These hold alike for files, frames and stored tables."""

    missing: Sequence[str] = option("Another spelling of a missing value. Repeat it for more.", ())
    missing_in: Mapping[str, Sequence[str]] = option(
        "A missing value in one column only, as in score=-9. Repeat it for more.", default_factory=dict
    )
    text: Sequence[str] = option("A column to keep as text, as it is written. Repeat it for more.", ())
    number: Sequence[str] = option(
        "A column to read as numbers, even if it looks like codes or an id. Repeat it for more.", ()
    )
    order: Mapping[str, Sequence[str]] = option(
        "The order of a column's categories, as in risk=low,medium,high. Repeat it for more.", default_factory=dict
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("missing", "text", "number"):
            object.__setattr__(self, name, tuple(map(str, getattr(self, name))))
        for name in ("missing_in", "order"):
            if not isinstance(given := getattr(self, name) or {}, Mapping):
                raise InputError(f"{name} takes a dict from a column's name to its values, not {given!r}.")
            object.__setattr__(self, name, {str(c): tuple(map(str, _several(given[c]))) for c in given})
        if both := [name for name in self.number if self.names("text", name)]:
            raise InputError(f"Column {both[0]!r} cannot be both --text and --number. Pass one of them.")
        if repeated := [name for name, levels in self.order.items() if len(set(levels)) < len(levels)]:
            raise InputError(f"--order lists a value of column {repeated[0]!r} twice.")

    def names(self, option: Literal["text", "number"], column: str) -> bool:
        return any(fold(name) == fold(column) for name in getattr(self, option))

    def missing_in_column(self, column: str) -> tuple[str, ...]:
        return tuple(word for name, words in self.missing_in.items() if fold(name) == fold(column) for word in words)

    def missing_for(self, column: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.missing, *self.missing_in_column(column))))

    def order_of(self, column: str) -> tuple[str, ...]:
        return next((tuple(levels) for name, levels in self.order.items() if fold(name) == fold(column)), ())

    @staticmethod
    def among(options: Mapping[str, Any]) -> ValueOptions:
        return ValueOptions(**{each.name: options[each.name] for each in fields(ValueOptions) if each.name in options})

    @property
    def named(self) -> list[str]:
        """The columns that these options name."""
        return [*self.missing_in, *self.text, *self.number, *self.order]

    def within(self, columns: Collection[str]) -> ValueOptions:
        """The options, less what they say of other columns than these."""
        held = set(map(fold, columns))
        return ValueOptions(
            missing=self.missing,
            missing_in={name: words for name, words in self.missing_in.items() if fold(name) in held},
            text=[name for name in self.text if fold(name) in held],
            number=[name for name in self.number if fold(name) in held],
            order={name: levels for name, levels in self.order.items() if fold(name) in held},
        )

    def require_named(self, columns: Collection[str]) -> None:
        """Refuse a column that an option names and the table lacks."""
        for option in ("missing_in", "text", "number", "order"):
            if named := getattr(self, option):
                held = set(map(fold, columns))
                require_columns([name for name in named if fold(name) not in held], columns, flag(option))

    def value_options(self) -> dict[str, Any]:
        return {declared.name: getattr(self, declared.name) for declared in fields(ValueOptions)}


@dataclass(frozen=True, kw_only=True)
class TableOptions(ValueOptions):
    """How a table is read as a decision table."""

    target: str = option("The column to explain. Rows without a value in it are left out.")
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
    event: str | None = option(
        "The target is a length of time, and this column says whether it ended in the event or was cut short.", None
    )
    beta: float | None = option(
        "The share of its rows that a rule may get wrong, from 0 to below 0.5. By default the data decides.",
        None,
        after_reducts=True,
    )
    seed: int = option("Seed for samples and folds.", 0, minimum=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cuts", {name: _several(at) for name, at in (self.cuts or {}).items()})
        if self.event is not None and (self.target_bins or self.target in self.categorical):
            raise InputError("With --event the target is a time. Leave out --target-bins and --categorical for it.")
        if self.beta is not None and not (isinstance(self.beta, Real) and 0 <= self.beta < 0.5):
            raise InputError(
                f"--beta must be at least 0 and below 0.5, not {self.beta!r}. "
                "It is the admissible error: 0.1 asks for rules that are 90% accurate."
            )

    @property
    def class_of_interest(self) -> str | None:
        return None

    @property
    def helpers(self) -> dict[str, str]:
        """The columns that enter no rule but are read for another purpose, each with the option that names it."""
        return {} if self.event is None else {self.event: "event"}

    @property
    def reads_numbers(self) -> bool:
        """Whether the options say that the target holds numbers, whatever it looks like."""
        is_named = self.target is not None and self.names("number", self.target) and self.target not in self.categorical
        return bool(self.target_bins or self.event or is_named)

    @property
    def needing_classes(self) -> list[str]:
        """The chosen options that mean nothing for a number or a time."""
        return []

    @property
    def weight_column(self) -> str | None:
        return next((column for column, role in self.helpers.items() if role == "weight"), None)
