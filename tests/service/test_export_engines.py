"""Exports predict what the library predicts, in the real DuckDB, SQLite, PostgreSQL and PMML scorer."""

import json
import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import polars as pl
import psycopg
import pytest

from miner.errors import InputError
from miner.model.conditions import Condition
from miner.model.rules import ABSTAIN, Curve
from miner.model.ruleset import Rule, RuleSet
from miner.model.sql import DIALECTS, identifier
from miner.tables.columns import type_of
from miner.tables.events import Event
from miner.tables.reading import Reading
from miner.values import to_text
from service.outputs.exports.pmml import as_pmml

NAN, INF = float("nan"), float("inf")
# Each column's type in Polars, PostgreSQL and SQLite, and the values that both its rows and its conditions take.
COLUMNS = {
    'x "quoted" `too`': (pl.Float64, "float8", "REAL", [-INF, -1e-7, 0.1, 0.30000000000000004, 31.0, 1e22, INF]),
    "single": (pl.Float32, "real", "REAL", [0.1, 0.7, 1.5]),
    "select": (pl.Int64, "bigint", "INTEGER", [-3, 0, 18, 65, 2**40]),
    "price": (pl.Decimal(9, 2), "numeric(9, 2)", "NUMERIC", [Decimal("0.10"), Decimal("19.99"), Decimal("20.00")]),
    "<script>": (pl.String, "text", "TEXT", ["it's", '"', "a\\", "=1+1", "x; --", " pad ", "two\nlines", "é€", "%s"]),
    "=flag": (pl.Boolean, "boolean", "INTEGER", [False, True]),
    "day": (pl.Date, "date", "TEXT", [date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1)]),
    "at": (pl.Datetime("us"), "timestamp", "TEXT", [datetime(2024, 1, 1), datetime(2024, 1, 1, 9, 30, 0, 500_000)]),
    "zoned": (pl.Datetime("us", "UTC"), "timestamptz", "TEXT", [datetime(2024, 1, 1, h, tzinfo=UTC) for h in (0, 9)]),
    "clock": (pl.Time, "time", "TEXT", [time(0), time(9, 30), time(23, 59, 59)]),
}
# Text that rules read in another way: its type then, its reading, its cells, and the values that conditions name.
READ = {
    "colour": (
        "text",
        Reading("words", ("n.d.",)),
        ["Red", "RED", " red ", "sea  green", "Sea Green", "ÉCRU", "e\u0301cru", "a", "A", "?", " ", "N.D."],
        ["Red", "sea green", "écru", "a"],
    ),
    "owns": ("text", Reading("flags"), ["yes", "NO", "true", "0", "?"], ["Yes", "No"]),
    "score": ("double", Reading("spelt", ("-9", "99+")), ["1.5", " 2", "-9", "-9.0", "?", "NA", "99+"], [1.5, 2.0]),
    "month": (
        "integer",
        Reading("months", is_needed=True),
        ["2019-12", "2020-01", "2021-10", "?"],
        [2019 * 12 + 11, 2020 * 12, 2021 * 12],
    ),
    "quarter": ("integer", Reading("quarters"), ["2019Q4", "2020Q1", "2021Q3", "NA"], [2019 * 4 + 3, 2020 * 4]),
    "risk": ("integer", Reading("levels", (), ("low", "mid", "high")), ["low", "MID", "high", "new", "?"], [0, 1, 2]),
}
CLASSES = ("=SUM(A1)", "O'Neil", '<b>"no"</b>')
HELD = COLUMNS | {name: (pl.String, "text", "TEXT", cells) for name, (_, _, cells, _) in READ.items()}


def random_rows(rng):
    def cells(dtype, values):
        return rng.choices([*values, None, *([NAN] if dtype in (pl.Float32, pl.Float64) else [])], k=200)

    return pl.DataFrame(pl.Series(name, cells(dtype, values), dtype) for name, (dtype, *_, values) in HELD.items())


ROWS = random_rows(random.Random(0))


def random_condition(rng, name):
    type, *_, values = READ.get(name) or (type_of(ROWS.schema[name]), COLUMNS[name][-1])
    shape = rng.choice(["null", "set", "set"] + ([] if type in ("text", "boolean") else ["interval"] * 4))
    if shape == "null":
        return Condition(name, type, rng.choice(["is null", "is not null"]))
    if shape == "set":
        members = tuple(rng.sample(values, rng.randint(1, 2)))
        return Condition(name, type, rng.choice(["=", "!="] if len(members) == 1 else ["in", "not in"]), values=members)
    lo, hi = sorted(rng.sample(values, 2))
    lo, hi = rng.choice([(lo, hi), (lo, None), (None, hi)])
    return Condition.interval(name, type, lo, hi, lo_closed=rng.random() < 0.5, hi_closed=rng.random() < 0.5)


def random_model(seed, n_rules, length=2, classes=CLASSES, vote=False, columns=COLUMNS, **changes):
    rng = random.Random(seed)
    rules = tuple(
        Rule(
            tuple(random_condition(rng, name) for name in rng.sample(list(columns), length)),
            rng.randrange(len(classes)),
            # Small weights make ties common.
            weight=rng.randint(1, 3) if vote else None,
        )
        for _ in range(n_rules)
    )
    model = RuleSet("class", "text", classes, (5,) * len(classes), rules, 0)
    if vote:
        model = replace(model, predictor="vote", base_weights=(1, *[0] * (len(classes) - 1)))
    return replace(model, **changes).with_readings({name: reading for name, (_, reading, *_) in READ.items()})


def ranking(predictor, seed, cut):
    model = random_model(seed, 8, classes=CLASSES[:2], predictor=predictor, positive=1, cut=cut, default_value=2e-5)
    extras = ({"value": 0.9 / (i + 1)} if predictor == "segments" else {"weight": 9 - i} for i in range(8))
    rules = tuple(replace(rule, label=1, **extra) for rule, extra in zip(model.rules, extras, strict=True))
    return replace(model, rules=rules, default=int(cut > 8 and predictor == "segments"))


def numeric(predictor, kind, values):
    model = random_model(16, 8, predictor=predictor, target_kind=kind, default_value=values[0])
    rules = (replace(r, label=int(v > 0), value=v) for r, v in zip(model.rules, values[1:], strict=False))
    model = replace(model, classes=(), rules=tuple(rules))
    if kind == "number":
        return model
    curves = tuple(Curve((1.0, 2.0), (0.9**value, 0.7**value), 2.0 + value // 2) for value in values)
    if predictor == "scorecard":
        model = replace(model, rules=tuple(replace(r, value=None, weight=int(r.value)) for r in model.rules))
    baseline = Curve((1.0, 2.0, 3.0), (0.9, 0.7, 0.6), 3.0)
    return replace(model, event=Event("left", "1", "0"), baseline=baseline, curves=curves).at(3)


MODELS = {
    "no rules": random_model(0, 0),
    "no rules, abstaining": random_model(0, 0, default=ABSTAIN),
    "one rule": random_model(1, 1),
    "no condition": random_model(2, 1, length=0),
    "44 rules": random_model(3, 44, length=3),
    "abstaining": random_model(4, 5, default=ABSTAIN),
    "1,500 rules": random_model(5, 1500, length=5),
    "vote": random_model(6, 70, length=1, vote=True),
    "readings": random_model(10, 80, columns=READ, length=3),
    "a vote on readings": random_model(11, 90, columns=READ, length=1, vote=True),
    "vote of none": random_model(0, 0, vote=True),
    "deferring vote": random_model(8, 20, vote=True, margin=2),
    "deferring vote of two": random_model(9, 20, classes=CLASSES[:2], vote=True, margin=2, positive=1),
    "vote of two, with costs": random_model(12, 40, classes=CLASSES[:2], vote=True, positive=0, tilts=(1.5, 0.0)),
    "segments": ranking("segments", 13, cut=3),
    "segments that flag all": ranking("segments", 14, cut=9),
    "scorecard": ranking("scorecard", 15, cut=12),
    "scorecard of none": replace(ranking("scorecard", 15, cut=1), rules=()),
    "means": numeric("segments", "number", [-0.1, 1e22, 231410.0, 0.30000000000000004, 1e-9]),
    "amounts": numeric("scorecard", "number", [0.1, 120.5, -30.0, 0.2, -0.1]),
    "large amounts": numeric("scorecard", "number", [2e9, 2e9, 2e9, 9e6, 9e6]),
    "hazards": numeric("segments", "time", [0.4, 3.0, 1.5]),
    "points of a hazard": numeric("scorecard", "time", [0.4, 12.0, 7.0, 2.0]),
}


def expected(model):
    return [(*outcome, chance and pytest.approx(chance)) for *outcome, chance in model.predict(ROWS).rows()]


def query(model, dialect):
    engine = DIALECTS[dialect]
    outputs = model.prediction_sql(engine), model.rule_id_sql(engine), model.probability_sql(engine)
    return f"SELECT {', '.join(outputs)} FROM t ORDER BY n"


def test_the_models_reach_every_outcome():
    for name in ("abstaining", "deferring vote", "deferring vote of two"):
        predictions = {prediction for prediction, *_ in expected(MODELS[name])}
        assert None in predictions and len(predictions) > 2
    assert len({rule_id for _, rule_id, _ in expected(MODELS["1,500 rules"])}) > 50


@pytest.mark.parametrize("name", MODELS)
def test_duckdb(name):
    with duckdb.connect() as connection:
        connection.register("t", ROWS.with_row_index("n"))
        assert connection.execute(query(MODELS[name], "duckdb")).fetchall() == expected(MODELS[name])


@pytest.fixture
def sqlite():
    def stored(value):
        return value.isoformat() if isinstance(value, date | time) else str(value) if type(value) is Decimal else value

    with closing(sqlite3.connect(":memory:")) as connection:
        columns = ", ".join(f"{identifier(name)} {type}" for name, (_, _, type, _) in HELD.items())
        connection.execute(f"CREATE TABLE t (n INTEGER, {columns})")
        rows = [(n, *map(stored, row)) for n, row in enumerate(ROWS.rows())]
        connection.executemany(f"INSERT INTO t VALUES (?{', ?' * len(HELD)})", rows)
        yield connection


@pytest.mark.parametrize("name", MODELS)
def test_sqlite(sqlite, name):
    assert sqlite.execute(query(MODELS[name], "sqlite")).fetchall() == expected(MODELS[name])


def test_sqlite_votes_between_more_classes_than_a_function_takes(sqlite):
    model = random_model(7, 60, classes=tuple(f"c{i}" for i in range(1000)), vote=True)
    assert sqlite.execute(query(model, "sqlite")).fetchall() == expected(model)


def only(condition):
    return replace(MODELS["no rules"], rules=(Rule((condition,), 1),))


def test_sqlite_refuses_a_table_that_lacks_a_column(sqlite):
    with pytest.raises(sqlite3.OperationalError, match="no such column: age"):
        sqlite.execute(query(only(Condition.interval("age", "integer", 18, None)), "sqlite"))


@pytest.fixture(scope="module")
def postgres(postgresql):
    """Gives a query's rows, in a session whose table `t` holds ROWS."""
    with psycopg.connect(postgresql.replace("+psycopg", ""), autocommit=True) as connection:
        columns = ", ".join(f"{identifier(name)} {type}" for name, (_, type, *_) in HELD.items())
        connection.execute(f"CREATE TEMP TABLE t (n int, {columns})")
        with connection.cursor().copy("COPY t FROM STDIN CSV") as copy:
            copy.write(ROWS.with_row_index("n").write_csv(include_header=False))
        yield lambda query: connection.execute(query).fetchall()


@pytest.mark.parametrize("name", MODELS)
def test_postgresql(postgres, name):
    assert postgres(query(MODELS[name], "postgresql")) == expected(MODELS[name])


@pytest.mark.parametrize(
    ("type", "classes"),
    [("integer", (-1, 0, 1)), ("double", (0.5, 1.0, 2.0)), ("boolean", (False, True))],
)
def test_labels_keep_their_type(postgres, sqlite, type, classes):
    model = random_model(4, 5, classes=classes, target_type=type)
    assert postgres(query(model, "postgresql")) == expected(model) == sqlite.execute(query(model, "sqlite")).fetchall()


# Java gets a process of its own. It is given text, as from a CSV file, so that it reads each type itself.
SCORER = """
import json, sys
from jpmml_evaluator import make_evaluator
models, rows = json.load(sys.stdin)
scorers = {name: make_evaluator(pmml.encode()).verify() for name, pmml in models.items()}
json.dump({name: [scorer.evaluate(row) for row in rows] for name, scorer in scorers.items()}, sys.stdout)
"""


def test_pmml(program):
    program("java")

    def spelt(value):
        if isinstance(value, datetime):
            return value.replace(tzinfo=None).isoformat()
        return (
            value
            if value is None or isinstance(value, str)
            else to_text(value).replace("inf", "INF").replace("nan", "NaN")
        )

    models = {name: model for name, model in MODELS.items() if name != "deferring vote"}
    rows = [{name: spelt(value) for name, value in row.items()} for row in ROWS.to_dicts()]
    documents = {name: as_pmml(model) for name, model in models.items()}
    with_score = ["abstaining", "readings", "segments", "scorecard", "scorecard of none", "vote of two, with costs"]
    with_score += ["hazards", "points of a hazard"]
    given = json.dumps([documents | {f"{name} score": as_pmml(models[name], score=True) for name in with_score}, rows])
    environment = os.environ | {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
    done = subprocess.run([sys.executable, "-c", SCORER], input=given, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    scored = json.loads(done.stdout)
    for name, model in models.items():
        predictions, rule_ids, chances = map(list, zip(*expected(model), strict=True))
        predictions = pytest.approx(predictions, rel=1e-5) if model.is_numeric else predictions
        assert [row["prediction"] for row in scored[name]] == predictions, name
        if name in with_score:
            assert [row["probability"] for row in scored[f"{name} score"]] == chances, name
        if model.predicts.is_list and not model.is_numeric:
            assert [row["rule_id"] and int(row["rule_id"]) for row in scored[name]] == rule_ids, name


def test_what_a_format_cannot_say_is_refused(sqlite):
    nul = only(Condition("<script>", "text", "!=", values=("a\0b",)))
    assert sqlite.execute(query(nul, "sqlite")).fetchall() == expected(nul)
    with pytest.raises(InputError, match="PostgreSQL cannot hold the NUL"):
        query(nul, "postgresql")
    with pytest.raises(InputError, match="PMML cannot hold the character"):
        as_pmml(nul)
    with pytest.raises(InputError, match="PMML cannot defer"):
        as_pmml(MODELS["deferring vote"])
    with pytest.raises(InputError, match="cannot tell 9007199254740993"):
        as_pmml(only(Condition("select", "integer", "=", values=(2**53 + 1,))))
