"""The ways a rule set predicts, each in NumPy and in SQL with the same outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from miner.model.matching import matches
from miner.model.sql import DUCKDB, Dialect

if TYPE_CHECKING:
    from miner.model.ruleset import RuleSet

ABSTAIN = -1
"""In place of a class's index: no prediction."""

POINTS = 100
"""Voting weights are whole numbers, so that sums are exact in any engine. This many make one unit of log-odds."""


@dataclass(frozen=True)
class Predictor:
    model: "RuleSet"
    dialect: Dialect = DUCKDB

    def decide(self, frame: pl.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        raise NotImplementedError

    def probabilities(self, frame: pl.DataFrame) -> NDArray[np.float64]:
        raise NotImplementedError

    def prediction_sql(self) -> str:
        raise NotImplementedError

    def rule_id_sql(self) -> str:
        raise NotImplementedError

    def _matches(self, frame: pl.DataFrame) -> Iterator[tuple[slice, list[pl.Series]]]:
        return matches(frame, [rule.conditions for rule in self.model.deciding], 32 * len(self.model.base_weights))

    def _label_sql(self, label: int) -> str:
        if label == ABSTAIN:
            # A bare NULL would leave the column without a type where no rule decides.
            return f"CASE WHEN false THEN {self._label_sql(0)} END"
        return self.dialect.label(self.model.classes[label], self.model.target_type)

    def _first_match_sql(self, ids: Sequence[int], outcomes: Sequence[str], otherwise: str) -> str:
        rules = self.model.deciding
        arms = [
            f"  WHEN {rules[i - 1].sql(self.dialect, any_number=True)} THEN {outcome}"
            for i, outcome in zip(ids, outcomes, strict=True)
        ]
        return "\n".join(["CASE", *(arms or [f"  WHEN false THEN {otherwise}"]), f"  ELSE {otherwise}", "END"])

    def _first_id_sql(self, ids: Sequence[int]) -> str:
        return self._first_match_sql(ids, [str(i) for i in ids], "CAST(NULL AS INTEGER)")


class FirstMatch(Predictor):
    """The matching deciding rule of lowest rank decides. Where none matches, the default class does, if any."""

    def decide(self, frame: pl.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        rule_ids = np.zeros(frame.height, np.int64)
        for rows, block in self._matches(frame):
            for i in range(len(block), 0, -1):
                np.putmask(rule_ids[rows], block[i - 1].to_numpy(), i)
        labels = np.array([self.model.default, *(rule.label for rule in self.model.deciding)])
        return labels[rule_ids], rule_ids

    def probabilities(self, frame: pl.DataFrame) -> NDArray[np.float64]:
        model = self.model
        table = np.zeros((len(model.deciding) + 1, len(model.classes)))
        for row, shares in zip(table, [model.default_shares, *(r.shares for r in model.deciding)], strict=True):
            for label, share in shares:
                row[label] = share
        # What the shares leave over is spread evenly, so that no class is ever called impossible.
        table += (1 - table.sum(axis=1, keepdims=True)) / len(model.classes)
        return table[self.decide(frame)[1]]

    def prediction_sql(self) -> str:
        outcomes = [self._label_sql(rule.label) for rule in self.model.deciding]
        otherwise = "NULL" if outcomes and self.model.default == ABSTAIN else self._label_sql(self.model.default)
        return self._first_match_sql(range(1, len(outcomes) + 1), outcomes, otherwise)

    def rule_id_sql(self) -> str:
        return self._first_id_sql(range(1, len(self.model.deciding) + 1))


class Vote(Predictor):
    """Each matching rule adds its weight to its class. The highest sum wins, the earlier class on a tie.

    Where the winner leads by less than the margin, the vote abstains.
    Rules are ranked by weight, so the winner's first matching rule is the one that weighed most.
    """

    def _scores(self, frame: pl.DataFrame) -> Iterator[tuple[slice, list[pl.Series], NDArray[np.int32]]]:
        for rows, block in self._matches(frame):
            scores = np.repeat(np.array(self.model.base_weights, np.int32)[:, None], len(block[0]), axis=1)
            for rule, match in zip(self.model.deciding, block, strict=True):
                scores[rule.label] += match.to_numpy() * np.int32(rule.weight or 0)
            yield rows, block, scores

    def decide(self, frame: pl.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        labels = np.full(frame.height, self.model.default, np.int64)
        rule_ids = np.zeros(frame.height, np.int64)
        for rows, block, scores in self._scores(frame):
            labels[rows] = scores.argmax(axis=0)
            if self.model.margin:
                second, first = np.partition(scores, -2, axis=0)[-2:]
                np.putmask(labels[rows], first - second < self.model.margin, ABSTAIN)
            for i in range(len(block), 0, -1):
                np.putmask(
                    rule_ids[rows],
                    block[i - 1].to_numpy() & (labels[rows] == self.model.deciding[i - 1].label),
                    i,
                )
        return labels, rule_ids

    def probabilities(self, frame: pl.DataFrame) -> NDArray[np.float64]:
        odds: NDArray[np.float64] = np.tile(np.array(self.model.base_weights, np.float64), (frame.height, 1))
        for rows, _, scores in self._scores(frame):
            odds[rows] = scores.T
        np.exp((odds - odds.max(axis=1, keepdims=True)) / POINTS, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def _ids_by_class(self) -> list[list[int]]:
        ids: list[list[int]] = [[] for _ in self.model.classes]
        for i, rule in enumerate(self.model.deciding, 1):
            ids[rule.label].append(i)
        return ids

    def _winner_sql(self, outcomes: Sequence[str]) -> str:
        """Each score carries its class in its last digits, so that one `greatest` finds the winner."""
        model, n = self.model, len(self.model.classes)
        scores = []
        for label, ids in enumerate(self._ids_by_class()):
            rules = [model.deciding[i - 1] for i in ids]
            terms = [f"CASE WHEN {r.sql(self.dialect, any_number=True)} THEN {r.weight} ELSE 0 END" for r in rules]
            score = _sum_sql([str(model.base_weights[label]), *terms])
            scores.append(f"  CAST({score} AS BIGINT) * {n} + {n - 1 - label}")
        return self.dialect.choose(self.dialect.winner(scores, model.margin), outcomes[::-1])

    def prediction_sql(self) -> str:
        return self._winner_sql([self._label_sql(label) for label in range(len(self.model.classes))])

    def rule_id_sql(self) -> str:
        return self._winner_sql([self._first_id_sql(ids) for ids in self._ids_by_class()])


def _sum_sql(terms: Sequence[str]) -> str:
    """A sum in nested groups, as engines limit the depth of an expression."""
    while len(terms) > 32:
        terms = [f"({_sum_sql(terms[i : i + 32])})" for i in range(0, len(terms), 32)]
    return "\n    + ".join(terms)


PREDICTORS: dict[str, type[Predictor]] = {"first_match": FirstMatch, "vote": Vote}
