"""The real command, which misbehaves while certain files exist in the test's folder.

hold: a job waits in the middle of its search. hold-part: a part that another job offered waits.
crash, raise: a job ends its process, or raises. memory: the process that finds it is out of memory for good.
halt: the server waits with half of a run written.
A process that waits says so with a file `held-PID`. With SMALL_SHARDS set, a few thousand rows are a large table,
and every step is offered. While others-only exists, a job may not take its own parts back.
"""

import os
import sys
import time
from functools import wraps
from pathlib import Path

from service.cli import main

FOLDER = Path.cwd().parent if Path.cwd().name.startswith("worker-") else Path.cwd()


def wait_while(name):
    if (FOLDER / name).exists():
        (FOLDER / f"held-{os.getpid()}").touch()
    while (FOLDER / name).exists():
        time.sleep(0.02)


def before(owner, name, action):
    real = getattr(owner, name)

    def changed(*arguments):
        action(*arguments)
        return real(*arguments)

    setattr(owner, name, changed)


def misbehave():
    if (FOLDER / "memory").exists():
        (FOLDER / "memory").rename(FOLDER / f"memory-{os.getpid()}")
    if (FOLDER / f"memory-{os.getpid()}").exists():
        raise MemoryError
    if (FOLDER / "crash").exists():
        os._exit(1)
    if (FOLDER / "raise").exists():
        raise ZeroDivisionError("on purpose")
    wait_while("hold")


def shrink(setattr=setattr):
    from miner import tuning, work
    from service.store import seen

    for module, name, value in (
        (tuning, "WHOLE_ROWS", 4000),
        (tuning, "POOL_ROWS", 4000),
        (tuning, "TESTED_ROWS", 1500),
        (tuning, "TESTED_EVENTS", 0),
        (work, "_SHARD_CELLS", 20_000),
        (seen, "_FEW_ROWS", 4000),
    ):
        setattr(module, name, value)


if __name__ == "__mp_main__":
    from service.jobs import runner, running

    before(runner.JobRunner, "stage", lambda runner, name, *_: name == "rules" and misbehave())
    before(running, "_run_part", lambda *_: wait_while("hold-part"))
    if os.environ.get("SMALL_SHARDS"):
        shrink()
        runner._OFFER_SECONDS = 1000
        before(runner.Batch, "results", lambda batch, *_: batch._offer())

if __name__ == "__main__":
    if "serve" in sys.argv:
        from service.jobs.queue import Queue
        from service.store.transaction import Transaction

        if os.environ.get("SMALL_SHARDS"):
            shrink()
        claim = Queue.claim
        Queue.claim = wraps(claim)(
            lambda *a, leased=True: None if not leased and Path("others-only").exists() else claim(*a, leased=leased)
        )
        before(Transaction, "insert", lambda tx, table, frame: table == "_conditions" and wait_while("halt"))
    main()
