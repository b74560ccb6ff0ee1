"""Appending, refreshing, scoring and publishing on a large table, as whole commands, alone and through a server."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import psycopg

from benchmarks.cluster import ALL_CORES, Cluster, running_postgresql
from benchmarks.generators import planted_rules
from benchmarks.markdown import figure, table
from benchmarks.timing import once

ROWS = 2_000_000
CHANGED = ROWS // 100


def _steps(folder: Path, bank: psycopg.Connection, *, is_served: bool) -> Iterator[tuple[str, float]]:
    def timed(words: str) -> float:
        command = [sys.executable, "-m", "service", *shlex.split(words)]
        run = partial(subprocess.run, command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        return once(partial(run, check=True))

    environment = ALL_CORES | {"ROUGHMINE_CONFIG": str(folder.parent / "roughmine.toml")}
    with Cluster(folder) as cluster:
        if is_served:
            cluster.environment = environment | {"POLARS_MAX_THREADS": str(os.cpu_count())}
            cluster.start()
        yield "`load`", timed("load ../all.parquet --table t")
        yield "`load --append` of the same file", timed("load ../all.parquet --table t --append")
        yield "`load --key`, new rows", timed("load ../new.parquet --table t --append --key id")
        yield "`load --key`, changed rows", timed("load ../changed.parquet --table t --append --key id")
        for kind in ("parquet", "csv"):
            yield f"`sql --out all.{kind}`", timed(f"sql 'FROM t' --out all.{kind}")
        yield "`drop`", timed("drop t")
        bank.execute(f"DELETE FROM loans WHERE id >= {ROWS}")
        steps = "--refresh bank --since id --key id --score-into scores --publish bank"
        timed(f"schedule add n --table loans --target class --cron '0 3 1 1 *' {steps}")
        yield "A schedule that refreshes, scores and publishes: first run", timed("schedule run n")
        _copy(bank, pl.read_parquet(folder.parent / "new.parquet"))
        yield "The same, with new rows", timed("schedule run n")
        yield "The same, with none", timed("schedule run n")
        yield "`publish`", timed("publish bank")


def _copy(bank: psycopg.Connection, rows: pl.DataFrame) -> None:
    with bank.cursor().copy("COPY loans FROM STDIN CSV") as copy:
        for part in rows.iter_slices():
            copy.write(part.write_csv(include_header=False))


def warehouse() -> str:
    # Debian keeps PostgreSQL's programs off the PATH.
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    with TemporaryDirectory() as name, running_postgresql(Path(initdb)) as url:
        home, rows = Path(name), planted_rules(ROWS + CHANGED, 1).with_row_index("id")
        rows[:ROWS].write_parquet(home / "all.parquet")
        rows[ROWS:].write_parquet(home / "new.parquet")
        rows[:ROWS:100].with_columns((1 - pl.col("class")).alias("class")).write_parquet(home / "changed.parquet")
        (home / "roughmine.toml").write_text(f'sources.bank.url = "{url}"\ntargets.bank.url = "{url}"\n')
        with psycopg.connect(url.replace("+psycopg", ""), autocommit=True) as bank:
            types = (f"{column} {'float' if dtype.is_float() else 'int'}" for column, dtype in rows.schema.items())
            bank.execute(f"CREATE TABLE loans ({', '.join(types)}, PRIMARY KEY (id))")
            _copy(bank, rows[:ROWS])
            times = []
            for way in ("alone", "served"):
                (home / way).mkdir()
                times.append(dict(_steps(home / way, bank, is_served=way == "served")))
    lines = ([step, *(figure(each[step]) for each in times)] for step in times[0])
    return table(("seconds", "without a server", "through a server"), lines)


SELF_CONTAINED: dict[str, Callable[[], str]] = {"warehouse": warehouse}
