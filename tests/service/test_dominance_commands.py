"""Dominance and missing values, from the command to the views."""

import pytest


@pytest.fixture
def pupils(plain):
    rows = "(3, 4, 'low'), (5, 2, 'mid'), (6, 2, 'low'), (9, 1, 'top'), (4, 0, 'mid'), (NULL, 4, 'low')"
    plain(f"CREATE TABLE t AS FROM (VALUES {rows}) v(maths, absent, grade)")
    return "t", "--target", "grade"


ORDER = "--order", "grade=low,mid,top", "--monotone", "ABSENT=down"


def test_unions_join_back_to_the_rows(cli, plain, pupils):
    found = cli.json("approximate", *pupils, *ORDER, "--dominance")
    sizes = [(each["union"], each["size"], each["lower"]) for each in found["unions"]]
    assert (found["quality"], sizes) == (4 / 6, [("<=low", 3, 2), ("<=mid", 5, 5), (">=mid", 3, 2), (">=top", 1, 1)])
    doubted = (
        "SELECT maths FROM t JOIN mining.regions ON row_id = t.rowid WHERE decision = '>=mid' AND region = 'boundary'"
    )
    assert sorted(plain(doubted)) == [(5,), (6,)]
    assert "One reduct: maths, absent" in cli("approximate", *pupils, *ORDER, "--dominance").stdout
    assert cli.json("reducts", *pupils, *ORDER, "--kind", "dominance")["core"] == ["maths", "absent"]
    assert "--order grade=" in cli.error("approximate", *pupils, "--dominance")


def test_a_run_of_dominance_rules_predicts(cli, plain, pupils):
    cli("mine", *pupils, *ORDER, "--method", "dominance")
    cli("predict", "t", "--into", "p")
    # Of the two rows that contradict each other, only one can get its class.
    assert plain("SELECT maths FROM p WHERE prediction <> grade") in ([(5,)], [(6,)])
    assert plain("SELECT DISTINCT kind FROM mining.rules ORDER BY kind") == [("at least",), ("at most",)]


def test_dominance_rules_keep_their_meaning_as_text(cli, plain, pupils):
    run = cli.json("mine", *pupils, *ORDER, "--method", "dominance")
    cli("export", "--out", "rules.txt")
    assert all(rule["text"] in cli("export", "--format", "text").stdout for rule in run["rules"])
    cli("import-rules", "rules.txt", "--table", *pupils)
    for run_id in "12":
        cli("predict", "t", "--run", run_id, "--into", f"p{run_id}")
    assert plain("SELECT prediction FROM p1") == plain("SELECT prediction FROM p2")


def test_a_block_without_members_can_be_in_the_boundary(cli, plain, pupils):
    assert "missing values as any" in cli("approximate", *pupils, "--attribute", "maths", "--missing-as", "any").stdout
    joined = (
        "SELECT maths FROM t JOIN mining.regions ON row_id = t.rowid WHERE decision = 'top' AND region = 'boundary'"
    )
    assert plain(f"{joined} ORDER BY maths") == [(9,), (None,)]
