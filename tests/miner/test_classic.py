"""All minimal rules, minimal covers, LEM2 and the discretisers, against worked values and slow, obvious versions."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations

import duckdb
import numpy as np
import polars as pl
import pytest

import miner
from benchmarks import generators
from miner.cuts.discretisers import mdl_places, quantile_places
from miner.fitting import fit
from miner.methods import find_cuts
from miner.options import MineOptions
from miner.tables.table import read_table
from miner.workbench.classic import covering, index, rules

pytestmark = pytest.mark.usefixtures("one_fold")


def table_of(names, rows):
    return pl.DataFrame([list(map(int, row)) for row in rows.split()], list(names), orient="row")


T9 = table_of("abcefd", "011101 110101 100010 110101 100010 011110 011110 100101 100100")


def fitted(frame, **options):
    chosen = MineOptions(target="d", **options)
    return fit(read_table(frame, chosen), chosen)


def found(frame, kind="certain", **options):
    model = fitted(frame, **options)
    return [
        (
            frozenset((c.attribute, c.values[0] if c.values else None) for c in rule.conditions),
            model.classes[rule.label],
        )
        for rule in model.rules
        if rule.kind == kind
    ]


def random_table(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(8, 150), rng.integers(2, 6)
    columns = {f"a{i}": [0, 1, *rng.integers(rng.integers(2, 4), size=n)] for i in range(m)}
    frame = pl.DataFrame(columns).with_columns(pl.col("a0").replace(2, None))
    signal = (frame["a1"].to_numpy() + frame[:, -1].to_numpy() * (rng.random(n + 2) < 0.8)) % 3
    return frame.with_columns(d=np.append([0, 1], signal[2:]))


class Naive:
    """The definitions, on sets of row numbers."""

    def __init__(self, frame, beta):
        self.rows = [frozenset(row.items()) for row in frame.drop("d").rows(named=True)]
        self.decisions, self.beta = frame["d"].to_list(), Fraction(str(beta or 0))
        self.pairs = sorted(
            frozenset().union(*self.rows), key=lambda pair: (pair[0], -1 if pair[1] is None else pair[1])
        )

    def cover(self, rule):
        return {i for i, row in enumerate(self.rows) if row >= set(rule)}

    def holds(self, rule, good):
        return len(self.cover(rule) - good) <= self.beta * len(self.cover(rule))

    def concepts(self, kind):
        for label in sorted(set(self.decisions)):
            own = {i for i, decision in enumerate(self.decisions) if decision == label}
            upper = {i for i, row in enumerate(self.rows) if self.cover(row) & own}
            lower = {i for i, row in enumerate(self.rows) if self.holds(row, own)}
            yield (label, lower, own) if kind == "certain" else (label, upper, upper)

    def minimal(self, kind):
        for label, goal, good in self.concepts(kind):
            for row in {self.rows[i] for i in goal}:
                subsets = (frozenset(s) for n in range(len(row) + 1) for s in combinations(row, n))
                holding = [subset for subset in subsets if self.holds(subset, good)]
                yield from ((rule, label) for rule in holding if not any(other < rule for other in holding))

    def lem2(self, kind):
        for label, goal, good in self.concepts(kind):
            grown, left = [], set(goal)
            while left:
                rule = []
                while not self.holds(rule, good):
                    wanted = left & self.cover(rule)
                    scores = {
                        p: (len(wanted & self.cover([p])), -len(self.cover([p]))) for p in self.pairs if p not in rule
                    }
                    rule.append(max(scores, key=scores.get))
                while idle := [pair for pair in rule if self.holds(set(rule) - {pair}, good)]:
                    rule.remove(idle[0])
                grown.append(frozenset(rule))
                left -= self.cover(rule)
            for rule in list(grown):
                if goal <= set().union(*(self.cover(other) for other in grown if other != rule)):
                    grown.remove(rule)
            yield from ((rule, label) for rule in grown)


def test_all_minimal_rules_of_the_tutorial_table():
    model = fitted(T9, method="minimal", beta=0)
    assert {
        rule.premise: (rule.label, each.strength) for rule, each in zip(model.rules, model.figures, strict=True)
    } == {
        "f = 1": (0, 4),
        "e = 0": (0, 2),
        "b = 1 AND f = 0": (1, 3),
        "a = 1 AND b = 1": (1, 2),
        "b = 1 AND c = 0": (1, 2),
        "a = 0 AND f = 0": (1, 1),
        "c = 1 AND f = 0": (1, 1),
    }
    assert [each.strength for each in model.figures] == [4, 3, 2, 2, 2, 1, 1]


def test_an_admissible_error_is_compared_exactly():
    rows = fitted(T9, method="minimal", beta=0.2).rules_frame().select("text", "strength", "accuracy").rows()
    assert ("IF f = 0 THEN d = 1", 5, 0.8) in rows


def test_a_rule_may_need_no_condition():
    frame = table_of("abd", "000 011 101")
    assert (frozenset(), 1) in found(frame, method="minimal", beta=1 / 3)
    model = fitted(frame, method="cover", beta=1 / 3)
    assert model.rules_frame()["text"].to_list() == ["IF a = 0 AND b = 0 THEN d = 0", "IF TRUE THEN d = 1"]
    in_sql = duckdb.sql(f"SELECT {model.prediction_sql()} FROM frame").fetchall()
    assert model.predict(frame)["prediction"].to_list() == [label for (label,) in in_sql] == [0, 1, 1]


def test_possible_rules_cover_the_boundary_and_come_last():
    rules = fitted(T9, method="lem2").rules
    assert [(rule.premise, rule.label, rule.kind) for rule in rules] == [
        ("f = 1", 0, "certain"),
        ("b = 1 AND f = 0", 1, "certain"),
        ("f = 0", 1, "possible"),
        ("b = 0", 0, "possible"),
    ]


@pytest.mark.parametrize(("kind", "beta"), [("certain", 0), ("certain", 0.25), ("possible", None)])
@pytest.mark.parametrize("seed", range(12))
def test_rule_sets_meet_their_definitions(seed, kind, beta):
    frame = random_table(seed)
    naive, options = Naive(frame, beta), {"kind": kind, "rule_kind": kind, "beta": beta}
    minimal = set(naive.minimal(kind))
    assert Counter(found(frame, method="minimal", **options)) == Counter(minimal)
    assert Counter(found(frame, method="lem2", **options)) == Counter(naive.lem2(kind))
    cover = found(frame, method="cover", **options)
    assert set(cover) <= minimal
    for label, goal, _ in naive.concepts(kind):
        parts = [naive.cover(rule) & goal for rule, decision in cover if decision == label]
        times = Counter(row for part in parts for row in part)
        assert set(times) == goal and all(any(times[row] == 1 for row in part) for part in parts)


def test_lem2_is_the_same_however_many_counts_it_keeps(monkeypatch):
    frame = pl.DataFrame(np.random.default_rng(0).integers(3, size=(200, 7)), [*"abcefg", "d"], orient="row")
    expected = Counter(Naive(frame, 0).lem2("certain"))
    for room in (0, 60, 10**6):
        monkeypatch.setattr(covering, "_KEPT_COUNTS", room)
        assert Counter(found(frame, method="lem2", kind="certain", rule_kind="certain")) == expected


def test_limits_leave_exactly_the_minimal_rules_within_them():
    frame = random_table(5)
    naive = Naive(frame, 0.25)
    within = {(r, label) for r, label in naive.minimal("certain") if len(r) <= 2 and len(naive.cover(r)) >= 4}
    assert set(found(frame, method="minimal", beta=0.25, max_length=2, min_strength=4)) == within != set()


def test_a_search_that_runs_out_says_so():
    short = miner.mine(T9, target="d", method="minimal", beta=0, budget=25)
    assert short.rules["length"].to_list() == [1, 1]
    assert any("partial" in notice and "up to 1 attribute." in notice for notice in short.notices)
    completed = miner.mine(T9, target="d", method="cover", beta=0, budget=25)
    assert completed.rules["support"].sum() == 7 and any("LEM2 covered" in notice for notice in completed.notices)


@pytest.mark.parametrize(("method", "most", "strengths"), [("minimal", 2, [4, 3]), ("lem2", 1, [4])])
def test_the_number_of_rules_is_limited(monkeypatch, method, most, strengths):
    monkeypatch.setattr(rules, "MOST_RULES", most)
    result = miner.mine(T9, target="d", method=method, beta=0)
    assert result.rules["strength"].to_list() == strengths
    assert any("partial" in notice for notice in result.notices)


def test_too_many_values_are_refused(monkeypatch):
    monkeypatch.setattr(index, "MOST_BITS", 1000)
    with pytest.raises(miner.InputError, match="too many for a classic rule set"):
        fitted(T9, method="lem2")


@pytest.mark.parametrize("discretiser", ["density", "quantile", "mdl"])
def test_numbers_are_cut_and_row_order_changes_nothing(discretiser):
    frame = generators.planted_rules(400, columns=9).rename({"class": "d"})
    model = fitted(frame, method="lem2", discretiser=discretiser)
    assert all(
        each.accuracy == 1 for rule, each in zip(model.rules, model.figures, strict=True) if rule.kind == "certain"
    )
    assert (model.decide(frame)[1] > 0).all()
    assert fitted(frame.reverse(), method="lem2", discretiser=discretiser) == model


def test_nominal_keeps_every_value_apart():
    frame = pl.DataFrame({"x": range(20), "d": [0] * 10 + [1] * 10})
    assert [len(fitted(frame, method="lem2", nominal=nominal).rules) for nominal in (False, True)] == [2, 20]


def test_the_minimal_set_of_pawlaks_book(data_dir):
    frame = pl.read_csv(next((data_dir / "known").glob("pawlak_1991*")))
    cover = miner.mine(frame, target=frame.columns[-1], method="cover").rules
    assert len(cover) == 4 and cover["support"].sum() >= frame.height


def naive_mdl(values, labels, start=0):
    def entropy(part):
        return -sum(n / len(part) * math.log2(n / len(part)) for n in Counter(part).values())

    n, gaps = len(values), [i for i in range(1, len(values)) if values[i] != values[i - 1]]
    if not gaps:
        return []
    at = min(gaps, key=lambda i: round(i * entropy(labels[:i]) + (n - i) * entropy(labels[i:]), 8))
    low, high, k = labels[:at], labels[at:], len(set(labels))
    gain = entropy(labels) - (at * entropy(low) + (n - at) * entropy(high)) / n
    delta = math.log2(3**k - 2) - (k * entropy(labels) - len(set(low)) * entropy(low) - len(set(high)) * entropy(high))
    if gain <= (math.log2(n - 1) + delta) / n:
        return []
    return [*naive_mdl(values[:at], low, start), start + at, *naive_mdl(values[at:], high, start + at)]


@pytest.mark.parametrize("seed", range(15))
def test_mdl_cuts_follow_fayyad_and_irani(seed):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.integers(40, size=200))
    labels = np.where(rng.random(200) < seed / 15, rng.integers(3, size=200), values // 8 % 3)
    assert mdl_places(values, labels).tolist() == naive_mdl(values.tolist(), labels.tolist())


def test_quantiles_weigh_rows_and_keep_equal_values_together():
    assert quantile_places(np.arange(6), np.array([4, 1, 1, 1, 1, 0]), 2).tolist() == [1]
    assert quantile_places(np.array([0] * 9 + [1]), np.ones(10), 5).tolist() == [9]
    assert quantile_places(np.zeros(5), np.ones(5), 5).tolist() == []


@pytest.mark.parametrize("seed", range(3))
def test_density_cuts_see_every_value_where_rows_repeat(seed):
    x = np.random.default_rng(seed).integers(10, size=20_000)
    assert fitted(pl.DataFrame({"x": x, "d": x >= 7}), seed=seed).deciding[0].premise == "x >= 7"


def test_stored_cuts_name_their_discretiser():
    frame = pl.DataFrame({"x": range(100), "z": [0, 1, 2, None] * 25, "d": [0] * 30 + [1] * 70})

    def cuts(**options):
        return find_cuts(frame, target="d", **options).cuts.select("attribute", "cut", "origin").rows()

    assert cuts(discretiser="mdl") == [("x", 30, "mdl")]
    quartiles = [("x", cut, "quantile") for cut in (25, 50, 75)]
    assert cuts(discretiser="quantile", bins=4, cuts={"z": [2]}) == [*quartiles, ("z", 2, "fixed")]
    assert fitted(frame, discretiser="quantile", bins=4).deciding[0].premise == "x < 25"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule_kind": "certain"}, "--rule-kind does not apply to --method default"),
        ({"method": "lem2", "preset": "accurate"}, "--preset does not apply"),
        ({"method": "lem2", "rule_kind": "possible", "beta": 0.1}, "Leave out --beta"),
        ({"method": "lem2", "nominal": True, "discretiser": "mdl"}, "--nominal cuts no column"),
        ({"bins": 4}, "--bins needs --discretiser quantile"),
        ({"bins": 4000, "discretiser": "quantile"}, "limit is 1,000"),
    ],
)
def test_options_that_do_not_apply_are_refused(options, message):
    with pytest.raises(miner.InputError, match=message):
        miner.mine(T9, target="d", **options)


def test_a_large_table_gets_fewer_rules(monkeypatch):
    monkeypatch.setattr("miner.workbench.classic.rules.MOST_CELLS_PASSED", 30)
    mined = miner.mine(T9, target="d", method="minimal")
    assert 0 < mined.rules.height < 7 and any("strongest are kept" in notice for notice in mined.notices)
