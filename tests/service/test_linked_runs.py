"""What is made of a run is the same whether its table is linked or stored, and whether it is large or not."""

import re
from pathlib import Path

import polars as pl
import pytest

from tests.service.test_links import client, large, put, rows  # noqa: F401

OPTIONS = {"target": "y", "ignore": ["amount"], "flag": "30%"}
TABLES = ("t", "stored")


def add(client, frame):  # noqa: F811
    put("lake/year=2025/new.parquet", frame)
    client.load(frame.with_columns(year=pl.lit(2025, pl.Int64)), table="stored", append=True)


def without(value, *names):
    return {name: part for name, part in value.items() if name not in names}


@pytest.mark.usefixtures("large")
def test_promotion_diff_report_and_trial(client):  # noqa: F811
    for table in TABLES:
        client.schedule_add(table, table=table, cron="0 0 1 1 *", promote="better", **OPTIONS)
        client.promote(client.schedule_run(table)["run_id"])
    add(client, rows(1, 6000).with_columns(x=1 - pl.col("x"), colour=pl.lit("green")))
    linked, stored = (client.schedule_run(table)["notices"][-1] for table in TABLES)
    assert linked.startswith("Run 3 is promoted")
    assert re.sub(r"un \d", "", linked) == re.sub(r"un \d", "", stored)

    for pairs in (((1, 3), (2, 4)), ((2, 3), (1, 4))):
        linked, stored = (client.diff(*pair) for pair in pairs)
        assert linked["flags"] == stored["flags"]
        assert linked["flags"]["only_new"]["rows"] > 0
        assert linked["previous_accuracy_now"] == pytest.approx(stored["previous_accuracy_now"])

    Path("rules.txt").write_text("IF x >= 0.6 AND year = 2023 THEN y = bad\n")
    linked, stored = (client.try_rules("rules.txt", run=table) for table in TABLES)
    assert linked["rules"] == stored["rules"]
    assert linked["rules"][0]["strength"] > 0

    for table in TABLES:
        client.report(run=table, out=f"{table}.html")
    linked, stored = (re.findall(r'"[xy]": ?\[.*?\]', Path(f"{table}.html").read_text()) for table in TABLES)
    assert linked
    assert linked == stored

    Path("lake/year=2025/new.parquet").write_bytes(b"PAR1")
    assert client.diff(1, 3)["flags"] is None
    client.report(run="t", out="stale.html")
