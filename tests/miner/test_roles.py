"""How columns and targets are read, and what is refused."""

import numpy as np
import polars as pl
import pytest

import miner
from miner import InputError

pytestmark = pytest.mark.usefixtures("one_fold")

RNG = np.random.default_rng(0)
N = 300
BASE = pl.DataFrame({"size": RNG.random(N)}).sort("size").with_columns(y=(pl.col("size") > 0.4) ^ (RNG.random(N) < 0.1))


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("customerID", [f"C-{i}" for i in range(N)], "id"),
        ("id", range(N), "id"),
        ("PassengerId", np.arange(N) * 1.0, "id"),
        ("order_no", RNG.permutation(N) * 7, "id"),
        ("Unnamed: 0", range(N), "id"),
        ("remark", [f"called about bill {i} again" for i in range(N)], "free text"),
        ("country", ["NL"] * N, "constant"),
        ("void", [None] * N, "empty"),
        ("nans", [float("nan")] * N, "empty"),
        ("tags", [[1, 2]] * N, "unsupported type"),
        ("weight", RNG.random(N), "used"),
        ("salary", RNG.permutation(N) * 37, "used"),
        ("paid", RNG.permutation(N), "used"),
        ("store_id", RNG.integers(0, 9, N), "used"),
        ("late", [0] * (N - 1) + [1], "used"),
        ("ticked", ["x", None] * (N // 2), "used"),
    ],
)
def test_a_columns_role(name, values, role):
    result = miner.mine(BASE.with_columns(pl.Series(name, values)), target="y")
    assert result.reduction.attributes.filter(attribute=name)["role"].item() == role
    assert any(f"Set aside {name}" in notice for notice in result.notices) == (role != "used")
    assert result.reduction.reducts[0] == ["size"]


def test_a_column_that_gives_away_the_decision_is_named():
    leaky = BASE.with_columns(refund=pl.when("y").then(pl.lit("paid")))
    assert [n.split()[0] for n in miner.mine(leaky, target="y").notices if "gives away" in n] == ["refund"]
    assert not miner.mine(leaky, target="y", ignore="refund").notices


def test_categorical_takes_numbers_as_names():
    frame = pl.DataFrame({"zone": RNG.integers(1, 7, N)}).with_columns(y=pl.col("zone").is_in([2, 5]))
    assert miner.mine(frame, target="y", categorical="zone").rules["text"][0] == "IF zone in {2, 5} THEN y = true"


def test_rows_without_a_decision_are_left_out_and_counted():
    result = miner.mine(
        BASE.with_columns(BASE["y"].cast(pl.Float64).scatter([0], None).scatter([1], np.nan)), target="y"
    )
    assert result.n_rows == N - 2
    assert result.notices[0].startswith("Left out 2 of 300 rows")


def test_one_value_stands_for_a_list_and_any_frame_will_do():
    for table, cuts in ((BASE.to_pandas(), "0.4"), (BASE.lazy(), 0.4)):
        result = miner.mine(table, target="y", cuts={"size": cuts})
        assert result.reduction.cuts["cut"].to_list() == [0.4]
        assert result.predict(table).height == N


def test_a_continuous_target_can_be_binned():
    frame = pl.DataFrame({"x": range(90), "price": np.arange(90) + 0.25})
    assert miner.mine(frame, target="price", target_bins=3).model.classes == (
        "below 30",
        "30 to below 60",
        "60 or more",
    )


def test_a_table_of_set_aside_columns_says_so():
    result = miner.mine(BASE.with_columns(size=1), target="y")
    assert result.rules.is_empty() and "every column was set aside" in result.notices[-1]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (BASE, {"target": "Y"}, "no column 'Y'.*nearest is 'y'"),
        (BASE, {"ignore": ["szie"]}, "no column 'szie'.*nearest is 'size'"),
        (BASE, {"cuts": {"sise": [1]}}, "nearest is 'size'"),
        (BASE, {"cuts": {"size": ["big"]}}, "'big' for column 'size' is not a number"),
        (BASE, {"cuts": {"size": range(2000)}}, "limit is 1,022"),
        (BASE.with_columns(size=pl.lit("a")), {"cuts": {"size": [1]}}, "holds categories"),
        (BASE, {"target": "size", "preset": "short"}, "continuous.*--target-bins"),
        (BASE, {"target_bins": 3}, "needs numbers"),
        (BASE, {"beta": 0.5}, "below 0.5"),
        (BASE, {"max_length": 0}, "at least 1"),
        (BASE, {"preset": "best"}, "short or accurate"),
        (BASE, {"ignore": ["size"]}, "no column is left"),
        (BASE.clear(), {}, "no rows"),
        (BASE.with_columns(y=None), {}, "no row has a value"),
        (BASE.with_columns(y=1), {}, "only one class"),
        (pl.DataFrame({"x": range(1001), "y": map(str, range(1001))}), {}, "1,001 classes.*limit is 1,000"),
    ],
)
def test_bad_input_is_refused_with_its_cause(frame, options, message):
    with pytest.raises(InputError, match=message):
        miner.mine(frame, **{"target": "y", **options})


@pytest.mark.parametrize("seed", range(40))
def test_any_small_awkward_table_mines_and_counts_true(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([2, 3, 6, 12, 29, 31, 80]))
    pools = [
        [0.0, -0.0, np.nan, np.inf, -np.inf, 1e308, 5e-324],
        [0.1 + 0.2, 0.3],
        ["'", " ,", "a", None],
        [2**62, -1, 0],
    ]
    columns = {f"c{i}": [pool[j] for j in rng.integers(len(pool), size=n)] for i, pool in enumerate(pools)}
    y = pl.Series(columns[f"c{seed % 4}"]).rank("dense").fill_null(0) % 3
    frame = pl.DataFrame(columns).with_columns(y=y.scatter([0, 1], [0, 1]))
    options = [
        {},
        {"beta": 0},
        {"preset": "accurate"},
        {"max_length": 1, "negation": False},
        {"min_strength": 5},
    ][seed % 5]
    result = miner.mine(frame, target="y", **options)
    predicted = result.predict(frame)
    assert predicted.height == n
    assert result.rules.select(((pl.col("support") > 0) & (pl.col("strength") <= n)).all()).item()
    if n == 80 and result.model.predictor == "first_match":
        assert (predicted["prediction"] == frame["y"]).mean() > result.estimate.baseline
