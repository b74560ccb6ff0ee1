"""Putting a border between two segments at the share of rows that the user can afford to flag."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from miner import tuning
from miner.rules.bitsets import pack
from miner.rules.likelihood import Sums
from miner.rules.ranking import Ranker
from miner.rules.reduction import Stage
from miner.rules.search import Draft, Gains
from miner.rules.segments import Segments


def stepped(rates: Sums, budget: float | None) -> Sums:
    """The rates with a small step up where flagging begins, which draws a border to that place.

    That is after the riskiest `budget` of the weight, or else at even odds.
    """
    links = rates.link(rates.means)
    at = 0 if budget is None else np.quantile(links, 1 - budget, weights=rates.weights, method="inverted_cdf")
    steps = np.tanh((links - at) / tuning.BORDER_WIDTH) * tuning.BORDER_STEP
    return Sums(rates.weights, rates.weights * rates.mean_of(links + steps))


def within(model: Segments, budget: float) -> tuple[int, float, float]:
    """How many segments fit within the `budget` of weight, and their two sums."""
    running = np.cumsum(model.table, axis=0)
    n = int(np.count_nonzero(running[:, 0] <= budget))
    return (n, running[n - 1, 0], running[n - 1, 1]) if n else (0, 0.0, 0.0)


def with_border(ranker: Ranker, model: Segments, budget: float) -> Segments:
    """Fill what the top segments leave of the budget, where what that catches pays for the change."""

    def score(trial: Segments) -> float:
        return ranker.score(trial) + tuning.CAUGHT_NATS * within(trial, budget)[2]

    for _ in range(tuning.BORDER_ROUNDS):
        n, used, _ = within(model, budget)
        if used >= tuning.FULL_BUDGET * budget or n > len(model.rules):
            break
        best = max((model, *map(model.of, _changes(ranker, model, n, budget, used))), key=score)
        if best is model:
            break
        model = best
    return model


def _changes(ranker: Ranker, model: Segments, n: int, budget: float, used: float) -> Iterator[list[Draft]]:
    """Widen one of the `n` flagged rules, or put a narrow one below them, beside or in place of the next."""
    rules, most = list(model.rules), ranker.search.options.max_rules
    for rank in range(n):
        others = model.of([*rules[:rank], *rules[rank + 1 : n]])
        room = budget - others.table[:-1, 0].sum()
        for wider in [] if rules[rank].known else _filling(ranker, others, n - 1, rules[rank], model.means[n], room):
            yield [*rules[:rank], wider, *rules[rank + 1 :]]
    for start in (*rules[n : n + 2], None):
        for narrow in _filling(ranker, model, n, start, model.means[n], budget - used):
            if model.of([*rules[:n], narrow]).table[n, 0] < model.least:
                continue
            if len(rules) != most:
                yield [*rules[:n], narrow, *rules[n:]]
            if not any(rule.known for rule in rules[n : n + 1]):
                yield [*rules[:n], narrow, *rules[n + 1 :]]


def _filling(ranker: Ranker, model: Segments, n: int, start: Draft | None, mean: float, room: float) -> list[Draft]:
    """The rule that catches most in this much `room` below the first `n` segments, where `mean` is to be had."""
    space, (weights, totals), is_free = model.space, model.sums, model.of_entry >= n
    gains = (totals - tuning.FILLING_FLOOR * mean * weights) * is_free * tuning.CAUGHT_NATS
    free = replace(ranker.search, space=space.relabelled(space.labels, space.weights, space.rows * is_free))
    stage = Stage(ranker.price, guard=tuning.STRENGTH_GUARD, most=room * space.rows.sum() / weights.sum())
    # Any column could fill a budget by chance, so only the reduct's are added.
    allowed = np.arange(len(space.bins)) < len(free.reduct)
    groups = np.array([pack(gains > 0), pack(gains < 0)])
    rule = free.improve(start and start.mask, ranker.label, Gains(groups, np.abs(gains)), stage, allowed=allowed)
    return [rule] if rule.cost and ranker.admits(rule) else []
