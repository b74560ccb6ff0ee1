"""Packed matches, against Boolean arrays."""

import numpy as np
import polars as pl
import pytest

from miner.model import matching
from miner.model.conditions import Condition


@pytest.mark.parametrize("n_premises", [1, 2, 7, 8, 70])
def test_blocks_tell_what_boolean_arrays_do(n_premises, monkeypatch):
    # Blocks then begin in the middle of a byte.
    monkeypatch.setattr(matching, "_BLOCK_BITS", 13 * (n_premises + 7))
    rng = np.random.default_rng(n_premises)
    flags, weights = rng.random((6, 300)) < 0.4, rng.random(300)
    frame = pl.DataFrame({str(i): column for i, column in enumerate(flags)})
    chosen = [rng.choice(6, rng.integers(1, 5), replace=False) for _ in range(n_premises)]
    premises = [tuple(Condition(str(i), "boolean", "=", values=(True,)) for i in own) for own in chosen]
    expected = np.array([flags[own].all(axis=0) for own in chosen])
    blocks = list(matching.matches(frame, premises))
    assert len(blocks) > 1
    for rows, block in blocks:
        holds, among = expected[:, rows], matching.packed(frame["0"][rows])
        assert [series.to_list() for series in block] == holds.tolist()
        assert block.first().tolist() == ((holds.argmax(axis=0) + 1) * holds.any(axis=0)).tolist()
        assert block.total(0, None) == holds[0].sum()
        assert block.total(-1, weights[rows], among) == pytest.approx(weights[rows] @ (holds[-1] & flags[0, rows]))


@pytest.mark.parametrize("ends", [(False, False), (False, True), (True, False), (True, True)])
def test_an_interval_matches_as_its_two_ends_do(ends):
    column = pl.Series("x", [0.5, 1, 1.5, 2, 2.5, None, np.nan], pl.Float64)
    interval = Condition.interval("x", "double", 1.0, 2.0, lo_closed=ends[0], hi_closed=ends[1])
    [(_, [found])] = matching.matches(column.to_frame(), [(interval,)])
    assert found.to_list() == [False, ends[0], True, ends[1], False, False, False]


def test_a_premise_without_conditions_matches_every_row_and_no_more():
    [(_, block)] = matching.matches(pl.DataFrame({"x": range(70)}), [()])
    assert block.total(0, None) == 70
