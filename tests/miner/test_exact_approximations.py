from collections import Counter
from datetime import date
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import miner
from miner.errors import InputError
from miner.tables.dictionaries import dictionary
from miner.workbench.exact.approximations import approximate

ROWS = ["011101", "110101", "100010", "110101", "100010", "011110", "011110", "100101", "100100"]
T9 = pl.DataFrame([list(map(int, row)) for row in ROWS], schema=list("abcefd"), orient="row")
X = T9.drop("d").with_columns(x=pl.int_range(1, 10).is_in([1, 2, 3, 6, 7]))


def rows_in(result, *regions, decision=None):
    """Counted from 1, as in the literature."""
    return {row + 1 for row in result.regions(decision).filter(pl.col("region").is_in(regions))["row"]}


def described(result):
    return result.blocks.join(result.block_texts, on="block_id", how="left", maintain_order="left")


def random_table(seed, rows=40):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {name: rng.integers(0, 3, rows) for name in "abc"} | {"d": rng.choice(3, rows, p=[0.6, 0.3, 0.1])}
    )
    return frame.with_columns(pl.col("c").replace(2, None))


def slow_gamma(frame, attributes, beta):
    blocks = {}
    for *key, label in frame.select(*attributes, "d").rows():
        blocks.setdefault(tuple(key), Counter())[label] += 1
    return sum(c.total() for c in blocks.values() if max(c.values()) >= (1 - beta) * c.total()) / frame.height


def test_the_blocks_of_the_tutorial_table():
    result = approximate(T9, target="d")
    blocks = result.rows.group_by("block_id").agg(pl.col("row") + 1)["row"].to_list()
    assert sorted(blocks) == [[1], [2, 4], [3, 5], [6, 7], [8, 9]]
    assert described(result).row(0) == (1, 1, "1", "a = 0 AND b = 1 AND c = 1 AND e = 1 AND f = 0")
    assert described(result).filter(pl.col("label").is_null())["text"].to_list() == [
        "a = 1 AND b = 0 AND c = 0 AND e = 1 AND f = 0"
    ]


def test_the_regions_of_the_tutorial_set():
    result = approximate(X, target="x", decision=True)
    assert rows_in(result, "positive") == {1, 6, 7}
    assert rows_in(result, "boundary") == {2, 3, 4, 5}
    assert rows_in(result, "negative") == {8, 9}
    assert result.sets.row(0) == pytest.approx(("true", 5, 3, 7, 4, 2, 3 / 7, 3 / 9, 7 / 9))


def test_dependency_significance_and_core_of_the_tutorial_table():
    result = approximate(T9, target="d")
    assert (result.gamma, result.core) == (7 / 9, ["b", "f"])
    assert result.attributes["significance"].to_list() == pytest.approx([0, 2 / 9, 0, 0, 3 / 9])


def test_fewer_attributes_can_have_the_higher_gamma_above_beta_0():
    assert approximate(T9, target="d", beta=0.2).gamma == 7 / 9
    only_f = approximate(T9, target="d", beta=0.2, attribute="f")
    assert only_f.gamma == 1
    # In floats, (1 - 0.8) * 5 < 1.
    assert only_f.block_regions.row(1) == (1, "1", 4, "positive")
    assert described(only_f).row(0) == (1, 5, "1", "f = 0")
    assert approximate(T9, target="d", beta=0.199999, attribute="f").gamma == 4 / 9
    assert only_f.sweep.rows() == [(0, "0", 4 / 9), (0.2, "1/5", 1)]


@pytest.mark.parametrize("seed", range(6))
def test_laws_of_the_approximations(seed):
    frame = random_table(seed).with_columns(x=pl.col("d") == 0).drop("d")
    everything, members = set(range(1, 41)), {row + 1 for row in frame["x"].arg_true()}

    def lower_and_upper(rows, beta):
        marked = frame.with_columns(x=pl.int_range(1, 41).is_in(list(rows)))
        result = approximate(marked, condition="x", beta=beta)
        return rows_in(result, "positive"), rows_in(result, "positive", "boundary")

    before = set(), everything
    for beta in (0, 0.25, 1 / 3, 0.49):
        lower, upper = lower_and_upper(members, beta)
        assert beta or lower <= members <= upper
        assert before[0] <= lower <= upper <= before[1]
        assert upper == everything - lower_and_upper(everything - members, beta)[0]
        assert lower_and_upper(lower, beta) == (lower, lower)
        assert lower_and_upper(upper, beta) == (upper, upper)
        before = lower, upper


@pytest.mark.parametrize("seed", range(6))
def test_gamma_significance_and_sweep_equal_the_slow_ones(seed):
    frame = random_table(seed)
    for beta in (Fraction(0), Fraction(1, 4), Fraction(1, 3)):
        result = approximate(frame, target="d", beta=float(beta))
        whole = slow_gamma(frame, "abc", beta)
        assert result.gamma == whole == result.sets["lower"].sum() / 40
        losses = [whole - slow_gamma(frame, set("abc") - {a}, beta) for a in "abc"]
        assert result.attributes["significance"].to_list() == pytest.approx(losses)
    steps = [(Fraction(fraction), gamma) for _, fraction, gamma in result.sweep.rows()]
    for beta in (Fraction(n, 120) for n in range(60)):
        assert slow_gamma(frame, "abc", beta) == pytest.approx([gamma for at, gamma in steps if at <= beta][-1])
    chain = [approximate(frame, target="d", attribute=list("abc")[:n]).gamma for n in (1, 2, 3)]
    assert chain == sorted(chain)


def test_an_empty_set_is_exact_and_a_rare_one_has_no_accuracy():
    assert approximate(T9, condition="a > 5").sets.row(0) == ("true", 0, 0, 0, 0, 9, 1, 0, 0)
    rare = approximate(T9, target="d", decision=0, attribute="f", beta=0.2)
    assert rare.sets["accuracy"].to_list() == [1]
    hidden = approximate(pl.DataFrame({"a": [1, 2] * 5, "d": [1] + [0] * 9}), target="d", decision=1, beta=0.3)
    assert hidden.sets.select("upper", "accuracy").row(0) == (0, None)


def test_a_condition_leaves_out_the_columns_that_it_reads_unless_they_are_named():
    result = approximate(T9, condition="d = 1 AND 'a' <> 'b'")
    assert result.attributes["attribute"].to_list() == list("abcef")
    assert (rows_in(result, "positive"), rows_in(result, "boundary")) == ({1, 2, 4}, {8, 9})
    assert "without d" in result.notices[0]
    assert approximate(T9, condition="d = 1", attribute="d").gamma == 1


def test_rows_keep_their_places_when_some_have_no_decision():
    frame = pl.DataFrame({"a": list("xxyz"), "d": [None, 1.0, float("nan"), 2.0]})
    result = approximate(frame, target="d", decision="2")
    assert result.regions().select("row", "region").rows() == [(1, "negative"), (3, "positive")]
    assert approximate(frame, condition="d = 1").rows.height == 4


def test_numbers_are_cut_as_by_the_main_job_unless_they_are_few():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.random(500), "few": rng.integers(0, 12, 500), "id": range(500)})
    frame = frame.with_columns(d=pl.col("x") > 0.4, day=pl.when(pl.col("few") > 0).then(date(2024, 1, 1)))
    result = approximate(frame, target="d")
    assert result.cuts.equals(miner.find_reducts(frame, target="d").cuts.filter(attribute="x"))
    assert result.attributes["attribute"].to_list() == ["x", "few", "day"]
    assert described(result)["text"][0].endswith("few = 0 AND day IS NULL")
    fixed = approximate(frame, target="d", attribute="x", cuts={"x": [0.2, 0.6]})
    assert described(fixed).select("text", "label").rows() == [
        ("x < 0.2", "false"),
        ("0.2 <= x < 0.6", None),
        ("x >= 0.6", "true"),
    ]
    assert len(approximate(frame, target="d", attribute="x", nominal=True).blocks) == 500


@pytest.mark.parametrize("distinct", [50, 300_000])
def test_a_large_table_agrees_with_a_group_by(distinct):
    rng = np.random.default_rng(1)
    values = rng.integers(0, 4, (12, distinct))[:, rng.integers(0, distinct, 300_000)]
    frame = pl.DataFrame(
        {f"a{i}": column for i, column in enumerate(values)} | {"d": rng.random(300_000) < 1e-4 + values[0] / 9}
    )
    frame = frame.with_columns(pl.col("a1").cast(pl.String))

    def gamma(columns):
        groups = frame.group_by(columns).agg(pl.len(), pl.col("d").n_unique())
        return groups.filter(d=1)["len"].sum() / frame.height

    result, names = approximate(frame, target="d"), frame.columns[:12]
    assert result.gamma == gamma(names)
    assert result.attributes["significance"][5] == pytest.approx(result.gamma - gamma(names[:5] + names[6:]))
    assert described(result)["text"].count() == min(10_000, frame.n_unique(names))
    assert described(result).filter(pl.col("text").is_null())["n_rows"].max() in (None, *range(1, 5))


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([-128, 5, 5, 126], dtype=pl.Int8),
        pl.Series([2**62 + 3, 2**62, 2**62 + 250]),
        pl.Series([0] * 20_000 + [7, 3]),
        pl.Series([0.5, float("inf"), -2.0, 0.5, float("nan")], dtype=pl.Float32),
        pl.Series(["b", None, "", "twelve bytes", "twelve bytez", "é", "a"] * 30_000).slice(3),
        pl.Series([f"v{i}" for i in range(251)] * 1000),
        pl.Series(["longer than twelve", None, "a"] * 70_001),
        pl.Series(["b"] * 200_001 + ["a"]),
        pl.Series(["longer than twelve"] * 200_001 + ["a"]),
    ],
)
def test_the_quick_dictionaries_give_sorted_values_and_their_indexes(column):
    values, indexes = dictionary(column)
    assert values.equals(column.unique().drop_nulls().sort(), check_dtypes=True)
    assert values.gather(indexes).equals(column)


def test_row_order_changes_nothing():
    frame = random_table(3, 200)
    one, other = (approximate(f, target="d", beta=0.3) for f in (frame, frame.reverse()))
    for name in ("sets", "blocks", "block_regions", "attributes", "sweep"):
        assert getattr(one, name).equals(getattr(other, name))
    assert one.rows["block_id"].equals(other.rows["block_id"].reverse())


def test_a_core_that_the_budget_cannot_settle_is_unknown():
    frame = pl.DataFrame({"a": [0, 0, 1, 1] * 5, "b": [0, 1] * 10, "d": [0, 1, 1, 0] * 5})
    assert approximate(frame, target="d", beta=0.1).core == ["a", "b"]
    result = approximate(frame, target="d", beta=0.1, budget=1)
    assert (result.core, result.attributes["in_core"].to_list()) == (None, [None, None])
    assert "core is unknown" in result.notices[0]


def test_the_published_figures_of_the_hiring_table(data_dir):
    result = approximate(pl.read_csv(data_dir / "known/hiring.csv"), target="class", attribute=["Experience", "French"])
    assert (result.gamma, rows_in(result, "boundary", decision="Accept")) == (0.75, {1, 7})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to approximate"),
        ({"target": "d", "decision": "11"}, "no class '11'. The nearest is '1'"),
        ({"target": "d", "attribute": "ff"}, "nearest is 'f'"),
        ({"target": "d", "attribute": "d"}, "names the target"),
        ({"target": "d", "attribute": "a", "ignore": "a"}, "both name"),
        ({"target": "d", "beta": 0.5}, "below 0.5"),
        ({"condition": "a + 1"}, "true or false"),
        ({"condition": "nope = 1"}, "Cannot work out"),
        ({"condition": "a = 1", "decision": "1"}, "Give one"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        approximate(T9, **options)


def test_the_sign_of_a_zero_does_not_follow_the_first_row():
    frame = pl.DataFrame({"x": [-0.0, 0.0, 1.0], "d": [0, 0, 1]})
    texts = [approximate(rows, target="d").block_texts["text"].to_list() for rows in (frame, frame.reverse())]
    assert texts[0] == texts[1] and "-" not in texts[0][0]
