"""The default rule set: what a comparison must buy, and in what order the list is improved."""

import math
from dataclasses import dataclass, replace

from miner.kernels import Array, each
from miner.reducts.search import TINY_TABLE
from miner.rules.search import Search
from miner.rules.selection import RuleList
from miner.rules.smoothing import smooth
from miner.rules.space import Space
from miner.rules.thresholds import refit

# Beyond these, a table's own labels are steady enough, or the vote too slow.
_SMOOTHED_ROWS, _SMOOTHED_CLASSES = 8000, 50
_BREVITY = 0.048
_START_ENTRIES = 4000
_LONG_LIST = 50


@dataclass(frozen=True)
class _Tariff:
    """The price of a comparison, in errors. `doubt` is the errors that smoothing has taken out of the labels."""

    n_rows: float
    baseline_errors: float
    doubt: float | None = None

    def opening(self) -> float:
        """A low price for the first cover, as it is easier to drop rules than to find them."""
        if self.n_rows < TINY_TABLE:
            return 0.01
        return max(0.3 if self.doubt is None else 0.1, min(5e-5 * self.n_rows, 0.002 * self.baseline_errors))

    def least_accuracy(self) -> float:
        """What a rule must reach on its own: a majority, and more where the vote shows that the classes are clear."""
        return max(0.501, 0.0 if self.doubt is None else 0.75 * (1 - self.doubt / self.n_rows))

    def errors(self, rules: RuleList) -> float:
        return rules.errors() + (self.doubt or 0)

    def price(self, rules: RuleList) -> float:
        """What chance could buy, or more for the sake of brevity.

        Brevity asks more where many errors remain anyway, and less of a list that is long already. It never asks more
        than a hundredth of what there is to explain, so that a rare class keeps its rules.
        """
        if self.n_rows < TINY_TABLE:
            return self.opening()
        errors = self.errors(rules)
        chance = max(0.4, 0.1 * math.sqrt(errors / (rules.space.n_classes - 1))) if self.doubt is None else 0.08
        brevity = _BREVITY * math.sqrt(errors) * self.n_rows**0.35 / (rules.cost() + 5) ** 0.75
        return max(chance, min(brevity, 0.01 * self.baseline_errors))


def short_list(search: Search, by_row: Space, values: Array) -> RuleList:
    """A few rules for the granules of `search.space`, as a list over the sampled rows, whose raw `values` are given."""
    space, has_beta = search.space, search.options.beta is not None
    tariff = _Tariff(space.weights.sum(), RuleList(search, 0).errors())
    # A beta is a limit on the real labels, which a smoothed search would not steer by.
    smoothed = TINY_TABLE <= tariff.n_rows <= _SMOOTHED_ROWS and space.n_classes <= _SMOOTHED_CLASSES and not has_beta
    if smoothed:
        search = replace(search, space=smooth(search), prior=0.5)
        tariff = replace(tariff, doubt=(tariff.n_rows - search.space.weights.sum()) / 2)
    rules = _select(search if has_beta else replace(search, accuracy=tariff.least_accuracy()), tariff)
    accuracy = 1 - tariff.errors(rules) / tariff.n_rows
    if accuracy < 0.55 and space.n_classes > 2 and not has_beta:
        # So many classes overlap that few rules can be right more often than not.
        rules = _select(replace(search, accuracy=max(accuracy / 2, 1 / space.n_classes)), tariff)

    # A smoothed list has paid its price already. Each of its rules must only do some good on real rows.
    final = RuleList(replace(rules.search, space=by_row), 0.0 if smoothed else rules.price)
    final.adopt(rules)
    refit(final, values)
    final.revise(0)
    if len(final.rules) < len(rules.rules):
        # The rows of a dropped patch now bear on the thresholds of the others.
        refit(final, values)
        final.revise(0)
    return final


def _select(search: Search, tariff: _Tariff) -> RuleList:
    rules = _best_start(search, tariff)
    for _ in range(1 if tariff.doubt is None else 2):
        _improve(rules, tariff)
    rules.price = tariff.price(rules)
    rules.revise(1)
    rules.revise(0)
    rules.shorten(search.options.max_rules or len(rules.rules))
    return rules


def _best_start(search: Search, tariff: _Tariff) -> RuleList:
    """Local search seldom changes the default class, so each likely one is tried on a part of the entries."""
    space, rules = search.space, RuleList(search, tariff.opening())
    if search.default is None and tariff.baseline_errors >= tariff.n_rows * 2 / 3:
        _cover_all(rules, None)
        rules.price = tariff.price(rules)
        rules.revise(1)
        return rules
    likely = [None, search.majority, *([1 - search.majority] if space.n_classes == 2 else [])]
    defaults = likely if search.default is None else [search.default]
    thin = space.thinned(_START_ENTRIES)
    opening = rules.price * math.sqrt(len(space.codes) / len(thin.codes))

    def start(task: tuple[int | None, Search]) -> RuleList:
        trial = RuleList(task[1], opening)
        _cover_all(trial, task[0])
        _improve(trial, tariff)
        return trial

    searches = [replace(search, space=thin, rng=rng) for rng in search.rng.spawn(len(defaults))]
    trials = each(start, zip(defaults, searches, strict=True), space.codes.size)
    price = sum(map(tariff.price, trials)) / len(trials)
    rules.adopt(min(trials, key=lambda trial: trial.errors() + price * trial.cost()))
    if thin is not space:
        rules.price = tariff.price(rules)
        rules.enforce_limits()
        rules.revise(1)
    return rules


def _cover_all(rules: RuleList, default: int | None) -> None:
    """Cover the classes other than `default`, or cover them all and then see which needs no rules."""
    if default is None:
        rules.cover(strict=True, defaultless=True)
        rules.choose_default(3)
    else:
        rules.default = default
        rules.cover(strict=True)


def _improve(rules: RuleList, tariff: _Tariff) -> None:
    rules.price = tariff.price(rules)
    rules.cover()
    rules.cover(first=True)
    rules.reorder()
    if len(rules.rules) < _LONG_LIST:
        rules.revise(3)
        rules.merge()
    else:
        rules.revise(1)
    rules.choose_default(1)
