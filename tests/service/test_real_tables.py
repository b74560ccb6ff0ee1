import polars as pl
import pytest

pytestmark = pytest.mark.usefixtures("one_fold")

TABLES = """abalone19 adult bank_marketing car credit_g heart_cleveland house_votes hypothyroid
    iris letter magic mushroom pima satimage segment shuttle skin soybean spambase telco_churn tic_tac_toe
    vehicle wdbc wine"""


@pytest.fixture
def mine(cli, data_dir):
    return lambda table: cli.json("mine", data_dir / f"tables/{table}.csv.gz", "--target", "class")


@pytest.mark.parametrize("table", TABLES.split())
def test_stored_figures_and_exported_sql_hold_in_plain_duckdb(mine, check_run, table):
    run = mine(table)
    assert run["rules"]
    check_run(run["run_id"])


def test_they_hold_for_more_columns_than_rows(cli, data_dir, check_run):
    genes = pl.read_csv(data_dir / "tables/golub_leukemia.csv.gz")
    genes.select(*genes.columns[:700], "class").write_csv("genes.csv")
    run = cli.json("mine", "genes.csv", "--target", "class")
    assert run["rules"]
    check_run(run["run_id"])


def test_telco_churn(mine, plain):
    rules = mine("telco_churn")["rules"]
    assert len(rules) <= 20
    assert {rule["decision"] for rule in rules} == {"Yes"}
    columns = {name: rest for name, *rest in plain("SELECT attribute, type, role FROM mining.attributes")}
    assert (columns["TotalCharges"][0], columns["customerID"][1]) == ("number", "id")
    assert plain('SELECT count(*) - count("TotalCharges") FROM telco_churn') == [(11,)]


def test_a_rare_class_is_described(mine, plain):
    rules = mine("abalone19")["rules"]
    [(rare,)] = plain("SELECT class::TEXT FROM abalone19 GROUP BY class HAVING count(*) = 32")
    lifts = [rule["lift"] for rule in rules if rule["decision"] == rare]
    assert lifts
    assert min(lifts) > 1.5
