"""Warm wall-clock timing. Run as a module, it measures one fit in a process of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median


def once(call: Callable[[], object]) -> float:
    """The seconds of one call."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def seconds(call: Callable[[], object], enough: float = 3.0) -> float:
    """The median of up to seven calls after a first that warms up. A slow call is timed once, as it warms itself."""
    times: list[float] = []
    while len(times) < 8 and sum(times) < enough:
        times.append(once(call))
    return median(times[1:] or times)


def fit_apart(rows: int, columns: int, threads: int = 1) -> dict[str, float]:
    """The `seconds` of a fit on planted rules, and the `megabytes` that the table and the fit add at the peak."""
    environment = os.environ | {"POLARS_MAX_THREADS": str(threads)}
    command = [sys.executable, "-m", "benchmarks.timing", str(rows), str(columns)]
    measured: dict[str, float] = json.loads(subprocess.check_output(command, env=environment))
    return measured


def _megabytes(field: str) -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024


def _measure(rows: int, columns: int) -> dict[str, float]:
    from benchmarks.generators import planted_rules
    from miner import RuleClassifier

    small = planted_rules(2000)
    RuleClassifier().fit(small.drop("class"), small["class"])
    before = _megabytes("VmRSS")
    frame = planted_rules(rows, columns=columns)
    X, y = frame.drop("class"), frame["class"]
    return {"seconds": seconds(lambda: RuleClassifier().fit(X, y)), "megabytes": _megabytes("VmHWM") - before}


if __name__ == "__main__":
    print(json.dumps(_measure(*map(int, sys.argv[1:]))))
