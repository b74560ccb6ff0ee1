"""Finding a scorecard and its points.

1. Fit a few rules to the smoothed rates of `miner.rules.risk`, or mend those of an earlier run.
2. Round the thresholds.
3. Fit the weights to a blend of the real labels and the smoothed rates, and round them to points.
4. Set the base so that the mean rate is the table's.
"""

import math
from collections.abc import Sequence

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.predictors.scorecard import DOUBLING
from miner.rules.carried import Carried
from miner.rules.likelihood import Sums, link, mean_of, variance
from miner.rules.ranking import Ranker
from miner.rules.risk import Risk, moved
from miner.rules.scorecard import Scorecard, covers_of
from miner.rules.search import Draft
from miner.rules.steady import steadied

_POINT = math.log(2) / DOUBLING


def find_scorecard(risk: Risk, carried: Carried) -> tuple[list[tuple[Draft, int]], float]:
    """The rules with their points, most first, and the rate at no points."""
    real, smoothed, n = risk.real_rows, risk.smoothed_rows, len(risk.by_row.codes)
    ranker = Ranker(risk.on_rows, risk.price(tuning.SCORECARD_PRICE))

    def near(sums: Sums, links: Array, rules: Sequence[Draft]) -> Scorecard:
        """Newton's step from these links."""
        means = mean_of(links.clip(-tuning.FURTHEST_LINK, tuning.FURTHEST_LINK))
        steps = (sums.means - means) / variance(means)
        return Scorecard(links + steps, sums.weights * variance(means), sums.weights, risk.least, rules)

    if carried.earlier is None:
        thin, rates = risk.ranker(tuning.SCORECARD_PRICE)
        rules = moved(thin.fitted(_of_rates(rates, risk.least)).rules, risk.by_row)
    else:
        rules = steadied(risk, ranker, carried, lambda sums, rules: near(sums, link(smoothed.means), rules))
    model = _of_rates(smoothed, risk.least).of(rules)
    model = ranker.around(model, new) if (new := carried.fixed_beyond(rules)) else model
    links = model.weights @ model.covers
    model = risk.rounded(near(real, links, model.rules))
    trusted = tuning.TRUST * len(model.rules)
    blend = risk.blended_rows(trusted / (trusted + real.weights.sum() * real.mean * (1 - real.mean)))
    for _ in range(tuning.NEWTON_STEPS):
        model = near(blend, links, model.rules)
        links = model.weights @ model.covers
    # A fixed rule stays, even if it earns no points.
    rules = [*model.rules, *carried.fixed_beyond(model.rules)]
    covers = covers_of(rules, n)[1:]
    points = np.rint(np.pad(model.weights[1:], (0, len(rules) - len(model.rules))) / _POINT)
    base, worth = likeliest_base(real, points @ covers, model.weights[0])
    earlier = [rule.known.weight if rule.known else None for rule in rules]
    if carried.earlier and None not in earlier:
        kept = likeliest_base(real, np.array(earlier) @ covers, base)
        if worth - kept[1] < risk.chance + len(rules):
            points, base = np.array(earlier), kept[0]
    scored = [(rule, int(each)) for rule, each in zip(rules, points, strict=True) if each or rule.is_fixed]
    return sorted(scored, key=lambda pair: -pair[1]), float(mean_of(np.array(base)))


def _of_rates(rates: Sums, least: float) -> Scorecard:
    """Precisions are halfway between the likelihood's own and even ones, as ranking counts among safe rows too."""
    precisions = rates.weights * np.sqrt(variance(rates.means) * rates.mean * (1 - rates.mean))
    return Scorecard(link(rates.means), precisions, rates.weights, least)


def likeliest_base(real: Sums, points: Array, base: float) -> tuple[float, float]:
    """The likeliest link at no points, and the log-likelihood with it."""
    for _ in range(tuning.NEWTON_STEPS):
        means = mean_of(base + points * _POINT)
        base += float(np.clip((real.totals.sum() - real.weights @ means) / (real.weights @ variance(means) + 1), -1, 1))
    links = base + points * _POINT
    return base, float(real.totals @ links - real.weights @ np.logaddexp(0, links))
