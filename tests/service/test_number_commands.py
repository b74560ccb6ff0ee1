"""Numbers and times through the commands, the views and the report."""

import re
import runpy
from pathlib import Path

import polars as pl
import pytest
import urllib3

import miner
from service import limits
from tests.miner.test_numbers import flats
from tests.miner.test_times import customers
from tests.service.test_report import report  # noqa: F401

KINDS = {
    "number": (flats, "rent", (), "r2", ()),
    "time": (customers, "months", ("--event", "left"), "concordance", ("--horizon", 12)),
}


@pytest.mark.parametrize("preset", ["segments", "scorecard"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("one_fold")
def test_a_run_from_mining_to_drift(cli, plain, report, kind, preset):  # noqa: F811
    table, target, options, score, horizon = KINDS[kind]
    table(500).write_csv("t.csv")
    table(200, 1).join(table(500), on=table(1).columns, how="anti").head(150).write_csv("later.csv")
    cli("load", "t.csv")
    screen = cli("mine", "t", "--target", target, "--preset", preset, *options).stdout
    assert screen.startswith(cli("rules").stdout) and max(map(len, screen.splitlines())) <= 80
    [(stored, expected)] = plain(f"SELECT target_kind, (estimate->>'{score}')::DOUBLE FROM mining.runs")
    assert stored == kind and f"is {expected:.3f}" in screen
    for predicate, strength, mean, events in plain("SELECT predicate, strength, mean, support FROM mining.rules"):
        own = "avg(rent)" if kind == "number" else "count_if(\"left\"::TEXT IN ('yes', 'true'))"
        assert plain(f"SELECT count(*), {own} FROM t WHERE {predicate}") == [(strength, pytest.approx(events or mean))]

    cli("predict", "t", "--into", "scored", *horizon)
    chance = cli("export", "--score", *horizon).stdout if horizon else "NULL"
    alike = f"prediction = {cli('export').stdout} AND probability IS NOT DISTINCT FROM {chance}"
    assert plain(f"SELECT count_if({alike}) FROM scored") == [(500,)]
    explained = cli.json("explain", "--row", 7, *horizon)
    outputs = "prediction", "rule_id", "probability"
    assert plain(f"SELECT {', '.join(outputs)} FROM scored LIMIT 1 OFFSET 6") == [tuple(map(explained.get, outputs))]
    assert explained["reason"] in " ".join(cli("explain", "--row", 7, *horizon).stdout.split())
    for name in ("rules.csv", "rules.xlsx", "rules.json", "rules.pmml", "rules.txt"):
        cli("export", "--out", name)
    assert pl.read_csv("rules.csv")["mean"].null_count() == 0

    unchanged = cli.json("evaluate", "later.csv", "--run", 1)
    assert f"{unchanged[score]:.3f}" in cli("evaluate", "later.csv", "--run", 1).stdout
    cli("load", "later.csv", "--table", "t", "--append")
    cli("mine", "t", "--target", target, "--start-from", 1)
    drift = plain(f"SELECT new_rows, new_{score}, came, went FROM mining.drift")
    assert drift == [(150, pytest.approx(unchanged[score]), 0, 0)]
    assert re.search(rf"150 rows that are new.* {unchanged[score]:.3f} .*each rule alone", cli("diff", 2).stdout, re.S)
    assert f"that run's rules is {unchanged[score]:.3f}" in report()

    assert cli.json("import-rules", "rules.txt", "--table", "t", "--target", target, "--name", "written")["run_id"] == 3
    assert cli("export", "--run", 3).stdout == cli("export", "--run", 1).stdout


@pytest.mark.usefixtures("one_fold")
def test_the_curves_are_a_view_and_a_chart(cli, plain, report):  # noqa: F811
    customers(500).write_csv("t.csv")
    cli("mine", "t.csv", "--target", "months", "--event", "left")
    assert "--horizon" in cli("predict", "t", "--out", "hazards.csv").stderr
    cli("predict", "t", "--into", "scored", "--horizon", 12)
    curves = "SELECT rule_id, 1 - arg_max(survival, time) FROM mining.curves WHERE time <= 12 GROUP BY 1 ORDER BY 1"
    assert plain("SELECT DISTINCT rule_id, probability FROM scored ORDER BY 1") == list(
        map(pytest.approx, plain(curves))
    )
    assert "Kaplan-Meier" in report() and '"shape": "hv"' in Path("report.html").read_text(encoding="utf-8")
    assert "--horizon" in cli.error("export", "--score")
    assert "from 0 to" in cli.error("predict", "t", "--out", "late.csv", "--horizon", 999)


def test_a_number_is_evaluated_and_has_no_probability(cli, plain):
    flats(300).write_csv("t.csv")
    scores = cli.json("evaluate", "t.csv", "--target", "rent", "--folds", 2)
    assert plain("SELECT r2, mae, accuracy FROM mining.evaluations") == [(scores["r2"], scores["mae"], None)]
    assert f"R² is {scores['r2']:.3f}" in cli("evaluate", "t.csv", "--target", "rent", "--folds", 2).stdout
    Path("rules.txt").write_text("IF area >= 80 THEN rent = ?")
    cli("import-rules", "rules.txt", "--table", "t", "--target", "rent")
    assert "no probability" in cli.error("export", "--score")
    assert "--event" in cli.error("predict", "t", "--out", "p.csv", "--horizon", 3)


@pytest.mark.parametrize(
    ("limit", "is_broken"), [("mae>1500", True), ("mae>1900", False), ("r2<0.7", True), ("r2<0.52", False)]
)
def test_a_limit_breaks_only_beyond_chance(limit, is_broken):
    scores = {"new_mae": 2000, "new_mae_error": 100, "new_r2": 0.5, "new_r2_error": 0.03}
    assert bool(limits.broken([limit], scores)) == is_broken


def test_workers_share_a_large_table_and_a_schedule_watches_it(cluster, monkeypatch):
    runpy.run_path(cluster.command[1])["shrink"](monkeypatch.setattr)
    frame = customers(12_000).with_columns(pl.col("months") - pl.int_range(12_000) / 12_001)
    asked, cron = {"target": "months", "event": "left"}, "0 3 1 1 *"
    alone = miner.mine(frame, **asked)
    cluster.environment["SMALL_SHARDS"] = "1"
    client = cluster.start(workers=2)
    client.load(frame, table="t")
    client.schedule_add("churn", table="t", cron=cron, **asked, alert="concordance<0.65", promote="better")
    Path("others-only").touch()
    live = client.schedule_run("churn")
    Path("others-only").unlink()
    assert [rule["text"] for rule in live["rules"]] == alone.rules["text"].to_list()
    assert live["estimate"]["concordance"] == pytest.approx(alone.estimate.concordance)
    client.promote(live["run_id"])
    client.load(customers(2000, 1, monthly=0.25), table="t", append=True)
    notices = " ".join(client.schedule_run("churn")["notices"])
    assert re.search(r"Alert.* 2,000 new rows: concordance is 0\.[45]", notices) and "out of fold" in notices
    metrics = urllib3.request("GET", f"{cluster.url}/metrics", headers={"Authorization": f"Bearer {cluster.token}"})
    assert re.search(r'roughmine_new_concordance{name="churn"} 0\.[45]', metrics.data.decode())
    assert 'roughmine_rule_new_mean{name="churn",rule_id="1"}' in metrics.data.decode()
    number = client.mine("t", target="months", ignore=["left"], name="number")
    assert [(number["overall"]["mean"],)] == [
        pytest.approx(tuple(r.values())) for r in client.sql("SELECT avg(months) FROM t")
    ]
