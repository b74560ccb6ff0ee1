"""A rule, its figures on some table, and what a rule set holds."""

import hashlib
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from operator import is_
from typing import Any, Literal, Self

from miner.errors import InputError
from miner.model.conditions import Condition
from miner.model.predicates import predicate
from miner.model.sql import DUCKDB, Dialect
from miner.tables.events import Event
from miner.tables.reading import AS_HELD, Reading
from miner.values import family, to_text

ABSTAIN = -1
"""In place of a class's index: no prediction."""

Shares = tuple[tuple[int, float], ...]
"""Pairs of a class's index and its share of some rows. Classes without rows are left out."""


@dataclass(frozen=True)
class Rule:
    """IF all conditions hold THEN the class with index `label`. A rule without conditions matches every row.

    A rule of a vote or scorecard has a `weight`. A first-match rule gives the rows that it decides the probabilities
    in `shares`, and a segment gives them its `value`, the rate of the positive class. Only a written segment says
    itself whether it is `flagged`.
    For a number or a time, a segment's `value` is its mean or relative hazard. In a number's scorecard it is what the
    rule adds. The `label` is then 1, or 0 for a rule that takes away.
    `kind` is what the rule's method calls it, such as certain or possible. The `key` names it across runs and ranks.
    A rule for at least or at most its class also holds for the classes `beyond` that one.
    """

    conditions: tuple[Condition, ...]
    label: int
    decides: bool = True
    weight: int | None = None
    shares: Shares = ()
    kind: str | None = None
    origin: Literal["mined", "written"] = "mined"
    key: str = ""
    value: float | None = None
    flagged: bool | None = None
    beyond: tuple[int, ...] = ()

    @property
    def labels(self) -> tuple[int, ...]:
        """The classes of the rows that support it."""
        return self.label, *self.beyond

    @property
    def length(self) -> int:
        return sum(condition.length for condition in self.conditions)

    @property
    def premise(self) -> str:
        return " AND ".join(condition.text for condition in self.conditions) or "TRUE"

    def sql(self, dialect: Dialect = DUCKDB, *, any_rows: bool = False) -> str:
        return " AND ".join(predicate(c, dialect, any_rows=any_rows) for c in self.conditions) or "TRUE"


@dataclass(frozen=True)
class Summary:
    """Some rows of a number or a time. What has no rows to rest on is None.

    A number has its `mean` and its standard deviation, `spread`. A time has its `events`, the relative hazard for its
    `mean`, and the `median` time, if half of the rows are reckoned to have had the event by any.
    """

    rows: float
    mean: float | None = None
    spread: float | None = None
    events: float | None = None
    median: float | None = None


@dataclass(frozen=True)
class Curve:
    """The share of rows that are still without the event, from each of the `times` on. They were followed `until`."""

    times: tuple[float, ...]
    survival: tuple[float, ...]
    until: float

    def at(self, time: float) -> float:
        return (1.0, *self.survival)[bisect_right(self.times, time)]


@dataclass(frozen=True)
class Figures:
    """What a rule does on one table: the rows that it matches, and how many of them have its class.

    `tested` is the strength that tests may count on, which is less where weights are uneven.
    `log_alternatives` is the log of the number of rules of its shape that a search could have chosen.
    For a time, `support` counts the events, and for a number nothing. Both have a `Summary` beside it.
    """

    strength: float
    support: float
    tested: float
    p_value: float | None = None
    log_alternatives: float = 0.0
    summary: Summary | None = None

    @property
    def accuracy(self) -> float | None:
        return self.support / self.strength if self.strength and not self.summary else None


@dataclass(frozen=True, kw_only=True)
class MeasuredRule(Rule):
    """A rule beside its figures on one table."""

    figures: Figures

    @classmethod
    def of(cls, rule: Rule, figures: Figures) -> MeasuredRule:
        fields: dict[str, Any] = {**vars(rule), "figures": figures}
        return cls(**fields)

    @property
    def strength(self) -> float:
        return self.figures.strength

    @property
    def support(self) -> float:
        return self.figures.support


@dataclass(frozen=True)
class Profile:
    """The shares of a column's rows that are `missing`, and that hold `unknown` text: none of the `values`, if any."""

    missing: float
    unknown: float = 0.0
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rules:
    """A run's rules in order of rank, deciding rules first. A rule's id is its rank, from 1.

    `default` is the index of the class that is predicted where no deciding rule matches, or ABSTAIN, and
    `default_shares` the class shares of such rows. A vote starts from each class's `base_weights`, and abstains
    unless the winner leads by `margin`. `readings` says how each column is read, unless that is as it is held.
    A target that was binned, or narrowed to one class and the rest, has a condition for each class in `bins`.

    Of two classes, one is `positive`. Segments flag the first `cut` of them, and a scorecard flags from `cut` points.
    Their `default_value` is the rate where no rule matches. `tilts` are the log-odds by which costs or class weights
    raised each class, and which probabilities leave out again.

    `class_rows` and `places` are of the table that the rules were last measured on, if any. A place is a rule id, 0
    being no rule, or a total of points. It has its rows, and those of the class that it names or is positive.
    `profiles` say what the columns that rules read held there. Rules that are `retired` failed on the newest rows.
    If rows were only counted in since the rules were last searched for, `searched_rows` is how many there were then.

    Where the `target_kind` is a number, or a time with its `event`, there are no classes. `class_rows` is then the
    count of all rows, `overall` sums them up, and `summaries` do so for each place. Sums count from the `centre`,
    and a value counts in a prediction only within the `caps`. `curves` are Kaplan and Meier's for each segment, and the
    `baseline` is the curve at a relative hazard of 1. A time has probabilities only `at` some `horizon`.
    """

    target: str
    target_type: str
    classes: tuple[Any, ...]
    class_rows: tuple[float, ...]
    rules: tuple[Rule, ...]
    default: int
    predictor: str = "first_match"
    default_shares: Shares = ()
    base_weights: tuple[int, ...] = ()
    margin: int = 0
    readings: Mapping[str, Reading] = field(default_factory=dict)
    bins: tuple[Condition, ...] = ()
    positive: int | None = None
    cut: int = 0
    default_value: float | None = None
    tilts: tuple[float, ...] = ()
    places: tuple[tuple[float, float], ...] = ()
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    retired: tuple[Rule, ...] = ()
    searched_rows: float | None = None
    target_kind: str = "classes"
    event: Event | None = None
    overall: Summary | None = None
    summaries: tuple[Summary, ...] = ()
    centre: float = 0.0
    caps: tuple[float, float] | None = None
    curves: tuple[Curve, ...] = ()
    baseline: Curve | None = None
    is_monotone: bool = False
    horizon: float | None = None

    @property
    def is_numeric(self) -> bool:
        return self.target_kind != "classes"

    def at(self, horizon: float | None) -> Self:
        """The rules of a time, giving the probability of the event by then."""
        if horizon is None:
            return self
        if self.baseline is None:
            raise InputError("--horizon is for the rules of a time, which are mined with --event.")
        if not 0 <= horizon <= self.baseline.until:
            raise InputError(
                f"--horizon must be from 0 to {self.baseline.until:g}, the longest {self.target} that was mined, "
                f"not {horizon:g}."
            )
        return replace(self, horizon=horizon)

    def rows_for(self, rule: Rule) -> float:
        """The rows that could support a rule."""
        return sum(self.class_rows[label] for label in rule.labels)

    def outcome_of(self, rule: Rule) -> str:
        """What a rule says, apart from any figure: its class, or the way in which it moves a number or a hazard."""
        return ("lower", "higher")[rule.label] if self.is_numeric else to_text(self.classes[rule.label])

    @cached_property
    def deciding(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.decides)

    @cached_property
    def figures(self) -> tuple[Figures, ...]:
        """Each rule's, or none if the rules have not been measured."""
        figures = tuple(rule.figures for rule in self.rules if isinstance(rule, MeasuredRule))
        return figures if len(figures) == len(self.rules) else ()

    @property
    def default_decision(self) -> Any:
        if self.is_numeric:
            return self.default_value
        return None if self.default == ABSTAIN else self.classes[self.default]

    @property
    def default_text(self) -> str | None:
        return None if self.default == ABSTAIN else to_text(self.default_decision)

    @property
    def positive_text(self) -> str | None:
        return None if self.positive is None else to_text(self.classes[self.positive])

    @property
    def may_abstain(self) -> bool:
        return self.default == ABSTAIN or self.margin > 0

    @cached_property
    def attributes(self) -> dict[str, str]:
        """The type of each column that prediction reads."""
        conditions = (c for rule in self.deciding for c in rule.conditions)
        return {c.attribute: "text" if c.reading.is_scale else family(c.type) for c in conditions}

    def reading(self, column: str) -> Reading:
        return self.readings.get(column, AS_HELD)

    def with_readings(self, readings: Mapping[str, Reading]) -> Self:
        """The rules for columns that are read so. Any other column is compared as it is held."""

        @cache
        def read(condition: Condition) -> Condition:
            reading = readings.get(condition.attribute, AS_HELD)
            return condition if condition.reading is reading else replace(condition, reading=reading)

        def reread(rule: Rule) -> Rule:
            conditions = tuple(map(read, rule.conditions))
            return (
                rule
                if all(map(is_, conditions, rule.conditions, strict=True))
                else replace(rule, conditions=conditions)
            )

        rules = tuple(map(reread, self.rules))
        named = {self.target, *(c.attribute for rule in rules for c in rule.conditions)}
        # A report counts other columns too, on the mined table.
        kept = {n: r for n, r in readings.items() if r != AS_HELD and (n in named or r.is_needed or r.is_scale)}
        return replace(
            self, rules=rules, retired=tuple(map(reread, self.retired)), readings=kept, bins=tuple(map(read, self.bins))
        )

    @cached_property
    def named_words(self) -> dict[str, tuple[str, ...]]:
        """The values that rules name in each text column."""
        words: dict[str, set[str]] = {}
        for c in (c for rule in self.rules for c in rule.conditions if c.type == "text"):
            words.setdefault(c.attribute, set()).update(c.values)
        return {name: tuple(sorted(named)) for name, named in words.items()}

    def with_keys(self) -> Self:
        """Give each rule that has no key one, which any run gives to the same conditions and class."""
        taken = {rule.key for rule in self.rules}

        def key(rule: Rule) -> str:
            found = rule.key or _digest((sorted(c.text for c in rule.conditions), self.target, self.outcome_of(rule)))
            # A rule that has shifted keeps the key of its first wording, which a new rule may now have.
            while not rule.key and found in taken:
                found = _digest(found)
            return found

        return replace(self, rules=tuple(replace(rule, key=key(rule)) for rule in self.rules))

    def class_conditions(self, target_family: str | None) -> tuple[Condition, ...]:
        """What the rows of each class satisfy, in a table whose target holds that kind of value."""
        reading = self.reading(self.target)
        if self.bins and (target_family != "text" or reading.form == "spelt" or self.bins[0].values):
            return self.bins
        return tuple(Condition(self.target, self.target_type, "=", values=(c,), reading=reading) for c in self.classes)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
