"""One server and worker for the whole module: every verb works as on a file, and nothing else gets through."""

import json
import os
import shlex
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
import urllib3

import service
from benchmarks.cluster import Cluster, free_port
from miner import InputError
from service.cli import demo
from service.methods import METHODS
from service.server import spool
from service.verbs import VERBS

LOANS = "loans.csv --target outcome"
SCRIPT = f"""
load loans.csv --table t
load loans.csv --table t --append --again
mine {LOANS}
mine loans --target outcome --beta 0.1 --where "age >= 30" --cuts income=40000 --ignore age
mine {LOANS} --method lem2 --name lem2 --ignore income --ignore savings --ignore debt_ratio
discretise {LOANS}
evaluate {LOANS} --folds 2 --cost default=5
reducts {LOANS}
reducts {LOANS} --kind pawlak
approximate loans --condition "credit_score < 600" --attribute housing --attribute employment
bireducts {LOANS}
check loans --target outcome --formula "credit_score < 600 -> outcome = 'default'" --run 1
costs {LOANS} --decision default --exclusion-cost 5
fuzzy {LOANS}
audit {LOANS}
stability {LOANS}
evaluate loans.csv --run 1
rules --run 1
diff 1 2
export --run 1 --format pmml
export --run 1 --out rules.csv
explain loans.csv --run 1 --row 3
report --run 1 --out report.html
predict loans.csv --run 1 --out scored.csv
predict t --run 2 --into scored
sql "FROM scored" --max-rows 700
sql "SELECT * EXCLUDE (analysis_id) FROM mining.audits ORDER BY row_id"
import-rules policy.txt --table t --target outcome --name policy
try-rules policy.txt --run 1
schedule add yearly --table t --target outcome --cron "0 3 1 1 *" --timezone Asia/Tokyo --beta 0.2
schedule run yearly
schedule run yearly
schedule pause yearly
schedule resume yearly
schedule list
schedule remove yearly
prune --keep 1
drop scored
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("served")) as cluster:
        cluster.environment["ROUGHMINE_TOKEN"] = ""
        cluster.start("--max-upload-mb", 1)
        yield cluster


@pytest.fixture
def http(server):
    def request(path, body=None, token=server.token, method="POST", **more):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        sent = {"body": body} if more.pop("raw", False) else {"json": body}
        return urllib3.request(method, server.url + path, headers=headers, retries=False, timeout=100, **sent)

    return request


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(member) for key, member in value.items() if key not in ("created_at", "last_job_id")}
    return list(map(timeless, value)) if isinstance(value, list) else value


def test_every_verb_gives_through_a_server_what_it_gives_on_a_file(cli, server, monkeypatch):
    demo.write_loans(Path("all.csv"))
    Path("loans.csv").write_text("".join(Path("all.csv").read_text().splitlines(keepends=True)[:401]))
    Path("policy.txt").write_text("IF credit_score < 600 THEN outcome = default")
    commands = [shlex.split(line) for line in SCRIPT.strip().splitlines()]
    named = {" ".join(words[: 1 + (words[0] == "schedule")]) for words in commands}
    # These give who asked, or a secret.
    personal = {"promote", "rollback", "token add", "token list", "token remove"}
    assert set(VERBS) - named - personal <= {
        "jobs",
        "wait",
        "cancel",
        "snapshot",
        # A server takes these places only from its configuration, and they have tests of their own.
        "link",
        "publish",
        *(f"schedule {name}" for name in METHODS),
    }
    monkeypatch.setenv("ROUGHMINE_TOKEN", server.token)
    for command in commands:
        outcomes = []
        for place in (("--db", "local.duckdb"), ("--url", server.url)):
            done = cli(*command, *place, "--json")
            notices = [
                line
                for line in done.stderr.splitlines()
                if line.startswith("Note") and "serve" not in line and "Not run again" not in line
            ]
            written = [Path(name).read_text() for name in ("rules.csv", "scored.csv") if name in command]
            outcomes.append((timeless(json.loads(done.stdout)), [n for n in notices if "worker" not in n], written))
        assert outcomes[0] == outcomes[1], command
    jobs = cli.json("jobs", "--url", server.url)
    assert {job["kind"] for job in jobs} == set(METHODS)
    assert all(job["state"] == "done" and (job["worker"] or "Not run again" in job["stage"]) for job in jobs)


def test_a_command_given_the_file_goes_through_its_server(cli, server, steps):
    db = ("--db", server.database)
    job = cli.json("mine", steps(), "--target", "class", "--detach", *db)
    assert list(job) == ["job_id"]
    assert "IF x < 31" in cli("wait", job["job_id"], *db).stdout
    assert "already ended" in cli.error("cancel", job["job_id"], *db)
    assert "nearest is 'class'" in cli.error("mine", "steps", "--target", "clas", *db)
    assert "owns roughmine.duckdb" in cli.error("serve", "--port", 0, *db)
    assert "answer" in cli("worker", "--check", "--broker", server.broker, *db).stdout


def test_what_is_no_server_or_broker_is_named(cli, server, monkeypatch):
    monkeypatch.setenv("ROUGHMINE_TOKEN", server.token)
    assert "not a roughmine server" in cli.error("jobs", "--url", f"{server.url}/api")
    assert "does not answer" in cli.error("jobs", "--url", f"http://127.0.0.1:{free_port()}")
    for broker in (
        "amqp://127.0.0.1",
        "redis://127.0.0.1:abc",
        "redis://[",
        "redis://127.0.0.1/x",
        "redis://127.0.0.1?a=1",
    ):
        assert "Redis URL" in cli.error("serve", "--broker", broker)


def test_a_snapshot_restores(cli, server, steps):
    run = server.client().mine(steps("backed.csv"), target="class")
    with ThreadPoolExecutor(3) as pool:
        loads = [pool.submit(server.client().load, steps(f"busy{i}.csv")) for i in range(20)]
        while not loads[-1].done():
            server.client().snapshot(out="copy.duckdb")
            assert {row["n"] for row in service.connect("copy.duckdb").sql("SELECT count(*) AS n FROM backed")} == {90}
    server.client(token=server.read_token).snapshot(out="copy.duckdb")
    with duckdb.connect("copy.duckdb", read_only=True) as own_tool:
        assert own_tool.execute("SELECT count(*) FROM backed").fetchall() == [(90,)]
    restored = service.connect(Path("copy.duckdb").rename("roughmine.duckdb"))
    for view in ("rules", "runs", "jobs", "analyses"):
        query = f"FROM mining.{view} ORDER BY ALL"
        assert restored.sql(query) == server.client().sql(query)
    assert restored.mine("backed", target="class")["run_id"] > run["run_id"]


def test_every_data_route_needs_a_token(http, server):
    routes = json.loads(http("/openapi.json", token=None, method="GET").data)["paths"]
    assert {verb.path for verb in VERBS.values()} < set(routes)
    closed = [(method.upper(), path) for path in routes for method in routes[path] if path != "/health"]
    for method, path in [*closed, ("POST", "/work/read"), ("GET", "/work"), ("GET", "/static/../metrics")]:
        for token in (None, "wrong", server.token[:-1]):
            assert http(path, {}, token, method).status == 401, path
    assert http("/health", token=None, method="GET").json() == {"status": "ok", "broker": "up"}
    assert "https://" not in http("/docs", token=None, method="GET").data.decode()
    metrics = http("/metrics", token=server.read_token, method="GET").data.decode()
    assert 'roughmine_jobs{state="queued"} 0' in metrics


def test_tokens_are_private_and_stay_out_of_logs(server, steps, monkeypatch):
    for kind in ("token", "read-token"):
        assert stat.S_IMODE(Path(f"{server.database}.{kind}").stat().st_mode) == 0o600
    server.client().mine(steps(), target="class")
    for process in (server.server, *server.workers):
        log = server.logs[process].read_text()
        assert all(json.loads(line)["event"] for line in log.splitlines())
        assert server.token not in log
        assert server.read_token not in log
    # The token beside a database goes to its own server alone.
    assert service.connect(server.url, near=server.database).jobs()
    with pytest.raises(InputError, match="needs a token"):
        service.connect(f"http://127.0.0.1:{server.redis_port}", near=server.database).jobs()


def test_the_read_only_token_changes_nothing(server, steps, http):
    run_id = server.client().mine(steps(), target="class")["run_id"]
    analyst = server.client(token=server.read_token)
    assert analyst.rules(run_id)
    assert analyst.predict("steps", run=run_id, out="out.csv")["rows"] == 90
    for refused in (
        lambda: analyst.load("steps.csv", table="mine"),
        lambda: analyst.mine("steps", target="class"),
        lambda: analyst.predict("steps", run=run_id, into="scored"),
        lambda: analyst.prune(keep=1),
        lambda: analyst.cancel(1),
        lambda: analyst.schedule_remove("any"),
    ):
        with pytest.raises(InputError, match="read-only"):
            refused()
    assert http("/work/claim", {}, server.read_token).status == 403


def test_no_client_names_a_path(server, steps, http):
    secret, client = steps("secret.csv").absolute(), server.client()
    run_id = client.mine(steps(), target="class")["run_id"]
    upload = http("/uploads?name=waiting.csv", b"a,b\n1,2\n", raw=True).json()
    spooled = f"{server.database}.spool"
    attempts = [
        ("/load", {"file": str(secret)}),
        ("/mine", {"source": str(secret), "target": "class"}),
        ("/mine", {"source": "steps", "target": "class", "where": f"x IN (SELECT x FROM '{secret}')"}),
        ("/mine", {"source": "steps", "target": "class", "where": "true) OR (true"}),
        ("/predict", {"source": "steps", "run": run_id, "out": str(secret)}),
        ("/snapshot", {"out": "../escaped.duckdb"}),
        ("/sql", {"query": f"FROM '{secret}'"}),
        ("/sql", {"query": f"FROM '{spooled}/*/*.csv'"}),
        ("/sql", {"query": f'FROM "{spooled}/*/waiting".csv'}),
        ("/sql", {"query": f"FROM read_text('{server.database}.token')"}),
        ("/sql", {"query": "SELECT nextval('mining._run_ids')"}),
        ("/sql", {"query": "SELECT setval('mining._run_ids', 1)"}),
    ]
    before = secret.read_bytes()
    for path, body in attempts:
        assert http(path, body).status == 400, body
    assert http("/uploads?name=../escaped.csv", b"a\n1\n", raw=True).status == 400
    assert secret.read_bytes() == before
    assert not list(server.folder.glob("**/escaped*"))
    assert http("/load", {"file": upload}).json()["result"]["table"] == "waiting"
    assert http("/load", {"file": upload}).status == 400


def test_limits_are_told(server, http):
    Path("large.csv").write_bytes(b"x\n" + b"1\n" * 600_000)
    with pytest.raises(InputError, match="may have 1 MB"):
        server.client().load("large.csv")
    assert http("/uploads?name=a.csv", iter([b"1\n" * 500_001]), raw=True).status == 413
    notices = []
    rows = server.client(notify=notices.append).sql(
        "SELECT range, repeat('x', 100) FROM range(1e6::INT)", max_rows=20_000
    )
    assert (len(rows), notices) == (20_000, ["The result is cut off after 20,000 rows. Raise --max-rows for more."])
    with pytest.raises(InputError, match="--timeout"):
        server.client().sql("SELECT sum(hash(range)) FROM range(1e15::BIGINT)", timeout=0.1)
    assert [name for name in os.listdir(f"{server.database}.spool") if not name.startswith("job-")] == []  # noqa: PTH208


MINE = {"source": "steps", "target": "class"}


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        (MINE | {"bet": 0.1}, "mine has no option 'bet'. The nearest is 'beta'."),
        (
            {"source": "steps", "target": None},
            "mine needs target: The column to explain. Rows without a value in it are left out.",
        ),
        (MINE | {"detach": "no"}, "detach takes true or false, not 'no'."),
        (MINE | {"beta": [1]}, "beta takes a number, not [1]."),
        (MINE | {"ignore": [{}]}, "ignore takes text, not {}."),
        (MINE | {"cuts": [1]}, "cuts takes a dict, not [1]."),
        (MINE | {"source": {"key": 1}}, "source takes text, not {'key': 1}."),
        (MINE | {"preset": []}, "--preset must be"),
        (MINE | {"seed": "1"}, "--seed must be a whole number"),
    ],
)
def test_http_and_python_refuse_an_option_alike(server, http, body, detail):
    answer = http("/mine", body)
    assert (answer.status, answer.json()["detail"][: len(detail)]) == (422, detail)
    with pytest.raises(InputError) as raised:
        VERBS["mine"].parse(body)
    assert str(raised.value) == answer.json()["detail"]


def test_a_body_is_a_json_object_or_absent(http):
    assert [http("/jobs", body, raw=True).status for body in (b"", b"{}", b"[1]", b"{")] == [200, 200, 422, 422]


def test_openapi_describes_every_option(http):
    paths = http("/openapi.json", method="GET").json()["paths"]
    for verb in VERBS.values():
        schema = paths[verb.path]["post"]["requestBody"]["content"]["application/json"]["schema"]
        described = {name: option["description"] for name, option in schema["properties"].items()}
        assert described == {field.name: field.metadata["help"] for field in verb.options}
        assert all("upload" in str(schema["properties"][name]["anyOf"]) for name in verb.sources)


def test_uncollected_downloads_are_capped(server, http):
    paths = [http("/snapshot", {"out": "a.duckdb"}, server.read_token).json()["download"] for _ in range(10)]
    assert len(list(Path(f"{server.database}.spool").glob("*/a.duckdb"))) == spool.MOST_DOWNLOADS
    assert [http(path, method="GET").status for path in paths] == [400] * 2 + [200] * spool.MOST_DOWNLOADS
