import gzip
import os
from pathlib import Path

import pytest

from service.files.delimited import SAMPLE_ROWS


@pytest.fixture
def column(cli, write):
    """Loads cells as one column of a file, and gives its type and values."""

    def load(*cells):
        write("t.csv", "n,v", *(f"{i},{cell}" for i, cell in enumerate(cells)))
        type = cli.json("load", "t.csv")["columns"][1]["type"]
        return type, [row["v"] for row in cli.json("sql", "SELECT v FROM t")]

    return load


@pytest.mark.parametrize(
    "cells",
    [
        ("yes", "no"),
        ("t", "f"),
        ("True", "False"),
        ("01", "2"),
        ("+1", "-1"),
        ("1_000", "0x1F"),
        ("NA", "EU"),
        ("NA", "NA"),
        ("123456789012345678901234567890", "1"),
        ("9007199254740993", "0.5"),
        ("01/02/2024", "03/04/2024"),
        ("2024-02-30", "2024-01-01"),
        ("#1", "'a'"),
    ],
)
def test_text_stays_as_written(column, cells):
    assert column(*cells) == ("VARCHAR", list(cells))


@pytest.mark.parametrize(
    ("cells", "type", "values"),
    [
        (("1", "", " ", "?", "NA", " -2 "), "BIGINT", [1, None, None, None, None, -2]),
        (("1", ".5", "1e3", "NaN", "-inf"), "DOUBLE", [1, 0.5, 1000, None, "-inf"]),
        (("9007199254740993", "1"), "BIGINT", [9007199254740993, 1]),
        (("2024-12-31", "NA"), "DATE", ["2024-12-31", None]),
        (("2024-12-31T10:30", "2024-01-01"), "TIMESTAMP", ["2024-12-31T10:30:00", "2024-01-01T00:00:00"]),
        (("2024-12-31 10:30:00+02:00",), "TIMESTAMP WITH TIME ZONE", ["2024-12-31T08:30:00+00:00"]),
        (("10:30", "23:59:59.5"), "TIME", ["10:30:00", "23:59:59.500000"]),
        ((" red ", "?", " "), "VARCHAR", ["red", None, None]),
        (("", ""), "VARCHAR", [None, None]),
    ],
)
@pytest.mark.parametrize("repeats", [1, SAMPLE_ROWS], ids=["within the sample", "beyond the sample"])
def test_numbers_dates_and_missing_cells(column, cells, type, values, repeats):
    assert column(*cells * repeats) == (type, values * repeats)


@pytest.mark.parametrize(
    ("early", "late", "type", "values"),
    [
        ("1", "2.5", "DOUBLE", [1, 2.5]),
        ("1", "007", "VARCHAR", ["1", "007"]),
        ("1.50", "unknown", "VARCHAR", ["1.50", "unknown"]),
        ("1", "9" * 25, "VARCHAR", ["1", "9" * 25]),
        ("2024-01-01", "2024-01-01 10:00", "TIMESTAMP", ["2024-01-01T00:00:00", "2024-01-01T10:00:00"]),
        ("", "3", "BIGINT", [None, 3]),
    ],
)
def test_a_late_row_that_breaks_a_type_loses_nothing(column, early, late, type, values):
    assert column(*[early] * SAMPLE_ROWS, late) == (type, [values[0]] * SAMPLE_ROWS + [values[1]])


def test_late_rows_in_several_columns(cli, write):
    write("t.csv", "a,b,c,d", *["1,1,1,1"] * SAMPLE_ROWS, "1.5,x,02,2")
    loaded = cli.json("load", "t.csv")
    assert loaded["rows"] == SAMPLE_ROWS + 1
    assert [c["type"] for c in loaded["columns"]] == ["DOUBLE", "VARCHAR", "VARCHAR", "BIGINT"]


@pytest.mark.parametrize("odd", ["1,5", "1\u00a0200", "$12", "31/12/2024", "31 Dec 2024", "twelve"])
def test_a_number_column_read_as_text_is_reported(cli, write, odd):
    write("t.csv", "n;v", "1;10", "2;20", f"3;{odd}")
    assert f"Column 'v' is read as text, as it holds {odd!r}" in cli("load", "t.csv").stderr


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbf"a",b\n1,"x, ""y"""\n2,z\n',
        b'a,b\r\n1,"x, ""y"""\r\n2,z',
        b'a;b\n1;"x, ""y"""\n2;z\n',
        b'a\tb\n1\t"x, ""y"""\n2\tz\n',
        b'\n\na, b\n1, "x, ""y"""\n\n2, z\n\n',
    ],
    ids=["BOM", "CRLF", "semicolons", "tabs", "blank lines and spaces"],
)
def test_layouts(cli, content):
    Path("t.csv").write_bytes(content)
    cli("load", "t.csv")
    assert cli.json("sql", "FROM t") == [{"a": 1, "b": 'x, "y"'}, {"a": 2, "b": "z"}]


def test_gzip_and_parquet(cli, plain):
    Path("z.csv.gz").write_bytes(gzip.compress(b"a,b\n1,01\n"))
    plain("COPY (SELECT 1::BIGINT AS a, '01' AS b) TO 'p.parquet'", db=":memory:")
    columns = [{"name": "a", "type": "BIGINT"}, {"name": "b", "type": "VARCHAR"}]
    assert cli.json("load", "z.csv.gz") == {"table": "z", "rows": 1, "columns": columns}
    assert cli.json("load", "p.parquet") == {"table": "p", "rows": 1, "columns": columns}


@pytest.mark.parametrize("rows", [("1,2.5,a", "2,3.5,b", "3,4.5,a"), ("a,x,p", "b,x,q", "a,y,p")])
def test_a_headerless_file_keeps_its_first_row(cli, write, rows):
    write("t.csv", *rows)
    assert "--no-header" in cli.error("load", "t.csv")
    loaded = cli.json("load", "t.csv", "--no-header")
    assert (loaded["rows"], [c["name"] for c in loaded["columns"]]) == (3, ["c1", "c2", "c3"])


def test_a_doubtful_header_is_reported_and_numbers_can_be_names(cli, write):
    write("t.csv", "Ann,yes", "Bo,no", "Cy,yes")
    assert "pass --no-header" in cli("load", "t.csv").stderr
    write("years.csv", "place,2023,2024", "north,1,2")
    assert cli.json("load", "years.csv", "--header")["columns"][1] == {"name": "2023", "type": "BIGINT"}


def test_blank_repeated_and_odd_names(cli, write):
    write("t.csv", ',a,A,name,cell,"it\'s ""*""",*', "1,2,3,4,5,6,7")
    assert "'c1', 'A_2'" in cli("load", "t.csv").stderr
    names = ["c1", "a", "A_2", "name", "cell", 'it\'s "*"', "*"]
    assert cli.json("sql", "FROM t") == [dict(zip(names, range(1, 8), strict=True))]


@pytest.mark.parametrize("name", ["a[1].csv", "a*.csv", "a?.csv", "it's.csv", "x=1/a.csv"])
def test_a_file_name_is_not_a_pattern(cli, write, name):
    write("a1.csv", "v,w", "decoy,0")
    cli("load", write(name, "v,w", "wanted,1"), "--table", "t")
    assert cli.json("sql", "FROM t") == [{"v": "wanted", "w": 1}]


BAD_FILES = {
    "short row": ("t.csv", b"a,b\n1,2\n3\n", "Line 3 of t.csv has fewer cells"),
    "late long row": ("t.csv", b"a,b\n" + b"1,2\n" * 300_000 + b"3,4,5\n", "Line 300002 of t.csv has more"),
    "open quote": ("t.csv", b'a,b\n1,"x\n2,y\n', "quote"),
    "title": ("t.csv", b"Sales,,\na,b,c\n1,2,3\n", "above the header"),
    "empty": ("t.csv", b"", "is empty"),
    "no rows": ("t.csv", b"a,b\n", "no rows"),
    "binary": ("t.csv", bytes(range(128)), "not UTF-8"),
    "latin-1": ("t.csv", b"a,b\n1,caf\xe9\n", "not UTF-8"),
    "late latin-1": ("t.csv", b"a,b\n" + b"1,2\n" * 600_000 + b"1,caf\xe9\n", "not UTF-8"),
    "utf-16": ("t.csv", "a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
    "cut gzip": ("t.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 1000)[:-12], "gzip"),
    "late cut gzip": ("t.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 2_000_000)[:-2000], "gzip"),
    "not parquet": ("t.parquet", b"a,b\n1,2\n", "Parquet"),
    "spreadsheet": ("t.xlsx", b"PK", "CSV or Parquet"),
}


@pytest.mark.parametrize("case", BAD_FILES)
@pytest.mark.parametrize("mode", ["--replace", "--append"])
def test_a_bad_file_is_refused_and_leaves_the_table(cli, write, case, mode):
    name, content, cause = BAD_FILES[case]
    cli("load", write("good.csv", "a,b", "7,8"), "--table", "t")
    Path(name).write_bytes(content)
    assert cause in cli.error("load", name, mode)
    assert cli.json("sql", "FROM t") == [{"a": 7, "b": 8}]


def test_a_failed_first_load_leaves_no_database(cli, write):
    assert "no file 'absent.csv'" in cli.error("load", "absent.csv")
    cli.error("load", write("t.csv", "a,b", "1"))
    assert not os.path.lexists("roughmine.duckdb")


def test_an_existing_table_is_replaced_only_on_request(cli, write):
    cli("load", write("t.csv", "a,b", "1,2"))
    assert "--replace" in cli.error("load", write("t.csv", "c,d", "3,4"), "--table", "T")
    assert "not both" in cli.error("load", "t.csv", "--replace", "--append")
    cli("load", "t.csv", "--replace")
    assert cli.json("sql", "FROM t") == [{"c": 3, "d": 4}]


def test_append_reads_by_name_and_by_the_table_s_types(cli, write):
    cli("load", write("t.csv", "code,n,day", "A1,1,2024-01-01"))
    result = cli("load", write("more.csv", "day,n,code", ",2.5,1.50"), "--table", "t", "--append")
    assert "now DOUBLE" in result.stderr
    assert cli.json("sql", "FROM t") == [
        {"code": "A1", "n": 1, "day": "2024-01-01"},
        {"code": "1.50", "n": 2.5, "day": None},
    ]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (("n,day", "2,2024-01-02", "x,2024-01-03"), "'x'"),
        (("n,day", "007,2024-01-02"), "'007'"),
        (("n,day", "2.5,2024-01-02 10:00"), "10:00"),
        (("n", "2"), "lacks 'day'"),
        (("n,day,extra", "2,2024-01-02,1"), "'extra'"),
    ],
)
def test_append_refuses_what_would_change_on_the_way(cli, plain, write, lines, cause):
    cli("load", write("t.csv", "n,day", "1,2024-01-01"))
    assert cause in cli.error("load", write("more.csv", *lines), "--table", "t", "--append")
    assert plain("SELECT n, typeof(n) FROM t") == [(1, "BIGINT")]


def test_append_to_a_user_s_own_types(cli, plain, write):
    plain("CREATE TABLE t (flag BOOLEAN, price DECIMAL(6, 2), f FLOAT, size ENUM('S', 'L'), n INTEGER)")
    header = "flag,price,f,size,n"
    cli("load", write("t.csv", header, "true,1.10,0.1,S,3.0"), "--append")
    assert "'1.005'" in cli.error("load", write("t.csv", header, "true,1.005,0.1,S,3"), "--append")
    assert plain("SELECT flag, price::TEXT, f::TEXT, size, n FROM t") == [(True, "1.10", "0.1", "S", 3)]


def test_a_wide_table_is_cut_short_only_on_screen(cli, write):
    write("t.csv", ",".join(f"g{i}" for i in range(300)), ",".join(["1"] * 300))
    assert "250 more" in cli("load", "t.csv").stdout
    assert len(cli.json("load", "t.csv", "--replace")["columns"]) == 300


@pytest.mark.parametrize("header", ["--header", "--no-header"])
def test_a_file_of_one_column_is_reported(cli, write, header):
    assert "one column" in cli("load", write("t.csv", "a b", "1 2"), header).stderr
