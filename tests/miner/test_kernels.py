"""Fast code against slow, obvious versions."""

import ast
import itertools
import math
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import miner
from miner import tuning
from miner.cuts import density
from miner.cuts.discretise import ordered_codes
from miner.granules.blocks import admissible, find_blocks
from miner.granules.equivalence import granulate
from miner.kernels import sorted_with_order
from miner.model.significance import log_tail
from miner.reducts import chance
from miner.rules import bitsets
from miner.rules.reduction import improve
from miner.rules.rehearsal import rehearse
from miner.tables.columns import as_doubles
from miner.tables.thresholds import threshold

SEEDS = range(12)


def partition(granule_of, labels):
    rows = np.lexsort([labels, granule_of]).astype(np.uint32)
    return rows, np.concatenate([[0], np.cumsum(np.bincount(granule_of))])


@pytest.mark.parametrize("seed", SEEDS)
def test_refine_keeps_exactly_the_mixed_granules(seed):
    rng = np.random.default_rng(seed)
    granule_of, codes = np.arange(60) % 5, rng.integers(0, 6, 60).astype(np.uint16)
    labels = rng.choice(3, 60, p=[0.7, 0.2, 0.1]).astype(np.int16)
    rows, starts = np.empty(60, np.uint32), np.empty(31, np.int64)
    n = chance.refine(*partition(granule_of, labels), codes, 6, labels, rows, starts)

    cells = defaultdict(set)
    for row in range(60):
        cells[granule_of[row], codes[row]].add(row)
    found = [rows[starts[g] : starts[g + 1]] for g in range(n)]
    assert {frozenset(g) for g in found} == {frozenset(c) for c in cells.values() if len(set(labels[list(c)])) > 1}
    assert all(list(labels[g]) == sorted(labels[g]) for g in found)


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_follow_from_enumerating_every_shuffle(seed):
    rng = np.random.default_rng(seed)
    granule_of = np.repeat([0, 1, 2, 3], [2, 3, 6, 7])
    codes = rng.integers(0, 3, 18).astype(np.uint16)
    labels = np.where(rng.random(18) < 0.7, (codes + granule_of * (seed % 2)) % 3, 0).astype(np.int16)

    def tables(x, y):
        counts = np.zeros((3, 3))
        np.add.at(counts, (x, list(y)), 1)
        return counts, (counts**2 / np.maximum(counts.sum(axis=1, keepdims=True), 1)).sum()

    gain = mean = variance = 0
    excess, spread = np.zeros((3, 3)), np.zeros((3, 3))
    for g in range(4):
        x, y = codes[granule_of == g], labels[granule_of == g]
        counts, scores = map(np.array, zip(*(tables(x, p) for p in set(itertools.permutations(y))), strict=True))
        before = tables(x * 0, y)[1]
        gain, mean = gain + tables(x, y)[1] - before, mean + scores.mean() - before
        variance += scores.var()
        excess, spread = excess + tables(x, y)[0] - counts.mean(axis=0), spread + counts.var(axis=0)
    v, d = spread[spread > 1e-9], abs(excess[spread > 1e-9])
    expected = ((v + d) * np.log1p(d / v) - d).max() - math.log(max(len(v) / 2, 1))
    if gain > mean:
        expected = max(expected, mean**2 / variance * (gain / mean - 1 - math.log(gain / mean)))

    scores = chance.score_attributes(
        *partition(granule_of, labels), codes[None], np.array([3]), labels, 3, np.array([0])
    )
    assert scores[0] == pytest.approx([gain - mean, expected])


@pytest.mark.parametrize("seed", SEEDS)
def test_pairs_are_scored_by_the_chi_square_of_their_cells(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, [[2], [8], [2], [8], [1]], (5, 300)).astype(np.uint16)
    residuals = ((codes[0] ^ codes[2]) - 0.5 + rng.normal(size=300)) * (codes[1] != 7)
    scores, expected = np.full((2, 5, 5), -np.inf)
    chance.screen_pairs(codes, residuals, scores)

    for a, b in itertools.combinations(range(5), 2):
        cells = [residuals[(codes[a] == i) & (codes[b] == j)] for i in range(8) for j in range(8)]
        squares = [cell.sum() ** 2 / (cell**2).sum() for cell in cells if cell.any()]
        expected[a, b] = (sum(squares) - len(squares)) / math.sqrt(2 * len(squares))
    assert scores == pytest.approx(expected)
    assert scores[0, 2] == scores.max()


@pytest.mark.parametrize("seed", SEEDS)
def test_smoothed_masses_are_a_biweight_density_in_rank_space(seed):
    counts = np.random.default_rng(seed).integers(0, 5, (20, 3)).astype(float) + np.array([1, 0, 0])
    masses = np.zeros((3, 21))
    density._smooth(np.pad(counts.T, ((0, 0), (1, 0))), 20, tuning.BANDWIDTH, masses)

    sizes = counts.sum(axis=1)
    ranks = np.cumsum(sizes) - sizes / 2
    for c, column in enumerate(counts.T):
        reach = tuning.BANDWIDTH * np.repeat(ranks, column.astype(int)).std() * column.sum() ** -0.2
        spread = sizes * np.clip(1 - ((ranks - ranks[:, None]) / reach) ** 2, 0, None) ** 2
        assert np.diff(masses[c]) == pytest.approx(column @ (spread / spread.sum(axis=1, keepdims=True)))


@pytest.mark.parametrize("seed", SEEDS)
def test_density_cuts_part_the_codes_and_find_a_class_border(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=200).round(seed % 3 + 1)
    labels = (values >= 1.5).astype(np.int16)
    values[:9] = np.nan
    codes = np.empty(200, np.uint16)
    gaps, surprises = density.density_cuts(values, np.sort(values), labels, np.ones(2), 7, density.TUNED, codes)
    assert len(gaps) == 7
    assert list(codes) == [8 if np.isnan(v) else (v >= gaps[:, 1]).sum() for v in values]
    assert gaps[surprises.argmax(), 0] < 1.5 <= gaps[surprises.argmax(), 1]


@pytest.mark.parametrize("seed", SEEDS)
def test_ordered_codes_count_the_cuts_at_or_below(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.choice([*range(10), np.nan, np.inf, -np.inf], 1300)
    cuts = sorted(rng.choice(10, seed % 6, replace=False).astype(float))
    expected = [len(cuts) + 1 if np.isnan(x) else sum(x >= cut for cut in cuts) for x in numbers]
    assert list(ordered_codes(numbers, cuts, "double")) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_bitsets(seed):
    rng = np.random.default_rng(seed)
    flags, weights = rng.random(300) < 0.4, np.concatenate([np.full(150, 2.0), rng.random(150)])
    words = bitsets.pack(flags)
    assert list(bitsets.unpack(words, 300)) == list(flags)
    assert bitsets.mass(words, weights, bitsets.word_weights(weights)) == pytest.approx(weights[flags].sum())
    assert bitsets.pick(words, seed / 12) == np.flatnonzero(flags)[int(seed / 12 * flags.sum())]


@pytest.mark.parametrize("seed", SEEDS)
def test_granules_add_up_weights_even_where_keys_outgrow_one_word(seed):
    rng = np.random.default_rng(seed)
    codes = rng.choice([0, 999], (8, 500), p=[0.8, 0.2]).astype(np.uint16)
    labels, weights = rng.integers(0, 2, 500), rng.integers(1, 9, 500)
    expected = defaultdict(int)
    for row in range(500):
        expected[(*codes[:, row], labels[row])] += weights[row]
    granules = granulate(codes, [1000] * 8, labels, weights).select("row", "label", "weight").rows()
    assert [((*codes[:, row], label), weight) for row, label, weight in granules] == list(expected.items())


def test_gamma_of_a_worked_table():
    rows = ["011101", "110101", "100010", "110101", "100010", "011110", "011110", "100101", "100100"]
    columns = dict(zip("abcefd", np.array([list(map(int, row)) for row in rows], np.uint16).T, strict=True))

    def of(names, beta):
        return 1 - find_blocks([columns[name] for name in names], [2] * len(names), columns["d"]).unlabelled(beta) / 9

    assert [of(names, 0) for names in ("abcef", "bf", "acef", "abce", "")] == pytest.approx(
        [7 / 9, 7 / 9, 5 / 9, 4 / 9, 0]
    )
    assert of("f", 0.2) == 1


def test_beta_is_compared_exactly():
    assert list(admissible(np.array([1, 3, 3, 0]), np.array([5, 10, 15, 1]), 0.2)) == [
        True,
        False,
        True,
        True,
    ]
    assert admissible(np.array(1), np.array(3), 1 / 3)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_tail_is_fishers(seed):
    rng = np.random.default_rng(seed)
    class_rows, strength = map(int, rng.integers(5, 50, 2))
    support = int(rng.integers(class_rows * strength // 100 + 1, min(class_rows, strength) + 1))
    ways = sum(
        math.comb(class_rows, k) * math.comb(100 - class_rows, strength - k) for k in range(support, strength + 1)
    )
    assert log_tail(support, strength, class_rows, 100) == pytest.approx(
        math.log(Fraction(ways, math.comb(100, strength)))
    )


@pytest.mark.parametrize(
    ("below", "above", "whole", "expected"),
    [
        (1, 9, True, 6),
        (30, 31, True, 31),
        (0.2871, 0.3105, False, 0.3),
        (-3.2, 2.9, False, 0),
        (980, 1030, True, 1000),
    ],
)
def test_a_threshold_is_short_and_near_the_middle(below, above, whole, expected):
    assert threshold(below, above, "double", whole) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_threshold_always_parts_its_gap(seed):
    rng = np.random.default_rng(seed)
    for type, dtype in (("double", np.float64), ("float", np.float32)):
        ends = (rng.normal(size=30) * 10.0 ** rng.integers(-30, 30, 30)).astype(dtype)
        ends = np.unique([*ends, *np.nextafter(ends, dtype(np.inf)), 0, np.inf, -np.inf]).tolist()
        for below, above in itertools.pairwise(ends):
            assert below < dtype(threshold(below, above, type, False)) <= above


def test_the_rehearsal_compiles_what_a_real_search_needs():
    rehearse()
    rehearsed = list(improve.signatures)
    miner.mine(pl.DataFrame({"x": range(90), "y": ["no"] * 30 + ["yes"] * 60}), target="y")
    assert improve.signatures == rehearsed != []


def test_no_kernel_reads_a_tuned_constant_that_its_cache_would_keep():
    kernels = [
        node
        for source in Path(miner.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(source.read_text(encoding="utf-8")))
        if isinstance(node, ast.FunctionDef) and {"kernel", "inner"} & set(map(ast.unparse, node.decorator_list))
    ]
    read = {node.id for function in kernels for node in ast.walk(function) if isinstance(node, ast.Name)}
    assert "lowest_bit" in read
    assert not read & {"tuning", "TUNED", *filter(str.isupper, vars(tuning))}


def test_each_tuned_constant_is_defined_once():
    source = (Path(miner.__file__).parent / "tuning.py").read_text(encoding="utf-8")
    names = [n.id for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    assert len(names) == len(set(names)) > 100


@pytest.mark.parametrize("decimals", [1, 3, 12])
def test_single_precision_is_read_as_its_text_would_be(decimals):
    rng = np.random.default_rng(decimals)
    singles = (rng.choice([-1, 1], 5000) * 10 ** rng.uniform(-9, 15, 5000)).round(decimals).astype(np.float32)
    singles[:3] = np.nan, np.inf, 0
    np.testing.assert_array_equal(as_doubles(singles), singles.astype(str).astype(np.float64))


@pytest.mark.parametrize("bits", [4, 40, 64])
def test_keys_are_sorted_with_their_order(bits):
    keys = np.random.default_rng(bits).integers(0, 2**bits, 3000, np.uint64)
    # These differ only in the bits that row numbers displace.
    keys[1::3] = keys[::3] ^ np.uint64(1)
    found, order = sorted_with_order(keys, bits)
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()
    assert found.tolist() == sorted(keys.tolist())
