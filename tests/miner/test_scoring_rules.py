"""Finished rules on other rows, against scikit-learn and against the chances that their tests claim."""

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import miner
from miner import work
from miner.contest import judged
from miner.evaluation import evaluate_rules
from miner.figures import shares
from miner.figures.tally import flagged_apart, tally
from service import limits

pytestmark = pytest.mark.usefixtures("one_fold")


def rows(n, seed, classes=2):
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, n))
    y = (rng.random(n) < 0.05 + 0.5 * (x > 0.7) + 0.2 * (z > 0.5)).astype(int)
    return pl.DataFrame({"x": x, "z": z, "y": y + (z > 0.8) * (classes - 2), "w": rng.integers(1, 4, n)})


@pytest.fixture(scope="module")
def model():
    return miner.mine(rows(2000, 0), target="y", ignore="w", flag=0.3).model


@pytest.mark.parametrize(
    ("preset", "classes"), [("segments", 2), ("scorecard", 2), ("short", 2), ("accurate", 2), ("short", 3)]
)
def test_scores_over_shards_are_scikit_learn_s(monkeypatch, preset, classes):
    model = miner.mine(rows(800, 0, classes), target="y", ignore="w", preset=preset).model
    monkeypatch.setattr(work, "_SHARD_CELLS", 1000)
    later = rows(900, 1, classes)
    found, y, w = evaluate_rules(model, later, weight="w"), later["y"], {"sample_weight": later["w"].to_numpy()}
    predicted, chances = model.predict(later)["prediction"], model.probabilities(later)
    assert found.rows == later["w"].sum()
    assert found.accuracy == pytest.approx(metrics.accuracy_score(y, predicted, **w))
    assert found.confusion == tuple(map(tuple, metrics.confusion_matrix(y, predicted, **w)))
    assert found.auc == pytest.approx(
        np.mean([metrics.roc_auc_score(y == c, chances[:, c], **w) for c in range(classes)])
    )
    assert found.intervals["auc_low"] < found.auc < found.intervals["auc_high"]
    if classes == 2:
        assert found.recall == pytest.approx(metrics.recall_score(y, predicted, **w))
        assert found.average_precision == pytest.approx(metrics.average_precision_score(y, chances[:, 1], **w))
    for rule, scores in zip(model.rules, found.by_rule, strict=True):
        matches = duckdb.sql(f"SELECT {rule.sql()} AS m FROM later").pl()["m"]
        assert scores["auc"] == pytest.approx(metrics.roc_auc_score(y == rule.label, matches, **w))
        assert scores["precision"] == pytest.approx(metrics.precision_score(y == rule.label, matches, **w))


def test_unknown_and_absent_classes(model):
    later = rows(100, 1)
    found = evaluate_rules(model, later.with_columns(y=pl.when(pl.col("x") < 0.2).then(7).otherwise("y")))
    assert (found.rows, sum(found.confusion[2])) == (100, (later["x"] < 0.2).sum())
    assert "do not know" in found.notices[0]
    healthy = evaluate_rules(model, later.with_columns(y=0))
    assert (healthy.auc, healthy.recall, healthy.precision) == (None, None, 0)
    with pytest.raises(miner.InputError, match="nothing to score"):
        evaluate_rules(model, later.with_columns(y=pl.lit(None, pl.Int64)))


def test_what_each_of_two_rule_sets_flags(model):
    other, later = miner.mine(rows(500, 2), target="y", ignore=["w", "x"], flag=0.6).model, rows(500, 1)
    cell = model.predict(later)["prediction"] + 2 * other.predict(later)["prediction"]
    expected = [[(cell == i).sum(), later["y"].filter(cell == i).sum()] for i in range(4)]
    assert flagged_apart(model, other, later).tolist() == expected


@pytest.mark.parametrize("size", [30, 400])
def test_limits_right_on_the_truth_seldom_break_and_intervals_hold(model, size):
    def scores(frame):
        return shares.spelt_out(shares.of_model(model, tally(model, frame)), "new_")

    truth = scores(rows(400_000, 1))
    draws = [scores(rows(size, seed)) for seed in range(2, 202)]
    for figure in limits.FIGURES:
        true = truth[key := f"new_{figure}"]
        for sign in "<>":
            assert sum(bool(limits.broken([f"{figure}{sign}{true:f}"], each)) for each in draws) <= 5
        assert (
            np.mean([each[f"{key}_low"] <= true <= each[f"{key}_high"] for each in draws if each[key] is not None])
            > 0.9
        )
    if size == 400:
        assert sum(bool(limits.broken([f"recall<{truth['new_recall'] + 0.2:f}"], each)) for each in draws) > 190


@pytest.mark.parametrize("positive", [1, None])
def test_a_contest_knows_its_own_error(positive):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(300):
        labels = (rng.random(300) < 0.2).astype(int)
        live, candidate = np.round(labels + rng.normal(size=300) + rng.normal(size=(2, 300)))
        scores = (live, candidate) if positive else ((live > 0) == labels, (candidate > 0) == labels)
        verdicts.append(judged(positive, labels, np.ones(300), *np.array(scores, float)))
    score = metrics.roc_auc_score(labels, live) if positive else scores[0].mean()
    assert verdicts[-1].live == pytest.approx(score)
    spread = np.std([each.candidate - each.live for each in verdicts])
    assert np.mean([each.error for each in verdicts]) == pytest.approx(spread, rel=0.15)
    assert sum(each.is_better for each in verdicts) <= 9
