"""What the reduct and the density cuts are worth: the default on the same five folds, with and without each."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks import tables
from benchmarks.markdown import figure, table
from miner import RuleClassifier, tuning
from miner.model.ruleset import RuleSet
from miner.reducts.search import AttributeSet, ReductSearch

NOISE_COLUMNS, MOST_COPIES, SPOILT = 200, 20, 0.3
NOISE, COPY = "noise ", "copy "


class EveryColumn(ReductSearch):
    """Stands in for the reduct stage, and hands all columns to the search for rules."""

    @cached_property
    def best(self) -> AttributeSet:
        return AttributeSet(tuple(self.superreduct), "there is no search")

    @cached_property
    def superreduct(self) -> list[int]:
        return list(range(len(self.sizes)))


@dataclass(frozen=True)
class Outcome:
    """Means over folds. `noise` and `copies` count the conditions on such columns, and `seconds` is processor time."""

    score: float
    conditions: float
    noise: float
    copies: float
    seconds: float
    unsteadiness: float | None


def with_noise(frame: pl.DataFrame) -> pl.DataFrame:
    """Noise is a real column, shuffled. A noisy copy is a real column in which some rows have another row's value."""
    rng, real, rows = np.random.default_rng(0), frame.drop("class").get_columns(), np.arange(frame.height)
    noise = (real[i % len(real)].gather(rng.permutation(rows)).alias(f"{NOISE}{i}") for i in range(NOISE_COLUMNS))
    copies = (
        real[i].gather(np.where(rng.random(len(rows)) < SPOILT, rng.permutation(rows), rows)).alias(f"{COPY}{i}")
        for i in rng.permutation(len(real))[:MOST_COPIES].tolist()
    )
    columns = [*frame, *noise, *copies]
    # Ties must not go to the real columns for coming first.
    return pl.DataFrame([columns[i] for i in rng.permutation(len(columns))])


def unsteadiness(models: Sequence[RuleSet], frame: pl.DataFrame) -> float | None:
    """The mean share of rows between a threshold and the nearest one that another fold has on that column."""

    def thresholds(model: RuleSet) -> dict[str, set[float]]:
        found: dict[str, set[float]] = {}
        for c in (c for rule in model.deciding for c in rule.conditions if frame.schema[c.attribute].is_numeric()):
            column = frame[c.attribute]
            for sign, bound in c.bounds:
                below = column < bound if sign in ("<", ">=") else column <= bound
                found.setdefault(c.attribute, set()).add(below.sum() / frame.height)
        return found

    gaps = [
        min(abs(own - other) for other in others[name])
        for pair in combinations(map(thresholds, models), 2)
        for owns, others in (pair, pair[::-1])
        for name in owns.keys() & others.keys()
        for own in owns[name]
    ]
    return fmean(gaps) if gaps else None


def cross_validate(frame: pl.DataFrame, *, by_auc: bool, **options: Any) -> Outcome:
    X, y = frame.drop("class"), frame["class"].rank("dense").cast(pl.Int64).to_numpy() - 1
    models, rows = [], []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(y, y):
        mined, start = X[train], time.process_time()
        fitted = RuleClassifier(**options).fit(mined, y[train])
        took = time.process_time() - start
        if by_auc:
            score = roc_auc_score(y[test], fitted.predict_proba(X[test])[:, 1])
        else:
            score = 100 * fitted.score(X[test], y[test])
        models.append(fitted.model_)
        names = [c.attribute for rule in fitted.model_.deciding for c in rule.conditions for _ in range(c.length)]
        rows.append((score, len(names), *(sum(name.startswith(k) for name in names) for k in (NOISE, COPY)), took))
    score, conditions, noise, copies, took = np.mean(rows, axis=0).tolist()
    return Outcome(score, conditions, noise, copies, took, unsteadiness(models, frame))


def _without_reduct(frame: pl.DataFrame, by_auc: bool) -> Outcome:
    with patch("miner.pipeline.ReductSearch", EveryColumn):
        return cross_validate(with_noise(frame), by_auc=by_auc)


VARIANTS: dict[str, Callable[[pl.DataFrame, bool], Outcome]] = {
    "as they are": lambda frame, by_auc: cross_validate(frame, by_auc=by_auc),
    "quantile bins": lambda frame, by_auc: cross_validate(
        frame, by_auc=by_auc, discretiser="quantile", bins=tuning.MOST_CUTS + 1
    ),
    "with noise": lambda frame, by_auc: cross_validate(with_noise(frame), by_auc=by_auc),
    "with noise, no reduct": _without_reduct,
}


def summary(found: dict[str, list[Outcome]], *, by_auc: bool) -> str:
    rows = [
        [
            variant,
            f"{fmean(each.score for each in column):.{4 if by_auc else 2}f}",
            f"{geometric_mean(max(each.conditions, 1) for each in column):.1f}",
            *(
                f"{fmean(getattr(each, kind) / max(each.conditions, 1) for each in column):.1%}" * ("noise" in variant)
                for kind in ("noise", "copies")
            ),
            f"{fmean(each.unsteadiness for each in column if each.unsteadiness is not None):.1%}",
            figure(geometric_mean(each.seconds for each in column)),
        ]
        for variant, column in found.items()
    ]
    score = "AUC" if by_auc else "accuracy %"
    return table(["tables", score, "conditions", "on noise", "on copies", "thresholds move", "seconds a fit"], rows)


def _compared(frames: dict[str, pl.DataFrame], *, by_auc: bool) -> str:
    cross_validate(next(iter(frames.values())), by_auc=by_auc)
    found: dict[str, list[Outcome]] = {variant: [] for variant in VARIANTS}
    for name, frame in frames.items():
        print(f"  {name}", file=sys.stderr)
        for variant, run in VARIANTS.items():
            found[variant].append(run(frame, by_auc))
    return summary(found, by_auc=by_auc)


def ablation(data: Path) -> str:
    main = _compared({name: tables.from_folder(data, name) for name in tables.MAIN}, by_auc=False)
    business = _compared({name: tables.from_business(data, name) for name in tables.BUSINESS}, by_auc=True)
    return f"{main}\n\n{business}"


NEED_DATA = {"ablation": ablation}
