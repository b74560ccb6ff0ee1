"""What `mine` finds on tables whose truth is known."""

import os
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

import miner
from benchmarks import generators
from benchmarks.truth import is_planted
from miner.model.matching import satisfies

ROOT = Path(__file__).parents[2]


def texts(result):
    return result.rules["text"].to_list()


def mixed(seed, n=600):
    """Columns of every type, with missing values, and a decision that rests on three of them."""
    rng = np.random.default_rng(seed)

    def draw():
        return rng.integers(0, 40, n).tolist()

    frame = pl.DataFrame(
        {
            "double": [float("nan") if i == 0 else i / 10 for i in draw()],
            "single": pl.Series([i / 10 for i in draw()], dtype=pl.Float32),
            "huge": [2**40 + i for i in draw()],
            "money": [Decimal(i) / 4 for i in draw()],
            "day": [date(2024, 1, 1) + timedelta(days=9 * i) for i in draw()],
            "moment": [datetime(2024, 1, 1) + timedelta(minutes=7 * i) for i in draw()],
            "instant": [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=i) for i in draw()],
            "clock": [time(i // 2, 30 * (i % 2)) for i in draw()],
            "flag": [i < 20 for i in draw()],
            'it\'s "text"': [f"o'{i // 7}, %" for i in draw()],
            "*": pl.Series([f"k{i // 14}" for i in draw()], dtype=pl.Categorical),
        }
    )
    frame = pl.DataFrame([column.scatter(rng.choice(n, n // 12), None) for column in frame])
    high = [
        (frame[:, (3 * seed + i) % frame.width].rank("min").fill_null(n * (i % 2)) > n / 2).to_numpy() for i in range(3)
    ]
    y = np.where(rng.random(n) < 0.9, high[0] * (1 + high[1]) * (high[1] | high[2]), rng.integers(0, 3, n))
    return frame.with_columns(y=pl.Series(y).scatter([0, 1], None))


@pytest.mark.parametrize("preset", ["short", "accurate"])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.usefixtures("one_fold")
def test_sql_counts_and_predicts_as_the_library_does(seed, preset):
    frame = mixed(seed)
    result = miner.mine(frame, target="y", preset=preset)
    model = miner.RuleSet.from_json(result.model.to_json())
    assert model == result.model and model.deciding
    db = duckdb.connect()
    db.from_arrow(frame.to_arrow()).create("t")
    for rule in result.rules.iter_rows(named=True):
        where = f"{result.row_filter} AND {rule['predicate']}"
        counts = db.execute(f"SELECT count(*), count_if(y = {rule['decision']}) FROM t WHERE {where}").fetchall()
        assert counts == [(rule["strength"], rule["support"])]
    unseen = mixed(seed + 100)
    db.from_arrow(unseen.to_arrow()).create("unseen")
    by_sql = db.execute(f"SELECT {model.prediction_sql()}, {model.rule_id_sql()} FROM unseen").fetchall()
    assert by_sql == model.predict(unseen).drop("probability").rows()
    assert list(model.probabilities(unseen).argmax(axis=1)) == [prediction for prediction, _ in by_sql]


def test_the_vote_names_the_rule_that_weighed_most():
    frame = generators.planted_rules(1500)
    model = miner.mine(frame, target="class", preset="accurate").model
    rows = frame.head(60)
    holds = np.array(
        [rows.select(pl.all_horizontal(satisfies(c, pl.Float64()) for c in r.conditions)) for r in model.rules]
    )
    for matching, (prediction, rule_id, _) in zip(holds[:, :, 0].T, model.predict(rows).rows(), strict=True):
        voters = [rule for rule, match in zip(model.rules, matching, strict=True) if match and rule.decides]
        sums = [model.base_weights[c] + sum(r.weight for r in voters if r.label == c) for c in (0, 1)]
        assert prediction == np.argmax(sums)
        heaviest = max((r.weight for r in voters if r.label == prediction), default=None)
        assert heaviest == (rule_id and model.rules[rule_id - 1].weight)


@pytest.mark.parametrize("rows", [5_000, 100_000, 400_000])
def test_the_planted_rules_and_no_others(rows):
    result = miner.mine(generators.planted_rules(rows, seed=1), target="class")
    assert [is_planted(rule, tolerance=0.02) for rule in result.model.deciding] == [True] * 4
    test = generators.planted_rules(50_000, seed=2)
    accuracy = (result.predict(test)["prediction"] == test["class"]).mean()
    assert accuracy > (0.945 if rows >= 100_000 else 0.935)
    assert result.estimate.accuracy == pytest.approx(accuracy, abs=0.015)
    assert sorted(result.reduction.reducts[0]) == [f"a{i}" for i in range(9)]


@pytest.mark.parametrize("rows", [10_000, 100_000])
def test_the_planted_reduct(rows):
    found = miner.find_reducts(generators.planted_reduct(rows, seed=1), target="class")
    assert [sorted(reduct) for reduct in found.reducts] == [sorted(generators.PLANTED_REDUCT)]
    assert sorted(found.core) == sorted(generators.PLANTED_REDUCT)
    assert min(found.found[0].significances) > 0.1


def test_a_copied_column_gives_two_reducts_and_leaves_the_core():
    frame = generators.planted_rules(4000).select("a0", "a1", "a9", copy=pl.col("a0") * 3)
    found = miner.find_reducts(frame.with_columns(y=(pl.col("a0") > 0.3) & (pl.col("a1") > 0.4)), target="y")
    assert sorted(map(sorted, found.reducts)) == [["a0", "a1"], ["a1", "copy"]]
    assert found.core == ["a1"]


def test_gamma_is_that_of_the_stored_cuts_on_the_whole_table():
    frame = generators.planted_rules(300_000).select(pl.col(f"a{i}" for i in range(4)), "class")
    found = miner.find_reducts(frame, target="class", beta=0.2)
    cuts = {name: found.cuts.filter(attribute=name)["cut"] for name in found.reducts[0]}
    coded = frame.select("class", **{name: at.search_sorted(frame[name], side="right") for name, at in cuts.items()})
    granules = coded.group_by(list(cuts)).agg(n=pl.len(), ones=pl.col("class").sum())
    inside = granules.filter(5 * pl.min_horizontal("ones", pl.col("n") - pl.col("ones")) <= pl.col("n"))
    assert found.gamma == inside["n"].sum() / frame.height > 0


@pytest.mark.parametrize(("rows", "flipped"), [(400, 0), (2000, 0.05), (30_000, 0.1)])
def test_xor_among_noise_columns(rows, flipped):
    result = miner.mine(generators.xor(rows, flipped=flipped), target="class")
    assert sorted(result.reduction.reducts[0]) == sorted(result.model.attributes) == ["a3", "a7"]
    test = generators.xor(5000, seed=1)
    assert (result.predict(test)["prediction"] == test["class"]).mean() > 0.95


@pytest.mark.parametrize(("preset", "least"), [("short", 0.93), ("accurate", 0.96)])
def test_a_curved_border_in_two_columns(preset, least):
    a = np.random.default_rng(1).normal(size=(4, 5000))
    frame = pl.DataFrame(a.T).with_columns(y=a[0] ** 2 + a[1] ** 2 < 1.4)
    assert miner.mine(frame, target="y", preset=preset).estimate.accuracy > least


def test_a_category_with_a_thousand_values_is_not_memorised():
    rng = np.random.default_rng(5)
    zone, x = rng.integers(0, 1000, 20_000), rng.normal(size=20_000)
    odds = np.exp(2 * x + 0.6 * rng.normal(size=1000)[zone])
    frame = pl.DataFrame({"x": x, "zone": zone.astype(str), "y": rng.random(20_000) < odds / (1 + odds)})
    with_it, without = (miner.mine(frame, target="y", ignore=ignored) for ignored in ([], ["zone"]))
    assert with_it.estimate.accuracy > without.estimate.accuracy - 0.005


def test_parity_of_three_columns():
    bits = np.random.default_rng(0).integers(0, 2, (5, 1000))
    result = miner.mine(pl.DataFrame(bits.T).with_columns(y=bits[0] ^ bits[1] ^ bits[2]), target="y")
    assert sorted(result.reduction.reducts[0]) == ["column_0", "column_1", "column_2"]
    assert result.estimate.accuracy == 1


def test_numbers_that_are_really_codes():
    rng = np.random.default_rng(0)
    store = rng.integers(0, 100, 20_000)
    frame = pl.DataFrame({"store": store, "z": rng.random(20_000), "y": rng.integers(0, 2, 100)[store]})
    assert miner.mine(frame, target="y").estimate.accuracy > 0.99


def test_a_reduct_of_many_attributes():
    flags = np.random.default_rng(1).random((70, 5000)) < 0.01
    model = miner.RuleClassifier().fit(flags.T, flags.any(axis=0))
    assert len(model.model_.attributes) == 70
    assert model.score(flags.T, flags.any(axis=0)) == 1


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.usefixtures("one_fold")
def test_a_clean_border_is_met_exactly_and_needs_no_patch(seed):
    rng = np.random.default_rng(seed)
    n = 10_000 if seed % 2 else 1000
    frame = pl.DataFrame({"x": rng.random(n), "c": rng.integers(0, n // 100, n).astype(str)})
    frame = frame.with_columns(y=(pl.col("x") > 0.5) ^ (pl.col("c") == "7"))
    result = miner.mine(frame, target="y")
    assert (result.predict(frame)["prediction"] == frame["y"]).all()
    assert all(len(c.values) <= 1 for rule in result.model.deciding for c in rule.conditions)


def test_copied_rows_are_neither_evidence_nor_unseen():
    rng = np.random.default_rng(0)
    noise = pl.concat([pl.DataFrame(rng.random((150, 6))).with_columns(y=rng.integers(0, 2, 150))] * 3)
    result = miner.mine(noise, target="y")
    assert not result.model.rules and result.estimate.accuracy < 0.6
    assert result.notices[0].startswith("300 of 450 rows are copies")
    once = generators.planted_rules(400)
    twice = miner.evaluate(pl.concat([once, once]), target="class")
    assert twice.accuracy == pytest.approx(miner.evaluate(once, target="class").accuracy, abs=0.01)


def test_rows_that_repeat_by_nature_are_not_copies():
    assert not miner.mine(
        generators.planted_reduct(3000).select("a3", "a9", "a15", "a21", "class"), target="class"
    ).notices


def test_a_beta_below_the_noise_is_pointed_out():
    notices = miner.mine(generators.xor(3000, flipped=0.08), target="class", beta=0.02).notices
    assert any("reach --beta 0.02 partly by luck" in notice for notice in notices)


@pytest.mark.usefixtures("one_fold")
def test_noise_gives_no_rules_and_says_so():
    results = [miner.mine(generators.noise(seed), target="class") for seed in range(60)]
    silent = [result for result in results if not result.model.rules]
    assert len(silent) >= 57
    assert all(any(notice.startswith("No rules") for notice in result.notices) for result in silent)


def test_a_rare_class_is_described_though_it_wins_nowhere():
    rng = np.random.default_rng(0)
    x = rng.random((4, 6000))
    frame = pl.DataFrame({"a": x[0], "b": x[1], "c": x[2], "y": x[3] < np.where(x[0] > 0.8, 0.06, 0.002)})
    result = miner.mine(frame, target="y", preset="short")
    rare = result.rules.filter(decision="true")
    assert not result.model.deciding and not result.default_decision
    assert rare["lift"][0] > 3 and rare["p_value"][0] < 0.001 and "a >= 0." in rare["text"][0]


def test_a_small_exact_class_survives_sampling():
    frame = generators.planted_rules(300_000).select("a0", "a1", "a2")
    y = pl.when(pl.col("a0") > 0.99, pl.col("a1") < 0.05).then(2).when(pl.col("a2") > 0.5).then(1).otherwise(0)
    frame = frame.with_columns(y=y)
    predicted = miner.mine(frame, target="y").predict(frame)["prediction"]
    assert (predicted.filter(frame["y"] == 2) == 2).mean() > 0.9


def test_a_thousand_classes():
    frame = pl.DataFrame({"x": np.arange(8000) // 8}).with_columns(y=pl.format("c{}", "x"))
    model = miner.RuleClassifier().fit(frame.select("x"), frame["y"])
    assert len(model.classes_) == 1000
    assert model.score(frame.select("x"), frame["y"]) > 0.99


def test_neighbouring_bins_join_into_one_condition():
    frame = pl.DataFrame({"x": range(1, 91), "y": ["no"] * 30 + ["yes"] * 60})
    assert texts(miner.mine(frame, target="y")) == ["IF x < 31 THEN y = no", "IF x >= 31 THEN y = yes"]


def test_being_missing_can_be_a_condition():
    frame = pl.DataFrame({"x": [1.0, 2.0, None, 3.0, float("nan")] * 20, "y": list("aabab") * 20})
    assert texts(miner.mine(frame, target="y"))[0] == "IF x IS NULL THEN y = b"


def test_dates_are_printed_as_round_dates():
    days = [date(2023, 1, 1) + timedelta(days=i) for i in [*range(140), *range(165, 365)]]
    frame = pl.DataFrame({"day": days, "y": ["old"] * 140 + ["new"] * 200})
    assert texts(miner.mine(frame, target="y"))[0] == "IF day < 2023-06-01 THEN y = old"


@pytest.mark.parametrize("preset", ["short", "accurate"])
@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"beta": 0.07}, pl.col("accuracy") >= 0.93),
        ({"beta": 0}, pl.col("accuracy") == 1),
        ({"max_length": 2}, pl.col("length") <= 2),
        ({"max_length": 1}, pl.col("length") == 1),
        ({"min_strength": 120}, pl.col("strength") >= 120),
        ({"max_rules": 2}, pl.col("rank") <= 2),
        ({"negation": False}, ~pl.col("text").str.contains("!=|not in|NOT NULL")),
    ],
)
@pytest.mark.usefixtures("one_fold")
def test_every_rule_keeps_to_the_limits(options, holds, preset):
    results = [miner.mine(mixed(seed, 900), target="y", preset=preset, **options) for seed in (1, 3, 4)]
    assert any(result.model.deciding for result in results)
    assert all(result.model.rules and result.rules.select(holds.all()).item() for result in results)


def test_beta_holds_on_a_table_larger_than_the_usual_sample():
    result = miner.mine(generators.planted_rules(120_000), target="class", beta=0.06)
    assert result.rules["accuracy"].min() >= 0.94
    assert result.estimate.accuracy > 0.935


def test_a_class_without_a_rule_is_named():
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    frame = pl.DataFrame({"x": x, "y": np.where((x > 0.5) & (rng.random(2000) < 0.6), "b", "a")})
    result = miner.mine(frame, target="y", beta=0.1)
    assert set(result.rules["decision"]) == {"a"}
    assert any("--beta 0.1" in notice and "y = b" in notice for notice in result.notices)


def test_fixed_cuts_are_the_only_ones_of_their_column():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"age": rng.integers(0, 90, 2000), "z": rng.random(2000)})
    frame = frame.with_columns(y=pl.col("age").is_between(20, 60) & (pl.col("z") > 0.3))
    result = miner.mine(frame, target="y", cuts={"age": [65, "18"]})
    assert result.reduction.cuts.filter(attribute="age")["cut"].to_list() == [18, 65]
    assert texts(result)[0].replace("z >= 0.3", "").count("18 <= age < 65") == 1
    assert result.reduction.cuts.filter(attribute="z").height


def test_rules_use_only_attributes_of_stored_reducts_and_stored_cuts():
    result = miner.mine(mixed(2), target="y")
    conditions, reduction = result.model.conditions_frame(), result.reduction
    assert set(conditions["attribute"]) <= {name for reduct in reduction.found for name in reduct.attributes}
    bounds = conditions.unpivot(["lo", "hi"], index="attribute").drop_nulls().select("attribute", "value")
    assert set(bounds.rows()) <= set(reduction.cuts.select("attribute", "cut").rows())


@pytest.mark.parametrize(
    "frame", [mixed(0), generators.planted_rules(70_000), generators.planted_reduct(60_000)[:, 27:]]
)
def test_row_order_changes_nothing(frame):
    target = frame.columns[-1]
    first, second = (miner.mine(f, target=target) for f in (frame, frame.sample(fraction=1, shuffle=True, seed=1)))
    assert first.model == second.model
    assert (first.estimate, first.reduction.found) == (second.estimate, second.reduction.found)


def test_the_number_of_threads_changes_nothing():
    script = (
        "import miner; from benchmarks.generators import *\n"
        "for frame in planted_rules(300_000), planted_reduct(7000), planted_reduct(30_000):\n"
        "    print(miner.mine(frame, target='class').model.to_json())"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"POLARS_MAX_THREADS": n})
        for n in ("1", "3")
    }
    assert len(outputs) == 1


def test_cross_validation_never_sees_its_test_rows():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(28, 40))).with_columns(y=pl.Series([0, 1] * 14))
    assert (miner.mine(frame, target="y").predict(frame)["prediction"] == frame["y"]).all()
    scores = miner.evaluate(frame, target="y", folds=4)
    assert scores.accuracy < 0.75
    assert (scores.rows, len(scores.fold_accuracies)) == (28, 4)


def test_progress_moves_forward_and_can_stop_the_job():
    frame, shares = generators.planted_rules(1000), []
    miner.mine(frame, lambda stage, share: shares.append(share), target="class")
    assert shares == sorted(shares) and len(set(shares)) > 10 and shares[-1] <= 1

    def stop(stage, share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        miner.mine(frame, stop, target="class")
