"""Rules follow a few sharp effects, and their changes, and add nothing of their own."""

import polars as pl
import pytest

from benchmarks import generators
from tests.miner.test_segments import fit, loans
from tests.service.test_steady_and_written import planted


def test_a_scorecard_of_sharp_effects_has_no_rule_beside_them():
    model = fit(generators.planted_segments(100_000), "class", preset="scorecard")
    found = [{c.attribute for c in rule.conditions} for rule in model.deciding]
    assert found == [{"a0", "a1"}, {"a2", "a3"}, {"a4", "a5", "a6"}]


def test_a_segment_that_holds_only_for_some_of_its_rows_is_narrowed():
    frames = [planted(8000, 2, {"a >= 17": 0.4, "b < 4": 0.3})]
    run = fit(frames[0])
    for seed, n in enumerate((4000, 400)):
        frames.append(planted(n, seed + 3, {"a >= 17": 0.4, "b < 4 AND c >= 14": 0.3}))
        run = fit(pl.concat(frames), start_from=run)
        assert [rule.premise for rule in run.deciding] == ["a >= 17", "b < 4 AND c >= 14"]


def test_a_failed_rule_does_not_come_back_to_fill_the_budget():
    lasting = {"a >= 19": 0.5, "c < 5": 0.1}
    old, new = planted(12_000, 2, {"a >= 19": 0.5, "b < 3": 0.3, "c < 5": 0.1}), planted(6000, 3, lasting)
    before = fit(old, flag=0.2)
    after = fit(pl.concat([old, new]), start_from=before, flag=0.2)
    flagged = new.filter(after.decide(new)[0] == after.positive)
    assert flagged.height > 0.15 * new.height
    assert flagged.filter(~pl.sql_expr(" OR ".join(lasting))).height < 0.05 * flagged.height


@pytest.mark.parametrize("seed", range(3))
def test_a_few_more_rows_leave_the_rule_that_fills_the_budget_alone(seed):
    frame = loans(30_000, seed, base=-1.5)
    before = fit(frame.head(29_700), flag=0.1)
    after = fit(frame, start_from=before, flag=0.1)
    assert (after.decide(frame)[0] == before.decide(frame)[0]).all()
