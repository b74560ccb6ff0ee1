"""The default rule set: a first-match list that minimises `Errors` + price * length, by local search.

The length is `RuleList.cost`, and the price is set anew between steps by `_Pricing.price`. Each rule must also be
accurate enough on its own. To find a rule in a place, `miner.rules.reduction` grows it purer and then prunes it.

1. On a small table, replace the labels by those of a vote (`miner.rules.smoothing`).
2. For each likely default class, on a part of the entries: at a low price, add the most accurate rule below the others
   while any pays, and then do step 3. Keep the list of least loss. With no major class, just cover all classes.
3. Add rules that pay below the list and above it. Move each to its best rank. Search for each again in its place, and
   drop it if it does not pay. Merge like rules. Try another default. On smoothed labels, do all this twice.
4. Revise each rule at the last price, and drop the weakest down to `max_rules`. If so many classes overlap that the
   list is often wrong, ask less accuracy of a rule and start again from step 2.
5. On the real rows, refit each threshold (`miner.rules.thresholds`), and drop the rules that no longer pay.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from miner import tuning
from miner.kernels import Array, each
from miner.rules.objectives import Errors
from miner.rules.search import Draft, Search
from miner.rules.selection import RuleList
from miner.rules.smoothing import smooth
from miner.rules.space import Space
from miner.rules.thresholds import refit


@dataclass(frozen=True)
class _Pricing:
    """The price of a comparison, in errors. `hidden_errors` are those that smoothing took out of the labels."""

    n_rows: float
    baseline_errors: float
    hidden_errors: float = 0.0
    smoothed: bool = False

    def opening(self) -> float:
        """The price for the first cover."""
        if self.n_rows < tuning.TINY_TABLE:
            return tuning.TINY_PRICE
        by_size = min(tuning.OPENING_PER_ROW * self.n_rows, tuning.OPENING_PER_ERROR * self.baseline_errors)
        return max(tuning.SMOOTHED_OPENING_PRICE if self.smoothed else tuning.OPENING_PRICE, by_size)

    def least_accuracy(self) -> float:
        of_vote = 1 - self.hidden_errors / self.n_rows if self.smoothed else 0.0
        return max(tuning.LEAST_ACCURACY, tuning.SMOOTHED_ACCURACY * of_vote)

    def errors(self, rules: RuleList) -> float:
        return rules.errors() + self.hidden_errors

    def price(self, rules: RuleList) -> float:
        """What chance could buy, or more for the sake of brevity. Both ask more where many errors remain anyway."""
        if self.n_rows < tuning.TINY_TABLE:
            return tuning.TINY_PRICE
        errors, length = self.errors(rules), rules.cost() + tuning.BREVITY_HEAD_START
        chance = max(tuning.LEAST_PRICE, tuning.CHANCE_PRICE * math.sqrt(errors / (rules.space.n_classes - 1)))
        brevity = tuning.BREVITY * math.sqrt(errors) * self.n_rows**tuning.BREVITY_ROWS_POWER
        brevity = min(brevity / length**tuning.BREVITY_LENGTH_POWER, tuning.MOST_PRICE * self.baseline_errors)
        return max(tuning.SMOOTHED_PRICE if self.smoothed else chance, brevity)


def short_list(search: Search, by_row: Space, values: Array) -> RuleList:
    """A few rules for the granules of `search.space`, as a list over the sampled rows, whose raw `values` are given."""
    space, has_beta = search.space, search.options.beta is not None
    pricing = _Pricing(space.weights.sum(), RuleList(search, 0).errors())
    is_small = (
        tuning.TINY_TABLE <= pricing.n_rows <= tuning.SMOOTHED_ROWS and space.n_classes <= tuning.SMOOTHED_CLASSES
    )
    # A beta is a limit on the real labels, which a smoothed search would not steer by.
    if is_small and not has_beta:
        search = replace(search, space=smooth(search), prior=tuning.SMOOTHED_PRIOR)
        pricing = replace(pricing, hidden_errors=(pricing.n_rows - search.space.weights.sum()) / 2, smoothed=True)
    rules = _select(search if has_beta else replace(search, accuracy=pricing.least_accuracy()), pricing)
    accuracy = 1 - pricing.errors(rules) / pricing.n_rows
    if accuracy < tuning.OVERLAP_ACCURACY and space.n_classes > 2 and not has_beta:
        rules = _select(replace(search, accuracy=max(accuracy * tuning.OVERLAP_RELIEF, 1 / space.n_classes)), pricing)

    # A smoothed list has paid its price already. Each of its rules must only do some good on real rows.
    final = RuleList(replace(rules.search, space=by_row), 0.0 if pricing.smoothed else rules.price)
    final.adopt(rules)
    refit(final, values)
    final.revise(0)
    if len(final.rules) < len(rules.rules):
        # The rows of a dropped patch now bear on the thresholds of the others.
        refit(final, values)
        final.revise(0)
    return final


def priced(search: Search, rules: list[Draft], default: int) -> RuleList:
    """Given rules as a list, at the price that a fresh one of their length would end at."""
    listed = RuleList(replace(search, accuracy=search.accuracy or tuning.LEAST_ACCURACY), 0)
    pricing = _Pricing(search.space.weights.sum(), listed.errors())
    listed.rules, listed.default = rules, default
    listed.price = pricing.price(listed)
    return listed


def parted(search: Search) -> float:
    """How cleanly two classes part: the mean share of each that a quick list gets right, less what is luck."""
    space, shares = search.space, search.space.class_weights(search.space.everything)
    thin = space.thinned(tuning.PARTING_ENTRIES, 1 / shares[space.labels])
    price = tuning.PARTING_PRICE * max(1, shares.min() * tuning.PARTING_SHARE)

    def with_default(default: int) -> float:
        rules = RuleList(replace(search, space=thin, rng=np.random.default_rng(default), accuracy=0.5), price)
        _cover_all(rules, default)
        right = Errors.of(thin, default, rules.rules).right
        lucky = tuning.PARTING_PRICE * rules.cost() / shares.sum()
        return float(np.mean(thin.class_weights(right) / thin.class_weights(thin.everything)) - lucky)

    return max(map(with_default, range(2))) if shares.all() else 0.0


def _select(search: Search, pricing: _Pricing) -> RuleList:
    rules = _best_start(search, pricing)
    for _ in range(2 if pricing.smoothed else 1):
        _improve(rules, pricing)
    rules.price = pricing.price(rules)
    rules.revise(1)
    rules.revise(0)
    rules.shorten(search.options.max_rules or len(rules.rules))
    return rules


def _best_start(search: Search, pricing: _Pricing) -> RuleList:
    """Local search seldom changes the default class, so each likely one is tried on a part of the entries."""
    space, rules = search.space, RuleList(search, pricing.opening())
    if search.default is None and pricing.baseline_errors >= pricing.n_rows * tuning.NO_MAJORITY:
        _cover_all(rules, None)
        rules.price = pricing.price(rules)
        rules.revise(1)
        return rules
    likely = [None, search.majority, *([1 - search.majority] if space.n_classes == 2 else [])]
    defaults = likely if search.default is None else [search.default]
    thin = space.thinned(tuning.START_ENTRIES)
    opening = rules.price * math.sqrt(len(space.codes) / len(thin.codes))

    def start(task: tuple[int | None, Search]) -> RuleList:
        trial = RuleList(task[1], opening)
        _cover_all(trial, task[0])
        _improve(trial, pricing)
        return trial

    searches = [replace(search, space=thin, rng=rng) for rng in search.rng.spawn(len(defaults))]
    trials = each(start, zip(defaults, searches, strict=True), space.codes.size)
    price = sum(map(pricing.price, trials)) / len(trials)
    rules.adopt(min(trials, key=lambda trial: trial.errors() + price * trial.cost()))
    if thin is not space:
        rules.price = pricing.price(rules)
        rules.enforce_limits()
        rules.revise(1)
    return rules


def _cover_all(rules: RuleList, default: int | None) -> None:
    """Cover the classes other than `default`, or cover them all and then see which needs no rules."""
    if default is None:
        rules.cover(strict=True, defaultless=True)
        rules.choose_default(tuning.DEFAULT_TRIES)
    else:
        rules.default = default
        rules.cover(strict=True)


def _improve(rules: RuleList, pricing: _Pricing) -> None:
    rules.price = pricing.price(rules)
    rules.cover()
    rules.cover(first=True)
    rules.reorder()
    if len(rules.rules) < tuning.LONG_LIST:
        rules.revise(tuning.TRIES)
        rules.merge()
    else:
        rules.revise(1)
    rules.choose_default(1)
