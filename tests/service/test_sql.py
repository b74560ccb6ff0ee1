from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def table(folder, cli, steps):
    cli("load", steps())


def test_rows_are_objects_of_valid_json(cli):
    query = """SELECT 'nan'::DOUBLE AS nan, 'inf'::DOUBLE AS inf, 1.50 AS price, sum(x) AS total,
        0.12345678901234567890123 AS fine, DATE '2024-01-02' AS day, [1, NULL] AS list, {'a': 1.5} AS struct,
        'a'::BLOB AS blob, 1 AS twice, 2 AS twice FROM steps"""
    assert cli.json("sql", query) == [
        {
            "nan": None,
            "inf": "inf",
            "price": 1.5,
            "total": 4095,
            "fine": "0.12345678901234567890123",
            "day": "2024-01-02",
            "list": [1, None],
            "struct": {"a": 1.5},
            "blob": "61",
            "twice": 1,
            "twice_2": 2,
        }
    ]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SHOW TABLES", 1),
        ("DESCRIBE steps", 2),
        ("SUMMARIZE steps", 2),
        ("WITH s AS (FROM steps) FROM s, range(2) WHERE class LIKE 'n%' AND class <> ':x ?';", 60),
        ("FROM mining.latest_rules", 0),
    ],
)
def test_reading_statements_run(cli, query, rows):
    assert len(cli.json("sql", query)) == rows


@pytest.mark.parametrize(
    "query",
    [
        "DROP TABLE steps",
        "SELECT 1; DELETE FROM steps",
        "WITH gone AS (DELETE FROM steps RETURNING *) FROM gone",
        "COPY steps TO 'copy.csv'",
        "ATTACH 'copy.csv'",
        "SET enable_external_access = true",
        "FROM read_blob('roughmine.duckdb')",
        "SELECT (SELECT count(*) FROM read_csv('steps.csv'))",
        "FROM 'steps.csv'",
        "FROM checkpoint()",
        "FROM query('SELECT 1')",
        "SELECT nextval('mining._run_ids')",
        "",
    ],
)
def test_anything_else_is_refused(cli, query):
    before = Path("roughmine.duckdb").read_bytes()
    cli.error("sql", query)
    assert Path("roughmine.duckdb").read_bytes() == before
    assert not Path("copy.csv").exists()


def test_mistakes_name_their_cause(cli):
    assert "not valid SQL" in cli.error("sql", "SELEC 1 FROM")
    assert "stepz" in cli.error("sql", "FROM stepz")


def test_a_cut_off_result_says_so(cli):
    shown = cli("sql", "FROM range(5000)")
    assert "cut off after 100 rows" in shown.stderr
    assert "(100 rows)" in shown.stdout
    assert len(cli.json("sql", "FROM range(5000)")) == 5000
    assert cli("sql", "FROM range(7)", "--max-rows", 7).stderr == ""


def test_an_endless_query_is_stopped(cli):
    assert "--timeout" in cli.error("sql", "SELECT sum(hash(range)) FROM range(1e15::BIGINT)", "--timeout", 0.1)


def test_cells_are_not_markup_or_escapes(cli):
    shown = cli("sql", "SELECT '[bold]x[/] :smile: ' || chr(27) || '[31m' AS cell").stdout
    assert r"[bold]x[/] :smile: \x1b[31m" in shown
