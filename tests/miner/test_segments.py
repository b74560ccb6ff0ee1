"""Segments and scorecards, and the options that go with them."""

from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import miner
from benchmarks import generators
from benchmarks.truth import has_planted_segments
from miner import InputError, MineOptions, RuleClassifier, RuleSet, tuning
from miner.model.importance import importances
from miner.tables.folds import folds_by_column
from miner.tables.table import read_table

PRESETS = ["segments", "scorecard", "short", "accurate"]


def loans(n=6000, seed=0, base=-3.0):
    """A smooth risk that falls with income, rises with debt, and is highest at both ends of age."""
    rng = np.random.default_rng(seed)
    income, debt, age = rng.lognormal(10.5, 0.5, n).round(-2), rng.random(n).round(2), rng.integers(18, 80, n)
    job = rng.choice(["office", "sales", "self", "none"], n, p=[0.5, 0.25, 0.2, 0.05])
    odds = base - 1.2 * (np.log(income) - 10.5) + 2.5 * (debt - 0.5) + ((age - 48) / 25) ** 2 + (job == "none")
    bad = np.where(rng.random(n) < 1 / (1 + np.exp(-odds)), "yes", "no")
    return pl.DataFrame({"income": income, "debt": debt, "age": age, "job": job, "noise": rng.random(n), "bad": bad})


LOANS, LATER = loans(), loans(40_000, 1)
IS_BAD = (LATER["bad"] == "yes").to_numpy()


def fit(frame=LOANS, target="bad", **options):
    return RuleClassifier(**options).fit(frame.drop(target), frame[target]).model_


def notices(frame, **options):
    return " ".join(miner.mine(frame, target="bad", **options).notices)


@pytest.fixture(scope="module")
def mined():
    return miner.mine(LOANS, target="bad")


def test_a_rare_outcome_gets_falling_segments_of_the_positive_class(mined):
    segments = mined.segments
    assert mined.model.predictor == "segments"
    assert mined.rules.select("decides", "decision").unique().rows() == [(True, "yes")]
    assert segments["value"].is_sorted(descending=True) and segments["value"][0] > 8 * segments["value"][-1]
    placed = LOANS.hstack(mined.predict(LOANS)).group_by("rule_id").agg(pl.len(), (pl.col("bad") == "yes").sum())
    assert sorted(placed.rows(), key=str) == sorted(segments.select("rule_id", "rows", "support").rows(), key=str)
    assert segments.select("running_rows", "running_share", "running_recall").row(-1) == (LOANS.height, 1, 1)
    assert RuleSet.from_json(mined.model.to_json()) == mined.model


def test_the_estimate_holds_on_new_rows(mined):
    probability = mined.predict(LATER)["probability"]
    assert mined.estimate.auc == pytest.approx(roc_auc_score(IS_BAD, probability), abs=0.03)
    top = np.argsort(-probability.to_numpy(), kind="stable")[: len(IS_BAD) // 10]
    assert mined.estimate.gains[1] == pytest.approx(IS_BAD[top].sum() / IS_BAD.sum(), abs=0.05)


@pytest.mark.parametrize(("preset", "least"), [("segments", 0.71), ("scorecard", 0.73)])
def test_rates_rank_and_hold_on_new_rows(preset, least):
    rates = fit(preset=preset).predict(LATER)["probability"].to_numpy()
    assert roc_auc_score(IS_BAD, rates) > least
    assert rates.mean() == pytest.approx(IS_BAD.mean(), rel=0.1)
    slope = LogisticRegression(alpha=0).fit(np.log(rates / (1 - rates))[:, None], IS_BAD).coef_[0, 0]
    assert 0.85 < slope < 1.15


def test_a_scorecards_points_add_up_to_its_table():
    model = fit(preset="scorecard")
    rules, table = model.rules_frame(), dict(model.points_frame().select("points", "value").rows())
    assert rules["weight"].min() >= 1 and rules["weight"].is_sorted(descending=True)
    terms = (f"CASE WHEN {sql} THEN {points} ELSE 0 END" for sql, points in rules.select("predicate", "weight").rows())

    totals = duckdb.execute(f"SELECT {' + '.join(terms)} FROM LOANS").fetchall()
    assert [table[total] for (total,) in totals] == model.predict(LOANS)["probability"].to_list()
    assert table[10] / (1 - table[10]) == pytest.approx(2 * table[0] / (1 - table[0]))


@pytest.mark.parametrize("seed", range(2))
def test_planted_segments_are_found_and_no_others(seed):
    model = fit(generators.planted_segments(100_000, seed, columns=10), "class")
    assert has_planted_segments(model)
    assert model.predicts.values == pytest.approx([0.01, 0.3, 0.1, 0.04], rel=0.15)


@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_noise_gives_no_segments(rate):
    assert sum(bool(fit(generators.rare_noise(seed, rate), "class").rules) for seed in range(12)) <= 1


def test_clean_classes_get_a_short_list_unless_rows_are_to_be_flagged():
    clean = generators.planted_rules(4000)
    assert [fit(clean, "class", **given).predictor for given in ({}, {"flag": 0.1})] == ["first_match", "segments"]
    assert {fit(**given).predictor for given in ({"beta": 0.4}, {"defer": 0.2}, {"method": "boxes"})} == {"first_match"}


@pytest.mark.parametrize("preset", ["segments", "scorecard"])
@pytest.mark.parametrize("given", ["3%", 0.1, 0.3])
def test_the_budget_is_kept_and_used(preset, given):
    share, model = 0.03 if given == "3%" else given, fit(preset=preset, flag=given)
    predicted = model.predict(LOANS)
    flagged = predicted["prediction"] == "yes"
    assert (0.9 if preset == "segments" else 0.6) * share <= flagged.mean() <= share
    assert predicted["probability"].filter(flagged).min() >= predicted["probability"].filter(~flagged).max()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("share", "most_rules"), [(0.0525, 2), (0.08, 3)])
def test_a_budget_is_filled_by_a_short_rule_and_only_if_much_is_left(share, most_rules, seed):
    rng, rows = np.random.default_rng(seed), np.arange(8000)
    frame = pl.DataFrame({"x": rows % 100, "y": rows // 100, "b": rows % 7 == 0})
    rates = np.where((frame["x"] >= 90) & (frame["y"] >= 40), 0.4, np.where(frame["b"], 0.15, 0.01))
    model = fit(frame.with_columns(bad=rng.random(8000) < rates), flag=share)
    assert len(model.rules) <= most_rules and max(rule.length for rule in model.rules) <= 2
    assert model.segments_frame()["rows"].min() >= 20


def test_ties_that_leave_a_budget_unused_are_named():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.random(3000) < 0.3}).with_columns(
        bad=pl.lit(pl.Series(rng.random(3000))) < 0.05 + 0.2 * pl.col("x")
    )
    assert "Only 0.0% of rows are flagged, of the 10% allowed. The next riskiest rows are tied" in notices(
        frame, flag=0.1
    )


@pytest.mark.parametrize("preset", ["segments", "scorecard"])
def test_precision_holds_on_new_rows(preset):
    flagged = (fit(preset=preset, min_precision=0.2).predict(LATER)["prediction"] == "yes").to_numpy()
    assert 0.175 < IS_BAD[flagged].mean() < 0.26


@pytest.mark.parametrize("preset", ["segments", "scorecard"])
def test_costs_and_class_weights_move_only_the_cut(preset):
    plain = fit(preset=preset).predict(LOANS)
    for given in ({"cost": {"yes": 9}}, {"class_weight": {"yes": 9}}):
        dear = fit(preset=preset, **given).predict(LOANS)
        assert dear["probability"].equals(plain["probability"])
        assert (dear["prediction"] == "yes").equals(dear["probability"] > 0.1, check_names=False)


@pytest.mark.parametrize("given", [{"cost": {"yes": 9}}, {"class_weight": {"yes": 9}}, {"balance": True}])
@pytest.mark.parametrize("preset", ["short", "accurate"])
def test_costs_bend_no_probability(preset, given):
    predicted = fit(preset=preset, **given).predict(LATER)
    assert (predicted["prediction"] == "yes").mean() > 0.1
    assert predicted["probability"].mean() == pytest.approx(IS_BAD.mean(), rel=0.25)


@pytest.mark.parametrize("preset", PRESETS)
def test_monotone_columns_stay_so(preset):
    frame = loans(4000, base=-1)
    model = fit(frame, preset=preset, monotone={"age": "up", "income": "down"})
    for name, sign, steps in (("age", 1, range(10, 95, 4)), ("income", -1, range(5000, 150_000, 7000))):
        rows = [frame.head(300).with_columns(pl.lit(step).alias(name)) for step in steps]
        changes = sign * np.diff([model.predict(each)["probability"] for each in rows], axis=0)
        assert changes.min() >= -1e-12 and changes.max() > 0.01


def test_the_positive_class_can_be_the_commoner():
    model = fit(positive="no")
    assert {model.classes[rule.label] for rule in model.rules} == {"no"}
    assert model.predict(LATER)["probability"].mean() == pytest.approx(1 - IS_BAD.mean(), abs=0.01)


@pytest.mark.parametrize("is_large", [False, True])
def test_one_class_stands_against_the_rest(is_large, monkeypatch):
    for name in ("WHOLE_ROWS", "POOL_ROWS", "REDUCT_ROWS") if is_large else ():
        monkeypatch.setattr(tuning, name, 3000)
    grades = LOANS.with_columns(bad=pl.when(pl.col("bad") == "yes").then(3).otherwise(1 + (pl.col("noise") < 0.5)))
    model = miner.mine(grades, target="bad", positive=3, flag=0.2).model
    bad = (LOANS["bad"] == "yes").sum()
    assert (model.classes, model.class_rows) == (("not 3", "3"), (LOANS.height - bad, bad))
    assert importances(model).get("noise", 0) < 0.1
    assert miner.measure(RuleSet.from_json(model.to_json()), grades).places == model.places


def test_time_tests_on_the_latest_rows_alone():
    # The labels of the last year owe nothing to the columns, which shuffled folds would hardly notice.
    frame = pl.concat(
        [
            LOANS.with_columns(year=2020 + pl.int_range(pl.len()) % 3),
            loans(1500, 2).with_columns(bad=LOANS["bad"][:1500], year=pl.lit(2023, pl.Int64)),
        ]
    )
    mined = miner.mine(frame, target="bad", time="year")
    assert (mined.estimate.rows, mined.n_rows) == (1500, 7500)
    assert mined.estimate.method.endswith("year = 2023") and mined.estimate.auc < 0.57
    assert "year" not in mined.model.attributes
    assert miner.evaluate(frame, target="bad", time="year").auc == mined.estimate.auc


def test_groups_stay_whole():
    rng = np.random.default_rng(0)
    people = pl.DataFrame({"who": range(120), "x": rng.random(120), "z": rng.random(120), "bad": rng.random(120) < 0.3})
    frame = people[np.repeat(np.arange(120), 20)].with_columns(noise=rng.random(2400))
    assert miner.evaluate(frame, target="bad", group="who").auc < 0.65
    assert miner.evaluate(frame, target="bad", ignore="who").auc > 0.75
    options = MineOptions(target="bad", group="who")
    folds = folds_by_column(read_table(frame, options), options, 5).of_row
    assert np.bincount(folds).tolist() == [480] * 5 and not np.ptp(folds.reshape(120, 20), axis=1).any()


@pytest.mark.parametrize(
    ("kind", "clock"),
    [
        ("a year", lambda rank: 1995 + rank // 2000),
        ("a running number", lambda rank: 500 + rank),
        ("a date", lambda rank: date(2020, 1, 1) + timedelta(rank // 10)),
    ],
)
def test_a_clock_that_rules_lean_on_is_named(kind, clock):
    frame = LOANS.with_columns(when=pl.Series(map(clock, (LOANS["debt"].rank("ordinal") - 1).to_list()))).drop("debt")
    assert f"The rules lean on when ({kind})" in notices(frame) and "--time when" in notices(frame)


def test_a_column_that_gives_away_part_of_the_outcome_is_named(mined):
    fees = pl.when((pl.col("bad") == "yes") & (pl.col("noise") < 0.3)).then(pl.col("debt") * 90 + 5).otherwise(0)
    assert "fees may be a leak" in notices(LOANS.with_columns(fees=fees).drop("noise"))
    assert "leak" not in " ".join(mined.notices) and "lean" not in " ".join(mined.notices)


@pytest.mark.parametrize("preset", ["auto", "scorecard"])
def test_no_rule_rests_on_a_handful_of_rows(preset):
    towns = LOANS.with_columns(
        job=pl.when((pl.col("bad") == "yes").cum_sum().le(5) & (pl.col("bad") == "yes"))
        .then(pl.lit("hamlet"))
        .otherwise("job")
    )
    rules = fit(towns, preset=preset).rules_frame()
    assert rules["strength"].min() >= 20 and not rules["text"].str.contains("hamlet").any()


def test_conditions_read_as_people_write_them():
    rng, n = np.random.default_rng(0), 60_000
    columns = {"partner": rng.integers(0, 2, n), "year": rng.integers(1993, 1998, n), "a2": rng.random(n).round(4)}
    frame = pl.DataFrame(columns | {"month": rng.choice(["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Aug"], n)})
    is_bad = (pl.col("partner") == 0) & (pl.col("year") == 1995)
    is_bad |= (pl.col("a2") <= 0.3) & pl.col("month").is_in(["Apr", "Feb", "Jan"])
    texts = {c.text for rule in fit(frame.with_columns(bad=is_bad)).deciding for c in rule.conditions}
    assert texts == {"partner = 0", "year = 1995", "a2 <= 0.3", "month in {Jan, Feb, Apr}"}


@pytest.mark.parametrize(
    ("end", "planted", "column", "text"),
    [(110, 90, pl.col("x"), "x >= 90"), (2000, 1500, pl.duration(days="x"), "x >= 1500 days")],
)
def test_thresholds_are_as_round_as_the_rows_allow(end, planted, column, text):
    for rng in map(np.random.default_rng, range(6)):
        x = rng.integers(20, end, 2000)
        frame = pl.DataFrame({"x": x, "bad": rng.random(2000) < np.where(x >= planted, 0.25, 0.02)})
        assert text in [rule.premise for rule in fit(frame.with_columns(x=column)).rules]


def test_an_estimate_never_promises_what_the_rules_cannot_keep():
    # All rows together tie in the middle, where any four fifths of them have a majority.
    frame = pl.DataFrame({"x": [0] * 100 + [1] * 202 + [2] * 100, "bad": ["no"] * 201 + ["yes"] * 201})
    mined = miner.mine(frame, target="bad", method="boxes")
    assert not mined.estimate.is_unseen
    assert mined.estimate.accuracy == (mined.predict(frame)["prediction"] == frame["bad"]).sum() / 402


@pytest.mark.parametrize("preset", PRESETS)
def test_importances_follow_the_signal(preset):
    frame = loans(base=-1)
    found = RuleClassifier(preset=preset).fit(frame.drop("bad"), frame["bad"]).feature_importances_
    assert found.sum() == pytest.approx(1) and found[4] < found[:3].min()


def test_random_state_is_the_seed():
    assert fit(random_state=3) == fit(seed=3) != fit(seed=4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"flag": 10}, "--flag must be a share"),
        ({"flag": 0.1, "preset": "short"}, "--flag cuts segments or a scorecard"),
        ({"min_precision": 0.3, "balance": True}, "each say which rows to flag"),
        ({"preset": "segments", "defer": 0.2}, "defers none"),
        ({"positive": "yess"}, "no class 'yess'. The nearest is 'yes'"),
        ({"monotone": {"age": "rising"}}, "must be up or down"),
        ({"monotone": {"job": "up"}}, "column 'job' has none"),
        ({"monotone": {"agee": "up"}}, "agee"),
        ({"target": "job", "preset": "scorecard"}, "job has 4. Name it, as in --positive none"),
        ({"time": "job"}, "--time needs numbers, dates or times"),
        ({"group": "bad"}, "--group names the target"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(InputError, match=message):
        miner.mine(LOANS.head(500), **{"target": "bad"} | given)
