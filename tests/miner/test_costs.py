"""Least-cost approximation sets, mining under costs, and the scores of `evaluate`."""

from itertools import product
from statistics import fmean

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import miner
from benchmarks import costs as benchmark
from benchmarks.tables import from_folder
from miner.figures.ranking import auc
from miner.fitting import fit
from miner.model.rules import ABSTAIN
from miner.options import MineOptions
from miner.rules.costs import Costs
from miner.tables.table import read_table

SIX = pl.DataFrame(
    {"a": list("xxxyyy"), "b": list("xxyxxx"), "c": list("xxxxyy"), "mu": [0.9, 0.7, 0.2, 0.6, 0.1, 0.1]}
)


def levels(frame=SIX, **options):
    return miner.find_costs(frame, membership="mu", attribute=frame.columns[:-1], **options).levels


def test_the_worked_chain():
    equal = levels()
    assert equal["attributes"].to_list() == [[], ["a"], ["a", "b"], ["a", "b", "c"]]
    assert equal["n_blocks"].to_list() == [1, 2, 3, 4]
    assert equal["cost"].to_list() == [2.6, 2.0, 1.4, 1.2]
    assert equal["boundary_i_cost"].to_list() == [0, 1.2, 0.4, 0.8]
    assert levels(exclusion_cost=3)["cost"].to_list() == [3.4, 3.4, 3.2, 2.0]


def test_blocks_and_rows_of_the_last_level():
    result = miner.find_costs(SIX, membership="mu", accept=0.8, reject=0.1)
    assert result.threshold == 0.5
    assert result.blocks.select("n_rows", "membership", "lower", "upper", "region", "cost").rows() == [
        (2, 0.8, 0.7, 0.9, "positive", 0.4),
        (1, 0.2, 0.2, 0.2, "boundary_ii", 0.2),
        (1, 0.6, 0.6, 0.6, "boundary_i", 0.4),
        (2, 0.1, 0.1, 0.1, "negative", 0.2),
    ]
    assert result.regions()["included"].to_list() == [True, True, False, True, False, False]


def test_yaos_thresholds():
    result = miner.find_costs(SIX, membership="mu", losses=(0, 2, 6, 8, 1, 0))
    assert (result.accept, result.reject, result.threshold) == (7 / 9, 1 / 5, 8 / 14)
    # Accepting rows 1 and 2, deferring row 4 and rejecting the rest.
    assert result.levels["three_way_cost"][-1] == pytest.approx(8 * 0.4 + (2 * 0.6 + 0.4) + 6 * 0.4)
    never = miner.find_costs(SIX, membership="mu", defer=0.6)
    assert never.accept == never.reject == 0.5 and never.levels["three_way_cost"][-1] == never.cost
    assert set(never.blocks["region"]) == {"positive", "negative"} and "never pays" in never.notices[-1]


def test_a_block_exactly_at_the_threshold_is_included():
    frame = pl.DataFrame({"a": ["x"] * 3 + ["y"], "mu": [0.1, 0.1, 0.7, 0]})
    for dtype in (pl.Float64, pl.Float32):
        result = miner.find_costs(frame.cast({"mu": dtype}), membership="mu", inclusion_cost=0.3, exclusion_cost=0.7)
        assert result.blocks["included"].to_list() == [True, False]


@pytest.mark.parametrize("seed", range(20))
def test_theorems(seed):
    rng = np.random.default_rng(seed)
    a, mu, price = rng.integers(4, size=40), rng.random(40).round(seed % 3), int(rng.integers(1, 4))
    frame = pl.DataFrame({"a": a, "b": rng.integers(2, size=40), "mu": mu})
    chain = levels(frame, exclusion_cost=price)
    assert (np.diff(chain["cost"]) <= 1e-9).all()
    assert chain["cost"].to_numpy() == pytest.approx(chain["boundary_i_cost"] + chain["boundary_ii_cost"])
    unions = (np.array(chosen)[a] for chosen in product([False, True], repeat=4))
    assert chain["cost"][1] == pytest.approx(min((1 - mu)[u].sum() + price * mu[~u].sum() for u in unions))
    regions = miner.find_costs(frame, membership="mu", attribute="a", exclusion_cost=price).regions()["region"]
    for region, sign in (("boundary_i", -1), ("boundary_ii", 1)):
        if (split := frame["b"] * (regions == region)).sum():
            before, after = levels(frame.with_columns(b=split), exclusion_cost=price)["boundary_i_cost"][1:]
            assert sign * (after - before) >= -1e-9


def test_a_class_or_a_condition_is_a_crisp_set_and_the_chain_starts_with_what_helps_most():
    frame = SIX.drop("mu").with_columns(d=pl.Series(["no"] * 4 + ["yes"] * 2))
    by_class = miner.find_costs(frame, target="d", decision="yes", exclusion_cost=5)
    assert by_class.levels.select("attributes", "cost").rows() == [([], 4), (["c"], 0), (["c", "a", "b"], 0)]
    assert miner.find_costs(frame.reverse(), condition="d = 'yes'", exclusion_cost=5).levels.equals(by_class.levels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"membership": None}, "Name one set"),
        ({"membership": "mu * 2"}, "runs from 0.2 to 1.8"),
        ({"membership": "nullif(mu, 0.1)"}, "missing in 2 of the rows"),
        ({"membership": "a"}, "must give numbers"),
        ({"inclusion_cost": 0}, "--inclusion-cost must be a positive number"),
        ({"accept": 0.4}, "membership of 0.5"),
        ({"defer": 0.1, "accept": 0.9}, "--defer sets --accept"),
        ({"losses": "1,2"}, "six numbers"),
        ({"losses": "0,7,6,8,1,0"}, "PP <= BP < NP"),
        ({"beta": 0.1}, "no --beta"),
    ],
)
def test_bad_sets_and_prices_are_refused(options, message):
    with pytest.raises(miner.InputError, match=message):
        miner.find_costs(SIX, **{"membership": "mu"} | options)


def graded(n=12_000):
    """The chance of yes rises in steps with x."""
    rng = np.random.default_rng(0)
    x = rng.integers(5, size=n)
    labels = np.where(rng.random(n) < np.array([0.01, 0.02, 0.25, 0.7, 0.98])[x], "yes", "no")
    return pl.DataFrame({"x": x, "junk": rng.random(n), "y": labels})


@pytest.mark.parametrize("how", [{}, {"preset": "accurate"}, {"method": "boxes"}])
@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ({"cost": {"yes": 8}}, ["no", "no", "yes", "yes", "yes"]),
        ({"cost": {"no": 8}}, ["no", "no", "no", "no", "yes"]),
        ({"defer": 0.1}, ["no", "no", None, None, "yes"]),
        ({"defer": 0.5, "cost": {"yes": 6}}, ["no", "no", None, "yes", "yes"]),
    ],
)
def test_each_region_gets_its_cheapest_decision(how, costs, expected):
    options = MineOptions(target="y", **how, **costs)
    model, probe = fit(read_table(graded(), options), options), pl.DataFrame({"x": range(5), "junk": 0.5})
    assert model.predict(probe)["prediction"].to_list() == expected
    assert duckdb.sql(f"SELECT {model.prediction_sql()} FROM probe").pl().to_series().to_list() == expected


def test_three_classes_defer_where_they_mix():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=3000)
    frame = pl.DataFrame({"x": x, "y": np.where(x < 3, x, rng.integers(3, size=3000))})
    result = miner.mine(frame, target="y", defer=0.3, cost={2: 3})
    assert result.predict(pl.DataFrame({"x": range(4)}))["prediction"].to_list() == [0, 1, 2, None]


def test_a_table_without_doubtful_rows_gets_the_ordinary_list():
    frame = graded(2000).filter(pl.col("x").is_in([0, 4]))
    assert miner.mine(frame, target="y", defer=0.3).model == miner.mine(frame, target="y").model


def test_deferring_that_never_pays_changes_nothing():
    frame = graded(500)
    result = miner.mine(frame, target="y", defer=0.5)
    assert result.model == miner.mine(frame, target="y", preset="short").model
    assert any("only with --defer below 0.5" in notice for notice in result.notices)
    costs = Costs(np.array([1.0, 4.0]), 0.4)
    assert costs.break_even == 0.8
    assert [costs.decide(np.array([10 - n, n])) for n in (1, 2, 5, 6)] == [0, ABSTAIN, ABSTAIN, 1]


def test_balance_finds_a_rare_class_that_wins_nowhere():
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    frame = pl.DataFrame({"x": x, "junk": rng.random(4000), "y": rng.random(4000) < np.where(x > 0.8, 0.15, 0.005)})
    plain, balanced = (miner.evaluate(frame, target="y", balance=balance) for balance in (False, True))
    assert plain.balanced_accuracy < 0.52 and balanced.balanced_accuracy > 0.8
    assert balanced.cost < 0.5 * balanced.baseline_cost
    classifier = miner.RuleClassifier(cost={True: 30}).fit(frame.drop("y"), frame["y"])
    assert classifier.predict(pl.DataFrame({"x": [0.1, 0.9], "junk": 0.5})).tolist() == [False, True]


def test_scores_count_abstentions_apart():
    frame = graded(2000)
    scores = miner.evaluate(frame, target="y", cost={"yes": 2}, defer=0.2)
    (no, false_alarms), (misses, yes) = scores.confusion
    actual = [(frame["y"] == label).sum() for label in scores.classes]
    assert (np.sum(scores.confusion, axis=1) + scores.abstentions).tolist() == actual
    assert (scores.right, scores.wrong) == (no + yes, misses + false_alarms)
    assert 700 < scores.abstained == sum(scores.abstentions) < 900
    assert (scores.accuracy, scores.decided_accuracy) == (scores.right / 2000, scores.right / (2000 - scores.abstained))
    assert scores.balanced_accuracy == pytest.approx((no / actual[0] + yes / actual[1]) / 2)
    assert scores.cost == pytest.approx((false_alarms + 2 * misses + 0.2 * scores.abstained) / 2000)
    assert scores.baseline_cost == pytest.approx(0.2) and scores.auc > 0.85


def test_auc_is_scikit_learns():
    rng = np.random.default_rng(0)
    labels, probabilities = rng.integers(3, size=200), rng.dirichlet(np.ones(3), 8)[rng.integers(8, size=200)]
    assert auc(labels, probabilities) == pytest.approx(roc_auc_score(labels, probabilities, multi_class="ovr"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": {"yse": 2}}, "nearest is 'yes'"),
        ({"cost": {"yes": "much"}}, "positive number"),
        ({"cost": {"yes": float("nan")}}, "positive number"),
        ({"cost": 20}, "classes with their costs"),
        ({"defer": -1}, "positive number"),
        ({"cost": {"yes": 2}, "balance": True}, "Give one of them"),
        ({"leave_one_out": True}, "limit is 2,000"),
    ],
)
def test_bad_costs_and_folds_are_refused(options, message):
    with pytest.raises(miner.InputError, match=message):
        miner.evaluate(graded(2500), target="y", **options)


@pytest.mark.parametrize(("name", "seeds"), [("abalone19", 10), ("bank_marketing", 1)])
def test_costs_beat_the_default_and_both_constants_on_real_tables(data_dir, name, seeds):
    frame = from_folder(data_dir, name)
    found = [benchmark.mean_costs(frame, *benchmark.TABLES[name], seed) for seed in range(seeds)]
    with_costs, *others = map(fmean, zip(*found, strict=True))
    assert with_costs < 0.9 * min(others)


def test_the_chain_of_a_wide_table_starts_with_its_telling_columns():
    codes = np.random.default_rng(0).integers(0, 2, (150, 300))
    frame = pl.DataFrame({f"a{i}": column for i, column in enumerate(codes)} | {"d": codes[120] & codes[140]})
    levels = miner.find_costs(frame, target="d", decision=1).levels
    assert (sorted(levels["attributes"][2]), levels["cost"][2]) == (["a120", "a140"], 0)


def test_rules_that_only_dodge_a_few_dear_rows_are_dropped():
    """No row is worth clearing, as each is positive at least one time in ten."""
    kept = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.random((6, 700))
        frame = pl.DataFrame(x.T).with_columns(d=rng.random(700) < 0.1 + 0.6 * x[0] * x[1])
        options = MineOptions(target="d", cost={True: 20}, preset="short")
        kept += len(fit(read_table(frame, options), options).deciding)
    assert kept == 0
