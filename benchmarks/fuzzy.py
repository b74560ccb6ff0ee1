"""The fuzzy-rough methods beside fuzzy-rough-learn. Run as a module, it measures one large task by itself."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import miner
from benchmarks import generators, tables
from benchmarks.markdown import figure, table
from benchmarks.timing import _megabytes, seconds
from miner.kernels import Array
from miner.workbench.fuzzy.approximations import fuzzy_approximations
from miner.workbench.fuzzy.audit import audit
from miner.workbench.fuzzy.stability import noisy_labels

_RELEVANT = {name for rule in generators.PLANTED_RULES for name in rule}


def flipped(frame: pl.DataFrame, seed: int = 0) -> tuple[pl.DataFrame, Array]:
    """The table with a tenth of its labels changed to other classes, and which rows those are."""
    classes = frame["class"].unique().sort()
    labels = classes.search_sorted(frame["class"]).to_numpy().astype(int)
    noisy = noisy_labels(labels, len(classes), 0.1, np.random.default_rng(seed))
    return frame.with_columns(classes.gather(noisy)), noisy != labels


def _lower(frame: pl.DataFrame) -> Array:
    return fuzzy_approximations(frame, target="class").rows["lower"].to_numpy().reshape(frame.height, -1)


def _reduct(frame: pl.DataFrame) -> list[str]:
    return list(miner.find_reducts(frame, target="class", kind="fuzzy").reducts[0])


def _their_lower(frame: pl.DataFrame) -> Array:
    from frlearn.classifiers import FRNN

    X = frame.drop("class").to_numpy(order="c")
    return np.asarray(FRNN(upper_k=0)(X, frame["class"].to_numpy())(X))


def _their_reduct(frame: pl.DataFrame) -> list[str]:
    from frlearn.feature_preprocessors import FRFS

    kept = FRFS()(frame.drop("class").to_numpy(order="c"), frame["class"].to_numpy()).selection
    return [f"a{i}" for i in np.flatnonzero(kept)]


def _timed(task: Callable[[pl.DataFrame], Any], rows: int) -> tuple[float, Any]:
    """The seconds that a warm task takes on planted rules, and its result."""
    task(generators.planted_rules(1100))
    frame, results = generators.planted_rules(rows), []
    return seconds(lambda: results.append(task(frame))), results[0]


def _columns(reduct: list[str]) -> str:
    return f"{len(_RELEVANT.intersection(reduct))} of 9 relevant, {len(set(reduct) - _RELEVANT)} others"


def speed() -> str:
    (ours, lower), (theirs, their_lower) = _timed(_lower, 10_000), _timed(_their_lower, 10_000)
    agreement = f"values differ by at most {np.abs(lower - their_lower).max():.0e}"
    rows = [["OWA lower approximation, 10,000 rows", *map(figure, (ours, theirs, theirs / ours)), agreement]]
    (ours, reduct), (theirs, their_reduct) = _timed(_reduct, 2000), _timed(_their_reduct, 2000)
    found = f"{_columns(reduct)}; FRFS: {_columns(their_reduct)}"
    rows.append(["Fuzzy reduct, 2,000 rows", *map(figure, (ours, theirs, theirs / ours)), found])
    ours, reduct = _timed(_reduct, 10_000)
    rows.append(["Fuzzy reduct, 10,000 rows", figure(ours), "not run", "", _columns(reduct)])
    return table(["task", "roughmine, s", "fuzzy-rough-learn, s", "times faster", "result"], rows)


def _audited(frame: pl.DataFrame) -> str:
    flips = generators.planted_truth(frame) != frame["class"].to_numpy()
    return f"AUC {roc_auc_score(flips, audit(frame, target='class').rows.sort('row')['suspicion']):.3f}"


_LARGE: dict[str, tuple[Callable[[pl.DataFrame], str], int]] = {
    "`audit`": (_audited, 200_000),
    "Fuzzy reduct": (lambda frame: _columns(_reduct(frame)), 200_000),
    "fuzzy-rough-learn, OWA lower approximation": (lambda frame: f"{_their_lower(frame).size:,} values", 50_000),
}


def large() -> str:
    rows = []
    for name, (_, size) in _LARGE.items():
        took, megabytes, result = json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks.fuzzy", name]))
        rows.append([name, f"{size:,}", figure(took), figure(megabytes), result])
    return table(["task", "rows", "seconds", "peak MB of the process", "result"], rows)


def flips(data: Path) -> str:
    rows = []
    for name in ("wdbc", "segment", "satimage"):
        trials = []
        for frame, flips in (flipped(tables.from_folder(data, name), seed) for seed in range(3)):
            found = audit(frame, target="class").rows.sort("row")
            lower = fuzzy_approximations(frame, target="class").rows.filter(membership=1)["lower"]
            suspect = found["suspect"].to_numpy()
            aucs = roc_auc_score(flips, found["suspicion"]), roc_auc_score(flips, -lower)
            trials.append((*aucs, flips[suspect].mean(), suspect[flips].mean()))
        means = [fmean(values) for values in zip(*trials, strict=True)]
        rows.append([name, *(f"{value:.3f}" for value in (means[0], min(trials)[0], *means[1:]))])
    header = [
        "table",
        "AUC",
        "lowest AUC",
        "AUC of the lower approximation alone",
        "suspects that are flips",
        "flips found",
    ]
    return table(header, rows)


SELF_CONTAINED: dict[str, Callable[[], str]] = {"fuzzy-speed": speed, "fuzzy-large": large}
NEED_DATA: dict[str, Callable[[Path], str]] = {"fuzzy-audit": flips}

if __name__ == "__main__":
    took, result = _timed(*_LARGE[sys.argv[1]])
    print(json.dumps([took, _megabytes("VmHWM"), result]))
