"""Redis, PostgreSQL, S3, a server and workers as real processes on loopback, for benchmarks and tests."""

import json
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import urllib3

import service
from service.client import Client
from service.system import sidecars

Process = subprocess.Popen[bytes]

ROOT = Path(__file__).parent.parent
ALL_CORES = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
"""The environment that users have, without the limit of one thread that races against peers need."""
ALL_CORES["PYTHONPATH"] = str(ROOT)
_WEED_PARTS = ("master", "volume", "filer", "s3")


# Below the ports that the system gives to outgoing connections, which could take one before its server binds it.
_PORTS = iter(random.SystemRandom().sample(range(10_000, 32_000), 22_000))


def free_port() -> int:
    for port in _PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("No port is free.")


def eventually[Found](look: Callable[[], Found], seconds: float = 180) -> Found:
    """The first true value that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)
    return found


@contextmanager
def running_postgresql(initdb: Path) -> Iterator[str]:
    """The SQLAlchemy URL of a new PostgreSQL server."""
    programs, port, password = initdb.resolve().parent, free_port(), secrets.token_hex(8)
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as home:
        Path(home, "password").write_text(password)
        if user:
            shutil.chown(home, user)

        def run(name: str, *arguments: str) -> None:
            done = subprocess.run([programs / name, *arguments], user=user, cwd=home, env={}, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()

        access = ("-U", "test", "-A", "password", "--pwfile", "password")
        run("initdb", "-D", "data", *access, "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql+psycopg://test:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


class S3:
    """SeaweedFS with the bucket `lake`. Its clients get an endpoint, a region and keys, so they look nothing up."""

    def __init__(self, weed: Path, folder: Path) -> None:
        self._weed, self._folder = weed, folder
        self._process: Process | None = None
        self._ports = {f"{part}.port{kind}": free_port() for part in _WEED_PARTS for kind in ("", ".grpc")}
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.keys = {"access_key": secrets.token_hex(8), "secret_key": secrets.token_hex(16)}
        credentials = {"accessKey": self.keys["access_key"], "secretKey": self.keys["secret_key"]}
        identity = {"name": "test", "credentials": [credentials], "actions": ["Admin", "Read", "List", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def location(self, name: str, url: str) -> str:
        """Its entry in the operator's file."""
        told = {"url": url, "endpoint": self.endpoint, "region": "us-east-1", "write": True, **self.keys}
        return "\n".join([f"[locations.{name}]", *(f"{key} = {json.dumps(value)}" for key, value in told.items()), ""])

    @property
    def files(self) -> Any:
        from pyarrow import fs

        once = fs.AwsStandardS3RetryStrategy(1)
        return fs.S3FileSystem(
            endpoint_override=self.endpoint,
            region="us-east-1",
            allow_bucket_creation=True,
            retry_strategy=once,
            request_timeout=60,
            **self.keys,
        )

    def start(self) -> None:
        ports = [f"-{name}={port}" for name, port in self._ports.items()]
        local = ("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0")
        small = ("-master.volumeSizeLimitMB=256", "-volume.max=64", "-master.raftHashicorp")
        command = [str(self._weed), "server", "-dir=.", "-s3", "-s3.config=s3.json", *local, *small, *ports]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, env={}, stdout=log, stderr=log)
        eventually(self._takes_files)

    def _takes_files(self) -> bool:
        assert self._process and self._process.poll() is None, (self._folder / "log").read_text()
        with suppress(OSError):
            self.files.create_dir("lake")
            with self.files.open_output_stream("lake/_ready") as file:
                file.write(b"ready")
            return True
        return False

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


class Cluster:
    """The database is in `folder`. Each worker has a folder of its own, and knows only the URLs and the token."""

    def __init__(self, folder: Path, command: Sequence[str] = (sys.executable, "-m", "service")) -> None:
        self.folder, self.database, self.command = folder, folder / "roughmine.duckdb", command
        self.port, self.redis_port = free_port(), free_port()
        self.url, self.broker = f"http://127.0.0.1:{self.port}", f"redis://127.0.0.1:{self.redis_port}/0"
        self.environment = {"PYTHONPATH": str(ROOT), "POLARS_MAX_THREADS": "1"}
        self.logs: dict[Process, Path] = {}
        self.workers: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.logs:
            self.kill(process)

    @property
    def token(self) -> str:
        return sidecars.read(self.database, "token") or ""

    @property
    def read_token(self) -> str:
        return sidecars.read(self.database, "read-token") or ""

    def client(self, **settings: Any) -> Client:
        return service.connect(self.url, **{"token": self.token, **settings})

    def is_healthy(self) -> bool:
        return urllib3.request("GET", f"{self.url}/health").status == 200

    def start(self, *options: object, workers: int = 1) -> Client:
        self.start_redis()
        self.start_server(*options)
        for worker in [self.start_worker() for _ in range(workers)]:
            self.await_log(worker, "worker ready")
        return self.client()

    def start_redis(self) -> None:
        options = ("--port", self.redis_port, "--bind", "127.0.0.1", "--save", "")
        self.redis = self.spawn("redis", ["redis-server", *options], self.folder)
        self.await_log(self.redis, "Ready to accept")

    def start_server(self, *options: object) -> None:
        arguments = ("serve", "--port", self.port, "--broker", self.broker, *options)
        self.server = self.spawn("server", [*self.command, *arguments], self.folder)
        self.await_log(self.server, '"serving"')

    def start_worker(self) -> Process:
        home = self.folder / f"worker-{len(self.logs)}"
        home.mkdir()
        arguments = ("worker", "--url", self.url, "--broker", self.broker, "--concurrency", 1)
        self.workers.append(self.spawn("worker", [*self.command, *arguments], home, ROUGHMINE_TOKEN=self.token))
        return self.workers[-1]

    def spawn(self, name: str, command: Sequence[object], home: Path, **variables: str) -> Process:
        log = self.folder / f"{name}-{len(self.logs)}.log"
        with log.open("wb") as file:
            environment = os.environ | self.environment | variables
            process = subprocess.Popen(
                list(map(str, command)), cwd=home, env=environment, stdout=file, stderr=file, start_new_session=True
            )
        self.logs[process] = log
        return process

    def await_log(self, process: Process, text: str) -> None:
        eventually(lambda: text in self.logs[process].read_text() or process.poll() is not None)
        if process.poll() is not None:
            raise RuntimeError(self.logs[process].read_text())

    def send(self, process: Process, sent: signal.Signals) -> None:
        """Signal a process together with those that it has started."""
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, sent)

    def kill(self, process: Process) -> None:
        self.send(process, signal.SIGKILL)
        process.wait()
