"""The main job as a classifier, and as a regressor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from miner.estimators.base import Miner
from miner.fitting import fit
from miner.kernels import Array
from miner.model.importance import importances
from miner.model.rules import ABSTAIN
from miner.model.ruleset import RuleSet
from miner.options import MineOptions, Preset
from miner.rules.costs import Costs
from miner.rules.generation import preset_for
from miner.tables.table import DecisionTable

_LEAST_COST = 1e-9


class _OfRules(Miner):
    model_: RuleSet

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self)
        found = importances(self.model_)
        return np.array([found.get(name, 0.0) for name in self._names()])

    @property
    def rules_(self) -> pl.DataFrame:
        check_is_fitted(self)
        return self.model_.rules_frame()


class RuleClassifier(ClassifierMixin, _OfRules):  # type: ignore[misc]
    """The main job as a classifier. The parameters are those of `mine`, less those that X and y settle.

    `sample_weight` weighs the rows. `class_weight` changes predictions but no probability: it weighs the rows in
    the search for a short list, and otherwise acts as costs do. `random_state` is `seed`.

    After `fit`, `rules_` has the columns of `mining.rules`, and `model_` is the `RuleSet`. Where that abstains,
    `predict` gives the likeliest class, as a classifier must name one.

    >>> X, y = [[x] for x in range(90)], [0] * 30 + [1] * 60
    >>> RuleClassifier().fit(X, y).predict([[12], [45]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        *,
        preset: Preset = "auto",
        positive: Any = None,
        flag: str | float | None = None,
        min_precision: str | float | None = None,
        monotone: Mapping[str, str] | None = None,
        method: str = "default",
        discretiser: str = "density",
        cost: Mapping[Any, float] | None = None,
        balance: bool = False,
        beta: float | None = None,
        max_length: int | None = None,
        min_strength: int = 1,
        max_rules: int | None = None,
        negation: bool = True,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        cuts: Mapping[str, Sequence[Any]] | None = None,
        missing: Sequence[Any] = (),
        missing_in: Mapping[str, Any] | None = None,
        text: Sequence[str] = (),
        number: Sequence[str] = (),
        order: Mapping[str, Sequence[str]] | None = None,
        defer: float | None = None,
        bins: int = 8,
        rule_kind: str = "both",
        nominal: bool = False,
        missing_as: str = "value",
        consistency: float = 0.0,
        budget: int = MineOptions.budget,
        criterion: str = "evidence",
        merge_criterion: str = "same",
        bandwidth: float | None = None,
        skip_suspects: bool = False,
        centres: int = 5,
        lambda_cut: Sequence[str] = (),
        partition: str = "cuts",
        widen: bool = True,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        start_from: Any = None,
        fixed_rules: str | None = None,
        feed_check: bool = True,
        time: str | None = None,
        group: str | None = None,
        seed: int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        for name, value in list(locals().items())[1:]:
            setattr(self, name, value)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        shards, table, options, self.classes_ = self._read(X, y, MineOptions, sample_weight)
        if self.class_weight is None:
            self.model_ = fit(table, options, shards=shards)
            return self
        classes, factors = table.decision.classes, self._class_factors(table)
        if options.method == "default" and preset_for(table, options) != "short":
            costs = Costs.of(table, options).mistakes * np.maximum(factors / factors.max(), _LEAST_COST)
            named = dict(zip(classes, costs.clip(_LEAST_COST).tolist(), strict=True))
            is_cut = options.flag or options.min_precision
            self.model_ = fit(table, options if is_cut else replace(options, cost=named, balance=False), shards=shards)
            return self
        weights = factors[table.decision.labels(shards.frame().get_column(options.target))]
        positive = None if table.decision.positive is None else self.positive or classes[table.decision.positive]
        weights = weights * (1 if sample_weight is None else np.asarray(sample_weight))
        shards, table, options, self.classes_ = self._read(X, y, MineOptions, weights, positive=positive)
        self.model_ = replace(fit(table, options, shards=shards), tilts=tuple(np.log(factors[factors > 0]).tolist()))
        return self

    def _class_factors(self, table: DecisionTable) -> Array:
        if self.class_weight == "balanced":
            return np.asarray(table.class_rows.sum() / (len(table.class_rows) * table.class_rows))
        if not isinstance(self.class_weight, Mapping):
            raise ValueError(
                f"class_weight takes 'balanced' or a dict from class to weight, not {self.class_weight!r}."
            )
        factors = np.ones(len(table.class_rows))
        for label, factor in self.class_weight.items():
            # A fold may lack a class.
            if len(self.class_weight) <= len(factors) or label in table.decision.classes:
                factors[table.decision.class_of(label)] = factor
        if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.any()):
            raise ValueError(f"class_weight needs numbers from 0 up, not {self.class_weight!r}.")
        return factors

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        labels = self.model_.decide(self._frame(X, reset=False))[0]
        if self.model_.may_abstain:
            labels = np.where(labels == ABSTAIN, self.predict_proba(X).argmax(axis=1), labels)
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.probabilities(self._frame(X, reset=False))


class RuleRegressor(RegressorMixin, _OfRules):  # type: ignore[misc]
    """The twin of `RuleClassifier` for a number: segments with their means, or a scorecard in the units of y.

    >>> X, y = [[x] for x in range(90)], [10] * 30 + [25] * 60
    >>> RuleRegressor().fit(X, y).predict([[12], [45]]).tolist()
    [10.0, 25.0]
    """

    def __init__(
        self,
        *,
        preset: Literal["auto", "segments", "scorecard"] = "auto",
        monotone: Mapping[str, str] | None = None,
        discretiser: str = "density",
        bins: int = 8,
        max_length: int | None = None,
        min_strength: int = 1,
        max_rules: int | None = None,
        negation: bool = True,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        cuts: Mapping[str, Sequence[Any]] | None = None,
        missing: Sequence[Any] = (),
        missing_in: Mapping[str, Any] | None = None,
        text: Sequence[str] = (),
        number: Sequence[str] = (),
        order: Mapping[str, Sequence[str]] | None = None,
        start_from: Any = None,
        fixed_rules: str | None = None,
        feed_check: bool = True,
        seed: int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        for name, value in list(locals().items())[1:]:
            setattr(self, name, value)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        shards, table, options, _ = self._read(X, y, MineOptions, sample_weight)
        self.model_ = fit(table, options, shards=shards)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.numbers(self._frame(X, reset=False))
