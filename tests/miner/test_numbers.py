"""Rules for a number."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_absolute_error, r2_score

import miner
from benchmarks.generators import noise_outcomes
from miner import InputError, MineOptions, RuleRegressor, RuleSet, tuning, work
from miner.contest import FOLD, IS_MINED, contest
from miner.evaluation import evaluate_rules
from miner.fitting import fit
from miner.model.matching import matches
from miner.tables.table import read_table

PRESETS = ["segments", "scorecard"]


def flats(rows, seed=0, garden=300):
    """The rent is 500, and 400 more from 80 square metres. A garden adds to it, and the north takes 200 off."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "area": rng.integers(20, 140, rows),
            "garden": rng.random(rows) < 0.3,
            "side": rng.choice(["north", "south", "east"], rows),
            "floor": rng.integers(0, 9, rows),
        }
    )
    rent = 500 + 400 * (pl.col("area") >= 80) + garden * pl.col("garden") - 200 * (pl.col("side") == "north")
    return frame.with_columns(rent=rent + pl.Series(rng.normal(0, 60, rows)).round().cast(pl.Int64))


FLATS = flats(1500)


def fitted(frame, target="rent", **options):
    options = MineOptions(target=target, **options)
    return fit(read_table(frame, options, any_target=True), options)


@pytest.fixture(scope="module")
def mined():
    return miner.mine(FLATS, target="rent")


@pytest.fixture(scope="module")
def models(mined):
    return {"segments": mined.model, "scorecard": fitted(FLATS, preset="scorecard")}


def test_segments_have_the_mean_and_spread_of_their_rows(mined):
    rows = FLATS.hstack(mined.predict(FLATS))
    for segment in mined.segments.to_dicts():
        own = rows.filter(pl.col("rule_id").eq_missing(segment["rule_id"]))
        assert (segment["rows"], segment["mean"], segment["spread"]) == pytest.approx(
            (own.height, own["rent"].mean(), own["rent"].std())
        )
        assert own["prediction"].unique().item() == segment["value"] == pytest.approx(segment["mean"], abs=0.06)
    assert mined.segments["value"].is_sorted(descending=True)
    assert set(mined.columns["attribute"]) == {"area", "garden", "side"} and mined.columns["attribute"][0] == "area"
    assert mined.estimate.r2 == pytest.approx(1 - 60**2 / FLATS["rent"].var(), abs=0.01)


def test_a_scorecard_is_in_the_targets_units(models):
    model = models["scorecard"]
    amounts = {rule.conditions[0].attribute: abs(rule.value) for rule in model.rules}
    assert [rule.length for rule in model.rules] == [1, 1, 1]
    assert amounts == pytest.approx({"area": 400, "garden": 300, "side": 200}, abs=12)
    assert {"garden = true", "side = north"} < {rule.premise for rule in model.rules}
    row = FLATS.row(3, named=True)
    explained = miner.explain(model, row)
    assert explained.prediction == model.default_value + sum(match.value for match in explained.matches)


@pytest.mark.parametrize("preset", PRESETS)
def test_scores_are_those_of_scikit_learn(models, preset):
    later = flats(700, 1).with_columns(w=np.random.default_rng(0).random(700))
    scores, predicted = evaluate_rules(models[preset], later, weight="w"), models[preset].numbers(later)
    expected = [score(later["rent"], predicted, sample_weight=later["w"]) for score in (r2_score, mean_absolute_error)]
    assert [scores.r2, scores.mae] == pytest.approx(expected)


def test_the_intervals_of_scores_are_as_wide_as_scores_vary(models):
    found = [evaluate_rules(models["scorecard"], flats(300, seed)) for seed in range(1, 41)]
    for name in ("r2", "mae"):
        reach = np.mean([each.intervals[f"{name}_high"] - getattr(each, name) for each in found])
        assert reach == pytest.approx(1.96 * np.std([getattr(each, name) for each in found]), rel=0.3)


@pytest.mark.parametrize("preset", PRESETS)
def test_text_and_json_come_back_whole(models, preset):
    model = models[preset]
    assert RuleSet.from_json(model.to_json()) == model
    imported = miner.import_rules(FLATS, target="rent", rules=model.to_text())
    assert imported.predict(FLATS).equals(model.predict(FLATS))
    assert imported.rules["rule_key"].equals(model.rules_frame()["rule_key"])


def test_written_rules_get_what_they_leave_out():
    segments = miner.import_rules(FLATS, target="rent", rules="IF area < 80 THEN rent = ?\nIF floor > 7 THEN rent = 1")
    small = FLATS.filter(pl.col("area") < 80)["rent"].mean()
    assert segments.segments["value"].to_list()[:2] == pytest.approx([small, 1], abs=0.06)
    scorecard = miner.import_rules(FLATS, target="rent", rules="IF side = north THEN rent -= 200")
    assert scorecard.predict(FLATS)["prediction"].mean() == pytest.approx(FLATS["rent"].mean(), abs=0.06)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("IF area < 80 THEN rent = low", "Line 1, column 26: low is no number"),
        ("IF area < 80 THEN price = 3", "the target is the number 'rent'"),
        ("IF area < 80 THEN rent = 3\nIF floor > 2 THEN rent += 3", "Line 2.*Choose one"),
        ("IF area < 80 THEN rent += ?", "needs a number"),
        ("IF area < 80 THEN rent = 3 WITH points 4", "has no classes"),
    ],
)
def test_a_mistake_in_written_rules_is_placed(rules, cause):
    with pytest.raises(InputError, match=cause):
        miner.import_rules(FLATS, target="rent", rules=rules)


@pytest.mark.parametrize(
    ("values", "options", "kind"),
    [
        (20, {}, "classes"),
        (21, {}, "number"),
        (21, {"categorical": ["y"]}, "classes"),
        (3, {"number": ["y"]}, "number"),
        (50, {"target_bins": 3}, "classes"),
    ],
)
def test_whole_numbers_are_a_number_from_21_values(values, options, kind):
    frame = pl.DataFrame({"x": np.arange(300) // 2 + 0.5, "y": np.arange(300) * values // 300})
    assert read_table(frame, MineOptions(target="y", **options), any_target=True).decision.kind == kind


@pytest.mark.parametrize(
    "ask",
    [
        lambda: miner.mine(FLATS, target="rent", preset="accurate"),
        lambda: miner.mine(FLATS, target="rent", method="lem2"),
        lambda: miner.evaluate(FLATS, target="rent", flag="5%"),
        lambda: miner.find_reducts(FLATS, target="rent", kind="pawlak"),
        lambda: miner.approximate(FLATS, target="rent"),
        lambda: miner.audit(FLATS, target="rent"),
    ],
)
def test_what_needs_classes_says_so(ask):
    with pytest.raises(InputError, match=r"needs classes.*--target-bins"):
        ask()


def test_cuts_and_reducts_find_the_columns():
    assert sorted(miner.find_reducts(FLATS, target="rent").reducts[0]) == ["area", "garden", "side"]
    assert 80 in miner.find_cuts(FLATS, target="rent").cuts.filter(attribute="area")["cut"].to_list()


@pytest.mark.parametrize("preset", PRESETS)
def test_a_few_huge_values_buy_no_rule(preset):
    spoilt = FLATS.with_columns(FLATS["rent"].clone().scatter([5, 50, 500], 10**8))
    model = fitted(spoilt, preset=preset)
    assert set(model.attributes) == {"area", "garden", "side"}
    assert evaluate_rules(model, flats(700, 1)).r2 > 0.92


def test_a_notice_names_the_huge_values():
    spoilt = FLATS.head(300).with_columns(FLATS["rent"].head(300).scatter([5], 10**8))
    [notice] = miner.mine(spoilt, target="rent").notices
    assert "far out in 1 of the rows, up to 100,000,000" in notice


def test_a_large_offset_or_a_tiny_unit_changes_no_rule(models):
    for rent in (pl.col("rent") + 10**12, pl.col("rent") / 2**40):
        model = fitted(FLATS.with_columns(rent))
        assert [rule.conditions for rule in model.rules] == [rule.conditions for rule in models["segments"].rules]


def test_noise_gives_no_rule():
    assert (
        sum(bool(fitted(noise_outcomes(seed, "number"), "target", number=["target"]).rules) for seed in range(12)) == 0
    )


def test_a_weight_counts_as_so_many_rows():
    frame = FLATS.head(400).with_columns(w=np.arange(400) % 3)
    weighed = fitted(frame, weight="w")
    repeated = miner.measure(weighed, frame[np.repeat(np.arange(400), frame["w"])])
    for ours, theirs in zip(weighed.summaries, repeated.summaries, strict=True):
        assert vars(ours) == pytest.approx(vars(theirs))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_monotone_column_never_lowers_the_number(preset):
    rng = np.random.default_rng(0)
    X = rng.random((1500, 2))
    y = np.sin(8 * X[:, 0]) + 2 * X[:, 0] - X[:, 1] * (X[:, 0] > 0.5) + rng.normal(0, 0.2, 1500)
    model = RuleRegressor(preset=preset, monotone={"x0": "up"}).fit(X, y)
    grid = np.array([(x0, x1) for x1 in np.linspace(0, 1, 20) for x0 in np.linspace(0, 1, 50)])
    steps = np.diff(model.predict(grid).reshape(20, 50))
    assert steps.min() == 0 < steps.max()


def test_the_estimate_can_come_from_the_latest_rows():
    frame = pl.concat([flats(800), flats(200, 1, garden=-300)]).with_row_index("day")
    estimate = miner.mine(frame, target="rent", time="day").estimate
    assert estimate.rows == 200 and estimate.r2 < 0.3


@pytest.mark.parametrize("preset", PRESETS)
def test_rules_stay_as_they_are_while_the_rows_are_alike(models, preset):
    later = fitted(pl.concat([FLATS, flats(300, 1)]), start_from=models[preset].to_json())
    assert [rule.key for rule in later.rules] == [rule.key for rule in models[preset].rules]
    assert later.predictor == preset


def test_a_rule_that_fails_on_the_added_rows_goes(models):
    later = fitted(pl.concat([FLATS, flats(500, 1, garden=0)]), start_from=models["scorecard"].to_json())
    assert [rule.conditions[0].attribute for rule in later.retired] == ["garden"]
    assert set(later.attributes) == {"area", "side"}


def test_a_run_to_start_from_keeps_its_kind_of_target():
    grades = FLATS.with_columns(rent=pl.col("rent") // 100)
    earlier = fitted(grades.head(200))
    later = miner.mine(FLATS.head(200).with_columns(rent=pl.col("rent") // 40), target="rent", start_from=earlier)
    assert len(earlier.classes) <= 20 < len(later.model.classes)


def test_a_fixed_rule_stays():
    model = fitted(FLATS, preset="scorecard", fixed_rules="IF area < 80 AND floor >= 0 THEN rent -= ?")
    [fixed] = (rule for rule in model.rules if rule.origin == "written")
    assert fixed.value == pytest.approx(-400, abs=12)


@pytest.mark.parametrize(("garden", "is_better"), [(300, False), (-300, True)])
def test_mining_again_wins_only_where_the_rows_have_changed(models, garden, is_better):
    frame = flats(600, 1, garden).with_columns(**{FOLD: np.arange(600) % 2, IS_MINED: True})
    verdict = contest(models["scorecard"], frame, MineOptions(target="rent", preset="scorecard"))
    assert (verdict.figure, verdict.is_better) == ("r2", is_better)


def test_a_large_table_is_counted_whole(monkeypatch):
    for name in ("WHOLE_ROWS", "POOL_ROWS", "TESTED_ROWS"):
        monkeypatch.setattr(tuning, name, 1000)
    monkeypatch.setattr(work, "_SHARD_CELLS", 20_000)
    frame = flats(30_000).with_columns(rent=pl.when(pl.col("floor") > 0).then("rent"))
    mined, known = miner.mine(frame, target="rent"), frame.drop_nulls()
    [(_, block)] = matches(known, [rule.conditions for rule in mined.model.rules])
    assert mined.n_rows == known.height and mined.estimate.r2 > 0.9
    assert mined.rules["mean"].to_list() == pytest.approx([known["rent"].filter(rows).mean() for rows in block])
    scores = evaluate_rules(mined.model, frame)
    assert scores.r2 == pytest.approx(r2_score(known["rent"], mined.model.numbers(known)))


def test_a_scorecard_gives_a_large_effect_one_rule():
    frame = FLATS.with_columns(rent=1000 * pl.col("garden") + pl.col("rent") % 7)
    assert [abs(rule.value) for rule in fitted(frame, preset="scorecard", number=["rent"]).rules] == [1000]


def test_poor_rules_to_start_from_do_not_hold_a_run_back():
    poor = miner.import_rules(FLATS.head(300), target="rent", rules="IF floor >= 4 THEN rent = ?").model
    assert evaluate_rules(fitted(FLATS, start_from=poor.to_json()), flats(700, 1)).r2 > 0.93


@pytest.mark.parametrize("most", [1, 2])
def test_a_scorecard_of_few_rules_is_unbiased(most):
    model = fitted(FLATS, preset="scorecard", max_rules=most)
    assert len(model.rules) == most
    assert model.numbers(FLATS).mean() == pytest.approx(FLATS["rent"].mean(), rel=0.02)
