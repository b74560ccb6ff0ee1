"""What the workbench says of a table holds of that table, and of nothing else."""

import numpy as np
import polars as pl
import pytest

from miner import approximate, check, find_reducts


def grades(frame, formulas, **options):
    return check(frame, formula=formulas, **options).formulas.drop("formula_id").rows()[: len(formulas)]


def test_a_second_formula_does_not_lower_the_theta_of_the_first():
    frame = pl.DataFrame({"g": ["p"] * 10 + ["q"] * 10, "d": ["yes"] * 8 + ["no"] * 12})
    both = check(frame, target="d", formula=["g = p -> d = yes", "g = q"]).formulas
    assert both.select("verdict", "theta").rows()[:2] == [("undetermined", 1), ("undetermined", 0.5)]


@pytest.mark.parametrize("options", [{}, {"target": "d"}, {"attribute": "x"}, {"target": "d", "decision": True}])
def test_a_formula_is_graded_as_it_would_be_alone(options):
    rng = np.random.default_rng(0)
    x, y = rng.random((2, 400))
    frame = pl.DataFrame({"x": x, "y": y, "d": x + 0.3 * rng.random(400) > 0.6})
    formulas = ["x > 0.55 -> d", "x < 0.57 or y > 0.9", "0.8 (y < 0.3 -> not d)", "x > 0.2"]
    assert grades(frame, formulas, **options) == [grades(frame, [each], **options)[0] for each in formulas]


def test_inconsistency_that_comes_from_the_cuts_is_named():
    def told(found):
        return [notice for notice in found.notices if notice.startswith("The cuts make")]

    frame = pl.DataFrame({"x": np.arange(60) / 7, "d": [i % 2 for i in range(60)]})
    halves = {"target": "d", "discretiser": "quantile", "bins": 2}
    [notice] = told(approximate(frame, **halves))
    assert "60 are in a block" in notice and "no two rows" in notice
    assert told(find_reducts(frame, kind="pawlak", **halves)) == [notice]
    clash = pl.concat([frame, frame.head(1).with_columns(d=1 - pl.col("d"))])
    assert "only 2 are" in told(approximate(clash, **halves))[0]
    assert not told(approximate(frame, target="d", cuts={"x": 4}))
    assert not told(approximate(pl.concat([frame, frame.with_columns(d=1 - pl.col("d"))]), **halves))


def test_the_fuzzy_reduct_finds_weak_and_skewed_columns_and_no_copies():
    rng = np.random.default_rng(0)
    u = rng.random((16, 10_000))
    rules = [(u[0] > 0.7, u[1] < 0.5), (u[2] > 0.85, u[3] > 0.5), (u[4] < 0.2, u[5] > 0.5, u[6] < 0.6), u[7:11] > 0.5]
    labels = np.any([np.all(rule, axis=0) for rule in rules], axis=0) ^ (rng.random(10_000) < 0.05)
    columns = {f"a{i}": values for i, values in enumerate([*(1 / (1 - u)), u[0] + rng.normal(0, 0.2, 10_000)])}
    found = find_reducts(pl.DataFrame(columns | {"d": labels}), target="d", kind="fuzzy")
    assert set(found.reducts[0]) == {f"a{i}" for i in range(11)}
    assert found.core is None


def test_iris_is_inconsistent_only_through_its_cuts(data_dir):
    found = approximate(pl.read_csv(data_dir / "tables/iris.csv.gz"), target="class")
    assert found.gamma < 1 and any("no two rows" in notice for notice in found.notices)


def test_the_default_kind_leaves_out_of_the_core_what_others_can_replace():
    frame = pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "same": [0, 1, 1, 1], "d": [0, 1, 2, 2]})
    assert find_reducts(frame, target="d").core == find_reducts(frame, target="d", kind="pawlak").core == ["a"]


def test_the_core_of_golf(data_dir):
    assert find_reducts(pl.read_csv(data_dir / "known/golf.csv"), target="class").core == ["Outlook", "Wind"]
