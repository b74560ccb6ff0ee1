"""A database of its own for each column of a table of times, and the interface through which it is reached."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import service
from benchmarks.cluster import ALL_CORES, Cluster
from benchmarks.features import Feature
from miner import InputError
from miner.options.base import flag
from service import config
from service.client import Client
from service.methods import METHODS

# With a seed of its own, no job finds the stages of an earlier one.
_SEEDS = count(1)


@dataclass
class Driver:
    """`interface` is Python, HTTP or CLI. The operator's file calls this database's source and target by its `name`."""

    shape: str
    interface: str
    inputs: Path
    home: Path

    def __post_init__(self) -> None:
        self.home.mkdir()
        self.cluster = Cluster(self.home)

    @property
    def heading(self) -> str:
        return f"{self.shape}, {self.interface}"

    @property
    def name(self) -> str:
        return self.home.name

    def serve(self, stack: ExitStack) -> None:
        stack.enter_context(self.cluster).environment = self._environment | {"POLARS_MAX_THREADS": str(os.cpu_count())}
        self.cluster.start()

    def client(self, **settings: Any) -> Client:
        """Through the server, if one owns the database."""
        return service.connect(self.cluster.database, notify=lambda notice: None, **settings)

    def cell(self, feature: Feature, longest: float) -> str:
        """The seconds, unless the feature takes longer, or fails. Then the cause goes to standard error."""
        if self.heading.startswith(tuple(feature.left_out)):
            return ""
        began = time.perf_counter()
        try:
            self.perform(feature, longest)
        except TimeoutError, subprocess.TimeoutExpired:
            return f"over {longest:g}"
        except InputError as error:
            print(f"{feature.title} on {self.heading}: {error}", file=sys.stderr)
            return "failed"
        return f"{time.perf_counter() - began:.2f}"

    def perform(self, feature: Feature, longest: float = 600) -> None:
        def filled(value: Any) -> Any:
            return value.format(inputs=self.inputs, home=self.home, own=self.name) if isinstance(value, str) else value

        def stop_in_time(stage: str, share: float) -> None:
            if time.perf_counter() > deadline:
                raise TimeoutError

        arguments, deadline = list(map(filled, feature.arguments)), time.perf_counter() + longest
        options = {name: filled(value) for name, value in feature.options.items()}
        options |= {"seed": next(_SEEDS)} if feature.verb in METHODS and "run" not in options else {}
        if self.interface != "CLI":
            method = feature.verb.replace(" ", "_").replace("-", "_")
            getattr(self.client(progress=stop_in_time), method)(*arguments, **options)
            return
        command = [sys.executable, "-m", "service", *feature.verb.split(), *arguments, *_flags(options)]
        done = subprocess.run(command, cwd=self.home, env=self._environment, capture_output=True, timeout=longest)
        if done.returncode:
            raise InputError(done.stderr.decode())

    @property
    def _environment(self) -> dict[str, str]:
        return ALL_CORES | {config.VARIABLE: os.environ[config.VARIABLE]}


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        listed = [f"{key}={each}" for key, each in value.items()] if isinstance(value, dict) else value
        for each in listed if isinstance(listed, list) else [listed]:
            yield flag(name) if each is True else f"{flag(name)}={each}"
