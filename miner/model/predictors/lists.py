"""Lists, in which the first rule that matches decides."""

import math
from collections.abc import Sequence

lazy import numpy as np

from miner.model.conditions import words
from miner.model.predictors.base import Predictor, first_matches, of_two, percent
from miner.model.rules import ABSTAIN, Shares
from miner.model.sql import Dialect, literal
lazy from miner.model.predictors.base import Array, Matches


class FirstMatch(Predictor):
    """The matching deciding rule of lowest rank decides. Where none matches, the default class does, if any."""

    is_list = True

    def _how(self, default: str | None) -> str:
        otherwise = default or "there is no prediction"
        return f"Read from the top: the first rule that matches decides. If none matches, {otherwise}."

    def reason(self, matching: Sequence[int], decider: int) -> tuple[str, dict[str, int]]:
        if decider:
            return f"Rule {decider} is the first deciding rule that matches.", {}
        outcome = "the run has no default class" if self.model.default == ABSTAIN else "the default class applies"
        return f"No deciding rule matches, and {outcome}.", {}

    @property
    def labels(self) -> list[int]:
        return [self.model.default, *(rule.label for rule in self.model.deciding)]

    @property
    def ranking(self) -> list[int]:
        return [*range(1, len(self.model.deciding) + 1), 0]

    @property
    def values(self) -> list[float | None]:
        positive = self.model.positive
        wanted = self.labels if positive is None else [positive] * len(self.labels)
        return [
            None if label == ABSTAIN else round(self._spread(shares)[label], 12)
            for label, shares in zip(wanted, self._shares, strict=True)
        ]

    @property
    def _shares(self) -> list[Shares]:
        return [self.model.default_shares, *(rule.shares for rule in self.model.deciding)]

    def _spread(self, shares: Shares) -> list[float]:
        """What the shares leave over is spread evenly, so that no class is ever called impossible."""
        n, tilts = len(self.model.classes), self.model.tilts
        odds = [(1 - sum(share for _, share in shares)) / n] * n
        for label, share in shares:
            odds[label] += share
        if not tilts:
            return odds
        odds = [each * math.exp(-tilt) for each, tilt in zip(odds, tilts, strict=True)]
        total = sum(odds)
        return [each / total for each in odds]

    def places(self, matches: Matches, n_rows: int) -> Array:
        return first_matches(matches, n_rows)

    def decide(self, matches: Matches, n_rows: int) -> tuple[Array, Array]:
        rule_ids = first_matches(matches, n_rows)
        return np.array(self.labels)[rule_ids], rule_ids

    def probabilities(self, matches: Matches, n_rows: int) -> Array:
        return np.array(list(map(self._spread, self._shares))).take(first_matches(matches, n_rows), axis=0)

    def prediction_sql(self, dialect: Dialect) -> str:
        default, *labels = self.labels
        outcomes = {i: self._label_sql(label, dialect) for i, label in enumerate(labels, 1)}
        otherwise = "NULL" if outcomes and default == ABSTAIN else self._label_sql(default, dialect)
        return self._first_match_sql(outcomes, otherwise, dialect)

    def probability_sql(self, dialect: Dialect) -> str:
        otherwise, *values = map(literal, self.values)
        return dialect.double(self._first_match_sql(dict(enumerate(values, 1)), otherwise, dialect))

    def steps_sql(self, dialect: Dialect) -> list[str]:
        return [self._first_rule_sql(dialect)]

    def outputs_sql(self, steps: Sequence[str], dialect: Dialect) -> tuple[str, str, str]:
        place = f"coalesce({steps[0]}, 0)"
        prediction = dialect.choose(place, [self._label_sql(label, dialect) for label in self.labels])
        return prediction, steps[0], dialect.choose(place, [dialect.double(literal(value)) for value in self.values])


class Segments(FirstMatch):
    """A row belongs to the first rule that it matches, and gets that segment's rate. The first few are flagged."""

    ranks, score = True, "auc"

    def in_words(self) -> str:
        model = self.model
        if not model.deciding:
            return f"No rule decides, so every row has a probability of {percent(model.default_value or 0)}."
        ids = [place for place in self.ranking if self.labels[place] == model.positive]
        flagged = {0: "None is", len(self.ranking): "All rows are"}.get(len(ids))
        if not flagged and ids == self.ranking[: len(ids)]:
            flagged = "The first is" if len(ids) == 1 else f"The first {len(ids)} are"
        return (
            "Read from the top: a row belongs to the first segment that it matches, and gets its rate of "
            f"{model.target} = {words(model.classes[model.positive or 0])}. "
            f"{flagged or f'Of the segments, {len(ids)} are'} flagged."
        )

    def reason(self, matching: Sequence[int], decider: int) -> tuple[str, dict[str, int]]:
        found = f"Rule {decider} is the first that matches. Its" if decider else "No rule matches. The remaining"
        return f"{found} segment has {self._gives(decider)}.", {}

    def _gives(self, place: int) -> str:
        flagged = "is flagged" if self.labels[place] == self.model.positive else "is not flagged"
        return f"a rate of {percent(self.values[place] or 0)}, and {flagged}"

    @property
    def labels(self) -> list[int]:
        model, positive = self.model, self.model.positive or 0
        flags = [rank <= model.cut if r.flagged is None else r.flagged for rank, r in enumerate(model.deciding, 1)]
        return [positive if is_flagged else 1 - positive for is_flagged in (model.cut > len(flags), *flags)]

    @property
    def values(self) -> list[float | None]:
        return [self.model.default_value, *(rule.value for rule in self.model.deciding)]

    def probabilities(self, matches: Matches, n_rows: int) -> Array:
        return of_two(self.values, self.model.positive).take(first_matches(matches, n_rows), axis=0)
