"""Linked tables without a server. The limits are lowered, so that small tables are read in many shards."""

import os
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import miner
import service
from miner import InputError, tuning, work
from service.store import seen

pytestmark = pytest.mark.usefixtures("one_fold")

ROWS = 12_000


def rows(seed, n=ROWS):
    rng = np.random.default_rng(seed)
    x, colour = rng.random(n), rng.choice(["red", "green", "blue"], n)
    risk = np.where((x > 0.6) & (colour != "green"), 0.8, 0.05)
    return pl.DataFrame(
        {
            "x": np.where(rng.random(n) < 0.02, np.nan, x),
            "colour": colour,
            "day": [date(2024, 1, 1) + timedelta(int(days)) for days in rng.integers(0, 300, n)],
            "wait": pl.Series(rng.integers(0, 10**9, n)).cast(pl.Duration("us")),
            "amount": 10 * risk + rng.normal(size=n),
            "y": pl.Series(np.where(rng.random(n) < risk, "bad", "good")).scatter(range(0, n, 97), None),
        }
    )


def put(path, frame, group_rows=700):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frame.write_parquet(path, row_group_size=group_rows)


@pytest.fixture
def large(monkeypatch):
    for name in ("WHOLE_ROWS", "POOL_ROWS"):
        monkeypatch.setattr(tuning, name, 4000)
    monkeypatch.setattr(seen, "_FEW_ROWS", 4000)
    monkeypatch.setattr(work, "_SHARD_CELLS", 10_000)


@pytest.fixture
def client():
    """The table `t` has three files in two partitions, and `stored` is a copy of it."""
    for i, part in enumerate(rows(0).iter_slices(ROWS // 3)):
        put(f"lake/year={2023 + i // 2}/{i}.parquet", part)
    client = service.connect("roughmine.duckdb", notify=lambda notice: None)
    client.link("lake", table="t")
    client.load(pl.read_parquet("lake", hive_partitioning=True), table="stored")
    return client


def figures(run):
    return [(rule["text"], rule["strength"], rule["support"]) for rule in run["rules"]], run["estimate"]


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "ignore": ["amount"]},
        {"target": "y", "ignore": ["amount"], "where": "t.x > 0.2 AND year = 2023 AND day < current_date"},
        {"target": "amount"},
    ],
)
def test_the_rules_are_those_of_a_stored_copy(client, large, options):
    linked = client.mine("t", **options)
    stored = client.mine("stored", **options | {"where": options.get("where", "").replace("t.", "") or None})
    assert linked["rules"]
    assert figures(linked)[0] == figures(stored)[0]
    assert linked["estimate"] == stored["estimate"]
    if "where" not in options:
        in_memory = miner.mine(pl.read_parquet("lake", hive_partitioning=True), **options)
        assert in_memory.rules["text"].to_list() == [rule["text"] for rule in linked["rules"]]


def test_other_commands_read_a_linked_table(client, cli):
    assert "12,000 rows and 7 columns in 3 files" in cli("link", "lake/*/*.parquet", "--table", "u").stdout
    client.mine("t", target="y", ignore=["amount"], name="n")
    query = "SELECT year, count(*) AS n, max(wait) AS wait FROM {} WHERE x > 0.5 GROUP BY 1 ORDER BY 1"
    assert client.sql(query.format("T")) == client.sql(query.format("stored"))
    assert client.explain("t", row=5000) == client.explain("stored", row=5000)
    scores = [client.evaluate(table, run="n")["auc"] for table in ("t", "stored")]
    assert scores[0] == scores[1] > 0.8
    for table in ("t", "stored"):
        client.predict(table, out=f"{table}.csv")
    assert Path("t.csv").read_text() == Path("stored.csv").read_text()
    regions = [client.approximate(table, target="y", attribute=["colour"])["gamma"] for table in ("t", "stored")]
    assert regions[0] == regions[1]
    assert "is linked" in cli.error("predict", "stored", "--into", "t", "--replace")
    client.drop("t")
    assert client.sql("SELECT table_name FROM mining.links") == [{"table_name": "u"}]
    assert len(list(Path("lake").rglob("*.parquet"))) == 3


def test_values_are_read_as_a_load_would(client):
    frame = rows(3, 3000).select(
        "x", "y", pl.col("colour").replace("blue", "Red "), n=pl.col("amount").round().cast(int)
    )
    put("messy.parquet", frame.with_columns(pl.col("n").replace(8, -999)))
    client.link("messy.parquet", table="u", missing=["-999"])
    client.load("messy.parquet", table="v", missing=["-999"])
    linked, stored = (client.mine(table, target="y") for table in "uv")
    assert figures(linked) == figures(stored)
    assert any("n IS NULL" in rule["text"] for rule in linked["rules"])


def test_a_run_outlives_its_files(client):
    run = client.mine("t", target="y", ignore=["amount"])
    shutil.rmtree("lake")
    notices = []
    client.notify = notices.append
    assert client.predict("stored", into="scores")["rows"] == ROWS
    assert client.rules() == run["rules"]
    assert "is gone or cannot be read" in notices[0]
    with pytest.raises(InputError, match="No Parquet file matches"):
        client.mine("t", target="y")


@pytest.mark.parametrize("is_large", [False, True])
def test_new_files_are_new_rows(client, request, is_large):
    if is_large:
        request.getfixturevalue("large")
    options = {"target": "y", "ignore": ["amount"]}
    for table in ("t", "stored"):
        client.mine(table, **options)
    put("lake/year=2022/new.parquet", added := rows(1, 900))
    Path("lake/year=2023/0.parquet").rename("lake/year=2023/moved.parquet")
    client.load(added.with_columns(year=pl.lit(2022, pl.Int64)), table="stored", append=True)
    for table in ("t", "stored"):
        client.mine(table, seed=1, **options)
    query = "SELECT new_rows, new_auc, new_recall, previous_accuracy_now FROM mining.drift ORDER BY run_id"
    linked, stored = client.sql(query)
    assert linked["new_rows"] == added["y"].count()
    assert linked == pytest.approx(stored)


def test_a_few_new_files_are_only_counted(client, large):
    options = {"target": "y", "ignore": ["amount"]}
    first = client.mine("t", **options)
    put("lake/year=2022/new.parquet", added := rows(1, 100))
    later = client.mine("t", start_from=first["run_id"], **options)
    assert later["notices"][0].startswith("The 100 added rows behave")
    assert later["n_rows"] == first["n_rows"] + added["y"].count()
    for rule in later["rules"]:
        query = f"SELECT count(y) AS n FROM t WHERE {rule['predicate']}"
        assert client.sql(query) == [{"n": rule["strength"]}]


def test_a_schedule_skips_unchanged_files_and_scores_new_ones(client):
    client.schedule_add("s", table="t", target="y", ignore=["amount"], cron="0 0 * * *", score_into="scores")
    first = client.schedule_run("s")["run_id"]
    assert client.schedule_run("s")["run_id"] == first
    put("lake/year=2025/new.parquet", rows(1, 500))
    assert client.schedule_run("s")["run_id"] > first
    assert client.sql("SELECT count(*) AS n FROM scores") == [{"n": ROWS + 500}]
    with pytest.raises(InputError, match="Schedule 's' uses 't'"):
        client.drop("t")


def same_size_and_time(path):
    before = path.stat()
    pq.write_table(pq.read_table(path, partitioning=None).sort_by("x"), path, row_group_size=700)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "cause"), [(Path.unlink, "vanished"), (Path.touch, "was changed"), (same_size_and_time, "was changed")]
)
def test_a_file_that_changes_under_a_job_fails_it(client, large, change, cause):
    path, done = Path("lake/year=2024/2.parquet"), []

    def watch(stage, share):
        if stage == "Counting on all rows" and not done:
            done.append(change(path))

    client.progress = watch
    with pytest.raises(InputError, match=f"year=2024/2.parquet {cause} while it was in use"):
        client.mine("t", target="y")
    assert client.sql("FROM mining.runs") == []


def test_a_file_that_arrives_under_a_job_is_left_to_the_next(client, large):
    client.progress = lambda stage, share: stage.startswith("Sampling") and put("lake/year=2020/0.parquet", rows(1, 50))
    assert client.mine("t", target="y")["n_rows"] == rows(0)["y"].count()


@pytest.mark.parametrize(
    ("path", "frame", "cause"),
    [
        ("year=2025/a.parquet", rows(1, 9).drop("x"), "year=2025/a.parquet lacks the column 'x'"),
        ("year=2025/a.parquet", rows(1, 9).with_columns(z=1), "has the column 'z', which the table lacks"),
        ("year=2025/a.parquet", rows(1, 9).cast({"x": pl.String}), "Column 'x' of year=2025/a.parquet holds"),
        ("year=2025/a.parquet", rows(1, 9).cast({"x": pl.Float32}), "holds float, and not double"),
        ("year=soon/a.parquet", rows(1, 9), "lies in no folder year=VALUE"),
        ("a.parquet", rows(1, 9), "lies in no folder year=VALUE"),
        ("year=2025/a.parquet", None, "not a whole Parquet file"),
    ],
)
def test_a_file_that_does_not_fit_is_named(client, write, path, frame, cause):
    write(f"lake/{path}", "PAR1 half written") if frame is None else put(f"lake/{path}", frame)
    with pytest.raises(InputError, match=cause):
        client.mine("t", target="y")


def test_files_as_other_programs_write_them(cli):
    grades = pa.array(["low", "mid", "high"])
    ordered = pa.DictionaryArray.from_arrays(pa.array([0, 1, 2] * 30, pa.int8()), grades, ordered=True)
    first = pa.table({"n": pa.array(range(90), pa.int8()), "note": pa.nulls(90), "g": ordered, "y": [0, 1, 1] * 30})
    second = first.set_column(0, "n", pa.array(range(1000, 1090))).set_column(1, "note", pa.array(["-"] * 90))
    for folder, table in (("a%2Fb/d=2024-01-02", first), ("__HIVE_DEFAULT_PARTITION__/d=2024-01-03", second)):
        Path(f"[x] 'lake'/k={folder}").mkdir(parents=True)
        pq.write_table(
            table.select(table.column_names[:: 1 if table is first else -1]), f"[x] 'lake'/k={folder}/0.parquet"
        )
        pq.write_table(table[:0], f"[x] 'lake'/k={folder}/empty.parquet")
        Path(f"[x] 'lake'/k={folder}/_temporary.parquet").write_text("not yet")
    cli("link", "[x] 'lake'", "--table", "t")
    found = cli.json("sql", "SELECT k, d, max(n) AS n, count(note) AS notes FROM t GROUP BY ALL ORDER BY d")
    assert found == [
        {"k": "a/b", "d": "2024-01-02", "n": 89, "notes": 0},
        {"k": None, "d": "2024-01-03", "n": 1089, "notes": 90},
    ]
    assert "g >= mid" in cli("mine", "t", "--target", "y").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("link", "nowhere", "--table", "u"), "No Parquet file matches"),
        (("link", "lake", "--table", "T"), "Pass --replace"),
        (("link", "lake", "--table", "stored", "--replace"), "exists, and is not linked"),
        (("link", "s3://lake/t", "--table", "u"), "No location holds these files"),
        (("link", "ftp://127.0.0.1/t", "--table", "u"), "on a disk or in S3"),
        (("mine", "t", "--target", "y", "--where", "random() < 0.5"), "cannot use random()"),
        (("mine", "t", "--target", "y", "--where", "x > (SELECT avg(x) FROM t)"), "each row by itself"),
        (("mine", "t", "--target", "y", "--where", "year = 1"), "No row of 't' satisfies"),
        (("mine", "t", "--target", "y", "--where", "colour::INT > 1"), "Could not convert"),
    ],
)
def test_mistakes(client, cli, arguments, cause):
    assert cause in cli.error(*arguments)


def test_parts_hold_what_one_file_would(client, large, cli, write):
    client.mine("t", target="y", ignore=["amount"])
    client.predict("stored", out="whole.parquet")
    done = client.predict("t", parts="out/scores")
    assert (done["rows"], done["parts"]) == (ROWS, len(list(Path("out/scores").glob("*.parquet"))))
    assert done["parts"] > 3
    assert pl.read_parquet("out/scores/*.parquet").equals(pl.read_parquet("whole.parquet"))
    assert "Pass --replace" in cli.error("predict", "t", "--parts", "out/scores")
    assert "other things" in cli.error("predict", "t", "--parts", "lake", "--replace")
    assert "for a linked table" in cli.error("predict", "stored", "--parts", "more")
    client.link("out/scores", table="scores")
    put("lake/year=2025/new.parquet", rows(1, 500))
    assert "Wrote 12,500 rows" in cli("predict", "t", "--parts", "out/scores", "--replace").stdout
    assert client.sql("SELECT count(prediction) AS n FROM scores") == [{"n": ROWS + 500}]
    put("lake/year=2026/broken.parquet", rows(2).with_columns(x=pl.lit(None, pl.Float64)))
    assert "'x'" in cli.error("predict", "t", "--parts", "out/scores", "--replace")
    assert client.sql("SELECT count(prediction) AS n FROM scores") == [{"n": ROWS + 500}]
    assert [path.name for path in Path("out").iterdir()] == ["scores"]
