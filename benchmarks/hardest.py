"""The tables and methods that take longest for their size, through a warm Python client on all cores."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cluster import ALL_CORES, ROOT
from benchmarks.features import SHAPES
from benchmarks.markdown import figure, table

_RELEASE = "d6d76f8"
_PLAIN = ("small", "tall", "wide")
# The shape, its rows and its methods.
_TASKS = (
    *((shape, 100_000, ["lem2"]) for shape in ("small", "10,000 values", "missing", "no signal")),
    ("tall", 2_000_000, ["fuzzy", "audit"]),
)


def _timed(file: Path, verb: str, code: Path = ROOT, **options: str) -> tuple[float, str | None]:
    command = [sys.executable, "-P", str(ROOT / "benchmarks/client_seconds.py"), str(file), verb, json.dumps(options)]
    seconds, refusal = json.loads(subprocess.check_output(command, env=ALL_CORES | {"PYTHONPATH": str(code)}))
    return seconds, refusal


def _row(task: str, ours: tuple[float, str | None], beside: str, theirs: tuple[float, str | None]) -> list[str]:
    shown = (f"{'refused, ' * bool(refusal)}{figure(seconds)}" for seconds, refusal in (ours, theirs))
    return [task, next(shown), beside, next(shown), figure(ours[0] / theirs[0])]


def hardest() -> str:
    with TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "t.parquet"

        def write(shape: str, rows: int) -> str:
            (frame := SHAPES[shape][1](rows)).write_parquet(file)
            return f"{frame.height:,} x {frame.width - 1:,}" + f", {shape}" * (shape not in _PLAIN)

        subprocess.check_call(["git", "archive", "--output", folder / "release.tar", _RELEASE], cwd=ROOT)
        shutil.unpack_archive(folder / "release.tar", folder)
        title = write("wide", 500)
        found = [_row(f"`mine`, {title}", _timed(file, "mine"), "release 0.1.0", _timed(file, "mine", folder))]
        for shape, rows, methods in _TASKS:
            title, default = write(shape, rows), _timed(file, "mine")
            for method in methods:
                ours = _timed(file, "mine", method=method) if method == "lem2" else _timed(file, method)
                found.append(_row(f"`{method}`, {title}", ours, "default `mine`", default))
    return table(("task", "seconds", "beside", "seconds", "ratio"), found)


SELF_CONTAINED: dict[str, Callable[[], str]] = {"speed-hardest": hardest}
