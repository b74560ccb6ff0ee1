"""The dominance approach against its definitions, pair by pair."""

from datetime import date
from fractions import Fraction
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import miner
from miner.model.matching import matches
from miner.workbench.classic import cones as search
from miner.workbench.classic import domlem


def table(seed, n=None, levels=5):
    """A frame in which less of a1 is better, its values turned so that more always is, and its classes."""
    rng = np.random.default_rng(seed)
    n, width = n or int(rng.integers(10, 60)), int(rng.integers(2, 6))
    values = rng.integers(0, levels, (n, width)).astype(float)
    score = values[:, :3].mean(axis=1) / levels + rng.normal(0, rng.choice([0.02, 0.15]), n)
    labels = np.argsort(np.argsort(score)) * rng.integers(2, 5) // n
    values[rng.random(values.shape) < 0.1 * (seed % 3 == 0)] = np.nan
    frame = pl.DataFrame(values, [f"a{i}" for i in range(width)], orient="row")
    return frame.with_columns(a1=-pl.col("a1"), d=labels), values, labels


OPTIONS = {"target": "d", "monotone": {"a1": "down"}}


def cones(values):
    return ((values[None] >= values[:, None]) | np.isnan(values[:, None])).all(axis=2)


def unions(values, labels, consistency=0):
    """Each union's members and lower approximation, by its sign and class."""
    found, share = {}, Fraction(str(consistency))
    for sign, turn, classes in (("<=", -1, range(labels.max())), (">=", 1, range(1, labels.max() + 1))):
        cone = cones(turn * values)
        for t in classes:
            inside = turn * labels >= turn * t
            found[sign, t] = inside, inside & (cone[:, ~inside].sum(axis=1) <= int(share * (~inside).sum()))
    return found


def quality(values, labels):
    return np.all([inside == lower for inside, lower in unions(values, labels).values()], axis=0).mean()


@pytest.mark.parametrize("consistency", [0, 0.1])
def test_unions_and_their_regions(consistency):
    for seed in range(20):
        frame, values, labels = table(seed)
        found = miner.approximate(frame, dominance=True, consistency=consistency, **OPTIONS)
        wanted = unions(values, labels, consistency)
        sizes = [(f"{sign}{t}", inside.sum(), lower.sum()) for (sign, t), (inside, lower) in wanted.items()]
        assert found.unions.select("union", "size", "lower").rows() == sizes
        assert found.quality == found.gamma == quality(values, labels)
        for (sign, t), (_, lower) in wanted.items():
            negative = wanted[("<=", t - 1) if sign == ">=" else (">=", t + 1)][1]
            regions = np.where(lower, "positive", np.where(negative, "negative", "boundary"))
            assert found.regions(f"{sign}{t}")["region"].to_list() == regions.tolist()


def test_reducts_core_and_significances():
    for seed in range(20):
        frame, values, labels = table(seed)
        names, whole = frame.columns[:-1], quality(values, labels)
        subsets = [s for size in range(len(names) + 1) for s in combinations(range(len(names)), size)]
        keeping = [set(s) for s in subsets if quality(values[:, list(s)], labels) == whole]
        reducts = [[names[a] for a in sorted(s)] for s in keeping if not any(other < s for other in keeping)]
        every = miner.find_reducts(frame, kind="dominance", all=True, **OPTIONS)
        found = miner.approximate(frame, dominance=True, **OPTIONS)
        assert (every.reducts, every.gamma) == (reducts, whole) and found.reduct in reducts
        assert every.core == found.core == [name for name in names if all(name in reduct for reduct in reducts)]
        losses = [whole - quality(np.delete(values, a, axis=1), labels) for a in range(len(names))]
        assert found.attributes["significance"].to_list() == pytest.approx(losses)


def fitted(frame, **options):
    classifier = miner.RuleClassifier(method="dominance", monotone=OPTIONS["monotone"], **options)
    return classifier.fit(frame.drop("d"), frame["d"])


def matched(frame, conditions):
    return next(matches(frame, [conditions]))[1][0].to_numpy()


@pytest.mark.parametrize(("consistency", "exact_rules"), [(0, 100), (0.1, 100), (0, 0)])
def test_rules_hold_are_minimal_and_cover_the_lower_approximations(consistency, exact_rules, monkeypatch):
    monkeypatch.setattr(search, "_EXACT_RULES", exact_rules)
    # The last has more values than a rule grows on, and more cells than judge a condition.
    for frame, values, labels in [*map(table, range(10)), table(2, 700, 10_000)]:
        rules = fitted(frame, consistency=consistency).model_.rules
        for (sign, t), (inside, lower) in unions(values, labels, consistency).items():
            allowed, covered = int(Fraction(str(consistency)) * (~inside).sum()), np.zeros(len(labels), bool)
            for rule in rules:
                if rule.kind == ("at least" if sign == ">=" else "at most") and inside[labels == rule.label].all():
                    covered |= (rows := matched(frame, rule.conditions))
                    if rule.label == t:
                        assert rows[~inside].sum() <= allowed
                        for fewer in combinations(rule.conditions, len(rule.conditions) - 1):
                            assert matched(frame, fewer)[~inside].sum() > allowed
            assert covered[lower].all()


def test_a_rule_is_counted_and_checked_against_its_union():
    frame, _, labels = next(each for each in map(table, range(20)) if len(set(each[2])) > 3)
    mined = miner.mine(frame, method="dominance", **OPTIONS)
    model = miner.RuleSet.from_json(mined.model.to_json())
    assert any(rule.beyond for rule in model.rules)
    for rule, shown in zip(model.rules, model.rules_frame().to_dicts(), strict=True):
        inside = labels >= rule.label if rule.kind == "at least" else labels <= rule.label
        rows = matched(frame, rule.conditions).sum()
        assert (shown["strength"], shown["support"], shown["accuracy"]) == (rows, rows, 1)
        assert (shown["coverage"], shown["lift"]) == pytest.approx((rows / inside.sum(), 1 / inside.mean()))
        assert shown["text"].endswith(f"d {f'is {rule.kind}' if rule.beyond else '='} {rule.label}")
    checked = miner.check(frame, model=model)
    assert checked.formulas["violations"].sum() == 0 and "contradicts" not in checked.pairs["relation"]


@pytest.mark.parametrize("options", [{}, {"consistency": 0.2}, {"max_rules": 4}, {"min_strength": 4, "max_length": 2}])
def test_a_dominating_row_never_gets_a_lower_class(options):
    for seed in range(8):
        frame, values, _ = table(seed)
        new = np.random.default_rng(seed).integers(-2, 11, (400, values.shape[1])) / 2
        rows = pl.DataFrame(new, frame.columns[:-1], orient="row").with_columns(a1=-pl.col("a1"))
        model = fitted(frame, **options)
        classes, chances = model.predict(rows), model.predict_proba(rows)
        assert (classes[None] >= classes[:, None])[cones(new)].all()
        assert chances.shape[1] > 2 or (chances[None, :, 1] >= chances[:, None, 1])[cones(new)].all()


def test_a_consistent_table_is_predicted_as_it_is():
    frame = table(1, 500, 1000)[0].with_columns(d=((pl.col("a0") - pl.col("a1")) // 400).cast(int))
    assert (fitted(frame).predict(frame.drop("d")) == frame["d"].to_numpy()).all()
    assert fitted(frame).rules_.equals(fitted(frame.reverse()).rules_)


def test_orders_flags_dates_and_cuts():
    frame = pl.DataFrame(
        {
            "size": ["S", "M", "L", "S", "S", "S"],
            "flag": [False, False, False, True, False, False],
            "day": [date(2020, 1, day) for day in (5, 5, 5, 5, 2, 5)],
            "x": [1, 2, 3, 4, 5, 60],
            "d": ["poor", "poor", "good", "good", "good", "good"],
        }
    )
    options = {"target": "d", "monotone": {"day": "down"}, "cuts": {"x": 50}}
    order = {"size": ["S", "M", "L"], "d": ["poor", "good"]}
    rules = miner.mine(frame, method="dominance", order=order, **options).model.rules
    assert sorted((rule.kind, rule.premise) for rule in rules) == [
        *(("at least", premise) for premise in ("day <= 2020-01-02", "flag = true", "size >= L", "x >= 50")),
        ("at most", "size <= M AND flag = false AND day >= 2020-01-05 AND x < 50"),
    ]
    declared = frame.cast({name: pl.Enum(levels) for name, levels in order.items()})
    assert miner.approximate(declared, dominance=True, **options).unions["union"].to_list() == ["<=poor", ">=good"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"order": {}}, "order of the classes of 'd', and text has none"),
        ({"order": {"d": ["a", "c"]}}, "--order lacks b"),
        ({"ignore": ()}, "ordered columns, unlike job"),
        ({"monotone": {"y": "up"}}, "--monotone"),
        ({"monotone": {"d": "up"}}, "names the target"),
        ({"monotone": {"x": "left"}}, "up or down"),
        ({"beta": 0.1}, "--consistency sets"),
        ({"consistency": 2}, "from 0 to 1"),
        ({"dominance": False, "consistency": 0.1}, "needs --dominance"),
    ],
)
def test_what_is_refused(options, cause):
    frame = pl.DataFrame({"x": [1, 2, 2, 5], "job": list("ppqq"), "d": list("aabb")})
    valid = {"dominance": True, "order": {"d": ["a", "b"]}, "ignore": "job"}
    with pytest.raises(miner.InputError, match=cause):
        miner.approximate(frame, target="d", **valid | options)


def test_a_table_whose_columns_are_all_set_aside():
    frame = pl.DataFrame({"same": [1] * 6, "d": [0, 0, 1, 1, 2, 2]})
    found = miner.approximate(frame, target="d", dominance=True)
    assert (found.quality, found.reduct, found.unions["upper"].to_list()) == (0, [], [6] * 4)
    assert miner.find_reducts(frame, target="d", kind="dominance", all=True).reducts == [[]]
    assert miner.mine(frame, target="d", method="dominance").default_decision == 1
    assert miner.approximate(frame, target="d", missing_as="any").gamma == 0
    assert miner.mine(frame, target="d", method="lem2", missing_as="any").rules["kind"].to_list() == ["possible"] * 3


def test_too_many_rules_give_a_partial_result(monkeypatch):
    monkeypatch.setattr(domlem, "MOST_RULES", 3)
    mined = miner.mine(table(1, 200)[0], method="dominance", **OPTIONS)
    assert mined.rules.height == 3 and any("limit of 3 rules" in notice for notice in mined.notices)


def test_the_windsor_values(data_dir):
    frame = pl.read_csv(data_dir / "known/windsor.csv")
    exact, lax = (miner.approximate(frame, target="class", dominance=True, consistency=e) for e in (0, 0.1))
    assert exact.quality == lax.quality == 190 / 546
    assert exact.unions["size"].to_list() == [137, 275, 411, 409, 271, 135]
    assert exact.unions["lower"].to_list() == [46, 179, 337, 294, 200, 90]
    assert lax.unions["lower"].to_list() == [134, 275, 409, 391, 268, 135]
