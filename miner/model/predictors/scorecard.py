"""A scorecard, whose points add up to a probability."""

from collections.abc import Sequence

lazy import numpy as np

from miner.model.conditions import words
from miner.model.predictors.base import Predictor, first_matches, of_two, percent, weights_sql
from miner.model.sql import Dialect, literal
lazy from miner.model.predictors.base import Array, Matches

DOUBLING = 10
"""So many points double the odds."""


class Scorecard(Predictor):
    """Each matching rule adds its points, and totals from the cut up are flagged.

    Rules are ranked by points, so a row's first matching rule is the one that adds most.
    """

    is_list, ranks, score = False, True, "auc"

    def in_words(self) -> str:
        model = self.model
        if not model.deciding:
            return f"No rule decides, so every row has a probability of {percent(model.default_value or 0)}."
        flagged = "No total is" if model.cut >= len(self.ranking) else f"Totals of {model.cut} or more are"
        return (
            f"Add the points of every rule that matches. Each {DOUBLING} points double the odds of "
            f"{model.target} = {words(model.classes[model.positive or 0])}. {flagged} flagged."
        )

    def reason(self, matching: Sequence[int], decider: int) -> tuple[str, dict[str, int]]:
        points = sum(self.model.deciding[i - 1].weight or 0 for i in matching)
        return f"The rules that match add up to {points} points. That is {self._gives(points)}.", {}

    def _gives(self, place: int) -> str:
        flagged = "is flagged" if place >= self.model.cut else "is not flagged"
        return f"a probability of {percent(self.values[place] or 0)}, and {flagged}"

    @property
    def ranking(self) -> list[int]:
        return list(range(sum(rule.weight or 0 for rule in self.model.deciding), -1, -1))

    @property
    def labels(self) -> list[int]:
        positive = self.model.positive or 0
        return [positive if points >= self.model.cut else 1 - positive for points in self.ranking[::-1]]

    @property
    def values(self) -> list[float | None]:
        base = self.model.default_value or 0
        return [round(base / (base + (1 - base) * 0.5 ** (points / DOUBLING)), 12) for points in self.ranking[::-1]]

    def places(self, matches: Matches, n_rows: int) -> Array:
        points = np.zeros(n_rows, np.int32)
        for rows, block in matches:
            for rule, match in zip(self.model.deciding, block, strict=True):
                points[rows] += match.to_numpy() * np.int32(rule.weight or 0)
        return points

    def decide(self, matches: Matches, n_rows: int) -> tuple[Array, Array]:
        blocks = list(matches)
        return np.array(self.labels)[self.places(blocks, n_rows)], first_matches(blocks, n_rows)

    def probabilities(self, matches: Matches, n_rows: int) -> Array:
        return of_two(self.values, self.model.positive).take(self.places(matches, n_rows), axis=0)

    def steps_sql(self, dialect: Dialect) -> list[str]:
        return [f"({weights_sql(0, self.model.deciding, dialect)})"]

    def outputs_sql(self, steps: Sequence[str], dialect: Dialect) -> tuple[str, str, str]:
        model, [points] = self.model, steps
        flagged, other = (self._label_sql(label, dialect) for label in (model.positive or 0, int(not model.positive)))
        return (
            f"CASE WHEN {points} >= {model.cut} THEN {flagged} ELSE {other} END",
            self._first_rule_sql(dialect),
            dialect.choose(points, [dialect.double(literal(value)) for value in self.values]),
        )
