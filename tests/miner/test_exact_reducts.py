import json
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from benchmarks.generators import PLANTED_REDUCT, planted_reduct
from miner import find_reducts
from miner.errors import InputError
from miner.workbench.exact.approximations import approximate
from miner.workbench.exact.bireducts import find_bireducts

ROWS = ["011101", "110101", "100010", "110101", "100010", "011110", "011110", "100101", "100100"]
T9 = pl.DataFrame([list(map(int, row)) for row in ROWS], schema=list("abcefd"), orient="row")
KNOWN = "hiring golf pawlak_1991 zoo lymphography tic_tac_toe vote breast_cancer soybean_small mushroom".split()  # noqa: SIM905


def table(*rows):
    return pl.DataFrame(rows, schema=list("abd"), orient="row")


def random_table(seed, names="abcefg"):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(6, 50))
    columns = {name: rng.integers(0, rng.integers(2, 5), rows) for name in names}
    labels = np.where(rng.random(rows) < 0.3, rng.integers(0, 3, rows), columns["a"] > columns["b"])
    labels[:2] = 0, 1
    return pl.DataFrame(columns | {"d": labels}).with_columns(pl.col("c").replace(0, None))


def class_counts(frame, attributes):
    """For each row, the class counts of its block."""
    keys = [row[:-1] for row in frame.select(*attributes, "d").rows()]
    blocks = {key: Counter() for key in keys}
    for key, label in zip(keys, frame["d"], strict=True):
        blocks[key][label] += 1
    return [blocks[key] for key in keys]


def preserved(kind, counts, beta):
    if kind == "upper":
        return [{k for k in c if c[k] > beta * c.total()} for c in counts]
    labels = [next((k for k in c if c[k] >= (1 - beta) * c.total()), None) for c in counts]
    return labels if kind == "distribution" else labels.count(None)


def slow_reducts(frame, kind, beta):
    """By the definitions, trying every subset."""
    names = frame.drop("d").columns
    wanted, found = preserved(kind, class_counts(frame, names), beta), []
    for subset in (s for size in range(len(names) + 1) for s in combinations(names, size)):
        if (
            not any(set(r) <= set(subset) for r in found)
            and preserved(kind, class_counts(frame, subset), beta) == wanted
        ):
            found.append(list(subset))
    return found


@pytest.mark.parametrize("kind", ["pawlak", "ziarko", "distribution"])
def test_the_tutorial_table_has_one_reduct_of_every_kind_at_beta_0(kind):
    found = find_reducts(T9, target="d", kind=kind, all=True)
    assert (found.reducts, found.core, found.gamma, found.partial) == ([["b", "f"]], ["b", "f"], 7 / 9, False)
    assert found.found[0].gammas == (0, 7 / 9)


def test_a_ziarko_reduct_may_reverse_a_label_and_a_distribution_reduct_may_not():
    frame, options = table((0, 0, 0), (0, 1, 1), (1, 0, 1)), {"target": "d", "beta": 1 / 3}
    gammas = [approximate(frame, **options, attribute=names).gamma for names in ("a", "b", ["a", "b"])]
    assert gammas == [1 / 3, 1 / 3, 1]
    ziarko = find_reducts(frame, **options, kind="ziarko", all=True)
    assert (ziarko.reducts, ziarko.core, ziarko.gamma) == ([[]], [], 1)
    assert approximate(frame.with_columns(a=0, b=0), **options).blocks.row(0) == (1, 3, "1")
    assert find_reducts(frame, **options, kind="distribution", all=True).reducts == [["a", "b"]]
    # Both have positive significance, yet neither is in the core.
    both = approximate(frame, **options)
    assert (both.attributes["significance"].to_list(), both.core) == ([2 / 3, 2 / 3], [])


def test_a_subset_with_a_higher_gamma_does_not_spoil_a_ziarko_reduct():
    frame, options = table((0, 0, 0), (0, 0, 1), (0, 1, 0)), {"target": "d", "beta": 1 / 3}
    gammas = [approximate(frame, **options, attribute=names).gamma for names in ("a", "b", ["a", "b"])]
    assert gammas == [1, 1 / 3, 1 / 3]
    assert find_reducts(frame, **options, kind="ziarko", all=True).reducts == [["b"]]


@pytest.mark.parametrize("seed", range(25))
def test_every_kind_and_search_meets_the_definition(seed):
    frame, beta = random_table(seed), Fraction(1, 3 + seed % 3)
    for kind, at in (("pawlak", 0), ("ziarko", beta), ("distribution", beta), ("upper", beta * (seed % 2))):
        expected = slow_reducts(frame, kind, at)
        core = [name for name in frame.columns if all(name in reduct for reduct in expected)]
        shortest = [reduct for reduct in expected if len(reduct) == len(expected[0])]
        options = {"kind": "distribution", "upper": True} if kind == "upper" else {"kind": kind}
        one, short, every, every_short = found = [
            find_reducts(frame, target="d", beta=float(at), all=every, shortest=short, **options)
            for every in (False, True)
            for short in (False, True)
        ]
        assert (every.reducts, every_short.reducts) == (expected, shortest)
        assert [sorted(reduct) in expected for reduct in one.reducts] == [True]
        assert [reduct in shortest for reduct in short.reducts] == [True]
        assert [(result.core, result.partial) for result in found] == [(core, False)] * 4
        for reduct in every.found:
            unlabelled = preserved("ziarko", class_counts(frame, reduct.attributes), at)
            assert reduct.gamma == pytest.approx(1 - unlabelled / frame.height)
        if kind in ("pawlak", "ziarko"):
            assert approximate(frame, target="d", beta=float(at)).core == core


@pytest.mark.parametrize("seed", range(4))
def test_all_reducts_of_wider_tables(seed):
    frame = random_table(seed, "abcefghijkl")
    assert find_reducts(frame, target="d", kind="pawlak", all=True).reducts == slow_reducts(frame, "pawlak", 0)


@pytest.mark.parametrize(
    ("kind", "beta", "budget"), [("pawlak", 0, 200), ("ziarko", 0.1, 2000), ("distribution", 0.3, 200)]
)
def test_a_budget_gives_only_true_reducts_and_says_that_they_are_not_all(kind, beta, budget):
    frame = random_table(0, "abcefghijkl")
    options = {"target": "d", "kind": kind, "beta": beta, "all": True}
    every = find_reducts(frame, **options)
    some, reversed_rows = (find_reducts(f, **options, budget=budget) for f in (frame, frame.reverse()))
    assert some.partial
    assert "partial" in some.notices[-1]
    assert 0 < len(some.reducts) < len(every.reducts)
    assert all(reduct in every.reducts for reduct in some.reducts)
    assert some.reducts == reversed_rows.reducts


def test_no_set_is_called_a_ziarko_reduct_without_proof():
    found = find_reducts(random_table(0), target="d", kind="ziarko", beta=0.2, budget=2)
    assert (found.reducts, found.core, found.partial) == ([], [], True)
    assert found.gamma == approximate(random_table(0), target="d", beta=0.2).gamma
    named = found.notices[-1].split("proved to be a reduct. ")[1].split(" together")[0].split(", ")
    for kept in [named, *([a for a in named if a != dropped] for dropped in named)]:
        gamma = approximate(random_table(0), target="d", beta=0.2, attribute=kept).gamma
        assert (gamma == found.gamma) == (kept == named)


def test_a_long_search_can_be_cancelled():
    def cancel(stage, done):
        if stage == "Searching for reducts" and done > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        find_reducts(planted_reduct(300), cancel, target="class", kind="pawlak", all=True)


def test_an_attribute_with_more_values_than_16_bits_hold():
    frame = pl.DataFrame({"a": range(70_000)}).with_columns(b=pl.col("a") % 2, c=pl.col("a") % 3, d=pl.col("a") % 6)
    assert find_reducts(frame, target="d", kind="pawlak", nominal=True, all=True).reducts == [["a"], ["b", "c"]]


@pytest.mark.parametrize("name", KNOWN)
def test_all_reducts_and_the_core_are_the_known_ones(data_dir, name):
    known = json.loads((data_dir / "known/reducts.json").read_text())[name]
    frame = pl.read_csv(data_dir / f"known/{name}.csv")
    found = find_reducts(frame, target="class", kind="pawlak", nominal=True, all=True)
    assert sorted(found.reducts) == sorted(known["reducts"])
    assert (found.core, found.gamma) == (known["core"], known["positive_region"] / known["rows"])
    assert find_reducts(frame, target="class", kind="pawlak", nominal=True).core == known["core"]
    assert approximate(frame, target="class", nominal=True).core == known["core"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pawlak", "beta": 0.1}, "admit no error"),
        ({"all": True}, "--all needs --kind"),
        ({"kind": "ziarko", "upper": True}, "needs --kind distribution"),
        ({"kind": "pawlak", "budget": 0}, "at least 1"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        find_reducts(T9, target="d", **options)


def determines(frame, attributes):
    return all(len(counts) == 1 for counts in class_counts(frame, attributes))


@pytest.mark.parametrize("epsilon", [None, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_bireducts_meet_the_definition(seed, epsilon):
    frame = random_table(seed)
    result = find_bireducts(frame, target="d", ensemble=20, epsilon=epsilon)
    covering = np.zeros(frame.height)
    for bireduct_id, attributes, n_rows, coverage, draws in result.bireducts.rows():
        rows = result.covered(bireduct_id).to_list()
        assert len(rows) == n_rows == round(coverage * frame.height)
        assert epsilon is None or coverage >= 1 - epsilon
        assert determines(frame[rows], attributes)
        assert not any(determines(frame[rows], set(attributes) - {a}) for a in attributes)
        assert not any(determines(frame[[*rows, row]], attributes) for row in set(range(frame.height)) - set(rows))
        covering[rows] += draws / 20
    assert result.rows["coverage"].to_list() == pytest.approx(covering)
    again = find_bireducts(frame.reverse(), target="d", ensemble=20, epsilon=epsilon)
    assert again.bireducts.equals(result.bireducts)


def test_importance_is_the_mean_loss_of_covered_rows():
    frame = random_table(0)
    result = find_bireducts(frame, target="d", ensemble=10, epsilon=0.2)

    def covered(attributes):
        return sum(max(c.values()) / c.total() for c in class_counts(frame, attributes)) / frame.height

    for name, importance, frequency in result.importance.rows():
        having = [(set(a), draws) for a, draws in result.bireducts.select("attributes", "draws").rows() if name in a]
        assert frequency == pytest.approx(sum(draws for _, draws in having) / 10)
        assert importance == pytest.approx(sum((covered(a) - covered(a - {name})) * n for a, n in having) / 10)


def test_an_ensemble_finds_the_planted_attributes_and_none_in_noise():
    frame = planted_reduct(3000)
    assert set(find_bireducts(frame, target="class").importance["attribute"][:6]) == set(PLANTED_REDUCT)
    noise = find_bireducts(frame.drop(PLANTED_REDUCT), target="class", ensemble=20)
    assert noise.importance["importance"].max() < 0.001


def test_an_epsilon_that_no_attributes_reach_is_refused():
    with pytest.raises(InputError, match=r"leave out 1 of 9 rows. Give at least 0\.1112"):
        find_bireducts(T9, target="d", epsilon=0.1)
    assert find_bireducts(T9, target="d", epsilon=0.1112).bireducts["n_rows"].min() == 8


def test_a_table_without_attributes_has_the_empty_reduct_and_bireduct():
    frame = T9.select("d", a=1)
    assert find_reducts(frame, target="d", kind="pawlak", all=True).reducts == [[]]
    assert find_bireducts(frame, target="d").bireducts.rows() == [(1, [], 5, 5 / 9, 100)]
