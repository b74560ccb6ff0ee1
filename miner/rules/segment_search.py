"""Finding segments and their rates.

1. Fit a few segments to the smoothed rates of `miner.rules.risk`, or mend those of an earlier run.
2. Fit them to the real labels instead, if those show a few plain segments and nothing more.
3. With a budget, put a border at it.
4. Round the thresholds.
5. Count the rates on the real rows, and shrink them towards the smoothed ones. Means and hazards are left to
   `miner.targets`, which counts them on all rows.
"""

import math
from collections.abc import Sequence

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.border import stepped, with_border, within
from miner.rules.carried import Carried
from miner.rules.likelihood import BINOMIAL, Sums, falling_means
from miner.rules.ranking import Ranker
from miner.rules.risk import Risk, moved
from miner.rules.search import Draft
from miner.rules.segments import Segments
from miner.rules.shifts import sums_of
from miner.rules.steady import steadied


def find_segments(risk: Risk, budget: float | None, carried: Carried) -> tuple[tuple[Draft, ...], Array]:
    """The rules, and the rate of each and of the rest. `budget` is the share of rows to flag."""
    ranker = Ranker(risk.on_rows, risk.price(is_list=True))

    def on_rows(sums: Sums, rules: Sequence[Draft]) -> Segments:
        return Segments(risk.by_row, sums, risk.least, rules)

    if carried.earlier is None:
        rules, is_plain = _fresh(risk, budget)
    else:
        rules, is_plain = steadied(risk, ranker, carried, on_rows), False
    model = on_rows(risk.real_rows if is_plain else risk.smoothed_rows, rules)
    if new := carried.fixed_beyond(rules):
        model = Ranker(risk.on_rows, max(ranker.price, risk.chance * is_plain)).around(model, new)
    room = math.inf if budget is None else budget * float(risk.by_row.weights.sum())
    is_settled = carried.earlier and within(model, room * (1 + tuning.STEADY_SLACK))[1] >= tuning.NOTED_BUDGET * room
    if budget is not None and model.rules and not is_settled:
        expected = _levelled(model) if is_plain else _as_now(model, carried)
        model = model.of(with_border(ranker, expected, room).rules)

    def keeps_border(trial: Segments) -> bool:
        is_falling = all(np.diff(model.of(trial.rules).means)[np.diff(model.means) < 0] < 0)
        return is_falling and within(trial, room)[1] >= tuning.ROUNDED_BUDGET * within(model, room)[1]

    if not risk.search.has_classes:
        counted = risk.rounded(on_rows(risk.real_rows, model.rules))
        counted = _pruned(counted, max(ranker.price, risk.chance) if is_plain else 0)
        return counted.rules, counted.means
    counted = risk.rounded(on_rows(risk.real_rows, model.rules), keeps_border)
    return counted.rules, _rates(counted, None if is_plain else model.of(counted.rules).means)


def _levelled(model: Segments) -> Segments:
    """The rows of a plain segment differ only by luck, which a rule that fills the budget would chase."""
    sums = model.sums._replace(totals=model.sums.weights * model.means[model.of_entry])
    return Segments(model.space, sums, model.least, model.rules)


def _as_now(model: Segments, carried: Carried) -> Segments:
    """Outdated rows get the mean of their segment's other rows, or a failed rule would come back to fill the budget."""
    if (is_current := carried.is_current(model.rules)).all():
        return model
    sums, current = model.sums, Segments(model.space, sums_of(model.sums, is_current), model.least, model.rules)
    totals = np.where(is_current, sums.totals, sums.weights * current.means[model.of_entry])
    return Segments(model.space, sums._replace(totals=totals), model.least, model.rules)


def _fresh(risk: Risk, budget: float | None) -> tuple[Sequence[Draft], bool]:
    """Rules on the sampled rows, and whether they are plain."""
    ranker, rates = risk.ranker(is_list=True)
    rates = stepped(rates, budget) if risk.search.has_classes else rates
    rules = ranker.fitted(Segments(ranker.search.space, rates, risk.least)).rules
    if (plain := _plain(risk, rules, ranker.price)) is not None:
        return moved(plain, risk.by_row), True
    # Smoothing understates a small segment of very high risk, so the real rows get an equal say in the order.
    model = Segments(risk.by_row, risk.blended_rows(0.5), risk.least, moved(rules, risk.by_row))
    for rule in model.rules:
        rest = model.of([other for other in model.rules if other is not rule])
        if (offer := rest.offer(rule)).worth > model.worth + tuning.REORDERING_NATS:
            model = rest.added(offer)
    return model.rules, False


def _plain(risk: Risk, rules: Sequence[Draft], price: float) -> tuple[Draft, ...] | None:
    """The segments that the real labels show, if each condition is far beyond chance and no other comes near.

    Classes that part cleanly have little noise to smooth, so there it is enough that the labels are fitted better.
    """
    space = risk.search.space
    lax, strict = (Ranker(risk.search, max(price, factor * risk.chance)) for factor in (1, tuning.PLAIN_MARGIN))

    def length(model: Segments) -> int:
        return sum(len(space.conditioned(rule.mask)) for rule in model.rules)

    def is_plain(model: Segments) -> bool:
        is_worse = smooth.worth - model.worth > max(price, tuning.LUCKY_NATS) * (length(smooth) - length(model) + 1)
        return not is_worse and length(strict.revised(model)) >= length(model)

    smooth = Segments(space, risk.real(space), risk.least, moved(rules, space))
    model, nothing = lax.revised(smooth), smooth.of([]).worth
    if risk.is_luck(model.worth - nothing, smooth.worth - nothing, length(smooth)):
        return ()
    if risk.is_clean and (sharper := lax.fitted(model)).worth > smooth.worth:
        return sharper.rules
    if not model.rules and smooth.worth - model.worth < tuning.LUCKY_NATS * length(smooth):
        return ()
    if price < strict.price and not (model.rules and is_plain(model := lax.revised(model))):
        return None
    model = lax.fitted(model)
    return model.rules if price == strict.price or is_plain(model) else None


def _pruned(model: Segments, price: float) -> Segments:
    """A rule may only have made up for another's coarse threshold, and be idle once that is sharp."""
    for rule in model.rules[::-1]:
        rest = model.of([other for other in model.rules if other is not rule])
        model = rest if not rule.known and model.worth - rest.worth <= price * rule.cost + 1e-6 else model
    return model


def _rates(counted: Segments, smoothed: Array | None) -> Array:
    """Without smoothed rates, each segment gets one imagined row at the mean, so that none is called certain."""
    weights, totals = counted.table.T
    means, trust = np.full(len(weights), counted.sums.mean), np.ones(len(weights))
    if smoothed is not None:
        means, spreads = smoothed.copy(), np.maximum(Sums.variance(smoothed), 1e-9)
        # Where the rows plainly contradict the smoothed rate, they are believed.
        surprise = (totals - weights * means) ** 2 / np.maximum(weights * spreads, 1e-9)
        trust = tuning.TRUST / spreads / np.maximum(surprise / tuning.PLAIN_ERRORS**2, 1) ** 2
    falling_means(np.column_stack([weights + trust, totals + trust * means]), counted.least, means, BINOMIAL)
    return means
