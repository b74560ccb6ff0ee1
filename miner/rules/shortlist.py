"""The default rule set: what a comparison must buy, and in what order the list is improved."""

import math
from dataclasses import dataclass, replace

from miner.kernels import each
from miner.reducts import TINY_TABLE
from miner.rules.search import Search
from miner.rules.selection import RuleList
from miner.rules.smoothing import smooth
from miner.tune import P


@dataclass(frozen=True)
class _Tariff:
    """The price of a comparison, in errors. `doubt` is the errors that smoothing has taken out of the labels."""

    n_rows: float
    baseline_errors: float
    doubt: float = 0.0

    def first(self) -> float:
        return 0.01 if self.n_rows < TINY_TABLE else max(P.first * (0.3 if self.doubt else 1), min(P.firstn * self.n_rows, 0.002 * self.baseline_errors))

    def price(self, rules: RuleList) -> float:
        if self.n_rows < TINY_TABLE:
            return 0.01
        errors = rules.errors() + self.doubt
        chance = P.s0 if self.doubt else max(P.l0, P.l1 * math.sqrt(errors))
        brevity = P.kappa * math.sqrt(self.n_rows * errors) / 25 * ((rules.cost() + P.c0) / 25) ** -P.kc * (self.n_rows / 1000) ** -P.kn
        return max(chance, min(brevity, P.capb * self.baseline_errors))


def short_list(search: Search) -> RuleList:
    """A few rules for the granules of `search.space`."""
    space = search.space
    n_rows = space.weights.sum()
    tariff = _Tariff(n_rows, RuleList(search, 0).errors())
    if search.options.beta is not None:
        return _select(search, tariff)
    if not (TINY_TABLE <= n_rows <= P.tmax and space.n_classes <= 50):
        return _select_true(search, tariff)
    smoothed = smooth(search)
    doubtful = replace(tariff, doubt=(n_rows - smoothed.weights.sum()) / 2 + 1e-9)
    listed = _select_true(replace(search, space=smoothed, prior=P.unit), doubtful)
    real = RuleList(replace(search, accuracy=listed.search.accuracy), P.realprice)
    real.adopt(listed)
    real.revise(0)
    return real


def _select_true(search: Search, tariff: _Tariff) -> RuleList:
    """A list whose every rule is right more often than not, unless so many classes overlap that few can be."""
    rules = _select(replace(search, accuracy=max(0.501, P.fl * (1 - tariff.doubt / tariff.n_rows) * bool(tariff.doubt))), tariff)
    accuracy = 1 - (rules.errors() + tariff.doubt) / tariff.n_rows
    if accuracy >= 0.55 or search.space.n_classes == 2:
        return rules
    return _select(replace(search, accuracy=max(accuracy / 2, 1 / search.space.n_classes)), tariff)


def _select(search: Search, tariff: _Tariff) -> RuleList:
    space = search.space
    rules = RuleList(search, tariff.first())
    share = 1 - tariff.baseline_errors / tariff.n_rows
    defaults: list[int | None] = [None, *[rules.majority] * int(share > 1 / 3), *[1 - rules.majority] * (space.n_classes == 2)]
    if len(defaults) > 1:
        thin = space.thinned(P.thin)
        scale = math.sqrt(len(space.codes) / len(thin.codes)) ** P.thinp
        searches = [replace(search, space=thin, rng=rng) for rng in search.rng.spawn(len(defaults))]
        starts = each(lambda i: _start(RuleList(searches[i], rules.price * scale), defaults[i], tariff, P.pre), range(len(defaults)), space.codes.size)
        price = sum(map(tariff.price, starts)) / len(starts)
        best = min(starts, key=lambda start: start.errors() + price * start.cost())
        rules.adopt(best)
        if thin is not space:
            rules.price = tariff.price(rules)
            rules.enforce_limits()
            rules.revise(1)
    else:
        _start(rules, None, tariff, False)
    for _ in range(P.iters):
        _improve(rules, tariff)
    rules.price = tariff.price(rules)
    rules.revise(1)
    rules.revise(0)
    rules.shorten(search.options.max_rules or len(rules.rules))
    return rules


def _start(rules: RuleList, default: int | None, tariff: _Tariff, more: bool) -> RuleList:
    """Cover the classes other than `default`, or cover all and then see which one needs no rules."""
    if default is not None:
        rules.default = default
    rules.cover(strict=True, defaultless=default is None)
    if default is None:
        rules.choose_default(rules.likely_defaults(3))
    if more:
        _improve(rules, tariff)
    else:
        rules.price = tariff.price(rules)
        rules.revise(1)
    return rules


def _improve(rules: RuleList, tariff: _Tariff) -> None:
    rules.price = tariff.price(rules)
    rules.cover()
    rules.cover(first=True)
    rules.reorder()
    rules.revise(P.tries if len(rules.rules) < P.many else 1)
    rules.choose_default(rules.likely_defaults(1))
