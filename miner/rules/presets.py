"""Each preset's search, from the sampled rows to a rule set without figures. `miner.options.presets` declares them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.predictors.vote import POINTS
from miner.model.rules import ABSTAIN, Shares
from miner.model.ruleset import Rule, RuleSet
from miner.model.scoring import class_shares
from miner.rules.carried import Carried
from miner.rules.cost_search import three_way_list, without_lucky_rules
from miner.rules.costs import Costs
from miner.rules.likelihood import BINOMIAL, falling_means
from miner.rules.objectives import weigh_by_costs
from miner.rules.risk import Risk
from miner.rules.scorecard_search import find_scorecard
from miner.rules.search import Draft, Search
from miner.rules.segment_search import find_segments
from miner.rules.sharpening import sharpened
from miner.rules.shortlist import priced, short_list
from miner.rules.steady import steady_list
from miner.rules.vote import boost
from miner.rules.wording import conditions_of


@dataclass(frozen=True)
class Given:
    """The `model` has no rules yet. `search` is on granules, and that of `carried` on rows.

    `values` is as for `refit`. Only a preset that ranks has a `risk`.
    """

    model: RuleSet
    search: Search
    values: Array
    costs: Costs
    carried: Carried
    risk: Risk | None = None


def _rule(search: Search, draft: Draft, **outcome: Any) -> Rule:
    """A rule that was given keeps its key and origin."""
    return (
        replace(draft.known, **outcome) if draft.known else Rule(conditions_of(search, draft), draft.label, **outcome)
    )


def _retired(carried: Carried) -> tuple[Rule, ...]:
    return tuple(draft.known for draft in carried.retired if draft.known)


def _ranked(given: Given, risk: Risk, rules: Iterable[Rule], rate: float) -> RuleSet:
    """The cut is chosen once the rules have been counted on all rows."""
    model, earlier = replace(given.model, rules=tuple(rules), **risk.fields), given.carried.earlier
    cut = earlier.cut if earlier else model.cut
    return replace(model, cut=cut, retired=_retired(given.carried), default_value=risk.value(rate))


def scorecard(given: Given) -> RuleSet:
    risk = given.risk
    assert risk
    scored, rate = find_scorecard(risk, given.carried)
    rules = (_rule(risk.search, draft, **risk.scored(draft, points)) for draft, points in scored)
    return _ranked(given, risk, rules, rate)


def segments(given: Given) -> RuleSet:
    risk = given.risk
    assert risk
    search, budget = risk.search, risk.search.options.budget_share
    if budget and len(risk.by_row.codes) < sum(given.model.class_rows):
        budget *= max(1 - tuning.BORDER_ERRORS / math.sqrt(budget * len(risk.by_row.codes)), 0.5)
    (drafts, rates), flags_fixed = find_segments(risk, budget, given.carried), search.has_classes and not budget
    marks = ((draft.is_fixed and flags_fixed) or (draft.known and draft.known.flagged) for draft in drafts)
    rules = (
        _rule(search, draft, value=risk.value(rate), flagged=mark)
        for draft, rate, mark in zip(drafts, rates, marks, strict=False)
    )
    return _ranked(given, risk, rules, rates[-1])


def accurate(given: Given) -> RuleSet:
    model, search, costs, by_row = given.model, given.search, given.costs, given.carried.search.space
    search, by_row = (search, by_row) if costs.are_equal else weigh_by_costs(search, by_row, costs.mistakes)
    space, (offsets, lead) = search.space, costs.lead()
    rounds = tuning.VOTE_ROUNDS * (space.weights.sum() / tuning.VOTE_ROWS) ** tuning.VOTE_ROWS_POWER
    vote = boost(search, rounds, tuning.VOTE_RATE, limited=True)
    # A rule that only just keeps to the user's limits could miss them once its thresholds move.
    vote = vote if search.has_limits else sharpened(vote, by_row, given.values)
    base = np.rint((vote.base + offsets - (vote.base + offsets).min()) * POINTS).astype(int)
    rules = tuple(
        Rule(conditions_of(search, draft), draft.label, weight=round(weight * POINTS)) for draft, weight in vote.rules
    )
    margin, (second, first), tilts = round(lead * POINTS), np.sort(base)[-2:], np.log(costs.mistakes) + offsets
    return replace(
        model,
        rules=rules,
        base_weights=tuple(base.tolist()),
        default=int(base.argmax()) if first - second >= margin else ABSTAIN,
        default_shares=(),
        margin=margin,
        tilts=tuple(tilts.tolist()) if np.ptp(tilts) else (),
    )


def short(given: Given) -> RuleSet:
    model, search, values, costs, carried = given.model, given.search, given.values, given.costs, given.carried
    by_row = carried.search.space
    drafts, default = three_way_list(search, by_row, values, costs) if costs.may_defer else None, ABSTAIN
    if drafts is None:
        search = replace(search, default=1 - search.labels[0]) if any(search.signs) else search
        weighed, rows = (search, by_row) if costs.are_equal else weigh_by_costs(search, by_row, costs.mistakes)
        if carried.earlier:
            kept = [rule for rule in carried.living if not rule.is_fixed]
            listed = priced(replace(weighed, space=rows), [*carried.fixed, *kept], carried.earlier.default)
            steady_list(listed, values, carried)
            model = replace(model, retired=_retired(carried))
        else:
            listed = without_lucky_rules(short_list(weighed, rows, values))
            if carried.fixed:
                listed.rules[:0] = carried.fixed
                steady_list(listed, values, carried)
        drafts, default = listed.rules, listed.default
    counts, left = [], by_row.everything
    for cover in (*(draft.cover for draft in drafts), left):
        counts.append(by_row.class_weights(cover & left))
        left = left & ~cover
    # Only without costs is the decided class the likeliest.
    labels = [label if costs.are_equal else ABSTAIN for label in (*(draft.label for draft in drafts), default)]
    shares = list(map(class_shares, counts, labels, strict=True))
    shares = _falling(shares, counts, search.labels[0]) if any(search.signs) else shares
    rules = (_rule(search, d, shares=own) for d, own in zip(drafts, shares, strict=False))
    return replace(model, rules=tuple(rules), default=default, default_shares=shares[-1])


def _falling(shares: list[Shares], counts: list[Array], positive: int) -> list[Shares]:
    """A row that meets more rules of a monotone list must not get a lower probability."""
    sizes, means = np.sum(counts, axis=1) + 1, np.empty(len(counts))
    rates = [(1 + dict(own).get(positive, 0) - dict(own).get(1 - positive, 0)) / 2 for own in shares]
    falling_means(np.column_stack([sizes, sizes * rates]), 0.0, means, BINOMIAL)
    return [tuple(sorted({positive: rate, 1 - positive: 1 - rate}.items())) for rate in means.round(9).tolist()]


SEARCHES: dict[str, Callable[[Given], RuleSet]] = {
    "segments": segments,
    "scorecard": scorecard,
    "short": short,
    "accurate": accurate,
}
