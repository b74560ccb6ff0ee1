"""Tables too large to search whole. The limits are lowered, so that small tables take that path."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

import miner
from miner import InputError, MineOptions, RuleClassifier, tuning, work
from miner.model.matching import satisfies
from miner.tables import pool
from miner.tables.shards import InMemory

ROWS, POOL = 60_000, 6000


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(tuning, "WHOLE_ROWS", POOL)
    monkeypatch.setattr(tuning, "POOL_ROWS", POOL)
    monkeypatch.setattr(work, "_SHARD_CELLS", 50_000)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x, z, colour = rng.random(ROWS), rng.normal(size=ROWS), rng.choice(["red", "green", "blue"], ROWS)
    labels = np.where((x > 0.6) & (colour != "red"), "yes", "no").astype(object)
    labels[rng.random(ROWS) < 0.05] = "yes"
    labels[z > 3] = "rare"
    labels[rng.random(ROWS) < 0.01] = None
    colour = colour.astype(object)
    colour[:40] = [f"odd {i}" for i in range(40)]
    colour[40:400] = None
    z[::50] = np.nan
    return pl.DataFrame({"x": x, "z": z, "colour": list(colour), "tags": [[1]] * ROWS, "y": list(labels)})


def pooled(frame, **options):
    return pool.read_shards(InMemory(frame), MineOptions(target="y", **options))


def test_figures_are_those_of_the_whole_table(frame):
    mined = miner.mine(frame, target="y")
    decided = frame.drop_nulls("y")
    assert mined.n_rows == decided.height
    assert f"Left out {ROWS - decided.height:,} of {ROWS:,} rows" in mined.notices[0]
    assert {rule.label for rule in mined.model.rules} == {0, 1, 2}
    for rule, figures in zip(mined.model.rules, mined.model.figures, strict=True):
        rows = decided.filter(satisfies(c, frame.schema[c.attribute]) for c in rule.conditions)
        assert (figures.strength, figures.support) == (
            rows.height,
            (rows["y"] == mined.model.classes[rule.label]).sum(),
        )

    def granules(name):
        cuts = mined.reduction.cuts.filter(attribute=name, origin="density")["cut"].to_numpy()
        values = decided[name].to_numpy()
        return values if name == "colour" else np.where(np.isnan(values), -1, np.searchsorted(cuts, values, "right"))

    best = mined.reduction.found[0]
    keys = list(zip(*map(granules, best.attributes), strict=True))
    sizes, by_class = Counter(keys), Counter(zip(keys, decided["y"], strict=True))
    sure = sum(sizes[key] for (key, _), n in by_class.items() if n >= (1 - mined.reduction.beta) * sizes[key] - 1e-9)
    assert best.gamma == sure / decided.height
    actual = (mined.predict(decided)["prediction"] == decided["y"]).mean()
    assert mined.estimate.accuracy == pytest.approx(actual, abs=0.01)
    assert mined.estimate.baseline == pytest.approx((decided["y"] == "no").mean(), abs=0.005)


def test_order_shards_types_and_interface_change_nothing(frame, monkeypatch):
    first = miner.mine(frame, target="y")
    monkeypatch.setattr(work, "_SHARD_CELLS", 77_777)
    other = frame.sample(fraction=1, shuffle=True, seed=1).cast({"colour": pl.Categorical})
    second = miner.mine(other, target="y")
    assert (first.model, first.estimate) == (second.model, second.estimate)
    assert first.reduction.found == second.reduction.found
    decided = frame.drop_nulls("y").drop("tags")
    assert RuleClassifier().fit(decided.drop("y"), decided["y"]).rules_.equals(first.rules)


def test_a_rare_class_is_taken_whole(frame):
    table = pooled(frame)
    assert table.n_rows == pytest.approx(POOL, rel=0.05)
    assert table.rows_held()[1] == (frame["y"] == "rare").sum()
    assert table.class_rows.tolist() == frame.drop_nulls("y")["y"].value_counts().sort("y")["count"].to_list()


@pytest.mark.parametrize("distinct", [3, 300, 20_000])
def test_repeated_rows_get_their_share(distinct):
    rng = np.random.default_rng(distinct)
    x = np.where(rng.random(ROWS) < 0.5, 0, rng.integers(1, distinct, ROWS))
    frame = pl.DataFrame({"x": x, "y": x % 2})
    drawn = pooled(frame).frame
    assert drawn.height == pytest.approx(POOL, rel=0.1)
    assert (drawn["x"] == 0).mean() == pytest.approx(0.5, abs=0.03)
    assert drawn["x"].mean() == pytest.approx(x.mean(), rel=0.06)
    assert drawn.equals(pooled(frame.reverse()).frame)


def test_a_binned_target(frame):
    mined = miner.mine(frame.drop("y").with_columns(y=pl.col("x") * 100), target="y", target_bins=3)
    assert sum(mined.model.class_rows) == ROWS
    assert mined.model.class_rows == pytest.approx([ROWS / 3] * 3, rel=0.06)
    assert mined.estimate.accuracy > 0.98


def test_evaluate_says_that_it_sampled(frame):
    scores = miner.evaluate(frame, target="y", folds=2)
    assert scores.accuracy > 0.95
    assert f"sample of {scores.rows:,}" in scores.notices[-1]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (pl.col("x").mul(1e4).cast(pl.Int32).cast(pl.Date), "is continuous"),
        (pl.lit(1), "only one class"),
        (pl.lit(None, pl.Int8), "no row has a value"),
        (pl.col("tags"), "Choose a column of class labels"),
    ],
)
def test_an_unfit_target_is_refused(frame, target, cause):
    with pytest.raises(InputError, match=cause):
        miner.mine(frame.with_columns(y=target), target="y")
