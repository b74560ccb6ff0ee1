"""Every mining option, declared once. Commands and stored runs derive theirs from these fields.

This module imports nothing heavy, so that `--help` is quick.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args

from miner.errors import InputError

Preset = Literal["short", "accurate"]


def option(help: str, default: Any = MISSING, *, minimum: int | None = None, **kwargs: Any) -> Any:
    """A dataclass field with its help text. `minimum` marks a whole number and bounds it."""
    return field(default=default, metadata={"help": help, "minimum": minimum}, **kwargs)


def _several(given: Any) -> tuple[Any, ...]:
    """None, one value or many, as a tuple."""
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How a table is read as a decision table. Every method takes these."""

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
        "Admissible error, from 0 to below 0.5: every rule has accuracy of at least 1 - beta.", None
    )
    seed: int = option("Seed for samples and folds.", 0, minimum=0)

    def __post_init__(self) -> None:
        for name in ("ignore", "categorical"):
            object.__setattr__(self, name, _several(getattr(self, name)))
        object.__setattr__(self, "cuts", {name: _several(at) for name, at in (self.cuts or {}).items()})
        for declared in fields(self):
            value, minimum = getattr(self, declared.name), declared.metadata["minimum"]
            if minimum is None or (value is None and declared.default is None):
                continue
            if not isinstance(value, Integral) or int(value) < minimum:
                flag = declared.name.replace("_", "-")
                raise InputError(f"--{flag} must be a whole number of at least {minimum}, not {value!r}.")
        if self.beta is not None and not (isinstance(self.beta, Real) and 0 <= self.beta < 0.5):
            raise InputError(
                f"--beta must be at least 0 and below 0.5, not {self.beta!r}. "
                "It is the admissible error: 0.1 asks for rules that are 90% accurate."
            )


@dataclass(frozen=True, kw_only=True)
class MineOptions(TableOptions):
    """Options of the main job."""

    preset: Preset = option(
        "short: a few rules, of which the first match decides. accurate: a weighted vote of many.", "short"
    )
    max_length: int | None = option("Most comparisons in one rule.", None, minimum=1)
    min_strength: int = option("Fewest rows that a rule must match.", 1, minimum=1)
    max_rules: int | None = option("Most rules in the run.", None, minimum=1)
    negation: bool = option('Allow "is not" conditions.', True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.preset not in get_args(Preset):
            raise InputError(f"--preset must be {' or '.join(get_args(Preset))}, not {self.preset!r}.")


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(MineOptions):
    """Options of cross-validation."""

    folds: int = option("Number of folds.", 5, minimum=2)


@dataclass(frozen=True, kw_only=True)
class ReductOptions(TableOptions):
    """Options of the reduct search."""

    kind: Literal["approximate"] = option("The kind of reduct.", "approximate")
    nominal: bool = option("Take every column as categories.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kind != "approximate":
            raise InputError(f"--kind must be approximate, not {self.kind!r}.")
