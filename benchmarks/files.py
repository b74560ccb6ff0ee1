"""`load`, `mine` and `predict` against plain DuckDB on the same files, each as a whole process."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.cluster import ALL_CORES
from benchmarks.markdown import figure, table
from benchmarks.timing import once
from miner.model.sql import literal

ROWS = 5_000_000
_RUNS = 3
_DECIMAL = "round(hash(i, {0}) % 100000 / 100, 2)"
_WHOLE = "(hash(i, {0}) % 1000)::BIGINT"
_WORD = "['red', 'green', 'blue', 'not known'][1 + (hash(i, {0}) % 4)::INT]"
_DAY = "DATE '2020-01-01' + (hash(i, {0}) % 2000)::INT"
TABLES = {
    "8 decimals, 6 whole numbers, 5 words, a date": [_DECIMAL] * 8 + [_WHOLE] * 6 + [_WORD] * 5 + [_DAY],
    "20 whole numbers": [_WHOLE] * 20,
}


def _race(folder: Path, commands: tuple[list[str], list[str]], makes: str) -> list[float]:
    """Each command's best time. They take turns, so that a busy spell of the machine slows both."""

    def seconds(arguments: list[str]) -> float:
        (folder / makes).unlink(missing_ok=True)
        command = [sys.executable, *arguments]
        return once(lambda: subprocess.run(command, check=True, capture_output=True, env=ALL_CORES))

    return list(map(min, zip(*([seconds(command) for command in commands] for _ in range(_RUNS)), strict=True)))


def _races(folder: Path, columns: list[str], rows: int) -> list[list[str]]:
    def ours(*arguments: object, db: str = "runs.duckdb") -> list[str]:
        return ["-m", "service", "--db", str(folder / db), *map(str, arguments)]

    def plain(statement: str, db: object = ":memory:") -> list[str]:
        return ["-c", f"import duckdb; c = duckdb.connect({str(db)!r}); c.execute({statement!r}); c.close()"]

    values = ", ".join(f"{column.format(i)} AS a{i}" for i, column in enumerate(columns))
    label = "CASE WHEN a0 < 300 AND a8 > 200 OR a1 > 800 AND a9 < 500 THEN 'yes' ELSE 'no' END"
    for name, count in (("small.csv", 20_000), ("t.csv", rows), ("t.parquet", rows)):
        query = f"SELECT *, {label} AS class FROM (SELECT {values} FROM range({count}) r(i))"
        duckdb.execute(f"COPY ({query}) TO {literal(str(folder / name))}")
    subprocess.check_output([sys.executable, *ours("mine", folder / "small.csv", "--target", "class")])
    exported = subprocess.check_output([sys.executable, *ours("export", "--format", "sql")], text=True)
    found = []
    for suffix in ("csv", "parquet"):
        file, out, db = folder / f"t.{suffix}", f"out.{suffix}", "new.duckdb"
        create = f"CREATE TABLE t AS FROM {literal(str(file))}"
        copy = f"COPY (SELECT *, {exported} FROM {literal(str(file))}) TO {literal(str(folder / out))}"
        for verb, makes, commands in (
            ("load", db, (ours("load", file, db=db), plain(create, folder / db))),
            *(
                [("mine", db, (ours("mine", file, "--target", "class", db=db), plain(create, folder / db)))]
                * (suffix == "parquet")
            ),
            ("predict", out, (ours("predict", file, "--out", folder / out), plain(copy))),
        ):
            own, theirs = _race(folder, commands, makes)
            found.append([f"`{verb}`, .{suffix}", figure(own), figure(theirs), f"{own / theirs:.2f}"])
    return found


def speed(rows: int = ROWS) -> str:
    found = []
    for name, columns in TABLES.items():
        with TemporaryDirectory() as folder:
            found += [[name, *race] for race in _races(Path(folder), columns, rows)]
    return table([f"{rows:,} rows of", "command", "roughmine, s", "DuckDB, s", "ratio"], found)


SELF_CONTAINED: dict[str, Callable[[], str]] = {"files-speed": speed}
NEED_DATA: dict[str, Callable[[Path], str]] = {}
