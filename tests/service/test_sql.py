import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import psutil
import pytest

from miner.errors import InputError

pytestmark = pytest.mark.usefixtures("one_fold")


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
        "EXPLAIN ANALYZE DELETE FROM steps",
        "EXPLAIN ANALYZE FROM read_csv('steps.csv')",
        "EXPLAIN SELECT 1; DROP TABLE steps",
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


# An expression, what DuckDB shows for it, and its JSON.
VALUES = [
    ("'nan'::DOUBLE", "nan", None),
    ("'-inf'::FLOAT", "-inf", "-inf"),
    ("0.1::FLOAT", "0.1", 0.1),
    ("1e300", "1e+300", 1e300),
    ("1.50", "1.50", 1.5),
    ("0.00000001::DECIMAL(18, 8)", "0.00000001", 1e-8),
    (f"{2**127 - 1}", str(2**127 - 1), 2**127 - 1),
    (f"'{2**128 - 1}'::UHUGEINT", str(2**128 - 1), 2**128 - 1),
    (f"'{10**50}'::BIGNUM", str(10**50), str(10**50)),
    ("false", "false", False),
    ("NULL::DATE", "NULL", None),
    ("age(DATE '2024-03-01', DATE '2020-01-15')", "4 years 1 month 17 days", "4 years 1 month 17 days"),
    ("-INTERVAL 90 MINUTE", "-01:30:00", "-01:30:00"),
    ("DATE 'infinity'", "infinity", "infinity"),
    ("TIMESTAMPTZ '-infinity'", "-infinity", "-infinity"),
    ("DATE '0044-03-15 (BC)'", "0044-03-15 (BC)", "0044-03-15 (BC)"),
    ("TIMESTAMP '0044-03-15 (BC) 12:00:00'", "0044-03-15 (BC) 12:00:00", "0044-03-15 (BC) 12:00:00"),
    ("TIMESTAMP '12345-01-02'", "12345-01-02 00:00:00", "12345-01-02T00:00:00"),
    ("TIMESTAMP '2024-01-02 03:04:05.5'", "2024-01-02 03:04:05.5", "2024-01-02T03:04:05.500000"),
    ("TIMESTAMPTZ '2024-01-02 03:04:05+01'", "2024-01-02 02:04:05+00", "2024-01-02T02:04:05+00:00"),
    ("TIMESTAMP_NS '2024-01-02 03:04:05.123456789'", "2024-01-02 03:04:05.123456789", "2024-01-02T03:04:05.123456789"),
    ("TIMETZ '10:00:00-05:30'", "10:00:00-05:30", "10:00:00-05:30"),
    ("TIME '24:00:00'", "24:00:00", "24:00:00"),
    (r"'a\x5Cn\xFF'::BLOB", r"a\x5Cn\xFF", "615c6eff"),
    ("'101'::BIT", "101", "101"),
    ("""'{"a": 1}'::JSON""", '{"a": 1}', '{"a": 1}'),
    ("0.1::FLOAT::VARIANT", "0.1", "0.1"),
    ("[0.1::FLOAT, 'nan', NULL]", "[0.1, nan, NULL]", [0.1, None, None]),
    ("[DATE 'infinity', NULL]::DATE[2]", "[infinity, NULL]", ["infinity", None]),
    (
        """{'7': [INTERVAL 1 MONTH], 'a"b': 'NULL'}""",
        """{'7': [1 month], 'a"b': 'NULL'}""",
        {"7": ["1 month"], 'a"b': "NULL"},
    ),
    ("MAP {DATE 'infinity': 0.1::FLOAT}", "{infinity=0.1}", {"infinity": 0.1}),
    ("(1, 0.1::FLOAT)", "(1, 0.1)", [1, 0.1]),
    ("0.1::FLOAT::UNION(name VARCHAR, share FLOAT)", "0.1", 0.1),
    ("struct_pack()", "{}", {}),
    ("[]", "[]", []),
]
ALL_VALUES = "SELECT " + ", ".join(f'{expression} AS "{99 - i}"' for i, (expression, _, _) in enumerate(VALUES))


def check_values(cli):
    _, shown, _ = cli("sql", ALL_VALUES).stdout.splitlines()
    assert re.split("  +", shown.strip()) == [text for _, text, _ in VALUES]
    [row] = cli.json("sql", ALL_VALUES)
    assert list(row.items()) == [(str(99 - i), value) for i, (_, _, value) in enumerate(VALUES)]


def test_values_are_shown_as_duckdb_shows_them_and_are_exact_in_json(cli):
    check_values(cli)


def test_values_are_the_same_within_other_values(cli):
    nested = ", ".join(f"[{{'v': {expression}}}, NULL]" for expression, _, _ in VALUES)
    [row] = cli.json("sql", f"SELECT {nested}")
    assert list(row.values()) == [[{"v": value}, None] for _, _, value in VALUES]


def test_rows_keep_their_order_and_numbers_stand_right(cli):
    shown = cli("sql", "SELECT x AS number, class FROM steps WHERE x IN (9, 40) ORDER BY x DESC; -- two").stdout
    assert shown.splitlines() == ["  number  class", "      40  yes", "       9  no", "(2 rows)"]
    query = "SELECT range AS n FROM range(300000) ORDER BY hash(n) % 7, n"
    assert cli.json("sql", query) == [{"n": n} for (n,) in duckdb.sql(query).fetchall()]


@pytest.mark.parametrize(
    "words", ["EXPLAIN", "explain analyze", "/* slow */ -- why?\nEXPLAIN (FORMAT json, ANALYZE)", "EXPLAIN\n"]
)
def test_explain_gives_the_plan(cli, words):
    query = f"{words} (SELECT max(x) FROM steps WHERE class = 'no')"
    [row] = cli.json("sql", query)
    shown = cli("sql", query).stdout
    assert "steps" in row["explain_value"] and "\\n" not in shown
    assert len(shown.splitlines()) == len(row["explain_value"].rstrip().splitlines()) + 2


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("SELEC 1", "line 1, column 1"),
        ("SELECT 'éé',\n  'é' ,, 1", "line 2, column 8"),
        ("EXPLAIN SELECT 1 ,, 2", "line 1, column 19"),
        ("SELECT 'open", "line 1, column 8"),
    ],
)
def test_a_syntax_error_has_its_position(cli, query, place):
    assert f"not valid SQL at {place}: " in cli.error("sql", query)


def test_a_syntax_error_in_a_condition_has_its_position(cli):
    assert "line 1, column 7:" in cli.error("mine", "steps", "--target", "class", "--where", "x > 1 ) OR {x}")


HUGE = [
    "SELECT repeat('x', 5000000) FROM range(2048)",
    "SELECT max(length(printf('%5000000d', range))) FROM range(2048)",
    "SELECT max(length(replace(range || repeat('x', 2000), 'x', repeat('y', 2000)))) FROM range(2048)",
    "SELECT max(len(range(1000000 + range))) FROM range(2048)",
    "SELECT len(list_resize([1], 2000000000))",
    "SELECT length(string_agg(repeat('x', 1000) || range)) FROM range(1000000000)",
    "WITH RECURSIVE t(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM t) SELECT max(length(s)) FROM t",
    "EXPLAIN ANALYZE FROM range(2048) WHERE repeat('x', 5000000 + range) LIKE '%y%'",
]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's data")
def test_a_server_refuses_huge_values_unharmed(cli, cluster):
    cluster.command, cluster.environment["ROUGHMINE_MEMORY"] = (sys.executable, "-m", "service"), "500MB"
    cli("mine", "steps", "--target", "class")
    cluster.start_server()
    server, reader = psutil.Process(cluster.server.pid), cluster.client(token=cluster.read_token)
    # Only so that a fault here cannot take the machine down.
    server.rlimit(psutil.RLIMIT_DATA, limits := (5 * 10**9, 5 * 10**9))

    def refusal(query):
        with pytest.raises(InputError) as refused:
            reader.sql(query)
        return str(refused.value)

    with ThreadPoolExecutor(4) as pool:
        for said in (*map(refusal, HUGE), *pool.map(refusal, HUGE[:4])):
            assert "needs more memory" in said
    where = "repeat(class, 20000000 + x) LIKE '%z%'"
    assert "needs more memory" in cli.error("explain", "--where", where)
    assert "needs more memory" in cli.error("mine", "steps", "--target", "class", "--where", where)
    assert "over 20 MB" in refusal("SELECT range(3000000)")
    [peak] = re.findall(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{server.pid}/status").read_text())
    assert int(peak) < 2_000_000 and server.memory_info().data < 1_000_000_000
    assert server.rlimit(psutil.RLIMIT_DATA) == limits and cluster.is_healthy()

    # What DuckDB counts may take all of its limit, and spill.
    assert reader.sql("SELECT count(DISTINCT range) AS n FROM range(20000000)") == [{"n": 20_000_000}]
    assert reader.sql("SELECT repeat('x', 5000000) AS x") == [{"x": "x" * 5_000_000}]
    assert cli.json("load", "steps.csv", "--table", "steps", "--append", "--again")["rows"] == 180
    assert "cut off after 100 rows" in cli("sql", "FROM steps").stderr
    check_values(cli)
