"""Redis, PostgreSQL, a server and workers as real processes on loopback, for benchmarks and tests."""

import os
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
from typing import Any, Self, TypeVar

import urllib3

import service
from service.client import Client
from service.system import sidecars

Found = TypeVar("Found")
Process = subprocess.Popen[bytes]

ROOT = Path(__file__).parent.parent
ALL_CORES = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
"""The environment that users have, without the limit of one thread that races against peers need."""
ALL_CORES["PYTHONPATH"] = str(ROOT)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def eventually(look: Callable[[], Found], seconds: float = 180) -> Found:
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
