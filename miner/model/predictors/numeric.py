"""Segments and scorecards that predict a number. Those of a time build on them."""

from collections.abc import Sequence

lazy import numpy as np

from miner.errors import InputError
from miner.model.predictors.base import Predictor, first_matches, sum_sql
from miner.model.predictors.lists import Segments
from miner.model.rules import Rule
from miner.model.sql import Dialect, literal
from miner.values import amount
lazy from miner.model.predictors.base import Array, Matches

_MOST_PLACES = 16


class Numeric(Predictor):
    """Each place has a number for its prediction. No row is flagged, and only a time at a horizon has a probability."""

    ranks, score = True, "r2"

    @property
    def labels(self) -> list[int]:
        return [0] * len(self.predictions)

    @property
    def values(self) -> list[float | None]:
        return [None] * len(self.predictions)

    def numbers(self, matches: Matches, n_rows: int) -> Array:
        return np.array(self.predictions).take(self.places(matches, n_rows))

    def probabilities(self, matches: Matches, n_rows: int) -> Array:
        raise InputError(f"These rules predict a {self.model.target_kind}, which has no classes.")

    def in_words(self) -> str:
        if self.model.deciding:
            return self._how(None)
        return f"No rule decides, so every row gets {self.said(self.model.default_value or 0)}."

    def said(self, number: float) -> str:
        return f"{self.model.target} = {amount(number)}"

    def _gives(self, place: int) -> str:
        return self.said(self.predictions[place])

    def _chosen(self, place: str, numbers: Sequence[float | None], dialect: Dialect) -> str:
        if numbers[0] is None:
            return dialect.double("NULL")
        return dialect.choose(place, [dialect.double(literal(number)) for number in numbers])


class Means(Numeric, Segments):
    """A row belongs to the first rule that it matches, and gets that segment's mean."""

    @property
    def _measure(self) -> str:
        return f"mean of {self.model.target}"

    def _how(self, default: str | None) -> str:
        return f"Read from the top: a row belongs to the first segment that it matches, and gets its {self._measure}."

    def then(self, rule: Rule) -> str:
        return f"{self.model.target} = {rule.value or 0:.15g}"

    @property
    def predictions(self) -> list[float]:
        return [self.model.default_value or 0.0, *(rule.value or 0.0 for rule in self.model.deciding)]

    def prediction_sql(self, dialect: Dialect) -> str:
        otherwise, *numbers = (dialect.double(literal(number)) for number in self.predictions)
        return self._first_match_sql(dict(enumerate(numbers, 1)), otherwise, dialect)

    def outputs_sql(self, steps: Sequence[str], dialect: Dialect) -> tuple[str, str, str]:
        place = f"coalesce({steps[0]}, 0)"
        return self._chosen(place, self.predictions, dialect), steps[0], self._chosen(place, self.values, dialect)


class Amounts(Numeric):
    """Each matching rule adds its amount to a start, in the target's own units. There are no places.

    Rules are ranked by the size of their amounts, so a row's first matching rule is the one that moves it most.
    """

    is_list = False

    def _how(self, default: str | None) -> str:
        return f"Start from {self.said(self.model.default_value or 0)}, and add the amount of every rule that matches."

    def reason(self, matching: Sequence[int], decider: int) -> tuple[str, dict[str, int]]:
        (start, *steps), scale = self._whole
        added = sum(steps[i - 1] for i in matching) / scale
        moved = f"add {amount(added)} to" if added >= 0 else f"take {amount(-added)} from"
        return f"The rules that match {moved} the start of {amount(start / scale)}.", {}

    def then(self, rule: Rule) -> str:
        return f"{self.model.target} {'+' if rule.label else '-'}= {abs(rule.value or 0):.15g}"

    @property
    def _whole(self) -> tuple[list[float], float]:
        """The start and the amounts as whole numbers, and what to divide them by. So 0.1 and 0.2 add up to 0.3."""
        numbers = [self.model.default_value or 0.0, *(rule.value or 0.0 for rule in self.model.deciding)]
        for places in range(_MOST_PLACES):
            if all(round(number, places) == number for number in numbers):
                return [float(round(number * 10**places)) for number in numbers], 10.0**places
        return numbers, 1.0

    def numbers(self, matches: Matches, n_rows: int) -> Array:
        (start, *steps), scale = self._whole
        totals = np.full(n_rows, start)
        for rows, block in matches:
            for step, match in zip(steps, block, strict=True):
                totals[rows] += match.to_numpy() * step
        return np.asarray(totals / scale)

    def decide(self, matches: Matches, n_rows: int) -> tuple[Array, Array]:
        return np.zeros(n_rows, np.int64), first_matches(matches, n_rows)

    def steps_sql(self, dialect: Dialect) -> list[str]:
        (start, *steps), scale = self._whole
        terms = (
            f"CASE WHEN {rule.sql(dialect, any_rows=True)} THEN {_number(step)} ELSE 0 END"
            for rule, step in zip(self.model.deciding, steps, strict=True)
        )
        total = f"({sum_sql([dialect.double(_number(start)), *terms])})"
        return [total if scale == 1 else f"{total} / {scale:.0f}"]

    def outputs_sql(self, steps: Sequence[str], dialect: Dialect) -> tuple[str, str, str]:
        return steps[0], self._first_rule_sql(dialect), dialect.double("NULL")


def _number(number: float) -> str:
    """A whole number that many of would overflow an integer is written as a fraction."""
    return f"{number:.0f}" if number.is_integer() and abs(number) < 1e7 else literal(number)
