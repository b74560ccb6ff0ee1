"""Variable-precision reducts and the expected gain against brute force, and what a run says its rules rest on."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import miner
from benchmarks import generators
from benchmarks.ablation import NOISE, with_noise
from miner import methods, tuning

pytestmark = pytest.mark.usefixtures("one_fold")


def table(seed):
    """Up to three classes that follow a few of some nominal columns, with noise."""
    rng = np.random.default_rng(seed)
    n, width = int(rng.integers(20, 400)), int(rng.integers(3, 7))
    codes = rng.integers(0, rng.integers(2, 4, width), (n, width))
    score = codes @ (rng.random(width) * (rng.random(width) < 0.6)) + rng.normal(0, rng.choice([0.05, 0.3]), n)
    labels = np.digitize(score, np.quantile(score, [[0.5], [0.3, 0.7], [0.85]][seed % 3]))
    return pl.DataFrame({f"a{i}": [f"v{code}" for code in codes[:, i]] for i in range(width)} | {"d": labels})


def granules(frame, names):
    found = defaultdict(Counter)
    for *key, label in frame.select(*names, "d").iter_rows():
        found[tuple(key)][label] += 1
    return list(found.values())


def approximated(frame, names, beta):
    """The rows in the positive region, and those of the smaller classes that lie in their own approximation."""
    largest, rows, minor = frame["d"].mode().min(), 0, 0
    for classes in granules(frame, names):
        [(label, most)] = classes.most_common(1)
        if most >= (1 - Fraction(str(beta))) * classes.total():
            rows, minor = rows + classes.total(), minor + most * (label != largest)
    return rows, minor


def keeping(frame, beta):
    """Every set of attributes that keeps gamma."""
    names = frame.drop("d").columns
    rows, minor = approximated(frame, names, beta)
    is_lax = approximated(frame, (), beta)[0] > 0
    least = (1 - Fraction(str(tuning.GAMMA_TOLERANCE))) * rows, (1 - Fraction(str(beta))) * minor * is_lax
    subsets = (subset for n in range(len(names) + 1) for subset in combinations(names, n))
    return {frozenset(s) for s in subsets if all(np.greater_equal(approximated(frame, s, beta), least))}


@pytest.mark.parametrize("beta", [0, 0.1, 0.3, 0.45])
def test_reducts_keep_gamma_and_can_spare_no_attribute(beta):
    sizes = set()
    for frame in map(table, range(10)):
        found, kept = miner.find_reducts(frame, target="d", beta=beta), keeping(frame, beta)
        for reduct in found.found:
            names = frozenset(reduct.attributes)
            assert names in kept and not any(names - {name} in kept for name in names)
            assert reduct.gamma == pytest.approx(approximated(frame, names, beta)[0] / frame.height)
            sizes.add(len(names))
        assert set(found.core) == frozenset.intersection(*kept)
    assert len(sizes) > 2


def test_beta_decides_the_reduct():
    rows = [("p", "u", "yes")] * 45 + [("p", "v", "no")] * 15 + [("q", "u", "no")] * 45 + [("q", "v", "no")] * 15
    frame = pl.DataFrame(rows, ["a", "b", "d"], orient="row")
    assert [miner.find_reducts(frame, target="d", beta=b).reducts for b in (0.2, 0.3)] == [[["a", "b"]], [["a"]]]


def test_rules_draw_only_on_the_reducts_at_their_beta():
    runs = [miner.mine(table(seed), target="d", beta=0.2) for seed in range(6)]
    assert sum(len(run.model.rules) for run in runs) > 10
    for run in runs:
        assert {reduct.kind for reduct in run.reduction.found} == {"approximate"}
        used = {c.attribute for rule in run.model.rules for c in rule.conditions}
        assert used <= {name for reduct in run.reduction.reducts for name in reduct}


def test_the_expected_gain_is_ziarkos_and_the_regions_are_counted():
    for frame in (table(seed) for seed in range(12) if seed % 3 == 2):
        best, base = miner.find_reducts(frame, target="d").found[0], frame["d"].mean()
        paths = [granules(frame, best.attributes[: i + 1]) for i in range(len(best.attributes))]
        gains = [sum(abs(g[1] - base * g.total()) for g in own) / (2 * base * (1 - base) * len(frame)) for own in paths]
        assert list(best.gains) == pytest.approx(gains) and list(best.gains) == sorted(best.gains)
        if gains:
            rates = np.repeat([g[1] / g.total() for g in paths[-1]], [g.total() for g in paths[-1]])
            assert best.lower_bound < base < best.upper_bound
            assert best.positive_share == pytest.approx((rates >= best.upper_bound).mean())
            assert best.negative_share == pytest.approx((rates <= best.lower_bound).mean())


@pytest.mark.parametrize("method", ["lem2", "minimal", "cover", "boxes", "dominance"])
def test_a_method_that_finds_no_reduct_reports_none(method):
    frame = pl.DataFrame({"x": np.arange(60) % 20, "z": np.arange(60) % 7}).with_columns(d=pl.col("x") // 10)
    run = miner.mine(frame, target="d", method=method)
    assert (run.reduction.found, run.reduction.gamma, run.reduction.beta) == ((), None, None)
    assert run.columns["attribute"].to_list() == ["x"] and run.reduction.attributes["significance"].is_null().all()


def test_written_rules_are_counted_once_and_rest_on_no_cuts(monkeypatch):
    counted, count = [], methods.count_mined
    monkeypatch.setattr(methods, "count_mined", lambda *given, **more: counted.append(1) or count(*given, **more))
    frame = pl.DataFrame({"x": range(90), "d": ["a"] * 30 + ["b"] * 20 + ["c"] * 40})
    run = miner.import_rules(frame, target="d", rules="IF x < 40 THEN d = a")
    assert (counted, run.reduction.found, run.reduction.cuts.height) == ([1], (), 0)
    assert (run.default_decision, run.model.places) == ("c", ((50, 40), (40, 30)))


def test_a_columns_loss_is_what_shuffling_it_costs():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.random(3000) for name in ("x", "y", "idle")})
    run = miner.mine(frame.with_columns(d=(pl.col("x") > 0.5) & (pl.col("y") > 0.2)), target="d", preset="short")
    # Shuffling changes a condition's truth in 2p(1 - p) of the rows, which matters where the other holds.
    assert run.columns["attribute"].to_list() == ["x", "y"]
    assert run.columns["accuracy_lost"].to_list() == pytest.approx([0.5 * 0.8, 0.32 * 0.5], abs=0.025)


def test_rules_keep_off_hundreds_of_noise_columns():
    frame = with_noise(generators.planted_rules(700, columns=9))
    model = miner.RuleClassifier(preset="accurate").fit(frame.drop("class"), frame["class"]).model_
    assert len(model.attributes) > 4 and sum(name.startswith(NOISE) for name in model.attributes) <= 3
