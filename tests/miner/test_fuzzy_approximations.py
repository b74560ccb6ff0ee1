"""Relations, the search for neighbours and both forms of the approximations, against whole matrices."""

import tracemalloc
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from miner import InputError
from miner.options.fuzzy import ModelOptions
from miner.workbench.fuzzy import neighbours
from miner.workbench.fuzzy.approximations import fuzzy_approximations
from miner.workbench.fuzzy.models import MODELS
from miner.workbench.fuzzy.relations import Similarity

COMBINE = {
    "mean": lambda each: each.mean(axis=0),
    "min": lambda each: each.min(axis=0),
    "product": lambda each: each.prod(axis=0),
    "lukasiewicz": lambda each: np.maximum(1 - (1 - each).sum(axis=0), 0),
}


def mixed(n, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "x": np.where(rng.random(n) < 0.1, np.nan, rng.normal(50, 9, n)),
            "z": rng.random(n),
            "day": [date(2020, 1, 1) + timedelta(int(d)) for d in rng.integers(0, 900, n)],
            "colour": [[None, "red", "green", "blue"][i] for i in rng.integers(0, 4, n)],
            "y": rng.choice(["a", "b", "c"], n),
        }
    )


def matrix(frame, similarity="mean", deviations=None):
    each = []
    for column in frame.drop("y"):
        if column.dtype == pl.String:
            values = column.fill_null("?").to_numpy()
            each.append(values[:, None] == values)
            continue
        x = column.to_physical().cast(pl.Float64).to_numpy()
        scale = deviations * np.nanstd(x) if deviations else np.nanmax(x) - np.nanmin(x)
        each.append(np.fmax(1 - np.abs(x[:, None] - x) / scale, 0) + (np.isnan(x)[:, None] & np.isnan(x)))
    return COMBINE[similarity](np.array(each, float))


def assert_degrees(found, decision, model, related, members):
    rows = found.rows.filter(decision=decision)
    np.testing.assert_allclose(rows["lower"], model.lower(related, members), atol=1e-6)
    np.testing.assert_allclose(rows["upper"], model.upper(related, members), atol=1e-6)


@pytest.mark.parametrize("similarity", COMBINE)
@pytest.mark.parametrize(("n", "width", "k"), [(1, 1, 3), (257, 2, 1), (1500, 3, 20), (700, 13, 300)])
def test_the_tree_finds_the_nearest_rows(similarity, n, width, k):
    rng = np.random.default_rng(n)
    points = np.round(rng.random((n, width)) * 1.3, 2)
    relation, among = Similarity(points, similarity), np.arange(0, n, 1 + (n > 1000))
    everything = COMBINE[similarity](np.maximum(1 - np.abs(points.T[:, :, None] - points.T[:, None, among]), 0))
    search, batches = relation.among(among), relation.batches(points)
    assert sorted(np.concatenate(batches)) == list(range(n))
    for batch in batches:
        found = search(points[batch], k)
        assert found.is_exact and all(len(set(rows)) == min(k, len(among)) for rows in found.rows)
        np.testing.assert_allclose(found.degrees, -np.sort(-everything[batch], axis=1)[:, :k], atol=1e-6)


def test_a_search_past_its_budget_says_so_and_comes_close(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.random((5000, 10))).with_columns(y=rng.integers(0, 2, 5000))
    exact = fuzzy_approximations(frame, target="y")
    monkeypatch.setattr(neighbours, "BUDGET", 1024)
    rough = fuzzy_approximations(frame, target="y")
    assert (exact.form, rough.form) == ("neighbours", "approximate neighbours") and "missed" in rough.notices[0]
    excess = rough.rows["lower"] - exact.rows["lower"]
    assert excess.min() > -1e-6 and 0 < excess.mean() < 0.02


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("similarity", "deviations"), [("mean", None), ("min", 3), ("product", None), ("lukasiewicz", 5)]
)
def test_the_exact_form_is_the_definition(name, similarity, deviations):
    frame, options = mixed(400), {"similarity": similarity, "deviations": deviations}
    found = fuzzy_approximations(frame, target="y", model=name, form="exact", **options)
    members = (frame["y"] == "b").to_numpy().astype(float)
    assert_degrees(found, "b", MODELS[name](ModelOptions()), matrix(frame, **options), members)
    assert found.gamma == pytest.approx(found.rows.filter(membership=1)["lower"].mean())
    assert found.sets.row(1)[:2] == ("b", members.sum())


@pytest.mark.parametrize("name", ["ic", "fvprs", "owa"])
@pytest.mark.parametrize("connectives", [{}, {"t_norm": "product"}, {"t_norm": "induced", "implicator": "goguen"}])
def test_neighbours_lose_nothing_of_a_class(name, connectives):
    exact, near = (
        fuzzy_approximations(mixed(400), target="y", model=name, form=form, **connectives)
        for form in ("exact", "neighbours")
    )
    assert (exact.form, near.form) == ("exact", "neighbours")
    assert_frame_equal(exact.rows, near.rows, abs_tol=1e-6)


@pytest.mark.parametrize("name", ["beta-precision", "vqrs"])
def test_models_that_count_rows_see_the_nearest(name):
    frame = mixed(400)
    found, related = fuzzy_approximations(frame, target="y", model=name, neighbours=12), matrix(frame)
    nearest = np.argsort(-related, axis=1)[:, :12]
    members = (frame["y"] == "c").to_numpy().astype(float)[nearest]
    assert found.form == "neighbours"
    assert_degrees(found, "c", MODELS[name](ModelOptions()), np.take_along_axis(related, nearest, 1), members)


def test_a_fuzzy_target_is_not_compared_on_its_own_columns():
    frame = mixed(400)
    exact, near = (
        fuzzy_approximations(frame, membership="z * z", ignore="y", model="ic", form=form)
        for form in ("exact", "neighbours")
    )
    assert_degrees(exact, "z * z", MODELS["ic"](ModelOptions()), matrix(frame.drop("z")), frame["z"].to_numpy() ** 2)
    assert exact.gamma is None and "not compared on z" in exact.notices[0]
    assert 0 <= (near.rows["lower"] - exact.rows["lower"]).mean() < 0.001


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("form", ["exact", "neighbours"])
def test_supplied_pairs_equal_the_similarity_that_they_list(name, form):
    frame = mixed(90).with_columns(id=pl.format("r{}", pl.int_range(90)))
    related = matrix(frame.drop("id"), "product")
    y, x = np.nonzero(related)
    pairs = pl.DataFrame({"y": frame["id"][y], "x": frame["id"][x], "degree": related[y, x]})
    options = {"target": "y", "model": name, "form": form, "neighbours": 7}
    supplied = fuzzy_approximations(frame.select("id", "y"), relation=pairs, key="id", **options)
    assert_frame_equal(supplied.rows, fuzzy_approximations(frame, similarity="product", **options).rows, abs_tol=1e-6)


def test_a_relation_is_read_from_y_to_x_and_rows_keep_their_places():
    frame = pl.DataFrame({"id": [7, 8, 9], "a": [None, 1.0, 0.0]})
    pairs = pl.DataFrame({"y": [8, 7], "x": [9, 9], "degree": [0.6, 1.0]})
    found = fuzzy_approximations(frame, membership="a", relation=pairs, key="id", model="ic")
    assert found.rows.select("row", "upper").rows() == [(1, 0.0), (2, pytest.approx(0.6))]
    assert "Left out 1 of 3" in found.notices[0] and "not reflexive" in found.notices[1]


@pytest.mark.parametrize("name", ["vqrs", "owa"])
def test_ties_depend_on_no_order_and_favour_no_class(name):
    rng = np.random.default_rng(1)
    frame = pl.DataFrame({"a": rng.integers(0, 30, 3000), "y": rng.random(3000) < 0.8})
    order = rng.permutation(3000)
    rows, again = (fuzzy_approximations(f, target="y", model=name).rows for f in (frame, frame[order]))
    assert_frame_equal(rows, again.with_columns(row=order[again["row"]]).sort("row", "decision"))
    if name == "vqrs":
        assert 0.75 < rows.filter(decision="true")["lower"].mean() < 0.9


def test_the_exact_form_holds_no_matrix():
    frame = mixed(3000).select("z", y=pl.col("y") == "a")
    fuzzy_approximations(frame.head(50), target="y", form="exact")
    tracemalloc.start()
    fuzzy_approximations(frame, target="y", model="ic", form="exact")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000**2 * 8 / 2 + 8e6 * (pl.thread_pool_size() - 1)


def test_extreme_numbers_stay_degrees():
    frame = pl.DataFrame({"x": [-1.7e308, 1.7e308, np.inf, np.inf, 0, None], "y": [0, 1, 0, 0, 1, 1]})
    rows = fuzzy_approximations(frame, target="y", model="ic").rows.filter(membership=1)
    assert rows["lower"].to_list() == pytest.approx([0.5, 1, 1, 1, 0.5, 1])


PAIRS = pl.DataFrame({"y": [1, 2], "x": [2, 1], "degree": [0.5, 0.5]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": None}, "either --target"),
        ({"membership": "x"}, "either --target"),
        ({"target": None, "membership": "x"}, "runs from 0 to 5"),
        ({"target": None, "membership": "y"}, "must give numbers"),
        ({"model": "fuzzy"}, "--model must be"),
        ({"precision": 0.5}, "Add --model beta-precision"),
        ({"model": "beta-precision", "precision": 1.5}, "--precision must be"),
        ({"model": "fvprs", "alpha": 1}, "--alpha must be"),
        ({"model": "vqrs", "lower_quantifier": "0.9,0.1"}, "two rising shares"),
        ({"weights": "1,-1,2"}, "--weights must be"),
        ({"weights": "0,0,0,1"}, "fewer zeros"),
        ({"weights": "3,2,1", "neighbours": 5}, "Leave out --neighbours"),
        ({"deviations": 0}, "--deviations must be"),
        ({"categorical": "z"}, "no column 'z'"),
        ({"ignore": ["x", "id"]}, "no column is left"),
        ({"key": "id"}, "Give that too"),
        ({"relation": PAIRS}, "needs --key"),
        ({"relation": np.eye(3) * 2}, "between 0 and 1"),
        ({"relation": np.eye(3), "similarity": "min"}, "Leave out --similarity"),
        ({"relation": PAIRS, "key": "y"}, "each row once"),
        ({"relation": PAIRS, "key": "x"}, "names the row 1"),
        ({"relation": PAIRS.drop("x"), "key": "id"}, "three columns"),
        ({"relation": pl.concat([PAIRS, PAIRS]), "key": "id"}, "more than once"),
    ],
)
def test_mistakes_are_named(options, message):
    frame = pl.DataFrame({"id": [1, 2, 3], "x": [0, 2, 5], "y": ["a", "b", "a"]})
    with pytest.raises(InputError, match=message):
        fuzzy_approximations(frame, **{"target": "y", **options})


def test_work_that_would_take_hours_is_refused():
    frame = pl.DataFrame({"x": range(50_001)}).with_columns(y=pl.col("x") % 2)
    with pytest.raises(InputError, match="at most 50,000 rows"):
        fuzzy_approximations(frame, target="y", form="exact")
    with pytest.raises(InputError, match="at most 1,000 neighbours"):
        fuzzy_approximations(frame, target="y", neighbours=5000)


def test_many_classes_share_one_budget(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.random((3000, 12))).with_columns(y=np.arange(3000) % 5)
    monkeypatch.setattr(neighbours, "BUDGET", 768)
    assert fuzzy_approximations(frame, target="y").form == "approximate neighbours"
    assert fuzzy_approximations(frame.filter(pl.col("y") < 2), target="y").form == "neighbours"


def test_a_single_precision_membership_is_read_as_written():
    frame = pl.DataFrame({"x": [0, 1], "m": pl.Series([0.7, 0.1], dtype=pl.Float32)})
    assert fuzzy_approximations(frame, membership="m").rows["membership"].to_list() == [0.7, 0.1]


def test_a_lower_approximation_above_the_upper_is_explained():
    frame = pl.DataFrame({"x": [1, 2, 3, 7, 8, 9], "y": list("aaabbb")})
    assert "exceeds the upper" in fuzzy_approximations(frame, target="y").notices[-1]
    assert not fuzzy_approximations(frame, target="y", neighbours=1).notices
