"""The same rows give the same stored values, rules and predictions, whatever their source."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa

import miner
import service
from miner.model.sql import identifier
from miner.values import to_text

pytestmark = pytest.mark.usefixtures("one_fold")

# Each column's type in Polars, PostgreSQL and SQLite, and its value for a number from 0 to 19.
COLUMNS = {
    "whole": (pl.Int64, "bigint", "INTEGER", lambda n: 37 * n - 100),
    "Δ": (pl.Float64, "float8", "REAL", lambda n: round(n * 0.7 - 3.3, 1)),
    "δ": (pl.Float32, "real", "REAL", lambda n: round(0.1 * n + 0.1, 1)),
    "^price$": (pl.Decimal(12, 3), "numeric", "DECIMAL(10, 2)", lambda n: Decimal(n**4 * 997 + 4) / 1000),
    "select": (pl.String, "text", "STRING", lambda n: ["Red", "sea green", "Émeraude", "it's", "b"][n // 4]),
    "flag": (pl.Boolean, "boolean", "BOOLEAN", lambda n: n >= 10),
    "day": (pl.Date, "date", "DATE", lambda n: date(2023, 12, 1) + timedelta(9 * n)),
    "at": (pl.Datetime("ms"), "timestamp", "DATETIME", lambda n: datetime(2024, 1, 1) + timedelta(hours=7.5 * n)),
    "zoned": (
        pl.Datetime("us", "UTC"),
        "timestamptz",
        "TIMESTAMP",
        lambda n: datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=5 * n),
    ),
    "clock": (pl.Time, "time", "TIME", lambda n: time(n, 30)),
    "wait": (pl.Duration("ns"), "interval", "TEXT", lambda n: timedelta(hours=5 * n - 10)),
    "month": (pl.String, "text", "TEXT", lambda n: f"{2022 + n // 12}-{n % 12 + 1:02}"),
    "quarter": (pl.String, "text", "TEXT", lambda n: f"{2020 + n // 4}Q{n % 4 + 1}"),
}
SEEDS = range(4)


def random_table(seed):
    """The class follows a few columns, so that over the seeds every column is in some rule."""
    rng, telling = random.Random(seed), list(COLUMNS)[seed :: len(SEEDS)]
    borders = {name: rng.choice([12, 16]) if name != "flag" else 10 for name in telling}
    rows = [{name: rng.randrange(20) if rng.random() > 0.05 else None for name in COLUMNS} for _ in range(400)]
    classes = ["bad" if any((row[name] or 0) >= at for name, at in borders.items()) else "good" for row in rows]
    columns = [
        pl.Series(name, [None if row[name] is None else value(row[name]) for row in rows], dtype)
        for name, (dtype, *_, value) in COLUMNS.items()
    ]
    return pl.DataFrame([*columns, pl.Series("class", classes)]), telling


def spelt(frame, missing=None):
    """The values as programs write them."""

    def text(value, dtype):
        if isinstance(value, timedelta):
            return str(pd.Timedelta(value))
        return missing if value is None else f"{value:.6g}" if dtype == pl.Float32 else to_text(value)

    return pl.DataFrame({c.name: [text(value, c.dtype) for value in c] for c in frame.get_columns()})


def written(name, write):
    write(name)
    return name


def parquet_files(frame):
    frame[:150].write_parquet("part1.parquet")
    frame[150:].with_columns(pl.col("wait").cast(pl.Duration("ms"))).write_parquet("part2.parquet")
    return "part*.parquet"


def other_duckdb(frame):
    with duckdb.connect("other.duckdb") as other:
        other.from_arrow(frame.to_arrow()).create("t")
    return "other.duckdb"


def fill(engine, table, frame, position):
    columns = ", ".join(f"{identifier(name)} {types[position]}" for name, types in COLUMNS.items())
    with engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE TABLE {table} ({columns}, class TEXT)")
        marks = ", ".join(["?" if engine.name == "sqlite" else "%s"] * frame.width)
        connection.exec_driver_sql(f"INSERT INTO {table} VALUES ({marks})", spelt(frame).rows())


def comparable(name, value):
    """Sources differ in the width of a number's type, and text has no booleans."""
    if value is None:
        return None
    if name == "wait" and isinstance(value, str):
        return pd.Timedelta(value).to_pytimedelta()
    if isinstance(value, float | Decimal):
        return float(f"{value:.6g}" if name == "δ" else value)
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC)
    return to_text(value) if isinstance(value, bool) else value


def values(names, rows):
    return [tuple(map(comparable, names, row, strict=True)) for row in rows]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_table_is_the_same_from_every_source(postgresql, kept_open, seed):
    frame, telling = random_table(seed)
    mined = miner.mine(frame, target="class")
    rules, predictions = mined.rules.select("text", "strength", "support").rows(), mined.predict(frame)["prediction"]
    assert set(telling) <= set(mined.model.attributes)
    assert predictions.equals(frame["class"].alias("prediction"))

    engines = {"sqlite": sa.create_engine("sqlite:///t.sqlite"), "postgresql": sa.create_engine(postgresql)}
    table = f"sources_{seed}"
    fill(engines["postgresql"], table, frame, 1)
    fill(engines["sqlite"], table, frame, 2)
    in_pandas = frame.to_pandas().assign(
        month=pd.PeriodIndex(frame["month"].to_list(), freq="M"),
        quarter=pd.PeriodIndex(frame["quarter"].to_list(), freq="Q"),
        day=pd.Series(frame["day"].to_list(), dtype=object),
    )
    frames = {
        "pandas": in_pandas,
        "Arrow": frame.to_arrow(),
        "text with ?": spelt(frame, "?").with_columns(frame["select"], frame["month"], frame["quarter"], frame["flag"]),
    }
    for name, each in frames.items():
        assert miner.mine(each, target="class").rules.select("text", "strength", "support").rows() == rules, name
        assert mined.predict(each)["prediction"].equals(predictions), name
    fitted = miner.RuleClassifier().fit(in_pandas.drop(columns="class"), in_pandas["class"])
    assert fitted.rules_.select("text", "strength", "support").rows() == rules

    sources = frames | {
        "Polars": frame,
        "CSV": written("t.csv", spelt(frame).write_csv),
        "JSON Lines": written("t.jsonl", spelt(frame).write_ndjson),
        "Parquet": written("t.parquet", frame.write_parquet),
        "Parquet of pandas": written("p.parquet", in_pandas.to_parquet),
        "Parquet files": parquet_files(frame),
        "DuckDB": other_duckdb(frame),
        "SQLite": "sqlite:///t.sqlite",
        "PostgreSQL": postgresql,
    }
    client = service.connect("roughmine.duckdb", notify=lambda notice: None)
    first = None
    for name, source in sources.items():
        options = {"source_table": table} if name in ("SQLite", "PostgreSQL") else {}
        client.load(source, table="t", replace=True, **options)
        with kept_open.transaction() as tx:
            rows = tx.native.sql("FROM t").to_arrow_table().to_pylist()
        for row in (row for row in rows if hasattr(row["wait"], "nanoseconds")):
            row["wait"] = timedelta(row["wait"].days, microseconds=row["wait"].nanoseconds // 1000)
        assert values(frame.columns, map(dict.values, rows)) == values(frame.columns, frame.rows()), name
        run = client.mine("t", target="class")
        assert [(rule["text"], rule["strength"], rule["support"]) for rule in run["rules"]] == rules, name
        first = first or run["run_id"]
        # This source under the first run, and another source under this run.
        for scored, run_id, reading in ((source, first, options), ("t.parquet", run["run_id"], {})):
            client.predict(scored, run=run_id, out="out.parquet", **reading)
            assert pl.read_parquet("out.parquet")["prediction"].equals(predictions), name
        if name.lower() in engines:
            exported = client.export(run=run["run_id"], dialect=name.lower())["content"]
            with closing(engines[name.lower()].raw_connection()) as connection:
                found = connection.cursor().execute(f"SELECT {exported} FROM {table}").fetchall()
            assert [label for (label,) in found] == predictions.to_list(), name
    for engine in engines.values():
        engine.dispose()


@pytest.fixture
def loaded(cli, plain):
    """Loads the table of a URL, and gives each column's type and values as DuckDB spells them, and the notices."""

    def loaded(url, table):
        notices = cli("load", url, "--source-table", table, "--table", "t", "--replace").stderr
        columns = plain("SELECT column_name, column_type FROM (DESCRIBE t)")
        text = {
            n: [v for (v,) in plain(f"SET TimeZone = UTC; SELECT {identifier(n)}::TEXT FROM t")] for n, _ in columns
        }
        return {name: (type, *text[name]) for name, type in columns}, notices

    return loaded


def test_sqlite_gives_what_it_holds_and_not_what_it_declares(loaded):
    held = {
        "BOOLEAN": (("'false'", "'true'", "0"), ("BOOLEAN", "false", "true", "false")),
        "BOOL": (("2", "0", "1"), ("BIGINT", "2", "0", "1")),
        "NUMERIC": (("1.5e-11", "3", "NULL"), ("DOUBLE", "1.5e-11", "3.0", None)),
        "DECIMAL(10, 2)": (("0.004", "1.25", "7"), ("DOUBLE", "0.004", "1.25", "7.0")),
        "STRING": (("'a'", "12", "NULL"), ("VARCHAR", "a", "12", None)),
        "TIMESTAMP": (("1700000000", "NULL", "NULL"), ("TIMESTAMP", "2023-11-14 22:13:20", None, None)),
        "DATETIME": (("1700000000500", "NULL", "NULL"), ("TIMESTAMP", "2023-11-14 22:13:20.5", None, None)),
        "DATE": (
            ("'2024-01-02 10:30:00'", "'2024-01-03'", "NULL"),
            ("TIMESTAMP", "2024-01-02 10:30:00", "2024-01-03 00:00:00", None),
        ),
        "INTEGER": (("1", "'?'", "2.5"), ("DOUBLE", "1.0", None, "2.5")),
        "INT": (("1", "'n.d.'", "2"), ("VARCHAR", "1", "n.d.", "2")),
        "BIGINT": (("9007199254740993", "0.5", "1"), ("VARCHAR", "9007199254740993", "0.5", "1")),
        "BLOB": (("x'ff00'", "x'27'", "NULL"), ("BLOB", r"\xFF\x00", r"\x27", None)),
        "TEXT": (("'007'", "'7'", "NULL"), ("VARCHAR", "007", "7", None)),
    }
    with closing(sqlite3.connect("s.sqlite")) as other, other:
        other.execute(f"CREATE TABLE s ({', '.join(f'{identifier(type)} {type}' for type in held)})")
        for row in zip(*(values for values, _ in held.values()), strict=True):
            other.execute(f"INSERT INTO s VALUES ({', '.join(row)})")
    found, notices = loaded("sqlite:///s.sqlite", "s")
    assert found == {type: expected for type, (_, expected) in held.items()}
    assert "seconds since 1970: 'TIMESTAMP'" in notices


def test_no_value_of_postgresql_is_lost(loaded, postgresql):
    held = {
        "numeric": (
            ("10 / 21.0", "750000 / 7.0", "300000000"),
            ("DECIMAL(38,20)", "0.47619047619047619048", "107142.85714285714300000000", "300000000." + "0" * 20),
        ),
        "decimal": (("1e-30", "1e30", "'NaN'"), ("DOUBLE", "1e-30", "1e+30", "nan")),
        "real": (("0.3", "NULL", "'Infinity'"), ("FLOAT", "0.3", None, "inf")),
        "float8": (("5e-324", "'NaN'", "'-Infinity'"), ("DOUBLE", "5e-324", "nan", "-inf")),
        "int8": ((str(2**63 - 1), str(-(2**63)), "NULL"), ("BIGINT", str(2**63 - 1), str(-(2**63)), None)),
        "age": (("7", "8", "NULL"), ("BIGINT", "7", "8", None)),
        "timetz": (("'10:30+02'", "'00:30+01'", "NULL"), ("TIME", "08:30:00", "23:30:00", None)),
        "interval": (
            ("'1 mon 2 days'", "'-90 min'", "'1 year'"),
            ("INTERVAL", "1 month 2 days", "-01:30:00", "1 year"),
        ),
        "date": (("'infinity'", "'0044-03-15 BC'", "NULL"), ("DATE", "infinity", "0044-03-15 (BC)", None)),
        "money": (("1234.5", "0", "NULL"), ("DECIMAL(38,2)", "1234.50", "0.00", None)),
        "jsonb": (("'[1]'", "NULL", "NULL"), ("VARCHAR", "[1]", None, None)),
        "bytea": (("'\\xff'", "NULL", "NULL"), ("BLOB", r"\xFF", None, None)),
    }
    rows = (f"({', '.join(row)})" for row in zip(*(values for values, _ in held.values()), strict=True))
    engine = sa.create_engine(postgresql, poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql(
            f"CREATE DOMAIN age AS integer; CREATE TABLE odd ({', '.join(f'{identifier(t)} {t}' for t in held)});"
            f"INSERT INTO odd VALUES {', '.join(rows)}; CREATE MATERIALIZED VIEW odd_view AS SELECT * FROM odd;"
            "CREATE TABLE copied AS TABLE odd; ALTER TABLE copied DROP bytea"
        )
    found, notices = loaded(postgresql, "odd_view")
    assert found == {type: expected for type, (_, expected) in held.items()}
    assert "16 digits, as no DECIMAL holds them: 'decimal'" in notices
    # Without bytes, the rows come by COPY.
    assert loaded(postgresql, "copied")[0] == {type: values for type, values in found.items() if type != "bytea"}


def test_another_duckdb_file_keeps_what_parquet_cannot_hold(loaded, plain):
    values = "-INTERVAL 1 MICROSECOND AS wait, 170141183460469231731687303715884105727::HUGEINT AS n"
    plain(f"CREATE TABLE s AS SELECT {values}", "other.duckdb")
    assert loaded("other.duckdb", "s")[0] == {
        "wait": ("INTERVAL", "-00:00:00.000001"),
        "n": ("HUGEINT", "170141183460469231731687303715884105727"),
    }


def test_parquet_with_an_empty_row_group(cli):
    import pyarrow.parquet as pq

    table = pl.DataFrame({"x": [1, 2], "y": ["a", "b"]}).to_arrow()
    with pq.ParquetWriter(Path("t.parquet"), table.schema) as writer:
        writer.write_table(table.slice(0, 0))
        writer.write_table(table)
    assert cli.json("load", "t.parquet")["rows"] == 2


@pytest.mark.parametrize(
    ("type", "spell"),
    [
        ("TEXT", "{0}:00:00"),
        ("TEXT", "PT{0}H30M"),
        ("TEXT", "{0} days, -1:00:00"),
        ("TEXT", "{1}:30"),
        ("TEXT", "2020-01-01T{1:02}:30:00+0100"),
        ("DATETIME", "2020-01-01 00:00:00.0000{0:02}"),
        ("TIMESTAMP", "16000000{0:02}"),
        ("BOOLEAN", "{2}"),
    ],
)
def test_sqlite_s_export_reads_its_own_table(cli, type, spell):
    rows = [(spell.format(2 * n, n // 2, "ft"[n >= 20]) if n else "", "ab"[n >= 20]) for n in list(range(40)) * 3]
    with closing(sqlite3.connect("s.sqlite")) as other:
        with other:
            other.execute(f"CREATE TABLE s (x {type}, y TEXT)")
            other.executemany("INSERT INTO s VALUES (?, ?)", rows)
        [rule, *_] = cli.json("mine", "sqlite:///s.sqlite", "--target", "y")["rules"]
        assert " in {" not in rule["text"]
        exported = cli("export", "--dialect", "sqlite").stdout
        assert other.execute(f"SELECT count(*) FROM s WHERE x <> '' AND y = {exported}").fetchall() == [(117,)]


def test_names_that_differ_only_in_case_are_refused():
    with pytest.raises(miner.InputError, match="but for letter case"):
        service.connect("roughmine.duckdb").load(pl.DataFrame({"A": [1], "a": [2]}))
