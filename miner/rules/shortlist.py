"""The default rule set: how much a comparison must buy, and in what order the list is improved."""

import math
from dataclasses import replace

import numpy as np

from miner.reducts import TINY_TABLE
from miner.rules.search import Search
from miner.rules.selection import RuleList
from miner.rules.smoothing import smooth
from miner.tune import P


def short_list(search: Search) -> RuleList:
    space = search.space
    n_rows = space.weights.sum()
    is_small = TINY_TABLE <= n_rows <= P.tmax and space.n_classes <= 50
    if not is_small or search.options.beta is not None:
        return _select(search, n_rows, 0.0)
    smoothed = smooth(search)
    return _select(replace(search, space=smoothed, prior=P.unit), n_rows, (n_rows - smoothed.weights.sum()) / 2)


def _price(rules: RuleList, n_rows: float, doubt: float) -> float:
    if n_rows < TINY_TABLE:
        return 0.01
    errors = rules.errors() + doubt * P.doubt
    chance = max(P.s0, P.s1 * errors**0.5) if doubt else max(P.l0, P.l1 * errors**0.5)
    brevity = P.kappa * n_rows * (errors / n_rows) ** P.ka / (rules.cost() + P.c0) * (n_rows / 1000) ** -P.kn
    return max(chance, brevity)


def _select(search: Search, n_rows: float, doubt: float) -> RuleList:
    space = search.space
    first_price = 0.01 if n_rows < TINY_TABLE else max(P.first * (0.3 if doubt else 1), P.firstn * n_rows)
    lists = []
    for start in P.starts:
        rules = RuleList(replace(search, accuracy=search.accuracy if search.options.beta is not None else P.floor if space.n_classes == 2 else min(P.floor, P.floorm)), first_price)
        if start == 2:
            if space.n_classes > 2: continue
            rules.default = 1 - rules.default
        rules.cover(strict=True, defaultless=start == 0)
        if start == 0:
            rules.choose_default(rules.likely_defaults(3))
        for it in range(P.pre):
            _round(rules, n_rows, doubt)
        lists.append(rules)
    price = np.mean([_price(rules, n_rows, doubt) for rules in lists])
    rules = min(lists, key=lambda rules: rules.errors() + price * rules.cost())
    for _ in range(P.iters):
        _round(rules, n_rows, doubt)
    rules.price = _price(rules, n_rows, doubt)
    rules.revise(1)
    rules.revise(0)
    rules.shorten(search.options.max_rules or math.inf)
    return rules


def _round(rules, n_rows, doubt):
    rules.price = _price(rules, n_rows, doubt)
    price = rules.price
    rules.price *= P.over
    rules.cover()
    rules.cover(first=True)
    rules.reorder()
    rules.price = price
    rules.revise(P.tries)
    rules.choose_default(rules.likely_defaults(1))
