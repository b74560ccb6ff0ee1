"""`export` as users call it. test_export_engines.py runs the SQL and PMML."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import fromstring

import openpyxl
import polars as pl
import pytest

import miner
from miner.errors import InputError
from miner.model.conditions import Condition
from miner.model.rules import ABSTAIN, Figures, MeasuredRule
from miner.model.ruleset import Rule, RuleSet
from miner.model.text import as_text
from service.outputs.exports.plain import as_json
from service.outputs.exports.pmml import as_pmml
from service.outputs.exports.sheets import as_csv, as_xlsx
from service.store.records import Run

pytestmark = pytest.mark.usefixtures("one_fold")

RUN = Run(**dict.fromkeys(Run.c.keys(), "=1") | {"run_id": 1})


def model_of(n_rules, classes=("no", "yes"), name="x"):
    rules = (Rule((Condition.interval(name, "integer", i, i + 1),), i % len(classes)) for i in range(n_rules))
    measured = tuple(MeasuredRule.of(rule, Figures(4, 3, 4, 1.0)) for rule in rules)
    return RuleSet("y", "text", classes, (5,) * len(classes), measured, 0).with_keys()


def table(sheet):
    header, *rows = sheet.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def workbook(model):
    return openpyxl.load_workbook(io.BytesIO(as_xlsx(RUN, model)))


def csv_rows(model):
    return list(csv.DictReader(io.StringIO(as_csv(RUN, model), newline="")))


@pytest.mark.parametrize("n", [0, 1, 44, 1500])
def test_every_format_holds_every_rule(n):
    model = model_of(n)
    texts = [f"IF {i} <= x < {i + 1} THEN y = {('no', 'yes')[i % 2]}" for i in range(n)]
    assert [line.partition("  --")[0] for line in as_text(model).splitlines()[1:]] == [*texts, "OTHERWISE y = no"]
    assert [row["text"] for row in csv_rows(model)] == texts
    assert [row["text"] for row in table(workbook(model)["Rules"])] == texts
    assert [rule["text"] for rule in json.loads(as_json(RUN, model))["rules"]] == texts
    assert RuleSet.from_json(as_json(RUN, model)) == model
    assert len(fromstring(as_pmml(model)).findall(".//{*}SimpleRule")) == n


def test_each_figure_stands_under_its_name():
    model = model_of(1)
    figures = {"strength": 4, "support": 3, "accuracy": 0.75, "coverage": 0.6}
    for [row] in (csv_rows(model), table(workbook(model)["Rules"]), json.loads(as_json(RUN, model))["rules"]):
        assert {name: float(row[name]) for name in figures} == figures
        assert 0 < float(row["accuracy_low"]) < 0.75 < float(row["accuracy_high"]) < 1
    assert "strength 4, support 3, accuracy 75.0%, coverage 60.0%" in as_text(model)


def test_text_says_how_a_vote_or_an_abstaining_run_predicts():
    assert as_text(replace(model_of(1), default=ABSTAIN)).endswith("OTHERWISE no prediction")
    [rule] = model_of(1).rules
    text = as_text(replace(model_of(1), rules=(replace(rule, weight=7),), predictor="vote", base_weights=(3, 0)))
    assert "START y = no WITH weight 3" in text
    assert "THEN y = no WITH weight 7" in text


def test_names_and_labels_stay_text_in_spreadsheets():
    formulas = ("=1+1", "+A1", "-A1", "@SUM(A1)", "\t=A1", "\r=A1", "-1+1")
    harmless = ("-1", "+", "01", "{=A1}", 'say "no", it\'s', "<r>x</r>", "https://example.invalid")
    model = model_of(14, formulas + harmless, name="=cmd|'x'!A1")
    assert [row["decision"] for row in csv_rows(model)] == [*(f"'{label}" for label in formulas), *harmless]

    book = workbook(model)
    decisions = [openpyxl.utils.escape.unescape(row["decision"]) for row in table(book["Rules"])]
    assert decisions == [*formulas, *harmless]
    assert table(book["Conditions"])[0]["attribute"] == "=cmd|'x'!A1"
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_a_workbook_refuses_what_it_would_cut_short():
    with pytest.raises(InputError, match="Export it as csv"):
        as_xlsx(RUN, model_of(1, name="x" * 40_000))


def test_a_mined_run_exports_in_each_format(cli):
    labels = ("=it's", '<script>"')
    frame = pl.DataFrame({"x 'y'": range(1, 91), "class": [labels[x > 30] for x in range(1, 91)]})
    frame.write_parquet("steps.parquet")
    cli("mine", "steps.parquet", "--target", "class")
    for name in ("model.json", "rules.csv", "rules.txt", "model.pmml", "rules.xlsx"):
        assert name in cli("export", "--out", name).stdout
    cli("export", "--format", "sql", "--dialect", "sqlite", "--out", "query")

    assert miner.RuleSet.from_json(Path("model.json").read_text()).predict(frame)["prediction"].equals(frame["class"])
    assert cli("export", "--format", "csv").stdout == Path("rules.csv").read_text()
    assert "OTHERWISE" in Path("rules.txt").read_text()
    assert fromstring(Path("model.pmml").read_text()).find(".//{*}RuleSet").get("defaultScore") == labels[1]
    assert {row["decision"] for row in table(openpyxl.load_workbook("rules.xlsx")["Rules"])} == set(labels)
    with closing(sqlite3.connect(":memory:")) as connection:
        query = f"SELECT {Path('query').read_text()} FROM (SELECT 30 AS \"x 'y'\" UNION ALL SELECT 31)"
        assert tuple(label for (label,) in connection.execute(query)) == labels


def test_mistakes_are_named(cli):
    assert "--out rules.xlsx" in cli.error("export", "--format", "xlsx")
    assert "--format" in cli.error("export", "--out", "rules.pdf")
    assert "--dialect is for --format sql" in cli.error("export", "--format", "csv", "--dialect", "sqlite")
    for text in ("model.json", "{}", "[1]", '{"rules": [], "classes": []}'):
        with pytest.raises(InputError, match="no model"):
            RuleSet.from_json(text)
