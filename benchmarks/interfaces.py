"""Every feature through every interface, on tables of every awkward shape.

`python -m benchmarks.interfaces ROWS` tries it with no table longer than that.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
import polars as pl
import psycopg

from benchmarks import features, reading
from benchmarks.cluster import ALL_CORES, running_postgresql
from benchmarks.drivers import Driver
from benchmarks.features import SHAPES, Feature
from benchmarks.generators import planted_rules
from benchmarks.markdown import line, table
from benchmarks.timing import once
from miner.model.sql import literal
from service import config

_INTERFACES = ("Python", "HTTP", "CLI")
# Later steps of the daily work need the earlier ones, so those get more time than a method.
_LONGEST_STEP, _LONGEST_METHOD = 120, 20
_HISTORY = 3000


def _everything(folder: Path, stack: ExitStack, most_rows: int) -> None:
    def driver(shape: str, interface: str) -> Driver:
        return Driver(shape, interface, folder / shape, folder / f"database_{len(list(folder.iterdir()))}")

    for shape in SHAPES:
        (folder / shape).mkdir()
        features.write_inputs(shape, most_rows, folder / shape)
    daily = [*(driver(shape, way) for shape in ("small", "tall") for way in _INTERFACES), driver("wide", "HTTP")]
    # Debian keeps PostgreSQL's programs off the PATH.
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    bank = stack.enter_context(running_postgresql(Path(initdb))).replace("+psycopg", "").removesuffix("postgres")
    _configure(folder, bank, daily)

    # The first calls import and compile.
    warm = driver("small", "Python")
    for feature in (*features.LOADS, *features.METHODS, *features.TWO_RUNS):
        warm.perform(feature)
    served = [each for each in daily if each.interface == "HTTP"]
    for each in served:
        each.serve(stack)
    _print([each.heading for each in daily], _daily(daily, bank))

    vote, history = driver("10,000 values", "HTTP"), driver("small", "HTTP")
    for each, preset in ((vote, "accurate"), (history, "scorecard")):
        mine, new_rows, *_ = features.TWO_RUNS
        mine = replace(mine, options={"target": "class", "name": "r", "preset": preset})
        for feature in (features.LOADS[0], mine, new_rows, mine):
            each.perform(feature)
    reading.repeat_second_run(history.cluster.database, _HISTORY - 2)
    for each in (vote, history):
        each.serve(stack)
    headings = [*(each.shape for each in served), f"{len(vote.client().rules(2))} rules", f"{_HISTORY:,} runs"]
    _print(headings, reading.rows([*served, vote, history]))
    for each in (*served, vote, history):
        each.cluster.__exit__()

    columns = [*(driver("small", way) for way in _INTERFACES), *(driver(shape, "Python") for shape in list(SHAPES)[1:])]
    columns[_INTERFACES.index("HTTP")].serve(stack)
    for each in columns:
        for feature in features.LOADS:
            each.perform(feature)
    headings = [each.heading if each.shape == "small" else each.shape for each in columns]
    _print(headings, _rows(features.METHODS, columns, _LONGEST_METHOD))


def _daily(drivers: Sequence[Driver], bank: str) -> Iterator[list[str]]:
    def floor(driver: Driver) -> str:
        query = f"SELECT sum(hash(*COLUMNS(*))) FROM {literal(str(driver.inputs / 't.parquet'))}"
        with duckdb.connect() as plain:
            return f"{once(lambda: plain.execute(query).fetchall()):.2f}"

    yield ["**DuckDB reads the file once**", *map(floor, drivers)]
    yield from _rows(features.DAILY, drivers, _LONGEST_STEP)
    for file, steps in (("t.parquet", features.FIRST_NIGHT), ("new.parquet", features.LATER_NIGHTS)):
        for inputs in {each.inputs for each in drivers if each.shape != "wide"}:
            _add_loans(f"{bank}{inputs.name}", pl.read_parquet(inputs / file))
        yield from _rows(steps, drivers, _LONGEST_STEP)


def _rows(listed: Iterable[Feature], drivers: Sequence[Driver], longest: float) -> Iterator[list[str]]:
    for feature in listed:
        cells = [each.cell(feature, longest) for each in drivers]
        if feature.is_shown:
            yield [feature.title, *cells]


def _print(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(table(("seconds", *headings), ()), flush=True)
    for row in rows:
        print(line(row), flush=True)
    print()


def _configure(folder: Path, bank: str, drivers: Sequence[Driver]) -> None:
    """PostgreSQL gets a source for each shape, and a target for each driver."""
    with psycopg.connect(f"{bank}postgres", autocommit=True) as connection:
        for name in {name for each in drivers for name in (each.shape, each.name)}:
            connection.execute(f"CREATE DATABASE {name}")
    lines = [f"locations.inputs.url = {json.dumps(str(folder))}"]
    for each in drivers:
        lines += f'sources.{each.name}.url = "{bank}{each.shape}"', f'targets.{each.name}.url = "{bank}{each.name}"'
    (file := folder / "roughmine.toml").write_text("\n".join(lines))
    os.environ[config.VARIABLE] = str(file)


def _add_loans(url: str, rows: pl.DataFrame) -> None:
    types = (f"{column} {'float' if dtype.is_float() else 'int'}" for column, dtype in rows.schema.items())
    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE TABLE IF NOT EXISTS loans ({', '.join(types)}, PRIMARY KEY (id))")
        with connection.cursor().copy("COPY loans FROM STDIN CSV") as copy:
            for part in rows.iter_slices():
                copy.write(part.write_csv(include_header=False))


def everything() -> str:
    """In a process of its own, so as to use every core. Each row is shown as it comes."""
    lines = []
    with subprocess.Popen(
        [sys.executable, "-m", __name__], env=ALL_CORES, stdout=subprocess.PIPE, text=True
    ) as process:
        for row in process.stdout or ():
            print(row, end="", file=sys.stderr)
            lines.append(row)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return "".join(lines).strip()


def start_up() -> str:
    """The commands take turns, so that a busy spell of the machine slows all."""

    def whole(arguments: str, **variables: str) -> float:
        command = [sys.executable, *shlex.split(arguments)]
        run = partial(subprocess.run, command, cwd=folder, env=ALL_CORES | variables, capture_output=True)
        return once(partial(run, check=True))

    def one_round(i: int) -> dict[str, float]:
        mine = f"-m service mine t.csv --target class --db {i}.duckdb"
        return {
            "Importing DuckDB, Polars, Numba and SQLAlchemy": whole("-c 'import duckdb, polars, numba, sqlalchemy'"),
            "`--help`": whole("-m service --help"),
            "`mine` on 1,000 rows, into a new database": whole(mine),
            "The same with another seed, into that database": whole(f"{mine} --seed 1"),
            "The first `mine` after installing": whole(f"{mine}.first", NUMBA_CACHE_DIR=str(Path(folder, f"{i}"))),
        }

    with TemporaryDirectory() as folder:
        planted_rules(features.SMALL, 1).write_csv(Path(folder, "t.csv"))
        rounds = list(map(one_round, range(7)))
    times = {name: median(seconds[name] for seconds in rounds) for name in rounds[0]}
    floor = next(iter(times.values()))
    return table(("", "seconds", "times the imports"), ((n, f"{t:.2f}", f"{t / floor:.2f}") for n, t in times.items()))


SELF_CONTAINED: dict[str, Callable[[], str]] = {"start-up": start_up, "everything": everything}

if __name__ == "__main__":
    with TemporaryDirectory() as name, ExitStack() as started:
        _everything(Path(name), started, int(sys.argv[1]) if sys.argv[1:] else features.TALL)
