import json
import os
import random
import re
from dataclasses import dataclass
from inspect import signature
from pathlib import Path

import polars as pl
import pytest

import miner
import service
from miner.options import MineOptions, option
from service.cli import screen
from service.cli.parameters import parameters

TARGET = ("--target", "class")


def texts(run):
    return [rule["text"] for rule in run["rules"]]


def strengths(run):
    return {rule["decision"]: rule["strength"] for rule in run["rules"]}


def test_the_demo_finds_its_planted_rules(cli, plain, check_run):
    shown = cli("demo")
    assert "applicant_id" in shown.stderr
    assert max(map(len, shown.stdout.splitlines())) <= 80
    for part in ("IF credit_score <", "OTHERWISE outcome = repaid", "lost without it", "unseen rows", "majority class"):
        assert part in " ".join(shown.stdout.split())
    used = plain("SELECT DISTINCT attribute FROM mining.conditions ORDER BY 1")
    assert [name for (name,) in used] == ["credit_score", "debt_ratio", "employment", "housing", "income"]
    [(accuracy, baseline)] = plain("SELECT estimated_accuracy, baseline FROM mining.runs")
    assert baseline < 0.8 < 0.94 < accuracy < 0.975
    check_run(1)
    assert cli.json("demo")["run_id"] == 2


def test_the_demo_overwrites_no_file(cli, write):
    path = write("synthetic_loans.csv", "mine")
    assert "not the demo's table" in cli.error("demo")
    assert path.read_text() == "mine\n"


def test_a_step_is_one_condition_and_its_rows_are_one_query_away(cli, steps):
    run = cli.json("mine", steps(), *TARGET)
    assert (run["run_id"], run["name"], run["reducts"], run["gamma"]) == (1, "steps.class", [["x"]], 1)
    assert run["rules"] == cli.json("rules") == cli.json("sql", "SELECT * EXCLUDE (name) FROM mining.latest_rules")
    assert strengths(run) == {"no": 30, "yes": 60}
    [rule] = [rule for rule in run["rules"] if rule["decision"] == "yes"]
    assert rule["length"] == 1
    covered = cli.json("sql", f"SELECT x FROM steps WHERE {rule['predicate']}")
    assert [row["x"] for row in covered] == list(range(31, 91))


def test_every_interface_gives_the_same_rules(cli):
    shown = texts(cli.json("demo"))
    client = service.connect("other.duckdb")
    assert texts(client.mine(Path("synthetic_loans.csv"), target="outcome")) == shown
    assert texts(client.mine("synthetic_loans", target="outcome")) == shown
    assert miner.mine(pl.read_csv("synthetic_loans.csv"), target="outcome").rules["text"].to_list() == shown


def test_noise_gives_no_rules_and_says_why(cli, write, check_run):
    rng = random.Random(1)
    write("noise.csv", "x,y,class", *(f"{rng.random()},{rng.random()},{rng.choice('aab')}" for _ in range(600)))
    mined = cli("mine", "noise.csv", *TARGET)
    [run] = cli.json("sql", "FROM mining.runs")
    assert "no rules" in mined.stdout
    assert "every row is predicted class = a" in mined.stdout
    assert run["notices"][-1] in mined.stderr
    assert run["notices"][-1] in " ".join(cli("rules").stdout.split())
    assert cli.json("rules") == []
    check_run(1)


def test_only_the_screen_is_cut_short(cli, write, check_run):
    classes = screen.MAX_RULES + 10
    write("many.csv", "code,class", *(f"c{i},k{i}" for i in range(classes) for _ in range(20)))
    shown = cli("mine", "many.csv", *TARGET).stdout
    rules = cli.json("rules")
    deciding = sum(rule["decides"] for rule in rules)
    assert len(rules) == classes
    assert f"and {deciding - screen.MAX_RULES} more" in shown
    assert cli("export").stdout.count("WHEN") == deciding
    assert cli("export", "--format", "text").stdout.count("IF ") == classes
    assert pl.read_csv(cli("export", "--format", "csv").stdout.encode())["text"].to_list() == texts({"rules": rules})
    assert len(miner.RuleSet.from_json(cli("export", "--format", "json").stdout).rules) == classes
    check_run(1)


@pytest.mark.parametrize(
    "labels",
    [
        ("no", "yes"),
        ("f", "t"),
        ("False", "True"),
        ("01", "1"),
        ("-1", "+1"),
        ("1.0", "1.50"),
        ("0.0", "1.0"),
    ],
)
@pytest.mark.usefixtures("one_fold")
def test_labels_keep_their_spelling(cli, steps, check_run, labels):
    assert strengths(cli.json("mine", steps(labels=labels), *TARGET)) == {labels[0]: 30, labels[1]: 60}
    cli("predict", "steps.csv", "--out", "out.csv")
    predicted = pl.read_csv("out.csv", infer_schema=False)
    assert predicted["prediction"].to_list() == predicted["class"].to_list()
    check_run(1)


def test_a_continuous_target_is_binned_for_a_method_that_needs_classes(cli, write):
    write("prices.csv", "x,price", *(f"{x},{x * 1.5:.2f}" for x in range(200)))
    assert "--target-bins" in cli.error("mine", "prices.csv", "--target", "price", "--preset", "short")
    binned = cli.json("mine", "prices.csv", "--target", "price", "--target-bins", 2)
    assert list(strengths(binned).values()) == [100, 100]


def test_rows_without_a_decision_are_left_out(cli, write, check_run):
    write("t.csv", "x,class", *(f"{x},{'ab'[x > 30] if x % 10 else ''}" for x in range(1, 91)))
    assert cli.json("mine", "t.csv", *TARGET)["n_rows"] == 81
    check_run(1)


def test_options_reach_the_miner_and_the_store(cli, plain):
    cli("demo")
    options = "--cuts age=18,65 --cuts income=40000 --ignore housing --ignore savings --no-negation --beta 0.1"
    run = cli.json("mine", "synthetic_loans", "--target", "outcome", *options.split(), "--max-length", 2)
    assert all(rule["accuracy"] >= 0.9 and rule["length"] <= 2 for rule in run["rules"])
    cuts = "SELECT list(cut ORDER BY cut) FROM mining.cuts WHERE run_id = 2 AND attribute = 'age'"
    assert plain(cuts) == [([18, 65],)]
    conditions = plain("SELECT attribute, operator FROM mining.conditions WHERE run_id = 2")
    assert not {word for condition in conditions for word in condition} & {"housing", "!=", "not in"}
    stored = json.loads(plain("SELECT options FROM mining.runs WHERE run_id = 2")[0][0])
    assert (stored["ignore"], stored["negation"]) == (["housing", "savings"], False)


def test_a_new_field_becomes_an_option():
    @dataclass(frozen=True, kw_only=True)
    class Options(MineOptions):
        tilt: float = option("How far to tilt.", 0.5)

    added = list(parameters(Options))[-1]
    assert (added.name, added.default, added.help) == ("tilt", 0.5, "How far to tilt.")
    assert [p.name for p in parameters(MineOptions)] == list(signature(MineOptions).parameters)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--target", "clas"), "nearest is 'class'"),
        ((*TARGET, "--ignore", "xx"), "nearest is 'x'"),
        ((*TARGET, "--beta", "0.5"), "--beta"),
        ((*TARGET, "--cuts", "x"), "age=18,65"),
        ((*TARGET, "--name", "7"), "--name"),
    ],
)
@pytest.mark.usefixtures("one_fold")
def test_a_mistake_does_no_harm(cli, plain, steps, arguments, cause):
    cli("mine", steps(at=30), *TARGET)
    assert cause in cli.error("mine", steps(at=60), *arguments)
    assert plain("SELECT count(*) FROM steps WHERE class = 'no'") == [(30,)]
    assert plain("SELECT count(*) FROM mining.runs") == [(1,)]


def test_a_misspelt_source_names_the_nearest_table(cli, steps):
    cli("load", steps())
    assert "nearest table is 'steps'" in cli.error("mine", "stepz", *TARGET)


def test_repeating_works_and_a_changed_file_gives_fresh_rules(cli, plain, steps):
    first = cli.json("mine", steps(at=30), *TARGET)
    assert texts(cli.json("mine", "steps.csv", *TARGET)) == texts(first)
    # The same size and modification time, yet other rows.
    before = Path("steps.csv").stat()
    steps(at=30, labels=("on", "yes"))
    os.utime("steps.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert strengths(cli.json("mine", "steps.csv", *TARGET)) == {"on": 30, "yes": 60}
    assert plain("SHOW TABLES") == [("steps",)]
    assert plain("SELECT DISTINCT run_id FROM mining.latest_rules") == [(3,)]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE steps SET class = 'mine' WHERE x = 1",
        "INSERT INTO steps VALUES (91, 'yes')",
        "ALTER TABLE steps ADD note VARCHAR",
        "CREATE OR REPLACE TABLE steps AS SELECT 'my own' AS note",
    ],
)
@pytest.mark.usefixtures("one_fold")
def test_a_table_that_the_user_changed_is_never_overwritten(cli, plain, steps, change):
    cli("mine", steps(at=30), *TARGET)
    plain(change)
    rows = plain("FROM steps")
    for at in (60, 45):
        run = cli.json("mine", steps(at=at), *TARGET)
        assert (run["table_name"], strengths(run)["no"]) == ("steps_2", at)
    assert plain("FROM steps") == rows


def test_files_with_one_stem_get_a_table_each(cli, plain, steps):
    plain("CREATE VIEW Steps AS SELECT 'my own' AS note")
    north, south = steps("north/steps.csv", at=30), steps("south/steps.csv", at=60)
    runs = [cli.json("mine", file, *TARGET) for file in (north, south, north)]
    found = [(run["table_name"], strengths(run)["no"]) for run in runs]
    assert found == [("steps_2", 30), ("steps_3", 60), ("steps_2", 30)]
    assert plain("FROM Steps") == [("my own",)]


def test_commands_say_when_the_table_has_changed(cli, plain, steps):
    cli("mine", steps(), *TARGET)
    plain("CREATE OR REPLACE TABLE steps AS FROM steps ORDER BY x DESC")
    assert cli("rules").stderr == ""
    plain("UPDATE steps SET class = if(x = 1, 'yes', 'no') WHERE x IN (1, 90)")
    for command in (["rules"], ["export"], ["predict", "steps.csv", "--out", "out.csv"]):
        assert "has changed since run 1" in cli(*command).stderr
    plain("DROP TABLE steps")
    assert "is gone" in cli("rules").stderr


@pytest.mark.usefixtures("one_fold")
def test_runs_go_by_id_or_name(cli, plain, steps):
    cli("mine", steps(), *TARGET, "--name", "nightly")
    cli("mine", "steps", *TARGET, "--name", "nightly")
    cli("mine", "STEPS", *TARGET)
    found = [cli.json("rules", *run)[0]["run_id"] for run in ((), ("--run", 1), ("--run", "nightly"))]
    assert found == [3, 1, 2]
    assert plain("SELECT DISTINCT run_id FROM mining.latest_rules ORDER BY 1") == [(2,), (3,)]
    assert "'nightly', 'steps.class'" in cli.error("export")
    assert "--run" in cli.error("predict", "steps", "--out", "out.csv")
    assert "nearest is 'nightly'" in cli.error("rules", "--run", "nigthly")
    assert "no run 9" in cli.error("rules", "--run", 9)


COMPARABLE = {
    "DECIMAL": "(i / 100)::DECIMAL(9, 2)",
    "HUGEINT": "i::HUGEINT * 1000",
    "UBIGINT": "i::UBIGINT",
    "FLOAT": "(i / 10)::FLOAT",
    "DOUBLE with NaN": "if(i < 40, 'nan'::DOUBLE, i)",
    "BOOLEAN": "i < 40",
    "ENUM": "if(i < 40, 'low', 'high')::ENUM('low', 'high')",
    "UUID": "md5((i < 40)::TEXT)::UUID",
    "DATE": "DATE '2024-01-01' + i::INT",
    "DATE with infinity": "if(i < 40, DATE 'infinity', DATE '2024-01-01' + i::INT)",
    "TIMESTAMPTZ with infinity": "if(i < 40, TIMESTAMPTZ '-infinity', to_timestamp(i))",
    "TIME": "TIME '08:00' + INTERVAL (i) MINUTE",
    "TIME_NS": "(TIME '08:00' + INTERVAL (i) MINUTE)::TIME_NS",
    "TIMESTAMP_S": "(TIMESTAMP '2024-01-01' + INTERVAL (i) HOUR)::TIMESTAMP_S",
    "TIMESTAMP_NS": "make_timestamp_ns(1700000000000000007 + i * 1000000000)",
    "TIMESTAMPTZ": "TIMESTAMPTZ '2024-01-01 00:00:00+05' + INTERVAL (i) HOUR",
    "collation": "if(i < 40, ['low', 'LOW', 'Low'][1 + i % 3], 'high') COLLATE NOCASE",
}


@pytest.mark.parametrize("type", COMPARABLE)
@pytest.mark.usefixtures("one_fold")
def test_a_user_s_own_types_mine(cli, plain, check_run, type):
    plain(f"CREATE VIEW t AS SELECT {COMPARABLE[type]} AS v, if(i < 40, 'a', 'b') AS class FROM range(120) r(i)")
    assert strengths(cli.json("mine", "t", *TARGET)) == {"a": 40, "b": 80}
    check_run(1)


@pytest.mark.parametrize("type", ["BOOLEAN", "ENUM", "UUID", "collation"])
@pytest.mark.usefixtures("one_fold")
def test_a_user_s_own_types_are_targets(cli, plain, check_run, type):
    plain(f"CREATE TABLE t AS SELECT i AS x, {COMPARABLE[type]} AS class FROM range(120) r(i)")
    assert sorted(strengths(cli.json("mine", "t", *TARGET)).values()) == [40, 80]
    check_run(1)


def test_other_types_are_set_aside(cli, plain, check_run):
    others = "i::BIT AS span, [i] AS list, {'a': i} AS struct, i::TEXT::BLOB AS blob, MAP {i: 1} AS map"
    plain(f"CREATE TABLE t AS SELECT i AS x, {others}, i < 40 AS class FROM range(120) r(i)")
    assert "span" in cli("mine", "t", *TARGET).stderr
    set_aside = plain("SELECT attribute FROM mining.attributes WHERE role = 'unsupported type' ORDER BY 1")
    assert set_aside == [("blob",), ("list",), ("map",), ("span",), ("struct",)]
    check_run(1)


def test_users_text_stays_text(cli, write, check_run):
    labels = ("[red]it's[/]", "\x1b[31m:x ?")
    header = '"a ""b""; DROP TABLE t --",class'
    write("t.csv", header, *(f"{['[b]', 'o' + chr(39) + 'k'][i % 2]},{labels[i % 2]}" for i in range(60)))
    shown = cli("mine", "t.csv", *TARGET).stdout
    assert "[red]it's[/]" in shown
    assert "\x1b" not in shown
    assert {rule["decision"] for rule in cli.json("rules")} == set(labels)
    check_run(1)


def test_evaluate_and_reducts_store_analyses_and_no_run(cli, steps, plain):
    scores = cli.json("evaluate", steps(), *TARGET, "--folds", 3)
    assert scores["accuracy"] > 0.95
    assert (scores["baseline"], len(scores["fold_accuracies"])) == (pytest.approx(2 / 3), 3)
    assert "66.7%" in cli("evaluate", "steps.csv", *TARGET).stdout
    reducts = cli.json("reducts", "steps.csv", *TARGET)
    assert (reducts["reducts"], reducts["core"], reducts["gamma"]) == ([["x"]], ["x"], 1)
    shown = cli("reducts", "steps.csv", *TARGET).stdout
    assert re.search(r"x +1\.000", shown)
    assert reducts["searches"][0]["stopped"] in " ".join(shown.split())
    assert plain("SELECT kind FROM mining.analyses ORDER BY analysis_id") == [("evaluate",)] * 2 + [("reducts",)] * 2
    assert plain("FROM mining.runs") == []


def test_progress_moves_and_can_cancel(plain, steps):
    shares = []
    service.connect(progress=lambda stage, share: shares.append(share)).mine(steps(), target="class")
    assert len(set(shares)) > 3
    assert shares == sorted(shares)

    def cancel(stage, share):
        if share > 0.3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        service.connect(progress=cancel).mine("steps", target="class")
    assert plain("SELECT count(*) FROM mining.runs") == [(1,)]


@pytest.mark.usefixtures("one_fold")
def test_mining_never_replaces_what_was_loaded_or_another_frame(steps, plain):
    client = service.connect()
    client.load(steps(at=30), table="kept")
    assert client.mine("steps.csv", target="class")["table_name"] == "kept"
    assert client.mine(steps(at=60), target="class")["table_name"] == "steps"
    assert plain("SELECT count(*) FROM kept WHERE class = 'no'") == [(30,)]
    frames = [pl.DataFrame({"x": range(90), "y": [i > at for i in range(90)]}) for at in (10, 20, 30)]
    client.load(frames[0], table="customers")
    names = [client.mine(frame, target="y")["table_name"] for frame in (*frames, frames[1])]
    assert (names[0], len(set(names)), names[1]) == ("customers", 3, names[3])


def test_a_name_of_roughmine_s_own_is_refused(cli, write):
    assert "Rename" in cli.error("mine", write("t.csv", "roughmine_row_id,class", "1,a", "2,b"), *TARGET)
