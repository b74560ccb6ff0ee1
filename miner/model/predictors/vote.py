"""A weighted vote of many rules."""

from collections.abc import Sequence
from dataclasses import replace

lazy import numpy as np
lazy import polars as pl

from miner.model.conditions import words
from miner.model.predictors.base import Predictor, sum_sql, weights_sql
from miner.model.rules import ABSTAIN
from miner.model.sql import Dialect
from miner.values import to_text
lazy from miner.model.matching import Block, packed
lazy from miner.model.predictors.base import Array, Matches

POINTS = 100
"""Voting weights are whole numbers, so that sums are exact in any engine. This many make one unit of log-odds."""


class Vote(Predictor):
    """Each matching rule adds its weight to its class. The highest sum wins, the earlier class on a tie.

    Where the winner leads by less than the margin, the vote abstains.
    Rules are ranked by weight, so the winner's first matching rule is the one that weighed most.
    """

    is_list = False

    def _how(self, default: str | None) -> str:
        deferring = f" A lead of less than {self.model.margin:,} gives no prediction." if self.model.margin else ""
        return f"Every rule that matches adds its weight to its class, and the highest total wins.{deferring}"

    def reason(self, matching: Sequence[int], decider: int) -> tuple[str, dict[str, int]]:
        model, sums = self.model, list(self.model.base_weights)
        for rule in (model.deciding[i - 1] for i in matching):
            sums[rule.label] += rule.weight or 0
        totals = dict(sorted(zip(map(to_text, model.classes), sums, strict=True), key=lambda pair: -pair[1]))
        (first, most), (second, next_most), *_ = totals.items()
        lead = f"In the vote, {words(first)} leads {words(second)} by {most - next_most:,}"
        if most - next_most < model.margin:
            return f"{lead}, and a prediction needs a lead of {model.margin:,}.", totals
        credit = f"Rule {decider} weighs most for it." if decider else "Its starting weight alone wins."
        return f"{lead}. {credit}", totals

    def _scores(self, block: Block) -> Array:
        scores = np.repeat(np.array(self.model.base_weights, np.int32)[:, None], block.n_rows, axis=1)
        for rule, match in zip(self.model.deciding, block, strict=True):
            scores[rule.label] += match.to_numpy() * np.int32(rule.weight or 0)
        return scores

    def decide(self, matches: Matches, n_rows: int) -> tuple[Array, Array]:
        model = self.model
        labels, rule_ids = np.full(n_rows, model.default, np.int64), np.zeros(n_rows, np.int64)
        for rows, block in matches:
            scores = self._scores(block)
            labels[rows] = scores.argmax(axis=0)
            if model.margin:
                second, first = np.partition(scores, -2, axis=0)[-2:]
                np.putmask(labels[rows], first - second < model.margin, ABSTAIN)
            won = np.array([packed(pl.Series(labels[rows] == label)) for label in range(len(model.classes))])
            rule_ids[rows] = replace(block, words=block.words & won[[rule.label for rule in model.deciding]]).first()
        return labels, rule_ids

    def probabilities(self, matches: Matches, n_rows: int) -> Array:
        odds: Array = np.tile(np.array(self.model.base_weights, np.float64), (n_rows, 1))
        for rows, block in matches:
            odds[rows] = self._scores(block).T
        odds -= POINTS * np.array(self.model.tilts or 0)
        np.exp((odds - odds.max(axis=1, keepdims=True)) / POINTS, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def _ids_by_class(self) -> list[list[int]]:
        ids: list[list[int]] = [[] for _ in self.model.classes]
        for i, rule in enumerate(self.model.deciding, 1):
            ids[rule.label].append(i)
        return ids

    def steps_sql(self, dialect: Dialect) -> list[str]:
        """Each class's sum."""
        rules = ([self.model.deciding[i - 1] for i in ids] for ids in self._ids_by_class())
        sums = (weights_sql(base, own, dialect) for base, own in zip(self.model.base_weights, rules, strict=True))
        return [f"CAST({total} AS BIGINT)" for total in sums]

    def outputs_sql(self, steps: Sequence[str], dialect: Dialect) -> tuple[str, str, str]:
        model, n = self.model, len(steps)
        # Each score carries its class in its last digits, so that one `greatest` finds the winner.
        winner = dialect.winner([f"  {total} * {n} + {n - 1 - k}" for k, total in enumerate(steps)], model.margin)
        tilts = model.tilts or [0.0] * n
        logs = [f"({dialect.double(s)} / {POINTS} - ({tilt:.12f}))" for s, tilt in zip(steps, tilts, strict=True)]
        if model.positive is None:
            probability = f"exp({dialect.choose(winner, logs[::-1])}) / ({sum_sql([f'exp({log})' for log in logs])})"
        else:
            probability = f"1 / (1 + exp({logs[1 - model.positive]} - {logs[model.positive]}))"
        return (
            dialect.choose(winner, [self._label_sql(label, dialect) for label in range(n)][::-1]),
            dialect.choose(winner, [self._first_id_sql(ids, dialect) for ids in self._ids_by_class()][::-1]),
            probability,
        )
