"""The commands and health checks of docker-compose.yml, run as plain processes."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import yaml
from pyarrow import csv, fs

from benchmarks.cluster import ROOT, eventually, free_port

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICES = {name: service for name, service in COMPOSE["services"].items() if "profiles" not in service}
CONFIG = COMPOSE["configs"]["roughmine"]["content"]
TOKEN = "a token for this test"


def test_only_the_server_is_published_and_has_a_volume():
    assert {name: (s.get("ports"), s.get("volumes")) for name, s in SERVICES.items()} == {
        "redis": (None, None),
        "server": (["127.0.0.1:8765:8765"], ["data:/data"]),
        "worker": (None, None),
    }
    assert {s["user"] for s in SERVICES.values()} == {"redis", "1000:1000"}
    assert not any("container_name" in s for s in SERVICES.values())


def test_the_services_mine_a_table(cluster, steps, write, monkeypatch):
    """Only the network differs: host names become loopback, and ports become free ones."""
    # Docker hands a host's proxy to every container.
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    network = {"redis:6379": f"127.0.0.1:{cluster.redis_port}", "server:": "127.0.0.1:", "0.0.0.0": "127.0.0.1"}
    network["/etc/roughmine.toml"] = str(write("roughmine.toml", CONFIG).absolute())
    programs = {
        "roughmine": [sys.executable, "-m", "service"],
        "python": [sys.executable],
        "redis-server": ["redis-server", "--bind", "127.0.0.1", "--port", str(cluster.redis_port)],
        "redis-cli": ["redis-cli", "-p", str(cluster.redis_port)],
    }

    def local(text):
        for name, address in (network | {"8765": str(cluster.port)}).items():
            text = text.replace(name, address)
        return TOKEN if text.startswith("${ROUGHMINE_TOKEN") else text

    def command(words):
        return [*programs[words[0]], *map(local, words[1:])]

    for name, declared in SERVICES.items():
        home, variables = Path(name), {key: local(value) for key, value in declared.get("environment", {}).items()}
        home.mkdir()
        cluster.spawn(name, command(declared["command"]), home, **variables)
        check, environment = command(declared["healthcheck"]["test"][1:]), os.environ | cluster.environment | variables
        eventually(lambda: not subprocess.run(check, cwd=home, env=environment, capture_output=True).returncode)  # noqa: B023

    run = cluster.client(token=TOKEN).mine(steps(), target="class")
    assert sorted(rule["strength"] for rule in run["rules"]) == [30, 60]
    assert list(Path("worker").iterdir()) == []


def test_the_s3_profile_holds_a_linked_table(cluster, program, cli, steps, write, monkeypatch):
    declared, port, key = COMPOSE["services"]["s3"], free_port(), "${ROUGHMINE_S3_KEY:-${ROUGHMINE_TOKEN}}"
    assert (declared["profiles"], declared["ports"]) == (["s3"], ["127.0.0.1:8333:8333"])

    def local(text):
        network = {"//s3:": "//127.0.0.1:", "0.0.0.0": "127.0.0.1", "8333": str(port), "/data": ".", key: "secret-key"}
        for name, address in network.items():
            text = text.replace(name, address)
        return text

    others = ("master.port", "volume.port", "filer.port")
    ports = [f"-{name}={free_port()}" for name in (*others, *(f"{name}.grpc" for name in (*others, "s3.port")))]
    variables = {name: local(value) for name, value in declared["environment"].items()}
    Path("s3").mkdir()
    cluster.spawn("s3", [program("weed"), *map(local, declared["command"]), *ports], Path("s3"), **variables)

    def lake(secret_key):
        place = {"endpoint_override": f"http://127.0.0.1:{port}", "region": "us-east-1", "allow_bucket_creation": True}
        return fs.S3FileSystem(access_key=variables["AWS_ACCESS_KEY_ID"], secret_key=secret_key, **place)

    def upload(files):
        with suppress(OSError):
            files.create_dir("lake")
            pq.write_table(csv.read_csv(steps()), "lake/steps.parquet", filesystem=files)
            return True

    eventually(lambda: upload(lake("secret-key")))
    assert not upload(lake("another-key"))
    monkeypatch.setenv("ROUGHMINE_CONFIG", str(write("roughmine.toml", local(CONFIG))))
    assert cli.json("link", "s3://lake/steps.parquet", "--table", "t")["rows"] == 90
