"""`--missing-as any` and `lost` against their definitions, pair by pair."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

import miner
from miner.workbench.exact import relations

READINGS = ["any", "lost"]


def table(seed, n=None):
    rng = np.random.default_rng(seed)
    n, width = n or int(rng.integers(8, 40)), int(rng.integers(2, 6))
    values = rng.integers(0, 4, (n, width)).astype(float)
    labels = np.where(rng.random(n) < 0.1, rng.integers(0, 3, n), values[:, :2].sum(axis=1) // 3).astype(int)
    values[rng.random(values.shape) < rng.choice([0.05, 0.25])] = np.nan
    values[:2], labels[:2] = [[0], [3]], [0, 2]
    return pl.DataFrame(values, [f"a{i}" for i in range(width)], orient="row").with_columns(d=labels), values, labels


def related(values, reading):
    x, y = values[:, None], values[None]
    return ((x == y) | np.isnan(x) | (np.isnan(y) & (reading == "any"))).all(axis=2)


def meets(values, labels, reading):
    return np.array([related(values, reading)[:, labels == c].any(axis=1) for c in np.unique(labels)])


def subsets(items):
    return [subset for size in range(len(items) + 1) for subset in combinations(items, size)]


def minimal(sets):
    return [s for s in sets if not any(set(other) < set(s) for other in sets)]


@pytest.mark.parametrize("kind", [*READINGS, "dominance"])
def test_a_scan_over_several_tiles_finds_what_all_pairs_do(kind):
    rng = np.random.default_rng(0)
    codes = np.array([rng.integers(0, size, 2600) for size in (3, 9, 5, 12, 30)], np.int32)
    relation, xs, ys = relations.Relation(codes, rng.integers(1, 3, 2600), kind), np.arange(300), np.arange(300, 2600)
    x, y = codes.T[xs, None, 1:], codes.T[None, ys, 1:]
    fails = y < x if kind == "dominance" else (x != y) & (x > 0) & ((y > 0) | (kind == "lost"))
    pairs, near = ~fails.any(axis=2), fails & (fails.sum(axis=2) == 1)[..., None]
    example = relation.among(xs, ys, range(1, 5)).example
    assert ((example >= 0) == pairs.any(axis=1)).all() and pairs[xs, example.clip(300) - 300][example >= 0].all()
    assert (relation.among(xs, ys, range(1, 5), "rows").rows == pairs @ relation.rows[ys]).all()
    assert (relation.among(xs, ys, range(1, 5), "near").near == near.any(axis=1)).all()
    assert sorted(relation.among(xs[:9], ys, range(1, 5), "reached").reached) == list(ys[pairs[:9].any(axis=0)])


@pytest.mark.parametrize("reading", READINGS)
def test_regions_significances_and_reducts(reading):
    for seed in range(20):
        frame, values, labels = table(seed)
        names, options = frame.columns[:-1], {"target": "d", "missing_as": reading}
        upper = {s: meets(values[:, list(s)], labels, reading) for s in subsets(range(len(names)))}
        gamma, whole = {s: (u.sum(axis=0) == 1).mean() for s, u in upper.items()}, tuple(range(len(names)))
        found = miner.approximate(frame, **options)
        for c, inside in zip(np.unique(labels).tolist(), upper[whole], strict=True):
            regions = np.where(inside, np.where(upper[whole].sum(axis=0) == 1, "positive", "boundary"), "negative")
            assert found.regions(c)["region"].to_list() == regions.tolist()
        assert found.sets["upper"].to_list() == upper[whole].sum(axis=1).tolist() and found.gamma == gamma[whole]
        losses = [gamma[whole] - gamma[whole[:a] + whole[a + 1 :]] for a in whole]
        assert found.attributes["significance"].to_list() == pytest.approx(losses)
        differ, filled = labels[:, None] != labels, np.nan_to_num(values, nan=-1)
        is_pure = ~((filled[:, None] == filled).all(axis=2) & differ).any(axis=1)
        apart = differ & ~related(values, reading) & (is_pure[:, None] | is_pure)
        for more, keeping in (
            ({"kind": "pawlak"}, [s for s in upper if not related(values[:, list(s)], reading)[apart].any()]),
            ({"kind": "distribution"}, [s for s in upper if gamma[s] == gamma[whole]]),
            ({"kind": "distribution", "upper": True}, [s for s in upper if (upper[s] == upper[whole]).all()]),
        ):
            reducts = [[names[a] for a in s] for s in minimal(keeping)]
            assert miner.find_reducts(frame, all=True, **options, **more).reducts == reducts
            one = miner.find_reducts(frame, **options, **more)
            assert sorted(one.reducts[0]) in reducts and one.core == [n for n in names if all(n in r for r in reducts)]
            taken = [names.index(name) for name in one.reducts[0]]
            assert list(one.found[0].gammas) == [gamma[tuple(sorted(taken[: i + 1]))] for i in range(len(taken))]


@pytest.mark.parametrize("reading", READINGS)
@pytest.mark.parametrize("method", ["minimal", "cover", "lem2"])
def test_classic_rules(reading, method):
    for seed in range(8):
        frame, values, labels = table(seed)
        rules = miner.RuleClassifier(method=method, missing_as=reading).fit(frame.drop("d"), labels).model_.rules
        positive, sets = meets(values, labels, reading).sum(axis=0) == 1, related(values, reading)

        def matching(pairs, may=False, values=values):
            tests = [(values[:, a] == v) | (may & np.isnan(values[:, a])) for a, v in pairs]
            return np.all([np.ones(len(values), bool), *tests], axis=0)

        for label, c in enumerate(np.unique(labels)):
            inside = labels == c
            concepts = {"certain": (inside & positive, inside), "possible": (inside & ~positive, sets[inside].any(0))}
            for kind, (goal, good) in concepts.items():
                rows = [[(a, v) for a, v in enumerate(row) if v == v] for row in values[goal]]
                holding = {s for row in rows for s in subsets(row) if good[matching(s, reading == "any")].all()}
                own = [r.conditions for r in rules if (r.label, r.kind) == (label, kind)]
                found = {tuple((int(c.attribute[1:]), c.values[0]) for c in conditions) for conditions in own}
                assert found == set(minimal(holding)) if method == "minimal" else found <= set(minimal(holding))
                assert np.any([~goal, *map(matching, found)], axis=0).all()


def test_the_readings_agree_on_a_complete_table():
    frame = table(1, 200)[0].fill_nan(0)
    plain, *others = (miner.approximate(frame, target="d", missing_as=each) for each in ["value", *READINGS])
    assert all(plain.sets.equals(o.sets) and plain.block_regions.equals(o.block_regions) for o in others)
    reducts = [miner.find_reducts(frame, target="d", kind="pawlak", missing_as=each) for each in ["value", *READINGS]]
    assert plain.gamma < 1 and [found.core for found in reducts] == [plain.core] * 3


def test_the_vote_values(data_dir):
    frame, options = pl.read_csv(data_dir / "known/vote.csv"), {"target": "class", "missing_as": "any"}
    assert miner.approximate(frame, **options).sets["lower"].sum() == 142
    reduct = [frame.columns[a] for a in (0, 1, 2, 3, 5, *range(8, 16))]
    assert miner.find_reducts(frame, kind="pawlak", all=True, **options).reducts == [reduct]


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (miner.approximate, {"beta": 0.1}, "admits no error"),
        (miner.find_reducts, {}, "needs --kind pawlak"),
        (miner.mine, {}, "only to minimal, cover, lem2"),
    ],
)
def test_where_a_reading_does_not_apply(function, options, cause):
    with pytest.raises(miner.InputError, match=cause):
        function(table(0)[0], target="d", missing_as="any", **options)


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(relations, "MOST_COMPARISONS", 100)
    with pytest.raises(miner.InputError, match="too many to compare in pairs"):
        miner.approximate(table(0)[0], target="d", missing_as="lost")
