"""The rule stage as a whole: search the superreduct's granules, word the rules, and count them on the table."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from miner.dependency import admissible
from miner.discretise import Coded
from miner.figures import count_rules
from miner.kernels import Array
from miner.options import MineOptions
from miner.predictors import POINTS
from miner.reducts import TINY_TABLE, ReductSearch
from miner.rules.bitsets import unpack
from miner.rules.describe import describe
from miner.rules.search import Search
from miner.rules.shortlist import short_list
from miner.rules.space import Space, build_space
from miner.rules.thresholds import refit
from miner.rules.vote import boost
from miner.rules.wording import conditions_of
from miner.ruleset import Rule, RuleSet, Shares
from miner.sampling import draw_sample
from miner.table import DecisionTable
from miner.tune import P

_LIMITED_ROWS = 1_000_000
_SIGNIFICANT = 0.01


def generate_rules(table: DecisionTable, coded: Coded, reducts: ReductSearch, options: MineOptions) -> RuleSet:
    decision, majority = table.decision, int(table.class_rows.argmax())
    model = RuleSet(decision.name, decision.type, decision.classes, tuple(table.class_rows.tolist()), (), majority)
    used = reducts.superreduct if P.red else list(dict.fromkeys([*reducts.best.attributes, *range(len(coded.bins))]))
    if not used:
        return replace(model, default_shares=_shares(table.class_rows, majority))

    sample, bins, codes = coded.sample, [coded.bins[a] for a in used], coded.codes[used]
    accuracy = 0.0 if options.beta is None else 1 - options.beta
    if options.beta is not None and sample.n_rows < table.n_rows:
        # A rule at the very limit on a sample would miss it on the table half of the time.
        sample = draw_sample(table, options.seed, _LIMITED_ROWS)
        codes = np.array([b.codes(sample.values[a]) for a, b in zip(used, bins, strict=True)])
    space = build_space(bins, codes, sample.labels, sample.class_weights)
    reduct = tuple(range(len(reducts.best.attributes)))
    search = Search(space, reduct, options, accuracy, np.random.default_rng(options.seed))
    n_values = {b.attribute.name: max(b.size - 2, 1) for b in coded.bins}

    def counted(rules: Sequence[Rule]) -> list[Rule]:
        return count_rules(table, rules, n_values)

    def holds(rule: Rule) -> bool:
        wrong, rows = np.array(rule.strength - rule.support), np.array(rule.strength)
        is_accurate = options.beta is None or bool(admissible(wrong, rows, options.beta))
        return rule.support > 0 and rule.strength >= options.min_strength and is_accurate

    if options.preset == "accurate":
        rounds = int(min(P.rounds * space.n_classes**P.kp * (sample.n_rows / 1000) ** P.np, 6000))
        vote = boost(search, rounds, P.eta, limited=True)
        base = np.rint((vote.base - vote.base.min()) * POINTS).astype(int)
        drafts = zip(vote.rules, vote.weights, strict=True)
        rules = counted([Rule(conditions_of(space, d.mask, {}), d.label, weight=round(w * POINTS)) for d, w in drafts])
        model = replace(model, predictor="vote", base_weights=tuple(base.tolist()), default=int(base.argmax()))
    else:
        listed = short_list(search)
        starts = space.offsets[:-1].astype(np.uint16)
        weights = sample.class_weights[sample.labels]
        rows = Space(space.bins, space.n_classes, np.ascontiguousarray((codes + starts[:, None]).T), sample.labels, weights / weights.max(), sample.labels, weights)
        moves = refit(listed, rows, [sample.values[a] for a in used], P.least if listed.space is not space else P.least2) if P.refit else [{}] * len(listed.rules)
        left, shares = space.everything, []
        for draft in [*listed.rules, None]:
            cover = left if draft is None else space.cover(draft.mask) & left
            entries = np.flatnonzero(unpack(cover, len(space.codes)))
            class_rows = np.bincount(space.labels[entries], space.weights[entries], space.n_classes)
            shares.append(_shares(class_rows, listed.default if draft is None else draft.label))
            left = left & ~cover
        rules = counted([Rule(conditions_of(space, d.mask, moved), d.label, shares=s) for d, moved, s in zip(listed.rules, moves, shares, strict=False)])
        for rank, (rule, draft) in enumerate(zip(rules, listed.rules, strict=True)):
            if not holds(rule):
                [rules[rank]] = counted([replace(rule, conditions=conditions_of(space, draft.mask, {}))])
        model = replace(model, default=listed.default, default_shares=shares[-1])
    rules = [rule for rule in rules if holds(rule)]

    tiny = table.n_rows < TINY_TABLE
    price = 0.1 if tiny else math.log(space.offsets[-1])
    undescribed = sorted(set(range(space.n_classes)) - {rule.label for rule in rules})
    drafts = [draft for label in undescribed for draft in describe(search, label, price)]
    describing = counted([Rule(conditions_of(space, d.mask, {}), d.label, decides=False) for d in drafts])
    rules += [rule for rule in describing if holds(rule) and (tiny or rule.p_value < _SIGNIFICANT)]
    return replace(model, rules=tuple(rules[: options.max_rules]))


def _shares(class_rows: Array, label: int) -> Shares:
    """Class shares that leave room for the unseen, and in which the decided class comes first."""
    counts = class_rows.astype(np.float64)
    counts[label] = max(counts[label], np.delete(counts, label).max() + 0.5)
    counts /= counts.sum() + 1
    return tuple((int(c), round(float(counts[c]), 9)) for c in np.flatnonzero(counts))
