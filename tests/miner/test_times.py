"""Rules for the time to an event."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import miner
from benchmarks.generators import noise_outcomes
from miner import InputError, MineOptions, RuleSet, tuning, work
from miner.contest import FOLD, IS_MINED, contest
from miner.evaluation import evaluate_rules
from miner.targets import survival
from tests.miner.test_numbers import PRESETS, fitted

ASKED = {"target": "months", "event": "left"}


def customers(rows, seed=0, monthly=4):
    """A monthly plan multiplies the hazard, and from three calls it triples. Times are whole, so many are tied."""
    rng = np.random.default_rng(seed)
    plan, calls = rng.choice(["monthly", "yearly"], rows), rng.integers(0, 6, rows)
    hazards = 0.01 * np.where(plan == "monthly", monthly, 1) * np.where(calls >= 3, 3, 1)
    times, ends = np.ceil(rng.exponential(1 / hazards)), rng.integers(1, 60, rows)
    columns = {"plan": plan, "calls": calls, "age": rng.integers(18, 80, rows)}
    return pl.DataFrame(columns | {"months": np.minimum(times, ends), "left": np.where(times <= ends, "yes", "no")})


CUSTOMERS = customers(2000)


def kaplan_meier(rows):
    return stats.ecdf(stats.CensoredData.right_censored(rows["months"], rows["left"] == "no")).sf


@pytest.fixture(scope="module")
def mined():
    return miner.mine(CUSTOMERS, **ASKED)


@pytest.fixture(scope="module")
def models(mined):
    return {"segments": mined.model, "scorecard": fitted(CUSTOMERS, **ASKED, preset="scorecard")}


def test_curves_and_medians_are_those_of_scipy(mined):
    rows = CUSTOMERS.hstack(mined.predict(CUSTOMERS, horizon=12))
    for segment in mined.segments.to_dicts():
        is_own = pl.col("rule_id").eq_missing(segment["rule_id"])
        own, curve = rows.filter(is_own), mined.curves.filter(is_own)
        theirs = kaplan_meier(own)
        assert curve["survival"].to_list() == pytest.approx(theirs.evaluate(curve["time"]), abs=1e-8)
        assert curve["time"].max() == own["months"].max()
        assert own["probability"].unique().item() == pytest.approx(1 - theirs.evaluate(12))
        assert segment["median"] == next(iter(theirs.quantiles[theirs.probabilities <= 0.5]), None)
        assert segment["support"] == (own["left"] == "yes").sum()
    assert mined.segments["median"].has_nulls() and set(mined.model.attributes) == {"plan", "calls"}


def test_hazards_maximise_coxs_partial_likelihood(mined):
    places, (times, left) = mined.model.decide(CUSTOMERS)[1], CUSTOMERS.select("months", "left").to_numpy().T
    at_risk = (times[None, :] >= times[left == "yes", None]) @ np.eye(places.max() + 1)[places]

    def loss(links):
        return np.log(at_risk @ np.exp(links)).sum() - links[places[left == "yes"]].sum()

    links = optimize.minimize(loss, np.zeros(places.max() + 1)).x
    assert mined.model.predicts.predictions == pytest.approx(np.exp(links - links[places].mean()), rel=1e-3)


def test_the_log_rank_test_is_near_that_of_scipy():
    frame = CUSTOMERS.head(300).with_columns(pl.col("months") + np.random.default_rng(0).random(300))
    model = miner.import_rules(frame, **ASKED, rules="IF calls > 4 THEN hazard = ?").model
    table = np.array([np.ones(300), frame["left"] == "yes"])[:, np.argsort(frame["months"])]
    own = table * (frame["calls"] > 4).to_numpy()[np.argsort(frame["months"])]
    sides = (frame.filter(pl.col("calls") > 4), frame.filter(pl.col("calls") <= 4))
    theirs = stats.logrank(*(stats.CensoredData.right_censored(s["months"], s["left"] == "no") for s in sides))
    assert survival.log_rank(own, table) == pytest.approx(theirs.statistic)
    assert model.figures[0].support == own[1].sum()


@pytest.mark.parametrize("preset", PRESETS)
def test_the_concordance_counts_every_pair(models, preset):
    later = customers(120, 1).with_columns(w=np.random.default_rng(0).random(120))
    rows = later.with_columns(hazard=models[preset].numbers(later)).to_dicts()
    pairs = [
        (a["w"] * b["w"], (np.sign(a["hazard"] - b["hazard"]) + 1) / 2)
        for a, b in permutations(rows, 2)
        if a["left"] == "yes" and (a["months"], 0) < (b["months"], b["left"] == "no")
    ]
    weights, rights = np.array(pairs).T
    assert evaluate_rules(models[preset], later, weight="w").concordance == pytest.approx(
        weights @ rights / sum(weights)
    )


def test_ten_points_double_the_hazard(models):
    model = models["scorecard"]
    points = {rule.premise: rule.weight for rule in model.rules}
    assert points == pytest.approx({"plan = monthly": 20, "calls >= 3": 16}, abs=2)
    rows = CUSTOMERS.hstack(model.predict(CUSTOMERS, horizon=12))
    for (chance,), own in rows.group_by("probability"):
        assert chance == pytest.approx(1 - kaplan_meier(own).evaluate(12), abs=0.05)


@pytest.mark.parametrize("preset", PRESETS)
def test_text_and_json_come_back_whole(models, preset):
    model = models[preset]
    assert RuleSet.from_json(model.to_json()) == model
    imported = miner.import_rules(CUSTOMERS, target="months", rules=model.to_text())
    assert imported.predict(CUSTOMERS, 12).equals(model.predict(CUSTOMERS, 12))


def test_any_spelling_of_the_event_is_read(mined):
    for left in (
        pl.col("left") == "yes",
        (pl.col("left") == "yes").cast(pl.Float64),
        pl.col("left").str.to_uppercase(),
    ):
        assert miner.measure(mined.model, CUSTOMERS.with_columns(left)).summaries == mined.model.summaries
    named = CUSTOMERS.with_columns(pl.col("left").replace({"yes": "gone", "no": "active"}))
    assert fitted(named, **ASKED, positive="gone").summaries == mined.model.summaries


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (pl.col("months") - 2, {}, "cannot be negative, but the target 'months' has -1"),
        (pl.col("months").cast(pl.Int32).cast(pl.Date), {}, "a length of time as a number"),
        (pl.col("calls").alias("left"), {}, "needs two values.*has 6"),
        (pl.lit("no").alias("left"), {}, "needs two values.*only 'no'"),
        (pl.col("left").shift(), {}, "missing in some rows"),
        (pl.col("plan").alias("left"), {}, "Say which is the event with --positive"),
        (pl.col("left"), {"event": "lef"}, "nearest is 'left'"),
        (pl.col("left"), {"preset": "short"}, "--preset short needs classes"),
        (pl.col("left"), {"target_bins": 3}, "With --event the target is a time"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, options, cause):
    with pytest.raises(InputError, match=cause):
        miner.mine(CUSTOMERS.with_columns(change), **ASKED | options)


@pytest.mark.parametrize("horizon", [-1, 60, float("nan")])
def test_a_horizon_lies_within_the_times_that_were_mined(mined, horizon):
    with pytest.raises(InputError, match="--horizon must be from 0 to 59"):
        mined.predict(CUSTOMERS, horizon)


def test_noise_gives_no_rule():
    assert not any(fitted(noise_outcomes(seed, "time"), "target", event="event").rules for seed in range(12))


def test_a_weight_counts_as_so_many_rows():
    frame = CUSTOMERS.head(500).with_columns(w=np.arange(500) % 3)
    weighed = fitted(frame, **ASKED, weight="w")
    assert (
        weighed.rules
        and miner.measure(weighed, frame[np.repeat(np.arange(500), frame["w"])]).summaries == weighed.summaries
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_a_monotone_column_never_lowers_the_probability(preset):
    model = fitted(CUSTOMERS.head(600), **ASKED, preset=preset, monotone={"calls": "up", "age": "down"})
    for horizon in (1, 12, 55):
        now, more = (model.predict(CUSTOMERS.with_columns(pl.col("calls") + n), horizon) for n in (0, 1))
        assert (steps := more["probability"] - now["probability"]).min() == 0 < steps.max()


@pytest.mark.parametrize("preset", PRESETS)
def test_rules_stay_as_they_are_while_the_rows_are_alike(models, preset):
    later = fitted(pl.concat([CUSTOMERS, customers(300, 1)]), **ASKED, start_from=models[preset].to_json())
    assert [rule.key for rule in later.rules] == [rule.key for rule in models[preset].rules]


def test_a_rule_that_fails_on_the_added_rows_goes(models):
    frame = pl.concat([CUSTOMERS, customers(700, 1, monthly=1)])
    later = fitted(frame, **ASKED, start_from=models["scorecard"].to_json())
    assert [rule.premise for rule in later.retired] == ["plan = monthly"] and set(later.attributes) == {"calls"}


@pytest.mark.parametrize(("monthly", "is_better"), [(4, False), (0.25, True)])
def test_mining_again_wins_only_where_the_rows_have_changed(models, monthly, is_better):
    frame = customers(800, 1, monthly).with_columns(**{FOLD: np.arange(800) % 2, IS_MINED: True})
    verdict = contest(models["segments"], frame, MineOptions(**ASKED))
    assert (verdict.figure, verdict.is_better) == ("concordance", is_better)


def test_a_large_table_with_many_times_is_counted_whole(monkeypatch):
    for name in ("WHOLE_ROWS", "POOL_ROWS", "TESTED_ROWS", "EVENT_TIMES"):
        monkeypatch.setattr(tuning, name, 1000)
    monkeypatch.setattr(work, "_SHARD_CELLS", 20_000)
    frame = customers(30_000).with_columns(pl.col("months") - np.random.default_rng(0).random(30_000))
    mined = miner.mine(frame, **ASKED)
    rows = frame.hstack(mined.predict(frame, horizon=12))
    assert mined.segments["support"].sum() == (frame["left"] == "yes").sum()
    for (chance,), own in rows.group_by("probability"):
        assert chance == pytest.approx(1 - kaplan_meier(own).evaluate(12), abs=0.003)
    pairs = survival.outranking(
        *rows.select("prediction", "months", pl.col("left") == "yes").to_numpy().T, np.ones(30_000)
    )
    assert evaluate_rules(mined.model, frame).concordance == pytest.approx(pairs[1].sum() / pairs[0].sum(), abs=1e-4)


def test_rows_that_all_go_before_the_others_make_a_segment():
    frame = CUSTOMERS.head(400).with_columns(pl.col("months") + 100 * (pl.col("age") < 50), left=pl.col("calls") > 0)
    assert "age >= 50" in fitted(frame, **ASKED).rules[0].premise
