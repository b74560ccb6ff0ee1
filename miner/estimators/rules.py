"""The main job as a classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from miner.estimators.base import Miner
from miner.fitting import fit
from miner.kernels import Array
from miner.model.predictors import ABSTAIN
from miner.options import MineOptions, Preset


class RuleClassifier(ClassifierMixin, Miner):  # type: ignore[misc]
    """The main job as a classifier. The parameters are those of `mine`, less those that X and y settle.

    `sample_weight` and `class_weight` multiply to give the row weights.

    After `fit`, `rules_` has the columns of `mining.rules`, and `model_` is the `RuleSet`. Where that abstains,
    `predict` gives the likeliest class, as a classifier must name one.

    >>> X, y = [[x] for x in range(90)], [0] * 30 + [1] * 60
    >>> RuleClassifier().fit(X, y).predict([[12], [45]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        *,
        preset: Preset = "short",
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
        seed: int = 0,
    ) -> None:
        for name, value in list(locals().items())[1:]:
            setattr(self, name, value)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        shards, table, options, self.classes_ = self._read(X, y, MineOptions, sample_weight)
        self.model_ = fit(table, options, shards=shards)
        return self

    @property
    def rules_(self) -> pl.DataFrame:
        check_is_fitted(self)
        return self.model_.rules_frame()

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        labels = self.model_.decide(self._frame(X, reset=False))[0]
        if self.model_.may_abstain:
            labels = np.where(labels == ABSTAIN, self.predict_proba(X).argmax(axis=1), labels)
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.probabilities(self._frame(X, reset=False))
