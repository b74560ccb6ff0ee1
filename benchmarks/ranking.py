"""How well, and how soon, segments and scorecards rank a rare outcome. Every learner has the same five folds."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np
import polars as pl
from iguanas.ruleset_classifier import RulesetClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier
lazy from imodels import FIGSClassifier

from benchmarks import generators, tables
from benchmarks.learners import Boosting, Cart, Learner, Roughmine, Size
from benchmarks.markdown import figure, table
from benchmarks.timing import once, seconds
from miner import RuleClassifier
from miner.kernels import Array
from miner.rules.likelihood import Sums


class Scorecard(Roughmine):
    name = "roughmine scorecard"

    def new(self) -> Any:
        return RuleClassifier(preset="scorecard")


class SmallCart(Cart):
    """4 to 32 leaves, by inner cross-validation."""

    def new(self) -> Any:
        tree = DecisionTreeClassifier(min_samples_leaf=30, random_state=0)
        return GridSearchCV(tree, {"max_leaf_nodes": [4, 8, 16, 32]}, scoring="roc_auc", cv=3)


class Figs(Cart):
    name = "FIGS"

    def convert(self, frame: pl.DataFrame) -> Any:
        cells = super().convert(frame)
        return np.where(np.isnan(cells), np.nanmedian(cells, axis=0), cells)

    def new(self) -> Any:
        return FIGSClassifier(max_rules=12)

    def size(self) -> Size:
        def depths(node: Any, depth: int) -> list[int]:
            return [depth] if node.left is None else depths(node.left, depth + 1) + depths(node.right, depth + 1)

        leaves = [depth for tree in self.model.trees_ for depth in depths(tree, 0)]
        return Size(len(leaves), sum(leaves), sum(leaves))


class ShallowBoosting(Boosting):
    def new(self) -> Any:
        return HistGradientBoostingClassifier(max_depth=4, early_stopping=True, random_state=0)


class Iguanas(Figs):
    """It flags rows, and does not rank them."""

    name = "Iguanas"

    def convert(self, frame: pl.DataFrame) -> Any:
        return pl.DataFrame(super().convert(frame).astype(np.float64))

    def fitter(self, rows: Array) -> Callable[[], object]:
        X, y = self.rows(rows), pl.Series(self.y[rows] == 1)
        self.model = RulesetClassifier(
            estimator=XGBClassifier(n_estimators=30, max_depth=3, n_jobs=1),
            scale_pos_weights=np.logspace(0, 1.3, 4),
            ranking_metric="f1",
            min_improvement=0.005,
            metric_thresholds=[{"name": "recall", "operator": ">=", "value": 0.02}],
        )
        return lambda: self.model.fit(X, y)


RANKERS = (Roughmine, SmallCart, Figs, Scorecard, ShallowBoosting)


@dataclass(frozen=True)
class Ranking:
    """Means over folds. `slope` is that of observed on predicted log-odds, with all folds together."""

    auc: float
    average_precision: float
    conditions: float
    slope: float
    seconds: float


def _folds(learner: Learner) -> list[tuple[Array, Array]]:
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(learner.y, learner.y))


def _ranking(learner: Learner) -> Ranking:
    rows, chances = [], np.empty(len(learner.y))
    for train, test in _folds(learner):
        took, size = once(learner.fitter(train)), learner.size()
        chances[test] = learner.model.predict_proba(learner.rows(test))[:, 1]
        scores = (score(learner.y[test], chances[test]) for score in (roc_auc_score, average_precision_score))
        rows.append((*scores, size.conditions if size else 0, took))
    auc, precision, conditions, took = np.mean(rows, axis=0).tolist()
    slope = LogisticRegression(C=np.inf).fit(Sums.link(chances)[:, None], learner.y).coef_[0, 0]
    return Ranking(auc, precision, conditions, slope, took)


def _compared(frames: dict[str, pl.DataFrame]) -> str:
    for kind in RANKERS:
        _ranking(kind(generators.planted_segments(3000, columns=7)))
    found = {}
    for name, frame in frames.items():
        print(f"  {name}", file=sys.stderr)
        found[name] = [_ranking(kind(frame)) for kind in RANKERS]
    summary = [
        [
            kind.name,
            *(f"{fmean(getattr(each, name) for each in column):.3f}" for name in ("auc", "average_precision")),
            figure(geometric_mean(max(each.conditions, 1) for each in column)) if column[0].conditions else "",
            f"{fmean(each.slope for each in column):.2f}",
            figure(fmean(each.seconds for each in column)),
        ]
        for kind, column in zip(RANKERS, zip(*found.values(), strict=True), strict=True)
    ]
    header = ["learner", "AUC", "average precision", "conditions", "calibration slope", "seconds a fit"]
    return table(header, summary)


def business(data: Path) -> str:
    return _compared({name: tables.from_business(data, name) for name in tables.BUSINESS})


def held_out() -> str:
    return _compared({name: tables.from_keel(name, "imbalanced") for name in tables.RARE_HELD_OUT})


def flagging(data: Path) -> str:
    """In each fold, roughmine gets the share of the mined rows that Iguanas flags as its budget."""
    found: dict[str, list[tuple[float, ...]]] = {}
    for name in tables.BUSINESS:
        ours, theirs = (kind(tables.from_business(data, name)) for kind in (Roughmine, Iguanas))
        for train, test in _folds(ours):
            took, is_positive = once(theirs.fitter(train)), ours.y[test] == 1
            outcomes = {"Iguanas": (theirs.predict(test), took)}
            for title, share in (("`--flag` with that share", theirs.predict(train).mean()), ("`--flag 10%`", 0.1)):
                ours.model = RuleClassifier(flag=share)
                took = once(lambda: ours.model.fit(ours.rows(train), ours.y[train]))  # noqa: B023
                outcomes[f"roughmine {title}"] = ours.predict(test), took
            for title, (flagged, took) in outcomes.items():
                found.setdefault(title, []).append((flagged.mean(), flagged[is_positive].mean(), took))
    means = {title: np.mean(rows, axis=0) for title, rows in found.items()}
    rows = [[title, f"{share:.1%}", f"{recall:.1%}", figure(took)] for title, (share, recall, took) in means.items()]
    return table(["learner", "unseen rows flagged", "recall", "seconds a fit"], rows)


def large() -> str:
    frame = generators.planted_segments(1_000_000)
    ours, theirs = (seconds(kind(frame).fitter(np.arange(frame.height))) for kind in (Roughmine, Cart))
    row = ["Planted segments, 1,000,000 x 20", figure(ours), figure(theirs), figure(theirs / ours)]
    return table(["task", "roughmine, s", "CART, s", "times faster"], [row])


SELF_CONTAINED = {"ranking-held-out": held_out, "ranking-large": large}
NEED_DATA = {"ranking": business, "flagging": flagging}
