"""Fuzzy reducts, the audit, the classifier and the comparison of stability."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

import miner
from benchmarks import generators, tables
from benchmarks.fuzzy import flipped
from miner.estimators.fuzzy import FuzzyRoughClassifier
from miner.progress import quiet
from miner.workbench.fuzzy import reducts
from miner.workbench.fuzzy.approximations import fuzzy_approximations
from miner.workbench.fuzzy.audit import audit, suspicions
from miner.workbench.fuzzy.models import MODELS
from miner.workbench.fuzzy.points import MISSING
from miner.workbench.fuzzy.stability import noisy_labels, noisy_points, stability


def reduct(frame, **options):
    return miner.find_reducts(frame, target="class", kind="fuzzy", **options)


def blobs(n, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, classes, n)
    columns = {"u": labels % 2 * 6 + rng.normal(size=n), "v": labels // 2 * 6 + rng.normal(size=n)}
    return pl.DataFrame(columns | {"junk": rng.choice(["p", "q"], n), "class": [f"c{label}" for label in labels]})


def test_the_reduct_of_planted_rules():
    found = reduct(generators.planted_rules(10_000))
    relevant = {f"a{i}" for i in range(9)}
    assert len(set(found.reducts[0]) & relevant) >= 8 and len(set(found.reducts[0]) - relevant) <= 1
    best = found.found[0]
    assert best.kind == "fuzzy" and best.gamma == best.gammas[-1] and min(best.significances) > 0
    assert found.attributes["significance"].count() == len(best.attributes) and found.cuts.is_empty()


def test_reducts_of_xor_copies_categories_and_noise():
    assert sorted(reduct(generators.xor(600, flipped=0.05)).reducts[0]) == ["a3", "a7"]
    copied = blobs(500).with_columns(u2=pl.col("u") * 2, v=pl.when(pl.col("v") > 3).then(pl.lit("high")))
    assert sorted(name[0] for name in reduct(copied).reducts[0]) == ["u", "v"]
    assert [reduct(generators.noise(seed)).reducts for seed in range(12)] == [[[]]] * 12


def test_gamma_is_counted_on_all_rows_whatever_their_order(monkeypatch):
    monkeypatch.setattr(reducts, "_ROWS", 300)
    frame = flipped(blobs(900))[0]
    found = reduct(frame)
    assert found.found == reduct(frame.reverse()).found and "of 900 rows" in found.notices[0]
    points, labels = frame.select(found.reducts[0]).to_numpy(), frame["class"].to_numpy()
    points = points.argsort(axis=0).argsort(axis=0)
    points = points / (4 * points.std(axis=0))
    nearest = np.argsort(np.minimum(np.abs(points[:, None] - points), 1).sum(axis=2), axis=1)[:, 1:16]
    share = (labels[nearest] == labels[:, None]) @ np.arange(15, 0, -1) / 120
    assert found.gamma == pytest.approx((1 - (1 - share) ** 2).mean(), abs=1e-3)


def test_suspicion_weighs_two_lower_approximations():
    rng = np.random.default_rng(0)
    points, labels = rng.random((300, 3)), rng.integers(0, 3, 300)
    apart, weights = np.abs(points[:, None] - points).mean(axis=2) + np.diag([9.0] * 300), np.arange(5, 0, -1)
    same = labels[:, None] == labels
    own, others = (np.sort(np.where(mask, apart, 9), axis=1)[:, :5] @ weights for mask in (~same, same))
    np.testing.assert_allclose(suspicions(points, labels, 5, quiet)[0], others / (own + others), atol=1e-6)


def test_the_audit_finds_flips_and_their_true_classes():
    clean = blobs(1200, 4)
    frame, flips = flipped(clean)
    found = audit(frame, target="class")
    rows = found.rows.sort("row")
    assert roc_auc_score(flips, rows["suspicion"]) > 0.995
    # The estimate rests on half of the rows, so this is three standard errors.
    assert found.noise == pytest.approx(0.1, abs=0.037)
    assert flips[rows["suspect"]].mean() > 0.85 and found.suspects > 95
    assert (rows["suggestion"] == clean["class"]).mean() > 0.98
    assert found.rows["suspicion"].is_sorted(descending=True) and audit(clean, target="class").suspects <= 3
    again = audit(frame.reverse(), target="class").rows
    assert_frame_equal(found.rows, again.with_columns(row=1199 - pl.col("row")))


def test_the_audit_leaves_out_columns_that_only_blur():
    frame, flips = flipped(generators.xor(1500))
    narrow, wide = (audit(frame, target="class", all_columns=choice) for choice in (False, True))
    assert narrow.attributes == ("a3", "a7") and len(wide.attributes) == 12
    aucs = [roc_auc_score(flips, found.rows.sort("row")["suspicion"]) for found in (narrow, wide)]
    assert aucs[0] > 0.98 > aucs[1]


def test_the_audit_counts_equal_rows_and_spares_rare_classes():
    labels = [None, *["a"] * 270, *["b"] * 30, *["b"] * 270, *["a"] * 28, "rare", "rare", "alone"]
    found = audit(pl.DataFrame({"x": ["p"] * 301 + ["q"] * 300 + ["r"], "y": labels}), target="y")
    rows = {row["row"]: row for row in found.rows.iter_rows(named=True)}
    assert 0 not in rows and [rows[i]["suspicion"] for i in (1, 300, 601)] == pytest.approx([0.1, 0.9, 0.5])
    assert found.rows.filter(decision="rare")["suspect"].sum() <= 1


@pytest.mark.parametrize("name", ["wdbc", "segment", "satimage"])
def test_the_audit_of_real_tables(data_dir, name):
    frame, flips = flipped(tables.from_folder(data_dir, name))
    assert roc_auc_score(flips, audit(frame, target="class").rows.sort("row")["suspicion"]) >= 0.98


def test_mining_without_suspects_still_counts_them():
    frame = flipped(blobs(600))[0]
    plain, skipping = (miner.mine(frame, target="class", method="fuzzy", skip_suspects=s) for s in (False, True))
    assert skipping.rules.height < plain.rules.height / 3 and skipping.estimate.accuracy > plain.estimate.accuracy
    assert skipping.n_rows == 600 and any("Searched without" in notice for notice in skipping.notices)
    for predicate, strength in skipping.rules.select("predicate", "strength").rows():
        assert frame.filter(pl.sql_expr(predicate)).height == strength
    assert skipping.rules["accuracy"].min() < 1


def test_the_classifier_keeps_scikit_learns_contract():
    check_estimator(FuzzyRoughClassifier(), on_skip=None)


@pytest.mark.parametrize("model", MODELS)
def test_the_classifier_approximates_as_the_command_does(model):
    frame, unseen = blobs(300), blobs(200, seed=1)
    fitted = FuzzyRoughClassifier(model=model).fit(frame.drop("class"), frame["class"])
    rows = fuzzy_approximations(frame, target="class", model=model, form="neighbours").rows
    np.testing.assert_allclose(
        np.reshape(fitted.approximations(frame.drop("class")), (2, -1)).T, rows["lower", "upper"]
    )
    assert fitted.score(unseen.drop("class"), unseen["class"]) > 0.97


def test_the_classifier_takes_missing_and_unseen_values():
    frame = pl.DataFrame({"c": ["p", "q", "q", None] * 10, "y": ["p", "q", "q", "missing"] * 10})
    fitted = FuzzyRoughClassifier(neighbours=5).fit(frame.drop("y").to_pandas(), frame["y"].to_numpy())
    assert fitted.predict(pl.DataFrame({"c": ["p", None, "new"]})).tolist() == ["p", "missing", "q"]
    with pytest.raises(miner.InputError, match="need text"):
        fitted.predict(pl.DataFrame({"c": [1.5]}))


def test_noise_has_its_level():
    rng = np.random.default_rng(0)
    assert (noisy_labels(np.zeros(500, int), 3, 0.1, rng) != 0).sum() == 50
    points = np.column_stack([rng.normal(0, 3, 9000), np.arange(9000.0)])
    points[:100, 0] = MISSING
    moved = noisy_points(points, np.array([True, False]), 0.2, rng) - points
    assert not moved[:100, 0].any() and moved[100:, 0].std() == pytest.approx(0.6, rel=0.05)
    assert (moved[:, 1] != 0).mean() == pytest.approx(0.2, abs=0.02)


def test_tolerant_models_are_steadier_under_label_noise():
    frame, options = blobs(400), {"target": "class", "levels": "0.05,0.2", "repeats": 2, "sample": 300}
    found = stability(frame, **options)
    assert found.comparison.height == 20 and found.n_rows == 300 and found.steadiest["label"] in ("owa", "vqrs")
    by = {row[:3]: row for row in found.comparison.rows()}
    assert all(by[noise, 0.05, model][3] < by[noise, 0.2, model][3] for noise, _, model in by)
    assert by["label", 0.2, "ic"][-1] == pytest.approx(0.8) and by["label", 0.2, "vqrs"][-1] > 0.98
    assert by["label", 0.2, "owa"][5] > by["label", 0.2, "ic"][5] + 0.1
    assert_frame_equal(found.comparison, stability(frame.reverse(), **options).comparison)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (stability, {"levels": "0.1,2"}, "--levels must be"),
        (audit, {"ignore": ["u", "v"]}, "No column is left"),
        (miner.find_reducts, {"kind": "fuzzy", "beta": 0.1}, "Leave out --beta"),
        (miner.find_reducts, {"neighbours": 5}, "belongs to --kind fuzzy"),
    ],
)
def test_mistakes_are_named(function, options, message):
    with pytest.raises(miner.InputError, match=message):
        function(blobs(50).with_columns(junk=0), target="class", **options)


def test_stability_takes_fewer_rows_of_a_wide_table_unless_told():
    frame = pl.DataFrame(np.random.default_rng(0).random((110, 1000))).with_columns(y=np.arange(110) % 2)
    compared = [stability(frame, target="y", levels="0.1", repeats=1, sample=rows).n_rows for rows in (None, 110)]
    assert compared == [100, 110]


def test_gamma_of_a_large_table_is_counted_on_a_stated_sample(monkeypatch):
    monkeypatch.setattr("miner.workbench.fuzzy.reducts._ROWS", 500)
    frame = blobs(3000)
    whole = miner.find_reducts(frame, target="class", kind="fuzzy")
    monkeypatch.setattr("miner.workbench.fuzzy.reducts._GAMMA_ROWS", 2000)
    sampled = miner.find_reducts(frame, target="class", kind="fuzzy")
    assert sampled.reducts == whole.reducts
    assert sampled.found[0].gamma == pytest.approx(whole.found[0].gamma, abs=0.02)
    assert ["random 2,000" in " ".join(found.notices) for found in (whole, sampled)] == [False, True]
