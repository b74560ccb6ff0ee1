"""The sums behind segments and scorecards, against their definitions taken entry by entry."""

import numpy as np
import polars as pl
import pytest
from sklearn.isotonic import isotonic_regression
from sklearn.metrics import average_precision_score, roc_auc_score

from miner import MineOptions
from miner.figures.ranking import Ranked
from miner.pipeline import code_table
from miner.rules.bitsets import pack, unpack
from miner.rules.likelihood import Sums
from miner.rules.scorecard import Scorecard, Terms
from miner.rules.search import Draft
from miner.rules.segments import Segments
from miner.rules.space import build_spaces
from miner.tables.sampling import shuffled
from miner.tables.table import read_table
from miner.tuning import SCORECARD_RIDGE

N = 300
pytestmark = pytest.mark.parametrize("seed", range(5))


@pytest.fixture
def rng(seed):
    return np.random.default_rng(seed)


@pytest.fixture
def segments(rng):
    options = MineOptions(target="y")
    table = read_table(pl.DataFrame({"x": rng.random(N), "y": rng.random(N) < 0.3}), options)
    coded, weights = code_table(table, shuffled(table, 0), options), rng.uniform(0.5, 3, N)
    sums = Sums(weights, weights * rng.beta(1, 3, N))
    return Segments(build_spaces(coded.bins, coded.sample)[0], sums, 0.0, [rule(rng) for _ in range(4)])


def rule(rng):
    return Draft(None, 1, pack(rng.random(N) < 0.3), 1)


def fitted(rules, sums):
    """Each entry's segment, and its likeliest rate if rates may only fall."""
    places = np.array([*(unpack(each.cover, N) for each in rules), np.ones(N, bool)]).argmax(axis=0)
    weights, totals = (np.bincount(places, each) for each in sums)
    return places, isotonic_regression(totals / weights, sample_weight=weights, increasing=False)[places]


def likelihoods(sums, rates):
    return sums.totals * np.log(rates) + (sums.weights - sums.totals) * np.log(1 - rates)


def test_segments_get_the_likeliest_falling_rates(segments):
    places, rates = fitted(segments.rules, segments.sums)
    assert segments.of_entry.tolist() == places.tolist()
    assert segments.means[places] == pytest.approx(rates)
    assert segments.worth == pytest.approx(likelihoods(segments.sums, rates).sum())


def test_a_further_segment_is_offered_at_its_best_rank(segments, rng):
    new, rules = rule(rng), segments.rules
    worths = [
        likelihoods(segments.sums, fitted([*rules[:k], new, *rules[k:]], segments.sums)[1]).sum() for k in range(5)
    ]
    offer = segments.offer(new)
    assert [offer.worth, worths[offer.aim.rank], segments.added(offer).worth] == pytest.approx([max(worths)] * 3)


def test_the_gains_of_an_aim_are_changes_in_likelihood(segments, rng):
    aim = segments.offer(rule(rng)).aim._replace(rank=2)
    gains, _ = segments.gains(aim)
    signed = gains.weights * (unpack(gains.groups[0], N).astype(int) - unpack(gains.groups[1], N))
    change = likelihoods(segments.sums, aim.mean) - likelihoods(segments.sums, aim.means[segments.of_entry])
    assert signed == pytest.approx(change * (segments.of_entry >= 2))


def test_a_segment_under_the_least_weight_shares_its_neighbours_rate(segments):
    top = Draft(None, 1, pack(np.arange(N) == segments.sums.means.argmax()), 1)
    means = Segments(segments.space, segments.sums, 10.0, [top, *segments.rules]).means
    assert means[0] == means[1] < segments.sums.means.max()


def test_a_scorecard_is_the_ridge_fit_of_its_rules(rng):
    rules, precisions = [rule(rng) for _ in range(4)], rng.uniform(0.1, 1, N)
    design = np.column_stack([np.ones(N), *(unpack(each.cover, N) for each in rules)])
    links, roots = design @ [-2, 1, 0.5, 2, 0.7] + rng.normal(0, 0.3, N), np.sqrt(precisions)
    penalty = np.sqrt(SCORECARD_RIDGE) * np.eye(5)[1:]
    weights = np.linalg.lstsq(np.vstack([design * roots[:, None], penalty]), np.r_[links * roots, np.zeros(4)])[0]
    shorter = Scorecard(links, precisions, precisions, Terms(0), rules[:3])
    offer = shorter.offer(rules[3])
    assert [*offer.aim.weights, offer.aim.weight] == pytest.approx(weights) == shorter.added(offer).weights
    assert offer.worth == pytest.approx(shorter.added(offer).worth)


def test_ranking_scores_agree_with_scikit_learn(rng):
    scores, weights = rng.integers(0, 6, N) / 5, rng.uniform(0.5, 3, N)
    is_own = rng.random(N) < 0.1 + scores / 2
    ranked = Ranked.of(is_own, scores, weights)
    assert ranked.auc() == pytest.approx(roc_auc_score(is_own, scores, sample_weight=weights))
    assert ranked.average_precision() == pytest.approx(average_precision_score(is_own, scores, sample_weight=weights))
    top = scores == 1
    assert ranked.gains()[0] == pytest.approx(
        0.05 * weights.sum() * np.average(is_own[top], weights=weights[top]) / (weights @ is_own)
    )
