"""Accuracy and size on real tables, by five-fold cross-validation with the same folds for every learner."""

import sys
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

import miner
from benchmarks import tables
from benchmarks.learners import C50, Accurate, Boosting, JRip, Learner, Part, PrunedCart, Roughmine, Short
from benchmarks.markdown import figure, table
from miner.results import Estimate

LEARNERS = (Roughmine, C50, JRip, Part, PrunedCart, Short, Accurate, Boosting)


@dataclass(frozen=True)
class Score:
    """Means over folds. `sizes` are those of `Size`, at least 1 each, and empty for a model without rules to count."""

    accuracy: float
    sizes: tuple[float, ...]


def cross_validate(learner: Learner) -> Score:
    accuracies, sizes = [], []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(learner.y, learner.y):
        learner.fitter(train)()
        accuracies.append(learner.accuracy(test))
        if size := learner.size():
            sizes.append(astuple(size))
    return Score(fmean(accuracies), tuple(np.maximum(np.mean(sizes, axis=0), 1)) if sizes else ())


def _scores(frames: dict[str, pl.DataFrame]) -> dict[str, list[Score]]:
    scores = {}
    for name, frame in frames.items():
        print(f"  {name}", file=sys.stderr)
        scores[name] = [cross_validate(kind(frame)) for kind in LEARNERS]
    return scores


def _report(scores: dict[str, list[Score]]) -> str:
    summary = []
    for kind, column in zip(LEARNERS, zip(*scores.values(), strict=True), strict=True):
        sizes = [figure(geometric_mean(size)) for size in zip(*(score.sizes for score in column), strict=True)]
        summary.append([kind.name, f"{fmean(score.accuracy for score in column):.2f}", *(sizes or [""] * 3)])
    return table(["learner", "accuracy %", "rules", "conditions", "conditions, every set member counted"], summary)


def main_tables(data: Path) -> str:
    return _report(_scores({name: tables.from_folder(data, name) for name in tables.MAIN}))


def held_out_tables() -> str:
    return _report(_scores({name: tables.from_keel(name) for name in tables.HELD_OUT}))


def estimates(data: Path) -> str:
    """The accuracy that `mine` reports, beside cross-validation on other folds."""
    rows = []
    for name in sorted({*tables.MAIN, *tables.TIMED}):
        frame = tables.from_folder(data, name)
        if frame.height >= 2000 and isinstance(estimate := miner.mine(frame, target="class").estimate, Estimate):
            said, found = 100 * estimate.accuracy, cross_validate(Roughmine(frame)).accuracy
            rows.append([name, f"{said:.1f}", f"{found:.1f}", f"{said - found:+.1f}"])
    return table(["table", "estimate %", "cross-validation %", "difference"], rows)
