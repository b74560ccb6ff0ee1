"""The rule search on bitsets and histograms, against counting rows one by one."""

import itertools

import numpy as np
import polars as pl
import pytest

from miner import MineOptions
from miner.pipeline import code_table
from miner.rules.bitsets import unpack
from miner.rules.reduction import Stage
from miner.rules.search import Gains, Search
from miner.rules.selection import RuleList
from miner.rules.space import build_spaces
from miner.tables.sampling import shuffled
from miner.tables.table import read_table
from miner.tuning import MEMBER_COST


def make_search(seed, accuracy=0.0, **options):
    rng = np.random.default_rng(seed)
    x, z, colour = rng.integers(0, 6, 300), rng.integers(0, 4, 300), rng.choice(list("abcde"), 300)
    y = np.where(rng.random(300) < 0.8, ((x > 1) & (x < 5) & (colour < "d")) * (1 + (z > 1)), rng.integers(0, 3, 300))
    frame = pl.DataFrame({"x": np.where(rng.random(300) < 0.1, np.nan, x), "z": z, "colour": colour, "y": y})
    chosen = MineOptions(target="y", **options)
    table = read_table(frame, chosen)
    coded = code_table(table, shuffled(table, chosen.seed), chosen)
    return Search(build_spaces(coded.bins, coded.sample)[1], (0, 2), chosen, accuracy, rng)


def covered(space, mask):
    return mask[space.codes].all(axis=1)


def single_changes(space, mask):
    """Every mask that drops one condition, moves one end of it or changes its set, with its change in cost."""
    for a, bins in enumerate(space.bins):
        n, now = bins.size - 1, mask[space.span(a)]
        options = [[True] * (n + 1), [False] * n + [True], [True] * n + [False]]
        if bins.attribute.ordered:
            inside = np.flatnonzero(now[:n]) if now[:n].any() else np.arange(n)
            runs = [(inside[0], last) for last in range(inside[0], n)] + [
                (i, inside[-1]) for i in range(inside[-1] + 1)
            ]
            options += [[first <= t <= last for t in range(n)] + [False] for first, last in runs]
        else:
            options += [[*chosen, False] for chosen in itertools.product([False, True], repeat=n)]
        for option in options:
            changed = mask.copy()
            changed[space.span(a)] = option
            yield changed


def cost(space, mask):
    total = 0
    for a in space.conditioned(mask):
        admitted = mask[space.span(a)]
        if admitted[-1]:
            total += 1
        elif space.ordered[a]:
            total += 1 if admitted[0] or admitted[-2] else 2
        else:
            total += 1 + MEMBER_COST * max((admitted[:-2] != admitted[-2]).sum() - 1, 0)
    return total


@pytest.mark.parametrize("seed", range(15))
def test_no_single_change_improves_a_reduced_rule(seed):
    search, label, price = make_search(seed), seed % 3, 0.5 + seed % 4
    space = search.space
    groups = np.array([space.members[label], space.everything ^ space.members[label]])
    rule = search.improve(search.seed(groups[0], 0.5, label), label, Gains(groups, space.weights), Stage(price))

    def worth(mask):
        return (space.weights * np.where(space.labels == label, 1, -1))[covered(space, mask)].sum() - price * cost(
            space, mask
        )

    assert list(unpack(rule.cover, len(space.codes))) == list(covered(space, rule.mask))
    assert list(space.cover(rule.mask)) == list(rule.cover)
    assert rule.cost == pytest.approx(cost(space, rule.mask))
    assert max(map(worth, single_changes(space, rule.mask))) <= worth(rule.mask) + 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_a_list_counts_its_errors_rightly_and_no_move_adds_loss(seed):
    rules = RuleList(make_search(seed, accuracy=0.5), 0.6)
    space, losses = rules.space, [rules.loss()]
    for move in (rules.cover, lambda: rules.cover(first=True), rules.reorder, lambda: rules.revise(3), rules.merge):
        move()
        predicted = np.full(len(space.codes), rules.default)
        for rule in reversed(rules.rules):
            predicted[covered(space, rule.mask)] = rule.label
            assert rules.search.admits(rule)
        assert rules.errors() == pytest.approx(space.weights[predicted != space.labels].sum())
        losses.append(rules.loss())
    assert all(after <= before + 1e-9 for before, after in itertools.pairwise(losses))
    assert losses[-1] < 0.7 * losses[0]


def test_two_halves_of_a_rule_merge():
    rules = RuleList(make_search(0, accuracy=0.5), 2.0)
    space = rules.space
    rules.cover()
    whole, before = rules.rules[0], rules.loss()
    colours = np.flatnonzero(whole.mask[space.span(2)][:-2]) + space.offsets[2]
    halves = [whole.mask.copy(), whole.mask.copy()]
    for half, kept in zip(halves, (colours[:1], colours[1:]), strict=True):
        half[space.span(2)] = False
        half[kept] = True
    count = len(rules.rules)
    rules.rules[:1] = [whole._replace(mask=half, cover=space.cover(half), cost=cost(space, half)) for half in halves]
    assert rules.loss() > before
    rules.merge()
    assert len(rules.rules) == count and rules.loss() <= before


def test_a_thinned_space_keeps_the_class_weights():
    space = make_search(0).space
    thin = space.thinned(60)
    assert len(thin.codes) <= 60
    assert thin.class_weights(thin.everything) == pytest.approx(space.class_weights(space.everything), abs=6)
