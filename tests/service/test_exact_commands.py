import json
import re
from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).parents[2]
ROWS = ["011101", "110101", "100010", "110101", "100010", "011110", "011110", "100101", "100100"]


@pytest.fixture
def t9(plain):
    """The tutorial table, after a deleted row and one without a decision, so that ids differ from positions."""
    values = ", ".join(f"({n}, {', '.join(row)})" for n, row in enumerate(ROWS, 1))
    values = f"(-1, 0, 0, 0, 0, 0, 0), (0, 0, 0, 0, 0, 0, NULL), {values}"
    plain(f"CREATE TABLE t AS FROM (VALUES {values}) v(n, a, b, c, e, f, d)")
    plain("DELETE FROM t WHERE n = -1")
    return "t", "--ignore", "n"


def joined(plain, view, condition):
    return [n for (n,) in plain(f"SELECT n FROM t JOIN mining.{view} ON row_id = t.rowid WHERE {condition} ORDER BY n")]


def test_regions_join_back_to_the_rows(cli, plain, t9):
    found = cli.json("approximate", *t9, "--target", "d")
    assert (found["gamma"], found["core"], found["n_blocks"]) == (7 / 9, ["b", "f"], 5)
    for region, rows in (("positive", [1, 2, 4]), ("boundary", [8, 9]), ("negative", [3, 5, 6, 7])):
        assert joined(plain, "regions", f"decision = '1' AND region = '{region}'") == rows
    assert plain("SELECT label, n_rows FROM mining.blocks WHERE text LIKE '%b = 0%f = 0'") == [(None, 2)]
    assert plain("SELECT attribute FROM mining.significances WHERE in_core") == [("b",), ("f",)]

    condition = "list_contains([1, 2, 3, 6, 7], n)"
    found = cli.json("approximate", "t", "--condition", condition, "--target", "d", "--where", "n > 0")
    assert found["sets"][0]["accuracy"] == 3 / 7
    assert joined(plain, "regions", f"analysis_id = {found['analysis_id']} AND region = 'boundary'") == [2, 3, 4, 5]
    assert cli.json("approximate", "t", "--target", "d", "--attribute", "F", "--beta", 0.2)["sweep"][-1]["gamma"] == 1
    assert "no class '2'" in cli.error("approximate", "t", "--target", "d", "--decision", "2")


def test_reducts_are_stored_and_a_partial_result_says_so(cli, plain, t9):
    found = cli.json("reducts", *t9, "--target", "d", "--kind", "pawlak", "--all", "--nominal")
    assert [found[key] for key in ("reducts", "core", "gamma", "partial")] == [[["b", "f"]], ["b", "f"], 7 / 9, False]
    assert plain("SELECT kind, attributes, core FROM mining.found_reducts") == [("pawlak", ["b", "f"], ["b", "f"])]
    shown = cli("reducts", *t9, "--target", "d", "--kind", "ziarko", "--beta", 0.2, "--budget", 2)
    assert "0 reducts (partial)" in shown.stdout
    assert "Raise --budget" in " ".join(shown.stderr.split())


def test_the_known_reducts_of_a_file_with_missing_values(cli, data_dir):
    known = json.loads((data_dir / "known/reducts.json").read_text())["vote"]
    found = cli.json(
        "reducts", data_dir / "known/vote.csv", "--target", "class", "--kind", "pawlak", "--all", "--nominal"
    )
    assert (sorted(found["reducts"]), found["core"]) == (sorted(known["reducts"]), known["core"])


def test_a_bireduct_determines_the_decision_outside_its_exceptions(cli, plain):
    columns = ", ".join(f"hash(i, {k}) // 7 % 4 AS a{k}" for k in range(8))
    plain(f"CREATE TABLE t AS SELECT {columns}, hash(i) // 7 % 2 AS d FROM range(60) r(i)")
    found = cli.json("bireducts", "t", "--target", "d", "--epsilon", 0.2, "--ensemble", 40)
    # The ninth is in the second byte of the stored bits.
    assert len(found["bireducts"]) > 9
    for bireduct in found["bireducts"][6:10]:
        exceptions = f"SELECT row_id FROM mining.bireduct_exceptions WHERE bireduct_id = {bireduct['bireduct_id']}"
        blocks = f"FROM t WHERE rowid NOT IN ({exceptions}) GROUP BY {', '.join(bireduct['attributes'])}"
        counted = plain(f"SELECT sum(n), max(k) FROM (SELECT count(*) AS n, count(DISTINCT d) AS k {blocks})")
        assert counted == [(bireduct["n_rows"], 1)]
    assert plain("SELECT count(*) FROM mining.importances") == [(8,)]


def test_the_rows_that_break_a_formula_join_back(cli, plain, t9):
    formulas = "--formula", "f = 0 -> d = 1", "--formula", "0.9 (f = 0 -> d = 1)"
    found = cli.json("check", *t9, "--target", "d", "--decision", 1, *formulas)
    assert (found["theta"], [f["verdict"] for f in found["formulas"]]) == (2 / 3, ["undetermined", "valid"])
    assert joined(plain, "formula_rows", "formula_id = 1 AND below_theta") == [8, 9]
    assert joined(plain, "formula_rows", "formula_id = 2 AND violates") == [9]
    assert "ends too early" in cli.error("check", "t", "--formula", "f = 0 ->")
    assert "Say what to check" in cli.error("check", "t")


def test_a_runs_conflicts_and_consequences_agree_with_sql(cli, plain):
    cli("demo")
    cli("mine", "synthetic_loans", "--target", "outcome", "--preset", "accurate", "--max-rules", 20, "--name", "vote")
    shown = cli("check", "synthetic_loans", "--run", "vote", "--max-consequences", 10).stdout
    assert re.search(r"Rule \d+ contradicts rule \d+ on", shown)
    with duckdb.connect("roughmine.duckdb", read_only=True) as db:
        pairs = db.execute("SELECT pair_id, predicate FROM mining.rule_pairs").fetchall()
        formulas = db.execute("SELECT origin, predicate, violations FROM mining.formulas").fetchall()
        assert {origin for origin, *_ in formulas} == {"rule", "consequence"}
        for pair_id, predicate in pairs:
            stored = db.execute(
                f"SELECT row_id FROM mining.rule_pair_rows WHERE pair_id = {pair_id} ORDER BY ALL"
            ).fetchall()
            assert stored == db.execute(f"SELECT rowid FROM synthetic_loans WHERE {predicate} ORDER BY ALL").fetchall()
        for _, predicate, violations in formulas:
            assert db.execute(f"SELECT count(*) FROM synthetic_loans WHERE NOT {predicate}").fetchall() == [
                (violations,)
            ]
