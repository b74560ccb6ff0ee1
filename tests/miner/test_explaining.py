"""What tells a reader about a model: intervals, plain words, explanations, densities and notebook tables."""

import math
import random
from dataclasses import replace
from datetime import date
from xml.etree.ElementTree import fromstring

import numpy as np
import polars as pl
import pytest

import miner
from miner.cuts.distributions import class_densities
from miner.display import html
from miner.errors import InputError
from miner.figures.confidence import accuracy_intervals, wilson
from miner.model.conditions import Condition
from miner.model.explanation import explain
from miner.model.prose import phrase
from miner.model.rules import ABSTAIN, Figures
from miner.model.ruleset import Rule, RuleSet
from tests.miner.test_times import CUSTOMERS

OLD = Condition.interval("age", "integer", 65, None)
RED = Condition("colour", "text", "=", values=("red",))
UNKNOWN = Condition("age", "integer", "is null")
LIST = RuleSet(
    "y",
    "text",
    ("no", "yes"),
    (5, 5),
    (
        Rule((OLD, RED), 0),
        Rule((OLD,), 1),
        Rule((UNKNOWN,), 1),
        Rule((RED,), 0, decides=False),
    ),
    default=0,
)
VOTE = replace(
    LIST,
    rules=tuple(replace(rule, weight=weight) for rule, weight in zip(LIST.deciding, (30, 25, 5), strict=True)),
    predictor="vote",
    base_weights=(10, 0),
)


def test_wilson():
    assert wilson(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(1, 20) == pytest.approx((0.8389, 1), abs=1e-4)


def test_an_interval_widens_with_the_search():
    perfect = Figures(50, 50, 50)
    alone, chosen = accuracy_intervals([perfect, replace(perfect, log_alternatives=math.log(1000))])
    # With no error the bound is exact: p ** 50 is the chance that is allowed.
    assert alone == pytest.approx((0.025 ** (1 / 50), 1))
    assert chosen == pytest.approx((0.000025 ** (1 / 50), 1))
    assert accuracy_intervals([]) == []


def test_the_interval_of_the_luckiest_of_many_rules_holds_the_truth():
    best = np.random.default_rng(0).binomial(80, 0.6, (400, 500)).max(axis=1).tolist()
    rules = [Figures(80, support, 80, log_alternatives=math.log(500)) for support in best]
    assert np.mean([low <= 0.6 <= high for low, high in accuracy_intervals(rules)]) >= 0.95
    assert np.mean([wilson(support / 80, 80)[0] <= 0.6 for support in best]) < 0.05


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (OLD, "is at least 65"),
        (Condition.interval("x", "double", 0.5, 2, lo_closed=False, hi_closed=True), "is above 0.5 and at most 2"),
        (Condition.interval("day", "date", None, date(2024, 3, 1)), "is before 2024-03-01"),
        (Condition("c", "text", "not in", values=("a", "b, c", "d")), 'is not a, "b, c" or d'),
        (RED, "is red"),
        (UNKNOWN, "is missing"),
    ],
)
def test_plain_words(condition, words):
    assert phrase(condition) == words


def test_how_a_model_predicts():
    assert LIST.predicts.in_words().endswith("If none matches, y is no.")
    assert replace(LIST, default=ABSTAIN).predicts.in_words().endswith("there is no prediction.")
    assert replace(LIST, rules=()).predicts.in_words() == "No rule decides, so for every row y is no."
    assert "less than 7 gives no prediction" in replace(VOTE, margin=7).predicts.in_words()


def roles(explanation):
    return {match.rule_id: match.role for match in explanation.matches}


def test_of_two_matching_rules_the_first_decides():
    explained = explain(LIST, {"age": 65, "colour": "red", "unread": 1})
    assert (explained.prediction, explained.rule_id) == ("no", 1)
    assert roles(explained) == {1: "decided", 2: "outranked", 4: "describes"}
    assert explained.values == {"age": 65, "colour": "red"}


def test_a_row_without_a_rule_is_told_what_it_nearly_matched():
    explained = explain(LIST, {"age": 64, "colour": "blue"})
    assert (explained.prediction, explained.rule_id, explained.matches) == ("no", None, ())
    assert [(miss.rule_id, miss.fails) for miss in explained.near_misses] == [(2, "age >= 65"), (3, "age IS NULL")]
    assert explain(replace(LIST, default=ABSTAIN), {"age": 64, "colour": "blue"}).prediction is None
    assert explain(replace(LIST, rules=()), {}).prediction == "no"


def test_a_vote_shows_its_totals():
    explained = explain(VOTE, {"age": 70, "colour": "red"})
    assert list(explained.totals.items()) == [("no", 40), ("yes", 25)]
    assert roles(explained) == {1: "decided", 2: "votes"}
    deferred = explain(replace(VOTE, margin=16), {"age": 70, "colour": "red"})
    assert (deferred.prediction, roles(deferred)) == (None, {1: "votes", 2: "votes"})
    assert deferred.reason == "In the vote, no leads yes by 15, and a prediction needs a lead of 16."


@pytest.mark.parametrize("model", [LIST, VOTE])
def test_the_rule_that_predict_names_is_the_one_that_decided(model):
    rng = random.Random(0)
    for _ in range(20):
        row = {"age": rng.choice([None, math.nan, 64.0, 65.0]), "colour": rng.choice([None, "red", "blue"])}
        explained, [(prediction, rule_id, _)] = explain(model, row), model.predict(pl.DataFrame([row])).rows()
        assert explained.prediction == prediction
        assert [i for i, role in roles(explained).items() if role == "decided"] == ([rule_id] if rule_id else [])


def test_explain_refuses_what_is_not_one_whole_row():
    with pytest.raises(InputError, match="one row, not 2"):
        explain(LIST, pl.DataFrame({"age": [1, 2], "colour": ["a", "b"]}))
    with pytest.raises(InputError, match="no column 'colour'"):
        explain(LIST, {"age": 1})


def test_densities_keep_each_class_whole_and_in_place():
    counts = np.zeros((3, 200), np.int64)
    counts[0, 0], counts[1, 100:200:10] = 7, 50
    densities = class_densities(counts)
    assert densities.sum(axis=1) == pytest.approx([1, 1, 0])
    assert densities[0].argmax() == 0
    assert class_densities(counts, without=100).sum(axis=1) == pytest.approx([1, 0.9, 0])
    # Values ten cells apart are drawn level, not as a comb.
    assert densities[1, 135:165] == pytest.approx(0.01, rel=0.02)


def cells(markup):
    return [cell.text for cell in fromstring(f"<div>{markup.replace('<br>', '<br/>')}</div>").iter() if cell.text]


def test_results_display_as_tables_in_which_text_stays_text():
    frame = pl.DataFrame({"<script>": range(1, 91), "y": ["<b>&"] * 30 + ["yes"] * 60})
    mined = miner.mine(frame, target="y")
    for result in (mined, mined.model, explain(mined.model, frame[0])):
        assert "IF <script> < 31 THEN y = <b>&" in cells(result._repr_html_())
    assert "<script>" in cells(miner.find_reducts(frame, target="y")._repr_html_())


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"target": "left", "flag": 0.3}, ["segment", "cases", "rate", "auc", "recall"]),
        ({"target": "left", "preset": "scorecard"}, ["rule", "points", "auc_lost"]),
        ({"target": "months", "ignore": "left"}, ["mean", "r2"]),
        ({"target": "months", "event": "left"}, ["hazard", "median", "concordance"]),
    ],
)
def test_a_run_shows_and_prints_its_rules_and_main_scores(options, shown):
    mined = miner.mine(CUSTOMERS.head(400), **options)
    assert set(shown) <= set(found := cells(mined._repr_html_())) and "reduction" not in found
    assert str(mined).startswith(str(mined.model)) and mined.model.rules[0].premise in str(mined.model)
    assert f"{(score := mined.model.predicts.score)} {round(getattr(mined.estimate, score), 3)}" in str(mined)


def test_a_row_of_pandas_is_explained_and_a_file_name_is_no_frame():
    frame = pl.DataFrame({"x": range(1, 91), "y": ["no"] * 30 + ["yes"] * 60})
    model = miner.mine(frame, target="y").model
    assert explain(model, frame.to_pandas().iloc[11]) == explain(model, {"x": 12})
    with pytest.raises(miner.InputError, match=r"not the name 'loans\.csv'"):
        miner.mine("loans.csv", target="y")


def test_a_long_table_says_that_it_is_cut_short():
    assert cells(html([{"n": n} for n in range(1500)])) == ["n", *map(str, range(50)), "... and 1,450 more"]
