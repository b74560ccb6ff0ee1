"""Values that are easily misread: each is read rightly, and alike by `mine`, `predict` and the exported SQL."""

import random
from datetime import timedelta

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import miner
import service
from miner import InputError, RuleSet

pytestmark = pytest.mark.usefixtures("one_fold")

TARGET = ("--target", "y")


@pytest.fixture
def client():
    notices = []
    client = service.connect("roughmine.duckdb", notify=notices.append)
    client.notices = notices
    return client


def texts(run):
    rules = run["rules"] if isinstance(run, dict) else run.to_dicts()
    return [rule["text"] for rule in rules]


def predicted(client, source, **options):
    client.predict(source, out="out.parquet", **options)
    return pl.read_parquet("out.parquet")["prediction"].to_list()


def exported(client, file, **options):
    """What the exported SQL predicts on a file as plain DuckDB reads it."""
    return [label for (label,) in duckdb.sql(f"SELECT {client.export(**options)['content']} FROM '{file}'").fetchall()]


WAITS = [timedelta(hours=hours) for hours in range(100)]
LATE = ["ok"] * 30 + ["late"] * 70


@pytest.mark.parametrize(
    "spell",
    [lambda wait: str(pd.Timedelta(wait)), str, lambda wait: pd.Timedelta(wait).isoformat()],
    ids=["pandas", "Python", "ISO 8601"],
)
def test_durations_are_one_type_in_every_unit_and_spelling(client, spell):
    for unit in ("ns", "us"):
        pl.DataFrame({"wait": pl.Series(WAITS, dtype=pl.Duration(unit)), "y": LATE}).write_parquet(f"{unit}.parquet")
    pl.DataFrame({"wait": list(map(spell, WAITS)), "y": LATE}).write_csv("t.csv")
    assert "IF wait < 30 hours THEN y = ok" in texts(client.mine("ns.parquet", target="y"))
    assert predicted(client, "t.csv") == predicted(client, "us.parquet") == LATE
    assert pl.read_parquet("out.parquet")["wait"].to_list() == WAITS
    for file in ("us.parquet", "t.csv"):
        client.load(file, table="ns", append=True)
    assert client.sql("SELECT count(DISTINCT wait) AS n FROM ns") == [{"n": 100}]
    assert "IF wait < 2 days 6 hours THEN y = ok" in texts(client.mine("t.csv", target="y", cuts={"wait": "54h"}))
    assert exported(client, "t.csv", run="t.y") == ["ok"] * 54 + ["late"] * 46


def test_rules_on_numbers_refuse_durations(client):
    pl.DataFrame({"wait": [wait.total_seconds() for wait in WAITS], "y": LATE}).write_csv("t.csv")
    pl.DataFrame({"wait": WAITS}).write_parquet("new.parquet")
    client.mine("t.csv", target="y")
    with pytest.raises(InputError, match="holds durations"):
        predicted(client, "new.parquet")


MONTHS = pd.period_range("2020-01", periods=60, freq="M").repeat(2)


@pytest.mark.parametrize("format", ["%Y-%m", "%m/%Y", "%b %Y", "%B %Y", "%YM%m", "%b-%y"])
def test_months_are_ordered_and_printed_as_months(client, check_run, format):
    labels = ["old"] * 60 + ["new"] * 60
    pl.DataFrame({"month": list(MONTHS.strftime(format)), "y": labels}).write_csv("t.csv")
    assert "IF month >= 2022-07 THEN y = new" in texts(client.mine("t.csv", target="y"))
    assert predicted(client, "t.csv") == predicted(client, pd.DataFrame({"month": MONTHS})) == labels
    check_run(1)
    client.load("t.csv", append=True, again=True)
    assert client.sql("SELECT max(month) AS last, count(DISTINCT month) AS n FROM t") == [{"last": "2024-12", "n": 60}]


@pytest.mark.parametrize("option", [{"cuts": {"x": 0.3}}, {"cuts": {"x": 0.7}}, {"categorical": "x"}])
@pytest.mark.parametrize("mined", ["t.parquet", "t.csv"])
def test_single_precision_means_its_digits(client, mined, option):
    x = np.arange(200) % 10 / 10
    border = option.get("cuts", {}).get("x", 0.3)
    frame = pl.DataFrame({"x": x.astype(np.float32), "y": np.where(x >= border, "a", "b")})
    frame.write_parquet("t.parquet")
    frame.write_csv("t.csv")
    client.mine(mined, target="y", **option)
    model = RuleSet.from_json(client.export(format="json")["content"])
    for file, read in (("t.parquet", pl.read_parquet), ("t.csv", pl.read_csv)):
        assert predicted(client, file) == exported(client, file) == frame["y"].to_list()
        assert model.predict(read(file))["prediction"].to_list() == frame["y"].to_list()


def test_an_append_rounds_nothing_to_single_precision(client, write):
    client.load(pl.DataFrame({"x": pl.Series([0.3], dtype=pl.Float32)}), table="t")
    client.load(write("t.csv", "x", "0.123456789012"), append=True)
    client.load(pl.DataFrame({"x": pl.Series([0.7], dtype=pl.Float32)}), table="t", append=True)
    assert [row["x"] for row in client.sql("FROM t")] == [0.3, 0.123456789012, 0.7]


def messy_table():
    rng = random.Random(0)
    rows = [(rng.choice(["Red", "Red", "RED", " red", "Blue", "?", "Green"]), rng.randrange(100)) for _ in range(700)]
    rows = [(colour, rng.choice([*[x] * 8, -999, "?"]), rng.choice(["yes", "no"])) for colour, x in rows]
    labels = [
        "bad" if colour.strip().lower() == "red" or (x not in (-999, "?") and x < 30 and owns == "no") else "good"
        for colour, x, owns in rows
    ]
    return pl.DataFrame([list(map(str, row)) for row in rows], ["colour", "x", "owns"], orient="row").with_columns(
        y=pl.Series(labels)
    )


@pytest.mark.parametrize("preset", ["short", "accurate"])
def test_the_exported_sql_reads_a_file_as_predict_does(client, preset):
    frame = messy_table()
    frame.write_csv("t.csv")
    client.mine("t.csv", target="y", missing=-999, preset=preset)
    assert exported(client, "t.csv") == predicted(client, "t.csv") == frame["y"].to_list()
    frame.with_columns(pl.col("colour").str.to_uppercase() + " ").write_csv("loud.csv")
    assert exported(client, "loud.csv") == predicted(client, "loud.csv") == frame["y"].to_list()


def test_a_messy_table_gives_the_rules_of_its_file_from_any_source(client, plain, check_run):
    frame = messy_table()
    frame.write_csv("t.csv")
    expected = texts(client.mine("t.csv", target="y", missing=-999))
    plain("CREATE TABLE own AS FROM read_csv('t.csv', all_varchar = true)")
    assert texts(client.mine(frame, target="y", missing=-999)) == expected
    run = client.mine("own", target="y", missing=-999)
    assert texts(run) == expected
    check_run(run["run_id"])
    client.report(run=run["run_id"], out="report.html")
    assert client.check("own", run=run["run_id"])["formulas"][0]["violations"] == 0
    assert client.explain(run=run["run_id"], row=1)["prediction"] == frame["y"][0]
    assert texts(miner.mine(frame.to_pandas(), target="y", missing=-999).rules) == expected
    assert texts(miner.RuleClassifier(missing=-999).fit(frame.drop("y"), frame["y"]).rules_) == expected


def test_a_stray_word_stops_every_interface_and_a_schedule(client, write):
    rows = [f"{x},{'ab'[x > 30]}" for x in range(90)]
    client.load(write("t.csv", "x,y", *rows))
    client.schedule_add("nightly", table="t", target="y", cron="0 3 * * *")
    client.load(write("t.csv", "x,y", *rows, "unknown,a"), replace=True)
    frame = pl.read_csv("t.csv", infer_schema=False)
    for mine in (
        lambda **options: texts(client.mine("t", target="y", **options)),
        lambda **options: texts(client.mine(frame, target="y", **options)),
        lambda **options: texts(miner.mine(frame, target="y", **options).rules),
        lambda **options: texts(miner.RuleClassifier(**options).fit(frame[["x"]], frame["y"]).rules_),
    ):
        with pytest.raises(InputError, match="--missing 'unknown'"):
            mine()
        assert "IF x >= 31 THEN y = b" in mine(missing="unknown")
    with pytest.raises(InputError, match="--missing 'unknown'"):
        client.schedule_run("nightly")


def test_a_large_table_is_read_alike_in_every_shard(monkeypatch):
    frame = pl.concat([messy_table().with_columns(n=pl.lit(n)) for n in range(40)])
    frame = frame.with_columns(y=pl.when(n=3).then(pl.col("y").str.to_uppercase()).otherwise("y"))
    whole = miner.mine(frame, target="y", missing=-999)
    monkeypatch.setattr("miner.tuning.WHOLE_ROWS", 1000)
    monkeypatch.setattr("miner.tuning.POOL_ROWS", 5000)
    monkeypatch.setattr("miner.work._SHARD_CELLS", 20_000)
    pooled = miner.mine(frame, target="y", missing=-999)
    assert pooled.model.classes == ("bad", "good")
    assert pooled.model.class_rows == whole.model.class_rows
    figures = [run.rules.filter("decides").select("text", "strength", "support").rows() for run in (pooled, whole)]
    assert figures[0] == figures[1]


def pandas_columns():
    n = np.arange(240) % 12
    grades = np.array(["poor", "fair", "good", "best"])[n // 3]
    return {
        "numbered categories": (pd.Categorical(n), np.isin(n, (2, 10)), "IF 0 in {2, 10} THEN 1 = true"),
        "ordered categories": (
            pd.Categorical(grades, ["poor", "fair", "good", "best"], ordered=True),
            n >= 6,
            "IF 0 >= good THEN 1 = true",
        ),
        "bins": (pd.cut(n, [-1, 1, 4, 9, 11]), n > 4, 'IF 0 >= "(4, 9]" THEN 1 = true'),
        "sparse": (pd.arrays.SparseArray(n, fill_value=0), n > 4, "IF 0 >= 5 THEN 1 = true"),
        "bytes": ([grade.encode() for grade in grades], n < 3, "IF 0 = poor THEN 1 = true"),
        "objects": (pd.Series([*n[:-1].tolist(), "?"], dtype=object), n < 5, "IF 0 < 5 THEN 1 = true"),
        "days": (pd.period_range("2024-01-01", periods=12)[n], n < 5, "IF 0 < 2024-01-06 THEN 1 = true"),
    }


@pytest.mark.parametrize("kind", pandas_columns())
def test_pandas_columns_are_read_alike_by_every_interface(client, check_run, kind):
    column, labels, rule = pandas_columns()[kind]
    frame = pd.DataFrame({0: column, 1: labels})
    mined = miner.mine(frame, target="1")
    assert rule in texts(mined.rules)
    assert texts(client.mine(frame, target="1")) == texts(mined.rules)
    assert texts(client.mine("frame", target="1")) == texts(mined.rules)
    fitted = miner.RuleClassifier().fit(frame[[0]], frame[1])
    assert rule.replace("IF 0", "IF x0").replace("THEN 1", "THEN y") in texts(fitted.rules_)
    assert predicted(client, frame) == mined.predict(frame)["prediction"].to_list() == labels.tolist()
    assert fitted.predict(frame[[0]]).tolist() == labels.tolist()
    check_run(1)


def test_an_order_can_be_given(cli, write, check_run):
    levels = ("low", "medium", "high", "severe")
    write("t.csv", "risk,y", *(f"{levels[i % 4]},{'ab'[i % 4 > 1]}" for i in range(120)))
    assert "lacks 'severe'" in cli.error("mine", "t.csv", *TARGET, "--order", "risk=low,medium,high")
    cli("load", "t.csv", "--order", f"risk={','.join(levels)}")
    assert "IF risk >= high THEN y = b" in texts(cli.json("mine", "t", *TARGET))
    check_run(1)
    cli("report", "--out", "report.html")
    assert cli.json("check", "t", "--formula", "risk > medium -> y = b")["formulas"][0]["violations"] == 0


def test_padded_amounts_have_a_way_to_numbers(cli, write, plain):
    write("t.csv", "amount,y", *(f"{7 * i:05},{'ab'[i > 99]}" for i in range(300)))
    assert "--number 'amount'" in cli("mine", "t.csv", *TARGET).stderr
    for source in ("t", "t.csv"):
        assert "IF amount >= 700 THEN y = b" in texts(cli.json("mine", source, *TARGET, "--number", "amount"))
        cli("predict", "t.csv", "--into", "scored", "--replace")
        assert plain("SELECT count_if(prediction = y) FROM scored") == [(300,)]
    cli("load", "t.csv", "--append", "--again")
    assert "holds 'x'" in cli.error("load", write("u.csv", "amount", "007", "x"), "--number", "amount")
    assert "The nearest is 'amount'" in cli.error("load", "u.csv", "--number", "amuont")


def test_a_missing_code_for_one_column_holds_for_later_files(cli, write, plain):
    write("t.csv", "score,delta,y", "-9,-9,a", "5,-999,b")
    cli("load", "t.csv", "--missing-in", "score=-9")
    cli("load", "t.csv", "--append", "--again", "--missing", "-999")
    assert "'-999', 'score=-9'" in cli("load", "t.csv", "--append", "--again").stderr
    assert plain("SELECT count(score), count_if(delta = -9), count_if(delta = -999) FROM t") == [(3, 3, 1)]


def test_a_missing_code_is_kept_for_a_user_s_own_table(cli, write, plain):
    plain("CREATE TABLE t (x INT, y TEXT)")
    cli("load", write("t.csv", "x,y", "-999,a"), "--append", "--again", "--missing", "-999")
    cli("load", "t.csv", "--append", "--again")
    assert plain("SELECT count(*), count(x) FROM t") == [(2, 0)]


def sorted_by_class():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(np.repeat([0, 1], 200)).round(2), "z": rng.integers(0, 9, 400)}).assign(
        y=np.repeat(["a", "b"], 200)
    )


@pytest.mark.parametrize("name", ["", "X", "...1", "rownames", "Unnamed: 0"])
def test_a_row_number_that_a_program_wrote_is_an_id(cli, name):
    sorted_by_class().sample(200, random_state=0).to_csv("t.csv", index_label=name)
    run = cli.json("mine", "t.csv", *TARGET)
    assert f"Set aside {name or 'c1'}: it looks like an id." in run["notices"]


@pytest.mark.parametrize("copied", [40, 400, 1200])
@pytest.mark.parametrize(("name", "form"), [("order_no", int), ("id", int), ("customer", "C{}".format)])
def test_an_id_stays_one_when_rows_are_copied(name, form, copied):
    frame = sorted_by_class().assign(**{name: list(map(form, range(400)))})
    again = miner.mine(pd.concat([frame, frame.iloc[np.arange(copied) * 7 % 400]]), target="y")
    assert f"Set aside {name}: it looks like an id." in again.notices
    assert again.estimate.accuracy < miner.mine(frame, target="y").estimate.accuracy + 0.04


def test_names_among_numbers_are_not_called_missing(cli, write):
    tickets = [*map(str, range(1000, 1060)), *(f"PC {n}" for n in range(20))]
    notices = cli("load", write("t.csv", "ticket,y", *(f"{ticket},a" for ticket in tickets))).stderr
    assert "'PC 0'" in notices
    assert "--missing" not in notices


@pytest.mark.parametrize("name", ["^a$", "^.*$", "*", "self", "rowid", "literal", "weight", "row", "label", "0"])
def test_any_name_is_mined_under_its_name(client, check_run, name):
    x = np.arange(120) % 12
    for frame, target in (
        (pl.DataFrame({name: x * 0.5, "other": x % 2, "y": np.where(x < 4, "a", "b")}), "y"),
        (pl.DataFrame({name: np.where(x < 4, "p", "q"), "other": x % 2, "y": x < 4}), "y"),
        (pl.DataFrame({"x": x, "other": x % 2, name: np.where(x < 4, "a", "b")}), name),
    ):
        for method in ("default", "lem2", "boxes", "fuzzy"):
            mined = miner.mine(frame, target=target, method=method)
            assert name in mined.rules["text"][0]
            assert mined.predict(frame)["prediction"].to_list() == frame[target].to_list()
        assert miner.audit(frame, target=target).rows.height == 120
        assert miner.approximate(frame, target=target).gamma == 1
        assert miner.check(frame, model=mined.model).formulas["violations"].sum() == 0
        check_run(client.mine(frame, target=target)["run_id"])


def test_an_unnamed_id_among_few_values_stays_one_when_the_table_is_copied():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(0, 3, 40) for name in ("plan", "kids", "y")}
    frame = pl.DataFrame({"email": [f"u{n}@example.org" for n in range(40)], **columns})
    assert "Set aside email: it looks like an id." in miner.mine(pl.concat([frame] * 3), target="y").notices


@pytest.mark.parametrize("form", ["{}-{:02}", "{}/{:02}"])
def test_seasons_are_no_months(client, form):
    seasons = [form.format(2004 + n % 8, 5 + n % 8) for n in range(160)]
    pl.DataFrame({"season": seasons, "y": [n % 8 > 3 for n in range(160)]}).write_csv("t.csv")
    assert "season in {" in texts(client.mine("t.csv", target="y"))[0]
    assert len(predicted(client, pl.DataFrame({"season": [form.format(2012, 13)]}))) == 1


def test_a_target_is_read_alike_from_every_source(client):
    x = np.arange(200) % 40
    marked = pl.DataFrame({"x": x, "y": [str(int(n >= 20)) if n else "NA" for n in x]})
    assert miner.mine(marked, target="y").model.classes == (0, 1)
    assert texts(miner.mine(marked, target="y").rules) == texts(client.mine(marked, target="y"))
    months = pl.DataFrame({"x": x, "y": [f"{2020 + n // 12}-{n % 12 + 1:02}" for n in x]})
    assert miner.mine(months, target="y", target_bins=2).model.classes == ("below 2021-09", "2021-09 or more")


def test_later_rows_with_fewer_categories_keep_the_order(client):
    for levels in (["low", "mid", "high"], ["mid", "high"]):
        frame = pd.DataFrame({"x": pd.Categorical(levels * 20, levels, ordered=True)})
        client.load(frame.assign(y=frame["x"] == "high"), table="t", append=True)
    assert "IF x >= high THEN y = true" in texts(client.mine("t", target="y"))


def test_a_weighted_run_is_stored_reported_and_compared(cli, write):
    rows = [f"{x},{'ab'[x > 4]},{10 * x}" for x in range(1, 9)]
    run = cli.json("mine", write("t.csv", "x,y,freq", *rows), *TARGET, "--weight", "FREQ")
    assert (run["n_rows"], sorted(rule["strength"] for rule in run["rules"])) == (360, [100, 260])
    cli("report", "--out", "report.html")
    cli("mine", write("t.csv", "x,y,freq", *rows, "1,b,40"), *TARGET, "--weight", "freq")
    assert cli.json("diff", 1, 2)["previous_accuracy_now"] == 0.9


@pytest.mark.parametrize(
    ("held", "added", "expected"),
    [(["00501", "01234"], [501, 7], {"7"}), (["yes", "no"], [True, False], set()), (["1", "x"], [1.0, 2.0], {"2"})],
)
def test_typed_values_take_a_text_column_s_spelling_on_append(client, held, added, expected):
    client.load(pl.DataFrame({"x": held}), table="t")
    client.load(pl.DataFrame({"x": added}), table="t", append=True)
    assert {row["x"] for row in client.sql("FROM t")} == {*held, *expected}


def test_dates_are_not_appended_to_months(client):
    client.load(pl.DataFrame({"x": ["2024-01", "2024-02"]}), table="t")
    with pytest.raises(InputError, match="holds months"):
        client.load(pd.DataFrame({"x": pd.to_datetime(["2024-03-15"])}), table="t", append=True)


def test_every_kind_of_value_reaches_a_worker(served, client):
    n = np.arange(600)
    frame = pd.DataFrame(
        {
            "wait": pd.to_timedelta(n % 50, "h"),
            "month": pd.period_range("2020-01", periods=23, freq="M")[n % 23],
            "risk": pd.Categorical.from_codes(n % 3, ["low", "mid", "high"], ordered=True),
            "score": np.where(n % 11 == 0, -9, n % 7),
            "w": n % 2 + 1,
        }
    ).assign(y=(n % 50 >= 40) | (n % 23 >= 20) | ((n % 3 == 2) & (n % 7 < 3) & (n % 11 > 0)))
    options = {"target": "y", "missing_in": {"score": [-9]}, "weight": "w"}
    assert texts(client.mine(frame, **options)) == texts(miner.mine(frame, **options).rules)
    assert predicted(client, frame) == frame["y"].tolist()
    client.report(out="report.html")
    client.schedule_add("nightly", table="frame", cron="0 3 * * *", **options)
    assert texts(client.schedule_run("nightly")) == texts(miner.mine(frame, **options).rules)
