"""What the workbench and `/docs` need of the server."""

import sys

import duckdb
import urllib3

from benchmarks.screenshots import customers
from service.outputs import trying

RULES = "IF contract = monthly AND tenure_months < 7 THEN churn = yes", "IF support_calls >= 4 THEN churn = yes"


def test_tried_rules_have_the_figures_of_imported_ones_and_store_nothing(cli, write, monkeypatch):
    customers(3000).write_parquet("t.parquet")
    cli("load", "t.parquet")
    rows = ("--table", "t", "--target", "churn", "--where", "region <> 'north'")
    imported = cli.json("import-rules", write("rules.txt", *RULES), *rows)
    tried = cli.json("try-rules", "rules.txt")
    assert (tried["segments"], tried["estimate"], tried["one_row_in"]) == (
        imported["segments"],
        imported["estimate"],
        1,
    )
    assert cli.json("sql", "SELECT count(*) AS n FROM mining.runs") == [{"n": 1}]
    assert "nearest is 'payment'" in cli.error("try-rules", write("typo.txt", "IF paymnt = card THEN churn = yes"))

    monkeypatch.setattr(trying, "MOST_ROWS", 800)
    sampled = cli.json("try-rules", "rules.txt")
    assert sampled["one_row_in"] == 3 and 600 < sampled["n_rows"] < 900
    assert sampled == cli.json("try-rules", "rules.txt")
    assert "figures are of a sample" in cli("try-rules", "rules.txt").stderr


def test_the_examples_of_docs_work_and_a_refused_request_keeps_its_upload(cli, cluster, steps):
    cli("demo")
    command = [sys.executable, "-m", "service", "ui", "--no-browser", "--port", cluster.port]
    cluster.await_log(cluster.spawn("ui", command, cluster.folder), "#key=")
    client, headers = cluster.client(), {"Authorization": f"Bearer {cluster.token}"}

    def post(path, **given):
        answer = urllib3.request("POST", cluster.url + path, headers=headers, timeout=60, **given)
        return answer.status, answer.json()

    upload = post("/uploads?name=steps.csv", body=steps().read_bytes())[1]
    assert post("/load", json={"file": upload, "table": "synthetic_loans"})[0] == 400
    assert post("/load", json={"file": upload, "tabel": "steps"})[0] == 422
    assert post("/load", json={"file": upload})[1]["result"]["rows"] == 90
    assert "unknown" in post("/load", json={"file": upload, "replace": True})[1]["detail"]

    with duckdb.connect("own.duckdb") as own:
        own.execute("CREATE TABLE a AS FROM range(3); CREATE TABLE b AS FROM range(5)")
    upload = post("/uploads?name=own.duckdb", body=(cluster.folder / "own.duckdb").read_bytes())[1]
    assert "--source-table" in post("/load", json={"file": upload})[1]["detail"]
    assert post("/load", json={"file": upload, "source_table": "b"})[1]["result"]["rows"] == 5

    paths = urllib3.request("GET", f"{cluster.url}/openapi.json").json()["paths"]
    bodies = {path: each.get("post", {}).get("requestBody", {}).get("content", {}) for path, each in paths.items()}
    examples = {
        path: body["application/json"].get("example") for path, body in bodies.items() if "application/json" in body
    }
    examples["/load"]["file"] = post("/uploads?name=steps.csv", body=steps().read_bytes())[1]
    # These act on what others make, so they come after them.
    last = ["/schedule/run", "/schedule/pause", "/schedule/resume", "/schedule/remove", "/drop"]
    # These need what the demo does not make: a job under way, two promotions, a target, a location, a request's key.
    unready = ["/cancel", "/rollback", "/publish", "/link", "/stop"]
    refused = {}
    for path in [path for path in examples if path not in last + unready] + last:
        status, answer = post(path, json=examples[path])
        if status != 200:
            refused[path] = answer
        elif isinstance(answer["result"], dict) and list(answer["result"]) == ["job_id"]:
            job = answer["result"]["job_id"]
            if path in ("/mine", "/schedule/run"):
                assert client.wait(job)["run_id"]
            else:
                post("/cancel", json={"job": job})
    assert refused == {}
