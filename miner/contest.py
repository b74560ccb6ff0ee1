"""Whether mining again beats the live rules, on the rows that are new to those."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from miner.figures.tally import Asked
from miner.fitting import fit
from miner.kernels import Array
from miner.model.ruleset import RuleSet
from miner.options import MineOptions
from miner.progress import Progress, between, quiet
from miner.tables.table import read_table
from miner.tables.weights import WeightSums
from miner.targets.survival import outranking

FOLD, IS_MINED = "roughmine_fold", "roughmine_is_mined"

# A schedule asks again after every append, so one in twenty would soon promote by luck.
_LUCK = 0.01
# With fewer rows of a class, the error of an AUC cannot be estimated.
_FEWEST_OF_A_CLASS = 10
# So many parts give a standard error to within an eighth.
_PARTS = 30


@dataclass(frozen=True)
class Verdict:
    """Both scores by a `figure` on so many `rows`, and the standard `error` of their difference."""

    figure: str
    rows: int
    live: float
    candidate: float
    error: float

    @property
    def is_better(self) -> bool:
        return self.candidate - self.live > NormalDist().inv_cdf(1 - _LUCK) * self.error


def contest(live: RuleSet, frame: pl.DataFrame, options: MineOptions, progress: Progress = quiet) -> Verdict | None:
    """Each new row has a FOLD, and is scored by rules that were mined on the rows that are IS_MINED, less that fold.

    Two classes are judged by AUC, more by accuracy, a number by R² and a time by concordance. There is no verdict if
    the rows are too few, or the classes are not the live rules'.
    """
    asked, scored = Asked.of([live], frame.schema, options.weight), []
    folds = frame.get_column(FOLD).drop_nulls().unique().sort()
    for i, fold in enumerate(folds):
        mined = frame.filter(pl.col(IS_MINED), pl.col(FOLD).ne_missing(fold)).drop(FOLD, IS_MINED)
        report = between(progress, i / len(folds), (i + 1) / len(folds))
        candidate = fit(read_table(mined, options, any_target=True), options, report)
        if (candidate.target_kind, candidate.event) != (live.target_kind, live.event):
            return None
        if live.is_numeric:
            tested, outcomes, weights = asked.with_outcomes(frame.filter(pl.col(FOLD) == fold))
            scored.append([weights, live.numbers(tested), candidate.numbers(tested), *outcomes.T])
            continue
        if not {*candidate.classes} <= {*live.classes} or candidate.bins != live.bins:
            return None
        tested, labels, weights = asked.labelled(frame.filter(pl.col(FOLD) == fold))
        scored.append([labels, weights, *(_scores(model, live, tested, labels) for model in (live, candidate))])
    if not scored:
        return None
    if live.is_numeric:
        judges: dict[str, Callable[..., Verdict | None]] = {"r2": _judged_numbers, "concordance": _judged_times}
        return judges[live.predicts.score](*np.hstack(scored))
    return judged(live.positive, *np.hstack(scored))


def _judged_numbers(weights: Array, live: Array, candidate: Array, numbers: Array) -> Verdict | None:
    """R² is the mean of what each row leaves of the variance, so it has the paired test of a mean."""
    variance = np.cov(numbers, aweights=weights, ddof=0)
    if not variance > 0:
        return None
    old, new = (1 - (numbers - each) ** 2 / variance for each in (live, candidate))
    error = math.sqrt(np.cov(new - old, aweights=weights, ddof=0) / (weights.sum() * WeightSums.of(weights).tested))
    return Verdict(
        "r2", len(numbers), float(old @ weights / weights.sum()), float(new @ weights / weights.sum()), error
    )


def _judged_times(weights: Array, live: Array, candidate: Array, times: Array, events: Array) -> Verdict | None:
    """The error is the jackknife's, over parts of the rows."""
    if weights @ events * WeightSums.of(weights).tested < _FEWEST_OF_A_CLASS:
        return None

    def concordances(weights: Array) -> Array:
        pairs = np.array([outranking(each, times, events, weights) for each in (live, candidate)]) @ weights
        return np.asarray(pairs[:, 1] / np.maximum(pairs[:, 0], 1e-300))

    parts = np.arange(len(times)) % _PARTS
    leads = np.diff([concordances(weights * (parts != part)) for part in range(_PARTS)])
    old, new = concordances(weights).tolist()
    return Verdict("concordance", len(times), old, new, math.sqrt(leads.var() * (_PARTS - 1)))


def _scores(model: RuleSet, live: RuleSet, frame: pl.DataFrame, labels: Array) -> Array:
    """Each row's chance of the live rules' positive class, or if they have none, whether it is predicted rightly."""
    places = np.array([*map(live.classes.index, model.classes), -1])
    if live.positive is None:
        return np.asarray(places[model.decide(frame)[0]] == labels, np.float64)
    return np.asarray(model.probabilities(frame) @ (places[:-1] == live.positive))


def judged(positive: int | None, labels: Array, weights: Array, live: Array, candidate: Array) -> Verdict | None:
    """A paired test: DeLong's for AUCs, and for accuracies that of the mean difference."""
    weights = weights * WeightSums.of(weights).tested
    groups: list[tuple[Array, ...]]
    if positive is None:
        groups = [(weights, live, candidate)]
    else:
        own = labels == positive
        groups = [
            (weights[side], *(_outranked(sign * each, side, weights) for each in (live, candidate)))
            for side, sign in ((own, 1), (~own, -1))
            if weights[side].sum() >= _FEWEST_OF_A_CLASS and not side.all()
        ]
        if len(groups) < 2:
            return None
    variance = sum(np.average((b - a - np.average(b - a, weights=w)) ** 2, weights=w) / w.sum() for w, a, b in groups)
    scores = (float(np.average(each, weights=groups[0][0])) for each in groups[0][1:])
    return Verdict(
        "accuracy" if positive is None else "auc", len(labels), next(scores), next(scores), math.sqrt(variance)
    )


def _outranked(scores: Array, side: Array, weights: Array) -> Array:
    """For each row of one side, the share of the other side that scores lower. A tie counts half."""
    places = np.unique(scores, return_inverse=True)[1]
    others = np.bincount(places, weights * ~side)
    return np.asarray(((np.cumsum(others) - others / 2) / others.sum())[places[side]])
