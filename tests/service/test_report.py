"""What a report says. test_pages.py opens it in a browser."""

import json
import lzma
import random
import re
from collections import Counter as Tally
from datetime import date, timedelta
from html import unescape
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from miner.figures.ranking import calibration
from miner.model.ruleset import RuleSet
from service.cli.screen import show_run
from service.outputs.report.counts import Counter
from service.outputs.report.shares import percent, rate
from service.outputs.wording import exceptions
from service.store import runs
from service.store.opening import open_database


@pytest.fixture
def report(cli):
    def report(*arguments):
        """The report's visible words."""
        cli("report", "--out", "report.html", *arguments)
        markup = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", Path("report.html").read_text(encoding="utf-8"))
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())

    return report


@pytest.fixture
def noisy():
    """Writes a table of many types with missing values. `amount` follows x and the colour, and so does the class."""
    rng = random.Random(0)

    def row():
        x, colour = rng.gauss(0, 1), rng.choice(["red", "green", None])
        amount = x + 2 * (colour == "red") + rng.gauss(0, 0.4)
        return {
            "x": rng.choices([x, None, float("nan")], [18, 1, 1])[0],
            "colour": colour,
            "word": f"w{rng.randrange(20):02}",
            "grade": rng.randrange(4),
            "day": date(2024, 1, 1) + timedelta(rng.randrange(300)),
            "amount": amount,
            "class": None if rng.random() < 0.02 else "high" if amount > 1 else "low",
        }

    frame = pl.DataFrame([row() for _ in range(600)])
    frame.write_parquet("noisy.parquet")
    return frame.filter(pl.col("class").is_not_null())


def test_the_counts_are_those_of_the_rows(cli, noisy):
    cli("mine", "noisy.parquet", "--target", "class", "--ignore", "amount", "--preset", "short")
    with open_database(Path("roughmine.duckdb"), print, write=False) as database, database.transaction() as tx:
        run = runs.find(tx, 1)
        model = RuleSet.from_json(run.model)
        counter = Counter(tx, run, model)
        decided = {i or None: place for i, place in enumerate(counter.places()) if place[0]}
        regions = counter.regions(["x", "colour"], [{"attribute": "x", "text": "0.5"}], 0.2)
        spreads = {name: counter.spread(name, []) for name in ("x", "colour", "word", "grade", "day")}

    rows = noisy.fill_nan(None).hstack(model.predict(noisy)).to_dicts()
    rightly = Tally(row["rule_id"] for row in rows if row["prediction"] == row["class"])
    assert decided == {i: (n, rightly[i]) for i, n in Tally(row["rule_id"] for row in rows).items()}

    granules, expected = {}, [[0, 0, 0], [0, 0, 0]]
    for row in rows:
        granules.setdefault((None if row["x"] is None else row["x"] < 0.5, row["colour"]), Tally())[row["class"]] += 1
    for classes in granules.values():
        [(winner, most)] = classes.most_common(1)
        for name, n in classes.items():
            expected[model.classes.index(name)][
                1 if 5 * most < 4 * classes.total() else 0 if name == winner else 2
            ] += n
    assert regions.tolist() == expected
    assert regions.sum(axis=0).all()

    for name, spread in spreads.items():
        assert tuple(spread.counts.sum(axis=1) + spread.missing + spread.others) == model.class_rows
        assert spread.missing.sum() == sum(row[name] is None for row in rows)
    assert (spreads["grade"].values, spreads["grade"].places) == (["0", "1", "2", "3"], [0, 1, 2, 3])
    assert len(spreads["word"].values) == 12
    xs = sorted(row["x"] for row in rows if row["x"] is not None)
    low, high = xs[len(xs) // 200], xs[-1 - len(xs) // 200]
    ends = max(low - (high - low) / 20, xs[0]), min(high + (high - low) / 20, xs[-1])
    assert (spreads["x"].places[0], spreads["x"].places[-1]) == ends
    for label, name in enumerate(model.classes):
        colours = Tally(row["colour"] for row in rows if row["class"] == name)
        assert spreads["colour"].counts[label].tolist() == [colours[value] for value in spreads["colour"].values]
        mean = spreads["x"].counts[label] @ spreads["x"].places / spreads["x"].counts[label].sum()
        assert mean == pytest.approx(noisy.filter(pl.col("class") == name)["x"].fill_nan(None).mean(), abs=0.03)


@pytest.mark.parametrize(
    "options",
    [
        "--target class --ignore amount --preset short",
        "--target class --ignore amount --preset accurate",
        "--target amount --ignore class --target-bins 3",
        "--target class --ignore amount --method fuzzy",
        "--target class --ignore amount --method lem2",
        "--target class --ignore amount --method boxes",
        "--target class --ignore amount --defer 0.1",
    ],
)
@pytest.mark.usefixtures("one_fold")
def test_every_kind_of_run_has_a_whole_report(cli, noisy, report, options):
    run = cli.json("mine", "noisy.parquet", *options.split())
    text = report()
    assert f"Accuracy on unseen rows {run['estimate']['accuracy']:.1%}" in text
    assert f"Baseline {run['estimate']['baseline']:.1%}" in text
    has_reduct = "lem2" not in options and "boxes" not in options
    assert ("The reduct" in text) == ("settled as its class" in text) == (run["gamma"] is not None) == has_reduct
    assert not has_reduct or f"positive, {round(run['gamma'] * run['n_rows'])} rows" in text
    for part in ("Strength against accuracy", "Confusion matrix", "The columns that matter"):
        assert part in text
    assert Path("report.html").read_text(encoding="utf-8").count('<tr id="rule-') == len(run["rules"])
    assert ("Unanswered" in text) == bool(run["estimate"]["abstained"])
    assert ("giving no answer costs 0.1" in text) == ("--defer" in options)
    assert ("Decides in its place" in text) == (run["predictor"] == "first_match")
    assert "Filter" not in text


def test_segments_open_with_the_finding_and_its_terms(cli, noisy, report):
    where = "grade > 0 AND (word <> ') AND (')"
    run = cli.json(
        "mine", "noisy.parquet", "--target", "class", "--ignore", "amount", "--flag", "20%", "--where", where
    )
    text, top, estimate = report(), run["segments"][0], run["estimate"]
    kept = noisy.filter(pl.col("grade") > 0)
    overall = (kept["class"] == "high").mean()
    assert re.search(r"The rate of class = high is highest where (x|colour) is", text)
    assert f"{rate(top['value'])}, against {rate(overall)} overall." in text
    assert f"That segment has {top['rows']} of the {len(kept)} rows." in text
    assert f"On unseen rows, the riskiest 30% holds {estimate['gains'][5]:.0%} of those with class = high." in text
    for each in run["segments"]:
        assert f"{rate(each['value'])} {each['lift']:.1f}× {each['rows']} {each['support']} " in text  # noqa: RUF001
    assert text.count("Flagged down to here") == 1
    assert f"Precision {percent(estimate['precision'])}" in text
    order = (f"Filter only rows where {where} Flag budget the riskiest rows, up to 20% of all", "The segments")
    order += ("Gains, on unseen rows", "Calibration", "How far to trust it", "What was mined", "Gamma")
    assert list(map(text.index, order)) == sorted(map(text.index, order))
    assert "ccuracy" not in text


def test_the_finding_is_in_plain_fractions(cli, write, report):
    kinds = [("new", "left", 400), ("new", "stayed", 200), ("old", "left", 350), ("old", "stayed", 2050)]
    cli("mine", write("t.csv", "plan,class", *(f"{a},{b}" for a, b, n in kinds for _ in range(n))), "--target", "class")
    assert (
        "The rate of class = left is highest where plan is new: about 2 in 3, against 1 in 4 overall. That segment has "
        "600 of the 3,000 rows. On unseen rows, the riskiest fifth holds 5"
    ) in report()


def test_a_scorecard_shows_its_points_and_their_probabilities(cli, plain, noisy, report):
    options = ("--target", "class", "--ignore", "amount", "--preset", "scorecard", "--cost", "high=4")
    run = cli.json("mine", "noisy.parquet", *options)
    text = report()
    assert "Costs missing a row of high costs 4, any other mistake costs 1" in text
    assert "The mean cost is" in text
    assert len(run["rules"]) > 1
    for rule in run["rules"]:
        assert f"+{rule['weight']} {rule['strength']} {rule['support']} " in text
    totals = plain("SELECT points, value FROM mining.points ORDER BY points")
    assert "The probability of every total " + " ".join(f"{n} {rate(chance)}" for n, chance in totals) in text


def test_calibration_says_which_rows_it_counts(cli, plain, noisy, report):
    estimate = cli.json("mine", "noisy.parquet", "--target", "class", "--ignore", "amount")["estimate"]

    def stored(**keys):
        plain(f"UPDATE mining._runs SET estimate = $${json.dumps(estimate | keys)}$$")
        return report()

    text = stored(calibration=[[0.25, 0.8, 0.6], [0.75, 0.1, 0.1]])
    assert "Calibration, on unseen rows" in text
    assert "in 1 of 2 bands. The mean gap is 5.0 percentage points." in text
    assert "25.0% 80.0% 60.0%" in text
    text = stored(calibration=None, is_unseen=False)
    assert "Calibration, on the mined rows" in text
    assert "this is no test" in text
    assert "unseen" not in text


def test_calibration_pools_folds_and_follows_weights():
    rng = np.random.default_rng(0)
    chances = rng.random(40_000).round(2)
    is_own, weights = rng.random(len(chances)) < chances / 2, rng.integers(1, 4, len(chances))
    scores = np.array([chances, weights, weights * is_own])
    bands = np.array(calibration([scores[:, ::2], scores[:, 1::2]]))
    assert bands[:, 0] == pytest.approx([0.1] * 10, abs=0.012)
    assert bands[:, 1] == pytest.approx(np.arange(0.95, 0, -0.1), abs=0.012)
    assert bands[:, 2] == pytest.approx(bands[:, 1] / 2, abs=0.03)
    repeated = np.array([chances, np.ones(len(chances)), is_own]).repeat(weights, axis=1)
    assert np.array(calibration([repeated])) == pytest.approx(bands)


def test_every_run_of_the_first_release_has_a_report(plain, report):
    stored = Path(__file__).with_name("released") / "roughmine.duckdb.xz"
    Path("roughmine.duckdb").write_bytes(lzma.decompress(stored.read_bytes()))
    filters = []
    for run_id, accuracy in plain("SELECT run_id, estimated_accuracy FROM mining.runs"):
        text = report("--run", run_id)
        assert f"Accuracy on unseen rows {percent(accuracy)}" in text
        filters += re.findall("Filter only rows where (.{16} [A-Z0-9])", text)
    assert {text[:-2] for text in filters} == {"region <> 'west'"}


@pytest.mark.usefixtures("one_fold")
def test_a_chart_of_categories_has_the_rare_one_that_a_rule_names(cli, write, report):
    common = (f"k{k},{'yes' if row == 0 else 'no'}" for k in range(15) for row in range(40))
    cli("mine", write("t.csv", "key,class", *common, *["rare,yes"] * 20), "--target", "class")
    assert "key is rare" in report()
    assert '"ticktext": ["rare", "k0"' in Path("report.html").read_text(encoding="utf-8")


def test_changes_of_segments_give_the_auc_on_new_rows(cli, noisy, report):
    for rows in (noisy.head(300), noisy):
        rows.write_parquet("t.parquet")
        cli("mine", "t.parquet", "--target", "class", "--ignore", "amount")
    auc, text = cli.json("diff", 1, 2)["new_auc"], report()
    assert f"On {len(noisy) - 300} rows that they were not mined on, that run's rules have an AUC of {auc:.3f}" in text
    assert "are right on" not in text


@pytest.mark.usefixtures("one_fold")
def test_many_changes_show_each_kind(cli, write, report):
    for name in "xy":
        lines = (f"k{k},c{k}" for k in range(44) for _ in range(10))
        cli("mine", write("t.csv", f"{name},class", *lines), "--target", "class")
    text = report()
    assert "44 came, 44 went" in text
    assert (text.count("came IF y = "), text.count("went IF x = ")) == (40, 40)
    assert "4 more came." in text
    assert "4 more went." in text


@pytest.mark.parametrize("others", [(), ("IF x < 31 THEN class = no",)])
def test_a_written_rule_that_matches_nothing_has_no_figures(cli, steps, write, report, others):
    cli("load", steps())
    rules = write("rules.txt", "IF x > 500 THEN class = yes", *others)
    cli("import-rules", rules, "--table", "steps", "--target", "class")
    assert ("Strength against accuracy" in report()) == bool(others)
    idle = json.loads(cli("export", "--format", "json").stdout)["rules"][0]
    assert (idle["accuracy"], idle["accuracy_low"], idle["accuracy_high"]) == (None, None, None)


def test_a_run_without_rules_says_why(cli, write, report):
    cli("mine", write("t.csv", "x,class", "1,a", "1,b", "1,a"), "--target", "class")
    text = report()
    assert "No rules: every column was set aside." in text
    assert "No rule was found that predicts class." in text
    assert "on unseen rows unknown" in text


@pytest.mark.usefixtures("one_fold")
def test_it_tells_what_changed_and_outlives_its_table(cli, plain, steps, report):
    cli("mine", steps(at=30), "--target", "class")
    cli("mine", steps(at=40), "--target", "class")
    text = report()
    assert "Since run 1: 0 came, 0 went, 2 shifted, 0 kept. That run's rules are right on 88.9%" in text
    assert "IF x < 41 THEN class = no was IF x < 31 THEN class = no" in text
    assert "has changed" not in text

    text = report("--run", 1)
    assert "only the charts of the columns show today's rows" in text
    assert "No earlier run named steps.class" in text
    plain("DROP TABLE steps")
    text = report("--run", 1)
    assert "x is below 31" in text
    assert "100% positive, 90 rows" in text
    assert "The columns that matter" not in text


def test_only_a_default_rule_above_another_is_an_exception():
    run = {"default_decision": "no", "predictor": "first_match"}
    rules = [{"rule_id": i, "decision": name, "decides": True} for i, name in enumerate(["no", "yes", "no"], 1)]
    assert exceptions(run, rules) == {1}
    assert exceptions(run | {"predictor": "vote"}, rules) == set()
    assert exceptions(run, [rule | {"kind": "certain"} for rule in rules]) == set()


def test_the_screen_explains_exceptions_and_abstaining(capsys):
    figures = {
        "decides": True,
        "strength": 4,
        "support": 3,
        "accuracy": 0.75,
        "coverage": 0.6,
        "lift": 1,
        "weight": None,
    }
    rules = [{"rule_id": i, "decision": name, "text": "", **figures} for i, name in enumerate(["no", "yes"], 1)]
    run = {"run_id": 1, "name": "t.y", "target": "y", "n_rows": 10, "predictor": "first_match", "rules": rules}
    show_run(run | {"default_decision": "no"})
    shown = capsys.readouterr().out
    assert "An exception gives the same answer as OTHERWISE" in shown
    assert shown.count("exception: strength 4") == 1
    show_run(run | {"default_decision": None})
    shown = capsys.readouterr().out
    assert "OTHERWISE no prediction" in shown
    assert "exception" not in shown


def test_it_is_written_only_as_html(cli):
    assert "must end in .html" in cli.error("report", "--out", "report.pdf")
