"""One server for the module, with people's own tokens and with webhooks that the tests receive on loopback."""

import json
import stat
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import polars as pl
import pytest
import urllib3

import service
from benchmarks.cluster import Cluster, eventually, free_port
from miner import InputError
from service.jobs import webhooks

PORTS = {}
YEARLY = {"target": "y", "cron": "0 3 1 1 *"}


def rows(start, step=50):
    i = pl.int_range(start, start + 200, eager=True)
    return pl.DataFrame({"tiny": i / 1e6 % 0.000007 + i % 3, "x": i % 100 + i / 1000, "y": (i % 100 > step).cast(int)})


@contextmanager
def receiver(name, *statuses):
    """Gives the requests that come. It answers with these statuses and then with 200.

    For None it never answers, and for bytes it sends only those and hangs up.
    """
    received, left, ended = [], list(statuses), Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            if isinstance(status := left.pop(0) if left else 200, bytes):
                self.wfile.write(status)
            elif status:
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
            else:
                ended.wait()

    with ThreadingHTTPServer(("127.0.0.1", PORTS[name]), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield received
        finally:
            ended.set()
            server.shutdown()


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    PORTS.update({name: free_port() for name in ("ops", "slow", "down")})
    path = tmp_path_factory.mktemp("operator") / "roughmine.toml"
    hook = '[webhooks.{}]\nurl = "http://me:s3cret@127.0.0.1:{}/s3cret"\nheaders = {{ X-Key = "s3cret-key" }}\n'
    path.write_text("".join(hook.format(*each) for each in PORTS.items()))
    return path


@pytest.fixture(scope="module")
def server(tmp_path_factory, config):
    with Cluster(tmp_path_factory.mktemp("watched")) as cluster:
        cluster.environment["ROUGHMINE_TOKEN"] = ""
        cluster.start("--config", config)
        yield cluster


def get(server, path, token):
    return urllib3.request("GET", server.url + path, headers={"Authorization": f"Bearer {token}"})


def test_people_have_their_own_tokens(server, cli):
    owner = server.client()
    secrets = [
        owner.token_add("ana", role="editor")["token"],
        cli("token", "add", "bo", "--db", server.database).stdout.split()[-1],
    ]
    ana, bo = (server.client(token=secret) for secret in secrets)
    assert [(each["name"], each["role"], len(each)) for each in owner.token_list()] == [
        ("ana", "editor", 3),
        ("bo", "reader", 3),
    ]
    first, second = (ana.mine(rows(0), target="y", name="own")["run_id"] for _ in range(2))
    assert [ana.promote(first)["promoted_by"], owner.promote(second)["promoted_by"]] == ["ana", "full token"]
    assert bo.rules("own")[0]["run_id"] == second
    for refused, cause in (
        (lambda: bo.rollback("own"), "read-only"),
        (lambda: bo.load(rows(0), table="his"), "read-only"),
        (bo.token_list, "read-only"),
        (lambda: ana.token_add("eve"), "full token"),
        (lambda: ana.token_remove("bo"), "full token"),
        (lambda: owner.token_add("ana"), "exists"),
        (lambda: owner.token_add("full token"), "no space"),
        (lambda: owner.token_remove("anna"), "nearest is 'ana'"),
    ):
        with pytest.raises(InputError, match=cause):
            refused()
    assert get(server, "/work", secrets[0]).status == 403

    file = Path(f"{server.database}.token-hashes")
    hashes = [each["hash"] for each in json.loads(file.read_text())]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not any(secret in file.read_text() + server.logs[server.server].read_text() for secret in secrets)
    for table in bo.sql("SELECT schema_name || '.' || table_name AS name FROM duckdb_tables()"):
        assert not any(text in str(bo.sql(f"FROM {table['name']}")) for text in (*hashes, *secrets))
    with pytest.raises(InputError, match="reads only the database"):
        bo.sql(f"FROM read_text('{file}')")
    owner.token_remove("ana")
    assert [get(server, "/metrics", token).status for token in (*secrets, server.read_token, hashes[1])] == [
        401,
        200,
        200,
        401,
    ]


def test_alerts_reach_webhooks_that_fail_hang_or_are_down(server):
    client = server.client()

    def alerts():
        return {each["webhook"]: each for each in client.sql("FROM mining.alerts")}

    client.load(rows(0), table="t")
    client.schedule_add(
        "watched", table="t", **YEARLY, alert="precision<0.9", webhook="ops", promote="better", fresh=True
    )
    client.promote(live := client.schedule_run("watched")["run_id"])
    with receiver("ops", 307) as received, receiver("slow", None) as hanging:
        for name in ("slow", "down"):
            client.schedule_add(name, table="t", **YEARLY, where="x < 0", webhook=name)
            with pytest.raises(InputError, match="No row"):
                client.schedule_run(name)
        eventually(lambda: hanging)
        client.load(pl.concat([rows(200, 80), rows(400, 80)]), table="t", append=True)
        run_id = client.schedule_run("watched")["run_id"]
        eventually(lambda: alerts()["ops"]["delivered_at"])
        assert len(hanging) == 1
        (path, headers, body), (again, _, same) = received
        assert (path, again, body) == ("/s3cret", "/s3cret", same)
        assert (headers["X-Key"], headers["Idempotency-Key"]) == ("s3cret-key", body["alert_id"])
        assert headers["Authorization"] == "Basic bWU6czNjcmV0"
        assert (body["event"], body["live_run_id"], body["run_id"], body["new_rows"]) == (
            "limit_broken",
            live,
            run_id,
            400,
        )
        metrics = get(server, "/metrics", server.read_token).data.decode()
        for line in (
            f'roughmine_new_precision{{name="watched"}} {body["broken"][0]["value"]}',
            'roughmine_new_rows{name="watched"} 400.0',
            'roughmine_rule_new_recall{name="watched",rule_id="1"}',
            'roughmine_alert_firing{limit="precision<0.9",schedule="watched"} 1.0',
            f'roughmine_live_run{{name="watched"}} {run_id}.0',
            "roughmine_alerts_waiting 2.0",
        ):
            assert line in metrics
    assert "cannot be reached" in alerts()["down"]["error"]

    # What waits outlasts the server.
    log = server.logs[server.server]
    server.kill(server.server)
    with receiver("down") as received, receiver("slow", b"HTTP/1.1 2") as late, receiver("ops") as repeated:
        server.start_server(*server.server.args[-2:])
        eventually(lambda: all(each["delivered_at"] for each in alerts().values()))
    assert [(body["event"], body["schedule"]) for _, _, body in received + late] == [
        ("job_failed", "down"),
        ("job_failed", "slow"),
        ("job_failed", "slow"),
    ]
    assert late[0][2] == late[1][2]
    assert "No row" in received[0][2]["error"] and not repeated
    assert "s3cret" not in log.read_text() + str(alerts()) + str(client.schedule_list()) + metrics


def test_without_a_server_each_run_of_a_schedule_sends_what_is_due(config, monkeypatch, plain):
    monkeypatch.setenv("ROUGHMINE_CONFIG", str(config))
    monkeypatch.setattr(webhooks, "_TIMEOUT_SECONDS", 0.3)
    client = service.connect()
    client.load(rows(0), table="t")
    client.schedule_add("n", table="t", **YEARLY, alert="accuracy<0.9", webhook="slow")
    client.schedule_run("n")
    client.load(rows(200, 80), table="t", append=True)
    with receiver("slow", None, 500) as received:
        client.schedule_run("n")
        assert "did not answer" in plain("SELECT error FROM mining.alerts")[0][0]
        plain("UPDATE mining._alerts SET created_at = now() - INTERVAL 4 DAYS, next_attempt_at = now()")
        client.schedule_run("n")
        client.schedule_run("n")
    assert len(received) == 2
    assert plain("SELECT '500' IN error, next_attempt_at, delivered_at FROM mining.alerts") == [(True, None, None)]
