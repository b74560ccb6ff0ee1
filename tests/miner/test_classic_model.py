"""The rule model beyond the default list: closed ends, rules without conditions, and abstention."""

from datetime import date
from decimal import Decimal
from itertools import product

import duckdb
import numpy as np
import polars as pl
import pytest

from miner.model.conditions import Condition
from miner.model.rules import ABSTAIN
from miner.model.ruleset import Rule, RuleSet


def model_of(*rules, **fields):
    rules = tuple(Rule(conditions, label, weight=weight) for conditions, label, weight in rules)
    return RuleSet("y", "text", ("a", "b", "c"), (5, 5, 5), rules, **{"default": ABSTAIN, **fields}).with_keys()


def predicted(model, frame):
    """What the model predicts, which must be the same in SQL and after a trip through JSON."""
    assert RuleSet.from_json(model.to_json()) == model
    query = f"SELECT {model.prediction_sql()} AS prediction, {model.rule_id_sql()} AS rule_id FROM frame"
    in_sql = duckdb.connect().sql(query).pl()
    assert in_sql["prediction"].dtype == pl.String
    assert in_sql.rows() == model.predict(frame).drop("probability").rows()
    return in_sql.rows()


@pytest.mark.parametrize(
    ("type", "dtype", "values"),
    [
        ("double", pl.Float64, [0.1, 0.3, 0.5, 0.1 + 0.7, 0.9, float("nan")]),
        ("float", pl.Float32, [0.1, 0.3, 0.5, 0.7, 0.9, float("nan")]),
        ("integer", pl.Int64, [1, 2, 3, 4, 5, None]),
        ("decimal", pl.Decimal(4, 1), [*map(Decimal, ("0.1", "0.3", "0.5", "0.7", "0.9")), None]),
        ("date", pl.Date, [*(date(2020, 1, day) for day in range(1, 6)), None]),
    ],
)
def test_either_end_may_be_closed(type, dtype, values):
    frame = pl.DataFrame({"x": pl.Series(values, dtype=dtype)})
    for lo, hi, lo_closed, hi_closed in product((None, values[1]), (None, values[3]), (True, False), (True, False)):
        condition = Condition.interval("x", type, lo, hi, lo_closed=lo_closed, hi_closed=hi_closed)
        inside = [lo is None, lo is None or lo_closed, True, hi is None or hi_closed, hi is None, False]
        model = model_of(((condition,), 1, None))
        assert predicted(model, frame) == [("b", 1) if holds else (None, None) for holds in inside]
        assert model.conditions_frame().select("lo_closed", "hi_closed").row(0) == (lo and lo_closed, hi and hi_closed)


def test_intervals_in_words():
    def text(lo, hi, **ends):
        return Condition.interval("x", "integer", lo, hi, **ends).text

    assert [text(1, 2), text(1, 2, hi_closed=True), text(1, 2, lo_closed=False)] == [
        "1 <= x < 2",
        "1 <= x <= 2",
        "1 < x < 2",
    ]
    assert [text(1, None, lo_closed=False), text(None, 2, hi_closed=True)] == ["x > 1", "x <= 2"]
    assert text(2, 2, hi_closed=True) == "x = 2"


def test_without_rules_or_default_every_row_abstains():
    model, frame = model_of(), pl.DataFrame({"x": [1, 2]})
    assert predicted(model, frame) == [(None, None)] * 2
    assert model.decide(frame)[0].tolist() == [ABSTAIN] * 2
    assert model.default_text is None and model.may_abstain


def test_a_vote_abstains_within_its_margin():
    above = [(Condition.interval("s", "integer", at, None),) for at in (1, 2, 3)]
    rules = (above[0], 1, 30), (above[1], 1, 20), (above[2], 2, 20)
    model = model_of(*rules, predictor="vote", base_weights=(25, 0, 15), margin=25)
    assert predicted(model, pl.DataFrame({"s": [0, 1, 2, 3]})) == [(None, None), (None, None), ("b", 1), (None, None)]


@pytest.mark.parametrize("fields", [{}, {"predictor": "vote", "base_weights": (0, 0, 0), "margin": 1}])
def test_fifteen_hundred_rules(fields):
    rules = [((Condition.interval("x", "integer", i, i + 1),), i % 3, 1) for i in range(1500)]
    rows = predicted(model_of(*rules, **fields), pl.DataFrame({"x": np.arange(1501)}))
    assert rows == [*(("abc"[i % 3], i + 1) for i in range(1500)), (None, None)]
