"""Timestamps and durations as pandas writes them."""

import pandas as pd
import polars as pl
import pytest

import miner
from miner.evaluation import evaluate_rules
from tests.miner.test_times import ASKED, CUSTOMERS

LATE = ["ok"] * 30 + ["late"] * 70


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_nanoseconds_with_a_zone_are_timestamps(cli, plain, format):
    ends = pd.date_range("2024-01-02", periods=100, tz="UTC", unit="ns") - pd.Timedelta(1, "ns")
    frame = pd.DataFrame({"ended": ends.tz_convert("Europe/Berlin"), "y": LATE})
    getattr(frame, f"to_{format}")(f"t.{format}", index=False)
    run = cli.json("mine", f"t.{format}", "--target", "y")
    assert [rule["text"] for rule in run["rules"]] == miner.mine(frame, target="y").rules["text"].to_list()
    assert plain("SELECT epoch_us(min(ended)) FROM t") == [(ends[0].value // 1000,)]
    cli("predict", f"t.{format}", "--out", "out.parquet")
    assert pl.read_parquet("out.parquet")["prediction"].to_list() == LATE


def test_linked_nanoseconds_with_a_zone_are_timestamps(cli):
    ends = pd.date_range("2024-01-02", periods=100, tz="Europe/Berlin", unit="ns") - pd.Timedelta(1, "ns")
    pd.DataFrame({"ended": ends, "y": LATE}).to_parquet("t.parquet")
    cli("link", "t.parquet", "--table", "t")
    assert sorted(rule["strength"] for rule in cli.json("mine", "t", "--target", "y")["rules"]) == [30, 70]
    cli("predict", "t", "--out", "out.parquet")
    assert pl.read_parquet("out.parquet")["prediction"].to_list() == LATE


def test_durations_to_an_event_count_in_days(cli):
    days = CUSTOMERS.to_pandas()
    days.assign(months=pd.to_timedelta(days["months"], unit="D")).to_csv("t.csv", index=False)
    run = cli.json("mine", "t.csv", "--target", "months", "--event", "left")
    expected = miner.mine(CUSTOMERS, **ASKED)
    assert [segment["median"] for segment in run["segments"]] == expected.segments["median"].to_list()
    assert "count in days" in run["notices"][-1]
    cli("predict", "t.csv", "--horizon", "12", "--out", "out.parquet")
    chances = expected.predict(CUSTOMERS, horizon=12)["probability"].to_list()
    assert pl.read_parquet("out.parquet")["probability"].to_list() == pytest.approx(chances)
    scores = cli.json("evaluate", "t.csv", "--run", "1")
    assert scores["concordance"] == pytest.approx(evaluate_rules(expected.model, CUSTOMERS).concordance)
    cli("report", "--out", "report.html")
