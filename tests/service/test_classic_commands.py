"""Classic rule sets, boxes and costs through the command line."""

import pytest


@pytest.fixture
def graded(write):
    """Twenty rows for each x, of which 0, 1, 10 and 20 are in the class `>50K`."""
    rows = (f"{x},{'>50K' if i < members else '<=50K'}" for x, members in enumerate((0, 1, 10, 20)) for i in range(20))
    return write("graded.csv", "x,class", *rows)


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        (["--method", "lem2"], {"certain", "possible"}),
        (["--method", "boxes"], {"deterministic", "undetermined", "undecided"}),
        (["--cost", "<=50K=2", "--defer", "0.2"], {None}),
    ],
)
def test_runs_are_stored_with_their_kinds_and_predict_as_their_sql(cli, plain, graded, check_run, options, kinds):
    run = cli.json("mine", graded, "--target", "class", *options)
    assert {kind for (kind,) in plain("SELECT kind FROM mining.latest_rules")} == kinds
    assert (run["default_decision"] is None) == ("lem2" not in options)
    check_run(run["run_id"])


def test_evaluate_shows_and_stores_abstentions_apart(cli, plain, graded):
    shown = cli("evaluate", graded, "--target", "class", "--defer", "0.25").stdout
    assert "59 right, 1 wrong, 20 without a prediction" in shown and "(none)" in shown
    assert plain("SELECT n_rows, abstained, cost, baseline_cost FROM mining.evaluations") == [(80, 20, 6 / 80, 0.25)]
    assert plain("SELECT actual, predicted, n_rows FROM mining.confusion WHERE actual = '>50K' ORDER BY ALL") == [
        (">50K", "<=50K", 1),
        (">50K", ">50K", 20),
        (">50K", None, 10),
    ]


def test_cost_regions_join_back_to_their_rows(cli, plain, graded):
    shown = cli("costs", graded, "--membership", "CASE class WHEN '>50K' THEN 1 ELSE 0 END").stdout
    assert "has 40 of 80 rows, and costs 11" in " ".join(shown.split())
    assert plain("SELECT attributes, cost, boundary_i_cost FROM mining.cost_levels") == [([], 31, 0), (["x"], 11, 10)]
    regions = plain("SELECT DISTINCT x, region FROM graded JOIN mining.cost_rows ON row_id = graded.rowid ORDER BY x")
    assert regions == list(enumerate(("negative", "boundary_ii", "boundary_i", "positive")))
    assert "Name one set" in cli.error("costs", graded, "--target", "class")
