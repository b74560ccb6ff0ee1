"""Promotions, the rows that are new to a run, and what a schedule does about them, all without a server."""

import getpass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import service
from miner import InputError

pytestmark = pytest.mark.usefixtures("one_fold")

NIGHTLY = {"table": "t", "target": "bad", "cron": "0 3 1 1 *", "flag": "35%"}


def loans(n, seed, cause="x"):
    rng = np.random.default_rng(seed)
    columns = {"x": rng.integers(1000, size=n), "z": rng.integers(1000, size=n), "noise": rng.random(n).round(6)}
    return pl.DataFrame(columns | {"bad": (rng.random(n) < np.where(columns[cause] > 700, 0.6, 0.05)).astype(int)})


@pytest.fixture
def notices():
    return []


@pytest.fixture
def client(notices):
    client = service.connect(notify=notices.append)
    client.load(loans(600, 0), table="t")
    return client


def mine(client, source="t", **options):
    return client.mine(source, target="bad", flag="35%", **{"name": "n"} | options)["run_id"]


def test_a_promotion_decides_what_is_live(client, cli, plain):
    def live():
        used = client.export(), client.export(run="n"), client.predict("t", out="out.csv"), client.rules()[0]
        [run_id] = {each["run_id"] for each in (*used, *client.sql("FROM mining.live_rules"))}
        return run_id

    assert [mine(client), mine(client), live()] == [1, 2, 2]
    assert "ever promoted" in cli.error("rollback", "n")
    assert "Run 1 is live for n." in cli("promote", 1, "--reason", "Signed off").stdout
    assert [mine(client), mine(client), live()] == [3, 4, 1]
    assert plain("SELECT DISTINCT run_id FROM mining.latest_rules") == [(4,)]
    assert plain("SELECT run_id, previous_run_id FROM mining.drift") == [(2, 1), (3, 1), (4, 1)]
    assert (client.diff("n")["run_id"], client.diff("n")["previous_run_id"]) == (4, 1)
    assert "live already" in cli("promote", 1).stderr
    client.promote(2)
    assert (client.promote("n")["run_id"], live()) == (4, 4)
    assert [client.rollback("n")["run_id"], client.rollback("n", reason="Too many")["run_id"], live()] == [2, 1, 1]
    assert "before run 1" in cli.error("rollback", "n")
    assert "promote 2" in cli.error("rollback", 2)
    assert "nearest is 'n'" in cli.error("rollback", "nn")
    assert "no run 9. The newest is 4" in cli.error("promote", 9)
    assert [mine(client), client.prune(keep=1)["run_ids"]] == [5, [3]]
    assert plain("SELECT action, run_id, previous_run_id, reason FROM mining.promotions") == [
        ("promote", 1, None, "Signed off"),
        *(("promote", 2, 1, None), ("promote", 4, 2, None)),
        *(("rollback", 2, 4, None), ("rollback", 1, 2, "Too many")),
    ]
    assert plain("SELECT DISTINCT name, promoted_by FROM mining.promotions") == [("n", getpass.getuser())]


def test_drift_is_scored_on_the_new_rows_alone(client, cli, plain):
    mine(client)
    client.load(later := loans(300, 1, "z"), table="t", append=True)
    mine(client)
    [drift], diff = client.sql("FROM mining.drift"), client.diff()
    later.write_csv("later.csv")
    scores = cli.json("evaluate", "later.csv", "--run", 1)
    old, new = (client.export(run=run)["content"] for run in (1, 2))
    [(recall, precision)] = plain(f"SELECT avg({old}) FILTER (bad = 1), avg(bad) FILTER ({old} = 1) FROM 'later.csv'")
    assert (drift["new_rows"], drift["new_recall"], drift["new_precision"]) == (300, recall, precision)
    assert drift["new_recall_low"] < recall < drift["new_recall_high"] < 0.6
    for figure in ("auc", "recall", "precision", "flagged", "accuracy"):
        assert drift[f"new_{figure}"] == diff[f"new_{figure}"] == pytest.approx(scores[figure])
    [(strength, rate, predicate)] = plain("""
        SELECT new_strength, new_precision, predicate FROM mining.rule_changes c
        JOIN mining.rules r ON (r.run_id, r.rule_id) = (previous_run_id, previous_rule_id) WHERE r.rule_id = 1""")
    assert plain(f"SELECT count(*), avg(bad) FROM 'later.csv' WHERE {predicate}") == [(strength, rate)]
    alone = plain(f"SELECT count(*), avg(bad) FROM t WHERE {old} = 0 AND {new} = 1")
    assert [(diff["flags"]["only_new"]["rows"], diff["flags"]["only_new"]["rate"])] == alone
    shown = cli("diff").stdout
    assert "300 rows that are new" in shown and f"{recall:.1%}" in shown and "run 2 alone" in shown
    assert f"{recall:.1%}" in cli("evaluate", "later.csv", "--run", 1).stdout
    assert "--target to cross-validate" in cli.error("evaluate", "t")
    assert "--preset has no effect" in cli.error("evaluate", "t", "--run", 1, "--preset", "short")
    assert "predicts 'bad'" in cli.error("evaluate", "t", "--run", 1, "--target", "x")
    later.drop("x").write_csv("less.csv")
    assert "'x'" in cli.error("evaluate", "less.csv", "--run", 1)


def test_a_row_is_new_however_it_came(client, plain):
    def new_rows(source="t", **options):
        run_id = mine(client, source, **options)
        [drift] = client.sql(f"FROM mining.drift WHERE run_id = {run_id}")
        assert (drift["new_accuracy"] is None) == ((drift["new_rows"] or 0) < 30)
        return drift["new_rows"]

    mine(client)
    assert new_rows() == 0
    # Rows without an outcome and copies are not new, and nor are rows whose column is widened.
    odd = loans(5, 2).with_columns(x=pl.col("x") + 0.5)
    client.load(
        pl.concat([loans(600, 0)[:50], odd, loans(40, 3).with_columns(bad=None)], how="vertical_relaxed"),
        table="t",
        append=True,
    )
    assert new_rows() == 5
    plain("UPDATE t SET bad = 1 WHERE bad IS NULL")
    assert new_rows() == 40
    client.load(
        pl.concat([loans(70, 4), loans(600, 0).reverse()[100:]]).select("bad", "z", "x", "noise"),
        table="t",
        replace=True,
    )
    assert new_rows() == 70
    plain("CREATE VIEW v AS SELECT *, 1 AS more FROM t UNION ALL SELECT 1, i, i, 2, 1 FROM range(35) r(i)")
    assert new_rows("v") == 35
    assert new_rows(where="x < 900") is None
    assert new_rows() == plain("SELECT count(*) FROM t WHERE x >= 900")[0][0]


def test_appended_rows_are_hashed_once_and_pruned_with_their_runs(client, plain):
    for seed in (1, 2, 3):
        client.load(loans(40, seed), table="t", append=True)
        mine(client)
    client.prune(keep=2)
    assert plain("SELECT count(*) FROM mining._seen_rows") == [(720,)]
    assert client.diff(2, 3)["new_rows"] == 40
    client.load(loans(100, 4), table="t", replace=True)
    mine(client)
    assert client.diff(2, 4)["new_rows"] == 100
    client.prune(keep=1)
    assert plain("SELECT count(*) FROM mining._seen_rows") == [(100,)]
    # A run of an earlier release has none.
    plain("DELETE FROM mining._seen; DELETE FROM mining._seen_rows")
    client.load(pl.concat([loans(100, 4)[:9], loans(50, 5)]), table="t", append=True)
    assert client.diff(mine(client))["new_rows"] == 50


def test_a_schedule_proposes_and_promotes_only_what_is_better(client, notices, plain):
    def run(rows):
        client.load(rows, table="t", append=True)
        notices.clear()
        client.schedule_run("n")
        return plain("SELECT run_id FROM mining.live_runs")[0][0], " ".join(notices)

    client.schedule_add("n", **NIGHTLY, promote="better", alert=["recall < 60%", "flagged>0.9"])
    assert client.schedule_list()[0]["alert"] == ["recall<0.6", "flagged>0.9"]
    client.promote(client.schedule_run("n")["run_id"])
    live, told = run(loans(10, 1, "z"))
    assert live == 1 and "Not checked: recall<0.6" in told and "could not be compared" in told
    live, told = run(loans(300, 2))
    assert live == 1 and "not better beyond chance" in told
    assert plain("FROM mining.alerts") == []
    live, told = run(loans(900, 3, "z"))
    assert live == 4 and "Alert. Run 1 of n, on 1,210 new rows: recall" in told
    assert plain("SELECT event, details->>'$.broken[*].limit' FROM mining.alerts") == [("limit_broken", ["recall<0.6"])]
    assert plain("SELECT promoted_by, 'out of fold' IN reason FROM mining.promotions")[1] == ("schedule n", True)
    client.schedule_add("n", **NIGHTLY, replace=True)
    client.rollback("n")
    live, told = run(loans(50, 4, "z"))
    assert live == 1 and "roughmine promote 5" in told


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"alert": "recal<0.6"}, "such as"),
        ({"alert": "recall<60"}, "below 1"),
        ({"promote": "always"}, "must be better"),
        ({"webhook": "ops"}, "--config FILE"),
        ({"webhook": "http://127.0.0.1/s3cret"}, "never as a URL"),
    ],
)
def test_a_bad_watch_is_refused(client, options, cause):
    with pytest.raises(InputError, match=cause) as refused:
        client.schedule_add("n", **NIGHTLY, **options)
    assert "s3cret" not in str(refused.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[webhooks.ops]\nurl = "http://127.0.0.1/s3cret', "not valid TOML"),
        ('[webhooks.ops]\nurl = "ftp://127.0.0.1/s3cret"', "http://"),
        ('[webhooks]\nops = "http://127.0.0.1/s3cret"', "needs a line url"),
        ('[hooks.ops]\nurl = "s3cret"', "may have only"),
        ('[sources.dw]\nurl = "a"\ns3cret = 1', "may have only url"),
        ('[webhooks.ops]\nurl = "http://127.0.0.1"\nheaders = { Key = "s3cret\\n" }', "plain text"),
        ('[targets.ops]\nurl = "s3cret"\n[webhooks.chat]\nurl = "http://127.0.0.1"', "which has 'chat'"),
    ],
)
def test_a_bad_configuration_is_refused_without_its_secrets(cli, steps, monkeypatch, content, cause):
    cli("load", steps())
    Path("c.toml").write_text(content)
    monkeypatch.setenv("ROUGHMINE_CONFIG", "c.toml")
    message = cli.error(
        "schedule", "add", "n", "--table", "steps", "--target", "class", "--cron", "0 3 * * *", "--webhook", "ops"
    )
    assert cause in message and "s3cret" not in message


@pytest.mark.parametrize(
    ("rule", "fires"),
    [
        ("Fault = 'Policy Holder' AND BasePolicy != 'Liability'", False),
        ("Year < 1996 AND Fault != 'Third Party'", True),
    ],
)
def test_an_alert_watches_imported_rules(data_dir, write, plain, rule, fires):
    claims = pl.read_csv(data_dir / "business/insurance_claims.csv.gz", infer_schema_length=None)
    client, table = service.connect(), {"table": "claims", "target": "FraudFound_P"}
    client.load(claims.filter(pl.col("Year") < 1996), table="claims")
    client.schedule_add("n", **table, cron="0 3 1 1 *", alert=["recall<0.6"])
    client.import_rules(write("policy.txt", f"IF {rule} THEN FraudFound_P = 1"), **table, name="n")
    client.load(later := claims.filter(Year=1996), table="claims", append=True)
    client.schedule_run("n")
    assert plain("SELECT new_rows, new_recall < 0.6 FROM mining.drift") == [(later.height, fires)]
    assert len(plain("FROM mining.alerts")) == fires
