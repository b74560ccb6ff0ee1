"""Segments and scorecards that predict the relative hazard of an event, and its probability by a horizon."""

from collections.abc import Sequence

from miner.model.predictors.base import percent
from miner.model.predictors.numeric import Means, Numeric
from miner.model.predictors.scorecard import DOUBLING, Scorecard
from miner.model.rules import Rule
from miner.model.sql import Dialect
from miner.values import amount


class OfTime(Numeric):
    score = "concordance"

    @property
    def _event(self) -> str:
        assert self.model.event
        return f"{self.model.event.name} = {self.model.event.happened}"

    @property
    def values(self) -> list[float | None]:
        model = self.model
        if model.horizon is None or model.baseline is None:
            return [None] * len(self.predictions)
        # The curves of two segments may cross, which a monotone column must not make them do.
        if self.is_list and not model.is_monotone:
            return [round(1 - self._survival(place, model.horizon), 9) for place in range(len(self.predictions))]
        return [round(1 - model.baseline.at(model.horizon) ** hazard, 9) for hazard in self.predictions]

    def _survival(self, place: int, time: float) -> float:
        """A segment's own curve, and from where its rows ran out, the baseline at its hazard."""
        curve, baseline = self.model.curves[place], self.model.baseline
        if time <= curve.until or baseline is None or not baseline.at(curve.until):
            return curve.at(time)
        return float(curve.at(time) * (baseline.at(time) / baseline.at(curve.until)) ** self.predictions[place])

    def said(self, number: float) -> str:
        return f"a relative hazard of {number:.3g}"

    def _gives(self, place: int) -> str:
        said, chance = self.said(self.predictions[place]), self.values[place]
        by = f"{self.model.target} {amount(self.model.horizon or 0)}"
        return said if chance is None else f"{said}, and a probability of {percent(chance)} of the event by {by}"


class HazardSegments(OfTime, Means):
    @property
    def _measure(self) -> str:
        return f"relative hazard of {self._event}"

    def then(self, rule: Rule) -> str:
        return f"hazard = {rule.value or 0:.15g}"


class HazardPoints(OfTime, Scorecard):
    """Each matching rule adds its points, which raise the relative hazard."""

    def _how(self, default: str | None) -> str:
        return f"Add the points of every rule that matches. Each {DOUBLING} points double the hazard of {self._event}."

    def then(self, rule: Rule) -> str:
        return f"points += {rule.weight}"

    @property
    def predictions(self) -> list[float]:
        base = self.model.default_value or 1
        return [float(f"{base * 2 ** (points / DOUBLING):.6g}") for points in self.ranking[::-1]]

    def outputs_sql(self, steps: Sequence[str], dialect: Dialect) -> tuple[str, str, str]:
        rule_id = self._first_rule_sql(dialect)
        return self._chosen(steps[0], self.predictions, dialect), rule_id, self._chosen(steps[0], self.values, dialect)
