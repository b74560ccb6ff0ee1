"""Cai, Ye and Zhang's method: partitions, the dependency reduct and interval rules."""

from datetime import date, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy.sparse.csgraph import connected_components

import miner
from miner.granules.blocks import find_blocks
from miner.progress import quiet
from miner.reducts.cells import Cells
from miner.workbench.fuzzy import intervals
from miner.workbench.fuzzy.partition import cut_blocks, kohonen_centres, membership, overlap, paper_blocks, positions
from miner.workbench.fuzzy.rules import dependency_reduct

pytestmark = pytest.mark.usefixtures("one_fold")

CENTRES = np.array([0.0, 10.0])


def mine(frame, **options):
    return miner.mine(frame, target="y", method="fuzzy", **options)


def test_the_worked_partitions():
    at = positions(np.array([0, 0, 1, 5, 5, 9, 10.0]), CENTRES)
    assert overlap(at[[0, 0, 3]], at[[1, 2, 4]]) == pytest.approx([1, 0.9, 0.5])
    assert paper_blocks(at, 0.8).tolist() == [0, 0, 0, 1, 2, 3, 3]
    assert cut_blocks(at, 0.8).tolist() == [0, 0, 0, 1, 1, 2, 2]
    # The cuts are 2 and 8, and a value on one joins its centre.
    assert cut_blocks(positions(np.array([-9, 2, 2.001, 7.999, 8, 99]), CENTRES), 0.8).tolist() == [0, 0, 1, 1, 2, 2]


def test_centres_are_the_means_of_their_values():
    values = np.sort(np.random.default_rng(0).gamma(2, size=500))
    centres = kohonen_centres(values, 5)
    nearest = np.abs(values[:, None] - centres).argmin(axis=1)
    assert centres == pytest.approx([values[nearest == i].mean() for i in range(5)])
    assert kohonen_centres(np.array([-np.inf, *[0.1] * 97, 1, 1]), 5).tolist() == [0.1, 1]


def test_components_equal_those_of_the_matrix():
    rng = np.random.default_rng(0)
    for _ in range(600):
        values = np.sort(np.round(rng.normal(size=rng.integers(2, 25)), rng.integers(0, 3)))
        centres = kohonen_centres(values, 4) if rng.random() < 0.5 else np.sort(rng.normal(size=rng.integers(2, 6)))
        at, level = positions(values, centres), rng.choice([0.2, 0.5, 0.6, 0.8, 0.95, 1])
        memberships = membership(at[:, None], np.arange(len(centres)))
        assert memberships.sum(axis=1) == pytest.approx(1) and (memberships > 0).sum(axis=1).max() <= 2
        products = memberships @ memberships.T * (1 - np.eye(len(at)))
        related = (products > 0) & (products >= level * products.max() - 1e-9)
        assert paper_blocks(at, level).tolist() == connected_components(related)[1].tolist()


def test_the_reduct_preserves_gamma_and_has_nothing_to_spare():
    rng = np.random.default_rng(0)
    for case in range(60):
        codes = rng.integers(0, 2 + case % 2, (6, 40)).astype(np.uint32)
        labels = (codes[1] ^ codes[4]).astype(int) if case % 3 else rng.integers(0, 2, 40)

        def positive(attributes, codes=codes, labels=labels):
            alike = (codes[attributes][:, :, None] == codes[attributes][:, None]).all(axis=0)
            return (~(alike & (labels[:, None] != labels)).any(axis=1)).sum()

        reduct = dependency_reduct(Cells.of(codes, [3] * 6, find_blocks(codes, [3] * 6, labels)), 0, quiet)
        assert positive(reduct) == positive(list(range(6)))
        assert all(positive([b for b in reduct if b != a]) < positive(reduct) for a in reduct)


def test_rules_have_observed_intervals_and_gaps_match_nothing():
    frame = pl.DataFrame({"x": [0, 0, 1, 5, 5, 9, 10], "y": list("aaabbcc")})
    mined = mine(frame, centres=3)
    assert mined.rules["text"].to_list() == [
        "IF 0 <= x <= 1 THEN y = a",
        "IF x = 5 THEN y = b",
        "IF 9 <= x <= 10 THEN y = c",
    ]
    assert mined.predict(pl.DataFrame({"x": [1, 3, 10, 11]}))["prediction"].to_list() == ["a", None, "c", None]


def test_the_papers_partition_inflates_gamma():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.random(1000), "y": rng.integers(0, 2, 1000)})
    safe, paper = mine(frame), mine(frame, partition="paper", max_rules=5)
    assert safe.rules.is_empty() and safe.reduction.cuts["origin"].to_list() == ["kohonen"] * 8
    assert any("gives gamma 0.4" in notice for notice in paper.notices) and paper.rules.height == 5
    assert (safe.reduction.beta, safe.reduction.gamma, paper.reduction.beta) == (0, 0, 0)
    assert any(f"gives gamma {paper.reduction.gamma:.3f}" in notice for notice in paper.notices)


def awkward(n=240):
    rng = np.random.default_rng(0)
    x, days, kind = rng.normal(size=n), rng.integers(0, 400, n), rng.integers(0, 3, n)
    y = np.where(kind == 0, "u", np.where((x > 0.3) ^ (days > 200), "v", "w"))
    x[:6], x[6:9], x[9:12] = np.nan, np.inf, -np.inf
    return pl.DataFrame(
        {
            "x": pl.Series(x, dtype=pl.Float32),
            "day": [date(2024, 1, 1) + timedelta(int(d)) for d in days],
            "kind": [[None, "it's", "b"][k] for k in kind],
            "price": [Decimal(int(cents)) / 100 for cents in rng.integers(0, 999, n)],
            "y": y,
        }
    )


@pytest.mark.parametrize("options", [{}, {"widen": False}, {"partition": "paper"}, {"lambda_cut": [0.9, "x=0.6"]}])
def test_rules_are_pure_cover_their_blocks_and_run_as_sql(options):
    frame = awkward()
    mined = mine(frame, **options)
    assert mined.rules["accuracy"].min() == 1 and mined.rules["text"].is_unique().all()
    assert mined.rules.equals(mine(frame.reverse(), **options).rules)
    predicted = mined.predict(frame)["prediction"]
    assert (predicted == frame["y"]).sum() == predicted.count() >= 0.97 * frame.height
    assert duckdb.sql(f"SELECT {mined.model.prediction_sql()} FROM frame").pl().to_series().equals(predicted)


def test_widening_gives_fewer_rules_and_limits_hold(monkeypatch):
    frame = awkward()
    assert mine(frame).rules.height < mine(frame, widen=False).rules.height / 2
    limited = mine(frame, beta=0.2, min_strength=8, max_length=3, cuts={"x": [0.3]})
    assert limited.rules["accuracy"].min() >= 0.8 and limited.rules["strength"].min() >= 8
    assert limited.rules["length"].max() <= 3 and "0.3" in limited.reduction.cuts.filter(attribute="x")["text"]
    monkeypatch.setattr(intervals, "MAX_ROWS_PASSED", 4 * frame.height)
    assert mine(frame).rules.height == 4
    monkeypatch.setattr(intervals, "MAX_BLOCKS", 3)
    stopped = mine(frame)
    assert stopped.rules.height == 3 and any("stopped" in notice for notice in stopped.notices)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lambda_cut": 0.5}, "above 0.5"),
        ({"lambda_cut": "z=0.7"}, "no column 'z'"),
        ({"lambda_cut": "kind=0.7"}, "has no centres"),
        ({"preset": "accurate"}, "--preset"),
        ({"discretiser": "quantile"}, "Leave out --discretiser"),
        ({"method": "default", "centres": 3}, "belongs to --method fuzzy"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(miner.InputError, match=message):
        miner.mine(awkward(), **{"target": "y", "method": "fuzzy", **options})
