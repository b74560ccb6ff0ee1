import gzip
import os
from pathlib import Path

import pytest


def test_gzip_and_parquet(cli, plain):
    Path("z.csv.gz").write_bytes(gzip.compress(b"a,b\n1,01\n"))
    plain("COPY (SELECT 1::BIGINT AS a, '01' AS b) TO 'p.parquet'", db=":memory:")
    columns = [{"name": "a", "type": "BIGINT", "missing": 0}, {"name": "b", "type": "VARCHAR", "missing": 0}]
    assert cli.json("load", "z.csv.gz") == {"table": "z", "rows": 1, "added": 1, "replaced": 0, "columns": columns}
    assert cli.json("load", "p.parquet") == {"table": "p", "rows": 1, "added": 1, "replaced": 0, "columns": columns}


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
    assert cli.json("load", "years.csv", "--header")["columns"][1]["name"] == "2023"


def test_blank_repeated_and_odd_names(cli, write):
    write("t.csv", ',a,A,name,cell,"it\'s ""*""",*', "1,2,3,4,5,6,7")
    assert "'A_2'" in cli("load", "t.csv").stderr
    names = ["c1", "a", "A_2", "name", "cell", 'it\'s "*"', "*"]
    assert cli.json("sql", "FROM t") == [dict(zip(names, range(1, 8), strict=True))]


@pytest.mark.parametrize("name", ["a[1].csv", "a*.csv", "a?.csv", "it's.csv", "x=1/a.csv"])
def test_a_file_name_is_not_a_pattern(cli, write, name):
    write("a1.csv", "v,w", "decoy,0")
    cli("load", write(name, "v,w", "wanted,1"), "--table", "t")
    assert cli.json("sql", "FROM t") == [{"v": "wanted", "w": 1}]


BAD_FILES = {
    "late long row": ("t.csv", b"a,b\n" + b"1,2\n" * 30_000 + b"3,4,5\n", "Line 30002 of t.csv has more"),
    "no rows": ("t.csv", b"a,b\n,\n", "no rows"),
    "giant value": ("t.jsonl", b'{"a": 1, "b": "' + b"x" * 2_000_001 + b'"}', "longer than the limit"),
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
    assert "one column" in cli("load", write("t.csv", "a:b", "x:y"), header).stderr


def test_each_column_s_missing_values_are_counted(cli, plain):
    plain("COPY (FROM (VALUES ('NaN'::DOUBLE, 'a'), (NULL, NULL), (1, 'b')) v(x, w)) TO 't.parquet'", db=":memory:")
    assert [column["missing"] for column in cli.json("load", "t.parquet")["columns"]] == [2, 1]
    assert "x DOUBLE 2" in " ".join(cli("load", "t.parquet", "--replace").stdout.split())


def test_append_takes_the_table_s_spellings(cli, write):
    cli("load", write("t.csv", "n,colour", "1,Red"))
    cli("load", write("more.csv", "COLOUR;N", "RED;1.234.567", "RED;2"), "--table", "t", "--append")
    assert cli.json("sql", "SELECT colour, sum(n) AS n FROM t GROUP BY ALL") == [{"colour": "Red", "n": 1_234_570}]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_cell_of_just_the_limit_is_taken(cli, folder, end):
    (folder / "t.csv").write_bytes(end.join(["a", "b", "x" * 2_000_000, "c", ""]).encode())
    assert cli.json("load", "t.csv")["rows"] == 3
    (folder / "t.csv").write_bytes(end.join(["a", "b", "x" * 2_000_001, "c", ""]).encode())
    assert "limit of 2 MB" in cli.error("load", "t.csv", "--replace")
