"""Segments and scorecards through the commands and the views."""

import re

import polars as pl
import pytest

from tests.miner.test_segments import LOANS, loans

pytestmark = pytest.mark.usefixtures("one_fold")


@pytest.fixture(autouse=True)
def table(folder):
    LOANS.head(3000).write_csv("loans.csv")


def test_the_screen_leads_with_the_segments_and_one_sentence(cli, plain):
    done = cli("mine", "loans.csv", "--target", "BAD", "--flag", "10%", "--monotone", "Income=down")
    screen, segments = done.stdout, plain("SELECT rule_id, rows, support, value, flagged FROM mining.segments")
    assert max(map(len, screen.splitlines())) <= 80
    for rule_id, rows, support, value, _ in segments:
        assert re.search(rf"{f'{rule_id}. IF' if rule_id else 'OTHERWISE'} .* {rows:,} +{support} +{value:.1%}", screen)
    sentence = re.search(r"the riskiest 10% of rows hold \d+% of those with bad = yes", screen)
    assert screen.index("flagged down to here") < screen.index("OTHERWISE") < sentence.start() < screen.index("AUC")
    assert "precision" in screen and "recall" in screen
    assert 270 <= sum(rows for _, rows, *_, flagged in segments if flagged) <= 300
    assert screen.startswith(cli("rules").stdout)


@pytest.mark.parametrize("preset", ["segments", "scorecard", "short", "accurate"])
def test_predict_export_and_explain_give_one_probability(cli, plain, preset):
    cli("mine", "loans.csv", "--target", "bad", "--preset", preset, "--cost", "yes=8")
    cli("predict", "loans", "--into", "scored")
    score = cli("export", "--score").stdout
    assert plain(f"SELECT max(abs(probability - {score})), count(DISTINCT prediction) FROM scored") == [(0, 2)]
    explained = cli.json("explain", "--row", 7)
    [scored] = plain("SELECT prediction, rule_id, probability FROM scored LIMIT 1 OFFSET 6")
    assert (explained["prediction"], explained["rule_id"], pytest.approx(explained["probability"])) == scored
    assert explained["reason"] in " ".join(cli("explain", "--row", 7).stdout.split())


def test_a_scorecard_shows_and_stores_its_table(cli, plain):
    screen = cli("mine", "loans.csv", "--target", "bad", "--preset", "scorecard", "--flag", "0.2").stdout
    assert "From points to probability" in screen and "flagged down to here" in screen
    for rule_id, points in plain("SELECT rule_id, weight FROM mining.rules"):
        assert re.search(rf"{rule_id}\. IF .* \+{points} ", screen)
    assert plain("SELECT sum(rows), max(running_recall) FROM mining.points") == [(3000, 1)]
    assert plain("SELECT predictor, positive FROM mining.runs") == [("scorecard", "yes")]


def test_where_nothing_is_flagged_both_commands_say_what_to_do(cli):
    advice = "Rank the rows by `probability`, or mine with --flag"
    loans(3000, base=-4.5).write_csv("loans.csv")
    assert advice in " ".join(cli("mine", "loans.csv", "--target", "bad").stderr.split())
    pl.read_csv("loans.csv").with_columns(probability=7).write_csv("new.csv")
    assert advice in " ".join(cli("predict", "new.csv", "--out", "scored.csv").stderr.split())
    assert pl.read_csv("scored.csv").columns[-4:] == ["input_probability", "prediction", "rule_id", "probability"]


def test_evaluate_gives_the_figures_of_the_rare_class(cli):
    scores = cli.json("evaluate", "loans.csv", "--target", "bad", "--flag", "20%", "--folds", 3)
    (_, alarms), (missed, found) = scores["confusion"]
    assert (scores["precision"], scores["recall"]) == (found / (found + alarms), found / (found + missed))
    assert scores["flagged"] == (found + alarms) / 3000 and scores["base_rate"] < scores["average_precision"] < 1


def test_a_short_list_shows_what_each_rule_does_in_its_place(cli, plain):
    screen = " ".join(cli("demo").stdout.split())
    cli("predict", "synthetic_loans", "--into", "scored")
    [(rows, right)] = plain("SELECT count(*), avg((prediction = outcome)::INT) FROM scored WHERE rule_id = 2")
    assert f"In its place it decides {rows} rows, and {right:.1%} of them rightly" in screen
    assert "income < 50000" in screen
