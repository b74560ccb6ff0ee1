"""The fuzzy-rough commands, and their results in plain DuckDB."""

import pytest


@pytest.fixture
def mislabelled(write):
    """x = 0..99, whose class is yes from 50. Row 3 has no label, and row 20 the wrong one."""
    labels = ["no"] * 50 + ["yes"] * 50
    labels[3], labels[20] = "", "yes"
    return write("rows.csv", "id,x,class", *(f"r{x},{x},{label}" for x, label in enumerate(labels)))


def test_memberships_join_back_to_their_rows(cli, plain, write):
    write("rows.csv", "x,class", "5,", "0,no", "2,no", "7,yes", "10,yes")
    found = cli.json("fuzzy", "rows.csv", "--target", "class", "--model", "ic")
    assert (found["form"], found["gamma"]) == ("exact", pytest.approx(0.625))
    joined = "FROM mining.fuzzy_memberships JOIN rows ON rows.rowid = row_id WHERE decision = 'yes' ORDER BY x"
    assert plain(f"SELECT x, round(lower, 6), round(upper, 6) {joined}") == [
        (0, 0, 0.3),
        (2, 0, 0.5),
        (7, 0.5, 1),
        (10, 0.8, 1),
    ]


def test_a_fuzzy_set_in_sql_on_a_supplied_relation(cli, plain, write):
    write("rows.csv", "name,score", "a,100", "b,60", "c,0")
    degrees = {"aa": 1, "bb": 1, "cc": 1, "ab": 0.8, "ba": 0.8, "ac": 0.3, "ca": 0.3, "bc": 0.5, "cb": 0.5}
    write("pairs.csv", "y,x,degree", *(f"{y},{x},{degree}" for (y, x), degree in degrees.items()))
    options = ("--relation", "pairs.csv", "--key", "name", "--model", "beta-precision", "--precision", 0.5)
    assert "exactly" in cli("fuzzy", "rows.csv", "--membership", "score / 100", *options).stdout
    stored = plain("SELECT round(lower, 6), round(upper, 6) FROM mining.fuzzy_memberships ORDER BY row_id")
    assert stored == [(0.8, 1), (0.6, 0.8), (1, 0.1)]


def test_the_audit_names_the_wrong_row(cli, plain, mislabelled):
    shown = cli("audit", mislabelled, "--target", "class", "--where", "x > 0", "--top", 1).stdout
    assert "r20" in shown and "r21" not in shown
    joined = "FROM mining.audits JOIN rows ON rows.rowid = row_id"
    assert plain(f"SELECT id, decision, suggestion {joined} WHERE rank = 1") == [("r20", "yes", "no")]
    assert plain(f"SELECT count(*), count(*) FILTER (decision = class) {joined}") == [(98, 98)]


@pytest.mark.parametrize("verb", ["fuzzy", "audit"])
def test_too_many_rows_are_refused_with_the_remedy(cli, mislabelled, verb):
    command = (verb, mislabelled, "--target", "class", "--max-rows", 60)
    assert "--max-rows 100 " in cli.error(*command)
    assert cli.json(*command, "--where", "x >= 40")["n_rows"] == 60


def test_stability_is_shown_and_stored(cli, plain, mislabelled):
    shown = cli("stability", mislabelled, "--target", "class", "--levels", "0.1", "--repeats", 1).stdout
    assert "Under label noise" in shown
    assert plain("SELECT count(*), count(DISTINCT (noise, model)) FROM mining.stability") == [(10, 10)]


def test_fuzzy_reducts_and_rules_are_stored_like_others(cli, check_run, mislabelled):
    assert cli.json("reducts", mislabelled, "--target", "class", "--kind", "fuzzy")["reducts"] == [["x"]]
    options = ("--method", "fuzzy", "--skip-suspects", "--lambda-cut", "x=0.9", "--centres", 4)
    check_run(cli.json("mine", mislabelled, "--target", "class", *options)["run_id"])


def test_a_lone_fuzzy_reduct_is_shown_without_a_core_or_a_beta(cli, mislabelled):
    shown = cli("reducts", mislabelled, "--target", "class", "--kind", "fuzzy").stdout
    assert "1 reduct" in shown and "In all of them" not in shown and "beta" not in shown
