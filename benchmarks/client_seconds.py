"""Times a method through the Python client. It imports nothing else, so that an earlier release can run it too.

Its arguments are a file, a verb and the options as JSON. It prints the seconds, and the error if there is one.
"""

import json
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

import service
from miner import InputError

_RUNS = 3


def main(file: str, verb: str, options: str) -> None:
    times, refusal = [], None
    with TemporaryDirectory() as folder:
        client = service.connect(f"{folder}/runs.duckdb", notify=lambda notice: None)
        client.load(file, table="t")
        # The first run warms up. Each has its own seed, so that none reuses the stages of another.
        for seed in range(1 + _RUNS):
            named = {"name": f"run {seed}"} if verb == "mine" else {}
            began = time.perf_counter()
            try:
                getattr(client, verb)("t", target="class", seed=seed, **named, **json.loads(options))
            except InputError as error:
                refusal = str(error)
            times.append(time.perf_counter() - began)
    print(json.dumps([median(times[1:]), refusal]))


if __name__ == "__main__":
    main(*sys.argv[1:])
