"""One table in every form gives the same rules, and files as they are found in the wild load and mine."""

import io
import json
import random
import sqlite3
import zipfile
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import miner
import service

pytestmark = pytest.mark.usefixtures("one_fold")


def loans():
    rng, rows = random.Random(0), []
    for _ in range(400):
        income = None if rng.random() < 0.1 else round(rng.uniform(500, 9000), 2)
        home, day = rng.choice(["own", "rent", "with parents"]), date(2024, 1, 1) + timedelta(rng.randrange(366))
        branch = rng.choice(["01", "1", "02"])
        age = rng.randrange(18, 80)
        is_bad = not income or age < 25 or (income < 3000 and home == "rent") or (day.month > 9 and branch == "01")
        rows.append((income, age, home, day, branch, "bad" if is_bad else "good"))
    return pl.DataFrame(rows, ["income", "age", "home", "day", "branch", "class"], orient="row")


LOANS = loans()


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def written(name, write, **options):
    write(name, **options)
    return name


def european():
    def line(i, income, age, home, day, branch, label):
        amount = "NA" if income is None else f"{income:,.2f} \u20ac".translate(str.maketrans(",.", ".,"))
        shout = str.upper if i % 7 == 0 else str
        return f"{amount}; {age} ;{shout(home)};;{day:%d.%m.%Y};{branch};{shout(label)} \r\n" + ";;;;;;\r\n" * (i == 9)

    rows = "".join(line(i, *row) for i, row in enumerate(LOANS.rows()))
    text = f"Loans;;;;;;\r\n\r\nincome;age; home;;day;branch;class\r\n{rows}Total;19000;;;;;\r\n"
    return saved("t.csv", text.encode("cp1252")), {"encoding": "cp1252"}


def arff(*, sparse):
    header = (
        "@relation loans\n@attribute income numeric\n@attribute age integer\n"
        "@attribute home {own, rent, 'with parents'}\n@attribute day date yyyy-MM-dd\n"
        "@attribute branch {01, 1, 02}\n@attribute class {good, bad}\n@data\n"
    )
    rows = [["?" if cell is None else f"'{cell}'" for cell in row] for row in LOANS.rows()]
    if sparse:
        omitted = ("'own'", "'01'", "'good'")
        lines = ["{" + ",".join(f"{i} {c}" for i, c in enumerate(row) if c not in omitted) + "}" for row in rows]
    else:
        lines = map(",".join, rows)
    return saved("t.arff" if sparse else "t.dat", header + "\n".join(lines)), {}


def parts(suffix):
    for i, part in enumerate(LOANS.iter_slices(150)):
        getattr(part, f"write_{suffix}")(f"part{i}.{suffix}")
    return f"part*.{suffix}", {}


def statistical(write, suffix, rows=400):
    homes = dict(enumerate(["own", "rent", "with parents"]))
    coded = LOANS.with_columns(pl.col("home").replace_strict({label: code for code, label in homes.items()}))
    for i, part in enumerate(coded.iter_slices(rows)):
        write(part, f"part{i}.{suffix}", variable_value_labels={"home": homes})
    return f"part{'*' if i else 0}.{suffix}", {}


def zipped():
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("loans.csv", LOANS.write_csv())
    return "t.zip", {}


def other_duckdb():
    with duckdb.connect("other.duckdb") as other:
        other.from_arrow(LOANS.to_arrow()).create("loans")
    return "other.duckdb", {}


def sqlite():
    with closing(sqlite3.connect("other.sqlite")) as other, other:
        other.execute("CREATE TABLE loans (income REAL, age INT, home TEXT, day DATE, branch TEXT, class TEXT)")
        rows = LOANS.with_columns(pl.col("day").cast(pl.String)).rows()
        other.executemany("INSERT INTO loans VALUES (?, ?, ?, ?, ?, ?)", rows)
    return "sqlite:///other.sqlite", {}


FORMS = {
    "CSV": lambda: (written("t.csv", LOANS.write_csv), {}),
    "TSV": lambda: (written("t.tsv", LOANS.write_csv, separator="\t", date_format="%m/%d/%Y"), {}),
    "spaces": lambda: (written("t.data", LOANS.write_csv, separator=" ", null_value="?"), {}),
    "whole numbers as floats": lambda: (written("t.csv", LOANS.cast({"age": pl.Float64}).write_csv), {}),
    "a European export": european,
    "Parquet": lambda: (written("t.parquet", LOANS.write_parquet), {}),
    "xlsx": lambda: (written("t.xlsx", LOANS.write_excel), {}),
    "JSON Lines": lambda: (written("t.jsonl", LOANS.write_ndjson), {}),
    "JSON": lambda: (saved("t.json", json.dumps(LOANS.to_dicts(), default=str, indent=1)), {}),
    "dense ARFF": lambda: arff(sparse=False),
    "sparse ARFF": lambda: arff(sparse=True),
    "CSV files": lambda: parts("csv"),
    "Parquet files": lambda: parts("parquet"),
    "UTF-16": lambda: (saved("t.txt", LOANS.write_csv(separator="\t").encode("utf-16")), {}),
    "zip": zipped,
    "Stata": lambda: statistical(pyreadstat.write_dta, "dta"),
    "SPSS files": lambda: statistical(pyreadstat.write_sav, "sav", rows=200),
    "SAS": lambda: (written("t.sas7bdat", lambda name: pyreadstat.write_sas7bdat(LOANS, name)), {}),
    "standard input": lambda: ("-", {}),
    "DuckDB": other_duckdb,
    "URL": sqlite,
    "Polars": lambda: (LOANS.lazy(), {}),
    "pandas": lambda: (pd.DataFrame(LOANS.to_dict(as_series=False)), {}),
}


@pytest.fixture(scope="module")
def expected():
    rules = miner.mine(LOANS, target="class").rules.select("text", "strength", "support").rows()
    assert all(any(name in text for text, *_ in rules) for name in ("income", "age", "home", "day", "branch"))
    return rules


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rules(expected, monkeypatch, form):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(LOANS.write_csv().encode())))
    source, options = FORMS[form]()
    rules = service.connect("roughmine.duckdb").mine(source, target="class", **options)["rules"]
    assert [(rule["text"], rule["strength"], rule["support"]) for rule in rules] == expected


def test_every_form_reaches_a_server(cluster, monkeypatch):
    cluster.start_server()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(LOANS.write_csv().encode())))
    client = service.connect("roughmine.duckdb")
    for form, make in FORMS.items():
        source, options = make()
        client.load(source, table="t", replace=True, **options)
        assert client.sql("FROM t") == json.loads(LOANS.write_json()), form


def test_other_forms_are_predicted_as_csv_is(cli):
    cli("mine", FORMS["CSV"]()[0], "--target", "class")
    for form in ("CSV", "zip", "Stata"):
        cli("predict", FORMS[form]()[0], "--out", f"{form}.csv")
    assert Path("CSV.csv").read_text() == Path("zip.csv").read_text() == Path("Stata.csv").read_text()
    assert "--out must end in" in cli.error("predict", "t.zip", "--out", "out.zip")


def test_a_predicted_label_is_no_formula(cli, steps):
    cli("mine", steps(labels=("-1", "=A1")), "--target", "class")
    cli("predict", "steps.csv", "--out", "out.csv")
    found = pl.read_csv("out.csv", infer_schema=False)
    assert found["prediction"].to_list() == found["class"].to_list() == ["-1"] * 30 + ["'=A1"] * 60


@pytest.mark.parametrize(
    ("file", "rows", "columns", "target", "missing"),
    [
        ("labor.arff", 57, 17, "class", 326),
        ("credit-g.arff", 1000, 21, "class", 0),
        ("heart.c.arff", 303, 14, "num", 7),
        ("medical-train.arff", 333, 1494, "Class-4-753_0", 0),
        ("cleveland-0_vs_4.dat", 177, 14, "num", 4),
        ("breast-cancer-wisconsin.data", 699, 11, "c11", 16),
        ("hepatitis.data.txt", 155, 20, "c1", 167),
        ("horse-colic.data", 300, 28, "c24", 1605),
        ("bank-additional.csv", 4119, 21, "y", 0),
        ("Raisin_Dataset.xlsx", 900, 8, "Class", 0),
    ],
)
def test_files_as_found(cli, data_dir, file, rows, columns, target, missing):
    arguments = ["load", data_dir / "wild" / file]
    if ".data" in file:
        assert "--no-header" in cli.error(*arguments)
        arguments.append("--no-header")
    loaded = cli.json(*arguments)
    assert (loaded["rows"], len(loaded["columns"])) == (rows, columns)
    assert sum(column["missing"] for column in loaded["columns"]) == missing
    run = cli.json("mine", loaded["table"], "--target", target)
    assert (run["n_rows"], bool(run["rules"])) == (rows, True)
