"""The readers, on a database in memory. `test_load.py` goes through the command."""

import bz2
import csv
import gzip
import io
import lzma
import random
import re
import sqlite3
import sys
import zipfile
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
import xlwt

from miner.errors import InputError
from miner.model.sql import literal
from service.files import columns, footer, formats, formulas, sources, stats_to_csv, tidy
from service.files.limits import MAX_CELL_BYTES
from service.files.options import FileOptions, ReadOptions
from service.store.database import scratch_database
from service.store.memory_limit import MAX_COLUMNS
from service.store.transaction import DatabaseError

SAMPLE = 100


@dataclass
class Table:
    types: dict
    rows: list
    notices: str


@pytest.fixture(scope="module")
def database():
    with scratch_database() as database:
        yield database


@pytest.fixture
def read(database, monkeypatch):
    """Reads a source, or `content` as the file of that name."""
    monkeypatch.setattr(columns, "SAMPLE_ROWS", SAMPLE)

    def read(content=None, source="t.csv", **options):
        if content is not None:
            Path(source).write_bytes(content if isinstance(content, bytes) else content.encode())
        options = ReadOptions(**options)
        with sources.as_file(source, options) as file, database.transaction() as tx:
            for stored in formats.read(database, file.path, options):
                tx.make_room(len(stored.types))
                try:
                    tx.sql(f"CREATE OR REPLACE TABLE t AS {stored.query}")
                    break
                except DatabaseError as error:
                    if not stored.may_cause(error):
                        raise
                    tx.restart()
            notices = [*stored.notices, *tidy.tidy(tx, "t", stored)]
            return Table(tx.columns("t"), tx.frame("FROM t").rows(), "\n".join(notices))

    return read


@pytest.fixture
def column(read):
    """Reads cells as one column of a file, and gives its type, its values and the notices."""

    def column(*cells, separator=",", **options):
        table = read(f"n{separator}v\n" + "".join(f'{i}{separator}"{c}"\n' for i, c in enumerate(cells)), **options)
        return table.types["v"], [value for _, value in table.rows], table.notices

    return column


@pytest.mark.parametrize(
    "cells",
    [
        ("yes", "no"),
        ("t", "f", "T"),
        ("True", "False"),
        ("01", "2"),
        ("001.1", "250.0"),
        ("+1", "-1"),
        ("+4915112345678", "+1 555 123 456"),
        ("1_000", "0x1F"),
        ("NA", "EU"),
        ("NA", "NA"),
        ("123456789012345678901234567890", "1"),
        ("9007199254740993", "0.5"),
        ("2024-02-30", "2024-01-01"),
        ("1.2.10", "1.3.11"),
        ("10.0.0.1", "192.168.1.1"),
        ("1 Mayday 2024",),
        ("18-25", "26-35"),
        ("$5", "\u20ac5"),
        ("5%", "0.05"),
        ("$5%", "$6%"),
        ("1.5", "2,5"),
        ("13/01/2024", "01/13/2024"),
        ("#1", "'a'"),
    ],
)
def test_text_stays_as_written(column, cells):
    assert column(*cells)[:2] == ("VARCHAR", list(cells))


@pytest.mark.parametrize(
    ("cells", "type", "values"),
    [
        (("1", "", " ", "?", "NA", " -2\t", "#DIV/0!"), "BIGINT", [1, None, None, None, None, -2, None]),
        (("1", ".5", "1e3", "NaN", "-inf", "Infinity"), "DOUBLE", [1, 0.5, 1000, None, -1e999, 1e999]),
        (("9007199254740993", "1"), "BIGINT", [9007199254740993, 1]),
        (("2024-12-31", "NA"), "DATE", [date(2024, 12, 31), None]),
        (("2024-12-31T10:30", "2024-01-01"), "TIMESTAMP", [datetime(2024, 12, 31, 10, 30), datetime(2024, 1, 1)]),
        (("2024-12-31 10:30+02:00",), "TIMESTAMP WITH TIME ZONE", [datetime.fromisoformat("2024-12-31T08:30Z")]),
        (("9:30", "23:59:59.5"), "TIME", [time(9, 30), time(23, 59, 59, 500_000)]),
        ((" red ", "?", " ", "\u00a0", "??"), "VARCHAR", ["red", None, None, None, "??"]),
        (("", ""), "VARCHAR", [None, None]),
    ],
)
@pytest.mark.parametrize("repeats", [1, SAMPLE], ids=["within the sample", "beyond the sample"])
def test_plain_spellings_need_no_notice(column, cells, type, values, repeats):
    assert column(*cells * repeats) == (type, values * repeats, "")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (("1,5", "-1.234,50", "7", "NA"), [1.5, -1234.5, 7.0, None]),
        (("1,234,567", "12"), [1_234_567, 12]),
        (("1.234.567", "12"), [1_234_567, 12]),
        (("1 200", "1\u202f200", "1'200"), [1200] * 3),
        (("12,34,567.5",), [1_234_567.5]),
        (("$1,200.50", "-$3", "$-4", "($5)", "6"), [1200.5, -3.0, -4.0, -5.0, 6.0]),
        (("12,5 \u20ac", "3 \u20ac"), [12.5, 3.0]),
        (("5%", "7.5 %"), [5.0, 7.5]),
        (("\u22123", "4-", "+5"), [-3, -4, 5]),
        (("31/12/2024", "1/2/24", "2024-03-04"), [date(2024, 12, 31), date(2024, 2, 1), date(2024, 3, 4)]),
        (("12/31/2024", "1/2/99"), [date(2024, 12, 31), date(1999, 1, 2)]),
        (("01.02.2024",), [date(2024, 2, 1)]),
        (("2024/1/5", "5-Jan-24", "January 5, 2024", "5 JAN 2024"), [date(2024, 1, 5)] * 4),
        (("12/31/2024 1:05 PM", "1/2/2024"), [datetime(2024, 12, 31, 13, 5), datetime(2024, 1, 2)]),
    ],
)
def test_other_spellings_are_read_with_a_notice(column, cells, values):
    _, found, notices = column(*cells)
    assert list(map(repr, found)) == list(map(repr, values))
    assert re.match("Read as .*: 'v'", notices)


@pytest.mark.parametrize("seed", range(8))
def test_values_survive_any_locale(read, seed):
    rng = random.Random(seed)
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,", "'."]))
    day = rng.choice(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %B %Y", "%b %d, %Y", "%Y/%m/%d", "%m-%d-%Y"])
    rows = [
        (
            round(rng.gauss(0, 10 ** rng.randrange(7)), 2),
            rng.randrange(10**5),
            date(2000, 1, 1) + timedelta(rng.randrange(9999)),
        )
        for _ in range(2 * SAMPLE)
    ]
    lines = (f"{x:,.2f};{n:,}".translate(marks) + f";{when:{day}}\n" for x, n, when in rows)
    assert read("x;n;when\n" + "".join(lines)).rows == rows


@pytest.mark.parametrize(
    ("cell", "separator", "option", "readings"),
    [
        ("1.200", ";", "decimal_mark", {"point": 1.2, "comma": 1200}),
        ("1,200", "\t", "decimal_mark", {"point": 1200, "comma": 1.2}),
        ("01/02/03", ",", "date_order", {"dmy": date(2003, 2, 1), "mdy": date(2003, 1, 2), "ymd": date(2001, 2, 3)}),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(column, cell, separator, option, readings):
    with pytest.raises(InputError, match=f"'v' holds '{cell}'.* --{option.replace('_', '-')}"):
        column(cell, separator=separator)
    for choice, value in readings.items():
        assert column(cell, separator=separator, **{option: choice})[1] == [value]
    assert column(cell, separator=separator, text="V")[1] == [cell]


def test_other_columns_settle_a_doubt(read, column):
    assert read("a;b\n1.200;2,5\n").rows == [(1200, 2.5)]
    assert read("a;b\n1.200;2.5\n") == Table({"a": "DOUBLE", "b": "DOUBLE"}, [(1.2, 2.5)], "")
    assert read("a,b\n01/02/2024,12/31/2024\n").rows[0][0] == date(2024, 1, 2)
    _, values, notices = column("1.200")
    assert values == [1.2]
    assert "--decimal-mark" in notices


@pytest.mark.parametrize(
    ("early", "late", "type", "values"),
    [
        ("1", "2.5", "DOUBLE", [1, 2.5]),
        ("1", "2,5", "DOUBLE", [1, 2.5]),
        ("1", "007", "VARCHAR", ["1", "007"]),
        ("1.5", "007", "VARCHAR", ["1.5", "007"]),
        ("1.50", "unknown", "VARCHAR", ["1.50", "unknown"]),
        ("1", "9" * 25, "VARCHAR", ["1", "9" * 25]),
        ("0.5", "9007199254740993", "VARCHAR", ["0.5", "9007199254740993"]),
        ("2024-01-01", "2024-01-01 10:00", "TIMESTAMP", [datetime(2024, 1, 1), datetime(2024, 1, 1, 10)]),
        ("01/02/2024", "01/13/2024", "DATE", [date(2024, 1, 2), date(2024, 1, 13)]),
        ("$1", "\u20ac2", "VARCHAR", ["$1", "\u20ac2"]),
        ("", "3", "BIGINT", [None, 3]),
    ],
)
def test_a_late_row_counts_as_an_early_one_does(column, early, late, type, values):
    assert column(*[early] * SAMPLE, late)[:2] == (type, [values[0]] * SAMPLE + [values[1]])
    assert column(late, *[early] * SAMPLE)[:2] == (type, [values[1]] + [values[0]] * SAMPLE)


def test_late_rows_in_several_columns(read):
    table = read("a,b,c,d,\n" + "1,1,1,1,\n" * SAMPLE + "1.5,x,02,2,5\n")
    assert list(table.types.values()) == ["DOUBLE", "VARCHAR", "VARCHAR", "BIGINT", "BIGINT"]
    assert table.rows[-1] == (1.5, "x", "02", 2, 5)


def test_a_stray_word_among_numbers(column):
    cells = [*range(2 * SAMPLE), "Unknown"]
    type, _, notices = column(*cells)
    assert type == "VARCHAR"
    assert "--missing 'Unknown'" in notices
    with pytest.raises(InputError, match="--missing 'Unknown'"):
        column(*cells, is_mined=True)
    assert column(*cells, is_mined=True, missing="unknown") == ("BIGINT", [*cells[:-1], None], "")
    assert column(*cells, is_mined=True, excused=("v",))[0] == "VARCHAR"
    assert column(2, 3, 4, "5more", is_mined=True)[0] == "VARCHAR"


def test_missing_and_text_apply_to_typed_files_too(read):
    pl.DataFrame({"x": [-999.0, 2.5], "code": [1, 2], "w": ["n.d.", "a"]}).write_parquet("t.parquet")
    assert read(source="t.parquet", missing=[-999, "n.d."], text="code").rows == [(None, "1", None), (2.5, "2", "a")]
    with pytest.raises(InputError, match="The nearest is 'code'"):
        read(source="t.parquet", text="cod")


def test_words_merge_into_their_commonest_spelling(column):
    cells = ["Yes", "yes ", "YES", "yes", "a", "A", "A1", "a1", "caf\u00e9", "cafe\u0301", "caf\u00e9"]
    _, values, notices = column(*cells)
    assert values == ["yes"] * 4 + ["a", "A", "A1", "a1"] + ["caf\u00e9"] * 3
    assert "3 cells took the commonest spelling" in notices
    assert column("a b", "a b", "a\u00a0b", "a  b")[1] == ["a b"] * 4
    assert column("no", "No")[1] == column("No", "no")[1]
    assert column("AA", "Aa", "aa", text="v") == ("VARCHAR", ["AA", "Aa", "aa"], "")


LAYOUTS = {
    "byte-order mark": ('\ufeff"a",b,c\n1,"x, ""y""",p\n2,z,q\n', ""),
    "CRLF": ('a,b,c\r\n1,"x, ""y""",p\r\n2,z,q', ""),
    "CR": ('a,b,c\r1,"x, ""y""",p\r2,z,q\r', ""),
    "mixed line ends": ('a,b,c\r\n1,"x, ""y""",p\n2,z,q\r\n', ""),
    "semicolons": ('a;b;c\n1;"x, ""y""";p\n2;z;q\n', ""),
    "tabs": ('a\tb\tc\n1\t"x, ""y"""\tp\n2\tz\tq\n', ""),
    "bars": ('a|b|c\n1|"x, ""y"""|p\n2|z|q\n', ""),
    "runs of spaces": (' a   b c\n 1  "x, ""y""" p \n 2\tz   q\n', ""),
    "blank lines and spaces": ('\n\na, b ,c\n1,   "x, ""y""",p\n\n  \n2, z,q\n\n', ""),
    "title": ('Sales in 2024\n\na,b,c\n1,"x, ""y""",p\n2,z,q\n', "1 row above the table: 'Sales in 2024'"),
    "padded title": ('Sales,,\n,,\na,b,c\n1,"x, ""y""",p\n2,z,q\n', "'Sales'"),
    "quoted title": ('"Sales,\nall"\na,b,c\n1,"x, ""y""",p\n2,z,q\n', "1 row above"),
    "notes above": ('By,Ann,\nOn,2024-01-01,\n,,\na,b,c\n1,"x, ""y""",p\n2,z,q\n', "2 rows above"),
    "separator line": ('sep=;\na;b;c\n1;"x, ""y""";p\n2;z;q\n', "above the table"),
    "comments": ('# made by hand\na,b,c\n1,"x, ""y""",p\n# more\n2,z,q\n', "1 comment line"),
    "comments of three words": ('# by Ann\na\tb\tc\n1\t"x, ""y"""\tp\n2\tz\tq\n', "1 row above"),
    "empty rows": ('a,b,c\n,,\n1,"x, ""y""",p\n, ,\n2,z,q\n,,\n', "3 empty rows"),
    "empty columns": (',a,b,,c,\n,1,"x, ""y""",,p,\n,2,z,,q,\n', "'c1', 'c4', 'c6'"),
    "rows end in a separator": ('a,b,c\n1,"x, ""y""",p,\n2,z,q,\n', ""),
    "the header ends in one": ('a,b,c,\n1,"x, ""y""",p\n2,z,q\n', ""),
    "total": ('a,b,c\n1,"x, ""y""",p\n2,z,q\nTotal,,3\n', "below the table: 'Total 3'"),
    "notes below": ('a,b,c\n1,"x, ""y""",p\n2,z,q\n\nSource: Ann\n', "'Source: Ann'"),
    "joined files": ('a,b,c\n1,"x, ""y""",p\na,b,c\n2,z,q\n', "1 repeated header"),
}


@pytest.mark.parametrize("case", LAYOUTS)
def test_layouts(read, case):
    content, notice = LAYOUTS[case]
    table = read(content)
    assert (list(table.types), table.rows) == (["a", "b", "c"], [(1, 'x, "y"', "p"), (2, "z", "q")])
    assert notice in table.notices if notice else not table.notices


@pytest.mark.parametrize("late", ["Total,,9\n", "a,b,c\n1,x,2\n", "  \n", "# end\n"])
def test_the_end_of_a_large_file_is_mended_too(read, late):
    rows = 2 * MAX_CELL_BYTES // 1000
    table = read("Title\n\na,b,c\n" + f"1,{'x' * 1000},2\n" * rows + late)
    assert list(table.types.values()) == ["BIGINT", "VARCHAR", "BIGINT"]
    assert len(table.rows) == rows + late.count("x")


def test_a_total_ends_a_large_gzip_file(read):
    rows = 2 * MAX_CELL_BYTES // 1000
    table = read(gzip.compress(("a,b\n" + f"{'x' * 1000},2\n" * rows + "Total (all),9\n").encode()), "t.csv.gz")
    assert len(table.rows) == rows
    assert "below the table: 'Total (all) 9'" in table.notices


def test_stray_quotes_between_tabs_swallow_no_rows(read):
    content = 'size\tn\n"5 inch\t1\nsix\t2\n7"\t3\neight\t4\n'
    with pytest.raises(InputError, match=r"line 2 .* line 4.*--no-quotes"):
        read(content)
    assert read(content, quotes=False).rows == [('"5 inch', 1), ("six", 2), ('7"', 3), ("eight", 4)]
    assert read(content, quotes=True).rows == [("5 inch\t1\nsix\t2\n7", 3), ("eight", 4)]
    with pytest.raises(InputError, match="--no-quotes"):
        read('review\tn\n"Great" film\t1\n')
    assert read('review\tn\n"Great" film\t1\nTotal\t1\n', quotes=False).rows == [('"Great" film', 1)]


def test_a_rare_code_that_turns_numbers_into_text_is_told(column):
    type, values, notices = column(*range(2 * SAMPLE), "007")
    assert (type, values[-1]) == ("VARCHAR", "007")
    assert "'v: 007'" in notices


def test_the_century_of_a_short_year_is_told(column):
    assert "1969 to 2068" in column("13/01/55", "14/02/85")[2]
    assert "1969" not in column("13/01/1955", "14/02/1985")[2]


def test_categories_that_are_one_number_stay_apart(column):
    assert column("250.1", "250.10", categorical=("V",))[:2] == ("VARCHAR", ["250.1", "250.10"])
    assert column("250.1", "250.20", categorical=("V",))[:2] == ("DOUBLE", [250.1, 250.2])
    assert "250.10 and 250.1 are one value: 'v'" in column("250.1", "250.10")[2]
    assert not column("250.1", "250.20", "3", "30", "3.0", "3.00")[2]


def test_data_is_not_taken_for_a_title_or_a_total(read):
    assert len(read("loss,n\ntotal,1\npart,2\ntotal,3\n").rows) == 3
    assert len(read("firm,n,ok\nShell,1,no\nTotal,2,yes\n").rows) == 2
    assert len(read("firm,n\nShell,1\nTotal,2\n", keep_footer=True).rows) == 2
    assert len(read("x,,\ny,1,2\nz,3,4\n", header=False).rows) == 3
    assert list(read(",a,b\nr,x,y\ns,z,w\n").types) == ["c1", "a", "b"]
    assert read("city\n" + "New York\n" * 9).rows == [("New York",)] * 9
    assert read("a,b\nc,d\n1,2\n", skip_rows=1).types == {"c": "BIGINT", "d": "BIGINT"}


@pytest.mark.parametrize(
    "units",
    ["mm,kg,", "[m/s],(%),-", "\u00b0C,,", "years,EUR,yes/no", "mg/dL,kg/m\u00b2,text", "mm,widgets,", "-,$,-", "-,-,"],
)
def test_a_row_of_units_is_left_out(read, units):
    content = f"x,y,ok\n{units}\n1.5,2,no\n2.5,7,yes\n"
    table = read(content)
    assert table.rows == [(1.5, 2, "no"), (2.5, 7, "yes")]
    assert re.fullmatch("Left out the row of units under the header: .*", table.notices)
    assert len(read(content, keep_footer=True).rows) == 3


@pytest.mark.parametrize(
    "first", ["unknown,refused,", "(blank),(none),", "mm,kg,no", "m,3,", "M,M,", "m,,Ann", "?,NA,m", "-,-,g"]
)
def test_data_is_not_taken_for_units(read, first):
    assert len(read(f"x,y,ok\n{first}\n1.5,2,no\n2.5,7,yes\n").rows) == 3


@pytest.mark.parametrize(
    ("rows", "sums"),
    [
        (["a;12;1.5", "b;30;2.25", "c;25;2"], ";67;5.75"),
        (["a;1.200,50 \u20ac;3", "b;900,25 \u20ac;", "c;1.000,00 \u20ac;4", "d;5,00 \u20ac;2"], "-;3.105,75 \u20ac;9"),
        (["1;0;1", "0;1;1"] * 5, "5;5;10"),
        (["a;-10.25;1", "b;31.5;1", "c;-7.12;1"], ";14.13;3"),
        (["a;3.33;1"] * 6, ";20.00;"),
        ([f"{i};{i % 7};1" for i in range(14)], "14;42;14"),
        ([f"{'x' * 1000};{i % 7};2" for i in range(2100)], ";6300;4200"),
    ],
)
@pytest.mark.parametrize("end", ["", "\nSource: Ann\n"])
def test_a_last_row_of_sums_is_left_out(read, rows, sums, end):
    content = "\n".join(["k;x;y", *rows, sums, ""])
    table = read(content + end)
    assert table.rows == read(content.removesuffix(sums + "\n")).rows
    assert "the columns' sums" in table.notices
    assert len(read(content, keep_footer=True).rows) == len(rows) + 1


@pytest.mark.parametrize(
    "rows",
    [
        ["1,10", "2,20", "3,30"],
        ["1,1", "1,1", "1,1", "3,3"],
        ["0,0"] * 20,
        ["1,0", "0,1", *["0,0"] * 20, "1,1"],
        ["1,-1", "-1,1"] * 10 + ["1,1", "1,1"],
        ["1,", *(f"{2**i}," for i in range(14))],
        [*["5,no"] * 20, "100,yes"],
        [*["5,1"] * 20, "100,1"],
        [*["5,a"] * 20, "101,"],
        [*["5,a"] * 300, "1000,"],
    ],
)
def test_data_is_not_taken_for_sums(read, rows):
    assert len(read("\n".join(["x,y", *rows])).rows) == len(rows)


def test_no_small_table_of_counts_loses_its_last_row():
    rng = random.Random(0)
    for _ in range(5000):
        width, most = rng.randint(1, 3), rng.choice([1, 2, 5])
        rows = [[str(rng.randint(0, most)) for _ in range(width)] for _ in range(rng.randint(3, 12))]
        assert not any(sums.fit(rows[:-1]) for sums in footer.possible_sums([["x"] * width, *rows])), rows


def test_row_numbers_as_r_writes_them(read):
    assert read('"a" "b"\n"1" 5 "x y"\n"2" 6 z\n"3" 7 z\n').rows[0] == (1, 5, "x y")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_compressions_and_encodings(read, suffix, module, encoding):
    content = module.compress("a,b\n1,caf\u00e9\n".encode(encoding))
    assert read(content, f"t.csv.{suffix}", encoding=encoding).rows == [(1, "caf\u00e9")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "a;b\r\n1;caf\u00e9\r\n"),
        ("t.jsonl", '{"a": 1, "b": "caf\u00e9"}\n'),
        ("t.txt", "@relation r\n@attribute a numeric\n@attribute b string\n@data\n1,caf\u00e9"),
    ],
)
def test_a_byte_order_mark_tells_the_encoding(read, monkeypatch, encoding, name, text):
    content = ("\ufeff" + text).encode(encoding)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    expected = Table({"a": "BIGINT", "b": "VARCHAR"}, [(1, "caf\u00e9")], "")
    assert read(content, name) == read(source="-") == read(source=name, encoding="cp1252") == expected
    assert read(gzip.compress(content), f"{name}.gz") == expected


def test_lines_and_characters_may_span_chunks(read, monkeypatch):
    monkeypatch.setattr("service.files.text._CHUNK_BYTES", 3)
    content = 'a,b\r\n1,"\U0001f600\r\n\u2028x"\r\n22,y\r3,z\n'
    assert read(content.encode("utf-16")).rows == [(1, "\U0001f600\r\n\u2028x"), (22, "y"), (3, "z")]


ARFF = """% a comment
@RELATION 'the name'
@attribute 'it\\'s x' NUMERIC % in metres
@attribute grade{1, 2,'a, b'}
@attribute size real
@attribute day date "dd.MM.yyyy"
@attribute gene {AA,Aa}
@data
"""


def test_arff_keeps_its_declared_types(read):
    rows = "+07, 2, 3, 01.02.2024, AA % fine\n?,'a, b',1e3,?,\"Aa\"\n{0 5, 3 '02.01.2024'}\n{ 1 ?,3 ? }\n"
    table = read(ARFF + rows, "t.arff")
    assert table.types == {"it's x": "BIGINT", "grade": "VARCHAR", "size": "DOUBLE", "day": "DATE", "gene": "VARCHAR"}
    assert table.rows == [
        (7, "2", 3, date(2024, 2, 1), "AA"),
        (None, "a, b", 1000, None, "Aa"),
        (5, "1", 0, date(2024, 1, 2), "AA"),
        (0, None, 0, None, "AA"),
    ]


def test_keel(read):
    header = "@relation r\n@attribute x real[0.0, 9.0]\n@attribute n integer [0,5]\n@attribute y {0, 1}\n"
    table = read(header + "@inputs x, n\n@outputs y\n@data\n1.200, 2, 0\n<null>, 3, 1\n", "t.dat")
    assert table.rows == [(1.2, 2, "0"), (None, 3, "1")]
    assert table.notices == "The file declares 'y' as its decision."


def test_arff_is_split_as_weka_splits_it(read):
    header = "@relation r%x\n@attribute a {no yes '5%'}%x\n@attribute n numeric%x\n@attribute b {x,y}\n@data%x\n"
    table = read(header + "yes,1,x%note, more\n'5%' 2,y\n{1 3}%x\n{0 yes 2 y}\n", "t.arff")
    assert table.rows == [("yes", 1, "x"), ("5%", 2, "y"), ("no", 3, "x"), ("yes", 0, "y")]


def test_a_quoted_question_mark_is_a_value(database, write):
    file = write(
        "t.arff", "@relation r", "@attribute a {'?', b}", "@attribute n numeric", "@data", "'?',1", "?,2", "{1 3}"
    )
    with database.transaction() as tx:
        [found] = (
            (g.text, tx.sql(f"SELECT a FROM {g.relation}")) for g in formats.readings(database, file, FileOptions())
        )
    assert found == (["a"], [("?",), (None,), ("?",)])


@pytest.mark.parametrize(
    ("pattern", "cell", "value"),
    [
        ("yyyy-MM-dd'T'HH:mm:ssX", "2024-03-01T10:00:00+02", "2024-03-01T08:00Z"),
        ("yyyy-MM-dd'T'HH:mm:ssXXX", "2024-03-01T10:00:00Z", "2024-03-01T10:00Z"),
        ("yyyy-MM-dd HH:mm Z", "2024-03-01 10:00 -0330", "2024-03-01T13:30Z"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Fri Mar 01 10:00:00 CET 2024", "2024-03-01T09:00Z"),
        ("M/d/yy h:mm a", "3/1/24 1:05 PM", "2024-03-01T13:05"),
        ("M/d/yy h 'o''clock' a", "3/1/2024 12 o'clock AM", "2024-03-01T00:00"),
        ("yyyy-MM-dd H:m:s.S", "2024-03-01 1:2:3.5", "2024-03-01T01:02:03.005"),
        ("yyyyMMddHHmmssSSS", "20240301010203450", "2024-03-01T01:02:03.450"),
        ("yyyy-MM-dd kk:mm", "2024-03-01 24:10", "2024-03-01T00:10"),
        ("yyyy-MM-dd K:mm a", "2024-03-01 0:10 PM", "2024-03-01T12:10"),
        ("EEEE, d MMMM y", "Friday, 1 March 2024", "2024-03-01"),
        ("yyyy-DDD", "2024-061", "2024-03-01"),
    ],
)
def test_arff_dates(read, pattern, cell, value):
    table = read(f'@relation r\n@attribute at date "{pattern}"\n@data\n"{cell}"\n', "t.arff")
    assert table.rows == [((datetime if "T" in value else date).fromisoformat(value),)]


DECLARED = {
    "ISF": "**ATTRIBUTES\n+ size: (continuous)\n+ rooms: [1, 2]\n+ price: [0, 1]\ndecision: price\n\n"
    "**PREFERENCES\nsize: gain\n\n**EXAMPLES\n50.5\t1\t0\n?\t2\t1\n**END\nnotes\n",
    "ISF with roles": "# flats\n**ATTRIBUTES\n+ id: (nominal), description\nsize : (continuous)\n- age: (integer)\n"
    "rooms: (numbercoded)\nprice: [0,1], decision\n**EXAMPLES\na, 50.5, 9, 1, 0\nb, ?, 9, 2, 1\n",
    "Rseslib": "\\beginheader\n\nsize\tconditional, numeric\nrooms\tconditional, nominal\nprice\tdecision, nominal\n\n"
    "\\endheader\n\n50.5 1 0\n? 2 1\n",
    "Rseslib cut short": '\\beginheader\n# flats\nmissing_value -\nid skip\nsize c, nu\nrooms no {"1", "2"}\n'
    "price d no\n\\endheader\na,50.5,1,0.\n# more\nb,-,2,1.\n",
    "RSES": 'TABLE "flats"\nATTRIBUTES 3\n "size" numeric 1\n rooms symbolic\n price symbolic\nOBJECTS 2\n'
    '50.5 "1" 0\nMISSING 2 1\n',
    "Orange": "size\trooms\tprice\nc\td\td\n\t\tclass\n50.5\t1\t0\n?\t2\t1\n",
    "Orange with roles": "id,size,age,rooms,w,price\nstring,continuous,c,1 2,c,discrete\n"
    "meta,unit=m,ignore,,weight,class\na,50.5,9,1,1,0\nb,~,9,2,1,1\n",
    "Orange in two rows": "size,age,rooms,price\nC,iC,D,cD\n50.5,9,1,0\n,9,2,1\n",
    "Orange in one row": "mS#id,size,i#age,D#rooms,cD#price\na,50.5,9,1,0\nb,,9,2,1\n",
}


@pytest.mark.parametrize("case", DECLARED)
def test_declared_types_and_roles(read, database, case):
    table = read(DECLARED[case], "t.dat")
    assert table.types == {"size": "DOUBLE", "rooms": "VARCHAR", "price": "VARCHAR"}
    assert table.rows == [(50.5, "1", "0"), (None, "2", "1")]
    assert "declares 'price' as its decision" in table.notices
    assert ("not to be mined" in table.notices) == (" " in case)


def test_a_column_that_a_file_ignores_can_be_kept(read):
    assert read(DECLARED["Orange in one row"], text="ID").rows[0] == ("a", 50.5, "1", "0")


@pytest.mark.parametrize(
    "content",
    [
        "cap,odor\nd,s\nc,m\nd,m\nc,s\n",
        "name,city\nAnn Lee,New York\n,\nBob Ray,San Jose\n",
        "type,role\nstring,class\nstring,meta\ntime,class\n",
        "C#years,C# level,m#\n1,2,3\n4,5,6\n7,8,9\n",
        "m#1,m#2,y\n1,2,3\n4,5,6\n7,8,9\n",
    ],
)
def test_data_is_not_taken_for_the_header_of_orange(read, content):
    names, *rows = (line.split(",") for line in content.splitlines() if line != ",")
    table = read(content)
    assert (list(table.types), [list(map(str, row)) for row in table.rows]) == (names, rows)


NAMES = ["^a.*$", "*", "a.b", "x[0]", "select", "rowid", "filename", "%s", "{0}", "it's", "a b", "\u0394", "\u03b4"]


@pytest.mark.parametrize("form", ["csv", "jsonl", "arff", "tab", "xlsx"])
def test_any_name_passes_through(read, form):
    row = tuple(range(len(NAMES)))
    frame, cells = pl.DataFrame([row], NAMES, orient="row"), ",".join(map(str, row))
    content = {
        "csv": frame.write_csv(),
        "jsonl": frame.write_ndjson(),
        "arff": "@relation r\n" + "".join(f'@attribute "{name}" numeric\n' for name in NAMES) + f"@data\n{cells}",
        "tab": ",".join(f"C#{name}" for name in NAMES) + f"\n{cells}",
    }
    table = read(content.get(form), workbook(S=[NAMES, row]) if form == "xlsx" else f"t.{form}")
    assert (list(table.types), table.rows) == (NAMES, [row])


@pytest.mark.parametrize("name", ["t.jsonl", "t.txt"])
def test_json_lines(read, name):
    first = '\ufeff{"x": 1.234, "code": "01", "day": "2024-01-02", "more": {"a": [1]}}\n\n'
    table = read(first + '{"x": 2}\n' * 30_000 + '{"rare": true, "x": null, "x_1": 1}\n', name)
    assert table.rows[0] == (1.234, "01", date(2024, 1, 2), '{"a":[1]}', None, None)
    assert (table.rows[-1], table.notices) == ((None, None, None, None, "true", 1), "")


def workbook(**sheets):
    with xlsxwriter.Workbook("t.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i + 1, 1, row)
    return "t.xlsx"


def test_workbooks(read):
    rows = [("01", 1.234, date(2024, 2, 1), 10**15), ("02", 2.0, date(2024, 3, 1), 3)]
    table = [["Sales"], [], ["code", "x", "day", "n"], *rows, ["Total", 3.234]]
    file = workbook(Cover=[["Read me"]], Data=table, Other=[["a", "b"], [1, "2,5"]])
    found = read(source=file)
    assert (list(found.types), found.rows) == (["code", "x", "day", "n"], rows)
    assert "Read the sheet 'Data', and not 'Cover', 'Other'" in found.notices
    assert read(source=file, decimal_mark="comma").rows == rows
    assert read(source=file, sheet="other").rows == read(source=file, sheet=3).rows == [(1, 2.5)]
    with pytest.raises(InputError, match=r"no sheet 'x'. Its sheets are 'Cover', 'Data', 'Other'"):
        read(source=file, sheet="x")


def test_a_workbook_shows_its_codes_with_leading_zeros(read):
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet("Cover")
        sheet = book.add_worksheet()
        sheet.write_row("C3", ["zip", "tax", "amount", "year"])
        columns = {"00000": [501, 123456], "000\\-00\\-0000": [1234567, 5], "0.00": [3, 4], "0000": [2024, 2025]}
        for i, (format, values) in enumerate(columns.items()):
            sheet.write_column(3, 2 + i, values, book.add_format({"num_format": format}))
    table = read(source="t.xlsx")
    assert table.rows == [("00501", "001-23-4567", 3, 2024), ("123456", "000-00-0005", 4, 2025)]
    assert "with leading zeros: 'zip', 'tax'." in table.notices


def test_an_old_workbook_shows_its_codes_too(read):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for row, cells in enumerate([("n", "zip"), (1, 501), (2, 10001)], 2):
        sheet.write(row, 1, cells[0])
        sheet.write(row, 2, cells[1], xlwt.easyxf(num_format_str="00000"))
    book.save("t.xls")
    assert read(source="t.xls").rows == [(1, "00501"), (2, "10001")]


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
def test_a_line_end_in_the_first_cell_of_an_irregular_file(read, end):
    assert read(f'a,b\n1,"x{end}y"\n2,z\nTotal,3\n').rows == [(1, f"x{end}y"), (2, "z")]


def test_an_empty_workbook(read):
    with pytest.raises(InputError, match=r"^t\.xlsx is empty: no cell holds a value"):
        read(source=workbook(A=[], B=[]))
    with pytest.raises(InputError, match=r"The sheet 'A' of t\.xlsx is empty"):
        read(source=workbook(A=[], B=[["x"], [1]]), sheet="a")
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet()
        book.add_worksheet("Data").hide()
    with pytest.raises(InputError, match="--sheet reads a hidden one: 'Data'"):
        read(source="t.xlsx")


def zipped(members, name="t.zip", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name, "w", method) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def test_a_zip_of_one_table(read):
    litter = dict.fromkeys(["data/", "__MACOSX/data/._t.csv", "data/.DS_Store", "Thumbs.db"], "")
    assert read(source=zipped({**litter, "data/t.csv": "a;b\n1;x\n"})) == read("a;b\n1;x\n")
    table = read(source=zipped({"README.txt": "Hello", "../../t.xlsx": Path(workbook(S=["ab", (1, 2)])).read_bytes()}))
    assert (table.rows, table.notices) == ([(1, 2)], "Read '../../t.xlsx' of t.zip, and not 'README.txt'.")
    pl.DataFrame({"a": [True]}).write_parquet("t.parquet")
    assert read(source=zipped({"t.parquet": Path("t.parquet").read_bytes()})).rows == [(True,)]
    zipped({"t.csv": "a,b\n1,x\n"}, "part1.zip")
    zipped({"t.csv": "a,b\n2.5,y\n"}, "part2.zip")
    assert read(source="part*.zip").rows == [(1, "x"), (2.5, "y")]


def test_a_zip_is_refused_with_its_cause(read):
    for members, cause in [
        ({"train.csv": "a", "test.csv": "a"}, "2 files: 'train.csv', 'test.csv'"),
        ({"notes.pdf": "a"}, "no table, only 'notes.pdf'"),
        ({"inner.zip": "a"}, "inside another"),
        ({"t.csv": b"0" * 60_000_000}, "far more than its size"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(source=zipped(members))
    with pytest.raises(InputError, match="another method"):
        read(source=zipped({"t.csv": "a"}, method=zipfile.ZIP_BZIP2))


def test_spss_labels_and_missing_codes(read):
    frame = pl.DataFrame(
        {
            "sex": [1.0, 2.0, 9.0, 1.0],
            "age": [30.0, 41.0, 90.0, -1.0],
            "job": [1.0, 2.0, 3.0, None],
            "code": list("12 4"),
        }
    )
    labels = {"sex": {1: "man", 2: "woman", 9: "refused"}, "age": {90: "90 or more"}, "job": {1: "a", 2: "a", 3: "b"}}
    missing = {"sex": [9], "age": [{"lo": -9, "hi": -1}]}
    pyreadstat.write_sav(frame, "t.zsav", compress=True, variable_value_labels=labels, missing_ranges=missing)
    table = read(source="t.zsav")
    assert table.rows == [
        ("man", 30, "a (1)", "1"),
        ("woman", 41, "a (2)", "2"),
        (None, 90, "b", None),
        ("man", None, None, "4"),
    ]
    assert re.search(r"their value labels: 'sex', 'job'\.\n.*only some values have labels: 'age'", table.notices)
    assert read(source="t.zsav", wanted={"sex": "number", "age": "text"}).rows[2][:2] == (None, "90 or more")


@pytest.mark.parametrize(
    ("suffix", "cells"),
    [
        ("sav", {"EDATE10": 13928630400, "MOYR8": 13928630400, "DATETIME20": 13928630461, "TIME8": 61, "N5": 501}),
        ("dta", {"%tdDD/NN/CCYY": 23436, "%tm": 770, "%tc": 2024870461000, "%tcHH:MM": 61000, "%05.0f": 501}),
        ("xpt", {"DATE9.": 23436, "MONYY7.": 23436, "DATETIME20.": 2024870461, "TIME8.": 61, "Z5.": 501}),
    ],
)
def test_formats_tell_dates_and_codes(read, suffix, cells):
    frame = pl.DataFrame({name: [float(value), None] for name, value in zip("abcde", cells.values(), strict=True)})
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    write(frame.with_columns(f=0.5), f"t.{suffix}", variable_format=dict(zip("abcde", cells, strict=True)))
    day = date(2024, 3, 1)
    assert read(source=f"t.{suffix}").rows == [
        (day, day, datetime(2024, 3, 1, 0, 1, 1), time(0, 1, 1), "00501", 0.5),
        (*[None] * 5, 0.5),
    ]


def test_a_short_float_of_stata_keeps_its_digits(read):
    pd.DataFrame({"x": pd.Series([0.3, 2], dtype="float32")}).to_stata("t.dta", write_index=False)
    assert read(source="t.dta").rows == [(0.3,), (2,)]


@pytest.mark.parametrize("type", ["sav", "por", "dta", "sas7bdat", "xpt"])
@pytest.mark.parametrize("rows", [6, 7])
def test_statistical_files_are_read_in_chunks(monkeypatch, type, rows):
    monkeypatch.setattr(stats_to_csv, "_CHUNK_CELLS", 6)
    frame = pl.DataFrame({"N": map(float, range(rows)), "W": ["a"] * rows})
    getattr(pyreadstat, f"write_{type.replace('xpt', 'xport')}")(frame, "t")
    assert stats_to_csv.convert("t", type, "copy", None, {}, MAX_COLUMNS) == {"N": "number", "W": "text"}
    assert Path("copy").read_text().split() == [f"{n},a" for n in range(rows)]


def test_statistical_files_name_their_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=re.escape("pip install 'roughmine[stats]'")):
        read(b"", "t.dta")


@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.csv.gz"])
def test_no_written_text_is_a_formula(database, name):
    computed = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =1", "\t=1", "-e1", "-1e1+A1", "-1\n=2"]
    harmless = ["-1", "-1.5e-3", "-1.234,5", " -2", "-$3", "-5%", "+", "-", "-inf", "a=b", "1-2", "\u00e9"]
    cells = ", ".join(map(literal, computed + harmless))
    with database.transaction() as tx:
        formats.write(tx, f"""SELECT unnest([{cells}]) AS "=x", -1 AS n, '=e'::ENUM('=e') AS e""", Path(name))
    with (gzip.open if name.endswith("gz") else open)(name, "rt", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file, delimiter="\t" if "tsv" in name else ",")
    expected = [f"'{cell}" for cell in computed] + harmless
    assert (header, rows) == (["'=x", "n", "e"], [[cell, "-1", "'=e"] for cell in expected])
    assert list(map(formulas.inert, computed + harmless)) == expected


def test_text_in_a_workbook_never_changes_its_true_numbers(read):
    file = workbook(
        Beside=[["typed", "true"], ["1,5", 1.125], ["2,5", 2.375]],
        Among=[["n", "v"], [1, 1.125], [2, 2.375], [3, "1,5"]],
        Unsettled=[["typed", "true"], ["1,200", 1.5]],
    )
    assert read(source=file).rows == [(1.5, 1.125), (2.5, 2.375)]
    for sheet in ("Among", "Unsettled"):
        with pytest.raises(InputError, match="--decimal-mark comma"):
            read(source=file, sheet=sheet)
    assert read(source=file, sheet="Among", decimal_mark="comma").rows == [(1, 1.125), (2, 2.375), (3, 1.5)]
    Path(workbook(S=[["typed", "true"], ["1,5", 1]])).rename("part1.xlsx")
    Path(workbook(S=[["typed", "true"], ["2,5", 2.375]])).rename("part2.xlsx")
    assert read(source="part*.xlsx").rows == [(1.5, 1), (2.5, 2.375)]


def test_an_opendocument_workbook(read):
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="1.125"/>'
    rows = "".join(f"<table:table-row>{row}</table:table-row>" for row in (text("a") + text("b"), text("01") + number))
    with zipfile.ZipFile("t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    assert read(source="t.ods").rows == [("01", 1.125)]


def test_text_named_as_a_workbook(read):
    with pytest.raises(InputError, match="--file-type csv"):
        read("a\tb\n1\tx\n", "t.xls")
    assert read(source="t.xls", file_type="csv").rows == [(1, "x")]


def test_a_small_workbook_that_unpacks_to_a_huge_one_is_refused(read):
    with zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 60_000_000)
    with pytest.raises(InputError, match="unpacks to more"):
        read(source="t.xlsx")
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", "b")
    with pytest.raises(InputError, match="unpacks to more"):
        read(source="t.xlsx")


BAD_FILES = {
    "short row": ("t.csv", b"a,b\n1,2\n3\n", "Line 3 of t.csv has fewer cells"),
    "short rows": ("t.csv", b"a,b,c\n1,2\n3,4\n", "Line 2 of t.csv has fewer cells"),
    "late long row": ("t.csv", b"a,b\n" + b"1,2\n" * 3000 + b"3,4,5\n", "Line 3002 of t.csv has more"),
    "open quote": ("t.csv", b'a,b\n1,"x\n2,y\n', "Line 2 of t.csv has a stray quote"),
    "empty": ("t.csv", b"", "is empty"),
    "only separators": ("t.csv", b",,\n,,\n", "no values"),
    "binary": ("t.csv", bytes(range(128)), "not UTF-8"),
    "latin-1": ("t.csv", b"a,b\n1,caf\xe9\n", "--encoding"),
    "late latin-1": ("t.csv", b"a,b\n" + (b"1," + b"x" * 1000 + b"\n") * 3000 + b"1,caf\xe9\n", "--encoding"),
    "utf-16": ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
    "cut utf-16": ("t.csv", "a,b\n1,2\n".encode("utf-16")[:-1], "--encoding"),
    "cut gzip": ("t.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 1000)[:-12], "gzip"),
    "late cut gzip": ("t.csv.gz", gzip.compress(b"a,b\n" + (b"1," + b"x" * 1000 + b"\n") * 9000)[:-2000], "gzip"),
    "giant line": ("t.csv", b"x" * (MAX_CELL_BYTES + 1), "Line 1 of t.csv is longer than the limit of 2 MB"),
    "giant cell": ("t.csv", b"a,b\n1,2\n3," + b"x" * 2 * MAX_CELL_BYTES, "Line 3 of t.csv is longer"),
    "giant quote": ("t.csv", b'a,b\n1,2\n3,"' + (b"x" * 999 + b"\n") * 2100 + b'"\n', "line 3 of t.csv is longer"),
    "giant JSON value": ("t.jsonl", b'{"a": "' + b"x" * (MAX_CELL_BYTES + 1) + b'"}', "column 'a' is longer"),
    "too wide": ("t.csv", b"a," * MAX_COLUMNS + b"a\n", "the limit is 30,000"),
    "not parquet": ("t.parquet", b"a,b\n1,2\n", "Parquet"),
    "not a workbook": ("t.xlsx", b"PK", "not a whole workbook"),
    "archive": ("t.7z", b"7z", "Unpack"),
    "not a zip": ("t.zip", b"PK", "not a whole zip"),
    "not SPSS": ("t.sav", b"a,b\n1,2\n", "not a whole SPSS file"),
    "not SAS": ("t.sas7bdat", bytes(2000), "not a whole SAS file"),
    "cut SAS transport": ("t.xpt", bytes(81), "not a whole SAS transport file"),
    "no bytes of a workbook": ("t.xlsx", b"", "t.xlsx is empty"),
    "ISF attribute": ("t.isf", b"**ATTRIBUTES\nsize\n**EXAMPLES\n1\n", "Line 2 of t.isf is not of the form"),
    "ISF row": ("t.isf", b"**ATTRIBUTES\na: [1]\nb: [1]\n**EXAMPLES\n1\n", "Line 5 of t.isf has 1 values for 2"),
    "Orange word": ("t.tab", b"a\tb\nc\td\n\tclass\nx\ty\n", "Line 4 of t.tab has 'x' for 'a'"),
    "bad JSON": ("t.jsonl", b'{"a": 1}\n{"a": x}\n{"a": 1}\n', "Row 2 of t.jsonl"),
    "JSON keys in two cases": ("t.jsonl", b'{"a": 1}\n{"A": 2}\n', "two letter cases"),
    "not ARFF": ("t.arff", b"a,b\n1,2\n", "Line 1 of t.arff"),
    "ARFF word": ("t.arff", ARFF.encode() + b"x,1,1,?,AA", "Line 9 of t.arff has 'x' for"),
    "ARFF short row": ("t.arff", ARFF.encode() + b"1,1", "2 values for 5"),
    "ARFF weight": ("t.arff", ARFF.encode() + b"1,1,1,?,AA,{2}", "weight"),
    "ARFF position": ("t.arff", ARFF.encode() + b"{5 1}", "positions below 5"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(read, case):
    name, content, cause = BAD_FILES[case]
    with pytest.raises(InputError, match=re.escape(cause)):
        read(content, name)


def test_a_giant_value_in_parquet_is_refused(read):
    pl.DataFrame({"a": ["x" * 3 * MAX_CELL_BYTES]}).write_parquet("t.parquet")
    with pytest.raises(InputError, match=r"column 'a' of t\.parquet is longer"):
        read(source="t.parquet")


@pytest.mark.parametrize(
    "options", [{"encoding": "x"}, {"encoding": "zip"}, {"separator": "ab"}, {"skip_rows": -1}, {"date_order": "d"}]
)
def test_a_bad_option_is_refused(options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        FileOptions(**options)


def test_a_glob_types_its_columns_over_all_files(read, write):
    write("in/sales_1.csv", "a,b", "1,1.50")
    write("in/sales_2.csv", "Title", "B;a", "x;2,5")
    table = read(source="in/sales_*.csv")
    assert table.rows == [(1.0, "1.50"), (2.5, "x")]
    assert "sales_2.csv: Left out 1 row above" in table.notices
    with sources.as_file("in/sales_*.csv", FileOptions()) as before:
        assert before.name == "sales.parquet"
    write("in/sales_3.csv", "a,b", "1,2")
    with sources.as_file("in/sales_*.csv", FileOptions()) as after:
        assert (after.origin, after.version != before.version) == (before.origin, True)
    write("in/sales_4.csv", "a,c", "1,2")
    with pytest.raises(InputError, match=r"sales_4\.csv has 'b', 'c'"):
        read(source="in/sales_*.csv")


def test_a_database_url(read, monkeypatch):
    monkeypatch.setattr("service.files.other_databases._BATCH_CELLS", 4)
    with closing(sqlite3.connect("s.sqlite")) as other, other:
        other.execute("CREATE TABLE loans (n INTEGER, code TEXT, day DATE, x)")
        other.execute("INSERT INTO loans VALUES (NULL, '01', '2024-01-02', 1), (2, '2', NULL, 2.5)")
        other.execute("CREATE VIEW few AS SELECT n FROM loans WHERE n > 1")
    url = "sqlite:///s.sqlite"
    assert read(source=url, source_table="LOANS").rows == [(None, "01", date(2024, 1, 2), 1), (2, "2", None, 2.5)]
    assert read(source=url, source_table="few").rows == [(2,)]
    for source, table, cause in [
        (url, None, "--source-table: few, loans"),
        (url, "loan", "The nearest is 'loans'"),
        ("sqlite:///absent.sqlite", None, "no file"),
        ("nosuch://user:secret@host/db", None, "not a kind of database"),
    ]:
        with pytest.raises(InputError, match=cause) as refusal:
            read(source=source, source_table=table)
        assert "secret" not in str(refusal.value)
    assert not Path("absent.sqlite").exists()


@pytest.mark.parametrize("option", ["sheet", "source_table"])
def test_an_option_of_another_format_is_refused(read, option):
    with pytest.raises(InputError, match=r"t\.csv is none"):
        read("a,b\n1,2\n", **{option: "x"})


def test_a_frame_keeps_its_types(read):
    frame = pl.DataFrame({"at": [time(9, 30)], "flag": [True], "code": ["1"]})
    assert read(source=frame) == Table({"at": "TIME", "flag": "BOOLEAN", "code": "VARCHAR"}, frame.rows(), "")


def test_another_duckdb_file(read, plain):
    plain("CREATE TABLE a AS SELECT 1.50 AS x; CREATE SCHEMA s; CREATE VIEW s.v AS SELECT x + 1 FROM a", "o.duckdb")
    content = Path("o.duckdb").read_bytes()
    assert read(source="o.duckdb", source_table="a").types == {"x": "DECIMAL(3,2)"}
    assert read(source="o.duckdb", source_table="s.v").rows == [(2.5,)]
    assert Path("o.duckdb").read_bytes() == content


def test_what_is_not_a_stored_table(write):
    write("a1.csv", "a")
    assert all(map(sources.is_external, ["a1.csv", "a*.csv", "-", "sqlite:///x", Path("absent"), pl.DataFrame()]))
    assert not any(map(sources.is_external, ["a1", "b*", "x" * 5000]))


@pytest.mark.parametrize(("source", "cause"), [(".", "is a folder"), ("b*.csv", "no file"), (object(), "not a table")])
def test_a_bad_source_is_refused(read, source, cause):
    with pytest.raises(InputError, match=cause):
        read(source=source)


def test_blank_text_among_typed_numbers_is_missing(read):
    pl.DataFrame({"n": ["1", " ", "3"], "code": ["1", None, "3"]}).write_parquet("t.parquet")
    assert read(source="t.parquet").rows == [(1, "1"), (None, None), (3, "3")]


def test_reading_leaves_the_transaction_of_its_caller_alone(database, write):
    file = write("t.csv", "a,b", *["1,2"] * 30_000, "a,b", "x,2")
    with database.transaction() as tx:
        tx.sql("CREATE TEMP TABLE earlier AS SELECT 1")
        found = [(source.types["a"], source.is_guess) for source in formats.read(database, file, ReadOptions())]
        assert tx.sql("FROM earlier") == [(1,)]
    assert (found[0], found[-1]) == (("BIGINT", True), ("VARCHAR", False))
