"""What a kind of target must supply. Its *sums* are an array for any group of rows, and add up over shards."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from miner.kernels import Array
from miner.model.rules import Summary
from miner.model.ruleset import RuleSet
from miner.rules.likelihood import BINOMIAL, falling_means
from miner.rules.risk import Risk


@dataclass(frozen=True)
class Target:
    """`shown` and `tested` are those of `WeightSums`, and `places` has the sums of each place."""

    model: RuleSet
    risk: ClassVar[type[Risk]]

    def prepared(self, outcomes: Array) -> RuleSet:
        """The rules with whatever their sums must know of the mined rows."""
        return self.model

    def terms(self, outcomes: Array, weights: Array) -> Any:
        """What each row adds to the sums."""
        raise NotImplementedError

    def sums(self, terms: Any, rows: slice, chosen: Array) -> Array:
        """Of the `chosen` among a block of rows."""
        raise NotImplementedError

    def sums_by_place(self, terms: Any, places: Array, n_places: int) -> Array:
        raise NotImplementedError

    def rows_and_events(self, groups: Array) -> Array:
        """[groups, 2]."""
        raise NotImplementedError

    def summaries(self, groups: Array, shown: float, tested: float) -> list[Summary]:
        """For groups that share out all rows."""
        raise NotImplementedError

    def errors_above(self, own: Array, whole: Array) -> float:
        """By how many standard errors some rows lie above all. The sums must be in rows, as tests count them."""
        raise NotImplementedError

    def with_predictions(self, places: Array, tested: float, *, falling: bool = True) -> RuleSet:
        """The rules with the predictions that these sums give.

        Unless they need not be `falling`, neighbouring segments whose order these rows contradict share one value.
        """
        model = self.model
        if not model.predicts.is_list:
            return type(self)(self._with_start(places)).with_curves(places)
        sums, rows = self._ratios(places, tested), self.rows_and_events(places)[:, :1]
        # A segment without rows gets the mean of all.
        sums = np.where(rows > 0, sums, sums.sum(axis=0) * 1e-12)[model.predicts.ranking]
        means = sums[:, 1] / sums[:, 0]
        if falling:
            falling_means(np.ascontiguousarray(sums), 0.0, means, BINOMIAL)
        *own, rest = map(self._prediction, means.tolist())
        rules = tuple(replace(rule, value=value) for rule, value in zip(model.rules, own, strict=True))
        return type(self)(replace(model, rules=rules, default_value=rest)).with_curves(places)

    def with_curves(self, places: Array) -> RuleSet:
        return self.model

    def written_start(self, counted: RuleSet) -> float | None:
        """The prediction where no rule matches, if a text leaves it out. `counted` has all its predictions counted."""
        return counted.default_value

    def likelihood(self, outcomes: Array, weights: Array, predicted: Array) -> float:
        """The log-likelihood that these predictions gain over having none."""
        raise NotImplementedError

    def weighed_up(self, outcomes: Array, own: Array, others: Array, predicted: Array, without: Array) -> Array:
        """A total of the rows that a rule moves: as seen, as expected with the rule and `without` it, and its noise.

        `own` and `others` weigh those rows and the rest, which set the level.
        """
        raise NotImplementedError

    def _with_start(self, places: Array) -> RuleSet:
        """A scorecard with what it predicts where no rule matches."""
        raise NotImplementedError

    def _ratios(self, places: Array, tested: float) -> Array:
        """[places, 2]: a size and a total, whose ratio gives a segment's `_prediction`."""
        raise NotImplementedError

    def _prediction(self, ratio: float) -> float:
        raise NotImplementedError
