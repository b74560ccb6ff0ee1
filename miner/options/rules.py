"""Options that say which kind of rules is wanted, and which rows they flag."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from miner.errors import InputError
from miner.options.base import TableOptions, flag, option
from miner.options.checks import sole
from miner.options.presets import KEEPING, PRESETS, RANKING, Preset
from miner.values import to_text

_OF_CLASSES = ("positive", "flag", "min_precision", "beta", "cost", "balance", "defer", "skip_suspects")


@dataclass(frozen=True, kw_only=True)
class RuleOptions(TableOptions):
    """What the rules may look like."""

    preset: Preset = option(
        "".join(f"{name}: {traits.help}. " for name, traits in PRESETS.items())
        + "auto: segments for a number, a time or two classes that overlap, else short.",
        "auto",
        after_reducts=True,
    )
    positive: str | None = option(
        "The class of interest. Default: the rarer of two. Among more classes, it is set against the rest. "
        "With --event, that column's value for the event.",
        None,
    )
    flag: str | float | None = option(
        "Predict the positive class for the riskiest rows, up to this share of all, as in 5% or 0.05.",
        None,
        after_reducts=True,
    )
    min_precision: str | float | None = option(
        "Predict the positive class for the riskiest rows, as long as this share of them have it.",
        None,
        after_reducts=True,
    )
    monotone: Mapping[str, Any] = option(
        "A column that may only raise or only lower the probability, number or hazard, as in age=down. "
        "Repeat it for more.",
        default_factory=dict,
        after_reducts=True,
    )
    start_from: str | None = option(
        "A run whose rules are kept, and changed only where the data beats chance in saying so.",
        None,
        after_reducts=True,
    )
    fixed_rules: str | None = option(
        "A text file of rules to keep as they are. The others are mined around them.", None, after_reducts=True
    )
    feed_check: bool = option(
        "With --start-from, stop if a column that its rules read is missing or unknown far more often than it was.",
        True,
        after_reducts=True,
    )
    weight: str | None = option("A column of row weights. A weight of 3 counts as three rows.", None)
    time: str | None = option("A column that says when. The rules are tested on the latest rows.", None)
    group: str | None = option("A column such as the customer. Tests keep the rows of each group together.", None)
    max_length: int | None = option("The limit on comparisons in one rule.", None, minimum=1, after_reducts=True)
    min_strength: int = option("A rule must match at least this many rows.", 1, minimum=1, after_reducts=True)
    max_rules: int | None = option("The limit on the number of rules.", None, minimum=1, after_reducts=True)
    negation: bool = option('Allow "is not" conditions.', True, after_reducts=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if hasattr(self.start_from, "to_json"):
            object.__setattr__(self, "start_from", cast(Any, self.start_from).to_json())
        if self.positive is not None:
            object.__setattr__(self, "positive", to_text(self.positive))
        for name in ("flag", "min_precision"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, _share(given, name))
        if not isinstance(self.monotone or {}, Mapping):
            raise InputError(f"--monotone takes columns with directions, as in {{'age': 'up'}}, not {self.monotone!r}.")
        object.__setattr__(self, "monotone", {str(c): _direction(c, sole(d)) for c, d in (self.monotone or {}).items()})
        self._refuse_conflicts({name for name, value in self.chosen().items() if value})

    def _refuse_conflicts(self, chosen: set[str]) -> None:
        cuts = [flag(name) for name in ("flag", "min_precision") if name in chosen]
        costs = [flag(name) for name in ("cost", "balance", "defer") if name in chosen]
        if cuts and self.preset not in ("auto", *RANKING):
            raise InputError(f"{cuts[0]} cuts segments or a scorecard. Leave out --preset {self.preset}.")
        if cuts and costs:
            raise InputError(f"{cuts[0]} and {costs[0]} each say which rows to flag. Give one of them.")
        if self.fixed_rules and (
            self.preset not in KEEPING or "defer" in chosen or getattr(self, "method", "default") != "default"
        ):
            raise InputError("--fixed-rules needs segments, a scorecard or a short list that does not --defer.")
        if "defer" in chosen and self.preset in RANKING:
            raise InputError(f"--preset {self.preset} gives every row a probability, and defers none. Drop --defer.")
        if "defer" in chosen and self.monotone and self.preset in ("auto", "short"):
            raise InputError("A list that defers cannot be kept --monotone. Add --preset accurate, or drop --defer.")

    @property
    def class_of_interest(self) -> str | None:
        return self.positive

    @property
    def helpers(self) -> dict[str, str]:
        named = ((self.group, "group"), (self.time, "time"), (self.weight, "weight"))
        return {column: role for column, role in named if column is not None} | super().helpers

    @property
    def needing_classes(self) -> list[str]:
        chosen = {name: value for name, value in self.chosen().items() if value is not None}
        kinds = [
            f"{flag(name)} {chosen[name]}" for name in ("method", "preset") if chosen.get(name) not in (None, *RANKING)
        ]
        return kinds + [
            flag(name) for name in _OF_CLASSES if name in chosen and not (name == "positive" and self.event)
        ]

    @property
    def budget_share(self) -> float | None:
        return None if self.flag is None else float(self.flag)


def _share(given: Any, name: str) -> float:
    with suppress(ValueError):
        text = str(given).strip()
        if 0 < (share := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
            return share
    raise InputError(f"{flag(name)} must be a share above 0 and up to 1, as in 0.05 or 5%, not {given!r}.")


def _direction(column: Any, direction: Any) -> str:
    if direction not in ("up", "down"):
        raise InputError(f"--monotone of column {column!r} must be up or down, not {direction!r}.")
    return str(direction)
