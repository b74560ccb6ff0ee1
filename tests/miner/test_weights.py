"""Row weights, and measuring rules on any table."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import miner
from miner import InputError, RuleClassifier, RuleSet
from miner.model.conditions import Condition
from miner.model.matching import satisfies
from miner.model.rules import Rule

FIGURES = ("text", "strength", "support", "accuracy", "p_value")


def counted(seed, n=400):
    """Few values in each column, so that rows recur by chance, as in a table of counts."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {"age": rng.integers(18, 60, n), "plan": rng.choice(list("abcdefg"), n), "kids": rng.integers(0, 3, n)}
    )
    risky = ((frame["age"] < 30) & frame["plan"].is_in(["a", "b", "c"])).to_numpy()
    return frame.with_columns(y=risky ^ (rng.random(n) < 0.15), w=rng.integers(0, 6, n))


def repeated(frame):
    return frame[np.repeat(np.arange(frame.height), frame["w"])].drop("w")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"preset": "accurate"},
        {"beta": 0.3, "min_strength": 20},
        {"cost": {True: 3}},
        {"defer": 0.2},
        {"discretiser": "mdl"},
        {"method": "lem2"},
        {"method": "boxes"},
        {"method": "fuzzy", "beta": 0.2},
    ],
    ids=str,
)
@pytest.mark.usefixtures("one_fold")
def test_whole_weights_give_the_run_of_repeated_rows(seed, options):
    frame = counted(seed)
    weighed, plain = (
        miner.mine(frame, target="y", weight="w", **options),
        miner.mine(repeated(frame), target="y", **options),
    )
    assert weighed.rules.select(FIGURES).rows() == plain.rules.select(FIGURES).rows() != []
    assert weighed.n_rows == plain.n_rows
    assert weighed.reduction.found == plain.reduction.found
    assert (weighed.estimate.confusion, weighed.estimate.rows) == (plain.estimate.confusion, plain.estimate.rows)
    assert weighed.estimate.auc == pytest.approx(plain.estimate.auc)


def test_a_table_of_counts_needs_no_more_rows_than_it_has_patterns():
    frame = pl.DataFrame({"plan": list("abcdefgh"), "y": ["no", "yes"] * 4, "w": [10**9] * 8})
    mined = miner.mine(frame, target="y", weight="w")
    assert mined.rules["strength"][0] == 4 * 10**9
    assert mined.estimate.accuracy == 1
    assert mined.reduction.attributes.filter(attribute="w")["role"].item() == "weight"


def varied(n=600):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.random(n) for name in "abc"})
    return frame.with_columns(y=(frame["a"] > 0.6).to_numpy() ^ (rng.random(n) < 0.1))


def test_other_weights_count_by_their_ratios_and_test_by_their_effective_size():
    frame = varied().with_columns(w=np.random.default_rng(1).uniform(0.1, 9, 600))
    runs = [miner.mine(frame.with_columns(pl.col("w") * by), target="y", weight="w") for by in (1, 1000, 1e-6)]
    for run in runs:
        assert run.rules["text"].equals(runs[0].rules["text"])
        assert run.rules["p_value"].to_list() == pytest.approx(runs[0].rules["p_value"].to_list(), rel=1e-6, abs=0)
        assert run.rules["strength"].min() > 50
    matching = frame.filter(satisfies(c, pl.Float64()) for c in runs[0].model.rules[0].conditions)
    right = matching.filter(y=runs[0].model.classes[runs[0].model.rules[0].label])
    assert runs[0].rules["strength"][0] == round(matching["w"].sum())
    assert runs[0].rules["accuracy"][0] == pytest.approx(right["w"].sum() / matching["w"].sum())
    noise = frame.with_columns(y=np.random.default_rng(2).random(600) < 0.3, w=pl.col("w") * 1000)
    assert miner.mine(noise, target="y", weight="w").rules.is_empty()


def test_copies_are_discounted_and_weights_are_not():
    frame = varied().with_columns(w=3)
    once, twice = (miner.mine(rows, target="y", weight="w") for rows in (frame, pl.concat([frame, frame])))
    assert not any("copies" in notice for notice in once.notices)
    assert any("600 of 1,200 rows are copies" in notice for notice in twice.notices)
    assert once.estimate.accuracy < 0.92
    others = pl.concat([frame, frame.with_columns(w=2)])
    assert not any("copies" in notice for notice in miner.mine(others, target="y", weight="w").notices)


def test_a_large_table_is_counted_by_its_weights(monkeypatch):
    monkeypatch.setattr("miner.tuning.WHOLE_ROWS", 1000)
    monkeypatch.setattr("miner.tuning.POOL_ROWS", 5000)
    frame = counted(0, 30_000)
    mined = miner.mine(frame, target="y", weight="w")
    assert mined.n_rows == frame["w"].sum()
    assert mined.model.figures[0].strength == miner.measure(mined.model, repeated(frame)).figures[0].strength
    assert {"age", "plan"} <= set(mined.model.attributes)


def test_the_classifier_multiplies_its_weights():
    frame = counted(0)
    X, y = frame.drop("y", "w"), frame["y"]
    fitted = RuleClassifier(preset="short", class_weight={True: 2, False: 1}).fit(X, y, sample_weight=frame["w"])
    doubled = repeated(frame.with_columns(pl.col("w") * (1 + pl.col("y"))))
    assert fitted.rules_.equals(RuleClassifier(preset="short").fit(doubled.drop("y"), doubled["y"]).rules_)
    balanced = RuleClassifier(preset="short", class_weight="balanced").fit(X, y).model_.class_rows
    assert balanced[0] == pytest.approx(balanced[1])


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([-1, 1], "has -1"),
        ([None, 1], "a missing value"),
        (["a", "1"], "must be numbers"),
        ([0, 0], "all weights are zero"),
    ],
)
def test_bad_weights_are_refused(weights, cause):
    with pytest.raises(InputError, match=cause):
        miner.mine(pl.DataFrame({"x": [1, 2], "y": ["a", "b"], "w": weights}), target="y", weight="w")


def written():
    rules = (Rule((Condition.interval("x", "integer", lo, None),), 1, origin="written") for lo in (100, 5))
    return RuleSet("y", "text", ("no", "yes"), (), tuple(rules), 0)


def test_a_rule_has_figures_only_on_a_table_and_keeps_its_key():
    frame = pl.DataFrame({"x": range(10), "y": ["no"] * 6 + ["yes"] * 3 + ["new"]})
    assert written().rules_frame()["strength"].to_list() == [None, None]
    assert miner.explain(written(), {"x": 7}).prediction == "yes"
    measured = miner.measure(written(), frame)
    assert measured.rules_frame().select("strength", "support", "accuracy", "lift").rows() == [
        (0, 0, None, None),
        (5, 3, 0.6, 2.0),
    ]
    stored = RuleSet.from_json(measured.to_json())
    assert (stored.figures, stored.rules[0].origin) == (measured.figures, "written")
    keys = [rule.key for rule in stored.rules]
    assert [rule.key for rule in replace(written(), rules=written().rules[::-1]).with_keys().rules] == keys[::-1]
    assert len(set(keys)) == 2


def test_binned_classes_are_measured_by_their_bounds_in_either_format():
    frame = pl.DataFrame({"x": range(90), "price": np.arange(90) + 0.25})
    model = miner.mine(frame, target="price", target_bins=3).model
    first = {key: value for key, value in json.loads(model.to_json()).items() if key not in ("format", "bins")}
    for each in (model, RuleSet.from_json(json.dumps(first))):
        assert [f.support for f in miner.measure(each, frame).figures] == [f.support for f in model.figures]
    with pytest.raises(InputError, match="format 3, which a newer release"):
        RuleSet.from_json(json.dumps(first | {"format": 3}))


def test_counts_that_are_not_all_whole_say_why_they_are_little_evidence():
    counts = {"sex": list("ffffmmmm"), "old": [True, False] * 4, "y": ["no", "no", "yes", "yes"] * 2}
    frame = pl.DataFrame(counts | {"w": [4.5, 60, 140, 150, 250, 230, 50, 62]})
    notices = " ".join(miner.mine(frame, target="y", weight="w").notices)
    assert "Not all weights are whole" in notices
    assert "gives away" not in notices
