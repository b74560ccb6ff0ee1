"""Finding a scorecard and its points.

1. Fit a few rules to the smoothed rates of `miner.rules.risk`, or mend those of an earlier run.
2. Round the thresholds.
3. Fit the weights to a blend of the real labels and the smoothed rates, and round them to points.
4. Set the base so that the mean rate is the table's.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.rules.carried import Carried
from miner.rules.likelihood import Sums
from miner.rules.ranking import Ranker
from miner.rules.risk import Risk, moved
from miner.rules.scorecard import Scorecard, covers_of
from miner.rules.search import Draft
from miner.rules.steady import steadied


def find_scorecard(risk: Risk, carried: Carried) -> tuple[list[tuple[Draft, float]], float]:
    """The rules with their points, most first, and the mean at no points."""
    real, smoothed, n = risk.counted_rows, risk.smoothed_rows, len(risk.by_row.codes)
    ranker = Ranker(risk.on_rows, risk.price(is_list=False))
    near = partial(_near, risk)
    if carried.earlier is None:
        thin, rates = risk.ranker(is_list=False)
        found = thin.fitted(_of_rates(risk, rates, thin.search.space.weights))
        rules = moved((found if risk.search.has_classes else _untangled(thin, found)).rules, risk.by_row)
        rules = rules if risk.terms.lowering is None else [_on_the_fewer(risk, rule) for rule in rules]
        rules = _plain_classes(risk, rules) if risk.search.has_classes else rules
    else:
        rules = steadied(risk, ranker, carried, lambda sums, rules: near(sums, sums.link(smoothed.means), rules))
    model = _of_rates(risk, smoothed, risk.by_row.weights).of(rules)
    model = ranker.around(model, new) if (new := carried.fixed_beyond(rules)) else model
    links = model.weights @ model.covers
    model = near(risk.real_rows, links, model.rules)
    model = risk.rounded(model if risk.search.has_classes else _plain(risk, model))
    trusted, evidence = tuning.TRUST * len(model.rules), real.variance(real.mean, real.weights.sum())
    blend = risk.blended_rows(float(trusted / max(trusted + float(evidence), 1e-9)), real)
    for _ in range(tuning.NEWTON_STEPS):
        model = near(blend, links, model.rules)
        links = model.weights @ model.covers
    # A fixed rule stays, even if it earns no points.
    rules = [*model.rules, *carried.fixed_beyond(model.rules)]
    covers = covers_of(rules, n, risk.terms.lowering)[1:]
    points = np.rint(np.pad(model.weights[1:], (0, len(rules) - len(model.rules))) / risk.point)
    base, worth = likeliest_base(real, points @ covers * risk.point, model.weights[0])
    earlier = [risk.points_of(rule.known) if rule.known else None for rule in rules]
    if carried.earlier and None not in earlier:
        kept = likeliest_base(real, np.array(earlier) @ covers * risk.point, base)
        if worth - kept[1] < risk.chance + len(rules):
            points, base = np.array(earlier), kept[0]
    scored = [(rule, float(each)) for rule, each in zip(rules, points, strict=True) if each or rule.is_fixed]
    return sorted(scored, key=lambda pair: -pair[1]), float(real.mean_of(np.array(base)))


def _near(risk: Risk, sums: Sums, links: Array, rules: Sequence[Draft]) -> Scorecard:
    """Newton's step from these links."""
    means = sums.mean_of(sums.bounded(links, tuning.FURTHEST_LINK))
    spreads = sums.variance(means)
    steps = (sums.means - means) / spreads
    return Scorecard(links + steps, sums.weights * spreads, risk.by_row.weights, risk.terms, rules, sums)


def _plain_classes(risk: Risk, rules: list[Draft]) -> list[Draft]:
    """Shorter rules, if the real labels show each of their conditions far beyond chance, and nothing more.

    Smoothing blurs a few sharp effects, and rules that are fitted to it then follow the blur.
    """
    real = risk.real_rows

    def settled(model: Scorecard) -> Scorecard:
        for _ in range(2):
            model = _near(risk, real, model.weights @ model.covers, model.rules)
        return model

    def worth(model: Scorecard) -> float:
        return real.worth(model.weights @ model.covers)

    def length(model: Scorecard) -> float:
        return sum(rule.cost for rule in model.rules)

    smooth = settled(_near(risk, real, real.link(risk.smoothed_rows.means), rules))
    nothing = real.worth(real.link(np.full(len(real.weights), real.mean)))
    lax, strict = (Ranker(risk.on_rows, factor * risk.chance) for factor in (1, tuning.PLAIN_MARGIN))
    # Either too little is known to tell, or each rule is borne out already.
    if worth(smooth) - nothing < strict.price * length(smooth) or smooth.pruned(lax.price) is smooth:
        return rules
    model = settled(risk.rounded(strict.revised(settled(strict.revised(smooth, 1)))))
    lost, spared = worth(settled(risk.rounded(smooth))) - worth(model), length(smooth) - length(model)
    is_plain = spared > 0 and lost < tuning.LUCKY_SCORECARD_NATS * spared and not lax.proposed(model)
    return list(model.rules) if is_plain else rules


def _untangled(ranker: Ranker, model: Scorecard) -> Scorecard:
    """Effects that simply add up are first found together, in rules such as `a AND b` and `not a AND not b`.

    No change to one of those pays. So each part of a rule is tried as a further one, and what that spares is dropped.
    """
    search, before = ranker.search, model
    for rule in model.rules:
        attributes = search.space.conditioned(rule.mask).tolist()
        for a in attributes if len(attributes) > 1 else ():
            part = search.draft(search.space.without(rule.mask, a), rule.label)
            trial = model.of([*model.rules, part]).pruned(ranker.price)
            is_allowed = len(trial.rules) <= (search.options.max_rules or len(trial.rules))
            model = trial if is_allowed and ranker.score(trial) > ranker.score(model) + 1e-9 else model
    return model if model is before else _untangled(ranker, ranker.revised(model))


def _on_the_fewer(risk: Risk, rule: Draft) -> Draft:
    """A surcharge for the few reads better than a discount for the others, and is the same where none is missing."""
    space, mask = risk.by_row, rule.mask.copy()
    others, (a, *more) = space.everything & ~rule.cover, space.conditioned(rule.mask).tolist()
    if more or rule.cost >= 2 or not risk.least <= space.weight(others) < space.weight(rule.cover):
        return rule
    mask[space.span(a)][:-1] ^= True
    opposite = risk.on_rows.draft(mask, 1 - rule.label)
    is_same = np.array_equal(opposite.cover, others) and opposite.cost <= rule.cost
    return opposite if is_same and risk.on_rows.admits(opposite) else rule


def _plain(risk: Risk, model: Scorecard) -> Scorecard:
    """The rules that are far beyond chance on the real rows, if no other comes near it, and else all."""

    def length(model: Scorecard) -> float:
        return sum(rule.cost for rule in model.rules)

    lax, empty = model.pruned(risk.chance), model.of([rule for rule in model.rules if rule.known])
    if risk.is_luck(lax.worth - empty.worth, model.worth - empty.worth, length(model)) and not empty.rules:
        return empty
    is_lucky = model.worth - lax.worth < tuning.LUCKY_NATS * (length(model) - length(lax) + 1)
    return lax if is_lucky and lax.pruned(tuning.PLAIN_MARGIN * risk.chance) is lax else model


def _of_rates(risk: Risk, rates: Sums, sizes: Array) -> Scorecard:
    """Precisions are halfway between the likelihood's own and even ones, as ranking counts among safe rows too."""
    precisions = rates.weights * np.sqrt(rates.variance(rates.mean, rates.variance(rates.means)))
    return Scorecard(rates.link(rates.means), precisions, sizes, risk.terms)


def likeliest_base(real: Sums, offsets: Array, base: float) -> tuple[float, float]:
    """The likeliest link to add to each entry's offset, and the log-likelihood with it."""
    for _ in range(tuning.NEWTON_STEPS):
        means = real.mean_of(base + offsets)
        step = (real.totals.sum() - real.weights @ means) / (real.weights @ real.variance(means) + 1)
        base += float(real.bounded(step, 1))
    return base, real.worth(base + offsets)
