"""Lenarcik and Piasta's boxes, against worked values and slow, obvious versions."""

import math
from dataclasses import replace
from itertools import combinations, product
from statistics import NormalDist, stdev

import duckdb
import numpy as np
import polars as pl
import pytest

import miner
from benchmarks import generators
from miner.cuts.discretise import discretise
from miner.fitting import fit
from miner.options import MineOptions
from miner.progress import quiet
from miner.tables.sampling import draw_sample, shuffled
from miner.tables.table import read_table
from miner.workbench.boxes.criteria import evidence, purity
from miner.workbench.boxes.densities import Densities
from miner.workbench.boxes.rules import partition
from miner.workbench.boxes.space import BoxSpace
from miner.workbench.boxes.splitting import split_boxes
from miner.workbench.boxes.stages import eliminate_cuts, merge_boxes, split_at

pytestmark = pytest.mark.usefixtures("one_fold")

LINE = pl.DataFrame({"x": [1, 2, 3, 6, 7, 9], "class": [0, 0, 0, 1, 1, 1]})
PLANE = pl.DataFrame(
    {"x": [1, 1, 2, 2, 1, 2, 6, 7, 6, 7], "y": [1, 2, 1, 2, 6, 7, 1, 2, 6, 7], "class": [0] * 4 + [1] * 6}
)
BOXES = {"target": "class", "method": "boxes"}


def fitted(frame, **options):
    chosen = MineOptions(**BOXES, **options)
    return fit(read_table(frame, chosen), chosen)


def space_of(frame, bandwidth=None):
    """With a cut at every midpoint."""
    table = read_table(frame, MineOptions(**BOXES))
    sample = draw_sample(table, shuffled(table, 0), table.attributes, table.n_rows)
    distinct = [np.unique(values) for values in sample.values]
    cut = (replace(a, fixed_cuts=tuple((v[1:] + v[:-1]) / 2)) for a, v in zip(table.attributes, distinct, strict=True))
    coded = discretise(tuple(cut), sample)
    space = BoxSpace(coded.bins, coded.codes, sample.labels, sample.n_classes)
    return space, Densities.of(space, sample.values, bandwidth)


def cloud(seed, n=14):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(2 + seed % 2, n)).round(1 - seed % 2)
    labels = np.append([0, 1], ((values[0] > 0) & (values[1] > -0.5))[2:] + 2 * (rng.random(n - 2) < 0.1))
    return pl.DataFrame({f"a{i}": column for i, column in enumerate(values)} | {"class": labels})


def test_q_and_c_are_the_chances_that_they_stand_for():
    u, chances = np.array([[0.4, 0.1], [0.05, 0.45]]), np.zeros(2)
    for *drawn, (box, label) in product(np.ndindex(2, 2), repeat=5):
        if len(classes := {j for i, j in drawn if i == box}) == 1:
            chances += math.prod(u[cell] for cell in drawn) * u[box, label] * np.array([1, label in classes])
    assert [purity(name, 4)(u).sum() for name in "qc"] == pytest.approx(chances)
    assert chances == pytest.approx([0.72085625, 0.584003125], abs=1e-12)


def test_evidence():
    assert np.exp(evidence(2)(np.array([[2, 0], [1, 1], [0, 0]]))) == pytest.approx([3 / 8, 1 / 8, 1])


@pytest.mark.parametrize(("criterion", "score"), [("q", "Q 0.915862"), ("c", "C 0.891224")])
def test_one_attribute(criterion, score):
    options = {**BOXES, "criterion": criterion, "bandwidth": 1}
    result = miner.mine(LINE, **options)
    assert result.rules["text"].to_list() == ["IF x < 4.5 THEN class = 0", "IF x >= 4.5 THEN class = 1"]
    assert score in result.notices[1]
    tested = miner.evaluate(LINE, leave_one_out=True, **options)
    assert (tested.folds, tested.right, tested.wrong, tested.abstained, tested.auc) == (6, 6, 0, 0, None)
    assert tested.baseline == 0.5


def test_two_attributes():
    space, densities = space_of(PLANE, 1)
    cuts = eliminate_cuts(densities.of_grid(), purity("c", 10))
    assert [[bins.cuts[i] for i in at] for bins, at in zip(space.bins, cuts, strict=True)] == [[4], [4]]
    found = partition(space, densities, MineOptions(**BOXES, criterion="c"), quiet)
    assert found.sizes == (4, 3) and found.scores == pytest.approx((0.883307, 0.913600), abs=5e-7)
    premises = {rule.premise for rule in fitted(PLANE, criterion="c", bandwidth=1).rules}
    assert premises == {"x < 4 AND y < 4", "x >= 4 AND y < 4", "y >= 4"}


@pytest.mark.parametrize("seed", range(4))
def test_masses_follow_the_kernel_formula(seed):
    space, densities = space_of(cloud(seed))
    values, (m, n), grid = densities.values, densities.values.shape, densities.of_grid()
    cell = [bins.size // 2 for bins in space.bins]
    edges = [[-math.inf, *bins.cuts, math.inf][i : i + 2] for bins, i in zip(space.bins, cell, strict=True)]
    expected = np.zeros(space.n_classes)
    for row, label in zip(values.T, space.labels, strict=True):
        own = values[:, space.labels == label]
        spreads = [stdev(mine if len(set(mine)) > 1 else every) for mine, every in zip(own, values, strict=True)]
        kernels = [
            NormalDist(x, sd * (4 / ((m + 2) * own.shape[1])) ** (1 / (m + 4)))
            for x, sd in zip(row, spreads, strict=True)
        ]
        expected[label] += math.prod(k.cdf(hi) - k.cdf(lo) for k, (lo, hi) in zip(kernels, edges, strict=True)) / n
    assert grid[tuple(cell)] == pytest.approx(expected)
    assert densities.of_boxes([tuple(1 << i for i in cell)])[0] == pytest.approx(expected)
    assert grid.sum() == pytest.approx(1)
    assert 0 <= purity("c", n)(grid).sum() <= purity("q", n)(grid).sum() <= 1


@pytest.mark.parametrize("name", ["q", "c"])
@pytest.mark.parametrize("seed", range(6))
def test_each_step_of_both_stages_is_the_best_and_lowers_nothing(seed, name):
    space, densities = space_of(cloud(seed))
    grid, criterion = densities.of_grid(), purity(name, 14)

    def score(cuts):
        coarse = grid
        for axis, at in enumerate(cuts):
            coarse = np.add.reduceat(coarse, [0, *(i + 1 for i in at)], axis)
        return criterion(coarse).sum()

    cuts = [list(range(size - 1)) for size in grid.shape[:-1]]
    while fewer := [
        [[c for c in at if (b, c) != (a, i)] for b, at in enumerate(cuts)] for a in range(len(cuts)) for i in cuts[a]
    ]:
        scores = list(map(score, fewer))
        if max(scores) < score(cuts) - 1e-12:
            break
        cuts = next(trial for trial, value in zip(fewer, scores, strict=True) if value >= max(scores) - 1e-12)
    assert eliminate_cuts(grid, criterion) == cuts

    parts = {a: np.searchsorted(at, np.arange(space.bins[a].size - 1)) for a, at in enumerate(cuts)}
    boxes = [box for box, _ in split_at(space, space.whole, np.arange(14), parts)]
    masses = dict(zip(boxes, densities.of_boxes(boxes), strict=True))
    merged = merge_boxes(space, boxes, np.array(list(masses.values())), criterion)

    def gain(pair):
        differing = [a | b for a, b in zip(*pair, strict=True) if a != b]
        if len(differing) > 1 or "0" in f"{differing[0]:b}".strip("0"):
            return 0
        return criterion(masses[pair[0]] + masses[pair[1]]) - criterion(masses[pair[0]]) - criterion(masses[pair[1]])

    while len(masses) > 1 and gain(best := max(combinations(masses, 2), key=gain)) > 1e-12:
        masses[tuple(a | b for a, b in zip(*best, strict=True))] = masses.pop(best[0]) + masses.pop(best[1])
    assert set(merged) == set(masses)


@pytest.mark.parametrize("seed", range(4))
def test_forward_splitting_raises_the_evidence_until_no_cut_does(seed):
    space, _ = space_of(cloud(seed, 300))
    score = evidence(space.n_classes, space.penalty)

    def total(cells):
        return sum(score(space.counts(rows)) for _, rows in cells)

    cells = split_boxes(space, math.inf, 1, quiet)
    assert total(cells) > total([(space.whole, np.arange(len(space.labels)))])
    for (box, rows), (a, bins) in product(cells, enumerate(space.bins)):
        splits = (split_at(space, box, rows, {a: np.arange(bins.size - 1) > i}) for i in range(bins.size - 2))
        assert max(map(total, splits)) <= total([(box, rows)]) + 1e-9


def mixed(n, seed=0):
    rng = np.random.default_rng(seed)
    x, y, colour = rng.random(n), rng.random(n), rng.choice(list("rgbyw"), n)
    x[rng.random(n) < 0.1] = np.nan
    labels = np.where(np.isnan(x), 2, (x > 0.4) & (y < 0.7) | np.isin(colour, ["r", "y"]))
    labels[rng.random(n) < 0.05] = 0
    frame = pl.DataFrame({"x": x, "y": y, "colour": colour, "class": labels})
    return frame.with_columns(pl.col("colour").replace("w", None))


def test_each_point_lies_in_one_box_in_sql_too():
    frame, fresh = mixed(3000), mixed(2000, 1)
    model = fitted(frame)
    assert sum(each.strength for each in model.figures) == frame.height
    boxes = " + ".join(f"coalesce({rule.sql()}, false)::INT" for rule in model.rules)
    counted = duckdb.sql(f"SELECT {boxes} AS boxes, {model.prediction_sql()} AS prediction FROM fresh").pl()
    assert set(counted["boxes"]) == {1}
    assert counted["prediction"].to_list() == model.predict(fresh)["prediction"].to_list()
    assert (model.decide(frame)[0] == frame["class"].to_numpy()).mean() > 0.95
    assert fitted(frame.reverse()) == model


def test_copied_rows_are_no_evidence():
    frame = generators.planted_rules(500)
    once, often = fitted(frame), fitted(pl.concat([frame] * 5))
    assert [rule.premise for rule in once.rules] == [rule.premise for rule in often.rules]
    assert [5 * each.strength for each in once.figures] == [each.strength for each in often.figures]


def test_undecided_and_empty_boxes_abstain():
    frame = pl.DataFrame({"x": [1] * 40 + [5] * 40 + [9] * 40, "class": [0] * 60 + [1] * 59 + [0]})
    model = fitted(frame)
    kinds = [(rule.premise, rule.kind, rule.decides) for rule in model.rules]
    assert set(kinds) == {
        ("x < 4", "deterministic", True),
        ("4 <= x < 8", "undecided", False),
        ("x >= 8", "undetermined", True),
    }
    assert model.predict(pl.DataFrame({"x": [1, 5, 9, None]}))["prediction"].to_list() == [0, None, 1, None]
    assert fitted(frame, cost={1: 2}).predict(pl.DataFrame({"x": [5]}))["prediction"].to_list() == [1]
    assert fitted(frame, defer=0.01).predict(pl.DataFrame({"x": [1, 9]}))["prediction"].to_list() == [0, None]


@pytest.mark.parametrize("rows", [1000, 20_000])
def test_xor_among_noise_columns(rows):
    premises = {rule.premise for rule in fitted(generators.xor(rows, flipped=0.1)).rules}
    assert premises == {f"a3 {one} 0.5 AND a7 {other} 0.5" for one, other in product(("<", ">="), repeat=2)}


def test_noise_gives_one_box():
    frame = generators.xor(3000, flipped=0.5)
    assert [rule.premise for rule in fitted(frame).rules] == ["TRUE"]


def test_evidence_withstands_the_label_noise_that_shatters_c():
    rng = np.random.default_rng(0)
    x = rng.random(400)
    frame = pl.DataFrame({"x": x, "class": (x > 0.5) ^ (rng.random(400) < 0.1)})
    assert len(fitted(frame).rules) == 2
    assert len(fitted(frame, criterion="c").rules) > 30
    assert len(fitted(frame, criterion="c", merge_criterion="evidence").rules) == 2


def test_limits_stop_splitting_and_leave_no_gaps():
    model = fitted(generators.planted_rules(5000), max_length=3, min_strength=300)
    assert max(rule.length for rule in model.rules) == 3 and sum(each.strength for each in model.figures) == 5000
    assert all(
        c.operator not in ("!=", "not in") for r in fitted(mixed(1000), negation=False).rules for c in r.conditions
    )


@pytest.mark.parametrize(
    ("frame", "message"),
    [(generators.xor(2001), "at most 2,000 rows"), (generators.xor(50), "grid of all cuts"), (mixed(50), "x, colour")],
)
def test_q_and_c_refuse_what_they_cannot_do(frame, message):
    with pytest.raises(miner.InputError, match=message):
        miner.mine(frame, **BOXES, criterion="c")


def test_a_wide_table_is_cut_on_its_telling_columns():
    values = np.random.default_rng(0).random((201, 200))
    frame = pl.DataFrame({f"a{i}": column for i, column in enumerate(values)} | {"class": values[150] > 0.5})
    assert fitted(frame).attributes.keys() == {"a150"}
    noise = frame.drop("a150").with_columns(other=values[0] ** 2)
    assert len(fitted(noise).rules) == 1
    with pytest.raises(miner.InputError, match="50 columns"):
        fitted(frame, criterion="c", discretiser="mdl")
