"""Rules that stay from run to run, rules that people write, and feeds that break."""

import numpy as np
import polars as pl
import pytest

import miner
import service
from miner import tuning
from tests.miner.test_segments import LOANS, fit, loans

pytestmark = pytest.mark.usefixtures("one_fold")

POLICY = "IF debt >= 0.8 AND job in {Sales, self} THEN bad = yes"


def planted(n, seed, boxes):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame({name: rng.integers(0, 20, n) for name in "abcde"})
    rates = frame.select(pl.coalesce(*(pl.when(pl.sql_expr(box)).then(rate) for box, rate in boxes.items()), 0.02))
    return frame.with_columns(bad=rng.random(n) < rates.to_series().to_numpy())


@pytest.mark.parametrize("preset", ["segments", "scorecard", "short"])
def test_a_few_more_rows_change_no_rule(preset):
    frame = loans(base=-1.5)
    before = fit(frame.head(5940), preset=preset)
    after = fit(frame, start_from=before)
    assert [(r.key, r.premise) for r in after.deciding] == [(r.key, r.premise) for r in before.deciding]
    assert sum(after.class_rows) == 6000


def test_new_rows_bring_shift_and_retire_rules():
    boxes = {"a >= 17": 0.4, "b < 3": 0.2}
    old = planted(8000, 2, boxes)
    before = fit(old)
    keys = {rule.premise: rule.key for rule in before.rules}
    assert list(keys) == list(boxes)

    def after(*frames):
        return {rule.premise: rule.key for rule in fit(pl.concat(frames), start_from=before).rules}

    came = after(old, planted(8000, 1, boxes | {"c >= 18": 0.2}))
    assert came.items() >= keys.items() and came.keys() - keys.keys() == {"c >= 18"}
    assert after(old, planted(8000, 1, {"a >= 17": 0.4})) == {"a >= 17": keys["a >= 17"]}
    assert after(planted(8000, 1, {"a >= 14": 0.4, "b < 3": 0.2})) == {
        "a >= 14": keys["a >= 17"],
        "b < 3": keys["b < 3"],
    }


@pytest.mark.parametrize("rates", [(0.4, 0.2), (0.95, 0.95)], ids=["segments", "short"])
@pytest.mark.parametrize("change", ["came", "wider", "narrower", "went"])
def test_the_older_rows_neither_hide_a_change_nor_undo_it(rates, change):
    high, low = rates
    changed = {
        "came": {"b < 4": low, "c >= 18": high},
        "wider": {"b < 7": low},
        "narrower": {"b < 2": low},
        "went": {},
    }[change]
    frames = [planted(8000, 2, {"a >= 17": high, "b < 4": low})]
    before = run = fit(frames[0])
    for seed, n in enumerate((4000, 400)):
        frames.append(planted(n, seed + 3, {"a >= 17": high} | changed))
        run = miner.RuleSet.from_json(fit(pl.concat(frames), start_from=run).to_json())
        assert {rule.premise for rule in run.deciding} == {"a >= 17", *changed}
        assert len({rule.key for rule in run.deciding} - {rule.key for rule in before.deciding}) == (change == "came")


def test_added_rows_without_any_event_yet_retire_no_rule():
    boxes = {"a >= 17": 0.4, "b < 3": 0.2}
    old, young = planted(8000, 2, boxes), planted(2000, 1, boxes).with_columns(bad=False)
    assert [rule.premise for rule in fit(pl.concat([old, young]), start_from=fit(old)).rules] == list(boxes)


def test_a_written_segment_stays_flagged_in_a_run_that_starts_from_it():
    frame = planted(4000, 2, {"a >= 17": 0.3})
    written = miner.import_rules(frame, target="bad", rules="IF a >= 17 THEN bad = true").model
    later = miner.mine(frame, target="bad", start_from=written)
    assert later.segments["flagged"].to_list() == [True, False]


def test_fresh_rules_replace_those_that_mending_cannot_save(monkeypatch):
    monkeypatch.setattr(tuning, "STEADY_ROUNDS", 0)
    before = fit(planted(2000, 1, {"a >= 15": 0.3}))
    alike, other = (
        miner.mine(planted(1500, 2, {box: 0.3}), target="bad", start_from=before) for box in ("a >= 15", "b >= 15")
    )
    assert [rule.key for rule in alike.model.rules] == [rule.key for rule in before.rules]
    assert [rule.premise for rule in other.model.rules] == ["b >= 15"]
    assert ["mined afresh" in " ".join(run.notices) for run in (alike, other)] == [False, True]


@pytest.mark.parametrize("preset", ["segments", "scorecard"])
def test_a_large_table_is_only_counted_on_while_its_added_rows_behave(preset, monkeypatch, check_run):
    monkeypatch.setattr(tuning, "WHOLE_ROWS", 5000)
    client, boxes, asked = service.connect(), {"a >= 17": 0.4, "b < 3": 0.2}, {"target": "bad", "preset": preset}

    def is_counted_on(rows, **options):
        client.load(rows, table="t", append=True)
        run = client.mine("t", name="n", start_from="n", **asked | options)
        return any("only counted" in notice for notice in run["notices"])

    client.load(planted(8000, 2, boxes), table="t")
    client.mine("t", name="n", **asked)
    assert [is_counted_on(planted(300, seed, boxes)) for seed in (3, 4, 5)] == [True, True, False]
    assert not is_counted_on(planted(300, 6, boxes | {"c >= 14": 0.6}))
    assert not is_counted_on(planted(100, 7, boxes), max_rules=9)
    assert is_counted_on(planted(100, 8, boxes), max_rules=9)
    check_run(7)
    assert client.diff("n")["new_rows"] == 100
    client.report(run="n", out="report.html")


def test_a_rule_that_still_holds_in_part_is_mended_and_not_retired():
    old, new = (
        pl.DataFrame({"x": [*range(100)] * n}).with_columns(bad=pl.col("x") >= at) for n, at in ((2, 50), (4, 80))
    )
    before = fit(old)
    [rule] = fit(pl.concat([old, new]), start_from=before).deciding
    assert rule.key == before.deciding[0].key and rule.premise in ("x >= 80", "x < 80")


@pytest.mark.parametrize("preset", ["segments", "scorecard", "short", "accurate"])
def test_exported_text_predicts_the_same(preset):
    frame = loans(1500, base=-1.5).rename({"debt": "debt (in %) and so"}).with_columns(pl.col("job") + ", or -- not")
    model = fit(frame, preset=preset)
    again = miner.import_rules(frame, target="bad", rules=model.to_text()).model
    columns = ["prediction", "rule_id", *["probability"] * (preset != "short")]
    assert again.predict(frame).select(columns).equals(model.predict(frame).select(columns))


@pytest.mark.parametrize("preset", ["segments", "scorecard", "short"])
def test_fixed_rules_stay_as_they_are(preset):
    written = [rule for rule in fit(preset=preset, fixed_rules=POLICY).rules if rule.origin == "written"]
    assert [rule.premise for rule in written] == ["debt >= 0.8 AND job in {sales, self}"]


def test_written_rules_are_an_ordinary_run(cli, write, plain):
    LOANS.write_csv("loans.csv")
    cli("load", "loans.csv")
    rules = write("policy.txt", "-- the policy", POLICY, "if age > 200 then BAD = yes")
    done = cli("import-rules", rules, "--table", "loans", "--target", "bad", "--name", "policy")
    assert "No row matches rule 2" in done.stderr
    [(rows,)] = plain("SELECT count(*) FROM loans WHERE debt >= 0.8 AND job IN ('sales', 'self')")
    assert plain("SELECT strength, origin FROM mining.rules") == [(rows, "written"), (0, "written")]
    cli("predict", "loans", "--into", "scored")
    assert plain("SELECT count(*) FROM scored WHERE prediction = 'yes'") == [(rows,)]
    cli("report", "--out", "report.html")
    assert "0.8" in cli("explain", "--where", "debt = 0.9 AND job = 'self'", "--row", 1).stdout
    mined = cli.json("mine", "loans", "--target", "bad", "--fixed-rules", rules, "--name", "around")
    assert {rule["origin"] for rule in mined["rules"]} == {"written", "mined"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("IF age > 3 AND dept > 1 THEN bad = yes", "Line 2, column 16: .*'dept'"),
        ("IF age > old THEN bad = yes", "Line 2, column 4: 'old' is not a number"),
        ("IF age > 3 THEN bad = yess", "Line 2, column 23: bad has no class 'yess'"),
        ("IF age > 3 OR debt > 1 THEN bad = yes", "Line 2, column 4: a rule joins its conditions with AND"),
        ("IF age > 3", "Line 2, column 11: the rule does not end in THEN"),
    ],
)
def test_a_mistake_names_its_line_and_column(line, message):
    with pytest.raises(miner.InputError, match=message):
        miner.import_rules(LOANS.head(300), target="bad", rules=f"{POLICY}\r\n{line}")


@pytest.mark.parametrize(
    ("target", "head", "then"), [("bad", "", "bad = yes WITH points 200"), ("age", "EVENT bad", "points += 200")]
)
def test_written_points_are_limited_to_what_odds_can_hold(target, head, then):
    def imported(n_rules):
        lines = (f"IF debt > {i / 20} THEN {then}" for i in range(n_rules))
        return miner.import_rules(LOANS.head(300), target=target, rules="\n".join([head, *lines]))

    scored = imported(15).predict(LOANS.head(300))
    assert scored["probability" if target == "bad" else "prediction"].is_finite().all()
    with pytest.raises(miner.InputError, match="add up to 3,200, and the limit is 3,000"):
        imported(16)


def test_written_segments_of_the_commoner_class_are_scored_for_that_class():
    rules = "IF debt < 0.3 THEN bad = no WITH rate 0.97"
    estimate = miner.import_rules(LOANS, target="bad", rules=rules).estimate
    flagged = LOANS.filter(pl.col("debt") < 0.3)["bad"]
    assert (estimate.positive, estimate.precision) == ("no", pytest.approx((flagged == "no").mean()))


def test_a_written_rate_of_zero_stands():
    rules = f"{POLICY} WITH rate 0.4\nOTHERWISE bad = no WITH rate 0"
    assert miner.import_rules(LOANS.head(300), target="bad", rules=rules).segments["value"].to_list() == [0.4, 0]


def test_a_schedule_starts_from_its_live_run_and_stops_at_a_broken_feed(cli, plain):
    LOANS.head(5940).write_csv("loans.csv")
    LOANS.tail(60).write_csv("more.csv")
    loans(600, 5).with_columns(debt=None).write_csv("blank.csv")
    cli("load", "loans.csv")
    cli("schedule", "add", "nightly", "--table", "loans", "--target", "bad", "--cron", "0 3 * * *")
    first = cli.json("schedule", "run", "nightly")
    cli("load", "more.csv", "--table", "loans", "--append")
    second = cli.json("schedule", "run", "nightly")
    assert [rule["rule_key"] for rule in second["rules"]] == [rule["rule_key"] for rule in first["rules"]]
    cli("load", "blank.csv", "--table", "loans", "--append")
    assert "Column 'debt' is missing in 100% of 600 rows" in cli.error("schedule", "run", "nightly")


def test_a_broken_feed_is_seen_in_a_hundredth_of_the_rows():
    before = fit(LOANS.head(5940))
    with pytest.raises(miner.InputError, match="Column 'debt' is missing in 100% of 60 rows"):
        fit(pl.concat([LOANS.head(5940), LOANS.tail(60).with_columns(debt=None)]), start_from=before)


def test_predict_stops_at_a_broken_feed_and_not_at_a_subset(cli, write):
    LOANS.write_csv("loans.csv")
    cli("load", "loans.csv")
    cli("import-rules", write("policy.txt", POLICY), "--table", "loans", "--target", "bad")
    for frame, cause in (
        (LOANS.with_columns(pl.col("job").replace("sales", "selling")), "Column 'job' holds text that the run has not"),
        (LOANS.with_columns(debt=None), "Column 'debt' is missing in 100%"),
    ):
        frame.write_csv("new.csv")
        assert cause in cli.error("predict", "new.csv", "--out", "out.csv")
        cli("predict", "new.csv", "--out", "out.csv", "--no-feed-check")
    for frame in (
        LOANS.filter(job="none"),
        LOANS.head(5).with_columns(debt=None),
        LOANS.with_columns(pl.col("job").str.to_uppercase()),
    ):
        frame.write_csv("new.csv")
        assert cli.json("predict", "new.csv", "--out", "out.csv")["rows"] == frame.height
