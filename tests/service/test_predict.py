from pathlib import Path

import polars as pl
import pytest

from miner import RuleSet
from service.files.columns import SAMPLE_ROWS

pytestmark = pytest.mark.usefixtures("one_fold")


@pytest.fixture(autouse=True)
def run(folder, cli, write):
    """The class is `hit` where code is 07 and x is below 20."""
    rows = (f"{x},{code},{'hit' if code == '07' and x < 20 else 'miss'}" for x in range(60) for code in CODES)
    return cli.json("mine", write("train.csv", "x,code,class", *rows), "--target", "class", "--cuts", "x=20")


CODES = ("07", "7", "A")


def read(name):
    return pl.read_csv(name, infer_schema=False)


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
def test_rows_come_out_in_order(cli, plain, name):
    rows = 300_000
    codes = "['07', '7'][1 + i % 2]"
    plain(f"COPY (SELECT i, {codes} AS code, i % 50 AS x FROM range({rows}) r(i)) TO 'new.csv'", ":memory:")
    assert cli.json("predict", "new.csv", "--out", name)["rows"] == rows
    found = pl.read_parquet(name) if name.endswith("parquet") else pl.read_csv(name)
    assert found.columns == ["i", "code", "x", "prediction", "rule_id", "probability"]
    assert found["i"].to_list() == list(range(rows))
    assert found["prediction"].to_list() == ["miss" if i % 2 or i % 50 >= 20 else "hit" for i in range(rows)]


def test_edges_and_missing_values(cli, write, run):
    write("new.csv", "code,x", "07,-1e9", "07,19.999", "07,20", "07,1e9", "07,", "07,NaN", ",5", "new,5")
    cli("predict", "new.csv", "--out", "out.csv")
    [rule] = [rule for rule in run["rules"] if rule["decides"]]
    expected = [("hit", str(rule["rule_id"]))] * 2 + [("miss", None)] * 6
    assert read("out.csv").select("prediction", "rule_id").rows() == expected


@pytest.mark.parametrize(
    ("lines", "predictions"),
    [
        (("x,code", "5,07", "5,7"), ["hit", "miss"]),
        (("x,code", "5,7", "6,7"), ["miss", "miss"]),
        (("x,code", ",07", ",07"), ["miss", "miss"]),
        (("x,code", "5,", "6,"), ["miss", "miss"]),
        (("X,Code", "+5,07", "NA,07"), ["hit", "miss"]),
        (("x,code",), []),
        (("x,code", *["25,07"] * SAMPLE_ROWS, "19.6,07"), ["miss"] * SAMPLE_ROWS + ["hit"]),
    ],
    ids=["zeros", "only digits", "no numbers", "no text", "other spellings", "no rows", "late decimal"],
)
def test_a_file_is_read_by_the_types_of_the_run(cli, plain, write, lines, predictions):
    cli("predict", write("new.csv", *lines), "--into", "scored")
    assert [label for (label,) in plain("SELECT prediction FROM scored")] == predictions


def test_text_to_text_keeps_every_cell_s_spelling(cli, write):
    cli("predict", write("new.csv", "x,code,price", "5.50,07,1.10", "?,7,NA"), "--out", "out.csv")
    assert read("out.csv").drop("prediction", "rule_id", "probability").equals(read("new.csv"))


def test_a_table_of_other_types(cli, plain):
    plain("CREATE TABLE new AS FROM (VALUES ('5', '07'::ENUM('07')), (NULL, '07')) v(x, code)")
    cli("predict", "new", "--into", "scored")
    assert plain("SELECT x, prediction FROM scored") == [("5", "hit"), (None, "miss")]


def test_an_earlier_prediction_is_kept_under_another_name(cli):
    cli("predict", "train", "--out", "once.csv")
    assert "'input_prediction'" in cli("predict", "once.csv", "--out", "twice.csv").stderr
    added = ["prediction", "rule_id", "probability"]
    assert read("twice.csv").columns[3:] == [*(f"input_{name}" for name in added), *added]


def test_missing_columns_are_named(cli, write):
    message = cli.error("predict", write("new.csv", "y,z", "1,2"), "--out", "out.csv")
    assert "'x'" in message
    assert "'code'" in message


def test_a_failure_leaves_no_half_written_output(cli, write, folder):
    write("new.csv", "x,code", *["5,07"] * 200_000, "five,07")
    write("out.csv", "earlier")
    before = set(folder.iterdir())
    assert "column 'x' as a number, but it holds 'five'" in cli.error("predict", "new.csv", "--out", "out.csv")
    assert Path("out.csv").read_text() == "earlier\n"
    assert set(folder.iterdir()) == before


def test_nothing_is_overwritten_unasked(cli, plain):
    content = Path("train.csv").read_bytes()
    Path("link.csv").symlink_to("train.csv")
    assert "overwrite the input" in cli.error("predict", "train.csv", "--out", "link.csv")
    assert "overwrite the database" in cli.error("predict", "train", "--out", "roughmine.duckdb")
    assert "--replace" in cli.error("predict", "train.csv", "--into", "TRAIN")
    assert Path("train.csv").read_bytes() == content
    assert len(plain("DESCRIBE train")) == 3
    cli("predict", "train", "--into", "train", "--replace")
    assert plain("SELECT count(*) FROM train WHERE prediction = class") == [(180,)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "either --out FILE or --into TABLE"),
        (("--out", "out.csv", "--into", "t"), "either --out FILE or --into TABLE"),
        (("--out", "out.xlsx"), ".parquet"),
        (("--out", "nowhere/out.csv"), "folder that exists"),
    ],
)
def test_a_bad_destination(cli, arguments, cause):
    assert cause in cli.error("predict", "train", *arguments)


def test_a_vote_exports_what_it_predicts(cli, check_run):
    cli("demo")
    run = cli.json("mine", "synthetic_loans", "--target", "outcome", "--preset", "accurate")
    assert run["predictor"] == "vote"
    assert "weight" in cli("rules").stdout
    check_run(run["run_id"])


@pytest.mark.parametrize(
    ("spellings", "typed"), [(["True", "False"], [True, False]), (["01", "02"], [1, 2]), (["1", "2", "X"], [1.0, 2.0])]
)
def test_a_typed_input_matches_the_text_that_the_run_knew(cli, spellings, typed):
    rows = [f"{value},{'b' if value == spellings[1] else 'a'}\n" for value in spellings * 40]
    Path("known.csv").write_text("flag,y\n" + "".join(rows))
    cli.json("mine", "known.csv", "--target", "y")
    pl.DataFrame({"flag": typed}).write_parquet("new.parquet")
    cli.json("predict", "new.parquet", "--run", "known.y", "--out", "out.parquet")
    assert pl.read_parquet("out.parquet")["prediction"].to_list() == ["a", "b"]


def test_a_file_as_people_save_it_is_predicted_as_a_clean_one(cli, plain, write):
    rows = (f"{x / 2},{c},{'hit' if c == 'red' and x < 20 else 'miss'}" for x in range(60) for c in ("red", "b", "B"))
    cli("mine", write("shades.csv", "x,colour,class", *rows), "--target", "class")
    lines = ("New cases", "Colour;day;X", " RED;01/02/2024;2,5", ";;", "red;01/03/2024;1.002,5", "Red;;n.d.")
    arguments = ("predict", write("new.csv", *lines), "--run", "shades.class", "--into", "scored")
    assert "'n.d.'" in cli.error(*arguments)
    assert "above the table" in cli(*arguments, "--missing", "n.d.").stderr
    assert plain("SELECT prediction FROM scored") == [("hit",), ("miss",), ("miss",), ("miss",)]


def test_spellings_that_the_run_told_apart_stay_apart(cli, plain, write):
    rows = (f"{gene},{'ill' if gene == 'aa' else 'well'}" for gene in ("AA", "Aa", "aa") * 30)
    cli("mine", write("genes.csv", "gene,class", *rows), "--target", "class", "--text", "gene")
    cli("predict", "genes.csv", "--run", "genes.class", "--into", "scored")
    assert plain("SELECT count(*) FROM scored WHERE prediction = class") == [(90,)]


def test_later_files_have_the_missing_code_of_the_first(cli, plain, write):
    write("coded.csv", "x,class", *(f"{x},{'low' if 0 < x < 20 else 'other'}" for x in (*range(1, 60), *[-999] * 9)))
    cli("mine", "coded.csv", "--target", "class", "--missing", "-999", "--name", "coded")
    write("new.csv", "x,class", "-999,other", "5,low")
    assert "'-999'" in cli("predict", "new.csv", "--run", "coded", "--out", "out.csv").stderr
    assert read("out.csv")["prediction"].to_list() == ["other", "low"]
    assert cli.json("explain", "new.csv", "--run", "coded", "--row", 1)["prediction"] == "other"
    cli("load", "new.csv", "--table", "coded", "--append")
    assert plain("SELECT min(x), count(*) - count(x) FROM coded") == [(1, 10)]


def test_an_exported_model_reads_the_file_as_polars_does(cli, write):
    file = write("flags.csv", "flag,class", *(f"{i % 3 == 0},{'ab'[i % 3 == 0]}" for i in range(90)))
    cli("mine", file, "--target", "class")
    model, frame = (
        RuleSet.from_json(cli("export", "--run", "flags.class", "--format", "json").stdout),
        pl.read_csv(file),
    )
    assert model.predict(frame)["prediction"].to_list() == frame["class"].to_list()


def test_a_first_row_that_may_be_data_is_told_of(cli, write):
    assert "--no-header" in cli("load", write("words.csv", "ant,red", "bee,blue", "cat,green", "dog,grey")).stderr
